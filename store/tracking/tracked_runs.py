"""Runs of tracked records: their charge against a monthly budget, and their results."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection

from enrich.rules.facts.targets import Policy
from enrich.rules.runs.item_results import Json, build_unfinished_result
from enrich.rules.tracking.refresh_schedule import RefreshHistory, RefreshSchedule
from enrich.subjects import SUBJECTS
from store.database import execute_sql, to_json_parameter
from store.runs.runs import POLICY
from store.tenants import THIS_MONTH
from store.tracking import records, scans, subscriptions
from store.tracking.records import RecordPartition, RecordVersion

SCAN = ""
"""The payer of a scan's runs. That of a subscription's is its name."""

_REFUSED = build_unfinished_result((), "invalid", None)

ENDED = """
    SELECT * FROM tracked_runs t WHERE NOT EXISTS (SELECT FROM runs WHERE id = t.run_id AND ended_at IS NULL)
"""
_DUE_RETRIES = """
    SELECT record_id, tenant, subject, subscription FROM record_errors
    WHERE subscription IS NOT NULL AND retry_at <= now()
"""


@dataclass(frozen=True, slots=True)
class TriggerSpend:
    charged: int
    open_runs: int
    ran_short: bool


@dataclass(frozen=True, slots=True)
class EndedRun:
    id: str
    partition: RecordPartition
    payer: str | None
    month: date
    cap: int
    policy: Policy | None
    """None if the run has been pruned."""


def get_monthly_spend(connection: Connection, partition: RecordPartition, payer: str) -> TriggerSpend:
    """This month's. To spend what is left, hold the lock on the scan or subscription."""
    sql = f"""
        SELECT coalesce(max(charged), 0) AS charged,
               (SELECT count(*) FROM tracked_runs
                WHERE (tenant, subject, payer) = (:tenant, :subject, :payer)) AS open_runs,
               bool_or(ran_short) IS true AS ran_short
        FROM trigger_spend WHERE (tenant, subject, payer, month) = (:tenant, :subject, :payer, {THIS_MONTH})
    """
    return TriggerSpend(**execute_sql(connection, sql, payer=payer, **partition.key).mappings().one())


def assign_records(
    connection: Connection,
    partition: RecordPartition,
    run_id: str,
    stored_versions: Mapping[int, RecordVersion],
    payer: str | None,
) -> None:
    """Tie records to their positions in a new run, and charge its whole cap to the payer."""
    records.lock_partition(connection, partition)
    sql = f"""
        WITH held AS (
            UPDATE records r SET run_id = :run_id, position = new.position
            FROM json_to_recordset(CAST(:held AS json)) AS new(id bigint, revision int, position int)
            WHERE r.id = ANY(:ids) AND r.id = new.id AND r.revision = new.revision
            RETURNING r.segment, r.position
        ), attributed AS (
            INSERT INTO run_segments
            SELECT :run_id, segment, :subject, range_agg(int4range(position, position, '[]'))
            FROM held WHERE segment <> '' GROUP BY segment
        ), tracked AS (
            INSERT INTO tracked_runs SELECT id, tenant, subject, :payer, {THIS_MONTH}, cap
            FROM runs WHERE id = :run_id RETURNING *
        )
        INSERT INTO trigger_spend
        SELECT tenant, subject, payer, month, cap FROM tracked WHERE payer IS NOT NULL
        ON CONFLICT (tenant, subject, payer, month)
        DO UPDATE SET charged = trigger_spend.charged + EXCLUDED.charged
    """
    rows = [
        {"id": it.id, "revision": it.revision, "position": position}
        for position, it in stored_versions.items()
    ]
    ids = [it.id for it in stored_versions.values()]
    execute_sql(
        connection,
        sql,
        run_id=run_id,
        subject=partition.subject.name,
        payer=payer,
        held=to_json_parameter(rows),
        ids=ids,
    )


def claim_ended(connection: Connection) -> EndedRun | None:
    sql = f"""
        SELECT run_id, tenant, subject, payer, month, cap,
               (SELECT CAST(policy AS text) FROM runs WHERE id = run_id) AS policy
        FROM ({ENDED} ORDER BY random() LIMIT 1 FOR UPDATE SKIP LOCKED) ended
    """
    row = execute_sql(connection, sql).first()
    if row is None:
        return None
    partition = RecordPartition(row.tenant, SUBJECTS[row.subject])
    records.lock_partition(connection, partition)
    policy = row.policy and POLICY.validate_json(row.policy)
    return EndedRun(row.run_id, partition, row.payer, row.month, row.cap, policy)


def load_results(
    connection: Connection, run_id: str, limit: int
) -> dict[int, tuple[Json | None, RefreshHistory]]:
    """For some of the records that the run still holds, by id."""
    sql = """
        SELECT id, item.state, item.result, misses, coalesce(attempts, 0) AS attempts,
               coalesce(vendor_fault_count, 0) AS vendor_fault_count,
               coalesce(retry_at, due_at) <= now() IS true AS was_due
        FROM (SELECT * FROM records WHERE run_id = :id LIMIT :limit) r
        LEFT JOIN record_errors ON record_id = id
        LEFT JOIN LATERAL (
            SELECT first.state, first.result FROM items own
            JOIN items first ON first.run_id = :id
                            AND first.position = coalesce(own.duplicate_of, own.position)
            WHERE own.run_id = :id AND own.position = r.position LIMIT 1
        ) item ON true
    """
    return {
        row.id: (
            _REFUSED if row.state in ("invalid", "suppressed") else row.result,
            RefreshHistory(row.misses, row.attempts, row.vendor_fault_count, row.was_due),
        )
        for row in execute_sql(connection, sql, id=run_id, limit=limit)
    }


