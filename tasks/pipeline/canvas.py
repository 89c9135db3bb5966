"""The Celery canvas: a chain of stages for each batch, and a chord over the batches that start together.

Messages carry ids only. Any of them may be lost or repeated, because every task claims its work in Postgres.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import structlog
from celery import Task, chain, chord, shared_task
from celery.canvas import Signature
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from store.database import CONNECTION_ERRORS, is_outage
from store.runs import batches
from store.runs.batches import ItemErased, Lease, LeaseLost, RunEnded, Stage
from store.runs.scheduling import QueuedBatch
from tasks import queues
from tasks.pipeline import run_progress, stages
from tasks.pipeline.deliveries import request_delivery
from tasks.pipeline.run_progress import PendingMessages
from tasks.runtime import Runtime, get_runtime

CRASH_LIMIT = 3
RETRY_DELAY_S = 1

log = structlog.get_logger()


def _create_stage_task(stage: Stage) -> Task[[int], None]:
    @shared_task(name=f"enrich.{stage}", bind=True)
    def run_stage(task: Task[Any, Any], batch_id: int) -> None:
        lease = get_runtime().db.autocommit(batches.claim_batch, batch_id, stage)
        if lease and (next_stage := execute_stage(get_runtime(), lease, stage)):
            _skip_to_stage(task.request, next_stage)
            return
        _skip_remaining_links(task.request)
        if lease and not task.request.chord:
            advance_run(lease.run_id)

    return run_stage


_STAGE_TASKS = {stage: _create_stage_task(stage) for stage in stages.STAGES_WITH_AI}


def _skip_to_stage(request: Any, stage: Stage) -> None:
    """A batch that needs no source goes directly to its AI fields."""
    while request.chain and request.chain[-1]["task"] != _STAGE_TASKS[stage].name:
        request.chain.pop()


def _skip_remaining_links(request: Any) -> None:
    """End the chain at this task, which reports to the chord in place of the chain's last link."""
    if request.chain:
        options = request.chain[0]["options"]  # Celery lists the remaining links in reverse order.
        request.update(
            chain=None,
            chord=options.get("chord"),
            group=options.get("group_id"),
            group_index=options.get("group_index"),
        )


def execute_stage(runtime: Runtime, lease: Lease, stage: Stage) -> Stage | None:
    """Return the batch's next stage, if any. Errors are handled here, since one would fail the chord."""
    with structlog.contextvars.bound_contextvars(run=lease.run_id, batch=lease.id, stage=stage):
        try:
            if lease.crashes < CRASH_LIMIT:
                return stages.STAGES_WITH_AI[stage](runtime, lease)
            _isolate_crash(runtime, lease)
        except LeaseLost:
            log.warning("lease_lost")
        except RunEnded, ItemErased:
            _release_lease(runtime, lease, is_crash=False, delay_s=0)
        except Exception as error:
            log.exception("stage_failed")
            outage = is_outage(error) or isinstance(error, queues.BROKER_ERRORS)
            _release_lease(runtime, lease, is_crash=not outage, delay_s=RETRY_DELAY_S)
    return None


@retry(
    retry=retry_if_exception_type(CONNECTION_ERRORS),
    stop=stop_after_delay(batches.LEASE_S),
    wait=wait_fixed(0.5),
    reraise=True,
)
def _release_lease(runtime: Runtime, lease: Lease, *, is_crash: bool, delay_s: float) -> None:
    """Retry through a restart of Postgres, or the claim would count as one of the batch's crashes."""
    runtime.db.transact(batches.release_lease, lease, is_crash=is_crash, delay_s=delay_s)


def _isolate_crash(runtime: Runtime, lease: Lease) -> None:
    """Process a batch that keeps crashing one item at a time, and quarantine the item that crashes it."""
    if lease.one_by_one:
        log.error("item_set_aside")
        runtime.db.transact(stages.quarantine_item, lease)
    else:
        log.warning("batch_goes_one_by_one")
        runtime.db.transact(batches.enable_single_item_mode, lease)


@shared_task(name="enrich.advance")
def advance_run(run_id: str) -> None:
    """The chord's callback: admit the run's next batches, or end the run. The sweeper calls it too."""
    publish_messages(run_id, get_runtime().db.transact(run_progress.advance_run, get_runtime(), run_id))


def publish_messages(run_id: str, messages: PendingMessages) -> None:
    for kind in messages.deliveries:
        request_delivery(kind)
    queue = queues.INTERACTIVE if messages.interactive else queues.BACKFILL
    for group in messages.batch_groups:
        chains = [_build_chain(batch, queue, messages.has_ai_fields) for batch in group]
        # A single chain has nothing to join, and its last task calls `advance` without another message.
        canvas = chord(chains, advance_run.si(run_id).set(queue=queue)) if len(chains) > 1 else chains[0]
        canvas.apply_async()


def _build_chain(batch: QueuedBatch, queue: str, has_ai_fields: bool) -> Signature[None]:
    """Chain the remaining stages. The first waits in the tenant's queue, unless its worker was lost."""
    names = list(stages.STAGES_WITH_AI if has_ai_fields else stages.STAGES)
    links = [_STAGE_TASKS[name].si(batch.id).set(queue=queue) for name in names[names.index(batch.stage) :]]
    if not batch.was_interrupted:
        links[0].set(queue=queues.TENANT_QUEUES[queue][batch.queue_index])
    return chain(*links)


def request_advance(run_id: str) -> None:
    """Have a worker advance the run now."""
    with suppress_broker_errors(run_id):
        advance_run.apply_async((run_id,), queue=queues.MAINTENANCE)


@contextmanager
def suppress_broker_errors(run_id: str) -> Iterator[None]:
    """Log a broker outage and continue: the work is committed, and the sweeper publishes it later."""
    try:
        yield
    except queues.BROKER_ERRORS:
        log.warning("left_to_the_sweeper", run=run_id)
