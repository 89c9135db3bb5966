"""Recording addresses that bounced."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

from sqlalchemy import Connection

from enrich.models.bounces import BounceReceipt, BounceRequest
from enrich.rules.costs.hit_rates import get_bounce_adjustments
from enrich.rules.emails.verdicts import BOUNCE, WORK_EMAIL, get_address, get_unverified_reason
from enrich.rules.facts.entity_state import EntityState
from enrich.rules.facts.waterfall_result import WaterfallResult
from enrich.rules.history.entries import Entry
from enrich.rules.normalization.emails import normalize_person_email
from enrich.subjects import PEOPLE
from enrich.validation import Unvalidated, parse_model
from store.billing import hit_rates
from store.entities import bounces, repair, suppressions
from store.history import entries
from store.tenants import Tenant
from store.tracking import records
from store.tracking.records import RecordPartition
from tasks.database_runtime import DatabaseRuntime
from tasks.operations.authorization import Principal
lazy from providers.registry import SOURCES


def report_bounces(
    runtime: DatabaseRuntime, principal: Principal, body: Unvalidated[BounceRequest]
) -> BounceReceipt:
    """Mark addresses as undeliverable. It is safe to repeat."""
    tenant = principal.require(*PEOPLE.scopes)
    normalized = [normalize_person_email(address) for address in parse_model(BounceRequest, body).addresses]
    invalid = [index for index, address in enumerate(normalized) if address is None]
    return runtime.db.transact(_record_bounces, tenant, sorted(set(filter(None, normalized))), invalid)


def drop_bounced_addresses(
    connection: Connection, tenant: Tenant, waterfall_results: Sequence[WaterfallResult]
) -> None:
    """Drop the addresses that bounced after their waterfall had ended. Call it under the lock for facts."""
    addresses = [
        (it, get_address(it.found[WORK_EMAIL].value) or "")
        for it in waterfall_results
        if WORK_EMAIL in it.found
    ]
    if not addresses:
        return
    bounced = bounces.find_bounce_times(connection, tenant, [address for _, address in addresses])
    for waterfall_result, address in addresses:
        if address in bounced:
            del waterfall_result.found[WORK_EMAIL]
            waterfall_result.unresolved[WORK_EMAIL] = "not_found", "undeliverable"


def drop_bounced_fact(connection: Connection, tenant: Tenant, state: EntityState) -> EntityState:
    """Return a restored `state` without a vendor's address that has bounced since it was saved."""
    fact = state.vendor_facts.get(WORK_EMAIL)
    if fact and bounces.find_bounce_times(connection, tenant, [get_address(fact.value) or ""]):
        return replace(state, facts={name: it for name, it in state.facts.items() if name != WORK_EMAIL})
    return state


def _record_bounces(
    connection: Connection, tenant: Tenant, reported: Sequence[str], invalid: list[int]
) -> BounceReceipt:
    is_erased = suppressions.check_suppressed(
        connection, tenant, PEOPLE, [{"email": address} for address in reported]
    )
    repair.lock_entities(connection, tenant, PEOPLE)
    addresses = bounces.add_bounces(
        connection, tenant, list(compress(reported, (not it for it in is_erased)))
    )
    removed_count, due_count = remove_bounced_addresses(connection, tenant, addresses)
    return BounceReceipt(
        recorded=len(addresses), removed=removed_count, records_due=due_count, invalid=invalid
    )


def remove_bounced_addresses(
    connection: Connection, tenant: Tenant, addresses: Sequence[str]
) -> tuple[int, int]:
    """Return the counts of removed facts and of records that became due. Call it under the lock for facts."""
    removed = bounces.delete_work_emails(connection, tenant, addresses)
    removals = [
        Entry(entity, "changed", WORK_EMAIL, fact["value"], None, BOUNCE) for entity, fact in removed.items()
    ]
    entries.append(connection, tenant.name, PEOPLE, removals, None)
    records.lock_partition(connection, RecordPartition(tenant.name, PEOPLE))
    due_count = bounces.mark_records_due(connection, tenant, removed, addresses)
    bounce_counts = Counter(
        SOURCES[fact["source"]].endpoint.name
        for fact in removed.values()
        if fact["source"] in SOURCES and not get_unverified_reason(fact["value"])
    )
    history = hit_rates.load_history(connection, tenant.name)
    hit_rates.add_outcomes(connection, tenant.name, get_bounce_adjustments(history, bounce_counts))
    return len(removed), due_count
