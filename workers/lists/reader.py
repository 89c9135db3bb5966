"""Reading a user's list into request items."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from enrich.models.ai import AI_PREFIX
from enrich.subjects import Subject
from workers.lists import column_mapping, fill, table_detection
from workers.lists.arguments import parse_arguments
from workers.lists.items import build_item, get_address_text
from workers.lists.listing import BadList, Listing
from workers.lists.table import detect_table


@dataclass(frozen=True)
class FileOptions:
    mapping: Sequence[str] = ()
    """Each is `COLUMN=INPUT`, or `COLUMN=` to ignore the column. A column is a header or a number from 1."""
    encoding: str | None = None
    sheet: str | None = None
    has_header: bool = True
    fill_fields: Sequence[str] = ()
    """The requested fields, if the list's own columns are to be filled."""


def read_list(subject: Subject, data: bytes, options: FileOptions) -> Listing:
    """Read CSV, TSV, a workbook, JSON or JSON Lines. Raise `BadList` if that would take a guess."""
    mapped = column_mapping.parse_map(subject, options.mapping, options.fill_fields)
    count_known = partial(column_mapping.count_known, subject, mapped=mapped if options.has_header else ())
    table = detect_table(data, count_known, options.encoding, options.sheet, has_header=options.has_header)
    rows = [row.cells for row in table.rows]
    if not table.has_header and len(table.columns) == 1 and not mapped:
        input_list = parse_arguments(subject, [get_address_text(row[0]) for row in rows])
        input_list = replace(input_list, rows=rows, reading="no header, so each is used for what it is")
    else:
        input_list = build_listing(subject, table.columns, rows, options.mapping, options.fill_fields)
    if not rows:
        raise BadList("it has a header and no rows.")
    return replace(input_list, style=table.style, reading="; ".join([input_list.reading, *table.notes]))


def build_listing(
    subject: Subject,
    columns: list[str],
    rows: list[list[str]],
    mapping: Sequence[str] = (),
    fill_fields: Sequence[str] = (),
) -> Listing:
    """Map the columns of a parsed table, and build its items. The options are those of `FileOptions`."""
    mapped = column_mapping.parse_map(subject, mapping, fill_fields)
    matcher = column_mapping.ColumnMatcher(subject, columns, rows, mapped)
    input_columns = column_mapping.find_input_columns(matcher)
    items = [build_item(subject, row, input_columns) for row in rows]
    reading = ", ".join(
        f"{name} from {' or '.join(repr(columns[index].strip()) for index in indexes)}"
        for name, indexes in input_columns.items()
    )
    field_columns = fill.find_field_columns(matcher, input_columns, fill_fields)
    has_ai_fields = any(field.startswith(AI_PREFIX) for field in fill_fields)
    if field_columns:
        for row, item in zip(rows, items, strict=True):
            fill.mark_known_fields(item, row, field_columns, fill_fields)
            if has_ai_fields:
                fill.attach_known_values(item, row, field_columns)
    if rows and table_detection.is_total(rows[-1]):
        items[-1].clear()
        reading += "; the last row is a total, and is not looked up"
    return Listing(columns, rows, items, reading, input_columns, field_columns)
