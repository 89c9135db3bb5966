"""The branches of a forecast, and the resampling that bounds their number."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from enrich.rules.costs.hit_rates import ResultShape

_MIN_SAMPLE_PROBABILITY = 2e-4
"""Less probable branches are always sampled. It is far below the error of the hit rates."""


class Branch(NamedTuple):
    """One sequence of hypothetical lookup results."""

    shapes: tuple[ResultShape, ...] = ()
    probability: float = 1
    least_cost: int = 0
    """The cost of its lookups that are billed whatever their result."""
    cost_rank: tuple[int, int] = (0, 0)
    """Branches with close values have similar remaining costs."""

    def merge(self, other: Branch) -> Branch:
        """`other` leads to the same later lookups."""
        return self._replace(
            probability=self.probability + other.probability,
            least_cost=min(self.least_cost, other.least_cost),
        )


def reduce_branches(branches: Iterable[Branch], max_count: int) -> tuple[list[Branch], list[Branch]]:
    """Return at most `max_count` branches with the same total probability, and the omitted branches.

    The most probable branches are unchanged. The others are sorted so that neighbours have similar costs,
    and sampled at equal intervals of cumulative probability (systematic resampling).
    """
    rare = sorted(branches, key=lambda it: it.probability)
    kept: list[Branch] = []
    rare_probability = sum(it.probability for it in rare)
    while rare and rare[-1].probability >= _MIN_SAMPLE_PROBABILITY:
        slot_count = max_count - len(kept)
        if len(rare) > slot_count and (
            slot_count == 1 or rare[-1].probability * slot_count < rare_probability
        ):
            break
        kept.append(rare.pop())
        rare_probability -= kept[-1].probability
    sample_count = min(max_count - len(kept), round(rare_probability / _MIN_SAMPLE_PROBABILITY))
    if sample_count <= 0:
        return kept, rare
    rare.sort(key=lambda it: (it.cost_rank, it.shapes))
    omitted, position, interval = [], 0.5, rare_probability / sample_count
    for branch in rare:
        start, position = position, position + branch.probability / interval
        if hit_count := math.floor(position) - math.floor(start):
            kept.append(branch._replace(probability=hit_count * interval))
        else:
            omitted.append(branch)
    return kept, omitted
