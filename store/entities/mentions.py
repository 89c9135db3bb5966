"""Rows that contain a person's identifier without being linked to the person.

No index serves these searches, because erasure is rare. They match any of `terms` as a case-insensitive
substring, so the caller checks each row that they return.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from enrich.answers import Candidate, Clues, Value
from enrich.rules.facts.entity_state import EntityState
from store.billing.lookup_cache import CANDIDATES
from store.database import execute_sql, to_json_parameter
from store.entities.facts import ENTITY_STATE

_ITEMS = "items JOIN runs ON id = run_id WHERE tenant = :tenant"
_CALLBACKS = "deliveries JOIN runs ON id = run_id WHERE tenant = :tenant AND kind = 'callback'"
_CONTINUATIONS = "runs WHERE id = run_id AND tenant = :tenant AND continuation IS NOT NULL"
_PEOPLE = "entities WHERE tenant = :tenant AND id LIKE 'per%'"
_CACHED_RESULTS = "answers WHERE tenant = :tenant AND person IS NOT NULL"

type ItemId = tuple[str, int]
"""A run's id and a position."""


@dataclass(frozen=True, slots=True)
class ItemValues:
    run_id: str
    position: int
    identity_key: str
    clues: Clues
    result_values: dict[str, Value]


def _match_terms(column: str) -> str:
    return f"""EXISTS (
        SELECT FROM unnest(CAST(:terms AS text[])) term
        WHERE strpos(lower(CAST({column} AS text)), lower(term)) > 0)"""


def find_entities(connection: Connection, tenant: str, options: Collection[str]) -> dict[str, EntityState]:
    sql = f"SELECT id, CAST(record AS text) FROM {_PEOPLE} AND {_match_terms('record')}"
    rows = execute_sql(connection, sql, tenant=tenant, terms=list(options))
    return {row.id: ENTITY_STATE.validate_json(row.record) for row in rows}


def delete_fact(connection: Connection, entity: str, field: str) -> None:
    """A correction that supplied the fact is deleted with it."""
    sql = """
        UPDATE entities SET record = record #- ARRAY['facts', :field] #- ARRAY['corrections', :field],
            updated_at = now() WHERE id = :id
    """
    execute_sql(connection, sql, id=entity, field=field)


def delete_replaced_fact(connection: Connection, entity: str, field: str) -> None:
    """Delete the vendor's value that the correction of `field` keeps."""
    sql = """
        UPDATE entities SET record = jsonb_set(record, ARRAY['corrections', :field, 'replaced'], 'null')
        WHERE id = :id
    """
    execute_sql(connection, sql, id=entity, field=field)


def find_item_values(connection: Connection, tenant: str, options: Collection[str]) -> list[ItemValues]:
    sql = f"""
        SELECT run_id, position, identity_key, clues, result -> 'values' AS result_values
        FROM {_ITEMS} AND subject = 'people' AND {_match_terms("result")}
    """
    return [
        ItemValues(**row)
        for row in execute_sql(connection, sql, tenant=tenant, terms=list(options)).mappings()
    ]


def find_cached_results(
    connection: Connection, tenant: str, options: Collection[str]
) -> dict[str, tuple[Candidate, ...]]:
    sql = f"SELECT key, CAST(candidates AS text) FROM {_CACHED_RESULTS} AND {_match_terms('candidates')}"
    rows = execute_sql(connection, sql, tenant=tenant, terms=list(options))
    return {row.key: CANDIDATES.validate_json(row.candidates) for row in rows}


def replace_candidates(connection: Connection, cache_key: str, candidates: Sequence[Candidate]) -> None:
    sql = "UPDATE answers SET candidates = CAST(:candidates AS json), version = version + 1 WHERE key = :key"
    execute_sql(connection, sql, key=cache_key, candidates=to_json_parameter(candidates))


def find_item_refs(connection: Connection, tenant: str, options: Collection[str]) -> dict[ItemId, str]:
    sql = f"SELECT run_id, position, label FROM {_ITEMS} AND label IS NOT NULL AND {_match_terms('label')}"
    rows = execute_sql(connection, sql, tenant=tenant, terms=list(options))
    return {(row.run_id, row.position): row.label for row in rows}


