"""The vendor-neutral types of a lookup's inputs and results."""

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

Value = str | int | float | bool | list[str] | dict[str, Any]
"""A field's value in its one public form. The field's declaration says which of these types it has."""

Clues = dict[str, str]
"""Normalised inputs, by name.

A company has `domain`, `linkedin_url`, `name` and `country`. A person has `email`, `linkedin_url`,
`full_name`, `first_name`, `last_name`, `company_domain` and `company_name`. A source may add one for a
later source, as Explorium's match adds `explorium_id`.
"""

Failure = Literal["throttled", "unavailable", "unauthorized", "out_of_credits", "unknown"]
Outcome = Literal["accepted", "no_match", "rejected", "ambiguous", "missing_input", "opted_out"] | Failure
FAILURES = frozenset(get_args(Failure))


@dataclass(frozen=True, slots=True)
class Candidate:
    """One entity that a vendor returned. It is cached unchanged, and evaluated again for each item."""

    values: dict[str, Value] = field(default_factory=dict)
    """Normalised fields, without blanks. An image field holds the vendor's URL."""
    clues: Clues = field(default_factory=dict)
    """Its identifiers, and any other input that it supplies to later sources."""
    names: tuple[str, ...] = ()
    """All of its names, for the name check."""
    vendor_id: str | None = None
    """The vendor's stable id, such as `exa:123`. Identities accepted under one id are one entity."""
    echoed: bool = False
    """True if the vendor returns no identity to check, and only ties this result to the lookup that was sent.
    """
    flaw: str | None = None
    """The reason to reject it for every item, such as `low_confidence`."""
    optional_fields: tuple[str, ...] = ()
    """The fields outside the presets that the adapter could supply when this was cached. Set by Enrich."""


@dataclass(frozen=True, slots=True)
class Input:
    """One input combination of an endpoint: the required inputs, and the optional ones that are sent if
    known.
    """

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
