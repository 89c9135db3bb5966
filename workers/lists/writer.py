"""Encoding a table as CSV, xlsx or JSON Lines, one row at a time. No cell can run as a formula."""

import codecs
import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import batched, chain
from tempfile import SpooledTemporaryFile
from typing import Literal

from workers.lists.cells import TypedCell, escape_formula, format_cell
lazy from workers.lists.workbooks.workbook_writer import encode_workbook

TableFormat = Literal["csv", "xlsx", "jsonl"]
type Rows = Iterable[Sequence[object]]

MEDIA_TYPES: dict[TableFormat, str] = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "jsonl": "application/x-ndjson",
}

_CHUNK_ROW_COUNT = 200
_CHUNK_BYTES = 256 * 1024
# Legal in JSON, but a terminal obeys the first kind and some readers end a line at the second.
_UNESCAPED_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029]")


def encode_table(
    table_format: TableFormat,
    columns: Sequence[str],
    rows: Rows,
    *,
    delimiter: str = ",",
    bom: bool | Literal["auto"] = False,
) -> Iterator[bytes]:
    """Yield the file in chunks. A cell is a string, a number, a boolean, a list, a dict or None.

    `delimiter` and `bom` apply to CSV. `bom="auto"` writes one if the table has a non-ASCII character, which
    Excel would otherwise misread. That and xlsx go through a temporary file, so the first chunk comes last.
    """
    if table_format == "xlsx":
        return encode_workbook(columns, rows)
    if table_format == "jsonl":
        return _encode_json_lines(columns, rows)
    chunks = _encode_csv(chain([columns], rows), delimiter)
    if bom == "auto":
        return _prepend_bom_unless_ascii(chunks)
    return chain([codecs.BOM_UTF8], chunks) if bom else chunks


def escape_json_line(text: str) -> str:
    """Return the JSON `text` as one line that is safe to print."""
    return _UNESCAPED_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text) + "\n"


def _encode_csv(rows: Rows, delimiter: str) -> Iterator[bytes]:
    for batch in batched(rows, _CHUNK_ROW_COUNT, strict=False):
        buffer = io.StringIO()
        csv.writer(buffer, delimiter=delimiter).writerows(
            [escape_formula(format_cell(cell)) for cell in row] for row in batch
        )
        yield buffer.getvalue().encode(errors="replace")


def _prepend_bom_unless_ascii(chunks: Iterable[bytes]) -> Iterator[bytes]:
    with SpooledTemporaryFile(_CHUNK_BYTES) as spool:
        is_ascii = True
        for chunk in chunks:
            is_ascii = is_ascii and chunk.isascii()
            spool.write(chunk)
        if not is_ascii:
            yield codecs.BOM_UTF8
        spool.seek(0)
        yield from iter(partial(spool.read, _CHUNK_BYTES), b"")


def _encode_json_lines(columns: Sequence[str], rows: Rows) -> Iterator[bytes]:
    keys = _get_unique_keys(columns)
    for batch in batched(rows, _CHUNK_ROW_COUNT, strict=False):
        records = (dict(zip(keys, map(_get_json_value, row), strict=True)) for row in batch)
        lines = (escape_json_line(json.dumps(record, ensure_ascii=False, default=str)) for record in records)
        yield "".join(lines).encode(errors="replace")


def _get_unique_keys(columns: Sequence[str]) -> list[str]:
    """A repeated header gets its column number, so that its cells do not replace the first column's."""
    return [
        f"{column} ({index + 1})" if column in columns[:index] else column
        for index, column in enumerate(columns)
    ]


def _get_json_value(cell: object) -> object:
    return cell.value if isinstance(cell, TypedCell) and cell.number_format is None else cell
