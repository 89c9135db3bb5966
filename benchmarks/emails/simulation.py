"""A seeded population, and what each finder and verifier returns for it. docs/emails.md lists the sources."""

import math
import random
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

from enrich.answers import Candidate, Clues
from enrich.rules.emails.verdicts import Deliverability
from enrich.rules.waterfall.steps import Step
from providers.email_results import build_check_result, build_work_email

CATCH_ALL_SHARE = 0.36
UNDETECTABLE_BOUNCE_RATE = 0.015
"""Of the addresses that a mail server confirms."""
NO_VERDICT_SHARE = 0.05
GUESS_SHARE = 0.3
APOLLO_PROFILE_FACTOR = 1.15
"""Apollo also bills a profile without an address. This is its profiles for each address, a guess."""
CORRELATION = 0.75
"""Between any two finders' latent scores. Four finders then reach study A's combined 85.3%."""


class FinderRates(NamedTuple):
    returned: float
    dead: float
    """A share of the returned addresses."""


STUDIES = {
    "A (optimistic)": {
        "fullenrich.email": FinderRates(0.871 / 0.96, 0.04),
        "prospeo.email": FinderRates(0.489, 0.08),
        "hunter.email": FinderRates(0.67, 0.14),
        "apollo.person": FinderRates(0.746, 0.09),
    },
    # Study B counts only the 85.7% that any tool found. It lacks Prospeo and Apollo, which get half of A.
    "B (pessimistic)": {
        "fullenrich.email": FinderRates(0.857 * 0.483 / 0.964, 0.036),
        "prospeo.email": FinderRates(0.489 / 2, 0.08),
        "hunter.email": FinderRates(0.857 * 0.389, 0.112),
        "apollo.person": FinderRates(0.746 / 2, 0.09),
    },
}


@dataclass(frozen=True)
class Assumptions:
    """What the studies do not measure."""

    people_per_domain: int = 3
    likely_share: float = 0.5
    """Of FullEnrich's addresses on catch-all domains, the share that it vouches for."""
    has_detectable_vouched_errors: bool = False
    """True if self-verifying finders' dead addresses are on every domain, not only on catch-all ones."""


class Person:
    def __init__(self, seed: int, index: int, assumptions: Assumptions) -> None:
        self._label, self._assumptions = f"{seed}/{index}", assumptions
        company_index, self._first_name = index // assumptions.people_per_domain, _encode_number(index)
        self.domain = f"{_encode_number(company_index)}works.example"
        self.inputs = {"first_name": self._first_name, "last_name": "quill", "company_domain": self.domain}
        self.address = f"{self._first_name}.quill@{self.domain}"
        self.is_catch_all = random.Random(f"{seed}/{self.domain}").random() < CATCH_ALL_SHARE
        rng = random.Random(self._label)
        self._shared_score = rng.gauss()
        self._bounces_undetectably = rng.random() < UNDETECTABLE_BOUNCE_RATE
        self._has_no_verdict = rng.random() < NO_VERDICT_SHARE

    def is_dead(self, address: str) -> bool:
        return address != self.address or self._bounces_undetectably

    def get_verdict(self, address: str) -> Deliverability:
        if self._has_no_verdict:
            return "unknown"
        if self.is_catch_all:
            return "risky"
        return "deliverable" if address == self.address else "undeliverable"

    def verify(self, step: Step, lookup: Clues) -> tuple[tuple[Candidate, ...], int]:
        """Return the verifier's candidates and cost."""
        verdict = self.get_verdict(lookup["email"])
        is_free = verdict == "unknown" or (verdict == "risky" and step.name == "millionverifier.verify")
        risk = "catch_all" if verdict == "risky" else None
        return build_check_result(lookup, lookup["email"], verdict, risk), 0 if is_free else step.price

    def find(self, step: Step, rates: FinderRates) -> tuple[tuple[Candidate, ...], int]:
        """Return the finder's candidates and cost."""
        rng = random.Random(f"{self._label}/{step.name}")
        score = math.sqrt(CORRELATION) * self._shared_score + math.sqrt(1 - CORRELATION) * rng.gauss()
        if (percentile := NormalDist().cdf(score)) >= rates.returned:
            has_profile = step.name == "apollo.person" and percentile < rates.returned * APOLLO_PROFILE_FACTOR
            return ((Candidate({"title": "Buyer"}, echoed=True),), step.price) if has_profile else ((), 0)
        dead_rate = rates.dead
        if not (step.needs_verifier or self._assumptions.has_detectable_vouched_errors):
            dead_rate = rates.dead / CATCH_ALL_SHARE if self.is_catch_all else 0
        address = f"quill.{self._first_name}@{self.domain}" if rng.random() < dead_rate else self.address
        is_catch_all, is_guess = self.is_catch_all, step.needs_verifier and rng.random() < GUESS_SHARE
        deliverability: Deliverability = "unknown" if step.needs_verifier else "deliverable"
        if step.name == "fullenrich.email" and is_catch_all and rng.random() < self._assumptions.likely_share:
            is_catch_all = False  # HIGH_PROBABILITY does not reveal a catch-all domain.
        elif step.name == "fullenrich.email":
            deliverability = "unknown" if is_catch_all else "deliverable"
        value = build_work_email(
            address, "found", deliverability, is_catch_all=is_catch_all, is_guess=is_guess
        )
        assert value is not None, f"{address} is not a work address"
        return (Candidate({"work_email": value}, echoed=True),), step.price


def _encode_number(number: int) -> str:
    return "zo" + "".join("bcdfghjklm"[int(digit)] for digit in str(number))
