"""Sending one batch's calls: take the rate slot, reserve the cost, send, settle."""

import asyncio
import secrets
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import structlog
from celery import signature
from redis import RedisError
from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from enrich.answers import Failure
from enrich.rules.runs import planner
from enrich.rules.runs.planner import RECHECK_S, PriceStatus, Wait
from enrich.rules.runs.scheduling import BATCH_SIZE
from providers.base import DirectEndpoint, Endpoint, Job, JobEndpoint, Reply
from providers.vendor_client import SENT_EVENTS
from store.billing import ledger, observed_prices, provider_jobs
from store.billing.ledger import Call, CallRequest, Settlement
from store.billing.provider_jobs import StoredJob
from store.database import is_outage
from store.redis.rate_limiter import Grant
from store.runs import batches
from store.runs.batches import Lease, LeaseLost
from tasks import queues, worker_lifecycle
from tasks.runtime import Runtime
from tasks.source_catalog import ConfiguredSource
from tasks.waterfall.settlement import (
    build_settlements,
    is_billable,
    is_retryable,
    record_vendor_health,
    settle_replies,
)

BUFFER_S, BACKFILL_BUFFER_S = 0.05, 0.4
"""How long a reply waits for others, so that they are stored in one transaction."""
SETTLEMENT_RETRY_INTERVAL_S = 0.5
SUBMIT_GRACE_S = 15
_LEAD_S = 0.1
"""How early a rate slot is requested, so that the money is reserved by the time the slot is free."""
_MAX_GRANT_REQUESTS, _GRANT_INTERVAL_S = 15, 0.02
"""A grant's slots count from when its last request is sent, so a large grant would leave the others idle."""
_MAX_COUNTDOWN_S = 10
_CONFIRM_TIMEOUT_S = 0.5
_ERROR_AFTER_SENDING = Reply(failure="unknown", detail="adapter_error")
_ERROR_BEFORE_SENDING = Reply(failure="unavailable", detail="adapter_error", this_question_only=True)

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class DispatchResult:
    """What became of some call requests. Those neither `attempted` nor `refused` must be dispatched again."""

    attempted: Sequence[CallRequest] = ()
    """Sent, unless another run claimed the lookup first."""
    refused: Failure | None = None
    wait: Wait | None = None


@dataclass(slots=True)
class _Request:
    configured_source: ConfiguredSource
    calls: list[Call]
    job: StoredJob | None = None
    replies: list[Reply] = field(default_factory=list)
    vendor_job_id: str | None = None
    latency_s: float | None = None
    is_breaker_probe: bool = False
    sent_event: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def is_repeated_error(self) -> bool:
        """A single lookup that got HTTP 500 again. It may be the cause, so it must not open the breaker.

        A bulk request does count, or a list with few requests would use up its retries during an outage.
        """
        is_retry = (
            not self.is_breaker_probe and len(self.calls) == 1 and self.calls[0].order.failure_count > 0
        )
        return is_retry and any(reply.detail == "http_500" for reply in self.replies)


