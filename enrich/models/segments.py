"""The public models of segments, tier windows and the yearly plan."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from enrich.contract import Preset
from enrich.subjects import SubjectName

MAX_SEGMENTS = 100


class SegmentOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    priority: int = Field(ge=1, le=1_000_000, description="1 is first.")
    preset: Preset | None = None
    fields: list[str] | None = Field(
        None, min_length=1, max_length=50, description="Without `fields` or `preset`, those of the scan."
    )
    refresh_days: int | None = Field(
        None, ge=1, le=36_500, description="The minimum interval. A tier's window applies if it is longer."
    )

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        if self.preset and self.fields:
            raise ValueError("give preset or fields, not both")
        return self


class Segment(BaseModel):
    name: str
    priority: int | None = Field(description="Null until it is set. Such a segment comes last.")
    fields: list[str] | None
    refresh_days: int | None
    planned_refresh_days: int | None = Field(description="A longer interval that the yearly plan has set.")
    record_count: int


class SegmentList(BaseModel):
    segments: list[Segment]


class TierWindowChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    days: dict[str, Annotated[float, Field(ge=0, le=36_500)] | None] = Field(
        description="By tier. Null restores the deployment's default, and an omitted tier is unchanged."
    )


class TierWindows(BaseModel):
    days: dict[str, float] = Field(description="The age at which each tier is stale.")
    default_days: dict[str, float]


class PlanRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    yearly_budget_usd: Decimal = Field(
        ge=0, le=10**9, decimal_places=6, description="A hard cap on the company and people scans together."
    )
    order: Literal["cheapest", "default"] | None = Field(
        None, description="For both scans. By default, each keeps its own."
    )


class SegmentPlan(BaseModel):
    subject: SubjectName
    segment: str | None = Field(description="Null for the records without a segment.")
    priority: int | None
    fields: list[str]
    record_count: int
    new_record_count: int
    first_fill_usd: Decimal = Field(description="The expected cost of the new records.")
    refresh_usd: Decimal = Field(description="The expected cost of refreshing at `requested_refresh_days`.")
    planned_usd: Decimal = Field(description="The part of those two that the budget covers.")
    shortfall_usd: Decimal
    unfilled_record_count: int = Field(description="New records that the budget does not cover.")
    requested_refresh_days: int
    refresh_days: int | None = Field(description="The affordable interval. Null if no refresh is affordable.")


class Plan(BaseModel):
    """Every forecast covers the time from now to `ends_at`."""

    yearly_budget_usd: Decimal
    is_applied: bool
    starts_at: datetime
    ends_at: datetime = Field(description="The budget is renewed at this time.")
    spent_usd: Decimal = Field(description="By scans since `starts_at`. An open run counts at its cap.")
    planned_usd: Decimal
    shortfall_usd: Decimal
    segments: list[SegmentPlan] = Field(description="In priority order.")
    notices: list[str]
