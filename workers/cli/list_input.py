"""Reading the list that a command is given."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

from enrich.subjects import Subject
from workers.cli.terminal import format_count, print_message, sanitize_text
from workers.lists.arguments import parse_arguments
from workers.lists.fill import describe_field_columns
from workers.lists.listing import BadList, Listing
from workers.lists.reader import FileOptions, read_list

_LIST_NAME = re.compile(r"[^:]*\.(csv|tsv|txt|xlsx?|jsonl?|ndjson)", re.IGNORECASE)


def read_listing(subject: Subject, inputs: Sequence[str], file: Path | None, options: FileOptions) -> Listing:
    """The file's rows, and then the inputs typed on the command line."""
    for text in inputs:
        if text == "-" or _LIST_NAME.fullmatch(text):
            raise BadList(f"{text!r} looks like a file. Give it as --file {sanitize_text(text)}.")
    if file is None:
        if not inputs:
            raise BadList("There is nothing to enrich. Give at least one INPUT, or a list with --file.")
        return parse_arguments(subject, inputs)
    name, data = ("stdin", sys.stdin.buffer.read()) if str(file) == "-" else (file, file.read_bytes())
    try:
        input_list = read_list(subject, data, options)
    except BadList as error:
        raise BadList(f"{sanitize_text(name)}: {error.detail}") from None
    encoding = f" ({input_list.style.encoding})" if input_list.style.encoding else ""
    print_message(
        f"Read {format_count(len(input_list.rows), 'row')} from {name}{encoding}: {input_list.reading}."
    )
    print_message(*describe_field_columns(input_list, options.fill_fields))
    return input_list.concatenate(parse_arguments(subject, inputs)) if inputs else input_list
