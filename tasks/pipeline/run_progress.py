"""The idempotent step that moves a run on: it admits the next batches, and decides completion."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import batched

import structlog
from sqlalchemy import Connection

from enrich.rules.runs.run_document import can_fit_values, dump_json_data
from enrich.rules.runs.scheduling import get_chord_size, select_next_batches
from store.runs import deliveries, runs, scheduling
from store.runs.deliveries import Kind
from store.runs.scheduling import LockedRun, QueuedBatch
from tasks import run_queries
from tasks.runtime import Runtime

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class PendingMessages:
    """What to publish once the transaction has committed."""

    batch_groups: Sequence[Sequence[QueuedBatch]] = ()
    """Each group is one chord."""
    interactive: bool = False
    deliveries: list[Kind] = field(default_factory=list)
    has_ai_fields: bool = False


def advance_run(
    connection: Connection, runtime: Runtime, run_id: str, *, admit: bool = True
) -> PendingMessages:
    run = scheduling.lock_run(connection, run_id)
    if run is None:
        return PendingMessages()
    if run.has_ended:
        scheduling.close_idle_batches(connection, run_id)
        return PendingMessages()
    unfinished = scheduling.list_unfinished_batches(connection, run_id, run.concurrency)
    if run.include_values and not _can_fit_values(connection, runtime, run_id, run):
        return end_run(connection, run_id, "failed", "payload_too_large")
    if not unfinished:
        return end_run(connection, run_id, "completed")
    if admit and (due := select_next_batches(unfinished, run.concurrency)):
        queued = scheduling.enqueue_batches(connection, run_id, due)
        groups = list(batched(queued, get_chord_size(run.concurrency), strict=False))
        return PendingMessages(groups, run.interactive, has_ai_fields=run.has_ai_fields)
    return PendingMessages()


def end_run(connection: Connection, run_id: str, state: str, error: str | None = None) -> PendingMessages:
    if not runs.end_run(connection, run_id, state, error):
        return PendingMessages()
    log.info("run_ended", run=run_id, state=state, error=error)
    scheduling.close_idle_batches(connection, run_id)
    return PendingMessages(deliveries=deliveries.mark_due(connection, run_id))


def _can_fit_values(connection: Connection, runtime: Runtime, run_id: str, run: LockedRun) -> bool:
    summary = run_queries.get_summary(connection, run.tenant, run_id)
    page = run_queries.load_page(connection, runtime.settings, run.tenant, run_id, 0, summary.size)
    return can_fit_values(dump_json_data(summary.header), page.items)
