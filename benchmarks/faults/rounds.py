"""One round: submit the runs, inject the faults, wait for recovery, and collect the final state."""

import random
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, zip_longest

from benchmarks.faults.callers import Callers, SubmittedRun
from benchmarks.faults.checks import RoundState, find_violations
from benchmarks.faults.environment import FaultEnvironment
from benchmarks.faults.injector import FaultInjector
from benchmarks.faults.scenarios import Scenarios
from benchmarks.faults.workload import POISONED, Workload, add_scenario_specs, build_workload

_SUBMIT_INTERVAL_S = 0.25
_SMALL_RUN_INTERVAL_S = 0.4
_CALLER_THREAD_COUNT = 100
_OPEN_WORK_QUERIES = {
    "runs have not ended": "runs WHERE ended_at IS NULL",
    "batches are queued, leased or suspended": "batches WHERE state <> 'done'",
    "batches have an unreleased allocation": "batches WHERE allowed <> spent",
    "calls are reserved, with their lookups claimed": "calls WHERE state = 'reserved'",
    "provider jobs are open": "provider_jobs WHERE state IN ('submitting', 'submitted')",
    "results are not delivered": "deliveries WHERE state <> 'delivered'",
    "monthly totals differ from their calls": """monthly_spend m GROUP BY tenant
        HAVING sum(allowed) <> (SELECT coalesce(sum(cost), 0) FROM calls WHERE tenant = m.tenant)""",
}
_POST_RESUME_WAIT_S = 2
"""Time for a resumed process to attempt its writes, and for a sweep to notice a flushed Redis."""


@dataclass(frozen=True)
class RoundResult:
    round_state: RoundState
    violations: dict[str, list[str]]
    faults: Counter[str]
    duplicate_message_count: int
    poison_crash_count: int


def run_round(
    environment: FaultEnvironment,
    seed: int,
    number: int,
    items: int,
    *,
    skips_crashes: bool = False,
    has_full_leases: bool = False,
    outage_s: float = 0,
) -> RoundResult:
    """Run one round. With `has_full_leases`, the poison batch's leases are not expired early.

    Unless `outage_s` is 0, the scenarios follow, with outages of that duration.
    """
    rng = random.Random(f"{seed}/{number}")
    workload, injector = (
        build_workload(environment.sandbox.population, items, rng),
        FaultInjector(environment, rng),
    )
    if skips_crashes:
        workload.specs[:] = [spec for spec in workload.specs if spec.tenant != POISONED]
    if outage_s:
        add_scenario_specs(workload, environment.sandbox.population)
    environment.sandbox.reset()
    environment.failpoints.reset(is_duplicating=number % 2 == 0)
    callers, resumed_after_s = Callers(environment, f"round{number}", workload.monthly_caps), None
    with _expire_poison_leases(environment, None if has_full_leases else callers.names[POISONED]):
        with _submit_runs(callers, workload) as (submitted, stop_event):
            if not skips_crashes:
                injector.inject_all()
                injector.inject_final_fault(number)
            final_fault_at = time.monotonic()
            stop_event.set()
            sent = list(submitted)
            _wait_until_resumed(environment, callers.names[POISONED])
            resumed_at = time.monotonic()
        if not skips_crashes:
            resumed_after_s = max(resumed_at, *(it.accepted_at for it in sent)) - final_fault_at
        injector.wait_for_resume()
        time.sleep(0 if skips_crashes else _POST_RESUME_WAIT_S)
        environment.poll_until(lambda: not _count_open_work(environment), interval_s=0.5)
    scenarios = Scenarios(environment, callers, workload, outage_s)
    if outage_s:
        scenarios.inject_all()
        environment.poll_until(lambda: not _count_open_work(environment), interval_s=0.5)
    round_state = _collect_round_state(
        environment, callers, workload, [*submitted, *scenarios.submitted_runs], resumed_after_s
    )
    round_state = replace(round_state, finished_flood_share=scenarios.finished_flood_share)
    faults = injector.count_injected() + Counter(scenarios.injected)
    counts = (
        environment.failpoints.count_events("duplicated"),
        environment.failpoints.count_events("poisoned"),
    )
    return RoundResult(round_state, find_violations(round_state), faults, *counts)


