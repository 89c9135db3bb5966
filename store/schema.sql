-- The schema after all migrations, for reference. Do not edit: `make schema` regenerates it.

CREATE FUNCTION count_calls() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO call_counts
    SELECT source, outcome,
           CASE WHEN latency_s IS NOT NULL THEN ceil(ln(greatest(latency_s, 0.001)) / ln(2)) END,
           count(*) FILTER (WHERE was = 'reserved'),
           coalesce(sum(latency_s) FILTER (WHERE was = 'reserved'), 0),
           sum(CASE WHEN state = 'settled' THEN cost ELSE 0 END),
           sum(CASE WHEN state = 'settled' THEN 0 ELSE cost END
               - CASE WHEN was = 'reserved' THEN 0 ELSE old_cost END)
    FROM (
        -- Paired by grouping: a join's plan is cached, and would be quadratic if made for one row.
        SELECT max(source) AS source, max(outcome) AS outcome, max(latency_s) AS latency_s,
               max(state) AS state, max(cost) AS cost, max(was) AS was, max(old_cost) AS old_cost
        FROM (
            SELECT id, source, outcome, latency_s, state, cost, NULL AS was, NULL AS old_cost FROM new_calls
            UNION ALL
            SELECT id, NULL, NULL, NULL, NULL, NULL, state, cost FROM old_calls
        ) versions GROUP BY id
    ) changed
    WHERE state <> was AND was <> 'settled' AND outcome IS NOT NULL
    GROUP BY 1, 2, 3;
    RETURN NULL;
END $$;

CREATE FUNCTION count_towards_month() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO monthly_spend VALUES (NEW.tenant, NEW.month, NEW.allowed - OLD.allowed)
    ON CONFLICT (tenant, month) DO UPDATE SET allowed = monthly_spend.allowed + EXCLUDED.allowed;
    RETURN NULL;
END $$;

CREATE FUNCTION delete_record_ai_values() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    DELETE FROM ai_values WHERE record_id = OLD.id;
    RETURN NULL;
END $$;

