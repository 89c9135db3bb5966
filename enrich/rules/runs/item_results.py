"""The result of one item, in the form that callers read."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from enrich.answers import Value
from enrich.money import format_usd
from enrich.rules.emails.verdicts import EMAIL_CHECK
from enrich.rules.facts.entity_state import EntityState, Fact
from enrich.rules.facts.targets import VALUE_HIDING_REASONS, Policy, RunItem, TargetPlan, plan_targets
from enrich.rules.facts.waterfall_result import SourceAttempt, WaterfallResult
from enrich.rules.fields import get_field
from enrich.rules.history.job_changes import JOB_CHANGED, has_current_address, is_former_address
from enrich.rules.identity.acceptance import can_show_stored_facts, has_conflict
from enrich.rules.waterfall.lookup_cache import build_entity_ref
from enrich.subjects import PEOPLE

Json = dict[str, Any]

WRITTEN = frozenset({"filled", "refreshed"})
USABLE = WRITTEN | {"current", "known", "retained"}
CORRECTED = "corrected"
"""The reason of a field that a correction keeps empty."""


@lru_cache(maxsize=4096)
def format_timestamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def build_item_result(
    policy: Policy,
    item: RunItem,
    planned: TargetPlan,
    waterfall_result: WaterfallResult,
    written: EntityState,
) -> Json:
    """`written` is the entity after the write, so a value is never reported unless it is stored."""
    subject = policy.subject
    values: dict[str, Value] = {}
    states: dict[str, str] = {}
    reasons: dict[str, str] = {}
    sources: dict[str, str] = {}
    corrections = {} if planned.blocked in VALUE_HIDING_REASONS else item.stored.corrections
    if not (planned.blocked or waterfall_result.is_name_only):
        corrections = corrections | written.corrections
    for name in policy.fields:
        fact = None if planned.blocked else written.facts.get(name)
        state: str | None = planned.settled.get(name, "pending" if name in policy.ai_fields else None)
        if name in waterfall_result.checks and not planned.blocked:
            fact, state = waterfall_result.checks[name], "filled" if name == EMAIL_CHECK else "current"
        elif state is None:
            state, reason = _get_target_state(policy, item, planned, waterfall_result, name, fact)
            if name in waterfall_result.found and is_former_address(
                written, name, waterfall_result.found[name].value
            ):
                state, reason = "stale" if fact else "not_found", "former_employer"
            if reason:
                reasons[name] = reason
        if name in subject.identifiers and name in item.clues:
            values[name] = item.clues[name]
        elif fact and state != "known":
            values[name], sources[name] = fact.value, fact.source
            field = get_field(name, subject.name)
            reason = "name_only" if waterfall_result.is_name_only else field.get_unverified_reason(fact.value)
            if reason and state != "pending":
                state, reasons[name] = "unverified", reason
        if correction := corrections.get(name):
            # A correction replaces whatever the inputs, the sources or an earlier snapshot supplied.
            for result in (values, sources, reasons):
                result.pop(name, None)
            if correction.value is None:
                state, reasons[name] = "not_found", CORRECTED
            else:
                state, values[name], sources[name] = "current", correction.value, correction.source
        elif state != "pending" and not planned.blocked and _is_outdated_by_run(item, written, name):
            state, reasons[name] = "stale" if name in sources else "not_found", JOB_CHANGED
        states[name] = state
    return {
        "state": _get_item_state(states, found_any=bool(sources), is_final=waterfall_result.is_final),
        "values": values,
        "field_states": states,
        "reasons": reasons,
        "sources": sources,
        "freshness": _build_freshness(
            policy,
            item.stored,
            EntityState() if planned.blocked or waterfall_result.is_name_only else written,
        ),
        "attempts": [format_attempt(attempt) for attempt in waterfall_result.attempts],
    }


def build_written_result(
    policy: Policy, item: RunItem, waterfall_result: WaterfallResult, written: EntityState
) -> Json:
    """Hide the entity if this write revealed an opt-out or a conflict, as every later run will."""
    subject, planned = policy.subject, plan_targets(policy, item)
    if written.opted_out:
        planned = plan_targets(policy, replace(item, stored=written))
    elif has_conflict(subject, waterfall_result.clues, written.clues) or not can_show_stored_facts(
        subject, item.clues, written
    ):
        planned = planned._replace(blocked="conflicting_identity")
    return build_item_result(policy, item, planned, waterfall_result, written)


def build_unfinished_result(fields: tuple[str, ...], state: str, partial_result: Json | None) -> Json:
    """Build the result of a `pending` item, or of one cancelled while pending.

    Its partial values are kept.
    """
    result = partial_result or {
        "values": {},
        "field_states": dict.fromkeys(fields, "pending"),
        "reasons": {},
        "sources": {},
        "freshness": {},
        "attempts": [],
    }
    unfinished = {name: state for name, was in result["field_states"].items() if was == "pending"}
    return result | {
        "state": state,
        "field_states": result["field_states"] | unfinished,
        "reasons": result["reasons"] | unfinished,
    }


def build_suppressed_result(fields: tuple[str, ...]) -> Json:
    """Build the result for an erased person, for whom no lookup is sent and nothing is stored."""
    return _build_empty_result(fields, "skipped", "suppressed")


def build_quarantined_result(fields: tuple[str, ...]) -> Json:
    """Build the result for an item that repeatedly crashed its stage."""
    return _build_empty_result(fields, "failed", "internal_error")


def _build_empty_result(fields: tuple[str, ...], state: str, reason: str) -> Json:
    unresolved_fields = {
        "field_states": dict.fromkeys(fields, state),
        "reasons": dict.fromkeys(fields, reason),
    }
    return build_unfinished_result(fields, "unresolved", None) | unresolved_fields


def build_anonymous_ref(run_id: str, position: int) -> str:
    """Build a ref for an erased person's item that matches no other item."""
    return build_entity_ref(run_id.encode(), PEOPLE, str(position))


