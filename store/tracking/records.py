"""Tracked records: writing them, and the feed of their changes."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from enrich.rules.facts.entity_state import EntityState
from enrich.rules.tracking.records import RecordInput
from enrich.subjects import SUBJECTS, Subject
from store.database import execute_sql, to_json_parameter
from store.entities.facts import parse_entity_state

RUN_ITEM = "item || jsonb_build_object('ref', ref) AS item"
"""A record as an item of a request."""

_TOUCHES_PER_STEP = 50

_VALUES_DIGEST = """coalesce((
    SELECT md5(concat(record -> 'opted_out', jsonb_object_agg(fact.key, fact.value -> 'value')))
    FROM aliases a JOIN entities e ON e.id = a.entity, jsonb_each(record -> 'facts') fact
    WHERE a.ref = {} GROUP BY e.id), '')"""

_EMPTIED = """
    item = NULL, segment = '', revision = revision + 1, due_at = NULL, processed_at = NULL, run_id = NULL,
    change = nextval('record_changes')
"""
_FORGET_DELETED = """
    errors AS (DELETE FROM record_errors WHERE record_id = ANY(ARRAY(SELECT id FROM deleted))),
    events AS (DELETE FROM gathered_events WHERE record_id = ANY(ARRAY(SELECT id FROM deleted)))
    SELECT count(*) FROM deleted
"""


@dataclass(frozen=True, slots=True)
class RecordPartition:
    """One tenant's records of one subject."""

    tenant: str
    subject: Subject

    @property
    def key(self) -> dict[str, str]:
        return {"tenant": self.tenant, "subject": self.subject.name}


@dataclass(frozen=True, slots=True)
class RecordVersion:
    """A record as it was read. A write that names it does nothing once the record has changed."""

    id: int
    revision: int


@dataclass(frozen=True, slots=True)
class StoredRecord:
    change: int
    id: int
    ref: str | None
    segment: str | None
    state: str
    entity: str | None
    item: dict[str, Any] | None
    processed_at: datetime | None
    processed_fields: list[str] | None
    due_at: datetime | None
    run: str | None
    error: dict[str, Any] | None
    record: EntityState


def lock_partition(connection: Connection, partition: RecordPartition) -> None:
    """Before every write to its records. It comes after the erasure lock and a run's admission."""
    sql = """
        INSERT INTO record_lists VALUES (:tenant, :subject)
        ON CONFLICT (tenant, subject) DO UPDATE SET subject = EXCLUDED.subject WHERE false
    """
    execute_sql(connection, sql, **partition.key)


def upsert_records(
    connection: Connection, partition: RecordPartition, entries: Iterable[RecordInput]
) -> set[str]:
    """Return the refs that are new or changed, and so unprocessed. The last entry for a ref counts."""
    lock_partition(connection, partition)
    sql = f"""
        WITH written AS (
            INSERT INTO records AS r (tenant, subject, ref, entity_ref, person_refs, item, values_digest)
            SELECT :tenant, :subject, new.*, {_VALUES_DIGEST.format("new.entity_ref")}
            FROM json_to_recordset(CAST(:entries AS json))
                AS new(ref text, entity_ref text, person_refs text[], item jsonb)
            ON CONFLICT (tenant, subject, ref) DO UPDATE
            SET entity_ref = EXCLUDED.entity_ref, person_refs = EXCLUDED.person_refs, item = EXCLUDED.item,
                revision = r.revision + 1, state = 'new', processed_at = NULL, processed_fields = NULL,
                misses = 0, due_at = now(), run_id = NULL, values_digest = EXCLUDED.values_digest,
                change = EXCLUDED.change
            WHERE lower(CAST(r.item AS text)) IS DISTINCT FROM lower(CAST(EXCLUDED.item AS text))
            RETURNING id, revision, ref
        ), forgiven AS (
            DELETE FROM record_errors WHERE record_id = ANY(ARRAY(SELECT id FROM written WHERE revision > 1))
        )
        SELECT ref FROM written
    """
    distinct = list({entry.ref: entry for entry in entries}.values())
    return set(execute_sql(connection, sql, entries=to_json_parameter(distinct), **partition.key).scalars())


def get_versions(
    connection: Connection, partition: RecordPartition, refs: Collection[str]
) -> dict[str, RecordVersion]:
    sql = """
        SELECT ref, id, revision FROM records
        WHERE tenant = :tenant AND subject = :subject AND ref = ANY(:refs)
    """
    return {
        row.ref: RecordVersion(row.id, row.revision)
        for row in execute_sql(connection, sql, refs=list(refs), **partition.key)
    }


def mark_records_deleted(connection: Connection, partition: RecordPartition, refs: Collection[str]) -> int:
    """Only the ref is kept, so that the feed can report the deletion."""
    lock_partition(connection, partition)
    sql = f"""
        WITH deleted AS (
            UPDATE records SET state = 'deleted', {_EMPTIED}
            WHERE tenant = :tenant AND subject = :subject AND ref = ANY(:refs) AND state <> 'deleted'
            RETURNING id
        ), {_FORGET_DELETED}
    """
    return int(execute_sql(connection, sql, refs=list(refs), **partition.key).scalar_one())


