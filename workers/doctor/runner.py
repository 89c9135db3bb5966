"""Runs the checks. A check that raises is reported as a fault, and the others still run."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing

from config import SettingsError, load_settings
from tasks.runtime import Runtime
from workers.doctor import progress_checks, storage_checks, vendor_checks
from workers.doctor.check_result import CheckResult, report_fault, report_ok
from workers.local.errors import LocalFleetError
from workers.local.servers.lifecycle import open_servers

Check = Callable[[Runtime], Iterable[CheckResult]]


def run_checks() -> Iterator[CheckResult]:
    with ExitStack() as stack:
        try:
            settings = load_settings()
            runtime = stack.enter_context(closing(Runtime(stack.enter_context(open_servers(settings)))))
        except SettingsError as error:
            yield report_fault("settings", str(error), "Correct the variable. Nothing else was checked.")
        except LocalFleetError as error:
            yield report_fault(
                "servers", str(error), "Fix that, or set ENRICH_DATABASE_URL and ENRICH_REDIS_URL."
            )
        else:
            yield report_ok("settings", "All are valid.")
            yield from _run_runtime_checks(
                runtime, is_embedded=not (settings.database_url or settings.redis_url)
            )


def _run_runtime_checks(runtime: Runtime, *, is_embedded: bool) -> Iterator[CheckResult]:
    postgres = _run_check(runtime, "postgres", storage_checks.check_postgres)
    redis = _run_check(runtime, "redis", storage_checks.check_redis)
    yield from (*postgres, *redis)
    has_tables = any(it.topic == "schema" and it.level == "ok" for it in postgres)
    has_redis = redis[0].level == "ok"
    checks: list[tuple[str, Check, bool]] = [
        ("media", storage_checks.check_media, True),
        (
            "workers",
            lambda it: progress_checks.check_workers(it, allow_no_workers=is_embedded, has_tables=has_tables),
            has_redis,
        ),
        ("backlog", progress_checks.check_due_work, has_tables),
        ("vendors", lambda it: vendor_checks.check_keys(it, has_redis=has_redis), True),
        ("breakers", vendor_checks.check_breakers, has_redis),
        ("calls", vendor_checks.check_unknown_calls, has_tables),
        ("hit rates", vendor_checks.check_hit_rates, has_tables),
        ("callbacks", progress_checks.check_callbacks, has_tables),
        ("caps", progress_checks.check_monthly_caps, has_tables),
        ("scans", progress_checks.check_scans, has_tables),
        ("events", progress_checks.check_subscriptions, has_tables),
        ("events", progress_checks.check_event_queue, has_redis),
    ]
    for topic, check, can_run in checks:
        if can_run:
            yield from _run_check(runtime, topic, check)


def _run_check(runtime: Runtime, topic: str, check: Check) -> list[CheckResult]:
    results: list[CheckResult] = []
    try:
        results.extend(check(runtime))
    except Exception as error:
        cause = type(getattr(error, "orig", None) or error).__name__
        results.append(
            report_fault(topic, f"The check failed with {cause}.", "Check the servers, and try again.")
        )
    return results
