"""The query plans of the statements that the sweeper and the scans really send."""

import os
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from typing import Any
from unittest.mock import patch

from sqlalchemy import Engine, event

from benchmarks.speed.figures import Figure, Target, print_progress, require
from benchmarks.speed.tenant_client import TenantClient
from enrich.contract import CompanyItem
from enrich.subjects import COMPANY
from store.tracking.records import RecordPartition
from tasks.maintenance import sweeper
from tasks.operations import admission
from tasks.runtime import get_runtime
from tasks.tracking import scans, scheduler

_EXPLAINABLE_PREFIXES = ("SELECT", "WITH", "INSERT", "UPDATE", "DELETE", "(")

Plans = dict[str, set[str]]
"""Each statement, with the tables that it reads sequentially."""


def check_query_plans(
    tenant: TenantClient, items: list[CompanyItem], large_tables: Collection[str]
) -> Iterator[Figure]:
    """The fleet must be stopped: this process runs the maintenance, to capture its statements."""
    tenant.deployment.set_as_current()
    partition = RecordPartition(tenant.name, COMPANY)
    with patch.dict(os.environ, tenant.deployment.env), closing(get_runtime()) as runtime:
        unpublished_run_id = tenant.caller.admit_run(runtime, items)
        with explain_statements(runtime.db.engine) as plans:
            sweeper.run_sweep()
        require(
            tenant.caller.run_sql(
                "SELECT 1 FROM runs WHERE id = :id AND state = 'running'", id=unpublished_run_id
            ),
            "no sweep",
        )
        yield _build_plan_figure("The sweeper", plans, large_tables)
        runtime.db.transact(scans.save_scan, partition, {"monthly_budget_usd": 1000, "size": 1000})
        tenant.caller.run_sql("UPDATE scans SET next_at = now() WHERE tenant = :tenant")
        with explain_statements(runtime.db.engine) as plans:
            scheduler.run_tick()
            scan_run_id = runtime.db.transact(scans.get_scan, partition).last_run
            require(scan_run_id, "the scan found nothing due")
            admission.cancel_run(runtime, tenant.name, str(scan_run_id))
            scheduler.run_tick()
        yield _build_plan_figure("A scan execution", plans, large_tables)


def _build_plan_figure(work: str, plans: Plans, large_tables: Collection[str]) -> Figure:
    scanning = {sql: found for sql, tables in plans.items() if (found := tables.intersection(large_tables))}
    for sql, tables in scanning.items():
        print_progress(f"  sequential scan of {', '.join(sorted(tables))}: {' '.join(sql.split())}")
    note = ", ".join([f"{len(plans)} statements explained", *sorted(set().union(*scanning.values()))])
    work = f"{work}: sequential scans of a large table"
    return Figure(work, len(scanning), "statements", Target("at most", 0), note)


@contextmanager
def explain_statements(engine: Engine) -> Iterator[Plans]:
    plans: Plans = {}

    def explain(_connection: object, cursor: Any, sql: str, parameters: object, *_: object) -> None:
        if sql.lstrip().upper().startswith(_EXPLAINABLE_PREFIXES):
            [explained] = cursor.execute(f"EXPLAIN (FORMAT JSON) {sql}", parameters).fetchone()[0]
            plans.setdefault(sql, set()).update(_list_scanned_tables(explained["Plan"]))

    event.listen(engine, "before_cursor_execute", explain)
    try:
        yield plans
    finally:
        event.remove(engine, "before_cursor_execute", explain)


def _list_scanned_tables(node: dict[str, Any]) -> Iterator[str]:
    if node["Node Type"] == "Seq Scan":
        yield node["Relation Name"]
    for child in node.get("Plans", ()):
        yield from _list_scanned_tables(child)
