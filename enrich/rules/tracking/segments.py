"""The order in which a scan takes segments."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

NO_SEGMENT = ""
"""The stored segment of a record that has none."""


@dataclass(frozen=True, slots=True)
class SegmentSettings:
    name: str
    priority: int | None = None
    fields: Sequence[str] | None = None
    refresh_days: int | None = None
    planned_refresh_days: int | None = None

    @property
    def rank(self) -> float:
        """The sort key: a segment without a priority comes last."""
        return self.priority or math.inf


@dataclass(frozen=True, slots=True)
class SegmentGroup:
    """Segments of equal priority and fields, whose records are selected together."""

    rank: float
    fields: tuple[str, ...]
    """Empty for the scan's fields."""
    names: list[str]


def group_into_runs(segments: Iterable[SegmentSettings], *, split_ranks: bool) -> list[list[SegmentGroup]]:
    """Return the groups of each run, in priority order.

    A run funds its items in input order, so consecutive groups with equal fields can share one.
    With `split_ranks`, each priority gets its own run, and therefore its own cap.
    """
    names = defaultdict(list)
    for segment in segments:
        names[segment.rank, tuple(segment.fields or ())].append(segment.name)
    groups = [SegmentGroup(*key, names[key]) for key in sorted(names)]
    return [list(run) for _, run in groupby(groups, lambda it: (it.fields, split_ranks and it.rank))]
