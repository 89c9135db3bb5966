"""Finding corrected entities, and splitting an entity."""

from collections.abc import Collection

from sqlalchemy import Connection

from enrich.rules.facts.entity_state import EntityState
from enrich.subjects import Subject
from store.database import execute_sql
from store.entities.facts import parse_entity_state


def list_corrected_entities(
    connection: Connection, tenant: str, subject: Subject, after: str, limit: int
) -> dict[str, EntityState]:
    sql = """
        SELECT id, CAST(record AS text) FROM entities
        WHERE tenant = :tenant AND record -> 'corrections' IS NOT NULL AND id > :after AND id LIKE :pattern
        ORDER BY id LIMIT :limit
    """
    rows = execute_sql(
        connection, sql, tenant=tenant, after=after, pattern=f"{subject.ref_prefix}%", limit=limit
    )
    return {row.id: parse_entity_state(row.record) for row in rows}


def list_aliases(connection: Connection, entity: str) -> list[str]:
    return list(
        execute_sql(connection, "SELECT ref FROM aliases WHERE entity = :entity", entity=entity).scalars()
    )


def move_aliases(connection: Connection, refs: Collection[str], source: str, target: str) -> None:
    """Point those of `refs` that lead to the entity `source` at the entity `target`."""
    sql = "UPDATE aliases SET entity = :target WHERE ref = ANY(:refs) AND entity = :source"
    execute_sql(connection, sql, refs=list(refs), source=source, target=target)


def list_record_items(connection: Connection, entity_ref: str) -> list[dict[str, object]]:
    """Return the items of the tracked records whose strongest identity is `entity_ref`."""
    sql = "SELECT item FROM records WHERE entity_ref = :entity_ref AND item IS NOT NULL"
    return list(execute_sql(connection, sql, entity_ref=entity_ref).scalars())
