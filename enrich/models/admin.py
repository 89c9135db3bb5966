"""The models of the administrative operations: tenants, keys, unknown calls, breakers and repairs."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from enrich.subjects import Scope

DEFAULT_SCOPES: tuple[Scope, ...] = ("company:enrich", "people:enrich", "people:email", "runs:read")

Name = Annotated[str, Field(max_length=100, pattern=r"^[^\x00]+$")]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid")


class TenantRequest(_Request):
    monthly_cap_usd: Decimal = Field(ge=0, le=10**9, description="A hard cap for each UTC month.")


class TenantBudget(BaseModel):
    name: str
    monthly_cap_usd: Decimal
    has_default_cap: bool
    spent_usd: Decimal = Field(description="Spent this month, or allocated to open runs.")


class TenantList(BaseModel):
    tenants: list[TenantBudget]


class WebhookSecret(BaseModel):
    secret: str


class KeyRequest(_Request):
    scopes: list[Scope] = Field(list(DEFAULT_SCOPES), min_length=1, max_length=20)
    tenant: Name | None = Field(None, description="By default, the caller's. A new tenant is created.")


class NewKey(BaseModel):
    key: str = Field(description="It cannot be read again.")


class ApiKey(BaseModel):
    id: str = Field(description="The first characters of the key, which are not secret.")
    tenant: str
    scopes: list[str]
    created_at: datetime
    revoked_at: datetime | None


class KeyList(BaseModel):
    keys: list[ApiKey]


class CallFilter(_Request):
    """Matches the calls that meet every given condition."""

    tenant: Name | None = None
    source: Name | None = None
    run: Name | None = None


class CallQuery(CallFilter):
    limit: int = Field(100, ge=1, le=10**6)


class CallSelection(CallFilter):
    ids: list[Annotated[int, Field(ge=1, lt=2**63)]] | None = None
    all: bool = Field(False, description="Must be true if no condition is given.")

    @model_validator(mode="after")
    def _check_conditions(self) -> Self:
        if self.all == bool(self.ids or self.tenant or self.source or self.run):
            raise ValueError("select calls by ids, tenant, source or run, or else give all")
        return self


class CallSettlement(CallSelection):
    billed: bool = Field(description="Whether the calls are on the vendor's invoice.")


class UnknownCall(BaseModel):
    id: int
    state: Literal["unknown", "released"]
    tenant: str
    run_id: str
    position: int
    source: str
    sent_at: datetime
    detail: str | None
    cost_usd: Decimal


class CallList(BaseModel):
    calls: list[UnknownCall]
    has_more: bool = False


class OpenBreaker(BaseModel):
    account: str
    failure: str
    since: datetime
    next_probe: datetime


class BreakerList(BaseModel):
    breakers: list[OpenBreaker]


class CacheClearRequest(_Request):
    source: Name
    since: Name | None = Field(None, description="Only results fetched from this day or time on.")
    misses_only: bool = False


class EntityReset(BaseModel):
    """The numbers of facts, aliases and cached results that were dropped."""

    entity: str
    facts: int
    aliases: int
    cached_results: int
    records: int = Field(description="The number of tracked records that are due again.")
