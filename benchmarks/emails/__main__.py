"""Run `python -m benchmarks.emails`. It uses the real waterfall rules and ranking, and starts no server."""

import argparse
from collections import Counter
from collections.abc import Mapping, Sequence

from benchmarks.emails.simulation import STUDIES, Assumptions, FinderRates, Person
from config import Settings
from enrich.answers import Clues
from enrich.rules.costs.hit_rates import HitRates
from enrich.rules.costs.ranking import rank_by_cost
from enrich.rules.emails.verdicts import WORK_EMAIL, get_address
from enrich.rules.facts.targets import Policy, RunItem
from enrich.rules.waterfall.lookup_cache import LookupResult, build_cache_key
from enrich.rules.waterfall.state_machine import ItemWaterfall
from enrich.rules.waterfall.steps import Step
from enrich.subjects import PEOPLE
from tasks.source_catalog import Catalog

_NOW = 1_800_000_000
_BASELINE = "fullenrich.email alone"


def list_orders(finder_names: Sequence[str]) -> dict[str, list[Step]]:
    """A finder alone keeps the verifiers. `cheapest` is ranked without history."""
    catalog = Catalog(Settings())
    steps = [
        step
        for step in catalog.build_steps(catalog.get_order("people"), {})
        if step.name in finder_names or step.is_verifier
    ]
    ranking = rank_by_cost(PEOPLE, [WORK_EMAIL], steps, HitRates({}, steps, PEOPLE.fields))
    orders = {
        f"{name} alone": [it for it in steps if it.name == name or it.is_verifier] for name in finder_names
    }
    return orders | {"default": steps, "cheapest": sorted(steps, key=lambda step: ranking.index(step.name))}


def measure_order(
    people: Sequence[Person], steps: Sequence[Step], rates: Mapping[str, FinderRates], *, is_cheapest: bool
) -> Counter[str]:
    """Count the usable addresses, the dead and detectably dead ones among them, and the micro-dollars."""
    policy = Policy("people", (WORK_EMAIL,), "missing", Settings().tier_windows_s, _NOW, thrifty=is_cheapest)
    counts: Counter[str] = Counter()
    cache: dict[str, LookupResult] = {}

    def get_cached_result(endpoint: str, lookup: Clues) -> LookupResult | None:
        return cache.get(build_cache_key(b"", endpoint, lookup))

    for person in people:
        waterfall = ItemWaterfall(policy, steps, RunItem(0, "", person.inputs), policy.fields)
        while next_lookup := waterfall.next_lookup:
            if not waterfall.skip_if_redundant(get_cached_result):
                step = next_lookup.step
                candidates, cost = (
                    person.verify(step, next_lookup.inputs)
                    if step.is_verifier
                    else person.find(step, rates[step.name])
                )
                counts["cost"] += cost
                waterfall.apply_result(LookupResult(candidates, _NOW, cost=cost), is_paid=True, cost=cost)
        cache |= {
            build_cache_key(b"", it.endpoint, it.lookup): it.result
            for it in waterfall.secondary_cache_entries
        }
        fact = waterfall.build_result().found.get(WORK_EMAIL)
        if fact and policy.is_usable(WORK_EMAIL, fact) and (address := get_address(fact.value)):
            counts["usable"] += 1
            counts["dead"] += person.is_dead(address)
            counts["detectable"] += person.get_verdict(address) == "undeliverable"
    return counts


def format_row(name: str, counts: Counter[str], baseline: Counter[str]) -> str:
    unit_cost, baseline_cost = (each["cost"] / each["usable"] / 1e6 for each in (counts, baseline))
    cells = [name, *(f"{counts[key]:,}" for key in ("usable", "dead", "detectable")), f"{unit_cost:.4f}"]
    cells += [f"{unit_cost / baseline_cost:.2f}", f"{counts['usable'] / baseline['usable']:.2f}"]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=6000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--people-per-domain", type=int, default=Assumptions.people_per_domain)
    parser.add_argument("--likely-share", type=float, default=Assumptions.likely_share)
    parser.add_argument("--detectable-vouched-errors", action="store_true")
    arguments = parser.parse_args()
    assumptions = Assumptions(
        arguments.people_per_domain, arguments.likely_share, arguments.detectable_vouched_errors
    )
    people = [Person(arguments.seed, index, assumptions) for index in range(arguments.people)]
    for study, rates in STUDIES.items():
        orders = list_orders(list(rates))
        results = {
            name: measure_order(people, steps, rates, is_cheapest=name == "cheapest")
            for name, steps in orders.items()
        }
        print(f"\nStudy {study}. cheapest: {', '.join(step.name for step in orders['cheapest'])}")
        print("| Order | Usable | Dead among them | Detectably dead | USD each | Cost ratio | Usable ratio |")
        for name, counts in results.items():
            print(format_row(name, counts, results[_BASELINE]))


if __name__ == "__main__":
    main()
