"""Entities and the identities that lead to them."""

from collections.abc import Collection

from pydantic import TypeAdapter
from sqlalchemy import Connection

from enrich.rules.facts.entity_merge import EntityBatch
from enrich.rules.facts.entity_state import EntityState
from enrich.rules.facts.targets import Policy
from enrich.rules.identity.resolution import build_identifier_key
from enrich.rules.waterfall.lookup_cache import build_entity_ref
from store.database import execute_sql, to_json_parameter
from store.history import entries as history
from store.runs.batches import Lease
from store.runs.items import UNFINISHED, get_unfinished_parameters
from store.stored_json import create_strict_adapter
from store.tenants import Tenant

ENTITY_STATE = create_strict_adapter(EntityState)
_ENTITY_STATES = TypeAdapter(dict[str, EntityState])


def parse_entity_state(text: str | None) -> EntityState:
    """`text` is None for an entity that has no facts yet."""
    return ENTITY_STATE.validate_json(text) if text else EntityState()


def register_identities(connection: Connection, lease: Lease) -> None:
    """Make each new identity of a batch an entity of its own."""
    sql = f"""
        INSERT INTO aliases (ref, tenant, entity, identity_key)
        SELECT entity_ref, :tenant, entity_ref, identity_key FROM ({UNFINISHED}) item ORDER BY entity_ref
        ON CONFLICT DO NOTHING
    """
    execute_sql(connection, sql, tenant=lease.tenant.name, **get_unfinished_parameters(lease))


def list_opted_out_positions(connection: Connection, lease: Lease) -> list[int]:
    """The positions of items with any identifier, not only their strongest, of a person who opted out."""
    subject = lease.policy.subject
    named = [
        (
            item.position,
            build_entity_ref(lease.tenant.salt, subject, build_identifier_key(kind, item.clues[kind])),
        )
        for item in execute_sql(connection, UNFINISHED, **get_unfinished_parameters(lease))
        for kind in subject.identifiers
        if kind in item.clues
    ]
    sql = """
        SELECT ref FROM aliases JOIN entities ON id = entity
        WHERE ref = ANY(:refs) AND CAST(record -> 'opted_out' AS boolean)
    """
    refs = set(execute_sql(connection, sql, refs=[ref for _, ref in named]).scalars())
    return [position for position, ref in named if ref in refs]


def lock_entities(
    connection: Connection, tenant: Tenant, policy: Policy, refs: Collection[str]
) -> EntityBatch:
    """Read entities in order to change them.

    A write can merge entities that it only learns of once it has read the others, so row locks could not
    be taken in one order. One lock for the tenant's subject covers them all, for a few milliseconds.
    """
    sql = "SELECT pg_advisory_xact_lock(hashtext(:tenant), hashtext(:subject))"
    execute_sql(connection, sql, tenant=tenant.name, subject=policy.subject_name)
    sql = """
        SELECT ref, entity, (SELECT CAST(record AS text) FROM entities WHERE id = entity) AS record
        FROM aliases WHERE ref = ANY(:refs)
    """
    rows = execute_sql(connection, sql, refs=list(refs)).all()
    load_entities = {row.entity: row.record for row in rows if row.record}
    records = {entity: ENTITY_STATE.validate_json(record) for entity, record in load_entities.items()}
    return EntityBatch(policy, tenant.salt, {row.ref: row.entity for row in rows}, records)


def save_entities(
    connection: Connection, tenant: Tenant, entities: EntityBatch, run_id: str | None = None
) -> None:
    # First, because the entry of a merge lists the aliases as they were before it.
    history.append(connection, tenant.name, entities.policy.subject, entities.history, run_id)
    if not (entities.absorbed or entities.new_aliases or entities.changed):
        return
    if entities.absorbed:
        sql = """
            WITH merged AS (SELECT * FROM json_each_text(CAST(:merged AS json))),
                 dropped AS (DELETE FROM entities WHERE id = ANY(:losers))
            UPDATE aliases SET entity = value FROM merged WHERE entity = key AND entity = ANY(:losers)
        """
        merged = {loser: entities.get_entity_ref(loser) for loser in entities.absorbed}
        execute_sql(connection, sql, merged=to_json_parameter(merged), losers=list(merged))
    sql = """
        WITH linked AS (
            INSERT INTO aliases (tenant, ref, entity, identity_key)
            SELECT :tenant, * FROM json_to_recordset(CAST(:aliases AS json))
                AS a(ref text, entity text, key text)
            ON CONFLICT (ref) DO UPDATE SET entity = EXCLUDED.entity
        )
        INSERT INTO entities (tenant, id, record)
        SELECT :tenant, * FROM jsonb_each(CAST(:records AS jsonb))
        ON CONFLICT (id) DO UPDATE SET record = EXCLUDED.record, updated_at = clock_timestamp()
    """
    aliases = [
        {"ref": ref, "entity": entities.get_entity_ref(ref), "key": key}
        for ref, key in sorted(entities.new_aliases.items())
    ]
    records = to_json_parameter(
        {entity: entities.records[entity] for entity in entities.changed}, _ENTITY_STATES
    )
    execute_sql(connection, sql, tenant=tenant.name, aliases=to_json_parameter(aliases), records=records)


def find_entity(connection: Connection, tenant: Tenant, ref: str) -> tuple[str, EntityState] | None:
    sql = """
        SELECT entity, (SELECT CAST(record AS text) FROM entities WHERE id = entity) AS record
        FROM aliases WHERE ref = :ref AND tenant = :tenant
    """
    row = execute_sql(connection, sql, ref=ref, tenant=tenant.name).first()
    return (row.entity, parse_entity_state(row.record)) if row else None


def load_entities(connection: Connection, refs: Collection[str]) -> dict[str, tuple[str, EntityState]]:
    """The entity and record behind each ref that has facts."""
    sql = """
        SELECT ref, entity, record FROM aliases, LATERAL (
            SELECT CAST(record AS text) FROM entities WHERE id = entity LIMIT 1
        ) facts WHERE ref = ANY(:refs)
    """
    rows = execute_sql(connection, sql, refs=list(refs))
    return {row.ref: (row.entity, parse_entity_state(row.record)) for row in rows}


def load_latencies(connection: Connection, keys: Collection[str]) -> dict[str, float]:
    """Return the vendor's latency for each of these cached results."""
    sql = """
        SELECT key, latency_s FROM answers JOIN calls ON id = call_id
        WHERE key = ANY(:keys) AND latency_s IS NOT NULL
    """
    return {row.key: row.latency_s for row in execute_sql(connection, sql, keys=list(keys))}
