"""Retrying a run: an ordinary new run, for only the fields that failed or were skipped."""

from sqlalchemy import Connection

from enrich.contract import Request, RetryRequest
from enrich.errors import EnrichError
from enrich.money import format_usd
from enrich.rules.identity.request_parsing import parse_request
from enrich.rules.runs.retry import IncompleteItem, build_retry_body
from enrich.validation import parse_model
from store.runs import runs
from store.runs.runs import StoredRunOptions
from tasks import run_queries
from tasks.runtime import Runtime


def build_retry_request(runtime: Runtime, tenant: str, run_id: str, changes: object) -> Request:
    """`changes` is a `RetryRequest` as the caller sent it."""
    options = parse_model(RetryRequest, changes).model_dump(exclude_none=True)
    run_options, items = runtime.db.transact(_load_ended_run, tenant, run_id)
    policy = run_options.policy
    body = {
        **build_retry_body(policy, items, runtime.catalog.get_order(policy.subject_name)),
        "concurrency": run_options.concurrency,
        "max_cost_usd": format_usd(run_options.cap),
        **options,
    }
    return parse_request(policy.subject_name, body)


def _load_ended_run(
    connection: Connection, tenant: str, run_id: str
) -> tuple[StoredRunOptions, list[IncompleteItem]]:
    if not run_queries.has_ended(connection, tenant, run_id):
        raise EnrichError("run_not_ended", "The run has not ended. Wait for it, or cancel it.")
    return runs.get_run_options(connection, run_id), runs.load_incomplete_items(connection, run_id)
