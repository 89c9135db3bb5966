"""Strict loading of the dataclasses that are stored as JSON under their attribute names.

An unknown or missing key fails, so a renamed attribute cannot silently load its default. To rename one,
migrate the stored key. To add one, migrate it too, or list it in `ADDED_KEYS`.
"""

from typing import Any

from pydantic import TypeAdapter
from pydantic_core import SchemaValidator

ADDED_KEYS = {
    "BatchItem": {"targets", "finding"},
    "CallRequest": {"max_cost", "failure_count"},
    "Candidate": {"optional_fields"},
    "Correction": {"retired_domains"},
    "WaterfallResult": {"checks", "dead_address"},
    "Policy": {"ai_fields", "max_field_costs", "keyed"},
    "EntityState": {
        "ambiguous_at",
        "corrections",
        "outdated_at",
        "former_domains",
        "distinct_from",
        "is_dismissed",
    },
}
"""By class name, the keys that older rows lack. The attribute's default must be correct for those rows."""


def create_strict_adapter[T](stored_type: type[T]) -> TypeAdapter[T]:
    adapter = TypeAdapter(stored_type)
    adapter.validator = SchemaValidator(_require_keys(adapter.core_schema))
    return adapter


def _require_keys(schema: Any) -> Any:
    """Return a copy of a core schema in which dataclasses forbid extra keys and have no implicit defaults."""
    if isinstance(schema, list):
        return [_require_keys(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    copy = {key: _require_keys(value) for key, value in schema.items()}
    if copy.get("type") == "dataclass-args":
        copy["extra_behavior"] = "forbid"
        added_keys = ADDED_KEYS.get(copy["dataclass_name"], ())
        for field in copy["fields"]:
            if field["schema"]["type"] == "default" and field["name"] not in added_keys:
                field["schema"] = field["schema"]["schema"]
    return copy
