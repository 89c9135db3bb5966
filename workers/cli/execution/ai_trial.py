"""`enrich ai-fields try`: run a sample, and print its results and the list's price."""

from contextlib import closing

import typer

from config import load_settings
from enrich.contract import Request
from enrich.models.ai import AiTrial
from tasks.ai import trials
from tasks.operations import runs
from tasks.operations.authorization import get_local_principal
from workers.cli.connection import open_runtime
from workers.cli.execution.waiting import wait_for_run
from workers.cli.execution.worker_manager import WorkerManager
from workers.cli.signals import defer_interrupts
from workers.cli.terminal import format_count, print_columns
from workers.lists.listing import BadList, Listing, quote_cells


def run_trial(
    request: Request, tenant: str, input_list: Listing, sample_size: int, expected_column: str | None
) -> AiTrial:
    (name,) = request.selected_fields
    expected_values = _read_expected_values(input_list, name, expected_column)
    positions, settings = trials.select_sample(len(request.items), sample_size), load_settings()
    sample = request.model_copy(update={"items": [request.items[position] for position in positions]})
    with open_runtime(settings) as runtime:
        principal, workers = get_local_principal(runtime, tenant), WorkerManager(runtime, settings)
        with defer_interrupts() as interrupts, closing(workers):
            run = runs.start_run(runtime, principal, request.subject.name, sample)
            workers.ensure_worker(run.id, len(positions))
            wait_for_run(runtime, principal, workers, interrupts, run.id)
        interrupts.exit_if_any()
        return trials.summarize_trial(runtime, principal, request, run.id, positions, expected_values)


def print_trial(trial: AiTrial, input_list: Listing) -> None:
    rows = [
        (
            input_list.get_label(row.position),
            "" if row.value is None else row.value,
            f"{row.state} ({row.reason})" if row.reason else row.state,
            *([] if trial.accuracy is None else [row.expected or "", "wrong" * (row.is_correct is False)]),
        )
        for row in trial.rows
    ]
    print_columns(("input", "value", "state", *([] if trial.accuracy is None else ["expected", ""])), rows)
    typer.echo(f"\nThe sample of {format_count(len(rows), 'row')} cost ${trial.cost_usd}.")
    if trial.accuracy is not None:
        scored = [row.is_correct for row in trial.rows if row.is_correct is not None]
        typer.echo(f"Accuracy: {trial.accuracy:.0%} ({sum(scored)} of {len(scored)}).")
    if trial.list_model_usd is not None:
        typer.echo(
            f"The model costs about ${trial.list_model_usd} for all {format_count(trial.list_size, 'row')}."
        )
    typer.echo(f"The rest of the list costs about ${trial.remaining_usd}, including its inputs.")


def _read_expected_values(input_list: Listing, field_name: str, column: str | None) -> list[str] | None:
    """Without `column`, use the one that is named after the field, if there is one."""
    names = [column.strip().casefold()] if column else [field_name, field_name.removeprefix("ai.")]
    for index, header in enumerate(input_list.columns):
        if header.strip().casefold() in names:
            return [row[index] for row in input_list.rows]
    if column:
        raise BadList(f"--expected {column!r} is not one of the columns: {quote_cells(input_list.columns)}.")
    return None
