"""The outbox: who is to be told when a run ends."""

from alembic import op

revision = "0002"
down_revision = "0001"

DELIVERIES = """
CREATE TABLE deliveries (
    run_id text COLLATE "C" NOT NULL REFERENCES runs ON DELETE CASCADE,
    kind text NOT NULL CHECK (kind IN ('callback', 'celery_result')),
    target text NOT NULL,  -- a URL, or a task's id
    state text NOT NULL DEFAULT 'pending' CHECK (state IN ('pending', 'delivered', 'abandoned')),
    attempts integer NOT NULL DEFAULT 0,
    due_at timestamptz,  -- null until the run has ended, and after the last attempt
    last_error text,
    PRIMARY KEY (run_id, kind)
);
CREATE INDEX deliveries_due ON deliveries (kind, due_at) WHERE due_at IS NOT NULL;
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(DELIVERIES)
