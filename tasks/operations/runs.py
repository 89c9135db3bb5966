"""Operations on runs: estimating, starting, reading, cancelling and retrying them."""

from collections.abc import Iterator
from dataclasses import replace

from enrich.contract import REQUESTS, Item, ItemPage, Request, RetryRequest, Run, RunPage
from enrich.errors import EnrichError
from enrich.money import to_dollars
from enrich.subjects import SUBJECTS, SubjectName
from enrich.validation import Unvalidated, parse_model
from store.runs import runs
from store.tenants import Tenant
from tasks import run_queries
from tasks.database_runtime import DatabaseRuntime
from tasks.operations.authorization import Principal
from tasks.run_queries import MAX_PAGE
lazy from enrich.models.costs import Estimate
lazy from tasks.costs.estimate import estimate_request
lazy from tasks.operations import admission, retry
lazy from tasks.runtime import Runtime

_LIMIT_OPTIONS = {"max_cost_usd": None, "deadline_s": 86_400, "concurrency": None}
"""These do not change what a run looks up, so they are reset before two requests are compared."""


def estimate_run(
    runtime: Runtime, principal: Principal, subject: SubjectName, body: Unvalidated[Request]
) -> Estimate:
    tenant = principal.require(*SUBJECTS[subject].scopes)
    return estimate_request(runtime, tenant, parse_model(REQUESTS[subject], body))


def start_run(
    runtime: Runtime,
    principal: Principal,
    subject: SubjectName,
    body: Unvalidated[Request],
    idempotency_key: str | None = None,
) -> Run:
    tenant = principal.require(*SUBJECTS[subject].scopes)
    run_id = admission.submit_run(runtime, tenant, parse_model(REQUESTS[subject], body), idempotency_key)
    return _get_document(runtime, tenant, run_id)


def start_or_resume_run(runtime: Runtime, principal: Principal, request: Request) -> tuple[Run, bool]:
    """Return the open run that this function started for the same request and True, or a new run and False.

    A command that was killed leaves its run open, and a second run would spend a second cap on the list.
    """
    tenant = principal.require(*request.subject.scopes)
    # `prepare` computes the digest only with a key. The key is not stored, so an ended run is not reused.
    prepared = admission.prepare_request(tenant, request.model_copy(update=_LIMIT_OPTIONS), "digest")
    if run_id := runtime.db.transact(runs.find_open_by_digest, tenant.name, prepared.digest):
        run = _get_document(runtime, tenant, run_id)
        if to_dollars(runtime.settings.get_run_cap(request.max_cost_usd)) != run.max_cost_usd:
            raise EnrichError(
                "invalid_request",
                f"{run_id} is still open for this list, with a cap of ${run.max_cost_usd}. Resume it with "
                f"`--max-cost {run.max_cost_usd}`, or end it first with "
                f"`enrich runs cancel {run_id} --tenant {tenant.name}`.",
            )
        return run, True
    admitted = runtime.db.transact(admission.admit_run, runtime, replace(prepared, request=request, key=None))
    admission.launch_run(admitted)
    return _get_document(runtime, tenant, admitted.run_id), False


def build_retry_request(
    runtime: Runtime, principal: Principal, run_id: str, body: Unvalidated[RetryRequest]
) -> Request:
    """Return the request for the fields of `run_id` that failed or were skipped."""
    return retry.build_retry_request(
        runtime, _require_run_scopes(runtime, principal, run_id).name, run_id, body
    )


def retry_run(
    runtime: Runtime,
    principal: Principal,
    run_id: str,
    body: Unvalidated[RetryRequest],
    idempotency_key: str | None = None,
) -> Run:
    request = build_retry_request(runtime, principal, run_id, body)
    return start_run(runtime, principal, request.subject.name, request, idempotency_key)


def cancel_run(runtime: Runtime, principal: Principal, run_id: str) -> Run:
    tenant = _require_run_scopes(runtime, principal, run_id)
    admission.cancel_run(runtime, tenant.name, run_id)
    return _get_document(runtime, tenant, run_id)


def get_run(runtime: DatabaseRuntime, principal: Principal, run_id: str, *, with_items: bool = True) -> Run:
    tenant = principal.require("runs:read")
    if with_items:
        return _get_document(runtime, tenant, run_id)
    return runtime.db.transact(run_queries.get_summary, tenant.name, run_id).header


def has_run_ended(runtime: Runtime, principal: Principal, run_id: str) -> bool:
    return runtime.db.autocommit(run_queries.has_ended, principal.require("runs:read").name, run_id)


def list_runs(runtime: DatabaseRuntime, principal: Principal, limit: int, cursor: str = "") -> RunPage:
    """Return the tenant's runs without their items, newest first."""
    found = runtime.db.transact(runs.list_runs, principal.require("runs:read").name, limit + 1, cursor)
    return RunPage(runs=found[:limit], next_cursor=found[-2].id if len(found) > limit else None)


def list_open_runs(runtime: Runtime, principal: Principal) -> dict[str, list[Run]]:
    """Return the open runs of every tenant, by tenant name."""
    principal.check_scopes("operator")
    return runtime.db.transact(runs.list_open_runs)


def list_items(
    runtime: DatabaseRuntime, principal: Principal, run_id: str, cursor: str = "", limit: int = MAX_PAGE
) -> ItemPage:
    tenant, start, limit = principal.require("runs:read"), int(cursor or 0), min(limit, MAX_PAGE)
    return runtime.db.transact(run_queries.get_item_page, runtime.settings, tenant.name, run_id, start, limit)


def iterate_items(runtime: DatabaseRuntime, principal: Principal, run_id: str) -> Iterator[Item]:
    cursor: str | None = ""
    while cursor is not None:
        page = list_items(runtime, principal, run_id, cursor)
        yield from page.items
        cursor = page.next_cursor


def _require_run_scopes(runtime: Runtime, principal: Principal, run_id: str) -> Tenant:
    """Check the scopes that started the run. Its subject determines them."""
    header = runtime.db.transact(run_queries.get_summary, principal.require().name, run_id).header
    return principal.require(*SUBJECTS[header.subject].scopes)


def _get_document(runtime: DatabaseRuntime, tenant: Tenant, run_id: str) -> Run:
    return runtime.db.autocommit(run_queries.get_run, runtime.settings, tenant.name, run_id)
