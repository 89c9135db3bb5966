"""What an operator does after a fault: retry, release, settle, reset, and read the metrics."""

import json

import httpx
import pytest

from enrich.money import parse_usd
from store.billing import ledger as call_counts
from tests.support.operations import invoke_cli, scrape_metrics
from tests.support.stack import build_domain_rows, wait_until


def post_retry(caller, run_id, key="", **body):
    return caller.http.post(f"/v1/runs/{run_id}/retry", json=body or None, headers={"Idempotency-Key": key})


def get_error(response):
    return response.status_code, response.json()["code"]


def test_a_retry_fetches_only_what_failed_and_keeps_the_refs(caller, picker, sandbox):
    done, one, other = picker.pick_companies(3, known_by={"explorium", "exa"})
    fields = ["industry", "founded_year"]
    caller.enrich_one({"domain": done.domain}, fields=fields)
    sandbox.fault("exa", "error_500")
    rows = [
        {"ref": "done", "domain": done.domain},
        {"ref": "one", "domain": one.domain},
        {"ref": "bad", "domain": "n/a"},
        {"ref": "has it", "domain": other.domain, "known": ["founded_year"]},
        {"ref": "twin", "domain": f"https://www.{one.domain}/"},
    ]
    first, items = caller.enrich(rows, fields=fields, max_cost_usd="3")
    assert items[1]["field_states"] == {"industry": "filled", "founded_year": "failed"}
    sandbox.clear_faults()

    started = post_retry(caller, first["id"], "once")
    assert started.status_code == 202
    run, again = caller.finish(started.json()["id"])
    assert (run["fields"], run["max_cost_usd"], run["cost_usd"]) == (["founded_year"], "3.00", "0.007")
    assert [(it["ref"], it["entity"], it["state"]) for it in again] == [
        (ref, items[1]["entity"], "complete") for ref in ("one", "twin")
    ]
    assert post_retry(caller, first["id"], "once").json()["id"] == run["id"]
    assert get_error(post_retry(caller, run["id"])) == (409, "nothing_to_retry")


def test_the_retry_command_goes_on_where_a_cap_stopped(deployment, caller, picker, sandbox):
    rows = [row | {"ref": str(at)} for at, row in enumerate(build_domain_rows(picker.pick_companies(3)))]
    rows[2]["known"] = ["description"]
    first, _ = caller.enrich(rows, max_cost_usd="0.10")
    options = ("--tenant", caller.tenant.name, "--max-cost", "1", "--format", "jsonl")
    result = invoke_cli(deployment.env, "retry", first["id"], *options)
    items = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.exit_code == 0
    assert [(it["ref"], it["field_states"]["description"]) for it in items] == [
        ("1", "filled"),
        ("2", "known"),
    ]
    assert sandbox.bill().bought_twice == []


def test_a_retry_is_refused_with_its_cause(deployment, caller, picker, sandbox):
    sandbox.hold("explorium")
    run_id = caller.start(build_domain_rows(picker.pick_companies(1)))
    reader = deployment.create_caller(["runs:read"], caller.tenant.name)
    assert get_error(post_retry(caller, run_id)) == (409, "run_not_ended")
    assert get_error(post_retry(caller, run_id, max_cost="1")) == (422, "invalid_request")
    assert get_error(post_retry(reader, run_id)) == (403, "missing_scope")
    assert get_error(post_retry(deployment.create_caller(), run_id)) == (404, "not_found")
    sandbox.release()
    caller.wait(run_id)


@pytest.fixture
def create_unknown_call(caller, picker, sandbox):
    """A run whose one Exa call was billed without a response, and that call's id."""
    sandbox.fault("exa", "reset", times=1)
    run, _ = caller.enrich(
        build_domain_rows(picker.pick_companies(1, known_by={"exa"})), fields=["founded_year"]
    )
    [(call_id,)] = caller.run_sql("SELECT id FROM calls WHERE tenant = :tenant AND state = 'unknown'")
    return run["id"], call_id


def test_a_released_call_is_sent_again_and_stays_uncertain(deployment, caller, sandbox, create_unknown_call):
    run_id, call_id = create_unknown_call
    partition = invoke_cli(
        deployment.env, "calls", "list", "--tenant", caller.tenant.name
    ).stdout.splitlines()
    assert [line.split()[:4] for line in partition[1:]] == [
        [str(call_id), "unknown", caller.tenant.name, run_id]
    ]
    assert caller.wait(post_retry(caller, run_id).json()["id"])["counts"]["complete"] == 0

    assert invoke_cli(deployment.env, "calls", "release").exit_code == 2
    assert invoke_cli(deployment.env, "calls", "release", call_id).exit_code == 0
    assert caller.wait(post_retry(caller, run_id).json()["id"])["counts"]["complete"] == 1
    assert (len(sandbox.requests("exa")), caller.get(run_id)["uncertain_usd"]) == (2, "0.007")
    assert "decided already" in str(invoke_cli(deployment.env, "calls", "release", call_id).exception)


