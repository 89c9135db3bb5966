"""Dropping wrong facts and cached results."""

from collections.abc import Collection, Sequence
from datetime import datetime

from sqlalchemy import Connection

from enrich.answers import Clues
from enrich.subjects import Subject
from store.database import execute_sql, to_json_parameter
from store.tenants import Tenant

# The row is kept because its `call_id` stops a call that is in flight, or of unknown outcome, from being
# paid for twice. An opt-out is never dropped.
_CLEAR_RESULTS = """
    UPDATE answers SET version = version + 1, candidates = NULL, fetched_at = NULL, misses = 0, cost = 0
    WHERE tenant = :tenant AND candidates IS NOT NULL AND NOT opted_out
"""


def clear_source_results(
    connection: Connection, tenant: Tenant, sources: Sequence[str], since: datetime | None, misses_only: bool
) -> int:
    """A row under a secondary cache key has no call of its own, and is matched by its call's `sent_at`."""
    sql = f"""
        WITH sent AS MATERIALIZED (
            SELECT id, sent_at FROM calls WHERE tenant = :tenant AND source = ANY(:sources)
        ), matched AS (
            SELECT key FROM answers JOIN sent ON call_id = id
            UNION SELECT key FROM answers JOIN sent ON fetched_at = sent_at WHERE call_id IS NULL
        )
        {_CLEAR_RESULTS} AND key IN (TABLE matched) AND (misses > 0 OR NOT :misses_only)
          AND (fetched_at >= CAST(:since AS timestamptz)) IS NOT false
    """
    return execute_sql(
        connection, sql, tenant=tenant.name, sources=list(sources), since=since, misses_only=misses_only
    ).rowcount


def clear_entity_results(
    connection: Connection, tenant: Tenant, refs: Collection[str], keys: Collection[str], identifiers: Clues
) -> int:
    """Drop the results under `keys`, those that the entity's items paid for, and those that offer it."""
    sql = f"""
        {_CLEAR_RESULTS} AND (
            key = ANY(:keys) OR person = ANY(:refs)
            OR key IN (SELECT answer_key FROM calls JOIN items USING (run_id, position)
                       WHERE calls.tenant = :tenant AND entity_ref = ANY(:refs))
            OR EXISTS (SELECT FROM json_array_elements(candidates) candidate,
                                   json_each_text(CAST(:identifiers AS json)) identifier
                       WHERE candidate -> 'clues' ->> identifier.key = identifier.value))
    """
    return execute_sql(
        connection,
        sql,
        tenant=tenant.name,
        refs=list(refs),
        keys=list(keys),
        identifiers=to_json_parameter(identifiers),
    ).rowcount


def clear_secondary_results(connection: Connection, tenant: Tenant, keys: Collection[str]) -> None:
    """Drop the results under `keys` that were copied from another lookup, and keep the paid ones."""
    sql = f"""
        {_CLEAR_RESULTS} AND key = ANY(:keys)
          AND NOT EXISTS (SELECT FROM calls WHERE id = answers.call_id AND sent_at = answers.fetched_at)
    """
    execute_sql(connection, sql, tenant=tenant.name, keys=list(keys))


def lock_entities(connection: Connection, tenant: Tenant, subject: Subject) -> None:
    """Take the advisory lock that `facts.lock` takes before every write of facts."""
    sql = "SELECT pg_advisory_xact_lock(hashtext(:tenant), hashtext(:subject))"
    execute_sql(connection, sql, tenant=tenant.name, subject=subject.name)


def delete_entity(connection: Connection, tenant: Tenant, entity: str) -> dict[str, str]:
    """Delete the entity and its aliases. Returns each alias's identity key by its ref."""
    sql = """
        WITH deleted AS (DELETE FROM entities WHERE id = :entity AND tenant = :tenant)
        DELETE FROM aliases WHERE entity = :entity AND tenant = :tenant RETURNING ref, identity_key
    """
    return {
        row.ref: row.identity_key for row in execute_sql(connection, sql, entity=entity, tenant=tenant.name)
    }


def find_open_run(connection: Connection, tenant: Tenant, refs: Collection[str]) -> str | None:
    """Return the id of an open run that has an unfinished item with one of `refs`."""
    sql = """
        SELECT id FROM runs JOIN items ON run_id = id
        WHERE tenant = :tenant AND ended_at IS NULL AND items.state = 'pending' AND duplicate_of IS NULL
          AND entity_ref = ANY(:refs) LIMIT 1
    """
    return execute_sql(connection, sql, tenant=tenant.name, refs=list(refs)).scalar()


def list_item_inputs(connection: Connection, tenant: Tenant, refs: Collection[str]) -> list[Clues]:
    """Return the distinct inputs of the stored items with one of `refs`."""
    sql = """
        SELECT DISTINCT CAST(clues AS jsonb) FROM runs JOIN items ON run_id = id
        WHERE tenant = :tenant AND entity_ref = ANY(:refs) AND json_typeof(clues) = 'object'
    """
    return list(execute_sql(connection, sql, tenant=tenant.name, refs=list(refs)).scalars())
