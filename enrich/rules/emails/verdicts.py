"""The values of `work_email` and `email_check`, as adapters report them and as callers read them."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple, get_args

from enrich.answers import Value
from enrich.rules.normalization import emails

WORK_EMAIL, EMAIL_CHECK = "work_email", "email_check"
BOUNCE = "bounce"
"""The `verified_by` of an address that a user reported as bounced."""

Deliverability = Literal["deliverable", "risky", "undeliverable", "unknown"]
type EmailValue = dict[str, Any]

_TEXT_KEYS = ("risk", "verified_by", "verified_at", "employer_domain")
_FLAG_KEYS = ("is_catch_all", "is_guess")


class EmailVerdict(NamedTuple):
    deliverability: Deliverability = "unknown"
    verified_by: str | None = None
    verified_at: float | None = None
    risk: str | None = None
    """Why a `risky` address is risky, such as `catch_all`."""

    def build_value(self, address: str, **other_keys: str) -> EmailValue:
        verified_at = self.verified_at and datetime.fromtimestamp(self.verified_at, UTC)
        return {
            "address": address,
            **other_keys,
            "deliverability": self.deliverability,
            "verified_by": self.verified_by,
            "verified_at": f"{verified_at:%Y-%m-%dT%H:%M:%SZ}" if verified_at else None,
            **({"risk": self.risk} if self.risk else {}),
        }


def parse_verdict(value: Mapping[str, Any], source: str, fetched_at: float) -> EmailVerdict:
    """Return what a source's result states. Without `deliverability`, a standard `status` determines it."""
    if value.get("verified_by") == BOUNCE:
        return EmailVerdict("undeliverable", BOUNCE, datetime.fromisoformat(value["verified_at"]).timestamp())
    deliverability, risk = value.get("deliverability"), value.get("risk")
    if deliverability is None and emails.is_usable(value.get("status")):
        deliverability = "deliverable"
    elif deliverability in (None, "unknown") and is_catch_all(value):
        deliverability, risk = "risky", "catch_all"
    if deliverability in (None, "unknown"):
        return EmailVerdict()
    return EmailVerdict(deliverability, source, fetched_at, risk)


def is_catch_all(value: Mapping[str, Any]) -> bool:
    """Return True if a source's result shows that the address's domain accepts every address."""
    return bool(value.get("is_catch_all")) or "catch_all" in (
        value.get("risk"),
        str(value.get("status")).lower(),
    )


def normalize_email_check(value: object) -> EmailValue | None:
    if not isinstance(value, dict) or not (address := emails.normalize_person_email(value.get("address"))):
        return None
    normalized: EmailValue = {"address": address}
    if value.get("deliverability") in get_args(Deliverability):
        normalized["deliverability"] = value["deliverability"]
    normalized |= {key: value[key] for key in _TEXT_KEYS if isinstance(value.get(key, 0), str | None)}
    return normalized | {key: True for key in _FLAG_KEYS if value.get(key) is True}


def normalize_work_email(value: object) -> EmailValue | None:
    if not isinstance(value, dict) or not isinstance(value.get("status"), str):
        return None
    normalized = normalize_email_check(value)
    return normalized and normalized | {"status": value["status"]}


def get_unverified_reason(value: Value) -> str | None:
    """Return why the address is not safe to send to, or None if it is."""
    assert isinstance(value, dict), f"an email value must be a dict, got {type(value).__name__}"
    verdict = parse_verdict(value, "", 0)
    if verdict.deliverability == "deliverable" or value.get("status") == "CORRECTED":
        return None
    return "not_verified" if verdict.deliverability == "unknown" else verdict.risk or verdict.deliverability


def get_address(value: Value | None) -> str | None:
    return value.get("address") if isinstance(value, dict) else None
