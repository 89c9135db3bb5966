"""Enforcing a tenant's yearly budget on its scans."""

import math
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection

from enrich.models.tracking import ScanOptions
from enrich.rules.tracking.yearly_plan import YEAR_DAYS, Demand, fund_segments
from enrich.subjects import SUBJECTS
from store.runs import runs
from store.tracking import scans, segments, yearly_budgets
from store.tracking.records import RecordPartition
from store.tracking.yearly_budgets import YearlyBudget
from tasks.runtime import Runtime
from tasks.segments.demand import forecast_demands

_REVISION_INTERVAL = timedelta(days=30)
"""A revision can reschedule every record of a segment, so it is not repeated on every scan execution."""


def is_revision_due(budget: YearlyBudget, now: datetime) -> bool:
    return budget.revised_at < max(budget.starts_at, now - _REVISION_INTERVAL)


def forecast_year(
    runtime: Runtime, budget: YearlyBudget | None, options: Mapping[RecordPartition, ScanOptions]
) -> list[Demand]:
    """Return the demands for the rest of the year of `budget`, or for a whole year without one."""
    days_left = YEAR_DAYS
    if budget:
        now = datetime.fromtimestamp(runtime.db.transact(runs.get_database_time), UTC)
        days_left = math.ceil((budget.ends_at - max(now, budget.starts_at)) / timedelta(days=1))
    return forecast_demands(runtime, options, days_left)


def forecast_stored_scans(runtime: Runtime, tenant: str) -> list[Demand]:
    budget = runtime.db.transact(yearly_budgets.lock_budget, tenant)
    own_scans = (it for it in runtime.db.transact(scans.list_scans) if it.partition.tenant == tenant)
    return forecast_year(runtime, budget, {scan.partition: scan.options for scan in own_scans})


def save_planned_intervals(
    connection: Connection, tenant: str, budget: YearlyBudget, demands: Sequence[Demand]
) -> None:
    """Lengthen the refresh interval of each segment whose refreshes are only partly affordable."""
    changed_partitions = set()
    for funding in fund_segments(demands, budget.remaining):
        demand, partition = funding.demand, RecordPartition(tenant, SUBJECTS[funding.demand.subject])
        days = None if funding.refresh_days == demand.interval_days else funding.refresh_days
        if days != demand.segment.planned_refresh_days:
            segments.save_planned_interval(connection, partition, demand.segment.name, days)
            changed_partitions.add(partition)
    for partition in changed_partitions:
        segments.apply_intervals(connection, partition)
    yearly_budgets.mark_revised(connection, tenant)
