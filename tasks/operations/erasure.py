"""Erases a person from one tenant, and suppresses their identities."""

import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from itertools import chain
from urllib.parse import unquote

from celery import current_app
from redis import Redis, RedisError
from sqlalchemy import Connection

from enrich.answers import Clues
from enrich.errors import EnrichError
from enrich.models.entities import Erasure, ErasureRequest, PersonRequest
from enrich.rules.identity.suppression import (
    list_address_keys,
    list_candidate_keys,
    list_identifier_keys,
    list_person_keys,
    list_value_keys,
    redact_candidates,
)
from enrich.rules.identity.url_redaction import get_search_term, redact_url
from enrich.rules.tracking.events import find_mentioned_keys
from enrich.rules.waterfall.lookup_cache import build_cache_key, build_entity_ref
from enrich.subjects import PEOPLE
from enrich.validation import Unvalidated, parse_model
from providers.registry import SOURCES
from store import media, schema, tenants
from store.ai import attributes
from store.console import uploads
from store.entities import bounces, erasure, mentions, suppressions
from store.entities.access import PersonSelector
from store.entities.mentions import ItemValues
from store.entities.suppressions import SuppressionList
from store.history import entries, reviews
from store.runs import deliveries
from store.tenants import Tenant
from store.tracking import events, records
from tasks.operations.authorization import Principal
from tasks.operations.entities import parse_identity
from tasks.runtime import Runtime

_REWRITE_TIMEOUT_S = 10


def erase_person(runtime: Runtime, principal: Principal, body: Unvalidated[ErasureRequest]) -> Erasure:
    """Safe to repeat. A person who was never seen is blocked all the same."""
    tenant, request = principal.require("admin"), parse_model(ErasureRequest, body)
    keys = resolve_identity_keys(runtime, tenant, request)
    if request.dry_run:
        return runtime.db.transact(_simulate_erasure, runtime, tenant, keys)
    try:
        result = runtime.db.transact(_erase_identities, runtime, tenant, keys)
    except RedisError:
        raise EnrichError("unavailable", "Redis cannot be reached, so the erasure was not made.") from None
    compact_redis_log(runtime)
    return result


def resolve_identity_keys(runtime: Runtime, tenant: Tenant, request: PersonRequest) -> list[str]:
    if not (request.entity or request.person):
        raise EnrichError("invalid_request", "Give `entity`, `person` or both.")
    inputs = parse_identity(PEOPLE, request.person).clues if request.person else {}
    keys = list_person_keys(inputs)
    if not (request.entity or list_identifier_keys(inputs)):
        keys += runtime.db.transact(_find_identities_by_name, tenant, inputs)
    if request.entity:
        known = runtime.db.transact(
            erasure.load_known_identities, tenant.name, [request.entity]
        ).identity_keys
        if not (known or keys):
            raise EnrichError("not_found", "There is no such entity.")
        keys += known
    return keys


def build_selector(connection: Connection, tenant: Tenant, requested_keys: Collection[str]) -> PersonSelector:
    """Return what selects the rows that an erasure of the identity keys `requested_keys` would reach."""
    keys = _collect_identities(connection, tenant, requested_keys)
    identifiers = _select_identifiers(keys)
    options = _get_terms(identifiers)
    item_ids = [(it.run_id, it.position) for it in _find_items_showing(connection, tenant, identifiers)]
    record_ids = _select_mentioning(mentions.find_record_refs(connection, tenant.name, options), identifiers)
    return PersonSelector(
        keys, _build_refs(tenant, keys), _build_refs(tenant, identifiers), options, item_ids, record_ids
    )


def list_vendors(source_names: Iterable[str]) -> list[str]:
    return sorted({SOURCES[name].endpoint.vendor.name if name in SOURCES else name for name in source_names})


def apply_suppression_list(runtime: Runtime, listed: SuppressionList) -> int:
    """Suppress everyone on an exported list, and erase those who are stored. Return their number."""
    runtime.db.transact(suppressions.adopt_key, bytes.fromhex(listed.key))
    erased_count = 0
    for name, digests in listed.digests.items():
        tenant = runtime.db.transact(tenants.ensure_tenant, name)
        runtime.db.transact(suppressions.add_digests, name, digests)
        erased_count += runtime.db.transact(erase_suppressed_people, runtime, tenant)
    compact_redis_log(runtime)
    return erased_count


