import heapq
import random
from bisect import bisect_left
from collections import Counter

import pytest

from config import RateLimit
from store.redis.rate_limiter import RateLimiter
from tests.support.redis_clock import Clock, assert_keys_have_prefix_and_ttl, create_redis

PER_SECOND = [RateLimit(10, 1)]
PER_MINUTE = [RateLimit(200, 60)]


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture
def redis(clock):
    return create_redis()


@pytest.fixture
def limiter(redis):
    return RateLimiter(redis)


def acquire_slots(limiter, limits, count, *, interactive=False, vendor="exa"):
    grant = limiter.acquire_slots(vendor, limits, count, interactive=interactive)
    limiter.confirm_usage(grant, grant.slots)
    return grant


def simulate_backfill(limiter, clock, limits, seconds, callers=2):
    """Callers that follow the advice, a little late. Gives each slot's time and each grant's size."""
    late, start = random.Random(7), clock.now
    due, sent, grants = [0.0] * callers, [], []
    while due[0] < seconds:
        clock.advance(max(0, due[0] - (clock.now - start)))
        grant = acquire_slots(limiter, limits, late.randint(20, 100))
        sent += [clock.now - start] * grant.slots
        grants.append(grant.slots)
        heapq.heapreplace(due, clock.now - start + grant.retry_after_s + late.uniform(0, 0.005))
    return sent, grants


def test_grants_what_is_left_and_says_when_to_come_back(limiter, clock):
    first = acquire_slots(limiter, PER_SECOND, 6)
    clock.advance(0.4)
    second = acquire_slots(limiter, PER_SECOND, 20)
    assert (first.slots, first.retry_after_s) == (6, 0)
    assert (second.slots, second.retry_after_s) == (4, 0.635)
    clock.advance(0.634)
    assert acquire_slots(limiter, PER_SECOND, 16).slots == 0
    clock.advance(0.001)
    assert acquire_slots(limiter, PER_SECOND, 16).slots == 6


def test_vendors_are_apart_and_limiters_share(limiter, redis):
    acquire_slots(limiter, PER_SECOND, 10)
    assert acquire_slots(RateLimiter(redis), PER_SECOND, 1).slots == 0
    assert acquire_slots(limiter, PER_SECOND, 10, vendor="hunter").slots == 10


def test_the_lower_of_two_limits_on_one_window_holds(limiter):
    assert acquire_slots(limiter, [RateLimit(4, 1), RateLimit(9, 1)], 20).slots == 4


def test_a_lowered_limit_counts_what_was_sent_before(limiter):
    acquire_slots(limiter, PER_SECOND, 8)
    grant = acquire_slots(limiter, [RateLimit(5, 1)], 1)
    assert (grant.slots, grant.retry_after_s) == (0, 1.035)


def test_slots_count_from_their_confirmation(limiter, clock):
    grant = limiter.acquire_slots("exa", PER_SECOND, 10, interactive=False)
    clock.advance(3)
    assert acquire_slots(limiter, PER_SECOND, 1).slots == 0
    limiter.confirm_usage(grant, 10)
    assert acquire_slots(limiter, PER_SECOND, 1).retry_after_s == 1.035


@pytest.mark.parametrize("limits", [PER_SECOND, PER_MINUTE])
@pytest.mark.parametrize("used", [0, 3])
def test_unused_slots_go_back(limiter, limits, used):
    grant = limiter.acquire_slots("exa", limits, 50, interactive=False)
    limiter.confirm_usage(grant, used)
    assert acquire_slots(limiter, limits, 50).slots == grant.slots - used


def test_a_dead_callers_slots_come_back(limiter, clock):
    limiter.acquire_slots("exa", PER_SECOND, 10, interactive=False)
    clock.advance(6.035)
    assert acquire_slots(limiter, PER_SECOND, 10).slots == 10


def test_a_very_late_confirmation_still_counts(limiter, clock):
    grant = limiter.acquire_slots("exa", PER_SECOND, 7, interactive=False)
    clock.advance(30)
    limiter.confirm_usage(grant, 7)
    assert acquire_slots(limiter, PER_SECOND, 10).slots == 3


def test_more_than_was_granted_cannot_be_confirmed(limiter):
    with pytest.raises(ValueError, match="11 of 10"):
        limiter.confirm_usage(limiter.acquire_slots("exa", PER_SECOND, 11, interactive=False), 11)


