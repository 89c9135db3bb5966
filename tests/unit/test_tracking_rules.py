"""The rules behind scans and events."""

from datetime import UTC, datetime, timedelta

import pytest

from enrich.errors import EnrichError
from enrich.events import SubscriptionOptions
from enrich.models.tracking import ScanOptions
from enrich.rules.facts.entity_state import EntityState, Fact
from enrich.rules.facts.targets import Policy
from enrich.rules.identity.acceptance import PARENT_NAME
from enrich.rules.runs.item_results import format_timestamp
from enrich.rules.tracking.conditions import parse_condition
from enrich.rules.tracking.events import MalformedEventError, find_mentioned_people, parse_filter, read_event
from enrich.rules.tracking.records import get_current_values, parse_record_input
from enrich.rules.tracking.refresh_schedule import RefreshHistory, compute_refresh_schedule
from enrich.rules.tracking.scans import (
    ScanProgress,
    describe_lag,
    get_execution_size,
    get_next_execution_time,
)
from enrich.subjects import COMPANY, PEOPLE

HOUR, DAY = 3600, 86_400
NOW = 1_800_000_000
POLICY = Policy("company", ("industry",), "stale", {"firmographics": 90 * DAY}, NOW)
REFERENCE_TIME = datetime(2027, 3, 1, 7, 30, tzinfo=UTC)


def build_result(state, reason=None, age_days=None, source="hunter.company", detail=None):
    verified_at = None if age_days is None else format_timestamp(NOW - age_days * DAY)
    return {
        "state": "partial" if verified_at else "unresolved",
        "field_states": {"industry": state},
        "reasons": {"industry": reason} if reason else {},
        "attempts": [{"source": source, "outcome": reason, "detail": detail}] if reason else [],
        "freshness": {"firmographics": {"verified_at": verified_at}},
    }


@pytest.mark.parametrize(
    ("given", "history", "state", "days"),
    [
        (build_result("filled", age_days=0), RefreshHistory(misses=2), "complete", 90),
        (build_result("current", age_days=80), RefreshHistory(), "complete", 10),
        (build_result("current", age_days=89.9), RefreshHistory(), "complete", 1),
        (build_result("retained", age_days=100), RefreshHistory(), "complete", 1),
        (build_result("refreshed", age_days=100), RefreshHistory(), "complete", 90),
        (build_result("not_found", "no_match"), RefreshHistory(), "incomplete", 14),
        (build_result("not_found", "no_match"), RefreshHistory(misses=1), "incomplete", 60),
        (build_result("not_found", "no_match"), RefreshHistory(misses=7), "incomplete", 180),
        (build_result("not_found", "no_match"), RefreshHistory(misses=1, was_due=False), "incomplete", 14),
        (build_result("not_found", "no_value", age_days=70), RefreshHistory(misses=2), "incomplete", 20),
        (build_result("stale", "no_match", age_days=100), RefreshHistory(misses=1), "incomplete", 60),
        (build_result("unverified", "catch_all", age_days=0), RefreshHistory(), "incomplete", 14),
    ],
)
def test_when_a_processed_record_is_due_again(given, history, state, days):
    found = compute_refresh_schedule(POLICY, given, history, NOW)
    assert (found.state, (found.due_at - NOW) / DAY) == (state, days)


@pytest.mark.parametrize(
    ("given", "attempts", "hours"),
    [
        (build_result("failed", "internal_error"), 0, 1),
        (build_result("stale", "unavailable", age_days=100, detail="http_422"), 1, 4),
        (build_result("failed", "too_large"), 3, 64),
        (build_result("failed", "unavailable", source="website"), 4, None),
    ],
)
def test_failures_back_off_up_to_a_limit(given, attempts, hours):
    found = compute_refresh_schedule(
        POLICY, given, RefreshHistory(attempts=attempts), NOW, page_sources={"website"}
    )
    assert (found.state, found.attempts, found.due_at) == ("failed", attempts + 1, None)
    assert found.retry_at == (hours and NOW + hours * HOUR)


@pytest.mark.parametrize(
    ("item_result", "fault_count", "expected_hours"),
    [
        (build_result("failed", "unavailable"), 0, 1),
        (build_result("stale", "out_of_credits", age_days=100), 1, 4),
        (build_result("failed", "unauthorized"), 2, 16),
        (build_result("failed", "throttled"), 500, 24),
        (build_result("skipped", "no_source"), 0, 1),
        (build_result("failed", "unknown"), 0, 14 * 24),
    ],
)
def test_a_vendor_fault_uses_no_attempt(item_result, fault_count, expected_hours):
    schedule = compute_refresh_schedule(
        POLICY, item_result, RefreshHistory(attempts=4, vendor_fault_count=fault_count), NOW
    )
    assert (schedule.state, schedule.attempts, schedule.vendor_fault_count) == ("failed", 4, fault_count + 1)
    assert schedule.retry_at == NOW + expected_hours * HOUR


@pytest.mark.parametrize(
    "given", [None, build_result("skipped", "budget"), build_result("skipped", "deadline")]
)
def test_an_item_that_was_cut_short_leaves_its_record_as_it_was(given):
    assert compute_refresh_schedule(POLICY, given, RefreshHistory(), NOW) is None


def test_the_next_turn_and_its_size():
    options = ScanOptions(monthly_budget_usd=1)
    assert get_next_execution_time(options.cron, REFERENCE_TIME) == datetime(2027, 3, 1, 12, tzinfo=UTC)
    assert [get_execution_size(options, left) for left in (1, 5_000_000, 10**12)] == [100, 5000, 100_000]


