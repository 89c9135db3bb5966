"""Count the consecutive polls in which a vendor does not know a job or gives an unreadable reply."""

from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.get_bind().exec_driver_sql("ALTER TABLE provider_jobs ADD poll_error_count integer NOT NULL DEFAULT 0")
