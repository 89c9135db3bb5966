"""Collects provider jobs' results by callback or by polling, also after their runs have ended."""

import asyncio
from collections.abc import Mapping, Sequence

import structlog
from celery import shared_task
from sqlalchemy import Connection

from providers.base import Job, JobEndpoint, JobStatus, Reply
from store.billing import ledger, provider_jobs
from store.billing.ledger import Settlement
from store.billing.provider_jobs import StoredJob
from store.runs import scheduling
from tasks import queues
from tasks.pipeline import canvas
from tasks.runtime import Runtime, get_runtime
from tasks.source_catalog import ConfiguredSource
from tasks.waterfall.dispatcher import save_vendor_job_ids
from tasks.waterfall.settlement import build_settlements, record_vendor_health, settle_replies

MAX_POLLS_PER_TASK = 200
_POLL_LEASE_S = 20
"""After this, jobs that a dead worker took for polling are polled by another."""
_MAX_EXPIRED_PER_SWEEP = 500
MAX_POLL_ERRORS = 3
"""A job ends `unknown` after this many consecutive polls with `JobStatus.error`."""

log = structlog.get_logger()

JobUpdates = Sequence[tuple[StoredJob, JobStatus]]


@shared_task(name="enrich.poll_jobs")
def poll_jobs(source: str, only_interactive: bool = False) -> None:
    """An interactive run has its own first poll, so that it does not queue behind a backfill's polls."""
    configured_source = get_runtime().catalog.with_keys.get(source)
    if not (configured_source and isinstance(configured_source.endpoint, JobEndpoint)):
        log.warning("jobs_without_key", source=source)
        get_runtime().db.transact(_skip_polls, source)
    elif (
        _poll_due_jobs(get_runtime(), configured_source, configured_source.endpoint, only_interactive)
        == MAX_POLLS_PER_TASK
    ):
        poll_jobs.apply_async((source,), queue=queues.MAINTENANCE)


def receive_callback(runtime: Runtime, job: StoredJob, body: bytes, headers: Mapping[str, str]) -> bool:
    """Commit a signed callback's result and resume the runs that wait for it.

    Return False if it is not valid.
    """
    configured_source = runtime.catalog.with_keys.get(job.source)
    if not (configured_source and isinstance(configured_source.endpoint, JobEndpoint)):
        return False
    status = configured_source.endpoint.read_callback(_to_adapter_job(job), body, headers)
    if status and job.calls:
        for run_id in _store_updates(runtime, configured_source, [(job, status)]):
            canvas.request_advance(run_id)
    return status is not None


def expire_overdue_jobs(connection: Connection) -> None:
    locked = {job.batch_id for job in provider_jobs.list_overdue_jobs(connection, _MAX_EXPIRED_PER_SWEEP)}
    if not locked:
        return
    ledger.lock_batches(connection, list(locked))
    # Read again under the lock: a job whose vendor id was saved meanwhile has a later timeout.
    if overdue := [
        job
        for job in provider_jobs.list_overdue_jobs(connection, _MAX_EXPIRED_PER_SWEEP)
        if job.batch_id in locked
    ]:
        log.warning("jobs_unknown", count=len(overdue))
        lost = [
            Settlement(call.id, "unknown", detail="job_overdue" if job.vendor_job_id else "job_without_id")
            for job in overdue
            for call in job.calls
        ]
        ledger.settle_calls(connection, lost)
        provider_jobs.end_jobs(connection, overdue, lost)


def _skip_polls(connection: Connection, source: str) -> None:
    """Without the vendor's key, count each poll as failed, or its jobs would stay open for ever."""
    due = provider_jobs.claim_jobs_to_poll(connection, source, MAX_POLLS_PER_TASK, _POLL_LEASE_S)
    provider_jobs.schedule_next_poll(connection, [job.token for job in due], _POLL_LEASE_S, polled=True)


