"""The console's router: its pages, its static files, and a page for any other path."""

from pathlib import Path

from starlette.responses import RedirectResponse, Response
from starlette.routing import Mount, Route, Router
from starlette.staticfiles import StaticFiles

from enrich.errors import EnrichError
from workers.web.console.context import PageContext
from workers.web.console.pages import (
    ai_fields,
    entities,
    history,
    runs,
    segments,
    setup,
    sign_in,
    spend,
    uploads,
)
from workers.web.console.routing import PageRouter

_fallback = PageRouter()


@_fallback.add("/console/{path:path}", "GET", "POST")
def show_not_found(context: PageContext, path: str) -> Response:
    raise EnrichError("not_found", "There is no such page.")


_MODULES = (sign_in, runs, uploads, entities, history, spend, segments, setup, ai_fields)

router = Router(
    [
        Mount("/console/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        Route("/console", RedirectResponse("/")),
        *(route for module in _MODULES for route in module.pages.routes),
        *_fallback.routes,
    ]
)
