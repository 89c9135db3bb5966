"""`enrich doctor` on healthy and broken deployments."""

from enrich.subjects import COMPANY
from store import tenants
from store.redis import worker_registry
from store.tracking.records import RecordPartition
from tasks.tracking import subscriptions
from tests.support.operations import invoke_cli, run_doctor
from tests.support.stack import wait_until
from workers.local.ports import find_free_port
from workers.metrics import FleetMetrics


def test_a_healthy_fleet_has_no_fault_and_the_checks_cost_nothing(deployment, sandbox):
    wait_until(lambda: run_doctor(deployment.env)[0] == 0)
    result = invoke_cli(deployment.env, "doctor")
    assert (result.exit_code, sandbox.bill().micros) == (0, 0)
    assert "The key works" in result.stdout
    assert sandbox.key not in result.stdout


def test_each_trouble_is_named_with_its_remedy(deploy, tmp_path):
    own_deployment = deploy(only=())
    caller, sandbox = own_deployment.create_caller(), own_deployment.sandbox
    run_id = caller.admit_run(
        own_deployment.runtime, [{"domain": "a.example"}], callback_url="http://127.0.0.1/hook"
    )
    ended = caller.admit_run(
        own_deployment.runtime, [{"domain": "n/a"}], callback_url="http://127.0.0.1/hook"
    )
    caller.run_sql("UPDATE batches SET changed_at = now() - interval '10 minutes', month = current_date")
    caller.run_sql("UPDATE deliveries SET state = 'abandoned', last_error = 'blocked_address', due_at = NULL")
    caller.run_sql(
        "INSERT INTO monthly_spend VALUES (:tenant, date_trunc('month', now() AT TIME ZONE 'UTC'), 950000)"
    )
    caller.run_sql(
        """INSERT INTO calls (tenant, run_id, position, batch_id, generation, source, answer_key, state, cost,
                              sent_at)
           VALUES (:tenant, :run, 0, 1, 1, 'exa.resolve', 'k', 'unknown', 7, now())""",
        run=run_id,
    )
    own_deployment.runtime.db.transact(tenants.set_monthly_cap, caller.tenant.name, 1_000_000)
    own_deployment.runtime.breaker.record_outcomes("exa:1", ["unauthorized"] * 10)
    for name, sources in (("a@one", ["exa.resolve", "hunter.company"]), ("b@two", ["exa.resolve"])):
        worker_registry.register_worker(
            own_deployment.runtime.redis, worker_registry.Worker(name, ["enrich"], sources, "", "")
        )
    own_deployment.celery.send_task("company.enrich", queue="enrich", priority=5)
    own_deployment.runtime.redis.lpush("enrich.inbox", "{}")
    options = {"monthly_budget_usd": 1, "types": ["*"], "mapping": {"domain": "data.site"}}
    partition = RecordPartition(caller.tenant.name, COMPANY)
    own_deployment.runtime.db.transact(subscriptions.save_subscription, partition, "leads", options)
    caller.run_sql(
        "UPDATE subscriptions SET resumes_at = now() + interval '1 hour', last_refusal = 'no money'"
    )
    sandbox.configure("fullenrich", credits=0)
    (tmp_path / "file").touch()

    status, problems = run_doctor(
        own_deployment.env | {"HUNTER_API_KEY": "wrong", "ENRICH_MEDIA_URL": f"{tmp_path}/file"}
    )
    expected = {
        "workers": ["fault", "enrich.backfill: workers 0", "b@two skips hunter.company"],
        "sweeper": ["fault", "beat"],
        "backlog": ["fault", "interactive"],
        "media": ["fault", "ENRICH_MEDIA_URL"],
        "hunter": ["fault", "HUNTER_API_KEY"],
        "fullenrich": ["fault", "Buy credits"],
        "explorium": ["warning", "No worker has its key"],
        "parallel": ["warning", "No worker has its key"],
        "breakers": ["fault", "enrich breakers reset exa"],
        "calls": ["warning", "exa.resolve: 1", "enrich calls list"],
        "callbacks": ["warning", ended, "ENRICH_OUTBOUND_ALLOW"],
        "caps": ["warning", "$0.95 of $1.00"],
        "events": ["warning", "subscription leads", "no money", "messages waiting 1.", "`events` line"],
    }
    assert (status, problems.keys()) == (1, expected.keys())
    for topic, words in expected.items():
        assert all(word in problems[topic] for word in words), problems[topic]

    depths = next(
        it for it in FleetMetrics(own_deployment.runtime).collect() if it.name == "enrich_queue_depth"
    )
    assert {it.labels["queue"]: it.value for it in depths.samples}["enrich.inbox"] == 1
    own_deployment.runtime.redis.delete("enrich.inbox")
    assert "enrich: workers 2, messages waiting 1." in invoke_cli(own_deployment.env, "doctor").stdout

    caller.run_sql("UPDATE enrich_schema_version SET version_num = '0001'")
    assert "enrich migrate" in run_doctor(own_deployment.env)[1]["schema"]


def test_a_collapsed_hit_rate_is_reported(deploy):
    own_deployment = deploy(only=())
    caller = own_deployment.create_caller()

    def record_lookups(source, lookup_count, outcome, detail=None):
        insert = """
            INSERT INTO calls (tenant, run_id, position, batch_id, generation, source, answer_key, cost,
                               sent_at)
            SELECT :tenant, 'run', 0, 1, 1, :source, 'k', 0, now() FROM generate_series(1, :lookup_count)
        """
        caller.run_sql(insert, source=source, lookup_count=lookup_count)
        settle = """
            UPDATE calls SET state = 'settled', outcome = :outcome, detail = :detail WHERE state = 'reserved'
        """
        caller.run_sql(settle, outcome=outcome, detail=detail)

    for source in ("exa.resolve", "hunter.company"):
        record_lookups(source, 20, "no_match")
        record_lookups(source, 85, "answered")
    record_lookups("exa.resolve", 45, "no_match")
    record_lookups("exa.resolve", 50, "unknown", "malformed_reply")
    record_lookups("hunter.company", 100, "unavailable")

    waterfall_result = run_doctor(own_deployment.env)[1]["hit rates"]
    assert "exa.resolve: 5 hits in its last 100 lookups, against 80% before." in waterfall_result
    assert "hunter" not in waterfall_result
    metrics = {
        (sample.name, sample.labels.get("source")): sample.value
        for family in FleetMetrics(own_deployment.runtime).collect()
        for sample in family.samples
    }
    assert [metrics["enrich_hit_rate", source] for source in ("exa.resolve", "hunter.company")] == [
        0.05,
        0.85,
    ]
    assert [metrics["enrich_hit_rate_collapsed", source] for source in ("exa.resolve", "hunter.company")] == [
        1,
        0,
    ]


def test_it_reports_on_the_rest_when_the_servers_are_down(deployment):
    closed = f"u:s3cret@127.0.0.1:{find_free_port()}"
    down = {"ENRICH_DATABASE_URL": f"postgresql://{closed}/x", "ENRICH_REDIS_URL": f"redis://{closed}/0"}
    status, problems = run_doctor(deployment.env | down | {"HUNTER_API_KEY": "wrong"})
    assert (status, problems.keys()) == (1, {"postgres", "redis", "hunter"})
    assert "s3cret" not in str(problems)


def test_a_bad_setting_is_a_finding():
    status, problems = run_doctor({"ENRICH_PORT": "http"})
    assert status == 1
    assert "ENRICH_PORT" in problems["settings"]
