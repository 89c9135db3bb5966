"""Finding every row about a person, and removing it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from sqlalchemy import Connection

from enrich.answers import Candidate, Clues
from enrich.rules.facts.entity_state import EntityState
from store.billing.lookup_cache import CANDIDATES
from store.database import execute_sql, to_json_parameter
from store.entities.facts import ENTITY_STATE
from store.entities.mentions import ItemId

_OPEN = "('queued', 'running', 'parked')"


@dataclass(frozen=True, slots=True)
class KnownIdentities:
    """The identity keys and states of the entities that some refs resolve to."""

    identity_keys: list[str]
    records: list[EntityState]


@dataclass(frozen=True, slots=True)
class Mentions:
    """Inputs that appear beside a person's identities, without an accepted result that links them."""

    clues: list[Clues]
    candidates: list[Candidate]
    identity_keys: list[str]


def lock_people_batches(connection: Connection, tenant: str) -> None:
    sql = f"""
        SELECT FROM batches b WHERE tenant = :tenant AND state IN {_OPEN}
           AND (SELECT subject FROM runs WHERE id = b.run_id) = 'people'
        ORDER BY id FOR NO KEY UPDATE
    """
    execute_sql(connection, sql, tenant=tenant)


def load_known_identities(connection: Connection, tenant: str, refs: Collection[str]) -> KnownIdentities:
    sql = """
        WITH found AS (SELECT entity FROM aliases WHERE ref = ANY(:refs) AND tenant = :tenant)
        SELECT ARRAY(SELECT identity_key FROM aliases WHERE entity = ANY(ARRAY(TABLE found)))
                   AS identity_keys,
               ARRAY(SELECT CAST(record AS text) FROM entities WHERE id = ANY(ARRAY(TABLE found))) AS records
    """
    row = execute_sql(connection, sql, tenant=tenant, refs=list(refs)).one()
    return KnownIdentities(row.identity_keys, [ENTITY_STATE.validate_json(record) for record in row.records])


def load_mentions(
    connection: Connection, tenant: str, refs: Collection[str], answer_keys: Collection[str]
) -> Mentions:
    sql = """
        WITH cached AS (
            SELECT person, candidates FROM answers
            WHERE (person = ANY(:refs) OR key = ANY(:keys)) AND tenant = :tenant
        )
        SELECT ARRAY(SELECT clues FROM items
                     WHERE person_refs && CAST(:refs AS text[]) AND person_refs IS NOT NULL
                       AND json_typeof(clues) = 'object'
                     UNION ALL
                     SELECT CAST(item - 'known' - 'attributes' AS json) FROM records
                     WHERE person_refs && CAST(:refs AS text[]) AND person_refs IS NOT NULL
                       AND item IS NOT NULL) AS clues,
               ARRAY(SELECT CAST(candidates AS text) FROM cached WHERE candidates IS NOT NULL) AS results,
               ARRAY(SELECT identity_key FROM aliases WHERE ref = ANY(ARRAY(SELECT person FROM cached)))
                   AS identity_keys
    """
    row = execute_sql(connection, sql, tenant=tenant, refs=list(refs), keys=list(answer_keys)).one()
    candidates = [candidate for text in row.results for candidate in CANDIDATES.validate_json(text)]
    return Mentions(row.clues, candidates, row.identity_keys)


def list_people_at_employer(connection: Connection, tenant: str, employer: Clues) -> list[tuple[str, Clues]]:
    """Return the ref and inputs of everyone stored at `employer`. The query is rare, so it has no index."""
    sql = """
        SELECT id, record -> 'clues' AS clues FROM entities WHERE tenant = :tenant AND id LIKE 'per%'
           AND (record #>> '{clues,company_domain}' = :domain
                OR lower(record #>> '{clues,company_name}') = lower(:name))
    """
    given = {"domain": employer.get("company_domain"), "name": employer.get("company_name")}
    return [(row.id, row.clues) for row in execute_sql(connection, sql, tenant=tenant, **given)]


def list_entities_with_facts(connection: Connection, refs: Collection[str]) -> list[str]:
    sql = """
        SELECT DISTINCT id FROM aliases JOIN entities ON id = entity
        WHERE ref = ANY(:refs) AND record -> 'facts' <> '{}' ORDER BY id
    """
    return list(execute_sql(connection, sql, refs=list(refs)).scalars())


def filter_refs_with_facts(connection: Connection, refs: Collection[str]) -> set[str]:
    sql = """
        SELECT ref FROM aliases JOIN entities ON id = entity
        WHERE ref = ANY(:refs) AND record -> 'facts' <> '{}'
    """
    return set(execute_sql(connection, sql, refs=list(refs)).scalars())


