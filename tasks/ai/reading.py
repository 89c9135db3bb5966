"""Stored AI values as an entity or a record shows them. Embeddings are not shown."""

from collections.abc import Mapping

from enrich.models.ai import AI_PREFIX
from enrich.rules.facts.entity_state import EntityState, Fact
from store.ai.values import StoredValue


def get_ai_facts(record: EntityState, stored: Mapping[str, StoredValue]) -> dict[str, Fact]:
    """A correction replaces the model's value, or keeps the field empty."""
    if record.opted_out:
        return {}
    computed = {
        name: Fact(it.value, it.model, it.computed_at)
        for name, it in stored.items()
        if it.value is not None and name not in record.corrections
    }
    return computed | {name: fact for name, fact in record.facts.items() if name.startswith(AI_PREFIX)}
