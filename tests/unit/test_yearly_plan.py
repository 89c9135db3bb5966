"""Dividing a yearly budget between segments."""

from hypothesis import given
from hypothesis import strategies as st

from enrich.rules.tracking.segments import SegmentSettings, group_into_runs
from enrich.rules.tracking.yearly_plan import Cohort, Demand, calculate_allowance, fund_segments


def build_demand(name, priority, record_count=10, subject="company", cohort=None, refresh_days=None):
    """Each new record costs 100 to fill, and 100 for each of its 4 refreshes."""
    segment = SegmentSettings(name, priority, refresh_days=refresh_days)
    cohorts = [cohort or Cohort(record_count, True, 0, None)]
    return Demand(subject, segment, ("name",), cohorts, 365, refresh_days or 90, 100, 100)


def test_priorities_are_funded_in_order_across_subjects():
    demands = [build_demand("", None), build_demand("B", 2), build_demand("A", 1, subject="people")]
    fundings = fund_segments(demands, 7500)
    assert [
        (it.demand.segment.name, it.amount, it.refresh_days, it.unfilled_record_count) for it in fundings
    ] == [
        ("A", 5000, 90, 0),
        ("B", 2500, 146, 0),
        ("", 0, None, 10),
    ]


def test_equal_priorities_share_in_proportion_to_cost():
    demands = [build_demand("A", 1, 30), build_demand("A", 1, 10, "people")]
    assert [it.amount for it in fund_segments(demands, 2000)] == [1500, 500]
    assert calculate_allowance(demands, 2000, "people", {"A"}, 1) == 500


def test_refreshes_are_counted_from_each_cohorts_next_due_day():
    assert build_demand("A", 1, cohort=Cohort(1, False, 200, -110)).refresh_cost == 500
    assert build_demand("A", 1, cohort=Cohort(1, False, 10, 80)).refresh_cost == 400
    assert build_demand("A", 1, cohort=Cohort(1, False, 10, 80), refresh_days=200).refresh_cost == 100
    assert build_demand("A", 1, cohort=Cohort(1, False, 10, 400)).refresh_cost == 0


@given(st.integers(-1000, 30_000), st.integers(1, 30), st.integers(1, 30))
def test_a_lower_priority_never_gets_what_a_higher_one_requires(available, high_count, low_count):
    high, low = build_demand("A", 1, high_count, "people"), build_demand("B", 2, low_count)
    assert (
        0 <= calculate_allowance([high, low], available, "company", {"B"}, 2) <= max(0, available - high.cost)
    )
    assert calculate_allowance([high, low], available, "people", {"A"}, 1) == max(0, available)


def test_consecutive_priorities_share_a_run_only_with_equal_fields():
    segments = [
        SegmentSettings(""),
        SegmentSettings("C", 3),
        SegmentSettings("B", 2),
        SegmentSettings("B2", 2),
        SegmentSettings("A", 1, ["name"]),
    ]

    def list_names(**options):
        return [[group.names for group in run] for run in group_into_runs(segments, **options)]

    assert list_names(split_ranks=False) == [[["A"]], [["B", "B2"], ["C"], [""]]]
    assert list_names(split_ranks=True) == [[["A"]], [["B", "B2"]], [["C"]], [[""]]]
