"""Counts a tenant's lookup results, and derives the probabilities of the next lookup's result."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

from enrich.rules.emails.hypothetical import ASSUMED_USABLE_SHARE, UNUSABLE_EMAIL
from enrich.rules.emails.verdicts import EMAIL_CHECK, WORK_EMAIL
from enrich.rules.waterfall.routing import get_endpoint_supplies
from enrich.rules.waterfall.state_machine import EvaluatedLookup, Lookup
from enrich.rules.waterfall.steps import Step, is_match_step_for

ASSUMED_HIT_RATE = 0.7
"""For a source without history."""
_ASSUMED_VERDICT_RATE = 0.95
_PRIOR_WEIGHTS = (2, 30, 100)
"""The weight of the broader estimate, in observations, at each level: endpoint, input and earlier misses."""


class LookupContext(NamedTuple):
    endpoint: str
    asked_by: str
    missed: tuple[str, ...]
    """The endpoints that missed the item. Misses are correlated between vendors."""


class ResultShape(NamedTuple):
    outcome: Literal["accepted", "missed", "ambiguous", "opted_out"]
    fields: tuple[str, ...] = ()
    """Every field of the accepted record, requested or not, so that it predicts any later request."""
    clues: tuple[str, ...] = ()


@dataclass(slots=True)
class OutcomeCounts:
    answers: float = 0
    billed: float = 0
    """In multiples of the list price, so that it stays valid after a price change."""

    def add(self, answers: float, billed: float) -> None:
        self.answers += answers
        self.billed += billed


History = dict[tuple[LookupContext, ResultShape], OutcomeCounts]
Distribution = dict[ResultShape, OutcomeCounts]
"""The outcomes of one lookup. Their `answers` are probabilities that sum to 1."""


def get_lookup_context(next_lookup: Lookup, earlier: Sequence[EvaluatedLookup]) -> LookupContext:
    missed = {each.lookup.step.endpoint for each in earlier if each.outcome != "accepted"}
    input_spec = next(
        each for each in next_lookup.step.inputs if next_lookup.inputs.keys() >= set(each.required)
    )
    return LookupContext(next_lookup.step.endpoint, "+".join(input_spec.required), tuple(sorted(missed)))


def get_result_shape(evaluation: EvaluatedLookup) -> ResultShape:
    if evaluation.outcome == "ambiguous" or evaluation.outcome == "opted_out":
        return ResultShape(evaluation.outcome)
    if evaluation.candidate is None:
        return ResultShape("missed")
    result = ResultShape(
        "accepted", tuple(sorted(evaluation.candidate.values)), tuple(sorted(evaluation.candidate.clues))
    )
    if evaluation.lookup.step.is_verifier:
        return ResultShape(
            "accepted", (EMAIL_CHECK, WORK_EMAIL) if evaluation.is_address_usable else (EMAIL_CHECK,)
        )
    return result if evaluation.is_address_usable else _mark_unusable(result)


def _mark_unusable(result: ResultShape) -> ResultShape:
    fields = tuple(sorted(UNUSABLE_EMAIL if name == WORK_EMAIL else name for name in result.fields))
    return ResultShape(result.outcome, fields, tuple(name for name in result.clues if name != "email"))


def get_bounce_adjustments(history: History, bounce_counts: Mapping[str, int]) -> History:
    """Return the changes that count `bounce_counts` usable addresses of each endpoint as unusable."""
    adjustments: History = defaultdict(OutcomeCounts)
    for endpoint, bounce_count in bounce_counts.items():
        usable = {
            key: it
            for key, it in history.items()
            if key[0].endpoint == endpoint and WORK_EMAIL in key[1].fields
        }
        share = bounce_count / max(bounce_count, sum(counts.answers for counts in usable.values()))
        for (context, result), counts in usable.items():
            adjustments[context, result].add(-share * counts.answers, -share * counts.billed)
            adjustments[context, _mark_unusable(result)].add(share * counts.answers, share * counts.billed)
    return adjustments


def count_outcomes(waterfalls: Iterable[Sequence[EvaluatedLookup]]) -> History:
    """Count each lookup result once, for the item that paid for it."""
    history: History = defaultdict(OutcomeCounts)
    for answers in waterfalls:
        for at, evaluation in enumerate(answers):
            if evaluation.is_paid:
                billed = evaluation.result.cost / (evaluation.lookup.step.list_price or 1)
                history[
                    get_lookup_context(evaluation.lookup, answers[:at]), get_result_shape(evaluation)
                ].add(1, billed)
    return history


class HitRates:
    """Probabilities that start from a prior, and weight more specific observations as their count grows."""

    def __init__(self, history: History, steps: Sequence[Step], fields: Iterable[str]) -> None:
        self._steps, self._fields = tuple(steps), frozenset(fields)
        self._observed: dict[tuple[object, ...], Distribution] = defaultdict(
            lambda: defaultdict(OutcomeCounts)
        )
        self._distributions: dict[LookupContext, Distribution] = {}
        for (context, result), counts in history.items():
            for group in _list_groups(context):
                self._observed[group][result].add(counts.answers, counts.billed)

    def count_results(self, endpoint: str) -> float:
        return sum(counts.answers for counts in self._observed[endpoint, False].values())

    def get_overall_distribution(self, step: Step) -> Distribution:
        return _blend_distributions(
            self._get_prior(step), self._observed[step.endpoint, False], _PRIOR_WEIGHTS[0]
        )

    def get_distribution(self, step: Step, context: LookupContext) -> Distribution:
        if context not in self._distributions:
            distribution = self._get_prior(step)
            for group, weight in zip(_list_groups(context), _PRIOR_WEIGHTS, strict=False):
                distribution = _blend_distributions(distribution, self._observed[group], weight)
            self._distributions[context] = distribution
        return self._distributions[context]

    def _get_prior(self, step: Step) -> Distribution:
        if step.is_verifier:
            usable, unusable = ASSUMED_USABLE_SHARE, _ASSUMED_VERDICT_RATE - ASSUMED_USABLE_SHARE
            return {
                ResultShape("accepted", (EMAIL_CHECK, WORK_EMAIL)): OutcomeCounts(usable, usable),
                ResultShape("accepted", (EMAIL_CHECK,)): OutcomeCounts(unusable, unusable),
                ResultShape("missed"): OutcomeCounts(1 - _ASSUMED_VERDICT_RATE, 0),
            }
        supplies = get_endpoint_supplies(self._steps, step.endpoint)
        inputs = {name for each in self._steps for input_spec in each.inputs for name in input_spec.required}
        is_matched = any(is_match_step_for(each, step, self._fields) for each in self._steps)
        hit_rate = 1 if is_matched else ASSUMED_HIT_RATE
        distribution: Distribution = defaultdict(OutcomeCounts)
        for names, share in _list_record_shapes(supplies, step.fill_rates):
            record = ResultShape(
                "accepted", tuple(sorted(names & self._fields)), tuple(sorted(names & inputs))
            )
            rate = hit_rate * share
            if step.needs_verifier:
                unusable_rate, rate = rate * (1 - ASSUMED_USABLE_SHARE), rate * ASSUMED_USABLE_SHARE
                distribution[_mark_unusable(record)].add(unusable_rate, unusable_rate)
            distribution[record].add(rate, rate)
        if miss_rate := 1 - hit_rate:
            distribution[ResultShape("missed")].add(miss_rate, 0 if step.bills_misses is False else miss_rate)
        return distribution


def _list_record_shapes(
    names: frozenset[str], fill_rates: Mapping[str, float]
) -> Iterator[tuple[frozenset[str], float]]:
    """Yield each subset of `names` that a record is assumed to have, with its share of the records.

    The subsets are nested: a record that has a rare field has every more common one. That gives each
    field its fill rate with one subset per distinct rate, where independent fields would need 2**n.
    """
    rates = {name: fill_rates.get(name, 1) for name in names}
    for lower, upper in pairwise(sorted({0, 1, *rates.values()})):
        yield frozenset(name for name in names if rates[name] >= upper), upper - lower


def _list_groups(context: LookupContext) -> Iterator[tuple[object, ...]]:
    """Yield groups from broad to narrow.

    A second lookup after a miss rarely hits, so it has its own groups.
    """
    is_repeat = context.endpoint in context.missed
    yield context.endpoint, is_repeat
    yield context.endpoint, is_repeat, context.asked_by
    if context.missed:
        yield context.endpoint, is_repeat, context.asked_by, context.missed


def _blend_distributions(broader: Distribution, seen: Distribution, weight: float) -> Distribution:
    total = weight + sum(counts.answers for counts in seen.values())
    blended: Distribution = defaultdict(OutcomeCounts)
    for counts_by_key, share in ((broader, weight / total), (seen, 1 / total)):
        for result, counts in counts_by_key.items():
            blended[result].add(counts.answers * share, counts.billed * share)
    return blended
