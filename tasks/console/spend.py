"""A month's spend by day, vendor and field, beside the monthly cap."""

import calendar
import json
from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple, cast

from enrich.errors import EnrichError
from enrich.models.console import MonthSpend, SpendBreakdown
from enrich.models.report import SpendSummary
from enrich.money import to_dollars
from store import tenants
from store.billing.reports import ListedRun
from store.console import spend
from tasks.operations.authorization import Principal
from tasks.operations.reports import Reporter, open_report
from tasks.runtime import Runtime

_CACHE_TTL_S = 31 * 86_400
_SUMMARY_TTL_S = 86_400


class _RunAttribution(NamedTuple):
    cost: int
    has_ended: bool
    field_costs: dict[str, int]
    saved: int


def get_month_spend(runtime: Runtime, principal: Principal, month: str = "") -> MonthSpend:
    """`month` is written as 2027-01. By default it is the current one, in UTC."""
    tenant, days = principal.require("runs:read").name, _list_days(month)
    since = datetime.combine(days[0], time(), UTC)
    costs = runtime.db.transact(spend.list_daily_costs, tenant, since, since + timedelta(len(days)))
    by_day: dict[date, Counter[str]] = {day: Counter() for day in days}
    for cost in costs:
        by_day[cost.day][cost.source.partition(".")[0]] += cost.cost
    by_vendor = sum(by_day.values(), Counter[str]())
    by_month = runtime.db.transact(spend.list_monthly_costs, tenant)
    budgets = runtime.db.transact(tenants.list_spend, runtime.settings.default_monthly_cap)
    return MonthSpend(
        month=days[0],
        monthly_cap_usd=to_dollars(next(it.monthly_cap for it in budgets if it.name == tenant)),
        cost_usd=to_dollars(by_vendor.total()),
        uncertain_usd=to_dollars(sum(cost.uncertain for cost in costs)),
        vendors={vendor: to_dollars(cost) for vendor, cost in by_vendor.most_common()},
        days={day: {name: to_dollars(cost) for name, cost in by_day[day].items()} for day in days},
        months={start: to_dollars(by_month.get(start, 0)) for start in _list_last_months(12)},
    )


def get_month_breakdown(runtime: Runtime, principal: Principal, month: str = "") -> SpendBreakdown:
    """Attribution reads every row of a run, so each run's is cached until it spends more or ends."""
    tenant, days = principal.require("runs:read").name, _list_days(month)
    reporter = open_report(runtime, principal, None, str(days[0]), str(days[-1]))
    key = f"enrich:run-attributions:{tenant}:{days[0]}"
    cached = cast(dict[bytes, bytes], runtime.redis.hgetall(key))
    run_costs, field_costs, saved = reporter.get_run_costs(), Counter[str](), 0
    for run in reporter.iterate_runs():
        entry = _RunAttribution(*json.loads(it)) if (it := cached.get(run.id.encode())) else None
        cost = run_costs.get(run.id, 0)
        if entry is None or (entry.cost, entry.has_ended) != (cost, run.has_ended):
            entry = _attribute_run(reporter, run, cost)
            runtime.redis.hset(key, run.id, json.dumps(entry))
            runtime.redis.expire(key, _CACHE_TTL_S)
        field_costs.update(entry.field_costs)
        saved += entry.saved
    return SpendBreakdown(
        saved_usd=to_dollars(saved),
        fields={name: to_dollars(cost) for name, cost in field_costs.most_common()},
        segments=_get_summary(runtime, reporter, f"{key}:summary:{sum(run_costs.values())}").segments,
    )


def _get_summary(runtime: Runtime, reporter: Reporter, cache_key: str) -> SpendSummary:
    if cached := runtime.redis.get(cache_key):
        return SpendSummary.model_validate_json(cached)
    summary = reporter.summarize_spend()
    runtime.redis.set(cache_key, summary.model_dump_json(), ex=_SUMMARY_TTL_S)
    return summary


def _attribute_run(reporter: Reporter, run: ListedRun, cost: int) -> _RunAttribution:
    field_costs, saved = Counter[str](), 0
    for attribution in reporter.iterate_attributions(run):
        field_costs.update(attribution.get_field_costs())
        saved += sum(it.saved for it in attribution.attempt_contexts)
    return _RunAttribution(cost, run.has_ended, field_costs, saved)


def _list_days(month: str) -> list[date]:
    try:
        start = date.fromisoformat(f"{month or f'{datetime.now(UTC):%Y-%m}'}-01")
    except ValueError:
        start = date.min
    if not 1970 <= start.year < 3000:
        raise EnrichError("invalid_request", "month must be a year and a month, as in 2027-01.")
    return [start + timedelta(offset) for offset in range(calendar.monthrange(start.year, start.month)[1])]


def _list_last_months(count: int) -> list[date]:
    now = datetime.now(UTC)
    last_index = now.year * 12 + now.month - 1
    return [date(index // 12, index % 12 + 1, 1) for index in range(last_index - count + 1, last_index + 1)]
