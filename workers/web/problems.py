"""Every error as an RFC 9457 problem with a `code`."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from enrich.contract import Problem
from enrich.errors import EnrichError
from tasks.operations.system import DATABASE_ERRORS

MEDIA_TYPE = "application/problem+json"

PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {
        "description": text,
        "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    }
    for status, text in (("4XX", "The request was refused."), ("503", "The database cannot be reached."))
}

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "30"}, 503: {"Retry-After": "5"}}

log = structlog.get_logger()


def build_problem(status: int, code: str, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    body = Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)
    return Response(body.model_dump_json(), status, headers or _HEADERS.get(status), MEDIA_TYPE)


def register_error_handlers(api: FastAPI) -> None:
    @api.exception_handler(EnrichError)
    async def handle_enrich_error(_: Request, error: EnrichError) -> Response:
        return build_problem(error.status, error.code, error.detail)

    @api.exception_handler(RequestValidationError)
    async def handle_validation_error(_: Request, error: RequestValidationError) -> Response:
        causes = (f"{each['loc'][-1]}: {each['msg']}" for each in error.errors())
        return build_problem(422, "invalid_request", "; ".join(causes))

    @api.exception_handler(HTTPException)
    async def handle_http_error(_: Request, error: HTTPException) -> Response:
        return build_problem(
            error.status_code, HTTPStatus(error.status_code).name.lower(), error.detail, error.headers
        )

    @api.exception_handler(ClientDisconnect)
    async def handle_disconnect(_: Request, error: ClientDisconnect) -> Response:
        return build_problem(400, "invalid_request", "The body ended early.")

    async def handle_database_error(_: Request, error: Exception) -> Response:
        log.error("database_unreachable", exc_info=error)
        return build_problem(
            503, "unavailable", "The database cannot be reached. Try again with an Idempotency-Key."
        )

    for kind in DATABASE_ERRORS:
        api.add_exception_handler(kind, handle_database_error)

    @api.exception_handler(Exception)
    async def handle_internal_error(_: Request, error: Exception) -> Response:
        return build_problem(500, "internal_error", "The request failed. The service's log has the cause.")
