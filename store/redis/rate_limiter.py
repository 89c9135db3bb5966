"""The vendors' rate limits, shared by the whole fleet. The arithmetic is in `lua/limiter.lua`."""

import json
import math
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from redis import Redis

from config import RateLimit
from store.redis.lua_scripts import load_script

MARGIN_MS = 35
"""Added to every window, because requests do not all take equally long to reach the vendor."""
MAX_PAUSE_S = 86_400

# A shorter window frees its slots soon enough anyway. A longer one is a quota, to be spent at any speed.
_PACED_ABOVE_S, _PACED_UP_TO_S = 2, 60
_HEADROOM = 0.02
_GROUP_MS = 1000
"""A paced backfill retries after this many milliseconds' worth of slots have accumulated."""
_BURST_MS = 2500
"""Longer than `_GROUP_MS`, so that a late retry loses no slots. A longer burst would use up the headroom."""
_LINGER = 0.005
"""The fraction of a window, up to a second, that a free slot may stay idle so that it is granted with others.
"""


@dataclass(frozen=True, slots=True)
class Grant:
    slots: int
    retry_after_s: float
    """When to request the remaining slots. Zero when all were granted."""
    vendor: str = ""
    limits: tuple[RateLimit, ...] = ()
    id: str = ""
    send_in_s: float = 0
    """The slots are free only from then on. At most the `lead_s` that was given."""
    tenant: str = ""


class RateLimiter:
    def __init__(self, redis: Redis) -> None:
        self._script = load_script(redis, "limiter")

    def acquire_slots(
        self,
        vendor: str,
        limits: Sequence[RateLimit],
        count: int,
        *,
        interactive: bool,
        tenant: str = "",
        lead_s: float = 0,
    ) -> Grant:
        """Grant as many of `count` slots as every window allows now, or will within `lead_s`.

        Tenants that wait for the same vendor get equal shares of its rate, if `tenant` is given.
        `lead_s` lets the caller prepare its requests before the slots are free, so that none is idle.
        Follow it with `confirm_usage`: slots that are never confirmed stay taken for five seconds longer.
        """
        if count <= 0:
            return Grant(0, 0)
        limits, grant_id = tuple(limits), secrets.token_hex(8)
        slots, wait_ms, send_in_ms = self._run_script(
            "take", vendor, limits, tenant, grant_id, count, int(interactive), round(lead_s * 1000)
        )
        return Grant(slots, wait_ms / 1000, vendor, limits, grant_id, send_in_ms / 1000, tenant)

    def confirm_usage(self, grant: Grant, used: int) -> None:
        """Call when the requests are sent: count `used` slots from now, and release the rest."""
        if not 0 <= used <= grant.slots:
            raise ValueError(f"cannot use {used} of {grant.slots} granted slots")
        if grant.slots and grant.limits:
            self._run_script("confirm", grant.vendor, grant.limits, grant.tenant, grant.id, grant.slots, used)

    def pause(self, vendor: str, seconds: float) -> None:
        """Grant nothing for this long, or a day at most. A pause never shortens an earlier one."""
        if seconds > 0:
            self._run_script("pause", vendor, (), "", math.ceil(min(seconds, MAX_PAUSE_S) * 1000))

    def _run_script(
        self, operation: str, vendor: str, limits: tuple[RateLimit, ...], tenant: str, *args: str | int
    ) -> Any:
        keys, windows, share = _build_script_arguments(vendor, limits, tenant)
        return self._script(keys, (operation, windows, share, *args))


@lru_cache(maxsize=256)
def _build_script_arguments(
    vendor: str, limits: tuple[RateLimit, ...], tenant: str
) -> tuple[tuple[str, ...], str, str]:
    """The script's keys, windows and share. Of two limits on one window, the lower holds."""
    strictest = {limit.window_s: limit for limit in sorted(limits, reverse=True)}
    names = [
        "pause",
        "waiting",
        "tenants",
        f"tenant:{tenant}",
        *(f"{window_s}:{part}" for window_s in strictest for part in ("log", "pace")),
    ]
    keys = tuple(f"enrich:limit:{vendor}:{name}" for name in names)
    windows = [_describe_window(limit) for limit in strictest.values()]
    return keys, json.dumps(windows), json.dumps(_describe_share(limits) if tenant else {})


def _describe_share(limits: Sequence[RateLimit]) -> dict[str, float]:
    """Return the lowest rate of `limits`, which tenants share. A quota over a longer window is not a rate."""
    windows = [_describe_window(limit) for limit in limits if limit.window_s <= _PACED_UP_TO_S]
    if not windows:
        return {}
    window = min(windows, key=lambda it: it["slots"] / it["span"])
    rate = window["rate"] or window["slots"] / window["span"]
    return window | {"rate": rate, "burst_ms": _BURST_MS, "group_ms": _GROUP_MS}


def _describe_window(limit: RateLimit) -> dict[str, float]:
    span = limit.window_s * 1000 + MARGIN_MS
    is_paced = _PACED_ABOVE_S < limit.window_s <= _PACED_UP_TO_S
    headroom = round(limit.slots * _HEADROOM) if is_paced else 0
    rate = (limit.slots - headroom) / span if is_paced else 0
    return {
        "slots": limit.slots,
        "span": span,
        "linger": min(span * _LINGER, 1000),
        "headroom": headroom,
        "rate": rate,
        "group": max(1, int(rate * _GROUP_MS)),
        "burst": 1 + rate * _BURST_MS,
    }
