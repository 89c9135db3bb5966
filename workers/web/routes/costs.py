"""Estimates and source orders."""

from typing import Annotated

from fastapi import APIRouter

from enrich.contract import REQUESTS
from enrich.models.costs import Estimate, OrderChange, SourceOrder
from enrich.subjects import SUBJECTS, Subject
from tasks.operations import runs, source_orders
from tasks.runtime import get_runtime
from workers.web.auth import Authenticated, read_json
from workers.web.bodies import document_request_body
from workers.web.routes.runs import RunBody, describe_scopes

router = APIRouter(tags=["costs"])


def _add_routes(subject: Subject) -> None:
    scopes = describe_scopes(subject)

    @router.post(
        f"/{subject.name}/estimate",
        name=f"estimate_{subject.name}_run",
        description=f"{scopes} Takes the body of a run, with its limits. Buys nothing and writes nothing.",
        openapi_extra=document_request_body(REQUESTS[subject.name]),
    )
    def estimate_run(principal: Authenticated, body: RunBody) -> Estimate:
        return runs.estimate_run(get_runtime(), principal, subject.name, body)

    @router.get(f"/{subject.name}/order", name=f"read_{subject.name}_order", description=scopes)
    def read_order(principal: Authenticated) -> SourceOrder:
        return source_orders.get_order(get_runtime(), principal, subject.name)

    @router.put(
        f"/{subject.name}/order",
        name=f"set_{subject.name}_order",
        description="Needs `admin`. The body is at most 8 KiB. Runs that are under way keep their order.",
        openapi_extra=document_request_body(OrderChange),
    )
    def set_order(principal: Authenticated, body: Annotated[object, read_json(8192)]) -> SourceOrder:
        return source_orders.set_order(get_runtime(), principal, subject.name, body)


for _subject in SUBJECTS.values():
    _add_routes(_subject)
