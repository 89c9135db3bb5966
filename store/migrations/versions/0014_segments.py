"""Segments of tracked records, tenants' tier windows, and yearly budgets."""

from alembic import op

revision = "0014"
down_revision = "0013"

SEGMENTS = """
-- `segment` is '' for a record without one. `earliest_due_at` is `due_at` before the refresh interval.
ALTER TABLE records ADD segment text COLLATE "C" NOT NULL DEFAULT '', ADD earliest_due_at timestamptz;
DROP INDEX records_due;
CREATE INDEX records_due ON records (tenant, subject, segment, state, due_at, id)
    WHERE run_id IS NULL AND due_at IS NOT NULL;

CREATE TABLE segments (
    tenant text NOT NULL REFERENCES tenants,
    subject text NOT NULL,
    name text COLLATE "C" NOT NULL,
    priority integer CHECK (priority > 0),
    fields text[],
    refresh_days integer,
    planned_refresh_days integer,
    PRIMARY KEY (tenant, subject, name)
);

-- It attributes the ledger's calls to segments, so it outlives the run, as they do.
CREATE TABLE run_segments (
    run_id text COLLATE "C" NOT NULL,
    segment text COLLATE "C" NOT NULL,
    subject text NOT NULL,
    positions int4multirange NOT NULL,
    PRIMARY KEY (run_id, segment)
);

CREATE TABLE tier_windows (
    tenant text NOT NULL REFERENCES tenants,
    tier text NOT NULL,
    days double precision NOT NULL CHECK (days >= 0),
    PRIMARY KEY (tenant, tier)
);

-- `charged_before` is the sum of the tenant's scan charges in `trigger_spend` at `starts_at`.
CREATE TABLE yearly_budgets (
    tenant text PRIMARY KEY REFERENCES tenants,
    amount bigint NOT NULL CHECK (amount >= 0),
    starts_at timestamptz NOT NULL,
    charged_before bigint NOT NULL,
    revised_at timestamptz NOT NULL
);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SEGMENTS)
