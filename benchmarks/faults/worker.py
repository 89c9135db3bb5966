"""The product's Celery app, with fault hooks."""

from benchmarks.faults.hooks import install_fault_hooks
from workers.app import app

__all__ = ["app"]

install_fault_hooks()
