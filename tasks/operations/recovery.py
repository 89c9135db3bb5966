"""Operations after a fault: on calls of unknown outcome, circuit breakers, cached results and entities."""

from collections.abc import Sequence
from dataclasses import asdict

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Connection

from enrich.answers import Clues
from enrich.errors import EnrichError
from enrich.models.admin import (
    BreakerList,
    CacheClearRequest,
    CallFilter,
    CallList,
    CallQuery,
    CallSelection,
    CallSettlement,
    EntityReset,
    OpenBreaker,
    UnknownCall,
)
from enrich.models.tracking import Count
from enrich.money import to_dollars
from enrich.rules.report.period import parse_time
from enrich.rules.waterfall.lookup_cache import build_cache_key
from enrich.subjects import Subject
from enrich.validation import Unvalidated, describe_error, parse_model
from providers.registry import SOURCES
from store import media
from store.billing import unknown_calls
from store.entities import facts, repair, suppressions
from store.entities.suppressions import SuppressionList
from store.history import entries, reviews
from store.tenants import Tenant
from store.tracking import records
from store.tracking.records import RecordPartition
from tasks.history.editing import ENTITY_NOT_FOUND
from tasks.operations import erasure
from tasks.operations.authorization import Principal
from tasks.operations.entities import parse_subject
from tasks.runtime import Runtime


def list_calls(runtime: Runtime, principal: Principal, query: Unvalidated[CallQuery]) -> CallList:
    """Return the calls that may or may not have been billed, newest first."""
    principal.restrict_tenant(None)
    request = parse_model(CallQuery, query)
    calls = runtime.db.transact(
        unknown_calls.find_calls, _select_calls(principal, request), request.limit + 1
    )
    return _build_call_list(calls[: request.limit], has_more=len(calls) > request.limit)


def release_calls(runtime: Runtime, principal: Principal, body: Unvalidated[CallSelection]) -> CallList:
    """Allow the calls' lookups to be sent again. Returns the changed calls, in their previous state."""
    principal.restrict_tenant(None)
    request = parse_model(CallSelection, body)
    selection = _select_calls(principal, request, request.ids)
    return _build_call_list(runtime.db.transact(unknown_calls.release_calls, selection))


def settle_calls(runtime: Runtime, principal: Principal, body: Unvalidated[CallSettlement]) -> CallList:
    """Only an operator may settle: a call that is settled as not billed frees part of a monthly cap."""
    principal.check_scopes("operator")
    request = parse_model(CallSettlement, body)
    selection = _select_calls(principal, request, request.ids)
    return _build_call_list(runtime.db.transact(unknown_calls.settle_calls, selection, billed=request.billed))


def list_breakers(runtime: Runtime, principal: Principal) -> BreakerList:
    principal.check_scopes("operator")
    return BreakerList(breakers=[OpenBreaker(**asdict(it)) for it in runtime.breaker.list_open()])


def reset_breakers(runtime: Runtime, principal: Principal, name: str) -> BreakerList:
    """Close the breakers of the vendor or account `name`, and return those that were open."""
    breakers = list_breakers(runtime, principal).breakers
    if name.partition(":")[0] not in runtime.catalog.vendors:
        raise EnrichError("invalid_request", f"The vendors are {', '.join(runtime.catalog.vendors)}.")
    matching = [it for it in breakers if name in (it.account, it.account.partition(":")[0])]
    return BreakerList(breakers=[it for it in matching if runtime.breaker.reset(it.account)])


def clear_cache(runtime: Runtime, principal: Principal, body: Unvalidated[CacheClearRequest]) -> Count:
    """Drop a source's cached results. Sources that call the same endpoint share their results."""
    tenant = principal.require("admin")
    request = parse_model(CacheClearRequest, body)
    if request.source not in SOURCES:
        raise EnrichError("invalid_request", f"source: expected one of {', '.join(SOURCES)}.")
    endpoint = SOURCES[request.source].endpoint.name
    sources = [name for name, source in SOURCES.items() if source.endpoint.name == endpoint]
    since = parse_time("since", request.since) if request.since else None
    return Count(
        count=runtime.db.transact(repair.clear_source_results, tenant, sources, since, request.misses_only)
    )


