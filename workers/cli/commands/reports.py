"""`enrich report` and `enrich export`."""

from typing import Annotated, Literal

import typer

from enrich.subjects import DEFAULT_TENANT, SUBJECTS
from workers.cli.options import Output, SubjectArgument, Tenant
lazy from tasks.export import iterate_export_pages
lazy from workers.cli.connection import connect_to_database_as
lazy from workers.cli.output.destination import validate_destination
lazy from workers.cli.output.report import write_report
lazy from workers.reports.entity_export import build_table, format_json_lines

app = typer.Typer()

ReportFormat = Literal["table", "csv", "html", "summary"]


@app.command("report")
def show_report(
    run_id: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="Without it, a period: this month so far.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="WHEN", help="A day or a time in UTC, as in 2027-01-01.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="WHEN", help="A day is included.")] = None,
    format_name: Annotated[
        ReportFormat | None,
        typer.Option("--format", help="The name of an output file, such as report.html, also sets it."),
    ] = None,
    rows: Annotated[
        int | None,
        typer.Option(min=0, max=10_000, metavar="N", help="Rows to list: 5 in a table, 200 on a page."),
    ] = None,
    output: Output = None,
    tenant: Tenant = DEFAULT_TENANT,
) -> None:
    """Show where the money went: by month, segment, vendor, source, row and field. It costs nothing."""

    write_report(tenant, run_id, since, until, format_name, rows, output)


@app.command("export")
def export_entities(
    subject: SubjectArgument,
    output: Output = None,
    format_name: Annotated[
        Literal["csv", "xlsx", "jsonl"] | None,
        typer.Option("--format", help="The name of an output file also sets it. [default: csv]"),
    ] = None,
    tenant: Tenant = DEFAULT_TENANT,
) -> None:
    """Write every stored company or person, with the source and date of each value. It costs nothing."""
    destination = validate_destination(format_name, output, default="csv")
    if destination.format == "table":
        raise typer.BadParameter("expected a .csv, .xlsx or .jsonl file, or --format", param_hint="--output")
    with connect_to_database_as(tenant) as (runtime, principal):
        pages = iterate_export_pages(runtime, principal, subject)
        if destination.format == "jsonl":
            with destination.open_stream() as stream:
                stream.writelines(format_json_lines(pages))
        else:
            destination.write_table(*build_table(SUBJECTS[subject], pages))
