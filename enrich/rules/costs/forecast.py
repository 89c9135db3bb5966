"""Forecasts an item's cost by running the real waterfall on its possible lookup results."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from enrich.answers import Candidate, Clues, Value
from enrich.rules.costs.branches import Branch, reduce_branches
from enrich.rules.costs.hit_rates import HitRates, OutcomeCounts, ResultShape, get_lookup_context
from enrich.rules.emails.hypothetical import UNUSABLE_EMAIL, build_hypothetical_values, get_hypothetical_check
from enrich.rules.emails.verdicts import WORK_EMAIL
from enrich.rules.facts.targets import Policy, RunItem
from enrich.rules.waterfall.lookup_cache import DAY_S, LookupResult
from enrich.rules.waterfall.state_machine import ItemWaterfall, Lookup
from enrich.rules.waterfall.steps import Step

YEAR_S = 365 * DAY_S
MAX_BRANCHES = 32
"""The most branches that are followed at each depth, which bounds a forecast's work."""

_EMAIL_FIELDS = frozenset({WORK_EMAIL, UNUSABLE_EMAIL})

type _Outcomes = list[tuple[ResultShape, OutcomeCounts]]

CacheReader = Callable[[ItemWaterfall], bool]
"""Applies the cached result of the waterfall's next lookup, if there is one."""


@dataclass(eq=False)
class Forecast:
    """Expected values by source, in micro-dollars."""

    lookup_counts: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    spend: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    intermediate_input_cost: float = 0
    """The cost of vendor ids, which are stored and not paid for again."""
    least: int = 0
    field_costs: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    """By target, the part of `expected` for calls that no other target needs."""

    @property
    def expected(self) -> float:
        return sum(self.spend.values())

    def add(self, other: Forecast, times: float) -> None:
        for source, lookups in other.lookup_counts.items():
            self.lookup_counts[source] += lookups * times
            self.spend[source] += other.spend[source] * times
        for name, cost in other.field_costs.items():
            self.field_costs[name] += cost * times


@dataclass(frozen=True)
class Forecaster:
    policy: Policy
    steps: Sequence[Step]
    rates: HitRates
    max_branches: int = MAX_BRANCHES
    _new_item_forecasts: dict[Hashable, Forecast] = field(default_factory=dict, init=False, compare=False)

    def forecast_item(
        self, item: RunItem, targets: Sequence[str], read_cache: CacheReader = lambda _: False
    ) -> Forecast:
        """Search breadth first, one paid lookup at a time, and merge the branches that have equal states."""
        forecast, branches = Forecast(), [Branch()]
        least_costs = []
        waterfalls: dict[tuple[ResultShape, ...], ItemWaterfall] = {}
        while branches:
            successors: dict[Hashable, Branch] = {}
            parents, waterfalls = waterfalls, {}
            for branch in branches:
                # One successor continues its parent's waterfall, and the others replay theirs from the start.
                if waterfall := parents.pop(branch.shapes[:-1], None):
                    self._apply_shapes(waterfall, branch.shapes[-1:], read_cache)
                else:
                    waterfall = ItemWaterfall(self.policy, self.steps, item, targets)
                    _apply_cached_results(waterfall, read_cache)
                    self._apply_shapes(waterfall, branch.shapes, read_cache)
                waterfalls[branch.shapes] = waterfall
                if waterfall.next_lookup is None:
                    least_costs.append(branch.least_cost)
                    continue
                outcomes = self._list_outcomes(waterfall, targets)
                _add_lookup_cost(forecast, waterfall, outcomes, branch.probability)
                for key, successor in _list_successors(branch, waterfall, self.steps, targets, outcomes):
                    successors[key] = successors[key].merge(successor) if key in successors else successor
            branches, omitted = reduce_branches(successors.values(), self.max_branches)
            # An omitted branch may end here, so `least` stays a lower bound.
            least_costs += [branch.least_cost for branch in omitted]
        forecast.least = min(least_costs)
        return forecast

    def forecast_new_item(self, input_names: frozenset[str], targets: Sequence[str]) -> Forecast:
        """For any item that has `input_names`, no stored fact and no cached result."""
        key = input_names, frozenset(targets)
        if key not in self._new_item_forecasts:
            item = RunItem(0, "", dict.fromkeys(input_names, "?"))
            self._new_item_forecasts[key] = self.forecast_item(item, targets)
        return self._new_item_forecasts[key]

    def forecast_yearly_refresh_cost(
        self, input_names: frozenset[str], fields: Sequence[str], min_interval_s: float = DAY_S
    ) -> float:
        """Each tier is refreshed when its window ends, at most once in `min_interval_s`.

        One lookup serves all tiers that are due.
        """
        tiers = self.policy.subject.tiers
        windows = {name: max(min_interval_s, self.policy.windows_s[tiers[name]]) for name in fields}
        cost = previous_frequency = 0.0
        for window in sorted(set(windows.values()), reverse=True):
            forecast = self.forecast_new_item(input_names, [it for it in fields if windows[it] <= window])
            frequency = YEAR_S / window
            cost += (frequency - previous_frequency) * (forecast.expected - forecast.intermediate_input_cost)
            previous_frequency = frequency
        return cost

    def _apply_shapes(
        self, waterfall: ItemWaterfall, shapes: Sequence[ResultShape], read_cache: CacheReader
    ) -> None:
        for shape in shapes:
            assert waterfall.next_lookup is not None
            result = _simulate_result(
                shape, waterfall.next_lookup, waterfall.inputs, self.policy.evaluated_at
            )
            waterfall.apply_result(result, is_paid=True)
            _apply_cached_results(waterfall, read_cache)

    def _list_outcomes(self, waterfall: ItemWaterfall, targets: Sequence[str]) -> _Outcomes:
        """Merge the results that differ only in fields and inputs that the waterfall no longer needs."""
        assert waterfall.next_lookup is not None
        if waterfall.next_lookup.step.is_verifier and (
            field_names := get_hypothetical_check(waterfall.next_lookup.inputs)
        ):
            billed = sum(
                counts.billed
                for counts in self.rates.get_overall_distribution(waterfall.next_lookup.step).values()
            )
            return [(ResultShape("accepted", field_names), OutcomeCounts(1, billed))]
        pending = {*targets, UNUSABLE_EMAIL} - waterfall.result.found.keys()
        branches: dict[object, tuple[ResultShape, OutcomeCounts]] = {}
        for result, counts in self.rates.get_distribution(
            waterfall.next_lookup.step, get_lookup_context(waterfall.next_lookup, waterfall.evaluations)
        ).items():
            gains = (
                frozenset(pending.intersection(result.fields)),
                frozenset(result.clues - waterfall.inputs.keys()),
            )
            _, merged = branches.setdefault((result.outcome, gains), (result, OutcomeCounts()))
            merged.add(counts.answers, counts.billed)
        return list(branches.values())


