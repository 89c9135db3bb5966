"""Recognising an erased person without keeping anything that names them."""

import hmac
from collections.abc import Mapping, Sequence, Set

from enrich.answers import Candidate, Clues, Value
from enrich.rules.fields import get_field
from enrich.rules.identity.acceptance import evaluate_candidates
from enrich.rules.identity.resolution import build_identifier_key, build_name_key
from enrich.subjects import PEOPLE

_ERASED_CANDIDATE = Candidate(flaw="erased")


def hash_identity_key(key: bytes, identity_key: str) -> str:
    return hmac.digest(key, identity_key.encode(), "sha256").hex()


def list_identifier_keys(inputs: Clues) -> list[str]:
    return [build_identifier_key(kind, inputs[kind]) for kind in PEOPLE.identifiers if kind in inputs]


def list_person_keys(inputs: Clues) -> list[str]:
    """Every key that a description could be looked up by: its identifiers, and its name at its employer."""
    by_employers_name = {name: value for name, value in inputs.items() if name != "company_domain"}
    names = (
        build_name_key("people", inputs),
        build_name_key("people", by_employers_name) if "company_name" in inputs else None,
    )
    return list_identifier_keys(inputs) + list(dict.fromkeys(filter(None, names)))


def list_address_keys(values: Mapping[str, Value]) -> list[str]:
    """Return the keys of the identifiers inside personal values, whether or not the values are verified."""
    fields = [field for name in values if (field := get_field(name, PEOPLE.name)).is_personal]
    return [
        key for field in fields for key in list_identifier_keys(field.get_identifiers(values[field.name]))
    ]


def list_value_keys(values: Mapping[str, Value]) -> list[str]:
    """Return the keys in `values`, with those of identifier fields: a corrected one is in no inputs."""
    identifiers = {name: str(values[name]) for name in PEOPLE.identifiers if name in values}
    return list_identifier_keys(identifiers) + list_address_keys(values)


def list_candidate_keys(candidate: Candidate) -> list[str]:
    return list_identifier_keys(candidate.clues) + list_address_keys(candidate.values)


def redact_candidates(candidates: Sequence[Candidate], erased_keys: Set[str]) -> tuple[Candidate, ...]:
    """Replace each candidate that has one of `erased_keys` with an empty one, which is always rejected."""
    return tuple(
        it if erased_keys.isdisjoint(list_candidate_keys(it)) else _ERASED_CANDIDATE for it in candidates
    )


def is_about_erased_person(lookup: Clues, candidates: Sequence[Candidate], erased_keys: Set[str]) -> bool:
    """Return True if the result identifies the requested person, and has one of `erased_keys` for them."""
    accepted = evaluate_candidates(PEOPLE, lookup, candidates).candidate
    # A partial match, which may be a colleague, is accepted as a copy without identifiers.
    return any(it is accepted and not erased_keys.isdisjoint(list_candidate_keys(it)) for it in candidates)


def is_person_named_in(text: str, inputs: Clues) -> bool:
    """Return True if `text`, such as a caller's ref, identifies the person."""
    identifying_inputs = ("email", "linkedin_url", "full_name", "last_name")
    parts = (
        inputs[name].rpartition("/")[2].partition("@")[0] for name in identifying_inputs if name in inputs
    )
    return any(part.casefold() in text.casefold() for part in parts)
