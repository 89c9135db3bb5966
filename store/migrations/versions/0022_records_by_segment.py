"""An index that finds a segment's records, whether they are due or not."""

from alembic import op

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    op.execute("CREATE INDEX records_by_segment ON records (tenant, subject, segment) WHERE segment <> ''")
