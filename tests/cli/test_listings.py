"""The commands that list and change tenants, runs, records, scans and subscriptions."""

import json

import pytest

from tests.support.operations import invoke_cli

pytestmark = pytest.mark.slow


@pytest.fixture
def run_command(deployment, caller):
    def run_for_tenant(*arguments):
        result = invoke_cli(deployment.env, *arguments, "--tenant", caller.tenant.name)
        assert result.exit_code == 0, (result.stderr, result.exception)
        return result.stdout

    return run_for_tenant


def test_runs_keys_and_tenants_are_listed(deployment, caller, picker, run_command):
    run, _ = caller.enrich([{"domain": picker.pick_company().domain}])
    [row] = run_command("runs", "list").splitlines()[1:]
    assert row.split()[3:] == ["company", "completed", "1", f"${run['cost_usd']}"]
    assert f"Cost: ${run['cost_usd']} " in run_command("runs", "show", run["id"])
    assert run_command("runs", "cancel", run["id"]) == f"{run['id']} completed: 1 complete.\n"
    assert caller.key[:14] in run_command("keys", "list")
    invoke_cli(deployment.env, "tenants", "set", caller.tenant.name, "--monthly-cap", "7")
    rows = map(str.split, invoke_cli(deployment.env, "tenants", "list").stdout.splitlines())
    assert [caller.tenant.name, "$7.00", f"${run['cost_usd']}"] in rows


def test_records_are_added_listed_and_deleted(run_command):
    run_command("records", "add", "company", "tarn.example", "--ref", "first")
    assert run_command("records", "list", "company").splitlines()[1].split()[:2] == ["first", "new"]
    run_command("records", "delete", "company", "first")
    assert json.loads(run_command("records", "list", "company", "--format", "jsonl"))["state"] == "deleted"


def test_a_scan_and_a_subscription_keep_the_options_that_are_not_given(caller, run_command):
    run_command("scans", "set", "company", "--budget", "3", "--cron", "0 0 1 1 *")
    run_command("scans", "set", "company", "--size", "5")
    [scan] = caller.http.get("/v1/scans").json()["scans"]
    assert (scan["monthly_budget_usd"], scan["cron"], scan["size"]) == ("3", "0 0 1 1 *", 5)
    subscribe = ("events", "subscribe", "company", "leads")
    run_command(*subscribe, "--budget", "2", "--type", "lead.*", "--map", "domain=data.site")
    run_command(*subscribe, "--budget", "4")
    assert run_command("events", "subscriptions").splitlines()[1].split()[2:7] == [
        *("lead.*", "domain=data.site", "$0.00", "of", "$4")
    ]
