"""Creates runs, for every interface and trigger."""

import hashlib
import json
from dataclasses import dataclass, replace
from itertools import compress
from urllib.parse import unquote

import structlog
from sqlalchemy import Connection

from enrich.contract import Request
from enrich.errors import EnrichError
from enrich.rules.ai.prompts import get_source_name
from enrich.rules.facts.targets import Policy
from enrich.rules.identity import request_parsing
from enrich.rules.identity.request_parsing import RequestRow
from enrich.rules.identity.url_redaction import get_search_term, redact_url
from enrich.rules.runs.scheduling import BATCH_SIZE, BATCH_SIZE_WITH_VALUES
from enrich.rules.tracking.events import find_mentioned_keys
from providers.url_fetcher import FetchError, check_destination
from store import tier_windows
from store.ai.attributes import drop_suppressed
from store.entities import suppressions
from store.runs import deliveries, runs
from store.runs.deliveries import CeleryTask
from store.runs.runs import NewRun
from store.tenants import Tenant
from tasks import run_queries
from tasks.ai.definitions import list_input_fields, resolve_ai_fields
from tasks.operations import source_orders
from tasks.pipeline import canvas, run_progress
from tasks.pipeline.run_progress import PendingMessages
from tasks.runtime import Runtime
from tasks.tracking import records

MAX_INTERACTIVE_ITEMS = 100

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class PreparedRequest:
    """A request with parsed items.

    Parsing a long list takes seconds, so it happens before the transaction.
    """

    tenant: Tenant
    request: Request
    rows: list[RequestRow]
    key: str | None = None
    digest: str | None = None
    background: bool = False
    """True if no caller waits for the run, which makes it a backfill at any size."""
    policy: Policy | None = None
    """Set by a pilot, so that all of its runs use the same policy."""

    @property
    def interactive(self) -> bool:
        return len(self.rows) <= MAX_INTERACTIVE_ITEMS and not self.background


@dataclass(frozen=True, slots=True)
class AdmittedRun:
    run_id: str
    due: PendingMessages
    interactive: bool


def submit_run(
    runtime: Runtime,
    tenant: Tenant,
    request: Request,
    idempotency_key: str | None = None,
    *,
    celery_task: CeleryTask | None = None,
) -> str:
    """Commit a run, then publish it. Gives the run's id: that of the first run, if the key is repeated."""
    if request.callback_url:
        check_callback_url(runtime, str(request.callback_url))
    prepared = prepare_request(tenant, request, idempotency_key)
    admitted = runtime.db.transact(admit_run, runtime, prepared, celery_task)
    launch_run(admitted)
    return admitted.run_id


def prepare_request(
    tenant: Tenant, request: Request, key: str | None = None, *, background: bool = False
) -> PreparedRequest:
    prepared = PreparedRequest(
        tenant, request, request_parsing.build_rows(request, tenant.salt), background=background
    )
    if not key:
        return prepared
    options = request.model_dump(mode="json", exclude={"items"}, exclude_defaults=True)
    body = json.dumps([request.subject.name, options, request.items], sort_keys=True, default=str)
    return replace(prepared, key=_hash_text(tenant, key), digest=_hash_text(tenant, body))


def admit_run(
    connection: Connection, runtime: Runtime, prepared: PreparedRequest, celery_task: CeleryTask | None = None
) -> AdmittedRun:
    """Create the run in the caller's transaction. Call `launch_run` after the commit."""
    earlier = _find_existing_run(connection, prepared)
    created = None if earlier else _create_run(connection, runtime, prepared)
    run_id = earlier or created or str(_find_existing_run(connection, prepared))
    if celery_task:
        deliveries.add_delivery(connection, run_id, "celery_result", celery_task.id, celery_task.continuation)
    if not created:
        return AdmittedRun(run_id, PendingMessages(), interactive=True)
    log.info("run_accepted", run=run_id, tenant=prepared.tenant.name, items=len(prepared.rows))
    # An interactive run is a single chain, so it is published directly rather than by a worker.
    due = run_progress.advance_run(connection, runtime, run_id, admit=prepared.interactive)
    return AdmittedRun(run_id, due, prepared.interactive)


def launch_run(admitted: AdmittedRun) -> None:
    with canvas.suppress_broker_errors(admitted.run_id):
        canvas.publish_messages(admitted.run_id, admitted.due)
    if not admitted.interactive:
        canvas.request_advance(admitted.run_id)


def cancel_run(runtime: Runtime, tenant: str, run_id: str) -> None:
    """Cancel an open run. After this returns, no call is sent and nothing is written for it."""
    if not runtime.db.transact(run_queries.has_ended, tenant, run_id):
        due = runtime.db.transact(run_progress.end_run, run_id, "cancelled")
        with canvas.suppress_broker_errors(run_id):
            canvas.publish_messages(run_id, due)