def _add_lookup_cost(
    forecast: Forecast, waterfall: ItemWaterfall, outcomes: _Outcomes, probability: float
) -> None:
    assert waterfall.next_lookup is not None
    step, served = waterfall.next_lookup.step, waterfall.get_served_targets()
    forecast.lookup_counts[step.name] += probability
    for shape, counts in outcomes:
        cost = probability * counts.billed * step.list_price
        forecast.spend[step.name] += cost
        if len(served) == 1:
            forecast.field_costs[served[0]] += cost
        if shape.clues and not shape.fields:
            forecast.intermediate_input_cost += cost


def _list_successors(
    branch: Branch,
    waterfall: ItemWaterfall,
    steps: Sequence[Step],
    targets: Sequence[str],
    outcomes: _Outcomes,
) -> Iterator[tuple[Hashable, Branch]]:
    """Yield the branch after each outcome, with a key that covers whatever decides the later lookups."""
    assert waterfall.next_lookup is not None
    step, pending = waterfall.next_lookup.step, frozenset(targets).difference(waterfall.result.found)
    lookups = (*(it.lookup for it in waterfall.evaluations), waterfall.next_lookup)
    history = (
        tuple((lookup.step, frozenset(lookup.inputs)) for lookup in lookups),
        tuple(it.outcome for it in waterfall.evaluations),
    )
    uncalled = set(steps).difference(lookup.step for lookup in lookups)
    least_cost = branch.least_cost + (step.list_price if step.bills_misses else 0)
    for shape, counts in outcomes:
        shapes, remaining = (*branch.shapes, shape), pending - step.supplies.intersection(shape.fields)
        inputs = dict.fromkeys(shape.clues, "?") | waterfall.inputs
        # A later source of the same endpoint takes its fields from the result, and a verifier its address.
        relevant = remaining | _EMAIL_FIELDS
        unused_fields = tuple(relevant.intersection(it.fields) for it in shapes)
        key = history, shape.outcome, remaining, frozenset(inputs.items()), unused_fields
        remaining_price = sum(it.list_price for it in uncalled if not remaining.isdisjoint(it.supplies))
        cost_rank = remaining_price, len(remaining)
        yield key, Branch(shapes, branch.probability * counts.answers, least_cost, cost_rank)


def _apply_cached_results(waterfall: ItemWaterfall, read_cache: CacheReader) -> None:
    """Simulated results count as cached, for the next source that shares their endpoint."""
    while next_lookup := waterfall.next_lookup:
        same = (it for it in waterfall.evaluations if it.lookup.step.endpoint == next_lookup.step.endpoint)
        if earlier := next(
            (it for it in same if it.lookup.inputs == next_lookup.inputs and it.is_paid), None
        ):
            waterfall.apply_result(earlier.result)
        elif not read_cache(waterfall):
            if not next_lookup.is_cache_only:
                return
            waterfall.skip_lookup("max_field_cost")


def _simulate_result(result: ResultShape, next_lookup: Lookup, known: Clues, at: float) -> LookupResult:
    """Build a lookup result for which the acceptance rule gives `result.outcome`."""
    values: dict[str, Value] = {name: known.get(name, "?") for name in result.fields}
    values |= build_hypothetical_values(next_lookup.step, next_lookup.inputs, result.fields)
    candidates = {
        "accepted": (Candidate(values, {name: known.get(name, "?") for name in result.clues}, echoed=True),),
        "ambiguous": (Candidate(echoed=True), Candidate(echoed=True)),
    }
    return LookupResult(candidates.get(result.outcome, ()), at, opted_out=result.outcome == "opted_out")
