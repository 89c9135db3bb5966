"""Dividing a yearly budget between segments by priority. Amounts are micro-dollars."""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from enrich.rules.tracking.segments import SegmentSettings
from enrich.subjects import SubjectName

YEAR_DAYS = 365
RESERVE_FACTOR = 1.1
"""The margin for forecast error. It is proportional to the remaining cost, so it shrinks to zero."""


class Cohort(NamedTuple):
    """The records of one segment that have the same schedule."""

    record_count: int
    is_new: bool
    age_days: int
    """Since the last run. It is 0 for a record that is new or in a run."""
    stale_in_days: int | None
    """Known only for a complete record."""


@dataclass(frozen=True)
class Demand:
    """What one segment requires in the `days_left` of the year, if money is no limit."""

    subject: SubjectName
    segment: SegmentSettings
    fields: Sequence[str]
    cohorts: Sequence[Cohort]
    days_left: int
    interval_days: int
    """The longer of the segment's refresh interval and its shortest tier window."""
    fill_unit_cost: float
    refresh_unit_cost: float

    @property
    def record_count(self) -> int:
        return sum(cohort.record_count for cohort in self.cohorts)

    @property
    def new_record_count(self) -> int:
        return sum(cohort.record_count for cohort in self.cohorts if cohort.is_new)

    @property
    def fill_cost(self) -> int:
        return round(self.new_record_count * self.fill_unit_cost)

    @cached_property
    def refresh_cost(self) -> int:
        refresh_count = sum(cohort.record_count * self._count_refreshes(cohort) for cohort in self.cohorts)
        return round(refresh_count * self.refresh_unit_cost)

    @property
    def cost(self) -> int:
        return self.fill_cost + self.refresh_cost

    def _count_refreshes(self, cohort: Cohort) -> int:
        first_day = self.interval_days - cohort.age_days
        if cohort.stale_in_days is not None:
            first_day = max(cohort.stale_in_days, (self.segment.refresh_days or 0) - cohort.age_days)
        return max(0, math.ceil((self.days_left - max(0, first_day)) / self.interval_days))


@dataclass(frozen=True, slots=True)
class Funding:
    demand: Demand
    amount: int

    @property
    def unfilled_record_count(self) -> int:
        missing = self.demand.fill_cost - self.amount
        return math.ceil(self.demand.new_record_count * missing / self.demand.fill_cost) if missing > 0 else 0

    @property
    def refresh_days(self) -> int | None:
        """The interval that spreads the affordable refreshes evenly. None if there is none."""
        demand = self.demand
        if self.amount >= demand.cost:
            return demand.interval_days
        if self.amount <= demand.fill_cost:
            return None
        refreshes_each = (self.amount - demand.fill_cost) / demand.refresh_unit_cost / demand.record_count
        mean_age_days = sum(it.age_days * it.record_count for it in demand.cohorts) / demand.record_count
        return max(demand.interval_days, int((mean_age_days + demand.days_left) / (1 + refreshes_each)))


def fund_segments(demands: Sequence[Demand], available: int) -> list[Funding]:
    """Fund each priority fully before the next. Segments of equal priority share in proportion to cost."""
    fundings, available = [], max(0, available)
    for _, group in groupby(sorted(demands, key=lambda it: it.segment.rank), lambda it: it.segment.rank):
        peers = list(group)
        cost = sum(demand.cost for demand in peers)
        amount = min(available, cost)
        fundings += [Funding(demand, demand.cost * amount // max(1, cost)) for demand in peers]
        available -= amount
    return fundings


def calculate_allowance(
    demands: Sequence[Demand], available: int, subject: SubjectName, names: Container[str], rank: float
) -> int:
    """Return how much of `available` the segments `names`, of priority `rank`, may spend now."""
    available -= math.ceil(RESERVE_FACTOR * sum(it.cost for it in demands if it.segment.rank < rank))
    peers = [it for it in demands if it.segment.rank == rank]
    return max(0, available) - sum(
        funding.amount
        for funding in fund_segments(peers, available)
        if funding.demand.subject != subject or funding.demand.segment.name not in names
    )
