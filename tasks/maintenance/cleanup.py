"""Pruning what is past its retention, in bounded steps."""

import time

from celery import shared_task

from enrich.rules.waterfall.lookup_cache import DAY_S
from store.billing import ledger
from store.console import sessions, uploads
from store.history import entries, reviews
from store.runs import retention
from store.tracking import events
from tasks.runtime import Runtime, get_runtime

_ROWS_PER_STEP = 5000
_TIME_PER_KIND_S = 1


@shared_task(name="enrich.prune")
def run_pruning() -> None:
    prune_expired_data(get_runtime())


def prune_expired_data(runtime: Runtime) -> None:
    settings = runtime.settings
    for step, days in (
        (retention.prune_runs, settings.keep_runs_days),
        (uploads.prune_uploads, settings.keep_runs_days),
        (sessions.prune_sessions, 0),
        (retention.prune_lookup_results, settings.keep_answers_days),
        (retention.prune_jobs, settings.keep_jobs_days),
        (entries.prune, settings.keep_history_days),
        (reviews.prune, settings.keep_history_days),
        (events.prune_events, settings.keep_events_days),
    ):
        deadline = time.monotonic() + _TIME_PER_KIND_S
        while time.monotonic() < deadline:
            if runtime.db.transact(step, days * DAY_S, _ROWS_PER_STEP) < _ROWS_PER_STEP:
                break


@shared_task(name="enrich.tally")
def compact_call_counts() -> None:
    get_runtime().db.transact(ledger.compact_call_counts)
