"""Writing a report to the terminal or to a file."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from enrich.errors import EnrichError
from enrich.models.report import FieldRow, Report
from enrich.rules.report.retry_advice import get_retry_advice
from tasks.operations.reports import Reporter, open_report
from workers.cli.connection import connect_as
from workers.cli.output.destination import validate_destination
from workers.cli.terminal import create_console, format_count, sanitize_text
from workers.reports import export, formatting
from workers.reports.export import render_csv_chunks
from workers.reports.formatting import format_credits, format_exact_dollars, format_percent
from workers.reports.summary import format_summary_csv

DEFAULT_ROWS = 5

_FORMATS = {"": "table", ".txt": "table", ".csv": "csv", ".html": "html", ".htm": "html"}
_UNBOUNDED_WIDTH = 10_000
_FILE_WIDTH = 140
_MAX_RESULT_WIDTH = 100


def write_report(
    tenant: str,
    run_id: str | None,
    since: str | None,
    until: str | None,
    format_name: str | None,
    rows: int | None,
    output: Path | None,
) -> None:
    if run_id is not None and (since or until):
        raise EnrichError("invalid_request", "Give a run or a period (--since, --until), not both.")
    format_name = format_name or _FORMATS.get(output.suffix.lower() if output else "")
    if format_name is None:
        cause = (
            "its name does not say which format to write. Name a .csv, .html or .txt file, or add --format"
        )
        raise EnrichError("invalid_request", f"--output {output}: {cause}.")
    # HTML is written like CSV: in UTF-8, regardless of the terminal's encoding.
    destination = validate_destination("table" if format_name == "table" else "csv", output)
    with connect_as(tenant) as (runtime, principal):
        reporter = open_report(runtime, principal, run_id, since, until)
        with destination.open_stream() as stream:
            _write_format(stream, reporter, format_name, rows)


def _write_format(stream: TextIO, reporter: Reporter, format_name: str, rows: int | None) -> None:
    if format_name == "csv":
        stream.writelines(render_csv_chunks(reporter.iterate_field_rows()))
    elif format_name == "summary":
        stream.write(format_summary_csv(reporter.summarize_spend()))
    elif format_name == "html":
        stream.writelines(
            export.render_html_chunks(*reporter.build_summary(export.DEFAULT_ROWS if rows is None else rows))
        )
    else:
        print_report(stream, *reporter.build_summary(DEFAULT_ROWS if rows is None else rows))


def print_report(stream: TextIO, report: Report, rows: Sequence[Sequence[FieldRow]]) -> None:
    """The totals come last, so that they stay on screen."""
    console = create_console(stream, None if stream is sys.stdout and stream.isatty() else _FILE_WIDTH)
    for lines in rows:
        _print_row(console, lines, with_run=report.run is None)
    if rows and (omitted_count := report.rows - len(rows)):
        hint = (
            f"Not shown: {format_count(omitted_count, 'more row')}. "
            "--rows shows more, and --format csv all.\n"
        )
        console.print(Text(hint, "dim"))
    console.print(
        Text(formatting.format_title(report), "bold"), formatting.format_extent(report), "", sep="\n"
    )
    # Unbounded width, because a number must never be truncated.
    _print_totals(create_console(stream, _UNBOUNDED_WIDTH), report)
    for note in report.notes:
        console.print(Text(note, "yellow"))


def _print_totals(console: Console, report: Report) -> None:
    _print_table(
        console,
        ("field", "requested", "usable", "accepted", "spent", "per accepted"),
        [
            (it.field, it.requested, it.usable, it.accepted, *map(format_exact_dollars, money))
            for it in report.fields
            for money in [(it.cost_usd, it.cost_per_accepted_usd)]
        ],
    )
    reasons = [(reason, number, get_retry_advice(reason)) for reason, number in report.reasons.items()]
    _print_table(console, ("unresolved", "fields", "worth retrying"), reasons, ends_in_words=True)
    _print_table(
        console,
        ("source", "asked", "accepted", "no match", "wrong", "failed", "cached", "spent"),
        [
            (
                it.source,
                it.asked,
                it.accepted,
                *map(format_percent, rates),
                it.failed,
                it.cached,
                format_exact_dollars(it.cost_usd),
            )
            for it in report.sources
            for rates in [(it.no_match_rate, it.wrong_entity_rate)]
        ],
    )
    vendors = [
        (
            it.vendor,
            it.calls,
            format_exact_dollars(it.cost_usd),
            format_exact_dollars(it.uncertain_usd),
            format_credits(it.credits),
        )
        for it in report.vendors
    ]
    _print_table(console, ("vendor", "lookups", "spent", "uncertain", "credits"), vendors)
    for heading, rows in formatting.list_splits(report).items():
        _print_table(console, (heading, "lookups", "spent"), rows)
    _print_table(console, ("in total", "", ""), formatting.list_headlines(report), ends_in_words=True)


def _print_table(
    console: Console,
    headings: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    ends_in_words: bool = False,
) -> None:
    table = Table(box=None, pad_edge=False)
    for index, heading in enumerate(headings):
        is_words = index == 0 or (ends_in_words and index == len(headings) - 1)
        table.add_column(heading, justify="left" if is_words else "right")
    for row in rows:
        table.add_row(*(Text(f"{cell:,}" if isinstance(cell, int) else sanitize_text(cell)) for cell in row))
    if table.rows:
        console.print(table, "")


def _print_row(console: Console, lines: Sequence[FieldRow], *, with_run: bool) -> None:
    first = lines[0]
    where = (first.run if with_run else "", f"row {first.row}", first.input, first.ref)
    console.print(Text("  ".join(map(sanitize_text, filter(None, where))), "bold"))
    grid = Table.grid(padding=(0, 2))
    for _ in range(3):
        grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for line in lines:
        outcome = Text(sanitize_text(line.result))
        outcome.truncate(_MAX_RESULT_WIDTH, overflow="ellipsis")
        details = [
            outcome,
            Text(_format_unresolved(line), "yellow"),
            *(Text(it, "dim") for it in _format_lineage(line)),
        ]
        grid.add_row(
            line.field,
            line.state,
            format_exact_dollars(line.cost_usd),
            Text("\n").join(filter(None, details)),
        )
    console.print(Padding(grid, (0, 0, 1, 2), expand=False))


def _format_unresolved(row: FieldRow) -> str:
    wait = row.retry_not_before and f"not before {row.retry_not_before[:10]}"
    return _join_parts(row.reason, row.retry and f"retry {row.retry}", wait)


def _format_lineage(line: FieldRow) -> list[str]:
    source = line.source and f"from {line.source} {line.source_date[:10]}"
    rule = line.acceptance_rule and f"matched by {line.acceptance_rule}"
    order = line.tried and f"order: {line.source_order}"
    return [
        _join_parts(source, rule, line.cache_decision, line.verification),
        _join_parts(line.tried and f"tried {line.tried}", order),
    ]


def _join_parts(*parts: str) -> str:
    return sanitize_text("; ".join(filter(None, parts)))
