"""`enrich runs`."""

from typing import Annotated

import typer

from enrich.subjects import DEFAULT_TENANT
from workers.cli.options import Format, Output, Tenant
lazy from tasks.operations import runs
lazy from workers.cli.connection import connect_as, connect_to_database_as
lazy from workers.cli.output import run_summary
lazy from workers.cli.output.destination import validate_destination
lazy from workers.cli.output.results import write_result
lazy from workers.cli.terminal import print_columns, print_message

app = typer.Typer()
runs_app = typer.Typer(help="List, show, export and cancel runs.")
app.add_typer(runs_app, name="runs")

RunId = Annotated[str, typer.Argument(metavar="RUN", help="The run's id.")]
Limit = Annotated[int, typer.Option(min=1, max=10_000, metavar="N", help="How many of the latest to list.")]


@runs_app.callback(invoke_without_command=True)
def list_by_default(context: typer.Context, tenant: Tenant = DEFAULT_TENANT, limit: Limit = 20) -> None:
    if context.invoked_subcommand is None:
        list_runs(tenant, limit)
    else:
        context.default_map = {context.invoked_subcommand: {"tenant": tenant, "limit": limit}}


@runs_app.command("list")
def list_runs(tenant: Tenant = DEFAULT_TENANT, limit: Limit = 20) -> None:
    """List the latest runs, newest first."""

    with connect_to_database_as(tenant) as (runtime, principal):
        found = runs.list_runs(runtime, principal, limit).runs
    if not found:
        print_message(f"Tenant {tenant} has no runs.")
        return
    rows = [
        (
            run.id,
            f"{run.evaluated_at:%F %R}",
            run.subject,
            run.stopped_by if run.state == "completed" and run.stopped_by else run.state,
            f"{sum(run.counts.values()):,}",
            f"${run.cost_usd}",
        )
        for run in found
    ]
    print_columns(("run", "started (UTC)", "subject", "state", "items", "cost"), rows)


@runs_app.command("show")
def show_run(run_id: RunId, tenant: Tenant = DEFAULT_TENANT, format_name: Format = None) -> None:
    """Show a run's items and its bill, also while it goes on."""
    export_run(run_id, tenant, format_name or "table")


@runs_app.command("export")
def export_run(
    run_id: RunId, tenant: Tenant = DEFAULT_TENANT, format_name: Format = None, output: Output = None
) -> None:
    """Write all of a run's items, by default as CSV. It costs nothing."""

    destination = validate_destination(format_name, output, default="csv")
    with connect_to_database_as(tenant) as (runtime, principal):
        write_result(runtime, principal, runs.get_run(runtime, principal, run_id), destination)


@runs_app.command("cancel")
def cancel_run(run_id: RunId, tenant: Tenant = DEFAULT_TENANT) -> None:
    """Stop a run from buying anything more. What it has bought is kept."""

    with connect_as(tenant) as (runtime, principal):
        typer.echo(run_summary.format_outcome(runs.cancel_run(runtime, principal, run_id)))
