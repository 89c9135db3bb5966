"""Finding the table in a file's rows: its delimiter, its header under any title, and its data."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, takewhile

from enrich.contract import MAX_ITEMS
from workers.lists.arguments import is_address
from workers.lists.formats import DELIMITERS, ONE_COLUMN, Row, read_delimited_rows
from workers.lists.listing import BadList

CountKnown = Callable[[Sequence[str]], int]
"""How many of a row's cells are known headers."""

TOP_ROWS = 30
"""How far down a header is looked for."""
_TITLE_CELLS = 2
"""A title, or a label and its value."""
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum|summe|gesamt", re.IGNORECASE)
_FIGURE = re.compile(r"[\d\W]+|Sum|Count|Avg")
_FOOTER = re.compile(
    r"copyright\W+(c\W+)?\d{4}|©|confidential(:| information| -)|(grand )?totals? ?(\(|(records|rows|count):)"
    r"|(report )?(generated|exported|printed|downloaded)( (by|on|at|from)\b|:)|page \d+ of \d"
    r"|\(?\d[\d,]* (records|rows)( \w+ed)?\W*$|end of report|applied filters:",
    re.IGNORECASE,
)
_DOTTED_HEADER = re.compile(r"[\w.]+\.(name|email|phone|id|city|company|website|domains?)", re.IGNORECASE)


def find_header(top: Sequence[Row], known: CountKnown) -> Row | None:
    """The first row of known headers, unless it is a title such as `Company` above a wider one."""
    header = None
    for row in top:
        if is_data(row):
            if header:
                break
        elif header is None:
            header = row if known(row.cells) else None
        elif (
            _count_filled_cells(header)
            <= _TITLE_CELLS
            < _count_filled_cells(row) + (_count_filled_cells(header) == 1)
        ):
            header = row if known(row.cells) >= known(header.cells) else header
    return header


def is_data(row: Row) -> bool:
    """No header is a link or an address, although `owner.email` has the form of a domain."""
    return any(is_address(cell) and not _DOTTED_HEADER.fullmatch(cell) for cell in map(str.strip, row.cells))


def find_unknown_header(top: Sequence[Row]) -> Row | None:
    """Return the widest row above the first that has an address. If none has one, return the first row."""
    above_data = list(takewhile(lambda row: not is_data(row), top))
    return top[0] if len(above_data) == len(top) else max(above_data, key=_count_filled_cells, default=None)


def find_footer(header: Row, rows: Sequence[Row]) -> Sequence[Row]:
    """Return the last rows if they are a report's notes, which have one cell each."""
    start = len(rows)
    while start > max(1, len(rows) - TOP_ROWS) and _count_filled_cells(rows[start - 1]) == 1:
        start -= 1
    for index in range(start, len(rows)):
        previous, row = rows[index - 1], rows[index]
        blank_count = row.line - previous.line - 1 - "".join(previous.cells).count("\n")
        # A report's title comes before the first line that is recognised as a note.
        candidates = rows[index : index + (3 if blank_count > 0 else 1)]
        has_note = any(_FOOTER.match("".join(each.cells).strip()) for each in candidates)
        if has_note or (blank_count > 1 and len(row.cells) == 1 < len(header.cells) == len(previous.cells)):
            return rows[index:]
    return []


def split_text(text: str, known: CountKnown) -> tuple[Iterator[Row], str]:
    """Return the rows and their delimiter: the one that gives the most known headers, or the widest rows."""

    def score_delimiter(delimiter: str) -> tuple[int, int]:
        top = _read_top_rows(text, delimiter)
        if header := find_header(top, known):
            return known(header.cells), len(header.cells)
        return 0, min((len(row.cells) for row in top), default=0)

    delimiter = max((ONE_COLUMN, *DELIMITERS), key=score_delimiter)
    header = find_header(_read_top_rows(text, delimiter), known)
    padded = bool(header and header.cells[1:] and all(cell.startswith(" ") for cell in header.cells[1:]))
    return read_delimited_rows(text, delimiter, padded=padded), "," if delimiter == ONE_COLUMN else delimiter


def is_total(cells: Sequence[str]) -> bool:
    """Whether a last row sums the others up. `Total` with no figure beside it may be the company."""
    label, *figures = [cell.strip() for cell in cells if cell.strip()] or [""]
    return bool(_TOTAL.fullmatch(label) and figures and all(map(_FIGURE.fullmatch, figures)))


def take_rows_within_limit[T](rows: Iterable[T]) -> list[T]:
    """Stop reading at the first row above the limit."""
    taken = list(islice(rows, MAX_ITEMS + 1))
    if len(taken) > MAX_ITEMS:
        raise BadList(f"it has more than {MAX_ITEMS:,} rows, the most that one run takes. Split it.")
    return taken


def align_rows(columns: list[str], rows: Sequence[Row]) -> tuple[list[str], list[Row]]:
    """Every row as long as the header, without the columns at the edges that have no name and no data."""
    if not rows:
        return columns, []
    usual = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    for row in rows:
        extra = row.cells[len(columns) :]
        if extra and (any(map(str.strip, extra)) or len(row.cells) > usual):
            raise BadList(
                f"line {row.line} has {len(row.cells)} cells under {len(columns)} headers, so they cannot "
                "be matched up. Put quotes around a cell that holds the separator."
            )
    for row in rows:
        row.cells.extend([""] * (len(columns) - len(row.cells)))
    used = [
        index
        for index, name in enumerate(columns)
        if name.strip() or any(row.cells[index].strip() for row in rows)
    ]
    span = slice(used[0], used[-1] + 1)
    return columns[span], [Row(row.line, row.cells[span]) for row in rows]


def _read_top_rows(text: str, delimiter: str) -> list[Row]:
    top: list[Row] = []
    # Under the wrong delimiter, quotes seem broken.
    with suppress(BadList):
        top.extend(islice(read_delimited_rows(text, delimiter), TOP_ROWS))
    return top


def _count_filled_cells(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)
