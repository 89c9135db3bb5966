"""What every page passes through: the session, the body limit, the CSRF check, errors and headers."""

import hmac
import secrets
from collections.abc import Callable
from urllib.parse import urlencode

import structlog
from redis import RedisError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Message

from enrich.errors import EnrichError
from tasks.console.sessions import authenticate_session
from tasks.operations.system import DATABASE_ERRORS
from tasks.runtime import get_runtime
from workers.web.bodies import read_body
from workers.web.console.context import SIGN_IN_PATH, PageContext, get_cookie_name

type Handler = Callable[..., Response]

_MAX_FORM_BYTES = 256 * 1024
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

log = structlog.get_logger()


class PageRouter:
    def __init__(self) -> None:
        self.routes: list[Route] = []

    def add(
        self, path: str, *methods: str, is_public: bool = False, max_body_bytes: int = _MAX_FORM_BYTES
    ) -> Callable[[Handler], Handler]:
        """Register `handler(context, **path_parameters)`. A GET handler must change nothing."""

        def register(handler: Handler) -> Handler:
            async def respond(request: Request) -> Response:
                context = PageContext(
                    request, get_runtime(), request.cookies.get(get_cookie_name(request), "")
                )
                try:
                    response = await _call_handler(context, handler, is_public, max_body_bytes)
                except Exception as error:
                    response = context.render_error(_convert_error(error))
                response.headers.update(_HEADERS)
                return response

            self.routes.append(Route(path, respond, methods=methods or ["GET"], name=handler.__name__))
            return handler

        return register


async def _call_handler(
    context: PageContext, handler: Handler, is_public: bool, max_body_bytes: int
) -> Response:
    request = context.request
    if context.token:
        context.session_principal = await run_in_threadpool(
            authenticate_session, context.runtime, context.token
        )
    if not (context.session_principal or is_public):
        is_deep_link = request.method == "GET" and request.url.path != "/"
        return context.redirect(SIGN_IN_PATH + is_deep_link * f"?{urlencode({'next': request.url.path})}")
    if request.method != "POST":
        return await run_in_threadpool(handler, context, **request.path_params)
    context.form = await _read_form(request, max_body_bytes)
    try:
        if not (
            context.token and hmac.compare_digest(context.get("csrf_token").encode(), context.csrf_bytes)
        ):
            raise EnrichError("invalid_csrf_token", "This form has expired. Reload the page.", 403)
        return await run_in_threadpool(handler, context, **request.path_params)
    finally:
        await context.form.close()


async def _read_form(request: Request, max_bytes: int) -> FormData:
    body = await read_body(request, max_bytes)

    async def receive_body() -> Message:
        return {"type": "http.request", "body": body}

    return await Request(request.scope, receive_body).form(max_files=1, max_fields=5000)


def _convert_error(error: Exception) -> EnrichError:
    if isinstance(error, EnrichError):
        return error
    if isinstance(error, HTTPException | ClientDisconnect):
        return EnrichError("invalid_request", "The form could not be read. Send it again.", 400)
    reference = secrets.token_hex(4)
    log.error("console_page_failed", reference=reference, exc_info=error)
    if isinstance(error, (*DATABASE_ERRORS, RedisError)):
        return EnrichError("unavailable", "Postgres or Redis cannot be reached. Try again in a moment.")
    return EnrichError("internal_error", f"The service's log has the cause, under reference {reference}.")
