import pytest

from enrich.rules.runs import planner
from enrich.rules.runs.planner import PriceStatus, Wait

SOURCE = "exa.firmographics"


@pytest.mark.parametrize(
    ("failure", "remaining_wait_s", "next_probe_in_s", "expected"),
    [
        ("unavailable", 900, 4, Wait("outage", 4, source=SOURCE)),
        ("unknown", 900, 300, Wait("outage", 10, source=SOURCE)),
        ("unavailable", 2, 30, Wait("outage", 2, source=SOURCE)),
        ("unavailable", 0, 30, "unavailable"),
        ("unknown", -1, 30, "unavailable"),
        ("unauthorized", 900, 30, "unauthorized"),
        ("out_of_credits", 900, 30, "out_of_credits"),
    ],
)
def test_only_an_outage_within_its_timeout_is_awaited(failure, remaining_wait_s, next_probe_in_s, expected):
    times = {"remaining_wait_s": remaining_wait_s, "next_probe_in_s": next_probe_in_s}
    assert planner.plan_open_breaker(SOURCE, failure, **times) == expected


def test_retries_back_off_and_end():
    assert [planner.get_retry_delay_s(count) for count in range(1, 7)] == [1, 2, 4, 8, 16, None]


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (PriceStatus(None, has_open_call=False), None),
        (PriceStatus(None, has_open_call=True), Wait("price_probe", 0.1, source=SOURCE)),
        (PriceStatus(7000, has_open_call=True), None),
        (PriceStatus(7001, has_open_call=False), Wait("turn", 0)),
    ],
)
def test_calls_wait_for_the_price_probe_and_restart_at_a_higher_price(status, expected):
    assert planner.plan_price_check(SOURCE, status, reserved_price=7000) == expected


@pytest.mark.parametrize(
    ("remaining_s", "must_restart", "has_calls_in_flight", "expected"),
    [(1, False, False, None), (-1, False, False, Wait("turn", 0)), (9, True, True, Wait("turn", None))],
)
def test_a_batch_yields_its_worker_after_its_calls(remaining_s, must_restart, has_calls_in_flight, expected):
    actual = planner.plan_yield(
        remaining_s=remaining_s, must_restart=must_restart, has_calls_in_flight=has_calls_in_flight
    )
    assert actual == expected


@pytest.mark.parametrize(
    ("remaining_s", "is_budget_exhausted", "needs_payment", "expected"),
    [(0, True, True, "deadline"), (1, True, True, "budget"), (1, True, False, None), (1, False, True, None)],
)
def test_stop_reason(remaining_s, is_budget_exhausted, needs_payment, expected):
    actual = planner.get_stop_reason(
        remaining_s=remaining_s, is_budget_exhausted=is_budget_exhausted, needs_payment=needs_payment
    )
    assert actual == expected


@pytest.mark.parametrize(
    ("waits", "idle_s", "expected"),
    [
        ([Wait("job", None, ["b"]), Wait("job", None, ["a"])], 0, Wait("job", None, ["a", "b"])),
        ([Wait("job", None, ["a"]), Wait("throttle", None, ["b"])], 0, Wait("throttle", None, ["a", "b"])),
        ([Wait("throttle", 2), Wait("outage", 1)], 9, None),
        ([Wait("throttle", 60), Wait("job", None, ["a"])], 0, Wait("throttle", 60, ["a"])),
        ([Wait("budget", 0.1)], 0.2, None),
        ([Wait("budget", 0.1)], 0.4, Wait("budget", 1, [])),
        ([Wait("budget", 0.1), Wait("outage", 9, source=SOURCE)], 1, Wait("outage", 1, [], SOURCE)),
        ([Wait("outage", 1, source=SOURCE)], 0, Wait("outage", 1, [], SOURCE)),
    ],
)
def test_short_waits_keep_the_worker_and_long_ones_suspend(waits, idle_s, expected):
    assert planner.plan_suspension(waits, idle_s=idle_s) == expected


def test_batches_that_start_together_have_different_time_slices():
    assert sorted(map(planner.get_time_slice_s, range(101, 105))) == [7, 8, 9, 10]
