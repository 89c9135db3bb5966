"""Correcting values, and undoing a wrong merge. Each write needs the scopes of a run for its subject."""

from dataclasses import replace
from datetime import UTC, datetime

from sqlalchemy import Connection

from config import Settings
from enrich.answers import Value
from enrich.errors import EnrichError
from enrich.models.history import (
    AuthoredRequest,
    Correction,
    CorrectionPage,
    CorrectionQuery,
    CorrectionRequest,
    UnmergeResult,
)
from enrich.rules.facts import entity_state
from enrich.rules.facts.entity_merge import EntityBatch
from enrich.rules.facts.entity_state import EntityState
from enrich.rules.fields import WORK_EMAIL, get_field
from enrich.rules.history.corrections import (
    IDENTIFIER_KINDS,
    add_correction,
    get_identifier,
    is_merge_refuted,
    normalize_correction,
    remove_correction,
)
from enrich.rules.history.entries import Entry, get_values
from enrich.rules.history.job_changes import EMPLOYER
from enrich.rules.history.unmerge import find_merge, restore_survivor
from enrich.rules.identity.resolution import build_identifier_key
from enrich.rules.identity.suppression import list_value_keys
from enrich.rules.tracking.records import get_record_inputs
from enrich.rules.waterfall.lookup_cache import build_cache_key, build_entity_ref
from enrich.subjects import PEOPLE, SUBJECTS, Subject, SubjectName
from enrich.validation import Unvalidated, parse_model
from store.ai.values import delete_dependent_values, delete_entity_values
from store.entities import facts, repair, suppressions
from store.history import corrections, entries, reviews
from store.tenants import Tenant
from store.tracking import records
from store.tracking.records import RecordPartition
from tasks.ai.definitions import parse_corrected_value, resolve_ai_fields
from tasks.database_runtime import DatabaseRuntime
from tasks.emails.bounces import drop_bounced_fact
from tasks.history.editing import lock_entities, refuse_open_run, require_entity, require_subject
from tasks.operations.authorization import Principal
from tasks.run_queries import link_images
lazy from providers.registry import SOURCES


def set_correction(
    runtime: DatabaseRuntime, principal: Principal, ref: str, field: str, body: Unvalidated[CorrectionRequest]
) -> Correction:
    """Safe to repeat: the same value from the same author adds no history entry."""
    tenant, subject = _authorize_edit(principal, ref)

    def write(connection: Connection) -> Correction:
        entities = lock_entities(connection, runtime, tenant, subject, [ref])
        entity, state = require_entity(connection, tenant, ref), entities.get_state(ref)
        request = parse_model(CorrectionRequest, body)
        value = _parse_value(connection, tenant, subject, field, request.value)
        if state.opted_out:
            raise EnrichError("invalid_request", "This person has opted out, so no value is shown for them.")
        if subject is PEOPLE and value is not None:
            keys = list_value_keys({field: value})
            if suppressions.filter_suppressed_keys(connection, tenant.name, keys):
                raise EnrichError("invalid_request", "value: it identifies a person who has been erased.")
        new = entity_state.Correction(value, request.author or principal.name, entities.policy.evaluated_at)
        previous = state.corrections.get(field)
        if previous is None or (previous.value, previous.author) != (new.value, new.author):
            old_identifier = field in IDENTIFIER_KINDS and get_identifier(get_values(state).get(field))
            if old_identifier and old_identifier != get_identifier(value):
                _release_identifier(
                    connection, tenant, entities, entity, IDENTIFIER_KINDS[field], old_identifier, new.source
                )
                entities = lock_entities(connection, runtime, tenant, subject, [entity])
                state = entities.get_state(entity)
            entry = Entry(entity, "corrected", field, source=new.source)
            _save_edit(connection, tenant, entities, entry, add_correction(subject, state, field, new))
        return _build_correction(
            runtime.settings, entity, field, entities.get_state(entity).corrections[field]
        )

    return runtime.db.transact(write)


