"""One execution of a scan: starting runs for the due records, in the segments' priority order."""

from dataclasses import dataclass, field
from datetime import timedelta

from sqlalchemy import Connection

from enrich.errors import EnrichError
from enrich.money import to_cap_micros
from enrich.rules.runs.item_results import Json
from enrich.rules.tracking.scans import get_execution_size, get_next_execution_time, get_refreshable_states
from enrich.rules.tracking.segments import SegmentGroup, group_into_runs
from enrich.rules.tracking.yearly_plan import Demand, calculate_allowance
from store.tracking import scans, segments, tracked_runs, yearly_budgets
from store.tracking.records import RecordVersion
from store.tracking.scans import StoredScan
from store.tracking.tracked_runs import SCAN, TriggerSpend
from store.tracking.yearly_budgets import YearlyBudget
from tasks.operations.admission import AdmittedRun
from tasks.runtime import Runtime
from tasks.segments.yearly_cap import is_revision_due, save_planned_intervals
from tasks.tracking import triggered_runs

_CONTINUATION_DELAY = timedelta(minutes=5)
_YEARLY_CAP_REFUSAL = "the yearly budget is spent or reserved for higher priorities; see `enrich plan`"


type YearlyForecast = list[Demand] | EnrichError | None
"""The tenant's demands, or why they could not be forecast. None if they have not been forecast yet."""


class ForecastRequiredError(Exception):
    """The scan is under a yearly budget, and must be executed again with a `YearlyForecast`."""


def execute_scan(
    connection: Connection, runtime: Runtime, scan: StoredScan, forecast: YearlyForecast
) -> list[AdmittedRun]:
    """The caller holds the scan's lock, and launches the returned runs after the commit."""
    partition, spend = scan.partition, tracked_runs.get_monthly_spend(connection, scan.partition, SCAN)
    execution = _Execution(connection, runtime, scan, forecast, get_monthly_remainder(scan, spend))
    next_at, refusal = get_next_execution_time(scan.options.cron, scan.read_at), None
    try:
        # The lock serialises the tenant's company and people scans.
        budget = yearly_budgets.lock_budget(connection, partition.tenant)
        for groups in group_into_runs(
            segments.list_segments(connection, partition), split_ranks=bool(budget)
        ):
            execution.start_run(groups, budget)
        if budget and is_revision_due(budget, scan.read_at):
            save_planned_intervals(connection, partition.tenant, budget, execution.get_demands())
    except EnrichError as error:
        refusal = error.detail
    # An open run counts at its cap and returns most of it, so the next segment need not wait for the cron.
    can_continue = execution.is_underfunded and not (scan.options.size or spend.ran_short)
    if can_continue and yearly_budgets.has_open_scan_run(connection, partition.tenant):
        next_at = min(next_at, scan.read_at + _CONTINUATION_DELAY)
    elif execution.is_at_yearly_cap:
        refusal = refusal or _YEARLY_CAP_REFUSAL
    scans.record_execution(
        connection, partition, next_at, execution.runs[0].run_id if execution.runs else None, refusal
    )
    return execution.runs


def get_monthly_remainder(scan: StoredScan, spend: TriggerSpend) -> int:
    return to_cap_micros(scan.options.monthly_budget_usd) - spend.charged


@dataclass
class _Execution:
    connection: Connection
    runtime: Runtime
    scan: StoredScan
    forecast: YearlyForecast
    monthly_remainder: int
    runs: list[AdmittedRun] = field(default_factory=list)
    allocated: int = 0
    """The sum of the caps of `runs`."""
    record_count: int = 0
    is_underfunded: bool = False
    """Some due records got less than their worst-case cost, possibly because of another run's cap."""
    is_at_yearly_cap: bool = False

    def get_demands(self) -> list[Demand]:
        if not isinstance(self.forecast, list):
            raise self.forecast or ForecastRequiredError
        return self.forecast

    def start_run(self, groups: list[SegmentGroup], budget: YearlyBudget | None) -> None:
        partition, scan_options = self.scan.partition, self.scan.options
        size = min(
            get_execution_size(scan_options, self.monthly_remainder), self.runtime.settings.max_queued_items
        )
        if self.record_count >= size or not self._select_items(groups, 1):
            return
        allowance = self.monthly_remainder - self.allocated
        yearly_allowance = None
        if budget:
            names = {name for group in groups for name in group.names}
            available = budget.remaining - self.allocated
            yearly_allowance = calculate_allowance(
                self.get_demands(), available, partition.subject.name, names, groups[0].rank
            )
            allowance = min(allowance, yearly_allowance)
        size = (
            min(size - self.record_count, get_execution_size(scan_options, allowance)) if allowance > 0 else 1
        )
        items = self._select_items(groups, size)
        if not items:
            return
        worst_case = triggered_runs.get_worst_case_cost(
            self.runtime, partition, len(items), groups[0].fields or scan_options.fields
        )
        if allowance < worst_case:
            self.is_underfunded |= bool(budget or self.runs)
            self.is_at_yearly_cap |= allowance == yearly_allowance
        if allowance > 0:
            cap, options = min(allowance, worst_case), scan_options.with_fields(groups[0].fields)
            self.runs.append(
                triggered_runs.start_run(self.connection, self.runtime, partition, SCAN, options, items, cap)
            )
            self.allocated += cap
            self.record_count += len(items)

    def _select_items(self, groups: list[SegmentGroup], size: int) -> dict[RecordVersion, Json]:
        scan, items = self.scan, dict[RecordVersion, Json]()
        states = get_refreshable_states(scan.options.refresh)
        for group in groups:
            if (limit := size - len(items)) > 0:
                items |= scans.select_due_records(
                    self.connection, scan.partition, states, scan.read_at, limit, group.names
                )
        return items
