"""Everything that a tenant stores about one person."""

from typing import Any

from pydantic import BaseModel, Field

Rows = list[dict[str, Any]]


class AccessReport(BaseModel):
    """Apart from `identities` and `vendors`, each list holds rows as they are stored."""

    identities: list[str] = Field(description="Those that were given, and those that are linked to them.")
    is_erased: bool = Field(description="Whether a keyed hash of an identity is on the suppression list.")
    vendors: list[str] = Field(description="Those that were sent the person's data. `calls` has the dates.")
    entities: Rows = Field(description="Facts and corrections, with their sources. Times are epoch seconds.")
    history: Rows
    reviews: Rows
    ai_values: Rows
    bounces: Rows
    attribute_mentions: Rows = Field(description="Any item's attributes with one of their identifiers.")
    images: Rows
    records: Rows
    run_items: Rows
    uploaded_rows: Rows
    quarantined_events: Rows
    cached_results: Rows = Field(description="Vendors' results, without the candidates who are other people.")
    calls: Rows
