"""One item over HTTP, from submit to result: on an idle fleet, and during a backfill."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from math import ceil
from statistics import median

from benchmarks.speed.environment import BenchmarkEnvironment
from benchmarks.speed.figures import Figure, Target, build_median_figure, require
from benchmarks.speed.tenant_client import TenantClient, check_values
from enrich.contract import CompanyItem, Run
from tests.support.deployment import Deployment

BACKFILL_ITEMS = 50_000
_SAMPLES_PER_REPEAT = 15
_MS_PER_S = 1000

Probe = tuple[float, Run]


def measure_single_item(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    fleet, count = (
        benchmark.get_default_fleet(),
        benchmark.options.scale_size(_SAMPLES_PER_REPEAT * benchmark.options.repeats, 5),
    )
    for latency_s, items in (
        (0.2, benchmark.build_company_items(ceil(count / 3))),
        (0, benchmark.build_company_items(count)),
    ):
        benchmark.reset_vendors(latency_s)
        tenant, overheads = benchmark.create_tenant(fleet), []
        for item in items:
            before = benchmark.sandbox.tally()
            seconds, run = _time_single_item(tenant, item)
            # An item's requests follow one another.
            overheads.append((seconds - tenant.check_bill(run, before) * latency_s) * _MS_PER_S)
            tenant.load_checked_items(run)
        work = f"One item, uncached, {latency_s * _MS_PER_S:.0f} ms: median above the vendors' time"
        yield build_median_figure(work, overheads, "ms", Target("under", 150))
    before = benchmark.sandbox.tally()
    times = [_time_single_item(tenant, item)[0] * _MS_PER_S for item in items]
    require(benchmark.sandbox.tally() == before, "a cached item called a vendor")
    yield build_median_figure("One item, cached: median", times, "ms", Target("under", 60), "no vendor call")


def measure_during_backfill(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    scale = benchmark.options.scale
    yield from _probe_backfill(
        benchmark, benchmark.get_default_fleet(), "off", interval_s=0.4, duration_s=max(3, 30 * scale)
    )
    # Longer than the minute that fills Explorium's window, and slow enough to fit its limit twice over.
    yield from _probe_backfill(
        benchmark, benchmark.start_limited_fleet(), "on", interval_s=1.2, duration_s=max(6, 80 * scale)
    )


def _time_single_item(tenant: TenantClient, item: CompanyItem) -> Probe:
    """The values come with the run, so its end is the result."""
    return tenant.submit_and_wait([item], include_values=True)


def _probe_backfill(
    benchmark: BenchmarkEnvironment, fleet: Deployment, limits: str, interval_s: float, duration_s: float
) -> Iterator[Figure]:
    """Probes follow a fixed schedule, so a stall counts against every probe during it."""
    if limits == "off":
        benchmark.reset_vendors()
    tenant, size = benchmark.create_tenant(fleet), benchmark.options.scale_size(BACKFILL_ITEMS, 1000)
    items, (known, *unknown) = (
        benchmark.build_company_items(size),
        benchmark.build_company_items(ceil(duration_s / interval_s) + 1, size),
    )
    tenant.enrich([known])
    before = benchmark.sandbox.tally()
    probes: dict[str, list[Future[Probe]]] = {"uncached": [], "cached": []}
    with ThreadPoolExecutor(2 * len(unknown) + 1) as pool:
        backfill = pool.submit(tenant.client.company, items)
        for item in unknown:
            for kind, given in (("uncached", item), ("cached", known)):
                probes[kind].append(pool.submit(_time_single_item, tenant, given))
                time.sleep(interval_s / 2)
            if backfill.done() and tenant.client.run(backfill.result()).has_ended:
                break
    results = {kind: [probe.result() for probe in futures] for kind, futures in probes.items()}
    require(not any(run.cost_usd for _, run in results["cached"]), "a cached item was paid for")
    uncached_runs = [run for _, run in results["uncached"]]
    ended = tenant.cancel_and_check_bill(backfill.result(), before, uncached_runs)
    require(ended.cost_usd, "the backfill had not begun")
    check_values(
        benchmark.sandbox, "company", (item for run in uncached_runs for item in tenant.client.items(run))
    )
    done = size - ended.counts["cancelled"]
    for kind, timed in results.items():
        times = [seconds * _MS_PER_S for seconds, _ in timed]
        yield Figure(
            f"One item, {kind}, during {size:,} with limits {limits}: 95th percentile",
            _compute_percentile(times, 0.95),
            "ms",
            Target("under", 1000),
            f"median {median(times):,.0f}; the backfill finished {done:,} meanwhile",
            times,
        )


def _compute_percentile(samples: Sequence[float], share: float) -> float:
    return sorted(samples)[ceil(share * len(samples)) - 1]
