"""Commands' long-running work: submitting runs and managing temporary workers."""
