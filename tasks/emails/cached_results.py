"""Loading cached results, with the tenant's undeliverable addresses applied."""

import time
from collections.abc import Collection, Mapping

from sqlalchemy import Connection

from enrich.rules.emails.bounces import (
    build_bounce_result,
    is_dead_verdict,
    list_found_addresses,
    list_vouched_addresses,
    mark_dead_addresses,
)
from enrich.rules.emails.verdicts import EMAIL_CHECK
from enrich.rules.waterfall.lookup_cache import build_cache_key
from providers.registry import SOURCES
from store.billing import lookup_cache
from store.billing.lookup_cache import CacheEntry
from store.entities import bounces
from store.tenants import Tenant


def load_entries(
    connection: Connection, tenant: Tenant, keys: Collection[str], verified_addresses: Mapping[str, str]
) -> dict[str, CacheEntry]:
    """`verified_addresses` holds the address of each key that is a verifier's lookup."""
    entries = lookup_cache.load_entries(connection, keys)
    results = [entry.result for entry in entries.values() if entry.result]
    addresses = {verified_addresses[key] for key in keys if key in verified_addresses}
    addresses.update(*map(list_found_addresses, results))
    if not addresses:
        return entries
    bounce_times = bounces.find_bounce_times(connection, tenant, addresses)
    refuted = _find_dead_addresses(connection, tenant, set().union(*map(list_vouched_addresses, results)))
    for key, entry in entries.items():
        if (address := verified_addresses.get(key, "")) in bounce_times:
            entries[key] = entry._replace(
                result=build_bounce_result(address, bounce_times[address], time.time())
            )
        elif entry.result:
            dead = bounce_times.keys() | refuted.intersection(list_vouched_addresses(entry.result))
            entries[key] = entry._replace(result=mark_dead_addresses(entry.result, dead))
    return entries


def _find_dead_addresses(connection: Connection, tenant: Tenant, addresses: Collection[str]) -> set[str]:
    """Return those that a verifier found dead. The waterfall calls no verifier for a vouched address."""
    endpoints = [source.endpoint.name for source in SOURCES.values() if EMAIL_CHECK in source.supplies]
    by_key = {
        build_cache_key(tenant.salt, it, {"email": address}): address
        for address in addresses
        for it in endpoints
    }
    entries = lookup_cache.load_entries(connection, by_key) if by_key else {}
    return {by_key[key] for key, entry in entries.items() if entry.result and is_dead_verdict(entry.result)}
