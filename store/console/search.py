"""Finding entities by name, and the rows of a run by their results."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from enrich.answers import Clues
from enrich.models.console import ResultQuery
from enrich.rules.facts.entity_state import EntityState
from enrich.rules.runs.item_results import USABLE, Json
from store.database import execute_sql
from store.entities.facts import parse_entity_state

_MAX_SORTED_MATCHES = 500
"""Bounds the cost of a search for a common word."""

_OWN_ENTITIES = "tenant = :tenant AND left(id, 3) = :prefix"
_IS_VISIBLE = "CAST(record -> 'opted_out' AS boolean) IS NOT true AND record -> 'facts' <> '{}'"


class LatestResult(NamedTuple):
    run_id: str
    result: Json


def list_entities(
    connection: Connection, tenant: str, prefix: str, after_id: str, limit: int
) -> dict[str, EntityState]:
    """Return the entities that follow `after_id` in the order of their names."""
    sql = f"""
        SELECT id, CAST(record AS text) FROM entities e
        WHERE {_OWN_ENTITIES} AND {_IS_VISIBLE} AND (get_sort_name(record), id) > (coalesce((
            SELECT get_sort_name(record) FROM entities WHERE id = :after_id AND tenant = :tenant
        ), ''), :after_id)
        ORDER BY get_sort_name(e.record), id LIMIT :limit
    """
    rows = execute_sql(connection, sql, tenant=tenant, prefix=prefix, after_id=after_id, limit=limit)
    return {row.id: parse_entity_state(row.record) for row in rows}


def search_entities(
    connection: Connection, tenant: str, prefix: str, text: str, limit: int
) -> dict[str, EntityState]:
    """Return entities in which each word of `text` starts a word of the name, domain, employer or email."""
    sql = """
        SELECT string_agg(format('%L:*', word), ' & ')
        FROM unnest(tsvector_to_array(get_search_words(:text))) word
    """
    query = execute_sql(connection, sql, text=text).scalar()
    if not query:
        return {}
    # With a limit, the planner expects early matches from any other scan, and parses every record for none.
    execute_sql(
        connection, "SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off; SET LOCAL jit = off"
    )
    sql = f"""
        WITH matches AS MATERIALIZED (
            SELECT id, record FROM entities
            WHERE get_search_vector(record) @@ CAST(:query AS tsquery)
              AND starts_with(id, :prefix) AND tenant || '' = :tenant AND {_IS_VISIBLE}
            LIMIT :max_matches)
        SELECT id, CAST(record AS text) FROM matches m ORDER BY get_sort_name(m.record), id LIMIT :limit
    """
    rows = execute_sql(
        connection,
        sql,
        tenant=tenant,
        prefix=prefix,
        query=query,
        max_matches=_MAX_SORTED_MATCHES,
        limit=limit,
    )
    return {row.id: parse_entity_state(row.record) for row in rows}


def load_names(connection: Connection, tenant: str, refs: Collection[str]) -> dict[str, str]:
    sql = f"""
        SELECT ref, name FROM aliases, LATERAL (
            SELECT get_name(record) AS name
            FROM entities WHERE id = entity AND {_IS_VISIBLE} LIMIT 1) named
        WHERE ref = ANY(:refs) AND tenant = :tenant AND name IS NOT NULL
    """
    return {row.ref: row.name for row in execute_sql(connection, sql, tenant=tenant, refs=list(refs))}


def list_latest_results(connection: Connection, entity: str, limit: int) -> list[LatestResult]:
    """Newest first: a run's id starts with its time."""
    sql = """
        SELECT run_id, result FROM items
        WHERE entity_ref = ANY(ARRAY(SELECT ref FROM aliases WHERE entity = :entity))
          AND duplicate_of IS NULL AND result IS NOT NULL
        ORDER BY run_id DESC LIMIT :limit
    """
    return [LatestResult(*row) for row in execute_sql(connection, sql, entity=entity, limit=limit)]


def filter_positions(connection: Connection, run_id: str, query: ResultQuery, limit: int) -> Sequence[int]:
    """Return the positions from `query.start` whose rows match. A duplicate matches as its first row does."""
    conditions = ["true"]
    if query.state:
        conditions.append("state = ANY(:states)")
    if query.missing_field:
        # Parsing a result is the slow part, so the CASE limits it to rows that lack some field.
        conditions.append("""
            CASE WHEN state IN ('partial', 'unresolved')
                 THEN result #>> ARRAY['field_states', :field] <> ALL(:usable) END""")
    if query.text:
        conditions.append("""
            (strpos(lower(item.label), lower(:text)) > 0 OR CASE
                WHEN strpos(lower(CAST(clues AS text)), lower(:text)) > 0 THEN EXISTS (
                    SELECT FROM json_each_text(clues) WHERE strpos(lower(value), lower(:text)) > 0)
            END)""")
    is_match = " AND ".join(conditions)
    # The subquery inflates the estimated cost, and compiling the plan would take longer than running it.
    execute_sql(connection, "SET LOCAL jit = off")
    sql = f"""
        SELECT position FROM items item
        WHERE run_id = :run_id AND position >= :start AND CASE WHEN duplicate_of IS NULL THEN {is_match}
            ELSE (SELECT {is_match} FROM items WHERE run_id = :run_id AND position = item.duplicate_of) END
        ORDER BY position LIMIT :limit
    """
    stored_states = {"unresolved": ["unresolved", "suppressed"], "cancelled": ["pending"]}
    return (
        execute_sql(
            connection,
            sql,
            run_id=run_id,
            start=query.start,
            states=stored_states.get(query.state or "", [query.state]),
            field=query.missing_field,
            usable=list(USABLE),
            text=query.text,
            limit=limit,
        )
        .scalars()
        .all()
    )


def load_inputs(connection: Connection, run_id: str, positions: Sequence[int]) -> dict[int, Clues]:
    sql = """
        SELECT position, coalesce(clues, (
            SELECT clues FROM items WHERE run_id = :id AND position = item.duplicate_of)) AS clues
        FROM items item WHERE run_id = :id AND position = ANY(:positions)
    """
    rows = execute_sql(connection, sql, id=run_id, positions=list(positions))
    return {row.position: row.clues or {} for row in rows}
