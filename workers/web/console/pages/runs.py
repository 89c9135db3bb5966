"""Runs: the home page, progress and results, cancelling, and retrying what a run left open."""

from starlette.responses import Response

from tasks.console import search, uploads, vendors
from tasks.operations import runs
from workers.web.console.context import PageContext
from workers.web.console.routing import PageRouter

_PAGE_SIZE = 20

pages = PageRouter()


@pages.add("/")
def list_runs(context: PageContext) -> Response:
    page = runs.list_runs(*context.caller, _PAGE_SIZE, context.get("cursor"))
    return context.render(
        "lists.html",
        page=page,
        upload_runs=uploads.find_upload_runs(*context.caller, [run.id for run in page.runs]),
        unstarted_uploads=[it for it in uploads.list_uploads(*context.caller) if not it.has_runs],
        vendor_status=vendors.list_vendors(*context.caller, check_hit_rates=False),
        max_upload_bytes=uploads.MAX_UPLOAD_BYTES,
    )


@pages.add("/console/runs/{run_id}", "GET", "POST")
def show_run(context: PageContext, run_id: str) -> Response:
    """The filters are posted, because they can name a person and URLs end up in logs."""
    run = runs.get_run(*context.caller, run_id, with_items=False)
    query = context.select("state", "missing_field", "text", "start")
    return context.render(
        "run.html",
        run=run,
        upload_run=uploads.find_upload_runs(*context.caller, [run.id]).get(run.id),
        results=search.filter_results(*context.caller, run.id, query),
    )


@pages.add("/console/runs/{run_id}/cancel", "POST")
def cancel_run(context: PageContext, run_id: str) -> Response:
    return context.redirect(f"/console/runs/{runs.cancel_run(*context.caller, run_id).id}", "cancelled")


@pages.add("/console/runs/{run_id}/retry/estimate", "POST")
def estimate_retry(context: PageContext, run_id: str) -> Response:
    request = runs.build_retry_request(*context.caller, run_id, {})
    return context.render(
        "confirm_run.html",
        estimate=runs.estimate_run(*context.caller, request.subject.name, request),
        start_path=f"/console/runs/{run_id}/retry",
        confirmation=context.create_confirmation(run_id, {}),
    )


@pages.add("/console/runs/{run_id}/retry", "POST")
def retry_run(context: PageContext, run_id: str) -> Response:
    idempotency_key = context.read_confirmation(run_id).idempotency_key
    run = runs.retry_run(
        *context.caller, run_id, {"max_cost_usd": context.get("max_cost_usd")}, idempotency_key
    )
    return context.redirect(f"/console/runs/{run.id}")
