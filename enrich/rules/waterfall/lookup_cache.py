"""Cache keys and lifetimes of lookup results."""

import hashlib
from collections.abc import Collection
from typing import NamedTuple

from enrich.answers import Candidate, Clues
from enrich.rules.waterfall.steps import Step
from enrich.subjects import Subject

DAY_S = 86_400
MISS_LIFETIMES_S = (14 * DAY_S, 60 * DAY_S, 180 * DAY_S)
UNKNOWN_BLOCK_S = 14 * DAY_S
"""How long a call that may have been billed is not sent again."""


class LookupResult(NamedTuple):
    candidates: tuple[Candidate, ...]
    fetched_at: float
    """When the lookup was sent, so that a slow response counts as the older result."""
    misses: int = 0
    """The number of consecutive misses, including this result."""
    opted_out: bool = False
    cost: int = 0

    def is_valid_at(self, max_age_s: float, at: float) -> bool:
        if self.opted_out:
            return True
        lifetime_s = (
            MISS_LIFETIMES_S[min(self.misses, len(MISS_LIFETIMES_S)) - 1] if self.misses else max_age_s
        )
        return at - self.fetched_at < lifetime_s

    def has_coverage(self, optional_fields: Collection[str]) -> bool:
        """Return False for a match that was cached before its adapter parsed one of `optional_fields`."""
        return bool(self.misses) or all(
            name in candidate.optional_fields for name in optional_fields for candidate in self.candidates
        )


def build_cache_key(salt: bytes, endpoint: str, lookup: Clues) -> str:
    """The tenant's salt isolates tenants, and keeps a key from confirming a guessed identity."""
    text = endpoint
    for name in sorted(lookup):
        text += f"\n{name}={lookup[name].casefold()}"
    return hashlib.blake2b(text.encode(), key=salt, digest_size=16).hexdigest()


def build_entity_ref(salt: bytes, subject: Subject, identity_key: str) -> str:
    """Every identity has a ref before anything is stored, and keeps it when its entity is merged."""
    return (
        f"{subject.ref_prefix}_{hashlib.blake2b(identity_key.encode(), key=salt, digest_size=10).hexdigest()}"
    )


class AcceptedLookup(NamedTuple):
    step: Step
    lookup: Clues
    result: LookupResult
    """With only the accepted candidate."""
    is_paid: bool
    offered: tuple[Candidate, ...]


class SecondaryCacheEntry(NamedTuple):
    endpoint: str
    lookup: Clues
    result: LookupResult


class SecondaryKeyCollector:
    """Caches a result under identifiers that its lookup lacked, which a later source may establish."""

    def __init__(self, identifiers: tuple[str, ...]) -> None:
        self.entries: list[SecondaryCacheEntry] = []
        self._identifiers = identifiers
        self._waiting: dict[tuple[str, str], AcceptedLookup | None] = {}
        """By endpoint and identifier name. None once the entry has been added."""

    def add_accepted(self, accepted: AcceptedLookup) -> None:
        """Include a cached result of a weak lookup, because the run that paid for it may have been cancelled
        early.
        """
        step = accepted.step
        if accepted.is_paid or step.strongest_input[0] not in accepted.lookup:
            for name in self._identifiers:
                if name not in accepted.lookup and any(each.required == (name,) for each in step.inputs):
                    self._waiting.setdefault((step.endpoint, name), accepted)

    def add_entries_for(self, established: Clues) -> None:
        """Keep other candidates with the same identifier, so that a lookup by that identifier evaluates them
        too.
        """
        for (endpoint, name), accepted in self._waiting.items():
            if accepted and name in established:
                self._waiting[endpoint, name] = None
                lookup, (chosen,) = {name: established[name]}, accepted.result.candidates
                other_matches = (it for it in accepted.offered if lookup.items() <= it.clues.items())
                kept = (chosen, *(it for it in other_matches if it is not chosen))
                self.entries.append(
                    SecondaryCacheEntry(endpoint, lookup, accepted.result._replace(candidates=kept))
                )
