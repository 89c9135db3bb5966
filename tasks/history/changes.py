"""Reading an entity's history, and a subject's change feed. Both cost nothing."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from sqlalchemy import Connection

from config import Settings
from enrich.errors import EnrichError
from enrich.models.history import Change, ChangeDelivery, ChangePage, ChangeQuery, EntityHistory, HistoryEntry
from enrich.rules.history.entries import expand_entries
from enrich.rules.identity.acceptance import can_show_stored_facts
from enrich.rules.report.period import parse_time
from enrich.rules.tracking.records import get_record_inputs
from enrich.subjects import SUBJECTS, Subject, SubjectName
from enrich.validation import Unvalidated, parse_model
from store.entities import facts
from store.history import entries
from store.history.entries import ChangeFilter
from store.runs import runs
from store.runs.deliveries import Delivery
from store.tenants import Tenant
from store.tracking import outdated_cursors
from tasks.database_runtime import DatabaseRuntime
from tasks.history.editing import ENTITY_NOT_FOUND, require_subject
from tasks.operations.authorization import Principal
from tasks.run_queries import link_images

CHANGES_PER_DELIVERY = 100


def get_history(runtime: DatabaseRuntime, principal: Principal, ref: str) -> EntityHistory:
    tenant = principal.require("runs:read")
    require_subject(ref)
    return runtime.db.transact(read_history, runtime.settings, tenant, ref)


def read_history(connection: Connection, settings: Settings, tenant: Tenant, ref: str) -> EntityHistory:
    found = facts.find_entity(connection, tenant, ref)
    if found is None:
        raise EnrichError("not_found", ENTITY_NOT_FOUND)
    entity, state = found
    stored = [] if state.opted_out else entries.list_entries(connection, tenant.name, entity)
    history = expand_entries(entity, state, stored)
    _link_entry_images(settings, history)
    return EntityHistory(entity=entity, history=history)


def list_changes(
    runtime: DatabaseRuntime, principal: Principal, subject: SubjectName, query: Unvalidated[ChangeQuery]
) -> ChangePage:
    tenant, request = principal.require("runs:read"), parse_model(ChangeQuery, query)
    field_names = SUBJECTS[subject].fields
    if request.field and request.field not in field_names and not request.field.startswith("ai."):
        raise EnrichError("invalid_request", f"field: expected one of {', '.join(field_names)}.")
    since = parse_time("since", request.since) if request.since else None
    selection, after = (
        ChangeFilter(since, request.kind, request.field, request.segment),
        int(request.cursor or 0),
    )

    def read_current_page(connection: Connection) -> ChangePage:
        if outdated_cursors.is_outdated(
            connection, tenant.name, outdated_cursors.get_history_feed(subject), after
        ):
            detail = (
                f"A restore has undone the changes up to cursor {after}. Read them again without a cursor."
            )
            raise EnrichError("cursor_outdated", detail)
        return _read_changes(
            connection, runtime.settings, tenant, SUBJECTS[subject], selection, after, request.limit
        )

    return runtime.db.transact(read_current_page)


def read_change_delivery(connection: Connection, settings: Settings, delivery: Delivery) -> ChangeDelivery:
    subject = runs.get_run_options(connection, delivery.run_id).policy.subject
    selection, after = ChangeFilter(run_id=delivery.run_id), delivery.change_cursor or 0
    page = _read_changes(
        connection, settings, delivery.tenant, subject, selection, after, CHANGES_PER_DELIVERY
    )
    return ChangeDelivery(
        subject=subject.name, run=delivery.run_id, changes=page.changes, has_more=page.has_more
    )


def _read_changes(
    connection: Connection,
    settings: Settings,
    tenant: Tenant,
    subject: Subject,
    selection: ChangeFilter,
    after: int,
    limit: int,
) -> ChangePage:
    # Read before the listing, which then covers every entry up to it. The next request skips those entries.
    last_id = entries.get_last_change_id(connection, tenant.name, subject)
    changes, has_more = entries.list_changes(connection, tenant.name, subject, selection, after, limit)
    cursor = changes[-1].id if changes else after
    changes = list(_remove_conflicting_records(connection, tenant, subject, selection, changes))
    _link_entry_images(settings, changes)
    return ChangePage(
        changes=changes, next_cursor=str(cursor if has_more else max(cursor, last_id)), has_more=has_more
    )


def _remove_conflicting_records(
    connection: Connection, tenant: Tenant, subject: Subject, selection: ChangeFilter, changes: list[Change]
) -> Iterator[Change]:
    """A record whose inputs contradict its entity is another person, as after a mailbox is reassigned."""
    items = entries.load_record_items(connection, tenant.name, subject, {it.ref for it in changes if it.ref})
    entities = facts.load_entities(connection, {it.entity for it in changes if it.ref})

    def has_conflict(change: Change) -> bool:
        item, stored = items.get(change.ref or ""), entities.get(change.entity)
        return bool(
            item and stored and not can_show_stored_facts(subject, get_record_inputs(item), stored[1])
        )

    for _, group in groupby(changes, key=lambda change: change.id):
        copies = list(group)
        if kept := [change for change in copies if not has_conflict(change)]:
            yield from kept
        elif selection.segment is None:
            yield copies[0].model_copy(update={"ref": None})


def _link_entry_images(settings: Settings, listed: Iterable[Change | HistoryEntry]) -> None:
    for entry in listed:
        for attribute in ("old_value", "new_value"):
            if entry.field and (value := getattr(entry, attribute)):
                values = {entry.field: value}
                link_images(settings, values)
                setattr(entry, attribute, values[entry.field])
