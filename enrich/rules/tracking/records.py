"""From items to tracked records, and from stored facts to a record's values."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pydantic import TypeAdapter

from enrich.answers import Clues, Value
from enrich.contract import MAX_REF_LENGTH, REQUESTS, SegmentName
from enrich.models.tracking import RecordFieldState
from enrich.rules.emails.verdicts import EMAIL_CHECK
from enrich.rules.facts.entity_state import EntityState
from enrich.rules.fields import WORK_EMAIL, get_field
from enrich.rules.history.job_changes import has_current_address
from enrich.rules.identity.acceptance import can_show_stored_facts
from enrich.rules.identity.item_inputs import build_request_item, parse_request_item
from enrich.rules.identity.request_parsing import RequestRow, read_attributes, read_item
from enrich.rules.identity.suppression import list_person_keys
from enrich.rules.tracking.segments import NO_SEGMENT
from enrich.rules.waterfall.lookup_cache import build_entity_ref
from enrich.subjects import PEOPLE, Subject

_SEGMENT_NAME = TypeAdapter(SegmentName)


@dataclass(frozen=True, slots=True)
class RecordInput:
    """A tracked record as the caller submitted it."""

    ref: str
    entity_ref: str
    item: dict[str, Any]
    """Normalised, so that another spelling of the same identity is no change."""
    person_refs: list[str] | None = None
    segment: str | None = None
    """None keeps the record's segment."""


def get_record_inputs(item: Mapping[str, Any]) -> Clues:
    return parse_request_item(
        {name: value for name, value in item.items() if name not in ("known", "attributes")}
    )


def _build_record_input(
    caller_ref: object,
    ref: str,
    inputs: Clues,
    known: Iterable[str],
    person_refs: list[str] | None,
    attributes: dict[str, str] | None,
) -> RecordInput:
    """Without a caller's ref, the record uses its entity ref, which is stable and not personal data."""
    item: dict[str, Any] = {**build_request_item(inputs), **({"known": list(known)} if known else {})}
    if attributes:
        item["attributes"] = attributes
    return RecordInput(ref if caller_ref in (None, "") else str(caller_ref), ref, item, person_refs)


def parse_record_input(subject: Subject, salt: bytes, raw_record: Any) -> RecordInput:
    """Raises `InvalidIdentity` with the reason."""
    identity, known = read_item(REQUESTS[subject.name], raw_record)
    ref, inputs = build_entity_ref(salt, subject, identity.key), identity.clues
    person_refs = (
        [build_entity_ref(salt, PEOPLE, key) for key in list_person_keys(inputs)]
        if subject is PEOPLE
        else None
    )
    return replace(
        _build_record_input(
            raw_record.get("ref"), ref, inputs, known, person_refs, read_attributes(raw_record)
        ),
        segment=read_segment(raw_record),
    )


def read_segment(item: Mapping[str, Any]) -> str | None:
    """Return None if the valid `item` has no `segment` key. A null or blank value removes the segment."""
    return (
        _SEGMENT_NAME.validate_python(NO_SEGMENT if item["segment"] is None else item["segment"])
        if "segment" in item
        else None
    )


def get_caller_ref(raw_record: object) -> str | None:
    """The `ref` of an item that may be invalid, if it can be shown."""
    ref = raw_record.get("ref") if isinstance(raw_record, Mapping) else None
    return None if ref is None else str(ref)[:MAX_REF_LENGTH].encode(errors="replace").decode()


def build_run_record_inputs(rows: Iterable[RequestRow]) -> dict[int, RecordInput]:
    """A run's valid items, by position."""
    entries = {}
    first_rows: dict[int | None, RequestRow] = {}
    for row in rows:
        first = first_rows[row.position] = first_rows.get(row.duplicate_of, row)
        if first.entity_ref and first.clues:
            entries[row.position] = _build_record_input(
                row.label, first.entity_ref, first.clues, first.known, first.person_refs, first.attributes
            )
    return entries


def get_current_values(subject: Subject, item: Mapping[str, Any], stored: EntityState) -> dict[str, Value]:
    """Return the values that a run for every field would show without any lookup."""
    inputs, known = get_record_inputs(item), item.get("known", ())
    stored = _get_visible_state(subject, inputs, stored)
    facts = stored.facts
    values: dict[str, Value] = {}
    for name in subject.fields:
        if name in stored.corrections:
            values |= {name: facts[name].value} if name in facts else {}
        elif name in subject.identifiers and name in inputs:
            values[name] = inputs[name]
        elif name in facts and name not in known:
            values[name] = facts[name].value
    return values


def get_field_states(
    subject: Subject,
    item: Mapping[str, Any],
    stored: EntityState,
    requested: Iterable[str],
    stale_before: Mapping[str, float],
) -> dict[str, RecordFieldState]:
    """Return the state of each stored or `requested` field. `stale_before` has a time for each tier."""
    inputs, known = get_record_inputs(item), item.get("known", ())
    stored = _get_visible_state(subject, inputs, stored)
    listed, tiers = {*requested, *stored.facts, *stored.corrections} - {EMAIL_CHECK}, subject.tiers
    states: dict[str, RecordFieldState] = {}
    for name in filter(listed.__contains__, subject.fields):
        fact, field = stored.facts.get(name), get_field(name, subject.name)
        if name in stored.corrections:
            states[name] = "corrected"
        elif name in subject.identifiers and name in inputs:
            states[name] = "current"
        elif name in known or (fact is None and field is WORK_EMAIL and has_current_address(stored, inputs)):
            continue  # The caller supplied this value, so its age is unknown.
        elif fact is None:
            states[name] = "missing"
        elif field.get_unverified_reason(fact.value):
            states[name] = "unverified"
        else:
            is_stale = name in stored.outdated_at or fact.fetched_at <= stale_before[tiers[name]]
            states[name] = "stale" if is_stale else "current"
    return states


def _get_visible_state(subject: Subject, inputs: Clues, stored: EntityState) -> EntityState:
    return (
        stored if can_show_stored_facts(subject, inputs, stored) and not stored.opted_out else EntityState()
    )