CREATE FUNCTION get_name(record jsonb) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN COALESCE((record #>> '{facts,name,value}'::text[]), (record #>> '{facts,full_name,value}'::text[]), (record #>> '{clues,full_name}'::text[]), split_part((record #>> '{clues,record_names}'::text[]), chr(10), 1));

CREATE FUNCTION get_search_words(words text) RETURNS tsvector
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN strip(to_tsvector('simple'::regconfig, lower(translate(words, '.@/-_:<>&'::text, '         '::text))));

CREATE FUNCTION get_search_vector(record jsonb) RETURNS tsvector
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN get_search_words(((((((COALESCE(get_name(record), ''::text) || ' '::text) || COALESCE((record #>> '{facts,domain,value}'::text[]), (record #>> '{clues,domain}'::text[]), ''::text)) || ' '::text) || COALESCE((record #>> '{facts,employer,value}'::text[]), (record #>> '{clues,company_name}'::text[]), ''::text)) || ' '::text) || COALESCE((record #>> '{facts,work_email,value,address}'::text[]), (record #>> '{clues,email}'::text[]), ''::text)));

CREATE FUNCTION get_sort_name(record jsonb) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN "left"(lower(COALESCE(get_name(record), (record #>> '{clues,domain}'::text[]), (record #>> '{clues,email}'::text[]), '~'::text)), 40);

CREATE FUNCTION merge_ai_values() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE ai_values loser SET entity = NEW.entity WHERE entity = OLD.ref
       AND EXISTS (SELECT FROM aliases WHERE ref = NEW.entity)
       AND NOT EXISTS (SELECT FROM ai_values WHERE entity = NEW.entity AND field_id = loser.field_id);
    DELETE FROM ai_values WHERE entity = OLD.ref;
    RETURN NULL;
END $$;

CREATE FUNCTION note_aliases() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO touched_entities (tenant, entities)
    SELECT tenant, array_agg(entity) FROM written
    WHERE entity <> ref AND tenant IN (SELECT tenant FROM record_lists) GROUP BY tenant;
    RETURN NULL;
END $$;

CREATE FUNCTION note_entities() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO touched_entities (tenant, entities)
    SELECT tenant, array_agg(id) FROM written
    WHERE tenant IN (SELECT tenant FROM record_lists) GROUP BY tenant;
    RETURN NULL;
END $$;

CREATE TABLE ai_fields (
    id bigint NOT NULL,
    tenant text NOT NULL,
    subject text NOT NULL,
    name text NOT NULL,
    definition jsonb NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL
);

ALTER TABLE ai_fields ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME ai_fields_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE ai_values (
    field_id bigint NOT NULL,
    entity text COLLATE pg_catalog."C",
    record_id bigint,
    digest text NOT NULL,
    model text NOT NULL,
    value jsonb,
    embedding real[],
    computed_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT ai_values_check CHECK ((num_nonnulls(entity, record_id) = 1))
);

CREATE TABLE aliases (
    ref text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL,
    entity text NOT NULL COLLATE pg_catalog."C",
    identity_key text NOT NULL
);

CREATE TABLE answers (
    key text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL,
    version integer NOT NULL,
    call_id bigint,
    person text COLLATE pg_catalog."C",
    candidates json,
    fetched_at timestamp with time zone,
    misses integer DEFAULT 0 NOT NULL,
    opted_out boolean DEFAULT false NOT NULL,
    cost bigint DEFAULT 0 NOT NULL,
    changed_on date DEFAULT CURRENT_DATE NOT NULL
);

CREATE TABLE api_keys (
    id text NOT NULL,
    tenant text NOT NULL,
    digest bytea NOT NULL,
    scopes text[] NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    revoked_at timestamp with time zone
);

CREATE TABLE batches (
    id bigint NOT NULL,
    run_id text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL,
    seq integer NOT NULL,
    size integer NOT NULL,
    first_position integer NOT NULL,
    last_position integer NOT NULL,
    state text DEFAULT 'pending'::text NOT NULL,
    stage text DEFAULT 'resolve_identities'::text NOT NULL,
    generation integer DEFAULT 0 NOT NULL,
    crashes integer DEFAULT 0 NOT NULL,
    one_by_one boolean DEFAULT false NOT NULL,
    halted boolean DEFAULT false NOT NULL,
    redo boolean DEFAULT false NOT NULL,
    due_at timestamp with time zone,
    changed_at timestamp with time zone DEFAULT now() NOT NULL,
    waits_for text,
    awaited_jobs text[] DEFAULT '{}'::text[] NOT NULL,
    month date,
    allowed bigint DEFAULT 0 NOT NULL,
    spent bigint DEFAULT 0 NOT NULL,
    uncertain bigint DEFAULT 0 NOT NULL,
    wanted bigint,
    stopped_by text,
    complete integer DEFAULT 0 NOT NULL,
    partial integer DEFAULT 0 NOT NULL,
    unresolved integer DEFAULT 0 NOT NULL,
    refusals jsonb DEFAULT '{}'::jsonb NOT NULL,
    snapshot json,
    next_wait json,
    awaited_source text,
    CONSTRAINT batches_check CHECK (((0 <= uncertain) AND (uncertain <= spent) AND (spent <= allowed))),
    CONSTRAINT batches_state_check CHECK ((state = ANY (ARRAY['pending'::text, 'queued'::text, 'running'::text, 'parked'::text, 'done'::text]))),
    CONSTRAINT batches_stopped_by_check CHECK ((stopped_by = ANY (ARRAY['budget'::text, 'deadline'::text])))
)
WITH (fillfactor='50');
ALTER TABLE ONLY batches ALTER COLUMN snapshot SET COMPRESSION lz4;

ALTER TABLE batches ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME batches_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE VIEW bi_aliases AS
 SELECT tenant,
    ref,
    entity
   FROM aliases;

CREATE TABLE entities (
    id text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL,
    record jsonb NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL
);

CREATE VIEW bi_companies AS
 SELECT tenant,
    id AS entity,
    (record #>> '{facts,name,value}'::text[]) AS name,
    (record #>> '{facts,domain,value}'::text[]) AS domain,
    (record #>> '{facts,linkedin_url,value}'::text[]) AS linkedin_url,
    ((record #>> '{facts,founded_year,value}'::text[]))::integer AS founded_year,
    (record #>> '{facts,logo,value}'::text[]) AS logo,
    (record #>> '{facts,description,value}'::text[]) AS description,
    (record #>> '{facts,industry,value}'::text[]) AS industry,
    (record #>> '{facts,country,value}'::text[]) AS country,
    (record #>> '{facts,location,value}'::text[]) AS location,
    (record #>> '{facts,employee_range,value}'::text[]) AS employee_range,
    (record #>> '{facts,revenue_range,value}'::text[]) AS revenue_range,
    (record #>> '{facts,phone,value}'::text[]) AS phone,
    (record #> '{facts,technologies,value}'::text[]) AS technologies,
    (record #>> '{facts,parent_domain,value}'::text[]) AS parent_domain,
    ((record #>> '{facts,employee_count,value}'::text[]))::integer AS employee_count,
    (record #>> '{facts,naics_code,value}'::text[]) AS naics_code,
    updated_at
   FROM entities
  WHERE (("left"(id, 3) = 'cmp'::text) AND ((record -> 'facts'::text) <> '{}'::jsonb));

CREATE VIEW bi_people AS
 SELECT tenant,
    id AS entity,
    (record #>> '{clues,email}'::text[]) AS email,
    (record #>> '{facts,full_name,value}'::text[]) AS full_name,
    (record #>> '{facts,title,value}'::text[]) AS title,
    (record #>> '{facts,employer,value}'::text[]) AS employer,
    (record #>> '{facts,location,value}'::text[]) AS location,
    (record #>> '{facts,avatar,value}'::text[]) AS avatar,
    (record #>> '{facts,summary,value}'::text[]) AS summary,
    (record #>> '{facts,linkedin_url,value}'::text[]) AS linkedin_url,
    (record #>> '{facts,twitter_url,value}'::text[]) AS twitter_url,
    (record #>> '{facts,work_email,value,address}'::text[]) AS work_email,
    (record #>> '{facts,work_email,value,status}'::text[]) AS work_email_status,
    (record #>> '{facts,work_email,value,deliverability}'::text[]) AS work_email_deliverability,
    (record #>> '{facts,seniority,value}'::text[]) AS seniority,
    (record #>> '{facts,department,value}'::text[]) AS department,
    updated_at
   FROM entities
  WHERE (("left"(id, 3) = 'per'::text) AND ((record -> 'facts'::text) <> '{}'::jsonb) AND (NOT ((record -> 'opted_out'::text))::boolean));

CREATE TABLE calls (
    id bigint NOT NULL,
    tenant text NOT NULL,
    run_id text NOT NULL COLLATE pg_catalog."C",
    "position" integer NOT NULL,
    batch_id bigint NOT NULL,
    generation integer NOT NULL,
    source text NOT NULL,
    answer_key text NOT NULL COLLATE pg_catalog."C",
    person text COLLATE pg_catalog."C",
    job text,
    state text DEFAULT 'reserved'::text NOT NULL,
    cost bigint NOT NULL,
    outcome text,
    detail text,
    sent_at timestamp with time zone NOT NULL,
    latency_s real,
    retry_at timestamp with time zone,
    retry_kind text,
    CONSTRAINT calls_cost_check CHECK ((cost >= 0)),
    CONSTRAINT calls_state_check CHECK ((state = ANY (ARRAY['reserved'::text, 'settled'::text, 'unknown'::text, 'released'::text])))
);

CREATE VIEW bi_spend AS
 SELECT tenant,
    ((sent_at AT TIME ZONE 'UTC'::text))::date AS day,
    run_id,
    split_part(source, '.'::text, 1) AS vendor,
    source,
    count(*) AS call_count,
    round((sum(cost) / (1000000)::numeric), 6) AS cost_usd,
    round((COALESCE(sum(cost) FILTER (WHERE (state <> 'settled'::text)), (0)::numeric) / (1000000)::numeric), 6) AS uncertain_usd
   FROM calls
  GROUP BY tenant, (((sent_at AT TIME ZONE 'UTC'::text))::date), run_id, source;

CREATE VIEW bi_values AS
 SELECT entities.tenant,
        CASE "left"(entities.id, 3)
            WHEN 'cmp'::text THEN 'company'::text
            ELSE 'people'::text
        END AS subject,
    entities.id AS entity,
    stored.field,
    (stored.value #>> '{}'::text[]) AS value,
    stored.value AS value_json,
    stored.source,
    stored.fetched_at,
    stored.is_correction
   FROM entities,
    LATERAL ( SELECT jsonb_each.key AS field,
            (jsonb_each.value -> 'value'::text) AS value,
            (jsonb_each.value ->> 'source'::text) AS source,
            to_timestamp(((jsonb_each.value -> 'fetched_at'::text))::double precision) AS fetched_at,
            false AS is_correction
           FROM jsonb_each((entities.record -> 'facts'::text)) jsonb_each(key, value)
          WHERE (((entities.record -> 'corrections'::text) -> jsonb_each.key) IS NULL)
        UNION ALL
         SELECT jsonb_each.key,
            NULLIF((jsonb_each.value -> 'value'::text), 'null'::jsonb) AS "nullif",
            ('correction:'::text || (jsonb_each.value ->> 'author'::text)),
            to_timestamp(((jsonb_each.value -> 'corrected_at'::text))::double precision) AS to_timestamp,
            true
           FROM jsonb_each((entities.record -> 'corrections'::text)) jsonb_each(key, value)
        UNION ALL
         SELECT ('ai.'::text || ai_fields.name),
            ai_values.value,
            ('model:'::text || ai_values.model),
            ai_values.computed_at,
            false
           FROM (ai_values
             JOIN ai_fields ON ((ai_fields.id = ai_values.field_id)))
          WHERE ((ai_values.entity = entities.id) AND (ai_values.value <> 'null'::jsonb) AND (((entities.record -> 'corrections'::text) -> ('ai.'::text || ai_fields.name)) IS NULL))) stored
  WHERE (NOT ((entities.record -> 'opted_out'::text))::boolean);

CREATE TABLE bounces (
    ref text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL,
    bounced_at timestamp with time zone DEFAULT now() NOT NULL
);

CREATE TABLE call_counts (
    source text NOT NULL,
    outcome text NOT NULL,
    latency_log2 integer,
    calls bigint NOT NULL,
    latency_s double precision NOT NULL,
    billed bigint NOT NULL,
    uncertain bigint NOT NULL
);

ALTER TABLE calls ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME calls_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE deliveries (
    run_id text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL,
    target text NOT NULL,
    state text DEFAULT 'pending'::text NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    due_at timestamp with time zone,
    last_error text,
    continuation json,
    change_cursor bigint,
    CONSTRAINT deliveries_kind_check CHECK ((kind = ANY (ARRAY['callback'::text, 'celery_result'::text]))),
    CONSTRAINT deliveries_state_check CHECK ((state = ANY (ARRAY['pending'::text, 'delivered'::text, 'abandoned'::text])))
);

CREATE TABLE enrich_schema_version (
    version_num character varying(32) NOT NULL
);

CREATE TABLE gathered_events (
    subscription_id bigint NOT NULL,
    record_id bigint NOT NULL,
    due_at timestamp with time zone NOT NULL
);

CREATE SEQUENCE record_changes
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

CREATE TABLE history (
    id bigint DEFAULT nextval('record_changes'::regclass) NOT NULL,
    changed_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    tenant text NOT NULL,
    subject text NOT NULL,
    entity text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL,
    run_id text COLLATE pg_catalog."C",
    source text,
    field text,
    old_value json,
    new_value json,
    filled json,
    merge json,
    merged_refs text[]
);

CREATE TABLE images (
    ref text NOT NULL COLLATE pg_catalog."C",
    path text NOT NULL COLLATE pg_catalog."C"
);

CREATE TABLE items (
    run_id text NOT NULL COLLATE pg_catalog."C",
    "position" integer NOT NULL,
    label text,
    state text NOT NULL,
    error text,
    entity_ref text COLLATE pg_catalog."C",
    identity_key text,
    clues json,
    known json,
    duplicate_of integer,
    copies integer NOT NULL,
    person_refs text[],
    result json,
    attributes json
);

CREATE TABLE monthly_spend (
    tenant text NOT NULL,
    month date NOT NULL,
    allowed bigint NOT NULL
);

CREATE TABLE observed_prices (
    endpoint text NOT NULL,
    list_price bigint NOT NULL,
    price bigint NOT NULL,
    observed_at timestamp with time zone DEFAULT now() NOT NULL
);

CREATE TABLE outdated_cursors (
    tenant text NOT NULL,
    subject text NOT NULL,
    cursors int8range NOT NULL
);

CREATE TABLE provider_jobs (
    token text NOT NULL,
    tenant text NOT NULL,
    batch_id bigint NOT NULL,
    source text NOT NULL,
    interactive boolean NOT NULL,
    state text DEFAULT 'submitting'::text NOT NULL,
    vendor_job_id text,
    size integer NOT NULL,
    calls json,
    poll_at timestamp with time zone,
    polled_at timestamp with time zone,
    gives_up_at timestamp with time zone NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    poll_error_count integer DEFAULT 0 NOT NULL,
    CONSTRAINT provider_jobs_state_check CHECK ((state = ANY (ARRAY['submitting'::text, 'submitted'::text, 'ended'::text, 'unknown'::text])))
);

CREATE TABLE record_errors (
    record_id bigint NOT NULL,
    tenant text NOT NULL,
    subject text NOT NULL,
    attempts integer NOT NULL,
    reasons jsonb NOT NULL,
    failed_at timestamp with time zone NOT NULL,
    retry_at timestamp with time zone,
    vendor_fault_count integer DEFAULT 0 NOT NULL,
    subscription text
);

CREATE TABLE record_lists (
    tenant text NOT NULL,
    subject text NOT NULL
);

CREATE TABLE records (
    id bigint NOT NULL,
    tenant text NOT NULL,
    subject text NOT NULL,
    ref text COLLATE pg_catalog."C",
    entity_ref text COLLATE pg_catalog."C",
    person_refs text[],
    item jsonb,
    revision integer DEFAULT 1 NOT NULL,
    state text DEFAULT 'new'::text NOT NULL,
    processed_at timestamp with time zone,
    processed_fields text[],
    misses integer DEFAULT 0 NOT NULL,
    due_at timestamp with time zone DEFAULT now(),
    run_id text COLLATE pg_catalog."C",
    "position" integer,
    values_digest text NOT NULL,
    change bigint DEFAULT nextval('record_changes'::regclass) NOT NULL,
    segment text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    earliest_due_at timestamp with time zone,
    CONSTRAINT records_check CHECK (((item IS NULL) = (state = ANY (ARRAY['deleted'::text, 'erased'::text])))),
    CONSTRAINT records_check1 CHECK ((num_nonnulls(ref, entity_ref) =
CASE
    WHEN (state = 'erased'::text) THEN 0
    ELSE 2
END)),
    CONSTRAINT records_state_check CHECK ((state = ANY (ARRAY['new'::text, 'complete'::text, 'incomplete'::text, 'failed'::text, 'deleted'::text, 'erased'::text])))
);

ALTER TABLE records ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME records_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE reviews (
    id bigint NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL,
    tenant text NOT NULL,
    subject text NOT NULL,
    entity_ref text NOT NULL COLLATE pg_catalog."C",
    state text DEFAULT 'open'::text NOT NULL,
    reason text NOT NULL,
    run_id text NOT NULL COLLATE pg_catalog."C",
    "position" integer NOT NULL,
    inputs json NOT NULL,
    candidates json NOT NULL,
    candidate_id text,
    author text,
    CONSTRAINT reviews_check CHECK (((candidate_id IS NOT NULL) = (state = 'chosen'::text))),
    CONSTRAINT reviews_state_check CHECK ((state = ANY (ARRAY['open'::text, 'chosen'::text, 'dismissed'::text])))
);

ALTER TABLE reviews ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME reviews_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE run_segments (
    run_id text NOT NULL COLLATE pg_catalog."C",
    segment text NOT NULL COLLATE pg_catalog."C",
    subject text NOT NULL,
    positions int4multirange NOT NULL
);

CREATE TABLE runs (
    id text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL,
    subject text NOT NULL,
    state text DEFAULT 'queued'::text NOT NULL,
    error text,
    policy jsonb NOT NULL,
    cap bigint NOT NULL,
    concurrency integer NOT NULL,
    interactive boolean NOT NULL,
    include_values boolean NOT NULL,
    size integer NOT NULL,
    invalid integer NOT NULL,
    suppressed integer NOT NULL,
    idempotency_key text,
    request_digest text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    deadline_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone,
    queue_index smallint,
    CONSTRAINT runs_cap_check CHECK ((cap >= 0)),
    CONSTRAINT runs_check CHECK (((ended_at IS NULL) = (state = ANY (ARRAY['queued'::text, 'running'::text])))),
    CONSTRAINT runs_concurrency_check CHECK ((concurrency > 0)),
    CONSTRAINT runs_state_check CHECK ((state = ANY (ARRAY['queued'::text, 'running'::text, 'completed'::text, 'cancelled'::text, 'failed'::text])))
);

CREATE TABLE scans (
    tenant text NOT NULL,
    subject text NOT NULL,
    terms jsonb NOT NULL,
    fields text[] NOT NULL,
    next_at timestamp with time zone NOT NULL,
    last_at timestamp with time zone,
    last_run text,
    last_refusal text
);

CREATE TABLE seen_events (
    key text NOT NULL COLLATE pg_catalog."C",
    seen_at timestamp with time zone DEFAULT now() NOT NULL
);

CREATE TABLE segments (
    tenant text NOT NULL,
    subject text NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    priority integer,
    fields text[],
    refresh_days integer,
    planned_refresh_days integer,
    CONSTRAINT segments_priority_check CHECK ((priority > 0))
);

CREATE TABLE sessions (
    digest bytea NOT NULL,
    key_id text NOT NULL,
    expires_at timestamp with time zone NOT NULL
);

CREATE TABLE set_aside_events (
    id bigint NOT NULL,
    tenant text,
    reason text NOT NULL,
    body text,
    digest text NOT NULL,
    received_at timestamp with time zone DEFAULT now() NOT NULL
);

ALTER TABLE set_aside_events ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME set_aside_events_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE source_orders (
    tenant text NOT NULL,
    subject text NOT NULL,
    choice jsonb NOT NULL
);

CREATE TABLE subscriptions (
    id bigint NOT NULL,
    tenant text NOT NULL,
    subject text NOT NULL,
    name text NOT NULL,
    terms jsonb NOT NULL,
    resumes_at timestamp with time zone,
    last_refusal text
);

ALTER TABLE subscriptions ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME subscriptions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE suppression_key (
    only_row boolean DEFAULT true NOT NULL,
    key bytea NOT NULL,
    CONSTRAINT suppression_key_only_row_check CHECK (only_row)
);

CREATE TABLE suppressions (
    tenant text NOT NULL,
    digest text NOT NULL COLLATE pg_catalog."C",
    created_at timestamp with time zone DEFAULT now() NOT NULL
);

CREATE TABLE sweep_state (
    swept_at timestamp with time zone,
    grace_until timestamp with time zone NOT NULL
);

CREATE TABLE tenants (
    name text NOT NULL,
    salt bytea NOT NULL,
    monthly_cap bigint,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT tenants_monthly_cap_check CHECK ((monthly_cap >= 0))
);

CREATE TABLE tier_windows (
    tenant text NOT NULL,
    tier text NOT NULL,
    days double precision NOT NULL,
    CONSTRAINT tier_windows_days_check CHECK ((days >= (0)::double precision))
);

CREATE TABLE touched_entities (
    id bigint NOT NULL,
    tenant text NOT NULL,
    entities text[] NOT NULL
);

ALTER TABLE touched_entities ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME touched_entities_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE tracked_runs (
    run_id text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL,
    subject text NOT NULL,
    payer text,
    month date NOT NULL,
    cap bigint NOT NULL
);

CREATE TABLE trigger_spend (
    tenant text NOT NULL,
    subject text NOT NULL,
    payer text NOT NULL,
    month date NOT NULL,
    charged bigint NOT NULL,
    ran_short boolean DEFAULT false NOT NULL
);

CREATE TABLE upload_rows (
    upload_id text NOT NULL,
    "position" integer NOT NULL,
    cells json,
    person_keys text[]
);

CREATE TABLE upload_runs (
    run_id text NOT NULL COLLATE pg_catalog."C",
    upload_id text NOT NULL,
    options json NOT NULL
);

CREATE TABLE uploads (
    id text NOT NULL,
    tenant text NOT NULL,
    subject text NOT NULL,
    file_name text NOT NULL,
    layout json NOT NULL,
    row_count integer NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);

CREATE TABLE webhook_secrets (
    tenant text NOT NULL,
    secret text NOT NULL,
    expires_at timestamp with time zone
);

CREATE TABLE yearly_budgets (
    tenant text NOT NULL,
    amount bigint NOT NULL,
    starts_at timestamp with time zone NOT NULL,
    charged_before bigint NOT NULL,
    revised_at timestamp with time zone NOT NULL,
    CONSTRAINT yearly_budgets_amount_check CHECK ((amount >= 0))
);

CREATE TABLE yields (
    tenant text NOT NULL,
    endpoint text NOT NULL,
    asked_by text NOT NULL,
    missed text[] NOT NULL,
    outcome text NOT NULL,
    fields text[] NOT NULL,
    clues text[] NOT NULL,
    answers double precision NOT NULL,
    billed double precision NOT NULL,
    counted_at timestamp with time zone DEFAULT now() NOT NULL
)
WITH (fillfactor='50');

ALTER TABLE ONLY ai_fields
    ADD CONSTRAINT ai_fields_pkey PRIMARY KEY (id);

ALTER TABLE ONLY ai_fields
    ADD CONSTRAINT ai_fields_tenant_subject_name_key UNIQUE (tenant, subject, name);

ALTER TABLE ONLY aliases
    ADD CONSTRAINT aliases_pkey PRIMARY KEY (ref);

ALTER TABLE ONLY answers
    ADD CONSTRAINT answers_pkey PRIMARY KEY (key);

ALTER TABLE ONLY api_keys
    ADD CONSTRAINT api_keys_digest_key UNIQUE (digest);

ALTER TABLE ONLY api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (id);

ALTER TABLE ONLY batches
    ADD CONSTRAINT batches_pkey PRIMARY KEY (id);

ALTER TABLE ONLY batches
    ADD CONSTRAINT batches_run_id_seq_key UNIQUE (run_id, seq);

ALTER TABLE ONLY bounces
    ADD CONSTRAINT bounces_pkey PRIMARY KEY (ref);

ALTER TABLE ONLY calls
    ADD CONSTRAINT calls_pkey PRIMARY KEY (id);

ALTER TABLE ONLY deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (run_id, kind);

ALTER TABLE ONLY enrich_schema_version
    ADD CONSTRAINT enrich_schema_version_pkc PRIMARY KEY (version_num);

ALTER TABLE ONLY entities
    ADD CONSTRAINT entities_pkey PRIMARY KEY (id);

ALTER TABLE ONLY gathered_events
    ADD CONSTRAINT gathered_events_pkey PRIMARY KEY (record_id, subscription_id);

ALTER TABLE ONLY history
    ADD CONSTRAINT history_pkey PRIMARY KEY (entity, id);

ALTER TABLE ONLY images
    ADD CONSTRAINT images_pkey PRIMARY KEY (ref, path);

ALTER TABLE ONLY items
    ADD CONSTRAINT items_pkey PRIMARY KEY (run_id, "position");

ALTER TABLE ONLY monthly_spend
    ADD CONSTRAINT monthly_spend_pkey PRIMARY KEY (tenant, month);

ALTER TABLE ONLY observed_prices
    ADD CONSTRAINT observed_prices_pkey PRIMARY KEY (endpoint, list_price);

ALTER TABLE ONLY outdated_cursors
    ADD CONSTRAINT outdated_cursors_pkey PRIMARY KEY (tenant, subject, cursors);

ALTER TABLE ONLY provider_jobs
    ADD CONSTRAINT provider_jobs_pkey PRIMARY KEY (token);

ALTER TABLE ONLY record_errors
    ADD CONSTRAINT record_errors_pkey PRIMARY KEY (record_id);

ALTER TABLE ONLY record_lists
    ADD CONSTRAINT record_lists_pkey PRIMARY KEY (tenant, subject);

ALTER TABLE ONLY records
    ADD CONSTRAINT records_pkey PRIMARY KEY (id);

ALTER TABLE ONLY records
    ADD CONSTRAINT records_tenant_subject_ref_key UNIQUE (tenant, subject, ref);

ALTER TABLE ONLY reviews
    ADD CONSTRAINT reviews_entity_ref_key UNIQUE (entity_ref);

ALTER TABLE ONLY reviews
    ADD CONSTRAINT reviews_pkey PRIMARY KEY (id);

ALTER TABLE ONLY run_segments
    ADD CONSTRAINT run_segments_pkey PRIMARY KEY (run_id, segment);

ALTER TABLE ONLY runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);

ALTER TABLE ONLY runs
    ADD CONSTRAINT runs_tenant_idempotency_key_key UNIQUE (tenant, idempotency_key);

ALTER TABLE ONLY scans
    ADD CONSTRAINT scans_pkey PRIMARY KEY (tenant, subject);

ALTER TABLE ONLY seen_events
    ADD CONSTRAINT seen_events_pkey PRIMARY KEY (key);

ALTER TABLE ONLY segments
    ADD CONSTRAINT segments_pkey PRIMARY KEY (tenant, subject, name);

ALTER TABLE ONLY sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (digest);

ALTER TABLE ONLY set_aside_events
    ADD CONSTRAINT set_aside_events_digest_key UNIQUE (digest);

ALTER TABLE ONLY set_aside_events
    ADD CONSTRAINT set_aside_events_pkey PRIMARY KEY (id);

ALTER TABLE ONLY source_orders
    ADD CONSTRAINT source_orders_pkey PRIMARY KEY (tenant, subject);

ALTER TABLE ONLY subscriptions
    ADD CONSTRAINT subscriptions_pkey PRIMARY KEY (id);

ALTER TABLE ONLY subscriptions
    ADD CONSTRAINT subscriptions_tenant_subject_name_key UNIQUE (tenant, subject, name);

ALTER TABLE ONLY suppression_key
    ADD CONSTRAINT suppression_key_pkey PRIMARY KEY (only_row);

ALTER TABLE ONLY suppressions
    ADD CONSTRAINT suppressions_pkey PRIMARY KEY (tenant, digest);

ALTER TABLE ONLY tenants
    ADD CONSTRAINT tenants_pkey PRIMARY KEY (name);

ALTER TABLE ONLY tier_windows
    ADD CONSTRAINT tier_windows_pkey PRIMARY KEY (tenant, tier);

ALTER TABLE ONLY touched_entities
    ADD CONSTRAINT touched_entities_pkey PRIMARY KEY (id);

ALTER TABLE ONLY tracked_runs
    ADD CONSTRAINT tracked_runs_pkey PRIMARY KEY (run_id);

ALTER TABLE ONLY trigger_spend
    ADD CONSTRAINT trigger_spend_pkey PRIMARY KEY (tenant, subject, payer, month);

ALTER TABLE ONLY upload_rows
    ADD CONSTRAINT upload_rows_pkey PRIMARY KEY (upload_id, "position");

ALTER TABLE ONLY upload_runs
    ADD CONSTRAINT upload_runs_pkey PRIMARY KEY (run_id);

ALTER TABLE ONLY uploads
    ADD CONSTRAINT uploads_pkey PRIMARY KEY (id);

ALTER TABLE ONLY webhook_secrets
    ADD CONSTRAINT webhook_secrets_pkey PRIMARY KEY (tenant, secret);

ALTER TABLE ONLY yearly_budgets
    ADD CONSTRAINT yearly_budgets_pkey PRIMARY KEY (tenant);

ALTER TABLE ONLY yields
    ADD CONSTRAINT yields_pkey PRIMARY KEY (tenant, endpoint, asked_by, missed, outcome, fields, clues);

CREATE UNIQUE INDEX ai_values_by_entity ON ai_values USING btree (entity, field_id) WHERE (entity IS NOT NULL);

CREATE UNIQUE INDEX ai_values_by_record ON ai_values USING btree (record_id, field_id) WHERE (record_id IS NOT NULL);

CREATE INDEX aliases_by_entity ON aliases USING btree (entity);

CREATE INDEX answers_by_day ON answers USING btree (changed_on);

CREATE INDEX answers_by_person ON answers USING btree (person) WHERE (person IS NOT NULL);

CREATE INDEX batches_open ON batches USING btree (tenant) WHERE (state = ANY (ARRAY['queued'::text, 'running'::text, 'parked'::text]));

CREATE INDEX calls_by_item ON calls USING btree (run_id, "position");

CREATE INDEX calls_by_person ON calls USING btree (person) WHERE (person IS NOT NULL);

CREATE INDEX calls_by_time ON calls USING brin (sent_at);

CREATE INDEX calls_open ON calls USING btree (state, tenant) WHERE (state = ANY (ARRAY['reserved'::text, 'unknown'::text]));

CREATE INDEX calls_released ON calls USING btree (tenant) WHERE (state = 'released'::text);

CREATE INDEX deliveries_abandoned ON deliveries USING btree (run_id) WHERE (state = 'abandoned'::text);

CREATE INDEX deliveries_due ON deliveries USING btree (kind, due_at) WHERE (due_at IS NOT NULL);

CREATE INDEX entities_by_name ON entities USING btree (tenant, "left"(id, 3), get_sort_name(record), id);

CREATE INDEX entities_by_word ON entities USING gin (get_search_vector(record));

CREATE INDEX entities_by_work_email ON entities USING btree (((record #>> '{facts,work_email,value,address}'::text[]))) WHERE ((record #>> '{facts,work_email,value,address}'::text[]) IS NOT NULL);

CREATE INDEX entities_corrected ON entities USING btree (tenant, id) WHERE ((record -> 'corrections'::text) IS NOT NULL);

CREATE INDEX gathered_events_due ON gathered_events USING btree (subscription_id, due_at, record_id);

CREATE INDEX history_by_time ON history USING brin (changed_at) WITH (autosummarize='on');

CREATE INDEX history_feed ON history USING btree (tenant, subject, id) INCLUDE (changed_at) WHERE (kind = ANY (ARRAY['changed'::text, 'job_changed'::text, 'corrected'::text, 'correction_deleted'::text]));

CREATE INDEX history_feed_by_kind ON history USING btree (tenant, subject, kind, id) WHERE (kind = ANY (ARRAY['changed'::text, 'job_changed'::text, 'corrected'::text, 'correction_deleted'::text]));

CREATE INDEX history_feed_by_run ON history USING btree (run_id, id) WHERE (kind = ANY (ARRAY['changed'::text, 'job_changed'::text, 'corrected'::text, 'correction_deleted'::text]));

CREATE INDEX images_by_path ON images USING btree (path);

CREATE INDEX items_by_entity ON items USING btree (entity_ref) WHERE (duplicate_of IS NULL);

CREATE INDEX items_by_person ON items USING gin (person_refs) WHERE (person_refs IS NOT NULL);

CREATE INDEX provider_jobs_closed ON provider_jobs USING btree (created_at) WHERE (state = ANY (ARRAY['ended'::text, 'unknown'::text]));

CREATE INDEX provider_jobs_open ON provider_jobs USING btree (source) WHERE (state = ANY (ARRAY['submitting'::text, 'submitted'::text]));

CREATE INDEX record_errors_due ON record_errors USING btree (tenant, subject, retry_at, record_id);

CREATE INDEX record_errors_subscription_due ON record_errors USING btree (retry_at) WHERE (subscription IS NOT NULL);

CREATE INDEX record_errors_vendor_faults ON record_errors USING btree (tenant, subject) WHERE (vendor_fault_count > 0);

CREATE INDEX records_by_change ON records USING btree (tenant, subject, change);

CREATE INDEX records_by_entity_ref ON records USING btree (entity_ref);

CREATE INDEX records_by_person ON records USING gin (person_refs) WHERE (person_refs IS NOT NULL);

CREATE INDEX records_by_run ON records USING btree (run_id) WHERE (run_id IS NOT NULL);

CREATE INDEX records_by_segment ON records USING btree (tenant, subject, segment) WHERE (segment <> ''::text);

CREATE INDEX records_due ON records USING btree (tenant, subject, segment, state, due_at, id) WHERE ((run_id IS NULL) AND (due_at IS NOT NULL));

CREATE INDEX reviews_by_state ON reviews USING btree (tenant, subject, state, id);

CREATE INDEX reviews_open_by_time ON reviews USING btree (updated_at) WHERE (state = 'open'::text);

CREATE INDEX runs_by_end ON runs USING btree (ended_at) WHERE (ended_at IS NOT NULL);

CREATE INDEX runs_by_tenant ON runs USING btree (tenant, created_at);

CREATE INDEX runs_open ON runs USING btree (tenant) WHERE (ended_at IS NULL);

CREATE INDEX scans_due ON scans USING btree (next_at);

CREATE INDEX seen_events_by_time ON seen_events USING btree (seen_at);

CREATE INDEX set_aside_events_by_tenant ON set_aside_events USING btree (tenant, id);

CREATE INDEX set_aside_events_by_time ON set_aside_events USING btree (received_at);

CREATE INDEX upload_runs_by_upload ON upload_runs USING btree (upload_id);

CREATE INDEX uploads_by_tenant ON uploads USING btree (tenant, created_at);

CREATE TRIGGER count_calls AFTER UPDATE ON calls REFERENCING OLD TABLE AS old_calls NEW TABLE AS new_calls FOR EACH STATEMENT EXECUTE FUNCTION count_calls();

CREATE TRIGGER count_towards_month AFTER UPDATE OF allowed ON batches FOR EACH ROW WHEN ((new.allowed <> old.allowed)) EXECUTE FUNCTION count_towards_month();

CREATE TRIGGER delete_record_ai_values AFTER UPDATE OF revision ON records FOR EACH ROW EXECUTE FUNCTION delete_record_ai_values();

CREATE TRIGGER merge_ai_values AFTER UPDATE OF entity ON aliases FOR EACH ROW WHEN (((old.entity = old.ref) AND (new.entity <> old.entity))) EXECUTE FUNCTION merge_ai_values();

CREATE TRIGGER note_insert AFTER INSERT ON aliases REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION note_aliases();

CREATE TRIGGER note_insert AFTER INSERT ON entities REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION note_entities();

CREATE TRIGGER note_update AFTER UPDATE ON aliases REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION note_aliases();

CREATE TRIGGER note_update AFTER UPDATE ON entities REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION note_entities();

ALTER TABLE ONLY ai_fields
    ADD CONSTRAINT ai_fields_tenant_fkey FOREIGN KEY (tenant) REFERENCES tenants(name);

ALTER TABLE ONLY ai_values
    ADD CONSTRAINT ai_values_entity_fkey FOREIGN KEY (entity) REFERENCES aliases(ref) ON DELETE CASCADE;

ALTER TABLE ONLY ai_values
    ADD CONSTRAINT ai_values_field_id_fkey FOREIGN KEY (field_id) REFERENCES ai_fields(id) ON DELETE CASCADE;

ALTER TABLE ONLY ai_values
    ADD CONSTRAINT ai_values_record_id_fkey FOREIGN KEY (record_id) REFERENCES records(id) ON DELETE CASCADE;

ALTER TABLE ONLY api_keys
    ADD CONSTRAINT api_keys_tenant_fkey FOREIGN KEY (tenant) REFERENCES tenants(name);

ALTER TABLE ONLY batches
    ADD CONSTRAINT batches_run_id_fkey FOREIGN KEY (run_id) REFERENCES runs(id) ON DELETE CASCADE;

ALTER TABLE ONLY bounces
    ADD CONSTRAINT bounces_tenant_fkey FOREIGN KEY (tenant) REFERENCES tenants(name);

ALTER TABLE ONLY deliveries
    ADD CONSTRAINT deliveries_run_id_fkey FOREIGN KEY (run_id) REFERENCES runs(id) ON DELETE CASCADE;

ALTER TABLE ONLY gathered_events
    ADD CONSTRAINT gathered_events_record_id_fkey FOREIGN KEY (record_id) REFERENCES records(id) ON DELETE CASCADE;

ALTER TABLE ONLY gathered_events
    ADD CONSTRAINT gathered_events_subscription_id_fkey FOREIGN KEY (subscription_id) REFERENCES subscriptions(id) ON DELETE CASCADE;

ALTER TABLE ONLY monthly_spend
    ADD CONSTRAINT monthly_spend_tenant_fkey FOREIGN KEY (tenant) REFERENCES tenants(name);

ALTER TABLE ONLY outdated_cursors
    ADD CONSTRAINT outdated_cursors_tenant_fkey FOREIGN KEY (tenant) REFERENCES tenants(name);

ALTER TABLE ONLY record_errors
    ADD CONSTRAINT record_errors_record_id_fkey FOREIGN KEY (record_id) REFERENCES records(id) ON DELETE CASCADE;

ALTER TABLE ONLY record_lists
    ADD CONSTRAINT record_lists_tenant_fkey FOREIGN KEY (tenant) REFERENCES tenants(name);

ALTER TABLE ONLY runs
    ADD CONSTRAINT runs_tenant_fkey FOREIGN KEY (tenant) REFERENCES tenants(name);

ALTER TABLE ONLY scans
    ADD CONSTRAINT scans_tenant_fkey FOREIGN KEY (tenant) REFERENCES tenants(name);

ALTER TABLE ONLY segments
    ADD CONSTRAINT segments_tenant_fkey FOREIGN KEY (tenant) REFERENCES tenants(name);

ALTER TABLE ONLY sessions
    ADD CONSTRAINT sessions_key_id_fkey FOREIGN KEY (key_id) REFERENCES api_keys(id) ON DELETE CASCADE;

ALTER TABLE ONLY source_orders
    ADD CONSTRAINT source_orders_tenant_fkey FOREIGN KEY (tenant) REFERENCES tenants(name);

ALTER TABLE ONLY subscriptions
    ADD CONSTRAINT subscriptions_tenant_fkey FOREIGN KEY (tenant) REFERENCES tenants(name);

ALTER TABLE ONLY suppressions
    ADD CONSTRAINT suppressions_tenant_fkey FOREIGN KEY (tenant) REFERENCES tenants(name);

ALTER TABLE ONLY tier_windows
    ADD CONSTRAINT tier_windows_tenant_fkey FOREIGN KEY (tenant) REFERENCES tenants(name);

ALTER TABLE ONLY upload_rows
    ADD CONSTRAINT upload_rows_upload_id_fkey FOREIGN KEY (upload_id) REFERENCES uploads(id) ON DELETE CASCADE;

ALTER TABLE ONLY upload_runs
    ADD CONSTRAINT upload_runs_run_id_fkey FOREIGN KEY (run_id) REFERENCES runs(id) ON DELETE CASCADE;

ALTER TABLE ONLY upload_runs
    ADD CONSTRAINT upload_runs_upload_id_fkey FOREIGN KEY (upload_id) REFERENCES uploads(id) ON DELETE CASCADE;

ALTER TABLE ONLY uploads
    ADD CONSTRAINT uploads_tenant_fkey FOREIGN KEY (tenant) REFERENCES tenants(name);

ALTER TABLE ONLY webhook_secrets
    ADD CONSTRAINT webhook_secrets_tenant_fkey FOREIGN KEY (tenant) REFERENCES tenants(name);

ALTER TABLE ONLY yearly_budgets
    ADD CONSTRAINT yearly_budgets_tenant_fkey FOREIGN KEY (tenant) REFERENCES tenants(name);
