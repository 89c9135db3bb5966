"""`enrich doctor`, `enrich info` and the operator tools."""

import json
from dataclasses import asdict
from datetime import UTC
from typing import Annotated

import typer

from enrich.subjects import DEFAULT_TENANT
from workers.cli.options import Format, Output, Tenant
lazy from config import load_settings
lazy from enrich.errors import EnrichError
lazy from enrich.models.admin import UnknownCall
lazy from tasks.operations import recovery, runs, tenants
lazy from tasks.operations.authorization import OPERATOR
lazy from workers.cli.connection import connect_as, open_runtime
lazy from workers.cli.execution.run import enrich_and_wait, start_detached
lazy from workers.cli.output.destination import validate_destination
lazy from workers.cli.terminal import format_count, print_columns, print_message, sanitize_text
lazy from workers.doctor.runner import run_checks
lazy from workers.local.processes.fleet_discovery import locate_fleet

app = typer.Typer()
breakers = typer.Typer(help="See and reset the breakers that hold calls back.", no_args_is_help=True)
calls = typer.Typer(help="List, release and settle calls of unknown outcome.", no_args_is_help=True)
cache = typer.Typer(help="Drop cached vendor results.", no_args_is_help=True)
app.add_typer(breakers, name="breakers")
app.add_typer(calls, name="calls")
app.add_typer(cache, name="cache")

CallIds = Annotated[
    list[int] | None, typer.Argument(metavar="[CALL]...", min=1, max=2**63 - 1, show_default=False)
]
OfTenant = Annotated[str | None, typer.Option("--tenant", metavar="NAME", help="Only this tenant's calls.")]
OfSource = Annotated[str | None, typer.Option("--source", metavar="NAME", help="Only this source's calls.")]
OfRun = Annotated[str | None, typer.Option("--run", metavar="RUN", help="Only this run's calls.")]
All = Annotated[bool, typer.Option("--all", help="Every such call, of every tenant.")]


@app.command("info")
def print_info() -> None:
    """Print the running fleet's URLs as JSON. They hold passwords."""

    typer.echo(json.dumps(asdict(locate_fleet(load_settings())), indent=2))


@app.command("doctor")
def run_doctor(as_json: Annotated[bool, typer.Option("--json", help="One finding a line.")] = False) -> None:
    """Report problems and how to fix them. Free. Exits 1 on a fault."""

    colours, has_fault = {"ok": "green", "warning": "yellow", "fault": "red"}, False
    for check_result in run_checks():
        has_fault |= check_result.level == "fault"
        if as_json:
            typer.echo(json.dumps(asdict(check_result)))
            continue
        level = typer.style(f"{check_result.level:<8}", colours[check_result.level])
        typer.echo(f"{level}{check_result.topic:<16}{sanitize_text(check_result.detail)}")
        if check_result.remedy:
            typer.echo(f"{'':<24}{sanitize_text(check_result.remedy)}")
    raise typer.Exit(int(has_fault))


@app.command("retry")
def retry_run(
    run_id: Annotated[str, typer.Argument(metavar="RUN", help="A run that has ended.")],
    max_cost: Annotated[
        str | None, typer.Option(metavar="USD", help="A hard cap for the new run. [default: as the first]")
    ] = None,
    tenant: Tenant = DEFAULT_TENANT,
    format_name: Format = None,
    output: Output = None,
    detach: Annotated[
        bool, typer.Option("--detach", help="Print the new run's id, and do not wait.")
    ] = False,
) -> None:
    """Start a new run for only the failed and skipped fields of a run."""

    if detach and (output or format_name):
        raise typer.BadParameter("--detach writes no result. `enrich runs export` does, later.")
    destination = validate_destination(format_name, output)
    with connect_as(tenant) as (runtime, principal):
        request = runs.build_retry_request(runtime, principal, run_id, {"max_cost_usd": max_cost})
        if detach:
            start_detached(request, tenant)
        else:
            enrich_and_wait(request, tenant, None, destination)


@app.command("webhook-secret")
def print_webhook_secret(
    tenant: Tenant = DEFAULT_TENANT,
    rotate: Annotated[bool, typer.Option("--rotate", help="Replace it with a new secret first.")] = False,
) -> None:
    """Print the secret that signs a tenant's callbacks."""

    with connect_as(tenant) as (runtime, principal):
        operation = tenants.rotate_webhook_secret if rotate else tenants.get_webhook_secret
        typer.echo(operation(runtime, principal).secret)


