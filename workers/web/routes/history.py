"""History, changes, corrections and reviews."""

from typing import Annotated

from fastapi import APIRouter, Query

from enrich.models.history import (
    AuthoredRequest,
    ChangePage,
    ChangeQuery,
    Correction,
    CorrectionPage,
    CorrectionQuery,
    CorrectionRequest,
    EntityHistory,
    Review,
    ReviewDecision,
    ReviewPage,
    ReviewQuery,
    UnmergeResult,
)
from enrich.subjects import SubjectName
from tasks.history import changes, corrections, reviews
from tasks.runtime import get_runtime
from workers.web.auth import Authenticated, JsonBody
from workers.web.bodies import document_request_body

router = APIRouter(tags=["history"])

Author = Annotated[AuthoredRequest, Query()]


@router.get("/entities/{ref}/history")
def read_history(principal: Authenticated, ref: str) -> EntityHistory:
    """Needs `runs:read`. Every first value, change, correction and merge of the entity, oldest first."""
    return changes.get_history(get_runtime(), principal, ref)


@router.get("/{subject}/changes")
def list_changes(
    principal: Authenticated, subject: SubjectName, query: Annotated[ChangeQuery, Query()]
) -> ChangePage:
    """Needs `runs:read`. Changed values, oldest first. 410 if a restore has undone the cursor's changes."""
    return changes.list_changes(get_runtime(), principal, subject, query)


@router.put("/entities/{ref}/corrections/{field}", openapi_extra=document_request_body(CorrectionRequest))
def set_correction(principal: Authenticated, ref: str, field: str, body: JsonBody) -> Correction:
    """Needs the subject's scopes. No run replaces the value, or buys the field for this entity."""
    return corrections.set_correction(get_runtime(), principal, ref, field, body)


@router.delete("/entities/{ref}/corrections/{field}", status_code=204)
def delete_correction(principal: Authenticated, ref: str, field: str, query: Author) -> None:
    """Needs the subject's scopes. Restores the vendor's value. Safe to repeat."""
    corrections.delete_correction(get_runtime(), principal, ref, field, query)


@router.get("/{subject}/corrections")
def list_corrections(
    principal: Authenticated, subject: SubjectName, query: Annotated[CorrectionQuery, Query()]
) -> CorrectionPage:
    """Needs `runs:read`."""
    return corrections.list_corrections(get_runtime(), principal, subject, query)


@router.post("/entities/{ref}/unmerge")
def unmerge_entity(principal: Authenticated, ref: str, query: Author) -> UnmergeResult:
    """Needs the subject's scopes. Undoes the merge that absorbed `ref`. 409 while a run has it open."""
    return corrections.unmerge_entity(get_runtime(), principal, ref, query)


@router.get("/{subject}/reviews")
def list_reviews(
    principal: Authenticated, subject: SubjectName, query: Annotated[ReviewQuery, Query()]
) -> ReviewPage:
    """Needs `runs:read`. The rows that were `ambiguous` or `name_only`, with their candidates."""
    return reviews.list_reviews(get_runtime(), principal, subject, query)


@router.post("/{subject}/reviews/{review_id}", openapi_extra=document_request_body(ReviewDecision))
def decide_review(principal: Authenticated, subject: SubjectName, review_id: int, body: JsonBody) -> Review:
    """Needs the subject's scopes. Free. The decision holds whenever the same row comes again."""
    return reviews.decide_review(get_runtime(), principal, subject, review_id, body)


@router.delete("/{subject}/reviews/{review_id}")
def reopen_review(principal: Authenticated, subject: SubjectName, review_id: int) -> Review:
    """Needs the subject's scopes. Undoes the decision. Safe to repeat."""
    return reviews.reopen_review(get_runtime(), principal, subject, review_id)
