"""Running totals of each tenant's lookup outcomes. Their size does not grow with use."""

from sqlalchemy import Connection

from enrich.rules.costs.hit_rates import History, LookupContext, OutcomeCounts, ResultShape
from store.database import execute_sql, to_json_parameter

HALF_LIFE_DAYS = 180
"""Vendors' coverage changes, and so do a tenant's lists."""

_DECAY_FACTOR = f"power(0.5, date_part('epoch', now() - yields.counted_at) / {HALF_LIFE_DAYS * 86_400})"


def add_outcomes(connection: Connection, tenant: str, observed: History) -> None:
    """Make this a transaction's last write: the tenant's other batches wait for the same rows."""
    sql = f"""
        INSERT INTO yields (tenant, endpoint, asked_by, missed, outcome, fields, clues, answers, billed)
        SELECT :tenant, * FROM json_to_recordset(CAST(:rows AS json)) AS new(
            endpoint text, asked_by text, missed text[], outcome text, fields text[], clues text[],
            answers float8, billed float8)
        ON CONFLICT ON CONSTRAINT yields_pkey DO UPDATE SET counted_at = now(),
            answers = yields.answers * {_DECAY_FACTOR} + EXCLUDED.answers,
            billed = yields.billed * {_DECAY_FACTOR} + EXCLUDED.billed
    """
    rows = [
        asked._asdict() | result._asdict() | {"answers": counts.answers, "billed": counts.billed}
        for (asked, result), counts in sorted(observed.items())
    ]
    if rows:
        execute_sql(connection, sql, tenant=tenant, rows=to_json_parameter(rows))


def load_history(connection: Connection, tenant: str) -> History:
    sql = f"""
        SELECT endpoint, asked_by, missed, outcome, fields, clues,
               answers * {_DECAY_FACTOR} AS answers, billed * {_DECAY_FACTOR} AS billed
        FROM yields WHERE tenant = :tenant ORDER BY 1, 2, 3, 4, 5, 6
    """
    rows = execute_sql(connection, sql, tenant=tenant)
    return {
        (
            LookupContext(row.endpoint, row.asked_by, tuple(row.missed)),
            ResultShape(row.outcome, tuple(row.fields), tuple(row.clues)),
        ): OutcomeCounts(row.answers, row.billed)
        for row in rows
    }


def load_totals(connection: Connection, tenant: str) -> History:
    """Load only what a ranking needs: the totals of first lookups, regardless of their context."""
    sql = f"""
        SELECT endpoint, outcome, array_to_string(fields, ' ') AS names,
               sum(answers * {_DECAY_FACTOR}) AS answers, sum(billed * {_DECAY_FACTOR}) AS billed
        FROM yields WHERE tenant = :tenant AND endpoint <> ALL(missed)
        GROUP BY endpoint, outcome, fields ORDER BY endpoint, outcome, fields
    """
    return {
        (
            LookupContext(row.endpoint, "", ()),
            ResultShape(row.outcome, tuple(row.names.split())),
        ): OutcomeCounts(row.answers, row.billed)
        for row in execute_sql(connection, sql, tenant=tenant)
    }
