"""The public contract: what a caller sends, and what it gets back."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    PlainSerializer,
    SkipValidation,
    StringConstraints,
    WithJsonSchema,
    model_validator,
    with_config,
)
from typing_extensions import TypedDict

from enrich.answers import Outcome, Value
from enrich.errors import EnrichError
from enrich.money import to_cap_micros
from enrich.subjects import COMPANY, PEOPLE, Subject, SubjectName
lazy from enrich.rules.fields import select_fields  # Only the server has and uses this module.

MAX_ITEMS = 100_000
MAX_ITEMS_WITH_VALUES = 100
MAX_INPUT_LENGTH = 2048
MAX_REF_LENGTH = 256
MAX_ATTRIBUTES = 20
MAX_ATTRIBUTES_LENGTH = 8000
ATTRIBUTE_NAME_PATTERN = r"^[A-Za-z][A-Za-z0-9_]{0,39}$"

RunState = Literal["queued", "running", "waiting", "completed", "cancelled", "failed"]
ItemState = Literal["pending", "complete", "partial", "unresolved", "invalid", "cancelled"]
FieldState = Literal[
    "current",
    "known",
    "filled",
    "refreshed",
    "retained",
    "stale",
    "unverified",
    "not_found",
    "failed",
    "skipped",
    "pending",
    "cancelled",
]
Preset = Literal["basic", "standard"]
Refresh = Literal["missing", "stale"]
Order = Literal["cheapest", "default"] | Annotated[list[str], Field(min_length=1, max_length=50)]
MaxFieldCosts = Annotated[
    dict[str, Annotated[Decimal, Field(ge=0, le=10**9)]],
    Field(
        max_length=50, description="By field. A source that costs more is not called for that field alone."
    ),
]

ENDED = frozenset({"completed", "cancelled", "failed"})

Text = Annotated[str, Field(max_length=MAX_INPUT_LENGTH)] | None
Ref = Annotated[str, Field(max_length=MAX_REF_LENGTH, pattern=r"^[^\x00]*$", coerce_numbers_to_str=True)]
SegmentName = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=64, pattern=r"^[^\x00-\x1f]*$"),
    Field(coerce_numbers_to_str=True),
]


def _format_time(at: datetime) -> str:
    return at.isoformat(timespec="milliseconds").replace("+00:00", "Z")


Timestamp = Annotated[
    datetime,
    PlainSerializer(_format_time, when_used="json"),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]


def _check_attributes_length(attributes: dict[str, str | None]) -> dict[str, str | None]:
    if (length := sum(len(text or "") for text in attributes.values())) > MAX_ATTRIBUTES_LENGTH:
        raise ValueError(f"expected at most {MAX_ATTRIBUTES_LENGTH} characters in all, got {length}")
    return attributes


Attributes = Annotated[
    dict[
        Annotated[str, Field(pattern=ATTRIBUTE_NAME_PATTERN)],
        Annotated[str, Field(pattern=r"^[^\x00]*$", coerce_numbers_to_str=True)] | None,
    ],
    Field(max_length=MAX_ATTRIBUTES),
    AfterValidator(_check_attributes_length),
]


@with_config(ConfigDict(extra="forbid"))
class _Item(TypedDict, total=False):
    ref: Annotated[Ref | None, Field(description="Your own label. It comes back with the result.")]
    known: Annotated[
        list[str] | None, Field(description="Fields that you already have. They are not bought.")
    ]
    segment: Annotated[
        SegmentName | None,
        Field(description="Of a tracked record. Null removes it, and omitting it keeps it."),
    ]
    attributes: Annotated[
        Attributes | None, Field(description="Your own text, for AI fields. No data vendor receives it.")
    ]
    linkedin_url: Text


class CompanyItem(_Item, total=False):
    """A company that you know. One that cannot be used comes back `invalid`, and fails no other."""

    domain: Text
    name: Text
    country: Text


class PersonItem(_Item, total=False):
    """A person that you know. One that cannot be used comes back `invalid`, and fails no other."""

    email: Text
    full_name: Text
    first_name: Text
    last_name: Text
    company_domain: Text
    company_name: Text


class Options(BaseModel):
    """Everything in a request but its items."""

    model_config = ConfigDict(extra="forbid")
    subject: ClassVar[Subject]

    preset: Preset | None = Field(None, description="`basic` unless `fields` is given.")
    fields: list[str] | None = Field(None, min_length=1, max_length=50)
    refresh: Refresh = Field(
        "missing", description="`stale` also buys values older than their tier's window."
    )
    max_cost_usd: Decimal | None = Field(None, ge=0, le=10**9, description="A hard cap for the run.")
    max_field_cost_usd: MaxFieldCosts = {}
    deadline_s: float = Field(86_400, gt=0, le=30 * 86_400, description="Nothing is bought after this.")
    concurrency: int | None = Field(None, ge=1, le=64, description="Batches of 100 that run at once.")
    callback_url: HttpUrl | None = Field(None, description="Receives the run document when the run ends.")
    include_values: bool = Field(False, description="Put values in the run document. At most 100 items.")

    order: Order | None = Field(
        None, description="The sources to use, or `cheapest`. By default, the tenant's."
    )
    track: bool = Field(False, description="Also keep the items as tracked records, by their `ref`.")

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        if self.preset and self.fields:
            raise ValueError("give preset or fields, not both")
        return self

    @property
    def selected_fields(self) -> tuple[str, ...]:
        return select_fields(self.subject.name, self.preset, self.fields)

    def parse_max_field_costs(self) -> dict[str, int]:
        """Return `max_field_cost_usd` in micro-dollars. Raises `invalid_request` for an undeclared field."""
        if not self.max_field_cost_usd.keys() <= set(self.subject.fields):
            detail = f"max_field_cost_usd may name only {', '.join(self.subject.fields)}"
            raise EnrichError("invalid_request", detail)
        return {name: to_cap_micros(ceiling) for name, ceiling in self.max_field_cost_usd.items()}


class Request(Options):
    item_type: ClassVar[type]

    items: list[Any] = Field(min_length=1, max_length=MAX_ITEMS)

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.include_values and len(self.items) > MAX_ITEMS_WITH_VALUES:
            raise ValueError(f"include_values takes at most {MAX_ITEMS_WITH_VALUES} items")
        return self


class CompanyRequest(Request):
    subject = COMPANY
    item_type = CompanyItem

    items: list[SkipValidation[CompanyItem]] = Field(min_length=1, max_length=MAX_ITEMS)


class PeopleRequest(Request):
    subject = PEOPLE
    item_type = PersonItem

    items: list[SkipValidation[PersonItem]] = Field(min_length=1, max_length=MAX_ITEMS)


REQUESTS: dict[str, type[Request]] = {"company": CompanyRequest, "people": PeopleRequest}


class Attempt(BaseModel):
    source: str
    outcome: Outcome
    cached: bool
    fields: list[str]
    fetched_at: Timestamp | None
    cost_usd: Decimal
    saved_usd: Decimal | None = Field(None, description="What the cached answer cost when it was bought.")
    rule: str | None = Field(None, description="What tied an accepted answer to the item.")
    detail: str | None = Field(None, description="Why an answer was rejected, or a call failed.")


class Freshness(BaseModel):
    decision: Literal["current", "stale", "missing"] = Field(description="As of the run's `evaluated_at`.")
    verified_at: Timestamp | None = Field(description="The tier's stamp after the run's write.")


class Item(BaseModel):
    ref: str | None
    entity: str | None
    state: ItemState
    error: str | None = None
    values: dict[str, Value]
    field_states: dict[str, FieldState]
    reasons: dict[str, str]
    sources: dict[str, str] = Field(description="The source of each value, also of one stored earlier.")
    freshness: dict[str, Freshness]
    attempts: list[Attempt]
    cost_usd: Decimal


class ItemPage(BaseModel):
    items: list[Item]
    next_cursor: str | None


class ItemSummary(BaseModel):
    """An item in the run document. Its lists follow the order of the run's `fields` and `tiers`."""

    ref: str | None = None
    entity: str | None = None
    state: ItemState
    error: str | None = None
    field_states: list[FieldState] = []
    freshness: list[str] = []
    sources: list[str] = []
    reasons: dict[str, str] = {}
    cost_usd: Decimal
    values: dict[str, Value] | None = None
    same_values_as: int | None = Field(None, description="The index of the duplicate that holds the values.")


