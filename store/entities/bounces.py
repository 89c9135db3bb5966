"""The addresses that a tenant reported as bounced, each stored as the entity ref of its identity."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection

from enrich.rules.identity.resolution import build_identifier_key
from enrich.rules.waterfall.lookup_cache import build_entity_ref
from enrich.subjects import PEOPLE
from store.database import execute_sql
from store.tenants import Tenant


def get_address_ref(tenant: Tenant, address: str) -> str:
    return build_entity_ref(tenant.salt, PEOPLE, build_identifier_key("email", address))


def add_bounces(connection: Connection, tenant: Tenant, addresses: Collection[str]) -> list[str]:
    """Return those of `addresses` that were not recorded before."""
    by_ref = {get_address_ref(tenant, address): address for address in addresses}
    sql = """
        INSERT INTO bounces (tenant, ref) SELECT :tenant, unnest(CAST(:refs AS text[]))
        ON CONFLICT DO NOTHING RETURNING ref
    """
    return [
        by_ref[ref] for ref in execute_sql(connection, sql, tenant=tenant.name, refs=list(by_ref)).scalars()
    ]


def find_bounce_times(connection: Connection, tenant: Tenant, addresses: Collection[str]) -> dict[str, float]:
    by_ref = {get_address_ref(tenant, address): address for address in addresses}
    sql = "SELECT ref, date_part('epoch', bounced_at) AS bounced_at FROM bounces WHERE ref = ANY(:refs)"
    return {by_ref[row.ref]: row.bounced_at for row in execute_sql(connection, sql, refs=list(by_ref))}


def find_stored_addresses(connection: Connection, tenant: Tenant, refs: Collection[str]) -> list[str]:
    """Return the aliases and work addresses that hash to one of `refs`. It scans the tenant's entities."""
    sql = """
        SELECT substr(identity_key, length('email:') + 1) FROM aliases WHERE ref = ANY(:refs)
        UNION SELECT record #>> '{facts,work_email,value,address}' FROM entities WHERE tenant = :tenant
    """
    addresses, ref_set = (
        execute_sql(connection, sql, tenant=tenant.name, refs=list(refs)).scalars(),
        set(refs),
    )
    return [address for address in addresses if address and get_address_ref(tenant, address) in ref_set]


def erase_bounces(connection: Connection, refs: Collection[str]) -> None:
    execute_sql(connection, "DELETE FROM bounces WHERE ref = ANY(:refs)", refs=list(refs))


def delete_work_emails(
    connection: Connection, tenant: Tenant, addresses: Collection[str]
) -> dict[str, dict[str, Any]]:
    """Delete each `work_email` with one of `addresses`. Return the facts by entity.

    A correction becomes null, because deleting it would restore the address that the user replaced.
    """
    sql = """
        UPDATE entities e SET updated_at = now(), record = jsonb_set(
            e.record #- '{facts,work_email}' #- '{stamps,email}', '{corrections,work_email,value}', 'null')
        FROM (SELECT id, record #> '{facts,work_email}' AS fact FROM entities
              WHERE record #>> '{facts,work_email,value,address}' = ANY(:addresses)
                AND tenant = :tenant) bounced
        WHERE e.id = bounced.id RETURNING e.id, fact
    """
    return {
        row.id: row.fact
        for row in execute_sql(connection, sql, tenant=tenant.name, addresses=list(addresses))
    }


def mark_records_due(
    connection: Connection, tenant: Tenant, entities: Collection[str], addresses: Collection[str]
) -> int:
    """Mark the tracked records of `entities`, and those that give one of `addresses`. Return their count."""
    sql = """
        UPDATE records SET due_at = now(), change = nextval('record_changes')
        WHERE (entity_ref = ANY(ARRAY(SELECT ref FROM aliases WHERE entity = ANY(:entities)))
               OR entity_ref = ANY(:refs))
          AND tenant = :tenant AND subject = 'people' AND item IS NOT NULL
    """
    refs = [get_address_ref(tenant, address) for address in addresses]
    return execute_sql(connection, sql, tenant=tenant.name, entities=list(entities), refs=refs).rowcount
