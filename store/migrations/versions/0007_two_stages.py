"""A batch has two stages. One under way goes back to the start of its own: its answers are all stored."""

from alembic import op

revision = "0007"
down_revision = "0006"

STAGES = """
ALTER TABLE batches ALTER stage SET DEFAULT 'prepare', DROP outcome;
UPDATE batches SET stage = CASE WHEN stage IN ('waterfall', 'persist') THEN 'waterfall' ELSE 'prepare' END,
                   due_at = CASE WHEN state = 'queued' THEN now() ELSE due_at END
WHERE state <> 'done';
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(STAGES)
