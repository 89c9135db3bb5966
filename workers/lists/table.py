"""Reading a file of any supported format as one table, whatever its columns mean."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

from workers.lists import formats, table_detection
from workers.lists.cells import TypedCell, format_cell
from workers.lists.formats import Row
from workers.lists.headers import normalize_header
from workers.lists.listing import BadList, TextStyle
from workers.lists.table_detection import CountKnown

_JSON_START = re.compile(r'\s*(?:(?://|#|```).*\n){0,5}(\{\s*["\'}]|\[\s*[{\]])')
"""Also below a comment, so that the error is about that line and not about a missing header."""


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[Row]
    """Each has as many cells as there are `columns`."""
    has_header: bool = True
    style: TextStyle = field(default_factory=TextStyle)
    notes: tuple[str, ...] = ()
    """What was skipped to find the table, for the user to check."""

    def find_column(self, *headers: str) -> int | None:
        """Return the index of the first of `headers` that the table has, ignoring case and punctuation."""
        keys = list(map(normalize_header, self.columns))
        return next((keys.index(key) for key in map(normalize_header, headers) if key in keys), None)


def read_table(
    data: bytes, headers: Collection[str], *, encoding: str | None = None, sheet: str | None = None
) -> Table:
    """`headers` are the expected ones, by which the sheet, the delimiter and the header row are found."""
    keys = frozenset(map(normalize_header, headers))
    return detect_table(
        data, lambda cells: sum(normalize_header(cell) in keys for cell in cells), encoding, sheet
    )


def detect_table(
    data: bytes, count_known: CountKnown, encoding: str | None, sheet: str | None, *, has_header: bool = True
) -> Table:
    """The content decides the format, since exports are often misnamed and stdin has no name."""
    if formats.is_workbook(data):
        rows, style = _read_sheet(data, sheet, count_known), TextStyle()
    else:
        encoding = encoding or formats.detect_encoding(data)
        text = formats.decode(data, encoding)
        if _JSON_START.match(text):
            records = table_detection.take_rows_within_limit(formats.read_json_records(text))
            return _tabulate_records(records, TextStyle(encoding))
        rows, delimiter = table_detection.split_text(text, count_known if has_header else lambda _: 0)
        style = TextStyle(encoding, delimiter, has_bom=formats.has_bom(data))
    top = list(islice(rows, table_detection.TOP_ROWS))
    if not top:
        raise BadList("it is empty.")
    header = _choose_header(top, count_known) if has_header else None
    if header is None:
        body = table_detection.take_rows_within_limit(chain(top, rows))
        columns, body = table_detection.align_rows([""] * len(body[0].cells), body)
        return Table([f"column {index + 1}" for index in range(len(columns))], body, False, style)
    # Exports that were joined repeat their header.
    body = table_detection.take_rows_within_limit(
        row for row in chain(top, rows) if row.line > header.line and row.cells != header.cells
    )
    notes = [f"the header is on line {header.line}"] if header.line > 1 else []
    if footer := table_detection.find_footer(header, body):
        notes.append(f"the footer from line {footer[0].line} is left out")
        del body[-len(footer) :]
    return Table(*table_detection.align_rows(header.cells, body), True, style, tuple(notes))


def _read_sheet(data: bytes, sheet_name: str | None, count_known: CountKnown) -> Iterator[Row]:
    sheets = formats.read_workbook(data, sheet_name)
    names = [
        name
        for name, rows in sheets.items()
        if table_detection.find_header(rows[: table_detection.TOP_ROWS], count_known)
    ] or list(sheets)
    if len(names) > 1:
        raise BadList(f"the list could be on sheet {' or '.join(map(repr, names))}. Choose with --sheet.")
    return iter(sheets[names[0]] if names else ())


def _choose_header(top: Sequence[Row], count_known: CountKnown) -> Row | None:
    """Return None if the first row has an address, which no header has."""
    return table_detection.find_header(top, count_known) or table_detection.find_unknown_header(top)


def _tabulate_records(records: list[dict[str, object]], style: TextStyle) -> Table:
    if not records:
        raise BadList("it is empty.")
    columns = list(dict.fromkeys(chain.from_iterable(records)))
    rows = [
        Row(number, [_build_json_cell(record.get(column)) for column in columns])
        for number, record in enumerate(records, 1)
    ]
    return Table(columns, rows, True, style)


def _build_json_cell(value: object) -> str:
    text = format_cell(value)
    return text if value is None or isinstance(value, str) else TypedCell(text, value)
