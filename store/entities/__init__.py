"""SQL for entities, suppressions and erasure."""
