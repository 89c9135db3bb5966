"""The ranges of change feed cursors that a restore has invalidated."""

from alembic import op

revision = "0013"
down_revision = "0012"

OUTDATED_CURSORS = """
CREATE TABLE outdated_cursors (
    tenant text NOT NULL REFERENCES tenants,
    subject text NOT NULL,
    cursors int8range NOT NULL,
    PRIMARY KEY (tenant, subject, cursors)
);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(OUTDATED_CURSORS)
