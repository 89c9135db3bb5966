"""Creates and executes scans, and reports their lag."""

from contextlib import suppress
from datetime import UTC, datetime

from redis import RedisError
from sqlalchemy import Connection

from enrich.contract import MAX_ITEMS
from enrich.errors import EnrichError
from enrich.models.tracking import Scan, ScanOptions
from enrich.money import format_usd
from enrich.rules.fields import select_fields
from enrich.rules.tracking.scans import (
    ScanProgress,
    describe_lag,
    get_next_execution_time,
    get_refreshable_states,
    get_requested_fields,
    parse_trigger_options,
)
from store.runs import runs
from store.tracking import scans, tracked_runs
from store.tracking.records import RecordPartition
from store.tracking.scans import StoredScan
from store.tracking.tracked_runs import SCAN
from tasks.ai.definitions import resolve_ai_fields
from tasks.operations import admission
from tasks.operations.admission import AdmittedRun
from tasks.runtime import Runtime
from tasks.segments.yearly_cap import forecast_stored_scans
from tasks.tracking.scan_execution import (
    ForecastRequiredError,
    YearlyForecast,
    execute_scan,
    get_monthly_remainder,
)

_FORECAST_LOCK_TIMEOUT_S = 60


def save_scan(connection: Connection, partition: RecordPartition, body: object) -> Scan:
    """Create the scan or replace its options. Its spend for this month is kept."""
    options = parse_trigger_options(ScanOptions, partition.subject, body)
    resolve_ai_fields(connection, partition.tenant, partition.subject.name, options.fields or ())
    next_at = get_next_execution_time(
        options.cron, datetime.fromtimestamp(runs.get_database_time(connection), UTC)
    )
    before, fields = scans.find_scan(connection, partition), get_requested_fields(partition.subject, options)
    scans.save_scan(connection, partition, options, fields, next_at)
    if before is None or not set(fields) <= set(
        before.options.fields or select_fields(partition.subject.name, before.options.preset)
    ):
        scans.reopen_records(connection, partition)
    return get_scan(connection, partition)


def get_scan(connection: Connection, partition: RecordPartition) -> Scan:
    return _build_document(connection, _require_scan(scans.find_scan(connection, partition), partition))


def list_tenant_scans(connection: Connection, tenant: str) -> list[Scan]:
    return [
        _build_document(connection, scan)
        for scan in scans.list_scans(connection)
        if scan.partition.tenant == tenant
    ]


def delete_scan(connection: Connection, partition: RecordPartition) -> None:
    _require_scan(scans.find_scan(connection, partition), partition)
    scans.delete_scan(connection, partition)


def run_scan_now(runtime: Runtime, partition: RecordPartition) -> Scan:
    """Execute the scan now, under its usual options and budget."""

    def execute(connection: Connection, forecast: YearlyForecast) -> list[AdmittedRun]:
        scan = _require_scan(scans.find_scan(connection, partition, lock=True), partition)
        return execute_scan(connection, runtime, scan, forecast)

    try:
        admitted_runs = runtime.db.transact(execute, None)
    except ForecastRequiredError:
        admitted_runs = runtime.db.transact(execute, _forecast_year(runtime, partition.tenant))
    for admitted in admitted_runs:
        admission.launch_run(admitted)
    return runtime.db.transact(get_scan, partition)


def execute_due_scan(runtime: Runtime, partition: RecordPartition) -> list[AdmittedRun]:
    """The runs and the time of the next execution commit together, so a repeated tick finds nothing due."""

    def execute(connection: Connection, forecast: YearlyForecast) -> list[AdmittedRun]:
        scan = scans.claim_execution(connection, partition)
        return execute_scan(connection, runtime, scan, forecast) if scan else []

    # Most executions have no yearly budget or no due record, and need no forecast.
    with suppress(ForecastRequiredError):
        return runtime.db.transact(execute, None)
    # The scan stays due during the forecast, so this key keeps other ticks from repeating it.
    key = f"enrich:scan-forecast:{partition.tenant}:{partition.subject.name}"
    if not runtime.redis.set(key, 1, nx=True, ex=_FORECAST_LOCK_TIMEOUT_S):
        return []
    try:
        return runtime.db.transact(execute, _forecast_year(runtime, partition.tenant))
    finally:
        with suppress(RedisError):
            runtime.redis.delete(key)


def _forecast_year(runtime: Runtime, tenant: str) -> YearlyForecast:
    """It holds no lock. The cap stays hard, because the execution reads the spend under the budget's lock."""
    try:
        return forecast_stored_scans(runtime, tenant)
    except EnrichError as error:
        return error


def describe_lagging_scans(connection: Connection) -> list[str]:
    """Return one sentence for each lagging scan, with the cause and the fix."""
    return [
        sentence for scan in scans.list_scans(connection) if (sentence := _describe_lag(connection, scan))
    ]


def _require_scan(scan: StoredScan | None, partition: RecordPartition) -> StoredScan:
    if scan is None:
        raise EnrichError(
            "not_found", f"There is no {partition.subject.name} scan. `enrich scans set` makes one."
        )
    return scan


def _count_due(connection: Connection, scan: StoredScan, at: datetime) -> int:
    return scans.count_due(
        connection, scan.partition, get_refreshable_states(scan.options.refresh), at, MAX_ITEMS
    )


def _describe_lag(connection: Connection, scan: StoredScan) -> str | None:
    spend = tracked_runs.get_monthly_spend(connection, scan.partition, SCAN)
    progress = ScanProgress(
        next_at=scan.next_at,
        left_behind=_count_due(connection, scan, scan.last_at) if scan.last_at else 0,
        out_of_money=not spend.open_runs and (spend.ran_short or get_monthly_remainder(scan, spend) <= 0),
        refusal=scan.last_refusal,
        has_open_run=spend.open_runs > 0,
        vendor_fault_count=scans.count_vendor_faults(connection, scan.partition),
    )
    problem = describe_lag(scan.options, progress, scan.read_at)
    return problem and f"The {scan.partition.subject.name} scan of tenant {scan.partition.tenant} {problem}."


def _build_document(connection: Connection, scan: StoredScan) -> Scan:
    return Scan(
        **scan.options.model_dump(),
        subject=scan.partition.subject.name,
        spent_usd=format_usd(tracked_runs.get_monthly_spend(connection, scan.partition, SCAN).charged),
        due=_count_due(connection, scan, scan.read_at),
        next_at=scan.next_at,
        last_at=scan.last_at,
        last_run=scan.last_run,
        lag=_describe_lag(connection, scan),
    )
