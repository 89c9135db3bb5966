"""The stages of a batch. Each commits its work together with the batch's next stage."""

from collections import ChainMap
from collections.abc import Callable, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from enrich.rules.costs.hit_rates import History, count_outcomes
from enrich.rules.facts.entity_merge import get_owner_ref
from enrich.rules.facts.targets import Policy, plan_targets
from enrich.rules.facts.waterfall_result import Stop, WaterfallResult
from enrich.rules.runs.item_results import build_item_result, build_quarantined_result, build_written_result
from enrich.rules.runs.planner import Wait
from enrich.rules.waterfall.lookup_cache import build_entity_ref
from enrich.rules.waterfall.state_machine import ItemWaterfall
from enrich.subjects import PEOPLE
from store.billing import allocations, hit_rates
from store.entities import facts
from store.runs import batches, items
from store.runs.batches import Lease, Stage
from store.runs.items import BatchItem
from tasks.ai import stage as ai_stage
from tasks.emails.bounces import drop_bounced_addresses
from tasks.history.persistence import record_outcomes
from tasks.pipeline.image_rehosting import rehost_images
from tasks.runtime import Runtime
from tasks.waterfall.executor import HEARTBEAT_S, BatchExecutor

_MISSING_KEY_WAIT_S = 2

type StageFunction = Callable[[Runtime, Lease], Stage | None]
"""Returns the next stage, or None if the batch is done or suspended and its chain ends."""


def resolve_identities(connection: Connection, lease: Lease) -> Stage:
    """Give each identity that the tenant has not seen before an entity of its own."""
    batches.check_lease(connection, lease)
    facts.register_identities(connection, lease)
    return batches.queue_stage(connection, lease, "load_cache")


def load_cache(connection: Connection, lease: Lease) -> Stage:
    """Copy the entities' stored facts into the batch's snapshot, so that every retry starts from them."""
    batches.check_lease(connection, lease)
    opted_out = facts.list_opted_out_positions(connection, lease) if lease.policy.subject is PEOPLE else []
    items.create_snapshot(connection, lease, opted_out)
    return batches.queue_stage(connection, lease, "calculate_targets")


def calculate_targets(connection: Connection, lease: Lease) -> Stage | None:
    """Decide which fields each item still needs, and finish the items that need no source."""
    batches.check_lease(connection, lease)
    results, remaining, no_finding = {}, [], WaterfallResult()
    for item in items.load_snapshot(connection, lease):
        item_plan = plan_targets(lease.policy, item)
        if item_plan.needs_sources:
            remaining.append(replace(item, targets=item_plan.targets))
        else:
            results[item.position] = build_item_result(lease.policy, item, item_plan, no_finding, item.stored)
    items.save_results(connection, lease, results)
    if not remaining:
        return _end_source_stages(connection, lease)
    items.save_snapshot(connection, lease, remaining)
    return batches.queue_stage(connection, lease, "run_waterfall")


def run_waterfall(runtime: Runtime, lease: Lease) -> Stage | None:
    """Look up the targets in the sources, rehost the images, and add the results to the snapshot."""
    if _is_api_key_missing(runtime, lease):
        runtime.db.transact(_defer_to_other_workers, lease)
        return None
    policy, unfinished = lease.policy, runtime.db.autocommit(items.load_snapshot, lease)
    prices = runtime.prices.all()
    steps = runtime.catalog.build_callable_steps(policy.sources, prices, expected=policy.keyed)
    waterfalls = [ItemWaterfall(policy, steps, item, item.targets) for item in unfinished]
    executor = BatchExecutor(runtime, lease, steps, waterfalls, priced=prices)
    wait = runtime.run_coroutine(executor.execute_batch())
    snapshot = [
        replace(
            item,
            finding=waterfall_result
            if _is_writable(policy, waterfall_result := waterfall.build_result())
            else None,
        )
        for item, waterfall in zip(unfinished, waterfalls, strict=True)
    ]
    found = _list_waterfall_results(snapshot)
    runtime.run_coroutine(rehost_images(runtime, lease, found, executor.renew_lease, HEARTBEAT_S))
    observed = count_outcomes(
        waterfall.evaluations for waterfall in waterfalls if waterfall.next_lookup is None
    )
    return runtime.db.transact(_save_waterfall_results, lease, snapshot, observed, executor.stopped_by, wait)


def persist_results(connection: Connection, lease: Lease) -> Stage | None:
    """Write the facts and the item results in one transaction, then end or suspend the waterfall."""
    batches.check_lease(connection, lease)
    policy, snapshot = lease.policy, items.load_snapshot(connection, lease)
    found = _list_waterfall_results(snapshot)
    refs = {
        get_owner_ref(lease.tenant.salt, policy, item, waterfall_result) for item, waterfall_result in found
    }
    refs.update(
        build_entity_ref(lease.tenant.salt, policy.subject, key) for _, it in found for key in it.links
    )
    entities = facts.lock_entities(connection, lease.tenant, policy, refs)
    drop_bounced_addresses(connection, lease.tenant, [waterfall_result for _, waterfall_result in found])
    for item, waterfall_result in found:
        if waterfall_result.changes_entity:
            entities.write_result(item, waterfall_result)
    if not policy.trial:
        facts.save_entities(connection, lease.tenant, entities, lease.run_id)
        record_outcomes(connection, lease, entities, found)
    results = {
        item.position: build_written_result(
            policy, item, waterfall_result, entities.get_written_record(item, waterfall_result)
        )
        for item, waterfall_result in found
    }
    items.save_results(connection, lease, results)
    if policy.ai_fields and lease.next_wait:
        # Items stay pending for their AI fields, and a resumed waterfall must not repeat the ended ones.
        items.save_snapshot(
            connection, lease, [it for it in snapshot if not (it.finding and it.finding.is_final)]
        )
    return _end_source_stages(connection, lease, lease.next_wait)


