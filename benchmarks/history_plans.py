"""The query plans of changes, reviews, history and corrections on a large store that is generated in SQL.

Run `python -m benchmarks.history_plans [RECORDS]`. It exits with 1 if a statement scans a large table.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from sqlalchemy import Connection

from benchmarks.speed.plans import explain_statements
from config import Settings
from enrich.rules.facts.entity_state import EntityState
from store import schema
from store.database import execute_sql, to_json_parameter
from tasks.history import changes, corrections, reviews
from tasks.operations.authorization import get_local_principal
from tasks.runtime import Runtime
from workers.local.servers.lifecycle import open_servers

_LARGE_TABLES = {"aliases", "records", "history", "reviews", "entities"}
_ENTITY = "'per_' || lpad(to_hex(n), 20, '0')"
_RUN = "'run_' || lpad(to_hex(n / 1000), 20, '0')"

# Every record has a first fill, a third change in the year, one in ten has a review, and one in ten
# thousand a correction. Segment A has one record in twenty.
_STATEMENTS = (
    f"INSERT INTO aliases SELECT {_ENTITY}, 'default', {_ENTITY}, n FROM generate_series(1, :size) n",
    f"""
    INSERT INTO entities (id, tenant, record)
    SELECT {_ENTITY}, 'default', CAST(:state AS jsonb) || CASE WHEN n % 10000 = 0
        THEN jsonb_build_object('corrections', jsonb_build_object()) ELSE jsonb_build_object() END
    FROM generate_series(1, :size) n
    """,
    f"""
    INSERT INTO records (tenant, subject, ref, entity_ref, item, values_digest, segment)
    SELECT 'default', 'people', 'crm-' || lpad(CAST(n AS text), 9, '0'), {_ENTITY}, '{{}}', '',
           CASE WHEN n % 20 = 0 THEN 'A' ELSE 'C' END
    FROM generate_series(1, :size) n
    """,
    f"""
    INSERT INTO history (tenant, subject, entity, kind, run_id, filled, changed_at)
    SELECT 'default', 'people', {_ENTITY}, 'filled', {_RUN},
           json_build_object('hunter.person', ARRAY['title']), now() - interval '400 days'
    FROM generate_series(1, :size) n
    """,
    f"""
    INSERT INTO history (tenant, subject, entity, kind, run_id, field, old_value, new_value, source,
                         changed_at)
    SELECT 'default', 'people', {_ENTITY}, CASE WHEN n % 7 = 0 THEN 'job_changed' ELSE 'changed' END, {_RUN},
           CASE WHEN n % 7 = 0 THEN 'employer' ELSE 'title' END, '"Old"', '"New"', 'hunter.person',
           now() - interval '365 days' * (1 - CAST(n AS float8) / :size)
    FROM generate_series(3, :size, 3) n
    """,
    f"""
    INSERT INTO reviews (tenant, subject, entity_ref, state, reason, run_id, position, inputs, candidates)
    SELECT 'default', 'people', {_ENTITY}, CASE WHEN n % 100 = 0 THEN 'open' ELSE 'dismissed' END,
           'ambiguous', {_RUN}, 0, '{{}}', '[]'
    FROM generate_series(10, :size, 10) n
    """,
)


def fill_store(connection: Connection, size: int) -> None:
    schema.disable_timeouts(connection)
    for statement in _STATEMENTS:
        execute_sql(connection, statement, size=size, state=to_json_parameter(EntityState()))
    execute_sql(connection, f"ANALYZE {', '.join(_LARGE_TABLES)}")


def list_operations(runtime: Runtime) -> dict[str, Callable[[], object]]:
    principal = get_local_principal(runtime, "default")
    list_changes = partial(changes.list_changes, runtime, principal, "people")
    last_week = time.strftime("%F", time.gmtime(time.time() - 7 * 86_400))
    queries: list[dict[str, str]] = [
        {},
        {"cursor": list_changes({}).next_cursor},
        {"since": last_week},
        {"kind": "job_changed"},
        {"kind": "corrected"},
        {"field": "employer"},
        {"field": "location"},
        {"segment": "A"},
        {"segment": "unknown"},
        {"since": last_week, "kind": "job_changed", "segment": "A"},
    ]
    return {f"changes {query}": partial(list_changes, query) for query in queries} | {
        "reviews": partial(reviews.list_reviews, runtime, principal, "people", {}),
        "history": partial(changes.get_history, runtime, principal, f"per_{3:020x}"),
        "corrections": partial(corrections.list_corrections, runtime, principal, "people", {}),
    }


def main(size: int) -> int:
    scan_count = 0
    with (
        tempfile.TemporaryDirectory() as home,
        open_servers(Settings(home=Path(home))) as settings,
        closing(Runtime(settings)) as runtime,
    ):
        runtime.db.transact(schema.upgrade_schema)
        get_local_principal(runtime, "default")
        runtime.db.transact(fill_store, size)
        print(f"{size:,} records")
        for name, operation in list_operations(runtime).items():
            started_at = time.monotonic()
            with explain_statements(runtime.db.engine) as plans:
                operation()
            scanned = sorted(_LARGE_TABLES & set().union(*plans.values()))
            scan_count += len(scanned)
            elapsed_ms = (time.monotonic() - started_at) * 1000
            print(f"{name:75} {elapsed_ms:6.0f} ms  sequential scans: {', '.join(scanned) or 'none'}")
    return 1 if scan_count else 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000))
