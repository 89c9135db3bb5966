"""Long lists of companies with the limits off, against the baselines."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from statistics import median

from benchmarks.speed.baselines import tuning
from benchmarks.speed.baselines.engine import Pass
from benchmarks.speed.baselines.tuning import Baseline
from benchmarks.speed.environment import BenchmarkEnvironment
from benchmarks.speed.figures import Figure, Target, build_median_figure, print_progress, require
from benchmarks.speed.tenant_client import TimedRun
from enrich.contract import CompanyItem
from enrich.money import to_cost_micros

ITEM_COUNT = 10_000
LATENCIES_S = (0, 0.2)
RATE_UNIT = "a second"
_BILL_TOLERANCE = 0.01
_PASSES_PER_REPEAT = 3
"""One pass of the product is short, so it meets less of the machine's drift than a baseline's."""


@dataclass(frozen=True)
class _Comparison:
    product: list[TimedRun]
    baselines: list[tuple[Baseline, list[float]]]
    """Each with its rates."""


def measure_uncached(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    size = len(_build_items(benchmark))
    for latency_s in LATENCIES_S:
        comparison, work = (
            _compare_engines(benchmark, latency_s),
            f"{size:,} uncached, {latency_s * 1000:.0f} ms",
        )
        note = f"{comparison.product[0].requests / size:.2f} vendor requests a record"
        product = build_median_figure(
            f"{work}: Enrich", [run.rate for run in comparison.product], RATE_UNIT, note=note
        )
        yield product
        for baseline, rates in comparison.baselines:
            yield build_median_figure(f"{work}: {baseline.engine.name}", rates, RATE_UNIT, note=str(baseline))
        yield from _build_speedup_figure(work, product, comparison, 5)


def measure_cached(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    items, comparison = _build_items(benchmark), _compare_engines(benchmark, 0)
    tenant = benchmark.create_tenant(benchmark.get_default_fleet())
    benchmark.reset_vendors()
    first = tenant.enrich(items)
    runs = [tenant.enrich_cached(items) for _ in range(benchmark.options.repeats)]
    for run in runs:
        require(run.run.counts == first.run.counts, f"cached {run.run.counts}, uncached {first.run.counts}")
    work = f"{len(items):,} cached"
    product = build_median_figure(
        f"{work}: Enrich", [run.rate for run in runs], RATE_UNIT, note="no vendor call"
    )
    yield product
    yield from _build_speedup_figure(work, product, comparison, 20)


def _build_items(benchmark: BenchmarkEnvironment) -> list[CompanyItem]:
    return benchmark.build_company_items(benchmark.options.scale_size(ITEM_COUNT, 200))


@cache
def _compare_engines(benchmark: BenchmarkEnvironment, latency_s: float) -> _Comparison:
    """The engines alternate on the same list, so that drift in the machine's speed affects them equally."""
    items, comparison = (
        _build_items(benchmark),
        _Comparison([], [(it, []) for it in tuning.tune_baselines(benchmark, latency_s)]),
    )
    for _ in range(benchmark.options.repeats):
        passes = [baseline.run(benchmark, items) for baseline, _ in comparison.baselines]
        comparison.product.extend(
            _time_uncached_run(benchmark, items, latency_s) for _ in range(_PASSES_PER_REPEAT)
        )
        for (baseline, rates), baseline_pass in zip(comparison.baselines, passes, strict=True):
            _check_same_work(baseline, baseline_pass, comparison.product[-1])
            rates.append(baseline_pass.rate)
    return comparison


def _time_uncached_run(
    benchmark: BenchmarkEnvironment, items: list[CompanyItem], latency_s: float
) -> TimedRun:
    tenant = benchmark.create_tenant(benchmark.get_default_fleet())
    benchmark.reset_vendors(latency_s)
    timed = tenant.enrich(items)
    print_progress(f"  Enrich: {timed.rate:.0f} a second")
    return timed


def _build_speedup_figure(
    work: str, product: Figure, comparison: _Comparison, times: int
) -> Iterator[Figure]:
    durable = [(it.engine.name, rates) for it, rates in comparison.baselines if it.engine.is_durable]
    if durable and product.value:
        rate, name = max((median(rates), name) for name, rates in durable)
        note, target = f"{name}: {rate:.0f} a second uncached", Target("at least", times)
        yield Figure(f"{work}: lead over the better baseline", product.value / rate, "times", target, note)
        # A busy host slows a per-record workflow more than a batch, which would overstate the speedup.
        fastest = max(max(rates) for _, rates in durable)
        yield Figure(f"{work}: lead over a baseline's fastest pass", product.value / fastest, "times")


def _check_same_work(baseline: Baseline, baseline_pass: Pass, timed_run: TimedRun) -> None:
    bill = to_cost_micros(timed_run.run.cost_usd)
    require(
        abs(baseline_pass.micros - bill) <= bill * _BILL_TOLERANCE,
        f"{baseline.engine.name} paid {baseline_pass.micros} micro-dollars where Enrich paid {bill}",
    )
