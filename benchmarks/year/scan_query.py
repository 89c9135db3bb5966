"""Measure how many rows the scan's query reads among many tracked records.

python -m benchmarks.year.scan_query --records 1000000
"""

import argparse
import sys
import time
from datetime import UTC, datetime

from sqlalchemy import Connection

from benchmarks.speed.environment import Options, open_environment
from enrich.subjects import COMPANY
from store import schema, tenants
from store.database import execute_sql
from store.tracking import scans, yearly_budgets
from store.tracking.records import RecordPartition

LIMIT = 1000
_LISTING = RecordPartition("benchmark", COMPANY)
_FILL = """
    INSERT INTO records
        (tenant, subject, ref, entity_ref, item, segment, state, processed_at, due_at, values_digest)
    SELECT :tenant, :subject, n, md5(CAST(n AS text)), jsonb_build_object('domain', n || '.example'),
           substr('ABBBCCCCCC', n % 10 + 1, 1), CASE WHEN n % 7 = 0 THEN 'incomplete' ELSE 'complete' END,
           now() - make_interval(days => n % 181), now() + make_interval(days => 90 - n % 181), ''
    FROM generate_series(1, :count) n
"""
_READ_COUNTS = "SELECT seq_scan, idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'records'"


def create_records(connection: Connection, record_count: int) -> None:
    """Half of them are due."""
    schema.disable_timeouts(connection)
    tenants.ensure_tenant(connection, _LISTING.tenant)
    execute_sql(connection, _FILL, count=record_count, **_LISTING.key)
    execute_sql(connection, "ANALYZE records")


def measure_selection(connection: Connection, segment_names: list[str]) -> bool:
    """Return True if the query made no sequential scan."""
    before, started_at = execute_sql(connection, _READ_COUNTS).one(), time.monotonic()
    states = ["complete", "incomplete", "failed"]
    selected = scans.select_due_records(connection, _LISTING, states, datetime.now(UTC), LIMIT, segment_names)
    elapsed_ms, after = 1000 * (time.monotonic() - started_at), execute_sql(connection, _READ_COUNTS).one()
    print(
        f"Segments {', '.join(segment_names)}: {len(selected):,} records selected in {elapsed_ms:.0f} ms, "
        f"{after.idx_tup_fetch - before.idx_tup_fetch:,} rows read by index, "
        f"{after.seq_scan - before.seq_scan} sequential scans"
    )
    return bool(after.seq_scan == before.seq_scan)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    record_count = parser.parse_args().records
    with open_environment(Options(1, 7, 1, "")) as benchmark:
        db = benchmark.create_deployment().runtime.db
        db.transact(create_records, record_count)
        results = [db.transact(measure_selection, names) for names in (["A"], ["B", "C"])]
        started_at = time.monotonic()
        db.transact(yearly_budgets.load_cohorts, _LISTING)
        db.transact(yearly_budgets.sample_records, _LISTING, 100)
        print(f"A yearly plan's statistics, which read every record: {time.monotonic() - started_at:.1f} s")
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
