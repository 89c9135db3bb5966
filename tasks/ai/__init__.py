"""AI fields: their operations, their stage and their estimate."""
