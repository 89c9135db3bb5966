"""Starting the runs that scans and events call for, and bringing their results back to the records."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import structlog
from celery import shared_task

from store.database import CONNECTION_ERRORS
from store.tracking import records, scans, subscriptions, tracked_runs
from tasks.operations import admission
from tasks.operations.admission import AdmittedRun
from tasks.runtime import get_runtime
from tasks.tracking.records import settle_ended_run
from tasks.tracking.scans import execute_due_scan
from tasks.tracking.subscriptions import start_batch

_STEP_TIME_LIMIT_S = 0.4
"""The sweeper shares the tick's queue, so a long backlog is left to the next tick."""

log = structlog.get_logger()


@shared_task(name="enrich.tick")
def run_tick() -> None:
    db = get_runtime().db
    pending = db.transact(tracked_runs.get_pending_work)
    if pending.changed_values:
        _repeat_step("changed_values", partial(db.transact, records.record_changed_values))
    if pending.ended_runs:
        _repeat_step("ended_runs", partial(db.transact, settle_ended_run))
    if pending.retries:
        _repeat_step("retries", partial(db.transact, tracked_runs.enqueue_due_retries))
    for partition in db.transact(scans.list_due_scans) if pending.scans else ():
        with _isolate_errors("scan"):
            for admitted in execute_due_scan(get_runtime(), partition):
                admission.launch_run(admitted)
    for subscription in db.transact(subscriptions.list_due_ids) if pending.events else ():
        _repeat_step("events", partial(_start_batch, subscription))


def _start_batch(subscription: int) -> bool:
    return _launch_if_admitted(get_runtime().db.transact(start_batch, get_runtime(), subscription))


def _launch_if_admitted(admitted: AdmittedRun | None) -> bool:
    if admitted:
        admission.launch_run(admitted)
    return admitted is not None


def _repeat_step(step_name: str, step: Callable[[], bool]) -> None:
    stop_at = time.monotonic() + _STEP_TIME_LIMIT_S
    with _isolate_errors(step_name):
        while step() and time.monotonic() < stop_at:
            pass


@contextmanager
def _isolate_errors(step_name: str) -> Iterator[None]:
    """An error in one tenant's work must not block another tenant's scan."""
    try:
        yield
    except CONNECTION_ERRORS:
        raise
    except Exception:
        log.exception("tick_failed", step=step_name)
