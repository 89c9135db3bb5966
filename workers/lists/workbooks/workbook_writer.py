"""Writing rows as an xlsx workbook in constant memory. Text is always written as text."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from xlsxwriter import Workbook  # type: ignore[import-untyped]

from workers.lists.cells import TypedCell, format_cell
from workers.lists.listing import BadList

MAX_CELL_LENGTH = 32_767
"""Excel's limit. Longer text is truncated."""
_MAX_DATA_ROW_COUNT = 1_048_575
_MAX_LINK_COUNT = 65_530
_MAX_LINK_LENGTH = 2079
_MAX_EXACT_NUMBER = 10**15
_CHUNK_BYTES = 256 * 1024


def encode_workbook(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """Yield the file in chunks. Rows beyond Excel's limit for a sheet continue on another sheet."""
    with TemporaryDirectory(prefix="enrich-") as directory:
        path = Path(directory, "table.xlsx")
        options = {"constant_memory": True, "tmpdir": directory, "use_zip64": True}
        workbook = Workbook(path, options)
        writer = _SheetWriter(workbook, columns)
        for row in rows:
            writer.write_row(row)
        workbook.close()
        with path.open("rb") as file:
            yield from iter(partial(file.read, _CHUNK_BYTES), b"")


def check_cell_lengths(rows: Iterable[Sequence[str]]) -> None:
    """Raise `BadList` if writing `rows` as a workbook would truncate a cell."""
    for number, row in enumerate(rows, 1):
        if (length := max(map(len, row))) > MAX_CELL_LENGTH:
            raise BadList(
                f"Row {number} has a cell of {length:,} characters, and xlsx allows {MAX_CELL_LENGTH:,}. "
                "Write CSV."
            )


class _SheetWriter:
    def __init__(self, workbook: Any, columns: Sequence[str]) -> None:
        self._workbook, self._columns = workbook, columns
        self._get_style = cache(lambda number_format: workbook.add_format({"num_format": number_format}))
        self._add_sheet()

    def write_row(self, row: Sequence[object]) -> None:
        if self._row_index == _MAX_DATA_ROW_COUNT:
            self._add_sheet()
        self._row_index += 1
        for column_index, cell in enumerate(row):
            if cell is not None and cell != "":
                self._write_cell(column_index, cell)

    def _add_sheet(self) -> None:
        self._sheet, self._row_index, self._link_count = self._workbook.add_worksheet(), 0, 0
        self._sheet.freeze_panes(1, 0)
        self._sheet.set_column(0, len(self._columns) - 1, 20)
        for column_index, column in enumerate(self._columns):
            self._write_text(column_index, column)

    def _write_cell(self, column_index: int, cell: object) -> None:
        position, value, style = (self._row_index, column_index), cell, None
        if isinstance(cell, TypedCell):
            if cell.link:
                self._write_link(column_index, cell, cell.link)
                return
            value, style = cell.value, cell.number_format and self._get_style(cell.number_format)
        match value:
            case bool():
                self._sheet.write_boolean(*position, value)
            case int() | float() | Decimal() if style or _is_exact_in_excel(value):
                self._sheet.write_number(*position, value, style)
            case _:
                self._write_text(column_index, format_cell(cell))

    def _write_text(self, column_index: int, text: str) -> None:
        if not text.isascii():
            text = text.encode(errors="replace").decode()  # XML cannot hold a lone surrogate.
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would copy such a string into the sheet as XML. As rich text, it is escaped.
            self._sheet.write_rich_string(self._row_index, column_index, text[0], text[1], text[2:])
        else:
            self._sheet.write_string(self._row_index, column_index, text)

    def _write_link(self, column_index: int, text: str, link: str) -> None:
        position = (self._row_index, column_index)
        if self._link_count < _MAX_LINK_COUNT and len(link) <= _MAX_LINK_LENGTH:
            self._link_count += 1
            self._sheet.write_url(*position, link)
            self._write_text(column_index, text)
        else:
            arguments = ",".join('"{}"'.format(part.replace('"', '""')) for part in (link, text))
            self._sheet.write_formula(*position, f"=HYPERLINK({arguments})", None, text)


def _is_exact_in_excel(number: float | Decimal) -> bool:
    return -_MAX_EXACT_NUMBER < number < _MAX_EXACT_NUMBER
