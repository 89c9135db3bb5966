"""What a provider module implements: a vendor, its endpoints, and the sources that read them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import ClassVar, Literal

from config import VendorSettings, load_vendor_settings
from enrich.answers import Candidate, Clues, Failure, Input
from enrich.money import to_cost_micros
from enrich.rules.fields import Field
from enrich.subjects import SubjectName
from providers.url_fetcher import UrlFetcher
from providers.vendor_client import VendorClient


@dataclass(frozen=True, slots=True)
class Reply:
    """The result of one lookup. No candidates and no failure is a miss."""

    candidates: tuple[Candidate, ...] = ()
    cost: int = 0
    """Micro-dollars billed. `unknown` counts at this or the reserved price, whichever is higher."""
    failure: Failure | Literal["opted_out"] | None = None
    detail: str | None = None
    """A short cause such as `http_503`. Never the vendor's text, a URL or an input."""
    retry_after_s: float | None = None
    this_question_only: bool = False
    """The failure says nothing about the vendor's health, so it does not count towards the breaker."""


@dataclass(frozen=True, slots=True)
class Balance:
    """The result of a free key check."""

    failure: Failure | None = None
    credits: Decimal | None = None


@dataclass(frozen=True)
class Vendor:
    name: str
    base_url: str
    rate_limit: str
    price_usd: str
    poll_interval_s: float = 5
    needs_key: bool = True
    timeout_s: float = 30
    callback_poll_interval_s: float | None = None
    """The default in place of `poll_interval_s` when callbacks are enabled and polling is only a fallback."""

    def load_settings(self, *, callbacks_enabled: bool = False) -> VendorSettings:
        return load_vendor_settings(
            self.name,
            base_url=self.base_url,
            rate_limit=self.rate_limit,
            price_usd=self.price_usd,
            poll_interval_s=(callbacks_enabled and self.callback_poll_interval_s) or self.poll_interval_s,
            timeout_s=self.timeout_s,
        )


class Endpoint(ABC):
    """One paid operation of a vendor. Its methods report every fault as a `Reply` and raise nothing."""

    vendor: ClassVar[Vendor]
    name: ClassVar[str]
    """As `vendor/operation/1`, for the cache key. Raise the version when request or parsing changes."""
    inputs: ClassVar[tuple[Input, ...]]
    """The accepted input combinations, strongest first. A lookup has the inputs of exactly one."""
    units: ClassVar[Decimal] = Decimal(1)
    """The maximum cost of one lookup, in the vendor's billing unit."""
    batch_size: ClassVar[int] = 1
    limit_counts_items: ClassVar[bool] = False
    repeats_are_free: ClassVar[bool] = False
    bills_misses: ClassVar[bool | None] = None
    """True if every lookup is billed, False if a miss is free, None if the vendor does not document it."""
    reports_cost: ClassVar[bool] = True
    """False if the vendor's replies never state what was billed."""
    sends_key_in_url: ClassVar[bool] = False
    """True if the vendor accepts the API key only as a query parameter."""
    sees_namesakes: ClassVar[bool] = False
    """True if a lookup by name returns every match rather than one."""
    fill_rates: ClassVar[Mapping[str, float]] = {}
    """By field, the share of its records that have a value, if below 1. Observed rates replace these."""

    def __init__(self, settings: VendorSettings, outbound: Callable[[], UrlFetcher] | None = None) -> None:
        self.settings, self._outbound = settings, outbound

    @property
    def outbound(self) -> UrlFetcher:
        """The guarded fetcher, for every URL that comes from an input or a response."""
        assert self._outbound is not None, "this endpoint was made without a fetcher"
        return self._outbound()

    @property
    def price(self) -> int:
        """The micro-dollars to reserve for one lookup."""
        return self.cost_of(self.units)

    def cost_of(self, units: Decimal) -> int:
        return to_cost_micros(units * self.settings.price_usd)

    async def balance(self, http: VendorClient) -> Balance | None:
        """Check the key at no cost. None when the vendor has no way to."""
        return None


class DirectEndpoint(Endpoint):
    """An endpoint that returns its results in the HTTP response."""

    @abstractmethod
    async def ask(self, http: VendorClient, questions: Sequence[Clues]) -> list[Reply]:
        """Send one request for up to `batch_size` lookups, and return one reply for each, in order."""


class PageEndpoint(DirectEndpoint):
    """Reads the public site that a lookup names, through `outbound`.

    A site's failure is not a vendor failure.
    """

    leave_alone_s: ClassVar[float] = 86_400

    def site_is_down(self, detail: str) -> Reply:
        return Reply(
            failure="unavailable", detail=detail, retry_after_s=self.leave_alone_s, this_question_only=True
        )


@dataclass(frozen=True, slots=True)
class Job:
    token: str
    """A random token of ours, committed before the submit."""
    questions: Sequence[Clues]
    vendor_job_id: str | None = None


@dataclass(frozen=True, slots=True)
class JobStatus:
    vendor_job_id: str | None = None
    replies: list[Reply] | None = None
    """One reply for each lookup once the job has ended. None while it runs, or if the poll failed."""
    retry_after_s: float | None = None
    """Set when the vendor throttled the poll."""
    error: str | None = None
    """A cause that waiting does not fix, such as `job_not_found`. If it repeats, the job ends `unknown`."""


class JobEndpoint(Endpoint):
    """An endpoint that accepts a job and returns its results later."""

    patience_s: ClassVar[float]
    """How long a submitted job may run before its outcome counts as unknown."""
    calls_back: ClassVar[bool] = False
    polls_count_towards_limit: ClassVar[bool] = False
    backfill_window: int | None = None
    """The most lookups that backfills may have open in the vendor's queue. `QUEUE_SIZE` overrides it."""

    def __init__(self, settings: VendorSettings, outbound: Callable[[], UrlFetcher] | None = None) -> None:
        super().__init__(settings, outbound)
        self.backfill_window = settings.queue_size or self.backfill_window

    @abstractmethod
    async def submit(self, http: VendorClient, job: Job, callback_url: str | None) -> str | Reply:
        """Return the vendor's job id, or the failure that applies to all of the job's lookups."""

    @abstractmethod
    async def poll(self, http: VendorClient, job: Job) -> JobStatus: ...

    def read_callback(self, job: Job, body: bytes, headers: Mapping[str, str]) -> JobStatus | None:
        """None unless the body is signed by the vendor and is about this job. Header names are lowercase."""
        return None


@dataclass(frozen=True)
class Source:
    """One step of the waterfall. Sources that share an endpoint share its paid result."""

    name: str
    subject: SubjectName
    endpoint: type[Endpoint]
    supplies: frozenset[str]
    """Exactly the fields that it can fill, and the inputs that it can give to other sources."""
    needs: frozenset[str] = field(default_factory=frozenset)
    """Inputs that this source requires, although its endpoint accepts other combinations."""
    only_on_request: bool = False
    """It runs for a requested field only, never just to feed another source."""
    declares: tuple[Field, ...] = ()
    """The fields that a plug-in adds to the registry."""
    verifies_addresses: bool = False
    """For a finder: it checks the mailboxes itself, so its `deliverable` needs no verifier."""
