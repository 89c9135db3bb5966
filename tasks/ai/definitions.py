"""Checking definitions, and resolving the AI fields that a request names."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from json import loads

from sqlalchemy import Connection

from enrich.answers import Value
from enrich.contract import ATTRIBUTE_NAME_PATTERN
from enrich.errors import EnrichError
from enrich.models.ai import AI_PREFIX, ATTRIBUTE_PREFIX, AiFieldDefinition
from enrich.rules.ai.prompts import normalize_value
from enrich.rules.fields import FIELDS
from store.ai.definitions import load_definitions


def check_inputs(subject_name: str, definition: AiFieldDefinition) -> None:
    allowed = [name for name, field in FIELDS[subject_name].items() if not field.is_image]
    for name in definition.inputs:
        attribute = name.removeprefix(ATTRIBUTE_PREFIX)
        if name not in allowed and not (
            attribute != name and re.fullmatch(ATTRIBUTE_NAME_PATTERN, attribute)
        ):
            detail = f"inputs: {name!r} is not `attributes.<name>` or one of {', '.join(allowed)}"
            raise EnrichError("invalid_request", detail)


def resolve_ai_fields(
    connection: Connection, tenant: str, subject_name: str, field_names: Collection[str]
) -> dict[str, AiFieldDefinition]:
    """Return the definitions of the AI fields in `field_names`. Raise `invalid_request` if one has none."""
    requested = [name for name in field_names if name.startswith(AI_PREFIX)]
    defined = load_definitions(connection, tenant, subject_name) if requested else {}
    if undefined := [name for name in requested if name not in defined]:
        detail = f"fields: {undefined[0]!r} is not defined. The AI fields are: {', '.join(defined) or 'none'}"
        raise EnrichError("invalid_request", detail)
    return {name: defined[name] for name in requested}


def list_input_fields(ai_fields: Mapping[str, AiFieldDefinition]) -> list[str]:
    return [name for it in ai_fields.values() for name in it.inputs if not name.startswith(ATTRIBUTE_PREFIX)]


def parse_corrected_value(
    connection: Connection, tenant: str, subject_name: str, name: str, value: object
) -> Value:
    """Return `value` as the AI field `name` stores it. A number or a boolean may be given as text."""
    definition = resolve_ai_fields(connection, tenant, subject_name, [name])[name]
    if isinstance(value, str) and definition.kind in ("number", "boolean"):
        with suppress(ValueError, RecursionError):
            value = loads(value)
    if (normalized := normalize_value(definition, value)) is None:
        labels = f": {', '.join(definition.labels)}" if definition.labels else ""
        raise EnrichError(
            "invalid_request", f"value: not valid for {name}, of kind {definition.kind}{labels}"
        )
    return normalized
