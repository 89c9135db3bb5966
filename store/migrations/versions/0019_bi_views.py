"""The views for BI tools. They are public: a later migration may add a column, but not change one."""

from alembic import op

revision = "0019"
down_revision = "0018"

VIEWS = """
CREATE VIEW bi_values AS
SELECT tenant, CASE left(id, 3) WHEN 'cmp' THEN 'company' ELSE 'people' END AS subject, id AS entity,
       field, value #>> '{}' AS value, value AS value_json, source, fetched_at, is_correction
FROM entities, LATERAL (
    SELECT key AS field, value -> 'value' AS value, value ->> 'source' AS source,
           to_timestamp(CAST(value -> 'fetched_at' AS float8)) AS fetched_at, false AS is_correction
    FROM jsonb_each(record -> 'facts') WHERE record -> 'corrections' -> key IS NULL
    UNION ALL
    SELECT key, nullif(value -> 'value', 'null'), 'correction:' || (value ->> 'author'),
           to_timestamp(CAST(value -> 'corrected_at' AS float8)), true
    FROM jsonb_each(record -> 'corrections')
    UNION ALL
    SELECT 'ai.' || name, value, 'model:' || model, computed_at, false
    FROM ai_values JOIN ai_fields ON ai_fields.id = field_id
    WHERE entity = entities.id AND value <> 'null' AND record -> 'corrections' -> ('ai.' || name) IS NULL
) stored
WHERE NOT CAST(record -> 'opted_out' AS boolean);

CREATE VIEW bi_companies AS
SELECT tenant, id AS entity,
       record #>> '{facts,name,value}' AS name,
       record #>> '{facts,domain,value}' AS domain,
       record #>> '{facts,linkedin_url,value}' AS linkedin_url,
       CAST(record #>> '{facts,founded_year,value}' AS integer) AS founded_year,
       record #>> '{facts,logo,value}' AS logo,
       record #>> '{facts,description,value}' AS description,
       record #>> '{facts,industry,value}' AS industry,
       record #>> '{facts,country,value}' AS country,
       record #>> '{facts,location,value}' AS location,
       record #>> '{facts,employee_range,value}' AS employee_range,
       record #>> '{facts,revenue_range,value}' AS revenue_range,
       record #>> '{facts,phone,value}' AS phone,
       record #> '{facts,technologies,value}' AS technologies,
       record #>> '{facts,parent_domain,value}' AS parent_domain,
       CAST(record #>> '{facts,employee_count,value}' AS integer) AS employee_count,
       record #>> '{facts,naics_code,value}' AS naics_code,
       updated_at
FROM entities WHERE left(id, 3) = 'cmp' AND record -> 'facts' <> '{}';

CREATE VIEW bi_people AS
SELECT tenant, id AS entity,
       record #>> '{clues,email}' AS email,
       record #>> '{facts,full_name,value}' AS full_name,
       record #>> '{facts,title,value}' AS title,
       record #>> '{facts,employer,value}' AS employer,
       record #>> '{facts,location,value}' AS location,
       record #>> '{facts,avatar,value}' AS avatar,
       record #>> '{facts,summary,value}' AS summary,
       record #>> '{facts,linkedin_url,value}' AS linkedin_url,
       record #>> '{facts,twitter_url,value}' AS twitter_url,
       record #>> '{facts,work_email,value,address}' AS work_email,
       record #>> '{facts,work_email,value,status}' AS work_email_status,
       record #>> '{facts,work_email,value,deliverability}' AS work_email_deliverability,
       record #>> '{facts,seniority,value}' AS seniority,
       record #>> '{facts,department,value}' AS department,
       updated_at
FROM entities
WHERE left(id, 3) = 'per' AND record -> 'facts' <> '{}' AND NOT CAST(record -> 'opted_out' AS boolean);

CREATE VIEW bi_aliases AS SELECT tenant, ref, entity FROM aliases;

CREATE VIEW bi_spend AS
SELECT tenant, CAST(sent_at AT TIME ZONE 'UTC' AS date) AS day, run_id,
       split_part(source, '.', 1) AS vendor, source, count(*) AS call_count,
       round(sum(cost) / 1000000, 6) AS cost_usd,
       round(coalesce(sum(cost) FILTER (WHERE state <> 'settled'), 0) / 1000000, 6) AS uncertain_usd
FROM calls GROUP BY tenant, day, run_id, source;
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(VIEWS)
