"""Batch snapshots are compressed.

A batch writes its snapshot up to three times, and every version occupies disk until the next vacuum.
"""

from alembic import op

revision = "0021"
down_revision = "0020"

STATEMENTS = """
ALTER TABLE batches ALTER snapshot SET STORAGE EXTENDED;
DO $$ BEGIN
    ALTER TABLE batches ALTER snapshot SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL;  -- a Postgres that was built without LZ4 uses pglz, which is slower
END $$;
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(STATEMENTS)
