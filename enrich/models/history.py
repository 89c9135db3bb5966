"""The public models of history, changes, corrections and reviews."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from enrich.answers import Value
from enrich.contract import Timestamp
from enrich.subjects import SubjectName

MAX_PAGE_SIZE = 1000

ChangeKind = Literal["changed", "job_changed", "corrected", "correction_deleted"]
"""The kinds of history entry that the change feed has."""
EntryKind = Literal["filled", "reworded", "merged", "unmerged"] | ChangeKind
ReviewState = Literal["open", "chosen", "dismissed"]

Name = Annotated[str, Field(min_length=1, max_length=100, pattern=r"^[^\x00-\x1f]*$")]
Cursor = Annotated[str, Field(pattern=r"^[0-9]{0,18}$", description="The last `next_cursor`.")]
PageSize = Annotated[int, Field(ge=1, le=MAX_PAGE_SIZE)]


class HistoryEntry(BaseModel):
    entity: str = Field(description="The entity's ref at that time.")
    kind: EntryKind
    field: str | None
    old_value: Value | None
    new_value: Value | None
    source: str | None = Field(description="A source's name, or `correction:`, `review:` or `user:` and who.")
    run: str | None
    changed_at: Timestamp
    absorbed: str | None = Field(None, description="For a merge: the ref that `unmerge` takes.")


class EntityHistory(BaseModel):
    entity: str
    history: list[HistoryEntry] = Field(description="Oldest first.")


class ChangeQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    since: Name | None = Field(None, description="A date or an ISO time, in UTC unless it has an offset.")
    kind: ChangeKind | None = None
    field: Name | None = None
    segment: Name | None = None
    cursor: Cursor = ""
    limit: PageSize = MAX_PAGE_SIZE


class Change(BaseModel):
    id: int = Field(description="A change appears once for each tracked record of its entity, with one id.")
    entity: str
    ref: str | None = Field(description="The tracked record's ref. Null if the entity is not tracked.")
    kind: ChangeKind
    field: str
    old_value: Value | None
    new_value: Value | None
    source: str | None
    run: str | None
    changed_at: Timestamp


class ChangePage(BaseModel):
    changes: list[Change]
    next_cursor: str = Field(description="Send this as `cursor` next time, also after an empty page.")
    has_more: bool


class ChangeDelivery(BaseModel):
    """The body that a scan's or a subscription's `callback_url` receives."""

    subject: SubjectName
    run: str
    changes: list[Change]
    has_more: bool = Field(description="Another delivery follows for the same run.")


class AuthoredRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    author: Name | None = Field(None, description="Who decided this. By default, the API key's id.")


class CorrectionRequest(AuthoredRequest):
    value: Any = Field(description="The right value, or null if the field must stay empty.")


class Correction(BaseModel):
    entity: str
    field: str
    value: Value | None
    vendor_value: Value | None = Field(description="The value that returns if the correction is deleted.")
    author: str
    corrected_at: Timestamp


class CorrectionQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    cursor: str = Field("", pattern=r"^[a-z0-9_]{0,24}$", description="The last `next_cursor`.")
    limit: PageSize = Field(MAX_PAGE_SIZE, description="Entities for each page.")


class CorrectionPage(BaseModel):
    corrections: list[Correction]
    next_cursor: str | None


class UnmergeResult(BaseModel):
    entity: str = Field(description="The entity that is separate again.")
    separated_from: str


class ReviewQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    state: ReviewState = "open"
    cursor: Cursor = ""
    limit: PageSize = 100


class ReviewCandidate(BaseModel):
    id: str
    values: dict[str, Value]
    source: str


class Review(BaseModel):
    id: int
    state: ReviewState
    reason: Literal["ambiguous", "name_only"]
    entity: str = Field(description="The entity ref of the row's own identity.")
    ref: str | None = Field(description="The row's `ref` in its tracked record, or else in its run.")
    item: dict[str, str] = Field(description="The row's inputs, normalised.")
    candidates: list[ReviewCandidate]
    candidate_id: str | None = Field(description="The chosen candidate.")
    author: str | None
    run: str
    updated_at: Timestamp


class ReviewPage(BaseModel):
    reviews: list[Review]
    next_cursor: str | None


class ReviewDecision(AuthoredRequest):
    candidate_id: Name | None = Field(description="Null if none of the candidates is right.")
