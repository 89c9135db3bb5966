"""Computes when a tracked record is next due from its last result. Times are epoch seconds."""

from collections.abc import Container
from dataclasses import dataclass, field
from datetime import datetime
from typing import get_args

from enrich.answers import FAILURES
from enrich.models.tracking import RecordState
from enrich.rules.facts.targets import Policy
from enrich.rules.facts.waterfall_result import Stop
from enrich.rules.history.job_changes import JOB_CHANGED
from enrich.rules.runs.item_results import CORRECTED, USABLE, WRITTEN, Json
from enrich.rules.runs.retry import get_failed_fields
from enrich.rules.waterfall.lookup_cache import DAY_S, MISS_LIFETIMES_S, UNKNOWN_BLOCK_S

MIN_REFRESH_INTERVAL_S = DAY_S
"""No scan takes a record this soon after it was processed."""
RETRY_DELAYS_S = (3600, 4 * 3600, 16 * 3600, 64 * 3600)
"""After each failed attempt but the last."""
VENDOR_FAULT_DELAYS_S = (3600, 4 * 3600, 16 * 3600, DAY_S)
"""After each consecutive vendor fault. The last delay repeats without limit."""

_INPUT_ERROR_DETAILS = frozenset(
    {"http_400", "http_422", "http_451", "invalid_input", "item_error", "content_filter"}
)
"""The details of a failure in which a healthy vendor refused one input."""
_STOPS = frozenset(get_args(Stop))


@dataclass(frozen=True, slots=True)
class RefreshHistory:
    misses: int = 0
    attempts: int = 0
    vendor_fault_count: int = 0
    was_due: bool = True
    """An early run sees the same cached miss or outage, so it must not lengthen the delay."""


@dataclass(frozen=True, slots=True)
class RefreshSchedule:
    state: RecordState
    due_at: float | None
    misses: int = 0
    attempts: int = 0
    reasons: dict[str, str] = field(default_factory=dict)
    retry_at: float | None = None
    vendor_fault_count: int = 0


def compute_refresh_schedule(
    policy: Policy,
    result: Json | None,
    history: RefreshHistory,
    now: float,
    page_sources: Container[str] = (),
) -> RefreshSchedule | None:
    """Return None if a cap, a deadline or a cancellation stopped the item: the record stays unchanged.

    `page_sources` read the record's own website, so their failures are not a vendor's.
    """
    if result is None or result["state"] == "pending" or not _STOPS.isdisjoint(result["reasons"].values()):
        return None
    states = {
        name: it for name, it in result["field_states"].items() if result["reasons"].get(name) != CORRECTED
    }
    expiries = _list_expiry_times(policy, result, now)
    next_expiry = min(
        (max(at, now + MIN_REFRESH_INTERVAL_S) for at in expiries if at >= policy.evaluated_at), default=None
    )
    if failures := _get_failures(result):
        if _is_vendor_fault(result, failures, page_sources):
            attempts, fault_count = history.attempts, _increment_if_due(history.vendor_fault_count, history)
            delay_s = VENDOR_FAULT_DELAYS_S[min(fault_count, len(VENDOR_FAULT_DELAYS_S)) - 1]
        else:
            attempts, fault_count = _increment_if_due(history.attempts, history), 0
            if attempts > len(RETRY_DELAYS_S):
                return RefreshSchedule("failed", next_expiry, history.misses, attempts, failures)
            delay_s = RETRY_DELAYS_S[attempts - 1]
        # A call of unknown outcome is blocked for `UNKNOWN_BLOCK_S`, so an earlier retry would send nothing.
        retry_at = now + (UNKNOWN_BLOCK_S if set(failures.values()) == {"unknown"} else delay_s)
        return RefreshSchedule("failed", None, history.misses, attempts, failures, retry_at, fault_count)
    if JOB_CHANGED in result["reasons"].values():
        return RefreshSchedule("incomplete", now)
    if result["state"] == "invalid" or not USABLE.issuperset(states.values()):
        misses = _increment_if_due(history.misses, history)
        # The delays equal the lifetimes of cached misses, so the next run sends a new lookup.
        retry_due_at = now + MISS_LIFETIMES_S[min(misses, len(MISS_LIFETIMES_S)) - 1]
        due_at = (
            now + MIN_REFRESH_INTERVAL_S if "retained" in states.values() and misses == 1 else retry_due_at
        )
        return RefreshSchedule("incomplete", min(due_at, next_expiry or due_at), misses)
    return RefreshSchedule(
        "complete", now + MIN_REFRESH_INTERVAL_S if "retained" in states.values() else next_expiry
    )


def _increment_if_due(count: int, history: RefreshHistory) -> int:
    return max(1, count + history.was_due)


def _get_failures(result: Json) -> dict[str, str]:
    """`no_source` on every field means that no vendor has a key, which is a failure and not a miss."""
    if result["state"] == "unresolved" and set(result["reasons"].values()) == {"no_source"}:
        return dict(result["reasons"])
    return get_failed_fields(result["field_states"], result["reasons"])


def _is_vendor_fault(result: Json, failures: dict[str, str], page_sources: Container[str]) -> bool:
    """Return True if a source had no API key, or failed for a cause that is independent of the input."""
    return "no_source" in failures.values() or (
        not FAILURES.isdisjoint(failures.values())
        and any(
            attempt["outcome"] in FAILURES
            and attempt.get("detail") not in _INPUT_ERROR_DETAILS
            and (attempt["source"] not in page_sources or attempt.get("detail") == "breaker_open")
            for attempt in result["attempts"]
        )
    )


def _list_expiry_times(policy: Policy, result: Json, now: float) -> list[float]:
    """Return when each tier becomes stale.

    If an older field dates a tier that was just written, count from `now`.
    """
    tiers = policy.subject.tiers
    written = {tiers[name] for name, state in result["field_states"].items() if state in WRITTEN}
    expiries = []
    for tier, freshness in result["freshness"].items():
        if freshness["verified_at"]:
            expiry = datetime.fromisoformat(freshness["verified_at"]).timestamp() + policy.windows_s[tier]
            expiries.append(now + policy.windows_s[tier] if expiry < now and tier in written else expiry)
    return expiries