def _get_target_state(
    policy: Policy,
    item: RunItem,
    planned: TargetPlan,
    waterfall_result: WaterfallResult,
    name: str,
    fact: Fact | None,
) -> tuple[str, str | None]:
    if planned.blocked:
        return "skipped" if planned.blocked in VALUE_HIDING_REASONS else "not_found", planned.blocked
    before, found = item.stored.facts.get(name), waterfall_result.found.get(name)
    if fact and found and fact.value == found.value:
        return "refreshed" if before else "filled", None
    state, reason = waterfall_result.unresolved.get(name, ("not_found", "no_value"))
    if fact is None or state == "pending":
        return state, reason
    # Another run or a merged entity supplied it while this item was under way.
    if fact != before and policy.is_fresh(policy.subject.tiers[name], fact.fetched_at):
        return "current", None
    if policy.refresh == "missing":
        return "retained", None
    return "skipped" if state == "skipped" else "stale", reason


def _is_outdated_by_run(item: RunItem, written: EntityState, name: str) -> bool:
    """Return True if a job change has outdated the field since the item's snapshot was taken."""
    changed_at = written.outdated_at.get(name)
    if changed_at in (None, item.stored.outdated_at.get(name)) or name in item.known:
        return False
    return name in written.facts or not has_current_address(written, item.clues)


def _get_item_state(states: dict[str, str], *, found_any: bool, is_final: bool) -> str:
    if not is_final or "pending" in states.values():
        return "pending"
    if USABLE.issuperset(states.values()):
        return "complete"
    return "partial" if found_any else "unresolved"


def _build_freshness(policy: Policy, before: EntityState, written: EntityState) -> Json:
    tiers = policy.subject.tiers
    return {
        tier: {
            "decision": policy.get_freshness(tier, before),
            "verified_at": format_timestamp(written.stamps[tier]) if tier in written.stamps else None,
        }
        for tier in dict.fromkeys(tiers[name] for name in policy.source_fields)
    }


def format_attempt(attempt: SourceAttempt) -> Json:
    optional = {
        "saved_usd": format_usd(attempt.saved) if attempt.saved else None,
        "rule": attempt.rule,
        "detail": attempt.detail,
    }
    return {
        "source": attempt.source,
        "outcome": attempt.outcome,
        "cached": attempt.cached,
        "fields": attempt.fields,
        "fetched_at": None if attempt.fetched_at is None else format_timestamp(attempt.fetched_at),
        "cost_usd": format_usd(attempt.cost),
        **{name: value for name, value in optional.items() if value},
    }