def delete_correction(
    runtime: DatabaseRuntime,
    principal: Principal,
    ref: str,
    field: str,
    query: Unvalidated[AuthoredRequest] = None,
) -> None:
    """Restore the vendor's value, and let runs buy the field again. Safe to repeat."""
    tenant, subject = _authorize_edit(principal, ref)
    source = f"user:{parse_model(AuthoredRequest, query or {}).author or principal.name}"

    def write(connection: Connection) -> None:
        entities = lock_entities(connection, runtime, tenant, subject, [ref])
        entity, state = require_entity(connection, tenant, ref), entities.get_state(ref)
        if field not in state.corrections:
            _parse_value(connection, tenant, subject, field, None)
            return
        entry = Entry(entity, "correction_deleted", field, source=source)
        restored = drop_bounced_fact(connection, tenant, remove_correction(subject, state, field))
        _save_edit(connection, tenant, entities, entry, restored)
        records.lock_partition(connection, RecordPartition(tenant.name, subject))
        entries.make_records_due(connection, [entity], [field])

    runtime.db.transact(write)


def list_corrections(
    runtime: DatabaseRuntime, principal: Principal, subject: SubjectName, query: Unvalidated[CorrectionQuery]
) -> CorrectionPage:
    tenant, request = principal.require("runs:read"), parse_model(CorrectionQuery, query)
    states = runtime.db.transact(
        corrections.list_corrected_entities, tenant.name, SUBJECTS[subject], request.cursor, request.limit + 1
    )
    page = list(states)[: request.limit]
    listed = [
        _build_correction(runtime.settings, entity, field, correction)
        for entity in page
        if not states[entity].opted_out
        for field, correction in sorted(states[entity].corrections.items())
    ]
    return CorrectionPage(corrections=listed, next_cursor=page[-1] if len(states) > len(page) else None)


def unmerge_entity(
    runtime: DatabaseRuntime, principal: Principal, ref: str, body: Unvalidated[AuthoredRequest] = None
) -> UnmergeResult:
    """Make the absorbed entity `ref` separate again, and keep runs from merging the two again."""
    tenant, subject = _authorize_edit(principal, ref)
    source = f"user:{parse_model(AuthoredRequest, body or {}).author or principal.name}"

    def write(connection: Connection) -> UnmergeResult:
        entities = lock_entities(connection, runtime, tenant, subject, [ref])
        entity = require_entity(connection, tenant, ref)
        if entity == ref:
            detail = "No entity has absorbed this one. Give the `absorbed` ref of a merge in its history."
            raise EnrichError("invalid_request", detail)
        split_entity(connection, tenant, entities, ref, source, is_wrong_merge=True)
        return UnmergeResult(entity=ref, separated_from=entity)

    return runtime.db.transact(write)


def split_entity(
    connection: Connection,
    tenant: Tenant,
    entities: EntityBatch,
    absorbed: str,
    source: str,
    *,
    is_wrong_merge: bool,
) -> None:
    """Restore the entity `absorbed`. After a wrong merge, also restore the survivor, and keep both apart."""
    subject, entity, state = (
        entities.policy.subject,
        entities.get_entity_ref(absorbed),
        entities.get_state(absorbed),
    )
    aliases = corrections.list_aliases(connection, entity)
    refuse_open_run(connection, tenant, aliases)
    merge = find_merge(entries.list_entries(connection, tenant.name, entity), entity, absorbed)
    restored = drop_bounced_fact(connection, tenant, replace(merge.absorbed_state, opted_out=state.opted_out))
    if is_wrong_merge:
        if merge.survivor != entity and merge.survivor in aliases:
            raise EnrichError("invalid_request", f"Undo the later merge of {merge.survivor} first.")
        survivor = restore_survivor(subject, state, merge) if merge.survivor == entity else state
        survivor = drop_bounced_fact(connection, tenant, survivor)
        entities.put(entity, replace(survivor, distinct_from=(*survivor.distinct_from, absorbed)))
        restored = replace(restored, distinct_from=(*restored.distinct_from, entity))
    entities.put(absorbed, restored)
    entities.history += [Entry(each, "unmerged", source=source) for each in (entity, absorbed)]
    # The survivor may have inherited these from `absorbed`. The next run restores its own from the cache.
    delete_entity_values(connection, entity)
    corrections.move_aliases(connection, merge.absorbed_refs, entity, absorbed)
    facts.save_entities(connection, tenant, entities)
    for review in reviews.list_entity_reviews(connection, tenant.name, subject, [absorbed]):
        reviews.set_decision(connection, review.id, "open", None, None)
    changed_refs = aliases if is_wrong_merge else merge.absorbed_refs
    records.reset_records(connection, RecordPartition(tenant.name, subject), changed_refs)


