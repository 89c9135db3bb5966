"""Which fields of a run failed, and the request that retries them."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from enrich.answers import FAILURES, Clues
from enrich.contract import Order
from enrich.errors import EnrichError
from enrich.money import format_usd
from enrich.rules.facts.targets import Policy
from enrich.rules.identity.item_inputs import build_request_item
from enrich.rules.runs.item_results import Json

_FINAL_REASONS = ("suppressed", "opted_out")
"""The inputs of these people must not be copied into another run."""


class IncompleteItem(NamedTuple):
    caller_ref: str | None
    inputs: Clues
    field_states: dict[str, str]
    reasons: dict[str, str]
    attributes: dict[str, str] | None = None


def get_failed_fields(field_states: Mapping[str, str], reasons: Mapping[str, str]) -> dict[str, str]:
    """Return the reason of each failed field. A failed refresh keeps its old value and has state `stale`."""
    return {
        name: reason
        for name, reason in reasons.items()
        if field_states[name] == "failed"
        or (field_states[name] == "stale" and (reason in FAILURES or reason.startswith("image_")))
    }


def build_retry_body(policy: Policy, items: Iterable[IncompleteItem], allowed: Collection[str]) -> Json:
    """Return a request for only the failed and skipped fields. `allowed` names the usable sources."""
    order = _get_retry_order(policy, allowed)
    declared = [name for name in policy.fields if name in policy.subject.fields or name in policy.ai_fields]
    retried = [(item, names) for item in items if (names := _get_retried_fields(item).intersection(declared))]
    if not retried:
        raise EnrichError("nothing_to_retry", "No field of the run failed or was skipped.")
    for _, names in retried:
        inputs = {it for name in names & policy.ai_fields.keys() for it in policy.ai_fields[name].inputs}
        names.update(inputs)
    fields = [name for name in declared if any(name in names for _, names in retried)]
    request_items = [
        # `known` excludes the fields that only other items need.
        build_request_item(item.inputs)
        | {"ref": item.caller_ref, "known": [name for name in fields if name not in names]}
        | ({"attributes": item.attributes} if item.attributes else {})
        for item, names in retried
    ]
    body: Json = {"items": request_items, "fields": fields, "refresh": policy.refresh, "order": order}
    if ceilings := {
        name: format_usd(ceiling) for name, ceiling in policy.max_field_costs.items() if name in fields
    }:
        body["max_field_cost_usd"] = ceilings
    return body


def _get_retry_order(policy: Policy, allowed: Collection[str]) -> Order:
    # As a plain list, the ranking of `cheapest` would lose its ambiguity check.
    if policy.thrifty:
        return "cheapest"
    if order := [source for source in policy.sources if source in allowed]:
        return order
    raise EnrichError("nothing_to_retry", "None of the run's sources is listed now. Start a new run.")


def _get_retried_fields(item: IncompleteItem) -> set[str]:
    skipped = {
        name
        for name, state in item.field_states.items()
        if state == "skipped" and item.reasons.get(name) not in _FINAL_REASONS
    }
    return skipped.union(get_failed_fields(item.field_states, item.reasons))