class RunWait(BaseModel):
    """What one or more of a run's batches are suspended for."""

    reason: str = Field(description="`outage`, `job`, `throttle`, `budget`, `shared_call` or `price_probe`.")
    source: str | None


class Run(BaseModel):
    id: str
    subject: SubjectName
    state: RunState
    stopped_by: Literal["budget", "deadline"] | None
    error: str | None = Field(description="Why the run failed: `payload_too_large`.")
    evaluated_at: Timestamp
    ended_at: Timestamp | None
    fields: list[str]
    tiers: list[str]
    counts: dict[ItemState, int]
    max_cost_usd: Decimal
    cost_usd: Decimal
    uncertain_usd: Decimal = Field(description="The part of `cost_usd` that may not have been billed.")
    waiting_for: list[RunWait] = Field([], description="Present while part of an open run is suspended.")
    items: list[ItemSummary] | None = Field(None, description="For runs of up to 100 items.")
    trimmed: dict[str, int] = Field({}, description="How many items lost each key to the 31 KiB limit.")

    @property
    def has_ended(self) -> bool:
        return self.state in ENDED


class RunPage(BaseModel):
    runs: list[Run]
    next_cursor: str | None


class Problem(BaseModel):
    """An error, as RFC 9457 describes it."""

    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str


class RetryRequest(BaseModel):
    """The refresh mode, the sources, the fields' ceilings and the concurrency are those of the first run."""

    model_config = ConfigDict(extra="forbid")

    max_cost_usd: Decimal | None = Field(None, description="The new run's own cap. By default, the first's.")
    deadline_s: float | None = Field(None, description="As for any run.")
    callback_url: HttpUrl | None = Field(None, description="The first run's is not used again.")
