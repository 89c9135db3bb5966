"""A free estimate of a request: it makes no paid call, and writes nothing."""

import asyncio
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Literal

from enrich.contract import Request
from enrich.models.costs import (
    CostRange,
    Estimate,
    FieldCost,
    InvalidRow,
    Notice,
    RowCounts,
    Saving,
    VendorEstimate,
)
from enrich.money import to_cap_micros, to_dollars
from enrich.rules.costs import notices
from enrich.rules.costs.forecast import Forecast, Forecaster
from enrich.rules.costs.hit_rates import HitRates
from enrich.rules.costs.ranking import can_match_name_unchecked
from enrich.rules.facts.targets import RunItem, plan_targets
from enrich.rules.identity import request_parsing
from enrich.rules.identity.request_parsing import RequestRow
from enrich.rules.waterfall.state_machine import ItemWaterfall
from providers.base import Balance
from providers.vendor_client import VendorClient
from store import tenants
from store.billing import hit_rates
from store.tenants import Tenant
from tasks.ai.estimate import estimate_ai_fields
from tasks.costs.dry_run import DryRun, get_callable_steps, load_items
from tasks.costs.list_forecast import ForecastItem, ListForecast
from tasks.operations import admission
from tasks.runtime import Runtime
from tasks.source_catalog import ConfiguredSource

MAX_INVALID_ROWS = 20
_CHUNK_SIZE = 2000
"""Rows read at once. It bounds the memory, and keeps each transaction short."""
_BALANCE_TIMEOUT_S = 5

_Shape = tuple[frozenset[str], tuple[str, ...]]
"""The names of an entity's inputs, and the fields that are `known`, by request or through an input."""


def estimate_request(runtime: Runtime, tenant: Tenant, request: Request) -> Estimate:
    """Estimate the cost of `request`. It calls `asyncio.run`, so it cannot run inside an event loop."""
    own = ListForecast(_create_forecaster(runtime, tenant, request))
    forecaster, cheapest_forecast = own.forecaster, None
    if not forecaster.policy.thrifty:
        cheapest_forecast = ListForecast(
            _create_forecaster(runtime, tenant, request.model_copy(update={"order": "cheapest"}))
        )
    rows = request_parsing.build_rows(request, tenant.salt)
    shapes = _forecast_rows(runtime, tenant, rows, [own, cheapest_forecast] if cheapest_forecast else [own])
    total, invalid = own.get_total(), [row for row in rows if row.error is not None]
    sources = _group_sources_by_vendor(runtime, total)
    balances = asyncio.run(_fetch_balances(runtime, sources))
    vendors = [
        _estimate_vendor(forecaster.rates, total, name, sources[name], balances.get(name)) for name in sources
    ]
    ai_costs = estimate_ai_fields(runtime, tenant, forecaster.policy, rows)
    result = Estimate(
        subject=request.subject.name,
        fields=list(forecaster.policy.fields),
        sources=[step.name for step in forecaster.steps],
        rows=_count_rows(len(rows), len(invalid), len(shapes), own),
        invalid_rows=[
            InvalidRow(position=row.position, ref=row.label, error=str(row.error))
            for row in invalid[:MAX_INVALID_ROWS]
        ],
        cost=CostRange(
            least_usd=_round_to_dollars(total.least),
            expected_usd=_round_to_dollars(_get_expected_cost(own, total) + ai_costs.expected.total()),
            greatest_usd=_round_to_dollars(own.greatest + ai_costs.greatest),
        ),
        field_costs=[
            FieldCost(
                field=name, adds_usd=_round_to_dollars(total.field_costs[name] + ai_costs.expected[name])
            )
            for name in forecaster.policy.fields
        ],
        basis=_get_basis(vendors),
        seconds=max((vendor.seconds for vendor in vendors), default=0),
        yearly_upkeep_usd=_round_to_dollars(
            _compute_yearly_refresh_cost(forecaster, Counter(shapes.values()))
        ),
        max_cost_usd=_round_to_dollars(runtime.settings.get_run_cap(request.max_cost_usd)),
        monthly_left_usd=_round_to_dollars(_get_monthly_remainder(runtime, tenant)),
        vendors=vendors,
        cheapest=_compute_saving(_get_expected_cost(own, total), cheapest_forecast)
        if cheapest_forecast
        else None,
        notices=[],
    )
    bare_names = any(names.isdisjoint(request.subject.identifiers) for names, _ in shapes.values())
    result.notices = notices.build_notices(
        result,
        deadline_s=request.deadline_s,
        without_key=[name for name in forecaster.policy.sources if name not in result.sources],
        refused={name: balance.failure for name, balance in balances.items() if balance.failure},
        guesses_names=bare_names and can_match_name_unchecked(forecaster.policy, forecaster.steps),
    )
    result.notices += [Notice(code="no_key", detail=detail) for detail in sorted(ai_costs.notices)]
    return result


def _create_forecaster(runtime: Runtime, tenant: Tenant, request: Request) -> Forecaster:
    policy = runtime.db.transact(admission.build_policy, runtime, tenant, request)
    steps, history = (
        get_callable_steps(runtime, policy.sources),
        runtime.db.transact(hit_rates.load_history, tenant.name),
    )
    return Forecaster(policy, steps, HitRates(history, steps, policy.subject.fields))


