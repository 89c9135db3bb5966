"""Stored AI values. Each belongs to an entity, or to a tracked record if an attribute is an input.

Foreign keys and triggers delete or move them when their owner is erased, reset, changed or merged.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection

from enrich.answers import Clues, Value
from enrich.models.ai import AiFieldDefinition
from enrich.rules.runs.item_results import Json
from store.database import execute_sql, to_json_parameter
from store.runs.batches import Lease
from store.runs.items import UNFINISHED, get_unfinished_parameters
from store.tracking import records
from store.tracking.records import RecordPartition


class PendingAiItem(NamedTuple):
    """An item whose sources have ended, and whose AI fields have not."""

    position: int
    entity_ref: str
    clues: Clues
    attributes: dict[str, str] | None
    result: Json


class StoredValue(NamedTuple):
    digest: str
    model: str
    value: Value | None
    has_value: bool
    """False if the model could not tell. An embedding has a value, which is not loaded."""
    computed_at: float


@dataclass(frozen=True, slots=True)
class NewValue:
    name: str
    definition: AiFieldDefinition
    position: int
    entity: str | None
    """None to store it with the tracked records of the item."""
    digest: str
    model: str
    value: Value | None
    embedding: list[float] | None


def list_pending_items(connection: Connection, lease: Lease) -> list[PendingAiItem]:
    sql = f"SELECT position, entity_ref, clues, attributes, result FROM ({UNFINISHED}) item"
    return [PendingAiItem(*row) for row in execute_sql(connection, sql, **get_unfinished_parameters(lease))]


def load_entity_values(connection: Connection, refs: Collection[str]) -> dict[str, dict[str, StoredValue]]:
    """Return the values by any alias in `refs`, and by field name."""
    sql = """
        SELECT a.ref AS owner, 'ai.' || name, digest, model, value, num_nonnulls(value, embedding) > 0,
               date_part('epoch', computed_at)
        FROM aliases a JOIN ai_values v ON v.entity = a.entity JOIN ai_fields ON id = field_id
        WHERE a.ref = ANY(:owners) ORDER BY name
    """
    return _load_values(connection, sql, refs)


def load_record_values(connection: Connection, ids: Collection[int]) -> dict[int, dict[str, StoredValue]]:
    sql = """
        SELECT record_id AS owner, 'ai.' || name, digest, model, value, num_nonnulls(value, embedding) > 0,
               date_part('epoch', computed_at)
        FROM ai_values JOIN ai_fields ON id = field_id WHERE record_id = ANY(:owners) ORDER BY name
    """
    return _load_values(connection, sql, ids)


def _load_values[K](
    connection: Connection, sql: str, owners: Collection[K]
) -> dict[K, dict[str, StoredValue]]:
    values: dict[K, dict[str, StoredValue]] = {owner: {} for owner in owners}
    for owner, name, *columns in execute_sql(connection, sql, owners=list(owners)):
        values[owner][name] = StoredValue(*columns)
    return values


def save_values(connection: Connection, lease: Lease, values: Sequence[NewValue]) -> None:
    """Skip a value whose definition has changed since the run began. Take the entities' lock first."""
    partition = RecordPartition(lease.tenant.name, lease.policy.subject)
    records.lock_partition(connection, partition)
    upsert = """
        DO UPDATE SET digest = EXCLUDED.digest, model = EXCLUDED.model, value = EXCLUDED.value,
                      embedding = EXCLUDED.embedding, computed_at = now()
        WHERE ai_values.digest <> EXCLUDED.digest
    """
    sql = f"""
        WITH new AS MATERIALIZED (
            SELECT f.id AS field_id, new.* FROM json_to_recordset(CAST(:values AS json)) AS new(
                name text, definition jsonb, position int, entity text, digest text, model text, value jsonb,
                embedding real[])
            JOIN ai_fields f ON (tenant, subject, 'ai.' || f.name, f.definition)
                              = (:tenant, :subject, new.name, new.definition)
        ), of_entities AS (
            INSERT INTO ai_values (field_id, entity, digest, model, value, embedding)
            SELECT DISTINCT ON (field_id, entity) field_id, entity, digest, model, value, embedding
            FROM new WHERE entity IS NOT NULL
            ON CONFLICT (entity, field_id) WHERE entity IS NOT NULL {upsert} RETURNING entity, embedding
        ), of_records AS (
            INSERT INTO ai_values (field_id, record_id, digest, model, value, embedding)
            SELECT field_id, r.id, digest, model, value, embedding FROM records r
            JOIN items i ON (i.run_id, i.position) = (r.run_id, r.position)
            JOIN new ON new.position = coalesce(i.duplicate_of, i.position) AND new.entity IS NULL
            WHERE r.run_id = :run_id AND EXISTS (SELECT FROM new WHERE entity IS NULL)
            ON CONFLICT (record_id, field_id) WHERE record_id IS NOT NULL {upsert}
            RETURNING record_id, embedding
        )
        SELECT ARRAY(SELECT entity FROM of_entities WHERE embedding IS NULL) AS entities,
               ARRAY(SELECT record_id FROM of_records WHERE embedding IS NULL) AS record_ids
    """
    row = execute_sql(
        connection, sql, values=to_json_parameter(values), run_id=lease.run_id, **partition.key
    ).one()
    _add_to_feed(connection, row.entities, row.record_ids)


