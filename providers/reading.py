"""Reading vendors' JSON, where a field of the wrong type counts as absent."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from decimal import Decimal, InvalidOperation

from enrich.answers import Candidate, Value
from enrich.money import split_charge
from enrich.rules.values import country_name, display_name, location
from enrich.subjects import COMPANY
from providers.base import Reply

MAX_NAMES = 20
MAX_REPORTED_COST = 10**6
"""In credits or dollars. A larger figure is clamped to this, so that it fits the ledger's integers."""
MAX_BALANCE = 10**12

_ID = re.compile(r"[A-Za-z0-9_-]{1,100}")


def dig(value: object, *keys: str) -> object:
    """The value at a path of keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_id(value: object) -> str | None:
    """A vendor's id, if it is safe to store and to put in a path."""
    return value if isinstance(value, str) and _ID.fullmatch(value) else None


def amount(value: object, at_most: float) -> Decimal | None:
    """A number from 0 to `at_most`, given as a number or in a string."""
    if not isinstance(value, int | float | str):
        return None
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        return None
    return number if number.is_finite() and 0 <= number <= at_most else None


def parse_reported_cost(value: object) -> Decimal | None:
    """The vendor's own figure, however far it is above the estimate. None if `value` is not a cost."""
    cost = amount(value, math.inf)
    return cost and min(cost, Decimal(MAX_REPORTED_COST))


def has_keys(value: object, *keys: str) -> bool:
    """Whether `value` is an object with all of `keys`. A null value counts as present."""
    return isinstance(value, dict) and all(key in value for key in keys)


def is_renamed(value: object, key: str, documented_keys: Collection[str]) -> bool:
    """Whether the optional `key` is absent while a key outside `documented_keys` has content."""
    if not isinstance(value, dict) or key in value:
        return False
    return any(content for name, content in value.items() if name not in documented_keys)


def has_billed_misses(credits: Decimal | None, result_count: int, lookup_count: int) -> bool:
    """Whether a batch at one credit for each result was billed for results that cannot be read.

    With some results, more credits than lookups indicates a higher price rather than lost results.
    """
    return credits is not None and credits > result_count and (credits <= lookup_count or not result_count)


def present[T](**values: T | None) -> dict[str, T]:
    """Return the values that are not blank. Zero and False are values."""
    return {name: value for name, value in values.items() if value is not None and value not in ("", [], {})}


def named_country(code: str | None) -> str | None:
    return code and country_name(code)


def city_location(city: object, region: object, country: str | None) -> str | None:
    """None without a city: a country alone would block a later source's full location."""
    return location(city) and location(city, region, named_country(country))


def company_candidate(
    values: dict[str, Value],
    other_names: Iterable[object] = (),
    vendor_id: str | None = None,
    flaw: str | None = None,
) -> Candidate:
    names = (values.get("name"), *map(display_name, other_names))
    return Candidate(
        values=values,
        clues={key: str(values[key]) for key in COMPANY.identifiers if key in values},
        names=tuple(dict.fromkeys(str(name) for name in names if name))[:MAX_NAMES],
        vendor_id=vendor_id,
        flaw=flaw,
    )


def share_cost(replies: Sequence[Reply], total: int, charged: Sequence[bool]) -> list[Reply]:
    """Spread one bill over the charged replies, or over all of them if none looks charged."""
    shares = split_charge(total, [int(flag) for flag in charged])
    return [replace(reply, cost=share) for reply, share in zip(replies, shares, strict=True)]