def compute_ai_fields(runtime: Runtime, lease: Lease) -> None:
    """Call the models for the AI fields whose inputs, definition or model changed, and finish the items."""
    if _is_api_key_missing(runtime, lease):
        runtime.db.transact(_defer_to_other_workers, lease, "compute_ai_fields")
    else:
        runtime.db.transact(_save_ai_results, lease, *ai_stage.call_models(runtime, lease))


def _save_ai_results(
    connection: Connection,
    lease: Lease,
    ended: Sequence[ai_stage.ItemWork],
    stop: Stop | None,
    wait: Wait | None,
) -> None:
    batches.check_lease(connection, lease)
    if stop:
        batches.record_stop(connection, lease, stop)
    ai_stage.save_results(connection, lease, ended)
    _end_chain(connection, lease, wait, "compute_ai_fields")


def _wrap_in_transaction(work: Callable[[Connection, Lease], Stage | None]) -> StageFunction:
    return lambda runtime, lease: runtime.db.transact(work, lease)


STAGES: dict[Stage, StageFunction] = {
    "resolve_identities": _wrap_in_transaction(resolve_identities),
    "load_cache": _wrap_in_transaction(load_cache),
    "calculate_targets": _wrap_in_transaction(calculate_targets),
    "run_waterfall": run_waterfall,
    "persist_results": _wrap_in_transaction(persist_results),
}
STAGES_WITH_AI = ChainMap[Stage, StageFunction]({"compute_ai_fields": compute_ai_fields}, STAGES)
"""Iterates over `STAGES` first."""


def quarantine_item(connection: Connection, lease: Lease) -> None:
    """Fail the one item that keeps crashing its stage, so that the rest of its batch can continue."""
    batches.check_lease(connection, lease)
    if item := items.get_first_unfinished_item(connection, lease):
        # No rule may read the item here: that rule could be the one that crashes.
        items.save_results(connection, lease, {item.position: build_quarantined_result(lease.policy.fields)})
    _end_chain(connection, lease)


def _is_api_key_missing(runtime: Runtime, lease: Lease) -> bool:
    """Return True if this temporary worker lacks an API key that the run needs, before the deadline."""
    lacks_key = not runtime.catalog.with_keys.keys() >= set(lease.policy.keyed)
    return runtime.settings.temporary_worker and lacks_key and lease.deadline_in_s > 0


def _defer_to_other_workers(connection: Connection, lease: Lease, stage: Stage = "run_waterfall") -> None:
    batches.check_lease(connection, lease)
    allocations.release_allocation(connection, lease)
    _end_chain(connection, lease, Wait("turn", _MISSING_KEY_WAIT_S), stage)


def _is_writable(policy: Policy, waterfall_result: WaterfallResult) -> bool:
    """Return True if no field is pending, apart from those of the subject's slow tier (a person's email)."""
    tiers = policy.subject.tiers
    pending = {tiers[name] for name, (state, _) in waterfall_result.unresolved.items() if state == "pending"}
    return pending <= {policy.subject.slow_tier}


def _list_waterfall_results(snapshot: Sequence[BatchItem]) -> list[tuple[BatchItem, WaterfallResult]]:
    return [(item, item.finding) for item in snapshot if item.finding]


def _save_waterfall_results(
    connection: Connection,
    lease: Lease,
    snapshot: Sequence[BatchItem],
    observed: History,
    stop: Stop | None,
    wait: Wait | None,
) -> Stage | None:
    batches.check_lease(connection, lease)
    if stop:
        batches.record_stop(connection, lease, stop)
    next_stage: Stage | None
    if _list_waterfall_results(snapshot):
        items.save_snapshot(connection, lease, snapshot)
        next_stage = batches.queue_stage(connection, lease, "persist_results", wait)
    else:
        next_stage = _end_source_stages(connection, lease, wait)
    hit_rates.add_outcomes(connection, lease.tenant.name, observed)
    return next_stage


def _end_source_stages(connection: Connection, lease: Lease, wait: Wait | None = None) -> Stage | None:
    if lease.policy.ai_fields and not wait:
        return batches.queue_stage(connection, lease, "compute_ai_fields")
    _end_chain(connection, lease, wait)
    return None


def _end_chain(
    connection: Connection, lease: Lease, wait: Wait | None = None, resume_at: Stage = "run_waterfall"
) -> None:
    if wait:
        batches.suspend_batch(connection, lease, resume_at, wait)
    elif lease.one_by_one and items.get_first_unfinished_item(connection, lease):
        batches.suspend_batch(connection, lease, "resolve_identities", Wait("turn", 0))
    else:
        batches.close_batch(connection, lease)
