"""Reading and erasing entities. Identities travel in bodies, because URLs end up in logs."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel

from enrich.models.access import AccessReport
from enrich.models.admin import EntityReset
from enrich.models.bounces import BounceReceipt, BounceRequest
from enrich.models.entities import (
    CompanyIdentity,
    Entity,
    Erasure,
    ErasureRequest,
    PersonIdentity,
    PersonRequest,
)
from enrich.subjects import COMPANY, PEOPLE, Subject
from tasks.emails import bounces
from tasks.operations import entities, erasure, recovery
from tasks.privacy import access
from tasks.runtime import get_runtime
from workers.web.auth import Authenticated, JsonBody, read_json
from workers.web.bodies import document_request_body

router = APIRouter(tags=["entities"])

BounceBody = Annotated[object, read_json(4 * 1024 * 1024)]
"""Fits `MAX_BOUNCES_PER_CALL` addresses of the greatest valid length, 254 characters."""


@router.get("/entities/{ref}")
def read_entity(principal: Authenticated, ref: str) -> Entity:
    """Needs `runs:read`. Free. A ref from before a merge still works."""
    return entities.get_entity(get_runtime(), principal, ref)


@router.post("/entities/{ref}/reset")
def reset_entity(principal: Authenticated, ref: str) -> EntityReset:
    """Needs `admin`. Drops the entity's facts, aliases and cached results. 409 while a run has it open."""
    return recovery.reset_entity(get_runtime(), principal, ref)


def _add_lookup_route(subject: Subject, model: type[BaseModel]) -> None:
    @router.post(
        f"/{subject.name}/lookup", name=f"look_up_{subject.name}", openapi_extra=document_request_body(model)
    )
    def look_up_entity(principal: Authenticated, body: JsonBody) -> Entity:
        """Needs `runs:read`. Free: it gives what is stored, and asks no vendor."""
        return entities.look_up_entity(get_runtime(), principal, subject.name, body)


_add_lookup_route(COMPANY, CompanyIdentity)
_add_lookup_route(PEOPLE, PersonIdentity)


@router.post("/people/erase", openapi_extra=document_request_body(ErasureRequest))
def erase_person(principal: Authenticated, body: JsonBody) -> Erasure:
    """Needs `admin`. It cannot be undone, and is safe to repeat."""
    return erasure.erase_person(get_runtime(), principal, body)


@router.post("/people/access", openapi_extra=document_request_body(PersonRequest))
def get_access_report(principal: Authenticated, body: JsonBody) -> AccessReport:
    """Needs `admin`. Everything that is stored about a person, and the vendors that were sent their data."""
    return access.get_access_report(get_runtime(), principal, body)


@router.post("/people/bounces", openapi_extra=document_request_body(BounceRequest))
def report_bounces(principal: Authenticated, body: BounceBody) -> BounceReceipt:
    """Needs `people:enrich` and `people:email`. The addresses are never offered again. Safe to repeat."""
    return bounces.report_bounces(get_runtime(), principal, body)
