"""The append-only history of entities, and the change feed that reads it.

Every writer holds the lock of `facts.lock` until it commits. Ids therefore become visible in order for
each tenant and subject, and a cursor skips no entry.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from pydantic import TypeAdapter
from sqlalchemy import Connection

from enrich.models.history import Change
from enrich.rules.history.entries import Entry, StoredEntry
from enrich.subjects import Subject
from store.database import execute_sql, to_json_parameter
from store.stored_json import create_strict_adapter

SMALL_SEGMENT_SIZE = 10_000
"""Up to this many records, a segment's changes are found by entity, and above it by filtering the feed."""

_IN_FEED = "kind IN ('changed', 'job_changed', 'corrected', 'correction_deleted')"
"""The predicate of the feed's partial indexes."""

_ENTRIES = TypeAdapter(list[Entry])
_STORED_ENTRY = create_strict_adapter(StoredEntry)
_ENTRY_JSON = """CAST(json_build_object(
    'run_id', run_id, 'changed_at', changed_at, 'merged_refs', merged_refs,
    'entry', json_build_object('entity', entity, 'kind', kind, 'field', field, 'old_value', old_value,
                               'new_value', new_value, 'source', source, 'filled', filled, 'merge', merge)
) AS text)"""
# An entry keeps the entity of its time, which remains an alias after a merge.
_RECORDS_OF_ENTRY = """
    records WHERE item IS NOT NULL AND entity_ref = ANY(ARRAY(
        SELECT ref FROM aliases WHERE entity = (SELECT entity FROM aliases WHERE ref = h.entity)))
"""


@dataclass(frozen=True, slots=True)
class ChangeFilter:
    since: datetime | None = None
    kind: str | None = None
    field: str | None = None
    segment: str | None = None
    run_id: str | None = None


def append(
    connection: Connection, tenant: str, subject: Subject, entries: list[Entry], run_id: str | None
) -> None:
    sql = """
        INSERT INTO history (tenant, subject, run_id, entity, kind, field, old_value, new_value, source,
                             filled, merge, merged_refs)
        SELECT :tenant, :subject, :run_id, new.*, CASE WHEN merge ->> 'absorbed' = new.entity
                   THEN ARRAY(SELECT ref FROM aliases WHERE entity = new.entity) END
        FROM json_to_recordset(CAST(:entries AS json)) AS new(
            entity text, kind text, field text, old_value json, new_value json, source text,
            filled json, merge json)
    """
    if entries:
        rows = to_json_parameter(entries, _ENTRIES)
        execute_sql(connection, sql, tenant=tenant, subject=subject.name, run_id=run_id, entries=rows)


def list_entries(connection: Connection, tenant: str, entity: str) -> list[StoredEntry]:
    """Return the entries of `entity` and of the entities that it absorbed, oldest first."""
    sql = f"""
        SELECT {_ENTRY_JSON} FROM history
        WHERE entity = ANY(ARRAY(SELECT ref FROM aliases WHERE entity = :entity)) AND tenant = :tenant
        ORDER BY id
    """
    return list(
        map(_STORED_ENTRY.validate_json, execute_sql(connection, sql, tenant=tenant, entity=entity).scalars())
    )


def list_changes(
    connection: Connection, tenant: str, subject: Subject, selection: ChangeFilter, after: int, limit: int
) -> tuple[list[Change], bool]:
    """Return the changes of up to `limit` entries after the id `after`, and whether more entries follow."""
    # The operator is not indexable, so that an entry's records are always found by `entity_ref`.
    records = _RECORDS_OF_ENTRY + " AND segment IS NOT DISTINCT FROM :segment" * bool(selection.segment)
    conditions = {
        "since": "changed_at >= :since",
        "kind": "kind = :kind",
        "field": "field = :field",
        "segment": f"cardinality(ARRAY(SELECT id FROM {records})) > 0",
        "run_id": "run_id = :run_id",
    }
    parameters = {name: value for name in conditions if (value := getattr(selection, name)) is not None}
    if selection.segment:
        refs = _list_small_segment_refs(connection, tenant, subject, selection.segment)
        if refs is not None:
            conditions["refs"], parameters["refs"] = "entity = ANY(:refs)", refs
    sql = f"""
        SELECT id, coalesce((SELECT entity FROM aliases WHERE ref = h.entity), entity) AS entity, kind, field,
               old_value, new_value, source, run_id AS run, changed_at,
               ARRAY(SELECT ref FROM {records} ORDER BY ref) AS refs
        FROM history h WHERE tenant = :tenant AND subject = :subject AND {_IN_FEED} AND id > :after
            {"".join(f" AND {conditions[name]}" for name in parameters)}
        ORDER BY id LIMIT :limit + 1
    """
    rows = execute_sql(
        connection, sql, tenant=tenant, subject=subject.name, after=after, limit=limit, **parameters
    )
    entries = rows.mappings().all()
    changes = [Change(**row, ref=ref) for row in entries[:limit] for ref in row["refs"] or [None]]
    return changes, len(entries) > limit


