"""The workers behind a command that waits for a run: a running fleet's, or a temporary one of its own."""

import math
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress

from celery import current_app

from config import Settings
from config.vendors import get_key_variable
from enrich.contract import Order
from enrich.errors import EnrichError
from enrich.rules.runs.scheduling import BATCH_SIZE
from enrich.subjects import SubjectName
from providers.registry import SOURCES
from tasks import queues
from tasks.fleet_status import clear_sweep_status, get_sweep_age_s, get_worker_sources
from tasks.operations import runs
from tasks.operations.authorization import OPERATOR
from tasks.queues import BROKER_ERRORS
from tasks.runtime import Runtime
from workers.cli.output.run_summary import build_runs_command, describe_spend
from workers.cli.terminal import print_message
from workers.local.processes.fleet import Fleet, open_fleet
lazy from tasks.maintenance.sweeper import run_sweep

FLEET_LOG = "fleet.log"
_MAX_SWEEP_AGE_S = 4
"""A fleet with beat sweeps every second, so an older sweep means that none is running."""
_SUPERVISE_INTERVAL_S = 0.2
_SWEEP_TIMEOUT_S = 2
_INSPECT_TIMEOUT_S = 1.0
_MAX_LOG_BYTES = 5_000_000
_QUEUES = {queues.INTERACTIVE, queues.BACKFILL, queues.MAINTENANCE}


class WorkerManager:
    """Call `supervise_workers` while waiting. `configured` is the settings as the user gave them."""

    def __init__(self, runtime: Runtime, configured: Settings) -> None:
        self._runtime, self._configured = runtime, configured
        self._own_fleet: Fleet | None = None
        self._stack = ExitStack()
        self._run_id, self._process_count = "", 1
        self._fleet_keys: list[str] = []
        self._supervised_at = self._swept_at = -math.inf
        self._inspected_at = time.monotonic()
        self._has_reported_missing_keys = False
        # On the user's own servers a worker may run without beat, and then records no sweep.
        self.is_fleet_up = self._has_recent_sweep() or bool(configured.redis_url and _has_workers())

    def check_keys(self, subject: SubjectName, order: Order | None = None) -> None:
        """Refuse a run that no source could work on, and give a hint if only free ones can."""
        if self.is_fleet_up:
            if not self._wait_for_sweep():
                self._runtime.callable_sources = ()
                return
            self._runtime.callable_sources = get_worker_sources(self._runtime)
        sources = order if isinstance(order, list) else self._runtime.catalog.get_order(subject)
        usable = [name for name in sources if name in self._runtime.callable_sources]
        self._fleet_keys = list_key_variables(usable) if self.is_fleet_up else []
        if list_key_variables(usable) or not list_key_variables(sources):
            return
        where = " where the running fleet starts, and restart it" if self.is_fleet_up else ""
        advice = f"Set at least one of {', '.join(list_key_variables(sources))}{where}."
        if not usable:
            raise EnrichError(
                "invalid_request", f"No vendor key is set. {advice} `enrich demo` runs without any."
            )
        print_message(f"No vendor key is set, so only free sources are asked. {advice}")

    def ensure_worker(self, run_id: str, item_count: int, concurrency: int | None = None) -> None:
        """Start a worker unless one is up, with a process for each batch that can run at once."""
        batch_count = min(math.ceil(item_count / BATCH_SIZE), concurrency or self._configured.concurrency)
        self._run_id, self._process_count = run_id, min(batch_count, self._configured.worker_processes)
        if not (self.is_fleet_up or self._own_fleet):
            self._start_worker()

    def supervise_workers(self) -> None:
        """Raise if this command's own worker cannot run."""
        if self._own_fleet:
            self._own_fleet.raise_if_failed()
        if time.monotonic() - self._supervised_at < _SUPERVISE_INTERVAL_S:
            return
        self._supervised_at = time.monotonic()
        with suppress(*BROKER_ERRORS):
            age_s = get_sweep_age_s(self._runtime)
            if self._own_fleet or age_s > _SWEEP_TIMEOUT_S:
                self._request_sweep(age_s)
            if not self._own_fleet and age_s >= _MAX_SWEEP_AGE_S:
                self._replace_stopped_fleet()

    def close(self) -> None:
        """Stop this command's own worker, which first collects the calls that it has sent."""
        self._stack.close()

    def _has_recent_sweep(self) -> bool:
        return get_sweep_age_s(self._runtime) < _MAX_SWEEP_AGE_S

    def _wait_for_sweep(self) -> bool:
        """Return False if the workers are too busy to sweep."""
        deadline = time.monotonic() + _MAX_SWEEP_AGE_S
        while not (has_swept := self._has_recent_sweep()) and time.monotonic() < deadline:
            self._request_sweep(math.inf)
            time.sleep(0.05)
        return has_swept

    def _request_sweep(self, age_s: float) -> None:
        """Sweeps poll vendors' jobs and resume suspended batches. Sending them here saves a beat process."""
        waited_s = time.monotonic() - self._swept_at
        if waited_s >= _SWEEP_TIMEOUT_S or age_s < waited_s:
            self._swept_at = time.monotonic()
            queue = queues.PERIODIC_QUEUES[run_sweep.name]
            self._runtime.redis.delete(queue)  # As beat does, replace a sweep that is still waiting.
            current_app.send_task(run_sweep.name, queue=queue, ignore_result=True)

    def _replace_stopped_fleet(self) -> None:
        if time.monotonic() - self._inspected_at < _MAX_SWEEP_AGE_S:
            return
        has_workers, self._inspected_at = _has_workers(), time.monotonic()
        if has_workers:
            return
        if set(self._fleet_keys) <= set(list_key_variables(self._runtime.catalog.with_keys)):
            print_message("The fleet that was up has stopped. Starting a worker for the rest of the run.")
            self._start_worker()
        elif not self._has_reported_missing_keys:
            self._has_reported_missing_keys = True
            print_message(
                "The fleet that was up has stopped, and it had vendor keys that are not set here. "
                "The run goes on when the fleet is back; Ctrl-C cancels it."
            )

    def _start_worker(self) -> None:
        for tenant, open_runs in runs.list_open_runs(self._runtime, OPERATOR).items():
            print_message(
                *(
                    f"This command's worker also continues the open run {run.id}. {describe_spend(run)} "
                    f"`{build_runs_command('cancel', run.id, tenant)}` ends it."
                    for run in open_runs
                    if run.id != self._run_id
                )
            )
        log = self._configured.home / FLEET_LOG
        with suppress(FileNotFoundError):
            if log.stat().st_size > _MAX_LOG_BYTES:
                log.replace(log.with_suffix(".old"))
        self._stack.callback(clear_sweep_status, self._runtime)
        settings = self._configured.model_copy(
            update={
                "worker_processes": self._process_count,
                "reserved_processes": 0,
                "temporary_worker": True,
            }
        )
        self._own_fleet = self._stack.enter_context(open_fleet(settings, only=["worker"], log=log))
        self.is_fleet_up = False


def _has_workers() -> bool:
    """Return True if running workers cover every queue. They reply even while all processes are busy."""
    replies = current_app.control.inspect(timeout=_INSPECT_TIMEOUT_S).active_queues() or {}
    return {queue["name"] for its_queues in replies.values() for queue in its_queues} >= _QUEUES


def list_key_variables(sources: Iterable[str]) -> list[str]:
    """The variables that hold these sources' keys."""
    vendors = [SOURCES[name].endpoint.vendor for name in sources if name in SOURCES]
    return list(dict.fromkeys(get_key_variable(vendor.name) for vendor in vendors if vendor.needs_key))
