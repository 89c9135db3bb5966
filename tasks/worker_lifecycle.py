"""What the waterfall task needs from its worker: notice of a shutdown, and a time limit that can restart."""

import mmap
import signal
from typing import Any

from celery import signals

TASK_TIME_LIMIT_S = 170
"""Covers a time slice, its slowest call and the images."""
WATERFALL_TASK = "enrich.run_waterfall"
"""It holds paid results while Postgres is down, so SIGALRM limits its time instead of Celery's timer."""

_shutdown_flag = mmap.mmap(-1, 1)
"""Shared memory: the worker's main process writes it, and the pool processes that it forks read it."""


def is_shutting_down() -> bool:
    return bool(_shutdown_flag[0])


def restart_time_limit() -> None:
    """Restart the current task's time limit, if it has one."""
    if signal.alarm(0):
        signal.alarm(TASK_TIME_LIMIT_S)


@signals.worker_shutting_down.connect
def _set_shutdown_flag(**_: object) -> None:
    _shutdown_flag[0] = 1


@signals.task_prerun.connect
def _start_time_limit(task: Any, **_: object) -> None:
    if task.name == WATERFALL_TASK:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(TASK_TIME_LIMIT_S)


@signals.task_postrun.connect
def _cancel_time_limit(**_: object) -> None:
    signal.alarm(0)
