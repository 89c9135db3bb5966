"""A script that reads a workbook from stdin, and writes its pickled rows or an error message to stdout.

It runs in a process of its own because calamine allocates the whole rectangle between a sheet's first and
last cell (up to 3 GB), and aborts the process when that allocation fails.
The optional argument is a sheet name.
"""

import io
import pickle
import re
import resource
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from zipfile import ZipFile

from lxml import etree  # type: ignore[import-untyped]
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

MAX_CELL_COUNT = 20_000_000
MAX_MEMORY_BYTES = 2 * 1024**3
TOO_LARGE_MESSAGE = (
    f"a sheet spans more than {MAX_CELL_COUNT:,} cells, or needs more than {MAX_MEMORY_BYTES >> 30} GiB to "
    "read. Delete any cells far outside the list, choose another sheet with --sheet, or save the list as CSV."
)

_BUILT_IN_FORMATS = {
    "1": "0",
    "2": "0.00",
    "9": "0%",
    "10": "0.00%",
    **dict.fromkeys(("3", "37", "38"), "#,##0"),
    **dict.fromkeys(("4", "39", "40"), "#,##0.00"),
    **dict.fromkeys(("5", "6"), '"$"#,##0'),
    **dict.fromkeys(("7", "8"), '"$"#,##0.00'),
}
_LINK_FORMULA = re.compile(r'HYPERLINK\(\s*"((?:https?://|mailto:)[^"]+)"\s*[,)]')

type CellStrings = defaultdict[int, dict[int, str]]
"""By row index, then by the index in the row's values."""
type SheetRow = tuple[int, Sequence[object], dict[int, str], dict[int, str]]
"""The row number and the values, then the number formats and the links by the index of their value."""
type Sheets = dict[str, list[SheetRow]]


def read_sheets(data: bytes, sheet_name: str | None = None) -> Sheets | str:
    """Return the numbered non-empty rows of `sheet_name` or of every visible sheet, or an error message."""
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    tabs = [tab for tab in workbook.sheets_metadata if tab.typ == SheetTypeEnum.WorkSheet]
    if sheet_name is None:
        names = [tab.name for tab in tabs if tab.visible == SheetVisibleEnum.Visible]
    elif not (names := [tab.name for tab in tabs if tab.name.casefold() == sheet_name.casefold()]):
        return f"there is no sheet {sheet_name!r}, only {', '.join(repr(tab.name) for tab in tabs)}."
    archive = ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
    xlsx = archive if archive and "xl/workbook.xml" in archive.namelist() else None
    sheets: Sheets = {}
    for name in names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False, load_hyperlinks=bool(xlsx))
        if sheet.start is None or sheet.end is None:
            continue
        if (sheet.end[0] + 1) * sheet.width > MAX_CELL_COUNT:
            return TOO_LARGE_MESSAGE
        number_formats: CellStrings = defaultdict(dict)
        links: CellStrings = defaultdict(dict)
        if xlsx:
            _read_cell_markup(xlsx, name, sheet.start[1], number_formats, links)
            for link in sheet.hyperlinks:
                row_index, column_index = link.range[0]
                if link.target and link.target.startswith(("http://", "https://", "mailto:")):
                    links[row_index][column_index - sheet.start[1]] = link.target
        rows: Iterable[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
        sheets[name] = [
            (
                index + 1,
                [value.value if isinstance(value, CellError) else value for value in values],
                number_formats[index],
                links[index],
            )
            for index, values in enumerate(rows)
            if values.count("") < len(values)
        ]
    return sheets


def _read_cell_markup(
    xlsx: ZipFile, sheet_name: str, first_column: int, number_formats: CellStrings, links: CellStrings
) -> None:
    """Collect what calamine does not give: number formats, and the targets of HYPERLINK formulas."""

    def get_index(cell: etree._Element) -> int:
        reference = cell.get("r")
        return (
            _parse_column_index(reference) if reference else int(cell.getparent().index(cell))
        ) - first_column

    styles, row_index = _read_styles(xlsx), -1
    with xlsx.open(_find_sheet_path(xlsx, sheet_name)) as file:
        for _, row in etree.iterparse(file, tag="{*}row", resolve_entities=False):
            row_index = int(row.get("r", row_index + 2)) - 1
            for cell in row if styles else ():
                if number_format := styles.get(cell.get("s")):
                    number_formats[row_index][get_index(cell)] = number_format
            for formula in row.iter("{*}f"):
                if found := _LINK_FORMULA.match(formula.text or ""):
                    links[row_index][get_index(formula.getparent())] = found[1]
            row.clear()


def _read_styles(xlsx: ZipFile) -> dict[str, str]:
    """Return the number format of each style that has one, by the style's index."""
    if "xl/styles.xml" not in xlsx.namelist():
        return {}
    root = _parse_part(xlsx, "xl/styles.xml")
    custom = {each.get("numFmtId"): each.get("formatCode") for each in root.iterfind("{*}numFmts/{*}numFmt")}
    codes = _BUILT_IN_FORMATS | custom
    styles = (codes.get(style.get("numFmtId"), "General") for style in root.iterfind("{*}cellXfs/{*}xf"))
    return {str(index): code for index, code in enumerate(styles) if code != "General"}


def _find_sheet_path(xlsx: ZipFile, sheet_name: str) -> str:
    query = "//*[local-name()='sheet'][@name=$name]/@*[local-name()='id']"
    relationship_id = _parse_part(xlsx, "xl/workbook.xml").xpath(query, name=sheet_name)[0]
    relationships = _parse_part(xlsx, "xl/_rels/workbook.xml.rels")
    target = next(each.get("Target") for each in relationships if each.get("Id") == relationship_id)
    path = f"xl/{target.removeprefix('/').removeprefix('xl/')}".casefold()
    return next(name for name in xlsx.namelist() if name.casefold() == path)


def _parse_part(xlsx: ZipFile, path: str) -> etree._Element:
    return etree.fromstring(xlsx.read(path), etree.XMLParser(resolve_entities=False))


def _parse_column_index(reference: str) -> int:
    """Return 27 for the cell reference `AB5`."""
    number = 0
    for letter in reference.rstrip("0123456789"):
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # The inherited hard limit is already lower.
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    try:
        result = read_sheets(sys.stdin.buffer.read(), *sys.argv[1:])
    except CalamineError as error:
        result = (
            TOO_LARGE_MESSAGE
            if "Cell limit exceeded" in str(error)
            else f"it is not a workbook that can be read ({error}). Save it as xlsx or CSV."
        )
    except MemoryError:
        result = TOO_LARGE_MESSAGE
    pickle.dump(result, sys.stdout.buffer)
