"""Operations on AI fields: defining them, and finding similar entities."""

from collections.abc import Sequence

from sqlalchemy import Connection

from enrich.errors import EnrichError
from enrich.models.ai import (
    AI_FIELD_NAME,
    AI_PREFIX,
    AiField,
    AiFieldDefinition,
    AiFieldList,
    SimilarEntities,
)
from enrich.subjects import SUBJECTS, SubjectName
from enrich.validation import Unvalidated, parse_model
from store import schema
from store.ai import definitions, similarity, values
from store.entities import facts, repair
from store.tenants import Tenant
from store.tracking import scans
from store.tracking.records import RecordPartition
from tasks.ai.definitions import check_inputs, list_input_fields, resolve_ai_fields
from tasks.database_runtime import DatabaseRuntime
from tasks.operations.authorization import Principal
from tasks.operations.entities import parse_subject

MAX_AI_FIELDS = 100
MAX_SIMILAR_ENTITIES = 100
_NO_PGVECTOR = (
    "Embeddings need pgvector 0.8 or later. Install it on the Postgres server (for example the package "
    "postgresql-18-pgvector), and run `CREATE EXTENSION vector` in this database as a superuser."
)


def put_ai_field(
    runtime: DatabaseRuntime,
    principal: Principal,
    subject: SubjectName,
    name: str,
    body: Unvalidated[AiFieldDefinition],
) -> AiField:
    """Create or replace a definition. A changed definition deletes the values computed from the old one."""
    tenant, name = principal.require("admin"), name.removeprefix(AI_PREFIX)
    if not AI_FIELD_NAME.fullmatch(AI_PREFIX + name):
        detail = "name: expected a lowercase letter, then up to 39 lowercase letters, digits or underscores"
        raise EnrichError("invalid_request", detail)
    definition = parse_model(AiFieldDefinition, body)
    check_inputs(subject, definition)
    return runtime.db.transact(_save_field, tenant, subject, name, definition)


def get_ai_field(runtime: DatabaseRuntime, principal: Principal, subject: SubjectName, name: str) -> AiField:
    return runtime.db.transact(_get_field, principal.require("runs:read"), subject, name)


def list_ai_fields(runtime: DatabaseRuntime, principal: Principal, subject: SubjectName) -> AiFieldList:
    tenant = principal.require("runs:read")
    return AiFieldList(ai_fields=runtime.db.transact(definitions.list_fields, tenant.name, subject))


def add_input_fields(
    runtime: DatabaseRuntime, principal: Principal, subject: SubjectName, field_names: Sequence[str]
) -> tuple[str, ...]:
    """Return the fields of a run that requests `field_names`."""
    tenant = principal.require("runs:read")
    ai_fields = runtime.db.transact(resolve_ai_fields, tenant.name, subject, field_names)
    return tuple(dict.fromkeys([*field_names, *list_input_fields(ai_fields)]))


def delete_ai_field(runtime: DatabaseRuntime, principal: Principal, subject: SubjectName, name: str) -> None:
    """Delete the definition and its values. Scans and subscriptions continue without the field."""
    field_id = runtime.db.transact(_delete_field, principal.require("admin"), subject, name)
    runtime.db.transact(similarity.drop_indexes, field_id)


def find_similar_entities(
    runtime: DatabaseRuntime, principal: Principal, ref: str, field: str, limit: int = 10
) -> SimilarEntities:
    tenant = principal.require("runs:read")
    if not 1 <= limit <= MAX_SIMILAR_ENTITIES:
        raise EnrichError("invalid_request", f"limit: expected 1 to {MAX_SIMILAR_ENTITIES}, got {limit}")
    return runtime.db.transact(_find_similar, tenant, ref, AI_PREFIX + field.removeprefix(AI_PREFIX), limit)


def _get_field(connection: Connection, tenant: Tenant, subject: SubjectName, name: str) -> AiField:
    for field in definitions.list_fields(connection, tenant.name, subject):
        if field.name == name.removeprefix(AI_PREFIX):
            return field
    raise EnrichError("not_found", "There is no such AI field.")


def _save_field(
    connection: Connection, tenant: Tenant, subject: SubjectName, name: str, definition: AiFieldDefinition
) -> AiField:
    if definition.kind == "embedding" and not similarity.enable_extension(connection):
        raise EnrichError("invalid_request", _NO_PGVECTOR)
    repair.lock_entities(connection, tenant, SUBJECTS[subject])
    if field_id := definitions.save_definition(connection, tenant.name, subject, name, definition):
        if len(definitions.list_fields(connection, tenant.name, subject)) > MAX_AI_FIELDS:
            raise EnrichError("invalid_request", f"A tenant may have {MAX_AI_FIELDS} AI fields per subject.")
        partition = RecordPartition(tenant.name, SUBJECTS[subject])
        schema.disable_timeouts(connection)
        values.delete_values(connection, partition, field_id)
        scans.reopen_records(connection, partition)
    return _get_field(connection, tenant, subject, name)


def _delete_field(connection: Connection, tenant: Tenant, subject: SubjectName, name: str) -> int:
    repair.lock_entities(connection, tenant, SUBJECTS[subject])
    field = _get_field(connection, tenant, subject, name)
    field_id = definitions.find_field_id(connection, tenant.name, subject, field.name)
    assert field_id is not None
    schema.disable_timeouts(connection)
    values.delete_values(connection, RecordPartition(tenant.name, SUBJECTS[subject]), field_id)
    definitions.delete_definition(connection, field_id)
    return field_id


def _find_similar(connection: Connection, tenant: Tenant, ref: str, name: str, limit: int) -> SimilarEntities:
    subject = parse_subject(ref)
    found = facts.find_entity(connection, tenant, ref) if subject else None
    if not (subject and found):
        raise EnrichError("not_found", "There is no such entity.")
    definition = resolve_ai_fields(connection, tenant.name, subject.name, [name])[name]
    if definition.kind != "embedding" or definition.has_attribute_inputs:
        raise EnrichError("invalid_request", f"field: {name} must be an embedding without attribute inputs")
    if not similarity.has_extension(connection):
        raise EnrichError("invalid_request", _NO_PGVECTOR)
    entity, state = found
    field_id = definitions.find_field_id(connection, tenant.name, subject.name, name.removeprefix(AI_PREFIX))
    space = similarity.find_space(connection, field_id, entity) if field_id and not state.opted_out else None
    if space is None:
        raise EnrichError("not_found", f"This entity has no value for {name}. Request it in a run first.")
    return SimilarEntities(items=similarity.find_nearest(connection, space, entity, limit))
