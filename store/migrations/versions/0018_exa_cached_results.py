"""Exa results that version 0.1.0 cached can match a subsidiary or a showcase page to the wrong company."""

from alembic import op

revision = "0018"
down_revision = "0017"

EXA_CACHED_RESULTS = """
-- Version 0.1.0 wrote no optional_fields. A row under a secondary cache key has no call.
CREATE TEMPORARY TABLE old_exa_results AS
SELECT key FROM answers
WHERE candidates -> 0 IS NOT NULL AND candidates -> 0 -> 'optional_fields' IS NULL
  AND (strpos(CAST(candidates AS text), '"exa:') > 0
       OR call_id IN (SELECT id FROM calls WHERE starts_with(source, 'exa.')));

-- A showcase page was stored as a company without a head count, so such a match has to be fetched again.
UPDATE answers SET version = version + 1, candidates = NULL, fetched_at = NULL, cost = 0
WHERE key IN (TABLE old_exa_results) AND misses = 0 AND EXISTS (
    SELECT FROM json_array_elements(candidates) candidate
    WHERE CAST(candidate -> 'values' AS jsonb) ?& ARRAY['domain', 'linkedin_url']
      AND candidate -> 'values' -> 'employee_range' IS NULL);

-- Keep the record's own name and the aliases that spell its domain. Any other may name a subsidiary.
UPDATE answers SET version = version + 1, candidates = (
    SELECT json_agg(jsonb_set(candidate, '{names}', (
        SELECT coalesce(jsonb_agg(name ORDER BY name_index), '[]')
        FROM jsonb_array_elements_text(candidate -> 'names') WITH ORDINALITY names(name, name_index)
        WHERE name = candidate #>> '{values,name}'
           OR translate(lower(name), ' -', '')
              = translate(split_part(candidate #>> '{values,domain}', '.', 1), '-', '')
    )) ORDER BY candidate_index)
    FROM jsonb_array_elements(CAST(candidates AS jsonb)) WITH ORDINALITY listed(candidate, candidate_index))
WHERE key IN (TABLE old_exa_results) AND candidates IS NOT NULL;

DROP TABLE old_exa_results;
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(EXA_CACHED_RESULTS)
