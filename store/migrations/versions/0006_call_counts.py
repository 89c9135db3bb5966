"""Running totals of the ledger, so that reading metrics never scans it."""

from alembic import op

revision = "0006"
down_revision = "0005"

CALL_COUNTS = """
-- Only sums mean anything. Writers append, so that they never wait for each other; upkeep folds the rows.
CREATE TABLE call_counts (
    source text NOT NULL,
    outcome text NOT NULL,
    latency_log2 integer,  -- these calls took at most 2^n seconds; null if nobody saw them end
    calls bigint NOT NULL,  -- each is counted once, under its first outcome
    latency_s float8 NOT NULL,
    billed bigint NOT NULL,
    uncertain bigint NOT NULL
);

CREATE FUNCTION count_calls() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO call_counts
    SELECT source, outcome,
           CASE WHEN latency_s IS NOT NULL THEN ceil(ln(greatest(latency_s, 0.001)) / ln(2)) END,
           count(*) FILTER (WHERE was = 'reserved'),
           coalesce(sum(latency_s) FILTER (WHERE was = 'reserved'), 0),
           sum(CASE WHEN state = 'settled' THEN cost ELSE 0 END),
           sum(CASE WHEN state = 'settled' THEN 0 ELSE cost END
               - CASE WHEN was = 'reserved' THEN 0 ELSE old_cost END)
    FROM (
        -- Paired by grouping: a join's plan is cached, and would be quadratic if made for one row.
        SELECT max(source) AS source, max(outcome) AS outcome, max(latency_s) AS latency_s,
               max(state) AS state, max(cost) AS cost, max(was) AS was, max(old_cost) AS old_cost
        FROM (
            SELECT id, source, outcome, latency_s, state, cost, NULL AS was, NULL AS old_cost FROM new_calls
            UNION ALL
            SELECT id, NULL, NULL, NULL, NULL, NULL, state, cost FROM old_calls
        ) versions GROUP BY id
    ) changed
    WHERE state <> was AND was <> 'settled' AND outcome IS NOT NULL
    GROUP BY 1, 2, 3;
    RETURN NULL;
END $$;
CREATE TRIGGER count_calls AFTER UPDATE ON calls REFERENCING OLD TABLE AS old_calls NEW TABLE AS new_calls
    FOR EACH STATEMENT EXECUTE FUNCTION count_calls();

CREATE INDEX calls_released ON calls (tenant) WHERE state = 'released';
CREATE INDEX deliveries_abandoned ON deliveries (run_id) WHERE state = 'abandoned';
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(CALL_COUNTS)
