"""Running a batch's waterfalls: apply cached results, dispatch the other lookups, suspend on a long wait."""

import time
from collections import defaultdict
from collections.abc import Collection, Sequence

from enrich.rules.facts.waterfall_result import Stop
from enrich.rules.runs import planner
from enrich.rules.runs.planner import RECHECK_S, Wait
from enrich.rules.waterfall.lookup_sequence import LookupSequence
from enrich.rules.waterfall.steps import Step, get_max_item_cost
from providers.base import JobEndpoint
from store.billing import allocations
from store.billing.ledger import CallRequest, InsufficientAllocation
from store.runs import batches, scheduling
from store.runs.batches import Lease
from tasks import worker_lifecycle
from tasks.runtime import Runtime
from tasks.waterfall.batch_cache import BatchCache
from tasks.waterfall.dispatcher import CallDispatcher

HEARTBEAT_S = 3
FAIRNESS_CHECK_S = 0.3


class BatchExecutor:
    def __init__(
        self,
        runtime: Runtime,
        lease: Lease,
        steps: Sequence[Step],
        waterfalls: Sequence[LookupSequence],
        priced: Collection[str],
    ) -> None:
        """`priced` names the endpoints whose price the fleet has observed."""
        self._runtime, self._lease, self._steps = runtime, lease, steps
        self._cache = BatchCache(runtime.db, runtime.catalog, lease)
        self._dispatcher = CallDispatcher(runtime, lease, priced)
        self._started = self._heartbeat_at = self._progress_at = time.monotonic()
        self._open: dict[LookupSequence, str] = {}
        """The unfinished waterfalls, in input order, each with the cache key of its lookup."""
        self._domain_probes: dict[tuple[Step, str], tuple[LookupSequence, str]] = {}
        """For each step and mail domain, the waterfall that was dispatched first, and its cache key."""
        self._funded: set[LookupSequence] = set()
        self._is_allocation_current = False
        self._is_budget_exhausted = False
        self._fairness_checked_at, self._is_preempted = self._started, False
        self.stopped_by: Stop | None = None
        for waterfall in waterfalls:
            self._track_lookup(waterfall)

    async def execute_batch(self) -> Wait | None:
        """Return None once every waterfall has ended, or what the unfinished ones wait for."""
        try:
            while True:
                self._apply_cached_results()
                if not self._open:
                    return None
                waits = self._dispatch_ready_lookups()
                if waits is None:
                    continue
                idle_s = time.monotonic() - self._progress_at
                if not self._dispatcher.in_flight and (
                    suspension := planner.plan_suspension(waits, idle_s=idle_s)
                ):
                    self._allocate_budget()
                    return suspension
                timers = [wait.seconds for wait in waits if wait.seconds is not None]
                self._cache.add_results(await self._dispatcher.collect_results(min([HEARTBEAT_S, *timers])))
                self._cache.evict(key for key in self._open.values() if self._is_shared_call(key))
                self._send_heartbeat()
        finally:
            await self._dispatcher.drain_requests(HEARTBEAT_S)

    def _send_heartbeat(self) -> None:
        """Raises once the lease is lost or the run has ended."""
        if time.monotonic() - self._heartbeat_at >= HEARTBEAT_S:
            self._runtime.db.transact(batches.check_lease, self._lease)
            self._heartbeat_at = time.monotonic()

    def _check_fairness(self) -> None:
        """End the time slice early while another tenant waits for its share of the processes."""
        if time.monotonic() - self._fairness_checked_at >= FAIRNESS_CHECK_S:
            self._is_preempted = self._runtime.db.autocommit(scheduling.is_other_tenant_starved, self._lease)
            self._fairness_checked_at = time.monotonic()

    def renew_lease(self) -> None:
        self._dispatcher.renew_lease()

    def _track_lookup(self, waterfall: LookupSequence) -> None:
        self._progress_at = time.monotonic()
        if waterfall.next_lookup:
            self._open[waterfall] = self._cache.register_lookup(waterfall.next_lookup)
        else:
            self._open.pop(waterfall, None)
            self._funded.discard(waterfall)
            self._is_allocation_current = False

    def _is_shared_call(self, key: str) -> bool:
        entry = self._cache.entries.get(key)
        return bool(entry and entry.in_flight and not entry.job) and key not in self._dispatcher.in_flight

    def _apply_cached_results(self) -> None:
        has_progressed = True
        prefetch_keys: list[str] = []
        while has_progressed:
            pending = {
                waterfall: key
                for waterfall, key in self._open.items()
                if key not in self._dispatcher.in_flight
            }
            just_read = self._cache.load(
                [*pending.values(), *self._cache.list_related_keys(pending)], prefetch_keys
            )
            has_progressed, prefetch_keys = False, []
            for waterfall, key in pending.items():
                if self._cache.apply_cached_result(waterfall, key) or self._skip_if_stopped(waterfall, key):
                    self._track_lookup(waterfall)
                    has_progressed = True
                    if key in just_read:
                        # After one cache hit more are likely, and one query reads them all.
                        prefetch_keys += [
                            self._cache.get_key(step.endpoint, it)
                            for step, it in waterfall.list_unsent_lookups()
                        ]

    def _skip_if_stopped(self, waterfall: LookupSequence, key: str) -> bool:
        assert waterfall.next_lookup is not None
        if waterfall.next_lookup.is_cache_only:
            waterfall.skip_lookup("max_field_cost")
            return True
        stop = planner.get_stop_reason(
            remaining_s=self._lease.deadline_in_s - (time.monotonic() - self._started),
            is_budget_exhausted=self._is_budget_exhausted,
            needs_payment=bool(waterfall.next_lookup.step.price) and not self._cache.entries[key].in_flight,
        )
        if stop is None:
            return False
        self.stopped_by = self.stopped_by or stop
        waterfall.skip_lookup(stop)
        return True

    def _dispatch_ready_lookups(self) -> list[Wait] | None:
        """Send what may be sent now, and return what the rest waits for, or None to read the cache again."""
        waits, unsent = [], {}
        for waterfall, key in self._open.items():
            if key in self._dispatcher.in_flight:
                continue
            assert waterfall.next_lookup is not None
            entry, source = self._cache.entries[key], waterfall.next_lookup.step.name
            if entry.in_flight and entry.job:
                waits.append(Wait("job", None, [entry.job], source))
            elif entry.in_flight:
                waits.append(Wait("shared_call", RECHECK_S, source=source))
            elif backoff_s := self._cache.get_backoff_s(key):
                waits.append(Wait("outage", backoff_s, source=source))
            else:
                unsent[waterfall] = key
        if unsent:
            self._check_fairness()
        release = planner.plan_yield(
            remaining_s=self._started + planner.get_time_slice_s(self._lease.id) - time.monotonic(),
            must_restart=self._is_preempted
            or self._dispatcher.has_stale_prices
            or worker_lifecycle.is_shutting_down(),
            has_calls_in_flight=bool(self._dispatcher.in_flight),
        )
        if unsent and release:
            return [release]
        if not all(map(self._is_funded, unsent)):
            if not self._is_allocation_current or not self._funded:
                self._allocate_budget()
            if self._is_budget_exhausted:
                return None
            if not all(map(self._is_funded, unsent)):
                waits.append(Wait("budget", RECHECK_S))
        return self._dispatch_funded_lookups(
            {waterfall: key for waterfall, key in unsent.items() if self._is_funded(waterfall)}, waits
        )

    def _is_funded(self, waterfall: LookupSequence) -> bool:
        return waterfall in self._funded or not (waterfall.next_lookup and waterfall.next_lookup.step.price)

    def _allocate_budget(self) -> None:
        waterfalls = list(self._open)
        costs = [
            max(0, waterfall.get_worst_case_cost() - self._get_reserved_cost(waterfall))
            for waterfall in waterfalls
        ]
        allocation = self._runtime.db.transact(
            allocations.allocate_budget,
            self._lease,
            costs,
            max_item_cost=get_max_item_cost(self._steps),
            default_monthly_cap=self._runtime.settings.default_monthly_cap,
        )
        self._funded = {
            waterfall
            for waterfall, cost in zip(waterfalls[: allocation.item_count], costs, strict=False)
            if cost
        }
        self._is_allocation_current, self._is_budget_exhausted = (
            True,
            self._is_budget_exhausted or allocation.is_exhausted,
        )

    def _get_reserved_cost(self, waterfall: LookupSequence) -> int:
        key = self._open[waterfall]
        reserved = key in self._dispatcher.in_flight or self._cache.is_paid_for(waterfall, key)
        return waterfall.next_lookup.step.price if reserved and waterfall.next_lookup else 0

    def _dispatch_funded_lookups(
        self, funded: dict[LookupSequence, str], waits: list[Wait]
    ) -> list[Wait] | None:
        by_step: dict[Step, dict[str, LookupSequence]] = defaultdict(dict)
        for waterfall, key in funded.items():
            assert waterfall.next_lookup is not None
            by_step[waterfall.next_lookup.step].setdefault(key, waterfall)
        must_reread = False
        for step, payers in by_step.items():
            requests = self._build_call_requests(step, payers)
            if not requests:
                continue
            try:
                result = self._dispatcher.dispatch(self._runtime.catalog.with_keys[step.name], requests)
            except InsufficientAllocation:
                self._allocate_budget()
                return None
            self._cache.evict(request.key for request in result.attempted)
            must_reread |= self._dispatcher.has_stale_prices
            must_reread |= any(request.key not in self._dispatcher.in_flight for request in result.attempted)
            if result.wait:
                waits.append(result.wait)
            if result.refused:
                self._cache.record_refusals(payers, result.refused)
                return None
        return None if must_reread else waits

    def _build_call_requests(self, step: Step, payers: dict[str, LookupSequence]) -> list[CallRequest]:
        endpoint = self._runtime.catalog.with_keys[step.name].endpoint
        if isinstance(endpoint, JobEndpoint):
            if endpoint.batch_size > 1 and self._can_others_join(step):
                return []
        elif step.establishes_identity and self._has_weak_lookup(step):
            # A result for a name can also serve another item's domain, but not the reverse.
            payers = {
                key: waterfall
                for key, waterfall in payers.items()
                if waterfall.next_lookup and waterfall.next_lookup.is_weak
            }
        if not isinstance(endpoint, JobEndpoint):
            payers = {
                key: waterfall
                for key, waterfall in payers.items()
                if not self._is_behind_domain_probe(waterfall, key)
            }
        return [
            CallRequest(
                key,
                entry.version,
                waterfall.item.position,
                step.name,
                waterfall.next_lookup.inputs,
                self._cache.get_person_ref(waterfall),
                max_cost=step.price,
                failure_count=self._cache.count_failures(key),
            )
            for key, waterfall in payers.items()
            if waterfall.next_lookup
            and (entry := self._cache.entries.get(key))
            and key not in self._dispatcher.in_flight
        ]

    def _is_behind_domain_probe(self, waterfall: LookupSequence, key: str) -> bool:
        """A domain's first lookup is sent alone: if it shows a catch-all domain, the others are skipped."""
        if not (waterfall.next_lookup and waterfall.next_lookup.mail_domain):
            return False
        probe, probe_key = self._domain_probes.setdefault(
            (waterfall.next_lookup.step, waterfall.next_lookup.mail_domain), (waterfall, key)
        )
        return probe_key != key and self._open.get(probe) == probe_key and self._is_progressing(probe)

    def _has_weak_lookup(self, step: Step) -> bool:
        return any(
            waterfall.next_lookup
            and waterfall.next_lookup.is_weak
            and waterfall.next_lookup.step.endpoint == step.endpoint
            and self._is_progressing(waterfall)
            for waterfall in self._open
        )

    def _can_others_join(self, step: Step) -> bool:
        """Whether items at an earlier step are progressing, so that one job could include them."""
        earlier = self._steps[: self._steps.index(step)]
        return any(
            waterfall.next_lookup
            and (waterfall.next_lookup.step in earlier or waterfall.next_lookup.step.is_verifier)
            and self._is_progressing(waterfall)
            for waterfall in self._open
        )

    def _is_progressing(self, waterfall: LookupSequence) -> bool:
        """Whether this batch has sent the waterfall's lookup, or is about to."""
        key = self._open[waterfall]
        entry = self._cache.entries.get(key)
        return key in self._dispatcher.in_flight or (
            self._is_funded(waterfall) and not (entry and entry.in_flight)
        )
