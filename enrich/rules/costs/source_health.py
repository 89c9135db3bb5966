"""Whether a source's hit rate has collapsed, as when a vendor changes its replies."""

from typing import NamedTuple

RECENT_LOOKUP_COUNT = 100
_MIN_LOOKUP_COUNT = 50
_MIN_EXPECTED_HITS = 10
_COLLAPSE_RATIO = 0.25


class HitCounts(NamedTuple):
    hit_count: int = 0
    lookup_count: int = 0

    @property
    def rate(self) -> float:
        return self.hit_count / self.lookup_count if self.lookup_count else 0


class SourceHealth(NamedTuple):
    recent: HitCounts
    baseline: HitCounts
    """All of the source's earlier lookups."""

    @property
    def is_collapsed(self) -> bool:
        """Without a baseline, only a full window with no hit counts. A small sample never does."""
        if self.baseline.lookup_count < _MIN_LOOKUP_COUNT or not self.baseline.hit_count:
            return self.recent == (0, RECENT_LOOKUP_COUNT)
        expected_hits = self.baseline.rate * self.recent.lookup_count
        return (
            self.recent.lookup_count >= _MIN_LOOKUP_COUNT
            and expected_hits >= _MIN_EXPECTED_HITS
            and self.recent.hit_count < expected_hits * _COLLAPSE_RATIO
        )
