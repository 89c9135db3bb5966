"""The contract for AI fields: their definitions, trials, and similar entities."""

import re
from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from enrich.answers import Value
from enrich.contract import Timestamp
from enrich.subjects import SubjectName

AI_PREFIX = "ai."
ATTRIBUTE_PREFIX = "attributes."
AI_FIELD_NAME = re.compile(r"ai\.[a-z][a-z0-9_]{0,39}")

AiKind = Literal["label", "text", "number", "boolean", "embedding"]

_STORABLE = r"^[^\x00]*$"
_LabelName = Annotated[str, Field(min_length=1, max_length=100, pattern=_STORABLE)]
_LabelDescription = Annotated[str, Field(max_length=500, pattern=_STORABLE)]


class AiFieldDefinition(BaseModel):
    model_config = ConfigDict(extra="forbid")

    kind: AiKind
    inputs: list[Annotated[str, Field(max_length=100, pattern=_STORABLE)]] = Field(
        min_length=1, max_length=20, description="Fields such as `description`, or `attributes.<name>`."
    )
    instructions: str | None = Field(None, max_length=4000, pattern=_STORABLE)
    labels: dict[_LabelName, _LabelDescription] | None = Field(
        None, min_length=1, max_length=200, description="For a label: each name with its description."
    )

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if (self.kind == "label") != (self.labels is not None):
            raise ValueError("labels is required for kind 'label', and is not allowed for any other kind")
        return self

    @property
    def has_attribute_inputs(self) -> bool:
        """Such a value belongs to an item or a record, and not to the shared entity."""
        return any(name.startswith(ATTRIBUTE_PREFIX) for name in self.inputs)


class AiField(AiFieldDefinition):
    model_config = ConfigDict(extra="ignore")

    subject: SubjectName
    name: str = Field(description="Request it as `ai.<name>`.")
    updated_at: Timestamp


class AiFieldList(BaseModel):
    ai_fields: list[AiField]


class SimilarEntity(BaseModel):
    entity: str
    score: float = Field(description="Cosine similarity, from -1 to 1.")
    name: str | None = None


class SimilarEntities(BaseModel):
    items: list[SimilarEntity]


class TrialRow(BaseModel):
    position: int
    ref: str | None
    state: str
    reason: str | None
    value: Value | None
    expected: str | None
    is_correct: bool | None


class AiTrial(BaseModel):
    """An AI field's results on a sample of a list."""

    run: str
    rows: list[TrialRow]
    cost_usd: Decimal = Field(description="What the sample cost, including its inputs.")
    list_size: int
    list_model_usd: Decimal | None = Field(description="The sample's model cost, scaled to the whole list.")
    remaining_usd: Decimal = Field(description="The estimate for the rest of the list, including its inputs.")
    accuracy: float | None = Field(description="Among the rows that have an expected value.")
