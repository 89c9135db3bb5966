"""Subscriptions, and the records that their events have buffered."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from enrich.events import SubscriptionOptions
from enrich.rules.runs.scheduling import BATCH_SIZE
from enrich.subjects import SUBJECTS
from store.database import execute_sql, to_json_parameter
from store.tracking.records import RUN_ITEM, RecordPartition, RecordVersion

_IS_ACTIVE = "(resumes_at IS NULL OR resumes_at <= now())"
DUE = f"""
    SELECT id FROM subscriptions s WHERE {_IS_ACTIVE} AND (
        SELECT count(*) = {BATCH_SIZE} OR min(due_at) <= now()
        FROM (SELECT due_at FROM gathered_events WHERE subscription_id = s.id
              ORDER BY due_at LIMIT {BATCH_SIZE}) oldest)
"""

_SUBSCRIPTIONS = f"""
    SELECT id, tenant, subject, name, terms, CASE WHEN NOT {_IS_ACTIVE} THEN last_refusal END AS paused
    FROM subscriptions
"""
_NAMED = "tenant = :tenant AND subject = :subject AND name = :name"


@dataclass(frozen=True, slots=True)
class StoredSubscription:
    id: int
    partition: RecordPartition
    name: str
    options: SubscriptionOptions
    paused: str | None


def _query_subscriptions(
    connection: Connection, condition: str, **parameters: object
) -> list[StoredSubscription]:
    rows = execute_sql(connection, f"{_SUBSCRIPTIONS} WHERE {condition}", **parameters)
    return [
        StoredSubscription(
            row.id,
            RecordPartition(row.tenant, SUBJECTS[row.subject]),
            row.name,
            SubscriptionOptions.model_validate(row.terms),
            row.paused,
        )
        for row in rows
    ]


def save_subscription(
    connection: Connection, partition: RecordPartition, name: str, options: SubscriptionOptions
) -> None:
    sql = """
        INSERT INTO subscriptions (tenant, subject, name, terms)
        VALUES (:tenant, :subject, :name, CAST(:terms AS jsonb))
        ON CONFLICT (tenant, subject, name) DO UPDATE SET terms = EXCLUDED.terms, resumes_at = NULL
    """
    execute_sql(connection, sql, name=name, terms=options.model_dump_json(), **partition.key)


def delete_subscription(connection: Connection, partition: RecordPartition, name: str) -> bool:
    return bool(
        execute_sql(
            connection, f"DELETE FROM subscriptions WHERE {_NAMED}", name=name, **partition.key
        ).rowcount
    )


def list_tenant_subscriptions(connection: Connection, tenant: str) -> list[StoredSubscription]:
    """None of them can be deleted until the transaction ends."""
    return _query_subscriptions(
        connection, "tenant = :tenant ORDER BY subject, name FOR KEY SHARE", tenant=tenant
    )


def list_paused_subscriptions(connection: Connection) -> list[StoredSubscription]:
    return _query_subscriptions(connection, f"NOT {_IS_ACTIVE} ORDER BY tenant, subject, name")


def list_due_ids(connection: Connection) -> list[int]:
    """Those with a full batch, or with an event that has waited long enough."""
    return list(execute_sql(connection, DUE).scalars())


def claim_subscription(connection: Connection, subscription: int) -> StoredSubscription | None:
    """None if another tick has it, or it is no longer due."""
    found = _query_subscriptions(connection, "id = :id FOR NO KEY UPDATE SKIP LOCKED", id=subscription)
    # A statement of its own, so that it sees what the lock's last holder took.
    return (
        found[0]
        if found and execute_sql(connection, f"{DUE} AND id = :id", id=subscription).first()
        else None
    )


def pause_subscription(
    connection: Connection, partition: RecordPartition, name: str, seconds: float, reason: str
) -> None:
    sql = f"""
        UPDATE subscriptions SET resumes_at = now() + make_interval(secs => :seconds), last_refusal = :reason
        WHERE {_NAMED}
    """
    execute_sql(connection, sql, name=name, seconds=seconds, reason=reason, **partition.key)


def buffer_records(
    connection: Connection, partition: RecordPartition, name: str, record_ids: Collection[int], wait_s: float
) -> None:
    """A record waits once, however many events name it."""
    sql = f"""
        INSERT INTO gathered_events
        SELECT id, unnest(CAST(:records AS bigint[])), now() + make_interval(secs => :wait_s)
        FROM (SELECT id FROM subscriptions WHERE {_NAMED} FOR KEY SHARE) subscription
        ON CONFLICT DO NOTHING
    """
    execute_sql(connection, sql, name=name, records=list(record_ids), wait_s=wait_s, **partition.key)


def count_buffered_records(connection: Connection, subscription: int) -> int:
    sql = "SELECT count(*) FROM gathered_events WHERE subscription_id = :id"
    return int(execute_sql(connection, sql, id=subscription).scalar_one())


def get_oldest_batch(connection: Connection, subscription: int) -> dict[RecordVersion, dict[str, Any]]:
    sql = f"""
        SELECT id, revision, item FROM gathered_events g,
            LATERAL (SELECT id, revision, {RUN_ITEM} FROM records WHERE id = record_id LIMIT 1) r
        WHERE subscription_id = :id ORDER BY g.due_at, record_id LIMIT {BATCH_SIZE}
    """
    return {
        RecordVersion(row.id, row.revision): row.item for row in execute_sql(connection, sql, id=subscription)
    }


def remove_buffered_records(
    connection: Connection, subscription: int, taken: Sequence[RecordVersion]
) -> None:
    """A record that an event has changed since it was read goes on waiting."""
    sql = """
        DELETE FROM gathered_events WHERE subscription_id = :id AND record_id = ANY(ARRAY(
            SELECT id FROM json_to_recordset(CAST(:taken AS json)) AS taken(id bigint, revision int)
            WHERE revision = (SELECT revision FROM records WHERE id = taken.id)))
    """
    execute_sql(connection, sql, id=subscription, taken=to_json_parameter(taken))
