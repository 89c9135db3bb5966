"""Parses an event, and maps it to the tracked record that a subscription specifies."""

import hashlib
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase

from pydantic import ValidationError

from enrich.answers import Clues
from enrich.contract import REQUESTS
from enrich.errors import EnrichError
from enrich.events import MAX_EVENT_BYTES, Event, SubscriptionOptions
from enrich.rules.identity.resolution import InvalidIdentity, resolve_identity
from enrich.rules.identity.suppression import list_person_keys
from enrich.rules.tracking.conditions import Condition, KeyPath, get_path_value, parse_condition, parse_path
from enrich.subjects import Subject
from enrich.validation import describe_error

_ADDRESS_OR_PAGE = re.compile(r"[\w.+'-]{1,64}@[\w.-]{1,255}|linkedin\.com/in/[\w%-]{1,200}", re.IGNORECASE)


class MalformedEventError(ValueError):
    """The message is the reason, and never repeats the event's data."""


@dataclass(frozen=True, slots=True)
class EventFilter:
    """A subscription's parsed options."""

    types: tuple[str, ...]
    conditions: tuple[Condition, ...]
    mapping: dict[str, KeyPath]

    def matches_event(self, event: Event) -> bool:
        is_of_type = any(fnmatchcase(event.type, pattern) for pattern in self.types)
        return is_of_type and all(condition.is_true_for(event.data) for condition in self.conditions)

    def map_to_item(self, event: Event) -> dict[str, object]:
        item = {key: get_path_value(event.data, path) for key, path in self.mapping.items()}
        if item.get("ref", ...) in (None, ""):
            raise MalformedEventError(
                f"data.{'.'.join(self.mapping['ref'])} is missing, and is the record's ref"
            )
        return item


def parse_filter(subject: Subject, options: SubscriptionOptions) -> EventFilter:
    keys = list(REQUESTS[subject.name].item_type.__annotations__)
    if not set(options.mapping) <= set(keys):
        raise EnrichError("invalid_request", f"mapping may name only {', '.join(keys)}")
    if options.mapping.keys().isdisjoint({*subject.identifiers, "name", "full_name", "last_name"}):
        raise EnrichError("invalid_request", f"mapping needs {', '.join(subject.identifiers)} or a name")
    return EventFilter(
        tuple(options.types),
        tuple(
            _parse_option(f"where.{index}", parse_condition, text) for index, text in enumerate(options.where)
        ),
        {key: _parse_option(f"mapping.{key}", parse_path, text) for key, text in options.mapping.items()},
    )


def _parse_option[T](option_name: str, parse: Callable[[str], T], text: str) -> T:
    try:
        return parse(text)
    except ValueError as error:
        raise EnrichError("invalid_request", f"{option_name}: {error}") from None


def serialize_event(sent: object) -> str:
    """Serialise without escapes, so that erasure can search the text."""
    try:
        return json.dumps(sent, ensure_ascii=False, separators=(",", ":"))
    except RecursionError:
        return "(nested too deeply to keep)"


def read_event(sent: object, tenant: str) -> Event:
    if not isinstance(sent, dict):
        raise MalformedEventError("an event is a JSON object with id, type and data")
    if len(serialize_event(sent).encode(errors="replace")) > MAX_EVENT_BYTES:
        raise MalformedEventError(f"an event may have at most {MAX_EVENT_BYTES:,} bytes")
    try:
        event = Event.model_validate(sent)
    except ValidationError as error:
        raise MalformedEventError(describe_error(error)) from None
    if event.tenant not in (None, tenant):
        raise MalformedEventError("tenant: it names another tenant than the one that it was sent to")
    return event


def build_event_key(salt: bytes, event: Event) -> str:
    return hashlib.blake2b(event.id.encode(), key=salt, digest_size=16).hexdigest()


def truncate_for_storage(body: str) -> str:
    return body.encode(errors="replace")[:MAX_EVENT_BYTES].decode(errors="ignore").replace("\x00", "\ufffd")


def find_mentioned_people(body: str) -> list[Clues]:
    """The addresses and profiles in a text that no mapping could read."""
    people = []
    for mention in set(_ADDRESS_OR_PAGE.findall(body)):
        with suppress(InvalidIdentity):
            people.append(resolve_identity("people", {"email": mention}).clues)
    return people


def find_mentioned_keys(body: str) -> set[str]:
    return {key for inputs in find_mentioned_people(body) for key in list_person_keys(inputs)}
