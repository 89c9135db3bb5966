"""Sizing a worker's pool: it grows with the tasks that the worker holds, and shrinks when it is idle."""

import os
import signal
import threading
import time
from multiprocessing.sharedctypes import RawValue
from typing import Any

from celery import signals
from celery.worker.autoscale import Autoscaler

_SHRINK_TIMEOUT_S = 1

_shrink_deadline = RawValue("d", 0)
"""By `time.monotonic`, in shared memory. Until then, a SIGTERM to a pool process comes from `pool.shrink`."""


class PeakAutoscaler(Autoscaler):
    """Shrinks to the peak demand of the last `keepalive` seconds.

    Celery's own waits for a period without any task, which never comes while beat runs.
    """

    _peak_task_count = 0

    def maybe_scale(self, req: Any = None) -> None:
        """Celery calls it with each request, and without one every `keepalive` seconds."""
        if req is not None:
            self._peak_task_count = max(self._peak_task_count, self.qty)
            super().maybe_scale(req)
            return
        surplus = self.processes - max(self._peak_task_count, self.min_concurrency)
        self._peak_task_count = self.qty
        # While a task is held, a process that looks inactive may be about to accept it.
        if surplus > 0 and not self.qty:
            _shrink_deadline.value = time.monotonic() + _SHRINK_TIMEOUT_S
            self.pool.shrink(surplus)  # type: ignore[attr-defined]


@signals.worker_process_init.connect
def _start_sigterm_listener(**_: object) -> None:
    """systemd, Heroku and honcho signal every process, which must not end one in the middle of a call."""
    # Billiard would replace a signal handler, so the signal is blocked and a thread waits for it.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    threading.Thread(target=_exit_when_shrinking, name="sigterm", daemon=True).start()


def _exit_when_shrinking() -> None:
    while signal.sigwait({signal.SIGTERM}):
        if time.monotonic() < _shrink_deadline.value:
            os._exit(0)
