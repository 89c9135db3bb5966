"""Starting a run for records, on a scan's or a subscription's monthly budget."""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection

from enrich.models.ai import AI_PREFIX
from enrich.models.tracking import TriggerOptions
from enrich.money import format_usd
from enrich.rules.identity.request_parsing import parse_request
from enrich.rules.runs.item_results import Json
from enrich.rules.waterfall.steps import get_max_item_cost
from providers.vendors.openai_compatible import MODEL_SOURCES
from store.ai.definitions import load_definitions
from store.runs import deliveries
from store.tracking import tracked_runs
from store.tracking.records import RecordPartition, RecordVersion
from tasks.operations import admission
from tasks.operations.admission import AdmittedRun
from tasks.operations.authorization import get_tenant
from tasks.runtime import Runtime

_MAX_INPUT_TOKENS = 32_000
"""Assumed for one model call. A run that needs more stops at its cap, and its records stay due."""


def get_worst_case_cost(
    runtime: Runtime, partition: RecordPartition, count: int, fields: Collection[str] | None
) -> int:
    """A cap that no run of this many records reaches."""
    steps = runtime.catalog.build_steps(
        runtime.catalog.get_order(partition.subject.name), runtime.prices.all()
    )
    endpoints = map(runtime.catalog.get_model_endpoint, MODEL_SOURCES)
    max_call_cost = max(it.get_cost(_MAX_INPUT_TOKENS, it.settings.max_output_tokens) for it in endpoints)
    ai_field_count = sum(name.startswith(AI_PREFIX) for name in fields or ())
    return count * (get_max_item_cost(steps) + ai_field_count * max_call_cost)


def get_run_options(partition: RecordPartition, options: TriggerOptions, ai_fields: Collection[str]) -> Json:
    """Leave out the fields of plug-ins that were uninstalled, and AI fields that are not in `ai_fields`."""
    fields = [name for name in options.fields or () if name in partition.subject.fields or name in ai_fields]
    return options.run_options | {"fields": fields or options.fields}


def start_run(
    connection: Connection,
    runtime: Runtime,
    partition: RecordPartition,
    payer: str,
    options: TriggerOptions,
    items: Mapping[RecordVersion, Json],
    cap: int,
) -> AdmittedRun:
    """The caller holds the payer's lock, and launches the run after the commit. A refusal writes nothing."""
    # A stored item can name a field whose plug-in was uninstalled.
    ai_fields = load_definitions(connection, partition.tenant, partition.subject.name)
    declared = {*partition.subject.fields, *ai_fields}
    run_items = [
        item | {"known": sorted(declared.intersection(item["known"]))} if "known" in item else item
        for item in items.values()
    ]
    body = {
        "items": run_items,
        "max_cost_usd": format_usd(cap),
        **get_run_options(partition, options, ai_fields),
    }
    tenant = get_tenant(connection, partition.tenant)
    prepared = admission.prepare_request(tenant, parse_request(partition.subject.name, body), background=True)
    with connection.begin_nested():
        admitted = admission.admit_run(connection, runtime, prepared)
    if options.callback_url:
        deliveries.add_changes(connection, admitted.run_id, str(options.callback_url))
    tracked_runs.assign_records(connection, partition, admitted.run_id, dict(enumerate(items)), payer)
    return admitted
