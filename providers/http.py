"""The one way that a request is sent to a vendor.

What matters most here is whether a failed request can have been billed: only one that never had a
connection is known to be free.
"""

import asyncio
import json
import random
from collections.abc import Collection, Mapping
from contextlib import aclosing
from importlib.metadata import version
from typing import NamedTuple

import aiohttp
import httpx
from aiohttp.http import HttpProcessingError
from pydantic_core import to_json

from config import VendorSettings
from providers.base import Reply
from providers.response_body import BodyDecodingError, read_body
from providers.vendor_client import SENT_EVENTS, VendorClient

MAX_REPLY_BYTES = 8 * 1024 * 1024
MAX_ATTEMPTS = 3
RETRY_PAUSE_S = 0.1
CONNECT_TIMEOUT_S = 5

_HEADERS = {
    "User-Agent": f"enrich-fleet/{version('enrich-fleet')}",
    "Accept": "application/json",
    "Accept-Encoding": "gzip",
}
# httpx-aiohttp converts only some of aiohttp's errors.
_REQUEST_ERRORS = (httpx.HTTPError, aiohttp.ClientError, HttpProcessingError, OSError, ValueError)
_NEVER_CONNECTED = Reply(failure="unavailable", detail="no_connection")


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    """Looked up in any case."""
    body: Mapping[str, object] | None
    """None unless the vendor sent a JSON object of a size that we read."""


def api_key(settings: VendorSettings) -> str:
    return settings.api_key.get_secret_value() if settings.api_key else ""


async def send(
    http: VendorClient,
    settings: VendorSettings,
    path: str,
    *,
    headers: Mapping[str, str],
    params: Mapping[str, str] | None = None,
    body: Mapping[str, object] | None = None,
    form: Mapping[str, str] | None = None,
    unbilled_statuses: Collection[int] = (),
) -> Response | Reply:
    """POST `body` as JSON or `form` as a form, or else GET. Return any response, or the failure.

    It returns within `settings.timeout_s`. It retries only when no connection was made, or after a status
    in `unbilled_statuses`, which the vendor must document as neither processed nor charged.
    """
    loop = asyncio.get_running_loop()
    deadline = loop.time() + settings.timeout_s
    content_type = {} if body is None else {"Content-Type": "application/json"}
    try:
        if not all(text.isascii() and text.isprintable() for header in headers.items() for text in header):
            raise ValueError("a header contains a character that is not printable ASCII")
        request_headers = httpx.Headers(_HEADERS | content_type)
        request_headers.update(headers)
        request = httpx.Request(
            "GET" if body is None and form is None else "POST",
            settings.base_url + path,
            params=params or None,
            headers=request_headers,
            content=None if body is None else to_json(body, inf_nan_mode="null"),
            data=form,
            extensions={"timeout": {"connect": min(CONNECT_TIMEOUT_S, settings.timeout_s / 4)}},
        )
    except httpx.InvalidURL, ValueError:
        return Reply(failure="unavailable", detail="unsendable", this_question_only=True)
    # A later retry would be likely to time out, which turns a free failure into an unknown one.
    retry_deadline = deadline - settings.timeout_s / 2
    result = await _send_once(http, request, deadline)
    for retry_index in range(MAX_ATTEMPTS - 1):  # Tenacity would add a fifth to a request's CPU time.
        if not _is_unbilled(result, unbilled_statuses):
            break
        pause_s = random.uniform(0, RETRY_PAUSE_S * 2**retry_index)
        if loop.time() + pause_s >= retry_deadline:
            break
        await asyncio.sleep(pause_s)
        result = await _send_once(http, request, deadline)
    return result


def _is_unbilled(result: Response | Reply, unbilled_statuses: Collection[int]) -> bool:
    return result.status in unbilled_statuses if isinstance(result, Response) else result is _NEVER_CONNECTED


async def _send_once(http: VendorClient, request: httpx.Request, deadline: float) -> Response | Reply:
    sent = asyncio.Event()
    try:
        with SENT_EVENTS.set((*SENT_EVENTS.get(), sent)):
            async with (
                asyncio.timeout_at(deadline),
                aclosing(await http.send(request, stream=True)) as response,
            ):
                content = await read_body(response.aiter_raw(), response.headers, MAX_REPLY_BYTES)
    except BodyDecodingError:
        content = b""
    except _REQUEST_ERRORS as error:
        if not sent.is_set():
            return _NEVER_CONNECTED
        return Reply(
            failure="unknown", detail="timeout" if isinstance(error, TimeoutError) else "connection_lost"
        )
    body = json_object(content) if len(content) <= MAX_REPLY_BYTES else None
    return Response(response.status_code, response.headers, body)


def json_object(content: bytes) -> Mapping[str, object] | None:
    try:
        parsed = json.loads(content)
    except ValueError, RecursionError:
        return None
    return parsed if isinstance(parsed, dict) else None
