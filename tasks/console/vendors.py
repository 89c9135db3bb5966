"""Which vendors the workers can call. It sends no request to any vendor."""

from collections import defaultdict

from config.vendors import get_key_variable
from enrich.models.console import VendorStatus, VendorStatusList
from enrich.rules.fields import FIELDS
from enrich.subjects import SUBJECTS
from providers.base import Source, Vendor
from providers.registry import SOURCES
from store.billing.source_health import load_source_health
from store.redis import worker_registry
from tasks.fleet_status import get_worker_sources
from tasks.operations.authorization import Principal
from tasks.runtime import Runtime


def list_vendors(runtime: Runtime, principal: Principal, *, check_hit_rates: bool = True) -> VendorStatusList:
    principal.check_scopes("runs:read")
    sources_by_vendor: dict[Vendor, list[Source]] = defaultdict(list)
    for subject in SUBJECTS.values():
        for name in runtime.catalog.get_order(subject.name):
            sources_by_vendor[SOURCES[name].endpoint.vendor].append(SOURCES[name])
    callable_sources = set(get_worker_sources(runtime))
    failures = {it.account.partition(":")[0]: it.failure for it in runtime.breaker.list_open()}
    health = runtime.db.transact(load_source_health) if check_hit_rates else {}
    vendors = []
    for vendor, sources in sources_by_vendor.items():
        names = [source.name for source in sources]
        status = VendorStatus(
            name=vendor.name,
            key_variable=get_key_variable(vendor.name) if vendor.needs_key else None,
            sources=names,
            fields=sorted(
                {field for source in sources for field in source.supplies if field in FIELDS[source.subject]}
            ),
            state="ready",
            failure=failures.get(vendor.name),
        )
        if callable_sources.isdisjoint(names):
            status.state = "no_key"
        elif status.failure:
            status.state = "failing"
        elif any(health[name].is_collapsed for name in names if name in health):
            status.state = "low_hit_rate"
        vendors.append(status)
    has_workers = bool(worker_registry.list_live_workers(runtime.redis))
    return VendorStatusList(vendors=vendors, has_workers=has_workers, flower_url=runtime.settings.flower_url)
