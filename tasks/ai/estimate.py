"""What a request's AI fields will cost. It calls no model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import batched

from enrich.models.ai import AiFieldDefinition
from enrich.rules.ai.prompts import build_lookup, get_source_name
from enrich.rules.ai.results import collect_inputs, get_known_inputs
from enrich.rules.facts.targets import Policy, RunItem, plan_targets
from enrich.rules.identity.request_parsing import RequestRow
from enrich.rules.waterfall.lookup_cache import build_cache_key
from providers.vendors.openai_compatible import count_input_bytes
from store.ai import values
from store.billing import lookup_cache
from store.tenants import Tenant
from tasks.costs.dry_run import load_items
from tasks.runtime import Runtime

_CHUNK_SIZE = 2000
_BYTES_PER_TOKEN = 4
_EXPECTED_OUTPUT_TOKENS = {"text": 150}
_DEFAULT_OUTPUT_TOKENS = 10
_ASSUMED_INPUT_BYTES = {"description": 600, "summary": 600}
_DEFAULT_INPUT_BYTES = 40
_GREATEST_INPUT_FACTOR = 10
"""How much longer than assumed an input that is not stored yet is taken to be, at most."""


@dataclass(slots=True)
class AiCosts:
    """In micro-dollars."""

    expected: Counter[str] = field(default_factory=Counter)
    """By field name."""
    greatest: int = 0
    notices: set[str] = field(default_factory=set)


def estimate_ai_fields(
    runtime: Runtime, tenant: Tenant, policy: Policy, rows: Sequence[RequestRow]
) -> AiCosts:
    costs = AiCosts()
    counted_keys: set[str] = set()
    for chunk in batched((row for row in rows if row.clues and policy.ai_fields), _CHUNK_SIZE, strict=False):
        loaded = [item for _, item in runtime.db.transact(load_items, tenant, policy.subject, chunk)]
        stored = runtime.db.transact(values.load_entity_values, {item.ref for item in loaded})
        calls = {}
        for name, definition in policy.ai_fields.items():
            endpoint = runtime.catalog.get_model_endpoint(get_source_name(definition))
            if not endpoint.model:
                costs.notices.add(f"{name} is not in this estimate: ENRICH_AI__* names no model for it here.")
                continue
            for row, item in zip(chunk, loaded, strict=True):
                inputs, assumed_bytes = _predict_inputs(policy, definition, item, row)
                if not inputs or name in item.known or name in item.stored.corrections:
                    continue
                lookup = build_lookup(policy.subject_name, name, definition, inputs, endpoint.model)
                if (before := stored[item.ref].get(name)) and before.digest == lookup["digest"]:
                    continue
                if assumed_bytes or policy.subject_name == "people":
                    lookup["person"] = item.ref
                output_tokens = _EXPECTED_OUTPUT_TOKENS.get(definition.kind, _DEFAULT_OUTPUT_TOKENS)
                expected = endpoint.get_cost(count_input_bytes(lookup) // _BYTES_PER_TOKEN, output_tokens)
                surplus = endpoint.get_cost(assumed_bytes * _GREATEST_INPUT_FACTOR, 0)
                key = build_cache_key(tenant.salt, endpoint.name, lookup)
                calls[key] = name, expected, endpoint.get_max_cost(lookup) + surplus
        for key, entry in runtime.db.transact(lookup_cache.load_entries, calls.keys() - counted_keys).items():
            if entry.result is None:
                name, expected, greatest = calls[key]
                costs.expected[name] += expected
                costs.greatest += greatest
        counted_keys.update(calls)
    return costs


def _predict_inputs(
    policy: Policy, definition: AiFieldDefinition, item: RunItem, row: RequestRow
) -> tuple[dict[str, str], int]:
    """Return the inputs, with filler for those that the run has yet to look up, and the filler's size."""
    item_plan = plan_targets(policy, item)
    if item_plan.blocked in ("opted_out", "conflicting_identity"):
        return {}, 0
    known = {name: fact.value for name, fact in item.stored.facts.items() if name not in item.known}
    known |= get_known_inputs(definition, item.known, row.attributes or {})
    known |= {name: item.clues[name] for name in policy.subject.identifiers if name in item.clues}
    filler = {
        name: "x" * _ASSUMED_INPUT_BYTES.get(name, _DEFAULT_INPUT_BYTES)
        for name in definition.inputs
        if name in item_plan.targets
    }
    return collect_inputs(definition, known | filler, row.attributes or {}), sum(map(len, filler.values()))
