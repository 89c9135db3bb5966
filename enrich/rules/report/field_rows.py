"""The report's line for each field of a row."""

from collections.abc import Iterator, Sequence

from enrich.models.report import FieldRow
from enrich.money import format_usd
from enrich.rules.fields import get_field
from enrich.rules.report.cost_attribution import PILOT, AttemptContext, CostAttribution, ReportRow
from enrich.rules.report.retry_advice import get_retry_advice, get_retry_time
from enrich.rules.runs.item_results import WRITTEN, format_timestamp


def build_field_rows(attribution: CostAttribution) -> Iterator[FieldRow]:
    """An invalid row has one line, with no field."""
    row, item = attribution.row, attribution.row.item
    label = ", ".join(row.clues.values())
    head = (row.run_id, str(row.position + 1), item["ref"] or "", label, item["entity"] or "")
    if item["state"] == "invalid":
        yield FieldRow(*head)._replace(state="invalid", reason=item["error"], retry="with a corrected input")
        return
    costs, savings = attribution.get_field_costs(), attribution.get_field_savings()
    for name in row.policy.fields:
        yield _build_field_row(attribution, head, name, costs[name], savings[name])


def _build_field_row(
    attribution: CostAttribution, head: tuple[str, str, str, str, str], name: str, cost: int, saved: int
) -> FieldRow:
    row, item = attribution.row, attribution.row.item
    state, value, reason = item["field_states"][name], item["values"].get(name), item["reasons"].get(name, "")
    tried = [
        it
        for it in attribution.attempt_contexts
        if name in it.pending and _is_attempt_for(attribution, it, name)
    ]
    supplier = next((it for it in tried if name in it.attempt["fields"]), None)
    source, source_date = item["sources"].get(name, ""), _get_source_date(row, name, supplier)
    retry_at = get_retry_time(row, name, tried, source_date) if reason else None
    field = get_field(name, row.policy.subject_name)
    order = (each for each in row.policy.sources if attribution.can_supply(attribution.sources[each], name))
    return FieldRow(
        *head,
        name,
        PILOT if row.policy.trial and state in WRITTEN else state,
        field.format_value(value),
        source,
        source_date,
        " > ".join(order),
        " > ".join(map(_format_attempt, tried)),
        supplier.attempt.get("rule", "") if supplier else "",
        _get_cache_decision(attribution, state, bool(source), [supplier] if supplier else tried),
        _get_email_verdict(value) or _get_verification(state, bool(source)),
        format_usd(cost),
        format_usd(saved),
        reason,
        get_retry_advice(reason, state),
        format_timestamp(retry_at) if retry_at else "",
    )


def _is_attempt_for(attribution: CostAttribution, context: AttemptContext, name: str) -> bool:
    return name in context.attempt["fields"] or attribution.can_supply(context.traits, name)


def _format_attempt(context: AttemptContext) -> str:
    attempt = context.attempt
    detail = f" ({attempt['detail']})" if "detail" in attempt else ""
    return f"{attempt['source']}: {attempt['outcome']}{detail}"


def _get_source_date(row: ReportRow, name: str, supplier: AttemptContext | None) -> str:
    """A stored value is dated by its tier."""
    if supplier:
        return str(supplier.attempt["fetched_at"])
    tier = row.item["freshness"].get(row.policy.subject.tiers[name])
    return (tier["verified_at"] or "") if tier and name in row.item["sources"] else ""


def _get_cache_decision(
    attribution: CostAttribution, state: str, has_source: bool, deciding: Sequence[AttemptContext]
) -> str:
    if attribution.row.is_duplicate:
        return "duplicate"
    if not deciding:
        return "stored" if has_source else "given" if state in ("current", "known") else "not_asked"
    endpoints = {it.traits.endpoint for it in deciding}
    first_reads = [
        it for it in attribution.attempt_contexts if it.traits.endpoint in endpoints and not it.is_reread
    ]
    if any(it.attempt["fetched_at"] and not it.attempt["cached"] for it in first_reads):
        return "fetched"
    return "cached" if any(it.is_reused for it in first_reads) else "no_answer"


def _get_email_verdict(value: object) -> str | None:
    return value.get("risk") or value.get("deliverability") if isinstance(value, dict) else None


def _get_verification(state: str, has_source: bool) -> str:
    if not has_source:
        return "unchecked" if state in ("current", "known") else ""
    return "fresh" if state in (*WRITTEN, "current") else "stale"
