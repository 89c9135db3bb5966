"""`enrich pilot` and `enrich order`."""

from pathlib import Path
from typing import Annotated

import typer

from enrich.subjects import DEFAULT_TENANT, SUBJECTS, SubjectName
from workers.cli.commands.enrich import Encoding, Fields, File, Map, NoHeader, Preset, Sheet
from workers.cli.options import (
    MaxFieldCost,
    Tenant,
    build_request,
    parse_max_field_costs,
    parse_order,
    split_list_options,
)
lazy from enrich.errors import EnrichError
lazy from tasks.operations import source_orders
lazy from workers.cli.connection import connect_as
lazy from workers.cli.execution.pilot import run_and_report
lazy from workers.cli.list_input import read_listing
lazy from workers.cli.output.accuracy_sheet import print_accuracy
lazy from workers.cli.output.destination import validate_destination
lazy from workers.lists.reader import FileOptions

MAX_SAMPLE = 5000

app = typer.Typer()

Subject = Annotated[SubjectName, typer.Option(help="What the list holds.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Order = Annotated[
    str | None,
    typer.Option(metavar="ORDER", help="cheapest, default, or sources as in hunter.company,exa.resolve."),
]


@app.command("pilot")
def run_pilot(
    file: File = None,
    subject: Subject = "company",
    sample: Annotated[int, typer.Option(min=1, max=MAX_SAMPLE, metavar="N", help="Rows to try.")] = 200,
    budget: Annotated[
        str | None,
        typer.Option(
            metavar="USD", help="A hard cap for the whole pilot. [default: ENRICH_MAX_COST_USD, 25]"
        ),
    ] = None,
    preset: Preset = None,
    fields: Fields = None,
    max_field_cost: MaxFieldCost = None,
    order: Order = None,
    review: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a CSV of values to mark right or wrong.")
    ] = None,
    marks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Only report accuracy from that CSV, once marked.")
    ] = None,
    mapping: Map = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    no_header: NoHeader = False,
    tenant: Tenant = DEFAULT_TENANT,
    as_json: AsJson = False,
) -> None:
    """Compare the waterfall with each single provider, on a sample of a list.

    Each result is paid for once and stays cached for the real run. No fact is stored. --order adds an order
    of your own to the comparison.
    """

    if (file is None) == (marks is None):
        raise typer.BadParameter("Give either --file, to run a pilot, or --marks, to read a marked sheet.")
    if marks:
        print_accuracy(marks, encoding, as_json=as_json)
        return
    if review and (review.exists() or review.suffix.lower() != ".csv"):
        raise typer.BadParameter("--review: name a new .csv file. One that exists may hold marks.")
    listing = read_listing(
        SUBJECTS[subject], (), file, FileOptions(mapping or (), encoding, sheet, not no_header)
    )
    options = {
        "preset": preset,
        "fields": split_list_options(fields),
        "max_cost_usd": budget,
        "max_field_cost_usd": parse_max_field_costs(max_field_cost),
        "order": parse_order(order),
    }
    request = build_request(subject, listing.items, options, "budget")
    try:
        destination = validate_destination("csv", review) if review else None
    except EnrichError as error:
        detail = error.detail.replace("--output", "--review")
        raise EnrichError(error.code, detail) from None

    run_and_report(request, tenant, listing, sample, destination, as_json=as_json)


@app.command("order")
def show_or_set_order(
    order: Annotated[str | None, typer.Argument(metavar="[ORDER]", show_default=False)] = None,
    subject: Annotated[SubjectName, typer.Option(help="Whose sources to order.")] = "company",
    tenant: Tenant = DEFAULT_TENANT,
    as_json: AsJson = False,
) -> None:
    """Show or set the order of sources for a tenant's requests that name none.

    ORDER is cheapest, default, or sources as in hunter.company,exa.resolve.
    """

    choice = parse_order(order)
    if choice == []:
        raise typer.BadParameter("Name at least one source, or give cheapest or default.")
    with connect_as(tenant) as (runtime, principal):
        if choice is None:
            current = source_orders.get_order(runtime, principal, subject)
        else:
            current = source_orders.set_order(runtime, principal, subject, {"order": choice})
    name = current.order if isinstance(current.order, str) else "your order"
    typer.echo(current.model_dump_json() if as_json else f"{name}: {', '.join(current.sources)}")
