"""The sheet on which a person marks a pilot's values right or wrong."""

import csv
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from enrich.rules.costs.pilot_scoring import Mark, compute_accuracy_by_source
from enrich.rules.fields import get_field
from workers.cli.terminal import print_columns, sanitize_text
from workers.lists import formats, table_detection
from workers.lists.cells import escape_formula
from workers.lists.formats import Row
from workers.lists.headers import normalize_header
from workers.lists.listing import BadList, Listing

if TYPE_CHECKING:
    from tasks.costs.pilot import SampledValue

_REQUIRED_COLUMNS = ("source", "mark")
_MARKS: dict[str, Mark] = {
    "": "unmarked",
    **dict.fromkeys(("right", "yes", "y", "true", "1", "correct"), "right"),
    **dict.fromkeys(("wrong", "no", "n", "false", "0", "incorrect"), "wrong"),
}


def write_sheet(
    stream: TextIO, input_list: Listing, sampled_values: Sequence[SampledValue], rows: int
) -> None:
    """Every value that any source gave for the first `rows` of the sample that got one."""
    writer = csv.writer(stream)
    writer.writerow(["row", "input", "field", "value", "source", "mark"])
    for position, values in islice(groupby(sampled_values, lambda each: each.position), rows):
        for each in values:
            value = get_field(each.field).format_value(each.fact.value)
            cells = [position + 1, input_list.get_label(position), each.field, value, each.fact.source, ""]
            writer.writerow(escape_formula(str(cell)) for cell in cells)


def print_accuracy(path: Path, encoding: str | None, *, as_json: bool) -> None:
    try:
        accuracies = compute_accuracy_by_source(read_marks(path.read_bytes(), encoding))
        if not any(each.accuracy is not None for each in accuracies):
            raise BadList("nothing is marked. Write right or wrong in the column `mark`.")
    except BadList as error:
        raise BadList(f"{sanitize_text(path)}: {error.detail}") from None
    if as_json:
        print(*(each.model_dump_json() for each in accuracies), sep="\n")
        return
    print_columns(
        ["source", "right", "wrong", "unmarked", "accuracy", "95% interval"],
        (
            [each.source, each.right, each.wrong, each.unmarked]
            + (
                [f"{each.accuracy:.1%}", "{:.0%} to {:.0%}".format(*each.interval)]
                if each.interval
                else ["-"] * 2
            )
            for each in accuracies
        ),
    )


def read_marks(data: bytes, encoding: str | None) -> Iterator[tuple[str, Mark]]:
    """Parse the marks from a saved sheet: CSV with any separator or a workbook, with rows in any order."""
    rows = _read_rows(data, encoding)
    header = next((row for row in rows if _count_required_columns(row.cells) == len(_REQUIRED_COLUMNS)), None)
    if header is None:
        raise BadList("it has no columns `source` and `mark`. `enrich pilot --review FILE` writes the sheet.")
    column_indexes = [
        [normalize_header(cell) for cell in header.cells].index(name) for name in _REQUIRED_COLUMNS
    ]
    for row in rows:
        source, mark = (row.cells[at].strip() if at < len(row.cells) else "" for at in column_indexes)
        if mark.lower() not in _MARKS:
            raise BadList(
                f"line {row.line} is marked {sanitize_text(mark)[:40]!r}. Write right or wrong, or nothing."
            )
        if source:
            yield source, _MARKS[mark.lower()]
        elif mark:
            raise BadList(f"line {row.line} has a mark and no source.")


def _count_required_columns(cells: Sequence[str]) -> int:
    return len(set(map(normalize_header, cells)).intersection(_REQUIRED_COLUMNS))


def _read_rows(data: bytes, encoding: str | None) -> Iterator[Row]:
    if not formats.is_workbook(data):
        text = formats.decode(data, encoding or formats.detect_encoding(data))
        return table_detection.split_text(text, _count_required_columns)[0]
    sheets = formats.read_workbook(data, None).values()
    return iter(
        max(
            sheets,
            key=lambda rows: max((_count_required_columns(row.cells) for row in rows), default=0),
            default=[],
        )
    )
