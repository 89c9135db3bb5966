"""Signing in with an API key, and signing out."""

import re
import secrets

from starlette.responses import Response

from enrich.errors import EnrichError
from tasks.console.sessions import SESSION_LIFETIME_S, end_session, start_session
from workers.web.console.context import SIGN_IN_PATH, PageContext, get_cookie_name
from workers.web.console.routing import PageRouter

_CONSOLE_PATH = re.compile(r"/console/[\w/.-]+", re.ASCII)

pages = PageRouter()


@pages.add(SIGN_IN_PATH, is_public=True)
def show_sign_in(context: PageContext) -> Response:
    if context.session_principal:
        return context.redirect("/")
    if context.token:
        return context.render("sign_in.html", error=None)
    context.token = secrets.token_urlsafe(32)
    return _set_cookie(context, context.render("sign_in.html", error=None), context.token)


@pages.add(SIGN_IN_PATH, "POST", is_public=True)
def sign_in(context: PageContext) -> Response:
    try:
        token = start_session(context.runtime, context.get("key"))
    except EnrichError as error:
        return context.render("sign_in.html", error.status, error=error)
    path = context.get("next")
    return _set_cookie(context, context.redirect(path if _CONSOLE_PATH.fullmatch(path) else "/"), token)


@pages.add("/console/sign-out", "POST")
def sign_out(context: PageContext) -> Response:
    end_session(context.runtime, context.token)
    response = context.redirect(SIGN_IN_PATH)
    response.delete_cookie(get_cookie_name(context.request))
    return response


def _set_cookie(context: PageContext, response: Response, token: str) -> Response:
    request = context.request
    # Behind a proxy that ends TLS, only the browser's Origin header shows the scheme.
    is_https = request.headers.get("origin", str(request.url)).startswith("https:")
    response.set_cookie(
        get_cookie_name(request), token, SESSION_LIFETIME_S, secure=is_https, httponly=True, samesite="lax"
    )
    return response
