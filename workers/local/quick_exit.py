"""Loaded by a worker's `--include`. Saves one idle second in every warm shutdown."""

import os

from celery.signals import worker_process_shutdown


@worker_process_shutdown.connect
def exit_immediately(exitcode: int, **_: object) -> None:
    """A pool process that is done sleeps for a second, though the pool already has all its results.

    Included modules load after the app, so the app's own handlers of this signal have run.
    """
    if exitcode == 0:
        os._exit(0)
