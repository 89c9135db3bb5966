"""Whether time and memory stay flat as the list and the store grow."""

import time
from collections.abc import Iterator, Sequence
from statistics import median

from benchmarks.speed import large_store, memory, plans
from benchmarks.speed.environment import BenchmarkEnvironment
from benchmarks.speed.figures import Figure, Target, build_median_figure
from benchmarks.speed.memory import Peak
from benchmarks.speed.tenant_client import TenantClient
from tests.support.stack import wait_until

SHORT_RUN_SIZE, LONG_RUN_SIZE, ENTITY_COUNT = 10_000, 100_000, 1_000_000
TIME_RATIO_TARGET = Target("at most", 1.3)
MEMORY_RATIO_TARGET = Target("at most", 1.1)
_TRACKED_RECORD_COUNT = 200


class _Runs:
    """Runs of one tenant, each on companies that no earlier one had."""

    def __init__(self, benchmark: BenchmarkEnvironment, tenant: TenantClient) -> None:
        self._benchmark, self._tenant, self.next_index = benchmark, tenant, 0

    def measure_runs(self, size: int, repeats: int) -> tuple[list[float], Peak]:
        """Return each run's milliseconds per item, and the peak memory."""
        benchmark, fleet, times = self._benchmark, self._tenant.deployment.fleet, []
        assert fleet is not None
        with memory.watch_memory(fleet, benchmark.servers) as peak:
            for _ in range(repeats):
                benchmark.reset_vendors()
                times.append(
                    1000 / self._tenant.enrich(benchmark.build_company_items(size, self.next_index)).rate
                )
                self.next_index += size
        return times, peak


def measure_growth(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    options, tenant = benchmark.options, benchmark.create_tenant(benchmark.start_fleet())
    short, long, entities = (
        options.scale_size(SHORT_RUN_SIZE, 200),
        options.scale_size(LONG_RUN_SIZE, 2000),
        options.scale_size(ENTITY_COUNT, 20_000),
    )
    runs = _Runs(benchmark, tenant)
    reference_times, reference_peak = runs.measure_runs(short, options.repeats)
    yield build_median_figure(f"{short:,} items, empty store: time an item", reference_times, "ms")

    long_run_times, peak = runs.measure_runs(long, 1)
    yield _build_ratio_figure(f"{long:,} against {short:,} items", long_run_times, reference_times, "one run")
    note = f"peaks of {peak.workers / 1e6:.0f} and {reference_peak.workers / 1e6:.0f} MB"
    ratio = peak.workers / reference_peak.workers
    yield Figure(
        f"{long:,} against {short:,} items: workers' memory", ratio, "times", MEMORY_RATIO_TARGET, note
    )

    url = tenant.deployment.env["ENRICH_DATABASE_URL"]
    tenant.enrich(benchmark.build_company_items(_TRACKED_RECORD_COUNT), track=True)
    wait_until(lambda: not tenant.caller.run_sql("SELECT 1 FROM tracked_runs"))
    started = time.monotonic()
    added = large_store.fill_store(url, tenant.name, entities)
    note = f"{sum(added.values()):,} rows filled in {time.monotonic() - started:.0f} s"
    large_store.vacuum_tables(url, added)
    large_store_times, large_store_peak = runs.measure_runs(short, options.repeats)
    yield _build_ratio_figure(
        f"{entities:,} entities against an empty store", large_store_times, reference_times, note
    )
    fleet_peak_gb = max(it.fleet for it in (reference_peak, peak, large_store_peak)) / 1e9
    yield Figure(
        "The whole fleet's peak memory", fleet_peak_gb, "GB", Target("under", 1.5), "with Postgres and Valkey"
    )

    benchmark.stop_processes()
    yield from plans.check_query_plans(
        tenant, benchmark.build_company_items(1000, runs.next_index), [*added, "items"]
    )


def _build_ratio_figure(
    work: str, times: Sequence[float], reference_times: Sequence[float], note: str
) -> Figure:
    return build_median_figure(
        f"{work}: time an item",
        [it / median(reference_times) for it in times],
        "times",
        TIME_RATIO_TARGET,
        note,
    )
