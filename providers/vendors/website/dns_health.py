"""Distinguishing a domain that does not exist from a resolver that fails for every name."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from providers.vendors.website.crawler import Visit


class DnsHealth:
    """Its evidence is the last site that responded, so it contacts no host that the user did not name."""

    def __init__(self) -> None:
        self._last_reached: Visit | None = None
        self._open_visits: set[asyncio.Future[None]] = set()
        self._probe: asyncio.Task[bool] | None = None

    @contextmanager
    def track_visit(self, visit: Visit) -> Iterator[None]:
        finished = asyncio.get_running_loop().create_future()
        self._open_visits.add(finished)
        try:
            yield
        finally:
            if visit.reached_origin:
                self._last_reached = visit
            self._open_visits.remove(finished)
            finished.set_result(None)

    async def is_healthy(self) -> bool:
        """Whether another site is reachable now. Concurrent callers share one request."""
        if self._last_reached is None and self._open_visits:
            await asyncio.wait(self._open_visits)
        if self._last_reached is None:
            return False
        if self._probe is None or self._probe.done():
            self._probe = asyncio.create_task(self._last_reached.is_reachable())
        return await asyncio.shield(self._probe)
