"""Starting, reading, cancelling and retrying runs."""

import asyncio
import time
from typing import Annotated

from fastapi import APIRouter, Header, Query, Response
from starlette.concurrency import run_in_threadpool

from enrich.contract import REQUESTS, ItemPage, RetryRequest, Run, RunPage
from enrich.subjects import SUBJECTS, Subject
from tasks.operations import runs
from tasks.operations.authorization import Principal
from tasks.run_queries import MAX_PAGE, get_poll_delay_s
from tasks.runtime import get_runtime
from workers.web.auth import Authenticated, read_json
from workers.web.bodies import MAX_BODY_BYTES, document_request_body

MAX_WAIT_S = 60
MAX_RUNS_PAGE = 100

# These routes exclude unset keys: the 31 KiB limit of a run document depends on their absence.
router = APIRouter(tags=["runs"])

RunBody = Annotated[object, read_json(MAX_BODY_BYTES)]
IdempotencyKey = Annotated[
    str | None, Header(max_length=255, description="A repeat with the same body gives the same run.")
]
WaitSeconds = Annotated[
    float, Query(ge=0, description="Seconds to wait for the run to end, at most 60. Needs `runs:read`.")
]


def describe_scopes(subject: Subject) -> str:
    return f"Needs {' and '.join(f'`{scope}`' for scope in subject.scopes)}."


def _set_location(response: Response, run: Run) -> Run:
    response.headers["Location"] = f"/v1/runs/{run.id}"
    return run


async def _wait_for_run(principal: Principal, run_id: str, wait_s: float) -> Run:
    started_at, wait_s = time.monotonic(), min(wait_s, MAX_WAIT_S)
    while (elapsed_s := time.monotonic() - started_at) < wait_s:
        if await run_in_threadpool(runs.has_run_ended, get_runtime(), principal, run_id):
            break
        await asyncio.sleep(min(get_poll_delay_s(elapsed_s), wait_s - elapsed_s))
    return await run_in_threadpool(runs.get_run, get_runtime(), principal, run_id)


def _add_start_route(subject: Subject) -> None:
    @router.post(
        f"/{subject.name}/runs",
        name=f"start_{subject.name}_run",
        description=describe_scopes(subject),
        status_code=202,
        responses={200: {"model": Run, "description": "The run ended within `wait` seconds."}},
        response_model_exclude_unset=True,
        openapi_extra=document_request_body(REQUESTS[subject.name]),
    )
    async def start_run(
        principal: Authenticated,
        body: RunBody,
        response: Response,
        idempotency_key: IdempotencyKey = None,
        wait: WaitSeconds = 0,
    ) -> Run:
        if wait:
            principal.require("runs:read")  # Before the run starts, so that a refusal spends nothing.
        run = await run_in_threadpool(
            runs.start_run, get_runtime(), principal, subject.name, body, idempotency_key
        )
        if wait:
            run = await _wait_for_run(principal, run.id, wait)
            response.status_code = 200 if run.has_ended else 202
        return _set_location(response, run)


for _subject in SUBJECTS.values():
    _add_start_route(_subject)


@router.get("/runs", response_model_exclude_unset=True)
def list_runs(
    principal: Authenticated,
    limit: Annotated[int, Query(ge=1, description="At most 100 are given.")] = MAX_RUNS_PAGE,
    cursor: Annotated[
        str, Query(pattern=r"^(run_[0-9a-f]{20})?$", description="The last `next_cursor`.")
    ] = "",
) -> RunPage:
    """Needs `runs:read`. The tenant's runs without their items, newest first."""
    return runs.list_runs(get_runtime(), principal, min(limit, MAX_RUNS_PAGE), cursor)


@router.get("/runs/{run_id}", response_model_exclude_unset=True)
async def read_run(principal: Authenticated, run_id: str, wait: WaitSeconds = 0) -> Run:
    """Needs `runs:read`. The document is at most 31 KiB."""
    return await _wait_for_run(principal, run_id, wait)


@router.get("/runs/{run_id}/items", response_model_exclude_unset=True)
def read_items(
    principal: Authenticated,
    run_id: str,
    limit: Annotated[int, Query(ge=1, description="At most 1,000 are given.")] = MAX_PAGE,
    cursor: Annotated[str, Query(pattern=r"^[0-9]{0,7}$", description="The last page's `next_cursor`.")] = "",
) -> ItemPage:
    """Needs `runs:read`. One item for each input, in input order, also while the run goes on."""
    return runs.list_items(get_runtime(), principal, run_id, cursor, limit)


@router.post("/runs/{run_id}/cancel", response_model_exclude_unset=True)
def cancel_run(principal: Authenticated, run_id: str) -> Run:
    """Needs the scopes that started it. Nothing more is bought or written; what was sent is still paid."""
    return runs.cancel_run(get_runtime(), principal, run_id)


@router.post(
    "/runs/{run_id}/retry",
    status_code=202,
    response_model_exclude_unset=True,
    openapi_extra={"requestBody": document_request_body(RetryRequest)["requestBody"] | {"required": False}},
)
def retry_run(
    principal: Authenticated,
    run_id: str,
    body: Annotated[object, read_json(16 * 1024, if_empty=b"{}")],
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Run:
    """Needs the scopes that started it. Starts a new run for the fields that failed or were skipped.

    The body is optional, and at most 16 KiB. 409 if the run has not ended, or has no such field.
    """
    return _set_location(response, runs.retry_run(get_runtime(), principal, run_id, body, idempotency_key))
