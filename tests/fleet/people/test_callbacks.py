"""A work email survives every order of events. No poll or sweep helps, unless a test asks for it."""

import json
import os
import signal
from contextlib import contextmanager

import psutil
import pytest

from enrich.money import parse_usd
from providers.sandbox.vendors.fullenrich_webhooks import sign_body
from tasks import queues
from tasks.maintenance.sweeper import run_sweep
from tests.support.people import (
    EMAIL_PRICE,
    STANDARD,
    assert_charged_once,
    assert_filled_once,
    assert_ledger_equals_bill,
    build_expected_email,
    build_linkedin_row,
    get_email_state,
    get_job,
    list_submits,
    start_unswept_deployment,
    start_waiting_run,
    sweep_until_ended,
)
from tests.support.stack import build_domain_rows, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def unswept(shared_servers, sandbox_server, tmp_path_factory):
    home, rarely = tmp_path_factory.mktemp("home"), {"ENRICH_FULLENRICH__POLL_INTERVAL_S": "3600"}
    with start_unswept_deployment(shared_servers, sandbox_server, home, rarely) as it:
        yield it


@pytest.fixture
def deployment(unswept):
    unswept.set_as_current()
    yield unswept
    unswept.sandbox.reset()


@pytest.fixture
def people(picker):
    return picker.pick_people(3)


@pytest.fixture
def build_rows(people):
    return [build_linkedin_row(person) for person in people]


def list_callback_statuses(sandbox, count):
    sandbox.wait_for("fullenrich", callbacks=count)
    return [callback.status for callback in sandbox.callbacks()]


def list_stored_entities(caller):
    return caller.run_sql("SELECT id, record FROM entities WHERE tenant = :tenant ORDER BY id")


@contextmanager
def fail_once(caller, table, condition):
    """The first write to `table` that meets the condition raises. A sequence outlives the rollback."""
    caller.run_sql(f"""
        CREATE SEQUENCE writes;
        CREATE FUNCTION fail_once() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN IF nextval('writes') = 1 THEN RAISE 'the write failed'; END IF; RETURN NEW; END $$;
        CREATE TRIGGER fail_once BEFORE UPDATE ON {table}
            FOR EACH ROW WHEN ({condition}) EXECUTE FUNCTION fail_once()
    """)
    try:
        yield
        assert caller.run_sql("SELECT last_value > 1 FROM writes") == [(True,)]
    finally:
        caller.run_sql("DROP FUNCTION fail_once CASCADE; DROP SEQUENCE writes")


def start_and_kill_after_the_submit(deployment, caller, build_rows):
    sandbox = deployment.sandbox
    sandbox.hold("fullenrich", "jobs")
    sandbox.hold("fullenrich", endpoint="submit")
    run_id = caller.start(build_rows, **STANDARD)
    sandbox.wait_for("fullenrich", held=2)
    family = psutil.Process(deployment.fleet.pids["worker"]).children(recursive=True)
    [child] = [process for process in family if not process.children()]
    os.kill(child.pid, signal.SIGKILL)
    wait_until(lambda: not child.is_running())
    assert (get_job(caller).state, get_job(caller).vendor_job_id) == ("submitting", None)
    caller.run_sql("UPDATE batches SET due_at = now() WHERE tenant = :tenant")
    run_sweep.apply_async(queue=queues.MAINTENANCE)
    wait_until(lambda: caller.get(run_id)["state"] == "waiting")
    return run_id


@pytest.mark.parametrize(("mode", "count"), [("normal", 1), ("twice", 2), ("stale_after", 2)])
def test_a_callback_wakes_the_run_and_a_second_changes_nothing(
    caller, sandbox, people, build_rows, mode, count
):
    sandbox.configure("fullenrich", callbacks=mode)
    sandbox.hold("fullenrich", "jobs")
    run_id = start_waiting_run(caller, build_rows)
    sandbox.release()
    assert list_callback_statuses(sandbox, count) == [200] * count
    assert_filled_once(caller, sandbox, people, run_id)
    assert (get_job(caller).state, get_job(caller).calls, sandbox.requests("fullenrich", "result")) == (
        "ended",
        None,
        [],
    )


def test_a_callback_before_the_submits_response(caller, sandbox, people, build_rows):
    sandbox.configure("fullenrich", callbacks="early")
    assert_filled_once(caller, sandbox, people, caller.start(build_rows, **STANDARD))
    assert get_job(caller).vendor_job_id == sandbox.callbacks()[0].batch_id


def test_a_callback_between_the_submit_and_the_wait(caller, sandbox, people, build_rows):
    # Avatars are copied after the batch has decided to wait, and before it is suspended.
    sandbox.hold("media")
    sandbox.hold("fullenrich", "jobs")
    run_id = caller.start(build_rows, **STANDARD)
    sandbox.wait_for("media", held=1)
    assert get_job(caller).state == "submitted"
    sandbox.release("fullenrich")
    assert (list_callback_statuses(sandbox, 1), caller.get(run_id)["state"]) == ([200], "running")
    sandbox.release()
    assert_filled_once(caller, sandbox, people, run_id)