@pytest.mark.parametrize(
    "cron", ["", "* * * * * *", "0 25 * * *", "0 0 30 2 *", "*/0 * * * *", "\x00 * * * *"]
)
def test_a_bad_schedule_is_refused(cron):
    with pytest.raises(EnrichError, match="cron: "):
        get_next_execution_time(cron, REFERENCE_TIME)


def test_a_scan_lags_when_a_turn_is_missed_or_a_day_cannot_clear_its_backlog():
    options, noon = (
        ScanOptions(monthly_budget_usd=1, size=100),
        get_next_execution_time("0 12 * * *", REFERENCE_TIME),
    )
    assert describe_lag(options, ScanProgress(noon, 400, False, None), REFERENCE_TIME) is None
    assert "401 records" in describe_lag(options, ScanProgress(noon, 401, False, None), REFERENCE_TIME)
    assert describe_lag(options, ScanProgress(noon, 0, True, None), REFERENCE_TIME) is None
    assert "missed" in describe_lag(options, ScanProgress(noon, 0, False, None), noon + timedelta(hours=1))
    unbounded = ScanOptions(monthly_budget_usd=1)
    assert "rate limits" in describe_lag(unbounded, ScanProgress(noon, 500, False, None), REFERENCE_TIME)
    assert (
        describe_lag(unbounded, ScanProgress(noon, 500, False, None, has_open_run=True), REFERENCE_TIME)
        is None
    )


DATA = {"n": 1, "yes": True, "text": "big deal", "tags": ["a", 2], "none": None, "deep": {"list": [{"x": 5}]}}


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("event.data.yes == true", True),
        ("data.n==1.0", True),
        ("data.n == true", False),
        ('data.n == "1"', False),
        ("data.n != 2", True),
        ("data.absent != 2", False),
        ("data.deep.list.0.x >= 5", True),
        ("data.deep.list.1.x >= 5", False),
        ("data.text < 5", False),
        ("data.yes > 0", False),
        ('data.text in ["big deal"]', True),
        ("data.n not in [true, 2]", True),
        ('data.text contains "deal"', True),
        ("data.tags contains 2", True),
        ("data.none exists", False),
        ("data.n missing", False),
        ("data.text.__class__ missing", True),
    ],
)
def test_conditions(condition, holds):
    assert parse_condition(condition).is_true_for(DATA) is holds


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"where": ["score > 1"]}, "where.0: a path starts with `data.`"),
        ({"where": ["data.a == big"]}, "double quotes"),
        ({"where": ["data.a == 1 or data.b == 2"]}, "takes one value"),
        ({"where": ["data.a = 1"]}, "give a path"),
        ({"where": ['data.a in "abc"']}, "a JSON list"),
        ({"mapping": {"email": "data.a"}}, "mapping may name only"),
        ({"mapping": {"ref": "data.a"}}, "mapping needs"),
        ({"mapping": {"domain": "site"}}, "mapping.domain"),
    ],
)
def test_a_bad_subscription_is_refused_with_its_cause(change, cause):
    options = {"monthly_budget_usd": 1, "types": ["*"], "mapping": {"domain": "data.site"}} | change
    with pytest.raises(EnrichError, match=cause):
        parse_filter(COMPANY, SubscriptionOptions(**options))


@pytest.mark.parametrize(
    "change", [{"id": ""}, {"id": None}, {"id": "\ud800"}, {"data": []}, {"data": {"pad": "x" * 70_000}}]
)
def test_malformed_events(change):
    with pytest.raises(MalformedEventError):
        read_event({"id": 7, "type": "t", "data": {}} | change, "acme")


def test_people_are_recognised_in_a_raw_body():
    found = find_mentioned_people(
        '{"to": "<Ada.Moss@Quillfern.com>.", "see": "https://linkedin.com/in/ada-moss/"}'
    )
    assert sorted(value for inputs in found for value in inputs.values()) == [
        "ada.moss@quillfern.com",
        "https://www.linkedin.com/in/ada-moss",
    ]


@pytest.mark.parametrize(
    ("subject", "item"),
    [
        (COMPANY, {"name": "Quillfern.com", "country": "Germany", "known": ["logo"]}),
        (COMPANY, {"domain": "linkedin.com/company/quillfern", "name": "QUILLFERN LTD"}),
        (PEOPLE, {"full_name": "Moss, Dr. Ada", "company_name": "quillfern.com"}),
    ],
)
def test_a_stored_item_names_the_same_entity_when_a_scan_sends_it(subject, item):
    entry = parse_record_input(subject, b"salt", item)
    assert parse_record_input(subject, b"salt", entry.item) == entry


def test_values_are_hidden_for_a_person_who_opted_out_or_is_someone_else():
    facts, item = {"title": Fact("CTO", "hunter.person", NOW)}, {"full_name": "Ada Moss"}
    assert get_current_values(PEOPLE, item, EntityState(facts)) == {"title": "CTO"}
    assert get_current_values(PEOPLE, item, EntityState(facts, opted_out=True)) == {}
    assert get_current_values(PEOPLE, item, EntityState(facts, clues={"full_name": "Bo Lund"})) == {}


def test_a_record_shows_a_parents_values_only_under_the_parents_name():
    stored = EntityState(
        {"industry": Fact("Holding", "hunter.company", 0)}, clues={PARENT_NAME: "Zeta Holding"}
    )
    shop = {"domain": "shop.zeta.com"}
    items = [shop | {"name": "Zeta Holding GmbH"}, shop | {"name": "Other Shop"}, shop]
    assert [get_current_values(COMPANY, it, stored).get("industry") for it in items] == [
        "Holding",
        None,
        None,
    ]
