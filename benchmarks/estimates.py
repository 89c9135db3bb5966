"""How far the estimate is from the sandbox's bill, for both company presets and both built-in orders.

Usage: python -m benchmarks.estimates [--rows 1000] [--pilot 400] [--seeds 10]

It starts its own servers, workers and sandbox. The figures say nothing about the real vendors.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from statistics import fmean
from typing import NamedTuple

from benchmarks.spend import Bench, start_fleet
from providers.sandbox.control import SandboxControl
from providers.sandbox.samples import messy_companies
from tasks.runtime import Runtime

MAX_ERROR = {"no history": 0.35, "after a pilot": 0.15}


class Measurement(NamedTuple):
    history: str
    preset: str
    order: str
    expected_usd: float
    bill_usd: float

    @property
    def error(self) -> float:
        return self.expected_usd / self.bill_usd - 1


def measure_list(
    runtime: Runtime, sandbox: SandboxControl, row_count: int, pilot_size: int, seed: int
) -> Iterator[Measurement]:
    """Yield each estimate of one list with its bill.

    The pilot has other companies than the list, so it makes no row free. One run therefore gives the bill
    for both estimates, unless the pilot changed the order of the sources.
    """
    samples = messy_companies(sandbox.population, row_count, seed)
    listed = {each.truth for each in samples}
    others = messy_companies(sandbox.population, 2 * pilot_size, seed + 1_000_000)
    pilot_bench = Bench(runtime, sandbox, [each for each in others if each.truth not in listed], "standard")
    pilot_tenant = pilot_bench.run_pilot(pilot_size)
    for preset, order in product(("basic", "standard"), ("default", "cheapest")):
        bench = Bench(runtime, sandbox, samples, preset)
        result, piloted = bench.run(order), bench.get_estimate(order, pilot_tenant)
        assert result.estimate is not None
        expected_usd = float(result.estimate.expected_usd)
        yield Measurement("no history", preset, order, expected_usd, result.micros / 1e6)
        cost = piloted.cost
        if piloted.sources != result.sources:
            result = bench.run(order, pilot_bench.run_pilot(pilot_size))
            assert result.estimate is not None
            cost = result.estimate
        yield Measurement("after a pilot", preset, order, float(cost.expected_usd), result.micros / 1e6)


def print_summary(measurements: list[Measurement]) -> None:
    groups = defaultdict(list)
    for each in sorted(measurements, key=lambda each: each.history, reverse=True):
        groups[each.history, each.preset, each.order].append(each)
    print("\n| History | Preset | Order | Mean bill | Mean error | Range | Within the goal |")
    print("|---|---|---|--:|--:|--:|--:|")
    for (history, preset, order), group in groups.items():
        errors = [each.error for each in group]
        pass_count = sum(abs(error) <= MAX_ERROR[history] for error in errors)
        print(
            f"| {history} | {preset} | {order} | ${fmean(each.bill_usd for each in group):.2f} "
            f"| {fmean(errors):+.1%} | {min(errors):+.1%} to {max(errors):+.1%} "
            f"| {pass_count} of {len(errors)} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description="How far the estimate is from the sandbox's bill.")
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--pilot", type=int, default=400, help="the pilot's sample size")
    parser.add_argument("--seeds", type=int, default=10, help="how many lists to draw")
    options = parser.parse_args()
    measurements = []
    with start_fleet(1) as (runtime, sandbox):
        for seed in range(1, options.seeds + 1):
            for each in measure_list(runtime, sandbox, options.rows, options.pilot, seed):
                print(f"seed {seed}: {each}, error {each.error:+.1%}", flush=True)
                measurements.append(each)
    print_summary(measurements)


if __name__ == "__main__":
    main()
