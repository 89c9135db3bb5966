"""FullEnrich's signed webhooks, delivered to loopback only."""

import asyncio
import hmac
import time
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit, urlunsplit

import aiohttp
from pydantic_core import to_json

from providers.sandbox.accounts import VendorAccount
from providers.sandbox.records import Callback

_ATTEMPTS = 6
_TIMEOUT = aiohttp.ClientTimeout(total=30)


def sign_body(key: str, body: bytes) -> str:
    return hmac.new(key.encode(errors="surrogateescape"), body, "sha1").hexdigest()


def to_loopback_url(url: str) -> str | None:
    """The URL rebuilt around a literal loopback address, so that nothing is resolved. Else `None`."""
    try:
        parts = urlsplit(url)
        address = ip_address("127.0.0.1" if parts.hostname == "localhost" else parts.hostname or "")
        port = f":{parts.port}" if parts.port else ""
    except ValueError:
        return None
    host = f"[{address}]" if address.version == 6 else str(address)
    return urlunsplit(parts._replace(netloc=host + port)) if address.is_loopback else None


async def deliver_webhook(
    vendor_account: VendorAccount,
    key: str,
    url: str,
    result: dict[str, Any],
    tried: asyncio.Event | None = None,
) -> None:
    """Post a result until it is accepted, at most six times. `tried` is set after the first attempt."""
    await vendor_account.barriers["callbacks"].wait_until_open()
    body, target = to_json(result), to_loopback_url(url)
    for attempt in range(_ATTEMPTS):
        if attempt:
            await asyncio.sleep(vendor_account.behaviour.callback_retry_s)
        sent_at = time.time()
        status = await _post_webhook(target, body, key) if target else None
        vendor_account.callbacks.append(Callback(url, sent_at, result["id"], result["status"], status))
        if tried:
            tried.set()
        if target is None or (status and 200 <= status < 300):
            return


async def _post_webhook(url: str, body: bytes, key: str) -> int | None:
    headers = {"Content-Type": "application/json", "X-Signature-SHA1": sign_body(key, body)}
    try:
        async with aiohttp.request(
            "POST", url, data=body, headers=headers, timeout=_TIMEOUT, allow_redirects=False
        ) as response:
            return response.status
    except aiohttp.ClientError, TimeoutError:
        return None
