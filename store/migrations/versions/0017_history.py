"""The history of entities, reviews of ambiguous rows, and deliveries of changes."""

from alembic import op

revision = "0017"
down_revision = "0016"

IN_FEED = "kind IN ('changed', 'job_changed', 'corrected', 'correction_deleted')"

# Ids come from the record feed's sequence, so that a restore invalidates both feeds' cursors alike.
HISTORY = f"""
CREATE TABLE history (
    id bigint NOT NULL DEFAULT nextval('record_changes'),
    changed_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    tenant text NOT NULL,
    subject text NOT NULL,
    entity text COLLATE "C" NOT NULL,
    kind text NOT NULL,
    run_id text COLLATE "C",
    source text,
    field text,
    old_value json,
    new_value json,
    filled json,
    merge json,
    merged_refs text[],
    PRIMARY KEY (entity, id)
);
CREATE INDEX history_by_time ON history USING brin (changed_at) WITH (autosummarize = on);
CREATE INDEX history_feed ON history (tenant, subject, id) INCLUDE (changed_at) WHERE {IN_FEED};
CREATE INDEX history_feed_by_kind ON history (tenant, subject, kind, id) WHERE {IN_FEED};
CREATE INDEX history_feed_by_run ON history (run_id, id) WHERE {IN_FEED};
CREATE INDEX entities_corrected ON entities (tenant, id) WHERE record -> 'corrections' IS NOT NULL;
ALTER TABLE deliveries ADD COLUMN change_cursor bigint;
"""

REVIEWS = """
CREATE TABLE reviews (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    updated_at timestamptz NOT NULL DEFAULT now(),
    tenant text NOT NULL,
    subject text NOT NULL,
    entity_ref text COLLATE "C" NOT NULL UNIQUE,
    state text NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'chosen', 'dismissed')),
    reason text NOT NULL,
    run_id text COLLATE "C" NOT NULL,
    position integer NOT NULL,
    inputs json NOT NULL,
    candidates json NOT NULL,
    candidate_id text,
    author text,
    CHECK ((candidate_id IS NOT NULL) = (state = 'chosen'))
);
CREATE INDEX reviews_by_state ON reviews (tenant, subject, state, id);
CREATE INDEX reviews_open_by_time ON reviews (updated_at) WHERE state = 'open';
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(HISTORY + REVIEWS)
