"""Reviews: the candidates of a row that a name alone could not match."""

import hashlib
from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import Literal

from enrich.answers import Candidate, Clues
from enrich.rules.facts.entity_state import Fact
from enrich.rules.facts.targets import RunItem
from enrich.rules.facts.waterfall_result import SourceAttempt, WaterfallResult
from enrich.rules.fields import get_field
from enrich.rules.identity import acceptance
from enrich.rules.identity.resolution import VENDOR_ID, build_identifier_key
from enrich.subjects import Subject


@dataclass(frozen=True, slots=True)
class StoredCandidate:
    """What is written to an entity if the candidate is chosen."""

    facts: dict[str, Fact]
    inputs: Clues
    identity_keys: list[str]

    @property
    def id(self) -> str:
        """Derived from its identities, so that it stays the same when a later run lists the candidates."""
        identity = self.identity_keys or sorted(f"{name}={it.value}" for name, it in self.facts.items())
        return f"cand_{hashlib.blake2b(repr(identity).encode(), digest_size=6).hexdigest()}"

    @property
    def source(self) -> str:
        return next((fact.source for fact in self.facts.values()), "")


@dataclass(frozen=True, slots=True)
class NewReview:
    entity_ref: str
    reason: Literal["ambiguous", "name_only"]
    position: int
    inputs: Clues
    candidates: list[StoredCandidate]


def build_review(subject: Subject, item: RunItem, waterfall_result: WaterfallResult) -> NewReview | None:
    """Return None unless the item is `ambiguous` or `name_only`."""
    if not waterfall_result.candidates:
        return None
    outcome = "accepted" if waterfall_result.is_name_only else "ambiguous"
    attempt = next(each for each in waterfall_result.attempts if each.outcome == outcome)
    if not waterfall_result.is_name_only:
        candidates = [
            _build_candidate(subject, each, waterfall_result, attempt) for each in waterfall_result.candidates
        ]
        return NewReview(item.ref, "ambiguous", item.position, item.clues, candidates)
    # All accepted results describe one company, and the waterfall has combined them already.
    facts = _list_facts(subject, waterfall_result.candidates[0], attempt) | waterfall_result.found
    combined = StoredCandidate(facts, waterfall_result.clues, waterfall_result.links)
    return NewReview(item.ref, "name_only", item.position, item.clues, [combined])


def build_chosen_result(
    review_ref: str, candidate: StoredCandidate, get_supplied: Callable[[str], Container[str]]
) -> WaterfallResult:
    """Return a waterfall result that stores `candidate` under its own identity.

    `get_supplied` returns the fields that a source looks up. Any other value only echoes the row.
    """
    found = {name: fact for name, fact in candidate.facts.items() if name in get_supplied(fact.source)}
    return WaterfallResult(
        found=found,
        clues=candidate.inputs,
        links=candidate.identity_keys,
        attempts=[
            SourceAttempt(source, "accepted") for source in sorted({it.source for it in found.values()})
        ],
        owner_key=next(iter(candidate.identity_keys), f"unverified:{review_ref}"),
    )


def _build_candidate(
    subject: Subject, candidate: Candidate, waterfall_result: WaterfallResult, attempt: SourceAttempt
) -> StoredCandidate:
    shared = acceptance.find_shared_identifiers(subject, candidate, waterfall_result.candidates)
    own = [kind for kind in subject.identifiers if kind in candidate.clues and kind not in shared]
    keys = [build_identifier_key(kind, candidate.clues[kind]) for kind in own]
    if candidate.vendor_id:
        keys.append(build_identifier_key(VENDOR_ID, candidate.vendor_id))
    return StoredCandidate(_list_facts(subject, candidate, attempt), candidate.clues, keys)


def _list_facts(subject: Subject, candidate: Candidate, attempt: SourceAttempt) -> dict[str, Fact]:
    """An image is left out, because only a waterfall rehosts one."""
    return {
        name: Fact(value, attempt.source, attempt.fetched_at or 0)
        for name, value in candidate.values.items()
        if not get_field(name, subject.name).is_image
    }
