"""Tracked records: a tenant's own list, which scans keep fresh."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from sqlalchemy import Connection

from config import Settings
from enrich.contract import Request
from enrich.errors import EnrichError
from enrich.models.tracking import InvalidRecord, Registered
from enrich.rules.identity.acceptance import can_show_stored_facts
from enrich.rules.identity.request_parsing import RequestRow
from enrich.rules.identity.resolution import InvalidIdentity
from enrich.rules.runs.item_results import Json
from enrich.rules.tracking.events import truncate_for_storage
from enrich.rules.tracking.records import (
    RecordInput,
    build_run_record_inputs,
    get_caller_ref,
    get_current_values,
    get_field_states,
    get_record_inputs,
    parse_record_input,
    read_segment,
)
from enrich.rules.tracking.refresh_schedule import compute_refresh_schedule
from enrich.subjects import Subject
from providers.base import PageEndpoint
from providers.registry import SOURCES
from store.ai import values as ai_values
from store.ai.attributes import drop_suppressed
from store.database import Database
from store.entities import suppressions
from store.runs import runs
from store.tenants import Tenant
from store.tier_windows import get_windows_s
from store.tracking import outdated_cursors, records, scans, segments, subscriptions, tracked_runs
from store.tracking.records import RecordPartition, StoredRecord
from tasks import run_queries
from tasks.ai.reading import get_ai_facts
from tasks.runtime import Runtime

PAUSE_S = 3600
"""How long a subscription without budget is paused before the budget is checked again."""
BUDGET_EXHAUSTED = "its monthly budget or the tenant's monthly cap is used up"
_ERASED = "this person has been erased"
_RECORDS_PER_STEP = 2000
_SETTLE_TIMEOUT_S = 30
_PAGE_SOURCES = {name for name, source in SOURCES.items() if issubclass(source.endpoint, PageEndpoint)}


def track_run(
    connection: Connection,
    runtime: Runtime,
    tenant: Tenant,
    request: Request,
    rows: Sequence[RequestRow],
    run_id: str,
) -> None:
    """Register the items of a run that was just created. Admission has left out the suppressed."""
    partition, entries = RecordPartition(tenant.name, request.subject), build_run_record_inputs(rows)
    entries = {at: replace(entry, segment=read_segment(request.items[at])) for at, entry in entries.items()}
    segments.put_records(connection, partition, entries.values())
    positions = {entry.ref: position for position, entry in entries.items()}
    stored_versions = {
        positions[ref]: it for ref, it in records.get_versions(connection, partition, positions).items()
    }
    tracked_runs.assign_records(connection, partition, run_id, stored_versions, payer=None)


def register_records(
    runtime: Runtime, tenant: Tenant, subject: Subject, items: Sequence[object]
) -> Registered:
    """Add or replace records. An invalid item fails no other, and leaves its record as it was."""
    entries, errors = {}, {}
    for index, item in enumerate(items):
        try:
            entries[index] = parse_record_input(subject, tenant.salt, item)
        except InvalidIdentity as error:
            errors[index] = str(error)

    def write_records(connection: Connection) -> tuple[dict[int, RecordInput], int]:
        kept = filter_unsuppressed(connection, tenant, subject, entries)
        return kept, segments.put_records(connection, RecordPartition(tenant.name, subject), kept.values())

    kept, written = runtime.db.transact(write_records)
    invalid = [
        InvalidRecord(index=index, ref=get_caller_ref(item), error=errors.get(index, _ERASED))
        for index, item in enumerate(items)
        if index not in kept
    ]
    return Registered(written=written, unchanged=len(kept) - written, invalid=invalid)


def filter_unsuppressed(
    connection: Connection, tenant: Tenant, subject: Subject, entries: Mapping[int, RecordInput]
) -> dict[int, RecordInput]:
    drop_suppressed(connection, tenant.name, [it.item.get("attributes", {}) for it in entries.values()])
    blocked = suppressions.check_suppressed(
        connection, tenant, subject, [get_record_inputs(it.item) for it in entries.values()]
    )
    blocked_refs = suppressions.filter_mentioning(
        connection, tenant.name, (it.ref for it in entries.values())
    )
    return {
        index: entry
        for (index, entry), is_blocked in zip(entries.items(), blocked, strict=True)
        if not is_blocked and entry.ref not in blocked_refs
    }


def get_change_page(
    connection: Connection,
    settings: Settings,
    partition: RecordPartition,
    after: int,
    limit: int,
    state: str | None = None,
) -> Json:
    """A page of the feed. Each record is in it once, at its latest change."""
    if outdated_cursors.is_outdated(connection, partition.tenant, partition.subject.name, after):
        detail = (
            f"A restore has undone the changes up to cursor {after}. Read the feed again without a cursor."
        )
        raise EnrichError("cursor_outdated", detail)
    found = records.list_changes(connection, partition, after, limit + 1, state)
    page = found[:limit]
    return {
        "records": _build_documents(connection, settings, partition, page),
        "next_cursor": str(page[-1].change if page else after),
        "has_more": len(found) > limit,
    }


def get_record(connection: Connection, settings: Settings, partition: RecordPartition, ref: str) -> Json:
    return _build_documents(connection, settings, partition, [_require_record(connection, partition, ref)])[0]


def get_record_entity(connection: Connection, partition: RecordPartition, ref: str) -> str:
    """Raise if the record's inputs contradict its entity, which is then another company or person."""
    stored = _require_record(connection, partition, ref)
    if not (stored.entity and stored.item):
        raise EnrichError("not_found", "The record has no entity.")
    if not can_show_stored_facts(partition.subject, get_record_inputs(stored.item), stored.record):
        raise EnrichError(
            "invalid_request", "The record's inputs contradict its entity. Fix the record first."
        )
    return stored.entity


