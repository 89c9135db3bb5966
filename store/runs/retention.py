"""Deleting what is past its retention. The ledger and the entities are kept."""

from sqlalchemy import Connection

from store.database import execute_sql


def prune_runs(connection: Connection, older_than_s: float, limit: int) -> int:
    """Delete whole runs, with about `limit` items in total. Return the number of deleted items."""
    sql = """
        WITH oldest AS (
            SELECT id, size, ended_at FROM runs r WHERE ended_at < now() - make_interval(secs => :age_s)
              AND NOT EXISTS (SELECT FROM batches WHERE run_id = r.id AND state <> 'done')
              AND NOT EXISTS (SELECT FROM calls WHERE run_id = r.id AND state = 'reserved')
              AND NOT EXISTS (SELECT FROM deliveries WHERE run_id = r.id AND state = 'pending')
            ORDER BY ended_at LIMIT :limit FOR UPDATE SKIP LOCKED
        ), chosen AS (
            SELECT id
            FROM (SELECT id, sum(size) OVER (ORDER BY ended_at, id) - size AS before FROM oldest) sized
            WHERE before < :limit
        ), pruned AS (
            DELETE FROM runs WHERE id = ANY(ARRAY(TABLE chosen))
        )
        DELETE FROM items WHERE run_id = ANY(ARRAY(TABLE chosen))
    """
    return execute_sql(connection, sql, age_s=older_than_s, limit=limit).rowcount


def prune_lookup_results(connection: Connection, older_than_s: float, limit: int) -> int:
    """Opt-out results are never deleted."""
    sql = """
        DELETE FROM answers WHERE key = ANY(ARRAY(
            SELECT key FROM answers
            WHERE changed_on < CAST(now() - make_interval(secs => :age_s) AS date) AND NOT opted_out
            LIMIT :limit FOR UPDATE SKIP LOCKED))
    """
    return execute_sql(connection, sql, age_s=older_than_s, limit=limit).rowcount


def prune_jobs(connection: Connection, older_than_s: float, limit: int) -> int:
    sql = """
        DELETE FROM provider_jobs WHERE token = ANY(ARRAY(
            SELECT token FROM provider_jobs
            WHERE state IN ('ended', 'unknown') AND created_at < now() - make_interval(secs => :age_s)
            LIMIT :limit FOR UPDATE SKIP LOCKED))
    """
    return execute_sql(connection, sql, age_s=older_than_s, limit=limit).rowcount
