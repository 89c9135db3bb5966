"""Whether and when a retry can fill an unresolved field."""

from collections.abc import Sequence
from datetime import datetime

from enrich.rules.report.cost_attribution import AttemptContext, Charge, ReportRow
from enrich.rules.waterfall.lookup_cache import MISS_LIFETIMES_S, UNKNOWN_BLOCK_S

_LATER = "once the cached answers expire"
_ADVICE = {
    "no_match": _LATER,
    "rejected": f"with a corrected input, or {_LATER}",
    "no_value": _LATER,
    "ambiguous": "with a domain or LinkedIn page",
    "name_only": "with a domain, a LinkedIn page or a country",
    "missing_input": "with more input",
    "conflicting_identity": "with a corrected input",
    "no_source": "with a key for a source that supplies it",
    "budget": "now, with a higher cap",
    "max_field_cost": "now, with a higher max_field_cost_usd",
    "unauthorized": "once the vendor accepts the key",
    "out_of_credits": "once the vendor's balance is topped up",
    "unavailable": "once the source is back",
    "throttled": "once the source is back",
    "unknown": "after the block on paying twice ends or is released",
    "opted_out": "never",
    "suppressed": "never",
    "cannot_tell": "with other inputs or instructions",
    "no_model": "once the workers have ENRICH_AI__MODEL or ENRICH_AI__EMBEDDING_MODEL",
    "pending": "",
}
_UNUSABLE_IMAGE = "only if the source finds another image"
_TRANSIENT_IMAGE_FAULTS = (
    "image_timeout",
    "image_unreachable",
    "image_http_5",
    "image_http_429",
    "image_not_s",
)
_MISSES = ("no_match", "rejected")


def get_retry_advice(reason: str, state: str = "") -> str:
    if state == "retained":
        return "now, with refresh: stale"
    if state == "unverified" and reason != "name_only":
        return "once the email is stale, with refresh: stale"
    if reason.startswith("image_") and not reason.startswith(_TRANSIENT_IMAGE_FAULTS):
        return _UNUSABLE_IMAGE
    return _ADVICE.get(reason, "now" if reason else "")


def get_retry_time(
    row: ReportRow, name: str, tried: Sequence[AttemptContext], source_date: str
) -> float | None:
    """Return the earliest time at which a source would be called again, or None if waiting has no effect."""
    policy, reason = row.policy, row.item["reasons"].get(name)
    window_s = policy.windows_s[policy.subject.tiers[name]]
    if row.item["field_states"][name] == "unverified" and reason != "name_only":
        return _parse_epoch(source_date) + window_s if source_date else None
    if reason in (*_MISSES, "no_value"):
        return min(
            (_get_expiry_time(row, it, window_s) for it in tried if it.attempt["fetched_at"]), default=None
        )
    failures = [it for it in tried if it.attempt["outcome"] == reason]
    # The time of an earlier run's failure is unknown here, and its backoff may be almost over.
    if not failures or any(it.attempt["source"] not in row.charges for it in failures):
        return None
    wait_s = UNKNOWN_BLOCK_S if reason == "unknown" else min(it.traits.leave_alone_s for it in failures)
    return policy.evaluated_at + wait_s if wait_s else None


def _get_expiry_time(row: ReportRow, context: AttemptContext, window_s: float) -> float:
    attempt = context.attempt
    fetched_at = _parse_epoch(attempt["fetched_at"])
    if attempt["outcome"] not in _MISSES:
        return fetched_at + window_s
    misses = max(row.charges.get(attempt["source"], Charge()).misses, 1)
    # A cached miss that was still alive when this run read it has at least that lifetime.
    alive = (it for it in MISS_LIFETIMES_S[misses - 1 :] if fetched_at + it > row.policy.evaluated_at)
    return fetched_at + next(alive, MISS_LIFETIMES_S[-1])


def _parse_epoch(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()
