"""An export of entities as a table or as JSON Lines."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from enrich.models.export import ExportedEntity, ExportPage
from enrich.rules.fields import Field, get_field
from enrich.subjects import Subject
from workers.lists.result_table import build_value_cell
from workers.lists.writer import Rows, escape_json_line


def format_json_lines(pages: Iterable[ExportPage]) -> Iterator[str]:
    return (escape_json_line(entity.model_dump_json()) for page in pages for entity in page.entities)


def build_table(subject: Subject, pages: Iterable[ExportPage]) -> tuple[list[str], Rows]:
    """Return the columns, which follow the first page's field names, and a lazy iterator of the rows."""
    first_page = next(pages := iter(pages))
    entities = (entity for page in chain([first_page], pages) for entity in page.entities)
    fields = [get_field(name, subject.name) for name in first_page.field_names]
    columns = ["entity", "aliases", *(f"identifier_{name}" for name in subject.identifiers), "updated_at"]
    for field in fields:
        columns += [
            field.name,
            *field.format_details(None),
            f"{field.name}_source",
            f"{field.name}_fetched_at",
        ]
    return [*columns, "unverified"], (_build_row(subject, fields, entity) for entity in entities)


def _build_row(subject: Subject, fields: Sequence[Field], entity: ExportedEntity) -> list[object]:
    document = entity.model_dump(mode="json")
    identifiers = map(entity.identifiers.get, subject.identifiers)
    row: list[object] = [entity.entity, "; ".join(entity.aliases), *identifiers, document["updated_at"]]
    for field in fields:
        stored = document["fields"].get(field.name, {})
        value = stored.get("value")
        cell = build_value_cell(field.name, value)
        row += [cell, *field.format_details(value).values(), stored.get("source"), stored.get("fetched_at")]
    reasons = (
        f"{name}: {it.unverified_reason}" for name, it in entity.fields.items() if it.unverified_reason
    )
    return [*row, "; ".join(reasons)]
