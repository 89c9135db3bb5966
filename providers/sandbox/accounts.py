"""The state of one API key: its view of the population, and its account with each vendor."""

import asyncio
import random
from collections import deque
from collections.abc import Coroutine, Mapping
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple, get_args

from providers.sandbox.dataset.account_view import AccountView
from providers.sandbox.dataset.population import Population
from providers.sandbox.options import (
    SERVICES,
    Behaviour,
    Fault,
    Held,
    RateLimits,
    SandboxOptions,
    Service,
)
from providers.sandbox.records import Callback, Charge, Request, Tally


class Window:
    def __init__(self, slots: int, length_s: float, *, calendar: bool) -> None:
        self.slots = slots
        self.length_s = length_s
        self._calendar = calendar
        self._expiries: deque[float] = deque()

    @property
    def remaining(self) -> int:
        return self.slots - len(self._expiries)

    def get_wait_s(self, slots: int, now: float) -> float:
        """How long until this many slots are free."""
        while self._expiries and self._expiries[0] <= now:
            self._expiries.popleft()
        if slots > self.slots:
            return self.length_s
        short = slots - self.remaining
        return self._expiries[short - 1] - now if short > 0 else 0

    def take_slots(self, slots: int, now: float) -> None:
        start = now - now % self.length_s if self._calendar else now
        self._expiries.extend([start + self.length_s] * slots)


def acquire_slots(windows: list[Window], slots: int, now: float) -> float:
    """Take the slots from every window, or from none and return the seconds to wait."""
    wait_s = max(window.get_wait_s(slots, now) for window in windows)
    if not wait_s:
        for window in windows:
            window.take_slots(slots, now)
    return wait_s


class ServicePlan(NamedTuple):
    unit_micros: int
    published_limits: RateLimits
    calendar_windows: bool = False


SERVICE_PLANS: dict[Service, ServicePlan] = {
    "explorium": ServicePlan(40_000, ((200, 60),)),
    "exa": ServicePlan(7_000, ((10, 1),)),
    "parallel": ServicePlan(5_000, ((2_000, 60),)),
    "hunter": ServicePlan(24_500, ((15, 1), (500, 60))),
    "fullenrich": ServicePlan(58_000, ((60, 60),), calendar_windows=True),
    "apollo": ServicePlan(26_000, ((1_000, 60),)),
    "prospeo": ServicePlan(24_500, ((5, 1), (300, 60), (2_000, 86_400))),
    "millionverifier": ServicePlan(3_900, ((160, 1),)),
    "zerobounce": ServicePlan(19_500, ((80_000, 10),)),
    "ai": ServicePlan(1_000_000, ((500, 60),)),
    "media": ServicePlan(0, ()),
    "website": ServicePlan(0, ()),
}
# What a balance endpoint shows for an account that never runs out.
_UNLIMITED_CREDITS = 10_000_000
# These faults affect a paid request, so a poll or a balance check must not consume them.
_PAID_REQUEST_FAULTS = frozenset(
    {"no_credits", "wrong_entity", "job_fails", "missing_contacts", "invalid_contact"}
)


class Barrier:
    """Blocks every task that reaches it, from `close` until `open`."""

    def __init__(self) -> None:
        self.waiting = 0
        self._endpoint: str | None = None
        self._opened: asyncio.Event | None = None

    def close(self, endpoint: str | None) -> None:
        self._endpoint = endpoint
        self._opened = self._opened or asyncio.Event()

    def open(self) -> None:
        if self._opened:
            self._opened.set()
        self._opened = None

    def is_blocking(self, endpoint: str | None = None) -> bool:
        return self._opened is not None and self._endpoint in (None, endpoint)

    async def wait_until_open(self, endpoint: str | None = None) -> None:
        if self._opened and self.is_blocking(endpoint):
            self.waiting += 1
            try:
                await self._opened.wait()
            finally:
                self.waiting -= 1


@dataclass
class _ArmedFault:
    fault: Fault
    request_count: int = 0
    injected_count: int = 0


