"""The Celery tasks and canvas that process a run."""
