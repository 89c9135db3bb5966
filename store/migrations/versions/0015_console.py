"""Console sessions, uploaded lists, and the indexes for browsing and searching entities."""

from alembic import op

revision = "0015"
down_revision = "0014"

CONSOLE = """
CREATE TABLE sessions (
    digest bytea PRIMARY KEY,
    key_id text NOT NULL REFERENCES api_keys ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);

CREATE TABLE uploads (
    id text PRIMARY KEY,
    tenant text NOT NULL REFERENCES tenants,
    subject text NOT NULL,
    file_name text NOT NULL,
    layout json NOT NULL,
    row_count integer NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX uploads_by_tenant ON uploads (tenant, created_at);

-- The cells of an erased person's row are null, so that the other rows keep their positions.
CREATE TABLE upload_rows (
    upload_id text NOT NULL REFERENCES uploads ON DELETE CASCADE,
    position integer NOT NULL,
    cells json,
    person_keys text[],
    PRIMARY KEY (upload_id, position)
);

CREATE TABLE upload_runs (
    run_id text COLLATE "C" PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    upload_id text NOT NULL REFERENCES uploads ON DELETE CASCADE,
    options json NOT NULL
);
CREATE INDEX upload_runs_by_upload ON upload_runs (upload_id);

-- A name that the caller already had is not bought, so it is only among the accepted result's inputs.
CREATE FUNCTION get_name(record jsonb) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN coalesce(
    record #>> '{facts,name,value}', record #>> '{facts,full_name,value}', record #>> '{clues,full_name}',
    split_part(record #>> '{clues,record_names}', chr(10), 1));

CREATE FUNCTION get_sort_name(record jsonb) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN left(lower(coalesce(
    get_name(record), record #>> '{clues,domain}', record #>> '{clues,email}', '~')), 40);

CREATE FUNCTION get_search_words(words text) RETURNS tsvector LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN strip(to_tsvector('simple', lower(translate(words, '.@/-_:<>&', '         '))));

CREATE FUNCTION get_search_vector(record jsonb) RETURNS tsvector LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN get_search_words(
    coalesce(get_name(record), '') || ' ' ||
    coalesce(record #>> '{facts,domain,value}', record #>> '{clues,domain}', '') || ' ' ||
    coalesce(record #>> '{facts,employer,value}', record #>> '{clues,company_name}', '') || ' ' ||
    coalesce(record #>> '{facts,work_email,value,address}', record #>> '{clues,email}', ''));

CREATE INDEX entities_by_name ON entities (tenant, left(id, 3), get_sort_name(record), id);
CREATE INDEX entities_by_word ON entities USING gin (get_search_vector(record));
CREATE INDEX items_by_entity ON items (entity_ref) WHERE duplicate_of IS NULL;
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(CONSOLE)
