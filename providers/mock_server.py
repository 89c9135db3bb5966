"""A vendor on loopback that gives scripted replies, for testing an adapter over real HTTP."""

import asyncio
import json
import socket
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from ipaddress import ip_network
from typing import Literal

from aiohttp import web
from pydantic import SecretStr

from config import VendorSettings
from providers.base import Endpoint
from providers.url_fetcher import UrlFetcher

API_KEY = "sample-key"
_HOST = "127.0.0.1"


@dataclass(frozen=True)
class Sample:
    """One HTTP reply. A body of bytes is sent as it is, and any other as JSON."""

    body: object = b""
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    fault: Literal["hang", "reset"] | None = None
    """What happens in place of a reply, once the request has been read."""


@dataclass(frozen=True)
class ReceivedRequest:
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    """Names are lowercase."""
    json: object


def _reject_dns_lookup(host: str) -> list[str]:
    raise socket.gaierror(socket.EAI_NONAME, "names are not looked up in a test")


@dataclass
class ScriptedVendor:
    samples: Sequence[Sample]
    """Given in order. The last one repeats."""
    url: str = ""
    requests: list[ReceivedRequest] = field(default_factory=list)

    @cached_property
    def outbound(self) -> UrlFetcher:
        """A guarded fetcher that may reach this server, and looks up no name."""
        return UrlFetcher([ip_network(_HOST)], lookup=_reject_dns_lookup)

    def create_endpoint[E: Endpoint](self, kind: type[E], timeout_s: float = 30) -> E:
        """Return an endpoint that calls this server at list prices, ignoring environment variables."""
        return kind(
            VendorSettings.model_construct(
                api_key=SecretStr(API_KEY),
                base_url=self.url,
                price_usd=Decimal(kind.vendor.price_usd),
                timeout_s=timeout_s,
            ),
            lambda: self.outbound,
        )

    async def handle_request(self, request: web.BaseRequest) -> web.Response:
        content = await request.read()
        sample = self.samples[min(len(self.requests), len(self.samples) - 1)]
        headers = {name.lower(): value for name, value in request.headers.items()}
        sent = json.loads(content) if content and request.content_type == "application/json" else None
        self.requests.append(
            ReceivedRequest(request.method, request.path, dict(request.query), headers, sent)
        )
        if sample.fault == "hang":
            await asyncio.Event().wait()
        if sample.fault == "reset" and request.transport:
            request.transport.abort()
        body = sample.body if isinstance(sample.body, bytes) else json.dumps(sample.body).encode()
        return web.Response(
            body=body, status=sample.status, headers={"Content-Type": "application/json", **sample.headers}
        )


@asynccontextmanager
async def serve_samples(*samples: Sample) -> AsyncIterator[ScriptedVendor]:
    vendor = ScriptedVendor(samples)
    runner = web.ServerRunner(
        web.Server(vendor.handle_request, handler_cancellation=True), shutdown_timeout=0.1
    )
    await runner.setup()
    try:
        await web.TCPSite(runner, _HOST, 0).start()
        vendor.url = f"http://{_HOST}:{runner.addresses[0][1]}"
        yield vendor
    finally:
        if "outbound" in vars(vendor):
            await vendor.outbound.aclose()
        await runner.cleanup()
