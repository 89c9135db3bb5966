"""The order of sources that a run is given, once, when it is admitted."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection

from enrich.contract import Options, Order
from enrich.errors import EnrichError
from enrich.models.costs import OrderChange, SourceOrder
from enrich.rules.costs.hit_rates import HitRates
from enrich.rules.costs.ranking import rank_by_cost
from enrich.subjects import SUBJECTS, Subject, SubjectName
from enrich.validation import Unvalidated, parse_model
from store import tenants
from store.billing import hit_rates
from store.tenants import Tenant
from tasks.operations.authorization import Principal
from tasks.runtime import Runtime


class ResolvedOrder(NamedTuple):
    choice: Order
    sources: tuple[str, ...]


def get_request_order(
    connection: Connection, runtime: Runtime, tenant: Tenant, request: Options
) -> ResolvedOrder:
    choice = request.order or _get_tenant_order(connection, runtime, tenant, request.subject)
    return resolve_order(connection, runtime, tenant, request.subject, request.selected_fields, choice)


def resolve_order(
    connection: Connection,
    runtime: Runtime,
    tenant: Tenant,
    subject: Subject,
    fields: Collection[str],
    choice: Order,
) -> ResolvedOrder:
    allowed = runtime.catalog.get_order(subject.name)
    if choice == "default":
        return ResolvedOrder(choice, allowed)
    if choice == "cheapest":
        steps = runtime.catalog.build_steps(allowed, {})
        rates = HitRates(hit_rates.load_totals(connection, tenant.name), steps, subject.fields)
        keyless = set(allowed).difference(runtime.callable_sources)
        return ResolvedOrder(choice, rank_by_cost(subject, fields, steps, rates, keyless))
    for number, name in enumerate(choice, 1):
        if name not in allowed:
            raise EnrichError(
                "invalid_request",
                f"order: entry {number} is not a source that this service may use. "
                f"Give cheapest, default, or some of: {', '.join(allowed)}",
            )
    sources = tuple(dict.fromkeys(choice))
    return ResolvedOrder(list(sources), sources)


def get_order(runtime: Runtime, principal: Principal, subject_name: SubjectName) -> SourceOrder:
    subject = SUBJECTS[subject_name]
    tenant = principal.require(*subject.scopes)
    choice = runtime.db.transact(_get_tenant_order, runtime, tenant, subject)
    order = runtime.db.transact(resolve_order, runtime, tenant, subject, subject.basic, choice)
    return SourceOrder(order=order.choice, sources=list(order.sources))


def set_order(
    runtime: Runtime, principal: Principal, subject_name: SubjectName, body: Unvalidated[OrderChange]
) -> SourceOrder:
    tenant, subject = principal.require("admin"), SUBJECTS[subject_name]
    choice = parse_model(OrderChange, body).order
    order = runtime.db.transact(resolve_order, runtime, tenant, subject, subject.basic, choice)
    runtime.db.transact(tenants.save_source_order, tenant.name, subject.name, order.choice)
    return SourceOrder(order=order.choice, sources=list(order.sources))


def _get_tenant_order(connection: Connection, runtime: Runtime, tenant: Tenant, subject: Subject) -> Order:
    """Omit sources that the operator has disabled since the order was saved, without replacing them."""
    choice = tenants.get_source_order(connection, tenant.name, subject.name) or "default"
    if isinstance(choice, str):
        return choice
    if kept := [name for name in choice if name in runtime.catalog.get_order(subject.name)]:
        return kept
    raise EnrichError(
        "invalid_request", "No source of the tenant's order may be used any more. Set it with `enrich order`."
    )
