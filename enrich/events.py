"""The public models of events and subscriptions."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from enrich.contract import Refresh
from enrich.models.tracking import TriggerOptions
from enrich.subjects import SubjectName

QUEUE = "enrich.inbox"
MAX_EVENTS_PER_REQUEST = 1000
MAX_EVENT_BYTES = 64 * 1024
MAX_SUBSCRIPTIONS = 100

ShortText = Annotated[str, Field(min_length=1, max_length=256, pattern=r"^[^\x00]*$")]


class Event(BaseModel):
    """Other keys are ignored, so a CloudEvent can be sent as it is."""

    id: Annotated[ShortText, Field(coerce_numbers_to_str=True, description="A repeated id is dropped.")]
    type: ShortText
    data: dict[str, Any]
    tenant: ShortText | None = Field(None, description="Needed on the queue. Over HTTP the key names it.")


class SubscriptionOptions(TriggerOptions):
    types: list[ShortText] = Field(
        min_length=1, max_length=50, description="Event types. `*` matches anything."
    )
    where: list[ShortText] = Field([], max_length=20, description="All must hold, as in `data.score >= 50`.")
    mapping: dict[ShortText, ShortText] = Field(
        min_length=1, max_length=20, description='A record\'s keys, as in `{"domain": "data.website"}`.'
    )
    refresh: Refresh = "missing"
    gather_s: float = Field(5, ge=0, le=3600, description="How long an event waits for a batch to fill.")


class Subscription(SubscriptionOptions):
    model_config = ConfigDict(extra="ignore")

    name: str
    subject: SubjectName
    spent_usd: Decimal = Field(description="This month. An open run counts at its cap.")
    gathered: int = Field(description="Records that wait for a run.")
    paused: str | None = Field(description="Why they get none at present.")


class SubscriptionList(BaseModel):
    subscriptions: list[Subscription]


class Refusal(BaseModel):
    index: int
    reason: str


class Receipt(BaseModel):
    accepted: int = 0
    duplicates: int = 0
    ignored: int = Field(0, description="No subscription wanted them, or they are about an erased person.")
    set_aside: list[Refusal] = []


class QuarantinedEvent(BaseModel):
    id: int
    tenant: str | None
    reason: str
    body: str | None = Field(description="Its first 64 KiB. Null if it mentions an erased person.")
    received_at: datetime


class QuarantinedEventPage(BaseModel):
    events: list[QuarantinedEvent]
    next_cursor: str | None
