"""Delivers an ended run's document, by a signed callback or as the result of the caller's Celery task."""

import asyncio
import threading
from collections import Counter
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import structlog
from celery import current_app, current_task, shared_task, signature
from celery.app.task import Context
from kombu.utils import json
from pydantic_core import to_json

from enrich.rules.runs.item_results import Json
from providers.url_fetcher import UrlFetcher
from store.runs import deliveries
from store.runs.deliveries import Delivery, Kind
from tasks import queues, run_queries
from tasks.history.changes import read_change_delivery
from tasks.pipeline.callbacks import CALLBACK_TIMEOUT_S, post_callback
from tasks.runtime import get_runtime

MAX_IN_FLIGHT, MAX_IN_FLIGHT_PER_TENANT = 300, 50
"""For each process, so that one tenant's hanging receiver leaves connections for other tenants."""
_LEASE_S = CALLBACK_TIMEOUT_S + 15
_CANVAS_ATTRIBUTES = ("callbacks", "chain", "chord", "group", "group_index", "root_id")

log = structlog.get_logger()


def request_delivery(kind: Kind) -> None:
    deliver_results.apply_async(
        (kind,), queue=queues.MAINTENANCE if kind == "callback" else queues.INTERACTIVE
    )


@shared_task(name="enrich.deliver")
def deliver_results(kind: Kind) -> None:
    """Start the deliveries that are due. One that is not recorded within its lease is due again."""
    db, settings = get_runtime().db, get_runtime().settings
    in_flight = _get_callback_sender().count_in_flight() if kind == "callback" else Counter()
    due = db.transact(
        deliveries.claim_deliveries,
        kind,
        limit=MAX_IN_FLIGHT - in_flight.total(),
        tenant_limit=MAX_IN_FLIGHT_PER_TENANT,
        in_flight=in_flight,
        lease_s=_LEASE_S,
    )
    for delivery in due:
        if delivery.change_cursor is not None:
            _deliver_changes(delivery)
            continue
        document = db.transact(run_queries.get_run_json, settings, delivery.tenant.name, delivery.run_id)
        if kind == "callback":
            _get_callback_sender().submit(delivery, to_json(document))
        else:
            _complete_task(delivery, document)
            db.transact(deliveries.record_attempt, delivery, None, None)
    if len(due) >= MAX_IN_FLIGHT_PER_TENANT:
        request_delivery(kind)


def _deliver_changes(delivery: Delivery) -> None:
    """Post the run's next page of changes. A run without changes sends nothing."""
    db = get_runtime().db
    page = db.transact(read_change_delivery, get_runtime().settings, delivery)
    if page.changes:
        next_cursor = page.changes[-1].id if page.has_more else None
        _get_callback_sender().submit(replace(delivery, next_change_cursor=next_cursor), to_json(page))
    else:
        db.transact(deliveries.record_attempt, delivery, None, None)


class CallbackSender:
    """Posts callbacks from a background thread, so that a slow receiver occupies no pool process."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._in_flight: list[Delivery] = []
        threading.Thread(target=self._loop.run_forever, name="callbacks", daemon=True).start()

    def count_in_flight(self) -> Counter[str]:
        return Counter(delivery.tenant.name for delivery in self._in_flight.copy())

    def submit(self, delivery: Delivery, body: bytes) -> None:
        self._in_flight.append(delivery)
        asyncio.run_coroutine_threadsafe(self._post_callback(delivery, body), self._loop)

    @cached_property
    def _outbound(self) -> UrlFetcher:
        settings = get_runtime().settings
        return UrlFetcher(
            settings.outbound_allow, proxy_url=settings.outbound_proxy, concurrency=MAX_IN_FLIGHT
        )

    async def _post_callback(self, delivery: Delivery, body: bytes) -> None:
        try:
            result = await post_callback(self._outbound, delivery, body)
            get_runtime().db.transact(deliveries.record_attempt, delivery, result.error, result.retry_in_s)
        except Exception:
            log.exception("callback_not_recorded", run=delivery.run_id)
        finally:
            self._in_flight.remove(delivery)


_get_callback_sender = cache(CallbackSender)
"""First called in a pool process, since a thread would not survive the fork."""


def dump_continuation(request: Context) -> str | None:
    """Serialise what a caller's canvas runs after this task, or return None if nothing follows it."""
    if not (request.callbacks or request.chain or request.chord):
        return None
    return json.dumps({name: getattr(request, name) for name in _CANVAS_ATTRIBUTES}, ensure_ascii=False)


def _complete_task(delivery: Delivery, document: Json) -> None:
    """Store the result of the caller's task and continue its canvas, as Celery does when a task returns."""
    request: Any = Context(json.loads(delivery.continuation or "{}"), id=delivery.target)
    current_app.backend.store_result(delivery.target, document, "SUCCESS")
    options = {"parent_id": request.id, "root_id": request.root_id}
    try:
        for callback in request.callbacks or ():
            signature(callback).apply_async((document,), **options)
        if request.chain:
            signature(request.chain[-1]).apply_async((document,), chain=request.chain[:-1], **options)
        current_app.backend.mark_as_done(delivery.target, document, request, store_result=False)
    except queues.BROKER_ERRORS:
        raise
    except Exception:
        # A malformed signature would fail on every retry, and delay the deliveries behind it.
        log.exception("continuation_failed", run=delivery.run_id)
    with current_app.events.default_dispatcher(hostname=current_task.request.hostname) as events:
        events.send("task-succeeded", uuid=delivery.target, result=f"{document['id']} {document['state']}")
