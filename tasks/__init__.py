"""The application layer: operations, Celery tasks and the waterfall executor."""
