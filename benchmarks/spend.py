"""What each order of sources pays for the same list, against the sandbox's own bill and truth.

Usage: python benchmarks/spend.py [--rows 2000] [--pilot 400] [--seed 1] [--brief]

It starts its own servers, workers and sandbox. The figures say nothing about the real vendors.
"""

import argparse
import os
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

from config import load_settings
from enrich.contract import CompanyRequest, Request
from enrich.models.costs import CostRange, Estimate
from enrich.money import to_cost_micros
from enrich.rules.identity.request_parsing import parse_request, read_item
from enrich.rules.runs.item_results import Json
from enrich.subjects import COMPANY
from providers.sandbox.control import SandboxControl
from providers.sandbox.dataset.entities import Company
from providers.sandbox.options import SandboxOptions
from providers.sandbox.samples import Sample, messy_companies
from providers.sandbox.server import running_sandbox
from store import tenants
from store.tenants import Tenant
from tasks import run_queries
from tasks.costs import estimate as estimating
from tasks.costs import pilot
from tasks.operations import admission
from tasks.operations.authorization import Principal
from tasks.operations.runs import iterate_items
from tasks.runtime import Runtime
from workers.cli.connection import open_runtime
from workers.local.processes.fleet import open_fleet

SINGLES = {
    "Explorium": ["explorium.match", "explorium.firmographics"],
    "Exa": ["exa.resolve", "exa.firmographics"],
    "Parallel": ["parallel.resolve"],
    "Hunter": ["hunter.company"],
    "Website": ["website"],
}
BY_LIST_PRICE = [source for name in ("Hunter", "Exa", "Parallel", "Explorium") for source in SINGLES[name]]
"""A fixed source order, chosen from the list prices."""
RECORD_PRICES = {"explorium": 80_000, "exa": 7_000, "parallel": 5_000, "hunter": 4_900, "website": 0}
NO_CAP_USD = 100_000

Samples = Sequence[Sample[Company]]


@dataclass(frozen=True)
class Result:
    micros: int
    items: list[Json]
    requested_count: int
    correct: int
    wrong: int
    estimate: CostRange | None = None
    sources: list[str] | None = None

    @property
    def on_misses(self) -> int:
        """What vendors billed for results that were not accepted."""
        attempts = (attempt for item in self.items for attempt in item["attempts"])
        return sum(to_cost_micros(Decimal(it["cost_usd"])) for it in attempts if it["outcome"] != "accepted")

    @property
    def is_within_bounds(self) -> bool:
        assert self.estimate is not None
        return self.estimate.least_usd * 10**6 <= self.micros <= self.estimate.greatest_usd * 10**6

    @property
    def estimate_error(self) -> float:
        """The bill's relative deviation from the expected cost."""
        assert self.estimate is not None
        return self.micros / float(self.estimate.expected_usd * 10**6) - 1


