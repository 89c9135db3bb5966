import pytest

from store.redis.circuit_breaker import BreakerStatus, CircuitBreaker
from tests.support.redis_clock import Clock, assert_keys_have_prefix_and_ttl, create_redis

ACCOUNT = "exa:3fa9"
LONG_AGO = 0.0


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture(params=[False, True], ids=["bytes", "text"])
def breaker(clock, request):
    return CircuitBreaker(create_redis(decode_responses=request.param))


def get_state(breaker, accepted_at=LONG_AGO):
    return breaker.get_status(ACCOUNT, accepted_at=accepted_at).state


def start_probe(breaker, clock):
    breaker.record_outcomes(ACCOUNT, ["unauthorized"])
    clock.advance(30)
    assert get_state(breaker) == "probe"


@pytest.mark.parametrize(
    ("outcomes", "failure"),
    [
        ([], None),
        ([None, "unauthorized"], "unauthorized"),
        (["out_of_credits", None], "out_of_credits"),
        (["unavailable"] * 4, None),
        (["unavailable"] * 5, "unavailable"),
        (["unavailable"] * 4 + ["unknown"], "unknown"),
        (["unavailable"] * 4 + [None] + ["unavailable"] * 4, None),
        (["unavailable"] * 4 + ["throttled", "unavailable"], "unavailable"),
        (["throttled"] * 20, None),
    ],
)
def test_what_trips_it(breaker, outcomes, failure):
    breaker.record_outcomes(ACCOUNT, outcomes[:2])
    breaker.record_outcomes(ACCOUNT, outcomes[2:])
    assert breaker.get_status(ACCOUNT, accepted_at=LONG_AGO) == BreakerStatus(
        "open" if failure else "closed", failure
    )
    assert breaker.get_status("exa:other", accepted_at=LONG_AGO) == BreakerStatus("closed")


def test_one_caller_probes_and_a_healthy_response_closes_it(breaker, clock):
    start_probe(breaker, clock)
    assert get_state(breaker, clock.now) == "probing"
    breaker.record_outcomes(ACCOUNT, [None])
    assert get_state(breaker) == "closed"
    assert breaker.list_open() == []


@pytest.mark.parametrize(
    ("failure", "waits"), [("unknown", (30, 60, 120, 240, 300, 300)), ("unavailable", (30, 30, 30))]
)
def test_the_wait_doubles_to_five_minutes_unless_the_vendor_is_unavailable(breaker, clock, failure, waits):
    breaker.record_outcomes(ACCOUNT, [failure] * 40)
    for wait in waits:
        clock.advance(wait - 1)
        assert get_state(breaker) == "open"
        clock.advance(1)
        assert get_state(breaker) == "probe"
        breaker.record_outcomes(ACCOUNT, [failure])


@pytest.mark.parametrize(
    "end_probe",
    [
        lambda breaker, clock: breaker.abandon_probe(ACCOUNT),
        lambda breaker, clock: breaker.record_outcomes(ACCOUNT, ["throttled"]),
        lambda breaker, clock: clock.advance(75),
    ],
    ids=["abandoned", "throttled", "owner died"],
)
def test_a_probe_that_proved_nothing_passes_on(breaker, clock, end_probe):
    start_probe(breaker, clock)
    end_probe(breaker, clock)
    assert get_state(breaker) == "probe"


def test_three_new_runs_may_each_probe_at_once(breaker, clock):
    breaker.record_outcomes(ACCOUNT, ["out_of_credits"])
    for _ in range(3):
        clock.advance(1)
        accepted_at = clock.now
        assert get_state(breaker, accepted_at) == "probe"
        clock.advance(1)
        breaker.record_outcomes(ACCOUNT, ["out_of_credits"])
        assert get_state(breaker, accepted_at) == "open"
    clock.advance(1)
    assert get_state(breaker, clock.now) == "open"


def test_a_new_run_does_not_probe_early_when_that_may_cost_money(breaker, clock):
    breaker.record_outcomes(ACCOUNT, ["unknown"] * 5)
    clock.advance(1)
    assert get_state(breaker, clock.now) == "open"


def test_operators_see_and_reset_it(breaker, clock):
    since = clock.now
    start_probe(breaker, clock)
    breaker.record_outcomes(ACCOUNT, ["out_of_credits"])
    breaker.record_outcomes("hunter:77", ["unavailable"])

    [open_breaker] = breaker.list_open()
    assert (open_breaker.account, open_breaker.failure) == (ACCOUNT, "out_of_credits")
    assert open_breaker.since.timestamp() == pytest.approx(since, abs=0.01)
    assert (open_breaker.next_probe - open_breaker.since).total_seconds() == 90
    assert [breaker.reset(account) for account in (ACCOUNT, ACCOUNT, "hunter:77")] == [True, False, False]
    assert get_state(breaker) == "closed"
    assert breaker.list_open() == []


def test_every_key_is_ours_and_expires(clock):
    redis = create_redis()
    breaker = CircuitBreaker(redis)
    start_probe(breaker, clock)
    breaker.record_outcomes("hunter:77", ["unavailable"])
    breaker.abandon_probe("never:seen")
    assert_keys_have_prefix_and_ttl(redis)
