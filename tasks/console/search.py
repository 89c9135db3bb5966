"""Searching entities, reading each field's lineage, and filtering a run's results."""

from collections.abc import Collection
from datetime import UTC, datetime

from sqlalchemy import Connection

from config import Settings
from enrich.contract import Item
from enrich.models.console import (
    EntityLineage,
    EntityMatch,
    EntityMatches,
    EntityQuery,
    FieldLineage,
    ResultPage,
    ResultQuery,
    ResultRow,
)
from enrich.rules.facts.entity_state import EntityState
from enrich.rules.fields import get_field
from enrich.subjects import SUBJECTS, SubjectName
from enrich.validation import Unvalidated, parse_model
from store.console import search
from store.entities import facts
from store.runs import items
from tasks import run_queries
from tasks.operations.authorization import Principal
from tasks.operations.entities import get_entity
from tasks.runtime import Runtime

PAGE_SIZE = 50
_MAX_READ_RESULTS = 20


def search_entities(
    runtime: Runtime, principal: Principal, subject: SubjectName, body: Unvalidated[EntityQuery]
) -> EntityMatches:
    tenant, query = principal.require("runs:read"), parse_model(EntityQuery, body)
    text = query.text.strip()
    find = search.search_entities if text else search.list_entities
    prefix = SUBJECTS[subject].ref_prefix
    records = runtime.db.transact(find, tenant.name, prefix, text or query.cursor, PAGE_SIZE + 1)
    matches = []
    for entity, record in list(records.items())[:PAGE_SIZE]:
        values = {name: fact.value for name, fact in record.facts.items()}
        run_queries.link_images(runtime.settings, values)
        matches.append(EntityMatch(entity=entity, name=_get_name(entity, record), values=values))
    has_more = len(records) > PAGE_SIZE
    next_cursor = matches[-1].entity if has_more and not text else None
    return EntityMatches(entities=matches, has_more=has_more, next_cursor=next_cursor)


def get_entity_names(runtime: Runtime, principal: Principal, refs: Collection[str]) -> dict[str, str]:
    """Return the name of each of `refs` that has one."""
    return runtime.db.transact(search.load_names, principal.require("runs:read").name, refs)


def get_lineage(runtime: Runtime, principal: Principal, ref: str) -> EntityLineage:
    entity = get_entity(runtime, principal, ref)
    subject = SUBJECTS[entity.subject]
    found = runtime.db.transact(facts.find_entity, principal.require(), entity.entity)
    record = found[1] if found and not entity.opted_out else EntityState()
    results = runtime.db.transact(search.list_latest_results, entity.entity, _MAX_READ_RESULTS)
    fields = {}
    for name in dict.fromkeys([*subject.fields, *entity.values]):
        if name in entity.values:
            fact, tier = record.facts.get(name), entity.freshness.get(subject.tiers[name])
            fields[name] = FieldLineage(
                value=entity.values[name],
                source=entity.sources.get(name),
                fetched_at=datetime.fromtimestamp(fact.fetched_at, UTC) if fact else None,
                is_stale=tier is not None and tier.state == "stale",
                reason=get_field(name, subject.name).get_unverified_reason(entity.values[name]),
            )
        elif correction := record.corrections.get(name):
            fetched_at = datetime.fromtimestamp(correction.corrected_at, UTC)
            fields[name] = FieldLineage(reason="corrected", source=correction.source, fetched_at=fetched_at)
        elif latest := next((it for it in results if name in it.result["field_states"]), None):
            reason = latest.result["reasons"].get(name) or latest.result["field_states"][name]
            fields[name] = FieldLineage(reason=reason, run=latest.run_id)
        else:
            fields[name] = FieldLineage()
    return EntityLineage(
        entity=entity.entity,
        name=_get_name(entity.entity, record),
        subject=entity.subject,
        opted_out=entity.opted_out,
        fields=fields,
    )


def filter_results(
    runtime: Runtime, principal: Principal, run_id: str, body: Unvalidated[ResultQuery]
) -> ResultPage:
    tenant, query = principal.require("runs:read"), parse_model(ResultQuery, body)
    return runtime.db.transact(_load_results, runtime.settings, tenant.name, run_id, query)


def _get_name(entity: str, record: EntityState) -> str:
    """A name that the caller already had is not a fact, but the accepted result's inputs can have one."""
    values = record.clues | {name: fact.value for name, fact in record.facts.items()}
    keys = ("name", "full_name", "record_names", "domain", "email")
    return next((str(values[key]).partition("\n")[0] for key in keys if key in values), entity)


def _load_results(
    connection: Connection, settings: Settings, tenant: str, run_id: str, query: ResultQuery
) -> ResultPage:
    run_queries.has_ended(connection, tenant, run_id)  # Raises for another tenant's run.
    positions = search.filter_positions(connection, run_id, query, PAGE_SIZE + 1)
    shown = positions[:PAGE_SIZE]
    inputs = search.load_inputs(connection, run_id, shown)
    page = items.load_page(connection, tenant, run_id, 0, 0, positions=shown)
    rows = []
    for position, item in zip(shown, page.items if page else [], strict=False):
        run_queries.link_images(settings, item["values"])
        rows.append(ResultRow(position=position, inputs=inputs[position], item=Item.model_validate(item)))
    return ResultPage(rows=rows, next_start=positions[-1] if len(positions) > PAGE_SIZE else None)
