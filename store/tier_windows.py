"""A tenant's tier windows."""

from collections.abc import Mapping

from sqlalchemy import Connection

from enrich.rules.waterfall.lookup_cache import DAY_S
from store.database import execute_sql, to_json_parameter


def get_windows_s(connection: Connection, tenant: str, defaults_s: Mapping[str, float]) -> dict[str, float]:
    rows = execute_sql(
        connection, "SELECT tier, days FROM tier_windows WHERE tenant = :tenant", tenant=tenant
    )
    return {**defaults_s, **{row.tier: row.days * DAY_S for row in rows}}


def save_windows(connection: Connection, tenant: str, days: Mapping[str, float | None]) -> None:
    """A tier whose value in `days` is None returns to its default."""
    sql = """
        MERGE INTO tier_windows USING json_each_text(CAST(:days AS json)) ON tenant = :tenant AND tier = key
        WHEN MATCHED AND value IS NULL THEN DELETE
        WHEN MATCHED THEN UPDATE SET days = CAST(value AS float8)
        WHEN NOT MATCHED AND value IS NOT NULL THEN INSERT VALUES (:tenant, key, CAST(value AS float8))
    """
    execute_sql(connection, "SELECT FROM tenants WHERE name = :tenant FOR NO KEY UPDATE", tenant=tenant)
    execute_sql(connection, sql, tenant=tenant, days=to_json_parameter(days))
