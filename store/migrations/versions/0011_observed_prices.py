"""Observed prices, retryable calls, and the time of the last sweep."""

from alembic import op

revision = "0011"
down_revision = "0010"

STATEMENTS = """
CREATE TABLE observed_prices (
    endpoint text NOT NULL,
    list_price bigint NOT NULL,  -- the configured price when it was observed
    price bigint NOT NULL,
    observed_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (endpoint, list_price)
);

ALTER TABLE calls ADD retry_kind text;  -- set on an unbilled failure that its batch retries

CREATE TABLE sweep_state (  -- one row
    swept_at timestamptz,
    grace_until timestamptz NOT NULL  -- until then, no call without a live lease is marked unknown
);
INSERT INTO sweep_state VALUES (NULL, '-infinity');
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(STATEMENTS)
