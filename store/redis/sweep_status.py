"""The time of the fleet's last sweep, and the sources that its workers have keys for."""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass

from redis import Redis

_KEY = "enrich:pulse"
_TTL_S = 7 * 86_400


@dataclass(frozen=True, slots=True)
class SweepStatus:
    at: float
    sources: list[str]

    @property
    def age_s(self) -> float:
        return time.time() - self.at


def record_sweep(redis: Redis, sources: Iterable[str]) -> None:
    redis.set(_KEY, json.dumps({"at": time.time(), "sources": list(sources)}), ex=_TTL_S)


def get_last_sweep(redis: Redis) -> SweepStatus | None:
    stored = redis.get(_KEY)
    return SweepStatus(**json.loads(stored)) if stored else None


def clear_status(redis: Redis) -> None:
    redis.delete(_KEY)
