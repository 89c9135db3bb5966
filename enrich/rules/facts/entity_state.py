"""What is stored about one entity. Times are seconds since the epoch."""

import operator
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from enrich.answers import Clues, Value

_OMIT_IF_EMPTY = Field(exclude_if=operator.not_)
"""For attributes that few entities have, so that the others store no key for them."""


@dataclass(frozen=True, slots=True)
class Fact:
    value: Value
    source: str
    fetched_at: float
    origin: str | None = None
    """For a rehosted image: the vendor's URL, which a later lookup result can confirm."""


@dataclass(frozen=True, slots=True)
class Correction:
    value: Value | None
    """None if the field must stay empty."""
    author: str
    corrected_at: float
    replaced: Fact | None = None
    """The vendor's value, which returns if the correction is deleted."""
    retired_domains: Annotated[tuple[str, ...], _OMIT_IF_EMPTY] = ()
    """For an employer: the domains that the correction added to `former_domains`, until it is deleted."""

    @property
    def source(self) -> str:
        return f"correction:{self.author}"


@dataclass(frozen=True, slots=True)
class EntityState:
    facts: dict[str, Fact] = field(default_factory=dict)
    """Includes the value of each correction that has one."""
    stamps: dict[str, float] = field(default_factory=dict)
    """The verification time of each tier that has a fact."""
    clues: Clues = field(default_factory=dict)
    """Identifiers and other inputs from accepted results. Never a caller's input."""
    sources: tuple[str, ...] = ()
    opted_out: bool = False
    ambiguous_at: float | None = None
    """For a company name: when a source listed several companies with it."""
    corrections: Annotated[dict[str, Correction], _OMIT_IF_EMPTY] = field(default_factory=dict)
    outdated_at: Annotated[dict[str, float], _OMIT_IF_EMPTY] = field(default_factory=dict)
    """By field, the time of a job change. An older value or cached result is stale whatever its window."""
    former_domains: Annotated[tuple[str, ...], _OMIT_IF_EMPTY] = ()
    """The domains of a person's former employers. No work address at one of them is stored."""
    distinct_from: Annotated[tuple[str, ...], _OMIT_IF_EMPTY] = ()
    """The entities whose merge with this one was undone. They are not merged again."""
    is_dismissed: Annotated[bool, _OMIT_IF_EMPTY] = False
    """For a name: its review found no right candidate."""

    @property
    def vendor_facts(self) -> dict[str, Fact]:
        return {name: fact for name, fact in self.facts.items() if name not in self.corrections}
