"""Scores a pilot's arms from their waterfall results, and its sources from a user's marks."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from enrich.models.costs import Accuracy, PilotArm
from enrich.money import to_dollars
from enrich.rules.facts.entity_state import Fact
from enrich.rules.facts.waterfall_result import WaterfallResult
from enrich.rules.fields import get_field

Mark = Literal["right", "wrong", "unmarked"]

_RESULT_OUTCOMES = ("accepted", "no_match", "rejected", "ambiguous", "opted_out")
_Z_95 = statistics.NormalDist().inv_cdf(0.975)
_EQUAL_COVERAGE = 0.005
"""Arms this close to the best coverage compete on cost."""


@dataclass(frozen=True, slots=True)
class ArmRow:
    """One row under one arm."""

    targets: tuple[str, ...]
    waterfall_result: WaterfallResult
    cost: int
    latency_s: float

    @property
    def accepted(self) -> dict[str, Fact]:
        found = (
            {}
            if self.waterfall_result.opted_out or self.waterfall_result.is_name_only
            else self.waterfall_result.found | self.waterfall_result.checks
        )
        return {
            name: fact
            for name, fact in found.items()
            if name in self.targets and not get_field(name).get_unverified_reason(fact.value)
        }


def score_arm(
    name: str, sources: Sequence[str], trials: Sequence[ArmRow], *, guesses_names: bool
) -> PilotArm:
    accepted, cost = sum(len(each.accepted) for each in trials), sum(each.cost for each in trials)
    outcomes = Counter(attempt.outcome for each in trials for attempt in each.waterfall_result.attempts)
    results = sum(number for outcome, number in outcomes.items() if outcome in _RESULT_OUTCOMES)
    latencies = sorted(each.latency_s for each in trials if each.waterfall_result.attempts)
    return PilotArm(
        name=name,
        sources=list(sources),
        coverage=_compute_ratio(accepted, sum(len(each.targets) for each in trials)),
        accepted_fields=accepted,
        cost_usd=to_dollars(cost),
        cost_per_field_usd=to_dollars(round(cost / accepted)) if accepted else None,
        rejection_rate=_compute_ratio(outcomes["rejected"], results),
        failed_calls=outcomes.total() - results,
        median_latency_s=round(statistics.median(latencies), 3) if latencies else None,
        p95_latency_s=round(latencies[math.ceil(0.95 * len(latencies)) - 1], 3) if latencies else None,
        guesses_names=guesses_names,
    )


def select_best_arm(arms: Sequence[PilotArm]) -> PilotArm | None:
    """Return the cheapest arm of the best coverage.

    An arm that matches names without an ambiguity check comes last.
    """
    useful = [arm for arm in arms if arm.accepted_fields]
    checked_arms = [arm for arm in useful if not arm.guesses_names] or useful
    max_coverage = max((arm.coverage or 0 for arm in checked_arms), default=0)
    best_arms = (arm for arm in checked_arms if (arm.coverage or 0) >= max_coverage - _EQUAL_COVERAGE)
    return min(best_arms, key=lambda arm: arm.cost_usd, default=None)


def compute_accuracy_by_source(marks: Iterable[tuple[str, Mark]]) -> list[Accuracy]:
    counts, accuracies = Counter(marks), []
    for source in sorted({source for source, _ in counts}):
        right, wrong = counts[source, "right"], counts[source, "wrong"]
        accuracies.append(
            Accuracy(
                source=source,
                right=right,
                wrong=wrong,
                unmarked=counts[source, "unmarked"],
                accuracy=_compute_ratio(right, right + wrong),
                interval=_compute_wilson_interval(right, right + wrong) if right + wrong else None,
            )
        )
    return accuracies


def _compute_ratio(part: int, total: int) -> float | None:
    return round(part / total, 4) if total else None


def _compute_wilson_interval(right: int, marked: int) -> tuple[float, float]:
    centre, total = right + _Z_95**2 / 2, marked + _Z_95**2
    margin = _Z_95 * math.sqrt(right * (marked - right) / marked + _Z_95**2 / 4)
    return round(max(0, centre - margin) / total, 4), round((centre + margin) / total, 4)