def erase_suppressed_people(connection: Connection, runtime: Runtime, tenant: Tenant) -> int:
    """Erase those who are suppressed and still stored, as after a restore. Return their number."""
    # A large tenant's texts take longer to parse than a transaction may normally be idle.
    schema.disable_timeouts(connection)
    stored_keys = uploads.list_person_keys(connection, tenant.name)
    for key, inputs in erasure.iterate_stored_people(connection, tenant.name):
        stored_keys.update([key] if key else list_person_keys(inputs or {}))
    urls = [
        *mentions.list_callback_urls(connection, tenant.name).values(),
        *mentions.list_trigger_callback_urls(connection, tenant.name),
    ]
    for text in chain(
        mentions.iterate_texts(connection, tenant.name),
        attributes.iterate_texts(connection, tenant.name),
        map(unquote, urls),
    ):
        stored_keys.update(find_mentioned_keys(text))
    erased_count, erased_keys = 0, set[str]()
    for key in sorted(suppressions.filter_suppressed_keys(connection, tenant.name, stored_keys)):
        if key not in erased_keys:
            keys = _collect_identities(connection, tenant, [key])
            result = _erase_identities(connection, runtime, tenant, [key])
            erased_count += bool(result.runs or result.records or result.vendors)
            erased_keys |= keys
    return erased_count


def compact_redis_log(runtime: Runtime) -> None:
    """Rewrite Redis's append-only file, which keeps deleted values. A managed server may refuse."""
    with suppress(RedisError):
        if runtime.redis.info("persistence").get("aof_enabled"):
            # A rewrite that is in progress works from a snapshot that may predate the erasure.
            _wait_for_log_rewrite(runtime.redis)
            runtime.redis.bgrewriteaof()
            # A command stops the embedded server when it exits, which would abort the rewrite.
            _wait_for_log_rewrite(runtime.redis)


def _wait_for_log_rewrite(redis: Redis) -> None:
    deadline = time.monotonic() + _REWRITE_TIMEOUT_S
    while redis.info("persistence").get("aof_rewrite_in_progress") and time.monotonic() < deadline:
        time.sleep(0.02)


def _find_identities_by_name(connection: Connection, tenant: Tenant, named: Clues) -> set[str]:
    """Return the identities with this name at this employer.

    A name is not an alias of a person found by email.
    """
    names = set(list_person_keys(named))
    colleagues = erasure.list_people_at_employer(connection, tenant.name, named)
    refs = [ref for ref, inputs in colleagues if not names.isdisjoint(list_person_keys(inputs))]
    keys = set(erasure.load_known_identities(connection, tenant.name, refs).identity_keys)
    rows = erasure.load_mentions(connection, tenant.name, _build_refs(tenant, names), []).clues
    employers = [named[name] for name in ("company_domain", "company_name") if name in named]
    cached = chain.from_iterable(mentions.find_cached_results(connection, tenant.name, employers).values())
    rows += [
        candidate.clues for candidate in cached if not names.isdisjoint(list_person_keys(candidate.clues))
    ]
    related_keys = {key for inputs in rows for key in list_identifier_keys(inputs)}
    # An address that has facts under another name belongs to another person, whatever a row claimed.
    others = erasure.filter_refs_with_facts(connection, _build_refs(tenant, related_keys - keys))
    keys.update(key for key in related_keys if build_entity_ref(tenant.salt, PEOPLE, key) not in others)
    found = erasure.list_entities_with_facts(connection, _build_refs(tenant, keys | names))
    if len(found) > 1:
        detail = f"Tenant {tenant.name} has several such people. Erase by entity ref: {', '.join(found)}."
        raise EnrichError("invalid_request", detail)
    return keys


def _simulate_erasure(
    connection: Connection, runtime: Runtime, tenant: Tenant, requested_keys: Collection[str]
) -> Erasure:
    """Run the erasure's own statements and roll them back, so that the counts cannot differ from it."""
    with connection.begin_nested() as savepoint:
        result = _erase_identities(connection, runtime, tenant, requested_keys, dry_run=True)
        savepoint.rollback()
    return result


