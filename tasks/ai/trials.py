"""Trying an AI field on a sample of a list. The sample is an ordinary run, so its results are reused."""

import json
import random
from collections.abc import Sequence
from decimal import Decimal

from enrich.contract import Item, Request
from enrich.models.ai import AiTrial, TrialRow
from enrich.money import to_cost_micros, to_dollars
from enrich.rules.ai.prompts import CHAT_SOURCE, EMBEDDING_SOURCE
from tasks.operations import runs
from tasks.operations.authorization import Principal
from tasks.runtime import Runtime


def select_sample(item_count: int, sample_size: int) -> list[int]:
    """Return the same positions each time, so that two definitions are compared on the same rows."""
    return sorted(random.Random(0).sample(range(item_count), min(sample_size, item_count)))


def summarize_trial(
    runtime: Runtime,
    principal: Principal,
    request: Request,
    run_id: str,
    positions: Sequence[int],
    expected_values: Sequence[str] | None = None,
) -> AiTrial:
    """`request` has the whole list and one field, and `run_id` has the items at `positions`."""
    (name,) = request.selected_fields
    items = list(runs.iterate_items(runtime, principal, run_id))
    rows = [
        _build_row(name, position, item, expected_values[position].strip() if expected_values else "")
        for position, item in zip(positions, items, strict=True)
    ]
    scored = [row.is_correct for row in rows if row.is_correct is not None]
    attempts = [it for item in items for it in item.attempts if it.source in (CHAT_SOURCE, EMBEDDING_SOURCE)]
    model_cost = sum((it.cost_usd + (it.saved_usd or 0) for it in attempts), Decimal(0))
    # A stored value has no attempt, so its price is unknown.
    priced_count = sum(row.state != "current" for row in rows)
    return AiTrial(
        run=run_id,
        rows=rows,
        cost_usd=runs.get_run(runtime, principal, run_id, with_items=False).cost_usd,
        list_size=len(request.items),
        list_model_usd=to_dollars(to_cost_micros(model_cost * len(request.items) / priced_count))
        if attempts
        else None,
        remaining_usd=runs.estimate_run(runtime, principal, request.subject.name, request).cost.expected_usd,
        accuracy=sum(scored) / len(scored) if scored else None,
    )


def _build_row(name: str, position: int, item: Item, expected: str) -> TrialRow:
    value = item.values.get(name)
    return TrialRow(
        position=position,
        ref=item.ref,
        state=item.field_states.get(name, item.state),
        reason=item.reasons.get(name, item.error),
        value=value,
        expected=expected or None,
        is_correct=_is_match(value, expected) if expected else None,
    )


def _is_match(value: object, expected: str) -> bool:
    if isinstance(value, str):
        return value.casefold() == expected.casefold()
    try:
        return bool(
            json.loads({"yes": "true", "no": "false"}.get(expected.lower(), expected.lower())) == value
        )
    except ValueError:
        return False
