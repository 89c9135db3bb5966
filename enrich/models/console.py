"""The models of the operations that the console adds: searches, spend over time and vendor status."""

from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from enrich.answers import Value
from enrich.contract import Item, ItemState
from enrich.models.report import SegmentSpend
from enrich.subjects import SubjectName

SearchText = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]


class EntityQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: SearchText = Field("", description="Without it, every entity is listed by name.")
    cursor: SearchText = ""


class EntityMatch(BaseModel):
    entity: str
    name: str
    values: dict[str, Value]


class EntityMatches(BaseModel):
    entities: list[EntityMatch]
    has_more: bool
    next_cursor: str | None = Field(description="Only for a listing. A search is narrowed instead.")


class FieldLineage(BaseModel):
    """A stored value with its origin, or the reason why the latest run that requested it found none."""

    value: Value | None = None
    source: str | None = None
    fetched_at: datetime | None = None
    is_stale: bool = False
    reason: str | None = None
    run: str | None = None


class EntityLineage(BaseModel):
    entity: str
    name: str
    subject: SubjectName
    opted_out: bool
    fields: dict[str, FieldLineage]


class ResultQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    state: ItemState | None = None
    missing_field: SearchText = Field("", description="Only rows that lack a usable value of this field.")
    text: SearchText = Field("", description="Only rows whose inputs or `ref` contain this.")
    start: int = Field(0, ge=0, lt=2**31)


class ResultRow(BaseModel):
    position: int
    inputs: dict[str, str]
    item: Item


class ResultPage(BaseModel):
    rows: list[ResultRow]
    next_start: int | None


class MonthSpend(BaseModel):
    month: date
    monthly_cap_usd: Decimal
    cost_usd: Decimal
    uncertain_usd: Decimal
    vendors: dict[str, Decimal] = Field(description="Most expensive first.")
    days: dict[date, dict[str, Decimal]] = Field(description="Every day of the month, by vendor.")
    months: dict[date, Decimal] = Field(description="The last twelve, with allocations to open runs.")


class SpendBreakdown(BaseModel):
    saved_usd: Decimal
    fields: dict[str, Decimal] = Field(description="Most expensive first. It covers the rows that are kept.")
    segments: list[SegmentSpend]


class VendorStatus(BaseModel):
    name: str
    key_variable: str | None = Field(description="Null if the vendor needs no key.")
    sources: list[str]
    fields: list[str]
    state: Literal["ready", "no_key", "failing", "low_hit_rate"]
    failure: str | None = Field(description="What opened its circuit breaker.")


class VendorStatusList(BaseModel):
    vendors: list[VendorStatus]
    has_workers: bool
    flower_url: str

    @property
    def has_vendor_key(self) -> bool:
        return any(vendor.key_variable and vendor.state != "no_key" for vendor in self.vendors)
