"""A pilot from the command line."""

import shlex
from contextlib import closing

import typer

from config import load_settings
from enrich.contract import Request
from enrich.models.costs import Pilot, PilotArm
from enrich.subjects import DEFAULT_TENANT
from tasks.costs import pilot
from tasks.costs.pilot import PilotResult
from tasks.operations.authorization import get_local_principal
from workers.cli.connection import open_runtime
from workers.cli.errors import STOPPED
from workers.cli.execution.waiting import wait_for_run
from workers.cli.execution.worker_manager import WorkerManager
from workers.cli.output.accuracy_sheet import write_sheet
from workers.cli.output.destination import Destination
from workers.cli.output.estimate import format_rounded_dollars
from workers.cli.signals import defer_interrupts
from workers.cli.terminal import format_count, print_columns, print_message
from workers.lists.listing import Listing

REVIEWED_ROWS = 20


def run_and_report(
    request: Request,
    tenant_name: str,
    input_list: Listing,
    size: int,
    review: Destination | None,
    *,
    as_json: bool,
) -> None:
    pilot_result, signal = _execute_pilot(request, tenant_name, size)
    report = pilot_result.report
    if as_json:
        typer.echo(report.model_dump_json())
    else:
        _print_report(report, tenant_name)
    if review and pilot_result.sampled_values:
        with review.open_stream() as stream:
            write_sheet(stream, input_list, pilot_result.sampled_values, REVIEWED_ROWS)
        marks = shlex.quote(str(review.path))
        print_message(
            f"Write right or wrong in the last column of {marks}. Then run `enrich pilot --marks {marks}`."
        )
    if signal:
        raise typer.Exit(128 + signal)
    if report.compared < report.sampled:
        print_message(
            "The budget or the monthly cap ended the pilot early. Another one reuses what this one bought."
        )
        raise typer.Exit(STOPPED)


def _execute_pilot(request: Request, tenant_name: str, size: int) -> tuple[PilotResult, int | None]:
    settings = load_settings()
    with open_runtime(settings) as runtime:
        workers, principal = WorkerManager(runtime, settings), get_local_principal(runtime, tenant_name)
        workers.check_keys(request.subject.name)
        with defer_interrupts() as interrupts, closing(workers):

            def wait_for_trial_run(run_id: str) -> None:
                workers.ensure_worker(run_id, min(size, len(request.items)))
                wait_for_run(runtime, principal, workers, interrupts, run_id)

            tenant = principal.require(*request.subject.scopes)
            return pilot.run_pilot(runtime, tenant, request, size, wait_for_trial_run), interrupts.signal


def _print_report(report: Pilot, tenant: str) -> None:
    typer.echo(
        f"Compared {report.compared:,} of {format_count(report.sampled, 'sampled row')} "
        f"for {format_rounded_dollars(report.cost_usd)}, "
        f"of a budget of {format_rounded_dollars(report.budget_usd)}.\n"
    )
    if not report.compared:
        return
    headings = ["order", "coverage", "cost", "per field", "rejected", "failed", "median", "p95"]
    print_columns(headings, map(_format_cells, report.arms))
    if any(arm.guesses_names for arm in report.arms):
        typer.echo("* may settle a bare name with no check for namesakes, so some values may be wrong.")
    if any(arm.failed_calls for arm in report.arms):
        typer.echo("Failed calls lower an order's coverage. Run the pilot again to ask only those.")
    if best := report.recommended:
        choice = best.order if isinstance(best.order, str) else ",".join(best.order)
        flags = "" if report.subject == "company" else f" --subject {report.subject}"
        flags += "" if tenant == DEFAULT_TENANT else f" --tenant {tenant}"
        typer.echo(f"\nRecommended: {choice} ({', '.join(best.sources)})")
        typer.echo(f"Use it with `--order {choice}`, or keep it with `enrich order {choice}{flags}`.")


def _format_cells(arm: PilotArm) -> list[str]:
    def format_optional(value: object, form: str) -> str:
        return "-" if value is None else form.format(value)

    return [
        arm.name + " *" * arm.guesses_names,
        format_optional(arm.coverage, "{:.1%}"),
        format_rounded_dollars(arm.cost_usd),
        format_optional(arm.cost_per_field_usd, "${:.4f}"),
        format_optional(arm.rejection_rate, "{:.1%}"),
        str(arm.failed_calls),
        format_optional(arm.median_latency_s, "{:.2f} s"),
        format_optional(arm.p95_latency_s, "{:.2f} s"),
    ]
