"""The sweeper republishes all work that is due in Postgres, so a lost message only delays work."""

import structlog
from celery import shared_task

from store.billing import ledger, provider_jobs
from store.redis import sweep_status
from store.runs import deliveries, scheduling
from tasks import queues
from tasks.maintenance.broker_recovery import repair_emptied_redis, restore_unacked_entry_messages
from tasks.pipeline import canvas
from tasks.pipeline.deliveries import request_delivery
from tasks.pipeline.provider_jobs import expire_overdue_jobs, poll_jobs
from tasks.runtime import get_runtime

_RUNS_PER_SWEEP = 200

log = structlog.get_logger()


@shared_task(name="enrich.sweep")
def run_sweep() -> None:
    db = get_runtime().db
    repair_emptied_redis(get_runtime())
    restore_unacked_entry_messages(get_runtime())
    if db.transact(ledger.record_sweep):
        if lost := db.transact(ledger.mark_orphans_unknown):
            log.warning("calls_unknown", count=lost)
        db.transact(expire_overdue_jobs)
    for source in db.transact(provider_jobs.list_sources_to_poll):
        poll_jobs.apply_async((source,), queue=queues.MAINTENANCE)
    for kind in db.transact(deliveries.list_due_kinds):
        request_delivery(kind)
    for run_id in db.transact(scheduling.list_runs_to_advance, _RUNS_PER_SWEEP):
        try:
            canvas.advance_run(run_id)
        except Exception:
            log.exception("advance_failed", run=run_id)
    sweep_status.record_sweep(get_runtime().redis, get_runtime().catalog.with_keys)