@breakers.command("list")
def list_breakers() -> None:
    """List the open breakers. Each belongs to one key at one vendor."""

    with open_runtime() as runtime:
        open_breakers = recovery.list_breakers(runtime, OPERATOR).breakers
    if not open_breakers:
        print_message("No breaker is open.")
        return
    rows = [(it.account, it.failure, f"{it.since:%F %T}", f"{it.next_probe:%F %T}") for it in open_breakers]
    print_columns(("account", "failure", "since (UTC)", "next probe (UTC)"), rows)


@breakers.command("reset")
def reset_breakers(
    name: Annotated[str, typer.Argument(metavar="VENDOR", help="A vendor, or one account.")],
) -> None:
    """Close a breaker now, without waiting for its next probe."""

    with open_runtime() as runtime:
        closed = [it.account for it in recovery.reset_breakers(runtime, OPERATOR, name).breakers]
    print_message(f"Closed {', '.join(closed)}." if closed else f"No breaker of {name} is open.")


@calls.command("list")
def list_calls(
    tenant: OfTenant = None,
    source: OfSource = None,
    run: OfRun = None,
    limit: Annotated[int, typer.Option(min=1, max=10**6, metavar="N", help="How many to list.")] = 100,
) -> None:
    """List the calls that may or may not have been billed, newest first."""

    with open_runtime() as runtime:
        query = {"tenant": tenant, "source": source, "run": run, "limit": limit}
        found = recovery.list_calls(runtime, OPERATOR, query)
    if not found.calls:
        print_message("There is no such call of unknown outcome.")
        return
    rows = [
        (
            *(call.id, call.state, call.tenant, call.run_id, call.position, call.source),
            *(f"{call.sent_at.astimezone(UTC):%F %T}", call.detail or "", f"${call.cost_usd}"),
        )
        for call in found.calls
    ]
    print_columns(("call", "state", "tenant", "run", "item", "source", "sent (UTC)", "cause", "cost"), rows)
    if found.has_more:
        print_message("There are more. Raise --limit to see them.")


@calls.command("release")
def release_calls(
    ids: CallIds = None,
    tenant: OfTenant = None,
    source: OfSource = None,
    run: OfRun = None,
    every: All = False,
) -> None:
    """Allow the lookups to be sent again, at the risk of paying twice. Their cost stays counted."""

    selection = {"ids": ids, "tenant": tenant, "source": source, "run": run, "all": every}
    with open_runtime() as runtime:
        released = recovery.release_calls(runtime, OPERATOR, selection).calls
    _report_calls("Released", released, "stays counted as uncertain", ids)


@calls.command("settle")
def settle_calls(
    billed: Annotated[bool, typer.Option("--billed/--not-billed", help="What the vendor's invoice says.")],
    ids: CallIds = None,
    tenant: OfTenant = None,
    source: OfSource = None,
    run: OfRun = None,
    every: All = False,
) -> None:
    """Record permanently whether the calls were billed. Their lookups may then be sent again."""

    selection = {"ids": ids, "tenant": tenant, "source": source, "run": run, "all": every}
    with open_runtime() as runtime:
        settled = recovery.settle_calls(runtime, OPERATOR, {**selection, "billed": billed}).calls
    _report_calls("Settled", settled, "counts as billed" if billed else "no longer counts", ids)


@cache.command("clear")
def clear_cache(
    source: Annotated[str, typer.Option(metavar="NAME", help="A source, such as hunter.company.")],
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Only results from this day or time in UTC on.")
    ] = None,
    misses_only: Annotated[bool, typer.Option("--misses-only", help="Keep the hits.")] = False,
    tenant: Tenant = DEFAULT_TENANT,
) -> None:
    """Drop a source's cached results, so that later runs pay for them again. Stored facts stay."""
    with connect_as(tenant) as (runtime, principal):
        body = {"source": source, "since": since, "misses_only": misses_only}
        cleared = recovery.clear_cache(runtime, principal, body)
    print_message(f"Dropped {format_count(cleared.count, 'cached result')} of {source}.")


def _report_calls(done: str, changed: list[UnknownCall], their_cost: str, named: list[int] | None) -> None:

    if changed:
        total = sum(call.cost_usd for call in changed)
        print_message(f"{done} {format_count(len(changed), 'call')}. ${total} {their_cost}.")
        print_message("`enrich retry RUN` asks again for what a run lacks.")
    if missed := sorted(set(named or ()) - {call.id for call in changed}):
        raise EnrichError("not_found", f"Not found, or decided already: {', '.join(map(str, missed))}.")
    if not changed:
        print_message("There is no such call of unknown outcome.")
