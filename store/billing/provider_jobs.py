"""Provider jobs: lookups that a vendor accepts now and completes later.

The row is each job's source of truth.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from store.billing.ledger import Call, Settlement
from store.database import execute_sql, to_json_parameter
from store.runs.batches import Lease
from store.stored_json import create_strict_adapter

_CALLS = create_strict_adapter(list[Call])
_OPEN = "state IN ('submitting', 'submitted')"
_COLUMNS = "token, batch_id, source, interactive, vendor_job_id, CAST(calls AS text)"
_LAST_POLL_TIME = "coalesce(polled_at, created_at)"


@dataclass(frozen=True, slots=True)
class StoredJob:
    token: str
    batch_id: int
    source: str
    interactive: bool
    vendor_job_id: str | None
    calls: list[Call]
    """Empty once it has ended."""


def _query_jobs(connection: Connection, sql: str, **parameters: object) -> list[StoredJob]:
    rows = execute_sql(connection, sql, **parameters)
    return [
        StoredJob(
            row.token,
            row.batch_id,
            row.source,
            row.interactive,
            row.vendor_job_id,
            _CALLS.validate_json(row.calls or "[]"),
        )
        for row in rows
    ]


def create_jobs(connection: Connection, lease: Lease, jobs: Sequence[StoredJob], id_wait_s: float) -> None:
    """Committed before the submit, so that a callback that comes first, or after a crash, finds its job."""
    sql = """
        INSERT INTO provider_jobs (tenant, gives_up_at, size, token, batch_id, source, interactive, calls)
        SELECT :tenant, clock_timestamp() + make_interval(secs => :id_wait_s), json_array_length(calls), *
        FROM json_to_recordset(CAST(:jobs AS json))
            AS job(token text, batch_id bigint, source text, interactive boolean, calls json)
    """
    execute_sql(connection, sql, tenant=lease.tenant.name, jobs=to_json_parameter(jobs), id_wait_s=id_wait_s)


def lock_open_backfill_jobs(connection: Connection, source: str) -> dict[str, int]:
    """The size of each job that backfills have at a vendor. The lock keeps it true until commit."""
    execute_sql(connection, "SELECT pg_advisory_xact_lock(hashtext(:source))", source=source)
    sql = f"SELECT token, size FROM provider_jobs WHERE {_OPEN} AND source = :source AND NOT interactive"
    return {row.token: row.size for row in execute_sql(connection, sql, source=source)}


def save_vendor_job_ids(
    connection: Connection, ids: Mapping[str, str], poll_in_s: float, timeout_s: float
) -> None:
    """Record the vendor's id for each token. A job that already has one, or has ended, stays as it is."""
    sql = """
        UPDATE provider_jobs SET state = 'submitted', vendor_job_id = value,
            poll_at = clock_timestamp() + make_interval(secs => :poll_in_s),
            gives_up_at = clock_timestamp() + make_interval(secs => :timeout_s)
        FROM json_each_text(CAST(:ids AS json))
        WHERE token = key AND vendor_job_id IS NULL AND state <> 'ended'
    """
    execute_sql(connection, sql, ids=to_json_parameter(ids), poll_in_s=poll_in_s, timeout_s=timeout_s)


def end_jobs(connection: Connection, jobs: Sequence[StoredJob], settlements: Sequence[Settlement]) -> None:
    """Close settled jobs.

    A job with an unknown outcome keeps its lookups, in case its result still arrives.
    """
    if not jobs:
        return
    unknown = {each.id for each in settlements if each.outcome == "unknown"}
    lost = [job.token for job in jobs if any(call.id in unknown for call in job.calls)]
    sql = """
        UPDATE provider_jobs SET poll_at = NULL,
            state = CASE WHEN token = ANY(:lost) THEN 'unknown' ELSE 'ended' END,
            calls = CASE WHEN token = ANY(:lost) THEN calls END
        WHERE token = ANY(:tokens) AND state <> 'ended'
    """
    execute_sql(connection, sql, tokens=[job.token for job in jobs], lost=lost)


def find_job(connection: Connection, token: str) -> StoredJob | None:
    found = _query_jobs(connection, f"SELECT {_COLUMNS} FROM provider_jobs WHERE token = :token", token=token)
    return found[0] if found else None


def list_sources_to_poll(connection: Connection) -> list[str]:
    sql = f"SELECT DISTINCT source FROM provider_jobs WHERE {_OPEN} AND poll_at <= now()"
    return list(execute_sql(connection, sql).scalars())


def claim_jobs_to_poll(
    connection: Connection, source: str, limit: int, lease_s: float, *, only_interactive: bool = False
) -> list[StoredJob]:
    """Claim due jobs, least recently polled first, so that none starves under a low rate limit."""
    sql = f"""
        WITH taken AS (
            UPDATE provider_jobs SET poll_at = clock_timestamp() + make_interval(secs => :lease_s)
            WHERE token = ANY(ARRAY(
                SELECT token FROM provider_jobs WHERE {_OPEN} AND source = :source AND poll_at <= now()
                    AND (interactive OR NOT :only)
                ORDER BY {_LAST_POLL_TIME} LIMIT :limit FOR NO KEY UPDATE SKIP LOCKED))
            RETURNING *
        )
        SELECT {_COLUMNS} FROM taken ORDER BY {_LAST_POLL_TIME}
    """
    return _query_jobs(connection, sql, source=source, limit=limit, lease_s=lease_s, only=only_interactive)


def schedule_next_poll(
    connection: Connection, tokens: Sequence[str], seconds: float, *, polled: bool
) -> None:
    if not tokens:
        return
    sql = f"""
        UPDATE provider_jobs SET poll_at = clock_timestamp() + make_interval(secs => :seconds),
                                 polled_at = CASE WHEN :polled THEN clock_timestamp() ELSE polled_at END
        WHERE token = ANY(:tokens) AND {_OPEN}
    """
    execute_sql(connection, sql, tokens=list(tokens), seconds=seconds, polled=polled)


def count_poll_errors(connection: Connection, has_error: Mapping[str, bool]) -> dict[str, int]:
    """Record one poll for each token, and return the consecutive error counts that changed."""
    sql = f"""
        UPDATE provider_jobs
        SET poll_error_count = CASE WHEN value = 'true' THEN poll_error_count + 1 ELSE 0 END
        FROM json_each_text(CAST(:has_error AS json))
        WHERE token = key AND {_OPEN} AND (value = 'true' OR poll_error_count > 0)
        RETURNING token, poll_error_count
    """
    return {
        row.token: row.poll_error_count
        for row in execute_sql(connection, sql, has_error=to_json_parameter(has_error))
    }


def list_overdue_jobs(connection: Connection, limit: int) -> list[StoredJob]:
    """Return timed-out jobs.

    One with a vendor id is polled once more first, as the fleet may have been stopped.
    """
    sql = f"""
        SELECT {_COLUMNS} FROM provider_jobs
        WHERE {_OPEN} AND gives_up_at <= now() AND (vendor_job_id IS NULL OR polled_at > gives_up_at)
        LIMIT :limit
    """
    return _query_jobs(connection, sql, limit=limit)
