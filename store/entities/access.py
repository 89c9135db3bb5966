"""Reading every row about a person, for a subject access request."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection

from store.database import execute_sql, to_json_parameter
from store.entities.mentions import ItemId

_RECORDS = """records WHERE tenant = :tenant
    AND (entity_ref = ANY(:refs) OR person_refs && CAST(:refs AS text[]) OR id = ANY(:record_ids))"""


def _mentions_term(column: str) -> str:
    return f"""EXISTS (
        SELECT FROM unnest(CAST(:terms AS text[])) term WHERE strpos(lower({column}), lower(term)) > 0)"""


_QUERIES = {
    "entities": """
        SELECT id AS entity, record, updated_at FROM entities WHERE tenant = :tenant AND id = ANY(:refs)
    """,
    "history": """
        SELECT changed_at, kind, run_id, source, field, old_value, new_value, filled, merge FROM history
        WHERE tenant = :tenant AND entity = ANY(:refs) ORDER BY id
    """,
    # A review's candidates are other people with a similar name.
    "reviews": """
        SELECT id, updated_at, state, reason, inputs, author FROM reviews
        WHERE tenant = :tenant AND entity_ref = ANY(:refs) ORDER BY id
    """,
    "ai_values": f"""
        SELECT name, value, embedding, model, computed_at FROM ai_values JOIN ai_fields f ON f.id = field_id
        WHERE tenant = :tenant AND (entity = ANY(:refs) OR record_id IN (SELECT id FROM {_RECORDS}))
        ORDER BY name
    """,
    "bounces": "SELECT bounced_at FROM bounces WHERE tenant = :tenant AND ref = ANY(:refs) ORDER BY 1",
    "attribute_mentions": f"""
        SELECT DISTINCT key AS name, value AS body FROM (
            SELECT attributes FROM items JOIN runs ON id = run_id
            WHERE tenant = :tenant AND json_typeof(attributes) = 'object'
            UNION ALL
            SELECT CAST(item -> 'attributes' AS json) FROM records
            WHERE tenant = :tenant AND item -> 'attributes' IS NOT NULL
        ) stored, json_each_text(attributes) WHERE {_mentions_term("value")} ORDER BY 1, 2
    """,
    "images": "SELECT DISTINCT path FROM images WHERE ref = ANY(:refs) ORDER BY path",
    "records": f"""
        SELECT id, ref, nullif(segment, '') AS segment, state, item, processed_at FROM {_RECORDS} ORDER BY id
    """,
    "run_items": """
        SELECT run_id, position, created_at, label AS ref, clues AS inputs, attributes, result
        FROM items JOIN runs ON id = run_id
        WHERE tenant = :tenant AND (run_id, position) IN (
            SELECT run_id, position FROM items
            WHERE person_refs && CAST(:refs AS text[]) AND person_refs IS NOT NULL
              AND (entity_ref = ANY(:refs) OR person_refs && CAST(:identifier_refs AS text[]))
            UNION
            SELECT value ->> 0, CAST(value ->> 1 AS int) FROM json_array_elements(CAST(:item_ids AS json)))
        ORDER BY created_at, position
    """,
    "uploaded_rows": """
        SELECT file_name, created_at, position, cells FROM upload_rows JOIN uploads ON id = upload_id
        WHERE tenant = :tenant AND person_keys && CAST(:keys AS text[]) ORDER BY created_at, position
    """,
    "quarantined_events": f"""
        SELECT received_at, body FROM set_aside_events
        WHERE tenant = :tenant AND {_mentions_term("body")} ORDER BY id
    """,
    "cached_results": f"""
        SELECT fetched_at, (SELECT source FROM calls WHERE id = call_id) AS source, opted_out, candidates,
               (person = ANY(:refs)) IS true AS is_own_lookup
        FROM answers WHERE tenant = :tenant AND person IS NOT NULL
           AND (person = ANY(:refs) OR {_mentions_term("CAST(candidates AS text)")}) ORDER BY fetched_at
    """,
    "calls": """
        SELECT sent_at, source, outcome, run_id FROM calls
        WHERE tenant = :tenant AND person = ANY(:refs) ORDER BY id
    """,
}


@dataclass(frozen=True, slots=True)
class PersonSelector:
    """What identifies one person's rows."""

    keys: Collection[str]
    refs: Collection[str]
    identifier_refs: Collection[str]
    terms: Collection[str]
    """Substrings to search for, so the caller checks the rows of each section that uses them."""
    item_ids: Collection[ItemId]
    record_ids: Collection[int]


def load_rows(
    connection: Connection, tenant: str, selector: PersonSelector
) -> dict[str, list[dict[str, Any]]]:
    """Return the rows by section of the access report."""
    parameters: dict[str, object] = {name: list(value) for name, value in asdict(selector).items()}
    parameters |= {"tenant": tenant, "item_ids": to_json_parameter(list(selector.item_ids))}
    return {
        section: [dict(row) for row in execute_sql(connection, sql, **parameters).mappings()]
        for section, sql in _QUERIES.items()
    }
