"""Reading a report a page at a time, so that neither memory nor a transaction grows with its size."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cached_property

from sqlalchemy import Connection

from enrich.models.report import FieldRow, Report, SpendSummary
from enrich.money import format_usd
from enrich.rules.report.cost_attribution import CostAttribution, ReportRow, SourceTraits, SourceTraitsByName
from enrich.rules.report.field_rows import build_field_rows
from enrich.rules.report.period import ReportScope, parse_period
from enrich.rules.report.spend_summary import convert_to_credits, summarize_spend
from enrich.rules.report.totals import Extent, Totals
from providers.base import PageEndpoint, Source
from providers.registry import SOURCES
from store.billing import reports
from store.billing.reports import ListedRun
from store.runs import runs
from tasks import run_queries
from tasks.operations.authorization import Principal
from tasks.runtime import Runtime

_WITHOUT_ROWS = {"pruned": "rows_no_longer_kept", "earlier": "run_started_before_period"}


def open_report(
    runtime: Runtime,
    principal: Principal,
    run_id: str | None = None,
    since: str | None = None,
    until: str | None = None,
) -> Reporter:
    """Return the reader of the report on `run_id`, or on a period if `run_id` is None."""
    name = principal.require("runs:read").name
    if run_id is not None:
        return Reporter(runtime, ReportScope(name, run_id))
    now = datetime.fromtimestamp(runtime.db.transact(runs.get_database_time), UTC)
    return Reporter(runtime, parse_period(name, since, until, now))


class Reporter:
    def __init__(self, runtime: Runtime, scope: ReportScope) -> None:
        """Raise `not_found` if the run has neither rows nor ledger entries."""
        self._runtime, self._scope = runtime, scope
        self._sources = SourceTraitsByName(
            {name: _get_source_traits(source) for name, source in SOURCES.items()}
        )
        self._prices_usd = {name: it.price_usd for name, it in runtime.catalog.vendors.items()}
        if scope.run_id is not None and not (scope.run_id and scope.run_id.isprintable()):
            raise run_queries.build_not_found_error()
        if scope.run_id and not (self.extent.runs or self.extent.pruned_runs):
            raise run_queries.build_not_found_error()

    @cached_property
    def extent(self) -> Extent:
        return self._runtime.db.transact(reports.get_extent, self._scope)

    def build_summary(self, keep_rows: int = 0) -> tuple[Report, list[list[FieldRow]]]:
        """The totals over every row, and the lines of the first few."""
        extent, totals = self.extent, Totals(self._sources)
        kept: list[list[FieldRow]] = []
        for attribution in self._iterate_all_attributions():
            totals.add_row(attribution)
            if len(kept) < keep_rows:
                kept.append(list(build_field_rows(attribution)))
        ledger = self._runtime.db.transact(reports.sum_spend, self._scope)
        report, spend = totals.build_report(self._scope, extent, ledger), self.summarize_spend()
        report.months, report.segments = spend.months, spend.segments
        for vendor in report.vendors:
            vendor.credits = convert_to_credits(vendor.cost_usd, self._prices_usd.get(vendor.vendor))
        return report, kept

    def summarize_spend(self) -> SpendSummary:
        """Reads only the ledger, so it is fast for a period of any length."""
        by_source = self._runtime.db.transact(reports.sum_by_month_and_segment, self._scope)
        by_vendor = (total._replace(vendor=self._sources[total.vendor].vendor) for total in by_source)
        return summarize_spend(by_vendor, self._prices_usd)

    def iterate_field_rows(self) -> Iterator[FieldRow]:
        """Every field of every row, then the spend that has no row: the costs add up to the ledger."""
        for attribution in self._iterate_all_attributions():
            yield from build_field_rows(attribution)
        for spend in self._runtime.db.transact(reports.sum_spend, self._scope):
            if spend.part in _WITHOUT_ROWS:
                reason, run_id = _WITHOUT_ROWS[spend.part], self._scope.run_id or ""
                yield FieldRow(run_id, source=spend.source, cost_usd=format_usd(spend.cost), reason=reason)

    def get_run_costs(self) -> dict[str, int]:
        return self._runtime.db.transact(reports.sum_by_run, self._scope)

    def iterate_attributions(self, run: ListedRun) -> Iterator[CostAttribution]:
        for start in range(0, run.size, run_queries.MAX_PAGE):
            for row in self._runtime.db.transact(self._load_rows, run, start):
                yield CostAttribution(row, self._sources)

    def _iterate_all_attributions(self) -> Iterator[CostAttribution]:
        for run in self.iterate_runs():
            yield from self.iterate_attributions(run)

    def iterate_runs(self) -> Iterator[ListedRun]:
        last = None
        while page := self._runtime.db.transact(
            reports.list_runs_after, self._scope, last, run_queries.MAX_PAGE
        ):
            yield from page
            last = page[-1]

    def _load_rows(self, connection: Connection, run: ListedRun, start: int) -> list[ReportRow]:
        scope, stop = self._scope, start + run_queries.MAX_PAGE
        page = run_queries.load_page(
            connection, self._runtime.settings, scope.tenant, run.id, start, run_queries.MAX_PAGE
        )
        inputs = reports.load_inputs(connection, run.id, start, stop)
        charges = reports.load_charges(connection, scope, run.id, start, stop)
        return [
            ReportRow(run.id, run.policy, position, *inputs[position], item, charges[position])
            for position, item in enumerate(page.items, start)
        ]


def _get_source_traits(source: Source) -> SourceTraits:
    kind = source.endpoint
    leave_alone_s = kind.leave_alone_s if issubclass(kind, PageEndpoint) else 0
    return SourceTraits(kind.vendor.name, kind.name, source.supplies, leave_alone_s)
