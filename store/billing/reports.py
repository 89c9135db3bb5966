"""What a report reads beside the items: the runs in its scope, and the ledger."""

from collections import defaultdict
from dataclasses import asdict
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection

from enrich.answers import Clues
from enrich.rules.facts.targets import Policy
from enrich.rules.report.cost_attribution import Charge
from enrich.rules.report.period import ReportScope
from enrich.rules.report.spend_summary import LedgerTotal
from enrich.rules.report.totals import Extent, SourceSpend
from store.database import execute_sql
from store.runs.runs import POLICY


class ListedRun(NamedTuple):
    id: str
    created_at: datetime
    size: int
    has_ended: bool
    policy: Policy


def _build_run_filter(scope: ReportScope) -> str:
    chosen = "r.id = :run_id" if scope.run_id else "r.created_at >= :since AND r.created_at < :until"
    return f"r.tenant = :tenant AND {chosen}"


def _build_call_filter(scope: ReportScope) -> str:
    chosen = "c.run_id = :run_id" if scope.run_id else "c.sent_at >= :since AND c.sent_at < :until"
    return f"c.tenant = :tenant AND {chosen}"


def get_extent(connection: Connection, scope: ReportScope) -> Extent:
    sql = f"""
        SELECT count(*) AS runs, count(*) FILTER (WHERE ended_at IS NULL) AS open_runs,
               coalesce(sum(size), 0) AS rows, (
            SELECT count(DISTINCT run_id) FROM calls c
            WHERE {_build_call_filter(scope)}
                AND NOT EXISTS (SELECT FROM runs WHERE id = c.run_id)) AS pruned_runs
        FROM runs r WHERE {_build_run_filter(scope)}
    """
    return Extent(**execute_sql(connection, sql, **asdict(scope)).mappings().one())


def sum_spend(connection: Connection, scope: ReportScope) -> list[SourceSpend]:
    sql = f"""
        SELECT source, part, count(*) AS calls, CAST(sum(cost) AS bigint) AS cost,
               CAST(coalesce(sum(cost) FILTER (WHERE state <> 'settled'), 0) AS bigint) AS uncertain
        FROM (
            SELECT source, cost, c.state,
                   CASE WHEN r.id IS NULL THEN 'pruned' WHEN {_build_run_filter(scope)} THEN 'listed'
                        ELSE 'earlier' END AS part
            FROM calls c LEFT JOIN runs r ON r.id = c.run_id WHERE {_build_call_filter(scope)}
            UNION ALL
            SELECT source, cost, c.state, 'later' FROM runs r JOIN calls c ON c.run_id = r.id
            WHERE {_build_run_filter(scope)} AND (ended_at < :until) IS NOT true AND sent_at >= :until
        ) charged
        GROUP BY 1, 2 ORDER BY 1, 2
    """
    return [SourceSpend(**row) for row in execute_sql(connection, sql, **asdict(scope)).mappings()]


def sum_by_month_and_segment(connection: Connection, scope: ReportScope) -> list[LedgerTotal]:
    """Each total has the name of a source in place of its vendor."""
    sql = f"""
        SELECT to_char(day AT TIME ZONE 'UTC', 'YYYY-MM'), subject, segment, source,
               CAST(sum(calls) AS bigint), CAST(sum(cost) AS bigint), CAST(sum(uncertain) AS bigint)
        FROM (
            SELECT date_bin('1 day', sent_at, 'epoch') AS day, s.subject, s.segment, source,
                   count(*) AS calls, sum(cost) AS cost,
                   coalesce(sum(cost) FILTER (WHERE state <> 'settled'), 0) AS uncertain
            FROM calls c LEFT JOIN run_segments s ON s.run_id = c.run_id AND s.positions @> c.position
            WHERE {_build_call_filter(scope)} GROUP BY 1, 2, 3, 4
        ) daily GROUP BY 1, 2, 3, 4
    """
    return [LedgerTotal(*row) for row in execute_sql(connection, sql, **asdict(scope))]


def sum_by_run(connection: Connection, scope: ReportScope) -> dict[str, int]:
    sql = f"SELECT run_id, sum(cost) AS cost FROM calls c WHERE {_build_call_filter(scope)} GROUP BY 1"
    return {row.run_id: int(row.cost) for row in execute_sql(connection, sql, **asdict(scope))}


def list_runs_after(
    connection: Connection, scope: ReportScope, last: ListedRun | None, limit: int
) -> list[ListedRun]:
    """Oldest first."""
    after = "AND r.created_at >= :at AND (r.created_at, r.id) > (:at, :id)" if last else ""
    sql = f"""
        SELECT id, created_at, size, ended_at IS NOT NULL AS has_ended, CAST(policy AS text) FROM runs r
        WHERE {_build_run_filter(scope)} {after} ORDER BY created_at, id LIMIT :limit
    """
    cursor = {"at": last.created_at, "id": last.id} if last else {}
    return [
        ListedRun(row.id, row.created_at, row.size, row.has_ended, POLICY.validate_json(row.policy))
        for row in execute_sql(connection, sql, limit=limit, **cursor, **asdict(scope))
    ]


def load_inputs(connection: Connection, run_id: str, start: int, stop: int) -> dict[int, tuple[Clues, bool]]:
    """By position: what the row gave, and whether it repeats an earlier one."""
    sql = """
        SELECT position, coalesce(clues, (
                   SELECT clues FROM items first WHERE run_id = :id AND position = item.duplicate_of
               )) AS clues,
               duplicate_of IS NOT NULL AS is_duplicate
        FROM items item WHERE run_id = :id AND position >= :start AND position < :stop
    """
    rows = execute_sql(connection, sql, id=run_id, start=start, stop=stop)
    return {row.position: (row.clues or {}, row.is_duplicate) for row in rows}


def load_charges(
    connection: Connection, scope: ReportScope, run_id: str, start: int, stop: int
) -> defaultdict[int, dict[str, Charge]]:
    """By position and source."""
    sql = f"""
        SELECT position, source, CAST(sum(cost) AS bigint) AS cost, coalesce(max(
            CASE WHEN outcome = 'no_match' THEN (SELECT misses FROM answers WHERE key = answer_key) END
        ), 0) AS misses
        FROM calls c
        WHERE run_id = :id AND position >= :start AND position < :stop AND {_build_call_filter(scope)}
        GROUP BY 1, 2 ORDER BY 1, 2
    """
    found: defaultdict[int, dict[str, Charge]] = defaultdict(dict)
    rows = execute_sql(connection, sql, id=run_id, start=start, stop=stop, **asdict(scope)).all()
    for position, source, cost, misses in rows:
        found[position][source] = Charge(cost, misses)
    return found