class Bench:
    """Runs one list on a fleet that is up, each time for a new tenant."""

    def __init__(
        self, runtime: Runtime, sandbox: SandboxControl, samples: Samples, preset: str = "basic"
    ) -> None:
        self._runtime, self._sandbox, self._samples, self._preset = runtime, sandbox, samples, preset

    def get_estimate(self, order: object, tenant: Tenant) -> Estimate:
        return estimating.estimate_request(self._runtime, tenant, self._request(order))

    def run(self, order: object, tenant: Tenant | None = None) -> Result:
        tenant, request = tenant or self._create_tenant(), self._request(order)
        estimate, before = self.get_estimate(order, tenant), self._sandbox.tally().micros
        run_id = admission.submit_run(self._runtime, tenant, request)
        self._wait(tenant, run_id)
        items = [it.model_dump(mode="json") for it in iterate_items(self._runtime, Principal(tenant), run_id)]
        bill = self._sandbox.tally().micros - before
        return Result(bill, items, *self._score_items(items), estimate.cost, estimate.sources)

    def run_after_pilot(self, order: object, size: int) -> Result:
        return self.run(order, self.run_pilot(size))

    def run_pilot(self, size: int) -> Tenant:
        """Return a new tenant whose only history is a pilot of `size` rows."""
        tenant = self._create_tenant()
        pilot.run_pilot(
            self._runtime, tenant, self._request(None), size, lambda run_id: self._wait(tenant, run_id)
        )
        return tenant

    def run_every_provider(self) -> Result:
        """Run the default order, then call each vendor for every row that it has not been called for."""
        runtime, tenant = self._runtime, self._create_tenant()
        result = self.run("default", tenant)
        for request in map(self._request, SINGLES.values()):
            policy = replace(
                runtime.db.transact(admission.build_policy, runtime, tenant, request), trial=True
            )
            application = replace(admission.prepare_request(tenant, request), policy=policy)
            admitted = runtime.db.transact(admission.admit_run, runtime, application)
            admission.launch_run(admitted)
            self._wait(tenant, admitted.run_id)
        return replace(result, micros=self._sandbox.tally().micros, estimate=None)

    def compute_min_cost(self, result: Result) -> int:
        """Return the minimum bill for the same fields: no miss, and one paid lookup for each company."""
        return sum(self._compute_min_costs(result).values())

    def compute_excess_cost(self, result: Result) -> dict[str, int]:
        """Return the bill above the minimum cost, by cause."""
        causes = Counter[str]()
        paid: dict[Company | None, Counter[int]] = defaultdict(Counter)
        for position, (sample, item) in enumerate(zip(self._samples, result.items, strict=True)):
            for attempt in item["attempts"]:
                if not (cost := to_cost_micros(Decimal(attempt["cost_usd"]))):
                    continue
                if attempt["outcome"] == "accepted":
                    paid[sample.truth][position] += cost
                else:
                    causes[f"Misses at {attempt['source'].partition('.')[0].title()}"] += cost
        for company, least in self._compute_min_costs(result).items():
            by_row = paid[company]
            cause = "A second spelling of a company" if len(by_row) > 1 else "A record that was not needed"
            causes[cause] += by_row.total() - least
        return dict(causes.most_common())

    def _compute_min_costs(self, result: Result) -> dict[Company, int]:
        inputs: dict[Company, set[str]] = defaultdict(set)
        filled: dict[Company, set[str]] = defaultdict(set)
        for sample, item in zip(self._samples, result.items, strict=True):
            if sample.truth:
                inputs[sample.truth] |= _list_inputs(sample)
                filled[sample.truth] |= item["sources"].keys()
        return {company: _compute_min_price(company, inputs[company], filled[company]) for company in inputs}

    def _score_items(self, items: Sequence[Json]) -> tuple[int, int, int]:
        expected = correct = wrong = 0
        for sample, item in zip(self._samples, items, strict=True):
            if sample.truth:
                requested_fields = set(COMPANY.basic) - (_list_inputs(sample) & set(COMPANY.identifiers))
                values = {name: value for name, value in item["values"].items() if name in requested_fields}
                # Of a namesake's record, the fields that happen to agree are another company's too.
                wrong_count = len(values) if sample.truth.wrong_fields(values) else 0
                expected, correct, wrong = (
                    expected + len(requested_fields),
                    correct + len(values) - wrong_count,
                    wrong + wrong_count,
                )
        return expected, correct, wrong

    def _request(self, order: object) -> Request:
        items = [sample.row for sample in self._samples]
        return parse_request(
            "company", {"items": items, "preset": self._preset, "order": order, "max_cost_usd": NO_CAP_USD}
        )

    def _create_tenant(self) -> Tenant:
        self._sandbox.reset()  # Or Hunter would give this tenant the last one's lookups as free repeats.
        name = f"bench-{uuid.uuid4().hex[:12]}"
        self._runtime.db.transact(tenants.set_monthly_cap, name, NO_CAP_USD * 10**6)
        return self._runtime.db.transact(tenants.ensure_tenant, name)

    def _wait(self, tenant: Tenant, run_id: str) -> None:
        while not self._runtime.db.transact(run_queries.has_ended, tenant.name, run_id):
            time.sleep(0.05)


def _list_inputs(sample: Sample[Company]) -> set[str]:
    return set(read_item(CompanyRequest, sample.row)[0].clues)


def _compute_min_price(company: Company, inputs: set[str], filled: set[str]) -> int:
    needed = filled - (inputs & set(COMPANY.identifiers))
    vendors_with_record = company.known_by | ({"website"} if company.site == "good" else set())
    vendors = sorted(vendors_with_record & RECORD_PRICES.keys())
    prices = [
        sum(_get_price(company, vendor) for vendor in some)
        for size in range(len(vendors) + 1)
        for some in combinations(vendors, size)
        if needed <= {name for vendor in some for name in _list_fields(company, vendor)}
        and _has_required_inputs(some, inputs)
    ]
    return min(prices)


def _has_required_inputs(vendors: Sequence[str], inputs: set[str]) -> bool:
    """Hunter and the website need a domain, which every finder gives. Parallel takes no LinkedIn page."""
    finders = {"explorium", "exa"} | ({"parallel"} if "name" in inputs else set())
    return not vendors or "domain" in inputs or not finders.isdisjoint(vendors)


def _get_price(company: Company, vendor: str) -> int:
    is_incomplete = vendor == "hunter" and not company.has("hunter", "employee_range")
    return 0 if is_incomplete else RECORD_PRICES[vendor]