def test_callbacks_of_two_jobs_in_the_other_order(caller, picker, sandbox):
    slow, quick = picker.pick_people(2)
    sandbox.configure("fullenrich", callbacks="never")
    first = start_waiting_run(caller, [build_linkedin_row(slow)])
    token, batch_id = get_job(caller).token, get_job(caller).vendor_job_id
    sandbox.configure("fullenrich", callbacks="normal")
    second, [item] = caller.enrich([build_linkedin_row(quick)], **STANDARD)
    assert (item["values"]["work_email"], caller.get(first)["state"]) == (
        build_expected_email(quick),
        "waiting",
    )
    assert post_callback(caller, token, build_result(token, batch_id, slow), sandbox.key) == 200
    assert caller.finish(first)[1][0]["values"]["work_email"] == build_expected_email(slow)
    assert len(list_submits(sandbox)) == len(sandbox.bill("fullenrich").charges) == 2
    assert_ledger_equals_bill(caller, sandbox, first, second["id"])


def test_a_callback_that_never_comes_is_made_up_for_by_a_poll(caller, sandbox, people, build_rows):
    sandbox.configure("fullenrich", callbacks="never")
    run_id = start_waiting_run(caller, build_rows)
    caller.run_sql("UPDATE provider_jobs SET poll_at = now() WHERE tenant = :tenant")
    run_sweep.apply_async(queue=queues.MAINTENANCE)
    assert_filled_once(caller, sandbox, people, run_id)
    assert (len(sandbox.requests("fullenrich", "result")), sandbox.callbacks()) == (1, [])


@pytest.mark.parametrize("fault", ["reset", "malformed_200"])
def test_a_submit_whose_response_is_lost_waits_for_its_callback(caller, sandbox, people, build_rows, fault):
    sandbox.fault("fullenrich", fault, endpoint="submit")
    sandbox.hold("fullenrich", "jobs")
    run_id = start_waiting_run(caller, build_rows)
    assert get_job(caller).vendor_job_id is None
    sandbox.release()
    assert_filled_once(caller, sandbox, people, run_id)


def test_the_token_recovers_a_job_whose_worker_died_before_saving_its_id(
    deployment, caller, people, build_rows
):
    run_id = start_and_kill_after_the_submit(deployment, caller, build_rows)
    deployment.sandbox.release()
    assert_filled_once(caller, deployment.sandbox, people, run_id)


def test_without_a_callback_that_job_is_unknown_and_not_sent_again(
    deployment, caller, sandbox, people, build_rows
):
    sandbox.hold("fullenrich", "callbacks")
    run_id = start_and_kill_after_the_submit(deployment, caller, build_rows)
    sandbox.release("fullenrich", "jobs")
    assert round((get_job(caller).gives_up_at - get_job(caller).created_at).total_seconds() / 60) == 15
    caller.run_sql("UPDATE provider_jobs SET gives_up_at = now() WHERE tenant = :tenant")
    sweep_until_ended(caller, run_id)
    run, items = caller.finish(run_id)
    assert (run["state"], get_job(caller).state) == ("completed", "unknown")
    assert {(item["state"], *get_email_state(item)) for item in items} == {("partial", "failed", "unknown")}
    assert (parse_usd(run["cost_usd"]), parse_usd(run["uncertain_usd"])) == (
        sandbox.bill().micros,
        3 * EMAIL_PRICE,
    )
    again, items = caller.enrich(build_rows, **STANDARD)
    assert ({get_email_state(item) for item in items}, again["cost_usd"]) == ({("failed", "unknown")}, "0.00")

    sandbox.release()
    assert list_callback_statuses(sandbox, 1) == [200]
    after_all, items = caller.enrich(build_rows, **STANDARD)
    assert {get_email_state(item) for item in items} == {("filled", None)}
    assert_charged_once(caller, sandbox, people, run_id, after_all["id"])


def test_writing_the_facts_fails_once_after_the_result_is_stored(caller, sandbox, people, build_rows):
    with fail_once(caller, "entities", "NEW.record -> 'facts' -> 'work_email' IS NOT NULL"):
        sandbox.hold("fullenrich", "jobs")
        run_id = start_waiting_run(caller, build_rows)
        sandbox.release()
        sweep_until_ended(caller, run_id)
    assert_filled_once(caller, sandbox, people, run_id)


def test_a_callback_that_cannot_be_committed_is_refused_and_comes_again(caller, sandbox, people, build_rows):
    sandbox.configure("fullenrich", callback_retry_s=0)
    with fail_once(caller, "provider_jobs", "NEW.state = 'ended'"):
        run_id = caller.start(build_rows, **STANDARD)
        assert list_callback_statuses(sandbox, 2) == [500, 200]
    assert_filled_once(caller, sandbox, people, run_id)


