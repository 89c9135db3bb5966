"""Writes a run's items in the requested format, and then its cost."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TextIO

from config import Settings
from enrich.contract import Item, Run
from enrich.errors import EnrichError
from tasks.database_runtime import DatabaseRuntime
from tasks.operations import runs
from tasks.operations.authorization import Principal
from workers.cli.output import item_table, run_summary
from workers.cli.output.destination import Destination
from workers.cli.output.run_summary import ItemCounts
from workers.cli.terminal import create_console, format_count, print_message
from workers.lists.fill import FilledTable
from workers.lists.listing import Listing, TextStyle
from workers.lists.result_table import build_result_table
from workers.lists.writer import escape_json_line

_FILE_WIDTH = 200


def write_result(
    runtime: DatabaseRuntime,
    principal: Principal,
    run: Run,
    destination: Destination,
    input_list: Listing | None = None,
) -> ItemCounts:
    """The input list is available only to the command that started the run."""
    counts = ItemCounts()
    items = counts.count_items(runs.iterate_items(runtime, principal, run.id))
    try:
        if input_list and destination.fill:
            _write_filled_list(destination, FilledTable(input_list, run.fields), items, input_list.style)
        elif destination.format in ("csv", "xlsx"):
            columns, rows = build_result_table(run.fields, items, input_list)
            destination.write_table(columns, rows, input_list.style if input_list else None)
        else:
            with destination.open_stream() as stream:
                if destination.format == "table":
                    write_table(stream, run, items, counts, input_list)
                else:
                    stream.writelines(map(format_json_line, items))
    except BrokenPipeError:
        raise
    except OSError as error:
        command = run_summary.build_runs_command("export", run.id, principal.require().name)
        raise EnrichError(
            "unavailable",
            f"Cannot write {destination.path or 'the result'}: {error.strerror}. "
            f"Nothing is lost: `{command}` gives it again.",
        ) from None
    if destination.path:
        print_message(f"Wrote {destination.path}.")
    if destination.path or destination.format != "table":
        print_message(run_summary.format_outcome(run), *run_summary.format_cost_lines(run, counts))
    print_message(*run_summary.format_failure_lines(counts), *_build_image_note(runtime.settings, counts))
    return counts


def _write_filled_list(
    destination: Destination, table: FilledTable, items: Iterable[Item], style: TextStyle
) -> None:
    rows = table.iterate_rows(items, changed_only=destination.fill == "changed_rows")
    destination.write_table(table.columns, rows, style)
    print_message(
        f"Filled {format_count(table.filled_cell_count, 'cell')} in "
        f"{format_count(table.changed_row_count, 'row')}."
    )


def format_json_line(item: Item) -> str:
    return escape_json_line(item.model_dump_json(exclude_unset=True))


def write_table(
    stream: TextIO, run: Run, items: Iterator[Item], counts: ItemCounts, input_list: Listing | None
) -> None:
    console = create_console(stream, None if stream is sys.stdout else _FILE_WIDTH)
    size = sum(run.counts.values())
    item_table.print_items(
        console, run.fields, label_items(islice(items, item_table.MAX_LINES), input_list), size
    )
    deque(items, maxlen=0)  # The rest are only counted.
    if size > item_table.MAX_CARDS:
        item_table.print_field_states(console, counts)
    console.print(
        run_summary.format_outcome(run), *run_summary.format_cost_lines(run, counts), sep="\n", soft_wrap=True
    )


def label_items(items: Iterable[Item], input_list: Listing | None) -> list[item_table.LabelledItem]:
    return [
        (input_list.get_label(at) if input_list else item.ref or f"row {at + 1}", item)
        for at, item in enumerate(items)
    ]


def _build_image_note(settings: Settings, counts: ItemCounts) -> Iterator[str]:
    if counts.has_images:
        address = settings.public_url or settings.api_url
        yield f"Logo and avatar URLs are served by `enrich up`, at {address}."
