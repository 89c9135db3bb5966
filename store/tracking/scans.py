"""Scans, and the records that are due for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from enrich.models.tracking import ScanOptions
from enrich.rules.tracking.refresh_schedule import MIN_REFRESH_INTERVAL_S
from enrich.subjects import SUBJECTS
from store.database import execute_sql
from store.tracking import records
from store.tracking.records import RUN_ITEM, RecordPartition, RecordVersion

DUE = "SELECT tenant, subject FROM scans WHERE next_at <= now()"

_SCANS = (
    "SELECT tenant, subject, terms, next_at, last_at, last_run, last_refusal, now() AS read_at FROM scans"
)
_OWN = "tenant = :tenant AND subject = :subject"

_SEGMENTS = (
    f"coalesce(CAST(:segments AS text[]), ARRAY(SELECT name FROM segments WHERE {_OWN} UNION SELECT ''))"
)

# Each pair of segment and state reads one range of an index in order, and stops at the limit.
_DUE_IN_STATES = f"""
    SELECT id, revision, item FROM unnest({_SEGMENTS}) segment_name, unnest({{}}) state_name, LATERAL (
        SELECT id, revision, {RUN_ITEM}, due_at FROM records
        WHERE {_OWN} AND segment = segment_name AND state = state_name AND run_id IS NULL AND due_at <= :at
        ORDER BY due_at, id LIMIT :limit
    ) r ORDER BY due_at, id LIMIT :limit
"""
SELECTION = f"""
    ({_DUE_IN_STATES.format("ARRAY['new']")})
    UNION ALL (
        SELECT id, revision, item FROM record_errors,
            LATERAL (SELECT id, revision, {RUN_ITEM} FROM records
                     WHERE id = record_id AND run_id IS NULL AND segment = ANY({_SEGMENTS}) LIMIT 1) r
        WHERE {_OWN} AND retry_at <= :at ORDER BY retry_at, record_id LIMIT :limit
    ) UNION ALL ({_DUE_IN_STATES.format("CAST(:states AS text[])")})
    LIMIT :limit
