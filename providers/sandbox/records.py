"""The logs and the bill of a sandbox account. Times are Unix times."""

from collections import Counter, deque
from collections.abc import Iterable
from typing import NamedTuple

from providers.sandbox.options import FaultKind, Service


class Request(NamedTuple):
    vendor: Service
    endpoint: str
    at: float
    status: int
    """The status of the reply, before a fault broke it. 0 while a blocking call is still open."""
    slots: int
    """What it counts against the vendor's rate limit."""
    throttled: bool
    fault: FaultKind | None
    questions: list[str]
    """Its lookups, charged or not. Empty for a poll and for a refused request."""
    entities: list[str]
    """The `key` of each company or person that it was truly about."""


class Charge(NamedTuple):
    vendor: Service
    endpoint: str
    at: float
    """When the request arrived, also for a job that was charged later."""
    question: str
    entity: str | None
    """The `key` of the company or person that the lookup was about."""
    micros: int


class Callback(NamedTuple):
    url: str
    at: float
    batch_id: str
    batch_status: str
    status: int | None
    """The receiver's HTTP status. None if it did not respond, or is not on loopback."""


class Tally(NamedTuple):
    requests: int
    charges: int
    micros: int
    callbacks: int
    held: int
    """Responses, jobs and callbacks that now wait for a release."""


class Bill(NamedTuple):
    charges: list[Charge]

    @property
    def micros(self) -> int:
        return sum(charge.micros for charge in self.charges)

    @property
    def by_vendor(self) -> dict[Service, int]:
        totals: Counter[Service] = Counter()
        for charge in self.charges:
            totals[charge.vendor] += charge.micros
        return dict(totals)

    @property
    def bought_twice(self) -> list[Charge]:
        """Charges for a lookup that the same endpoint had already charged."""
        return _find_repeats(self.charges, "question")

    @property
    def entities_bought_twice(self) -> list[Charge]:
        """Charges for an entity that the same endpoint had already charged, by any input."""
        return _find_repeats((charge for charge in self.charges if charge.entity), "entity")


def _find_repeats(charges: Iterable[Charge], field: str) -> list[Charge]:
    seen, repeats = set(), []
    for charge in charges:
        key = (charge.vendor, charge.endpoint, getattr(charge, field))
        if key in seen:
            repeats.append(charge)
        seen.add(key)
    return repeats


def peak_slots(requests: Iterable[Request], window_s: float) -> int:
    """Return the most slots requested in any window of `window_s`, including throttled requests."""
    window: deque[Request] = deque()
    used = peak = 0
    for request in sorted(requests, key=lambda request: request.at):
        window.append(request)
        used += request.slots
        while window[0].at <= request.at - window_s:
            used -= window.popleft().slots
        peak = max(peak, used)
    return peak
