from datetime import UTC, datetime

import pytest

from enrich.errors import EnrichError
from enrich.rules.facts.targets import Policy
from enrich.rules.report.cost_attribution import (
    Charge,
    CostAttribution,
    ReportRow,
    SourceTraits,
    SourceTraitsByName,
)
from enrich.rules.report.field_rows import build_field_rows
from enrich.rules.report.period import parse_period
from enrich.rules.runs.item_results import build_unfinished_result, format_timestamp
from enrich.rules.waterfall.lookup_cache import DAY_S

NOW = datetime(2027, 3, 9, 12, tzinfo=UTC)
FIELDS = ("name", "industry", "country")
POLICY = Policy(
    "company", FIELDS, "missing", {"identity": 365 * DAY_S, "firmographics": 90 * DAY_S}, NOW.timestamp()
)
SOURCES = SourceTraitsByName(
    shop=SourceTraits("shop", "shop/1", frozenset(FIELDS)),
    site=SourceTraits("site", "site/1", frozenset(FIELDS), DAY_S),
)


def build_lines(charges, result=None):
    item = {
        "ref": None,
        "entity": "cmp_1",
        **build_unfinished_result(FIELDS, "cancelled", None),
        **(result or {}),
    }
    return list(
        build_field_rows(CostAttribution(ReportRow("run_1", POLICY, 0, {}, False, item, charges), SOURCES))
    )


@pytest.mark.parametrize(
    ("since", "until", "expected"),
    [
        (None, None, ("2027-03-01 00:00", "2027-03-09 12:00")),
        (None, "2027-01-31", ("2027-01-01 00:00", "2027-02-01 00:00")),
        ("2027-01-05", "2027-01-05", ("2027-01-05 00:00", "2027-01-06 00:00")),
        ("2027-01-05T09:00+02:00", "2027-01-05 10:30", ("2027-01-05 07:00", "2027-01-05 10:30")),
    ],
)
def test_a_period(since, until, expected):
    scope = parse_period("t", since, until, NOW)
    assert (f"{scope.since:%F %R}", f"{scope.until:%F %R}") == expected


@pytest.mark.parametrize(
    ("since", "until"),
    [("2027-02-30", None), ("01/02/2027", None), (None, "9999-12-31"), ("2028-01-01", None)],
)
def test_a_bad_period_is_refused(since, until):
    with pytest.raises(EnrichError, match="must be"):
        parse_period("t", since, until, NOW)


def test_a_charge_with_no_attempt_is_shared_out_whole_even_if_its_source_is_gone():
    costs = [report_row.cost_usd for report_row in build_lines({"uninstalled.lookup": Charge(100)})]
    assert costs == ["0.000033", "0.000033", "0.000034"]


@pytest.mark.parametrize(
    ("source", "outcome", "age_days", "charge", "wait_days"),
    [
        ("shop", "no_match", 0, Charge(misses=1), 14),
        ("shop", "no_match", 0, Charge(misses=2), 60),
        ("shop", "rejected", 20, None, 40),
        ("shop", "accepted", 10, None, 80),
        ("shop", "unknown", None, Charge(7), 14),
        ("shop", "unavailable", None, Charge(), None),
        ("site", "unavailable", None, Charge(), 1),
    ],
)
def test_when_a_retry_could_help(source, outcome, age_days, charge, wait_days):
    fetched_at = None if age_days is None else format_timestamp(NOW.timestamp() - age_days * DAY_S)
    attempt = {
        "source": source,
        "outcome": outcome,
        "cached": not charge,
        "fields": [],
        "fetched_at": fetched_at,
    }
    reasons = dict.fromkeys(FIELDS, "no_value" if outcome == "accepted" else outcome)
    _, industry, _ = build_lines(
        {source: charge} if charge else {}, {"attempts": [attempt], "reasons": reasons}
    )
    assert industry.retry
    assert industry.retry_not_before == (
        format_timestamp(NOW.timestamp() + wait_days * DAY_S) if wait_days else ""
    )
