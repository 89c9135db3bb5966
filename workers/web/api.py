"""The web app: its routes, its errors and its OpenAPI document."""

from importlib.metadata import version

from fastapi import FastAPI

from workers.web.bodies import add_request_schemas
from workers.web.console import add_console
from workers.web.problems import PROBLEMS, register_error_handlers
from workers.web.routes import (
    admin,
    ai_fields,
    costs,
    entities,
    events,
    export,
    history,
    monitoring,
    public,
    records,
    reports,
    runs,
    segments,
)

_DESCRIPTION = """
Hand over companies and people that you already know. Read back, for every field, its value, what happened,
where it came from and what it cost. Make a key with `enrich keys create --tenant NAME`.
"""


def create_api() -> FastAPI:
    api = FastAPI(
        title="Enrich",
        version=version("enrich-fleet"),
        description=_DESCRIPTION,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    for routes in (
        runs,
        ai_fields,
        costs,
        reports,
        entities,
        export,
        history,
        records,
        segments,
        events,
        admin,
    ):
        api.include_router(routes.router, prefix="/v1", responses=PROBLEMS)
    api.include_router(monitoring.router, responses=PROBLEMS)
    api.include_router(public.router)
    add_console(api)
    register_error_handlers(api)
    add_request_schemas(api)
    return api
