"""The order `cheapest`: sources by their cost per accepted target."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from enrich.answers import Candidate
from enrich.rules.costs.hit_rates import HitRates
from enrich.rules.emails.hypothetical import UNUSABLE_EMAIL
from enrich.rules.emails.verdicts import WORK_EMAIL
from enrich.rules.facts.targets import Policy, RunItem
from enrich.rules.waterfall.lookup_cache import LookupResult
from enrich.rules.waterfall.state_machine import ItemWaterfall
from enrich.rules.waterfall.steps import Step, is_match_step_for
from enrich.subjects import Subject


@dataclass(frozen=True, slots=True)
class _RankedGroup:
    """The steps that fetch one record, with their expected cost and result."""

    steps: list[Step]
    cost: float
    hit_rate: float
    targets: float


def group_steps(subject: Subject, steps: Sequence[Step]) -> list[list[Step]]:
    """Group the steps that share a paid result, and each match step with the record step that it feeds."""
    groups: dict[str, list[Step]] = {}
    for step in steps:
        record = next((each for each in steps if is_match_step_for(step, each, subject.fields)), step)
        groups.setdefault(record.endpoint, []).append(step)
    return list(groups.values())


def rank_by_cost(
    subject: Subject,
    fields: Collection[str],
    steps: Sequence[Step],
    rates: HitRates,
    keyless: Collection[str] = (),
) -> tuple[str, ...]:
    """Ties keep the order given. A step that lacks its input is skipped until the input is known.

    A finder is ranked together with the cheapest verifier that is not `keyless`.
    """
    verdict_costs = {step: _get_verdict_cost(step, rates) for step in steps if step.is_verifier}
    verdict_cost = min(
        (cost for step, cost in verdict_costs.items() if step.name not in keyless), default=None
    )
    groups = group_steps(subject, [step for step in steps if not step.is_verifier])
    ranked_groups = [_evaluate_group(group, fields, rates, verdict_cost) for group in groups]
    ranked = sorted(
        ranked_groups, key=lambda ranked_group: _compute_cost_per_target(ranked_group, ranked_groups)
    )
    verifiers = sorted(verdict_costs, key=verdict_costs.__getitem__)
    return tuple(
        step.name for group in (*(ranked_group.steps for ranked_group in ranked), verifiers) for step in group
    )


def _get_verdict_cost(verifier: Step, rates: HitRates) -> float:
    distribution = rates.get_overall_distribution(verifier)
    verdict_rate = sum(
        counts.answers for result, counts in distribution.items() if result.outcome == "accepted"
    )
    return verifier.list_price * sum(counts.billed for counts in distribution.values()) / verdict_rate


def _evaluate_group(
    steps: list[Step], fields: Collection[str], rates: HitRates, verdict_cost: float | None
) -> _RankedGroup:
    requested = {name for step in steps for name in step.supplies if name in fields}
    if verdict_cost is None and any(step.needs_verifier for step in steps):
        requested.discard(WORK_EMAIL)
    cost, reached, targets = 0.0, 1.0, 0.0
    steps_by_endpoint = {
        step.endpoint: step for step in sorted(steps, key=lambda step: len(step.supplies & requested))
    }
    for step in steps_by_endpoint.values():
        distribution = rates.get_overall_distribution(step).items()
        cost += reached * step.list_price * sum(counts.billed for _, counts in distribution)
        if verdict_cost and step.needs_verifier and WORK_EMAIL in requested:
            address_rate = sum(
                counts.answers for it, counts in distribution if {WORK_EMAIL, UNUSABLE_EMAIL} & {*it.fields}
            )
            cost += reached * address_rate * verdict_cost
        targets += reached * sum(
            counts.answers * len(requested.intersection(it.fields)) for it, counts in distribution
        )
        reached *= sum(counts.answers for it, counts in distribution if it.outcome == "accepted")
    return _RankedGroup(steps, cost, reached, targets)


def _compute_cost_per_target(ranked_group: _RankedGroup, ranked_groups: Sequence[_RankedGroup]) -> float:
    """A group that supplies another group's only input is also credited with that group's targets."""
    if not ranked_group.cost:
        return 0
    alternatives = [(ranked_group.cost, ranked_group.targets)] + [
        (ranked_group.cost + ranked_group.hit_rate * other.cost, ranked_group.hit_rate * other.targets)
        for other in ranked_groups
        if other is not ranked_group and other.cost and _supplies_input_for(ranked_group, other)
    ]
    return min(cost / targets if targets else math.inf for cost, targets in alternatives)


def _supplies_input_for(ranked_group: _RankedGroup, other: _RankedGroup) -> bool:
    """Return True if `ranked_group` accepts an input that `other` does not, and supplies one for `other`."""
    required_inputs, others = (
        {input_spec.required for step in it.steps for input_spec in step.inputs}
        for it in (ranked_group, other)
    )
    supplies = {name for step in ranked_group.steps for name in step.supplies}
    return bool(required_inputs - others) and any(supplies.issuperset(input_spec) for input_spec in others)


def can_match_name_unchecked(policy: Policy, steps: Sequence[Step]) -> bool:
    """Return True if a record could be accepted for a bare name before any check for ambiguity."""
    waterfall = ItemWaterfall(policy, steps, RunItem(0, "", {"name": "?"}), policy.fields)
    while waterfall.next_lookup and not waterfall.next_lookup.step.sees_namesakes:
        step = waterfall.next_lookup.step
        if not step.supplies.isdisjoint(policy.subject.fields):
            return True
        intermediate_input = Candidate(clues=dict.fromkeys(step.supplies, "?"), echoed=True)
        waterfall.apply_result(LookupResult((intermediate_input,), policy.evaluated_at))
    return False
