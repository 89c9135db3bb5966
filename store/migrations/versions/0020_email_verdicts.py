"""Bounced addresses, and the neutral verdict in the work addresses that are already stored."""

from alembic import op

revision = "0020"
down_revision = "0019"

BOUNCES = """
CREATE TABLE bounces (
    ref text COLLATE "C" PRIMARY KEY,
    tenant text NOT NULL REFERENCES tenants,
    bounced_at timestamptz NOT NULL DEFAULT now()
);
"""

# Every stored address came from FullEnrich. JSON columns are changed as text, which keeps their key order.
VERDICTS = """
CREATE FUNCTION pg_temp.add_verdict(email jsonb, fetched_at timestamptz) RETURNS jsonb LANGUAGE sql AS $$
    SELECT CASE
        WHEN email ->> 'status' IN ('DELIVERABLE', 'HIGH_PROBABILITY')
            THEN verifier || '{"deliverability": "deliverable"}'
        WHEN email ->> 'status' = 'CATCH_ALL'
            THEN verifier || '{"deliverability": "risky", "risk": "catch_all"}'
        ELSE '{"deliverability": "unknown", "verified_by": null, "verified_at": null}' END || email
    FROM jsonb_build_object(
        'verified_by', 'fullenrich.email',
        'verified_at', to_char(fetched_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"')) verifier
$$;

CREATE FUNCTION pg_temp.replace_email(document json, email json, fetched_at timestamptz) RETURNS json
LANGUAGE sql AS $$
    SELECT CASE WHEN email IS NULL THEN document ELSE CAST(replace(
        CAST(document AS text), CAST(email AS text),
        CAST(pg_temp.add_verdict(CAST(email AS jsonb), fetched_at) AS text)) AS json) END
$$;

UPDATE entities SET record = jsonb_set(record, '{facts,work_email,value}', pg_temp.add_verdict(
    record #> '{facts,work_email,value}',
    to_timestamp(CAST(record #>> '{facts,work_email,fetched_at}' AS float8))))
WHERE record #> '{facts,work_email}' IS NOT NULL AND record #> '{corrections,work_email}' IS NULL;

UPDATE items SET result = pg_temp.replace_email(
    result, result #> '{values,work_email}', CAST(result #>> '{freshness,email,verified_at}' AS timestamptz))
WHERE person_refs IS NOT NULL AND result #> '{values,work_email}' IS NOT NULL;

UPDATE batches SET snapshot = (
    SELECT json_agg(pg_temp.replace_email(item, item #> '{stored,facts,work_email,value}',
        to_timestamp(CAST(item #>> '{stored,facts,work_email,fetched_at}' AS float8))) ORDER BY index)
    FROM json_array_elements(snapshot) WITH ORDINALITY AS listed(item, index))
WHERE strpos(CAST(snapshot AS text), '"work_email"') > 0;

DROP FUNCTION pg_temp.replace_email, pg_temp.add_verdict;

CREATE INDEX entities_by_work_email ON entities ((record #>> '{facts,work_email,value,address}'))
WHERE record #>> '{facts,work_email,value,address}' IS NOT NULL;
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(BOUNCES + VERDICTS)
