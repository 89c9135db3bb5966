"""Posting a run document to a caller's `callback_url`, as the Standard Webhooks specification describes."""

import random
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import structlog
from standardwebhooks import Webhook

from providers.failures import throttled
from providers.http import Response
from providers.url_fetcher import FetchError, UrlFetcher
from store.runs.deliveries import Delivery

CALLBACK_TIMEOUT_S = 20
RETRY_DELAYS_S = (2, 5, 15, 60, 300, 1800, 7200, 18_000, 36_000, 36_000)
RETRY_JITTER = 0.2
"""Each delay is extended by up to this fraction, to spread the retries after an outage."""
_PERMANENT_ERRORS = frozenset({"http_410", "blocked_address", "bad_url"})

log = structlog.get_logger()


class CallbackResult(NamedTuple):
    error: str | None = None
    retry_in_s: float | None = None


async def post_callback(outbound: UrlFetcher, delivery: Delivery, body: bytes) -> CallbackResult:
    headers = sign_callback(delivery.message_id, delivery.secrets, body)
    try:
        response = await outbound.post(delivery.target, body, headers, timeout_s=CALLBACK_TIMEOUT_S)
    except FetchError as failure:
        error, retry_after_s = str(failure.reason), None
    else:
        if 200 <= response.status < 300:
            return CallbackResult()
        error = f"http_{response.status}"
        retry_after_s = throttled(Response(response.status, response.headers, None), 0).retry_after_s
    retry_in_s = calculate_retry_delay(error, delivery.attempts, retry_after_s)
    log.warning("callback_failed", run=delivery.run_id, reason=error, will_retry=retry_in_s is not None)
    return CallbackResult(error, retry_in_s)


def sign_callback(message_id: str, secrets: Sequence[str], body: bytes) -> dict[str, str]:
    """Return the request headers. `webhook-id` is the same on every attempt, for deduplication."""
    now = datetime.now(UTC)
    return {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(
            Webhook(secret).sign(message_id, now, body.decode()) for secret in secrets
        ),
    }


def calculate_retry_delay(error: str, attempt_count: int, retry_after_s: float | None) -> float | None:
    """Return None if there is no further attempt. `retry_after_s` can only lengthen the scheduled delay."""
    if error in _PERMANENT_ERRORS or attempt_count > len(RETRY_DELAYS_S):
        return None
    delay_s = max(RETRY_DELAYS_S[attempt_count - 1], retry_after_s or 0)
    return delay_s * random.uniform(1, 1 + RETRY_JITTER)
