"""A batch executor's decisions: which lookups to send, which to retry, and when to suspend."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from enrich.answers import Failure
from enrich.rules.facts.waterfall_result import Stop
from enrich.rules.waterfall.lookup_cache import DAY_S

TIME_SLICE_S = 10
"""After at most this long, a batch sends nothing new and releases its worker to other batches."""
RECHECK_S = 0.1
"""The polling interval for an event of unknown duration, such as the end of another run's call."""
MAX_CALL_FAILURES = 6
"""Per lookup. More than the failures that open a circuit breaker, so that an outage opens it first."""
_MAX_BLOCKING_WAIT_S = 2.5
_MAX_POLLING_S = 0.3
_SUSPENDED_RECHECK_S = 1
_OUTAGE_RECHECK_S = 10
"""Another run's probe or an operator may close the circuit breaker before its own probe is due."""
_POLLED_REASONS = ("budget", "shared_call", "price_probe")


@dataclass(frozen=True, slots=True)
class Wait:
    """Why a batch cannot proceed, and what resumes it: `seconds` passing, or the end of `jobs`."""

    reason: Literal["job", "throttle", "budget", "shared_call", "price_probe", "outage", "turn"]
    seconds: float | None = None
    jobs: Sequence[str] = ()
    source: str | None = None


@dataclass(frozen=True, slots=True)
class PriceStatus:
    observed_price: int | None
    """None if the fleet has never seen what the endpoint bills."""
    has_open_call: bool


def get_stop_reason(*, remaining_s: float, is_budget_exhausted: bool, needs_payment: bool) -> Stop | None:
    """Return why a lookup without a cached result must be skipped, or None if it may proceed."""
    if remaining_s <= 0:
        return "deadline"
    return "budget" if is_budget_exhausted and needs_payment else None


def get_time_slice_s(batch_id: int) -> float:
    """Batches that start together must not yield together, or a rate limit's slots would go unused."""
    return TIME_SLICE_S - batch_id % 4


def plan_yield(*, remaining_s: float, must_restart: bool, has_calls_in_flight: bool) -> Wait | None:
    """Return a wait that releases the worker once its calls are settled, or None to go on sending."""
    if must_restart or remaining_s < 0:
        return Wait("turn", None if has_calls_in_flight else 0)
    return None


def plan_price_check(source: str, status: PriceStatus, reserved_price: int) -> Wait | None:
    """Return None if calls may be reserved at `reserved_price`. An unobserved price allows one at a time."""
    if status.observed_price is None:
        return Wait("price_probe", RECHECK_S, source=source) if status.has_open_call else None
    return Wait("turn", 0) if status.observed_price > reserved_price else None


def plan_open_breaker(
    source: str, failure: Failure | None, *, remaining_wait_s: float, next_probe_in_s: float
) -> Wait | Failure:
    """Return a wait for the vendor's recovery, or the failure with which lookups go to the next source."""
    if failure in ("unauthorized", "out_of_credits"):
        return failure
    if remaining_wait_s <= 0:
        return "unavailable"
    return Wait("outage", min(next_probe_in_s, remaining_wait_s, _OUTAGE_RECHECK_S), source=source)


def is_daily_quota_reached(rate_limits: Sequence[tuple[int, int]], retry_after_s: float) -> bool:
    """Return True if only a daily limit can explain `retry_after_s`. Each limit is slots and seconds."""
    windows_s = [window_s for _, window_s in rate_limits]
    return DAY_S in windows_s and retry_after_s > max([60, *(it for it in windows_s if it < DAY_S)])


def get_retry_delay_s(failure_count: int) -> float | None:
    """Return the backoff after `failure_count` unbilled failures of a lookup, or None to stop retrying."""
    return 2.0 ** (failure_count - 1) if failure_count < MAX_CALL_FAILURES else None


def plan_suspension(waits: Sequence[Wait], *, idle_s: float) -> Wait | None:
    """Return what a batch with no call in flight suspends for, or None if it should keep its worker."""
    jobs = sorted({job for wait in waits for job in wait.jobs})
    timed = [wait for wait in waits if wait.seconds is not None]
    if not timed:
        first = min(waits, key=lambda wait: wait.reason != "throttle", default=Wait("job"))
        return replace(first, seconds=None if jobs else _SUSPENDED_RECHECK_S, jobs=jobs)
    if any(wait.reason == "throttle" and (wait.seconds or 0) <= _MAX_BLOCKING_WAIT_S for wait in timed):
        return None
    first = min(timed, key=lambda wait: wait.seconds or 0)
    if first.reason in _POLLED_REASONS:
        # Most of these end at once, and the others may last for hours.
        if idle_s <= _MAX_POLLING_S:
            return None
        outage = next((wait for wait in timed if wait.reason == "outage"), None)
        first = replace(outage or first, seconds=_SUSPENDED_RECHECK_S)
    return replace(first, jobs=jobs)
