"""A deployment with no public URL collects its jobs by polling."""

from unittest.mock import patch

import pytest

from enrich.money import parse_usd
from providers.base import JobStatus
from providers.vendors.fullenrich import WorkEmail
from tasks.pipeline.provider_jobs import MAX_POLL_ERRORS, expire_overdue_jobs, poll_jobs
from tests.support.people import (
    EMAIL_PRICE,
    STANDARD,
    assert_filled_once,
    build_linkedin_row,
    get_email_state,
    get_job,
    list_submits,
    start_unswept_deployment,
    start_waiting_run,
    sweep_until_ended,
)

pytestmark = pytest.mark.slow

SOURCE = "fullenrich.email"


@pytest.fixture(scope="module")
def unreachable(shared_servers, sandbox_server, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    env = {"ENRICH_PUBLIC_URL": "", "ENRICH_FULLENRICH__POLL_INTERVAL_S": "600"}
    with start_unswept_deployment(shared_servers, sandbox_server, home, env) as it:
        yield it


@pytest.fixture
def deployment(unreachable):
    unreachable.set_as_current()
    unreachable.sandbox.hold("fullenrich", "jobs")
    yield unreachable
    unreachable.sandbox.reset()


def poll_and_expire_jobs(caller, runtime):
    """One maintenance pass under the given settings, with every job due and a fresh rate limit."""
    for key in runtime.redis.scan_iter("enrich:limit:*"):
        runtime.redis.delete(key)
    caller.run_sql("UPDATE provider_jobs SET poll_at = now() WHERE tenant = :tenant AND state = 'submitted'")
    with patch("tasks.pipeline.provider_jobs.get_runtime", lambda: runtime):
        poll_jobs(SOURCE)
    runtime.db.transact(expire_overdue_jobs)


def expire_job_timeout(caller):
    caller.run_sql("UPDATE provider_jobs SET gives_up_at = now() WHERE tenant = :tenant")


def test_polls_outlast_both_forms_of_running_and_a_fault(deployment, caller, picker, sandbox):
    people = picker.pick_people(2)
    run_id = start_waiting_run(caller, [build_linkedin_row(person) for person in people])
    sandbox.fault("fullenrich", "error_500", after=2, times=1)
    for _ in range(3):
        poll_and_expire_jobs(caller, deployment.runtime)
    assert [poll.status for poll in sandbox.requests("fullenrich", "result")] == [400, 200, 500]
    sandbox.release()
    sandbox.wait_for("fullenrich", charges=2)
    poll_and_expire_jobs(caller, deployment.runtime)
    assert_filled_once(caller, sandbox, people, run_id)
    assert sandbox.callbacks() == []


def test_polls_take_turns_within_the_limit_and_leave_room_for_a_submit(deployment, caller, picker, sandbox):
    run_ids = [start_waiting_run(caller, [build_linkedin_row(person)]) for person in picker.pick_people(4)]
    limited = deployment.create_runtime(ENRICH_FULLENRICH__RATE_LIMIT="4/minute")
    source = limited.catalog.with_keys[SOURCE]
    for rounds in range(1, 5):
        poll_and_expire_jobs(caller, limited)
        polled = caller.run_sql("SELECT FROM provider_jobs WHERE tenant = :tenant AND polled_at IS NOT NULL")
        assert len(polled) == len(sandbox.requests("fullenrich", "result")) == rounds
        assert (
            limited.limiter.acquire_slots(
                source.account, source.settings.rate_limit, 4, interactive=True
            ).slots
            == 3
        )
    sandbox.release()
    sandbox.wait_for("fullenrich", charges=4)
    poll_and_expire_jobs(caller, deployment.runtime)
    assert [caller.wait(run_id)["counts"]["complete"] for run_id in run_ids] == [1] * 4


def test_an_overdue_job_gets_a_last_poll_that_is_not_throttled(deployment, caller, picker, sandbox):
    person = picker.pick_person()
    run_id = start_waiting_run(caller, [build_linkedin_row(person)])
    expire_job_timeout(caller)
    sandbox.release()
    sandbox.wait_for("fullenrich", charges=1)
    sandbox.fault("fullenrich", "throttled", times=1)
    poll_and_expire_jobs(caller, deployment.runtime)
    assert get_job(caller).state == "submitted"
    poll_and_expire_jobs(caller, deployment.runtime)
    assert_filled_once(caller, sandbox, [person], run_id)


@pytest.mark.parametrize("env", [{}, {"FULLENRICH_API_KEY": ""}], ids=["never ends", "key removed"])
def test_a_job_that_cannot_be_collected_ends_unknown(deployment, caller, picker, sandbox, env):
    run_id = start_waiting_run(caller, [build_linkedin_row(picker.pick_person())])
    expire_job_timeout(caller)
    poll_and_expire_jobs(caller, deployment.create_runtime(**env))
    assert get_job(caller).state == "unknown"
    sweep_until_ended(caller, run_id)
    run, [item] = caller.finish(run_id)
    assert (get_email_state(item), parse_usd(run["uncertain_usd"])) == (("failed", "unknown"), EMAIL_PRICE)
    assert len(list_submits(sandbox)) == 1


def test_consecutive_404s_end_a_job_as_unknown(deployment, caller, picker, sandbox):
    run_id = start_waiting_run(caller, [build_linkedin_row(picker.pick_person())])
    batch_id = get_job(caller).vendor_job_id
    unknown_ids = ["unknown-id"] * (MAX_POLL_ERRORS - 1)
    for vendor_job_id in [*unknown_ids, batch_id, *unknown_ids, "unknown-id"]:
        assert get_job(caller).state == "submitted"
        caller.run_sql(f"UPDATE provider_jobs SET vendor_job_id = '{vendor_job_id}' WHERE tenant = :tenant")
        poll_and_expire_jobs(caller, deployment.runtime)
    assert get_job(caller).state == "unknown"
    _, [item] = caller.finish(run_id)
    assert (get_email_state(item), len(list_submits(sandbox))) == (("failed", "unknown"), 1)


@pytest.mark.parametrize(
    "result", [KeyError("status"), JobStatus(replies=[])], ids=["exception", "no replies"]
)
def test_an_adapter_error_in_one_poll_does_not_block_other_jobs(deployment, caller, picker, sandbox, result):
    failing_run_id = start_waiting_run(caller, [build_linkedin_row(picker.pick_person())])
    failing_token, original_poll = get_job(caller).token, WorkEmail.poll
    healthy_run_id = start_waiting_run(caller, [build_linkedin_row(picker.pick_person())])

    async def poll(self, http, polled_job):
        if polled_job.token != failing_token:
            return await original_poll(self, http, polled_job)
        if isinstance(result, Exception):
            raise result
        return result

    sandbox.release()
    sandbox.wait_for("fullenrich", charges=2)
    expire_job_timeout(caller)
    with patch.object(WorkEmail, "poll", poll):
        poll_and_expire_jobs(caller, deployment.runtime)
    sweep_until_ended(caller, failing_run_id)
    assert caller.wait(healthy_run_id)["counts"]["complete"] == 1
    assert get_email_state(caller.finish(failing_run_id)[1][0]) == ("failed", "unknown")


def test_a_submit_whose_response_is_lost_is_unknown_at_once_and_not_sent_again(caller, picker, sandbox):
    rows = [build_linkedin_row(picker.pick_person())]
    sandbox.release()
    sandbox.fault("fullenrich", "reset")
    run, [item] = caller.enrich(rows, **STANDARD)
    assert (
        get_email_state(item)
        == get_email_state(caller.enrich_one(rows[0], **STANDARD))
        == ("failed", "unknown")
    )
    assert (parse_usd(run["cost_usd"]), parse_usd(run["uncertain_usd"])) == (
        sandbox.bill().micros,
        EMAIL_PRICE,
    )
    assert len(list_submits(sandbox)) == 1
