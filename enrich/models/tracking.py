"""The public models of tracked records and scans."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, HttpUrl

from enrich.answers import Value
from enrich.contract import MAX_ITEMS, Order, Preset, Ref, Refresh
from enrich.subjects import SubjectName

MAX_RECORDS_PER_REQUEST = 10_000
DEFAULT_CRON = "0 */6 * * *"

RecordState = Literal["new", "complete", "incomplete", "failed", "deleted", "erased"]
RecordFieldState = Literal["current", "stale", "unverified", "corrected", "missing"]


class RecordsRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    items: list[Any] = Field(
        min_length=1,
        max_length=MAX_RECORDS_PER_REQUEST,
        description="Items as in a run. One without a `ref` is kept under its entity ref.",
    )


class RefsRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    refs: list[Ref] = Field(min_length=1, max_length=MAX_RECORDS_PER_REQUEST)


class InvalidRecord(BaseModel):
    index: int
    ref: str | None
    error: str


class Registered(BaseModel):
    written: int = Field(description="Records that are new, or have a new identity or segment.")
    unchanged: int
    invalid: list[InvalidRecord]


class Count(BaseModel):
    count: int


class RecordError(BaseModel):
    attempts: int
    reasons: dict[str, str] = Field(description="By field.")
    failed_at: datetime
    retry_at: datetime | None = Field(description="Null once the attempts are used up.")


class TrackedRecord(BaseModel):
    id: int = Field(description="Stays the same for a `ref`, and is all that an erased record has.")
    ref: str | None
    segment: str | None = None
    state: RecordState
    entity: str | None
    item: dict[str, Any] | None = Field(description="The identity that you gave, normalised.")
    values: dict[str, Value] = Field(description="All that is stored now, whichever run found it.")
    field_states: dict[str, RecordFieldState] = Field({}, description="For each stored or requested field.")
    verified_at: dict[str, datetime] = Field(
        {}, description="When a source last gave or confirmed each value."
    )
    sources: dict[str, str] = {}
    processed_at: datetime | None
    due_at: datetime | None = Field(description="From when a scan takes it.")
    run: str | None = Field(description="The live run that holds it.")
    error: RecordError | None


class RecordPage(BaseModel):
    records: list[TrackedRecord]
    next_cursor: str = Field(description="Ask with this next time, also after an empty page.")
    has_more: bool


class TriggerOptions(BaseModel):
    """The fields that a scan or a subscription requests, and its budget."""

    model_config = ConfigDict(extra="forbid")

    monthly_budget_usd: Decimal = Field(
        ge=0, le=10**9, decimal_places=6, description="A hard cap on the runs that it starts in a UTC month."
    )
    preset: Preset | None = Field(None, description="`basic` unless `fields` is given.")
    fields: list[str] | None = Field(None, min_length=1, max_length=50)
    refresh: Refresh = "stale"
    callback_url: HttpUrl | None = Field(None, description="Receives the changes of each run, signed.")

    @property
    def run_options(self) -> dict[str, Any]:
        return {"preset": self.preset, "fields": self.fields, "refresh": self.refresh}


class ScanOptions(TriggerOptions):
    cron: str = Field(DEFAULT_CRON, max_length=200, description="Five fields, in UTC.")
    size: int | None = Field(
        None,
        ge=1,
        le=MAX_ITEMS,
        description="Records per run. Without it, all due records, up to 100,000.",
    )
    order: Order | None = Field(None, description="The sources, or `cheapest`. By default, the tenant's.")

    @property
    def run_options(self) -> dict[str, Any]:
        return super().run_options | {"order": self.order}

    def with_fields(self, fields: Sequence[str] | None) -> Self:
        """Return the options for a segment that has its own `fields`."""
        return self.model_copy(update={"preset": None, "fields": list(fields)}) if fields else self


class Scan(ScanOptions):
    model_config = ConfigDict(extra="ignore")

    subject: SubjectName
    spent_usd: Decimal = Field(description="This month. An open run counts at its cap.")
    due: int = Field(description="Records that wait for it now, counted up to 100,000.")
    next_at: datetime
    last_at: datetime | None
    last_run: str | None = Field(description="The first run of its last turn, if that made one.")
    lag: str | None = Field(description="Why it is not keeping up, and how to fix that.")


class ScanList(BaseModel):
    scans: list[Scan]
