"""A batch has five stages, a run has a tenant queue, and a delivery keeps its caller's canvas.

A batch that was in the waterfall keeps its snapshot, and continues by calculating its targets. The messages
of the two former tasks are void, so queued batches are due at once.
"""

from alembic import op

revision = "0012"
down_revision = "0011"

STATEMENTS = """
ALTER TABLE batches ALTER stage SET DEFAULT 'resolve_identities',
    ADD next_wait json,  -- why it is suspended once its results are persisted
    ADD awaited_source text;
UPDATE batches SET stage = CASE stage WHEN 'waterfall' THEN 'calculate_targets' ELSE 'resolve_identities' END,
                   due_at = CASE WHEN state = 'queued' THEN now() ELSE due_at END
WHERE state <> 'done';

ALTER TABLE runs ADD queue_index smallint;  -- set when it starts
UPDATE runs SET queue_index = hashtext(tenant) & 7 WHERE state = 'running';

ALTER TABLE deliveries ADD continuation json;  -- a Celery caller's chain, links and chord, until sent
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(STATEMENTS)
