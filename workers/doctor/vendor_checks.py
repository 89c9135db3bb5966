"""Checks of the vendors: keys, balances, breakers and calls of unknown outcome. None costs money."""

import asyncio
from collections.abc import Iterator, Sequence

from config.vendors import get_key_variable
from providers.base import Balance, Endpoint
from providers.registry import SOURCES
from store.billing import source_health, unknown_calls
from store.redis import worker_registry
from tasks.runtime import Runtime
from workers.doctor.check_result import CheckResult, report_fault, report_ok, report_warning

_LOW_BALANCE_CALL_COUNT = 100


def check_keys(runtime: Runtime, *, has_redis: bool) -> Iterator[CheckResult]:
    present = worker_registry.list_live_workers(runtime.redis) if has_redis else []
    listed = [*runtime.catalog.get_order("company"), *runtime.catalog.get_order("people")]
    paid = {name: it.name for name in listed if (it := SOURCES[name].endpoint.vendor).needs_key}
    local_endpoints = {
        paid[name]: source.endpoint for name, source in runtime.catalog.with_keys.items() if name in paid
    }
    in_fleet = {paid[name] for worker in present for name in worker.sources if name in paid}
    if paid and not (local_endpoints or in_fleet):
        variables = ", ".join(map(get_key_variable, dict.fromkeys(paid.values())))
        yield report_fault("vendors", "No vendor key is set.", f"Set at least one of {variables}.")
        return
    balances = dict(
        zip(
            local_endpoints,
            runtime.run_coroutine(_fetch_balances(runtime, list(local_endpoints.values()))),
            strict=True,
        )
    )
    for vendor in dict.fromkeys(paid.values()):
        variable = get_key_variable(vendor)
        if vendor in local_endpoints:
            yield _check_account(local_endpoints[vendor], balances[vendor])
            if present and vendor not in in_fleet:
                yield report_warning(
                    vendor, "No worker has its key.", f"Restart the fleet with {variable} set."
                )
        elif vendor in in_fleet:
            yield report_warning(
                vendor, "Only the workers have its key.", f"Set {variable} here to check it."
            )
        else:
            yield report_ok(vendor, f"Not used: {variable} is not set.")


async def _fetch_balances(runtime: Runtime, endpoints: Sequence[Endpoint]) -> list[Balance | None]:
    return await asyncio.gather(*(endpoint.balance(runtime.http) for endpoint in endpoints))


def _check_account(endpoint: Endpoint, balance: Balance | None) -> CheckResult:
    vendor = endpoint.vendor.name
    if balance is None:
        return report_ok(vendor, "A key is set. The vendor has no free way to check it.")
    if balance.failure:
        level = report_warning if balance.failure == "throttled" else report_fault
        return level(
            vendor, f"The key check ended as {balance.failure}.", _get_remedy(vendor, balance.failure)
        )
    if balance.credits is None:
        return report_ok(vendor, "The key works.")
    detail = f"The key works. Credits left: {balance.credits:,f}."
    if balance.credits >= _LOW_BALANCE_CALL_COUNT * endpoint.units:
        return report_ok(vendor, detail)
    level = report_fault if balance.credits < endpoint.units else report_warning
    return level(vendor, detail, _get_remedy(vendor, "out_of_credits"))


def _get_remedy(vendor: str, failure: str) -> str:
    return {
        "unauthorized": f"Set {get_key_variable(vendor)} to a valid key, and restart the workers.",
        "out_of_credits": "Buy credits from the vendor.",
        "throttled": f"If it lasts, lower ENRICH_{vendor.upper()}__RATE_LIMIT.",
    }.get(failure, f"Check the vendor's status, the network and ENRICH_{vendor.upper()}__BASE_URL.")


def check_breakers(runtime: Runtime) -> Iterator[CheckResult]:
    open_breakers = runtime.breaker.list_open()
    for breaker in open_breakers:
        vendor = breaker.account.partition(":")[0]
        detail = f"{breaker.account} is open since {breaker.since:%Y-%m-%d %H:%M} UTC: {breaker.failure}."
        remedy = f"{_get_remedy(vendor, breaker.failure)} Then `enrich breakers reset {vendor}`."
        yield report_fault("breakers", detail, remedy)
    if not open_breakers:
        yield report_ok("breakers", "None is open.")


def check_unknown_calls(runtime: Runtime) -> Iterator[CheckResult]:
    blocking = runtime.db.transact(unknown_calls.count_blocking_calls)
    for source, count in blocking.items():
        detail = f"{source}: {count:,} of unknown outcome, counted as spent and not sent again."
        remedy = "Compare `enrich calls list` with the invoice, then `enrich calls settle` or `release`."
        yield report_warning("calls", detail, remedy)
    if not blocking:
        yield report_ok("calls", "No lookup is blocked by a call of unknown outcome.")


def check_hit_rates(runtime: Runtime) -> Iterator[CheckResult]:
    by_source = runtime.db.transact(source_health.load_source_health)
    collapsed = {source: health for source, health in by_source.items() if health.is_collapsed}
    for source, (recent, baseline) in collapsed.items():
        detail = f"{source}: {recent.hit_count} hits in its last {recent.lookup_count} lookups"
        detail += f", against {baseline.rate:.0%} before." if baseline.lookup_count else "."
        remedy = (
            "Check the input rows, and whether the vendor changed its replies. "
            f"Then `enrich cache clear --source {source} --misses-only`."
        )
        yield report_warning("hit rates", detail, remedy)
    if not collapsed:
        yield report_ok("hit rates", "No source's hit rate has collapsed.")
