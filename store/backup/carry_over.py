"""What a restore keeps from the database that it replaces: revocations, secrets, caps, spend and bounces."""

from sqlalchemy import Connection

from store.database import execute_sql

_SAVED_TABLES = (
    "tenants",
    "api_keys",
    "webhook_secrets",
    "calls",
    "monthly_spend",
    "trigger_spend",
    "bounces",
)

_SAME_TENANTS = "(SELECT name FROM tenants JOIN replaced_tenants USING (name, salt))"
"""A tenant of the same name with another salt was created independently of the restored one."""

_MERGE_STATEMENTS = (
    """
    INSERT INTO tenants TABLE replaced_tenants
    ON CONFLICT (name) DO UPDATE SET monthly_cap = EXCLUDED.monthly_cap WHERE tenants.salt = EXCLUDED.salt
    """,
    f"""
    INSERT INTO api_keys SELECT * FROM replaced_api_keys WHERE tenant IN {_SAME_TENANTS}
    ON CONFLICT (id) DO UPDATE SET revoked_at = coalesce(api_keys.revoked_at, EXCLUDED.revoked_at)
    """,
    f"""
    DELETE FROM webhook_secrets
    WHERE tenant IN {_SAME_TENANTS} AND tenant IN (SELECT tenant FROM replaced_webhook_secrets)
    """,
    f"INSERT INTO webhook_secrets SELECT * FROM replaced_webhook_secrets WHERE tenant IN {_SAME_TENANTS}",
    # A call that is unsettled in the backup can be settled again, so its refund must not count twice.
    """
    UPDATE replaced_monthly_spend m SET allowed = allowed + coalesce((
        SELECT sum(restored.cost - replaced.cost)
        FROM calls restored JOIN replaced_calls replaced USING (id, tenant, run_id, sent_at)
        WHERE tenant = m.tenant AND restored.state <> 'settled' AND restored.cost > replaced.cost
          AND date_trunc('month', sent_at AT TIME ZONE 'UTC') = m.month), 0)
    """,
    # No job or batch is left to settle these calls.
    """
    UPDATE replaced_calls SET state = 'unknown', outcome = 'unknown', detail = 'restored'
    WHERE state = 'reserved'
    """,
    f"INSERT INTO calls SELECT * FROM replaced_calls WHERE tenant IN {_SAME_TENANTS} ON CONFLICT DO NOTHING",
    f"""
    INSERT INTO monthly_spend AS m TABLE replaced_monthly_spend
    ON CONFLICT (tenant, month) DO UPDATE SET allowed = CASE WHEN m.tenant IN {_SAME_TENANTS}
        THEN greatest(m.allowed, EXCLUDED.allowed) ELSE m.allowed + EXCLUDED.allowed END
    """,
    f"""
    INSERT INTO trigger_spend AS t TABLE replaced_trigger_spend
    ON CONFLICT (tenant, subject, payer, month) DO UPDATE SET charged = CASE WHEN t.tenant IN {_SAME_TENANTS}
        THEN greatest(t.charged, EXCLUDED.charged) ELSE t.charged + EXCLUDED.charged END
    """,
)


def save_replaced_rows(connection: Connection) -> None:
    """Copy them to temporary tables. The schema must be at the revision at which they are merged."""
    for table in _SAVED_TABLES:
        execute_sql(connection, f"CREATE TEMPORARY TABLE replaced_{table} ON COMMIT DROP AS TABLE {table}")


def has_common_tenant(connection: Connection) -> bool:
    """Return whether the replaced database continued the backup's. Call it before `merge_replaced_rows`."""
    return bool(execute_sql(connection, f"SELECT EXISTS {_SAME_TENANTS}").scalar_one())


def merge_replaced_rows(connection: Connection) -> None:
    for statement in _MERGE_STATEMENTS:
        execute_sql(connection, statement)


def merge_bounces(connection: Connection) -> dict[str, list[str]]:
    """Insert the bounces that the backup lacks. Return their refs by tenant name."""
    sql = f"""
        WITH added AS (
            INSERT INTO bounces SELECT * FROM replaced_bounces WHERE tenant IN {_SAME_TENANTS}
            ON CONFLICT DO NOTHING RETURNING tenant, ref)
        SELECT tenant, array_agg(ref) AS refs FROM added GROUP BY tenant
    """
    return {row.tenant: row.refs for row in execute_sql(connection, sql)}


def expire_leases(connection: Connection) -> list[str]:
    """Let every running batch be closed, since no worker holds it. Return the runs that are not closed."""
    execute_sql(connection, "UPDATE batches SET due_at = now() WHERE state = 'running'")
    sql = "SELECT id FROM runs WHERE ended_at IS NULL UNION SELECT run_id FROM batches WHERE state <> 'done'"
    return list(execute_sql(connection, sql).scalars())


def list_image_paths(connection: Connection) -> set[str]:
    return set(execute_sql(connection, "SELECT path FROM images").scalars())


def list_celery_task_ids(connection: Connection) -> set[str]:
    return set(
        execute_sql(connection, "SELECT target FROM deliveries WHERE kind = 'celery_result'").scalars()
    )
