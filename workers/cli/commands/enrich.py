"""`enrich company` and `enrich people`."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from enrich.rules.fields import select_fields
from enrich.subjects import COMPANY, DEFAULT_TENANT, PEOPLE, Subject
from workers.cli.options import (
    Format,
    MaxFieldCost,
    Output,
    Tenant,
    build_request,
    parse_max_field_costs,
    parse_order,
    split_list_options,
)
lazy from enrich.models.ai import AI_PREFIX
lazy from tasks.ai.operations import add_input_fields
lazy from workers.cli.connection import connect_as
lazy from workers.cli.execution import run
lazy from workers.cli.list_input import read_listing
lazy from workers.cli.output.destination import validate_destination
lazy from workers.cli.terminal import print_message
lazy from workers.lists.reader import FileOptions
lazy from workers.lists.workbooks.workbook_writer import check_cell_lengths

app = typer.Typer()

_UNITS_S = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}


def parse_duration_s(duration: str) -> float:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd]?)", duration.strip())
    if not found:
        raise typer.BadParameter("write it as 90s, 15m, 2h or 1d")
    return float(found[1]) * _UNITS_S[found[2]]


Inputs = Annotated[list[str] | None, typer.Argument(metavar="INPUT", show_default=False)]
File = Annotated[
    Path | None,
    typer.Option(
        "--file", "-f", metavar="FILE", help="A list: CSV, TSV, xlsx, JSON or JSON Lines. - is stdin."
    ),
]
Map = Annotated[
    list[str] | None,
    typer.Option(
        "--map", metavar="COLUMN=INPUT", help="What a column holds, as in Firm=name. Firm= ignores it."
    ),
]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="The file's encoding, such as cp1252. [default: detected]")
]
Fill = Annotated[
    bool,
    typer.Option("--fill", help="Write values into the list's blank cells. Filled cells are not bought."),
]
ChangedOnly = Annotated[
    bool, typer.Option("--changed-only", help="With --fill, write only the rows that gained a value.")
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The workbook's sheet to read.")]
NoHeader = Annotated[bool, typer.Option("--no-header", help="The file's first row is data.")]
Preset = Annotated[Literal["basic", "standard"] | None, typer.Option(help="Which fields. [default: basic]")]
Fields = Annotated[list[str] | None, typer.Option(metavar="A,B", help="These fields, in place of a preset.")]
Refresh = Annotated[Literal["missing", "stale"], typer.Option(help="stale also buys old values again.")]
MaxCost = Annotated[
    str | None, typer.Option(metavar="USD", help="A hard cap for the run. [default: ENRICH_MAX_COST_USD, 25]")
]
Deadline = Annotated[
    float | None,
    typer.Option(
        parser=parse_duration_s, metavar="TIME", help="Buy nothing after 90s, 15m or 2h. [default: 24h]"
    ),
]
Concurrency = Annotated[int | None, typer.Option(metavar="N", help="Batches of 100 that run at once.")]
Order = Annotated[
    str | None,
    typer.Option(metavar="A,B|cheapest", help="The sources to ask, in order. [default: the tenant's order]"),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Estimate the cost. Nothing is bought or written.")]
Track = Annotated[bool, typer.Option("--track", help="Also keep the rows as tracked records, by their ref.")]
Detach = Annotated[bool, typer.Option("--detach", help="Print the run's id, and do not wait for it.")]


def _add_command(subject: Subject, summary: str, inputs_are: str) -> None:
    standard = select_fields(subject.name, "standard")
    fields = (
        f"Basic fields: {', '.join(subject.basic)}. "
        f"Standard adds: {', '.join(name for name in standard if name not in subject.basic)}. "
        f"Only with --fields: {', '.join(name for name in subject.fields if name not in standard)}."
    )

    @app.command(subject.name, help=f"{summary}\n\nEach INPUT is {inputs_are}.\n\n{fields}")
    def enrich_subject(
        inputs: Inputs = None,
        file: File = None,
        mapping: Map = None,
        encoding: Encoding = None,
        sheet: Sheet = None,
        no_header: NoHeader = False,
        fill: Fill = False,
        changed_only: ChangedOnly = False,
        preset: Preset = None,
        fields: Fields = None,
        refresh: Refresh = "missing",
        max_cost: MaxCost = None,
        max_field_cost: MaxFieldCost = None,
        deadline: Deadline = None,
        concurrency: Concurrency = None,
        order: Order = None,
        track: Track = False,
        tenant: Tenant = DEFAULT_TENANT,
        format_name: Format = None,
        output: Output = None,
        detach: Detach = False,
        dry_run: DryRun = False,
    ) -> None:

        if detach and (output or format_name):
            raise typer.BadParameter("--detach writes no result. `enrich runs export` does, later.")
        if dry_run and output:
            print_message(f"--dry-run writes nothing to {output}.")
        if changed_only and not fill:
            raise typer.BadParameter("--changed-only requires --fill.")
        destination = validate_destination(format_name, output, file, default="csv" if fill else "table")
        fill_fields: tuple[str, ...] = ()
        if fill:
            if file is None or destination.format == "table":
                raise typer.BadParameter("--fill requires --file, and writes csv, xlsx or jsonl.")
            destination = replace(destination, fill="changed_rows" if changed_only else "all_rows")
            selection = {"preset": preset, "fields": split_list_options(fields)}
            fill_fields = build_request(subject.name, [{}], selection).selected_fields
            if any(name.startswith(AI_PREFIX) for name in fill_fields):
                with connect_as(tenant) as (runtime, principal):
                    fill_fields = add_input_fields(runtime, principal, subject.name, fill_fields)
        how = FileOptions(mapping or (), encoding, sheet, not no_header, fill_fields)
        listing = read_listing(subject, inputs or (), file, how)
        if destination.format == "xlsx":
            check_cell_lengths(listing.rows)
        options = {
            "preset": preset,
            "fields": split_list_options(fields),
            "refresh": refresh,
            "max_cost_usd": max_cost,
            "max_field_cost_usd": parse_max_field_costs(max_field_cost),
            "deadline_s": deadline,
            "concurrency": concurrency,
            "order": parse_order(order),
            "track": track,
        }
        request = build_request(subject.name, listing.items, options)

        if dry_run:
            run.show_estimate(request, tenant, as_json=format_name == "jsonl")
        elif detach:
            run.start_detached(request, tenant)
        else:
            run.enrich_and_wait(request, tenant, listing, destination)


_add_command(COMPANY, "Enrich companies.", "a domain, a URL, a LinkedIn page, an email address or a name")
_add_command(
    PEOPLE,
    "Enrich people.",
    'an email address, a LinkedIn profile, or a name as in "Ada Moss at example.com"',
)
