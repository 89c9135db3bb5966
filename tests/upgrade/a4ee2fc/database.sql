SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.count_calls() RETURNS trigger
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
CREATE FUNCTION public.count_towards_month() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO monthly_spend VALUES (NEW.tenant, NEW.month, NEW.allowed - OLD.allowed)
    ON CONFLICT (tenant, month) DO UPDATE SET allowed = monthly_spend.allowed + EXCLUDED.allowed;
    RETURN NULL;
END $$;
CREATE FUNCTION public.note_aliases() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO touched_entities (tenant, entities)
    SELECT tenant, array_agg(entity) FROM written
    WHERE entity <> ref AND tenant IN (SELECT tenant FROM record_lists) GROUP BY tenant;
    RETURN NULL;
END $$;
CREATE FUNCTION public.note_entities() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO touched_entities (tenant, entities)
    SELECT tenant, array_agg(id) FROM written
    WHERE tenant IN (SELECT tenant FROM record_lists) GROUP BY tenant;
    RETURN NULL;
END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.aliases (
    ref text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL,
    entity text NOT NULL COLLATE pg_catalog."C",
    identity_key text NOT NULL
);
CREATE TABLE public.answers (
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
CREATE TABLE public.api_keys (
    id text NOT NULL,
    tenant text NOT NULL,
    digest bytea NOT NULL,
    scopes text[] NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    revoked_at timestamp with time zone
);
CREATE TABLE public.batches (
    id bigint NOT NULL,
    run_id text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL,
    seq integer NOT NULL,
    size integer NOT NULL,
    first_position integer NOT NULL,
    last_position integer NOT NULL,
    state text DEFAULT 'pending'::text NOT NULL,
    stage text DEFAULT 'prepare'::text NOT NULL,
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
    CONSTRAINT batches_check CHECK (((0 <= uncertain) AND (uncertain <= spent) AND (spent <= allowed))),
    CONSTRAINT batches_state_check CHECK ((state = ANY (ARRAY['pending'::text, 'queued'::text, 'running'::text, 'parked'::text, 'done'::text]))),
    CONSTRAINT batches_stopped_by_check CHECK ((stopped_by = ANY (ARRAY['budget'::text, 'deadline'::text])))
)
WITH (fillfactor='50');
ALTER TABLE ONLY public.batches ALTER COLUMN snapshot SET STORAGE EXTERNAL;
ALTER TABLE public.batches ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.batches_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.call_counts (
    source text NOT NULL,
    outcome text NOT NULL,
    latency_log2 integer,
    calls bigint NOT NULL,
    latency_s double precision NOT NULL,
    billed bigint NOT NULL,
    uncertain bigint NOT NULL
);
CREATE TABLE public.calls (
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
    CONSTRAINT calls_cost_check CHECK ((cost >= 0)),
    CONSTRAINT calls_state_check CHECK ((state = ANY (ARRAY['reserved'::text, 'settled'::text, 'unknown'::text, 'released'::text])))
);
ALTER TABLE public.calls ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.calls_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.deliveries (
    run_id text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL,
    target text NOT NULL,
    state text DEFAULT 'pending'::text NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    due_at timestamp with time zone,
    last_error text,
    CONSTRAINT deliveries_kind_check CHECK ((kind = ANY (ARRAY['callback'::text, 'celery_result'::text]))),
    CONSTRAINT deliveries_state_check CHECK ((state = ANY (ARRAY['pending'::text, 'delivered'::text, 'abandoned'::text])))
);
CREATE TABLE public.enrich_schema_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.entities (
    id text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL,
    record jsonb NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.gathered_events (
    subscription_id bigint NOT NULL,
    record_id bigint NOT NULL,
    due_at timestamp with time zone NOT NULL
);
CREATE TABLE public.images (
    ref text NOT NULL COLLATE pg_catalog."C",
    path text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.items (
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
    result json
);
CREATE TABLE public.monthly_spend (
    tenant text NOT NULL,
    month date NOT NULL,
    allowed bigint NOT NULL
);
CREATE TABLE public.provider_jobs (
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
    CONSTRAINT provider_jobs_state_check CHECK ((state = ANY (ARRAY['submitting'::text, 'submitted'::text, 'ended'::text, 'unknown'::text])))
);
CREATE SEQUENCE public.record_changes
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE public.record_errors (
    record_id bigint NOT NULL,
    tenant text NOT NULL,
    subject text NOT NULL,
    attempts integer NOT NULL,
    reasons jsonb NOT NULL,
    failed_at timestamp with time zone NOT NULL,
    retry_at timestamp with time zone
);
CREATE TABLE public.record_lists (
    tenant text NOT NULL,
    subject text NOT NULL
);
CREATE TABLE public.records (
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
    change bigint DEFAULT nextval('public.record_changes'::regclass) NOT NULL,
    CONSTRAINT records_check CHECK (((item IS NULL) = (state = ANY (ARRAY['deleted'::text, 'erased'::text])))),
    CONSTRAINT records_check1 CHECK ((num_nonnulls(ref, entity_ref) =
CASE
    WHEN (state = 'erased'::text) THEN 0
    ELSE 2
END)),
    CONSTRAINT records_state_check CHECK ((state = ANY (ARRAY['new'::text, 'complete'::text, 'incomplete'::text, 'failed'::text, 'deleted'::text, 'erased'::text])))
);
ALTER TABLE public.records ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.records_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.runs (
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
    CONSTRAINT runs_cap_check CHECK ((cap >= 0)),
    CONSTRAINT runs_check CHECK (((ended_at IS NULL) = (state = ANY (ARRAY['queued'::text, 'running'::text])))),
    CONSTRAINT runs_concurrency_check CHECK ((concurrency > 0)),
    CONSTRAINT runs_state_check CHECK ((state = ANY (ARRAY['queued'::text, 'running'::text, 'completed'::text, 'cancelled'::text, 'failed'::text])))
);
CREATE TABLE public.scans (
    tenant text NOT NULL,
    subject text NOT NULL,
    terms jsonb NOT NULL,
    fields text[] NOT NULL,
    next_at timestamp with time zone NOT NULL,
    last_at timestamp with time zone,
    last_run text,
    last_refusal text
);
CREATE TABLE public.seen_events (
    key text NOT NULL COLLATE pg_catalog."C",
    seen_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.set_aside_events (
    id bigint NOT NULL,
    tenant text,
    reason text NOT NULL,
    body text,
    digest text NOT NULL,
    received_at timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE public.set_aside_events ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.set_aside_events_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.source_orders (
    tenant text NOT NULL,
    subject text NOT NULL,
    choice jsonb NOT NULL
);
CREATE TABLE public.subscriptions (
    id bigint NOT NULL,
    tenant text NOT NULL,
    subject text NOT NULL,
    name text NOT NULL,
    terms jsonb NOT NULL,
    resumes_at timestamp with time zone,
    last_refusal text
);
ALTER TABLE public.subscriptions ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.subscriptions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.suppression_key (
    only_row boolean DEFAULT true NOT NULL,
    key bytea NOT NULL,
    CONSTRAINT suppression_key_only_row_check CHECK (only_row)
);
CREATE TABLE public.suppressions (
    tenant text NOT NULL,
    digest text NOT NULL COLLATE pg_catalog."C",
    created_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.tenants (
    name text NOT NULL,
    salt bytea NOT NULL,
    monthly_cap bigint,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT tenants_monthly_cap_check CHECK ((monthly_cap >= 0))
);
CREATE TABLE public.touched_entities (
    id bigint NOT NULL,
    tenant text NOT NULL,
    entities text[] NOT NULL
);
ALTER TABLE public.touched_entities ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.touched_entities_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.tracked_runs (
    run_id text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL,
    subject text NOT NULL,
    payer text,
    month date NOT NULL,
    cap bigint NOT NULL
);
CREATE TABLE public.trigger_spend (
    tenant text NOT NULL,
    subject text NOT NULL,
    payer text NOT NULL,
    month date NOT NULL,
    charged bigint NOT NULL,
    ran_short boolean DEFAULT false NOT NULL
);
CREATE TABLE public.yields (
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
INSERT INTO public.aliases VALUES ('cmp_0c3a8e70a6790bd350d1', 'acme', 'cmp_0c3a8e70a6790bd350d1', 'domain:alder-upgrade.example');
INSERT INTO public.aliases VALUES ('cmp_102904b817e7e146445d', 'acme', 'cmp_102904b817e7e146445d', 'domain:miss-upgrade.example');
INSERT INTO public.aliases VALUES ('cmp_6b8bfec0d721baaaf47b', 'acme', 'cmp_6b8bfec0d721baaaf47b', 'domain:cedar-upgrade.example');
INSERT INTO public.aliases VALUES ('cmp_cb69aefc9f2d447d0167', 'acme', 'cmp_cb69aefc9f2d447d0167', 'domain:birch-upgrade.example');
INSERT INTO public.aliases VALUES ('cmp_18720d560f6731c2aca4', 'acme', 'cmp_0c3a8e70a6790bd350d1', 'vendor_id:explorium:0144e8716cd8248c401d6b1200000000');
INSERT INTO public.aliases VALUES ('cmp_70a764e802b2b75a3ad0', 'acme', 'cmp_0c3a8e70a6790bd350d1', 'linkedin_url:https://www.linkedin.com/company/alder-upgrade');
INSERT INTO public.aliases VALUES ('cmp_bbdceb01c329c0fe4624', 'acme', 'cmp_0c3a8e70a6790bd350d1', 'vendor_id:exa:0144e8716cd');
INSERT INTO public.aliases VALUES ('cmp_bdef8ce0a1d28dff8e31', 'acme', 'cmp_cb69aefc9f2d447d0167', 'linkedin_url:https://www.linkedin.com/company/birch-upgrade');
INSERT INTO public.aliases VALUES ('cmp_ec9602f40c6ea7e0ceb4', 'acme', 'cmp_cb69aefc9f2d447d0167', 'vendor_id:exa:c27d6e12fe9');
INSERT INTO public.aliases VALUES ('cmp_57339156792072f0993c', 'acme', 'cmp_6b8bfec0d721baaaf47b', 'vendor_id:hunter:df543a77-8b99-5962-8ce6-df3f00000011');
INSERT INTO public.aliases VALUES ('cmp_f0102db7f5d376df59d5', 'acme', 'cmp_6b8bfec0d721baaaf47b', 'linkedin_url:https://www.linkedin.com/company/cedar-upgrade');
INSERT INTO public.aliases VALUES ('per_2a4f7ac8aa2988379642', 'acme', 'per_2a4f7ac8aa2988379642', 'linkedin_url:https://www.linkedin.com/in/cleo-upgrade');
INSERT INTO public.aliases VALUES ('per_482a79139243a397af44', 'acme', 'per_482a79139243a397af44', 'linkedin_url:https://www.linkedin.com/in/bram-upgrade');
INSERT INTO public.aliases VALUES ('per_6190af2f9c633abe8a5c', 'acme', 'per_6190af2f9c633abe8a5c', 'linkedin_url:https://www.linkedin.com/in/dirk-upgrade');
INSERT INTO public.aliases VALUES ('per_a4bdf4f40ec7f16cab27', 'acme', 'per_a4bdf4f40ec7f16cab27', 'linkedin_url:https://www.linkedin.com/in/ada-upgrade');
INSERT INTO public.aliases VALUES ('per_0588f6679d4858f4587a', 'acme', 'per_a4bdf4f40ec7f16cab27', 'email:ada.vantongeren@staff-upgrade.example');
INSERT INTO public.aliases VALUES ('per_a85bb5b666dc77233d65', 'acme', 'per_482a79139243a397af44', 'email:bram.vantongeren@staff-upgrade.example');
INSERT INTO public.aliases VALUES ('cmp_ef60ed24db38afafb6c6', 'acme', 'cmp_ef60ed24db38afafb6c6', 'domain:elm-upgrade.example');
INSERT INTO public.aliases VALUES ('cmp_a985ab3d6ed69916a4ae', 'acme', 'cmp_a985ab3d6ed69916a4ae', 'domain:fir-upgrade.example');
INSERT INTO public.aliases VALUES ('cmp_b245c45b7a9bf5cdaf73', 'acme', 'cmp_b245c45b7a9bf5cdaf73', 'domain:hazel-upgrade.example');
INSERT INTO public.aliases VALUES ('cmp_8a6fac231091f35d6f67', 'acme', 'cmp_b245c45b7a9bf5cdaf73', 'linkedin_url:https://www.linkedin.com/company/hazel-upgrade');
INSERT INTO public.aliases VALUES ('cmp_c0c5b69c1c6d4343fde8', 'acme', 'cmp_b245c45b7a9bf5cdaf73', 'vendor_id:exa:5200f8ea4e0');
INSERT INTO public.aliases VALUES ('cmp_5230b5eb7bbb30caabb8', 'acme', 'cmp_5230b5eb7bbb30caabb8', 'domain:juniper-upgrade.example');
INSERT INTO public.aliases VALUES ('cmp_14f237fc3e940baf09de', 'acme', 'cmp_5230b5eb7bbb30caabb8', 'vendor_id:explorium:ee90615228d8229ac97cd61d00000022');
INSERT INTO public.aliases VALUES ('cmp_a01e91847799cf1bed9c', 'acme', 'cmp_5230b5eb7bbb30caabb8', 'vendor_id:exa:ee90615228d');
INSERT INTO public.aliases VALUES ('cmp_f55b5b025b20649df4a6', 'acme', 'cmp_5230b5eb7bbb30caabb8', 'linkedin_url:https://www.linkedin.com/company/juniper-upgrade');
INSERT INTO public.aliases VALUES ('cmp_0d152f66b701e3edd5a0', 'acme', 'cmp_0d152f66b701e3edd5a0', 'domain:larch-upgrade.example');
INSERT INTO public.aliases VALUES ('cmp_aae4103bc71db3e9aa90', 'acme', 'cmp_0d152f66b701e3edd5a0', 'vendor_id:exa:6f727c2b611');
INSERT INTO public.aliases VALUES ('cmp_b81687e8cd96d659d49f', 'acme', 'cmp_0d152f66b701e3edd5a0', 'vendor_id:explorium:6f727c2b611fdd308ea49a0300000025');
INSERT INTO public.aliases VALUES ('cmp_ca99672bbd081dcd468f', 'acme', 'cmp_0d152f66b701e3edd5a0', 'linkedin_url:https://www.linkedin.com/company/larch-upgrade');
INSERT INTO public.aliases VALUES ('per_78fa7ba78f7a8a7fb553', 'acme', 'per_78fa7ba78f7a8a7fb553', 'linkedin_url:https://www.linkedin.com/in/finn-upgrade');
INSERT INTO public.aliases VALUES ('per_b053c590b16a1e1cf155', 'acme', 'per_78fa7ba78f7a8a7fb553', 'email:finn.vantongeren@staff-upgrade.example');
INSERT INTO public.aliases VALUES ('cmp_6337083e662eb755badc', 'acme', 'cmp_6337083e662eb755badc', 'domain:pine-upgrade.example');
INSERT INTO public.aliases VALUES ('cmp_13ba13b55aadc8a7d317', 'acme', 'cmp_13ba13b55aadc8a7d317', 'domain:rowan-upgrade.example');
INSERT INTO public.answers VALUES ('20b3e3d452fb2b43ba765a0db45a8bad', 'acme', 2, 1, NULL, '[{"values":{},"clues":{"explorium_id":"0144e8716cd8248c401d6b1200000000"},"names":[],"vendor_id":null,"echoed":true,"flaw":null}]', '2027-01-07 19:50:02.667072+00', 0, false, 40000, '2027-01-07');
INSERT INTO public.answers VALUES ('6513fbbcb9b74c4eb4b1f0634fb8c8c9', 'acme', 2, 2, NULL, '[]', '2027-01-07 19:50:02.667072+00', 1, false, 40000, '2027-01-07');
INSERT INTO public.answers VALUES ('9fb0efa30b8595a89f15215fd0258684', 'acme', 2, 3, NULL, '[]', '2027-01-07 19:50:02.667072+00', 1, false, 40000, '2027-01-07');
INSERT INTO public.answers VALUES ('ab3b584e5b1ceff71101070d048f3d4a', 'acme', 2, 4, NULL, '[]', '2027-01-07 19:50:02.667072+00', 1, false, 40000, '2027-01-07');
INSERT INTO public.answers VALUES ('c45309c64ed095652fa07b4a99f20148', 'acme', 2, 5, NULL, '[{"values":{"name":"Alder Upgrade","domain":"alder-upgrade.example","linkedin_url":"https://www.linkedin.com/company/alder-upgrade","logo":"http://127.0.0.1:44719/media/42accab2de69bfb4/logo/0-0.png","industry":"Renewable Energy Power Generation","founded_year":1975,"description":"Brodovent Solar supplies rooftop power to airports from Zhubei.","country":"TW","location":"Zhubei, Taiwan","employee_range":"5001-10000","revenue_range":"500M-1B"},"clues":{"domain":"alder-upgrade.example","linkedin_url":"https://www.linkedin.com/company/alder-upgrade"},"names":["Alder Upgrade","alder upgrade co ltd"],"vendor_id":"exa:0144e8716cd","echoed":false,"flaw":null}]', '2027-01-07 19:50:02.704666+00', 0, false, 7000, '2027-01-07');
INSERT INTO public.answers VALUES ('246e8b475134700b048fed750e121c3b', 'acme', 2, 6, NULL, '[{"values":{"name":"Birch Upgrade","domain":"birch-upgrade.example","linkedin_url":"https://www.linkedin.com/company/birch-upgrade","logo":"http://127.0.0.1:44719/media/42accab2de69bfb4/logo/3-0.png","industry":"Medical Equipment Manufacturing","founded_year":1998,"description":"Zhanarix Medical supplies bedside monitors to factories from Delft.","country":"NL","location":"Delft, Netherlands","employee_range":"11-50","revenue_range":"1M-5M"},"clues":{"domain":"birch-upgrade.example","linkedin_url":"https://www.linkedin.com/company/birch-upgrade"},"names":["Birch Upgrade","birch upgrade bv"],"vendor_id":"exa:c27d6e12fe9","echoed":false,"flaw":null}]', '2027-01-07 19:50:02.704666+00', 0, false, 7000, '2027-01-07');
INSERT INTO public.answers VALUES ('fffec6abec6e15931dacf7e5cd601309', 'acme', 2, 7, NULL, '[]', '2027-01-07 19:50:02.704666+00', 1, false, 7000, '2027-01-07');
INSERT INTO public.answers VALUES ('7fd7cdb4f9c0026b835456321c41be79', 'acme', 2, 8, NULL, '[{"values":{"name":"Frizevent Networks","domain":"frizevent.example","linkedin_url":"https://www.linkedin.com/company/frizevent-networks","logo":"http://127.0.0.1:44719/media/42accab2de69bfb4/logo/183-0.png","industry":"Telecommunications","founded_year":1997,"description":"Frizevent Networks supplies fibre links to factories from Pune.","country":"IN","location":"Pune, India","employee_range":"11-50","revenue_range":"1M-5M"},"clues":{"domain":"frizevent.example","linkedin_url":"https://www.linkedin.com/company/frizevent-networks"},"names":["Frizevent Networks","frizevent networks pvt ltd"],"vendor_id":"exa:30688662ab1","echoed":false,"flaw":null},{"values":{"name":"Flidinoth Medical","domain":"flidinoth.example","linkedin_url":"https://www.linkedin.com/company/flidinoth-medical","logo":"http://127.0.0.1:44719/media/42accab2de69bfb4/logo/184-0.png","industry":"Medical Equipment Manufacturing","founded_year":1988,"description":"Flidinoth Medical supplies bedside monitors to farms from San Diego.","country":"US","location":"San Diego, United States","employee_range":"1-10"},"clues":{"domain":"flidinoth.example","linkedin_url":"https://www.linkedin.com/company/flidinoth-medical"},"names":["Flidinoth Medical","flidinoth medical inc"],"vendor_id":"exa:c7210190484","echoed":false,"flaw":null},{"values":{"name":"Drelodax Textiles","domain":"drelodax.example","linkedin_url":"https://www.linkedin.com/company/drelodax-textiles","logo":"http://127.0.0.1:44719/media/42accab2de69bfb4/logo/185-0.png","industry":"Textile Manufacturing","founded_year":1981,"description":"Drelodax Textiles supplies workwear fabrics to hospitals from Leeds.","country":"GB","location":"Leeds, United Kingdom","employee_range":"1-10"},"clues":{"domain":"drelodax.example","linkedin_url":"https://www.linkedin.com/company/drelodax-textiles"},"names":["Drelodax Textiles","drelodax textiles ltd"],"vendor_id":"exa:07a43dfc851","echoed":false,"flaw":null}]', '2027-01-07 19:50:02.704666+00', 1, false, 7000, '2027-01-07');
INSERT INTO public.answers VALUES ('5eb5f5b92a4aadbb35137f77a06b622b', 'acme', 1, NULL, NULL, '[{"values":{"name":"Birch Upgrade","domain":"birch-upgrade.example","linkedin_url":"https://www.linkedin.com/company/birch-upgrade","logo":"http://127.0.0.1:44719/media/42accab2de69bfb4/logo/3-0.png","industry":"Medical Equipment Manufacturing","founded_year":1998,"description":"Zhanarix Medical supplies bedside monitors to factories from Delft.","country":"NL","location":"Delft, Netherlands","employee_range":"11-50","revenue_range":"1M-5M"},"clues":{"domain":"birch-upgrade.example","linkedin_url":"https://www.linkedin.com/company/birch-upgrade"},"names":["Birch Upgrade","birch upgrade bv"],"vendor_id":"exa:c27d6e12fe9","echoed":false,"flaw":null}]', '2027-01-07 19:50:02.704666+00', 0, false, 7000, '2027-01-07');
INSERT INTO public.answers VALUES ('bdce40d0f64018c0e5a9d05c6e52925d', 'acme', 1, NULL, NULL, '[{"values":{"name":"Alder Upgrade","domain":"alder-upgrade.example","linkedin_url":"https://www.linkedin.com/company/alder-upgrade","logo":"http://127.0.0.1:44719/media/42accab2de69bfb4/logo/0-0.png","industry":"Renewable Energy Power Generation","founded_year":1975,"description":"Brodovent Solar supplies rooftop power to airports from Zhubei.","country":"TW","location":"Zhubei, Taiwan","employee_range":"5001-10000","revenue_range":"500M-1B"},"clues":{"domain":"alder-upgrade.example","linkedin_url":"https://www.linkedin.com/company/alder-upgrade"},"names":["Alder Upgrade","alder upgrade co ltd"],"vendor_id":"exa:0144e8716cd","echoed":false,"flaw":null}]', '2027-01-07 19:50:02.704666+00', 0, false, 7000, '2027-01-07');
INSERT INTO public.answers VALUES ('df391beed49215c3802bfb5174444c7a', 'acme', 2, 9, NULL, '[{"values":{"name":"Alder Upgrade","domain":"alder-upgrade.example","linkedin_url":"https://www.linkedin.com/company/alder-upgrade","logo":"http://127.0.0.1:44719/media/42accab2de69bfb4/logo/0-0.png","description":"Brodovent Solar supplies rooftop power to airports from Zhubei.","industry":"Renewable Energy Power Generation","country":"TW","location":"Zhubei, Hsinchu, Taiwan","employee_range":"5001-10000","revenue_range":"500M-1B"},"clues":{"domain":"alder-upgrade.example","linkedin_url":"https://www.linkedin.com/company/alder-upgrade"},"names":["Alder Upgrade"],"vendor_id":"explorium:0144e8716cd8248c401d6b1200000000","echoed":false,"flaw":null}]', '2027-01-07 19:50:02.728739+00', 0, false, 40000, '2027-01-07');
INSERT INTO public.answers VALUES ('5466b6e83d8593a97632f4772898539f', 'acme', 1, NULL, NULL, '[{"values":{},"clues":{"explorium_id":"0144e8716cd8248c401d6b1200000000"},"names":[],"vendor_id":null,"echoed":true,"flaw":null}]', '2027-01-07 19:50:02.667072+00', 0, false, 40000, '2027-01-07');
INSERT INTO public.answers VALUES ('498a071d08460e3b1c08f7b75799e968', 'acme', 2, 10, NULL, '[{"values":{"domain":"cedar-upgrade.example","linkedin_url":"https://www.linkedin.com/company/cedar-upgrade"},"clues":{"domain":"cedar-upgrade.example","linkedin_url":"https://www.linkedin.com/company/cedar-upgrade"},"names":[],"vendor_id":null,"echoed":false,"flaw":null}]', '2027-01-07 19:50:02.732109+00', 0, false, 5000, '2027-01-07');
INSERT INTO public.answers VALUES ('0507f57f6697341300f4d3582fcf2a57', 'acme', 2, 11, NULL, '[]', '2027-01-07 19:50:02.732109+00', 1, false, 5000, '2027-01-07');
INSERT INTO public.answers VALUES ('ce8e1bfb268bd088cc6ff8a0c0bfd119', 'acme', 2, 12, NULL, '[{"values":{"name":"Cedar Upgrade","domain":"cedar-upgrade.example","linkedin_url":"https://www.linkedin.com/company/cedar-upgrade","founded_year":2012,"logo":"http://127.0.0.1:44719/media/42accab2de69bfb4/logo/17-0.png","description":"Brolumon Textiles supplies workwear fabrics to hotels from Glasgow.","industry":"Textiles, Apparel & Luxury Goods","country":"GB","location":"Glasgow, Scotland, United Kingdom","employee_range":"10001+"},"clues":{"domain":"cedar-upgrade.example","linkedin_url":"https://www.linkedin.com/company/cedar-upgrade"},"names":["Cedar Upgrade","Cedar Upgrade Ltd"],"vendor_id":"hunter:df543a77-8b99-5962-8ce6-df3f00000011","echoed":false,"flaw":null}]', '2027-01-07 19:50:02.897836+00', 0, false, 4900, '2027-01-07');
INSERT INTO public.answers VALUES ('f5188f61b7d52d65d841249065814b22', 'acme', 2, 13, NULL, '[]', '2027-01-07 19:50:02.897836+00', 1, false, 0, '2027-01-07');
INSERT INTO public.answers VALUES ('9166cbdd6a51173a5b9d95e1eb62fc9c', 'acme', 2, 14, NULL, '[]', '2027-01-07 19:50:02.913851+00', 1, false, 0, '2027-01-07');
INSERT INTO public.answers VALUES ('8cbc7531332096c10d4629bb0057be77', 'acme', 2, 15, 'per_a4bdf4f40ec7f16cab27', '[{"values":{"full_name":"Ada Vantongeren","title":"Engineering Manager","employer":"Staff Upgrade","location":"Zhubei, Hsinchu, Taiwan","avatar":"http://127.0.0.1:44719/media/42accab2de69bfb4/avatar/0-1.png","summary":"Elif has worked with schools for 15 years.","linkedin_url":"https://www.linkedin.com/in/ada-upgrade","twitter_url":"https://x.com/ada_upgrade"},"clues":{"email":"ada.vantongeren@staff-upgrade.example","linkedin_url":"https://www.linkedin.com/in/ada-upgrade","first_name":"Ada","last_name":"Vantongeren","full_name":"Ada Vantongeren","company_domain":"staff-upgrade.example","company_name":"Staff Upgrade"},"names":["Ada Vantongeren"],"vendor_id":null,"echoed":true,"flaw":null}]', '2027-01-07 19:50:03.113008+00', 0, false, 4900, '2027-01-07');
INSERT INTO public.answers VALUES ('6ea07381f58bbb2765630e7ab3a39da7', 'acme', 2, 16, 'per_482a79139243a397af44', '[{"values":{"full_name":"Bram Vantongeren","title":"Data Analyst","employer":"Staff Upgrade","location":"Glasgow, Scotland, United Kingdom","avatar":"http://127.0.0.1:44719/media/42accab2de69bfb4/avatar/2-2.png","summary":"Emeka has worked with farms for 21 years.","linkedin_url":"https://www.linkedin.com/in/bram-upgrade","twitter_url":"https://x.com/bram_upgrade"},"clues":{"email":"bram.vantongeren@staff-upgrade.example","linkedin_url":"https://www.linkedin.com/in/bram-upgrade","first_name":"Bram","last_name":"Vantongeren","full_name":"Bram Vantongeren","company_domain":"staff-upgrade.example","company_name":"Staff Upgrade"},"names":["Bram Vantongeren"],"vendor_id":null,"echoed":true,"flaw":null}]', '2027-01-07 19:50:03.113008+00', 0, false, 4900, '2027-01-07');
INSERT INTO public.answers VALUES ('b7b1c9c128d05dbfab525b49fee68606', 'acme', 2, 17, 'per_2a4f7ac8aa2988379642', '[{"values":{"full_name":"Cleo Vantongeren","title":"Chief Financial Officer","employer":"Staff Upgrade","location":"Savannah, Georgia, United States","avatar":"http://127.0.0.1:44719/media/42accab2de69bfb4/avatar/4-3.png","summary":"Wanjiru has worked with airports for 19 years.","linkedin_url":"https://www.linkedin.com/in/cleo-upgrade","twitter_url":"https://x.com/cleo_upgrade"},"clues":{"linkedin_url":"https://www.linkedin.com/in/cleo-upgrade","first_name":"Cleo","last_name":"Vantongeren","full_name":"Cleo Vantongeren","company_domain":"staff-upgrade.example","company_name":"Staff Upgrade"},"names":["Cleo Vantongeren"],"vendor_id":null,"echoed":true,"flaw":null}]', '2027-01-07 19:50:03.113008+00', 0, false, 0, '2027-01-07');
INSERT INTO public.answers VALUES ('e793429f3015beca0cf424fa5fc3df8a', 'acme', 2, 18, 'per_6190af2f9c633abe8a5c', '[]', '2027-01-07 19:50:03.113008+00', 0, true, 0, '2027-01-07');
INSERT INTO public.answers VALUES ('1d09d13ef4f99454617f7dde0967846a', 'acme', 1, NULL, 'per_482a79139243a397af44', '[{"values":{"full_name":"Bram Vantongeren","title":"Data Analyst","employer":"Staff Upgrade","location":"Glasgow, Scotland, United Kingdom","avatar":"http://127.0.0.1:44719/media/42accab2de69bfb4/avatar/2-2.png","summary":"Emeka has worked with farms for 21 years.","linkedin_url":"https://www.linkedin.com/in/bram-upgrade","twitter_url":"https://x.com/bram_upgrade"},"clues":{"email":"bram.vantongeren@staff-upgrade.example","linkedin_url":"https://www.linkedin.com/in/bram-upgrade","first_name":"Bram","last_name":"Vantongeren","full_name":"Bram Vantongeren","company_domain":"staff-upgrade.example","company_name":"Staff Upgrade"},"names":["Bram Vantongeren"],"vendor_id":null,"echoed":true,"flaw":null}]', '2027-01-07 19:50:03.113008+00', 0, false, 4900, '2027-01-07');
INSERT INTO public.answers VALUES ('b0b9a56651667446b70a5799db05cd0e', 'acme', 1, NULL, 'per_a4bdf4f40ec7f16cab27', '[{"values":{"full_name":"Ada Vantongeren","title":"Engineering Manager","employer":"Staff Upgrade","location":"Zhubei, Hsinchu, Taiwan","avatar":"http://127.0.0.1:44719/media/42accab2de69bfb4/avatar/0-1.png","summary":"Elif has worked with schools for 15 years.","linkedin_url":"https://www.linkedin.com/in/ada-upgrade","twitter_url":"https://x.com/ada_upgrade"},"clues":{"email":"ada.vantongeren@staff-upgrade.example","linkedin_url":"https://www.linkedin.com/in/ada-upgrade","first_name":"Ada","last_name":"Vantongeren","full_name":"Ada Vantongeren","company_domain":"staff-upgrade.example","company_name":"Staff Upgrade"},"names":["Ada Vantongeren"],"vendor_id":null,"echoed":true,"flaw":null}]', '2027-01-07 19:50:03.113008+00', 0, false, 4900, '2027-01-07');
INSERT INTO public.answers VALUES ('e253d968617e0a5d8484f1d037040720', 'acme', 2, 19, 'per_a4bdf4f40ec7f16cab27', '[{"values":{"work_email":{"address":"ada.vantongeren@staff-upgrade.example","status":"DELIVERABLE"}},"clues":{"email":"ada.vantongeren@staff-upgrade.example","linkedin_url":"https://www.linkedin.com/in/ada-upgrade"},"names":["Ada Vantongeren"],"vendor_id":null,"echoed":true,"flaw":null}]', '2027-01-07 19:50:03.246659+00', 0, false, 58000, '2027-01-07');
INSERT INTO public.answers VALUES ('245adef669855c790798d936bc7282c1', 'acme', 2, 20, 'per_482a79139243a397af44', '[{"values":{"work_email":{"address":"bram.vantongeren@staff-upgrade.example","status":"CATCH_ALL"}},"clues":{"linkedin_url":"https://www.linkedin.com/in/bram-upgrade"},"names":["Bram Vantongeren"],"vendor_id":null,"echoed":true,"flaw":null}]', '2027-01-07 19:50:03.246659+00', 0, false, 58000, '2027-01-07');
INSERT INTO public.answers VALUES ('83d7356b9e0842bf30a471932858d2a0', 'acme', 2, 21, 'per_2a4f7ac8aa2988379642', '[{"values":{},"clues":{},"names":[],"vendor_id":null,"echoed":true,"flaw":"free_mail"}]', '2027-01-07 19:50:03.246659+00', 1, false, 58000, '2027-01-07');
INSERT INTO public.answers VALUES ('6f308f0ea0530ae3d1ea624f79626982', 'acme', 2, 24, NULL, '[]', '2027-01-07 19:50:03.817384+00', 1, false, 0, '2027-01-07');
INSERT INTO public.answers VALUES ('4498d2c604cfa32202507bcbdbd104c3', 'acme', 2, 25, NULL, '[{"values":{"name":"Elm Upgrade","domain":"elm-upgrade.example","linkedin_url":"https://www.linkedin.com/company/elm-upgrade","founded_year":2018,"logo":"http://127.0.0.1:44719/media/42accab2de69bfb4/logo/19-0.png","description":"Skenaniria Payments supplies card processing to farms from Malmö.","industry":"Diversified Financial Services","country":"SE","location":"Malmö, Skåne, Sweden","employee_range":"11-50"},"clues":{"domain":"elm-upgrade.example","linkedin_url":"https://www.linkedin.com/company/elm-upgrade"},"names":["Elm Upgrade","Elm Upgrade AB"],"vendor_id":"hunter:3034ee71-f9ec-503b-8032-966300000013","echoed":false,"flaw":null}]', '2027-01-07 19:50:03.835228+00', 0, false, 4900, '2027-01-07');
INSERT INTO public.answers VALUES ('8ea90b48f8c41ccf4037cca8f3e62408', 'acme', 1, 26, NULL, NULL, NULL, 0, false, 0, '2027-01-07');
INSERT INTO public.answers VALUES ('3145fa9d6f9752517dc63455bf2bf662', 'acme', 2, 27, NULL, '[{"values":{},"clues":{"explorium_id":"5200f8ea4e0599c99726c46100000019"},"names":[],"vendor_id":null,"echoed":true,"flaw":null}]', '2027-01-07 19:50:03.97413+00', 0, false, 40000, '2027-01-07');
INSERT INTO public.answers VALUES ('8309d35255506d34f93f9d8eeb8bd403', 'acme', 2, 28, NULL, '[{"values":{"name":"Hazel Upgrade","domain":"hazel-upgrade.example","linkedin_url":"https://www.linkedin.com/company/hazel-upgrade","logo":"http://127.0.0.1:44719/media/42accab2de69bfb4/logo/25-0.png","industry":"Media Production","founded_year":1994,"description":"Prelulux Studios supplies training films to hospitals from Boulder.","country":"US","location":"Boulder, United States","employee_range":"1001-5000","revenue_range":"200M-500M"},"clues":{"domain":"hazel-upgrade.example","linkedin_url":"https://www.linkedin.com/company/hazel-upgrade"},"names":["Hazel Upgrade","hazel upgrade inc"],"vendor_id":"exa:5200f8ea4e0","echoed":false,"flaw":null}]', '2027-01-07 19:50:03.984912+00', 0, false, 7000, '2027-01-07');
INSERT INTO public.answers VALUES ('b4900998831c494874a1972b3135dd7d', 'acme', 1, NULL, NULL, '[{"values":{"name":"Hazel Upgrade","domain":"hazel-upgrade.example","linkedin_url":"https://www.linkedin.com/company/hazel-upgrade","logo":"http://127.0.0.1:44719/media/42accab2de69bfb4/logo/25-0.png","industry":"Media Production","founded_year":1994,"description":"Prelulux Studios supplies training films to hospitals from Boulder.","country":"US","location":"Boulder, United States","employee_range":"1001-5000","revenue_range":"200M-500M"},"clues":{"domain":"hazel-upgrade.example","linkedin_url":"https://www.linkedin.com/company/hazel-upgrade"},"names":["Hazel Upgrade","hazel upgrade inc"],"vendor_id":"exa:5200f8ea4e0","echoed":false,"flaw":null}]', '2027-01-07 19:50:03.984912+00', 0, false, 7000, '2027-01-07');
INSERT INTO public.answers VALUES ('6e55bc1e114ecbd26f100298695e3682', 'acme', 2, 29, NULL, '[{"values":{"name":"Hazel Upgrade","domain":"hazel-upgrade.example","linkedin_url":"https://www.linkedin.com/company/hazel-upgrade","logo":"http://127.0.0.1:44719/media/42accab2de69bfb4/logo/25-0.png","description":"Prelulux Studios supplies training films to hospitals from Boulder.","industry":"Media Production","country":"US","location":"Boulder, Colorado, United States","employee_range":"1001-5000","revenue_range":"200M-500M"},"clues":{"domain":"hazel-upgrade.example","linkedin_url":"https://www.linkedin.com/company/hazel-upgrade"},"names":["Hazel Upgrade"],"vendor_id":"explorium:5200f8ea4e0599c99726c46100000019","echoed":false,"flaw":null}]', '2027-01-07 19:50:04.070018+00', 0, false, 40000, '2027-01-07');
INSERT INTO public.answers VALUES ('c2314c99b3e0d58d6e5750c56f6d5de3', 'acme', 2, 30, NULL, '[{"values":{},"clues":{"explorium_id":"ee90615228d8229ac97cd61d00000022"},"names":[],"vendor_id":null,"echoed":true,"flaw":null}]', '2027-01-07 19:50:04.219611+00', 0, false, 40000, '2027-01-07');
INSERT INTO public.answers VALUES ('f89a09b9f2f232c549af5c0e01f54fe8', 'acme', 2, 31, NULL, '[{"values":{"name":"Juniper Upgrade","domain":"juniper-upgrade.example","linkedin_url":"https://www.linkedin.com/company/juniper-upgrade","logo":"http://127.0.0.1:44719/media/42accab2de69bfb4/logo/34-0.png","industry":"Telecommunications","founded_year":1997,"description":"Bromuvent Networks supplies fibre links to retailers from Curitiba.","country":"BR","location":"Curitiba, Brazil","employee_range":"1-10","revenue_range":"500K-1M"},"clues":{"domain":"juniper-upgrade.example","linkedin_url":"https://www.linkedin.com/company/juniper-upgrade"},"names":["Juniper Upgrade","juniper upgrade ltda"],"vendor_id":"exa:ee90615228d","echoed":false,"flaw":null}]', '2027-01-07 19:50:04.230909+00', 0, false, 7000, '2027-01-07');
INSERT INTO public.answers VALUES ('0f50e3ea007456603895d2164db1ea17', 'acme', 1, NULL, NULL, '[{"values":{"name":"Juniper Upgrade","domain":"juniper-upgrade.example","linkedin_url":"https://www.linkedin.com/company/juniper-upgrade","logo":"http://127.0.0.1:44719/media/42accab2de69bfb4/logo/34-0.png","industry":"Telecommunications","founded_year":1997,"description":"Bromuvent Networks supplies fibre links to retailers from Curitiba.","country":"BR","location":"Curitiba, Brazil","employee_range":"1-10","revenue_range":"500K-1M"},"clues":{"domain":"juniper-upgrade.example","linkedin_url":"https://www.linkedin.com/company/juniper-upgrade"},"names":["Juniper Upgrade","juniper upgrade ltda"],"vendor_id":"exa:ee90615228d","echoed":false,"flaw":null}]', '2027-01-07 19:50:04.230909+00', 0, false, 7000, '2027-01-07');
INSERT INTO public.answers VALUES ('20e30b7551b4f62fd3ca71bec0d81015', 'acme', 2, 32, NULL, '[{"values":{"name":"Juniper Upgrade","domain":"juniper-upgrade.example","linkedin_url":"https://www.linkedin.com/company/juniper-upgrade","logo":"http://127.0.0.1:44719/media/42accab2de69bfb4/logo/34-0.png","description":"Bromuvent Networks supplies fibre links to retailers from Curitiba.","industry":"Telecommunications","country":"BR","location":"Curitiba, Paraná, Brazil","employee_range":"1-10","revenue_range":"500K-1M"},"clues":{"domain":"juniper-upgrade.example","linkedin_url":"https://www.linkedin.com/company/juniper-upgrade"},"names":["Juniper Upgrade"],"vendor_id":"explorium:ee90615228d8229ac97cd61d00000022","echoed":false,"flaw":null}]', '2027-01-07 19:50:04.246581+00', 0, false, 40000, '2027-01-07');
INSERT INTO public.answers VALUES ('e8a65be2698ab1fa915cd018afddd158', 'acme', 1, NULL, NULL, '[{"values":{},"clues":{"explorium_id":"ee90615228d8229ac97cd61d00000022"},"names":[],"vendor_id":null,"echoed":true,"flaw":null}]', '2027-01-07 19:50:04.219611+00', 0, false, 40000, '2027-01-07');
INSERT INTO public.answers VALUES ('1a4c36647608119a3cc2d7ff6673fba7', 'acme', 2, 33, NULL, '[{"values":{},"clues":{"explorium_id":"6f727c2b611fdd308ea49a0300000025"},"names":[],"vendor_id":null,"echoed":true,"flaw":null}]', '2027-01-07 19:50:04.425785+00', 0, false, 40000, '2027-01-07');
INSERT INTO public.answers VALUES ('744313426221ab827a38bf5cb65e14f2', 'acme', 2, 34, NULL, '[{"values":{"name":"Larch Upgrade","domain":"larch-upgrade.example","linkedin_url":"https://www.linkedin.com/company/larch-upgrade","logo":"http://127.0.0.1:44719/media/42accab2de69bfb4/logo/37-0.png","industry":"Software Development","founded_year":1967,"description":"Zhaserix Software supplies planning software to hotels from Boulder.","country":"US","location":"Boulder, United States","employee_range":"51-200","revenue_range":"25M-75M"},"clues":{"domain":"larch-upgrade.example","linkedin_url":"https://www.linkedin.com/company/larch-upgrade"},"names":["Larch Upgrade","larch upgrade inc"],"vendor_id":"exa:6f727c2b611","echoed":false,"flaw":null}]', '2027-01-07 19:50:04.43705+00', 0, false, 7000, '2027-01-07');
INSERT INTO public.answers VALUES ('6ae9ce84f012412d3f1dfcaca649a4c6', 'acme', 1, NULL, NULL, '[{"values":{"name":"Larch Upgrade","domain":"larch-upgrade.example","linkedin_url":"https://www.linkedin.com/company/larch-upgrade","logo":"http://127.0.0.1:44719/media/42accab2de69bfb4/logo/37-0.png","industry":"Software Development","founded_year":1967,"description":"Zhaserix Software supplies planning software to hotels from Boulder.","country":"US","location":"Boulder, United States","employee_range":"51-200","revenue_range":"25M-75M"},"clues":{"domain":"larch-upgrade.example","linkedin_url":"https://www.linkedin.com/company/larch-upgrade"},"names":["Larch Upgrade","larch upgrade inc"],"vendor_id":"exa:6f727c2b611","echoed":false,"flaw":null}]', '2027-01-07 19:50:04.43705+00', 0, false, 7000, '2027-01-07');
INSERT INTO public.answers VALUES ('68383df475d1de8091c7f6994b438ed5', 'acme', 2, 35, NULL, '[{"values":{"name":"Larch Upgrade","domain":"larch-upgrade.example","linkedin_url":"https://www.linkedin.com/company/larch-upgrade","logo":"http://127.0.0.1:44719/media/42accab2de69bfb4/logo/37-0.png","description":"Zhaserix Software supplies planning software to hotels from Boulder.","industry":"Software Development","country":"US","location":"Boulder, Colorado, United States","employee_range":"51-200","revenue_range":"25M-75M"},"clues":{"domain":"larch-upgrade.example","linkedin_url":"https://www.linkedin.com/company/larch-upgrade"},"names":["Larch Upgrade"],"vendor_id":"explorium:6f727c2b611fdd308ea49a0300000025","echoed":false,"flaw":null}]', '2027-01-07 19:50:04.452+00', 0, false, 40000, '2027-01-07');
INSERT INTO public.answers VALUES ('62d02776442771bf6252fc9c502e93b1', 'acme', 1, NULL, NULL, '[{"values":{},"clues":{"explorium_id":"6f727c2b611fdd308ea49a0300000025"},"names":[],"vendor_id":null,"echoed":true,"flaw":null}]', '2027-01-07 19:50:04.425785+00', 0, false, 40000, '2027-01-07');
INSERT INTO public.answers VALUES ('ea9bfe0a42005519a67de006cf762c2e', 'acme', 2, 36, 'per_78fa7ba78f7a8a7fb553', '[{"values":{"full_name":"Finn Vantongeren","title":"Procurement Lead","employer":"Staff Upgrade","location":"Sapporo, Hokkaido, Japan","avatar":"http://127.0.0.1:44719/media/42accab2de69bfb4/avatar/10-5.png","summary":"Tamsin has worked with retailers for 21 years.","linkedin_url":"https://www.linkedin.com/in/finn-upgrade","twitter_url":"https://x.com/finn_upgrade"},"clues":{"email":"finn.vantongeren@staff-upgrade.example","linkedin_url":"https://www.linkedin.com/in/finn-upgrade","first_name":"Finn","last_name":"Vantongeren","full_name":"Finn Vantongeren","company_domain":"staff-upgrade.example","company_name":"Staff Upgrade"},"names":["Finn Vantongeren"],"vendor_id":null,"echoed":true,"flaw":null}]', '2027-01-07 19:50:05.479352+00', 0, false, 4900, '2027-01-07');
INSERT INTO public.answers VALUES ('cba0258dabf8ba1a0b0b4912042d6c29', 'acme', 1, NULL, 'per_78fa7ba78f7a8a7fb553', '[{"values":{"full_name":"Finn Vantongeren","title":"Procurement Lead","employer":"Staff Upgrade","location":"Sapporo, Hokkaido, Japan","avatar":"http://127.0.0.1:44719/media/42accab2de69bfb4/avatar/10-5.png","summary":"Tamsin has worked with retailers for 21 years.","linkedin_url":"https://www.linkedin.com/in/finn-upgrade","twitter_url":"https://x.com/finn_upgrade"},"clues":{"email":"finn.vantongeren@staff-upgrade.example","linkedin_url":"https://www.linkedin.com/in/finn-upgrade","first_name":"Finn","last_name":"Vantongeren","full_name":"Finn Vantongeren","company_domain":"staff-upgrade.example","company_name":"Staff Upgrade"},"names":["Finn Vantongeren"],"vendor_id":null,"echoed":true,"flaw":null}]', '2027-01-07 19:50:05.479352+00', 0, false, 4900, '2027-01-07');
INSERT INTO public.answers VALUES ('b893714a4cb940e336a3f2859d1f05e5', 'acme', 1, 37, 'per_78fa7ba78f7a8a7fb553', NULL, NULL, 0, false, 0, '2027-01-07');
INSERT INTO public.answers VALUES ('8aee4bbe0c800b45bdbef53183b406c0', 'acme', 2, 38, NULL, '[{"values":{},"clues":{"explorium_id":"4957dc6e219328bfb300ae3500000043"},"names":[],"vendor_id":null,"echoed":true,"flaw":null}]', '2027-01-07 19:50:06.479244+00', 0, false, 40000, '2027-01-07');
INSERT INTO public.answers VALUES ('dcfebe2ff01f2cbe5019f492c3ba43c8', 'acme', 2, 39, NULL, '[{"values":{"name":"Rowan Upgrade","domain":"rowan-upgrade.example","linkedin_url":"https://www.linkedin.com/company/rowan-upgrade","logo":"http://127.0.0.1:44719/media/42accab2de69bfb4/logo/67-0.png","industry":"Truck Transportation","founded_year":2003,"description":"Clunalus Freight supplies overnight haulage to hospitals from Suwon.","country":"KR","location":"Suwon, South Korea","employee_range":"11-50","revenue_range":"1M-5M"},"clues":{"domain":"rowan-upgrade.example","linkedin_url":"https://www.linkedin.com/company/rowan-upgrade"},"names":["Rowan Upgrade","rowan upgrade co ltd"],"vendor_id":"exa:4957dc6e219","echoed":false,"flaw":null}]', '2027-01-07 19:50:06.514358+00', 0, false, 7000, '2027-01-07');
INSERT INTO public.answers VALUES ('33e5c5adbea4f6afdfa9844c091306e3', 'acme', 1, NULL, NULL, '[{"values":{"name":"Rowan Upgrade","domain":"rowan-upgrade.example","linkedin_url":"https://www.linkedin.com/company/rowan-upgrade","logo":"http://127.0.0.1:44719/media/42accab2de69bfb4/logo/67-0.png","industry":"Truck Transportation","founded_year":2003,"description":"Clunalus Freight supplies overnight haulage to hospitals from Suwon.","country":"KR","location":"Suwon, South Korea","employee_range":"11-50","revenue_range":"1M-5M"},"clues":{"domain":"rowan-upgrade.example","linkedin_url":"https://www.linkedin.com/company/rowan-upgrade"},"names":["Rowan Upgrade","rowan upgrade co ltd"],"vendor_id":"exa:4957dc6e219","echoed":false,"flaw":null}]', '2027-01-07 19:50:06.514358+00', 0, false, 7000, '2027-01-07');
INSERT INTO public.answers VALUES ('a28c5b0646d6e83cf54f8cfe693156a5', 'acme', 2, 40, NULL, '[{"values":{"name":"Rowan Upgrade","domain":"rowan-upgrade.example","linkedin_url":"https://www.linkedin.com/company/rowan-upgrade","logo":"http://127.0.0.1:44719/media/42accab2de69bfb4/logo/67-0.png","description":"Clunalus Freight supplies overnight haulage to hospitals from Suwon.","industry":"Truck Transportation","country":"KR","location":"Suwon, Gyeonggi, South Korea","employee_range":"11-50","revenue_range":"1M-5M"},"clues":{"domain":"rowan-upgrade.example","linkedin_url":"https://www.linkedin.com/company/rowan-upgrade"},"names":["Rowan Upgrade"],"vendor_id":"explorium:4957dc6e219328bfb300ae3500000043","echoed":false,"flaw":null}]', '2027-01-07 19:50:06.541208+00', 0, false, 40000, '2027-01-07');
INSERT INTO public.answers VALUES ('21cbd1548a0f29f3301c9f7024b761e2', 'acme', 1, NULL, NULL, '[{"values":{},"clues":{"explorium_id":"4957dc6e219328bfb300ae3500000043"},"names":[],"vendor_id":null,"echoed":true,"flaw":null}]', '2027-01-07 19:50:06.479244+00', 0, false, 40000, '2027-01-07');
INSERT INTO public.api_keys VALUES ('enr_afbdc7785f', 'acme', '\x2f9aaf2b66861920cefa15891092669c669a5f28d513e0edf4c2fb18d0931ffb', '{company:enrich,people:enrich,people:email,runs:read,admin}', '2027-01-07 19:49:57.854507+00', NULL);
INSERT INTO public.api_keys VALUES ('enr_4a1769558d', 'acme', '\xaae04562a6d2ba1ef9b0486ea9a6c8034bc600a2becd7901fe64683d4345a625', '{runs:read}', '2027-01-07 19:50:06.602932+00', NULL);
INSERT INTO public.api_keys VALUES ('enr_051532301f', 'other', '\xd927edc39b6ff6ea54c04f8d13ffbce5a38c127522d1874194437faf0c83f007', '{company:enrich,people:enrich,people:email,runs:read}', '2027-01-07 19:50:06.604601+00', NULL);
INSERT INTO public.api_keys VALUES ('enr_b1ca7af842', 'acme', '\x6c9b9da25b26f3145bc3b034e85f80b56cc5cc85b27440f789448b60a9254398', '{company:enrich,people:enrich,people:email,runs:read}', '2027-01-07 19:50:06.601074+00', '2027-01-07 19:50:06.606792+00');
INSERT INTO public.batches OVERRIDING SYSTEM VALUE VALUES (1, 'run_6b3fec687525bbad802b', 'acme', 0, 4, 0, 4, 'done', 'waterfall', 3, 1, false, false, false, NULL, '2027-01-07 19:50:02.933691+00', 'job', '{}', '2027-01-01', 242900, 242900, 0, 0, NULL, 3, 1, 1, '{}', NULL);
INSERT INTO public.batches OVERRIDING SYSTEM VALUE VALUES (2, 'run_6b3fec6b13769750d74a', 'acme', 0, 4, 0, 3, 'done', 'waterfall', 3, 1, false, false, false, NULL, '2027-01-07 19:50:03.364242+00', 'job', '{}', '2027-01-01', 183800, 183800, 0, 0, NULL, 1, 2, 1, '{}', NULL);
INSERT INTO public.batches OVERRIDING SYSTEM VALUE VALUES (5, 'run_6b3fec6bc1ad232e0a18', 'acme', 0, 1, 0, 0, 'done', 'waterfall', 2, 1, false, false, false, NULL, '2027-01-07 19:50:03.847867+00', NULL, '{}', '2027-01-01', 4900, 4900, 0, 0, NULL, 1, 0, 0, '{}', NULL);
INSERT INTO public.batches OVERRIDING SYSTEM VALUE VALUES (4, 'run_6b3fec6be8f66b9d9788', 'acme', 0, 1, 0, 0, 'done', 'prepare', 1, 1, false, false, false, NULL, '2027-01-07 19:50:03.658244+00', NULL, '{}', NULL, 0, 0, 0, 0, NULL, 1, 0, 0, '{}', NULL);
INSERT INTO public.batches OVERRIDING SYSTEM VALUE VALUES (3, 'run_6b3fec6b49155af97e7c', 'acme', 0, 1, 0, 0, 'done', 'waterfall', 3, 1, false, false, true, NULL, '2027-01-07 19:50:03.539623+00', 'job', '{}', '2027-01-01', 62900, 62900, 0, 0, NULL, 0, 0, 0, '{}', NULL);
INSERT INTO public.batches OVERRIDING SYSTEM VALUE VALUES (6, 'run_6b3fec6b3234059cdc5e', 'acme', 0, 1, 0, 0, 'done', 'waterfall', 2, 1, false, false, false, NULL, '2027-01-07 19:50:03.920274+00', NULL, '{}', '2027-01-01', 7000, 7000, 7000, 0, NULL, 0, 0, 1, '{}', NULL);
INSERT INTO public.batches OVERRIDING SYSTEM VALUE VALUES (7, 'run_6b3fec6b26eac597c7f9', 'acme', 0, 1, 0, 0, 'done', 'waterfall', 2, 1, false, false, false, NULL, '2027-01-07 19:50:03.998398+00', NULL, '{}', '2027-01-01', 47000, 47000, 0, 0, NULL, 1, 0, 0, '{}', NULL);
INSERT INTO public.batches OVERRIDING SYSTEM VALUE VALUES (8, 'run_6b3fec6cfabbd32b75ad', 'acme', 0, 1, 0, 0, 'done', 'waterfall', 2, 1, false, false, false, NULL, '2027-01-07 19:50:04.084793+00', NULL, '{}', '2027-01-01', 40000, 40000, 0, 0, NULL, 1, 0, 0, '{}', NULL);
INSERT INTO public.batches OVERRIDING SYSTEM VALUE VALUES (12, 'run_6b3fec6e5594e3ddf4ee', 'acme', 0, 1, 0, 0, 'pending', 'prepare', 0, 0, false, false, false, NULL, '2027-01-07 19:50:06.41059+00', NULL, '{}', NULL, 0, 0, 0, NULL, NULL, 0, 0, 0, '{}', NULL);
INSERT INTO public.batches OVERRIDING SYSTEM VALUE VALUES (9, 'run_6b3fec6c24b770f3c714', 'acme', 0, 2, 0, 1, 'done', 'waterfall', 2, 1, false, false, false, NULL, '2027-01-07 19:50:04.261014+00', NULL, '{}', '2027-01-01', 87000, 87000, 0, 0, NULL, 1, 0, 1, '{}', NULL);
INSERT INTO public.batches OVERRIDING SYSTEM VALUE VALUES (10, 'run_6b3fec6c51fe9f6e9e13', 'acme', 0, 1, 0, 0, 'done', 'waterfall', 2, 1, false, false, false, NULL, '2027-01-07 19:50:04.466179+00', NULL, '{}', '2027-01-01', 87000, 87000, 0, 0, NULL, 1, 0, 0, '{}', NULL);
INSERT INTO public.batches OVERRIDING SYSTEM VALUE VALUES (13, 'run_6b3fec6e8932ca9e6b19', 'acme', 0, 1, 0, 0, 'queued', 'prepare', 0, 0, false, false, false, '2027-01-07 19:50:21.42552+00', '2027-01-07 19:50:06.425521+00', NULL, '{}', NULL, 0, 0, 0, NULL, NULL, 0, 0, 0, '{}', NULL);
INSERT INTO public.batches OVERRIDING SYSTEM VALUE VALUES (11, 'run_6b3fec6d05adafd2aaf5', 'acme', 0, 1, 0, 0, 'parked', 'waterfall', 2, 0, false, false, false, '2027-01-08 19:50:05.423896+00', '2027-01-07 19:50:05.533624+00', 'job', '{ce78712bb5f4ccc262c6b17ec92d3630}', '2027-01-01', 62900, 62900, 58000, 0, NULL, 0, 0, 0, '{}', '[{"position":0,"ref":"per_78fa7ba78f7a8a7fb553","clues":{"linkedin_url":"https://www.linkedin.com/in/finn-upgrade"},"known":[],"stored":{"facts":{},"stamps":{},"clues":{},"sources":[],"opted_out":false}}]');
INSERT INTO public.batches OVERRIDING SYSTEM VALUE VALUES (14, 'run_6b3fec6e5ce7612670b0', 'acme', 0, 2, 0, 1, 'queued', 'waterfall', 1, 0, false, false, false, '2027-01-07 19:50:21.444978+00', '2027-01-07 19:50:06.444979+00', NULL, '{}', NULL, 0, 0, 0, NULL, NULL, 0, 0, 0, '{}', '[{"position":0,"ref":"cmp_6337083e662eb755badc","clues":{"domain":"pine-upgrade.example"},"known":[],"stored":{"facts":{},"stamps":{},"clues":{},"sources":[],"opted_out":false}},{"position":1,"ref":"cmp_b245c45b7a9bf5cdaf73","clues":{"domain":"hazel-upgrade.example"},"known":["industry"],"stored":{"facts":{"name":{"value":"Hazel Upgrade","source":"exa.resolve","fetched_at":1799351403.984912,"origin":null},"domain":{"value":"hazel-upgrade.example","source":"exa.resolve","fetched_at":1799351403.984912,"origin":null},"linkedin_url":{"value":"https://www.linkedin.com/company/hazel-upgrade","source":"exa.resolve","fetched_at":1799351403.984912,"origin":null}},"stamps":{"identity":1799351403.984912},"clues":{"domain":"hazel-upgrade.example","explorium_id":"5200f8ea4e0599c99726c46100000019","linkedin_url":"https://www.linkedin.com/company/hazel-upgrade"},"sources":["exa.resolve","explorium.match"],"opted_out":false}}]');
INSERT INTO public.batches OVERRIDING SYSTEM VALUE VALUES (15, 'run_6b3fec6ed2dceb5697af', 'acme', 0, 1, 0, 0, 'running', 'waterfall', 2, 1, false, false, false, '2027-01-07 19:50:21.550486+00', '2027-01-07 19:50:06.461207+00', NULL, '{}', '2027-01-01', 96900, 87000, 0, 0, NULL, 0, 0, 0, '{}', '[{"position":0,"ref":"cmp_13ba13b55aadc8a7d317","clues":{"domain":"rowan-upgrade.example"},"known":[],"stored":{"facts":{},"stamps":{},"clues":{},"sources":[],"opted_out":false}}]');
INSERT INTO public.batches OVERRIDING SYSTEM VALUE VALUES (16, 'run_6b3fec6e073274789b90', 'acme', 0, 1, 0, 0, 'done', 'prepare', 0, 0, false, true, false, NULL, '2027-01-07 19:50:06.574119+00', NULL, '{}', NULL, 0, 0, 0, 0, NULL, 0, 0, 0, '{}', NULL);
INSERT INTO public.call_counts VALUES ('explorium.match', 'no_match', -5, 3, 0.06313344091176987, 120000, 0);
INSERT INTO public.call_counts VALUES ('explorium.match', 'answered', -5, 1, 0.021044479683041573, 40000, 0);
INSERT INTO public.call_counts VALUES ('exa.resolve', 'no_match', -6, 2, 0.018723241984844208, 14000, 0);
INSERT INTO public.call_counts VALUES ('exa.resolve', 'answered', -7, 1, 0.0053077200427651405, 7000, 0);
INSERT INTO public.call_counts VALUES ('exa.resolve', 'answered', -6, 1, 0.008621575310826302, 7000, 0);
INSERT INTO public.call_counts VALUES ('explorium.firmographics', 'answered', -8, 1, 0.0036774768959730864, 40000, 0);
INSERT INTO public.call_counts VALUES ('parallel.resolve', 'no_match', -3, 1, 0.12437699735164642, 5000, 0);
INSERT INTO public.call_counts VALUES ('parallel.resolve', 'answered', -3, 1, 0.12437699735164642, 5000, 0);
INSERT INTO public.call_counts VALUES ('hunter.company', 'no_match', -9, 1, 0.0019387200009077787, 0, 0);
INSERT INTO public.call_counts VALUES ('hunter.company', 'answered', -8, 1, 0.0021302090026438236, 4900, 0);
INSERT INTO public.call_counts VALUES ('website', 'no_match', -8, 1, 0.002598365070298314, 0, 0);
INSERT INTO public.call_counts VALUES ('hunter.person', 'opted_out', -7, 1, 0.0043978458270430565, 0, 0);
INSERT INTO public.call_counts VALUES ('hunter.person', 'answered', -7, 3, 0.012531006708741188, 9800, 0);
INSERT INTO public.call_counts VALUES ('fullenrich.email', 'answered', -4, 2, 0.06782200187444687, 116000, 0);
INSERT INTO public.call_counts VALUES ('fullenrich.email', 'no_match', -4, 1, 0.033911000937223434, 58000, 0);
INSERT INTO public.call_counts VALUES ('hunter.person', 'answered', -9, 1, 0.0013420230243355036, 4900, 0);
INSERT INTO public.call_counts VALUES ('fullenrich.email', 'answered', -5, 1, 0.015975000336766243, 58000, 0);
INSERT INTO public.call_counts VALUES ('website', 'no_match', -8, 1, 0.0022227130830287933, 0, 0);
INSERT INTO public.call_counts VALUES ('hunter.company', 'answered', -9, 1, 0.0017255110433325171, 4900, 0);
INSERT INTO public.call_counts VALUES ('exa.resolve', 'unknown', -9, 1, 0.0013461409835144877, 0, 7000);
INSERT INTO public.call_counts VALUES ('explorium.match', 'answered', -8, 1, 0.0020052948966622353, 40000, 0);
INSERT INTO public.call_counts VALUES ('exa.resolve', 'answered', -9, 1, 0.0014669370139017701, 7000, 0);
INSERT INTO public.call_counts VALUES ('explorium.firmographics', 'answered', -9, 1, 0.001680796965956688, 40000, 0);
INSERT INTO public.call_counts VALUES ('explorium.match', 'answered', -9, 1, 0.0014519189717248082, 40000, 0);
INSERT INTO public.call_counts VALUES ('exa.resolve', 'answered', -9, 1, 0.0019023519707843661, 7000, 0);
INSERT INTO public.call_counts VALUES ('explorium.firmographics', 'answered', -9, 1, 0.0017132479697465897, 40000, 0);
INSERT INTO public.call_counts VALUES ('explorium.match', 'answered', -9, 1, 0.0012532670516520739, 40000, 0);
INSERT INTO public.call_counts VALUES ('exa.resolve', 'answered', -7, 1, 0.004635271150618792, 7000, 0);
INSERT INTO public.call_counts VALUES ('explorium.firmographics', 'answered', -9, 1, 0.001461738022044301, 40000, 0);
INSERT INTO public.call_counts VALUES ('hunter.person', 'answered', -7, 1, 0.00453204708173871, 4900, 0);
INSERT INTO public.call_counts VALUES ('explorium.match', 'answered', -5, 1, 0.019428633153438568, 40000, 0);
INSERT INTO public.call_counts VALUES ('exa.resolve', 'answered', -6, 1, 0.011846804991364479, 7000, 0);
INSERT INTO public.call_counts VALUES ('explorium.firmographics', 'answered', -8, 1, 0.002128987107425928, 40000, 0);
INSERT INTO public.calls VALUES (1, 'acme', 'run_6b3fec687525bbad802b', 0, 1, 2, 'explorium.match', '20b3e3d452fb2b43ba765a0db45a8bad', NULL, NULL, 'settled', 40000, 'answered', NULL, '2027-01-07 19:50:02.667072+00', 0.02104448, NULL);
INSERT INTO public.calls VALUES (2, 'acme', 'run_6b3fec687525bbad802b', 2, 1, 2, 'explorium.match', '6513fbbcb9b74c4eb4b1f0634fb8c8c9', NULL, NULL, 'settled', 40000, 'no_match', NULL, '2027-01-07 19:50:02.667072+00', 0.02104448, NULL);
INSERT INTO public.calls VALUES (3, 'acme', 'run_6b3fec687525bbad802b', 3, 1, 2, 'explorium.match', '9fb0efa30b8595a89f15215fd0258684', NULL, NULL, 'settled', 40000, 'no_match', NULL, '2027-01-07 19:50:02.667072+00', 0.02104448, NULL);
INSERT INTO public.calls VALUES (4, 'acme', 'run_6b3fec687525bbad802b', 4, 1, 2, 'explorium.match', 'ab3b584e5b1ceff71101070d048f3d4a', NULL, NULL, 'settled', 40000, 'no_match', NULL, '2027-01-07 19:50:02.667072+00', 0.02104448, NULL);
INSERT INTO public.calls VALUES (5, 'acme', 'run_6b3fec687525bbad802b', 0, 1, 2, 'exa.resolve', 'c45309c64ed095652fa07b4a99f20148', NULL, NULL, 'settled', 7000, 'answered', NULL, '2027-01-07 19:50:02.704666+00', 0.00530772, NULL);
INSERT INTO public.calls VALUES (6, 'acme', 'run_6b3fec687525bbad802b', 2, 1, 2, 'exa.resolve', '246e8b475134700b048fed750e121c3b', NULL, NULL, 'settled', 7000, 'answered', NULL, '2027-01-07 19:50:02.704666+00', 0.008621575, NULL);
INSERT INTO public.calls VALUES (7, 'acme', 'run_6b3fec687525bbad802b', 3, 1, 2, 'exa.resolve', 'fffec6abec6e15931dacf7e5cd601309', NULL, NULL, 'settled', 7000, 'no_match', NULL, '2027-01-07 19:50:02.704666+00', 0.008699061, NULL);
INSERT INTO public.calls VALUES (8, 'acme', 'run_6b3fec687525bbad802b', 4, 1, 2, 'exa.resolve', '7fd7cdb4f9c0026b835456321c41be79', NULL, NULL, 'settled', 7000, 'no_match', NULL, '2027-01-07 19:50:02.704666+00', 0.010024182, NULL);
INSERT INTO public.calls VALUES (9, 'acme', 'run_6b3fec687525bbad802b', 0, 1, 2, 'explorium.firmographics', 'df391beed49215c3802bfb5174444c7a', NULL, NULL, 'settled', 40000, 'answered', NULL, '2027-01-07 19:50:02.728739+00', 0.003677477, NULL);
INSERT INTO public.calls VALUES (10, 'acme', 'run_6b3fec687525bbad802b', 3, 1, 2, 'parallel.resolve', '498a071d08460e3b1c08f7b75799e968', NULL, 'b01b515268b238747eb6567ff86135eb', 'settled', 5000, 'answered', NULL, '2027-01-07 19:50:02.732109+00', 0.124377, NULL);
INSERT INTO public.calls VALUES (11, 'acme', 'run_6b3fec687525bbad802b', 4, 1, 2, 'parallel.resolve', '0507f57f6697341300f4d3582fcf2a57', NULL, '1c5ea319ebbed12c65a7eca91436305f', 'settled', 5000, 'no_match', NULL, '2027-01-07 19:50:02.732109+00', 0.124377, NULL);
INSERT INTO public.calls VALUES (12, 'acme', 'run_6b3fec687525bbad802b', 3, 1, 3, 'hunter.company', 'ce8e1bfb268bd088cc6ff8a0c0bfd119', NULL, NULL, 'settled', 4900, 'answered', NULL, '2027-01-07 19:50:02.897836+00', 0.002130209, NULL);
INSERT INTO public.calls VALUES (13, 'acme', 'run_6b3fec687525bbad802b', 4, 1, 3, 'hunter.company', 'f5188f61b7d52d65d841249065814b22', NULL, NULL, 'settled', 0, 'no_match', NULL, '2027-01-07 19:50:02.897836+00', 0.00193872, NULL);
INSERT INTO public.calls VALUES (14, 'acme', 'run_6b3fec687525bbad802b', 4, 1, 3, 'website', '9166cbdd6a51173a5b9d95e1eb62fc9c', NULL, NULL, 'settled', 0, 'no_match', 'http_404', '2027-01-07 19:50:02.913851+00', 0.002598365, NULL);
INSERT INTO public.calls VALUES (15, 'acme', 'run_6b3fec6b13769750d74a', 0, 2, 2, 'hunter.person', '8cbc7531332096c10d4629bb0057be77', 'per_a4bdf4f40ec7f16cab27', NULL, 'settled', 4900, 'answered', NULL, '2027-01-07 19:50:03.113008+00', 0.004078598, NULL);
INSERT INTO public.calls VALUES (16, 'acme', 'run_6b3fec6b13769750d74a', 1, 2, 2, 'hunter.person', '6ea07381f58bbb2765630e7ab3a39da7', 'per_482a79139243a397af44', NULL, 'settled', 4900, 'answered', NULL, '2027-01-07 19:50:03.113008+00', 0.004091913, NULL);
INSERT INTO public.calls VALUES (17, 'acme', 'run_6b3fec6b13769750d74a', 2, 2, 2, 'hunter.person', 'b7b1c9c128d05dbfab525b49fee68606', 'per_2a4f7ac8aa2988379642', NULL, 'settled', 0, 'answered', NULL, '2027-01-07 19:50:03.113008+00', 0.004360496, NULL);
INSERT INTO public.calls VALUES (18, 'acme', 'run_6b3fec6b13769750d74a', 3, 2, 2, 'hunter.person', 'e793429f3015beca0cf424fa5fc3df8a', 'per_6190af2f9c633abe8a5c', NULL, 'settled', 0, 'opted_out', 'http_451', '2027-01-07 19:50:03.113008+00', 0.004397846, NULL);
INSERT INTO public.calls VALUES (19, 'acme', 'run_6b3fec6b13769750d74a', 0, 2, 2, 'fullenrich.email', 'e253d968617e0a5d8484f1d037040720', 'per_a4bdf4f40ec7f16cab27', '8cf3eec0cf53d12460bf5e0396762e7f', 'settled', 58000, 'answered', NULL, '2027-01-07 19:50:03.246659+00', 0.033911, NULL);
INSERT INTO public.calls VALUES (20, 'acme', 'run_6b3fec6b13769750d74a', 1, 2, 2, 'fullenrich.email', '245adef669855c790798d936bc7282c1', 'per_482a79139243a397af44', '8cf3eec0cf53d12460bf5e0396762e7f', 'settled', 58000, 'answered', NULL, '2027-01-07 19:50:03.246659+00', 0.033911, NULL);
INSERT INTO public.calls VALUES (21, 'acme', 'run_6b3fec6b13769750d74a', 2, 2, 2, 'fullenrich.email', '83d7356b9e0842bf30a471932858d2a0', 'per_2a4f7ac8aa2988379642', '8cf3eec0cf53d12460bf5e0396762e7f', 'settled', 58000, 'no_match', NULL, '2027-01-07 19:50:03.246659+00', 0.033911, NULL);
INSERT INTO public.calls VALUES (22, 'acme', 'run_6b3fec6b49155af97e7c', 0, 3, 2, 'hunter.person', '', NULL, NULL, 'settled', 4900, 'answered', NULL, '2027-01-07 19:50:03.469719+00', 0.001342023, NULL);
INSERT INTO public.calls VALUES (23, 'acme', 'run_6b3fec6b49155af97e7c', 0, 3, 2, 'fullenrich.email', '', NULL, 'ce91269accbab1048022d1d2892d621b', 'settled', 58000, 'answered', NULL, '2027-01-07 19:50:03.482236+00', 0.015975, NULL);
INSERT INTO public.calls VALUES (24, 'acme', 'run_6b3fec6bc1ad232e0a18', 0, 5, 2, 'website', '6f308f0ea0530ae3d1ea624f79626982', NULL, NULL, 'settled', 0, 'no_match', 'http_404', '2027-01-07 19:50:03.817384+00', 0.002222713, NULL);
INSERT INTO public.calls VALUES (25, 'acme', 'run_6b3fec6bc1ad232e0a18', 0, 5, 2, 'hunter.company', '4498d2c604cfa32202507bcbdbd104c3', NULL, NULL, 'settled', 4900, 'answered', NULL, '2027-01-07 19:50:03.835228+00', 0.001725511, NULL);
INSERT INTO public.calls VALUES (26, 'acme', 'run_6b3fec6b3234059cdc5e', 0, 6, 2, 'exa.resolve', '8ea90b48f8c41ccf4037cca8f3e62408', NULL, NULL, 'unknown', 7000, 'unknown', 'connection_lost', '2027-01-07 19:50:03.909018+00', 0.001346141, NULL);
INSERT INTO public.calls VALUES (27, 'acme', 'run_6b3fec6b26eac597c7f9', 0, 7, 2, 'explorium.match', '3145fa9d6f9752517dc63455bf2bf662', NULL, NULL, 'settled', 40000, 'answered', NULL, '2027-01-07 19:50:03.97413+00', 0.002005295, NULL);
INSERT INTO public.calls VALUES (28, 'acme', 'run_6b3fec6b26eac597c7f9', 0, 7, 2, 'exa.resolve', '8309d35255506d34f93f9d8eeb8bd403', NULL, NULL, 'settled', 7000, 'answered', NULL, '2027-01-07 19:50:03.984912+00', 0.001466937, NULL);
INSERT INTO public.calls VALUES (29, 'acme', 'run_6b3fec6cfabbd32b75ad', 0, 8, 2, 'explorium.firmographics', '6e55bc1e114ecbd26f100298695e3682', NULL, NULL, 'settled', 40000, 'answered', NULL, '2027-01-07 19:50:04.070018+00', 0.001680797, NULL);
INSERT INTO public.calls VALUES (30, 'acme', 'run_6b3fec6c24b770f3c714', 0, 9, 2, 'explorium.match', 'c2314c99b3e0d58d6e5750c56f6d5de3', NULL, NULL, 'settled', 40000, 'answered', NULL, '2027-01-07 19:50:04.219611+00', 0.001451919, NULL);
INSERT INTO public.calls VALUES (31, 'acme', 'run_6b3fec6c24b770f3c714', 0, 9, 2, 'exa.resolve', 'f89a09b9f2f232c549af5c0e01f54fe8', NULL, NULL, 'settled', 7000, 'answered', NULL, '2027-01-07 19:50:04.230909+00', 0.001902352, NULL);
INSERT INTO public.calls VALUES (32, 'acme', 'run_6b3fec6c24b770f3c714', 0, 9, 2, 'explorium.firmographics', '20e30b7551b4f62fd3ca71bec0d81015', NULL, NULL, 'settled', 40000, 'answered', NULL, '2027-01-07 19:50:04.246581+00', 0.001713248, NULL);
INSERT INTO public.calls VALUES (33, 'acme', 'run_6b3fec6c51fe9f6e9e13', 0, 10, 2, 'explorium.match', '1a4c36647608119a3cc2d7ff6673fba7', NULL, NULL, 'settled', 40000, 'answered', NULL, '2027-01-07 19:50:04.425785+00', 0.001253267, NULL);
INSERT INTO public.calls VALUES (34, 'acme', 'run_6b3fec6c51fe9f6e9e13', 0, 10, 2, 'exa.resolve', '744313426221ab827a38bf5cb65e14f2', NULL, NULL, 'settled', 7000, 'answered', NULL, '2027-01-07 19:50:04.43705+00', 0.004635271, NULL);
INSERT INTO public.calls VALUES (35, 'acme', 'run_6b3fec6c51fe9f6e9e13', 0, 10, 2, 'explorium.firmographics', '68383df475d1de8091c7f6994b438ed5', NULL, NULL, 'settled', 40000, 'answered', NULL, '2027-01-07 19:50:04.452+00', 0.001461738, NULL);
INSERT INTO public.calls VALUES (36, 'acme', 'run_6b3fec6d05adafd2aaf5', 0, 11, 2, 'hunter.person', 'ea9bfe0a42005519a67de006cf762c2e', 'per_78fa7ba78f7a8a7fb553', NULL, 'settled', 4900, 'answered', NULL, '2027-01-07 19:50:05.479352+00', 0.004532047, NULL);
INSERT INTO public.calls VALUES (37, 'acme', 'run_6b3fec6d05adafd2aaf5', 0, 11, 2, 'fullenrich.email', 'b893714a4cb940e336a3f2859d1f05e5', 'per_78fa7ba78f7a8a7fb553', 'ce78712bb5f4ccc262c6b17ec92d3630', 'reserved', 58000, NULL, NULL, '2027-01-07 19:50:05.50374+00', NULL, NULL);
INSERT INTO public.calls VALUES (38, 'acme', 'run_6b3fec6ed2dceb5697af', 0, 15, 2, 'explorium.match', '8aee4bbe0c800b45bdbef53183b406c0', NULL, NULL, 'settled', 40000, 'answered', NULL, '2027-01-07 19:50:06.479244+00', 0.019428633, NULL);
INSERT INTO public.calls VALUES (39, 'acme', 'run_6b3fec6ed2dceb5697af', 0, 15, 2, 'exa.resolve', 'dcfebe2ff01f2cbe5019f492c3ba43c8', NULL, NULL, 'settled', 7000, 'answered', NULL, '2027-01-07 19:50:06.514358+00', 0.011846805, NULL);
INSERT INTO public.calls VALUES (40, 'acme', 'run_6b3fec6ed2dceb5697af', 0, 15, 2, 'explorium.firmographics', 'a28c5b0646d6e83cf54f8cfe693156a5', NULL, NULL, 'settled', 40000, 'answered', NULL, '2027-01-07 19:50:06.541208+00', 0.002128987, NULL);
INSERT INTO public.enrich_schema_version VALUES ('0007');
INSERT INTO public.entities VALUES ('cmp_0c3a8e70a6790bd350d1', 'acme', '{"clues": {"domain": "alder-upgrade.example", "explorium_id": "0144e8716cd8248c401d6b1200000000", "linkedin_url": "https://www.linkedin.com/company/alder-upgrade"}, "facts": {"logo": {"value": "df63f64ecc136a194494c9176f704ae3/06b77e700f116d08172c9590b38cbf7eea8776ab0de44f6bdfc616625e4cce1f.png", "origin": "http://127.0.0.1:44719/media/42accab2de69bfb4/logo/0-0.png", "source": "explorium.firmographics", "fetched_at": 1799351402.728739}, "name": {"value": "Alder Upgrade", "origin": null, "source": "exa.resolve", "fetched_at": 1799351402.704666}, "domain": {"value": "alder-upgrade.example", "origin": null, "source": "exa.resolve", "fetched_at": 1799351402.704666}, "country": {"value": "TW", "origin": null, "source": "explorium.firmographics", "fetched_at": 1799351402.728739}, "industry": {"value": "Renewable Energy Power Generation", "origin": null, "source": "explorium.firmographics", "fetched_at": 1799351402.728739}, "location": {"value": "Zhubei, Hsinchu, Taiwan", "origin": null, "source": "explorium.firmographics", "fetched_at": 1799351402.728739}, "description": {"value": "Brodovent Solar supplies rooftop power to airports from Zhubei.", "origin": null, "source": "explorium.firmographics", "fetched_at": 1799351402.728739}, "founded_year": {"value": 1975, "origin": null, "source": "exa.firmographics", "fetched_at": 1799351402.704666}, "linkedin_url": {"value": "https://www.linkedin.com/company/alder-upgrade", "origin": null, "source": "exa.resolve", "fetched_at": 1799351402.704666}, "revenue_range": {"value": "500M-1B", "origin": null, "source": "explorium.firmographics", "fetched_at": 1799351402.728739}, "employee_range": {"value": "5001-10000", "origin": null, "source": "explorium.firmographics", "fetched_at": 1799351402.728739}}, "stamps": {"identity": 1799351402.704666, "firmographics": 1799351402.728739}, "sources": ["exa.firmographics", "exa.resolve", "explorium.firmographics", "explorium.match"], "opted_out": false}', '2027-01-07 19:50:02.786565+00');
INSERT INTO public.entities VALUES ('cmp_cb69aefc9f2d447d0167', 'acme', '{"clues": {"domain": "birch-upgrade.example", "linkedin_url": "https://www.linkedin.com/company/birch-upgrade"}, "facts": {"logo": {"value": "df63f64ecc136a194494c9176f704ae3/ec9ae1eaff9bfd161529a1585f9c332bfa22013c401098348dd02c9ca1eea752.png", "origin": "http://127.0.0.1:44719/media/42accab2de69bfb4/logo/3-0.png", "source": "exa.firmographics", "fetched_at": 1799351402.704666}, "name": {"value": "Birch Upgrade", "origin": null, "source": "exa.resolve", "fetched_at": 1799351402.704666}, "domain": {"value": "birch-upgrade.example", "origin": null, "source": "exa.resolve", "fetched_at": 1799351402.704666}, "country": {"value": "NL", "origin": null, "source": "exa.firmographics", "fetched_at": 1799351402.704666}, "location": {"value": "Delft, Netherlands", "origin": null, "source": "exa.firmographics", "fetched_at": 1799351402.704666}, "description": {"value": "Zhanarix Medical supplies bedside monitors to factories from Delft.", "origin": null, "source": "exa.firmographics", "fetched_at": 1799351402.704666}, "founded_year": {"value": 1998, "origin": null, "source": "exa.firmographics", "fetched_at": 1799351402.704666}, "linkedin_url": {"value": "https://www.linkedin.com/company/birch-upgrade", "origin": null, "source": "exa.resolve", "fetched_at": 1799351402.704666}, "revenue_range": {"value": "1M-5M", "origin": null, "source": "exa.firmographics", "fetched_at": 1799351402.704666}, "employee_range": {"value": "11-50", "origin": null, "source": "exa.firmographics", "fetched_at": 1799351402.704666}}, "stamps": {"identity": 1799351402.704666, "firmographics": 1799351402.704666}, "sources": ["exa.firmographics", "exa.resolve"], "opted_out": false}', '2027-01-07 19:50:02.786565+00');
INSERT INTO public.entities VALUES ('cmp_6b8bfec0d721baaaf47b', 'acme', '{"clues": {"domain": "cedar-upgrade.example", "linkedin_url": "https://www.linkedin.com/company/cedar-upgrade"}, "facts": {"logo": {"value": "df63f64ecc136a194494c9176f704ae3/75ab6a5d6215dd818c28930f2caab2ce2ee62bf26b409bd8a54c19dadbdaecc2.png", "origin": "http://127.0.0.1:44719/media/42accab2de69bfb4/logo/17-0.png", "source": "hunter.company", "fetched_at": 1799351402.897836}, "name": {"value": "Cedar Upgrade", "origin": null, "source": "hunter.company", "fetched_at": 1799351402.897836}, "domain": {"value": "cedar-upgrade.example", "origin": null, "source": "parallel.resolve", "fetched_at": 1799351402.732109}, "country": {"value": "GB", "origin": null, "source": "hunter.company", "fetched_at": 1799351402.897836}, "industry": {"value": "Textiles, Apparel & Luxury Goods", "origin": null, "source": "hunter.company", "fetched_at": 1799351402.897836}, "location": {"value": "Glasgow, Scotland, United Kingdom", "origin": null, "source": "hunter.company", "fetched_at": 1799351402.897836}, "description": {"value": "Brolumon Textiles supplies workwear fabrics to hotels from Glasgow.", "origin": null, "source": "hunter.company", "fetched_at": 1799351402.897836}, "founded_year": {"value": 2012, "origin": null, "source": "hunter.company", "fetched_at": 1799351402.897836}, "linkedin_url": {"value": "https://www.linkedin.com/company/cedar-upgrade", "origin": null, "source": "parallel.resolve", "fetched_at": 1799351402.732109}, "employee_range": {"value": "10001+", "origin": null, "source": "hunter.company", "fetched_at": 1799351402.897836}}, "stamps": {"identity": 1799351402.732109, "firmographics": 1799351402.897836}, "sources": ["hunter.company", "parallel.resolve"], "opted_out": false}', '2027-01-07 19:50:02.928919+00');
INSERT INTO public.entities VALUES ('per_2a4f7ac8aa2988379642', 'acme', '{"clues": {"full_name": "Cleo Vantongeren", "last_name": "Vantongeren", "first_name": "Cleo", "company_name": "Staff Upgrade", "linkedin_url": "https://www.linkedin.com/in/cleo-upgrade", "company_domain": "staff-upgrade.example"}, "facts": {"title": {"value": "Chief Financial Officer", "origin": null, "source": "hunter.person", "fetched_at": 1799351403.113008}, "avatar": {"value": "df63f64ecc136a194494c9176f704ae3/57ceaadc64def7fded27aa505cb8e7fedda1ccab279f9bcd4dadd7ab71edc91b.png", "origin": "http://127.0.0.1:44719/media/42accab2de69bfb4/avatar/4-3.png", "source": "hunter.person", "fetched_at": 1799351403.113008}, "summary": {"value": "Wanjiru has worked with airports for 19 years.", "origin": null, "source": "hunter.person", "fetched_at": 1799351403.113008}, "employer": {"value": "Staff Upgrade", "origin": null, "source": "hunter.person", "fetched_at": 1799351403.113008}, "location": {"value": "Savannah, Georgia, United States", "origin": null, "source": "hunter.person", "fetched_at": 1799351403.113008}, "full_name": {"value": "Cleo Vantongeren", "origin": null, "source": "hunter.person", "fetched_at": 1799351403.113008}, "twitter_url": {"value": "https://x.com/cleo_upgrade", "origin": null, "source": "hunter.person", "fetched_at": 1799351403.113008}, "linkedin_url": {"value": "https://www.linkedin.com/in/cleo-upgrade", "origin": null, "source": "hunter.person", "fetched_at": 1799351403.113008}}, "stamps": {"profile": 1799351403.113008}, "sources": ["hunter.person"], "opted_out": false}', '2027-01-07 19:50:03.295105+00');
INSERT INTO public.entities VALUES ('per_6190af2f9c633abe8a5c', 'acme', '{"clues": {}, "facts": {}, "stamps": {}, "sources": [], "opted_out": true}', '2027-01-07 19:50:03.295105+00');
INSERT INTO public.entities VALUES ('per_482a79139243a397af44', 'acme', '{"clues": {"email": "bram.vantongeren@staff-upgrade.example", "full_name": "Bram Vantongeren", "last_name": "Vantongeren", "first_name": "Bram", "company_name": "Staff Upgrade", "linkedin_url": "https://www.linkedin.com/in/bram-upgrade", "company_domain": "staff-upgrade.example"}, "facts": {"title": {"value": "Data Analyst", "origin": null, "source": "hunter.person", "fetched_at": 1799351403.113008}, "avatar": {"value": "df63f64ecc136a194494c9176f704ae3/cc7e03b8b676800e4f5e01881d34071962d9ef5aed2c6674ae04b24f05628b3c.png", "origin": "http://127.0.0.1:44719/media/42accab2de69bfb4/avatar/2-2.png", "source": "hunter.person", "fetched_at": 1799351403.113008}, "summary": {"value": "Emeka has worked with farms for 21 years.", "origin": null, "source": "hunter.person", "fetched_at": 1799351403.113008}, "employer": {"value": "Staff Upgrade", "origin": null, "source": "hunter.person", "fetched_at": 1799351403.113008}, "location": {"value": "Glasgow, Scotland, United Kingdom", "origin": null, "source": "hunter.person", "fetched_at": 1799351403.113008}, "full_name": {"value": "Bram Vantongeren", "origin": null, "source": "hunter.person", "fetched_at": 1799351403.113008}, "work_email": {"value": {"status": "CATCH_ALL", "address": "bram.vantongeren@staff-upgrade.example"}, "origin": null, "source": "fullenrich.email", "fetched_at": 1799351403.246659}, "twitter_url": {"value": "https://x.com/bram_upgrade", "origin": null, "source": "hunter.person", "fetched_at": 1799351403.113008}, "linkedin_url": {"value": "https://www.linkedin.com/in/bram-upgrade", "origin": null, "source": "hunter.person", "fetched_at": 1799351403.113008}}, "stamps": {"email": 1799351403.246659, "profile": 1799351403.113008}, "sources": ["fullenrich.email", "hunter.person"], "opted_out": false}', '2027-01-07 19:50:03.361993+00');
INSERT INTO public.entities VALUES ('per_a4bdf4f40ec7f16cab27', 'acme', '{"clues": {"email": "ada.vantongeren@staff-upgrade.example", "full_name": "Ada Vantongeren", "last_name": "Vantongeren", "first_name": "Ada", "company_name": "Staff Upgrade", "linkedin_url": "https://www.linkedin.com/in/ada-upgrade", "company_domain": "staff-upgrade.example"}, "facts": {"title": {"value": "Engineering Manager", "origin": null, "source": "hunter.person", "fetched_at": 1799351403.113008}, "avatar": {"value": "df63f64ecc136a194494c9176f704ae3/1d07549b78644a90cb28824d1aa6c03a4d866a43136e9159eb5ef1970753fb9a.png", "origin": "http://127.0.0.1:44719/media/42accab2de69bfb4/avatar/0-1.png", "source": "hunter.person", "fetched_at": 1799351403.113008}, "summary": {"value": "Elif has worked with schools for 15 years.", "origin": null, "source": "hunter.person", "fetched_at": 1799351403.113008}, "employer": {"value": "Staff Upgrade", "origin": null, "source": "hunter.person", "fetched_at": 1799351403.113008}, "location": {"value": "Zhubei, Hsinchu, Taiwan", "origin": null, "source": "hunter.person", "fetched_at": 1799351403.113008}, "full_name": {"value": "Ada Vantongeren", "origin": null, "source": "hunter.person", "fetched_at": 1799351403.113008}, "work_email": {"value": {"status": "DELIVERABLE", "address": "ada.vantongeren@staff-upgrade.example"}, "origin": null, "source": "fullenrich.email", "fetched_at": 1799351403.246659}, "twitter_url": {"value": "https://x.com/ada_upgrade", "origin": null, "source": "hunter.person", "fetched_at": 1799351403.113008}, "linkedin_url": {"value": "https://www.linkedin.com/in/ada-upgrade", "origin": null, "source": "hunter.person", "fetched_at": 1799351403.113008}}, "stamps": {"email": 1799351403.246659, "profile": 1799351403.113008}, "sources": ["fullenrich.email", "hunter.person"], "opted_out": false}', '2027-01-07 19:50:03.362006+00');
INSERT INTO public.entities VALUES ('cmp_b245c45b7a9bf5cdaf73', 'acme', '{"clues": {"domain": "hazel-upgrade.example", "explorium_id": "5200f8ea4e0599c99726c46100000019", "linkedin_url": "https://www.linkedin.com/company/hazel-upgrade"}, "facts": {"name": {"value": "Hazel Upgrade", "origin": null, "source": "exa.resolve", "fetched_at": 1799351403.984912}, "domain": {"value": "hazel-upgrade.example", "origin": null, "source": "exa.resolve", "fetched_at": 1799351403.984912}, "linkedin_url": {"value": "https://www.linkedin.com/company/hazel-upgrade", "origin": null, "source": "exa.resolve", "fetched_at": 1799351403.984912}}, "stamps": {"identity": 1799351403.984912}, "sources": ["exa.resolve", "explorium.match"], "opted_out": false}', '2027-01-07 19:50:03.994135+00');
INSERT INTO public.entities VALUES ('cmp_5230b5eb7bbb30caabb8', 'acme', '{"clues": {"domain": "juniper-upgrade.example", "explorium_id": "ee90615228d8229ac97cd61d00000022", "linkedin_url": "https://www.linkedin.com/company/juniper-upgrade"}, "facts": {"name": {"value": "Juniper Upgrade", "origin": null, "source": "exa.resolve", "fetched_at": 1799351404.230909}, "domain": {"value": "juniper-upgrade.example", "origin": null, "source": "exa.resolve", "fetched_at": 1799351404.230909}, "industry": {"value": "Telecommunications", "origin": null, "source": "explorium.firmographics", "fetched_at": 1799351404.246581}, "linkedin_url": {"value": "https://www.linkedin.com/company/juniper-upgrade", "origin": null, "source": "exa.resolve", "fetched_at": 1799351404.230909}}, "stamps": {"identity": 1799351404.230909, "firmographics": 1799351404.246581}, "sources": ["exa.resolve", "explorium.firmographics", "explorium.match"], "opted_out": false}', '2027-01-07 19:50:04.256988+00');
INSERT INTO public.entities VALUES ('cmp_0d152f66b701e3edd5a0', 'acme', '{"clues": {"domain": "larch-upgrade.example", "explorium_id": "6f727c2b611fdd308ea49a0300000025", "linkedin_url": "https://www.linkedin.com/company/larch-upgrade"}, "facts": {"name": {"value": "Larch Upgrade", "origin": null, "source": "exa.resolve", "fetched_at": 1799351404.43705}, "domain": {"value": "larch-upgrade.example", "origin": null, "source": "exa.resolve", "fetched_at": 1799351404.43705}, "industry": {"value": "Software Development", "origin": null, "source": "explorium.firmographics", "fetched_at": 1799351404.452}, "description": {"value": "Zhaserix Software supplies planning software to hotels from Boulder.", "origin": null, "source": "explorium.firmographics", "fetched_at": 1799351404.452}, "linkedin_url": {"value": "https://www.linkedin.com/company/larch-upgrade", "origin": null, "source": "exa.resolve", "fetched_at": 1799351404.43705}}, "stamps": {"identity": 1799351404.43705, "firmographics": 1799351404.452}, "sources": ["exa.resolve", "explorium.firmographics", "explorium.match"], "opted_out": false}', '2027-01-07 19:50:04.460183+00');
INSERT INTO public.entities VALUES ('per_78fa7ba78f7a8a7fb553', 'acme', '{"clues": {"email": "finn.vantongeren@staff-upgrade.example", "full_name": "Finn Vantongeren", "last_name": "Vantongeren", "first_name": "Finn", "company_name": "Staff Upgrade", "linkedin_url": "https://www.linkedin.com/in/finn-upgrade", "company_domain": "staff-upgrade.example"}, "facts": {"title": {"value": "Procurement Lead", "origin": null, "source": "hunter.person", "fetched_at": 1799351405.479352}, "avatar": {"value": "df63f64ecc136a194494c9176f704ae3/a921ec5eb7c1920481587c8b4483a264cd899bbc7b2c71befa40013160af69aa.png", "origin": "http://127.0.0.1:44719/media/42accab2de69bfb4/avatar/10-5.png", "source": "hunter.person", "fetched_at": 1799351405.479352}, "summary": {"value": "Tamsin has worked with retailers for 21 years.", "origin": null, "source": "hunter.person", "fetched_at": 1799351405.479352}, "employer": {"value": "Staff Upgrade", "origin": null, "source": "hunter.person", "fetched_at": 1799351405.479352}, "location": {"value": "Sapporo, Hokkaido, Japan", "origin": null, "source": "hunter.person", "fetched_at": 1799351405.479352}, "full_name": {"value": "Finn Vantongeren", "origin": null, "source": "hunter.person", "fetched_at": 1799351405.479352}, "twitter_url": {"value": "https://x.com/finn_upgrade", "origin": null, "source": "hunter.person", "fetched_at": 1799351405.479352}, "linkedin_url": {"value": "https://www.linkedin.com/in/finn-upgrade", "origin": null, "source": "hunter.person", "fetched_at": 1799351405.479352}}, "stamps": {"profile": 1799351405.479352}, "sources": ["hunter.person"], "opted_out": false}', '2027-01-07 19:50:05.529434+00');
INSERT INTO public.images VALUES ('cmp_0c3a8e70a6790bd350d1', 'df63f64ecc136a194494c9176f704ae3/06b77e700f116d08172c9590b38cbf7eea8776ab0de44f6bdfc616625e4cce1f.png');
INSERT INTO public.images VALUES ('cmp_cb69aefc9f2d447d0167', 'df63f64ecc136a194494c9176f704ae3/ec9ae1eaff9bfd161529a1585f9c332bfa22013c401098348dd02c9ca1eea752.png');
INSERT INTO public.images VALUES ('cmp_6b8bfec0d721baaaf47b', 'df63f64ecc136a194494c9176f704ae3/75ab6a5d6215dd818c28930f2caab2ce2ee62bf26b409bd8a54c19dadbdaecc2.png');
INSERT INTO public.images VALUES ('per_2a4f7ac8aa2988379642', 'df63f64ecc136a194494c9176f704ae3/57ceaadc64def7fded27aa505cb8e7fedda1ccab279f9bcd4dadd7ab71edc91b.png');
INSERT INTO public.images VALUES ('per_482a79139243a397af44', 'df63f64ecc136a194494c9176f704ae3/cc7e03b8b676800e4f5e01881d34071962d9ef5aed2c6674ae04b24f05628b3c.png');
INSERT INTO public.images VALUES ('per_a4bdf4f40ec7f16cab27', 'df63f64ecc136a194494c9176f704ae3/1d07549b78644a90cb28824d1aa6c03a4d866a43136e9159eb5ef1970753fb9a.png');
INSERT INTO public.images VALUES ('per_78fa7ba78f7a8a7fb553', 'df63f64ecc136a194494c9176f704ae3/a921ec5eb7c1920481587c8b4483a264cd899bbc7b2c71befa40013160af69aa.png');
INSERT INTO public.items VALUES ('run_6b3fec687525bbad802b', 1, 'duplicate', 'pending', NULL, 'cmp_0c3a8e70a6790bd350d1', NULL, NULL, '[]', 0, 1, NULL, NULL);
INSERT INTO public.items VALUES ('run_6b3fec687525bbad802b', 5, 'invalid', 'invalid', 'domain is a placeholder; a company needs a domain, a LinkedIn company page or a name', NULL, NULL, NULL, '[]', NULL, 1, NULL, NULL);
INSERT INTO public.items VALUES ('run_6b3fec687525bbad802b', 0, 'alder', 'complete', NULL, 'cmp_0c3a8e70a6790bd350d1', 'domain:alder-upgrade.example', '{"domain":"alder-upgrade.example"}', '[]', NULL, 2, NULL, '{"state":"complete","values":{"name":"Alder Upgrade","domain":"alder-upgrade.example","linkedin_url":"https://www.linkedin.com/company/alder-upgrade","founded_year":1975,"logo":"df63f64ecc136a194494c9176f704ae3/06b77e700f116d08172c9590b38cbf7eea8776ab0de44f6bdfc616625e4cce1f.png","description":"Brodovent Solar supplies rooftop power to airports from Zhubei.","industry":"Renewable Energy Power Generation","country":"TW","location":"Zhubei, Hsinchu, Taiwan","employee_range":"5001-10000","revenue_range":"500M-1B"},"field_states":{"name":"filled","domain":"current","linkedin_url":"filled","founded_year":"filled","logo":"filled","description":"filled","industry":"filled","country":"filled","location":"filled","employee_range":"filled","revenue_range":"filled"},"reasons":{},"sources":{"name":"exa.resolve","linkedin_url":"exa.resolve","founded_year":"exa.firmographics","logo":"explorium.firmographics","description":"explorium.firmographics","industry":"explorium.firmographics","country":"explorium.firmographics","location":"explorium.firmographics","employee_range":"explorium.firmographics","revenue_range":"explorium.firmographics"},"freshness":{"identity":{"decision":"missing","verified_at":"2027-01-07T19:50:02.704Z"},"firmographics":{"decision":"missing","verified_at":"2027-01-07T19:50:02.728Z"}},"attempts":[{"source":"explorium.match","outcome":"accepted","cached":false,"fields":[],"fetched_at":"2027-01-07T19:50:02.667Z","cost_usd":"0.04","rule":"echo"},{"source":"exa.resolve","outcome":"accepted","cached":false,"fields":["name","linkedin_url"],"fetched_at":"2027-01-07T19:50:02.704Z","cost_usd":"0.007","rule":"domain"},{"source":"explorium.firmographics","outcome":"accepted","cached":false,"fields":["logo","description","industry","country","location","employee_range","revenue_range"],"fetched_at":"2027-01-07T19:50:02.728Z","cost_usd":"0.04","rule":"domain"},{"source":"exa.firmographics","outcome":"accepted","cached":true,"fields":["founded_year"],"fetched_at":"2027-01-07T19:50:02.704Z","cost_usd":"0.00","rule":"domain"}]}');
INSERT INTO public.items VALUES ('run_6b3fec687525bbad802b', 2, 'birch', 'complete', NULL, 'cmp_cb69aefc9f2d447d0167', 'domain:birch-upgrade.example', '{"domain":"birch-upgrade.example"}', '["industry"]', NULL, 1, NULL, '{"state":"complete","values":{"name":"Birch Upgrade","domain":"birch-upgrade.example","linkedin_url":"https://www.linkedin.com/company/birch-upgrade","founded_year":1998,"logo":"df63f64ecc136a194494c9176f704ae3/ec9ae1eaff9bfd161529a1585f9c332bfa22013c401098348dd02c9ca1eea752.png","description":"Zhanarix Medical supplies bedside monitors to factories from Delft.","country":"NL","location":"Delft, Netherlands","employee_range":"11-50","revenue_range":"1M-5M"},"field_states":{"name":"filled","domain":"current","linkedin_url":"filled","founded_year":"filled","logo":"filled","description":"filled","industry":"known","country":"filled","location":"filled","employee_range":"filled","revenue_range":"filled"},"reasons":{},"sources":{"name":"exa.resolve","linkedin_url":"exa.resolve","founded_year":"exa.firmographics","logo":"exa.firmographics","description":"exa.firmographics","country":"exa.firmographics","location":"exa.firmographics","employee_range":"exa.firmographics","revenue_range":"exa.firmographics"},"freshness":{"identity":{"decision":"missing","verified_at":"2027-01-07T19:50:02.704Z"},"firmographics":{"decision":"missing","verified_at":"2027-01-07T19:50:02.704Z"}},"attempts":[{"source":"explorium.match","outcome":"no_match","cached":false,"fields":[],"fetched_at":"2027-01-07T19:50:02.667Z","cost_usd":"0.04"},{"source":"exa.resolve","outcome":"accepted","cached":false,"fields":["name","linkedin_url"],"fetched_at":"2027-01-07T19:50:02.704Z","cost_usd":"0.007","rule":"domain"},{"source":"exa.firmographics","outcome":"accepted","cached":true,"fields":["logo","founded_year","description","country","location","employee_range","revenue_range"],"fetched_at":"2027-01-07T19:50:02.704Z","cost_usd":"0.00","rule":"domain"}]}');
INSERT INTO public.items VALUES ('run_6b3fec687525bbad802b', 3, 'cedar', 'partial', NULL, 'cmp_6b8bfec0d721baaaf47b', 'domain:cedar-upgrade.example', '{"domain":"cedar-upgrade.example"}', '[]', NULL, 1, NULL, '{"state":"partial","values":{"name":"Cedar Upgrade","domain":"cedar-upgrade.example","linkedin_url":"https://www.linkedin.com/company/cedar-upgrade","founded_year":2012,"logo":"df63f64ecc136a194494c9176f704ae3/75ab6a5d6215dd818c28930f2caab2ce2ee62bf26b409bd8a54c19dadbdaecc2.png","description":"Brolumon Textiles supplies workwear fabrics to hotels from Glasgow.","industry":"Textiles, Apparel & Luxury Goods","country":"GB","location":"Glasgow, Scotland, United Kingdom","employee_range":"10001+"},"field_states":{"name":"filled","domain":"current","linkedin_url":"filled","founded_year":"filled","logo":"filled","description":"filled","industry":"filled","country":"filled","location":"filled","employee_range":"filled","revenue_range":"not_found"},"reasons":{"revenue_range":"no_match"},"sources":{"name":"hunter.company","linkedin_url":"parallel.resolve","founded_year":"hunter.company","logo":"hunter.company","description":"hunter.company","industry":"hunter.company","country":"hunter.company","location":"hunter.company","employee_range":"hunter.company"},"freshness":{"identity":{"decision":"missing","verified_at":"2027-01-07T19:50:02.732Z"},"firmographics":{"decision":"missing","verified_at":"2027-01-07T19:50:02.897Z"}},"attempts":[{"source":"explorium.match","outcome":"no_match","cached":false,"fields":[],"fetched_at":"2027-01-07T19:50:02.667Z","cost_usd":"0.04"},{"source":"exa.resolve","outcome":"no_match","cached":false,"fields":[],"fetched_at":"2027-01-07T19:50:02.704Z","cost_usd":"0.007"},{"source":"parallel.resolve","outcome":"accepted","cached":false,"fields":["linkedin_url"],"fetched_at":"2027-01-07T19:50:02.732Z","cost_usd":"0.005","rule":"domain"},{"source":"exa.firmographics","outcome":"no_match","cached":true,"fields":[],"fetched_at":"2027-01-07T19:50:02.704Z","cost_usd":"0.00"},{"source":"hunter.company","outcome":"accepted","cached":false,"fields":["name","founded_year","logo","description","industry","country","location","employee_range"],"fetched_at":"2027-01-07T19:50:02.897Z","cost_usd":"0.0049","rule":"domain"}]}');
INSERT INTO public.items VALUES ('run_6b3fec687525bbad802b', 4, 'miss', 'unresolved', NULL, 'cmp_102904b817e7e146445d', 'domain:miss-upgrade.example', '{"domain":"miss-upgrade.example"}', '[]', NULL, 1, NULL, '{"state":"unresolved","values":{"domain":"miss-upgrade.example"},"field_states":{"name":"not_found","domain":"current","linkedin_url":"not_found","founded_year":"not_found","logo":"not_found","description":"not_found","industry":"not_found","country":"not_found","location":"not_found","employee_range":"not_found","revenue_range":"not_found"},"reasons":{"name":"rejected","linkedin_url":"rejected","founded_year":"rejected","logo":"rejected","description":"rejected","industry":"rejected","country":"rejected","location":"rejected","employee_range":"rejected","revenue_range":"rejected"},"sources":{},"freshness":{"identity":{"decision":"missing","verified_at":null},"firmographics":{"decision":"missing","verified_at":null}},"attempts":[{"source":"explorium.match","outcome":"no_match","cached":false,"fields":[],"fetched_at":"2027-01-07T19:50:02.667Z","cost_usd":"0.04"},{"source":"exa.resolve","outcome":"rejected","cached":false,"fields":[],"fetched_at":"2027-01-07T19:50:02.704Z","cost_usd":"0.007","detail":"other_domain"},{"source":"parallel.resolve","outcome":"no_match","cached":false,"fields":[],"fetched_at":"2027-01-07T19:50:02.732Z","cost_usd":"0.005"},{"source":"exa.firmographics","outcome":"rejected","cached":true,"fields":[],"fetched_at":"2027-01-07T19:50:02.704Z","cost_usd":"0.00","detail":"other_domain"},{"source":"hunter.company","outcome":"no_match","cached":false,"fields":[],"fetched_at":"2027-01-07T19:50:02.897Z","cost_usd":"0.00"},{"source":"website","outcome":"no_match","cached":false,"fields":[],"fetched_at":"2027-01-07T19:50:02.913Z","cost_usd":"0.00"}]}');
INSERT INTO public.items VALUES ('run_6b3fec6ed2dceb5697af', 0, 'rowan', 'pending', NULL, 'cmp_13ba13b55aadc8a7d317', 'domain:rowan-upgrade.example', '{"domain":"rowan-upgrade.example"}', '[]', NULL, 1, NULL, NULL);
INSERT INTO public.items VALUES ('run_6b3fec6e073274789b90', 0, 'spruce', 'pending', NULL, 'cmp_a691e4ce38159ecf41c0', 'domain:spruce-upgrade.example', '{"domain":"spruce-upgrade.example"}', '[]', NULL, 1, NULL, NULL);
INSERT INTO public.items VALUES ('run_6b3fec6b13769750d74a', 3, 'dirk', 'unresolved', NULL, 'per_6190af2f9c633abe8a5c', 'linkedin_url:https://www.linkedin.com/in/dirk-upgrade', '{"linkedin_url":"https://www.linkedin.com/in/dirk-upgrade"}', '[]', NULL, 1, '{per_6190af2f9c633abe8a5c}', '{"state":"unresolved","values":{"linkedin_url":"https://www.linkedin.com/in/dirk-upgrade"},"field_states":{"full_name":"skipped","title":"skipped","employer":"skipped","location":"skipped","avatar":"skipped","summary":"skipped","linkedin_url":"current","twitter_url":"skipped","work_email":"skipped"},"reasons":{"full_name":"opted_out","title":"opted_out","employer":"opted_out","location":"opted_out","avatar":"opted_out","summary":"opted_out","twitter_url":"opted_out","work_email":"opted_out"},"sources":{},"freshness":{"profile":{"decision":"missing","verified_at":null},"email":{"decision":"missing","verified_at":null}},"attempts":[{"source":"hunter.person","outcome":"opted_out","cached":false,"fields":[],"fetched_at":"2027-01-07T19:50:03.113Z","cost_usd":"0.00"}]}');
INSERT INTO public.items VALUES ('run_6b3fec6b13769750d74a', 0, 'ada', 'complete', NULL, 'per_a4bdf4f40ec7f16cab27', 'linkedin_url:https://www.linkedin.com/in/ada-upgrade', '{"linkedin_url":"https://www.linkedin.com/in/ada-upgrade"}', '[]', NULL, 1, '{per_a4bdf4f40ec7f16cab27}', '{"state":"complete","values":{"full_name":"Ada Vantongeren","title":"Engineering Manager","employer":"Staff Upgrade","location":"Zhubei, Hsinchu, Taiwan","avatar":"df63f64ecc136a194494c9176f704ae3/1d07549b78644a90cb28824d1aa6c03a4d866a43136e9159eb5ef1970753fb9a.png","summary":"Elif has worked with schools for 15 years.","linkedin_url":"https://www.linkedin.com/in/ada-upgrade","twitter_url":"https://x.com/ada_upgrade","work_email":{"address":"ada.vantongeren@staff-upgrade.example","status":"DELIVERABLE"}},"field_states":{"full_name":"filled","title":"filled","employer":"filled","location":"filled","avatar":"filled","summary":"filled","linkedin_url":"current","twitter_url":"filled","work_email":"filled"},"reasons":{},"sources":{"full_name":"hunter.person","title":"hunter.person","employer":"hunter.person","location":"hunter.person","avatar":"hunter.person","summary":"hunter.person","twitter_url":"hunter.person","work_email":"fullenrich.email"},"freshness":{"profile":{"decision":"missing","verified_at":"2027-01-07T19:50:03.113Z"},"email":{"decision":"missing","verified_at":"2027-01-07T19:50:03.246Z"}},"attempts":[{"source":"hunter.person","outcome":"accepted","cached":false,"fields":["full_name","title","employer","location","avatar","summary","twitter_url"],"fetched_at":"2027-01-07T19:50:03.113Z","cost_usd":"0.0049","rule":"linkedin_url"},{"source":"fullenrich.email","outcome":"accepted","cached":false,"fields":["work_email"],"fetched_at":"2027-01-07T19:50:03.246Z","cost_usd":"0.058","rule":"email"}]}');
INSERT INTO public.items VALUES ('run_6b3fec6be8f66b9d9788', 0, 'alder', 'complete', NULL, 'cmp_0c3a8e70a6790bd350d1', 'domain:alder-upgrade.example', '{"domain":"alder-upgrade.example"}', '[]', NULL, 1, NULL, '{"state":"complete","values":{"name":"Alder Upgrade","domain":"alder-upgrade.example","linkedin_url":"https://www.linkedin.com/company/alder-upgrade","description":"Brodovent Solar supplies rooftop power to airports from Zhubei.","industry":"Renewable Energy Power Generation"},"field_states":{"name":"current","domain":"current","linkedin_url":"current","description":"current","industry":"current"},"reasons":{},"sources":{"name":"exa.resolve","linkedin_url":"exa.resolve","description":"explorium.firmographics","industry":"explorium.firmographics"},"freshness":{"identity":{"decision":"current","verified_at":"2027-01-07T19:50:02.704Z"},"firmographics":{"decision":"current","verified_at":"2027-01-07T19:50:02.728Z"}},"attempts":[]}');
INSERT INTO public.items VALUES ('run_6b3fec6b26eac597c7f9', 0, 'hazel', 'complete', NULL, 'cmp_b245c45b7a9bf5cdaf73', 'domain:hazel-upgrade.example', '{"domain":"hazel-upgrade.example"}', '[]', NULL, 1, NULL, '{"state":"complete","values":{"name":"Hazel Upgrade"},"field_states":{"name":"filled"},"reasons":{},"sources":{"name":"exa.resolve"},"freshness":{"identity":{"decision":"missing","verified_at":"2027-01-07T19:50:03.984Z"}},"attempts":[{"source":"explorium.match","outcome":"accepted","cached":false,"fields":[],"fetched_at":"2027-01-07T19:50:03.974Z","cost_usd":"0.04","rule":"echo"},{"source":"exa.resolve","outcome":"accepted","cached":false,"fields":["name"],"fetched_at":"2027-01-07T19:50:03.984Z","cost_usd":"0.007","rule":"domain"}]}');
INSERT INTO public.items VALUES ('run_6b3fec6c24b770f3c714', 0, 'juniper', 'complete', NULL, 'cmp_5230b5eb7bbb30caabb8', 'domain:juniper-upgrade.example', '{"domain":"juniper-upgrade.example"}', '[]', NULL, 1, NULL, '{"state":"complete","values":{"name":"Juniper Upgrade","industry":"Telecommunications"},"field_states":{"name":"filled","industry":"filled"},"reasons":{},"sources":{"name":"exa.resolve","industry":"explorium.firmographics"},"freshness":{"identity":{"decision":"missing","verified_at":"2027-01-07T19:50:04.230Z"},"firmographics":{"decision":"missing","verified_at":"2027-01-07T19:50:04.246Z"}},"attempts":[{"source":"explorium.match","outcome":"accepted","cached":false,"fields":[],"fetched_at":"2027-01-07T19:50:04.219Z","cost_usd":"0.04","rule":"echo"},{"source":"exa.resolve","outcome":"accepted","cached":false,"fields":["name"],"fetched_at":"2027-01-07T19:50:04.230Z","cost_usd":"0.007","rule":"domain"},{"source":"explorium.firmographics","outcome":"accepted","cached":false,"fields":["industry"],"fetched_at":"2027-01-07T19:50:04.246Z","cost_usd":"0.04","rule":"domain"}]}');
INSERT INTO public.items VALUES ('run_6b3fec6c24b770f3c714', 1, 'miss', 'unresolved', NULL, 'cmp_102904b817e7e146445d', 'domain:miss-upgrade.example', '{"domain":"miss-upgrade.example"}', '[]', NULL, 1, NULL, '{"state":"unresolved","values":{},"field_states":{"name":"not_found","industry":"not_found"},"reasons":{"name":"rejected","industry":"rejected"},"sources":{},"freshness":{"identity":{"decision":"missing","verified_at":null},"firmographics":{"decision":"missing","verified_at":null}},"attempts":[{"source":"explorium.match","outcome":"no_match","cached":true,"fields":[],"fetched_at":"2027-01-07T19:50:02.667Z","cost_usd":"0.00","saved_usd":"0.04"},{"source":"exa.resolve","outcome":"rejected","cached":true,"fields":[],"fetched_at":"2027-01-07T19:50:02.704Z","cost_usd":"0.00","saved_usd":"0.007","detail":"other_domain"},{"source":"exa.firmographics","outcome":"rejected","cached":true,"fields":[],"fetched_at":"2027-01-07T19:50:02.704Z","cost_usd":"0.00","detail":"other_domain"},{"source":"hunter.company","outcome":"no_match","cached":true,"fields":[],"fetched_at":"2027-01-07T19:50:02.897Z","cost_usd":"0.00"},{"source":"website","outcome":"no_match","cached":true,"fields":[],"fetched_at":"2027-01-07T19:50:02.913Z","cost_usd":"0.00"}]}');
INSERT INTO public.items VALUES ('run_6b3fec6b13769750d74a', 1, 'bram', 'partial', NULL, 'per_482a79139243a397af44', 'linkedin_url:https://www.linkedin.com/in/bram-upgrade', '{"linkedin_url":"https://www.linkedin.com/in/bram-upgrade"}', '[]', NULL, 1, '{per_482a79139243a397af44}', '{"state":"partial","values":{"full_name":"Bram Vantongeren","title":"Data Analyst","employer":"Staff Upgrade","location":"Glasgow, Scotland, United Kingdom","avatar":"df63f64ecc136a194494c9176f704ae3/cc7e03b8b676800e4f5e01881d34071962d9ef5aed2c6674ae04b24f05628b3c.png","summary":"Emeka has worked with farms for 21 years.","linkedin_url":"https://www.linkedin.com/in/bram-upgrade","twitter_url":"https://x.com/bram_upgrade","work_email":{"address":"bram.vantongeren@staff-upgrade.example","status":"CATCH_ALL"}},"field_states":{"full_name":"filled","title":"filled","employer":"filled","location":"filled","avatar":"filled","summary":"filled","linkedin_url":"current","twitter_url":"filled","work_email":"unverified"},"reasons":{"work_email":"catch_all"},"sources":{"full_name":"hunter.person","title":"hunter.person","employer":"hunter.person","location":"hunter.person","avatar":"hunter.person","summary":"hunter.person","twitter_url":"hunter.person","work_email":"fullenrich.email"},"freshness":{"profile":{"decision":"missing","verified_at":"2027-01-07T19:50:03.113Z"},"email":{"decision":"missing","verified_at":"2027-01-07T19:50:03.246Z"}},"attempts":[{"source":"hunter.person","outcome":"accepted","cached":false,"fields":["full_name","title","employer","location","avatar","summary","twitter_url"],"fetched_at":"2027-01-07T19:50:03.113Z","cost_usd":"0.0049","rule":"linkedin_url"},{"source":"fullenrich.email","outcome":"accepted","cached":false,"fields":["work_email"],"fetched_at":"2027-01-07T19:50:03.246Z","cost_usd":"0.058","rule":"linkedin_url"}]}');
INSERT INTO public.items VALUES ('run_6b3fec6b13769750d74a', 2, 'cleo', 'partial', NULL, 'per_2a4f7ac8aa2988379642', 'linkedin_url:https://www.linkedin.com/in/cleo-upgrade', '{"linkedin_url":"https://www.linkedin.com/in/cleo-upgrade"}', '[]', NULL, 1, '{per_2a4f7ac8aa2988379642}', '{"state":"partial","values":{"full_name":"Cleo Vantongeren","title":"Chief Financial Officer","employer":"Staff Upgrade","location":"Savannah, Georgia, United States","avatar":"df63f64ecc136a194494c9176f704ae3/57ceaadc64def7fded27aa505cb8e7fedda1ccab279f9bcd4dadd7ab71edc91b.png","summary":"Wanjiru has worked with airports for 19 years.","linkedin_url":"https://www.linkedin.com/in/cleo-upgrade","twitter_url":"https://x.com/cleo_upgrade"},"field_states":{"full_name":"filled","title":"filled","employer":"filled","location":"filled","avatar":"filled","summary":"filled","linkedin_url":"current","twitter_url":"filled","work_email":"not_found"},"reasons":{"work_email":"rejected"},"sources":{"full_name":"hunter.person","title":"hunter.person","employer":"hunter.person","location":"hunter.person","avatar":"hunter.person","summary":"hunter.person","twitter_url":"hunter.person"},"freshness":{"profile":{"decision":"missing","verified_at":"2027-01-07T19:50:03.113Z"},"email":{"decision":"missing","verified_at":null}},"attempts":[{"source":"hunter.person","outcome":"accepted","cached":false,"fields":["full_name","title","employer","location","avatar","summary","twitter_url"],"fetched_at":"2027-01-07T19:50:03.113Z","cost_usd":"0.00","rule":"linkedin_url"},{"source":"fullenrich.email","outcome":"rejected","cached":false,"fields":[],"fetched_at":"2027-01-07T19:50:03.246Z","cost_usd":"0.058","detail":"free_mail"}]}');
INSERT INTO public.items VALUES ('run_6b3fec6bc1ad232e0a18', 0, 'elm', 'complete', NULL, 'cmp_ef60ed24db38afafb6c6', 'domain:elm-upgrade.example', '{"domain":"elm-upgrade.example"}', '[]', NULL, 1, NULL, '{"state":"complete","values":{"name":"Elm Upgrade","industry":"Diversified Financial Services"},"field_states":{"name":"filled","industry":"filled"},"reasons":{},"sources":{"name":"hunter.company","industry":"hunter.company"},"freshness":{"identity":{"decision":"missing","verified_at":"2027-01-07T19:50:03.835Z"},"firmographics":{"decision":"missing","verified_at":"2027-01-07T19:50:03.835Z"}},"attempts":[{"source":"website","outcome":"no_match","cached":false,"fields":[],"fetched_at":"2027-01-07T19:50:03.817Z","cost_usd":"0.00"},{"source":"hunter.company","outcome":"accepted","cached":false,"fields":["name","industry"],"fetched_at":"2027-01-07T19:50:03.835Z","cost_usd":"0.0049","rule":"domain"}]}');
INSERT INTO public.items VALUES ('run_6b3fec6b49155af97e7c', 0, NULL, 'suppressed', NULL, NULL, NULL, NULL, NULL, NULL, 1, NULL, NULL);
INSERT INTO public.items VALUES ('run_6b3fec6b3234059cdc5e', 0, 'fir', 'unresolved', NULL, 'cmp_a985ab3d6ed69916a4ae', 'domain:fir-upgrade.example', '{"domain":"fir-upgrade.example"}', '[]', NULL, 1, NULL, '{"state":"unresolved","values":{"domain":"fir-upgrade.example"},"field_states":{"name":"failed","domain":"current","linkedin_url":"failed","description":"skipped","industry":"skipped"},"reasons":{"name":"unknown","linkedin_url":"unknown","description":"no_source","industry":"no_source"},"sources":{},"freshness":{"identity":{"decision":"missing","verified_at":null},"firmographics":{"decision":"missing","verified_at":null}},"attempts":[{"source":"exa.resolve","outcome":"unknown","cached":false,"fields":[],"fetched_at":null,"cost_usd":"0.007","detail":"connection_lost"}]}');
INSERT INTO public.items VALUES ('run_6b3fec6cfabbd32b75ad', 0, 'hazel', 'complete', NULL, 'cmp_b245c45b7a9bf5cdaf73', 'domain:hazel-upgrade.example', '{"domain":"hazel-upgrade.example"}', '[]', NULL, 1, NULL, '{"state":"complete","values":{"description":"Prelulux Studios supplies training films to hospitals from Boulder."},"field_states":{"description":"filled"},"reasons":{},"sources":{"description":"explorium.firmographics"},"freshness":{"firmographics":{"decision":"missing","verified_at":"2027-01-07T19:50:04.070Z"}},"attempts":[{"source":"explorium.firmographics","outcome":"accepted","cached":false,"fields":["description"],"fetched_at":"2027-01-07T19:50:04.070Z","cost_usd":"0.04","rule":"domain"}]}');
INSERT INTO public.items VALUES ('run_6b3fec6c51fe9f6e9e13', 0, '1', 'complete', NULL, 'cmp_0d152f66b701e3edd5a0', 'domain:larch-upgrade.example', '{"domain":"larch-upgrade.example"}', '[]', NULL, 1, NULL, '{"state":"complete","values":{"name":"Larch Upgrade","domain":"larch-upgrade.example","linkedin_url":"https://www.linkedin.com/company/larch-upgrade","description":"Zhaserix Software supplies planning software to hotels from Boulder.","industry":"Software Development"},"field_states":{"name":"filled","domain":"current","linkedin_url":"filled","description":"filled","industry":"filled"},"reasons":{},"sources":{"name":"exa.resolve","linkedin_url":"exa.resolve","description":"explorium.firmographics","industry":"explorium.firmographics"},"freshness":{"identity":{"decision":"missing","verified_at":"2027-01-07T19:50:04.437Z"},"firmographics":{"decision":"missing","verified_at":"2027-01-07T19:50:04.452Z"}},"attempts":[{"source":"explorium.match","outcome":"accepted","cached":false,"fields":[],"fetched_at":"2027-01-07T19:50:04.425Z","cost_usd":"0.04","rule":"echo"},{"source":"exa.resolve","outcome":"accepted","cached":false,"fields":["name","linkedin_url"],"fetched_at":"2027-01-07T19:50:04.437Z","cost_usd":"0.007","rule":"domain"},{"source":"explorium.firmographics","outcome":"accepted","cached":false,"fields":["description","industry"],"fetched_at":"2027-01-07T19:50:04.452Z","cost_usd":"0.04","rule":"domain"}]}');
INSERT INTO public.items VALUES ('run_6b3fec6e5594e3ddf4ee', 0, 'maple', 'pending', NULL, 'cmp_c0e75d6e5d534aa5d904', 'domain:maple-upgrade.example', '{"domain":"maple-upgrade.example"}', '[]', NULL, 1, NULL, NULL);
INSERT INTO public.items VALUES ('run_6b3fec6e8932ca9e6b19', 0, 'oak', 'pending', NULL, 'cmp_684be527f46ad1326255', 'domain:oak-upgrade.example', '{"domain":"oak-upgrade.example"}', '[]', NULL, 1, NULL, NULL);
INSERT INTO public.items VALUES ('run_6b3fec6e5ce7612670b0', 0, 'pine', 'pending', NULL, 'cmp_6337083e662eb755badc', 'domain:pine-upgrade.example', '{"domain":"pine-upgrade.example"}', '[]', NULL, 1, NULL, NULL);
INSERT INTO public.items VALUES ('run_6b3fec6e5ce7612670b0', 1, 'hazel', 'pending', NULL, 'cmp_b245c45b7a9bf5cdaf73', 'domain:hazel-upgrade.example', '{"domain":"hazel-upgrade.example"}', '["industry"]', NULL, 1, NULL, NULL);
INSERT INTO public.items VALUES ('run_6b3fec6d05adafd2aaf5', 0, 'finn', 'pending', NULL, 'per_78fa7ba78f7a8a7fb553', 'linkedin_url:https://www.linkedin.com/in/finn-upgrade', '{"linkedin_url":"https://www.linkedin.com/in/finn-upgrade"}', '[]', NULL, 1, '{per_78fa7ba78f7a8a7fb553}', '{"state":"pending","values":{"full_name":"Finn Vantongeren","title":"Procurement Lead","employer":"Staff Upgrade","location":"Sapporo, Hokkaido, Japan","avatar":"df63f64ecc136a194494c9176f704ae3/a921ec5eb7c1920481587c8b4483a264cd899bbc7b2c71befa40013160af69aa.png","summary":"Tamsin has worked with retailers for 21 years.","linkedin_url":"https://www.linkedin.com/in/finn-upgrade","twitter_url":"https://x.com/finn_upgrade"},"field_states":{"full_name":"filled","title":"filled","employer":"filled","location":"filled","avatar":"filled","summary":"filled","linkedin_url":"current","twitter_url":"filled","work_email":"pending"},"reasons":{"work_email":"pending"},"sources":{"full_name":"hunter.person","title":"hunter.person","employer":"hunter.person","location":"hunter.person","avatar":"hunter.person","summary":"hunter.person","twitter_url":"hunter.person"},"freshness":{"profile":{"decision":"missing","verified_at":"2027-01-07T19:50:05.479Z"},"email":{"decision":"missing","verified_at":null}},"attempts":[{"source":"hunter.person","outcome":"accepted","cached":false,"fields":["full_name","title","employer","location","avatar","summary","twitter_url"],"fetched_at":"2027-01-07T19:50:05.479Z","cost_usd":"0.0049","rule":"linkedin_url"}]}');
INSERT INTO public.monthly_spend VALUES ('acme', '2027-01-01', 922300);
INSERT INTO public.provider_jobs VALUES ('b01b515268b238747eb6567ff86135eb', 'acme', 1, 'parallel.resolve', true, 'ended', 'trun_c6d02fc81dc50ead1eb02b93d5cc4a7a', 1, NULL, NULL, NULL, '2027-01-07 20:00:02.744771+00', '2027-01-07 19:50:02.730883+00');
INSERT INTO public.provider_jobs VALUES ('1c5ea319ebbed12c65a7eca91436305f', 'acme', 1, 'parallel.resolve', true, 'ended', 'trun_392b566a78fff291ac218129057380c0', 1, NULL, NULL, NULL, '2027-01-07 20:00:02.744832+00', '2027-01-07 19:50:02.730883+00');
INSERT INTO public.provider_jobs VALUES ('8cf3eec0cf53d12460bf5e0396762e7f', 'acme', 2, 'fullenrich.email', true, 'ended', 'b0a50004-0960-46ee-b674-6ddc05e46211', 3, NULL, NULL, NULL, '2027-01-08 01:50:03.254061+00', '2027-01-07 19:50:03.245099+00');
INSERT INTO public.provider_jobs VALUES ('ce91269accbab1048022d1d2892d621b', 'acme', 3, 'fullenrich.email', true, 'ended', '1c85fe30-80bb-43a9-8fb2-2bd819183c15', 1, NULL, NULL, NULL, '2027-01-08 01:50:03.486733+00', '2027-01-07 19:50:03.481225+00');
INSERT INTO public.provider_jobs VALUES ('ce78712bb5f4ccc262c6b17ec92d3630', 'acme', 11, 'fullenrich.email', true, 'submitted', '3ea38b82-0a5c-46bf-9caa-3836ffa9151f', 1, '[{"id":37,"sent_at":1799351405.50374,"order":{"key":"b893714a4cb940e336a3f2859d1f05e5","version":0,"position":0,"source":"fullenrich.email","question":{"linkedin_url":"https://www.linkedin.com/in/finn-upgrade"},"person":"per_78fa7ba78f7a8a7fb553","job":"ce78712bb5f4ccc262c6b17ec92d3630"}}]', '2027-01-07 20:50:05.509249+00', NULL, '2027-01-08 01:50:05.509249+00', '2027-01-07 19:50:05.502485+00');
INSERT INTO public.record_lists VALUES ('acme', 'people');
INSERT INTO public.record_lists VALUES ('acme', 'company');
INSERT INTO public.records OVERRIDING SYSTEM VALUE VALUES (1, 'acme', 'people', NULL, NULL, NULL, NULL, 2, 'erased', NULL, NULL, 0, NULL, NULL, NULL, '', 2);
INSERT INTO public.records OVERRIDING SYSTEM VALUE VALUES (3, 'acme', 'company', 'miss', 'cmp_102904b817e7e146445d', NULL, '{"domain": "miss-upgrade.example"}', 1, 'incomplete', '2027-01-07 19:50:04.28678+00', '{name,industry}', 1, '2027-01-21 19:50:04.288759+00', NULL, 1, '', 4);
INSERT INTO public.records OVERRIDING SYSTEM VALUE VALUES (2, 'acme', 'company', 'juniper', 'cmp_5230b5eb7bbb30caabb8', NULL, '{"domain": "juniper-upgrade.example"}', 1, 'complete', '2027-01-07 19:50:04.28678+00', '{name,industry}', 0, '2027-04-07 19:50:04.246+00', NULL, 0, '05d1a0b41522fd586cb8ef66e3b37865', 6);
INSERT INTO public.records OVERRIDING SYSTEM VALUE VALUES (4, 'acme', 'company', '1', 'cmp_0d152f66b701e3edd5a0', NULL, '{"domain": "larch-upgrade.example"}', 1, 'complete', '2027-01-07 19:50:05.359207+00', '{name,domain,linkedin_url,description,industry}', 0, '2027-04-07 19:50:04.452+00', NULL, 0, '663bacf43dde187960f170e6a8faadea', 7);
INSERT INTO public.records OVERRIDING SYSTEM VALUE VALUES (5, 'acme', 'company', 'deleted', 'cmp_fa684992d2fe3f2865ce', NULL, NULL, 2, 'deleted', NULL, NULL, 0, NULL, NULL, NULL, '', 9);
INSERT INTO public.runs VALUES ('run_6b3fec6e073274789b90', 'acme', 'company', 'cancelled', NULL, '{"keyed": ["explorium.match", "exa.resolve", "parallel.resolve", "explorium.firmographics", "exa.firmographics", "hunter.company", "website"], "trial": false, "fields": ["name", "domain", "linkedin_url", "description", "industry"], "refresh": "missing", "sources": ["explorium.match", "exa.resolve", "parallel.resolve", "explorium.firmographics", "exa.firmographics", "hunter.company", "website"], "thrifty": false, "windows_s": {"email": 8208000.0, "profile": 7776000.0, "identity": 31536000.0, "firmographics": 7776000.0}, "evaluated_at": 1799351406.557419, "subject_name": "company", "fields_were_named": false}', 25000000, 16, true, false, 1, 0, 0, NULL, NULL, '2027-01-07 19:50:06.555967+00', '2027-01-08 19:50:06.555967+00', '2027-01-07 19:50:06.572302+00');
INSERT INTO public.runs VALUES ('run_6b3fec687525bbad802b', 'acme', 'company', 'completed', NULL, '{"keyed": ["explorium.match", "exa.resolve", "parallel.resolve", "explorium.firmographics", "exa.firmographics", "hunter.company", "website"], "trial": false, "fields": ["name", "domain", "linkedin_url", "founded_year", "logo", "description", "industry", "country", "location", "employee_range", "revenue_range"], "refresh": "missing", "sources": ["explorium.match", "exa.resolve", "parallel.resolve", "explorium.firmographics", "exa.firmographics", "hunter.company", "website"], "thrifty": false, "windows_s": {"email": 8208000.0, "profile": 7776000.0, "identity": 31536000.0, "firmographics": 7776000.0}, "evaluated_at": 1799351400.151957, "subject_name": "company", "fields_were_named": false}', 25000000, 16, true, false, 6, 1, 0, NULL, NULL, '2027-01-07 19:50:00.141843+00', '2027-01-08 19:50:00.141843+00', '2027-01-07 19:50:02.938014+00');
INSERT INTO public.runs VALUES ('run_6b3fec6b3234059cdc5e', 'acme', 'company', 'completed', NULL, '{"keyed": ["exa.resolve"], "trial": false, "fields": ["name", "domain", "linkedin_url", "description", "industry"], "refresh": "missing", "sources": ["exa.resolve"], "thrifty": false, "windows_s": {"email": 8208000.0, "profile": 7776000.0, "identity": 31536000.0, "firmographics": 7776000.0}, "evaluated_at": 1799351403.872084, "subject_name": "company", "fields_were_named": false}', 25000000, 16, true, false, 1, 0, 0, NULL, NULL, '2027-01-07 19:50:03.871448+00', '2027-01-08 19:50:03.871448+00', '2027-01-07 19:50:03.922466+00');
INSERT INTO public.runs VALUES ('run_6b3fec6b13769750d74a', 'acme', 'people', 'completed', NULL, '{"keyed": ["hunter.person", "fullenrich.email"], "trial": false, "fields": ["full_name", "title", "employer", "location", "avatar", "summary", "linkedin_url", "twitter_url", "work_email"], "refresh": "missing", "sources": ["hunter.person", "fullenrich.email"], "thrifty": false, "windows_s": {"email": 8208000.0, "profile": 7776000.0, "identity": 31536000.0, "firmographics": 7776000.0}, "evaluated_at": 1799351403.05663, "subject_name": "people", "fields_were_named": false}', 25000000, 16, true, false, 4, 0, 0, NULL, NULL, '2027-01-07 19:50:03.055139+00', '2027-01-08 19:50:03.055139+00', '2027-01-07 19:50:03.372386+00');
INSERT INTO public.runs VALUES ('run_6b3fec6b49155af97e7c', 'acme', 'people', 'completed', NULL, '{"keyed": ["hunter.person", "fullenrich.email"], "trial": false, "fields": ["full_name", "title", "employer", "location", "avatar", "summary", "linkedin_url", "twitter_url", "work_email"], "refresh": "missing", "sources": ["hunter.person", "fullenrich.email"], "thrifty": false, "windows_s": {"email": 8208000.0, "profile": 7776000.0, "identity": 31536000.0, "firmographics": 7776000.0}, "evaluated_at": 1799351403.417893, "subject_name": "people", "fields_were_named": false}', 25000000, 16, true, false, 1, 0, 1, NULL, NULL, '2027-01-07 19:50:03.416485+00', '2027-01-08 19:50:03.416485+00', '2027-01-07 19:50:03.543157+00');
INSERT INTO public.runs VALUES ('run_6b3fec6d05adafd2aaf5', 'acme', 'people', 'running', NULL, '{"keyed": ["hunter.person", "fullenrich.email"], "trial": false, "fields": ["full_name", "title", "employer", "location", "avatar", "summary", "linkedin_url", "twitter_url", "work_email"], "refresh": "missing", "sources": ["hunter.person", "fullenrich.email"], "thrifty": false, "windows_s": {"email": 8208000.0, "profile": 7776000.0, "identity": 31536000.0, "firmographics": 7776000.0}, "evaluated_at": 1799351405.425142, "subject_name": "people", "fields_were_named": false}', 25000000, 16, true, false, 1, 0, 0, NULL, NULL, '2027-01-07 19:50:05.423896+00', '2027-01-08 19:50:05.423896+00', NULL);
INSERT INTO public.runs VALUES ('run_6b3fec6ed2dceb5697af', 'acme', 'company', 'running', NULL, '{"keyed": ["explorium.match", "exa.resolve", "parallel.resolve", "explorium.firmographics", "exa.firmographics", "hunter.company", "website"], "trial": false, "fields": ["name", "domain", "linkedin_url", "description", "industry"], "refresh": "missing", "sources": ["explorium.match", "exa.resolve", "parallel.resolve", "explorium.firmographics", "exa.firmographics", "hunter.company", "website"], "thrifty": false, "windows_s": {"email": 8208000.0, "profile": 7776000.0, "identity": 31536000.0, "firmographics": 7776000.0}, "evaluated_at": 1799351406.450355, "subject_name": "company", "fields_were_named": false}', 25000000, 16, true, false, 1, 0, 0, NULL, NULL, '2027-01-07 19:50:06.449087+00', '2027-01-08 19:50:06.449087+00', NULL);
INSERT INTO public.runs VALUES ('run_6b3fec6e8932ca9e6b19', 'acme', 'company', 'running', NULL, '{"keyed": ["explorium.match", "exa.resolve", "parallel.resolve", "explorium.firmographics", "exa.firmographics", "hunter.company", "website"], "trial": false, "fields": ["name", "domain", "linkedin_url", "description", "industry"], "refresh": "missing", "sources": ["explorium.match", "exa.resolve", "parallel.resolve", "explorium.firmographics", "exa.firmographics", "hunter.company", "website"], "thrifty": false, "windows_s": {"email": 8208000.0, "profile": 7776000.0, "identity": 31536000.0, "firmographics": 7776000.0}, "evaluated_at": 1799351406.421064, "subject_name": "company", "fields_were_named": false}', 25000000, 16, true, false, 1, 0, 0, NULL, NULL, '2027-01-07 19:50:06.419716+00', '2027-01-08 19:50:06.419716+00', NULL);
INSERT INTO public.runs VALUES ('run_6b3fec6be8f66b9d9788', 'acme', 'company', 'completed', NULL, '{"keyed": ["explorium.match", "exa.resolve", "parallel.resolve", "explorium.firmographics", "exa.firmographics", "hunter.company", "website"], "trial": false, "fields": ["name", "domain", "linkedin_url", "description", "industry"], "refresh": "missing", "sources": ["explorium.match", "exa.resolve", "parallel.resolve", "explorium.firmographics", "exa.firmographics", "hunter.company", "website"], "thrifty": false, "windows_s": {"email": 8208000.0, "profile": 7776000.0, "identity": 31536000.0, "firmographics": 7776000.0}, "evaluated_at": 1799351403.63566, "subject_name": "company", "fields_were_named": false}', 25000000, 1, true, true, 1, 0, 0, '6d8ce1c42a65442ef5049cbd90e65f50', '0080c11c6cb2d18a369fd6248c992d40', '2027-01-07 19:50:03.6344+00', '2027-01-08 19:50:03.6344+00', '2027-01-07 19:50:03.664702+00');
INSERT INTO public.runs VALUES ('run_6b3fec6cfabbd32b75ad', 'acme', 'company', 'completed', NULL, '{"keyed": ["explorium.match", "exa.resolve", "parallel.resolve", "explorium.firmographics", "exa.firmographics", "hunter.company", "website"], "trial": true, "fields": ["description"], "refresh": "missing", "sources": ["explorium.match", "exa.resolve", "parallel.resolve", "explorium.firmographics", "exa.firmographics", "hunter.company", "website"], "thrifty": false, "windows_s": {"email": 8208000.0, "profile": 7776000.0, "identity": 31536000.0, "firmographics": 7776000.0}, "evaluated_at": 1799351404.024205, "subject_name": "company", "fields_were_named": true}', 25000000, 16, true, false, 1, 0, 0, NULL, NULL, '2027-01-07 19:50:04.026173+00', '2027-01-08 19:50:04.026173+00', '2027-01-07 19:50:04.090107+00');
INSERT INTO public.runs VALUES ('run_6b3fec6bc1ad232e0a18', 'acme', 'company', 'completed', NULL, '{"keyed": ["website", "hunter.company", "exa.resolve", "exa.firmographics", "parallel.resolve", "explorium.match", "explorium.firmographics"], "trial": true, "fields": ["name", "industry"], "refresh": "stale", "sources": ["website", "hunter.company", "exa.resolve", "exa.firmographics", "parallel.resolve", "explorium.match", "explorium.firmographics"], "thrifty": true, "windows_s": {"email": 8208000.0, "profile": 7776000.0, "identity": 31536000.0, "firmographics": 7776000.0}, "evaluated_at": 1799351403.75291, "subject_name": "company", "fields_were_named": true}', 25000000, 16, true, false, 1, 0, 0, NULL, NULL, '2027-01-07 19:50:03.753626+00', '2027-01-08 19:50:03.753626+00', '2027-01-07 19:50:03.851696+00');
INSERT INTO public.runs VALUES ('run_6b3fec6b26eac597c7f9', 'acme', 'company', 'completed', NULL, '{"keyed": ["explorium.match", "exa.resolve", "parallel.resolve", "explorium.firmographics", "exa.firmographics", "hunter.company", "website"], "trial": false, "fields": ["name"], "refresh": "missing", "sources": ["explorium.match", "exa.resolve", "parallel.resolve", "explorium.firmographics", "exa.firmographics", "hunter.company", "website"], "thrifty": false, "windows_s": {"email": 8208000.0, "profile": 7776000.0, "identity": 31536000.0, "firmographics": 7776000.0}, "evaluated_at": 1799351403.938899, "subject_name": "company", "fields_were_named": true}', 25000000, 16, true, false, 1, 0, 0, NULL, NULL, '2027-01-07 19:50:03.938039+00', '2027-01-08 19:50:03.938039+00', '2027-01-07 19:50:04.001348+00');
INSERT INTO public.runs VALUES ('run_6b3fec6c51fe9f6e9e13', 'acme', 'company', 'completed', NULL, '{"keyed": ["explorium.match", "exa.resolve", "parallel.resolve", "explorium.firmographics", "exa.firmographics", "hunter.company", "website"], "trial": false, "fields": ["name", "domain", "linkedin_url", "description", "industry"], "refresh": "missing", "sources": ["explorium.match", "exa.resolve", "parallel.resolve", "explorium.firmographics", "exa.firmographics", "hunter.company", "website"], "thrifty": false, "windows_s": {"email": 8208000.0, "profile": 7776000.0, "identity": 31536000.0, "firmographics": 7776000.0}, "evaluated_at": 1799351404.36922, "subject_name": "company", "fields_were_named": false}', 311700, 16, false, false, 1, 0, 0, NULL, NULL, '2027-01-07 19:50:04.360759+00', '2027-01-08 19:50:04.360759+00', '2027-01-07 19:50:04.472127+00');
INSERT INTO public.runs VALUES ('run_6b3fec6c24b770f3c714', 'acme', 'company', 'completed', NULL, '{"keyed": ["explorium.match", "exa.resolve", "parallel.resolve", "explorium.firmographics", "exa.firmographics", "hunter.company", "website"], "trial": false, "fields": ["name", "industry"], "refresh": "stale", "sources": ["explorium.match", "exa.resolve", "parallel.resolve", "explorium.firmographics", "exa.firmographics", "hunter.company", "website"], "thrifty": false, "windows_s": {"email": 8208000.0, "profile": 7776000.0, "identity": 31536000.0, "firmographics": 7776000.0}, "evaluated_at": 1799351404.152169, "subject_name": "company", "fields_were_named": true}', 623400, 16, false, false, 2, 0, 0, NULL, NULL, '2027-01-07 19:50:04.147326+00', '2027-01-08 19:50:04.147326+00', '2027-01-07 19:50:04.267136+00');
INSERT INTO public.runs VALUES ('run_6b3fec6e5594e3ddf4ee', 'acme', 'company', 'queued', NULL, '{"keyed": ["explorium.match", "exa.resolve", "parallel.resolve", "explorium.firmographics", "exa.firmographics", "hunter.company", "website"], "trial": false, "fields": ["name", "domain", "linkedin_url", "description", "industry"], "refresh": "missing", "sources": ["explorium.match", "exa.resolve", "parallel.resolve", "explorium.firmographics", "exa.firmographics", "hunter.company", "website"], "thrifty": false, "windows_s": {"email": 8208000.0, "profile": 7776000.0, "identity": 31536000.0, "firmographics": 7776000.0}, "evaluated_at": 1799351406.411973, "subject_name": "company", "fields_were_named": false}', 25000000, 16, false, false, 1, 0, 0, NULL, NULL, '2027-01-07 19:50:06.41059+00', '2027-01-08 19:50:06.41059+00', NULL);
INSERT INTO public.runs VALUES ('run_6b3fec6e5ce7612670b0', 'acme', 'company', 'running', NULL, '{"keyed": ["explorium.match", "exa.resolve", "parallel.resolve", "explorium.firmographics", "exa.firmographics", "hunter.company", "website"], "trial": false, "fields": ["name", "description", "industry"], "refresh": "missing", "sources": ["explorium.match", "exa.resolve", "parallel.resolve", "explorium.firmographics", "exa.firmographics", "hunter.company", "website"], "thrifty": false, "windows_s": {"email": 8208000.0, "profile": 7776000.0, "identity": 31536000.0, "firmographics": 7776000.0}, "evaluated_at": 1799351406.430932, "subject_name": "company", "fields_were_named": true}', 25000000, 16, true, false, 2, 0, 0, NULL, NULL, '2027-01-07 19:50:06.429465+00', '2027-01-08 19:50:06.429465+00', NULL);
INSERT INTO public.scans VALUES ('acme', 'company', '{"cron": "0 0 29 2 *", "size": 500, "fields": ["name", "industry"], "preset": null, "refresh": "stale", "monthly_budget_usd": "40"}', '{name,industry}', '2028-02-29 00:00:00+00', '2027-01-07 19:50:04.147326+00', 'run_6b3fec6c24b770f3c714', NULL);
INSERT INTO public.seen_events VALUES ('d759f8d40c7aaa804bd299b4d153b368', '2027-01-07 19:50:04.326262+00');
INSERT INTO public.set_aside_events OVERRIDING SYSTEM VALUE VALUES (1, 'acme', 'id: Field required; data: Field required', '{"type":"lead.created"}', '6b11ca72ad3e3f3104d4e285f926aa177f70e92074e33b0712c57c6727865399', '2027-01-07 19:50:04.326262+00');
INSERT INTO public.source_orders VALUES ('acme', 'people', '"cheapest"');
INSERT INTO public.subscriptions OVERRIDING SYSTEM VALUE VALUES (1, 'acme', 'company', 'leads', '{"types": ["lead.*"], "where": ["data.score >= 5"], "fields": null, "preset": null, "mapping": {"ref": "data.id", "domain": "data.site"}, "refresh": "missing", "gather_s": 0.0, "monthly_budget_usd": "20"}', NULL, NULL);
INSERT INTO public.suppression_key VALUES (true, '\x2afe3742c6df0d7acff3ae4b1229ceceb6eb4e8703743e08182b3cd5865c27db');
INSERT INTO public.suppressions VALUES ('acme', '5c2fdac3407d78580e3fa49eb596d76e0728f1af6a10b8e5d2f8ea0840e411f3', '2027-01-07 19:50:03.559252+00');
INSERT INTO public.suppressions VALUES ('acme', '95d346021d245ddaa900366bdc2f4992934d4771dbe5c68956afc6bbb4eff7f5', '2027-01-07 19:50:03.559252+00');
INSERT INTO public.suppressions VALUES ('acme', '01cca97402f97041a12600a09a9c3f9e904f7b5d1a5238b17eb7cf4857e09468', '2027-01-07 19:50:03.559252+00');
INSERT INTO public.suppressions VALUES ('acme', 'b5d2aee3e0d73c2a7c8c7db32a8488f9f800987b7e8b84ce646d68e0070448c9', '2027-01-07 19:50:03.559252+00');
INSERT INTO public.tenants VALUES ('acme', '\x16bb69c18f3f42d4eeb94a7e2a030a9123fbf775f484f31f38e4e1432bcad17d', 321000000, '2027-01-07 19:49:57.851526+00');
INSERT INTO public.tenants VALUES ('other', '\xc37e7d7bdeb951ccdaec7dc4d05e4d924410463ad5610accdc84bcceb86cdf33', NULL, '2027-01-07 19:50:06.604601+00');
INSERT INTO public.touched_entities OVERRIDING SYSTEM VALUE VALUES (10, 'acme', '{per_78fa7ba78f7a8a7fb553}');
INSERT INTO public.touched_entities OVERRIDING SYSTEM VALUE VALUES (11, 'acme', '{per_78fa7ba78f7a8a7fb553}');
INSERT INTO public.trigger_spend VALUES ('acme', 'company', '', '2027-01-01', 87000, false);
INSERT INTO public.trigger_spend VALUES ('acme', 'company', 'leads', '2027-01-01', 87000, false);
INSERT INTO public.yields VALUES ('acme', 'exa/search/1', 'domain', '{explorium/match/1}', 'accepted', '{country,description,domain,employee_range,founded_year,industry,linkedin_url,location,logo,name,revenue_range}', '{domain,linkedin_url}', 1, 1, '2027-01-07 19:50:02.786565+00');
INSERT INTO public.yields VALUES ('acme', 'exa/search/1', 'domain', '{explorium/match/1}', 'missed', '{}', '{}', 2, 2, '2027-01-07 19:50:02.928919+00');
INSERT INTO public.yields VALUES ('acme', 'explorium/match/1', 'domain', '{}', 'missed', '{}', '{}', 2.999999993655332, 2.999999993655332, '2027-01-07 19:50:02.928919+00');
INSERT INTO public.yields VALUES ('acme', 'hunter/company/1', 'domain', '{exa/search/1,explorium/match/1}', 'accepted', '{country,description,domain,employee_range,founded_year,industry,linkedin_url,location,logo,name}', '{domain,linkedin_url}', 1, 1, '2027-01-07 19:50:02.928919+00');
INSERT INTO public.yields VALUES ('acme', 'hunter/company/1', 'domain', '{exa/search/1,explorium/match/1,parallel/task-lite/1}', 'missed', '{}', '{}', 1, 0, '2027-01-07 19:50:02.928919+00');
INSERT INTO public.yields VALUES ('acme', 'parallel/task-lite/1', 'domain', '{exa/search/1,explorium/match/1}', 'accepted', '{domain,linkedin_url}', '{domain,linkedin_url}', 1, 1, '2027-01-07 19:50:02.928919+00');
INSERT INTO public.yields VALUES ('acme', 'parallel/task-lite/1', 'domain', '{exa/search/1,explorium/match/1}', 'missed', '{}', '{}', 1, 1, '2027-01-07 19:50:02.928919+00');
INSERT INTO public.yields VALUES ('acme', 'website/home-page/1', 'domain', '{exa/search/1,explorium/match/1,hunter/company/1,parallel/task-lite/1}', 'missed', '{}', '{}', 1, 0, '2027-01-07 19:50:02.928919+00');
INSERT INTO public.yields VALUES ('acme', 'hunter/person/1', 'linkedin_url', '{}', 'opted_out', '{}', '{}', 1, 0, '2027-01-07 19:50:03.295105+00');
INSERT INTO public.yields VALUES ('acme', 'fullenrich/work-email/1', 'linkedin_url', '{}', 'accepted', '{work_email}', '{linkedin_url}', 1, 1, '2027-01-07 19:50:03.359234+00');
INSERT INTO public.yields VALUES ('acme', 'fullenrich/work-email/1', 'linkedin_url', '{}', 'missed', '{}', '{}', 1, 1, '2027-01-07 19:50:03.359234+00');
INSERT INTO public.yields VALUES ('acme', 'fullenrich/work-email/1', 'linkedin_url', '{}', 'accepted', '{work_email}', '{email,linkedin_url}', 1.9999999921247213, 1.9999999921247213, '2027-01-07 19:50:03.53593+00');
INSERT INTO public.yields VALUES ('acme', 'hunter/person/1', 'linkedin_url', '{}', 'accepted', '{avatar,employer,full_name,linkedin_url,location,summary,title,twitter_url}', '{company_domain,company_name,email,first_name,full_name,last_name,linkedin_url}', 2.9999999842494427, 2.9999999842494427, '2027-01-07 19:50:03.53593+00');
INSERT INTO public.yields VALUES ('acme', 'exa/search/1', 'domain', '{}', 'accepted', '{country,description,domain,employee_range,founded_year,industry,linkedin_url,location,logo,name,revenue_range}', '{domain,linkedin_url}', 3.999999895579511, 3.999999895579511, '2027-01-07 19:50:04.460183+00');
INSERT INTO public.yields VALUES ('acme', 'explorium/firmographics/1', 'explorium_id', '{}', 'accepted', '{country,description,domain,employee_range,industry,linkedin_url,location,logo,name,revenue_range}', '{domain,linkedin_url}', 3.999999899404344, 3.999999899404344, '2027-01-07 19:50:04.460183+00');
INSERT INTO public.yields VALUES ('acme', 'explorium/match/1', 'domain', '{}', 'accepted', '{}', '{explorium_id}', 3.999999895579511, 3.999999895579511, '2027-01-07 19:50:04.460183+00');
INSERT INTO public.yields VALUES ('acme', 'hunter/person/1', 'linkedin_url', '{}', 'accepted', '{avatar,employer,full_name,linkedin_url,location,summary,title,twitter_url}', '{company_domain,company_name,first_name,full_name,last_name,linkedin_url}', 1, 0, '2027-01-07 19:50:03.359234+00');
INSERT INTO public.yields VALUES ('acme', 'hunter/company/1', 'domain', '{website/home-page/1}', 'accepted', '{country,description,domain,employee_range,founded_year,industry,linkedin_url,location,logo,name}', '{domain,linkedin_url}', 1, 1, '2027-01-07 19:50:03.844804+00');
INSERT INTO public.yields VALUES ('acme', 'website/home-page/1', 'domain', '{}', 'missed', '{}', '{}', 1, 0, '2027-01-07 19:50:03.844804+00');
SELECT pg_catalog.setval('public.batches_id_seq', 16, true);
SELECT pg_catalog.setval('public.calls_id_seq', 40, true);
SELECT pg_catalog.setval('public.record_changes', 9, true);
SELECT pg_catalog.setval('public.records_id_seq', 5, true);
SELECT pg_catalog.setval('public.set_aside_events_id_seq', 1, true);
SELECT pg_catalog.setval('public.subscriptions_id_seq', 1, true);
SELECT pg_catalog.setval('public.touched_entities_id_seq', 11, true);
ALTER TABLE ONLY public.aliases
    ADD CONSTRAINT aliases_pkey PRIMARY KEY (ref);
ALTER TABLE ONLY public.answers
    ADD CONSTRAINT answers_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_digest_key UNIQUE (digest);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.batches
    ADD CONSTRAINT batches_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.batches
    ADD CONSTRAINT batches_run_id_seq_key UNIQUE (run_id, seq);
ALTER TABLE ONLY public.calls
    ADD CONSTRAINT calls_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (run_id, kind);
ALTER TABLE ONLY public.enrich_schema_version
    ADD CONSTRAINT enrich_schema_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.entities
    ADD CONSTRAINT entities_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.gathered_events
    ADD CONSTRAINT gathered_events_pkey PRIMARY KEY (record_id, subscription_id);
ALTER TABLE ONLY public.images
    ADD CONSTRAINT images_pkey PRIMARY KEY (ref, path);
ALTER TABLE ONLY public.items
    ADD CONSTRAINT items_pkey PRIMARY KEY (run_id, "position");
ALTER TABLE ONLY public.monthly_spend
    ADD CONSTRAINT monthly_spend_pkey PRIMARY KEY (tenant, month);
ALTER TABLE ONLY public.provider_jobs
    ADD CONSTRAINT provider_jobs_pkey PRIMARY KEY (token);
ALTER TABLE ONLY public.record_errors
    ADD CONSTRAINT record_errors_pkey PRIMARY KEY (record_id);
ALTER TABLE ONLY public.record_lists
    ADD CONSTRAINT record_lists_pkey PRIMARY KEY (tenant, subject);
ALTER TABLE ONLY public.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.records
    ADD CONSTRAINT records_tenant_subject_ref_key UNIQUE (tenant, subject, ref);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_tenant_idempotency_key_key UNIQUE (tenant, idempotency_key);
ALTER TABLE ONLY public.scans
    ADD CONSTRAINT scans_pkey PRIMARY KEY (tenant, subject);
ALTER TABLE ONLY public.seen_events
    ADD CONSTRAINT seen_events_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.set_aside_events
    ADD CONSTRAINT set_aside_events_digest_key UNIQUE (digest);
ALTER TABLE ONLY public.set_aside_events
    ADD CONSTRAINT set_aside_events_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.source_orders
    ADD CONSTRAINT source_orders_pkey PRIMARY KEY (tenant, subject);
ALTER TABLE ONLY public.subscriptions
    ADD CONSTRAINT subscriptions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.subscriptions
    ADD CONSTRAINT subscriptions_tenant_subject_name_key UNIQUE (tenant, subject, name);
ALTER TABLE ONLY public.suppression_key
    ADD CONSTRAINT suppression_key_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY public.suppressions
    ADD CONSTRAINT suppressions_pkey PRIMARY KEY (tenant, digest);
ALTER TABLE ONLY public.tenants
    ADD CONSTRAINT tenants_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.touched_entities
    ADD CONSTRAINT touched_entities_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.tracked_runs
    ADD CONSTRAINT tracked_runs_pkey PRIMARY KEY (run_id);
ALTER TABLE ONLY public.trigger_spend
    ADD CONSTRAINT trigger_spend_pkey PRIMARY KEY (tenant, subject, payer, month);
ALTER TABLE ONLY public.yields
    ADD CONSTRAINT yields_pkey PRIMARY KEY (tenant, endpoint, asked_by, missed, outcome, fields, clues);
CREATE INDEX aliases_by_entity ON public.aliases USING btree (entity);
CREATE INDEX answers_by_day ON public.answers USING btree (changed_on);
CREATE INDEX answers_by_person ON public.answers USING btree (person) WHERE (person IS NOT NULL);
CREATE INDEX batches_open ON public.batches USING btree (tenant) WHERE (state = ANY (ARRAY['queued'::text, 'running'::text, 'parked'::text]));
CREATE INDEX calls_by_item ON public.calls USING btree (run_id, "position");
CREATE INDEX calls_by_person ON public.calls USING btree (person) WHERE (person IS NOT NULL);
CREATE INDEX calls_by_time ON public.calls USING brin (sent_at);
CREATE INDEX calls_open ON public.calls USING btree (state, tenant) WHERE (state = ANY (ARRAY['reserved'::text, 'unknown'::text]));
CREATE INDEX calls_released ON public.calls USING btree (tenant) WHERE (state = 'released'::text);
CREATE INDEX deliveries_abandoned ON public.deliveries USING btree (run_id) WHERE (state = 'abandoned'::text);
CREATE INDEX deliveries_due ON public.deliveries USING btree (kind, due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX gathered_events_due ON public.gathered_events USING btree (subscription_id, due_at, record_id);
CREATE INDEX images_by_path ON public.images USING btree (path);
CREATE INDEX items_by_person ON public.items USING gin (person_refs) WHERE (person_refs IS NOT NULL);
CREATE INDEX provider_jobs_closed ON public.provider_jobs USING btree (created_at) WHERE (state = ANY (ARRAY['ended'::text, 'unknown'::text]));
CREATE INDEX provider_jobs_open ON public.provider_jobs USING btree (source) WHERE (state = ANY (ARRAY['submitting'::text, 'submitted'::text]));
CREATE INDEX record_errors_due ON public.record_errors USING btree (tenant, subject, retry_at, record_id);
CREATE INDEX records_by_change ON public.records USING btree (tenant, subject, change);
CREATE INDEX records_by_entity_ref ON public.records USING btree (entity_ref);
CREATE INDEX records_by_person ON public.records USING gin (person_refs) WHERE (person_refs IS NOT NULL);
CREATE INDEX records_by_run ON public.records USING btree (run_id) WHERE (run_id IS NOT NULL);
CREATE INDEX records_due ON public.records USING btree (tenant, subject, state, due_at, id) WHERE ((run_id IS NULL) AND (due_at IS NOT NULL));
CREATE INDEX runs_by_end ON public.runs USING btree (ended_at) WHERE (ended_at IS NOT NULL);
CREATE INDEX runs_by_tenant ON public.runs USING btree (tenant, created_at);
CREATE INDEX runs_open ON public.runs USING btree (tenant) WHERE (ended_at IS NULL);
CREATE INDEX scans_due ON public.scans USING btree (next_at);
CREATE INDEX seen_events_by_time ON public.seen_events USING btree (seen_at);
CREATE INDEX set_aside_events_by_tenant ON public.set_aside_events USING btree (tenant, id);
CREATE INDEX set_aside_events_by_time ON public.set_aside_events USING btree (received_at);
CREATE TRIGGER count_calls AFTER UPDATE ON public.calls REFERENCING OLD TABLE AS old_calls NEW TABLE AS new_calls FOR EACH STATEMENT EXECUTE FUNCTION public.count_calls();
CREATE TRIGGER count_towards_month AFTER UPDATE OF allowed ON public.batches FOR EACH ROW WHEN ((new.allowed <> old.allowed)) EXECUTE FUNCTION public.count_towards_month();
CREATE TRIGGER note_insert AFTER INSERT ON public.aliases REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION public.note_aliases();
CREATE TRIGGER note_insert AFTER INSERT ON public.entities REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION public.note_entities();
CREATE TRIGGER note_update AFTER UPDATE ON public.aliases REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION public.note_aliases();
CREATE TRIGGER note_update AFTER UPDATE ON public.entities REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION public.note_entities();
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_tenant_fkey FOREIGN KEY (tenant) REFERENCES public.tenants(name);
ALTER TABLE ONLY public.batches
    ADD CONSTRAINT batches_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.gathered_events
    ADD CONSTRAINT gathered_events_record_id_fkey FOREIGN KEY (record_id) REFERENCES public.records(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.gathered_events
    ADD CONSTRAINT gathered_events_subscription_id_fkey FOREIGN KEY (subscription_id) REFERENCES public.subscriptions(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.monthly_spend
    ADD CONSTRAINT monthly_spend_tenant_fkey FOREIGN KEY (tenant) REFERENCES public.tenants(name);
ALTER TABLE ONLY public.record_errors
    ADD CONSTRAINT record_errors_record_id_fkey FOREIGN KEY (record_id) REFERENCES public.records(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.record_lists
    ADD CONSTRAINT record_lists_tenant_fkey FOREIGN KEY (tenant) REFERENCES public.tenants(name);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_tenant_fkey FOREIGN KEY (tenant) REFERENCES public.tenants(name);
ALTER TABLE ONLY public.scans
    ADD CONSTRAINT scans_tenant_fkey FOREIGN KEY (tenant) REFERENCES public.tenants(name);
ALTER TABLE ONLY public.source_orders
    ADD CONSTRAINT source_orders_tenant_fkey FOREIGN KEY (tenant) REFERENCES public.tenants(name);
ALTER TABLE ONLY public.subscriptions
    ADD CONSTRAINT subscriptions_tenant_fkey FOREIGN KEY (tenant) REFERENCES public.tenants(name);
ALTER TABLE ONLY public.suppressions
    ADD CONSTRAINT suppressions_tenant_fkey FOREIGN KEY (tenant) REFERENCES public.tenants(name);
