from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from enrich.money import format_usd, split_charge, to_cap_micros, to_cost_micros
from enrich.rules.runs.budget import AllocationDecision, Funds, plan_allocation
from enrich.rules.runs.scheduling import BatchState, select_next_batches


def build_funds(
    allocated=0, run_remaining=100, month_remaining=100, required_earlier=0, is_run_stopped=False
):
    return Funds(allocated, run_remaining, month_remaining, required_earlier, is_run_stopped)


@pytest.mark.parametrize(
    ("available", "expected"),
    [
        (build_funds(), AllocationDecision(3, 100, 0)),
        (build_funds(run_remaining=89), AllocationDecision(1, 30, 70)),
        (build_funds(month_remaining=29), AllocationDecision(0, 0, 100)),
        (build_funds(required_earlier=70), AllocationDecision(1, 30, 70)),
        (build_funds(allocated=30, required_earlier=500), AllocationDecision(1, 30, 70)),
        (build_funds(is_run_stopped=True), AllocationDecision(0, 0, 100)),
        (build_funds(allocated=100, month_remaining=-100), AllocationDecision(0, 0, 100)),
        (build_funds(allocated=90, run_remaining=-5), AllocationDecision(1, 30, 70)),
    ],
)
def test_items_are_admitted_in_order(available, expected):
    assert plan_allocation([30, 60, 10], available) == expected


@pytest.mark.parametrize(
    ("micros", "text"), [(0, "0.00"), (7000, "0.007"), (5_100_000, "5.10"), (1, "0.000001")]
)
def test_dollars(micros, text):
    assert format_usd(micros) == text


def test_rounding_never_favours_spending():
    assert (to_cost_micros(Decimal("0.0000011")), to_cap_micros(Decimal("0.0000019"))) == (2, 1)


@settings(derandomize=True)
@given(st.integers(0, 10**9), st.lists(st.integers(0, 5), min_size=1))
def test_a_split_charge_adds_up(total, weights):
    assert sum(split_charge(total, weights)) == total


def list_published(concurrency, *states):
    batches = [
        BatchState(number, state.split()[0], "prepare", "due" in state, state.split()[-1])
        for number, state in enumerate(states)
    ]
    return [batch.id for batch in select_next_batches(batches, concurrency)]


def test_which_batches_start():
    assert list_published(2, "pending", "pending", "pending") == [0, 1]
    assert list_published(2, "running", "parked job", "pending", "pending") == [2]
    assert list_published(1, "parked job", "pending") == []
    assert list_published(2, "running due", "parked due job", "pending") == [0, 1]
    assert list_published(2, "parked throttle", "parked budget", "pending") == []
    assert list_published(2, *["parked job"] * 20, "pending") == []


def test_new_batches_wait_for_a_quarter_of_the_slots_and_woken_ones_do_not():
    assert list_published(8, *["running"] * 7, "pending", "pending") == []
    assert list_published(8, *["running"] * 7, "parked due job", "pending") == [7]
    assert list_published(8, *["running"] * 6, "pending", "pending", "pending") == [6, 7]
