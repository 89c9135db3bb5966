"""Segments, tier windows and the yearly plan."""

from fastapi import APIRouter

from enrich.models.segments import (
    Plan,
    PlanRequest,
    Segment,
    SegmentList,
    SegmentOptions,
    TierWindowChange,
    TierWindows,
)
from enrich.subjects import SubjectName
from tasks.runtime import get_runtime
from tasks.segments import plans, settings
from workers.web.auth import Authenticated, JsonBody
from workers.web.bodies import document_request_body

router = APIRouter(tags=["segments"])


@router.get("/{subject}/segments")
def list_segments(principal: Authenticated, subject: SubjectName) -> SegmentList:
    """Needs `runs:read`. In priority order."""
    return settings.list_segments(get_runtime(), principal, subject)


@router.get("/{subject}/segments/{name:path}")
def get_segment(principal: Authenticated, subject: SubjectName, name: str) -> Segment:
    """Needs `runs:read`."""
    return settings.get_segment(get_runtime(), principal, subject, name)


@router.put("/{subject}/segments/{name:path}", openapi_extra=document_request_body(SegmentOptions))
def set_segment(principal: Authenticated, subject: SubjectName, name: str, body: JsonBody) -> Segment:
    """Needs the subject's scopes. Creates the segment or replaces its options."""
    return settings.set_segment(get_runtime(), principal, subject, name, body)


@router.delete("/{subject}/segments/{name:path}", status_code=204)
def delete_segment(principal: Authenticated, subject: SubjectName, name: str) -> None:
    """Needs the subject's scopes. Removes the options. The records keep the name, and come last."""
    settings.delete_segment(get_runtime(), principal, subject, name)


@router.get("/tier-windows")
def get_tier_windows(principal: Authenticated) -> TierWindows:
    """Needs `runs:read`."""
    return settings.get_tier_windows(get_runtime(), principal)


@router.put("/tier-windows", openapi_extra=document_request_body(TierWindowChange))
def set_tier_windows(principal: Authenticated, body: JsonBody) -> TierWindows:
    """Needs `admin`. Applies to the tenant's runs from now on."""
    return settings.set_tier_windows(get_runtime(), principal, body)


@router.post("/plan", openapi_extra=document_request_body(PlanRequest))
def preview_plan(principal: Authenticated, body: JsonBody) -> Plan:
    """Needs `runs:read`. Free: forecasts what a yearly budget covers, and changes nothing."""
    return plans.preview_plan(get_runtime(), principal, body)


@router.put("/plan", openapi_extra=document_request_body(PlanRequest))
def apply_plan(principal: Authenticated, body: JsonBody) -> Plan:
    """Needs `admin`, and the scopes of each subject that has records. Sets the yearly cap and the scans."""
    return plans.apply_plan(get_runtime(), principal, body)


@router.get("/plan")
def get_plan(principal: Authenticated) -> Plan:
    """Needs `runs:read`. The applied plan, with its spend so far."""
    return plans.get_plan(get_runtime(), principal)


@router.delete("/plan", status_code=204)
def delete_plan(principal: Authenticated) -> None:
    """Needs `admin`. The scans continue, on monthly budgets of at most a twelfth of the yearly one."""
    plans.delete_plan(get_runtime(), principal)