def clear_item_refs(connection: Connection, item_ids: Collection[ItemId]) -> None:
    sql = """
        UPDATE items SET label = NULL FROM json_array_elements(CAST(:ids AS json)) id
        WHERE run_id = id ->> 0 AND position = CAST(id ->> 1 AS int)
    """
    execute_sql(connection, sql, ids=to_json_parameter(list(item_ids)))


def find_record_refs(connection: Connection, tenant: str, options: Collection[str]) -> dict[int, str]:
    sql = f"SELECT id, ref FROM records WHERE tenant = :tenant AND {_match_terms('ref')}"
    return {row.id: row.ref for row in execute_sql(connection, sql, tenant=tenant, terms=list(options))}


def list_callback_urls(connection: Connection, tenant: str) -> dict[str, str]:
    """Return all of them by run id: percent-encoding defeats a substring search."""
    rows = execute_sql(connection, f"SELECT run_id, target FROM {_CALLBACKS}", tenant=tenant)
    return {row.run_id: row.target for row in rows}


def replace_callback_urls(connection: Connection, urls: Mapping[str, str]) -> None:
    sql = """
        UPDATE deliveries SET target = value FROM json_each_text(CAST(:urls AS json))
        WHERE run_id = key AND kind = 'callback'
    """
    execute_sql(connection, sql, urls=to_json_parameter(urls))


def list_trigger_callback_urls(connection: Connection, tenant: str) -> list[str]:
    """Return those of the tenant's scans and subscriptions."""
    sql = """
        SELECT terms ->> 'callback_url' FROM scans WHERE tenant = :tenant
        UNION SELECT terms ->> 'callback_url' FROM subscriptions WHERE tenant = :tenant
    """
    return [url for url in execute_sql(connection, sql, tenant=tenant).scalars() if url]


def replace_trigger_callback_url(connection: Connection, tenant: str, old_url: str, new_url: str) -> None:
    for table in ("scans", "subscriptions"):
        sql = f"""
            UPDATE {table} SET terms = terms || jsonb_build_object('callback_url', CAST(:new_url AS text))
            WHERE tenant = :tenant AND terms ->> 'callback_url' = :old_url
        """
        execute_sql(connection, sql, tenant=tenant, old_url=old_url, new_url=new_url)


def redact_continuations(connection: Connection, tenant: str, options: Collection[str]) -> None:
    """Replace `terms` in the arguments of callers' pending Celery tasks, except inside a longer address."""
    sql = f"""
        UPDATE deliveries
        SET continuation = CAST(regexp_replace(CAST(continuation AS text), :pattern, 'erased', 'gi') AS json)
        FROM {_CONTINUATIONS} AND CAST(continuation AS text) ~* :pattern
    """
    if options:
        # An escape sequence such as `\\n` counts as a delimiter, and stays whole.
        pattern = (
            rf"(?:(?<![\w.+\\-])|(?<=\\[nrt]|www\.))(?:{'|'.join(map(re.escape, options))})(?![\w-]|\.\w)"
        )
        execute_sql(connection, sql, tenant=tenant, pattern=pattern)


def iterate_texts(connection: Connection, tenant: str) -> Iterator[str]:
    """Yield every text that the searches above cover, and the bodies of quarantined events."""
    sql = f"""
        SELECT body FROM set_aside_events WHERE tenant = :tenant OR tenant IS NULL
        UNION SELECT CAST(record AS text) FROM {_PEOPLE}
        UNION SELECT CAST(result -> 'values' AS text) FROM {_ITEMS} AND subject = 'people'
        UNION SELECT CAST(candidates AS text) FROM {_CACHED_RESULTS}
        UNION SELECT CAST(continuation AS text) FROM deliveries, {_CONTINUATIONS}
        UNION SELECT concat_ws(' ', old_value, new_value, merge) FROM history
              WHERE tenant = :tenant AND subject = 'people'
        UNION SELECT CAST(candidates AS text) FROM reviews WHERE tenant = :tenant AND subject = 'people'
        UNION SELECT label FROM {_ITEMS}
        UNION SELECT ref FROM records WHERE tenant = :tenant
    """
    yield from filter(None, execute_sql(connection, sql, tenant=tenant).scalars())
