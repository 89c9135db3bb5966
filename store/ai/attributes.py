"""Erasing the attributes that mention a person, in any item or record, and what models derived from them."""

from collections.abc import Callable, Collection, Iterator, Mapping

from sqlalchemy import Connection

from enrich.rules.ai.prompts import CHAT_SOURCE, EMBEDDING_SOURCE
from store.database import execute_sql, to_json_parameter
from store.entities import suppressions

_ITEMS = "items JOIN runs ON id = run_id WHERE tenant = :tenant AND json_typeof(attributes) = 'object'"
_RECORDS = "records WHERE tenant = :tenant AND item -> 'attributes' IS NOT NULL"
_MATCHES = """EXISTS (
    SELECT FROM unnest(CAST(:terms AS text[])) term WHERE strpos(lower(CAST({} AS text)), lower(term)) > 0)"""


def drop_suppressed(connection: Connection, tenant: str, attribute_sets: Collection[dict[str, str]]) -> None:
    """Delete from each of `attribute_sets` the attributes that mention a person who has been erased."""
    texts = (text for attributes in attribute_sets for text in attributes.values())
    if mentioning := suppressions.filter_mentioning(connection, tenant, texts):
        for attributes in attribute_sets:
            for name in [name for name, text in attributes.items() if text in mentioning]:
                del attributes[name]


def iterate_texts(connection: Connection, tenant: str) -> Iterator[str]:
    sql = (
        f"SELECT attributes FROM {_ITEMS} UNION ALL SELECT CAST(item -> 'attributes' AS json) FROM {_RECORDS}"
    )
    for attributes in execute_sql(connection, sql, tenant=tenant).scalars():
        yield from attributes.values()


def erase_mentions(
    connection: Connection, tenant: str, options: Collection[str], has_mention: Callable[[str], bool]
) -> set[str]:
    """Drop each attribute that contains one of `terms` and satisfies `has_mention`. Return the run ids."""

    def filter_attributes(attributes: Mapping[str, str]) -> dict[str, str]:
        return {name: text for name, text in attributes.items() if not has_mention(text)}

    run_ids = set()
    sql = f"SELECT run_id, position, attributes FROM {_ITEMS} AND {_MATCHES.format('attributes')}"
    for item in execute_sql(connection, sql, tenant=tenant, terms=list(options)).all():
        if (kept := filter_attributes(item.attributes)) != item.attributes:
            _replace_item_attributes(connection, item.run_id, item.position, kept)
            run_ids.add(item.run_id)
    sql = f"SELECT id, item -> 'attributes' AS attributes FROM {_RECORDS} AND {_MATCHES.format('item')}"
    for record in execute_sql(connection, sql, tenant=tenant, terms=list(options)).all():
        if (kept := filter_attributes(record.attributes)) != record.attributes:
            # The new revision deletes the record's AI values, by a trigger.
            update = """
                UPDATE records SET item = jsonb_set(item, '{attributes}', CAST(:kept AS jsonb)),
                    revision = revision + 1, state = 'new', due_at = now(), run_id = NULL,
                    change = nextval('record_changes')
                WHERE id = :id
            """
            execute_sql(connection, update, id=record.id, kept=to_json_parameter(kept))
    # A model's cached result can quote an attribute, and is kept longer than the run that had it.
    sql = f"""
        SELECT key, CAST(candidates AS text) FROM answers JOIN calls ON id = call_id
        WHERE answers.tenant = :tenant AND source = :source AND {_MATCHES.format("candidates")}
    """
    cached = execute_sql(connection, sql, tenant=tenant, source=CHAT_SOURCE, terms=list(options))
    keys = [key for key, text in cached if has_mention(text)]
    execute_sql(connection, "DELETE FROM answers WHERE key = ANY(:keys)", keys=keys)
    return run_ids


def _replace_item_attributes(
    connection: Connection, run_id: str, position: int, kept: Mapping[str, str]
) -> None:
    """A generated text can quote its input, so the item's AI values and their cached results are dropped."""
    sql = """
        WITH restarted AS (
            UPDATE batches SET redo = true
            WHERE run_id = :run_id AND :position BETWEEN first_position AND last_position
              AND state = 'running'
        ), uncached AS (
            DELETE FROM answers WHERE key = ANY(ARRAY(
                SELECT answer_key FROM calls
                WHERE run_id = :run_id AND position = :position AND source = ANY(:sources)))
        )
        UPDATE items SET attributes = CAST(:kept AS json),
            result = CAST(jsonb_set(CAST(result AS jsonb), '{values}', (
                SELECT coalesce(jsonb_object_agg(key, value), '{}') FROM json_each(result -> 'values')
                WHERE NOT starts_with(key, 'ai.'))) AS json)
        WHERE run_id = :run_id AND position = :position
    """
    sources = [CHAT_SOURCE, EMBEDDING_SOURCE]
    execute_sql(
        connection, sql, run_id=run_id, position=position, kept=to_json_parameter(kept), sources=sources
    )
