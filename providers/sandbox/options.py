"""What can be set: the population, each vendor's behaviour, and faults."""

from decimal import Decimal
from typing import Annotated, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, model_validator

Vendor = Literal[
    "explorium",
    "exa",
    "parallel",
    "hunter",
    "fullenrich",
    "apollo",
    "prospeo",
    "millionverifier",
    "zerobounce",
]
Service = Literal[Vendor, "media", "website", "ai"]
"""A vendor, the host of logos and avatars, that of companies' home pages, or the model server."""
Held = Literal["responses", "jobs", "callbacks"]
CallbackMode = Literal["normal", "early", "twice", "never", "stale_after", "mixed"]
FaultKind = Literal[
    "bad_key", "no_credits", "throttled", "error_500", "error_503", "html_error",
    "html_200", "malformed_200", "renamed_keys", "huge", "hang", "reset",
    "wrong_entity", "job_fails", "missing_contacts", "invalid_contact",
    "not_found", "svg", "image_bomb", "redirect", "redirect_loop",
    "prose", "refusal", "cut_off", "unknown_label",
]  # fmt: skip

VENDORS: tuple[Vendor, ...] = get_args(Vendor)
SERVICES: tuple[Service, ...] = get_args(Service)
JOB_VENDORS: tuple[Vendor, ...] = ("parallel", "fullenrich")
MODEL_PRICES_USD = {"input": Decimal("0.40"), "output": Decimal("1.60"), "embedding": Decimal("0.02")}
"""For a million tokens."""
KEY_PREFIX = "sandbox"
MAX_COMPANIES = 1_000_000
MAX_STAFF = 1_000

ENDPOINTS: dict[Service, tuple[str, ...]] = {
    "explorium": ("match", "bulk_enrich", "credits"),
    "exa": ("search",),
    "parallel": ("create", "status", "result"),
    "hunter": ("companies/find", "people/find", "email-finder", "email-verifier", "account"),
    "fullenrich": ("submit", "result", "credits", "verify"),
    "apollo": ("organizations/enrich", "people/match", "usage"),
    "prospeo": ("enrich-person", "account-information"),
    "millionverifier": ("verify", "credits"),
    "zerobounce": ("validate", "getcredits"),
    "media": ("logo", "avatar"),
    "website": ("robots", "home"),
    "ai": ("chat", "embeddings"),
}
_FAULTS_ONLY_AT: dict[FaultKind, tuple[Service, ...]] = {
    "no_credits": (*VENDORS, "ai"),
    "prose": ("ai",),
    "refusal": ("ai",),
    "cut_off": ("ai",),
    "unknown_label": ("ai",),
    "wrong_entity": VENDORS,
    "renamed_keys": VENDORS,
    "job_fails": JOB_VENDORS,
    "missing_contacts": ("fullenrich",),
    "invalid_contact": ("fullenrich",),
    "not_found": ("media",),
    "svg": ("media",),
    "image_bomb": ("media",),
    "redirect": ("media",),
    "redirect_loop": ("media",),
}
_COVERAGE: dict[Vendor, float] = {
    "explorium": 0.75,
    "exa": 0.7,
    "parallel": 0.8,
    "hunter": 0.65,
    "fullenrich": 0.85,
    "apollo": 0.75,
    "prospeo": 0.68,
}

Share = Annotated[float, Field(ge=0, le=1)]
Seconds = Annotated[float, Field(ge=0, le=86_400)]
RateLimits = tuple[tuple[PositiveInt, Annotated[float, Field(gt=0, le=86_400)]], ...]
"""Pairs of slots and window in seconds."""


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


def check_endpoint(service: Service, endpoint: str | None) -> None:
    if endpoint is not None and endpoint not in ENDPOINTS[service]:
        raise ValueError(f"{service} has no endpoint {endpoint!r}, only {', '.join(ENDPOINTS[service])}")


class Fault(Strict):
    kind: FaultKind
    times: PositiveInt | None = None
    """The number of requests that it affects. None is unlimited."""
    share: Share = 1
    after: int = Field(0, ge=0)
    """The number of requests that succeed first."""
    endpoint: str | None = None
    retry_after_s: int = Field(1, ge=0)

    def check_service(self, service: Service) -> None:
        """Reject a fault that could never apply, because a test would pass without it."""
        check_endpoint(service, self.endpoint)
        if service not in _FAULTS_ONLY_AT.get(self.kind, SERVICES):
            raise ValueError(f"{service} cannot have the fault {self.kind!r}")


class Behaviour(Strict):
    """How one vendor treats one account."""

    latency_s: Seconds = 0
    job_s: Seconds = 0
    rate_limits: RateLimits | Literal["published"] = ()
    credits: float | None = Field(None, ge=0, le=10**9)
    """The balance in the vendor's own unit: credits, searches or runs. `None` never runs out."""
    price_factor: PositiveInt = 1
    """Multiplies every charge, and the cost that a reply reports."""
    reports_cost: bool = True
    repeats_free: bool = True
    callbacks: CallbackMode = "normal"
    callback_retry_s: Seconds = 1
    faults: tuple[Fault, ...] = ()


class PopulationOptions(Strict):
    seed: int = 0
    companies: int = Field(10_000, ge=2, le=MAX_COMPANIES)
    people: int = Field(10_000, ge=2)
    coverage: dict[Vendor, Share] = {}
    """The share of the population that each vendor has. An omitted vendor keeps its default."""
    namesakes: Share = 0.08
    gaps: Share = 0.15
    """The share of a vendor's records that lack one field."""
    quirks: Share = 0.15
    """The share of companies that vendors write in their less usual forms."""
    opted_out: Share = 0.02
    websites: Share = 0.5
    """The share of companies that have a home page."""
    bad_websites: Share = 0.2
    """The share of sites that are parked, bot-protected, redirected, disallowed or down, in equal parts."""

    def get_coverage(self, vendor: Vendor) -> float:
        return (_COVERAGE | self.coverage)[vendor]

    @model_validator(mode="after")
    def _check_people_count(self) -> Self:
        if self.people > self.companies * MAX_STAFF:
            raise ValueError(f"people: at most {MAX_STAFF} for each company")
        return self


class SandboxOptions(PopulationOptions):
    vendors: dict[Service, Behaviour] = {}
    """What every account starts with, and returns to on a reset."""

    @model_validator(mode="after")
    def _check_faults(self) -> Self:
        for service, behaviour in self.vendors.items():
            for fault in behaviour.faults:
                fault.check_service(service)
        return self
