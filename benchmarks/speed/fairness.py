"""One tenant's small runs, alone and beside another tenant's 30 runs."""

import time
from collections.abc import Iterator
from itertools import count
from statistics import median

from benchmarks.speed.environment import BenchmarkEnvironment
from benchmarks.speed.figures import Figure, Target, require
from benchmarks.speed.tenant_client import TenantClient
from tests.support.deployment import Deployment
from tests.support.stack import wait_until

ROW_COUNT = 200
BACKGROUND_RUN_COUNT = 30
_LATENCY_S = 0.2
_BACKGROUND_WARM_UP_S = 2
_SINGLE_ITEM_COUNT = 3


def measure_fairness(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    yield from _measure_fleet(
        benchmark, benchmark.get_default_fleet(), "limits off", background_sizes=(1000, 100)
    )
    fleet = benchmark.start_limited_fleet(
        {"explorium": "50/second", "exa": "off", "parallel": "off", "hunter": "off"}
    )
    yield from _measure_fleet(benchmark, fleet, "Explorium at 50 a second", background_sizes=(1000, 100))


def _measure_fleet(
    benchmark: BenchmarkEnvironment, fleet: Deployment, limits: str, background_sizes: tuple[int, ...]
) -> Iterator[Figure]:
    """Runs of up to 100 items are interactive, so each background size fills different queues."""
    for vendor in ("explorium", "exa", "parallel", "hunter"):
        benchmark.sandbox.configure(vendor, latency_s=_LATENCY_S)
    alone_s = median(
        _time_run(benchmark, benchmark.create_tenant(fleet), ROW_COUNT)
        for _ in range(benchmark.options.repeats)
    )
    for background_size in background_sizes:
        run_times, item_times = [], []
        for _ in range(benchmark.options.repeats):
            run_times += _time_under_load(benchmark, fleet, background_size, [ROW_COUNT])
            item_times += _time_under_load(benchmark, fleet, background_size, [1] * _SINGLE_ITEM_COUNT)
        work = f"beside {BACKGROUND_RUN_COUNT} runs of {background_size:,}, {limits}"
        ratios = [seconds / alone_s for seconds in run_times]
        note = f"{median(run_times):.1f} s, and {alone_s:.1f} s alone"
        yield Figure(
            f"{ROW_COUNT} rows {work}", median(ratios), "times", Target("at most", 2.2), note, ratios
        )
        yield Figure(f"One item {work}: slowest", max(item_times), "s", Target("under", 3), "", item_times)


def _time_under_load(
    benchmark: BenchmarkEnvironment, fleet: Deployment, background_size: int, row_counts: list[int]
) -> list[float]:
    """Time one run for each of `row_counts`, each while another tenant has 30 runs open at its start."""
    other_tenant, starts, background_runs, times = (
        benchmark.create_tenant(fleet),
        count(ROW_COUNT, background_size),
        [],
        [],
    )
    for row_count in row_counts:
        background_runs = [run for run in map(other_tenant.client.run, background_runs) if not run.has_ended]
        lists = [
            benchmark.build_company_items(background_size, next(starts))
            for _ in range(BACKGROUND_RUN_COUNT - len(background_runs))
        ]
        background_runs += [other_tenant.client.company(rows) for rows in lists]
        time.sleep(_BACKGROUND_WARM_UP_S)
        require(
            not other_tenant.client.run(background_runs[-1]).has_ended,
            "the background runs ended before the timed run",
        )
        times.append(_time_run(benchmark, benchmark.create_tenant(fleet), row_count))
    for run in background_runs:
        other_tenant.client.cancel(run)
    wait_until(lambda: not other_tenant.caller.run_sql("SELECT FROM batches WHERE state = 'running'"))
    return times


def _time_run(benchmark: BenchmarkEnvironment, tenant: TenantClient, row_count: int) -> float:
    seconds, run = tenant.submit_and_wait(benchmark.build_company_items(row_count))
    tenant.load_checked_items(run)
    return seconds
