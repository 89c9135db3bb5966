"""One Redis connection pool for each process, shared by Enrich, Celery's broker and its result backend."""

from functools import cache

from redis import ConnectionPool

_HEALTH_CHECK_INTERVAL_S = 25
"""A connection that was idle for longer is pinged before use, since a firewall may have dropped it."""


@cache
def get_connection_pool(url: str, timeout_s: float) -> ConnectionPool:
    """The pool drops its connections in a forked child."""
    return ConnectionPool.from_url(
        url,
        socket_timeout=timeout_s,
        socket_connect_timeout=timeout_s,
        health_check_interval=_HEALTH_CHECK_INTERVAL_S,
    )