@contextmanager
def _submit_runs(
    callers: Callers, workload: Workload
) -> Iterator[tuple[list[SubmittedRun], threading.Event]]:
    """Submit every planned run, with small runs between and after them until the event is set."""
    submitted: list[SubmittedRun] = []
    stop_event, small_specs = threading.Event(), workload.generate_small_specs()

    def submit_all(pool: ThreadPoolExecutor) -> None:
        calls = []
        for planned, small in zip_longest(workload.specs, small_specs):
            if planned is None and stop_event.is_set():
                break
            for spec in chain([planned] if planned else [], [] if stop_event.is_set() else [small]):
                submitted.append(SubmittedRun(spec))
                calls.append(pool.submit(callers.submit_run, submitted[-1]))
            stop_event.wait(_SUBMIT_INTERVAL_S if planned else _SMALL_RUN_INTERVAL_S)
        for call in calls:
            call.result()

    with ThreadPoolExecutor(_CALLER_THREAD_COUNT) as pool:
        submit_future = pool.submit(submit_all, pool)
        try:
            yield submitted, stop_event
        finally:
            stop_event.set()
        submit_future.result()


def _wait_until_resumed(environment: FaultEnvironment, poisoned: str) -> None:
    """Wait until every batch that is now queued or leased has been claimed again or has changed state."""
    sql = "SELECT id, generation FROM batches WHERE state IN ('queued', 'running') AND tenant <> :poisoned"
    pending_batches = set(environment.run_sql(sql, poisoned=poisoned))

    def has_resumed() -> bool:
        pending_batches.intersection_update(environment.run_sql(sql, poisoned=poisoned))
        return not pending_batches

    environment.poll_until(has_resumed, interval_s=0.25)


@contextmanager
def _expire_poison_leases(environment: FaultEnvironment, tenant: str | None) -> Iterator[None]:
    """Expire the poison batch's lease after each of its six crashes, which saves 90 seconds."""
    done = threading.Event()

    def expire_leases() -> None:
        crash_count = 0
        while tenant and not done.wait(0.2):
            previous_count, crash_count = crash_count, environment.failpoints.count_events("poisoned")
            if crash_count > previous_count:
                sql = "UPDATE batches SET due_at = now() WHERE tenant = :tenant AND state = 'running'"
                environment.run_sql(sql, tenant=tenant)

    with ThreadPoolExecutor(1) as pool:
        expiry_future = pool.submit(expire_leases)
        try:
            yield
        finally:
            done.set()
        expiry_future.result()


def _count_open_work(environment: FaultEnvironment) -> dict[str, int]:
    columns = ", ".join(
        f"(SELECT count(*) FROM (SELECT FROM {rows}) found)" for rows in _OPEN_WORK_QUERIES.values()
    )
    return {
        description: n
        for description, n in zip(
            _OPEN_WORK_QUERIES, environment.run_sql(f"SELECT {columns}")[0], strict=True
        )
        if n
    }


def _collect_round_state(
    environment: FaultEnvironment,
    callers: Callers,
    workload: Workload,
    submitted: Sequence[SubmittedRun],
    resumed_after_s: float | None,
) -> RoundState:
    for each in submitted:
        if each.run_id:
            callers.collect(each)
    tenants = list(callers.names.values())
    records = environment.run_sql(
        "SELECT id, record FROM entities WHERE tenant = ANY(:tenants)", tenants=tenants
    )
    runs = environment.run_sql("SELECT id FROM runs WHERE tenant = ANY(:tenants)", tenants=tenants)
    return RoundState(
        workload,
        submitted,
        environment.sandbox.bill(),
        {row.id: row.record for row in records},
        {row.id for row in runs},
        {tenant: callers.get_write_fingerprint(tenant) for tenant in callers.names},
        _count_open_work(environment),
        callers.errors,
        resumed_after_s,
    )