class CallDispatcher:
    def __init__(self, runtime: Runtime, lease: Lease, priced: Collection[str]) -> None:
        """`priced` names the endpoints whose price the fleet has observed."""
        self._runtime, self._lease, self._priced = runtime, lease, set(priced)
        self._max_outage_wait_s = 0 if lease.interactive else runtime.settings.outage_wait_s
        self._sending: dict[asyncio.Task[None], _Request] = {}
        self._confirming: list[asyncio.Task[None]] = []
        self.in_flight: set[str] = set()
        """The keys of the lookups that this process has sent and not yet settled."""
        self.has_stale_prices = False
        """A vendor has billed more than this batch reserves, so its prices and allocation are out of date."""

    def dispatch(self, configured_source: ConfiguredSource, lookups: Sequence[CallRequest]) -> DispatchResult:
        """Send as many of the lookups as the price probe, the circuit breaker and the rate limit allow."""
        runtime, endpoint, source = self._runtime, configured_source.endpoint, configured_source.source.name
        if not (lookups := lookups[: self._get_capacity(endpoint)]):
            return DispatchResult()
        if self._needs_price_probe(endpoint) and (
            wait := runtime.db.transact(self._check_price, configured_source, lookups)
        ):
            return DispatchResult(wait=wait)
        accepted_at = self._lease.policy.evaluated_at
        breaker_status = runtime.breaker.get_status(configured_source.account, accepted_at=accepted_at)
        if breaker_status.state == "open":
            waited_s = max(0, min(breaker_status.open_for_s, time.time() - accepted_at))
            decision = planner.plan_open_breaker(
                source,
                breaker_status.failure,
                remaining_wait_s=self._max_outage_wait_s - waited_s,
                next_probe_in_s=breaker_status.next_probe_in_s,
            )
            return (
                DispatchResult(wait=decision)
                if isinstance(decision, Wait)
                else DispatchResult(refused=decision)
            )
        if breaker_status.state == "probing":
            return DispatchResult(wait=Wait("shared_call", RECHECK_S, source=source))
        if breaker_status.state == "probe":
            # A lookup that always fails must not be every probe.
            lookups = [min(lookups, key=lambda order: order.failure_count)]
        elif self._needs_price_probe(endpoint):
            lookups = lookups[: endpoint.batch_size if isinstance(endpoint, JobEndpoint) else 1]
        return self._send_within_rate_limit(
            configured_source, lookups, is_breaker_probe=breaker_status.state == "probe"
        )

    def _send_within_rate_limit(
        self, configured_source: ConfiguredSource, lookups: Sequence[CallRequest], *, is_breaker_probe: bool
    ) -> DispatchResult:
        runtime, endpoint = self._runtime, configured_source.endpoint
        per_slot = 1 if endpoint.limit_counts_items else endpoint.batch_size
        slots = -(-len(lookups) // per_slot)
        limits = configured_source.settings.rate_limit
        grant = runtime.limiter.acquire_slots(
            configured_source.account,
            limits,
            min(slots, _MAX_GRANT_REQUESTS * endpoint.batch_size // per_slot) if limits else slots,
            interactive=self._lease.interactive,
            tenant=self._lease.tenant.name,
            lead_s=_LEAD_S,
        )
        not_before = time.monotonic() + grant.send_in_s
        attempted, wait = lookups[: grant.slots * per_slot], None
        requests: list[_Request] = []
        try:
            if attempted:
                requests, wait = runtime.db.transact(self._reserve_calls, configured_source, attempted)
                for request in requests:
                    request.is_breaker_probe = is_breaker_probe
                self._start_requests(requests, not_before)
        finally:
            used = sum(len(each.calls) for each in requests) if endpoint.limit_counts_items else len(requests)
            if grant.limits and grant.slots:
                self._confirming.append(asyncio.create_task(self._confirm_slots(grant, used, requests)))
            if is_breaker_probe and not requests:
                runtime.breaker.abandon_probe(configured_source.account)
        if wait:
            return DispatchResult([call.order for request in requests for call in request.calls], wait=wait)
        if not attempted and planner.is_daily_quota_reached(limits, grant.retry_after_s):
            return DispatchResult(refused="throttled")
        throttle = Wait(
            "throttle", grant.retry_after_s or _GRANT_INTERVAL_S, source=configured_source.source.name
        )
        return DispatchResult(attempted, wait=throttle if grant.slots < slots else None)

    async def collect_results(self, timeout_s: float) -> list[tuple[Call, Settlement | None]]:
        """Wait for replies, store them and return their calls. A submitted job's calls have no settlement."""
        if not self._sending:
            await asyncio.sleep(timeout_s)
            return []
        deadline = time.monotonic() + timeout_s
        done, _ = await asyncio.wait(self._sending, timeout=timeout_s, return_when=asyncio.FIRST_COMPLETED)
        if not done:
            return []
        buffer_s = BUFFER_S if self._lease.interactive else BACKFILL_BUFFER_S
        done, _ = await asyncio.wait(
            self._sending, timeout=max(0, min(buffer_s, deadline - time.monotonic()))
        )
        arrived, settled = await self._store_results(done)
        calls = [call for request in arrived for call in request.calls]
        self.in_flight.difference_update(call.order.key for call in calls)
        self._report_health(arrived)
        return [(call, settled.get(call.id)) for call in calls]

    async def drain_requests(self, heartbeat_s: float) -> None:
        """Collect everything that was sent, even after the run has ended or the lease is lost."""
        while self._sending:
            await self.collect_results(heartbeat_s)
            self.renew_lease()
        await asyncio.gather(*self._confirming)

    def renew_lease(self) -> None:
        with suppress(LeaseLost, SQLAlchemyError):
            self._runtime.db.transact(batches.renew_lease, self._lease)

    def _needs_price_probe(self, endpoint: Endpoint) -> bool:
        return is_billable(endpoint) and endpoint.reports_cost and endpoint.name not in self._priced

    def _check_price(
        self, connection: Connection, configured_source: ConfiguredSource, lookups: Sequence[CallRequest]
    ) -> Wait | None:
        endpoint, registered = configured_source.endpoint, self._runtime.catalog.registered
        status = PriceStatus(endpoint.price, has_open_call=False)
        if is_billable(endpoint) and endpoint.reports_cost:
            sources = [name for name, it in registered.items() if it.endpoint.name == endpoint.name]
            status = observed_prices.get_status(connection, endpoint.name, endpoint.price, sources)
        if status.observed_price is not None:
            self._priced.add(endpoint.name)
        wait = planner.plan_price_check(
            configured_source.source.name, status, max(order.max_cost for order in lookups)
        )
        self.has_stale_prices |= wait is not None and wait.reason == "turn"
        return wait

    def _get_capacity(self, endpoint: Endpoint) -> int:
        """Return how many more lookups may be in flight at `endpoint`."""
        sent = sum(
            request.configured_source.endpoint.name == endpoint.name for request in self._sending.values()
        )
        queue_size = endpoint.settings.queue_size if isinstance(endpoint, DirectEndpoint) else None
        return (min(BATCH_SIZE, queue_size or BATCH_SIZE) - sent) * endpoint.batch_size

    async def _confirm_slots(self, grant: Grant, used: int, requests: Sequence[_Request]) -> None:
        """Count the slots from when the requests were sent, which connecting or CPU load can delay."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_CONFIRM_TIMEOUT_S):
                for request in requests:
                    await request.sent_event.wait()
        with suppress(RedisError):
            self._runtime.limiter.confirm_usage(grant, used)

    def _reserve_calls(
        self, connection: Connection, configured_source: ConfiguredSource, lookups: Sequence[CallRequest]
    ) -> tuple[list[_Request], Wait | None]:
        if wait := self._check_price(connection, configured_source, lookups):
            return [], wait
        endpoint, size = configured_source.endpoint, configured_source.endpoint.batch_size
        default_cap = self._runtime.settings.default_monthly_cap
        if not isinstance(endpoint, JobEndpoint):
            calls = ledger.reserve_calls(connection, self._lease, lookups, default_cap)
            return [
                _Request(configured_source, calls[index : index + size])
                for index in range(0, len(calls), size)
            ], None
        lookups, wait = self._fit_vendor_queue(connection, configured_source, endpoint, lookups)
        tokens = [secrets.token_hex(16) for _ in range(0, len(lookups), size)]
        lookups = [replace(order, job=tokens[index // size]) for index, order in enumerate(lookups)]
        by_job = defaultdict(list)
        for call in ledger.reserve_calls(connection, self._lease, lookups, default_cap):
            by_job[str(call.order.job)].append(call)
        lease = self._lease
        new = [
            StoredJob(t, lease.id, configured_source.source.name, lease.interactive, None, c)
            for t, c in by_job.items()
        ]
        settings = self._runtime.settings
        recoverable = endpoint.calls_back and settings.public_url
        id_wait_s = (
            settings.job_id_wait_s if recoverable else configured_source.settings.timeout_s + SUBMIT_GRACE_S
        )
        provider_jobs.create_jobs(connection, lease, new, min(id_wait_s, settings.job_id_wait_s))
        return [_Request(configured_source, job.calls, job) for job in new], wait

    def _fit_vendor_queue(
        self,
        connection: Connection,
        configured_source: ConfiguredSource,
        endpoint: JobEndpoint,
        lookups: Sequence[CallRequest],
    ) -> tuple[Sequence[CallRequest], Wait | None]:
        """Limit a backfill's open jobs, so that interactive runs do not queue behind them at the vendor."""
        if self._lease.interactive or endpoint.backfill_window is None:
            return lookups, None
        open_jobs = provider_jobs.lock_open_backfill_jobs(connection, configured_source.source.name)
        capacity = max(0, endpoint.backfill_window - sum(open_jobs.values()))
        if capacity >= len(lookups):
            return lookups, None
        return lookups[:capacity], Wait(
            "throttle", None if open_jobs else RECHECK_S, list(open_jobs), configured_source.source.name
        )

    def _start_requests(self, requests: Sequence[_Request], not_before: float) -> None:
        for request in requests:
            self._sending[asyncio.create_task(self._send_request(request, not_before))] = request
            self.in_flight.update(call.order.key for call in request.calls)

    async def _send_request(self, request: _Request, not_before: float) -> None:
        endpoint, started = request.configured_source.endpoint, max(not_before, time.monotonic())
        lookups = [call.order.question for call in request.calls]
        SENT_EVENTS.set((request.sent_event,))
        await asyncio.sleep(not_before - time.monotonic())
        try:
            if isinstance(endpoint, DirectEndpoint):
                request.replies = await endpoint.ask(self._runtime.http, lookups)
            elif isinstance(endpoint, JobEndpoint) and request.job:
                await self._submit_job(request, endpoint, Job(request.job.token, lookups))
            if len(request.replies) != len(lookups) and not request.vendor_job_id:
                raise ValueError(f"expected {len(lookups)} replies, got {len(request.replies)}")
        except Exception:
            log.exception("adapter_failed", source=request.configured_source.source.name)
            reply = _ERROR_AFTER_SENDING if request.sent_event.is_set() else _ERROR_BEFORE_SENDING
            request.replies = [reply] * len(lookups)
        request.sent_event.set()
        request.latency_s = max(0, time.monotonic() - started)

    async def _submit_job(self, request: _Request, endpoint: JobEndpoint, job: Job) -> None:
        result = await endpoint.submit(self._runtime.http, job, self._get_callback_url(endpoint, job.token))
        if isinstance(result, Reply):
            request.replies = [result] * len(job.questions)
        else:
            request.vendor_job_id = result

    def _get_callback_url(self, endpoint: Endpoint, token: str) -> str | None:
        public_url = self._runtime.settings.public_url
        calls_back = isinstance(endpoint, JobEndpoint) and endpoint.calls_back
        return f"{public_url}/v1/webhooks/{token}" if public_url and calls_back else None

    async def _store_results(
        self, done: Collection[asyncio.Task[None]]
    ) -> tuple[list[_Request], dict[int, Settlement]]:
        """Settle the finished requests. While Postgres is unavailable, keep their paid results and retry."""
        attempt = 0
        while True:
            attempt += 1
            tasks = [task for task in self._sending if task in done]
            arrived = [self._sending[task] for task in tasks]
            try:
                settled = self._settle_requests(arrived)
            except SQLAlchemyError as error:
                if not is_outage(error):
                    self._remove_tasks(tasks)
                    raise
                if attempt.bit_count() == 1:  # Attempts 1, 2, 4, ...: the log may be on the full disk.
                    log.warning("settlement_postponed", attempt=attempt, error=type(error).__name__)
            else:
                self._remove_tasks(tasks)
                return arrived, {each.id: each for each in settled}
            worker_lifecycle.restart_time_limit()
            # Each attempt blocks the event loop, so the other replies are read first, before they time out.
            done, _ = await asyncio.wait(self._sending, timeout=batches.LEASE_S / 3)
            await asyncio.sleep(SETTLEMENT_RETRY_INTERVAL_S)
            self.renew_lease()

    def _remove_tasks(self, tasks: Sequence[asyncio.Task[None]]) -> None:
        for task in tasks:
            del self._sending[task]

    def _settle_requests(self, arrived: Sequence[_Request]) -> list[Settlement]:
        return self._runtime.db.transact(self._record_requests, arrived)

    def _report_health(self, arrived: Sequence[_Request]) -> None:
        for requests in _group_by_source(arrived):
            configured_source = requests[0].configured_source
            record_vendor_health(
                self._runtime, configured_source, [it.replies for it in requests if not it.is_repeated_error]
            )
            if any(request.vendor_job_id for request in requests):
                _schedule_first_poll(configured_source, self._lease.interactive)
        self.has_stale_prices |= any(
            reply.cost > call.order.max_cost
            for request in arrived
            for call, reply in zip(request.calls, request.replies, strict=False)
        )

    def _build_settlements(self, request: _Request) -> list[Settlement]:
        settled = build_settlements(
            request.configured_source, request.calls, request.replies, request.latency_s
        )
        if not self._max_outage_wait_s:
            return settled
        return [
            it._replace(retry_kind="probe" if request.is_breaker_probe else "backoff")
            if is_retryable(reply)
            else it
            for it, reply in zip(settled, request.replies, strict=True)
        ]

    def _record_requests(self, connection: Connection, arrived: Sequence[_Request]) -> list[Settlement]:
        ledger.lock_batches(connection, [self._lease.id])
        ended = [each for each in arrived if each.replies and not self._is_awaiting_callback(each)]
        settled = []
        for requests in _group_by_source(ended):
            group = [each for request in requests for each in self._build_settlements(request)]
            settle_replies(connection, requests[0].configured_source, group)
            settled += group
        provider_jobs.end_jobs(connection, [request.job for request in ended if request.job], settled)
        submitted: dict[str, dict[str, str]] = defaultdict(dict)
        for request in arrived:
            if request.job and request.vendor_job_id:
                submitted[request.configured_source.source.name][request.job.token] = request.vendor_job_id
        for source, ids in submitted.items():
            save_vendor_job_ids(connection, self._runtime.catalog.with_keys[source], ids)
        return settled

    def _is_awaiting_callback(self, request: _Request) -> bool:
        """Return True if the submit may have succeeded, so that its callback can still identify the job."""
        job, unknown = request.job, request.replies[0].failure == "unknown"
        return bool(job and unknown and self._get_callback_url(request.configured_source.endpoint, job.token))


def _group_by_source(requests: Sequence[_Request]) -> list[list[_Request]]:
    by_source = defaultdict(list)
    for request in requests:
        by_source[request.configured_source.source.name].append(request)
    return [by_source[name] for name in sorted(by_source)]


def _schedule_first_poll(configured_source: ConfiguredSource, interactive: bool) -> None:
    """Schedule the first poll. The sweeper handles long intervals, which would occupy a worker's memory."""
    if configured_source.settings.poll_interval_s <= _MAX_COUNTDOWN_S:
        with suppress(*queues.BROKER_ERRORS):
            poll = signature("enrich.poll_jobs", (configured_source.source.name, interactive))
            queue = queues.INTERACTIVE if interactive else queues.MAINTENANCE
            poll.apply_async(queue=queue, countdown=configured_source.settings.poll_interval_s)


def save_vendor_job_ids(
    connection: Connection, configured_source: ConfiguredSource, ids: dict[str, str]
) -> None:
    assert isinstance(configured_source.endpoint, JobEndpoint)
    provider_jobs.save_vendor_job_ids(
        connection, ids, configured_source.settings.poll_interval_s, configured_source.endpoint.patience_s
    )
