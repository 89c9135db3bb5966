"""Creates subscriptions, and starts runs for their buffered records."""

import re

from sqlalchemy import Connection

from enrich.errors import EnrichError
from enrich.events import MAX_SUBSCRIPTIONS, Subscription, SubscriptionOptions
from enrich.money import format_usd, to_cap_micros
from enrich.rules.tracking.events import parse_filter
from enrich.rules.tracking.scans import parse_trigger_options
from store.tracking import subscriptions, tracked_runs
from store.tracking.records import RecordPartition
from store.tracking.subscriptions import StoredSubscription
from tasks.ai.definitions import resolve_ai_fields
from tasks.operations.admission import AdmittedRun
from tasks.runtime import Runtime
from tasks.tracking import triggered_runs
from tasks.tracking.records import BUDGET_EXHAUSTED, PAUSE_S

MAX_OPEN_RUNS = 16
_REFUSED_PAUSE_S = 30
_NAME = re.compile(r"\w[\w.-]{0,63}")


def save_subscription(
    connection: Connection, partition: RecordPartition, name: str, body: object
) -> Subscription:
    """Create the subscription or replace its options. Its spend for this month is kept."""
    options = parse_trigger_options(SubscriptionOptions, partition.subject, body)
    resolve_ai_fields(connection, partition.tenant, partition.subject.name, options.fields or ())
    parse_filter(partition.subject, options)
    subscriptions.save_subscription(connection, partition, _validate_name(name), options)
    own = subscriptions.list_tenant_subscriptions(connection, partition.tenant)
    if len(own) > MAX_SUBSCRIPTIONS:
        raise EnrichError("invalid_request", f"A tenant may have {MAX_SUBSCRIPTIONS} subscriptions.")
    return next(_build_document(connection, it) for it in own if (it.partition, it.name) == (partition, name))


def list_tenant_subscriptions(connection: Connection, tenant: str) -> list[Subscription]:
    return [
        _build_document(connection, it) for it in subscriptions.list_tenant_subscriptions(connection, tenant)
    ]


def delete_subscription(connection: Connection, partition: RecordPartition, name: str) -> None:
    """The records that it made stay tracked."""
    if not subscriptions.delete_subscription(connection, partition, _validate_name(name)):
        raise EnrichError("not_found", "There is no such subscription.")


def describe_paused_subscriptions(connection: Connection) -> list[str]:
    """Return one sentence for each paused subscription, with the cause and the fix."""
    return [
        f"The {it.partition.subject.name} subscription {it.name} of tenant {it.partition.tenant} is paused "
        f"({it.paused}): fix that, then set it again with `enrich events subscribe`."
        for it in subscriptions.list_paused_subscriptions(connection)
    ]


def start_batch(connection: Connection, runtime: Runtime, subscription_id: int) -> AdmittedRun | None:
    """A run for its oldest batch, if one is due and can be paid for."""
    subscription = subscriptions.claim_subscription(connection, subscription_id)
    items = subscriptions.get_oldest_batch(connection, subscription_id) if subscription else None
    if not (subscription and items):
        return None
    partition, name, options = subscription.partition, subscription.name, subscription.options
    spend = tracked_runs.get_monthly_spend(connection, partition, name)
    remaining = to_cap_micros(options.monthly_budget_usd) - spend.charged
    required = triggered_runs.get_worst_case_cost(runtime, partition, len(items), options.fields)
    # Open runs will refund most of their caps, so wait rather than start a run that the remainder cannot
    # cover.
    if spend.open_runs >= (MAX_OPEN_RUNS if remaining >= required else 1):
        return None
    if remaining <= 0:
        subscriptions.pause_subscription(connection, partition, name, PAUSE_S, BUDGET_EXHAUSTED)
        return None
    try:
        admitted = triggered_runs.start_run(
            connection, runtime, partition, name, options, items, min(remaining, required)
        )
    except EnrichError as error:
        subscriptions.pause_subscription(connection, partition, name, _REFUSED_PAUSE_S, error.detail)
        return None
    subscriptions.remove_buffered_records(connection, subscription_id, list(items))
    return admitted


def _validate_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise EnrichError("invalid_request", "A subscription's name is 1 to 64 letters, digits or _ . -")
    return name


def _build_document(connection: Connection, stored: StoredSubscription) -> Subscription:
    return Subscription(
        **stored.options.model_dump(),
        name=stored.name,
        subject=stored.partition.subject.name,
        spent_usd=format_usd(
            tracked_runs.get_monthly_spend(connection, stored.partition, stored.name).charged
        ),
        gathered=subscriptions.count_buffered_records(connection, stored.id),
        paused=stored.paused,
    )
