"""What one item's pass through the waterfall produced."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from enrich.answers import Candidate, Clues, Outcome
from enrich.rules.facts.entity_state import Fact

Stop = Literal["budget", "deadline", "max_field_cost"]
UnresolvedState = Literal["not_found", "failed", "skipped", "pending"]


class SourceAttempt(NamedTuple):
    source: str
    outcome: Outcome
    cached: bool = False
    fields: tuple[str, ...] = ()
    fetched_at: float | None = None
    cost: int = 0
    saved: int = 0
    """The original cost of the cached result."""
    rule: str | None = None
    detail: str | None = None


@dataclass(slots=True)
class WaterfallResult:
    found: dict[str, Fact] = field(default_factory=dict)
    """New values: for targets, and for identifiers that the entity lacked."""
    confirmed: dict[str, Fact] = field(default_factory=dict)
    """Stored values that an accepted result repeated."""
    clues: Clues = field(default_factory=dict)
    links: list[str] = field(default_factory=list)
    """Keys of the identities that accepted results linked to this entity."""
    attempts: list[SourceAttempt] = field(default_factory=list)
    unresolved: dict[str, tuple[UnresolvedState, str]] = field(default_factory=dict)
    """The state and reason of each target without a new value."""
    opted_out: bool = False
    owner_key: str | None = None
    """The identity to store the values under, if no accepted result confirms the item's own."""
    is_name_only: bool = False
    """Only a company name ties the values to the item, and it may have namesakes."""
    ambiguous_at: float | None = None
    """When a source listed several companies with the item's name."""
    candidates: tuple[Candidate, ...] = ()
    """The records that an `ambiguous` or `name_only` item may refer to."""
    checks: dict[str, Fact] = field(default_factory=dict)
    """Values about the row's own address. They are shown, and never stored as the entity's facts."""
    dead_address: str | None = None
    """The stored work address, if it proved to be undeliverable."""

    def discard_values(self) -> None:
        """Drop everything that the accepted results supplied. The attempts stay, since they were paid for."""
        self.found, self.confirmed, self.clues, self.links, self.candidates = {}, {}, {}, [], ()
        self.owner_key, self.is_name_only = None, False
        self.attempts = [attempt._replace(fields=()) for attempt in self.attempts]

    @property
    def is_final(self) -> bool:
        return all(state != "pending" for state, _ in self.unresolved.values())

    @property
    def changes_entity(self) -> bool:
        return bool(
            self.found
            or self.confirmed
            or self.clues
            or self.links
            or self.opted_out
            or self.ambiguous_at
            or self.dead_address
        )
