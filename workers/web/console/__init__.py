"""The console: server-rendered pages that only parse a form, call operations and render the result."""

from fastapi import FastAPI
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

lazy from workers.web.console.app import router


class _LazyConsole:
    """Imports the pages on the first request, so that a process that serves only the API stays small."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await router({**scope, "path_params": {}}, receive, send)


def add_console(api: FastAPI) -> None:
    api.router.routes.extend(
        Route(path, _LazyConsole()) for path in ("/", "/console", "/console/{path:path}")
    )