def _erase_identities(
    connection: Connection,
    runtime: Runtime,
    tenant: Tenant,
    requested_keys: Collection[str],
    *,
    dry_run: bool = False,
) -> Erasure:
    """Delete files and Redis keys before the commit: after a failure, the rows still lead to them."""
    erasure.lock_people_batches(connection, tenant.name)
    suppressions.begin_erasure(connection, tenant.name)
    keys = _collect_identities(connection, tenant, requested_keys)
    refs, identifiers = _build_refs(tenant, keys), _select_identifiers(keys)
    suppressions.add_identities(connection, tenant.name, keys)
    sources = erasure.erase_from_ledger(connection, refs)
    item_ids = [(it.run_id, it.position) for it in _find_items_showing(connection, tenant, identifiers)]
    run_ids = set(erasure.erase_items(connection, refs, _build_refs(tenant, identifiers), item_ids))
    uploads.erase_rows(connection, tenant.name, keys, run_ids)
    _redact_callback_urls(connection, tenant, keys, run_ids)
    mentions.redact_continuations(connection, tenant.name, _get_terms(identifiers))
    run_ids |= _clear_item_refs(connection, tenant, identifiers)
    erasure.erase_facts(connection, tenant.name, refs, _build_cache_keys(tenant, identifiers))
    bounces.erase_bounces(connection, refs)
    for entity, field in _find_facts_showing(connection, tenant, identifiers):
        mentions.delete_fact(connection, entity, field)
    _erase_cached_candidates(connection, tenant, identifiers)
    _erase_history(connection, tenant, refs, identifiers)
    record_refs = mentions.find_record_refs(connection, tenant.name, _get_terms(identifiers))
    record_count = records.erase_records(
        connection, tenant.name, refs, _select_mentioning(record_refs, identifiers)
    )
    run_ids |= attributes.erase_mentions(
        connection,
        tenant.name,
        _get_terms(identifiers),
        lambda text: not identifiers.isdisjoint(find_mentioned_keys(text)),
    )
    events.erase_text(connection, tenant.name, _get_terms(keys))
    paths = media.release_images(connection, refs)
    if not dry_run:
        for path in paths:
            runtime.media.delete_file(path)
        for run_id, task_id in erasure.get_celery_task_ids(connection, run_ids).items():
            if delete_celery_result(runtime, task_id):
                deliveries.add_delivery(connection, run_id, "celery_result", task_id)
    vendors = list_vendors(sources)
    return Erasure(
        identities=len(keys), runs=len(run_ids), records=record_count, images=len(paths), vendors=vendors
    )


def delete_celery_result(runtime: Runtime, task_id: str) -> bool:
    return bool(runtime.redis.delete(current_app.backend.get_key_for_task(task_id)))  # type: ignore[attr-defined]


def _find_facts_showing(
    connection: Connection, tenant: Tenant, identifiers: set[str]
) -> list[tuple[str, str]]:
    """Return the entity and field of each fact whose value contains one of `identifiers`."""
    return [
        (entity, field)
        for entity, record in mentions.find_entities(connection, tenant.name, _get_terms(identifiers)).items()
        for field, fact in record.facts.items()
        if not identifiers.isdisjoint(list_value_keys({field: fact.value}))
    ]


def _find_items_showing(connection: Connection, tenant: Tenant, identifiers: set[str]) -> list[ItemValues]:
    found = mentions.find_item_values(connection, tenant.name, _get_terms(identifiers))
    return [item for item in found if not identifiers.isdisjoint(list_address_keys(item.result_values))]


def _erase_cached_candidates(connection: Connection, tenant: Tenant, identifiers: set[str]) -> None:
    """Erase the person from results for other people, which stay cached and rejected."""
    cached = mentions.find_cached_results(connection, tenant.name, _get_terms(identifiers))
    for cache_key, candidates in cached.items():
        if (redacted := redact_candidates(candidates, identifiers)) != candidates:
            mentions.replace_candidates(connection, cache_key, redacted)


def _erase_history(connection: Connection, tenant: Tenant, refs: list[str], identifiers: set[str]) -> None:
    """Delete the person's history and reviews, and whatever mentions them in other people's."""
    options = _get_terms(identifiers)
    entry_ids = _select_mentioning(entries.find_mentions(connection, tenant.name, options), identifiers)
    entries.delete_entries(connection, tenant.name, refs, entry_ids)
    review_ids = _select_mentioning(reviews.find_mentions(connection, tenant.name, options), identifiers)
    reviews.delete_reviews(connection, tenant.name, refs, review_ids)
    for entity, state in mentions.find_entities(connection, tenant.name, options).items():
        for field, correction in state.corrections.items():
            if correction.replaced and _select_mentioning(
                {field: str(correction.replaced.value)}, identifiers
            ):
                mentions.delete_replaced_fact(connection, entity, field)


def _clear_item_refs(connection: Connection, tenant: Tenant, identifiers: set[str]) -> set[str]:
    """Clear each `ref` that contains one of `identifiers`, whatever its item. Return the ids of the runs."""
    item_refs = mentions.find_item_refs(connection, tenant.name, _get_terms(identifiers))
    item_ids = _select_mentioning(item_refs, identifiers)
    mentions.clear_item_refs(connection, item_ids)
    return {run_id for run_id, _ in item_ids}


