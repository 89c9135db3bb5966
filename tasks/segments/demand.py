"""Forecasting what each segment's records will cost in the rest of a year. It makes no paid call."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from sqlalchemy import Connection

from enrich.models.tracking import ScanOptions
from enrich.rules.costs.forecast import Forecaster
from enrich.rules.costs.hit_rates import HitRates
from enrich.rules.facts.entity_state import EntityState
from enrich.rules.facts.targets import RunItem, plan_targets
from enrich.rules.identity.request_parsing import parse_request
from enrich.rules.tracking.records import get_record_inputs
from enrich.rules.tracking.segments import SegmentSettings
from enrich.rules.tracking.yearly_plan import YEAR_DAYS, Demand
from enrich.rules.waterfall.lookup_cache import DAY_S
from store.ai.definitions import load_definitions
from store.billing import hit_rates
from store.entities import facts
from store.tracking import segments, yearly_budgets
from store.tracking.records import RecordPartition
from tasks.costs.dry_run import get_callable_steps
from tasks.operations import admission
from tasks.operations.authorization import get_tenant
from tasks.runtime import Runtime
from tasks.tracking.triggered_runs import get_run_options

_SAMPLE_SIZE = 100


def forecast_demands(
    runtime: Runtime, scans: Mapping[RecordPartition, ScanOptions], days_left: int
) -> list[Demand]:
    """Return one demand for each segment that has records. Unit costs are the means of a sample.

    It reads every record and can compute for seconds, so call it outside a transaction.
    """
    demands = []
    for partition, options in scans.items():
        cohorts = runtime.db.transact(yearly_budgets.load_cohorts, partition)
        samples = runtime.db.transact(_load_samples, partition)
        forecasters: dict[tuple[str, ...], Forecaster] = {}
        for segment in runtime.db.transact(segments.list_segments, partition):
            new_items, processed_items = samples[segment.name, True], samples[segment.name, False]
            if segment.name not in cohorts or not (new_items or processed_items):
                continue
            if (fields := tuple(segment.fields or ())) not in forecasters:
                forecasters[fields] = runtime.db.transact(
                    _create_forecaster, runtime, partition, options, segment
                )
            forecaster = forecasters[fields]
            interval_days = _get_interval_days(forecaster, segment)
            is_refreshed = options.refresh == "stale"
            yearly_cost = _forecast_yearly_cost(forecaster, processed_items + new_items, interval_days)
            demands.append(
                Demand(
                    subject=partition.subject.name,
                    segment=segment,
                    fields=forecaster.policy.fields,
                    cohorts=cohorts[segment.name],
                    days_left=days_left,
                    interval_days=interval_days,
                    fill_unit_cost=_forecast_fill_cost(forecaster, new_items) if new_items else 0,
                    refresh_unit_cost=yearly_cost * interval_days / YEAR_DAYS if is_refreshed else 0,
                )
            )
    return demands


def _load_samples(
    connection: Connection, partition: RecordPartition
) -> dict[tuple[str, bool], list[RunItem]]:
    """Return the sampled items by segment, and by whether they are new."""
    sample = yearly_budgets.sample_records(connection, partition, _SAMPLE_SIZE)
    stored = facts.load_entities(connection, {record.entity_ref for record in sample})
    items = defaultdict(list)
    for record in sample:
        _, state = stored.get(record.entity_ref, ("", EntityState()))
        item = RunItem(
            0, record.entity_ref, get_record_inputs(record.item), tuple(record.item.get("known", ())), state
        )
        items[record.segment, record.is_new].append(item)
    return items


def _create_forecaster(
    connection: Connection,
    runtime: Runtime,
    partition: RecordPartition,
    scan_options: ScanOptions,
    segment: SegmentSettings,
) -> Forecaster:
    ai_fields = load_definitions(connection, partition.tenant, partition.subject.name)
    options = get_run_options(partition, scan_options.with_fields(segment.fields), ai_fields)
    request = parse_request(partition.subject.name, {"items": [{}], **options})
    policy = admission.build_policy(connection, runtime, get_tenant(connection, partition.tenant), request)
    steps, history = (
        get_callable_steps(runtime, policy.sources),
        hit_rates.load_history(connection, partition.tenant),
    )
    return Forecaster(policy, steps, HitRates(history, steps, policy.subject.fields))


def _get_interval_days(forecaster: Forecaster, segment: SegmentSettings) -> int:
    policy = forecaster.policy
    window_s = min(policy.windows_s[policy.subject.tiers[name]] for name in policy.fields)
    return max(1, math.ceil(window_s / DAY_S), segment.refresh_days or 0)


def _forecast_fill_cost(forecaster: Forecaster, items: Sequence[RunItem]) -> float:
    """Return the mean cost of the fields that are not stored yet."""
    plans = [(frozenset(item.clues), plan_targets(forecaster.policy, item)) for item in items]
    return fmean(
        forecaster.forecast_new_item(input_names, plan.targets).expected if plan.needs_sources else 0
        for input_names, plan in plans
    )


def _forecast_yearly_cost(forecaster: Forecaster, items: Sequence[RunItem], interval_days: int) -> float:
    """Return the mean cost of one year of refreshes, at most one every `interval_days`."""
    policy = forecaster.policy
    return fmean(
        forecaster.forecast_yearly_refresh_cost(
            frozenset(item.clues.keys() | (item.stored.clues.keys() & policy.subject.identifiers)),
            plan_targets(policy, replace(item, stored=EntityState())).targets,
            interval_days * DAY_S,
        )
        for item in items
    )
