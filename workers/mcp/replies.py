"""Compact forms of the API's documents. An assistant pays for every token that a tool returns."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from enrich.contract import Item, ItemPage, Run
from enrich.models.costs import Estimate

Reply = dict[str, Any]

MAX_TEXT_LENGTH = 500
_RUN_KEYS = {"state", "stopped_by", "error", "counts", "cost_usd", "max_cost_usd", "waiting_for"}
_ESTIMATE_KEYS = {"fields", "rows", "invalid_rows", "cost", "basis", "monthly_left_usd", "notices"}


def dump_compact(model: BaseModel, keys: set[str] | None = None) -> Reply:
    """Return `keys` of `model` as JSON data, without empty values and with long texts truncated."""
    data = model.model_dump(mode="json", include=keys)
    return {key: _truncate(value) for key, value in data.items() if value not in (None, [], {})}


def summarize_estimate(estimate: Estimate) -> Reply:
    return dump_compact(estimate, _ESTIMATE_KEYS)


def summarize_run(run: Run, page: ItemPage | None) -> Reply:
    reply = {"run_id": run.id, **dump_compact(run, _RUN_KEYS)}
    reply["counts"] = {state: count for state, count in run.counts.items() if count}
    if page is None:
        return reply | {"next_step": "The run continues. Call get_run with run_id; do not submit it again."}
    return reply | {"items": [_summarize_item(item) for item in page.items], "next_cursor": page.next_cursor}


def _summarize_item(item: Item) -> Reply:
    """Unverified values get their own key, so that an assistant does not report them as facts."""
    unverified = [name for name, state in item.field_states.items() if state == "unverified"]
    reply = dump_compact(item, {"ref", "entity", "state", "error", "values", "reasons"})
    if moved := _pop_keys(reply.get("values", {}), unverified):
        reply["unverified_values"] = moved
    return reply


def _pop_keys(values: Reply, keys: Sequence[str]) -> Reply:
    return {key: values.pop(key) for key in keys if key in values}


def _truncate(value: object) -> object:
    match value:
        case str() if len(value) > MAX_TEXT_LENGTH and not value.startswith("http"):
            return f"{value[:MAX_TEXT_LENGTH]}…"
        case dict():
            return {key: _truncate(each) for key, each in value.items()}
        case list():
            return [_truncate(each) for each in value]
        case _:
            return value
