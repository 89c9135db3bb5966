"""Operations on a tenant's yearly plan."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime

from sqlalchemy import Connection

from enrich.errors import EnrichError
from enrich.models.segments import Plan, PlanRequest, SegmentPlan
from enrich.models.tracking import ScanOptions
from enrich.money import format_usd, to_cap_micros, to_dollars
from enrich.rules.tracking.yearly_plan import Demand, Funding, fund_segments
from enrich.subjects import SUBJECTS
from enrich.validation import Unvalidated, parse_model
from store import tenants
from store.billing import hit_rates
from store.runs import runs
from store.tracking import scans as stored_scans
from store.tracking import segments, yearly_budgets
from store.tracking.records import RecordPartition
from store.tracking.yearly_budgets import YearlyBudget
from tasks.costs.dry_run import get_callable_steps
from tasks.operations.authorization import Principal
from tasks.runtime import Runtime
from tasks.segments.yearly_cap import forecast_stored_scans, forecast_year, save_planned_intervals
from tasks.tracking import scans


def preview_plan(runtime: Runtime, principal: Principal, body: Unvalidated[PlanRequest]) -> Plan:
    """Free. If a plan is applied already, the preview covers the rest of its year."""
    tenant, request = principal.require("runs:read").name, parse_model(PlanRequest, body)
    current = runtime.db.transact(yearly_budgets.lock_budget, tenant)
    demands = forecast_year(runtime, current, runtime.db.transact(_build_scan_options, tenant, request))
    now = datetime.fromtimestamp(runtime.db.transact(runs.get_database_time), UTC)
    budget = replace(current or YearlyBudget(0, 0, now, now), amount=to_cap_micros(request.yearly_budget_usd))
    return runtime.db.transact(_build_plan, runtime, tenant, budget, demands, is_applied=False)


def apply_plan(runtime: Runtime, principal: Principal, body: Unvalidated[PlanRequest]) -> Plan:
    """Set the yearly budget, a scan for each subject that has records, and the planned refresh intervals."""
    tenant, request = principal.require("admin").name, parse_model(PlanRequest, body)

    def build_permitted_options(connection: Connection) -> dict[RecordPartition, ScanOptions]:
        options = _build_scan_options(connection, tenant, request)
        if not options:
            raise EnrichError(
                "invalid_request", "There is no record to plan for. `enrich records add` adds some."
            )
        for partition in options:
            principal.check_scopes(*partition.subject.scopes)
        return options

    current = runtime.db.transact(yearly_budgets.lock_budget, tenant)
    demands = forecast_year(runtime, current, runtime.db.transact(build_permitted_options))

    def apply(connection: Connection) -> Plan:
        for partition, options in build_permitted_options(connection).items():
            scans.save_scan(connection, partition, options)
        yearly_budgets.save_budget(connection, tenant, to_cap_micros(request.yearly_budget_usd))
        budget = _require_budget(connection, tenant)
        save_planned_intervals(connection, tenant, budget, demands)
        return _build_plan(connection, runtime, tenant, budget, demands, is_applied=True)

    return runtime.db.transact(apply)


def get_plan(runtime: Runtime, principal: Principal) -> Plan:
    """Return the applied plan, with its spend so far and a new forecast for the rest of its year."""
    tenant = principal.require("runs:read").name
    budget = runtime.db.transact(_require_budget, tenant)
    demands = forecast_stored_scans(runtime, tenant)
    return runtime.db.transact(_build_plan, runtime, tenant, budget, demands, is_applied=True)


def delete_plan(runtime: Runtime, principal: Principal) -> None:
    """Remove the yearly cap. The scans continue, on at most a twelfth of it a month."""
    tenant = principal.require("admin").name

    def delete(connection: Connection) -> None:
        budget = _require_budget(connection, tenant)
        yearly_budgets.delete_budget(connection, tenant)
        own_scans = [scan for scan in stored_scans.list_scans(connection) if scan.partition.tenant == tenant]
        for scan in own_scans:
            monthly = min(scan.options.monthly_budget_usd, to_dollars(budget.amount // 12 // len(own_scans)))
            scans.save_scan(
                connection, scan.partition, scan.options.model_copy(update={"monthly_budget_usd": monthly})
            )
        for partition in (RecordPartition(tenant, subject) for subject in SUBJECTS.values()):
            for segment in segments.list_segments(connection, partition):
                if segment.planned_refresh_days:
                    segments.save_planned_interval(connection, partition, segment.name, None)
            segments.apply_intervals(connection, partition)

    runtime.db.transact(delete)


def _require_budget(connection: Connection, tenant: str) -> YearlyBudget:
    budget = yearly_budgets.lock_budget(connection, tenant)
    if budget is None:
        raise EnrichError(
            "not_found", "No plan is applied. `enrich plan --yearly-budget USD --apply` applies one."
        )
    return budget


def _build_scan_options(
    connection: Connection, tenant: str, request: PlanRequest
) -> dict[RecordPartition, ScanOptions]:
    """The yearly cap replaces the monthly one, because the first fill falls into a single month."""
    changes = {"monthly_budget_usd": request.yearly_budget_usd, "refresh": "stale"}
    changes |= request.model_dump(include={"order"}, exclude_none=True)
    options = {}
    for partition in (RecordPartition(tenant, subject) for subject in SUBJECTS.values()):
        scan = stored_scans.find_scan(connection, partition)
        if scan or segments.count_records(connection, partition):
            options[partition] = ScanOptions.model_validate(
                (scan.options.model_dump() if scan else {}) | changes
            )
    return options


def _build_plan(
    connection: Connection,
    runtime: Runtime,
    tenant: str,
    budget: YearlyBudget,
    demands: list[Demand],
    *,
    is_applied: bool,
) -> Plan:
    fundings = fund_segments(demands, budget.remaining)
    return Plan(
        yearly_budget_usd=to_dollars(budget.amount),
        is_applied=is_applied,
        starts_at=budget.starts_at,
        ends_at=budget.ends_at,
        spent_usd=to_dollars(budget.spent),
        planned_usd=to_dollars(sum(it.amount for it in fundings)),
        shortfall_usd=to_dollars(sum(it.demand.cost - it.amount for it in fundings)),
        segments=[_build_segment_plan(funding) for funding in fundings],
        notices=list(_list_notices(connection, runtime, tenant, fundings)),
    )


def _build_segment_plan(funding: Funding) -> SegmentPlan:
    demand = funding.demand
    return SegmentPlan(
        subject=demand.subject,
        segment=demand.segment.name or None,
        priority=demand.segment.priority,
        fields=list(demand.fields),
        record_count=demand.record_count,
        new_record_count=demand.new_record_count,
        first_fill_usd=to_dollars(demand.fill_cost),
        refresh_usd=to_dollars(demand.refresh_cost),
        planned_usd=to_dollars(funding.amount),
        shortfall_usd=to_dollars(demand.cost - funding.amount),
        unfilled_record_count=funding.unfilled_record_count,
        requested_refresh_days=demand.interval_days,
        refresh_days=funding.refresh_days,
    )


def _list_notices(
    connection: Connection, runtime: Runtime, tenant: str, fundings: list[Funding]
) -> Iterator[str]:
    if not fundings:
        yield "There is no record to plan for. `enrich records add` adds some."
        return
    segment_settings = [funding.demand.segment for funding in fundings]
    if names := sorted({it.name for it in segment_settings if it.name and it.priority is None}):
        yield f"No priority is set for {', '.join(names)}, so they come last. `enrich segments set` sets one."
    if not any(step.price for step in get_callable_steps(runtime, runtime.catalog.registered)):
        yield "No paid source has an API key, so every cost is forecast as zero."
    elif not hit_rates.load_history(connection, tenant):
        yield "The hit rates are assumed, since the tenant has no results yet. A pilot measures them."
    first_fill = sum(min(funding.amount, funding.demand.fill_cost) for funding in fundings)
    spends = tenants.list_spend(connection, runtime.settings.default_monthly_cap)
    monthly_cap = next(spend.monthly_cap for spend in spends if spend.name == tenant)
    if first_fill > monthly_cap:
        yield (
            f"The first fill (${format_usd(first_fill)}) exceeds the "
            f"tenant's monthly cap (${format_usd(monthly_cap)}), "
            "so it takes more than one month. `enrich tenants set --monthly-cap` raises the cap."
        )