def _require_record(connection: Connection, partition: RecordPartition, ref: str) -> StoredRecord:
    stored = records.find_record(connection, partition, truncate_for_storage(ref))
    if stored is None:
        raise EnrichError("not_found", "There is no such record.")
    return stored


def _build_documents(
    connection: Connection, settings: Settings, partition: RecordPartition, page: Sequence[StoredRecord]
) -> list[Json]:
    windows_s, now = get_windows_s(connection, partition.tenant, settings.tier_windows_s), time.time()
    stale_before = {tier: now - window_s for tier, window_s in windows_s.items()}
    of_entities = ai_values.load_entity_values(connection, {it.entity for it in page if it.entity})
    of_records = ai_values.load_record_values(connection, [it.id for it in page])
    documents = [_build_document(settings, partition.subject, stored, stale_before) for stored in page]
    for document, stored in zip(documents, page, strict=True):
        if (
            stored.entity
            and stored.item
            and can_show_stored_facts(partition.subject, get_record_inputs(stored.item), stored.record)
        ):
            ai_facts = get_ai_facts(stored.record, of_entities[stored.entity] | of_records[stored.id])
            document["values"] |= {name: fact.value for name, fact in ai_facts.items()}
    return documents


def _build_document(
    settings: Settings, subject: Subject, stored: StoredRecord, stale_before: Mapping[str, float]
) -> Json:
    values = get_current_values(subject, stored.item or {}, stored.record)
    facts = {name: fact for name, fact in stored.record.facts.items() if values.get(name) == fact.value}
    requested = (stored.processed_fields or ()) if stored.item else ()
    run_queries.link_images(settings, values)
    return {
        "id": stored.id,
        "ref": stored.ref,
        "segment": stored.segment,
        "state": stored.state,
        "entity": stored.entity,
        "item": stored.item,
        "values": values,
        "field_states": get_field_states(subject, stored.item or {}, stored.record, requested, stale_before),
        "verified_at": {name: datetime.fromtimestamp(fact.fetched_at, UTC) for name, fact in facts.items()},
        "sources": {name: fact.source for name, fact in facts.items()},
        "processed_at": stored.processed_at,
        "due_at": stored.due_at,
        "run": stored.run,
        "error": stored.error,
    }


def settle_pending_records(db: Database) -> None:
    """Do the tick's work on records, for a command that may run without a fleet."""
    stop_at = time.monotonic() + _SETTLE_TIMEOUT_S
    for step in (settle_ended_run, records.record_changed_values):
        while db.transact(step) and time.monotonic() < stop_at:
            pass


def settle_ended_run(connection: Connection) -> bool:
    """Write some results of one ended run to its records. Return False if there is no such run."""
    ended = tracked_runs.claim_ended(connection)
    if ended is None:
        return False
    now, results = (
        runs.get_database_time(connection),
        tracked_runs.load_results(connection, ended.id, _RECORDS_PER_STEP),
    )
    schedules = {
        record: compute_refresh_schedule(ended.policy, result, history, now, _PAGE_SOURCES)
        if ended.policy
        else None
        for record, (result, history) in results.items()
    }
    tracked_runs.release_records(connection, ended, schedules)
    # A record that is due already, as after a job change, does not wait for its segment's interval.
    scheduled = [record for record, it in schedules.items() if it and it.due_at != now]
    segments.apply_intervals(connection, ended.partition, scheduled)
    scans.reopen_records(connection, ended.partition, list(schedules))
    unpaid = [record for record, (it, _) in results.items() if it and "budget" in it["reasons"].values()]
    if ended.payer and unpaid:
        subscriptions.buffer_records(connection, ended.partition, ended.payer, unpaid, wait_s=0)
        subscriptions.pause_subscription(connection, ended.partition, ended.payer, PAUSE_S, BUDGET_EXHAUSTED)
    timed_out = [record for record, (it, _) in results.items() if it and "deadline" in it["reasons"].values()]
    if ended.payer and timed_out:
        subscriptions.buffer_records(connection, ended.partition, ended.payer, timed_out, wait_s=0)
    if len(results) < _RECORDS_PER_STEP:
        tracked_runs.close_run(connection, ended)
    return True
