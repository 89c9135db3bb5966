"""Writing to a terminal. Text from users and vendors is never markup, and never an escape sequence."""

import re
import sys
from collections.abc import Iterable, Sequence
from io import TextIOWrapper
from itertools import zip_longest
from typing import TextIO

import typer
from rich.cells import cell_len, set_cell_size
lazy from rich.console import Console

# Controls, lone surrogates, and the marks that reorder or hide what follows them.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u200e\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def sanitize_text(text: object) -> str:
    """Collapse the text to one line, and replace control characters."""
    return _UNPRINTABLE.sub("\ufffd", " ".join(str(text).split()))


def create_console(stream: TextIO, width: int | None = None) -> Console:
    _replace_unencodable(stream)
    return Console(file=stream, width=width, markup=False, emoji=False, highlight=False)


def print_message(*lines: str) -> None:
    """Print to stderr. Only results go to stdout."""
    for line in lines:
        print(sanitize_text(line), file=sys.stderr, flush=True)


def format_count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def print_columns(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table without wrapping, so that ids can be copied and searched."""
    cells = [headings, *([sanitize_text(cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip_longest(*cells, fillvalue="")]
    _replace_unencodable(sys.stdout)
    for index, row in enumerate(cells):
        line = "  ".join(map(set_cell_size, row, widths, strict=False))
        typer.secho(line.rstrip(), bold=index == 0, file=sys.stdout)


def _replace_unencodable(stream: TextIO) -> None:
    """Show a character that the terminal's encoding lacks as `?`."""
    if isinstance(stream, TextIOWrapper):
        stream.reconfigure(errors="replace")
