"""The contract for reading an entity, and for erasing a person."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, RootModel

from enrich.answers import Value
from enrich.contract import CompanyItem, PersonItem, Timestamp
from enrich.subjects import SubjectName


class Tier(BaseModel):
    state: Literal["current", "stale"]
    verified_at: Timestamp


class Entity(BaseModel):
    entity: str = Field(description="Today's ref. After a merge it differs from the one that was asked for.")
    subject: SubjectName
    values: dict[str, Value]
    sources: dict[str, str]
    freshness: dict[str, Tier]
    opted_out: bool


class CompanyIdentity(RootModel[CompanyItem]):
    pass


class PersonIdentity(RootModel[PersonItem]):
    pass


class PersonRequest(BaseModel):
    """Give the person's entity ref, their identity, or both."""

    model_config = ConfigDict(extra="forbid")

    entity: str | None = Field(None, pattern=r"^per_[0-9a-f]{20}$")
    person: PersonItem | None = None


class ErasureRequest(PersonRequest):
    """Give the person's entity ref, their identity, or both. Every identity that is given is blocked."""

    dry_run: bool = Field(False, description="Return the same result, and change nothing.")


class Erasure(BaseModel):
    identities: int = Field(description="How many identities are blocked from now on.")
    runs: int = Field(description="How many runs held the person.")
    records: int
    images: int
    vendors: list[str] = Field(
        description="Those that were sent the person's data. Ask them to erase it too."
    )