def _list_small_segment_refs(
    connection: Connection, tenant: str, subject: Subject, segment: str
) -> list[str] | None:
    """Return every alias of the segment's entities, or None above `SMALL_SEGMENT_SIZE` records."""
    sql = """
        SELECT entity_ref FROM records
        WHERE tenant = :tenant AND subject = :subject AND segment = :segment AND segment <> ''
        LIMIT :limit + 1
    """
    rows = execute_sql(
        connection, sql, tenant=tenant, subject=subject.name, segment=segment, limit=SMALL_SEGMENT_SIZE
    )
    if len(refs := list(rows.scalars())) > SMALL_SEGMENT_SIZE:
        return None
    sql = (
        "SELECT ref FROM aliases WHERE entity = ANY(ARRAY(SELECT entity FROM aliases WHERE ref = ANY(:refs)))"
    )
    return list(execute_sql(connection, sql, refs=refs).scalars())


def load_record_items(
    connection: Connection, tenant: str, subject: Subject, refs: Collection[str]
) -> dict[str, dict[str, object]]:
    """Return the item of each tracked record in `refs`."""
    sql = """
        SELECT ref, item FROM records
        WHERE tenant = :tenant AND subject = :subject AND ref = ANY(:refs) AND item IS NOT NULL
    """
    rows = execute_sql(connection, sql, tenant=tenant, subject=subject.name, refs=list(refs))
    return {row.ref: row.item for row in rows}


def get_last_change_id(connection: Connection, tenant: str, subject: Subject) -> int:
    sql = f"SELECT max(id) FROM history WHERE tenant = :tenant AND subject = :subject AND {_IN_FEED}"
    return execute_sql(connection, sql, tenant=tenant, subject=subject.name).scalar() or 0


def make_records_due(connection: Connection, entities: Collection[str], fields: Collection[str]) -> None:
    """Make the entities' idle records due if their last run had one of `fields`. Needs `records.lock`."""
    sql = """
        UPDATE records SET state = 'incomplete', due_at = now(), misses = 0
        WHERE entity_ref = ANY(ARRAY(SELECT ref FROM aliases WHERE entity = ANY(:entities)))
          AND state IN ('complete', 'incomplete') AND run_id IS NULL
          AND processed_fields && CAST(:fields AS text[])
    """
    execute_sql(connection, sql, entities=list(entities), fields=list(fields))


def find_mentions(connection: Connection, tenant: str, options: Sequence[str]) -> dict[int, str]:
    """Return the text of each person's entry that contains one of `terms`, by id. No index serves it."""
    sql = """
        SELECT id, text FROM history, concat_ws(' ', old_value, new_value, merge) text
        WHERE tenant = :tenant AND subject = 'people' AND kind <> 'filled' AND EXISTS (
            SELECT FROM unnest(CAST(:terms AS text[])) term WHERE strpos(lower(text), lower(term)) > 0)
    """
    return {row.id: row.text for row in execute_sql(connection, sql, tenant=tenant, terms=list(options))}


def delete_entries(
    connection: Connection, tenant: str, refs: Collection[str], ids: Collection[int] = ()
) -> None:
    """Delete the history of the entities `refs`, and the entries `ids`."""
    by_id = "OR id = ANY(:ids)" if ids else ""  # No index serves this condition.
    sql = f"DELETE FROM history WHERE (entity = ANY(:refs) {by_id}) AND tenant = :tenant"
    execute_sql(connection, sql, tenant=tenant, refs=list(refs), ids=list(ids))


def prune(connection: Connection, older_than_s: float, limit: int) -> int:
    sql = """
        DELETE FROM history WHERE (entity, id) IN (
            SELECT entity, id FROM history WHERE changed_at < now() - make_interval(secs => :age_s)
            LIMIT :limit FOR UPDATE SKIP LOCKED)
    """
    return execute_sql(connection, sql, age_s=older_than_s, limit=limit).rowcount
