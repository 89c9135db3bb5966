"""Between an upload and the list reader: storing a file's table, and building requests from it again."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from functools import partial
from typing import Any, cast

from pydantic import BaseModel

from enrich.rules.runs.item_results import Json
from enrich.subjects import SUBJECTS, SubjectName
from tasks.console import uploads
from tasks.console.uploads import Upload
from tasks.operations.authorization import Principal
from tasks.runtime import Runtime
from workers.lists import column_mapping
from workers.lists.cells import dump_cell, load_cell
from workers.lists.headers import INPUT_HEADERS
from workers.lists.listing import BadList, Listing, TextStyle
from workers.lists.reader import FileOptions, build_listing
from workers.lists.table import detect_table

_SENTENCE_WITH_FLAG = re.compile(r"(?<=\.) (?:(?!\. ).)*? --[a-z].*")


class ListOptions(BaseModel):
    """What the user chose for one run of an upload. It is stored with the run."""

    fields: list[str]
    targets: dict[int, str] = {}
    """By column index, for the columns that are not detected: an input, a field, or "" to ignore it."""
    request_options: Json = {}
    row_limit: int | None = None


def store_file(
    runtime: Runtime, principal: Principal, subject: SubjectName, name: str, data: bytes, options: FileOptions
) -> str:
    """Return the upload's id. A table whose columns are ambiguous is stored, for the user to map."""
    principal.check_scopes(*SUBJECTS[subject].scopes)
    count_known = partial(column_mapping.count_known, SUBJECTS[subject], mapped=())
    with _replace_flag_advice("Use the options under “Sheet, encoding and header”."):
        table = detect_table(
            data, count_known, options.encoding, options.sheet, has_header=options.has_header
        )
        if not table.rows:
            raise BadList("it has a header and no rows.")
    rows = [row.cells for row in table.rows]
    items: list[Any] = []
    with suppress(BadList):
        items = build_listing(SUBJECTS[subject], table.columns, rows).items if subject == "people" else []
    layout = {"columns": table.columns, "style": asdict(table.style), "notes": table.notes}
    stored_rows = [[cast(object, dump_cell(cell)) for cell in row] for row in rows]
    return uploads.create_upload(runtime, principal, subject, name, layout, stored_rows, items)


def load_rows(runtime: Runtime, principal: Principal, upload: Upload, limit: int | None) -> list[list[str]]:
    """An erased person's row is blank."""
    blank_row = [""] * len(upload.layout["columns"])
    stored_rows: list[Any] = uploads.read_upload_rows(runtime, principal, upload.id, limit)
    return [list(map(load_cell, cells or blank_row)) for cells in stored_rows]


def map_rows(upload: Upload, rows: list[list[str]], options: ListOptions) -> Listing:
    subject = SUBJECTS[upload.subject]
    unrequested = set(subject.fields) - {*options.fields, *INPUT_HEADERS[subject.name]}
    # The zeros keep a column's number from matching a header that is a number.
    mapping = [
        f"{index + 1:09}={'' if target in unrequested else target}"
        for index, target in options.targets.items()
    ]
    with _replace_flag_advice("Choose what each column holds."):
        listing = build_listing(subject, upload.layout["columns"], rows, mapping, options.fields)
    return replace(listing, style=TextStyle(**upload.layout["style"]))


def load_listing(runtime: Runtime, principal: Principal, upload: Upload, options: ListOptions) -> Listing:
    return map_rows(upload, load_rows(runtime, principal, upload, options.row_limit), options)


def build_request(listing: Listing, options: ListOptions) -> Json:
    return {**options.request_options, "items": listing.items, "fields": options.fields}


def start_run(
    runtime: Runtime, principal: Principal, upload: Upload, options: ListOptions, cap_usd: str, key: str
) -> str:
    """Return the run's id. The same idempotency `key` starts only one run."""
    body = build_request(load_listing(runtime, principal, upload, options), options) | {
        "max_cost_usd": cap_usd
    }
    return uploads.start_upload_run(runtime, principal, upload.id, body, options.model_dump(), key).id


@contextmanager
def _replace_flag_advice(advice: str) -> Iterator[None]:
    """The reader's errors end with advice on command-line flags, which the console does not have."""
    try:
        yield
    except BadList as error:
        cause = _SENTENCE_WITH_FLAG.sub(lambda _: f" {advice}", error.detail)
        raise BadList(f"The list cannot be read: {cause}") from None
