"""Kombu's Redis transport on a shared connection pool. Kombu's own keeps two connections for each channel."""

from typing import Any, override

from kombu.transport import TRANSPORT_ALIASES, redis
from redis import ConnectionPool

_pools: dict[int, ConnectionPool] = {}


class SharedPoolChannel(redis.Channel):
    from_transport_options = (*redis.Channel.from_transport_options, "pool_id")
    pool_id: int | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Kombu has pinged on it, and reopens it only if the channel consumes.
        self.async_pool.disconnect()

    @property
    @override
    def pool(self) -> Any:
        """The pool for every command that does not block."""
        return _pools[self.pool_id] if self.pool_id else super().pool


class SharedPoolTransport(redis.Transport):
    Channel = SharedPoolChannel


def register_pool(pool: ConnectionPool) -> int:
    """Return the `pool_id` transport option. It is an id because workers send their options as JSON."""
    # An alias keeps the URL's scheme, by which Flower recognises the broker.
    TRANSPORT_ALIASES.update(dict.fromkeys(("redis", "rediss"), f"{__name__}:SharedPoolTransport"))
    _pools[id(pool)] = pool
    return id(pool)
