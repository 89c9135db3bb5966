"""One batch's view of the lookup cache and of its own calls."""

import time
from collections.abc import Iterable
from typing import cast, get_args

from sqlalchemy import Connection

from enrich.answers import Clues, Failure
from enrich.rules.runs.planner import get_retry_delay_s
from enrich.rules.waterfall.lookup_cache import LookupResult, build_cache_key
from enrich.rules.waterfall.lookup_sequence import LookupSequence
from enrich.rules.waterfall.state_machine import ItemWaterfall, Lookup
from enrich.subjects import PEOPLE
from store.billing import ledger, lookup_cache
from store.billing.ledger import Call, PastCall, Settlement
from store.billing.lookup_cache import CacheEntry
from store.database import Database
from store.runs import batches
from store.runs.batches import Lease
from tasks.emails.cached_results import load_entries
from tasks.source_catalog import Catalog

THROTTLES_UNTIL_UNAVAILABLE = 5


class BatchCache:
    def __init__(self, db: Database, catalog: Catalog, lease: Lease) -> None:
        self._db, self._catalog, self._lease = db, catalog, lease
        self.entries: dict[str, CacheEntry] = {}
        self._history: dict[str, list[PastCall]] = {}
        """All of the batch's calls for each lookup, oldest first."""
        self._retry_at: dict[str, float] = {}
        """By `time.monotonic`, for the lookups that are retried after a failure."""
        self._refusals = dict(lease.refusals)
        self._has_called = lease.has_called
        self._charged: set[str] = set()
        self._verified_addresses: dict[str, str] = {}
        self._secondary_results: dict[str, tuple[LookupResult, str | None]] = {}

    def get_key(self, endpoint: str, lookup: Clues) -> str:
        return build_cache_key(self._lease.tenant.salt, endpoint, lookup)

    def register_lookup(self, next_lookup: Lookup) -> str:
        """Return the cache key of `next_lookup`."""
        key = self.get_key(next_lookup.step.endpoint, next_lookup.inputs)
        if next_lookup.step.is_verifier:
            self._verified_addresses[key] = next_lookup.inputs["email"]
        return key

    def list_related_keys(self, sequences: Iterable[LookupSequence]) -> list[str]:
        waterfalls = (each for each in sequences if isinstance(each, ItemWaterfall))
        return [
            self.get_key(*lookup) for waterfall in waterfalls for lookup in waterfall.list_related_lookups()
        ]

    def get_person_ref(self, waterfall: LookupSequence) -> str | None:
        """Return the ref that marks a person's cached results for erasure."""
        return waterfall.item.ref if self._lease.policy.subject is PEOPLE else None

    def evict(self, keys: Iterable[str]) -> None:
        for key in keys:
            self.entries.pop(key, None)

    def add_results(self, arrivals: Iterable[tuple[Call, Settlement | None]]) -> None:
        """Keep results that were just stored. A person's is read back, since it may have been erased."""
        for call, settled in arrivals:
            order, self._has_called = call.order, True
            if settled is None or settled.candidates is None or settled.person_lookup is not None:
                self.entries.pop(order.key, None)
                continue
            result = LookupResult(
                settled.candidates, call.sent_at, int(settled.outcome == "no_match"), cost=settled.cost
            )
            self.entries[order.key] = CacheEntry(result=result)
            self._record_call(PastCall(order.key, order.position, settled.outcome, settled.cost, None))

    def load(self, keys: Iterable[str], prefetch_keys: Iterable[str]) -> set[str]:
        """Store the pending secondary cache keys, then read the missing entries and return their keys.

        `prefetch_keys` are read only together with missing ones.
        """
        if self._secondary_results:
            self._db.transact(self._store_secondary_results)
            self.evict(self._secondary_results)
            self._secondary_results.clear()
        if missing := {key for key in keys if key not in self.entries}:
            missing.update(key for key in prefetch_keys if key not in self.entries)
            entries, calls = self._db.autocommit(self._read_entries, missing)
            self.entries |= entries
            for call in calls:
                self._history.pop(call.key, None)
            for call in calls:
                self._record_call(call)
        return missing

    def record_refusals(self, keys: Iterable[str], failure: Failure) -> None:
        """Store an open circuit breaker's refusal, so that a resumed batch takes the same steps.

        A source that recovered meanwhile could give a stronger identity, under which a later source would
        be paid a second time.
        """
        refusals = dict.fromkeys(keys, failure)
        self._db.transact(batches.record_refusals, self._lease, refusals)
        self._refusals |= refusals

    def get_backoff_s(self, key: str) -> float:
        """Return the time until the lookup may be sent again."""
        return max(0, self._retry_at.get(key, 0) - time.monotonic())

    def count_failures(self, key: str) -> int:
        return sum(call.retry_kind is not None for call in self._history.get(key, ()))

    def is_paid_for(self, waterfall: LookupSequence, key: str) -> bool:
        """Whether this item's call for the lookup is in flight."""
        call = self._get_last_call(key)
        return call is not None and call.outcome is None and call.position == waterfall.item.position

    def apply_cached_result(self, waterfall: LookupSequence, key: str) -> bool:
        """Apply what is known about the waterfall's lookup. Return False if it must be sent or awaited."""
        assert waterfall.next_lookup is not None
        entry = self.entries[key]
        call = None if key in self._retry_at else self._get_last_call(key)
        if key in self._refusals:
            waterfall.apply_failure(self._refusals[key], detail="breaker_open")
            return True
        if call and call.outcome == "throttled":
            if sum(it.outcome == "throttled" for it in self._history[key]) >= THROTTLES_UNTIL_UNAVAILABLE:
                waterfall.apply_failure("unavailable", detail="throttled")
                return True
        elif call and call.outcome in get_args(Failure):
            waterfall.apply_failure(
                cast(Failure, call.outcome),
                cost=self._attribute_cost(waterfall, call) or 0,
                detail=call.detail,
            )
            return True
        endpoint, at = (
            self._catalog.registered[waterfall.next_lookup.step.name].endpoint,
            self._lease.policy.evaluated_at,
        )
        outcome = entry.get_outcome(waterfall.next_lookup, at, are_repeats_free=endpoint.repeats_are_free)
        needs_call = outcome is None and not entry.in_flight
        if (
            needs_call
            and isinstance(waterfall, ItemWaterfall)
            and waterfall.skip_if_redundant(self._get_cached_result)
        ):
            return True
        if outcome is None and waterfall.next_lookup.step.name not in self._catalog.with_keys:
            # The source had an API key when the run was accepted, so this is an outage.
            outcome = "unavailable", "no_key"
        if isinstance(outcome, LookupResult):
            cost = (
                self._attribute_cost(waterfall, call)
                if call and call.outcome not in (None, "throttled")
                else None
            )
            waterfall.apply_result(outcome, is_paid=cost is not None, cost=cost or 0)
            self._collect_secondary_results(waterfall)
        elif outcome:
            waterfall.apply_failure(outcome[0], detail=outcome[1])
        return outcome is not None

    def _get_cached_result(self, endpoint: str, lookup: Clues) -> LookupResult | None:
        return self.entries.get(self.get_key(endpoint, lookup), CacheEntry()).result

    def _get_last_call(self, key: str) -> PastCall | None:
        return self._history[key][-1] if key in self._history else None

    def _record_call(self, call: PastCall) -> None:
        calls = self._history.setdefault(call.key, [])
        calls.append(call)
        self._retry_at.pop(call.key, None)
        if call.retry_kind:
            delay_s = get_retry_delay_s(sum(it.retry_kind == "backoff" for it in calls))
            if delay_s is not None:
                self._retry_at[call.key] = time.monotonic() - call.age_s + delay_s

    def _store_secondary_results(self, connection: Connection) -> None:
        batches.check_lease(connection, self._lease)
        policy = self._lease.policy
        keep_s = min(policy.windows_s[tier] for tier in policy.subject.tiers.values())
        lookup_cache.save_secondary_entries(
            connection, self._lease.tenant.name, self._secondary_results, keep_s
        )

    def _read_entries(
        self, connection: Connection, keys: set[str]
    ) -> tuple[dict[str, CacheEntry], list[PastCall]]:
        entries = load_entries(connection, self._lease.tenant, keys, self._verified_addresses)
        # Read the calls after the entries, so that a settled entry is never paired with an open call.
        called = [key for key, entry in entries.items() if entry.version and self._has_called]
        return entries, ledger.list_batch_calls(connection, self._lease, called) if called else []

    def _attribute_cost(self, waterfall: LookupSequence, call: PastCall) -> int | None:
        """A call's cost is shown once, by the item that paid."""
        if call.position != waterfall.item.position or call.key in self._charged:
            return None
        self._charged.add(call.key)
        return call.cost

    def _collect_secondary_results(self, waterfall: LookupSequence) -> None:
        for entry in waterfall.secondary_cache_entries:
            self._secondary_results[self.get_key(entry.endpoint, entry.lookup)] = (
                entry.result,
                self.get_person_ref(waterfall),
            )
        waterfall.secondary_cache_entries.clear()
