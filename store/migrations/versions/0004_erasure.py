"""Suppressed identities, and what erasure and retention need in order to find rows."""

from alembic import op

revision = "0004"
down_revision = "0003"

ERASURE = """
CREATE TABLE suppression_key (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    key bytea NOT NULL
);
INSERT INTO suppression_key (key)
VALUES (sha256(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())));

CREATE TABLE suppressions (
    tenant text NOT NULL REFERENCES tenants,
    digest text COLLATE "C" NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (tenant, digest)
);

-- Who each stored image was fetched for, also after a newer one has replaced it.
CREATE TABLE images (
    ref text COLLATE "C" NOT NULL,
    path text COLLATE "C" NOT NULL,
    PRIMARY KEY (ref, path)
);
CREATE INDEX images_by_path ON images (path);

CREATE INDEX items_by_person ON items USING gin (person_refs) WHERE person_refs IS NOT NULL;
CREATE INDEX calls_by_person ON calls (person) WHERE person IS NOT NULL;
CREATE INDEX runs_by_end ON runs (ended_at) WHERE ended_at IS NOT NULL;
CREATE INDEX answers_by_day ON answers (changed_on);
CREATE INDEX provider_jobs_closed ON provider_jobs (created_at) WHERE state IN ('ended', 'unknown');
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(ERASURE)