def _list_fields(company: Company, vendor: str) -> set[str]:
    supplied_fields = COMPANY.identifiers if vendor == "parallel" else COMPANY.basic
    lacks = {"description"} if vendor == "exa" and company.quirk == "no_entities" else set()
    lacks |= {"industry"} if vendor == "website" else set()
    return {name for name in supplied_fields if f"{vendor}.{name}" not in company.gaps} - lacks


def build_lists(sandbox: SandboxControl, rows: int, seed: int) -> dict[str, Samples]:
    """Messy rows about the population's companies, and an easier and a harder list from the same draw."""
    drawn = messy_companies(sandbox.population, rows, seed)
    size = sandbox.population.options.companies
    messy = [each for each in drawn if each.truth is None or each.truth.index < size]
    return {
        "messy": messy,
        "only its rows with a domain": [
            each for each in messy if each.truth and "domain" in _list_inputs(each)
        ],
        "with companies from outside the population": drawn,
    }


@contextmanager
def start_fleet(seed: int) -> Iterator[tuple[Runtime, SandboxControl]]:
    # The user's own keys and servers must play no part.
    for name in [name for name in os.environ if name.startswith("ENRICH_") or name.endswith("_API_KEY")]:
        del os.environ[name]
    with TemporaryDirectory() as home, running_sandbox(SandboxOptions(seed=seed, companies=50_000)) as server:
        os.environ.update(server.environment(), ENRICH_HOME=home)
        del os.environ["APOLLO_API_KEY"]  # The comparison is between orders of the default company vendors.
        with (
            open_runtime() as runtime,
            open_fleet(load_settings(), only=["worker", "beat"], log=Path(home, "fleet.log")),
        ):
            yield runtime, server


def _print_spend(title: str, results: dict[str, Result], min_cost: int) -> None:
    print(f"\n{title}. The floor is ${min_cost / 1e6:.2f}.\n")
    print("| Order | Bill | On misses | Times the floor | Per correct field | Coverage | Wrong values |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, it in results.items():
        misses = f"${it.on_misses / 1e6:.2f}" if it.estimate else ""
        print(
            f"| {name} | ${it.micros / 1e6:.2f} | {misses} | {it.micros / min_cost:.2f} "
            f"| ${it.micros / it.correct / 1e6:.4f} | {it.correct / it.requested_count:.1%} | {it.wrong} |"
        )


def _print_excess(causes: dict[str, int], min_cost: int) -> None:
    print("\n| Above the floor with `cheapest` | Cost | Times the floor |")
    print("|---|--:|--:|")
    for cause, micros in causes.items():
        print(f"| {cause} | ${micros / 1e6:.2f} | {micros / min_cost:.3f} |")


def _print_estimates(results: dict[str, Result]) -> None:
    print("\n| Estimate | Least | Expected | Greatest | Bill | Bill against expected | Within bounds |")
    print("|---|--:|--:|--:|--:|--:|---|")
    for name, it in results.items():
        if (cost := it.estimate) and cost.expected_usd:
            within = "yes" if it.is_within_bounds else "NO"
            print(
                f"| {name} | ${cost.least_usd:.2f} | ${cost.expected_usd:.2f} | ${cost.greatest_usd:.2f} "
                f"| ${it.micros / 1e6:.2f} | {it.estimate_error:+.1%} | {within} |"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description="What each order of sources pays for one sandbox list.")
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--pilot", type=int, default=400, help="the pilot's sample")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--brief", action="store_true", help="only `cheapest`, before and after a pilot")
    options = parser.parse_args()

    with start_fleet(options.seed) as (runtime, sandbox):
        samples = build_lists(sandbox, options.rows, options.seed)
        orders = ("cheapest",) if options.brief else ("cheapest", "default")
        bench = Bench(runtime, sandbox, messy := samples.pop("messy"))
        results = {order: bench.run(order) for order in orders}
        if not options.brief:
            results["a fixed list, cheapest vendor first"] = bench.run(BY_LIST_PRICE)
            results |= {f"{name} alone": bench.run(order) for name, order in SINGLES.items()}
            results["every provider"] = bench.run_every_provider()
        min_cost = bench.compute_min_cost(results["cheapest"])
        _print_spend(f"The messy list, {len(messy):,} rows", results, min_cost)
        _print_excess(bench.compute_excess_cost(results["cheapest"]), min_cost)
        piloted = {f"{order}, after a pilot": bench.run_after_pilot(order, options.pilot) for order in orders}
        _print_estimates(results | piloted)
        for name, rows in () if options.brief else samples.items():
            other = Bench(runtime, sandbox, rows)
            its = {order: other.run(order) for order in orders}
            _print_spend(
                f"The list, {name}, {len(rows):,} rows", its, other.compute_min_cost(its["cheapest"])
            )


if __name__ == "__main__":
    main()
