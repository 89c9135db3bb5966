"""What a bounce, or a verifier's verdict on a vouched address, changes in cached results."""

from collections.abc import Container, Iterator
from dataclasses import replace

from enrich.answers import Candidate
from enrich.rules.emails.verdicts import (
    BOUNCE,
    EMAIL_CHECK,
    WORK_EMAIL,
    EmailValue,
    EmailVerdict,
    get_unverified_reason,
)
from enrich.rules.waterfall.lookup_cache import LookupResult


def list_found_addresses(result: LookupResult) -> list[str]:
    return [value["address"] for value in _iterate_values(result, WORK_EMAIL)]


def list_vouched_addresses(result: LookupResult) -> list[str]:
    return [
        value["address"] for value in _iterate_values(result, WORK_EMAIL) if not get_unverified_reason(value)
    ]


def is_dead_verdict(result: LookupResult) -> bool:
    return any(
        value.get("deliverability") == "undeliverable" for value in _iterate_values(result, EMAIL_CHECK)
    )


def mark_dead_addresses(result: LookupResult, dead_addresses: Container[str]) -> LookupResult:
    """Return a finder's result with each of `dead_addresses` marked `undeliverable`."""

    def mark_candidate(candidate: Candidate) -> Candidate:
        value = candidate.values.get(WORK_EMAIL)
        if not isinstance(value, dict) or value["address"] not in dead_addresses:
            return candidate
        return replace(
            candidate, values=candidate.values | {WORK_EMAIL: value | {"deliverability": "undeliverable"}}
        )

    return result._replace(candidates=tuple(map(mark_candidate, result.candidates)))


def build_bounce_result(address: str, bounced_at: float, now: float) -> LookupResult:
    """Return the result that replaces a verifier's. It is dated `now`, because a bounce does not expire."""
    value = EmailVerdict("undeliverable", BOUNCE, bounced_at).build_value(address)
    return LookupResult((Candidate({EMAIL_CHECK: value}, echoed=True),), now)


def _iterate_values(result: LookupResult, field_name: str) -> Iterator[EmailValue]:
    return (value for it in result.candidates if isinstance(value := it.values.get(field_name), dict))
