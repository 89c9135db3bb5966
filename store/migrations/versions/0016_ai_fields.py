"""AI field definitions, their values, and the attributes of items."""

from alembic import op

revision = "0016"
down_revision = "0015"

# Embeddings are plain arrays, so the schema and its backups do not depend on pgvector.
AI_FIELDS = """
ALTER TABLE items ADD COLUMN attributes json;

CREATE TABLE ai_fields (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant text NOT NULL REFERENCES tenants,
    subject text NOT NULL,
    name text NOT NULL,
    definition jsonb NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (tenant, subject, name)
);

CREATE TABLE ai_values (
    field_id bigint NOT NULL REFERENCES ai_fields ON DELETE CASCADE,
    entity text COLLATE "C" REFERENCES aliases ON DELETE CASCADE,
    record_id bigint REFERENCES records ON DELETE CASCADE,
    digest text NOT NULL,
    model text NOT NULL,
    value jsonb,
    embedding real[],
    computed_at timestamptz NOT NULL DEFAULT now(),
    CHECK (num_nonnulls(entity, record_id) = 1)
);
CREATE UNIQUE INDEX ai_values_by_entity ON ai_values (entity, field_id) WHERE entity IS NOT NULL;
CREATE UNIQUE INDEX ai_values_by_record ON ai_values (record_id, field_id) WHERE record_id IS NOT NULL;

CREATE FUNCTION merge_ai_values() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE ai_values loser SET entity = NEW.entity WHERE entity = OLD.ref
       AND EXISTS (SELECT FROM aliases WHERE ref = NEW.entity)
       AND NOT EXISTS (SELECT FROM ai_values WHERE entity = NEW.entity AND field_id = loser.field_id);
    DELETE FROM ai_values WHERE entity = OLD.ref;
    RETURN NULL;
END $$;
CREATE TRIGGER merge_ai_values AFTER UPDATE OF entity ON aliases FOR EACH ROW
    WHEN (OLD.entity = OLD.ref AND NEW.entity <> OLD.entity) EXECUTE FUNCTION merge_ai_values();

CREATE FUNCTION delete_record_ai_values() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM ai_values WHERE record_id = OLD.id;
    RETURN NULL;
END $$;
CREATE TRIGGER delete_record_ai_values AFTER UPDATE OF revision ON records FOR EACH ROW
    EXECUTE FUNCTION delete_record_ai_values();
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(AI_FIELDS)
