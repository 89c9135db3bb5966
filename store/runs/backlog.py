"""How far behind the fleet is, over all tenants. Each statement reads only open rows, by an index."""

from dataclasses import dataclass

from sqlalchemy import Connection

from store.database import execute_sql


def get_oldest_due_ages_s(connection: Connection) -> dict[str, float]:
    """For each kind of work, how long the oldest that a worker could take now has waited."""
    sql = """
        WITH waiting AS (
            SELECT interactive, CASE WHEN b.state = 'queued' THEN changed_at ELSE due_at END AS since
            FROM batches b JOIN runs r ON r.id = run_id
            WHERE b.state IN ('queued', 'running', 'parked') AND ended_at IS NULL
              -- A parked batch may be waiting for a slot of its own run.
              AND (b.state <> 'parked' OR run_id NOT IN (
                  SELECT run_id FROM batches WHERE state IN ('queued', 'running')))
            UNION ALL
            SELECT interactive, created_at FROM runs WHERE ended_at IS NULL AND state = 'queued'
        )
        SELECT kind, greatest(0, date_part('epoch', now() - since)) AS seconds FROM (VALUES
            ('interactive', (SELECT min(since) FROM waiting WHERE interactive)),
            ('backfill', (SELECT min(since) FROM waiting WHERE NOT interactive)),
            ('job_poll', (SELECT min(poll_at) FROM provider_jobs WHERE state IN ('submitting', 'submitted'))),
            ('delivery', (SELECT min(due_at) FROM deliveries WHERE due_at IS NOT NULL))
        ) oldest(kind, since)
    """
    return {row.kind: row.seconds for row in execute_sql(connection, sql)}


def count_open_runs(connection: Connection) -> int:
    return int(execute_sql(connection, "SELECT count(*) FROM runs WHERE ended_at IS NULL").scalar_one())


@dataclass(frozen=True, slots=True)
class AbandonedCallbacks:
    tenant: str
    last_error: str
    count: int
    latest_run: str


def list_abandoned_callbacks(connection: Connection, days: int) -> list[AbandonedCallbacks]:
    sql = """
        SELECT tenant, last_error, count(*), max(id) AS latest_run
        FROM deliveries d JOIN runs ON id = run_id
        WHERE d.state = 'abandoned' AND ended_at > now() - make_interval(days => :days)
        GROUP BY 1, 2 ORDER BY 1, 2
    """
    return [AbandonedCallbacks(**row) for row in execute_sql(connection, sql, days=days).mappings()]


def get_connection_usage(connection: Connection) -> tuple[int, int]:
    """How many are open on the whole server, and how many it allows."""
    sql = """
        SELECT CAST(sum(numbackends) AS int) AS used,
               CAST(current_setting('max_connections') AS int) AS allowed
        FROM pg_stat_database
    """
    row = execute_sql(connection, sql).one()
    return row.used, row.allowed
