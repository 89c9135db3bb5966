"""Tracked records, scans and events."""

from alembic import op

revision = "0003"
down_revision = "0002"

RECORDS = """
-- Every write to a tenant's records of one subject first locks their row here.
CREATE TABLE record_lists (
    tenant text NOT NULL REFERENCES tenants,
    subject text NOT NULL,
    PRIMARY KEY (tenant, subject)
);

-- Drawn only under that lock, so a list's numbers commit in order and a cursor skips none.
CREATE SEQUENCE record_changes;

CREATE TABLE records (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant text NOT NULL,
    subject text NOT NULL,
    ref text COLLATE "C",
    entity_ref text COLLATE "C",
    person_refs text[],  -- of every identity that it gave, also once deleted: an erasure finds it by them
    item jsonb,
    revision integer NOT NULL DEFAULT 1,  -- raised whenever the item changes
    state text NOT NULL DEFAULT 'new'
        CHECK (state IN ('new', 'complete', 'incomplete', 'failed', 'deleted', 'erased')),
    processed_at timestamptz,
    processed_fields text[],
    misses integer NOT NULL DEFAULT 0,
    due_at timestamptz DEFAULT now(),  -- from when a scan takes it; a retry's time is in record_errors
    run_id text COLLATE "C",  -- the live run that holds it, and where
    position integer,
    values_digest text NOT NULL,
    change bigint NOT NULL DEFAULT nextval('record_changes'),
    CHECK ((item IS NULL) = (state IN ('deleted', 'erased'))),
    CHECK (num_nonnulls(ref, entity_ref) = CASE WHEN state = 'erased' THEN 0 ELSE 2 END),
    UNIQUE (tenant, subject, ref)
);
CREATE INDEX records_due ON records (tenant, subject, state, due_at, id)
    WHERE run_id IS NULL AND due_at IS NOT NULL;
CREATE INDEX records_by_change ON records (tenant, subject, change);
CREATE INDEX records_by_entity_ref ON records (entity_ref);
CREATE INDEX records_by_person ON records USING gin (person_refs) WHERE person_refs IS NOT NULL;
CREATE INDEX records_by_run ON records (run_id) WHERE run_id IS NOT NULL;

CREATE TABLE record_errors (
    record_id bigint PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    tenant text NOT NULL,
    subject text NOT NULL,
    attempts integer NOT NULL,
    reasons jsonb NOT NULL,
    failed_at timestamptz NOT NULL,
    retry_at timestamptz  -- null once the attempts are used up
);
CREATE INDEX record_errors_due ON record_errors (tenant, subject, retry_at, record_id);
"""

TOUCHED = """
-- One row for each statement that wrote entities of a tenant with records. The tick empties it.
CREATE TABLE touched_entities (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant text NOT NULL,
    entities text[] NOT NULL
);

CREATE FUNCTION note_entities() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO touched_entities (tenant, entities)
    SELECT tenant, array_agg(id) FROM written
    WHERE tenant IN (SELECT tenant FROM record_lists) GROUP BY tenant;
    RETURN NULL;
END $$;

CREATE FUNCTION note_aliases() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO touched_entities (tenant, entities)
    SELECT tenant, array_agg(entity) FROM written
    WHERE entity <> ref AND tenant IN (SELECT tenant FROM record_lists) GROUP BY tenant;
    RETURN NULL;
END $$;
""" + "".join(
    f"""
    CREATE TRIGGER note_{write} AFTER {write} ON {table} REFERENCING NEW TABLE AS written
        FOR EACH STATEMENT EXECUTE FUNCTION note_{table}();
    """
    for table in ("entities", "aliases")
    for write in ("insert", "update")
)

TRIGGERS = """
CREATE TABLE scans (
    tenant text NOT NULL REFERENCES tenants,
    subject text NOT NULL,
    terms jsonb NOT NULL,
    fields text[] NOT NULL,
    next_at timestamptz NOT NULL,
    last_at timestamptz,
    last_run text,
    last_refusal text,
    PRIMARY KEY (tenant, subject)
);
CREATE INDEX scans_due ON scans (next_at);

CREATE TABLE subscriptions (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant text NOT NULL REFERENCES tenants,
    subject text NOT NULL,
    name text NOT NULL,
    terms jsonb NOT NULL,
    resumes_at timestamptz,  -- set while it has no money, or its runs are refused
    last_refusal text,
    UNIQUE (tenant, subject, name)
);

-- It outlives scans, subscriptions and runs, so that neither deleting nor pruning renews a budget.
CREATE TABLE trigger_spend (
    tenant text NOT NULL,
    subject text NOT NULL,
    payer text NOT NULL,  -- a subscription's name, or '' for the scan
    month date NOT NULL,
    charged bigint NOT NULL,  -- what ended runs cost, plus the caps of open ones
    ran_short boolean NOT NULL DEFAULT false,  -- a cap stopped the latest run
    PRIMARY KEY (tenant, subject, payer, month)
);

-- A run is here until its results have reached its records.
CREATE TABLE tracked_runs (
    run_id text COLLATE "C" PRIMARY KEY,
    tenant text NOT NULL,
    subject text NOT NULL,
    payer text,  -- null for a caller's own run
    month date NOT NULL,
    cap bigint NOT NULL
);
"""

EVENTS = """
CREATE TABLE seen_events (
    key text COLLATE "C" PRIMARY KEY,  -- a digest of the id, under the tenant's salt
    seen_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX seen_events_by_time ON seen_events (seen_at);

CREATE TABLE gathered_events (
    subscription_id bigint NOT NULL REFERENCES subscriptions ON DELETE CASCADE,
    record_id bigint NOT NULL REFERENCES records ON DELETE CASCADE,
    due_at timestamptz NOT NULL,  -- when it stops waiting for a full batch
    PRIMARY KEY (record_id, subscription_id)
);
CREATE INDEX gathered_events_due ON gathered_events (subscription_id, due_at, record_id);

CREATE TABLE set_aside_events (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant text,  -- null if it named none that exists
    reason text NOT NULL,
    body text,
    digest text NOT NULL UNIQUE,
    received_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX set_aside_events_by_tenant ON set_aside_events (tenant, id);
CREATE INDEX set_aside_events_by_time ON set_aside_events (received_at);
"""


def upgrade() -> None:
    for statements in (RECORDS, TOUCHED, TRIGGERS, EVENTS):
        op.get_bind().exec_driver_sql(statements)
