"""The run document, which never exceeds 31 KiB."""

import json
from collections.abc import Sequence
from typing import Any

from enrich.contract import Item, Run
from enrich.rules.runs.item_results import Json

MAX_BYTES = 31 * 1024
MAX_LISTED_ITEMS = 100
_TRIM_ORDER = ("reasons", "sources", "error", "ref")
_WIDE_TRIM_ORDER = (*_TRIM_ORDER, "freshness", "field_states")
"""For a run with so many fields that their states alone exceed `MAX_BYTES`."""
_RESERVED_BYTES = 120
"""Reserved for the `trimmed` key, and for costs that grow after the run ends."""


def _measure_json_size(value: Any) -> int:
    """The longest usual encoding, with spaces and escapes, so that the limit holds on every transport."""
    return len(json.dumps(value))


def dump_json_data(document: Run | Item) -> Json:
    """Return the JSON data that callers receive. Unset keys are omitted to save space."""
    return document.model_dump(mode="json", exclude_unset=True)


def build_run_document(header: Json, items: Sequence[Json], *, include_values: bool) -> Json:
    """Add the items of a small run to its header. Values that do not fit are left out altogether."""
    if not items:
        return header
    entries = _build_entries(header, items, include_values)
    return (
        _trim_to_limit(header, entries)
        or _trim_to_limit(header, _build_entries(header, items, False), _WIDE_TRIM_ORDER)
        or header
    )


def can_fit_values(header: Json, items: Sequence[Json]) -> bool:
    return _trim_to_limit(header, _build_entries(header, items, True)) is not None


def _build_entries(header: Json, items: Sequence[Json], include_values: bool) -> list[Json]:
    entries = []
    first_with_values: dict[str, int] = {}
    for position, item in enumerate(items):
        entry = _build_entry(header, item)
        if include_values and item["values"]:
            first = first_with_values.setdefault(json.dumps([item["entity"], item["values"]]), position)
            entry |= {"values": item["values"]} if first == position else {"same_values_as": first}
        entries.append(entry)
    return entries


def _build_entry(header: Json, item: Json) -> Json:
    states, freshness = item["field_states"], item["freshness"]
    entry = {
        "ref": item["ref"],
        "entity": item["entity"],
        "state": item["state"],
        "error": item.get("error"),
        "field_states": [states[name] for name in header["fields"]] if states else None,
        "freshness": [freshness[tier]["decision"] for tier in header["tiers"]] if freshness else None,
        "sources": list(dict.fromkeys(item["sources"].values())),
        "reasons": {name: reason for name, reason in item["reasons"].items() if reason != states[name]},
        "cost_usd": item["cost_usd"],
    }
    return {key: value for key, value in entry.items() if value}


def _trim_to_limit(header: Json, entries: list[Json], trim_order: Sequence[str] = _TRIM_ORDER) -> Json | None:
    document = header | {"items": entries}
    excess = _measure_json_size(document) + _RESERVED_BYTES - MAX_BYTES
    trimmed: dict[str, int] = {}
    for key in trim_order:
        for entry in reversed(entries):
            if excess > 0 and key in entry:
                excess -= _measure_json_size({key: entry.pop(key)})
                trimmed[key] = trimmed.get(key, 0) + 1
    if excess > 0:
        return None
    return document | {"trimmed": trimmed} if trimmed else document