def find_run_id(connection: Connection, tenant: Tenant, idempotency_key: str) -> str | None:
    found = runs.find_by_key(connection, tenant.name, _hash_text(tenant, idempotency_key))
    return found[0] if found else None


def build_policy(connection: Connection, runtime: Runtime, tenant: Tenant, request: Request) -> Policy:
    ai_fields = resolve_ai_fields(connection, tenant.name, request.subject.name, request.selected_fields)
    if ai_fields:
        inputs = list_input_fields(ai_fields)
        request = request.model_copy(update={"fields": [*request.selected_fields, *inputs]})
    model_sources = sorted({get_source_name(definition) for definition in ai_fields.values()})
    order = source_orders.get_request_order(connection, runtime, tenant, request)
    return Policy(
        subject_name=request.subject.name,
        fields=request.selected_fields,
        refresh=request.refresh,
        windows_s=tier_windows.get_windows_s(connection, tenant.name, runtime.settings.tier_windows_s),
        evaluated_at=runs.get_database_time(connection),
        sources=order.sources,
        keyed=tuple(name for name in (*order.sources, *model_sources) if name in runtime.callable_sources),
        ai_fields=ai_fields,
        thrifty=order.choice == "cheapest",
        fields_were_named=request.fields is not None,
        max_field_costs=request.parse_max_field_costs(),
    )


def redact_suppressed_rows(connection: Connection, prepared: PreparedRequest) -> list[RequestRow]:
    described = {row.position: row.clues for row in prepared.rows if row.clues}
    subject, inputs = prepared.request.subject, list(described.values())
    blocked = suppressions.check_suppressed(connection, prepared.tenant, subject, inputs)
    rows = request_parsing.redact_suppressed_rows(prepared.rows, dict(compress(described.items(), blocked)))
    drop_suppressed(connection, prepared.tenant.name, [row.attributes for row in rows if row.attributes])
    labels = suppressions.filter_mentioning(connection, prepared.tenant.name, (row.label for row in rows))
    return [replace(row, label=None) if row.label in labels else row for row in rows]


def redact_erased_people(connection: Connection, tenant: Tenant, url: str) -> str:
    mentioned_keys = find_mentioned_keys(unquote(url))
    erased_keys = (
        suppressions.filter_suppressed_keys(connection, tenant.name, mentioned_keys) if mentioned_keys else ()
    )
    return redact_url(url, [get_search_term(key) for key in erased_keys])


def check_callback_url(runtime: Runtime, url: str) -> None:
    try:
        check_destination(url, runtime.settings.outbound_allow)
    except FetchError as error:
        cause = (
            "expected an http(s) URL without a user name or password"
            if error.reason == "bad_url"
            else "the host has only private addresses, and ENRICH_OUTBOUND_ALLOW lists none of them"
        )
        raise EnrichError("invalid_request", f"callback_url: {cause}") from None


def _create_run(connection: Connection, runtime: Runtime, prepared: PreparedRequest) -> str | None:
    tenant, request, settings = prepared.tenant, prepared.request, runtime.settings
    if runs.count_open_items(connection, tenant.name) + len(prepared.rows) > settings.max_queued_items:
        detail = f"A tenant's open runs may hold {settings.max_queued_items:,} items. Try again later."
        raise EnrichError("too_much_queued", detail)
    policy = prepared.policy or build_policy(connection, runtime, tenant, request)
    new = NewRun(
        tenant=tenant.name,
        policy=policy,
        cap=settings.get_run_cap(request.max_cost_usd),
        concurrency=1 if request.include_values else request.concurrency or settings.concurrency,
        batch_size=BATCH_SIZE_WITH_VALUES if request.include_values else BATCH_SIZE,
        interactive=prepared.interactive,
        include_values=request.include_values,
        deadline_s=request.deadline_s,
        idempotency_key=prepared.key,
        request_digest=prepared.digest,
    )
    rows = redact_suppressed_rows(connection, prepared)
    run_id = runs.create_run(connection, new, rows)
    if run_id and request.callback_url:
        callback_url = redact_erased_people(connection, tenant, str(request.callback_url))
        deliveries.add_delivery(connection, run_id, "callback", callback_url)
    if run_id and request.track:
        records.track_run(connection, runtime, tenant, request, rows, run_id)
    return run_id


def _find_existing_run(connection: Connection, prepared: PreparedRequest) -> str | None:
    found = runs.find_by_key(connection, prepared.tenant.name, prepared.key) if prepared.key else None
    if found and found[1] != prepared.digest:
        raise EnrichError("idempotency_conflict", "This idempotency key was used for another request.")
    return found[0] if found else None


def _hash_text(tenant: Tenant, text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), key=tenant.salt, digest_size=16).hexdigest()
