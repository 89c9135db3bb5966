"""Lua scripts, which make each decision in one round trip and on the one clock that the fleet shares."""

from importlib.resources import files

from redis import Redis
from redis.commands.core import Script

_CLOCK = """
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
"""


def load_script(redis: Redis, name: str) -> Script:
    """Register `lua/<name>.lua`. It finds the server's time, in milliseconds, in `now`."""
    return redis.register_script(_CLOCK + (files("store.redis") / "lua" / f"{name}.lua").read_text("utf-8"))


def decode_reply(reply: object) -> str:
    return reply.decode() if isinstance(reply, bytes) else str(reply)