"""


@dataclass(frozen=True, slots=True)
class StoredScan:
    partition: RecordPartition
    options: ScanOptions
    next_at: datetime
    last_at: datetime | None
    last_run: str | None
    last_refusal: str | None
    read_at: datetime


def _parse_scan(row: Any) -> StoredScan:
    partition, options = (
        RecordPartition(row.tenant, SUBJECTS[row.subject]),
        ScanOptions.model_validate(row.terms),
    )
    return StoredScan(
        partition, options, row.next_at, row.last_at, row.last_run, row.last_refusal, row.read_at
    )


def save_scan(
    connection: Connection,
    partition: RecordPartition,
    options: ScanOptions,
    fields: Sequence[str],
    next_at: datetime,
) -> None:
    """An execution that is already due stays due, unless the schedule changes."""
    sql = """
        INSERT INTO scans (tenant, subject, terms, fields, next_at)
        VALUES (:tenant, :subject, CAST(:terms AS jsonb), :fields, :next_at)
        ON CONFLICT (tenant, subject) DO UPDATE SET terms = EXCLUDED.terms, fields = EXCLUDED.fields,
            next_at = CASE WHEN scans.terms -> 'cron' = EXCLUDED.terms -> 'cron'
                           THEN scans.next_at ELSE EXCLUDED.next_at END
    """
    execute_sql(
        connection,
        sql,
        terms=options.model_dump_json(),
        fields=list(fields),
        next_at=next_at,
        **partition.key,
    )


def delete_scan(connection: Connection, partition: RecordPartition) -> bool:
    return bool(execute_sql(connection, f"DELETE FROM scans WHERE {_OWN}", **partition.key).rowcount)


def find_scan(connection: Connection, partition: RecordPartition, *, lock: bool = False) -> StoredScan | None:
    row = execute_sql(connection, f"{_SCANS} WHERE {_OWN} {'FOR UPDATE' * lock}", **partition.key).first()
    return _parse_scan(row) if row else None


def list_scans(connection: Connection) -> list[StoredScan]:
    return [_parse_scan(row) for row in execute_sql(connection, f"{_SCANS} ORDER BY tenant, subject")]


def list_due_scans(connection: Connection) -> list[RecordPartition]:
    return [
        RecordPartition(row.tenant, SUBJECTS[row.subject])
        for row in execute_sql(connection, f"{DUE} ORDER BY next_at")
    ]


def claim_execution(connection: Connection, partition: RecordPartition) -> StoredScan | None:
    """Return None if another tick holds or has completed this execution."""
    sql = f"{_SCANS} WHERE {_OWN} AND next_at <= now() FOR UPDATE SKIP LOCKED"
    row = execute_sql(connection, sql, **partition.key).first()
    return _parse_scan(row) if row else None


def record_execution(
    connection: Connection,
    partition: RecordPartition,
    next_at: datetime,
    run_id: str | None,
    refusal: str | None,
) -> None:
    sql = f"""
        UPDATE scans SET next_at = :next_at, last_at = now(), last_run = :run_id, last_refusal = :refusal
        WHERE {_OWN}
    """
    execute_sql(connection, sql, next_at=next_at, run_id=run_id, refusal=refusal, **partition.key)


def select_due_records(
    connection: Connection,
    partition: RecordPartition,
    states: Sequence[str],
    at: datetime,
    limit: int,
    segments: list[str] | None = None,
) -> dict[RecordVersion, dict[str, Any]]:
    """The items of never-processed records, then of failures to retry, then of those in `states`.

    Without `segments`, every segment is included.
    """
    # Reading the longest list takes seconds, and no lock that a worker needs is held meanwhile.
    execute_sql(connection, "SET LOCAL idle_in_transaction_session_timeout = '2min'")
    rows = execute_sql(
        connection, SELECTION, segments=segments, states=list(states), at=at, limit=limit, **partition.key
    )
    return {RecordVersion(row.id, row.revision): row.item for row in rows}


def count_due(
    connection: Connection, partition: RecordPartition, states: Sequence[str], at: datetime, limit: int
) -> int:
    sql = f"SELECT count(*) FROM ({SELECTION}) due"
    result = execute_sql(
        connection, sql, segments=None, states=list(states), at=at, limit=limit, **partition.key
    )
    return int(result.scalar_one())


def count_vendor_faults(connection: Connection, partition: RecordPartition) -> int:
    """Count the records whose last run failed because of a vendor."""
    sql = f"SELECT count(*) FROM record_errors WHERE {_OWN} AND vendor_fault_count > 0"
    return int(execute_sql(connection, sql, **partition.key).scalar_one())


def reopen_records(
    connection: Connection, partition: RecordPartition, only: Sequence[int] | None = None
) -> None:
    """Records that were processed without some field of their segment or scan become due after `REST_S`."""
    records.lock_partition(connection, partition)
    sql = f"""
        UPDATE records
        SET state = 'incomplete',
            due_at = least(due_at, greatest(now(), processed_at + make_interval(secs => :rest_s)))
        WHERE {_OWN} AND state IN ('complete', 'incomplete') {"AND id = ANY(:ids)" * (only is not None)}
          AND NOT processed_fields @> coalesce(
              (SELECT fields FROM segments WHERE {_OWN} AND name = records.segment),
              (SELECT fields FROM scans WHERE {_OWN}))
    """
    execute_sql(connection, sql, rest_s=MIN_REFRESH_INTERVAL_S, ids=list(only or ()), **partition.key)


def retry_failures(connection: Connection, partition: RecordPartition) -> int:
    """Make every failed record due now, and reset its attempt count."""
    records.lock_partition(connection, partition)
    sql = f"""
        WITH reset AS (
            UPDATE record_errors SET attempts = 0, retry_at = now() WHERE {_OWN} RETURNING record_id
        )
        UPDATE records SET due_at = NULL WHERE id = ANY(ARRAY(SELECT record_id FROM reset))
    """
    return execute_sql(connection, sql, **partition.key).rowcount