class VendorAccount:
    """One account at one vendor."""

    def __init__(self, service: Service, behaviour: Behaviour, seed: int) -> None:
        self.service = service
        self.plan = SERVICE_PLANS[service]
        self.random = random.Random(f"{seed}/{service}")
        self.requests: list[Request] = []
        self.charges: list[Charge] = []
        self.callbacks: list[Callback] = []
        self.barriers = {held: Barrier() for held in get_args(Held)}
        self.spent_micros = 0
        self.reserved_micros = 0
        self.windows: list[Window] = []
        self.behaviour = behaviour
        self._allowance_micros = 0
        self._faults: list[_ArmedFault] = []
        self.configure(dict(behaviour))

    def configure(self, changes: Mapping[str, Any]) -> None:
        """Setting credits, limits or faults resets their state, even if the value is unchanged."""
        behaviour = Behaviour(**{**dict(self.behaviour), **changes})
        for fault in behaviour.faults:
            fault.check_service(self.service)
        self.behaviour = behaviour
        if "credits" in changes:
            credits = _UNLIMITED_CREDITS if behaviour.credits is None else behaviour.credits
            self._allowance_micros = self.spent_micros + round(credits * self.plan.unit_micros)
        if "rate_limits" in changes:
            limits = (
                self.plan.published_limits if behaviour.rate_limits == "published" else behaviour.rate_limits
            )
            self.windows = [Window(*limit, calendar=self.plan.calendar_windows) for limit in limits]
        if "faults" in changes:
            self._faults = [_ArmedFault(fault) for fault in behaviour.faults]

    def add_fault(self, fault: Fault) -> None:
        fault.check_service(self.service)
        self._faults.append(_ArmedFault(fault))

    def draw_fault(self, endpoint: str, *, paid: bool) -> Fault | None:
        """Return the first configured fault that applies to this request."""
        for armed in self._faults:
            fault = armed.fault
            if fault.endpoint not in (None, endpoint) or (fault.kind in _PAID_REQUEST_FAULTS and not paid):
                continue
            armed.request_count += 1
            if (
                armed.request_count > fault.after
                and armed.injected_count != fault.times
                and self.random.random() < fault.share
            ):
                armed.injected_count += 1
                return fault
        return None

    def get_price(self, credits: float) -> int:
        return round(credits * self.plan.unit_micros) * self.behaviour.price_factor

    def can_pay(self, micros: int) -> bool:
        committed_micros = self.spent_micros + self.reserved_micros + micros
        return self.behaviour.credits is None or committed_micros <= self._allowance_micros

    @property
    def credits_used(self) -> float:
        return self.spent_micros / self.plan.unit_micros

    @property
    def credits_left(self) -> float:
        return max(0, self._allowance_micros - self.spent_micros) / self.plan.unit_micros

    def get_counts(self) -> Tally:
        held = sum(barrier.waiting for barrier in self.barriers.values())
        return Tally(len(self.requests), len(self.charges), self.spent_micros, len(self.callbacks), held)


class Account:
    def __init__(self, token: str, options: SandboxOptions, population: Population) -> None:
        self.token = token
        self.view = AccountView(population)
        self.vendor_accounts = {
            service: VendorAccount(service, options.vendors.get(service) or Behaviour(), options.seed)
            for service in SERVICES
        }
        self.vendor_states: dict[type, Any] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def spawn_task(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run a job or a callback, which outlives the request that started it."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        for vendor_account in self.vendor_accounts.values():
            vendor_account.barriers["responses"].open()


@lru_cache(4096)
def hash_api_key(key: str) -> str:
    """Identifies an account in image URLs, which must not reveal its key."""
    return blake2b(key.encode(errors="replace"), digest_size=8).hexdigest()


class Accounts:
    def __init__(self, options: SandboxOptions, url: str) -> None:
        self.options = options
        self.url = url
        self._population = Population(options)
        self._accounts: dict[str, Account] = {}

    def get(self, token: str) -> Account:
        if token not in self._accounts:
            self._accounts[token] = Account(token, self.options, self._population)
        return self._accounts[token]

    def reset(self, token: str) -> None:
        if account := self._accounts.pop(token, None):
            account.close()

    def close(self) -> None:
        for token in list(self._accounts):
            self.reset(token)
