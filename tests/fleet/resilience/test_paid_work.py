"""A vendor's outage fails no row of a backfill, and an outage of Postgres or a shutdown loses no result."""

import os
import signal
import time
from contextlib import closing

import pytest

from enrich.money import parse_usd
from store.runs.batches import LEASE_S
from tests.fleet.resilience.test_outages import TcpProxy
from tests.fleet.resilience.test_remote_workers import start_remote_process
from tests.support.operations import invoke_cli
from tests.support.stack import EntityPicker, build_domain_rows, list_outcomes, wait_until

pytestmark = pytest.mark.slow

EXA_ONLY = {"fields": ["founded_year"], "order": ["exa.firmographics"]}
POSTGRES_OUTAGE_S = float(os.environ.get("TEST_POSTGRES_OUTAGE_S", 2 * LEASE_S + 5))
"""Longer than the lease, and than the retries of the task's other statements after it."""


def test_a_backfill_waits_for_a_vendor_and_an_interactive_run_does_not(deploy):
    own_deployment = deploy(ENRICH_OUTAGE_WAIT_S="900")
    facts = {"known_by": {"exa"}, "gaps": set(), "quirk": None, "site": "none"}
    caller, rows = (
        own_deployment.create_caller(),
        build_domain_rows(own_deployment.sandbox.set_company(index, **facts) for index in range(801)),
    )
    own_deployment.sandbox.fault("exa", "error_503", after=120)
    run_id = caller.start(rows[1:], **EXA_ONLY)
    wait_until(own_deployment.runtime.breaker.list_open)
    expected = {"reason": "outage", "source": "exa.firmographics"}
    wait_until(
        lambda: (run := caller.get(run_id))["state"] == "waiting" and expected in run.get("waiting_for", ())
    )
    assert list_outcomes(caller.enrich_one(rows[0], **EXA_ONLY)) == [("exa.firmographics", "unavailable")]

    own_deployment.sandbox.clear_faults()
    wait_until(lambda: caller.get(run_id, wait=10)["state"] == "completed", timeout_s=120)
    run, bill = caller.get(run_id), own_deployment.sandbox.bill()
    assert (run["counts"]["complete"], run.get("waiting_for", [])) == (800, [])
    assert (parse_usd(run["cost_usd"]), bill.micros, bill.bought_twice) == (800 * 7000, 800 * 7000, [])


@pytest.mark.parametrize(("fault", "outage_wait_s"), [("error_503", "2"), ("bad_key", "900")])
def test_a_backfill_uses_the_next_source_after_the_timeout_or_a_refused_key(deploy, fault, outage_wait_s):
    own_deployment = deploy(ENRICH_OUTAGE_WAIT_S=outage_wait_s)
    own_deployment.sandbox.fault("exa", fault)
    rows = build_domain_rows(EntityPicker(own_deployment.sandbox).pick_companies(101))
    run, items = own_deployment.create_caller().enrich(rows, fields=["founded_year"])
    assert run["counts"]["complete"] == 101
    assert {item["sources"]["founded_year"] for item in items} == {"hunter.company"}


def test_one_lookup_that_always_gets_500_opens_no_breaker_and_the_command_reports_the_wait(deploy):
    own_deployment = deploy(ENRICH_OUTAGE_WAIT_S="900")
    own_deployment.sandbox.fault("exa", "error_500")
    domains = [EntityPicker(own_deployment.sandbox).pick_company().domain] * 101
    result = invoke_cli(own_deployment.env, "company", *domains, "--fields", "founded_year")
    assert (result.exit_code, own_deployment.runtime.breaker.list_open()) == (0, [])
    assert result.stderr.count("exa.firmographics is failing") == 1
    assert (len(own_deployment.sandbox.requests("exa")), len(own_deployment.sandbox.requests("hunter"))) == (
        6,
        1,
    )


def test_a_few_bulk_requests_that_get_500_open_the_breaker_and_fail_no_row(deploy):
    own_deployment = deploy(ENRICH_OUTAGE_WAIT_S="900")
    sandbox, caller = own_deployment.sandbox, own_deployment.create_caller()
    facts = {"known_by": {"explorium"}, "gaps": set(), "quirk": None}
    rows = build_domain_rows(sandbox.set_company(index, **facts) for index in range(101))
    sandbox.fault("explorium", "error_500")
    run_id = caller.start(rows, fields=["name"], order=["explorium.match", "explorium.firmographics"])
    wait_until(own_deployment.runtime.breaker.list_open)
    sandbox.clear_faults()
    wait_until(lambda: caller.get(run_id, wait=10)["state"] == "completed", timeout_s=120)
    assert caller.get(run_id)["counts"]["complete"] == 101


def test_a_worker_keeps_paid_results_while_postgres_is_down(deploy):
    own_deployment = deploy(only=("web",))
    caller, rows = (
        own_deployment.create_caller(),
        build_domain_rows(EntityPicker(own_deployment.sandbox).pick_companies(300)),
    )
    with closing(TcpProxy(own_deployment.env["ENRICH_DATABASE_URL"])) as postgres:
        own_deployment.env["ENRICH_DATABASE_URL"] = postgres.url
        with own_deployment.run_fleet(("worker", "beat")):
            own_deployment.sandbox.hold("exa")
            run_id = caller.start(rows, **EXA_ONLY)
            own_deployment.sandbox.wait_for("exa", held=300)
            postgres.close()
            own_deployment.sandbox.release()
            time.sleep(POSTGRES_OUTAGE_S)
            assert caller.run_sql("SELECT state, count(*) FROM calls GROUP BY 1") == [("reserved", 300)]
            postgres.start_listening()
            run = caller.wait(run_id)
    assert (run["counts"]["complete"], run["uncertain_usd"]) == (300, "0.00")
    assert (parse_usd(run["cost_usd"]), len(own_deployment.sandbox.requests("exa"))) == (
        own_deployment.sandbox.bill().micros,
        300,
    )


@pytest.mark.parametrize("send_signal", [os.kill, os.killpg])
def test_a_worker_sends_no_new_call_after_sigterm(deploy, send_signal):
    own_deployment = deploy(only=("web",))
    caller, rows = (
        own_deployment.create_caller(),
        build_domain_rows(EntityPicker(own_deployment.sandbox).pick_companies(5)),
    )
    own_deployment.sandbox.hold("exa")
    with start_remote_process(own_deployment, "worker") as worker:
        caller.start(rows)
        own_deployment.sandbox.wait_for("exa", held=5)
        [(call_count,)] = caller.run_sql("SELECT count(*) FROM calls")
        send_signal(worker.pid, signal.SIGTERM)
        wait_until(lambda: "Warm shutdown" in own_deployment.log.with_suffix(".worker").read_text())
        own_deployment.sandbox.release()
        assert worker.wait(60) == 0
    assert caller.run_sql("SELECT state, count(*) FROM calls GROUP BY 1") == [("settled", call_count)]
    assert caller.run_sql("SELECT state FROM batches WHERE state = 'done'") == []
