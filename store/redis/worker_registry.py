"""The live workers on all machines. Each registers at every heartbeat."""

import json
from dataclasses import asdict, dataclass

from redis import Redis

_KEY = "enrich:workers"
_HEARTBEAT_TIMEOUT_S = 20


@dataclass(frozen=True, slots=True)
class Worker:
    name: str
    queues: list[str]
    sources: list[str]
    """Those that it has keys for."""
    api_url: str
    flower_url: str


def register_worker(redis: Redis, worker: Worker) -> None:
    redis.hset(_KEY, worker.name, json.dumps([_get_redis_time(redis), asdict(worker)]))


def unregister_worker(redis: Redis, name: str) -> None:
    redis.hdel(_KEY, name)


def list_live_workers(redis: Redis) -> list[Worker]:
    """Return the live workers, and unregister those whose heartbeat has timed out."""
    now, workers = _get_redis_time(redis), []
    for at, worker in map(json.loads, redis.hvals(_KEY)):
        if now - at < _HEARTBEAT_TIMEOUT_S:
            workers.append(Worker(**worker))
        else:
            unregister_worker(redis, worker["name"])
    return sorted(workers, key=lambda worker: worker.name)


def _get_redis_time(redis: Redis) -> int:
    """One clock for all machines."""
    return redis.time()[0]
