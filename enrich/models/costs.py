"""The public models of estimates, source orders and pilots."""

from decimal import Decimal
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from enrich.contract import Order
from enrich.subjects import SubjectName


class OrderChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    order: Order = Field(description="For the tenant's requests that name none.")


class SourceOrder(BaseModel):
    order: Order
    sources: list[str] = Field(description="What that comes to now. For `cheapest`, with the Basic fields.")


class RowCounts(BaseModel):
    """The last five add up to `total`."""

    total: int
    invalid: int
    duplicates: int = Field(description="Rows that repeat an earlier row's identity.")
    stored: int = Field(description="Rows whose requested fields are all stored or given.")
    cached: int = Field(description="Rows that need no call: the answers are cached, or no source can help.")
    to_look_up: int


class InvalidRow(BaseModel):
    position: int = Field(description="From 0.")
    ref: str | None
    error: str


class CostRange(BaseModel):
    """For the whole list, whatever the caps."""

    least_usd: Decimal
    expected_usd: Decimal
    greatest_usd: Decimal


class FieldCost(BaseModel):
    field: str
    adds_usd: Decimal = Field(
        description="The expected cost of the calls that no other requested field needs."
    )


class VendorEstimate(BaseModel):
    vendor: str
    questions: int = Field(description="Expected, like the cost and the time.")
    expected_usd: Decimal
    seconds: int = Field(description="The wait that its rate limit imposes.")
    observed_answers: int = Field(description="What its hit rate rests on. With 0 the rate is assumed.")
    balance_usd: Decimal | None = Field(description="Null if the vendor does not tell.")


class Saving(BaseModel):
    sources: list[str]
    expected_usd: Decimal
    saves_usd: Decimal


class Notice(BaseModel):
    code: Literal[
        "no_history",
        "little_history",
        "run_cap",
        "monthly_cap",
        "balance",
        "key_refused",
        "deadline",
        "no_key",
        "namesakes",
    ]
    detail: str


class Estimate(BaseModel):
    subject: SubjectName
    fields: list[str]
    sources: list[str] = Field(description="In the order of the run, without those that have no key.")
    rows: RowCounts
    invalid_rows: list[InvalidRow] = Field(description="The first 20.")
    cost: CostRange
    field_costs: list[FieldCost] = Field(description="One for each of `fields`.")
    basis: Literal["observed", "partly_observed", "assumed"] = Field(description="Of the hit rates.")
    seconds: int = Field(description="The wait that the rate limits impose on the expected calls.")
    yearly_upkeep_usd: Decimal = Field(
        description="To refresh each field that is not `known` as its tier's window ends."
    )
    max_cost_usd: Decimal
    monthly_left_usd: Decimal
    vendors: list[VendorEstimate]
    cheapest: Saving | None = Field(description="The same request with `cheapest`. Null if it has that.")
    notices: list[Notice]


class PilotArm(BaseModel):
    """One order's result on a pilot's sample, as if it had been the only one to run."""

    name: str
    sources: list[str]
    coverage: float | None = Field(description="The share of the wanted fields that it filled.")
    accepted_fields: int
    cost_usd: Decimal
    cost_per_field_usd: Decimal | None
    rejection_rate: float | None = Field(description="Of its answers: offered, but not the entity asked for.")
    failed_calls: int
    median_latency_s: float | None = Field(description="Per row: the time that its vendors took to answer.")
    p95_latency_s: float | None
    guesses_names: bool = Field(description="It may settle a bare name with no check for namesakes.")


class Pilot(BaseModel):
    subject: SubjectName
    fields: list[str]
    sampled: int
    compared: int = Field(description="The rows that every arm finished within the budget.")
    budget_usd: Decimal
    cost_usd: Decimal
    arms: list[PilotArm]
    recommended: SourceOrder | None = Field(description="Null if no arm filled a field.")
    runs: list[str]


class Accuracy(BaseModel):
    source: str
    right: int
    wrong: int
    unmarked: int
    accuracy: float | None
    interval: tuple[float, float] | None = Field(description="Wilson's, at 95%.")
