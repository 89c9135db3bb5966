"""The waterfall's state machine, routing and cache keys."""
