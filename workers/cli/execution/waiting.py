"""Waiting for a run to end, with a progress bar."""

import sys
import time

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_delay, wait_fixed

from enrich.contract import Run
from tasks.operations import runs
from tasks.operations.authorization import Principal
from tasks.operations.system import DATABASE_ERRORS
from tasks.run_queries import get_poll_delay_s
from tasks.runtime import Runtime
from workers.cli.execution.worker_manager import FLEET_LOG, WorkerManager
from workers.cli.signals import Interrupts
from workers.cli.terminal import create_console, print_message

DATABASE_RETRY_TIMEOUT_S = 900
"""Ending the command stops its workers, which may hold paid results that Postgres has not stored."""
STALL_NOTICE_S = 60
COLLECT_TIMEOUT_S = 10
"""How long to wait for a cancelled run's calls in flight. A worker still collects them afterwards."""
_WAIT_DESCRIPTIONS = {
    "outage": "{} to recover from an outage",
    "job": "a job at {}",
    "throttle": "the rate limit of {}",
    "budget": "budget that other batches hold",
    "shared_call": "another batch's call to {}",
    "price_probe": "the first call to {}, which shows its price",
}


def wait_for_run(
    runtime: Runtime, principal: Principal, workers: WorkerManager, interrupts: Interrupts, run_id: str
) -> None:
    """Return once the run has ended. An interrupt cancels it."""
    started = changed_at = time.monotonic()
    previous, has_reported_stall = None, False
    reported_outages: set[str | None] = set()
    with _create_progress_bar() as bar:
        task = bar.add_task("starting", total=None)
        while (
            not (run := _read_run(runtime, principal, interrupts, run_id)).has_ended and not interrupts.signal
        ):
            size = sum(run.counts.values())
            status = f"{describe_state(run)}, ${run.cost_usd}"
            for source in {it.source for it in run.waiting_for if it.reason == "outage"} - reported_outages:
                reported_outages.add(source)
                print_message(f"{source} is failing. The run waits for it before it uses the next source.")
            bar.update(task, description=status, total=size, completed=size - run.counts["pending"])
            if run != previous:
                previous, changed_at = run, time.monotonic()
            elif not has_reported_stall and time.monotonic() - changed_at > STALL_NOTICE_S:
                has_reported_stall = True
                _report_stall(runtime, run)
            workers.supervise_workers()
            time.sleep(get_poll_delay_s(time.monotonic() - started))
    if run.has_ended:
        return
    run = runs.cancel_run(runtime, principal, run_id)
    print_message("Cancelled: nothing more is bought. Collecting the calls in flight.")
    deadline = time.monotonic() + COLLECT_TIMEOUT_S
    while run.uncertain_usd and time.monotonic() < deadline and not interrupts.repeated:
        workers.supervise_workers()
        time.sleep(0.05)
        run = _read_run(runtime, principal, interrupts, run_id)


def describe_state(run: Run) -> str:
    """Return the run's state, with what it waits for if it is suspended."""
    waits = [_WAIT_DESCRIPTIONS[it.reason].format(it.source or "a vendor") for it in run.waiting_for]
    return f"waiting for {' and '.join(waits)}" if waits and run.state == "waiting" else run.state


def _report_stall(runtime: Runtime, run: Run) -> None:
    log = runtime.settings.home / FLEET_LOG
    cause = (
        f"It is {describe_state(run)}."
        if run.state == "waiting"
        else f"See `enrich doctor`, and the workers' log ({log} if a command started them)."
    )
    print_message(f"{run.id} has not moved for {STALL_NOTICE_S} s. {cause} Ctrl-C cancels it.")


def _create_progress_bar() -> Progress:
    return Progress(
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=create_console(sys.stderr),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    )


def _read_run(runtime: Runtime, principal: Principal, interrupts: Interrupts, run_id: str) -> Run:
    """Retry while Postgres is unavailable, unless the user interrupts."""

    def report_outage(state: RetryCallState) -> None:
        if state.attempt_number == 1:
            print_message(f"Postgres is unavailable. Retrying for up to {DATABASE_RETRY_TIMEOUT_S} s.")

    retrying = Retrying(
        retry=retry_if_exception(lambda error: isinstance(error, DATABASE_ERRORS) and not interrupts.signal),
        stop=stop_after_delay(DATABASE_RETRY_TIMEOUT_S),
        wait=wait_fixed(0.25),
        before_sleep=report_outage,
        reraise=True,
    )
    return retrying(runs.get_run, runtime, principal, run_id, with_items=False)
