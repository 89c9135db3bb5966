"""Placeholder email values for the hypothetical lookup results of a forecast."""

from collections.abc import Collection

from enrich.answers import Clues, Value
from enrich.rules.emails.verdicts import EMAIL_CHECK, WORK_EMAIL
from enrich.rules.waterfall.steps import Step

UNUSABLE_EMAIL = "unusable_email"
"""In hit rates, it replaces `work_email` for a finder's address that was dead, risky or not verified."""
ASSUMED_USABLE_SHARE = 0.57
"""Of the addresses that need a verifier: about 36% are on catch-all domains, and 11% of the rest are dead."""

_SUFFIX = ".hypothetical.invalid"


def build_hypothetical_values(step: Step, lookup: Clues, field_names: Collection[str]) -> dict[str, Value]:
    """`field_names` includes `work_email` if the address is usable, for a verifier too."""
    is_usable = WORK_EMAIL in field_names
    if step.is_verifier:
        deliverability = "deliverable" if is_usable else "undeliverable"
        return {EMAIL_CHECK: {"address": lookup["email"], "deliverability": deliverability}}
    if not (is_usable or UNUSABLE_EMAIL in field_names):
        return {}
    own_verdict = "deliverable" if is_usable else "risky"
    value = {
        "address": f"{'usable' if is_usable else 'unusable'}@{step.name}{_SUFFIX}",
        "status": "hypothetical",
        "deliverability": "unknown" if step.needs_verifier else own_verdict,
        "is_hypothetical": True,
    }
    return {WORK_EMAIL: value}


def get_hypothetical_check(lookup: Clues) -> tuple[str, ...] | None:
    """Return the field names of a verifier's result for a hypothetical address, or None for a real one."""
    address = lookup.get("email", "")
    if not address.endswith(_SUFFIX):
        return None
    return (EMAIL_CHECK, WORK_EMAIL) if address.startswith("usable@") else (EMAIL_CHECK,)
