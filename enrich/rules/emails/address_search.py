"""One item's search for an address that is safe to send to. It does no I/O."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from enrich.answers import Candidate, Clues
from enrich.rules.emails.verdicts import (
    EMAIL_CHECK,
    WORK_EMAIL,
    EmailValue,
    EmailVerdict,
    is_catch_all,
    parse_verdict,
)
from enrich.rules.facts.entity_state import Fact
from enrich.rules.waterfall.lookup_cache import AcceptedLookup, LookupResult, SecondaryCacheEntry
from enrich.rules.waterfall.steps import Step

CATCH_ALL_ENDPOINT = "enrich/catch-all-domain/1"
"""Catch-all domains are cached under this name, with the lookup `{"domain": ...}`."""


class Verification(NamedTuple):
    step: Step
    address: str


@dataclass(frozen=True, slots=True)
class FoundAddress:
    accepted: AcceptedLookup
    value: EmailValue
    has_matching_name: bool
    lookup_index: int
    attempt_index: int

    @property
    def address(self) -> str:
        return str(self.value["address"])

    @property
    def finder_verdict(self) -> EmailVerdict:
        step = self.accepted.step
        verdict = parse_verdict(self.value, step.name, self.accepted.result.fetched_at)
        return EmailVerdict() if step.needs_verifier and verdict.deliverability == "deliverable" else verdict


def get_domain(address: str) -> str:
    return address.rpartition("@")[2]


class AddressSearch:
    def __init__(self, verifiers: Sequence[Step], own_address: str | None) -> None:
        """`own_address` is the row's `email`, if `email_check` is a target."""
        self.verifiers, self.own_address = tuple(verifiers), own_address
        self.found: list[FoundAddress] = []
        self._verdicts: dict[str, EmailVerdict] = {}
        self._catch_all_verdicts: dict[str, EmailVerdict] = {}
        """By domain."""
        self._attempted: set[Verification] = set()

    @property
    def dead_addresses(self) -> list[str]:
        return [address for address, it in self._verdicts.items() if it.deliverability == "undeliverable"]

    def is_catch_all(self, domain: str) -> bool:
        return domain in self._catch_all_verdicts

    def get_verdict(self, address: str) -> EmailVerdict:
        """Return the mailbox's verdict, regardless of which source found the address."""
        return self._verdicts.get(address) or self._catch_all_verdicts.get(
            get_domain(address), EmailVerdict()
        )

    def get_next_verification(self, *, needs_work_email: bool) -> Verification | None:
        addresses = [self.own_address] if self.own_address else []
        if needs_work_email:
            addresses += (
                it.address
                for it in self.found
                if it.accepted.step.needs_verifier and self.evaluate(it) == EmailVerdict()
            )
        remaining = (
            Verification(step, address)
            for address in addresses
            if self.get_verdict(address) == EmailVerdict()
            for step in self.verifiers
        )
        return next((it for it in remaining if it not in self._attempted), None)

    def get_max_cost(self, remaining_finders: Collection[Step], current: Verification | None) -> int:
        """Return the most that verification can still cost."""
        unattempted = [
            it for it in self.verifiers if current and (it, current.address) not in self._attempted
        ]
        address_count = sum(step.needs_verifier for step in remaining_finders)
        return sum(it.price for it in unattempted) + address_count * sum(it.price for it in self.verifiers)

    def get_target(self, verification: Verification) -> str:
        return EMAIL_CHECK if verification.address == self.own_address else WORK_EMAIL

    def record_attempt(self, verification: Verification) -> None:
        self._attempted.add(verification)

    def apply_verification(self, verification: Verification, result: LookupResult) -> EmailVerdict:
        verdict = read_verifier_verdict(verification, result)
        if verdict != EmailVerdict():
            self._verdicts[verification.address] = verdict
        return verdict

    def apply_finder_result(self, step: Step, value: EmailValue, fetched_at: float) -> None:
        """Record a bounce or an invalid mailbox, which no later finder can override."""
        verdict = parse_verdict(value, step.name, fetched_at)
        if verdict.deliverability == "undeliverable":
            self._verdicts[value["address"]] = verdict

    def record_catch_all(self, domain: str, source: str, fetched_at: float) -> SecondaryCacheEntry:
        """Return the cache entry from which other items learn it."""
        self._catch_all_verdicts.setdefault(domain, EmailVerdict("risky", source, fetched_at, "catch_all"))
        result = LookupResult((Candidate(clues={"source": source}),), fetched_at)
        return SecondaryCacheEntry(CATCH_ALL_ENDPOINT, {"domain": domain}, result)

    def is_catch_all_guess(self, value: EmailValue) -> bool:
        is_on_catch_all = is_catch_all(value) or self.is_catch_all(get_domain(value["address"]))
        return bool(value.get("is_guess")) and is_on_catch_all

    def evaluate(self, found: FoundAddress) -> EmailVerdict:
        """Combine the finder's verdict with the verifier's. Agreement between finders adds nothing."""
        own, known = found.finder_verdict, self.get_verdict(found.address)
        if known.deliverability in ("undeliverable", "risky") and known.risk != "catch_all":
            return known
        if not found.has_matching_name:
            return EmailVerdict("risky", risk="name_mismatch")
        return known if own == EmailVerdict() or known.deliverability == "deliverable" else own

    def find_usable(self) -> FoundAddress | None:
        return next((it for it in self.found if self.evaluate(it).deliverability == "deliverable"), None)

    def find_fallback(self) -> FoundAddress | None:
        """Return the first address that is not dead and not a guess, preferring one that fits the name."""
        shown = (
            it
            for it in self.found
            if self.evaluate(it).deliverability != "undeliverable" and not self.is_catch_all_guess(it.value)
        )
        return min(shown, key=lambda it: not it.has_matching_name, default=None)

    def build_fact(self, found: FoundAddress) -> Fact:
        value = self.evaluate(found).build_value(found.address, status=found.value["status"])
        return Fact(value, found.accepted.step.name, found.accepted.result.fetched_at)

    def build_own_fact(self, field_name: str, source: str, fetched_at: float) -> Fact:
        """`source` and `fetched_at` apply if no verifier reached a verdict."""
        assert self.own_address is not None
        verdict = self.get_verdict(self.own_address)
        value = verdict.build_value(
            self.own_address, **{"status": "given"} if field_name == WORK_EMAIL else {}
        )
        return Fact(value, verdict.verified_by or source, verdict.verified_at or fetched_at)

    def list_related_lookups(self, verification: Verification) -> list[tuple[str, Clues]]:
        """Return the later verifiers' lookups for the same address."""
        later = self.verifiers[self.verifiers.index(verification.step) + 1 :]
        return [(step.endpoint, {"email": verification.address}) for step in later]


def read_verifier_verdict(verification: Verification, result: LookupResult) -> EmailVerdict:
    for candidate in result.candidates:
        value = candidate.values.get(EMAIL_CHECK)
        if isinstance(value, dict) and value["address"] == verification.address and not candidate.flaw:
            return parse_verdict(value, verification.step.name, result.fetched_at)
    return EmailVerdict()
