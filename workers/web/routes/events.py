"""Events and subscriptions."""

from typing import Annotated

from fastapi import APIRouter, Query

from enrich.events import (
    Event,
    QuarantinedEventPage,
    Receipt,
    Subscription,
    SubscriptionList,
    SubscriptionOptions,
)
from enrich.subjects import SubjectName
from tasks.operations import tracking
from tasks.runtime import get_runtime
from workers.web.auth import Authenticated, JsonBody, read_json
from workers.web.bodies import document_request_body

MAX_EVENTS_BYTES = 8 * 1024 * 1024
MAX_QUARANTINED_PAGE = 100

router = APIRouter(tags=["events"])


@router.post("/events", status_code=202, openapi_extra=document_request_body(Event))
def send_events(principal: Authenticated, body: Annotated[object, read_json(MAX_EVENTS_BYTES)]) -> Receipt:
    """One event, or a list of up to 1,000. Needs the scopes of each subject whose subscriptions match."""
    return tracking.send_events(get_runtime(), principal, body)


@router.get("/events/set-aside")
def read_set_aside(
    principal: Authenticated,
    cursor: Annotated[str, Query(pattern=r"^[0-9]{0,18}$", description="The last `next_cursor`.")] = "",
    limit: Annotated[int, Query(ge=1, description="At most 100 are given.")] = MAX_QUARANTINED_PAGE,
) -> QuarantinedEventPage:
    """Needs `runs:read`. Events that could not be used, newest first, each with its reason."""
    return tracking.list_quarantined_events(
        get_runtime(), principal, min(limit, MAX_QUARANTINED_PAGE), cursor
    )


@router.get("/subscriptions")
def list_subscriptions(principal: Authenticated) -> SubscriptionList:
    """Needs `runs:read`."""
    return tracking.list_subscriptions(get_runtime(), principal)


@router.put("/{subject}/subscriptions/{name}", openapi_extra=document_request_body(SubscriptionOptions))
def set_subscription(
    principal: Authenticated, subject: SubjectName, name: str, body: JsonBody
) -> Subscription:
    """Needs the subject's scopes. Makes the subscription or replaces its terms. A tenant may have 100."""
    return tracking.set_subscription(get_runtime(), principal, subject, name, body)


@router.delete("/{subject}/subscriptions/{name}", status_code=204)
def delete_subscription(principal: Authenticated, subject: SubjectName, name: str) -> None:
    """Needs the subject's scopes. The records that it made stay tracked."""
    tracking.delete_subscription(get_runtime(), principal, subject, name)