@pytest.mark.parametrize("limits", [[], PER_SECOND, PER_MINUTE])
@pytest.mark.parametrize("interactive", [True, False])
def test_a_pause_stops_everyone_and_is_never_shortened(limiter, clock, limits, interactive):
    limiter.pause("exa", 7)
    limiter.pause("exa", 2)
    grant = acquire_slots(limiter, limits, 5, interactive=interactive)
    assert (grant.slots, grant.retry_after_s) == (0, 7)
    clock.advance(7)
    assert acquire_slots(limiter, limits, 5, interactive=interactive).slots == 5


@pytest.mark.parametrize(("seconds", "wait"), [(0, 0), (-3, 0), (float("nan"), 0), (float("inf"), 86_400)])
def test_an_absurd_pause_is_bounded(limiter, seconds, wait):
    limiter.pause("exa", seconds)
    assert acquire_slots(limiter, [], 1).retry_after_s == wait


def test_a_backfill_leaves_what_interactive_callers_wait_for(limiter, clock):
    acquire_slots(limiter, PER_SECOND, 10)
    waits = [acquire_slots(limiter, PER_SECOND, 3, interactive=True).retry_after_s for _ in range(2)]
    clock.advance(max(waits))
    assert acquire_slots(limiter, PER_SECOND, 10).slots == 4
    for _ in waits:
        assert acquire_slots(limiter, PER_SECOND, 10).slots == 0
        assert acquire_slots(limiter, PER_SECOND, 3, interactive=True).slots == 3


def test_nothing_is_kept_for_a_caller_that_was_served(limiter, clock):
    acquire_slots(limiter, PER_SECOND, 10)
    clock.advance(acquire_slots(limiter, PER_SECOND, 3, interactive=True).retry_after_s)
    acquire_slots(limiter, PER_SECOND, 3, interactive=True)
    assert acquire_slots(limiter, PER_SECOND, 10).slots == 7


def test_nothing_is_kept_for_a_caller_that_never_returns(limiter, clock):
    acquire_slots(limiter, PER_SECOND, 10)
    clock.advance(acquire_slots(limiter, PER_SECOND, 50, interactive=True).retry_after_s)
    refused = acquire_slots(limiter, PER_SECOND, 10)
    assert (refused.slots, refused.retry_after_s) == (0, 0.1)
    clock.advance(1.1)
    assert acquire_slots(limiter, PER_SECOND, 10).slots == 10


def test_only_backfills_are_paced(limiter):
    assert acquire_slots(limiter, PER_MINUTE, 200).slots == 9
    assert acquire_slots(limiter, PER_MINUTE, 200, interactive=True).slots == 191


@pytest.mark.parametrize("seconds", [5, 58, 61, 130])
def test_an_interactive_item_does_not_wait_behind_a_backfill(limiter, clock, seconds):
    simulate_backfill(limiter, clock, PER_MINUTE, seconds)
    assert acquire_slots(limiter, PER_MINUTE, 4, interactive=True).slots == 4


def test_a_backfill_slows_down_for_a_stream_of_interactive_items(limiter, clock):
    sent = 0
    for _ in range(150):
        assert acquire_slots(limiter, PER_MINUTE, 1, interactive=True).slots == 1
        sent += 1 + acquire_slots(limiter, PER_MINUTE, 100).slots
        clock.advance(1)
    assert sent >= 0.95 * 500


@pytest.mark.parametrize("window_s", [3600, 86_400])
def test_a_quota_is_not_paced(limiter, window_s):
    grant = acquire_slots(limiter, [RateLimit(1000, window_s)], 1001)
    assert (grant.slots, grant.retry_after_s) == (1000, window_s + 0.035)


@pytest.mark.parametrize(
    ("limits", "seconds"),
    [
        (PER_SECOND, 60),
        ([RateLimit(1, 1)], 60),
        ([RateLimit(500, 1)], 20),
        (PER_MINUTE, 300),
        ([RateLimit(10, 60)], 600),
        ([RateLimit(26, 60)], 600),
        ([RateLimit(15, 1), RateLimit(500, 60)], 180),
        ([RateLimit(15, 1), RateLimit(850, 60)], 120),
    ],
)
def test_a_backfill_nears_the_limit_and_never_passes_it(limiter, clock, limits, seconds):
    sent, _ = simulate_backfill(limiter, clock, limits, seconds)
    for slots, window_s in limits:
        assert max(bisect_left(sent, at + window_s + 0.03) - i for i, at in enumerate(sent)) <= slots
    assert len(sent) >= 0.95 * seconds * min(slots / window_s for slots, window_s in limits)


def test_a_paced_backfill_takes_slots_in_groups(limiter, clock):
    sent, grants = simulate_backfill(limiter, clock, [RateLimit(2000, 60)], 130, callers=1)
    assert len(sent) / len(grants) > 20


