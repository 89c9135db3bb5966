"""Tenants, runs, entities, the answer cache and the ledger. Money is in micro-dollars."""

from alembic import op

revision = "0001"
down_revision = None

TENANTS = """
CREATE TABLE tenants (
    name text PRIMARY KEY,
    salt bytea NOT NULL,  -- keys its entity refs, cache keys and media folder
    monthly_cap bigint CHECK (monthly_cap >= 0),
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE api_keys (
    id text PRIMARY KEY,
    tenant text NOT NULL REFERENCES tenants,
    digest bytea NOT NULL UNIQUE,
    scopes text[] NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);
"""

RUNS = """
CREATE TABLE runs (
    id text COLLATE "C" PRIMARY KEY,
    tenant text NOT NULL REFERENCES tenants,
    subject text NOT NULL,
    state text NOT NULL DEFAULT 'queued'
        CHECK (state IN ('queued', 'running', 'completed', 'cancelled', 'failed')),
    error text,
    policy jsonb NOT NULL,
    cap bigint NOT NULL CHECK (cap >= 0),
    concurrency integer NOT NULL CHECK (concurrency > 0),
    interactive boolean NOT NULL,
    include_values boolean NOT NULL,
    size integer NOT NULL,
    invalid integer NOT NULL,
    suppressed integer NOT NULL,
    idempotency_key text,  -- both are digests
    request_digest text,
    created_at timestamptz NOT NULL DEFAULT now(),
    deadline_at timestamptz NOT NULL,
    ended_at timestamptz,
    CHECK ((ended_at IS NULL) = (state IN ('queued', 'running'))),
    UNIQUE (tenant, idempotency_key)
);
CREATE INDEX runs_open ON runs (tenant) WHERE ended_at IS NULL;
CREATE INDEX runs_by_tenant ON runs (tenant, created_at);

CREATE TABLE batches (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run_id text COLLATE "C" NOT NULL REFERENCES runs ON DELETE CASCADE,
    tenant text NOT NULL,
    seq integer NOT NULL,
    size integer NOT NULL,
    first_position integer NOT NULL,
    last_position integer NOT NULL,
    state text NOT NULL DEFAULT 'pending'
        CHECK (state IN ('pending', 'queued', 'running', 'parked', 'done')),
    stage text NOT NULL DEFAULT 'resolve',
    generation integer NOT NULL DEFAULT 0,  -- raised by every claim: it fences earlier holders
    crashes integer NOT NULL DEFAULT 0,
    one_by_one boolean NOT NULL DEFAULT false,  -- to find the item that crashes it
    halted boolean NOT NULL DEFAULT false,  -- its run has ended
    redo boolean NOT NULL DEFAULT false,  -- its worker holds an item that has since been erased
    due_at timestamptz,  -- when a lease ends, a message counts as lost, or a wait is over
    changed_at timestamptz NOT NULL DEFAULT now(),
    waits_for text,
    awaited_jobs text[] NOT NULL DEFAULT '{}',
    month date,  -- whose cap it draws on
    allowed bigint NOT NULL DEFAULT 0,  -- spent, plus what is held for its items
    spent bigint NOT NULL DEFAULT 0,
    uncertain bigint NOT NULL DEFAULT 0,
    wanted bigint,  -- the worst case of its items without a hold; null until it is known
    stopped_by text CHECK (stopped_by IN ('budget', 'deadline')),
    complete integer NOT NULL DEFAULT 0,
    partial integer NOT NULL DEFAULT 0,
    unresolved integer NOT NULL DEFAULT 0,
    refusals jsonb NOT NULL DEFAULT '{}',  -- why an open breaker kept each question from being sent
    snapshot json,
    outcome json,
    CHECK (0 <= uncertain AND uncertain <= spent AND spent <= allowed),
    UNIQUE (run_id, seq)
) WITH (fillfactor = 50);
ALTER TABLE batches ALTER snapshot SET STORAGE EXTERNAL, ALTER outcome SET STORAGE EXTERNAL;
CREATE INDEX batches_open ON batches (tenant) WHERE state IN ('queued', 'running', 'parked');

CREATE TABLE items (
    run_id text COLLATE "C" NOT NULL,  -- no foreign key: checking it would double the cost of a submit
    position integer NOT NULL,
    label text,
    state text NOT NULL,
    error text,
    entity_ref text COLLATE "C",
    identity_key text,
    clues json,
    known json,
    duplicate_of integer,
    copies integer NOT NULL,
    person_refs text[],  -- of every identity that a person's item gives
    result json,
    PRIMARY KEY (run_id, position)
);
"""

