"""Rows for people, and the checks that their tests share."""

from contextlib import closing, contextmanager
from unittest.mock import ANY

from enrich.contract import ENDED
from enrich.money import parse_usd
from tasks import queues
from tasks.maintenance.sweeper import run_sweep
from tests.support.deployment import Deployment
from tests.support.stack import wait_until

EMAIL_PRICE = 58_000
PROFILE_PRICE = 4_900
STANDARD = {"subject": "people", "preset": "standard"}
EMAIL_ONLY = {"subject": "people", "fields": ["work_email"]}


@contextmanager
def start_unswept_deployment(servers, sandbox_server, home, env):
    """One worker process and no beat: nothing is polled or swept unless the test triggers it."""
    env = {"ENRICH_WORKER_PROCESSES": "1", "ENRICH_RESERVED_PROCESSES": "0", **env}
    with closing(Deployment(servers, sandbox_server.account(), home, env)) as deployment:
        deployment.start(("web", "worker"))
        yield deployment


def get_job(caller):
    [row] = caller.run_sql("SELECT * FROM provider_jobs WHERE tenant = :tenant")
    return row


def sweep_until_ended(caller, run_id):
    def has_ended():
        run_sweep.apply_async(queue=queues.MAINTENANCE)
        return caller.get(run_id, wait=0.1)["state"] in ENDED

    wait_until(has_ended)


def build_email_row(person):
    return {"email": person.work_email}


def build_linkedin_row(person):
    return {"linkedin_url": person.linkedin_url}


def build_name_row(person):
    return {"full_name": person.full_name, "company_domain": person.employer_domain}


def list_submits(sandbox):
    return sandbox.requests("fullenrich", "submit")


def build_expected_email(person):
    """The `work_email` value for FullEnrich's result about `person`."""
    if (value := person.values["work_email"]) is None:
        return None
    decision = {"deliverability": "deliverable" if person.has_usable_email else "risky"}
    risk = {} if person.has_usable_email else {"risk": "catch_all"}
    return value | decision | risk | {"verified_by": "fullenrich.email", "verified_at": ANY}


def get_email_state(item):
    """The state of an item's work email, and its reason."""
    return item["field_states"]["work_email"], item["reasons"].get("work_email")


def start_waiting_run(caller, rows, **options):
    run_id = caller.start(rows, **STANDARD, **options)
    wait_until(lambda: caller.get(run_id)["state"] == "waiting")
    return run_id


def assert_ledger_equals_bill(caller, sandbox, *run_ids):
    runs = [caller.get(run_id) for run_id in run_ids]
    [(in_calls,)] = caller.run_sql("SELECT coalesce(sum(cost), 0) FROM calls WHERE tenant = :tenant")
    assert sum(parse_usd(run["cost_usd"]) for run in runs) == in_calls == sandbox.bill().micros
    assert {run["uncertain_usd"] for run in runs} == {"0.00"}


def assert_charged_once(caller, sandbox, people, *run_ids):
    """One submit, one charge for each of these people's emails, and the same total in the ledger."""
    assert len(list_submits(sandbox)) == 1
    charged = [charge.entity for charge in sandbox.bill("fullenrich").charges]
    assert sorted(charged) == sorted(person.key for person in people)
    assert_ledger_equals_bill(caller, sandbox, *run_ids)


def assert_filled_once(caller, sandbox, people, run_id):
    run, items = caller.finish(run_id)
    assert (run["state"], run["counts"]["complete"]) == ("completed", len(people))
    assert [item["values"]["work_email"] for item in items] == [build_expected_email(it) for it in people]
    assert {get_email_state(item) for item in items} == {("filled", None)}
    assert_charged_once(caller, sandbox, people, run_id)
