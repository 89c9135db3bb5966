"""Applies a vendor's replies to the ledger, the circuit breaker and the rate limiter."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal

from redis import RedisError
from sqlalchemy import Connection

from enrich.answers import Failure
from enrich.rules.fields import filter_optional_fields
from enrich.rules.identity.acceptance import is_miss
from enrich.subjects import PEOPLE, SUBJECTS
from providers.base import Endpoint, Reply
from providers.registry import SOURCES
from store.billing import ledger, observed_prices
from store.billing.ledger import Call, Settlement
from tasks.runtime import Runtime
from tasks.source_catalog import ConfiguredSource


def build_settlements(
    configured_source: ConfiguredSource,
    calls: Sequence[Call],
    replies: Sequence[Reply],
    latency_s: float | None = None,
) -> list[Settlement]:
    subject, settled = SUBJECTS[configured_source.source.subject], []
    sources = [source for source in SOURCES.values() if source.endpoint is configured_source.source.endpoint]
    optional_fields = filter_optional_fields(subject.name, {name for it in sources for name in it.supplies})
    for call, reply in zip(calls, replies, strict=True):
        missed = not reply.failure and is_miss(subject, call.order.question, reply.candidates)
        outcome = reply.failure or ("no_match" if missed else "answered")
        candidates = tuple(replace(each, optional_fields=optional_fields) for each in reply.candidates)
        cached = candidates if reply.failure in (None, "opted_out") else None
        backoff_s = reply.retry_after_s if reply.this_question_only else None
        person_lookup = call.order.question if subject is PEOPLE else None
        settled.append(
            Settlement(
                call.id, outcome, reply.cost, reply.detail, cached, latency_s, backoff_s, person_lookup
            )
        )
    return settled


def settle_replies(
    connection: Connection, configured_source: ConfiguredSource, settled: Sequence[Settlement]
) -> None:
    """Settle one source's calls, and record the price that they show. Call `lock_batches` first."""
    ledger.settle_calls(connection, settled)
    endpoint = configured_source.endpoint
    # A free miss, failure or repeat says nothing about the price. With a price of 0, no match is ever billed.
    is_match_conclusive = not (endpoint.repeats_are_free and endpoint.price)
    prices = [it.cost for it in settled if it.cost or (it.outcome == "answered" and is_match_conclusive)]
    if any(prices) or (prices and is_billable(endpoint)):
        observed_prices.record_price(connection, endpoint.name, endpoint.price, max(prices))


def is_billable(endpoint: Endpoint) -> bool:
    """A `PRICE_USD` of 0 for a vendor that has a list price may be wrong, like any other setting."""
    return bool(endpoint.price or Decimal(endpoint.vendor.price_usd))


def is_retryable(reply: Reply) -> bool:
    """Whether the vendor was unavailable and billed nothing, so that sending the lookup again is safe."""
    return reply.failure == "unavailable" and not reply.cost and not reply.this_question_only


def record_vendor_health(
    runtime: Runtime, configured_source: ConfiguredSource, requests: Sequence[Sequence[Reply]]
) -> None:
    """Update the circuit breaker and the rate limiter.

    Losing the update to a Redis error only costs a few calls.
    """
    replies = [reply for request in requests for reply in request]
    pause_s = max((it.retry_after_s or 0 for it in replies if not it.this_question_only), default=0)
    with suppress(RedisError):
        runtime.breaker.record_outcomes(
            configured_source.account, [_get_vendor_failure(request) for request in requests]
        )
        runtime.limiter.pause(configured_source.account, pause_s)


def _get_vendor_failure(request: Sequence[Reply]) -> Failure | None:
    for reply in request:
        if reply.failure and reply.failure != "opted_out" and not reply.this_question_only:
            return reply.failure
    return None