def test_a_large_grant_is_one_entry(limiter, redis):
    assert acquire_slots(limiter, [RateLimit(100_000, 1)], 90_000).slots == 90_000
    assert redis.zcard("enrich:limit:exa:1:log") == 2


def test_every_key_is_ours_and_expires(limiter, redis):
    acquire_slots(limiter, PER_SECOND + PER_MINUTE, 50, interactive=True)
    limiter.pause("exa", 3)
    assert_keys_have_prefix_and_ttl(redis)


def test_a_lead_grants_a_slot_early_and_says_when_it_is_free(limiter, clock):
    def take(count):
        grant = limiter.acquire_slots("exa", PER_SECOND, count, interactive=False, lead_s=0.03)
        limiter.confirm_usage(grant, grant.slots)
        return grant.slots, grant.send_in_s, grant.retry_after_s

    assert take(6) == (6, 0, 0)
    clock.advance(1.004)
    assert take(3) == (3, 0, 0)
    clock.advance(0.006)
    assert take(1) == (1, 0, 0)
    assert take(7) == (6, 0.025, 0.999)


def test_with_a_lead_no_window_is_overfull_and_little_lies_idle(limiter, clock):
    random_value, start, sent = random.Random(3), clock.now, []
    events = [(0.0, caller, None) for caller in range(4)]
    while (event := heapq.heappop(events))[0] < 30:
        at, caller, grant = event
        clock.advance(max(0, at - (clock.now - start)))
        if grant:
            limiter.confirm_usage(grant, grant.slots)
            sent += [at] * grant.slots
            heapq.heappush(events, (at + grant.retry_after_s, caller, None))
        else:
            grant = limiter.acquire_slots(
                "exa", PER_SECOND, random_value.randint(1, 12), interactive=False, lead_s=0.03
            )
            heapq.heappush(events, (at + max(grant.send_in_s, random_value.uniform(0, 0.02)), caller, grant))
    gaps = [later - earlier for earlier, later in zip(sent, sent[10:], strict=False)]
    assert min(gaps) > 1.033
    assert sum(gaps) / len(gaps) < 1.04


def simulate_tenants(limiter, clock, limits, callers, seconds):
    """Run `callers`, each a (tenant, interactive) that always needs more. Return the slots by tenant."""
    jitter, start = random.Random(7), clock.now
    due, slot_counts = [(0.0, *caller) for caller in callers], Counter()
    while due[0][0] < seconds:
        due_at, tenant, interactive = due[0]
        clock.advance(max(0, due_at - (clock.now - start)))
        grant = limiter.acquire_slots("exa", limits, 100, interactive=interactive, tenant=tenant)
        limiter.confirm_usage(grant, grant.slots)
        slot_counts[tenant] += grant.slots
        due_at = clock.now - start + grant.retry_after_s + jitter.uniform(0, 0.005)
        heapq.heapreplace(due, (due_at, tenant, interactive))
    clock.advance(start + seconds - clock.now)
    return slot_counts


@pytest.mark.parametrize("is_flood_interactive", [False, True])
@pytest.mark.parametrize(("limits", "seconds"), [(PER_SECOND, 20), (PER_MINUTE, 60)])
def test_a_tenant_with_one_caller_gets_half_the_rate_beside_a_tenant_with_six(
    limiter, clock, redis, limits, seconds, is_flood_interactive
):
    callers = [("flooding", is_flood_interactive)] * 6
    simulate_tenants(limiter, clock, limits, callers, 1)
    callers.append(("small", False))
    simulate_tenants(limiter, clock, limits, callers, seconds)
    slot_counts = simulate_tenants(limiter, clock, limits, callers, 2 * seconds)
    assert slot_counts["small"] >= 0.46 * slot_counts.total()
    assert slot_counts.total() >= 0.93 * 2 * seconds * limits[0].slots / limits[0].window_s
    assert_keys_have_prefix_and_ttl(redis)


def test_a_tenant_gets_the_whole_rate_again_once_the_other_has_finished(limiter, clock):
    simulate_tenants(limiter, clock, PER_SECOND, [("flooding", False), ("small", False)], 5)
    clock.advance(3)
    assert simulate_tenants(limiter, clock, PER_SECOND, [("flooding", False)], 10)["flooding"] == 100


def test_one_tenants_interactive_burst_leaves_the_headroom_to_others(limiter):
    grants = [
        limiter.acquire_slots("explorium", PER_MINUTE, count, interactive=True, tenant=tenant)
        for tenant, count in [("flooding", 100)] * 3 + [("small", 1)]
    ]
    assert [grant.slots for grant in grants] == [100, 96, 0, 1]