def delete_values(connection: Connection, partition: RecordPartition, field_id: int) -> None:
    """Delete the field's values, and make its records due for the scan."""
    records.lock_partition(connection, partition)
    sql = """
        WITH deleted AS (DELETE FROM ai_values WHERE field_id = :id RETURNING entity, record_id)
        SELECT array_remove(array_agg(entity), NULL) AS entities,
               array_remove(array_agg(record_id), NULL) AS record_ids FROM deleted
    """
    row = execute_sql(connection, sql, id=field_id).one()
    _add_to_feed(connection, row.entities or [], row.record_ids or [])
    sql = """
        UPDATE records SET processed_fields = array_remove(processed_fields, 'ai.' || f.name)
        FROM ai_fields f WHERE f.id = :id AND (records.tenant, records.subject) = (f.tenant, f.subject)
         AND 'ai.' || f.name = ANY(processed_fields)
    """
    execute_sql(connection, sql, id=field_id)


def delete_entity_values(connection: Connection, entity: str) -> None:
    execute_sql(connection, "DELETE FROM ai_values WHERE entity = :entity", entity=entity)


def delete_dependent_values(
    connection: Connection, partition: RecordPartition, entity: str, input_name: str
) -> list[str]:
    """Delete the entity's and its records' values of the fields with that input. Return the field names."""
    sql = """
        WITH dependent AS (
            SELECT id, name FROM ai_fields WHERE tenant = :tenant AND subject = :subject
               AND definition -> 'inputs' @> to_jsonb(CAST(:input_name AS text))
        ), deleted AS (
            DELETE FROM ai_values WHERE field_id = ANY(ARRAY(SELECT id FROM dependent))
               AND (entity = :entity OR record_id = ANY(ARRAY(
                   SELECT id FROM records
                   WHERE entity_ref = ANY(ARRAY(SELECT ref FROM aliases WHERE entity = :entity)))))
        )
        SELECT 'ai.' || name FROM dependent
    """
    return list(execute_sql(connection, sql, entity=entity, input_name=input_name, **partition.key).scalars())


def _add_to_feed(connection: Connection, entities: list[str], record_ids: list[int]) -> None:
    sql = """
        UPDATE records SET change = nextval('record_changes') WHERE item IS NOT NULL AND (
            id = ANY(:ids) OR entity_ref = ANY(ARRAY(SELECT ref FROM aliases WHERE entity = ANY(:entities))))
    """
    execute_sql(connection, sql, entities=entities, ids=record_ids)
