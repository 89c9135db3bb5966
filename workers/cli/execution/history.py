"""Reading every page of a listing, and applying every row of a sheet."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import redirect_stdout
from pathlib import Path

import typer

from enrich.errors import EnrichError
from enrich.models.history import ChangePage, CorrectionPage, ReviewPage
from workers.cli.errors import BAD_INPUT
from workers.cli.output.destination import Destination
from workers.cli.output.history_sheets import CorrectionRow, DecisionRow
from workers.cli.terminal import format_count, print_columns, print_message
from workers.lists.listing import BadList

_MAX_ERRORS_SHOWN = 20


def iterate_pages[P: (ChangePage, CorrectionPage, ReviewPage)](
    get_page: Callable[[str], P], cursor: str = ""
) -> Iterator[P]:
    """The first page is read at once, so that an invalid query fails before any output."""

    def iterate_pages(page: P) -> Iterator[P]:
        yield page
        while page.next_cursor and getattr(page, "has_more", True):
            yield (page := get_page(page.next_cursor))

    return iterate_pages(get_page(cursor))


def write_listing(destination: Destination, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    if destination.format == "table":
        with destination.open_stream() as stream, redirect_stdout(stream):
            print_columns(columns, rows)
    else:
        destination.write_table(columns, rows)


def read_sheet[R](file: Path, parse: Callable[[bytes], list[R]]) -> list[R]:
    try:
        return parse(file.read_bytes())
    except BadList as error:
        raise BadList(f"{file}: {error.detail}") from None


def apply_rows[R: (CorrectionRow, DecisionRow)](
    rows: Sequence[R], apply_row: Callable[[R], None], noun: str
) -> None:
    """An invalid row fails no other, and makes the exit status 2."""
    errors = []
    for row in rows:
        try:
            apply_row(row)
        except EnrichError as error:
            errors.append(f"Line {row.line}: {error.detail}")
    print_message(
        *errors[:_MAX_ERRORS_SHOWN],
        f"Applied {format_count(len(rows) - len(errors), noun)}, {len(errors):,} invalid.",
    )
    if errors:
        raise typer.Exit(BAD_INPUT)