@pytest.mark.parametrize(("decision", "cost"), [("--billed", "0.007"), ("--not-billed", "0.00")])
def test_a_settled_call_is_certain_everywhere(deployment, caller, create_unknown_call, decision, cost):
    run_id, call_id = create_unknown_call
    admin = deployment.create_caller(["operator"])
    before = scrape_metrics(admin)
    assert invoke_cli(deployment.env, "calls", "settle", call_id).exit_code == 2
    for _ in range(2):
        assert invoke_cli(deployment.env, "calls", "settle", decision, "--run", run_id).exit_code == 0
    run, after = caller.get(run_id), scrape_metrics(admin)
    assert (run["cost_usd"], run["uncertain_usd"]) == (cost, "0.00")
    assert caller.run_sql("SELECT allowed FROM monthly_spend WHERE tenant = :tenant") == [(parse_usd(cost),)]
    [(source,)] = caller.run_sql("SELECT source FROM calls WHERE id = :id", id=call_id)
    names = ("enrich_spend_usd_total", "enrich_uncertain_usd", "enrich_call_latency_seconds_count")
    assert [after[name, source] - before[name, source] for name in names] == pytest.approx(
        [float(cost), -0.007, 0]
    )


def test_an_open_breaker_is_shown_and_reset(deployment, caller, picker, sandbox):
    sandbox.fault("exa", "bad_key")
    caller.enrich(build_domain_rows(picker.pick_companies(5)), fields=["founded_year"])
    [(account, failure, *_)] = map(
        str.split, invoke_cli(deployment.env, "breakers", "list").stdout.splitlines()[1:]
    )
    assert (account.partition(":")[0], failure) == ("exa", "unauthorized")
    assert scrape_metrics(deployment.create_caller(["operator"]))["enrich_breaker_open", "exa"] == 1
    assert invoke_cli(deployment.env, "breakers", "reset", "exxa").exit_code == 2
    assert invoke_cli(deployment.env, "breakers", "reset", "exa").stderr == f"Closed {account}.\n"
    assert deployment.runtime.breaker.list_open() == []


def test_metrics_need_an_operator_or_an_admin_of_the_monitoring_tenant(deployment):
    keys = (["admin"], None), (["runs:read"], "monitoring"), (["admin"], "monitoring"), (["operator"], None)
    statuses = [deployment.create_caller(*key).http.get("/metrics").status_code for key in keys]
    assert statuses == [403, 403, 200, 200]
    assert httpx.get(f"{deployment.runtime.settings.api_url}/metrics", trust_env=False).status_code == 401


def test_metrics_equal_the_ledger_and_folding_changes_none(deployment, caller, picker):
    admin, db = deployment.create_caller(["admin"], "monitoring"), deployment.runtime.db
    caller.enrich(build_domain_rows([*picker.pick_companies(3), picker.pick_company(known_by=())]))
    wait_until(lambda: not caller.run_sql("SELECT FROM calls WHERE state = 'reserved'"))
    wait_until(lambda: scrape_metrics(admin)["enrich_last_sweep_timestamp_seconds",])
    before = scrape_metrics(admin)
    db.transact(call_counts.compact_call_counts)
    after = scrape_metrics(admin)
    of_calls = [key for key in before if key[0].startswith(("enrich_call", "enrich_spend"))]
    assert [after[key] for key in of_calls] == pytest.approx([before[key] for key in of_calls], abs=0.002)
    assert (
        caller.run_sql("SELECT FROM call_counts GROUP BY source, outcome, latency_log2 HAVING count(*) > 1")
        == []
    )

    ledger = """
        SELECT source, count(*), coalesce(sum(cost) FILTER (WHERE state = 'settled'), 0),
               count(*) FILTER (WHERE latency_s <= 0.5 AND outcome = 'answered')
        FROM calls GROUP BY source
    """
    for source, calls, billed, quick in caller.run_sql(ledger):
        counted = [n for key, n in after.items() if key[0] == "enrich_calls_total" and key[2] == source]
        assert (sum(counted), round(after["enrich_spend_usd_total", source] * 1e6)) == (calls, billed)
        assert after["enrich_call_latency_seconds_bucket", "+Inf", source] <= calls
        assert after["enrich_call_latency_seconds_bucket", "0.5", source] > 0 or not quick
    assert after["enrich_calls_total", "no_match", "explorium.match"] >= 1
    assert (after["enrich_redis_up",], after["enrich_workers", "enrich.backfill"] > 0) == (1, True)
    assert caller.tenant.name not in admin.http.get("/metrics").text


def test_info_names_the_running_fleet_whatever_this_shell_says(deployment, tmp_path):
    settings, env = deployment.runtime.settings, deployment.env
    urls = {name: getattr(settings, name) for name in ("api_url", "database_url", "redis_url")}
    same_home = {"ENRICH_HOME": env["ENRICH_HOME"], "ENRICH_PORT": "1"}
    other_machine = env | {"ENRICH_HOME": str(tmp_path), "ENRICH_PORT": "1", "ENRICH_PUBLIC_URL": ""}
    wait_until(lambda: invoke_cli(other_machine, "info").exit_code == 0)
    for shell in (same_home, other_machine):
        assert json.loads(invoke_cli(shell, "info").stdout).items() >= urls.items()

    (tmp_path / "fleets").mkdir()
    (tmp_path / "fleets" / "killed.json").write_text("{}")
    assert "enrich up" in str(invoke_cli({"ENRICH_HOME": str(tmp_path)}, "info").exception)
    assert list((tmp_path / "fleets").iterdir()) == []
