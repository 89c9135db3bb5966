"""An in-process Redis whose clock advances only through `Clock.advance`."""

import time

import fakeredis


class Clock:
    def __init__(self, monkeypatch):
        self._ms = 1_800_000_000_000
        monkeypatch.setattr(time, "time", lambda: self.now)

    @property
    def now(self):
        # Half a millisecond in, so that rounding never moves the server's reading.
        return (self._ms + 0.5) / 1000

    def advance(self, seconds):
        self._ms += round(seconds * 1000)


def create_redis(**options):
    return fakeredis.FakeRedis(server=fakeredis.FakeServer(), **options)


def assert_keys_have_prefix_and_ttl(redis):
    keys = redis.keys()
    assert keys
    assert all(key.startswith(b"enrich:") and redis.pttl(key) > 0 for key in keys)
