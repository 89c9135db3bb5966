"""A tenant's AI field definitions. Names are stored without the `ai.` prefix."""

from sqlalchemy import Connection

from enrich.models.ai import AI_PREFIX, AiField, AiFieldDefinition
from store.database import execute_sql

KEY = "(tenant, subject, name) = (:tenant, :subject, :name)"


def list_fields(connection: Connection, tenant: str, subject: str) -> list[AiField]:
    sql = """
        SELECT name, definition, updated_at FROM ai_fields
        WHERE tenant = :tenant AND subject = :subject ORDER BY name
    """
    return [
        AiField.model_validate({"subject": subject, **row.definition, **row._asdict()})
        for row in execute_sql(connection, sql, tenant=tenant, subject=subject)
    ]


def load_definitions(connection: Connection, tenant: str, subject: str) -> dict[str, AiFieldDefinition]:
    """Return the definitions by field name, as in `ai.segment`."""
    sql = "SELECT name, definition FROM ai_fields WHERE tenant = :tenant AND subject = :subject ORDER BY name"
    rows = execute_sql(connection, sql, tenant=tenant, subject=subject)
    return {AI_PREFIX + row.name: AiFieldDefinition.model_validate(row.definition) for row in rows}


def save_definition(
    connection: Connection, tenant: str, subject: str, name: str, definition: AiFieldDefinition
) -> int | None:
    """Return the field's id if the definition is new or changed."""
    sql = """
        INSERT INTO ai_fields (tenant, subject, name, definition)
        VALUES (:tenant, :subject, :name, CAST(:definition AS jsonb))
        ON CONFLICT (tenant, subject, name) DO UPDATE SET definition = EXCLUDED.definition, updated_at = now()
        WHERE ai_fields.definition <> EXCLUDED.definition RETURNING id
    """
    encoded = definition.model_dump_json()
    return execute_sql(
        connection, sql, tenant=tenant, subject=subject, name=name, definition=encoded
    ).scalar()


def find_field_id(connection: Connection, tenant: str, subject: str, name: str) -> int | None:
    sql = f"SELECT id FROM ai_fields WHERE {KEY}"
    return execute_sql(connection, sql, tenant=tenant, subject=subject, name=name).scalar()


def delete_definition(connection: Connection, field_id: int) -> None:
    execute_sql(connection, "DELETE FROM ai_fields WHERE id = :id", id=field_id)
