"""Writes a waterfall result into an entity state, and merges two states. The caller holds the lock."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import reduce

from enrich.rules.emails.verdicts import WORK_EMAIL, get_address
from enrich.rules.facts.entity_state import EntityState, Fact
from enrich.rules.facts.targets import Policy
from enrich.rules.facts.waterfall_result import WaterfallResult
from enrich.rules.history.corrections import add_correction, filter_corrected_inputs
from enrich.rules.history.job_changes import (
    EMPLOYER,
    is_former_address,
    merge_inputs,
    replace_employer_inputs,
    update_employment,
)


def get_newest_fact(one: Fact, other: Fact) -> Fact:
    """A total order, so that the order of arrival never decides."""
    return max(one, other, key=lambda fact: (fact.fetched_at, fact.source, repr(fact.value)))


def apply_waterfall_result(
    policy: Policy, record: EntityState, waterfall_result: WaterfallResult
) -> EntityState:
    facts = dict(record.facts)
    stored_email = record.vendor_facts.get(WORK_EMAIL) if waterfall_result.dead_address else None
    if stored_email and get_address(stored_email.value) == waterfall_result.dead_address:
        del facts[WORK_EMAIL]
    for name, fact in (waterfall_result.confirmed | waterfall_result.found).items():
        if name in record.corrections or is_former_address(record, name, fact.value):
            continue
        stored = facts.get(name)
        if stored is None or (name in waterfall_result.found and not policy.is_usable(name, stored)):
            facts[name] = fact
        elif not policy.is_usable(name, fact) and policy.is_fresh(
            policy.subject.tiers[name], stored.fetched_at
        ):
            continue
        elif stored.value == fact.value or (
            name in waterfall_result.found and _can_replace(policy, name, stored)
        ):
            facts[name] = get_newest_fact(stored, fact)
    sources = (attempt.source for attempt in waterfall_result.attempts if attempt.outcome == "accepted")
    identifiers = {name: record.clues[name] for name in policy.subject.identifiers if name in record.clues}
    corrected_identifiers = record.corrections.keys() & set(policy.subject.identifiers)
    new_inputs = {
        kind: value
        for kind, value in filter_corrected_inputs(record, waterfall_result.clues).items()
        if kind not in corrected_identifiers
    }
    has_vendor_facts = facts.keys() - record.corrections.keys()
    written = replace(
        record,
        facts=facts,
        clues=merge_inputs(record.clues, new_inputs) | identifiers,
        sources=_sort_union(record.sources, sources),
        opted_out=record.opted_out or waterfall_result.opted_out,
        ambiguous_at=None if has_vendor_facts else waterfall_result.ambiguous_at or record.ambiguous_at,
    )
    return update_tier_times(policy, update_employment(record, written))


def merge_states(policy: Policy, survivor: EntityState, absorbed: EntityState) -> EntityState:
    """Join two entities' states. The survivor keeps its identifiers, and the newer correction wins."""
    facts = absorbed.vendor_facts | survivor.vendor_facts
    for name in facts.keys() - set(policy.subject.identifiers):
        facts[name] = reduce(
            get_newest_fact, filter(None, (it.vendor_facts.get(name) for it in (survivor, absorbed)))
        )
    inputs = absorbed.clues | survivor.clues
    # The entity with the older employer is the person's state before a possible job change.
    earlier, later = sorted((absorbed, survivor), key=_get_employer_time)
    joined = EntityState(
        facts,
        clues=replace_employer_inputs(inputs, later.clues) if EMPLOYER in later.facts else inputs,
        sources=_sort_union(survivor.sources, absorbed.sources),
        opted_out=survivor.opted_out or absorbed.opted_out,
        outdated_at=absorbed.outdated_at | survivor.outdated_at,
        former_domains=_sort_union(survivor.former_domains, absorbed.former_domains),
        distinct_from=_sort_union(survivor.distinct_from, absorbed.distinct_from),
    )
    corrections = [*absorbed.corrections.items(), *survivor.corrections.items()]
    for name, correction in sorted(corrections, key=lambda each: each[1].corrected_at):
        joined = add_correction(policy.subject, joined, name, correction)
    return update_tier_times(policy, update_employment(earlier, joined))


def update_tier_times(policy: Policy, state: EntityState) -> EntityState:
    """A correction never goes stale, so it dates no tier."""
    return replace(state, stamps=_compute_tier_times(policy, state.vendor_facts, state.stamps))


def _get_employer_time(state: EntityState) -> float:
    return state.facts[EMPLOYER].fetched_at if EMPLOYER in state.facts else 0


def _can_replace(policy: Policy, name: str, stored: Fact) -> bool:
    """`refresh: missing` keeps what was there before the run. An identifier is never replaced."""
    if name in policy.subject.identifiers:
        return False
    return policy.refresh == "stale" or stored.fetched_at >= policy.evaluated_at


def _compute_tier_times(
    policy: Policy, facts: Mapping[str, Fact], old: Mapping[str, float]
) -> dict[str, float]:
    """Date each tier by its oldest value.

    A tier's time never advances past a stale value that was not confirmed.
    """
    tiers = policy.subject.tiers
    oldest: dict[str, float] = {}
    for name, fact in facts.items():
        if name in tiers:  # No run can refresh a field that is no longer declared.
            oldest[tiers[name]] = min(fact.fetched_at, oldest.get(tiers[name], fact.fetched_at))
    return {
        tier: at if policy.is_fresh(tier, at) else min(at, old.get(tier, at)) for tier, at in oldest.items()
    }


def _sort_union(sources: Iterable[str], more: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({*sources, *more}))
