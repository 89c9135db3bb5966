"""Stops the whole fleet from calling a vendor that is down or refuses us. See `lua/breaker.lua`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, cast

from redis import Redis

from enrich.answers import Failure
from store.redis.lua_scripts import decode_reply, load_script

BreakerState = Literal["closed", "probe", "probing", "open"]

_OPEN_BREAKERS_KEY = "enrich:breakers"


@dataclass(frozen=True, slots=True)
class BreakerStatus:
    state: BreakerState
    """`probe`: only this caller may send one request. `probing`: another caller's probe is in flight."""
    failure: Failure | None = None
    """The failure that opened the breaker, or that its last probe returned."""
    open_for_s: float = field(default=0, compare=False)
    next_probe_in_s: float = field(default=0, compare=False)


@dataclass(frozen=True, slots=True)
class OpenBreakerState:
    account: str
    failure: Failure
    since: datetime
    next_probe: datetime


class CircuitBreaker:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._script = load_script(redis, "breaker")

    def get_status(self, account: str, *, accepted_at: float) -> BreakerStatus:
        """Return the status for a run accepted at `accepted_at`.

        After `probe`, call `record_outcomes` or `abandon_probe`.
        """
        state, failure, *times_ms = map(
            decode_reply, self._script(_build_keys(account), ("gate", accepted_at * 1000))
        )
        return BreakerStatus(
            cast(BreakerState, state), cast(Failure, failure) or None, *(int(it) / 1000 for it in times_ms)
        )

    def record_outcomes(self, account: str, outcomes: Sequence[Failure | None]) -> None:
        """Count one outcome for each request, in order of arrival. None is a success."""
        if outcomes:
            self._script(
                _build_keys(account), ("record", account, *(outcome or "healthy" for outcome in outcomes))
            )

    def abandon_probe(self, account: str) -> None:
        """Pass the probe to the next caller, because this one sent nothing."""
        self._redis.hdel(_build_key(account), "probe_until")

    def list_open(self) -> list[OpenBreakerState]:
        found = []
        for account in sorted(map(decode_reply, self._redis.smembers(_OPEN_BREAKERS_KEY))):
            failure, since, next_probe = self._redis.hmget(
                _build_key(account), ["failure", "since", "next_probe"]
            )
            if failure and since and next_probe:
                found.append(
                    OpenBreakerState(
                        account,
                        cast(Failure, decode_reply(failure)),
                        _parse_time(since),
                        _parse_time(next_probe),
                    )
                )
        return found

    def reset(self, account: str) -> bool:
        """Close the breaker. False if it was not open."""
        was_open = self._redis.hexists(_build_key(account), "failure")
        self._redis.delete(_build_key(account))
        return was_open


def _build_key(account: str) -> str:
    return f"enrich:breaker:{account}"


def _build_keys(account: str) -> tuple[str, str]:
    return _build_key(account), _OPEN_BREAKERS_KEY


def _parse_time(epoch_ms: bytes | str) -> datetime:
    return datetime.fromtimestamp(float(epoch_ms) / 1000, UTC)
