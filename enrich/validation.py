"""Validates input against a model, and converts pydantic's errors to `EnrichError`."""

import re

from pydantic import BaseModel, ValidationError

from enrich.errors import EnrichError

type Unvalidated[M: BaseModel] = object
"""An instance of `M`, or JSON data that the function passes to `parse_model` after its scope check."""

UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
"""The characters that Postgres or UTF-8 cannot represent."""

_MAX_PROBLEMS = 5


def describe_error(error: ValidationError) -> str:
    """Name each problem and its location. Values are omitted because they may be personal or very large."""
    problems = []
    for problem in error.errors(include_input=False)[:_MAX_PROBLEMS]:
        location = UNSTORABLE.sub("?", ".".join(str(part)[:40] for part in problem["loc"]))
        message = "unknown key" if problem["type"] == "extra_forbidden" else problem["msg"]
        problems.append(f"{location}: {message}".removeprefix(": ").replace("Value error, ", ""))
    return "; ".join(problems)


def parse_model[M: BaseModel](model: type[M], body: object) -> M:
    """Raise `EnrichError` with the code `invalid_request` if `body` is not a valid `model`."""
    try:
        return model.model_validate(body)
    except ValidationError as error:
        raise EnrichError("invalid_request", describe_error(error)) from None
