"""The stage after `persist_results`: it computes the AI fields of a batch's items."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from sqlalchemy import Connection

from enrich.answers import Value
from enrich.models.ai import AI_PREFIX, AiFieldDefinition
from enrich.rules.ai import results
from enrich.rules.ai.model_lookup import ModelLookup
from enrich.rules.ai.prompts import build_lookup, get_source_name
from enrich.rules.ai.results import AiOutcome
from enrich.rules.facts.entity_state import EntityState
from enrich.rules.facts.targets import RunItem
from enrich.rules.facts.waterfall_result import Stop
from enrich.rules.runs.planner import Wait
from enrich.rules.waterfall.steps import Step
from providers.vendors.openai_compatible import ModelEndpoint, decode_embedding
from store.ai import definitions, similarity, values
from store.ai.similarity import VectorSpace
from store.ai.values import NewValue, PendingAiItem, StoredValue
from store.entities import facts, repair
from store.runs import items
from store.runs.batches import Lease
from tasks.runtime import Runtime
from tasks.waterfall.executor import BatchExecutor


@dataclass(slots=True)
class ItemWork:
    item: PendingAiItem
    outcomes: dict[str, AiOutcome] = field(default_factory=dict)
    """The fields that need no lookup."""
    lookups: list[ModelLookup] = field(default_factory=list)


def call_models(runtime: Runtime, lease: Lease) -> tuple[list[ItemWork], Stop | None, Wait | None]:
    """Return the items whose lookups have all ended, why any was skipped, and what the others wait for."""
    pending = runtime.db.autocommit(values.list_pending_items, lease)
    refs = {item.entity_ref for item in pending}
    stored = runtime.db.autocommit(values.load_entity_values, refs)
    work = [_plan_item(runtime, lease, item, stored[item.entity_ref]) for item in pending]
    lookups = [lookup for each in work for lookup in each.lookups]
    steps = list({lookup.next_lookup.step: None for lookup in lookups if lookup.next_lookup})
    executor = BatchExecutor(runtime, lease, steps, lookups, priced=())
    wait = runtime.run_coroutine(executor.execute_batch())
    _create_indexes(runtime, lease, lookups)
    ended = [each for each in work if all(lookup.outcome for lookup in each.lookups)]
    return ended, executor.stopped_by, wait


def save_results(connection: Connection, lease: Lease, work: Sequence[ItemWork]) -> None:
    """Write each item's AI values together with its result."""
    repair.lock_entities(connection, lease.tenant, lease.policy.subject)
    entities = facts.load_entities(connection, {each.item.entity_ref for each in work})
    new_values, item_results = [], {}
    for each in work:
        outcomes = each.outcomes | {it.name: it.outcome for it in each.lookups if it.outcome}
        ordered = {name: outcomes[name] for name in lease.policy.ai_fields if name in outcomes}
        item_results[each.item.position] = results.add_outcomes(each.item.result, ordered)
        for lookup in each.lookups:
            if value := _build_value(lease, each.item, lookup, entities.get(each.item.entity_ref)):
                new_values.append(value)
    if new_values:
        values.save_values(connection, lease, new_values)
    items.save_results(connection, lease, item_results)


def _plan_item(
    runtime: Runtime, lease: Lease, item: PendingAiItem, stored: Mapping[str, StoredValue]
) -> ItemWork:
    work, policy = ItemWork(item), lease.policy
    for name, definition in policy.ai_fields.items():
        if item.result["field_states"][name] != "pending":
            continue
        inputs = _collect_inputs(definition, item)
        endpoint = runtime.catalog.get_model_endpoint(get_source_name(definition))
        if outcome := results.check_inputs(definition, inputs, item.result):
            work.outcomes[name] = outcome
            continue
        if not endpoint.model:
            work.outcomes[name] = AiOutcome("failed", "no_model")
            continue
        lookup = build_lookup(policy.subject_name, name, definition, inputs, endpoint.model)
        before = stored.get(name)
        if before and before.digest == lookup["digest"]:
            work.outcomes[name] = (
                AiOutcome("current", None, before.value, before.model)
                if before.has_value
                else AiOutcome("not_found", "cannot_tell")
            )
            continue
        # A person's cached result is erased with that person, so no other item may share it.
        if policy.subject_name == "people":
            lookup["person"] = item.entity_ref
        step = _create_step(get_source_name(definition), endpoint, endpoint.get_max_cost(lookup))
        if step.price > policy.max_field_costs.get(name, step.price):
            work.outcomes[name] = AiOutcome("skipped", "max_field_cost")
            continue
        payer = RunItem(item.position, item.entity_ref, item.clues)
        has_value = bool(before and before.has_value)
        work.lookups.append(ModelLookup(payer, name, step, lookup, has_stored_value=has_value))
    return work


@cache
def _create_step(source: str, endpoint: ModelEndpoint, max_cost: int) -> Step:
    """The executor reserves the lookups that share a step in one statement."""
    return Step(source, endpoint.name, endpoint.inputs, frozenset(), price=max_cost, list_price=max_cost)


def _collect_inputs(definition: AiFieldDefinition, item: PendingAiItem) -> dict[str, str]:
    field_values = results.get_verified_values(item.result) | _get_known_inputs(definition, item)
    return results.collect_inputs(definition, field_values, item.attributes or {})


def _get_known_inputs(definition: AiFieldDefinition, item: PendingAiItem) -> dict[str, Value]:
    known = [name for name, state in item.result["field_states"].items() if state == "known"]
    return results.get_known_inputs(definition, known, item.attributes or {})


def _build_value(
    lease: Lease, item: PendingAiItem, lookup: ModelLookup, stored: tuple[str, EntityState] | None
) -> NewValue | None:
    """Return None after a failure, or if the inputs are not what the shared entity has now."""
    definition, outcome, entity = lease.policy.ai_fields[lookup.name], lookup.outcome, None
    if outcome is None or outcome.state in ("failed", "skipped"):
        return None
    if not (definition.has_attribute_inputs or _get_known_inputs(definition, item)):
        entity, record = stored or (item.entity_ref, EntityState())
        entity_values = {name: fact.value for name, fact in record.facts.items()}
        entity_values |= {it: item.clues[it] for it in lease.policy.subject.identifiers if it in item.clues}
        if results.collect_inputs(definition, entity_values, {}) != _collect_inputs(definition, item):
            return None
    digest, model = lookup.question["digest"], lookup.question["model"]
    embedding = decode_embedding(lookup.embedding) if lookup.embedding else None
    return NewValue(lookup.name, definition, item.position, entity, digest, model, outcome.value, embedding)


def _create_indexes(runtime: Runtime, lease: Lease, lookups: Sequence[ModelLookup]) -> None:
    for name, lookup in {it.name: it for it in lookups if it.embedding}.items():
        key = lease.tenant.name, lease.policy.subject_name, name.removeprefix(AI_PREFIX)
        if lookup.embedding and (field_id := runtime.db.autocommit(definitions.find_field_id, *key)):
            space = VectorSpace(field_id, lookup.question["model"], len(decode_embedding(lookup.embedding)))
            runtime.db.transact(similarity.create_index, space)
