"""How close a backlog comes to the vendors' rate limits, by the sandbox's own log."""

import time
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from benchmarks.speed.environment import BenchmarkEnvironment
from benchmarks.speed.figures import Figure, Target, require
from config import RateLimit
from providers.sandbox.options import VENDORS, Vendor
from providers.sandbox.records import Request
from tests.support.deployment import Deployment

RAISED_LIMITS: Mapping[Vendor, str] = {
    "explorium": "200/second",
    "exa": "100/second",
    "parallel": "100/second",
    "hunter": "50/second",
}
_WARM_UP_S = 3
"""The start is left out, since a limiter may begin with a burst."""
_MEASUREMENT_S = 12
_WINDOW_POSITION_COUNT = 1000


def measure_rate_limit_use(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    fleet = benchmark.start_limited_fleet()
    yield from _saturate_limits(
        benchmark, fleet, "Published limits, Exa alone", 1, ["exa.resolve", "exa.firmographics"]
    )
    yield from _saturate_limits(benchmark, fleet, "Published limits, every source", 60)
    yield from _saturate_limits(
        benchmark, benchmark.start_limited_fleet(RAISED_LIMITS), "Raised limits, every source", 1
    )


def _saturate_limits(
    benchmark: BenchmarkEnvironment,
    fleet: Deployment,
    work: str,
    window_s: int,
    order: list[str] | None = None,
) -> Iterator[Figure]:
    """Run more than the limits let through, and cancel once `window_s` has been full for a while."""
    tenant, before = benchmark.create_tenant(fleet), benchmark.sandbox.tally()
    run = tenant.client.company(benchmark.build_company_items(4000), order=order or "default")
    benchmark.sandbox.wait_for(requests=before.requests + 1)
    started = time.time()
    time.sleep(_WARM_UP_S + window_s + max(3, _MEASUREMENT_S * benchmark.options.scale))
    ended = time.time()
    require(not tenant.client.run(run).has_ended, "the run ended before the measurement did")
    tenant.cancel_and_check_bill(run, before)
    requests = benchmark.sandbox.requests()[before.requests :]
    shares = {
        f"{vendor} at {limit.slots} in {limit.window_s} s": _compute_utilization(
            [it for it in requests if it.vendor == vendor], limit, started + _WARM_UP_S, ended
        )
        for vendor in VENDORS
        for limit in fleet.runtime.catalog.vendors[vendor].rate_limit
        if limit.window_s <= window_s
    }
    tightest = max(shares, key=lambda name: shares[name])
    note = f"{tightest}; {fleet.runtime.settings.worker_processes} worker processes; {ended - started:.0f} s"
    yield Figure(
        f"{work}: share of the rate allowed", 100 * shares[tightest], "%", Target("at least", 95), note
    )
    counted = [request for request in requests if request.slots or request.throttled]
    throttled = sum(request.throttled for request in counted)
    note = f"{throttled} of {len(counted):,}"
    yield Figure(f"{work}: calls throttled", 100 * throttled / len(counted), "%", Target("under", 1), note)


def _compute_utilization(requests: Sequence[Request], limit: RateLimit, start: float, end: float) -> float:
    """How full the limit's window is, on average, as it slides from `start` to `end`."""
    slots = sorted(it.at for it in requests if not it.throttled for _ in range(it.slots))
    step = (end - start - limit.window_s) / _WINDOW_POSITION_COUNT
    window_starts = (start + step * position for position in range(_WINDOW_POSITION_COUNT))
    return (
        fmean(bisect_right(slots, at + limit.window_s) - bisect_right(slots, at) for at in window_starts)
        / limit.slots
    )
