"""Request and response bodies. A body is read only after authentication, and only up to its limit."""

import json
from typing import Any

from fastapi import FastAPI, Request, Response
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema
from pydantic_core import to_json

from enrich.contract import Problem
from enrich.errors import EnrichError
from enrich.rules.json_limits import check_json_size

MAX_BODY_BYTES = 64 * 1024 * 1024
_SCHEMAS = "#/components/schemas/{model}"

_documented: list[type[BaseModel]] = [Problem]


async def read_body(request: Request, limit: int = MAX_BODY_BYTES) -> bytes:
    too_large = EnrichError("too_large", f"The body may have at most {limit:,} bytes.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_large
    return bytes(body)


def parse_json(body: bytes) -> object:
    check_json_size(body)
    try:
        return json.loads(body.decode("utf-8-sig", "surrogatepass"))
    except json.JSONDecodeError as error:
        detail = f"The body is not JSON: {error.msg} at line {error.lineno}, column {error.colno}."
    except ValueError, RecursionError:
        detail = "The body is not JSON in UTF-8, or its nesting or a number exceeds the parser's limits."
    raise EnrichError("invalid_request", detail)


def build_json_response(
    content: object, status: int = 200, headers: dict[str, str] | None = None
) -> Response:
    return Response(to_json(content), status, headers, "application/json")


def document_request_body(model: type[BaseModel]) -> dict[str, Any]:
    """The OpenAPI entry of a route that reads its own body."""
    _documented.append(model)
    schema = {"$ref": _SCHEMAS.format(model=model.__name__)}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def add_request_schemas(api: FastAPI) -> None:
    generate = api.openapi

    def openapi() -> dict[str, Any]:
        if api.openapi_schema is None:
            _, extra = models_json_schema([(it, "validation") for it in _documented], ref_template=_SCHEMAS)
            generate()["components"]["schemas"].update(extra["$defs"])
        return generate()

    api.openapi = openapi  # type: ignore[method-assign]