def _poll_due_jobs(
    runtime: Runtime,
    configured_source: ConfiguredSource,
    endpoint: JobEndpoint,
    only_interactive: bool = False,
) -> int:
    due = runtime.db.transact(
        provider_jobs.claim_jobs_to_poll,
        configured_source.source.name,
        MAX_POLLS_PER_TASK,
        _POLL_LEASE_S,
        only_interactive=only_interactive,
    )
    if endpoint.polls_count_towards_limit and due:
        # Paced like a backfill, or the polls of some dozen jobs would leave no slot for a new run's submit.
        grant = runtime.limiter.acquire_slots(
            configured_source.account, configured_source.settings.rate_limit, len(due), interactive=False
        )
        runtime.limiter.confirm_usage(grant, grant.slots)
        due, deferred = due[: grant.slots], due[grant.slots :]
        runtime.db.transact(
            provider_jobs.schedule_next_poll,
            [job.token for job in deferred],
            grant.retry_after_s,
            polled=False,
        )
    if due:
        updates = list(zip(due, runtime.run_coroutine(_poll_jobs(runtime, endpoint, due)), strict=True))
        updates = _end_lost_jobs(runtime, updates)
        runtime.limiter.pause(
            configured_source.account, max(status.retry_after_s or 0 for _, status in updates)
        )
        resume_run = canvas.advance_run if only_interactive else canvas.request_advance
        for run_id in _store_updates(runtime, configured_source, updates):
            resume_run(run_id)
    return len(due)


async def _poll_jobs(runtime: Runtime, endpoint: JobEndpoint, due: Sequence[StoredJob]) -> list[JobStatus]:
    return await asyncio.gather(*(_poll_job(runtime, endpoint, job) for job in due))


async def _poll_job(runtime: Runtime, endpoint: JobEndpoint, job: StoredJob) -> JobStatus:
    """An adapter's exception counts as a failed poll of `job`, and does not affect the other jobs."""
    try:
        status = await endpoint.poll(runtime.http, _to_adapter_job(job))
        if status.replies is not None and len(status.replies) != len(job.calls):
            raise ValueError(f"expected {len(job.calls)} replies from poll, got {len(status.replies)}")
    except Exception:
        log.exception("adapter_failed", source=job.source)
        return JobStatus(job.vendor_job_id)
    return status


def _end_lost_jobs(runtime: Runtime, polled: JobUpdates) -> list[tuple[StoredJob, JobStatus]]:
    """Give `unknown` replies to each job that has reached `MAX_POLL_ERRORS`."""
    has_error = {job.token: bool(status.error) for job, status in polled if status.retry_after_s is None}
    error_counts = runtime.db.transact(provider_jobs.count_poll_errors, has_error)
    return [
        (job, JobStatus(job.vendor_job_id, [Reply(failure="unknown", detail=status.error)] * len(job.calls)))
        if error_counts.get(job.token, 0) >= MAX_POLL_ERRORS
        else (job, status)
        for job, status in polled
    ]


def _to_adapter_job(job: StoredJob) -> Job:
    return Job(job.token, [call.order.question for call in job.calls], job.vendor_job_id)


def _store_updates(runtime: Runtime, configured_source: ConfiguredSource, updates: JobUpdates) -> list[str]:
    """Return the ids of the runs to resume. The sweeper also resumes them, if publishing fails."""
    run_ids = runtime.db.transact(_record_updates, configured_source, updates)
    record_vendor_health(
        runtime, configured_source, [status.replies for _, status in updates if status.replies]
    )
    return run_ids


def _record_updates(
    connection: Connection, configured_source: ConfiguredSource, updates: JobUpdates
) -> list[str]:
    ended = [(job, status.replies) for job, status in updates if status.replies is not None]
    named = [(job, it.vendor_job_id) for job, it in updates if it.vendor_job_id and not job.vendor_job_id]
    if ended or named:
        ledger.lock_batches(connection, [job.batch_id for job, _ in (*ended, *named)])
    if named:
        save_vendor_job_ids(
            connection, configured_source, {job.token: vendor_job_id for job, vendor_job_id in named}
        )
    _schedule_polls(
        connection, configured_source, [(job, status) for job, status in updates if status.replies is None]
    )
    if not ended:
        return []
    settled = [
        each for job, replies in ended for each in build_settlements(configured_source, job.calls, replies)
    ]
    settle_replies(connection, configured_source, settled)
    provider_jobs.end_jobs(connection, [job for job, _ in ended], settled)
    return scheduling.list_runs_awaiting_jobs(connection, [job.token for job, _ in ended])


def _schedule_polls(connection: Connection, configured_source: ConfiguredSource, running: JobUpdates) -> None:
    """A throttled poll does not count as the final poll before a job's timeout."""
    interval_s = configured_source.settings.poll_interval_s
    answered = [job.token for job, status in running if status.retry_after_s is None]
    throttled = {job.token: it.retry_after_s for job, it in running if it.retry_after_s is not None}
    provider_jobs.schedule_next_poll(connection, answered, interval_s, polled=True)
    provider_jobs.schedule_next_poll(
        connection, list(throttled), max([interval_s, *throttled.values()]), polled=False
    )
