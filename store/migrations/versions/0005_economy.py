"""Source orders, and what each source has yielded."""

from alembic import op

revision = "0005"
down_revision = "0004"

TABLES = """
CREATE TABLE source_orders (
    tenant text NOT NULL REFERENCES tenants,
    subject text NOT NULL,
    choice jsonb NOT NULL,  -- "cheapest", "default" or a list of sources
    PRIMARY KEY (tenant, subject)
);

-- Running totals, a row for each kind of question and answer. It holds nothing personal, and outlives runs.
CREATE TABLE yields (
    tenant text NOT NULL,
    endpoint text NOT NULL,
    asked_by text NOT NULL,
    missed text[] NOT NULL,
    outcome text NOT NULL,
    fields text[] NOT NULL,
    clues text[] NOT NULL,
    answers float8 NOT NULL,  -- both as of counted_at: old answers count for less
    billed float8 NOT NULL,
    counted_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (tenant, endpoint, asked_by, missed, outcome, fields, clues)
) WITH (fillfactor = 50);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(TABLES)