def erase_items(
    connection: Connection,
    refs: Collection[str],
    identifier_refs: Collection[str],
    item_ids: Collection[ItemId],
) -> list[str]:
    """Blank the items of `refs`, and `item_ids` with their duplicates. Return the ids of their runs.

    The rows stay, so that a run keeps one result for each input. An open batch restarts its stage from
    a snapshot without them.
    """
    sql = """
        WITH hit AS (
            SELECT run_id, position, state, copies, duplicate_of FROM items
            WHERE person_refs && CAST(:refs AS text[]) AND person_refs IS NOT NULL
              AND (entity_ref = ANY(:refs) OR person_refs && CAST(:identifier_refs AS text[]))
            UNION
            SELECT run_id, position, state, copies, duplicate_of
            FROM json_array_elements(CAST(:item_ids AS json)) id JOIN items
              ON run_id = id ->> 0 AND coalesce(duplicate_of, position) = CAST(id ->> 1 AS int)
        ), blanked AS (
            UPDATE items SET state = 'suppressed', label = NULL, entity_ref = NULL, identity_key = NULL,
                clues = NULL, known = NULL, duplicate_of = NULL, result = NULL, person_refs = NULL,
                attributes = NULL
            FROM hit WHERE (items.run_id, items.position) = (hit.run_id, hit.position)
        ), by_batch AS (
            SELECT b.id, array_agg(position) AS positions,
                   coalesce(sum(copies) FILTER (WHERE hit.state = 'complete'), 0) AS complete,
                   coalesce(sum(copies) FILTER (WHERE hit.state = 'partial'), 0) AS partial,
                   coalesce(sum(copies) FILTER (WHERE hit.state = 'unresolved'), 0) AS unresolved
            FROM hit JOIN batches b
              ON b.run_id = hit.run_id AND position BETWEEN first_position AND last_position
            WHERE duplicate_of IS NULL GROUP BY b.id
        ), scrubbed AS (
            UPDATE batches b SET complete = b.complete - x.complete, partial = b.partial - x.partial,
                unresolved = b.unresolved - x.unresolved, redo = true,
                due_at = CASE WHEN state IN ('queued', 'parked') THEN now() ELSE due_at END,
                snapshot = (SELECT json_agg(item) FROM json_array_elements(snapshot) item
                            WHERE CAST(item ->> 'position' AS int) <> ALL(x.positions))
            FROM by_batch x WHERE b.id = x.id
        )
        UPDATE runs SET suppressed = suppressed + erased
        FROM (SELECT run_id, count(*) AS erased FROM hit GROUP BY run_id) totals
        WHERE id = run_id RETURNING id
    """
    matching = {"refs": list(refs), "identifier_refs": list(identifier_refs)}
    return list(
        execute_sql(connection, sql, item_ids=to_json_parameter(list(item_ids)), **matching).scalars()
    )


def erase_facts(
    connection: Connection, tenant: str, refs: Collection[str], answer_keys: Collection[str]
) -> None:
    """Deleting the cache row also discards the result of a call that is still in flight."""
    sql = """
        WITH facts AS (DELETE FROM entities WHERE id = ANY(:refs) AND tenant = :tenant),
             names AS (DELETE FROM aliases WHERE ref = ANY(:refs) AND tenant = :tenant)
        DELETE FROM answers WHERE (person = ANY(:refs) OR key = ANY(:keys)) AND tenant = :tenant
    """
    execute_sql(connection, sql, tenant=tenant, refs=list(refs), keys=list(answer_keys))


def erase_from_ledger(connection: Connection, refs: Collection[str]) -> list[str]:
    """Blank the person in calls and job payloads, and keep the costs. Gives the sources that had them."""
    sql = """
        WITH sent AS (
            UPDATE calls SET person = NULL, answer_key = '' WHERE person = ANY(:refs)
            RETURNING id, source, job
        ), payloads AS (
            UPDATE provider_jobs SET calls = (
                SELECT json_agg(CASE WHEN CAST(call ->> 'id' AS bigint) IN (SELECT id FROM sent)
                    THEN jsonb_set(call, '{order}', (call -> 'order') || CAST(:blank AS jsonb))
                    ELSE call END ORDER BY place)
                FROM jsonb_array_elements(CAST(calls AS jsonb)) WITH ORDINALITY AS listed(call, place))
            WHERE token = ANY(ARRAY(SELECT job FROM sent)) AND calls IS NOT NULL
        )
        SELECT DISTINCT source FROM sent
    """
    blank = '{"question": {}, "key": "", "person": null}'
    return list(execute_sql(connection, sql, refs=list(refs), blank=blank).scalars())


def get_celery_task_ids(connection: Connection, run_ids: Collection[str]) -> dict[str, str]:
    """The task id that holds each of these runs' documents in Redis."""
    sql = "SELECT run_id, target FROM deliveries WHERE run_id = ANY(:ids) AND kind = 'celery_result'"
    return {row.run_id: row.target for row in execute_sql(connection, sql, ids=list(run_ids))}


def iterate_stored_people(connection: Connection, tenant: str) -> Iterator[tuple[str | None, Clues | None]]:
    """Yield every person's identity key, and the inputs of every item and record."""
    sql = """
        SELECT identity_key, CAST(NULL AS json) AS clues FROM aliases
        WHERE tenant = :tenant AND ref LIKE 'per%'
        UNION ALL
        SELECT NULL, clues FROM items JOIN runs ON id = run_id
        WHERE tenant = :tenant AND subject = 'people' AND json_typeof(clues) = 'object'
        UNION ALL
        SELECT NULL, CAST(item - 'known' - 'attributes' AS json) FROM records
        WHERE tenant = :tenant AND subject = 'people' AND item IS NOT NULL
    """
    return ((row.identity_key, row.clues) for row in execute_sql(connection, sql, tenant=tenant))
