"""A process's connection pools, event loop and HTTP clients."""

import asyncio
import os
from collections.abc import Collection, Coroutine
from functools import cached_property
from typing import Any, TypeVar

import uvloop
from redis import Redis

from config import Settings, load_settings
from config.settings import REDIS_TIMEOUT_S
from providers.url_fetcher import UrlFetcher
from providers.vendor_client import VendorClient
from store.billing.observed_prices import ObservedPrices
from store.media import MediaStore
from store.redis.circuit_breaker import CircuitBreaker
from store.redis.connection_pool import get_connection_pool
from store.redis.rate_limiter import RateLimiter
from tasks.database_runtime import DatabaseRuntime
from tasks.source_catalog import Catalog

T = TypeVar("T")

_SOCKET_POLL_S = 0.001


class Runtime(DatabaseRuntime):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        _, redis_url = settings.server_urls
        self.catalog = Catalog(settings, lambda: self.url_fetcher)
        self.callable_sources: Collection[str] = self.catalog.with_keys.keys()
        """Those that the workers have keys for, as far as this process knows."""
        self.redis = Redis(connection_pool=get_connection_pool(redis_url, REDIS_TIMEOUT_S))
        self.limiter = RateLimiter(self.redis)
        self.breaker = CircuitBreaker(self.redis)
        endpoints = [source.endpoint for source in self.catalog.registered.values()]
        self.prices = ObservedPrices(self.db, {endpoint.name: endpoint.price for endpoint in endpoints})

    @cached_property
    def media(self) -> MediaStore:
        return MediaStore(self.settings.media_location)

    @cached_property
    def http(self) -> VendorClient:
        """The client for vendors. Like `url_fetcher`, it works only inside `run_coroutine`."""
        return VendorClient()

    @cached_property
    def url_fetcher(self) -> UrlFetcher:
        """For URLs that vendors and callers name."""
        return UrlFetcher(self.settings.outbound_allow, proxy_url=self.settings.outbound_proxy)

    @cached_property
    def _runner(self) -> asyncio.Runner:
        return asyncio.Runner(loop_factory=uvloop.new_event_loop)

    def run_coroutine(self, work: Coroutine[Any, Any, T]) -> T:
        """Run `work` on this process's event loop, which keeps its connections open between tasks."""
        loop = self._runner.get_loop()
        # The stopped loop missed servers closing connections, and a call on such a one would be `unknown`.
        loop.run_until_complete(asyncio.sleep(_SOCKET_POLL_S))
        return loop.run_until_complete(work)

    def close(self) -> None:
        for name in ("http", "url_fetcher"):
            if name in vars(self):
                self.run_coroutine(vars(self).pop(name).aclose())
        self._runner.close()
        self.redis.connection_pool.disconnect(inuse_connections=False)
        super().close()


_runtimes: dict[int, Runtime] = {}


def get_runtime() -> Runtime:
    """Return this process's runtime. A forked child must not share its parent's connections."""
    if os.getpid() not in _runtimes:
        _runtimes[os.getpid()] = Runtime(load_settings())
    return _runtimes[os.getpid()]
