"""Rules for AI fields: their inputs, prompts, replies and results."""
