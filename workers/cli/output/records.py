"""Connects to a tenant's tracked records, and prints them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import typer
from pydantic_core import to_json

from enrich.models.tracking import TrackedRecord
from tasks.operations.authorization import Principal
from tasks.runtime import Runtime
from tasks.tracking.records import settle_pending_records
from workers.cli.connection import connect_as
from workers.cli.terminal import print_columns
from workers.lists.listing import get_item_label


@contextmanager
def connect_and_catch_up(tenant: str) -> Iterator[tuple[Runtime, Principal]]:
    """Bring the records up to date even when no fleet is up, as after `enrich company --track`."""
    with connect_as(tenant) as (runtime, principal):
        settle_pending_records(runtime.db)
        yield runtime, principal


def print_json_lines(documents: Sequence[object]) -> None:
    for document in documents:
        typer.echo(to_json(document))


def print_records(records: Sequence[TrackedRecord]) -> None:
    rows = [
        (
            record.ref or f"(id {record.id})",
            record.state,
            get_item_label(record.item or {}),
            len(record.values),
            record.run or (f"{record.due_at:%Y-%m-%d}" if record.due_at else ""),
            ", ".join(sorted(set(record.error.reasons.values()))) if record.error else "",
        )
        for record in records
    ]
    print_columns(("ref", "state", "identity", "values", "due, or in run", "error"), rows)
