"""The result backend of processes that store results and publish chords, but never wait for a result."""

from functools import cached_property
from typing import Any, override

from celery import Celery
from celery.backends.redis import RedisBackend
from redis import Redis

from config.settings import REDIS_TIMEOUT_S
from store.redis.connection_pool import get_connection_pool


class NonSubscribingBackend(RedisBackend):
    @cached_property
    @override
    def client(self) -> Redis:
        url = self.app.conf.result_backend  # type: ignore[attr-defined]
        return Redis(connection_pool=get_connection_pool(url, REDIS_TIMEOUT_S))

    @override
    def add_pending_result(self, result: Any, *args: Any, **kwargs: Any) -> Any:
        """Celery would subscribe to every task of a published chord, on one more Redis connection."""
        return result


def disable_result_subscriptions(app: Celery) -> None:
    """Call it before the first use of `app.backend`. `AsyncResult.get` no longer works afterwards."""
    app.loader.override_backends = dict.fromkeys(("redis", "rediss"), f"{__name__}:NonSubscribingBackend")