@pytest.mark.parametrize("stop", ["cancel", "deadline"])
def test_a_late_callback_records_its_cost_and_nothing_else(caller, sandbox, people, build_rows, stop):
    sandbox.hold("fullenrich", "jobs")
    run_id = start_waiting_run(caller, build_rows, deadline_s=600)
    if stop == "cancel":
        caller.cancel(run_id)
        expected = ("cancelled", None), ("cancelled", "cancelled")
    else:
        caller.run_sql("UPDATE runs SET deadline_at = deadline_at - interval '600 s' WHERE tenant = :tenant")
        caller.run_sql("UPDATE batches SET due_at = due_at - interval '600 s' WHERE tenant = :tenant")
        sweep_until_ended(caller, run_id)
        expected = ("completed", "deadline"), ("skipped", "deadline")
    (run, items), entities = caller.finish(run_id), list_stored_entities(caller)
    assert ((run["state"], run["stopped_by"]), get_email_state(items[0])) == expected
    assert (items[0]["values"]["title"], parse_usd(run["uncertain_usd"])) == (
        people[0].title,
        3 * EMAIL_PRICE,
    )

    sandbox.release()
    assert list_callback_statuses(sandbox, 1) == [200]
    assert caller.finish(run_id) == (run | {"uncertain_usd": "0.00"}, items)
    assert list_stored_entities(caller) == entities
    later, items = caller.enrich(build_rows, **STANDARD)
    assert ({get_email_state(item) for item in items}, later["cost_usd"]) == ({("filled", None)}, "0.00")
    assert_charged_once(caller, sandbox, people, run_id)


@pytest.mark.parametrize("payer_is_cancelled", [False, True])
def test_a_second_run_waits_on_the_first_runs_job(caller, sandbox, people, build_rows, payer_is_cancelled):
    sandbox.hold("fullenrich", "jobs")
    payer, waiter = start_waiting_run(caller, build_rows), start_waiting_run(caller, build_rows)
    if payer_is_cancelled:
        caller.cancel(payer)
    sandbox.release()
    run, items = caller.finish(waiter)
    assert ({get_email_state(item) for item in items}, run["cost_usd"]) == ({("filled", None)}, "0.00")
    assert caller.wait(payer)["counts"]["cancelled" if payer_is_cancelled else "complete"] == 3
    assert_charged_once(caller, sandbox, people, payer, waiter)


def build_result(name, batch_id, person):
    row = {
        "custom": {"ref": "c0"},
        "contact_info": {"most_probable_work_email": {"email": person.work_email, "status": "DELIVERABLE"}},
    }
    return json.dumps(
        {"id": batch_id, "name": name, "status": "FINISHED", "cost": {"credits": 1}, "data": [row]}
    )


def post_callback(caller, token, body, key, signed_body=None):
    headers = {"X-Signature-SHA1": sign_body(key, (signed_body or body).encode())} if key else {}
    return caller.http.post(f"/v1/webhooks/{token}", content=body, headers=headers).status_code


def test_a_wrong_signature_or_an_unknown_token_changes_nothing(caller, picker, sandbox):
    person, other = picker.pick_people(2)
    sandbox.hold("fullenrich", "jobs")
    run_id = start_waiting_run(caller, [build_linkedin_row(person)])
    before, unknown = (get_job(caller), caller.get(run_id)), "0" * 32
    token, batch_id, key = get_job(caller).token, get_job(caller).vendor_job_id, sandbox.key
    body = build_result(token, batch_id, other)
    refused = [
        post_callback(caller, token, body, key=None),
        post_callback(caller, token, body, "another-key"),
        post_callback(caller, token, f"{body} ", key, signed_body=body),
        post_callback(caller, token, build_result(unknown, batch_id, other), key),
        post_callback(caller, token, build_result(token, "another-batch", other), key),
        post_callback(caller, token, "not JSON", key),
        post_callback(caller, unknown, build_result(unknown, batch_id, other), key),
        post_callback(caller, "no-token", body, key),
    ]
    assert (set(refused), (get_job(caller), caller.get(run_id))) == ({401}, before)
    sandbox.release()
    assert_filled_once(caller, sandbox, [person], run_id)


def test_fifty_waiting_runs_leave_the_only_worker_free_for_a_company_run(caller, picker, sandbox):
    people = picker.pick_people(50)
    sandbox.hold("fullenrich", "jobs")
    run_ids = [
        caller.start([build_linkedin_row(person)], "people", fields=["work_email"]) for person in people
    ]
    wait_until(lambda: all(caller.get(run_id)["state"] == "waiting" for run_id in reversed(run_ids)))
    company_run, [company] = caller.enrich(
        build_domain_rows([picker.pick_company(known_by={"explorium"})]), fields=["industry"]
    )
    assert company["state"] == "complete"
    assert {caller.get(run_id)["state"] for run_id in run_ids} == {"waiting"}
    sandbox.release()
    emails = [caller.finish(run_id)[1][0]["values"]["work_email"] for run_id in run_ids]
    assert emails == [build_expected_email(person) for person in people]
    assert len(list_submits(sandbox)) == len(sandbox.bill("fullenrich").charges) == 50
    assert_ledger_equals_bill(caller, sandbox, company_run["id"], *run_ids)
