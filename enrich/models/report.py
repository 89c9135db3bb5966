"""The public models of spend reports, for a run or a period."""

from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from pydantic import BaseModel, Field

_CREDITS = "The cost in the vendor's unit of billing, at the price that is configured now."


class VendorSpend(BaseModel):
    vendor: str
    calls: int = Field(description="Questions sent, free ones included.")
    cost_usd: Decimal
    uncertain_usd: Decimal
    credits: Decimal | None = Field(None, description=_CREDITS)


class _Spend(BaseModel):
    calls: int
    cost_usd: Decimal
    uncertain_usd: Decimal


class MonthSpend(_Spend):
    month: str = Field(description="In UTC, as in 2027-01.")


class SegmentSpend(_Spend):
    subject: str | None
    segment: str | None = Field(
        description="The record's segment when its run started. Null for any other call."
    )


class SpendRow(MonthSpend, SegmentSpend):
    vendor: str
    credits: Decimal | None = Field(description=_CREDITS)


class SpendSummary(BaseModel):
    """The ledger's totals. They include the runs whose rows are no longer kept."""

    cost_usd: Decimal
    months: list[MonthSpend]
    segments: list[SegmentSpend]
    rows: list[SpendRow] = Field(description="One for each month, segment and vendor.")


class SourceFunnel(BaseModel):
    """Counts of a source's lookups for distinct rows, both paid and cached."""

    source: str
    asked: int
    accepted: int
    no_match: int
    wrong_entity: int = Field(description="Rejected because the answer could not be tied to the entity.")
    unusable: int = Field(description="Ambiguous, opted out, or rejected for another flaw.")
    failed: int
    cached: int
    fields: int = Field(description="Values that it supplied.")
    no_match_rate: float | None = Field(description="Of its answers. A failure is no answer.")
    wrong_entity_rate: float | None
    cost_usd: Decimal = Field(description="From the ledger, so also for runs without rows.")
    saved_usd: Decimal


class FieldYield(BaseModel):
    field: str
    requested: int = Field(description="For distinct rows.")
    usable: int
    accepted: int = Field(description="Filled or refreshed by these runs, and usable.")
    cost_usd: Decimal
    cost_per_accepted_usd: Decimal | None


class Report(BaseModel):
    run: str | None
    since: datetime | None
    until: datetime | None = Field(description="The first moment that is left out.")
    runs: int
    rows: int
    duplicates: int
    counts: dict[str, int] = Field(description="Rows by state.")

    cost_usd: Decimal = Field(description="The ledger's total.")
    uncertain_usd: Decimal = Field(description="The part of `cost_usd` that may not have been billed.")
    pruned_usd: Decimal = Field(description="The part spent by runs whose rows are no longer kept.")
    earlier_usd: Decimal = Field(description="The part spent by runs that started before the period.")
    later_usd: Decimal = Field(description="What the period's runs spent after it. Not in `cost_usd`.")
    saved_usd: Decimal = Field(description="What the reused answers cost when they were bought.")

    accepted_fields: int
    cost_per_accepted_field_usd: Decimal | None
    usable_emails: int
    cost_per_usable_email_usd: Decimal | None
    answers: int
    cached_answers: int
    cache_reuse_rate: float | None
    stored_fields: int = Field(description="Values served from the store, with no answer read.")
    no_match_rate: float | None
    wrong_entity_rate: float | None

    vendors: list[VendorSpend]
    months: list[MonthSpend] = []
    segments: list[SegmentSpend] = []
    sources: list[SourceFunnel]
    fields: list[FieldYield]
    reasons: dict[str, int] = Field(description="Why fields of distinct rows are unresolved.")
    notes: list[str] = Field(description="What the figures leave out.")


class FieldRow(NamedTuple):
    """One field of one row, as text. These are the columns of the CSV."""

    run: str = ""
    row: str = ""
    ref: str = ""
    input: str = ""
    entity: str = ""
    field: str = ""
    state: str = ""
    result: str = ""
    source: str = ""
    source_date: str = ""
    source_order: str = ""
    tried: str = ""
    acceptance_rule: str = ""
    cache_decision: str = ""
    verification: str = ""
    cost_usd: str = "0.00"
    saved_usd: str = "0.00"
    reason: str = ""
    retry: str = ""
    retry_not_before: str = ""
