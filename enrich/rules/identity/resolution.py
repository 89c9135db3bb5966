"""From a request's item to the one entity that it names."""

import hashlib
from dataclasses import dataclass

from enrich.answers import Clues
from enrich.rules.identity.item_inputs import RawItem, parse_company_inputs, parse_person_inputs
from enrich.rules.normalization.company_names import MAX_NAME_LENGTH
from enrich.rules.normalization.person_names import is_family_first, join_person_name, parse_name
from enrich.rules.normalization.text import clean_text, fold_case, split_words
from enrich.subjects import SUBJECTS, SubjectName

VENDOR_ID = "vendor_id"
"""The kind of identity key that holds a vendor's id."""

# Postgres indexes about 2,700 bytes of a row.
_MAX_NAME_KEY_BYTES = 600
_QUOTES = str.maketrans("’‘`“”–—", "'''\"\"--")

_REQUIRED_INPUTS = {
    "company": "a company needs a domain, a LinkedIn company page or a name",
    "people": "a person needs an email, a LinkedIn profile, or a first and last name with an employer",
}
_NOT_A_WEBSITE = "is not one company's own site (free mail, a shared host, a placeholder or malformed)"
_NOT_A_NAME = "is a placeholder, a link or too long"
_DROP_REASONS = {
    "company": {
        "domain": _NOT_A_WEBSITE,
        "linkedin_url": "is not a LinkedIn company page",
        "name": _NOT_A_NAME,
    },
    "people": {
        "email": "is not one person's address (a role mailbox, a placeholder, several or malformed)",
        "linkedin_url": "is not a LinkedIn profile",
        "full_name": "is not a person's first and last name",
        "first_name": _NOT_A_NAME,
        "last_name": _NOT_A_NAME,
        "company_domain": _NOT_A_WEBSITE,
        "company_name": _NOT_A_NAME,
    },
}


@dataclass(frozen=True, slots=True)
class Identity:
    key: str
    """The strongest identity. Items with one key are one entity."""
    clues: Clues
    """The usable inputs, normalised."""


class InvalidIdentity(ValueError):
    """The item has no identifying input. The message never repeats the input, so it is safe to log."""


def resolve_identity(subject: SubjectName, raw_item: RawItem) -> Identity:
    """Normalise the usable inputs of `raw_item`, and select its strongest identity."""
    found = parse_company_inputs(raw_item) if subject == "company" else parse_person_inputs(raw_item)
    inputs = {kind: value for kind, value in found.items() if value}
    for kind in SUBJECTS[subject].identifiers:
        if kind in inputs:
            return Identity(build_identifier_key(kind, inputs[kind]), inputs)
    key = build_name_key(subject, inputs)
    if key is None:
        raise InvalidIdentity(_describe_invalid_identity(subject, raw_item, inputs))
    if subject == "company" and "country" not in inputs and _is_filled(raw_item.get("country")):
        raise InvalidIdentity(
            "country is not a known country name or ISO code, and the name alone could match another company"
        )
    return Identity(key, inputs)


def build_identifier_key(kind: str, value: str) -> str:
    """The key of a normalised `domain`, `linkedin_url` or `email`."""
    return f"{kind}:{value}"


def build_name_key(subject: SubjectName, inputs: Clues) -> str | None:
    """The key for an exact lookup by name: a company's within its country, a person's at their employer."""
    if subject == "company":
        name, scope = inputs.get("name"), inputs.get("country", "")
    else:
        scope = inputs.get("company_domain") or _normalize_name(inputs.get("company_name", ""))
        name = _build_lookup_name(inputs) if scope else None
    if not name:
        return None
    key = f"name:{_normalize_name(name)}|{scope}"
    encoded = key.encode()
    return key if len(encoded) <= _MAX_NAME_KEY_BYTES else f"name:{hashlib.sha256(encoded).hexdigest()}"


def _normalize_name(name: str) -> str:
    return fold_case(name).translate(_QUOTES)


def _build_lookup_name(inputs: Clues) -> str | None:
    first, last = inputs.get("first_name"), inputs.get("last_name")
    full = inputs.get("full_name") or (first and last and join_person_name(first, last))
    if not full:
        return None
    name = parse_name(full)
    if is_family_first(full):
        return name.family + name.middle + name.given
    # LinkedIn abbreviates a hidden surname, as in `Ilse M.`, which matches too many people.
    has_surname = any(len(word) > 1 and not word.isdigit() for word in split_words(name.family))
    return " ".join(filter(None, name)) if name.given and has_surname else None


def _is_filled(cell: str | None) -> bool:
    return clean_text(cell, MAX_NAME_LENGTH) is not None


def _describe_invalid_identity(subject: SubjectName, raw_item: RawItem, inputs: Clues) -> str:
    causes = [
        f"{column} {reason if _is_filled(cell) else 'is a placeholder'}"
        for column, reason in _DROP_REASONS[subject].items()
        if (cell := raw_item.get(column)) and cell.strip() and column not in inputs
    ]
    return "; ".join([*causes, _REQUIRED_INPUTS[subject]])
