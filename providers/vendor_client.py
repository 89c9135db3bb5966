"""The httpx client for vendor requests."""

import asyncio
import logging
from contextvars import ContextVar
from typing import override
from urllib.request import proxy_bypass

import aiohttp
import httpx
from httpx_aiohttp import AiohttpTransport

from config.network import get_https_proxy, load_tls_context

KEEP_ALIVE_S = 4
"""Many servers close an idle connection after 5 s, and a request that races with the close is `unknown`."""

SENT_EVENTS: ContextVar[tuple[asyncio.Event, ...]] = ContextVar("sent_events", default=())
"""Events to set when a request of the current asyncio task has a connection and starts to write."""


class VendorClient(httpx.AsyncClient):
    """If its event loop was stopped, let the loop poll the sockets first, to discard the closed ones."""

    def __init__(self) -> None:
        # httpx logs each URL, and a URL can contain an email address.
        logging.getLogger("httpx").setLevel(logging.WARNING)
        super().__init__(transport=_VendorTransport())

    @property  # type: ignore[misc]
    @override
    def cookies(self) -> httpx.Cookies:
        return _NO_COOKIES


class _IgnoredCookies(httpx.Cookies):
    @override
    def extract_cookies(self, response: httpx.Response) -> None:
        """No vendor needs a cookie, and looking for one takes a tenth of a request's CPU time."""


_NO_COOKIES = _IgnoredCookies()


class _VendorTransport(httpx.AsyncBaseTransport):
    """Sends through aiohttp: httpx's own pool takes over 20 times the CPU at 100 concurrent requests.

    Only https URLs use `HTTPS_PROXY`, so a proxy never sees an API key, or a request to the sandbox.
    """

    def __init__(self) -> None:
        tls, proxy_url, tracing = load_tls_context(), get_https_proxy(), aiohttp.TraceConfig()
        tracing.on_request_headers_sent.append(_set_sent_events)
        session = aiohttp.ClientSession(
            # No limit, because a request that waited for a connection would spend its timeout unsent.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=KEEP_ALIVE_S, ssl=tls),
            cookie_jar=aiohttp.DummyCookieJar(),
            middlewares=(_prevent_resend,),
            trace_configs=[tracing],
        )
        self._direct = AiohttpTransport(tls, client=session)
        self._proxied = proxy_url and AiohttpTransport(tls, client=session, proxy=httpx.Proxy(proxy_url))

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        if self._proxied and request.url.scheme == "https" and not proxy_bypass(request.url.netloc.decode()):
            return await self._proxied.handle_async_request(request)
        return await self._direct.handle_async_request(request)

    async def aclose(self) -> None:
        await self._direct.aclose()


async def _set_sent_events(*_: object) -> None:
    for event in SENT_EVENTS.get():
        event.set()


async def _prevent_resend(
    request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """aiohttp repeats a GET after these two errors, though the vendor may have billed the first."""
    try:
        return await handler(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise aiohttp.ClientConnectionError("connection failed") from error
