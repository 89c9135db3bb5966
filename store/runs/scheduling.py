"""What is due: the statements behind admitting batches, and behind the sweeper."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection

from enrich.rules.runs.scheduling import TENANT_QUEUE_COUNT, BatchState
from store.database import execute_sql
from store.runs.batches import CLOSED, LEASE_END, Lease, Stage

_PARTIAL_JOB_WAIT = "interval '10 seconds'"
"""Once some of a batch's jobs have ended, how long their items wait for the others."""

_IS_DUE = f"""(
    b.due_at <= clock_timestamp() OR (b.state = 'parked' AND coalesce((
        SELECT bool_and(state IN ('ended', 'unknown'))
            OR (bool_or(state IN ('ended', 'unknown')) AND b.changed_at < now() - {_PARTIAL_JOB_WAIT})
        FROM provider_jobs WHERE token = ANY(b.awaited_jobs)), false))
)"""


@dataclass(frozen=True, slots=True)
class LockedRun:
    tenant: str
    has_ended: bool
    concurrency: int
    interactive: bool
    include_values: bool
    has_ai_fields: bool


class QueuedBatch(NamedTuple):
    id: int
    stage: Stage
    """The stage at which its chain starts."""
    queue_index: int = 0
    was_interrupted: bool = False


def lock_run(connection: Connection, run_id: str) -> LockedRun | None:
    """Without the lock, two last batches could each see the other unfinished."""
    sql = """
        SELECT tenant, ended_at IS NOT NULL AS has_ended, concurrency, interactive, include_values,
               policy -> 'ai_fields' <> '{}' IS true AS has_ai_fields
        FROM runs WHERE id = :id FOR NO KEY UPDATE
    """
    row = execute_sql(connection, sql, id=run_id).mappings().first()
    return LockedRun(**row) if row else None


def list_unfinished_batches(connection: Connection, run_id: str, concurrency: int) -> list[BatchState]:
    """Every batch that has started and not ended, and as many new ones as could start."""
    sql = f"""
        SELECT id, state, stage, is_due, waits_for FROM (
            SELECT seq, id, state, stage, {_IS_DUE} AS is_due, waits_for FROM batches b
            WHERE run_id = :id AND state IN ('queued', 'running', 'parked')
            UNION ALL
            (SELECT seq, id, state, stage, false, NULL FROM batches
             WHERE run_id = :id AND state = 'pending' ORDER BY seq LIMIT :concurrency)
        ) batch ORDER BY seq
    """
    return [
        BatchState(**row)
        for row in execute_sql(connection, sql, id=run_id, concurrency=concurrency).mappings()
    ]


def enqueue_batches(connection: Connection, run_id: str, batches: Sequence[BatchState]) -> list[QueuedBatch]:
    """Mark batches as published, except those whose lease was renewed meanwhile.

    A run that starts gets the queue of its tenant's other open runs, or else the least loaded one.
    """
    sql = f"""
        WITH started AS (
            UPDATE runs r SET state = 'running', queue_index = (
                SELECT candidate FROM generate_series(0, {TENANT_QUEUE_COUNT - 1}) candidate
                LEFT JOIN runs other ON other.queue_index = candidate AND other.ended_at IS NULL
                GROUP BY candidate
                ORDER BY bool_or(other.tenant = r.tenant) IS NOT true, coalesce(sum(other.size), 0),
                         hashtext(r.tenant || candidate)
                LIMIT 1)
            WHERE id = :run_id AND state = 'queued' RETURNING queue_index
        )
        UPDATE batches SET state = 'queued', due_at = {LEASE_END}, awaited_jobs = '{{}}',
            changed_at = CASE WHEN state = 'queued' THEN changed_at ELSE clock_timestamp() END
        WHERE id = ANY(:ids) AND (state IN ('pending', 'parked') OR due_at <= clock_timestamp())
        RETURNING id, stage, crashes > 0 AS was_interrupted,
                  coalesce((TABLE started), (SELECT queue_index FROM runs WHERE id = :run_id)) AS queue_index
    """
    rows = execute_sql(connection, sql, run_id=run_id, ids=[batch.id for batch in batches])
    return sorted(QueuedBatch(**row) for row in rows.mappings())


def is_other_tenant_starved(connection: Connection, lease: Lease) -> bool:
    """Return True if another tenant has a batch queued, and at least two fewer running than this tenant."""
    sql = """
        SELECT EXISTS (
            SELECT FROM batches WHERE state IN ('queued', 'running') AND tenant <> :tenant GROUP BY tenant
            HAVING bool_or(state = 'queued' AND changed_at < now() - interval '0.1 seconds')
               AND count(*) FILTER (WHERE state = 'running') + 2
                   <= (SELECT count(*) FROM batches WHERE state = 'running' AND tenant = :tenant))
    """
    return bool(execute_sql(connection, sql, tenant=lease.tenant.name).scalar_one())


def close_idle_batches(connection: Connection, run_id: str) -> None:
    """Close the batches of an ended run. A running batch first settles the calls that it has sent."""
    sql = f"""
        UPDATE batches SET {CLOSED}
        WHERE run_id = :id AND state <> 'done' AND (state <> 'running' OR due_at <= clock_timestamp())
    """
    execute_sql(connection, sql, id=run_id)


def list_runs_to_advance(connection: Connection, limit: int) -> list[str]:
    """Runs with a batch that is due, with a free slot for a pending batch, or with every batch done."""
    sql = f"""
        (SELECT run_id FROM batches b WHERE state IN ('queued', 'running', 'parked') AND {_IS_DUE}
         GROUP BY run_id ORDER BY min(due_at) LIMIT :limit)
        UNION
        (SELECT id FROM runs r WHERE ended_at IS NULL AND (
            SELECT bool_and(state = 'done') OR (
                bool_or(state = 'pending')
                AND count(*) FILTER (WHERE state IN ('queued', 'running')) < r.concurrency)
            FROM batches WHERE run_id = r.id) IS NOT false
         ORDER BY random() LIMIT :limit)
    """
    return list(execute_sql(connection, sql, limit=limit).scalars())


def list_runs_awaiting_jobs(connection: Connection, jobs: Sequence[str]) -> list[str]:
    sql = (
        "SELECT DISTINCT run_id FROM batches WHERE state = 'parked' AND awaited_jobs && CAST(:jobs AS text[])"
    )
    return list(execute_sql(connection, sql, jobs=list(jobs)).scalars())


def requeue_lost_messages(connection: Connection, results_kept_s: float) -> None:
    """Make due every batch whose message is gone, and every Celery result that a caller could still read."""
    sql = """
        UPDATE batches SET due_at = clock_timestamp()
        WHERE id = ANY(ARRAY(SELECT id FROM batches WHERE state = 'queued' FOR NO KEY UPDATE SKIP LOCKED))
    """
    execute_sql(connection, sql)
    sql = """
        UPDATE deliveries SET state = 'pending', due_at = now()
        WHERE kind = 'celery_result' AND run_id = ANY(ARRAY(
            SELECT run_id FROM deliveries JOIN runs ON id = run_id
            WHERE kind = 'celery_result' AND ended_at > now() - make_interval(secs => :kept_s)
            FOR NO KEY UPDATE OF deliveries SKIP LOCKED))
    """
    execute_sql(connection, sql, kept_s=results_kept_s)
