"""The `enrich` command as a user runs it."""

import csv
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import pytest

from enrich.money import parse_usd
from providers.sandbox.options import VENDORS
from store.redis import sweep_status
from tests.support.processes import list_process_tree, list_running
from tests.support.stack import EntityPicker, wait_until
from workers.cli.execution.demo import build_demo_environment
from workers.cli.execution.sandbox import parse_sandbox_options

pytestmark = pytest.mark.slow

ENRICH = Path(sys.executable).with_name("enrich")


@contextmanager
def start_command(env, *arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [ENRICH, *map(str, arguments)]
    with subprocess.Popen(command, env=os.environ | env, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def run_command(env, *arguments, stdin=""):
    with start_command(env, *arguments) as process:
        out, err = process.communicate(stdin, timeout=90)
    return process.returncode, out, err


def test_help_loads_nothing_heavy():
    code = "import sys, workers.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"pydantic", "celery", "sqlalchemy", "httpx", "redis"}.isdisjoint(loaded)


@pytest.mark.parametrize(
    "command",
    [
        "runs",
        "keys list",
        "export company",
        "changes company",
        "reviews export company",
        "segments list company",
        "ai-fields list",
    ],
)
def test_database_commands_import_no_broker_or_vendor_module(deployment, caller, command):
    env = deployment.env | {"PYTHONPROFILEIMPORTTIME": "1"}
    status, _, err = run_command(env, *command.split(), "--tenant", caller.tenant.name)
    imported = {line.rpartition("|")[2].strip() for line in err.splitlines()}
    assert (status, "psycopg" in imported) == (0, True)
    assert not imported & {"celery", "redis", "httpx", "providers.registry", "structlog", "rich.console"}


def test_bad_input_is_refused_before_anything_starts(tmp_path):
    status, out, err = run_command(
        {"ENRICH_HOME": str(tmp_path)}, "company", "a.example", "--max-cost", "lots"
    )
    assert (status, out, list(tmp_path.iterdir())) == (2, "", [])
    assert err.startswith("enrich: --max-cost: ")


def test_json_lines_are_the_routes_items_and_a_refused_key_is_explained(deployment, caller, picker, sandbox):
    sandbox.fault("explorium", "bad_key")
    rows = f"Website\n{picker.pick_company().domain}\ngmail.com\n"
    options = ("--tenant", caller.tenant.name, "--format", "jsonl")
    status, out, err = run_command(deployment.env, "company", "--file", "-", *options, stdin=rows)
    ((run_id,),) = caller.run_sql("SELECT id FROM runs WHERE tenant = :tenant")
    assert (status, [json.loads(line) for line in out.splitlines()]) == (0, caller.list_items(run_id))
    assert "explorium.match failed for 1 item: the vendor refused the key" in err
    assert "EXPLORIUM_API_KEY" in err
    assert run_command(deployment.env, "runs", "export", run_id, *options)[:2] == (0, out)


def test_a_cap_gives_status_3_and_every_row(deployment, caller, picker, tmp_path):
    domains, output = [company.domain for company in picker.pick_companies(8)], tmp_path / "out.csv"
    options = ("--tenant", caller.tenant.name, "--max-cost", "0.30", "--output", output)
    status, out, err = run_command(deployment.env, "company", *domains, *options)
    rows = list(csv.DictReader(output.read_text().splitlines()))
    assert (status, out, [row["input"] for row in rows]) == (3, "", domains)
    assert (rows[0]["enriched_state"], rows[-1]["enriched_name_state"]) == ("complete", "skipped")
    assert "higher --max-cost" in err


def test_ctrl_c_collects_the_call_in_flight_and_leaves_no_process(deploy, tmp_path):
    stopped = deploy(only=())
    sandbox, output = stopped.sandbox, tmp_path / "out.csv"
    output.write_text("earlier")
    sandbox.hold("explorium")
    with start_command(
        stopped.env, "company", EntityPicker(sandbox).pick_company().domain, "--output", output
    ) as process:
        sandbox.wait_for("explorium", held=1)
        processes = list_process_tree(process.pid)
        process.send_signal(signal.SIGINT)
        assert process.stderr.readline().startswith("Cancelled")
        sandbox.release()
        err = process.stderr.read()
        assert process.wait() == 130
    assert parse_usd(err.partition("Cost: $")[2].split()[0]) == sandbox.bill().micros > 0
    assert "uncertain" not in err
    assert output.read_text() == "earlier"
    assert "cancelled" in next(tmp_path.glob("out.run_*.csv")).read_text()
    assert (list_running(processes), sweep_status.get_last_sweep(stopped.runtime.redis)) == ([], None)


def test_a_worker_is_started_when_the_borrowed_fleet_has_gone(deploy):
    stopped = deploy(only=())
    company, caller = EntityPicker(stopped.sandbox).pick_company(), stopped.create_caller()
    with start_command(stopped.env, "company", company.domain, "--tenant", caller.tenant.name) as process:

        def has_submitted():
            sweep_status.record_sweep(stopped.runtime.redis, stopped.runtime.catalog.with_keys)
            return caller.run_sql("SELECT id FROM runs WHERE tenant = :tenant")

        wait_until(has_submitted)
        out, err = process.communicate(timeout=90)
    assert process.returncode == 0
    assert "Starting a worker" in err
    assert company.name in out


def remove_keys(env):
    return {name: value for name, value in env.items() if not name.endswith("_API_KEY")}


def test_a_commands_worker_passes_over_a_run_whose_keys_it_lacks_and_frees_its_hold(deploy):
    stopped = deploy(only=())
    (detached, own), caller = EntityPicker(stopped.sandbox).pick_companies(2), stopped.create_caller()
    run_id = caller.admit_run(stopped.runtime, [{"domain": detached.domain}])
    caller.run_sql("UPDATE batches SET month = date_trunc('month', now()), allowed = 500000")
    assert (
        run_command(remove_keys(stopped.env), "company", own.domain, "--tenant", caller.tenant.name)[0] == 0
    )
    schedule = "SELECT state <> 'done', stage, allowed FROM batches WHERE run_id = :id"
    assert caller.run_sql(schedule, id=run_id) == [(True, "run_waterfall", 0)]
    with stopped.run_fleet(grace_s=5):
        assert caller.wait(run_id)["counts"]["complete"] == 1


def test_a_run_on_a_borrowed_fleet_counts_on_that_fleets_keys(deployment, caller, picker):
    options = ("--tenant", caller.tenant.name, "--detach")
    _, out, _ = run_command(remove_keys(deployment.env), "company", picker.pick_company().domain, *options)
    [(keyed,)] = caller.run_sql("SELECT policy -> 'keyed' FROM runs WHERE id = :id", id=out.strip())
    assert keyed == list(deployment.runtime.catalog.get_order("company"))


def test_without_keys_the_variables_are_named(deploy):
    status, out, err = run_command(remove_keys(deploy(only=()).env), "people", "ada@tarn.example")
    assert (status, out) == (2, "")
    assert "HUNTER_API_KEY, FULLENRICH_API_KEY" in err


def test_a_key_works_until_it_is_revoked(deployment, caller):
    _, out, _ = run_command(deployment.env, "keys", "create", "--tenant", caller.tenant.name)
    caller.http.headers["Authorization"] = f"Bearer {out.strip()}"
    assert caller.http.get("/v1/runs/none").status_code == 404
    assert run_command(deployment.env, "keys", "revoke", out.strip())[0] == 0
    assert caller.http.get("/v1/runs/none").status_code == 401


def test_the_demo_agrees_with_the_sandboxs_bill_and_leaves_nothing(tmp_path):
    own = {"ENRICH_HOME": str(tmp_path / "mine"), "ENRICH_MAX_COST_USD": "0", "EXA_API_KEY": "mine"}
    status, out, err = run_command(own | {"TMPDIR": str(tmp_path)}, "demo")
    assert (status, list(tmp_path.iterdir())) == (0, []), err
    bills = [line.replace(";", "").split("$")[1:] for line in out.splitlines() if "own bill" in line]
    costs = [
        (parse_usd(ledger_cost.split()[0]), parse_usd(billed_cost.split()[0]))
        for ledger_cost, billed_cost in bills
    ]
    assert [(ledger_cost == billed_cost, ledger_cost > 0) for ledger_cost, billed_cost in costs] == [
        (True, True),
        (True, False),
    ] * 4


def test_the_demo_sees_none_of_the_users_servers():
    own = {"ENRICH_DATABASE_URL": "x", "enrich_redis_url": "x", "PGHOST": "x", "HTTP_PROXY": "x", "LANG": "C"}
    assert build_demo_environment(own, "home", {}).keys() & own.keys() == {"LANG"}


@pytest.mark.parametrize("vendor", VENDORS)
def test_a_sandbox_option_holds_for_the_vendor_named_or_for_all(vendor):
    options = parse_sandbox_options({}, ["0.5", "exa=1"], ["0.2"], ["exa=error_500:0.1"], limits=True)
    behaviour, is_exa = options.vendors[vendor], vendor == "exa"
    assert (options.get_coverage(vendor), behaviour.latency_s) == (1 if is_exa else 0.5, 0.2)
    assert [(fault.kind, fault.share) for fault in behaviour.faults] == [("error_500", 0.1)] * is_exa


def test_version_option_prints_the_installed_version():
    assert run_command({}, "--version") == (0, f"enrich {version('enrich-fleet')}\n", "")
