import pytest

from enrich.rules.costs.source_health import HitCounts, SourceHealth


@pytest.mark.parametrize(
    ("recent", "baseline", "expected"),
    [
        ((17, 100), (700, 1000), True),
        ((18, 100), (700, 1000), False),
        ((0, 50), (700, 1000), True),
        ((0, 49), (700, 1000), False),
        ((0, 100), (50, 1000), False),
        ((0, 100), (0, 0), True),
        ((1, 100), (0, 0), False),
        ((0, 99), (0, 0), False),
        # A source that has never had a hit stays collapsed as its baseline grows.
        ((0, 100), (0, 1000), True),
    ],
)
def test_a_hit_rate_has_collapsed_below_a_quarter_of_its_baseline(recent, baseline, expected):
    assert SourceHealth(HitCounts(*recent), HitCounts(*baseline)).is_collapsed is expected
