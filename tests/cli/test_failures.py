"""What the `enrich` command does when its terminal closes, when it is killed, and when every lookup fails."""

import csv
import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from enrich.money import parse_usd
from tests.support.operations import invoke_cli
from tests.support.processes import list_process_tree, list_running
from tests.support.stack import COMPANY_VENDORS, EntityPicker, wait_until

pytestmark = pytest.mark.slow

ENRICH = Path(sys.executable).with_name("enrich")


def start_command(env, *arguments, **options):
    return subprocess.Popen([ENRICH, *map(str, arguments)], env=os.environ | env, text=True, **options)


@pytest.mark.parametrize("has_sighup", [True, False])
def test_the_output_is_written_after_the_terminal_closes(
    deployment, caller, picker, sandbox, tmp_path, has_sighup
):
    finished, held = picker.pick_companies(2)
    caller.enrich_one({"domain": finished.domain})
    sandbox.hold("explorium")
    output, (master, slave) = tmp_path / "out.csv", pty.openpty()
    arguments = ("company", finished.domain, held.domain, "--tenant", caller.tenant.name, "-o", output)
    with start_command(deployment.env, *arguments, stdin=slave, stdout=slave, stderr=slave) as process:
        os.close(slave)
        sandbox.wait_for("explorium", held=1)
        os.close(master)
        if has_sighup:
            process.send_signal(signal.SIGHUP)
            wait_until(
                lambda: caller.run_sql("SELECT FROM runs WHERE tenant = :tenant AND state = 'cancelled'")
            )
        sandbox.release()
        assert process.wait(60) == (129 if has_sighup else 0)
    rows = list(csv.DictReader(output.read_text().splitlines()))
    assert [row["enriched_name"] for row in rows] == [finished.name, "" if has_sighup else held.name]


def test_the_exit_status_is_1_if_every_lookup_fails(deployment, caller, picker, sandbox, tmp_path):
    for vendor in COMPANY_VENDORS:
        sandbox.fault(vendor, "bad_key")
    arguments = (
        "company",
        picker.pick_company().domain,
        "--tenant",
        caller.tenant.name,
        "-o",
        tmp_path / "out.csv",
    )
    with start_command(deployment.env, *arguments, stderr=subprocess.PIPE) as process:
        assert "Every lookup failed." in process.stderr.read()
    assert process.returncode == 1
    assert "unresolved" in (tmp_path / "out.csv").read_text()


def test_a_repeated_command_resumes_only_an_open_run_with_the_same_list_and_cap(
    deployment, caller, picker, sandbox
):
    first, second = picker.pick_companies(2)

    def detach(company, cap):
        options = ("--tenant", caller.tenant.name, "--detach", "--max-cost", cap)
        return invoke_cli(deployment.env, "company", company.domain, *options)

    sandbox.hold("explorium")
    run_id = detach(first, "5").stdout.strip()
    assert detach(first, "5.00").stdout.strip() == run_id
    refused = detach(first, "1")
    assert (refused.exit_code, run_id in str(refused.exception)) == (2, True)
    assert detach(second, "5").stdout.strip() not in (run_id, "")
    sandbox.release()
    caller.wait(run_id)
    assert detach(first, "5").stdout.strip() not in (run_id, "")


def test_a_killed_command_is_resumed_under_one_cap_and_names_other_open_runs(deploy):
    stopped = deploy(only=())
    sandbox, caller = stopped.sandbox, stopped.create_caller()
    domains = [company.domain for company in EntityPicker(sandbox).pick_companies(30)]
    arguments = ("company", *domains, "--tenant", caller.tenant.name, "--max-cost", "0.50")
    sandbox.hold("explorium")
    with start_command(stopped.env, *arguments) as process:
        sandbox.wait_for("explorium", held=1)
        processes = list_process_tree(process.pid)
        process.kill()
    sandbox.release()
    wait_until(lambda: not list_running(processes))
    [(run_id,)] = caller.run_sql("SELECT id FROM runs WHERE tenant = :tenant")
    other_id = stopped.create_caller().admit_run(stopped.runtime, [{"domain": domains[0]}], max_cost_usd="0")
    with start_command(stopped.env, *arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        out, err = process.communicate(timeout=150)
    assert (process.returncode, f"Resuming {run_id}" in err) == (3, True), err
    assert f"also continues the open run {other_id}" in err
    assert caller.run_sql("SELECT id FROM runs WHERE tenant = :tenant") == [(run_id,)]
    assert 0 < sandbox.bill().micros <= parse_usd(out.partition("Cost: $")[2].split()[0]) <= 500_000


def test_a_dry_run_creates_no_tenant(deployment, caller, picker):
    name = f"{caller.tenant.name}-new"
    options = ("--dry-run", "--tenant", name, "--format", "jsonl")
    result = invoke_cli(deployment.env, "company", picker.pick_company().domain, *options)
    assert json.loads(result.stdout)["rows"]["to_look_up"] == 1
    assert caller.run_sql("SELECT FROM tenants WHERE name = :name", name=name) == []


def test_the_entity_command_takes_every_input_form_of_the_people_command(deployment, caller, picker):
    first, second, third = picker.pick_people(3)
    inputs = [first.work_email, second.linkedin_url, f"{third.full_name} at {third.employer_domain}"]
    options = ("--tenant", caller.tenant.name)
    result = invoke_cli(
        deployment.env, "people", *inputs, *options, "--fields", "work_email", "--format", "jsonl"
    )
    expected = [json.loads(line)["entity"] for line in result.stdout.splitlines()]
    assert [
        json.loads(invoke_cli(deployment.env, "entity", it, *options).stdout)["entity"] for it in inputs
    ] == expected
