"""One run from the command line: from a request to the exit status."""

import sys
from contextlib import closing

import typer

from config import load_settings
from enrich.contract import Request, Run
from enrich.rules.runs.scheduling import BATCH_SIZE
from enrich.subjects import DEFAULT_TENANT
from tasks.operations import runs, tenants
from tasks.operations.authorization import Principal, find_local_principal, get_local_principal
from tasks.runtime import Runtime
from workers.cli.connection import open_runtime
from workers.cli.errors import FAILED, STOPPED
from workers.cli.execution.waiting import wait_for_run
from workers.cli.execution.worker_manager import WorkerManager
from workers.cli.output import run_summary
from workers.cli.output.destination import Destination
from workers.cli.output.estimate import print_estimate
from workers.cli.output.results import write_result
from workers.cli.signals import defer_interrupts
from workers.cli.terminal import format_count, print_message
from workers.lists.listing import Listing


def show_estimate(request: Request, tenant: str, *, as_json: bool) -> None:
    """Write to stdout only, so that a dry run does not replace the real run's output file."""
    with open_runtime() as runtime:
        principal = find_local_principal(runtime, tenant)
        if principal is None and tenant != DEFAULT_TENANT:
            print_message(f"There is no tenant named {tenant}. This estimate is for a new one.")
        principal = principal or Principal.for_unsaved_tenant(tenant)
        estimate = runs.estimate_run(runtime, principal, request.subject.name, request)
    print_estimate(estimate, sys.stdout, as_json=as_json)


def start_detached(request: Request, tenant: str) -> None:
    settings = load_settings()
    with open_runtime(settings) as runtime:
        workers = WorkerManager(runtime, settings)
        if workers.is_fleet_up:
            workers.check_keys(request.subject.name, request.order)
        _, run = _start_run(runtime, tenant, request)
        typer.echo(run.id)
        if not workers.is_fleet_up:
            print_message(
                "No fleet is up to work on this run. It waits for `enrich up`, or until its deadline."
            )
        print_message(f"Follow it with `{run_summary.build_runs_command('show', run.id, tenant)}`.")


def enrich_and_wait(
    request: Request, tenant: str, input_list: Listing | None, destination: Destination
) -> None:
    settings = load_settings()
    with open_runtime(settings) as runtime:
        workers = WorkerManager(runtime, settings)
        workers.check_keys(request.subject.name, request.order)
        # The worker stops before the result is read, so that the bill includes the calls in flight.
        with defer_interrupts() as interrupts, closing(workers):
            principal, run = _start_run(runtime, tenant, request)
            if len(request.items) > BATCH_SIZE:
                print_message(f"Running {run.id} with {format_count(len(request.items), 'item')}.")
            try:
                workers.ensure_worker(run.id, len(request.items), request.concurrency)
                wait_for_run(runtime, principal, workers, interrupts, run.id)
            except Exception:
                cancel = run_summary.build_runs_command("cancel", run.id, tenant)
                print_message(
                    f"The run is still open, and goes on whenever a fleet is up. `{cancel}` ends it."
                )
                raise
        run = runs.get_run(runtime, principal, run.id, with_items=False)
        if run.state != "completed":
            destination = destination.avoid_overwrite(run.id)
        counts = write_result(runtime, principal, run, destination, input_list)
        budget = next(it for it in tenants.list_tenants(runtime, principal).tenants if it.name == tenant)
    if advice := run_summary.describe_next_step(run, budget):
        print_message(advice)
    if run.state != "completed":
        raise typer.Exit(128 + interrupts.signal if interrupts.signal else FAILED)
    if counts.has_only_failures:
        print_message("Every lookup failed.")
        raise typer.Exit(FAILED)
    raise typer.Exit(STOPPED if run.stopped_by else 0)


def _start_run(runtime: Runtime, tenant: str, request: Request) -> tuple[Principal, Run]:
    if tenant != DEFAULT_TENANT and find_local_principal(runtime, tenant) is None:
        print_message(f"{tenant} is a new tenant. It shares no data and no budget with any other.")
    principal = get_local_principal(runtime, tenant, create_tenant=True)
    run, is_resumed = runs.start_or_resume_run(runtime, principal, request)
    if is_resumed:
        print_message(f"Resuming {run.id}, the open run of this list. {run_summary.describe_spend(run)}")
    return principal, run