ENTITIES = """
CREATE TABLE entities (
    id text COLLATE "C" PRIMARY KEY,
    tenant text NOT NULL,
    record jsonb NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now()
);

-- One row per identity. An entity's id is the ref of its first one; it has a row above once it has facts.
CREATE TABLE aliases (
    ref text COLLATE "C" PRIMARY KEY,
    tenant text NOT NULL,
    entity text COLLATE "C" NOT NULL,
    identity_key text NOT NULL
);
CREATE INDEX aliases_by_entity ON aliases (entity);
"""

LEDGER = """
CREATE TABLE monthly_spend (
    tenant text NOT NULL REFERENCES tenants,
    month date NOT NULL,
    allowed bigint NOT NULL,  -- the sum over the tenant's batches, kept by the trigger below
    PRIMARY KEY (tenant, month)
);

CREATE FUNCTION count_towards_month() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO monthly_spend VALUES (NEW.tenant, NEW.month, NEW.allowed - OLD.allowed)
    ON CONFLICT (tenant, month) DO UPDATE SET allowed = monthly_spend.allowed + EXCLUDED.allowed;
    RETURN NULL;
END $$;
CREATE TRIGGER count_towards_month AFTER UPDATE OF allowed ON batches
    FOR EACH ROW WHEN (NEW.allowed <> OLD.allowed) EXECUTE FUNCTION count_towards_month();

-- One row per question sent. It outlives its run.
CREATE TABLE calls (
    id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    tenant text NOT NULL,
    run_id text COLLATE "C" NOT NULL,
    position integer NOT NULL,
    batch_id bigint NOT NULL,
    generation integer NOT NULL,
    source text NOT NULL,
    answer_key text COLLATE "C" NOT NULL,
    person text COLLATE "C",
    job text,
    state text NOT NULL DEFAULT 'reserved' CHECK (state IN ('reserved', 'settled', 'unknown', 'released')),
    cost bigint NOT NULL CHECK (cost >= 0),  -- the reserved price until it is settled
    outcome text,
    detail text,
    sent_at timestamptz NOT NULL,
    latency_s real,
    retry_at timestamptz  -- after a failure that concerns this question alone
);
CREATE INDEX calls_by_item ON calls (run_id, position);
CREATE INDEX calls_open ON calls (state, tenant) WHERE state IN ('reserved', 'unknown');
CREATE INDEX calls_by_time ON calls USING brin (sent_at);

CREATE TABLE answers (
    key text COLLATE "C" PRIMARY KEY,
    tenant text NOT NULL,
    version integer NOT NULL,  -- a claim succeeds only on the version that the claimant read
    call_id bigint,  -- the latest call for this question
    person text COLLATE "C",  -- the ref that it was asked for, if that is a person's
    candidates json,
    fetched_at timestamptz,
    misses integer NOT NULL DEFAULT 0,
    opted_out boolean NOT NULL DEFAULT false,
    cost bigint NOT NULL DEFAULT 0,
    changed_on date NOT NULL DEFAULT current_date
);
CREATE INDEX answers_by_person ON answers (person) WHERE person IS NOT NULL;

CREATE TABLE provider_jobs (
    token text PRIMARY KEY,
    tenant text NOT NULL,
    batch_id bigint NOT NULL,
    source text NOT NULL,
    interactive boolean NOT NULL,
    state text NOT NULL DEFAULT 'submitting' CHECK (state IN ('submitting', 'submitted', 'ended', 'unknown')),
    vendor_job_id text,
    size integer NOT NULL,
    calls json,  -- its calls with their questions, in order; dropped when it ends
    poll_at timestamptz,
    polled_at timestamptz,
    gives_up_at timestamptz NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX provider_jobs_open ON provider_jobs (source) WHERE state IN ('submitting', 'submitted');
"""


def upgrade() -> None:
    for statements in (TENANTS, RUNS, ENTITIES, LEDGER):
        op.get_bind().exec_driver_sql(statements)