def release_records(
    connection: Connection, ended: EndedRun, schedules: Mapping[int, RefreshSchedule | None]
) -> None:
    """Release these records from the run. A record without a schedule keeps its previous state."""
    unfinished = [record for record, schedule in schedules.items() if schedule is None]
    execute_sql(connection, "UPDATE records SET run_id = NULL WHERE id = ANY(:ids)", ids=unfinished)
    sql = """
        WITH new AS (
            SELECT * FROM json_to_recordset(CAST(:rows AS json)) AS new(
                id bigint, state text, due_at float8, misses int,
                attempts int, reasons jsonb, retry_at float8, vendor_fault_count int)
        ), mended AS (
            DELETE FROM record_errors WHERE record_id = ANY(ARRAY(SELECT id FROM new WHERE state <> 'failed'))
        ), failed AS (
            INSERT INTO record_errors
            SELECT id, :tenant, :subject, attempts, reasons, now(), to_timestamp(retry_at),
                   vendor_fault_count, nullif(:payer, '')
            FROM new WHERE state = 'failed'
            ON CONFLICT (record_id) DO UPDATE SET attempts = EXCLUDED.attempts, reasons = EXCLUDED.reasons,
                failed_at = EXCLUDED.failed_at, retry_at = EXCLUDED.retry_at,
                vendor_fault_count = EXCLUDED.vendor_fault_count,
                subscription = coalesce(EXCLUDED.subscription, record_errors.subscription)
        )
        UPDATE records r SET run_id = NULL, state = new.state, due_at = to_timestamp(new.due_at),
            earliest_due_at = to_timestamp(new.due_at), misses = new.misses, processed_fields = :fields,
            processed_at = CASE WHEN new.state = 'failed' THEN processed_at ELSE now() END
        FROM new WHERE r.id = ANY(:ids) AND r.id = new.id
    """
    rows = [{"id": record, **asdict(schedule)} for record, schedule in schedules.items() if schedule]
    if ended.policy and rows:
        ids, fields = [row["id"] for row in rows], list(ended.policy.fields)
        execute_sql(
            connection,
            sql,
            rows=to_json_parameter(rows),
            ids=ids,
            fields=fields,
            payer=ended.payer,
            **ended.partition.key,
        )


def close_run(connection: Connection, ended: EndedRun) -> None:
    """Refund the unused part of the cap to the payer.

    A pruned run's cost is unknown, so its cap stays charged.
    """
    sql = """
        WITH closed AS (DELETE FROM tracked_runs WHERE run_id = :id)
        UPDATE trigger_spend SET (charged, ran_short) = (
            SELECT charged - :cap + CASE WHEN :pruned THEN :cap ELSE coalesce(sum(allowed), 0) END,
                   bool_or(stopped_by = 'budget') IS true
            FROM batches WHERE run_id = :id)
        WHERE (tenant, subject, payer, month) = (:tenant, :subject, :payer, :month)
    """
    parameters = {"id": ended.id, "cap": ended.cap, "payer": ended.payer, "month": ended.month}
    execute_sql(connection, sql, pruned=ended.policy is None, **parameters, **ended.partition.key)


def enqueue_due_retries(connection: Connection) -> bool:
    """Put one subscription's failed records back into its buffer. Return False if no retry is due."""
    row = execute_sql(connection, f"{_DUE_RETRIES} LIMIT 1").first()
    if row is None:
        return False
    partition = RecordPartition(row.tenant, SUBJECTS[row.subject])
    records.lock_partition(connection, partition)
    sql = f"""
        UPDATE record_errors SET subscription = NULL WHERE record_id = ANY(ARRAY(
            SELECT record_id FROM ({_DUE_RETRIES}) due
            WHERE (tenant, subject, subscription) = (:tenant, :subject, :name) LIMIT 2000))
        RETURNING record_id
    """
    record_ids = execute_sql(connection, sql, name=row.subscription, **partition.key).scalars().all()
    subscriptions.buffer_records(connection, partition, row.subscription, record_ids, wait_s=0)
    return True


class PendingWork(NamedTuple):
    changed_values: bool
    ended_runs: bool
    scans: bool
    events: bool
    retries: bool


def get_pending_work(connection: Connection) -> PendingWork:
    """Check for all kinds of work in one query, which is the only cost of an idle tick."""
    sql = f"""
        SELECT EXISTS (SELECT FROM touched_entities) AS changed_values, EXISTS ({ENDED}) AS ended_runs,
               EXISTS ({scans.DUE}) AS scans, EXISTS ({subscriptions.DUE}) AS events,
               EXISTS ({_DUE_RETRIES}) AS retries
    """
    return PendingWork(**execute_sql(connection, sql).mappings().one())
