"""Vendor faults are counted apart from a record's attempts, and a subscription retries its own failures."""

from alembic import op

revision = "0008"
down_revision = "0007"

RECORD_RETRIES = """
ALTER TABLE record_errors
    ADD vendor_fault_count integer NOT NULL DEFAULT 0,  -- consecutive failures that a vendor caused
    ADD subscription text;  -- the name of the subscription that retries the record at retry_at
CREATE INDEX record_errors_subscription_due ON record_errors (retry_at) WHERE subscription IS NOT NULL;
CREATE INDEX record_errors_vendor_faults ON record_errors (tenant, subject) WHERE vendor_fault_count > 0;

-- Attempts stored by 0.1.0 include vendor faults, so records at the limit get their attempts back.
WITH reset AS (
    UPDATE record_errors SET attempts = 0, retry_at = now() WHERE retry_at IS NULL RETURNING record_id
)
UPDATE records SET due_at = NULL WHERE id IN (SELECT record_id FROM reset);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(RECORD_RETRIES)
