"""Tracked records and scans."""

from typing import Annotated

from fastapi import APIRouter, Query

from enrich.models.tracking import (
    Count,
    RecordPage,
    RecordsRequest,
    RecordState,
    RefsRequest,
    Registered,
    Scan,
    ScanList,
    ScanOptions,
    TrackedRecord,
)
from enrich.subjects import SubjectName
from tasks import run_queries
from tasks.operations import tracking
from tasks.runtime import get_runtime
from workers.web.auth import Authenticated, JsonBody, read_json
from workers.web.bodies import document_request_body

MAX_LIST_BYTES = 16 * 1024 * 1024

router = APIRouter(tags=["records"])

ListBody = Annotated[object, read_json(MAX_LIST_BYTES)]


@router.post("/{subject}/records", openapi_extra=document_request_body(RecordsRequest))
def put_records(principal: Authenticated, subject: SubjectName, body: ListBody) -> Registered:
    """Needs the subject's scopes. Adds or replaces up to 10,000 records, by `ref`. It starts no run."""
    return tracking.put_records(get_runtime(), principal, subject, body)


@router.get("/{subject}/records")
def read_changes(
    principal: Authenticated,
    subject: SubjectName,
    cursor: Annotated[str, Query(pattern=r"^[0-9]{0,18}$", description="The last `next_cursor`.")] = "",
    limit: Annotated[int, Query(ge=1, description="At most 1,000 are given.")] = run_queries.MAX_PAGE,
    state: RecordState | None = None,
) -> RecordPage:
    """Needs `runs:read`. The records that changed since the cursor; without one, all of them."""
    return tracking.list_changes(get_runtime(), principal, subject, cursor, limit, state)


@router.post("/{subject}/records/delete", openapi_extra=document_request_body(RefsRequest))
def delete_records(principal: Authenticated, subject: SubjectName, body: ListBody) -> Count:
    """Needs the subject's scopes. Stops tracking up to 10,000 records. Unknown refs are ignored."""
    return tracking.delete_records(get_runtime(), principal, subject, body)


@router.post("/{subject}/records/retry")
def retry_records(principal: Authenticated, subject: SubjectName) -> Count:
    """Needs the subject's scopes. Makes every failed record due, and resets its attempt count."""
    return tracking.retry_records(get_runtime(), principal, subject)


@router.get("/{subject}/records/{ref:path}")
def read_record(principal: Authenticated, subject: SubjectName, ref: str) -> TrackedRecord:
    """Needs `runs:read`."""
    return tracking.get_record(get_runtime(), principal, subject, ref)


@router.delete("/{subject}/records/{ref:path}", status_code=204)
def delete_record(principal: Authenticated, subject: SubjectName, ref: str) -> None:
    """Needs the subject's scopes. Safe to repeat."""
    tracking.delete_records(get_runtime(), principal, subject, {"refs": [ref]})


@router.get("/scans")
def list_scans(principal: Authenticated) -> ScanList:
    """Needs `runs:read`."""
    return tracking.list_scans(get_runtime(), principal)


@router.put("/{subject}/scan", openapi_extra=document_request_body(ScanOptions))
def set_scan(principal: Authenticated, subject: SubjectName, body: JsonBody) -> Scan:
    """Needs the subject's scopes. Makes the scan or replaces its terms, with effect at once."""
    return tracking.set_scan(get_runtime(), principal, subject, body)


@router.get("/{subject}/scan")
def read_scan(principal: Authenticated, subject: SubjectName) -> Scan:
    """Needs `runs:read`."""
    return tracking.get_scan(get_runtime(), principal, subject)


@router.post("/{subject}/scan/run")
def run_scan(principal: Authenticated, subject: SubjectName) -> Scan:
    """Needs the subject's scopes. Executes the scan now. `last_run` is its run, if it created one."""
    return tracking.run_scan(get_runtime(), principal, subject)


@router.delete("/{subject}/scan", status_code=204)
def delete_scan(principal: Authenticated, subject: SubjectName) -> None:
    """Needs the subject's scopes. Its records, and a run that it has started, stay."""
    tracking.delete_scan(get_runtime(), principal, subject)