def _redact_callback_urls(connection: Connection, tenant: Tenant, keys: set[str], run_ids: set[str]) -> None:
    """A name or a profile's slug is redacted only for `run_ids`: elsewhere it may mean another person."""
    identifier_terms = _get_terms(_select_identifiers(keys))
    # Scans and subscriptions come first: one that is starting a run commits its URL before this continues.
    for url in mentions.list_trigger_callback_urls(connection, tenant.name):
        if (redacted := redact_url(url, identifier_terms)) != url:
            mentions.replace_trigger_callback_url(connection, tenant.name, url, redacted)
    all_terms = [*_get_terms(keys), *(term.rpartition("/")[2] for term in identifier_terms)]
    changed_urls = {
        run_id: redacted
        for run_id, url in mentions.list_callback_urls(connection, tenant.name).items()
        if (redacted := redact_url(url, all_terms if run_id in run_ids else identifier_terms)) != url
    }
    mentions.replace_callback_urls(connection, changed_urls)


def _collect_identities(connection: Connection, tenant: Tenant, requested_keys: Collection[str]) -> set[str]:
    keys = _find_linked_keys(
        connection, tenant, {*requested_keys, *_find_address_owners(connection, tenant, requested_keys)}
    )
    cache_keys = _build_cache_keys(tenant, _select_identifiers(keys))
    nearby = erasure.load_mentions(connection, tenant.name, _build_refs(tenant, keys), cache_keys)
    own_inputs = [
        inputs
        for inputs in nearby.clues
        if not keys.isdisjoint(list_identifier_keys(inputs) or list_person_keys(inputs))
    ]
    unconfirmed = {key for inputs in own_inputs for key in list_person_keys(inputs)} | set(
        nearby.identity_keys
    )
    for candidate in nearby.candidates:
        # A candidate that shares no identity with the person may be a rejected result about another person.
        if not keys.isdisjoint([*list_candidate_keys(candidate), *list_person_keys(candidate.clues)]):
            unconfirmed.update(list_candidate_keys(candidate))
    # An identity that has facts of its own is another person, whatever one row or one result said.
    others = erasure.filter_refs_with_facts(connection, _build_refs(tenant, unconfirmed - keys))
    return keys | {key for key in unconfirmed if build_entity_ref(tenant.salt, PEOPLE, key) not in others}


def _find_address_owners(connection: Connection, tenant: Tenant, requested_keys: Collection[str]) -> set[str]:
    """Return the identities for which Enrich supplied one of `requested_keys` without making it an alias."""
    identifiers = _select_identifiers(requested_keys)
    if not identifiers or erasure.filter_refs_with_facts(connection, _build_refs(tenant, identifiers)):
        return set()
    entities = [entity for entity, _ in _find_facts_showing(connection, tenant, identifiers)]
    # An item with several identities may mix two people, so its value does not show whose address it is.
    items = [it for it in _find_items_showing(connection, tenant, identifiers) if _has_one_identity(it.clues)]
    return {
        *erasure.load_known_identities(connection, tenant.name, entities).identity_keys,
        *(it.identity_key for it in items),
    }


def _has_one_identity(inputs: Clues) -> bool:
    return not list_identifier_keys(inputs) or len(list_person_keys(inputs)) == 1


def _find_linked_keys(connection: Connection, tenant: Tenant, requested_keys: Collection[str]) -> set[str]:
    known = erasure.load_known_identities(connection, tenant.name, _build_refs(tenant, requested_keys))
    keys = {*requested_keys, *known.identity_keys}
    for record in known.records:
        keys.update(
            list_person_keys(record.clues),
            list_value_keys({name: fact.value for name, fact in record.facts.items()}),
        )
    return keys


def _build_refs(tenant: Tenant, keys: Iterable[str]) -> list[str]:
    return [build_entity_ref(tenant.salt, PEOPLE, key) for key in keys]


def _build_cache_keys(tenant: Tenant, identifiers: Iterable[str]) -> list[str]:
    endpoints = {source.endpoint.name for source in SOURCES.values() if source.subject == PEOPLE.name}
    lookups = [{kind: value} for kind, _, value in (key.partition(":") for key in identifiers)]
    return [build_cache_key(tenant.salt, endpoint, lookup) for endpoint in endpoints for lookup in lookups]


def _select_identifiers(keys: Iterable[str]) -> set[str]:
    return {key for key in keys if not key.startswith("name:")}


def _select_mentioning[K](texts: Mapping[K, str], identifiers: set[str]) -> list[K]:
    return [key for key, text in texts.items() if not identifiers.isdisjoint(find_mentioned_keys(text))]


def _get_terms(keys: Iterable[str]) -> list[str]:
    return [get_search_term(key) for key in keys]