def _release_identifier(
    connection: Connection,
    tenant: Tenant,
    entities: EntityBatch,
    entity: str,
    kind: str,
    value: str,
    source: str,
) -> None:
    """Make the alias `value` of `entity` a separate entity, and drop the results cached under it."""
    subject, aliases = entities.policy.subject, corrections.list_aliases(connection, entity)

    def build_ref(kind: str, value: str) -> str:
        return build_entity_ref(tenant.salt, subject, build_identifier_key(kind, value))

    ref = build_ref(kind, value)
    # An entity's ref is the hash of the identifier that its facts were first requested by.
    if ref == entity or ref not in aliases:
        return
    for inputs in map(get_record_inputs, corrections.list_record_items(connection, ref)):
        # The user's own record links the identifier to the entity, and must keep showing the correction.
        if any(
            build_ref(it, inputs[it]) in aliases for it in inputs.keys() & subject.identifiers if it != kind
        ):
            return
    merge = find_merge(entries.list_entries(connection, tenant.name, entity), entity, ref)
    if not is_merge_refuted(kind, entities.get_state(entity), merge.absorbed_state):
        return
    if merge.absorbed_state.facts:
        entities.owners[ref] = entity
        split_entity(connection, tenant, entities, ref, source, is_wrong_merge=True)
    else:
        refuse_open_run(connection, tenant, [ref])
        corrections.move_aliases(connection, [ref], entity, ref)
        records.reset_records(connection, RecordPartition(tenant.name, subject), [ref])
    endpoints = {it.endpoint.name for it in SOURCES.values() if it.subject == subject.name}
    cache_keys = [build_cache_key(tenant.salt, endpoint, {kind: value}) for endpoint in endpoints]
    repair.clear_secondary_results(connection, tenant, cache_keys)


def _authorize_edit(principal: Principal, ref: str) -> tuple[Tenant, Subject]:
    subject = require_subject(ref)
    return principal.require(*subject.scopes), subject


def _parse_value(
    connection: Connection, tenant: Tenant, subject: Subject, field: str, value: object
) -> Value | None:
    """Raise `invalid_request` if the tenant has no such field, also when `value` is None."""
    if resolve_ai_fields(connection, tenant.name, subject.name, [field]):
        return (
            None
            if value is None
            else parse_corrected_value(connection, tenant.name, subject.name, field, value)
        )
    if field not in subject.fields:
        raise EnrichError("invalid_request", f"field: expected one of {', '.join(subject.fields)}.")
    return normalize_correction(get_field(field, subject.name), value)


def _save_edit(
    connection: Connection, tenant: Tenant, entities: EntityBatch, entry: Entry, after: EntityState
) -> None:
    """Store `after`, and `entry` with the field's old and new values.

    AI values that were computed from the old value are deleted, and their records become due.
    """
    before = entities.records.get(entry.entity, EntityState())
    old_value, new_value = (get_values(state).get(entry.field or "") for state in (before, after))
    entities.history.append(replace(entry, old_value=old_value, new_value=new_value))
    changed_fields = [entry.field] if entry.field and old_value != new_value else []
    retired = (
        before.facts.get(WORK_EMAIL.name)
        if entry.field == EMPLOYER and WORK_EMAIL.name not in after.facts
        else None
    )
    if retired:
        entities.history.append(
            Entry(entry.entity, "changed", WORK_EMAIL.name, retired.value, None, "job_change")
        )
        changed_fields.append(WORK_EMAIL.name)
    entities.put(entry.entity, after)
    facts.save_entities(connection, tenant, entities)
    for field in changed_fields:
        partition = RecordPartition(tenant.name, entities.policy.subject)
        records.lock_partition(connection, partition)
        ai_field_names = delete_dependent_values(connection, partition, entry.entity, field)
        due_fields = [*ai_field_names, WORK_EMAIL.name] if field == EMPLOYER else ai_field_names
        entries.make_records_due(connection, [entry.entity], due_fields)


def _build_correction(
    settings: Settings, entity: str, field: str, stored: entity_state.Correction
) -> Correction:
    vendor_values = {field: stored.replaced.value} if stored.replaced else {}
    link_images(settings, vendor_values)
    return Correction(
        entity=entity,
        field=field,
        value=stored.value,
        vendor_value=vendor_values.get(field),
        author=stored.author,
        corrected_at=datetime.fromtimestamp(stored.corrected_at, UTC),
    )