def _forecast_rows(
    runtime: Runtime, tenant: Tenant, rows: Sequence[RequestRow], forecasts: Sequence[ListForecast]
) -> dict[str, _Shape]:
    """Add `rows` to each forecast, and return the input shape of every distinct entity."""
    policy, shapes = forecasts[0].forecaster.policy, {}
    steps = [step for forecast in forecasts for step in forecast.forecaster.steps]
    distinct = [row for row in rows if row.clues]
    for start in range(0, len(distinct), _CHUNK_SIZE):
        loaded = runtime.db.transact(
            load_items, tenant, policy.subject, distinct[start : start + _CHUNK_SIZE]
        )
        unresolved_items = []
        for entity, item in loaded:
            discovered = item.stored.clues.keys() & policy.subject.identifiers
            target_plan = plan_targets(policy, item)
            known = tuple(name for name, state in target_plan.settled.items() if state == "known")
            shapes[entity] = frozenset(item.clues.keys() | discovered), known
            if target_plan.targets:
                unresolved_items.append((entity, item, () if target_plan.blocked else target_plan.targets))
        dry_run = DryRun(runtime, tenant, policy)
        starts = [
            (item, ItemWaterfall(policy, (), item, ()).inputs if item.stored.clues else item.clues)
            for _, item, _ in unresolved_items
        ]
        cached = dry_run.summarize_cache(steps, starts)
        pending_items = [
            ForecastItem(*each, summary) for each, summary in zip(unresolved_items, cached, strict=True)
        ]
        for forecast in forecasts:
            forecast.add_items(dry_run, pending_items)
    return shapes


def _count_rows(total: int, invalid: int, entities: int, forecast: ListForecast) -> RowCounts:
    to_look_up = forecast.lookup_row_count
    return RowCounts(
        total=total,
        invalid=invalid,
        duplicates=total - invalid - entities,
        stored=entities - forecast.entity_count,
        cached=forecast.entity_count - to_look_up,
        to_look_up=to_look_up,
    )


def _get_expected_cost(forecast: ListForecast, total: Forecast) -> int:
    return max(total.least, min(round(total.expected), forecast.greatest))


def _compute_saving(expected: int, cheapest_forecast: ListForecast) -> Saving:
    cheapest_cost = _get_expected_cost(cheapest_forecast, cheapest_forecast.get_total())
    return Saving(
        sources=[step.name for step in cheapest_forecast.forecaster.steps],
        expected_usd=_round_to_dollars(cheapest_cost),
        saves_usd=_round_to_dollars(expected - cheapest_cost),
    )


def _compute_yearly_refresh_cost(forecaster: Forecaster, shapes: Mapping[_Shape, int]) -> float:
    cost = 0.0
    for (names, known), entities in shapes.items():
        item = RunItem(0, "", dict.fromkeys(names, "?"), known)
        targets = plan_targets(forecaster.policy, item).targets
        cost += entities * forecaster.forecast_yearly_refresh_cost(names, targets)
    return cost


def _get_basis(vendors: Sequence[VendorEstimate]) -> Literal["observed", "partly_observed", "assumed"]:
    if all(vendor.observed_answers for vendor in vendors):
        return "observed"
    return "partly_observed" if any(vendor.observed_answers for vendor in vendors) else "assumed"


def _group_sources_by_vendor(runtime: Runtime, total: Forecast) -> dict[str, list[ConfiguredSource]]:
    sources = defaultdict(list)
    for source in (runtime.catalog.registered[source] for source in total.lookup_counts):
        sources[source.endpoint.vendor.name].append(source)
    return sources


def _estimate_vendor(
    rates: HitRates, total: Forecast, name: str, sources: Sequence[ConfiguredSource], balance: Balance | None
) -> VendorEstimate:
    settings = sources[0].settings
    lookup_counts = [(source.endpoint, total.lookup_counts[source.source.name]) for source in sources]
    slots = sum(number / (1 if it.limit_counts_items else it.batch_size) for it, number in lookup_counts)
    waits = [(math.ceil(round(slots) / limit.slots) - 1) * limit.window_s for limit in settings.rate_limit]
    credits = balance.credits if balance else None
    return VendorEstimate(
        vendor=name,
        questions=round(sum(number for _, number in lookup_counts)),
        expected_usd=_round_to_dollars(sum(total.spend[source.source.name] for source in sources)),
        seconds=max([0, *waits]),
        observed_answers=round(max(rates.count_results(endpoint.name) for endpoint, _ in lookup_counts)),
        balance_usd=None
        if credits is None
        else _round_to_dollars(to_cap_micros(credits * settings.price_usd)),
    )


async def _fetch_balances(
    runtime: Runtime, sources: Mapping[str, Sequence[ConfiguredSource]]
) -> dict[str, Balance]:
    """Skip vendors that time out. The HTTP client is created here, because any thread may call this."""
    with_key = {
        name: its[0] for name, its in sources.items() if its[0].source.name in runtime.catalog.with_keys
    }
    async with VendorClient() as http:
        balance_checks = (
            asyncio.wait_for(it.endpoint.balance(http), _BALANCE_TIMEOUT_S) for it in with_key.values()
        )
        responses = await asyncio.gather(*balance_checks, return_exceptions=True)
    return {name: it for name, it in zip(with_key, responses, strict=True) if isinstance(it, Balance)}


def _get_monthly_remainder(runtime: Runtime, tenant: Tenant) -> int:
    default_cap = runtime.settings.default_monthly_cap
    spends = runtime.db.transact(tenants.list_spend, default_cap)
    return next(
        (max(0, it.monthly_cap - it.this_month) for it in spends if it.name == tenant.name), default_cap
    )


def _round_to_dollars(micros: float) -> Decimal:
    return to_dollars(round(micros))