def erase_records(
    connection: Connection, tenant: str, refs: Collection[str], record_ids: Collection[int]
) -> int:
    """Empty the records of `refs`, and `record_ids`. The id stays as a tombstone in the feed."""
    sql = """
        UPDATE touched_entities
        SET entities = ARRAY(SELECT it FROM unnest(entities) it WHERE it <> ALL(:refs))
        WHERE tenant = :tenant AND entities && CAST(:refs AS text[])
    """
    execute_sql(connection, sql, tenant=tenant, refs=list(refs))
    sql = "SELECT FROM record_lists WHERE tenant = :tenant ORDER BY subject FOR UPDATE"
    execute_sql(connection, sql, tenant=tenant)
    sql = f"""
        WITH deleted AS (
            UPDATE records SET state = 'erased', ref = NULL, entity_ref = NULL, person_refs = NULL,
                values_digest = '', processed_fields = NULL, misses = 0, position = NULL, {_EMPTIED}
            WHERE (entity_ref = ANY(:refs) OR person_refs && CAST(:refs AS text[]) OR id = ANY(:ids))
              AND tenant = :tenant
            RETURNING id
        ), {_FORGET_DELETED}
    """
    return int(
        execute_sql(connection, sql, tenant=tenant, refs=list(refs), ids=list(record_ids)).scalar_one()
    )


def reset_records(connection: Connection, partition: RecordPartition, entity_refs: Collection[str]) -> int:
    """Mark the records of an entity that was deleted as unprocessed, and add them to the change feed."""
    lock_partition(connection, partition)
    sql = """
        WITH reset AS (
            UPDATE records SET revision = revision + 1, state = 'new', processed_at = NULL,
                processed_fields = NULL, misses = 0, due_at = now(), run_id = NULL, values_digest = '',
                change = nextval('record_changes')
            WHERE tenant = :tenant AND subject = :subject AND entity_ref = ANY(:refs) AND item IS NOT NULL
            RETURNING id
        ), errors AS (DELETE FROM record_errors WHERE record_id = ANY(ARRAY(TABLE reset)))
        SELECT count(*) FROM reset
    """
    return int(execute_sql(connection, sql, refs=list(entity_refs), **partition.key).scalar_one())


def record_changed_values(connection: Connection) -> bool:
    """Put into the feed the records whose entities now have other values. False if none was written."""
    sql = """
        DELETE FROM touched_entities WHERE id = ANY(ARRAY(
            SELECT id FROM touched_entities
            WHERE tenant = (SELECT tenant FROM touched_entities ORDER BY id LIMIT 1)
            ORDER BY id LIMIT :limit FOR UPDATE SKIP LOCKED))
        RETURNING tenant, entities
    """
    touches = execute_sql(connection, sql, limit=_TOUCHES_PER_STEP).all()
    entities = list({entity for touch in touches for entity in touch.entities})
    sql = f"""
        UPDATE records r SET values_digest = now.digest, change = nextval('record_changes')
        FROM (SELECT id, {_VALUES_DIGEST.format("entity_ref")} AS digest FROM records
              WHERE entity_ref = ANY(ARRAY(SELECT ref FROM aliases WHERE entity = ANY(:entities)))
                AND subject = :subject AND state <> 'deleted' OFFSET 0) now
        WHERE r.id = now.id AND r.values_digest <> now.digest
    """
    for subject in _list_subjects(entities):
        lock_partition(connection, RecordPartition(touches[0].tenant, subject))
        execute_sql(connection, sql, entities=entities, subject=subject.name)
    return bool(touches)


def _list_subjects(refs: Collection[str]) -> list[Subject]:
    prefixes = {ref.partition("_")[0] for ref in refs}
    return [subject for subject in SUBJECTS.values() if subject.ref_prefix in prefixes]


_READ = """
    SELECT change, r.id, r.ref, nullif(segment, '') AS segment, state, item, processed_at, run_id AS run,
           processed_fields,
           CASE WHEN item IS NOT NULL THEN coalesce(a.entity, entity_ref) END AS entity,
           CASE WHEN state = 'failed' THEN coalesce(retry_at, due_at) ELSE due_at END AS due_at,
           CASE WHEN attempts IS NOT NULL THEN json_build_object(
               'attempts', attempts, 'reasons', reasons, 'failed_at', failed_at, 'retry_at', retry_at)
           END AS error,
           (SELECT CAST(record AS text) FROM entities WHERE id = a.entity AND item IS NOT NULL) AS record
    FROM records r
    LEFT JOIN LATERAL (SELECT entity FROM aliases WHERE ref = entity_ref LIMIT 1) a ON true
    LEFT JOIN record_errors ON record_id = r.id
    WHERE r.tenant = :tenant AND r.subject = :subject
"""


def list_changes(
    connection: Connection, partition: RecordPartition, after: int, limit: int, state: str | None = None
) -> list[StoredRecord]:
    sql = _READ + " AND change > :after AND state = coalesce(:state, state) ORDER BY change LIMIT :limit"
    return _parse_rows(
        execute_sql(connection, sql, after=after, limit=limit, state=state, **partition.key).all()
    )


def find_record(connection: Connection, partition: RecordPartition, ref: str) -> StoredRecord | None:
    rows = execute_sql(
        connection, _READ + " AND r.ref = :ref AND state <> 'deleted'", ref=ref, **partition.key
    ).all()
    return _parse_rows(rows)[0] if rows else None


def _parse_rows(rows: Sequence[Any]) -> list[StoredRecord]:
    return [StoredRecord(**row._asdict() | {"record": parse_entity_state(row.record)}) for row in rows]
