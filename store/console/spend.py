"""A tenant's spend by day and by month."""

from datetime import date, datetime
from typing import NamedTuple

from sqlalchemy import Connection

from store.database import execute_sql


class DailyCost(NamedTuple):
    day: date
    source: str
    cost: int
    uncertain: int


def list_daily_costs(
    connection: Connection, tenant: str, since: datetime, until: datetime
) -> list[DailyCost]:
    sql = """
        SELECT CAST(start AT TIME ZONE 'UTC' AS date), source, CAST(cost AS bigint), CAST(uncertain AS bigint)
        FROM (
            SELECT date_bin('1 day', sent_at, :since) AS start, source, sum(cost) AS cost,
                   coalesce(sum(cost) FILTER (WHERE state <> 'settled'), 0) AS uncertain
            FROM calls WHERE tenant = :tenant AND sent_at >= :since AND sent_at < :until AND cost > 0
            GROUP BY 1, 2) daily
        ORDER BY 1, 2
    """
    return [DailyCost(*row) for row in execute_sql(connection, sql, tenant=tenant, since=since, until=until)]


def list_monthly_costs(connection: Connection, tenant: str) -> dict[date, int]:
    """Return what counts against each month's cap: spent, or allocated to open runs."""
    sql = "SELECT month, allowed FROM monthly_spend WHERE tenant = :tenant"
    return {row.month: row.allowed for row in execute_sql(connection, sql, tenant=tenant)}
