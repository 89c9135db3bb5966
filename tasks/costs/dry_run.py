"""Runs waterfalls on stored facts and cached results, without any call or write."""

from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import Connection

from enrich.answers import Clues
from enrich.rules.facts.entity_state import EntityState
from enrich.rules.facts.targets import Policy, RunItem
from enrich.rules.identity.acceptance import evaluate_candidates
from enrich.rules.identity.request_parsing import RequestRow
from enrich.rules.waterfall.lookup_cache import LookupResult, build_cache_key
from enrich.rules.waterfall.state_machine import ItemWaterfall, Lookup
from enrich.rules.waterfall.steps import Step
from enrich.subjects import Subject
from store.billing.lookup_cache import CacheEntry
from store.entities import facts, suppressions
from store.tenants import Tenant
from tasks.emails.cached_results import load_entries
from tasks.fleet_status import get_worker_sources
from tasks.runtime import Runtime


def get_callable_steps(runtime: Runtime, order: Iterable[str]) -> list[Step]:
    """Only the workers need the keys, so while they are up it is theirs that count."""
    with_key = get_worker_sources(runtime)
    return runtime.catalog.build_steps((name for name in order if name in with_key), runtime.prices.all())


def load_items(
    connection: Connection, tenant: Tenant, subject: Subject, rows: Sequence[RequestRow]
) -> list[tuple[str, RunItem]]:
    """Load valid rows as a batch would, each with its entity ref. Erased people count as opted out."""
    stored = facts.load_entities(connection, {str(row.entity_ref) for row in rows})
    erased = suppressions.check_suppressed(connection, tenant, subject, [row.clues or {} for row in rows])
    loaded, empty_state = [], EntityState()
    for row, suppressed in zip(rows, erased, strict=True):
        ref = str(row.entity_ref)
        entity, record = stored.get(ref, (ref, empty_state))
        record = EntityState(opted_out=True) if suppressed else record
        loaded.append((entity, RunItem(row.position, ref, row.clues or {}, row.known, record)))
    return loaded


class DryRun:
    def __init__(self, runtime: Runtime, tenant: Tenant, policy: Policy) -> None:
        self._runtime, self._tenant, self._salt, self._policy = runtime, tenant, tenant.salt, policy
        self._verified_addresses: dict[str, str] = {}
        self._entries: dict[str, CacheEntry] = {}

    def get_cache_key(self, next_lookup: Lookup) -> str:
        key = build_cache_key(self._salt, next_lookup.step.endpoint, next_lookup.inputs)
        if next_lookup.step.is_verifier:
            self._verified_addresses[key] = next_lookup.inputs["email"]
        return key

    def apply_cached_result(self, waterfall: ItemWaterfall) -> bool:
        """Apply the cache entry of the waterfall's next lookup.

        Return False if a run would send the lookup.
        """
        assert waterfall.next_lookup is not None
        entry = self._entries.get(self.get_cache_key(waterfall.next_lookup), CacheEntry())
        endpoint, index = (
            self._runtime.catalog.registered[waterfall.next_lookup.step.name].endpoint,
            self._policy.evaluated_at,
        )
        outcome = entry.get_outcome(waterfall.next_lookup, index, are_repeats_free=endpoint.repeats_are_free)
        if isinstance(outcome, LookupResult):
            waterfall.apply_result(outcome)
        elif outcome:
            waterfall.apply_failure(outcome[0])
        elif waterfall.skip_if_redundant(self._get_cached_result):
            return True
        elif waterfall.next_lookup.is_cache_only:
            waterfall.skip_lookup("max_field_cost")
        else:
            return False
        return True

    def advance_waterfalls(self, waterfalls: Iterable[ItemWaterfall]) -> None:
        """Advance each waterfall until it needs a lookup that is not cached."""
        while cache_keys := {
            waterfall: self.get_cache_key(waterfall.next_lookup)
            for waterfall in waterfalls
            if waterfall.next_lookup
        }:
            related = [
                build_cache_key(self._salt, *it)
                for waterfall in cache_keys
                for it in waterfall.list_related_lookups()
            ]
            self._load_entries([*cache_keys.values(), *related])
            waterfalls = [waterfall for waterfall in cache_keys if self.apply_cached_result(waterfall)]

    def summarize_cache(
        self, steps: Sequence[Step], starts: Sequence[tuple[RunItem, Clues]]
    ) -> list[frozenset[object]]:
        """Summarise every cached result of each item, including those after its next paid lookup.

        Items with equal summaries have equal forecasts. An empty summary means that nothing is cached.
        """
        endpoints = {step.endpoint: step for step in reversed(steps)}.values()
        verifiers = {step.endpoint for step in steps if step.is_verifier}
        known = {index: inputs for index, (_, inputs) in enumerate(starts)}
        summaries: list[frozenset[object]] = [frozenset()] * len(starts)
        while known:
            lookups = [
                (index, (step.endpoint, *lookup), build_cache_key(self._salt, step.endpoint, lookup))
                for index, inputs in known.items()
                for step in endpoints
                if (lookup := step.build_lookup(inputs, starts[index][0].clues))
            ]
            self._verified_addresses |= {
                key: known[index]["email"] for index, (endpoint, *_), key in lookups if endpoint in verifiers
            }
            self._load_entries([key for _, _, key in lookups])
            discovered: dict[int, Clues] = {}
            for index, lookup_id, key in lookups:
                if (entry := self._entries[key]).version or entry.result:
                    summary, inputs = self._summarize_entry(entry, known[index])
                    summaries[index] |= {(lookup_id, summary)}
                    if inputs.keys() - known[index].keys():
                        discovered[index] = inputs | discovered.get(index, known[index])
            known = discovered
        return summaries

    def _summarize_entry(self, entry: CacheEntry, known: Clues) -> tuple[object, Clues]:
        if entry.result is None:
            return (entry.maybe_billed, bool(entry.backoff_reason)), {}
        policy, result = self._policy, entry.result
        decision = evaluate_candidates(policy.subject, known, result.candidates)
        is_valid_by_tier = tuple(
            result.is_valid_at(window, policy.evaluated_at) for window in policy.windows_s.values()
        )
        fields = frozenset(decision.candidate.values if decision.candidate else ()).intersection(
            policy.fields
        )
        coverage = decision.candidate and decision.candidate.optional_fields
        summary = (
            decision.outcome,
            fields,
            coverage,
            is_valid_by_tier,
            entry.maybe_billed,
            bool(entry.backoff_reason),
        )
        return summary, decision.candidate.clues if decision.candidate else {}

    def _get_cached_result(self, endpoint: str, lookup: Clues) -> LookupResult | None:
        return self._entries.get(build_cache_key(self._salt, endpoint, lookup), CacheEntry()).result

    def _load_entries(self, keys: Collection[str]) -> None:
        if missing := {key for key in keys if key not in self._entries}:
            self._entries |= self._runtime.db.transact(
                load_entries, self._tenant, missing, self._verified_addresses
            )
