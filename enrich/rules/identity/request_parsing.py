"""From a request to the rows of a run: identities and duplicates."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from enrich.answers import Clues
from enrich.contract import MAX_REF_LENGTH, REQUESTS, Request
from enrich.rules.fields import are_valid_field_names, select_fields
from enrich.rules.identity.resolution import Identity, InvalidIdentity, resolve_identity
from enrich.rules.identity.suppression import is_person_named_in, list_person_keys
from enrich.rules.waterfall.lookup_cache import build_entity_ref
from enrich.subjects import PEOPLE
from enrich.validation import UNSTORABLE, describe_error, parse_model


@dataclass(slots=True)
class RequestRow:
    position: int
    label: str | None
    """The caller's `ref`."""
    error: str | None = None
    entity_ref: str | None = None
    identity_key: str | None = None
    clues: Clues | None = None
    """Only on the rows that join a batch."""
    known: tuple[str, ...] = ()
    duplicate_of: int | None = None
    copies: int = 1
    """The number of the run's items that share this row's result."""
    person_refs: list[str] | None = None
    """For a person: the ref of every identity that the item gives, by which erasure finds it."""
    suppressed: bool = False
    attributes: dict[str, str] | None = None


def preload_tables() -> None:
    """Load the suffix list and the country tables now, rather than during the first request."""
    resolve_identity(
        "company", {"domain": "www.example.co.uk", "name": "Example Ltd", "country": "Deutschland"}
    )


def parse_request(subject: str, body: object) -> Request:
    request = parse_model(REQUESTS[subject], body)
    select_fields(subject, request.preset, request.fields)  # Raises for an undeclared field.
    request.parse_max_field_costs()  # Likewise.
    return request


@cache
def _get_item_adapter(item_type: type) -> TypeAdapter[dict[str, Any]]:
    return TypeAdapter(item_type)


def read_item(request_type: type[Request], raw_item: object) -> tuple[Identity, tuple[str, ...]]:
    """An item's identity and known fields. Raises `InvalidIdentity` with the reason."""
    try:
        item = _get_item_adapter(request_type.item_type).validate_python(raw_item)
    except ValidationError as error:
        raise InvalidIdentity(describe_error(error)) from None
    subject = request_type.subject
    item.pop("ref", None)
    item.pop("attributes", None)
    item.pop("segment", None)
    known = set(item.pop("known", None) or ())
    if not are_valid_field_names(subject.name, known):
        raise InvalidIdentity(f"known may name only {', '.join(subject.fields)}")
    return resolve_identity(subject.name, item), tuple(sorted(known))


def read_attributes(raw_attributes: Any) -> dict[str, str] | None:
    """Return the attributes that are not blank, of an item that `read_item` has accepted."""
    attributes = sorted((raw_attributes.get("attributes") or {}).items())
    return {
        name: text for name, value in attributes if value is not None and (text := str(value).strip())
    } or None


def build_rows(request: Request, salt: bytes) -> list[RequestRow]:
    """One row per item. Only the first of several equal inputs joins a batch."""
    first_rows: dict[str, RequestRow] = {}
    result = []
    for position, given in enumerate(request.items):
        row = RequestRow(position, _parse_caller_ref(given))
        result.append(row)
        try:
            identity, row.known = read_item(type(request), given)
        except InvalidIdentity as error:
            row.error = str(error)
            continue
        row.entity_ref = build_entity_ref(salt, request.subject, identity.key)
        attributes = read_attributes(given)
        key = _build_duplicate_key(identity.clues, row.known) + (json.dumps(attributes) if attributes else "")
        first = first_rows.setdefault(key, row)
        if first is row:
            row.identity_key, row.clues, row.attributes = identity.key, identity.clues, attributes
            if request.subject is PEOPLE:
                row.person_refs = [
                    build_entity_ref(salt, PEOPLE, key) for key in list_person_keys(identity.clues)
                ]
        else:
            row.duplicate_of, row.person_refs = first.position, first.person_refs
            first.copies += 1
    return result


def redact_suppressed_rows(build_rows: list[RequestRow], suppressed: Mapping[int, Clues]) -> list[RequestRow]:
    """Replace each erased person's row and its duplicates with an empty row.

    `suppressed` has their inputs by position.
    """

    def redact_row(row: RequestRow) -> RequestRow:
        inputs = suppressed.get(row.position if row.duplicate_of is None else row.duplicate_of)
        if inputs is None:
            return row
        return RequestRow(
            row.position, None if is_person_named_in(row.label or "", inputs) else row.label, suppressed=True
        )

    return [redact_row(row) for row in build_rows] if suppressed else build_rows


def _build_duplicate_key(inputs: Clues, known: tuple[str, ...]) -> str:
    """One string takes a third of the memory of nested tuples. No input contains a line break."""
    return "\n".join([*known, *(f"{name}={value.casefold()}" for name, value in sorted(inputs.items()))])


def _parse_caller_ref(given: object) -> str | None:
    """Even an invalid item keeps as much of its `ref` as can be stored, so that its sender finds it."""
    ref = given.get("ref") if isinstance(given, Mapping) else None
    if isinstance(ref, bool) or not isinstance(ref, str | int | float):
        return None
    return UNSTORABLE.sub("\ufffd", str(ref)[:MAX_REF_LENGTH])
