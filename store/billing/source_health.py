"""Each source's recent hit rate and its baseline, over all tenants."""

from sqlalchemy import Connection

from enrich.rules.costs.source_health import RECENT_LOOKUP_COUNT, HitCounts, SourceHealth
from store.database import execute_sql

_MAX_SCANNED_CALLS = 50_000
"""Bounds the cost of a metrics scrape."""


def load_source_health(connection: Connection) -> dict[str, SourceHealth]:
    """By source, for those with lookups in the last 7 days. A malformed reply counts as a miss."""
    sql = """
        WITH numbered AS (
            SELECT source, outcome, row_number() OVER (PARTITION BY source ORDER BY id DESC) AS age
            FROM (SELECT id, source, outcome, detail, sent_at FROM calls
                  ORDER BY id DESC LIMIT :scanned) latest
            WHERE (outcome IN ('answered', 'no_match') OR detail = 'malformed_reply')
                AND sent_at > now() - interval '7 days'
        ), recent AS (
            SELECT source, count(*) AS lookups, count(*) FILTER (WHERE outcome = 'answered') AS hits,
                   count(*) FILTER (WHERE outcome = 'no_match') AS misses
            FROM numbered WHERE age <= :window GROUP BY source
        ), total AS (
            SELECT source, sum(calls) FILTER (WHERE outcome = 'answered') AS hits,
                   sum(calls) FILTER (WHERE outcome = 'no_match') AS misses
            FROM call_counts GROUP BY source
        )
        SELECT source, recent.hits, recent.lookups,
               CAST(greatest(total.hits - recent.hits, 0) AS bigint) AS earlier_hits,
               CAST(greatest(total.misses - recent.misses, 0) AS bigint) AS earlier_misses
        FROM recent LEFT JOIN total USING (source) ORDER BY source
    """
    return {
        row.source: SourceHealth(
            HitCounts(row.hits, row.lookups),
            HitCounts(row.earlier_hits, row.earlier_hits + row.earlier_misses),
        )
        for row in execute_sql(connection, sql, scanned=_MAX_SCANNED_CALLS, window=RECENT_LOOKUP_COUNT)
    }
