"""The public models of an export of stored entities."""

from pydantic import BaseModel, Field

from enrich.answers import Value
from enrich.contract import Timestamp

MAX_EXPORT_PAGE = 1000


class ExportedValue(BaseModel):
    value: Value | None = Field(description="Null if a correction keeps the field empty.")
    source: str = Field(description="A source, `correction:<author>` or `model:<name>`.")
    fetched_at: Timestamp = Field(description="When the source last gave or confirmed the value.")
    unverified_reason: str | None = Field(None, description="Set if a run shows the value as `unverified`.")


class ExportedEntity(BaseModel):
    entity: str
    aliases: list[str] = Field(description="The other refs of this entity, which earlier results may have.")
    identifiers: dict[str, str] = Field(description="Those that a source confirmed.")
    updated_at: Timestamp
    fields: dict[str, ExportedValue]


class ExportPage(BaseModel):
    field_names: list[str] = Field(description="Every field that the entities can have, in display order.")
    entities: list[ExportedEntity]
    next_cursor: str | None