def reset_entity(runtime: Runtime, principal: Principal, ref: str) -> EntityReset:
    """Drop all that is stored about the entity, corrections too. The ledger and earlier results stay."""
    tenant, subject = principal.require("admin"), parse_subject(ref)
    if subject is None:
        raise EnrichError("not_found", ENTITY_NOT_FOUND)
    result, image_paths = runtime.db.transact(_reset_entity, tenant, subject, ref)
    for path in image_paths:
        runtime.media.delete_file(path)
    return result


def export_suppressions(runtime: Runtime, principal: Principal) -> SuppressionList:
    principal.check_scopes("operator")
    return runtime.db.transact(suppressions.export_list)


def apply_suppressions(runtime: Runtime, principal: Principal, listed: SuppressionList) -> Count:
    """Block everyone on an exported list. Returns the number of people who were erased again."""
    principal.check_scopes("operator")
    return Count(count=erasure.apply_suppression_list(runtime, listed))


def parse_suppressions(text: str, file_name: str) -> SuppressionList:
    try:
        return TypeAdapter(SuppressionList).validate_json(text)
    except ValidationError as error:
        detail = f"{file_name} is not an exported list: {describe_error(error)}"
        raise EnrichError("invalid_request", detail) from None


def _reset_entity(
    connection: Connection, tenant: Tenant, subject: Subject, ref: str
) -> tuple[EntityReset, list[str]]:
    repair.lock_entities(connection, tenant, subject)
    found = facts.find_entity(connection, tenant, ref)
    if found is None:
        raise EnrichError("not_found", "There is no such entity.")
    entity, state = found
    if state.opted_out:
        raise EnrichError("invalid_request", "This person has opted out, and a reset would drop the opt-out.")
    aliases = repair.delete_entity(connection, tenant, entity)
    if run_id := repair.find_open_run(connection, tenant, aliases):
        raise EnrichError("run_not_ended", f"{run_id} is working on this entity. Wait for it, or cancel it.")
    entries.delete_entries(connection, tenant.name, aliases)
    reviews.delete_reviews(connection, tenant.name, aliases)
    inputs = [state.clues, *repair.list_item_inputs(connection, tenant, aliases)]
    inputs += ({kind: value} for kind, _, value in (key.partition(":") for key in aliases.values()))
    keys = _list_cache_keys(tenant, subject, inputs)
    identifiers = {name: state.clues[name] for name in subject.identifiers if name in state.clues}
    result = EntityReset(
        entity=entity,
        facts=len(state.facts),
        aliases=len(aliases),
        cached_results=repair.clear_entity_results(connection, tenant, aliases, keys, identifiers),
        records=records.reset_records(connection, RecordPartition(tenant.name, subject), aliases),
    )
    return result, media.release_images(connection, aliases)


def _list_cache_keys(tenant: Tenant, subject: Subject, inputs: Sequence[Clues]) -> set[str]:
    """Return the key of every lookup that one of `inputs` allows, with and without its optional inputs."""
    endpoints = {source.endpoint for source in SOURCES.values() if source.subject == subject.name}
    return {
        build_cache_key(tenant.salt, endpoint.name, {name: clues[name] for name in names if name in clues})
        for endpoint in endpoints
        for form in endpoint.inputs
        for clues in inputs
        if clues.keys() >= set(form.required)
        for names in (form.required, form.required + form.optional)
    }


def _select_calls(
    principal: Principal, request: CallFilter, ids: list[int] | None = None
) -> unknown_calls.Selection:
    tenant_name = principal.restrict_tenant(request.tenant)
    return unknown_calls.Selection(ids or None, tenant_name, request.source, request.run)


def _build_call_list(calls: Sequence[unknown_calls.UnknownCall], *, has_more: bool = False) -> CallList:
    listed = [UnknownCall(**asdict(call), cost_usd=to_dollars(call.cost)) for call in calls]
    return CallList(calls=listed, has_more=has_more)
