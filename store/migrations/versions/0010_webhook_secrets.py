"""Callback secrets can be rotated. A tenant without rows keeps the secret that is derived from its salt."""

from alembic import op

revision = "0010"
down_revision = "0009"

WEBHOOK_SECRETS = """
CREATE TABLE webhook_secrets (
    tenant text NOT NULL REFERENCES tenants,
    secret text NOT NULL,
    expires_at timestamptz,
    PRIMARY KEY (tenant, secret)
);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(WEBHOOK_SECRETS)
