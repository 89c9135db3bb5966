"""Digests of event ids, and the bodies of quarantined events."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from enrich.events import QuarantinedEvent
from store.database import execute_sql, to_json_parameter


@dataclass(frozen=True, slots=True)
class RejectedEvent:
    reason: str
    body: str | None


def filter_new_keys(connection: Connection, keys: Collection[str]) -> set[str]:
    """Record `keys` and return the new ones.

    This blocks while another transaction is inserting the same keys.
    """
    sql = """
        INSERT INTO seen_events (key) SELECT unnest(CAST(:keys AS text[]))
        ON CONFLICT DO NOTHING RETURNING key
    """
    return set(execute_sql(connection, sql, keys=sorted(keys)).scalars())


def quarantine_events(connection: Connection, tenant: str | None, refused: Sequence[RejectedEvent]) -> None:
    """A redelivered one is kept once."""
    sql = """
        INSERT INTO set_aside_events (tenant, reason, body, digest)
        SELECT :tenant, reason, body,
               encode(sha256(convert_to(concat_ws(' ', CAST(:tenant AS text), reason, body), 'UTF8')), 'hex')
        FROM json_to_recordset(CAST(:refused AS json)) AS refused(reason text, body text)
        ON CONFLICT DO NOTHING
    """
    execute_sql(connection, sql, tenant=tenant, refused=to_json_parameter(refused))


def list_quarantined(
    connection: Connection, tenant: str | None, before: int | None, limit: int
) -> list[QuarantinedEvent]:
    """Newest first. With no tenant, those that named none that exists."""
    sql = f"""
        SELECT id, tenant, reason, body, received_at FROM set_aside_events
        WHERE tenant {"= :tenant" if tenant else "IS NULL"} {"AND id < :before" * (before is not None)}
        ORDER BY id DESC LIMIT :limit
    """
    rows = execute_sql(connection, sql, tenant=tenant, before=before, limit=limit)
    return [QuarantinedEvent(**row) for row in rows.mappings()]


def erase_text(connection: Connection, tenant: str, needles: Collection[str]) -> int:
    """Delete quarantined events that contain any of `needles` in any case, also without a tenant."""
    sql = """
        DELETE FROM set_aside_events WHERE (tenant = :tenant OR tenant IS NULL) AND EXISTS (
            SELECT FROM unnest(CAST(:needles AS text[])) needle WHERE strpos(lower(body), lower(needle)) > 0)
    """
    return execute_sql(
        connection, sql, tenant=tenant, needles=[needle for needle in needles if needle]
    ).rowcount


def prune_events(connection: Connection, older_than_s: float, limit: int) -> int:
    """Delete at most `limit` old ids and quarantined events. A deleted id counts as new again."""
    pruned = 0
    for table, key, time in (("set_aside_events", "id", "received_at"), ("seen_events", "key", "seen_at")):
        sql = f"""
            DELETE FROM {table} WHERE {key} = ANY(ARRAY(
                SELECT {key} FROM {table} WHERE {time} < now() - make_interval(secs => :age_s)
                ORDER BY {time} LIMIT :limit FOR UPDATE SKIP LOCKED))
        """
        pruned += execute_sql(connection, sql, age_s=older_than_s, limit=limit - pruned).rowcount
    return pruned
