"""Reading all of a tenant's entities, a page at a time."""

from sqlalchemy import Connection

from enrich.models.export import ExportedEntity
from enrich.subjects import Subject
from store.database import execute_sql


def list_entities(
    connection: Connection, tenant: str, subject: Subject, after: str, limit: int
) -> list[ExportedEntity]:
    """Return the entities with a value or a correction, in ref order, from the ref after `after`."""
    sql = """
        SELECT id AS entity, updated_at,
               ARRAY(SELECT ref FROM aliases WHERE entity = page.id AND ref <> entity ORDER BY 1) AS aliases,
               (SELECT coalesce(jsonb_object_agg(key, value), '{}') FROM jsonb_each(clues)
                WHERE key = ANY(:identifiers)) AS identifiers,
               (SELECT coalesce(jsonb_object_agg(field, jsonb_build_object(
                    'value', value_json, 'source', source, 'fetched_at', extract(epoch FROM fetched_at)
                )), '{}')
                FROM bi_values WHERE entity = page.id) AS fields
        FROM (
            SELECT id, updated_at, record -> 'clues' AS clues FROM entities
            -- The range lets a large tenant use the primary key, and `left` a small one `entities_by_name`.
            WHERE tenant = :tenant AND left(id, 3) = :prefix AND id > :after AND id < :prefix || '~'
              AND (record -> 'facts' <> '{}' OR record -> 'corrections' IS NOT NULL)
              AND NOT CAST(record -> 'opted_out' AS boolean)
            ORDER BY id LIMIT :limit
        ) page ORDER BY id
    """
    prefix, identifiers = subject.ref_prefix, list(subject.identifiers)
    rows = execute_sql(
        connection,
        sql,
        tenant=tenant,
        prefix=prefix,
        identifiers=identifiers,
        after=after or prefix,
        limit=limit,
    )
    return [ExportedEntity.model_validate(row) for row in rows.mappings()]


def list_ai_field_names(connection: Connection, tenant: str, subject: Subject) -> list[str]:
    """Embeddings are omitted, since they have no value to show."""
    sql = """
        SELECT 'ai.' || name FROM ai_fields
        WHERE tenant = :tenant AND subject = :subject AND definition ->> 'kind' <> 'embedding' ORDER BY name
    """
    return list(execute_sql(connection, sql, tenant=tenant, subject=subject.name).scalars())
