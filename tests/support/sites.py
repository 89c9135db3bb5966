"""Loopback web servers for the guarded fetcher to visit."""

import asyncio
import functools
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from ipaddress import ip_network

from aiohttp import web

from providers.url_fetcher import UrlFetcher

ALLOWED, BLOCKED = "127.0.0.1", "127.0.0.2"


@dataclass
class Site:
    port: int
    requests: list

    @property
    def url(self):
        return f"http://{ALLOWED}:{self.port}"


def run_in_loop(test):
    @functools.wraps(test)
    def run(*args, **kwargs):
        asyncio.run(test(*args, **kwargs))

    return run


def open_fetcher(**options):
    return aclosing(UrlFetcher([ip_network(ALLOWED)], **options))


def build_handler(body=b"", status=200, headers=None):
    async def handler(request):
        return web.Response(body=body, status=status, headers=headers)

    return handler


@asynccontextmanager
async def serve(handler, host=ALLOWED, port=0, tls=None):
    requests = []

    async def record(request):
        await request.read()
        requests.append(request)
        return await handler(request)

    runner = web.ServerRunner(web.Server(record, handler_cancellation=True), shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port, ssl_context=tls).start()
        yield Site(runner.addresses[0][1], requests)
    finally:
        await runner.cleanup()
