"""Checks of workers, queues and scheduled work."""

import time
from collections.abc import Iterator, Sequence

from enrich.events import QUEUE as EVENTS_QUEUE
from enrich.money import format_usd
from store import tenants
from store.redis import sweep_status, worker_registry
from store.redis.worker_registry import Worker
from store.runs import backlog
from tasks import queues
from tasks.runtime import Runtime
from tasks.tracking.scans import describe_lagging_scans
from tasks.tracking.subscriptions import describe_paused_subscriptions
from workers.doctor.check_result import CheckResult, report_fault, report_ok, report_warning
from workers.metrics import get_queue_depth

_SWEEP_LATE_S = 60
_DUE_LATE_S = {"interactive": 60, "backfill": 900, "job_poll": 300, "delivery": 300}
_EVENT_LATE_S = 2
_CAP_WARNING_RATIO = 0.9
_CALLBACK_DAYS = 7
_START = "Run `enrich up`, or the Procfile's"


def check_workers(runtime: Runtime, *, allow_no_workers: bool, has_tables: bool) -> Iterator[CheckResult]:
    """`allow_no_workers` is set on embedded servers, where a command starts its own worker."""
    present = worker_registry.list_live_workers(runtime.redis)
    if not present and allow_no_workers and not (has_tables and runtime.db.transact(backlog.count_open_runs)):
        yield report_warning(
            "workers", "No fleet is up, and no run waits for one.", "`enrich up` starts one."
        )
        return
    for queue in queues.ALL:
        serving = sum(queue in worker.queues for worker in present)
        detail = f"{queue}: workers {serving}, messages waiting {get_queue_depth(runtime.redis, queue):,}."
        yield (
            report_ok("workers", detail)
            if serving
            else report_fault("workers", detail, f"{_START} `worker` line.")
        )
    yield from _check_worker_consistency(runtime, present)
    yield _check_sweeper(sweep_status.get_last_sweep(runtime.redis))


def _check_worker_consistency(runtime: Runtime, present: Sequence[Worker]) -> Iterator[CheckResult]:
    sources = {source for worker in present for source in worker.sources}
    for worker in present:
        if missing_inputs := sorted(sources - set(worker.sources)):
            detail = f"{worker.name} skips {', '.join(missing_inputs)}, which other workers use."
            yield report_fault("workers", detail, "Give every worker the same vendor keys, and restart it.")
    hosts = {worker.name.rpartition("@")[2] for worker in present}
    if len(hosts) > 1 and not runtime.settings.media_url:
        detail = f"Workers run on {len(hosts)} hosts, and ENRICH_MEDIA_URL is not set."
        yield report_warning("media", detail, "Set it everywhere to one bucket or shared directory.")


def _check_sweeper(last: sweep_status.SweepStatus | None) -> CheckResult:
    if last and last.age_s < _SWEEP_LATE_S:
        return report_ok("sweeper", f"It ran {max(0, last.age_s):.0f} s ago.")
    when = f"last ran {last.age_s:,.0f} s ago" if last else "has not run"
    detail = f"It {when}. Without it, parked and stranded work stays where it is."
    return report_fault("sweeper", detail, f"{_START} `beat` and `worker` lines.")


def check_due_work(runtime: Runtime) -> Iterator[CheckResult]:
    waits = runtime.db.transact(backlog.get_oldest_due_ages_s)
    late = {kind: seconds for kind, seconds in waits.items() if seconds > _DUE_LATE_S[kind]}
    for kind, seconds in late.items():
        detail = f"Due work ({kind}) has waited {seconds:,.0f} s."
        yield report_fault("backlog", detail, "Add workers, or search their logs for `stage_failed`.")
    if not late:
        yield report_ok("backlog", f"The oldest due work has waited {max(waits.values()):.0f} s.")


def check_callbacks(runtime: Runtime) -> Iterator[CheckResult]:
    abandoned = runtime.db.transact(backlog.list_abandoned_callbacks, _CALLBACK_DAYS)
    for each in abandoned:
        detail = (
            f"Tenant {each.tenant}: {each.count:,} given up with {each.last_error}, as {each.latest_run}."
        )
        is_blocked = each.last_error == "blocked_address"
        remedy = "Add its network to ENRICH_OUTBOUND_ALLOW." if is_blocked else "Fix the receiver."
        yield report_warning("callbacks", detail, f"{remedy} The runs can still be read.")
    if not abandoned:
        yield report_ok("callbacks", f"None was given up in {_CALLBACK_DAYS} days.")


def check_monthly_caps(runtime: Runtime) -> Iterator[CheckResult]:
    results = []
    for tenant in runtime.db.transact(tenants.list_spend, runtime.settings.default_monthly_cap):
        cap = tenant.monthly_cap
        if tenant.this_month and tenant.this_month >= _CAP_WARNING_RATIO * cap:
            detail = (
                f"Tenant {tenant.name} has spent or holds "
                f"${format_usd(tenant.this_month)} of ${format_usd(cap)}."
            )
            remedy = f"`enrich tenants set {tenant.name} --monthly-cap USD` raises it."
            results.append(report_warning("caps", detail, remedy))
    yield from results or [report_ok("caps", "No tenant is near its monthly cap.")]


def check_scans(runtime: Runtime) -> Iterator[CheckResult]:
    remedy = "`enrich scans --help` shows how."
    results = [report_warning("scans", lag, remedy) for lag in runtime.db.transact(describe_lagging_scans)]
    yield from results or [report_ok("scans", "None lags.")]


def check_subscriptions(runtime: Runtime) -> Iterator[CheckResult]:
    remedy = "`enrich events subscribe --help` shows how."
    results = [
        report_warning("events", it, remedy) for it in runtime.db.transact(describe_paused_subscriptions)
    ]
    yield from results or [report_ok("events", "No subscription is paused.")]


def check_event_queue(runtime: Runtime) -> Iterator[CheckResult]:
    """A consumer does not register, so it is detected by its consuming the oldest message."""
    oldest = runtime.redis.lindex(EVENTS_QUEUE, -1)
    if oldest is not None:
        time.sleep(_EVENT_LATE_S)
    is_stuck = oldest is not None and runtime.redis.lindex(EVENTS_QUEUE, -1) == oldest
    detail = f"{EVENTS_QUEUE}: messages waiting {get_queue_depth(runtime.redis, EVENTS_QUEUE):,}."
    if is_stuck:
        yield report_warning(
            "events", f"{detail} None was taken in {_EVENT_LATE_S} s.", f"{_START} `events` line."
        )
    else:
        yield report_ok("events", detail)
