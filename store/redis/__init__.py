"""Shared state in Redis, which the fleet can rebuild after a loss."""
