"""Exporting every stored value with its source and date. It costs nothing and writes nothing."""

from collections.abc import Iterator, Sequence
from datetime import UTC

from config import Settings
from enrich.models.export import MAX_EXPORT_PAGE, ExportedEntity, ExportPage
from enrich.rules.fields import get_field
from enrich.subjects import SUBJECTS, Subject, SubjectName
from store.entities import export
from tasks.database_runtime import DatabaseRuntime
from tasks.operations.authorization import Principal
from tasks.run_queries import link_images


def export_entities(
    runtime: DatabaseRuntime,
    principal: Principal,
    subject_name: SubjectName,
    cursor: str = "",
    limit: int = MAX_EXPORT_PAGE,
) -> ExportPage:
    tenant, subject = principal.require("runs:read"), SUBJECTS[subject_name]
    limit = min(limit, MAX_EXPORT_PAGE)
    field_names = [*subject.fields, *runtime.db.transact(export.list_ai_field_names, tenant.name, subject)]
    found = runtime.db.transact(export.list_entities, tenant.name, subject, cursor, limit + 1)
    return ExportPage(
        field_names=field_names,
        entities=[_prepare_entity(runtime.settings, subject, each, field_names) for each in found[:limit]],
        next_cursor=found[-2].entity if len(found) > limit else None,
    )


def iterate_export_pages(
    runtime: DatabaseRuntime, principal: Principal, subject_name: SubjectName
) -> Iterator[ExportPage]:
    cursor: str | None = ""
    while cursor is not None:
        page = export_entities(runtime, principal, subject_name, cursor)
        yield page
        cursor = page.next_cursor


def _prepare_entity(
    settings: Settings, subject: Subject, entity: ExportedEntity, field_names: Sequence[str]
) -> ExportedEntity:
    """Order the fields, turn image paths into URLs, and mark the unverified values."""
    entity.updated_at = entity.updated_at.astimezone(UTC)
    entity.fields = {name: entity.fields[name] for name in field_names if name in entity.fields}
    values = {name: stored.value for name, stored in entity.fields.items() if stored.value is not None}
    link_images(settings, values)
    for name, value in values.items():
        entity.fields[name].value = value
        entity.fields[name].unverified_reason = get_field(name, subject.name).get_unverified_reason(value)
    return entity
