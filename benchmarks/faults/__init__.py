"""A seeded crash and overspend test of the real fleet. See docs/guarantees.md."""
