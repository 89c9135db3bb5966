"""Reporting addresses that bounced."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from enrich.contract import MAX_INPUT_LENGTH

MAX_BOUNCES_PER_CALL = 10_000


class BounceRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    addresses: list[Annotated[str, Field(max_length=MAX_INPUT_LENGTH)]] = Field(
        min_length=1, max_length=MAX_BOUNCES_PER_CALL, description="Hard bounces only: a report is permanent."
    )


class BounceReceipt(BaseModel):
    recorded: int = Field(description="The addresses that had not been reported before.")
    removed: int = Field(description="The people whose stored `work_email` was one of the addresses.")
    records_due: int = Field(description="The tracked records that the next scan takes.")
    invalid: list[int] = Field(description="The index of each entry that is not one person's address.")
