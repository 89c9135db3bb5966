"""Operations on tracked records, scans, subscriptions and events.

Each write can lead to runs, so it needs the scopes of a run for its subject.
"""

from pydantic import HttpUrl

from enrich.errors import EnrichError
from enrich.events import (
    MAX_EVENTS_PER_REQUEST,
    Event,
    QuarantinedEventPage,
    Receipt,
    Subscription,
    SubscriptionList,
    SubscriptionOptions,
)
from enrich.models.tracking import (
    Count,
    RecordPage,
    RecordsRequest,
    RecordState,
    RefsRequest,
    Registered,
    Scan,
    ScanList,
    ScanOptions,
    TrackedRecord,
    TriggerOptions,
)
from enrich.subjects import SUBJECTS, SubjectName
from enrich.validation import Unvalidated, parse_model
from store.tracking.events import list_quarantined
from store.tracking.records import RecordPartition, mark_records_deleted
from store.tracking.scans import retry_failures
from tasks.database_runtime import DatabaseRuntime
from tasks.operations import admission, source_orders
from tasks.operations.authorization import Principal
from tasks.run_queries import MAX_PAGE
from tasks.runtime import Runtime
from tasks.tracking import events, records, scans, subscriptions


def put_records(
    runtime: Runtime, principal: Principal, subject: SubjectName, body: Unvalidated[RecordsRequest]
) -> Registered:
    tenant = principal.require(*SUBJECTS[subject].scopes)
    return records.register_records(
        runtime, tenant, SUBJECTS[subject], parse_model(RecordsRequest, body).items
    )


def list_changes(
    runtime: Runtime,
    principal: Principal,
    subject: SubjectName,
    cursor: str = "",
    limit: int = MAX_PAGE,
    state: RecordState | None = None,
) -> RecordPage:
    partition, after, limit = _require_read(principal, subject), int(cursor or 0), min(limit, MAX_PAGE)
    return RecordPage(
        **runtime.db.transact(records.get_change_page, runtime.settings, partition, after, limit, state)
    )


def get_record(runtime: Runtime, principal: Principal, subject: SubjectName, ref: str) -> TrackedRecord:
    partition = _require_read(principal, subject)
    return TrackedRecord(**runtime.db.transact(records.get_record, runtime.settings, partition, ref))


def get_record_entity(runtime: DatabaseRuntime, principal: Principal, subject: SubjectName, ref: str) -> str:
    return runtime.db.transact(records.get_record_entity, _require_read(principal, subject), ref)


def delete_records(
    runtime: Runtime, principal: Principal, subject: SubjectName, body: Unvalidated[RefsRequest]
) -> Count:
    partition = _require_write(principal, subject)
    return Count(
        count=runtime.db.transact(mark_records_deleted, partition, parse_model(RefsRequest, body).refs)
    )


def retry_records(runtime: Runtime, principal: Principal, subject: SubjectName) -> Count:
    return Count(count=runtime.db.transact(retry_failures, _require_write(principal, subject)))


def set_scan(
    runtime: Runtime, principal: Principal, subject: SubjectName, body: Unvalidated[ScanOptions]
) -> Scan:
    partition, options = _require_write(principal, subject), parse_model(ScanOptions, body)
    options = _prepare_callback_url(runtime, principal, options)
    if isinstance(options.order, list):
        # Raises for an unknown source, which would otherwise fail every later run.
        runtime.db.transact(
            source_orders.resolve_order, runtime, principal.require(), partition.subject, (), options.order
        )
    return runtime.db.transact(scans.save_scan, partition, options)


def get_scan(runtime: Runtime, principal: Principal, subject: SubjectName) -> Scan:
    return runtime.db.transact(scans.get_scan, _require_read(principal, subject))


def list_scans(runtime: Runtime, principal: Principal) -> ScanList:
    return ScanList(scans=runtime.db.transact(scans.list_tenant_scans, principal.require("runs:read").name))


def run_scan(runtime: Runtime, principal: Principal, subject: SubjectName) -> Scan:
    return scans.run_scan_now(runtime, _require_write(principal, subject))


def delete_scan(runtime: Runtime, principal: Principal, subject: SubjectName) -> None:
    runtime.db.transact(scans.delete_scan, _require_write(principal, subject))


def set_subscription(
    runtime: Runtime,
    principal: Principal,
    subject: SubjectName,
    name: str,
    body: Unvalidated[SubscriptionOptions],
) -> Subscription:
    partition, options = _require_write(principal, subject), parse_model(SubscriptionOptions, body)
    options = _prepare_callback_url(runtime, principal, options)
    return runtime.db.transact(subscriptions.save_subscription, partition, name, options)


def list_subscriptions(runtime: Runtime, principal: Principal) -> SubscriptionList:
    tenant = principal.require("runs:read")
    return SubscriptionList(
        subscriptions=runtime.db.transact(subscriptions.list_tenant_subscriptions, tenant.name)
    )


def delete_subscription(runtime: Runtime, principal: Principal, subject: SubjectName, name: str) -> None:
    runtime.db.transact(subscriptions.delete_subscription, _require_write(principal, subject), name)


def send_events(runtime: Runtime, principal: Principal, body: Unvalidated[Event]) -> Receipt:
    """`body` is one event or a list. Each subscription that matches checks its subject's scopes."""
    if not any(set(subject.scopes) <= set(principal.scopes) for subject in SUBJECTS.values()):
        raise EnrichError("missing_scope", "Events lead to runs, and this key may start none.")
    sent = body if isinstance(body, list) else [body]
    if len(sent) > MAX_EVENTS_PER_REQUEST:
        raise EnrichError("too_large", f"Send at most {MAX_EVENTS_PER_REQUEST:,} events at once.")
    return runtime.db.transact(events.handle_events, principal.require(), sent, principal.scopes)


def list_quarantined_events(
    runtime: Runtime, principal: Principal, limit: int, cursor: str = ""
) -> QuarantinedEventPage:
    """A principal without a tenant gets the queue messages that named no known tenant."""
    principal.check_scopes("runs:read" if principal.tenant else "operator")
    name = principal.tenant.name if principal.tenant else None
    found = runtime.db.transact(list_quarantined, name, int(cursor) if cursor else None, limit + 1)
    return QuarantinedEventPage(
        events=found[:limit], next_cursor=str(found[-2].id) if len(found) > limit else None
    )


def _prepare_callback_url[T: TriggerOptions](runtime: Runtime, principal: Principal, options: T) -> T:
    """Check the URL's destination, and return `options` without an erased person in it."""
    if not options.callback_url:
        return options
    admission.check_callback_url(runtime, str(options.callback_url))
    url = runtime.db.transact(admission.redact_erased_people, principal.require(), str(options.callback_url))
    return options.model_copy(update={"callback_url": HttpUrl(url)})


def _require_read(principal: Principal, subject: SubjectName) -> RecordPartition:
    return RecordPartition(principal.require("runs:read").name, SUBJECTS[subject])


def _require_write(principal: Principal, subject: SubjectName) -> RecordPartition:
    return RecordPartition(principal.require(*SUBJECTS[subject].scopes).name, SUBJECTS[subject])
