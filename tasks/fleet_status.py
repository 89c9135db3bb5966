"""What the sweeper last reported: whether a fleet is up, and which sources its workers have keys for."""

from collections.abc import Collection
from contextlib import suppress

from redis import RedisError

from store.redis import sweep_status
from tasks.runtime import Runtime

_MAX_SOURCES_AGE_S = 30


def get_sweep_age_s(runtime: Runtime) -> float:
    """Return the seconds since the last sweep, or infinity if none is recorded."""
    last = sweep_status.get_last_sweep(runtime.redis)
    return last.age_s if last else float("inf")


def get_worker_sources(runtime: Runtime) -> Collection[str]:
    """Return the sources that the running workers have keys for, or this process's if none is running."""
    last = sweep_status.get_last_sweep(runtime.redis)
    return last.sources if last and last.age_s < _MAX_SOURCES_AGE_S else runtime.catalog.with_keys.keys()


def clear_sweep_status(runtime: Runtime) -> None:
    """Call it when a fleet stops, so that the next command does not wait for that fleet."""
    with suppress(RedisError):
        sweep_status.clear_status(runtime.redis)
