"""The product's web app, with fault hooks."""

from benchmarks.faults.hooks import install_fault_hooks
from workers.web.main import app

__all__ = ["app"]

install_fault_hooks()
