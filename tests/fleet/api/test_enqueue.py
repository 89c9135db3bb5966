"""Other services as callers: through Celery, and notified of the run's end by a callback."""

import json
import subprocess
import sys
import uuid
from contextlib import suppress

from standardwebhooks import Webhook, WebhookVerificationError

from store.webhook_secrets import rotate_secret
from tests.support.stack import build_domain_rows, wait_until

# A process that has nothing of ours.
CALLER = """
import json, sys
from celery import Celery
app = Celery(broker=sys.argv[1], backend=sys.argv[1])
sent = [app.send_task(queue="enrich", **message) for message in json.load(sys.stdin)]
print("sent", flush=True)
print(json.dumps([result.get(timeout=60, propagate=False) for result in sent], default=repr))
"""


def send(deployment, messages):
    command = [sys.executable, "-I", "-c", CALLER, deployment.runtime.settings.redis_url]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    with process.stdin:
        json.dump(messages, process.stdin)
    assert process.stdout.readline() == "sent\n"
    return process


def read_results(process):
    with process:
        return json.load(process.stdout)


def test_the_result_of_a_sent_task_is_the_finished_run(deployment, caller, picker, sandbox):
    company, person = picker.pick_company(known_by={"parallel", "hunter"}), picker.pick_person()
    request = {"items": [{"name": company.name}], "include_values": True}
    message = {"name": "company.enrich", "task_id": str(uuid.uuid4())}
    message["kwargs"] = {"tenant": caller.tenant.name, "request": request}
    people = {"tenant": caller.tenant.name, "request": {"items": [{"email": person.work_email}]}}
    sandbox.hold("parallel", "jobs")
    process = send(deployment, [message, message, {"name": "people.enrich", "kwargs": people}])
    wait_until(lambda: caller.run_sql("SELECT FROM batches WHERE tenant = :tenant AND state = 'parked'"))
    sandbox.release()
    run, redelivered, people_run = read_results(process)
    assert run == redelivered == caller.get(run["id"])
    assert (run["state"], run["items"][0]["values"]["domain"]) == ("completed", company.domain)
    assert people_run["counts"]["complete"] == 1
    assert caller.run_sql("SELECT count(*) FROM runs WHERE tenant = :tenant") == [(2,)]


def test_a_bad_message_has_a_clear_error_as_its_result(deployment, caller):
    tenant, request = caller.tenant.name, {"items": [{"domain": "a.example"}]}
    arguments = [
        {"kwargs": {"tenant": tenant, "request": {"items": []}}},
        {"kwargs": {"tenant": "mistyped", "request": request}},
        {"kwargs": {"tenant": tenant, "request": request, "task": 1}},
        {"args": [tenant, request]},
    ]
    errors = read_results(send(deployment, [{"name": "company.enrich", **each} for each in arguments]))
    causes = ["invalid_request: items", "no tenant named mistyped", "Send kwargs", "Send kwargs"]
    assert all(
        error.startswith("ValueError") and cause in error for error, cause in zip(errors, causes, strict=True)
    )
    assert caller.run_sql("SELECT FROM runs WHERE tenant = :tenant") == []


def get_delivery(caller, run_id):
    sql = "SELECT state, last_error FROM deliveries WHERE run_id = :run_id AND state <> 'pending'"
    return wait_until(lambda: caller.run_sql(sql, run_id=run_id))[0]


def test_a_callback_is_signed_and_retried_until_it_is_taken(caller, picker, receiver):
    hook = receiver(statuses=[503])
    run_id = caller.start(build_domain_rows(picker.pick_companies(1)), callback_url=hook.url)
    assert get_delivery(caller, run_id) == ("delivered", None)
    documents = [
        Webhook(caller.tenant.webhook_secret).verify(body, headers) for headers, body in hook.received
    ]
    assert documents == [caller.get(run_id)] * 2
    assert {headers["webhook-id"] for headers, _ in hook.received} == {run_id}


def test_a_callback_retry_waits_for_retry_after(caller, receiver):
    hook = receiver(statuses=[429], headers={"Retry-After": "1000"})
    run_id = caller.start([{"domain": "n/a"}], callback_url=hook.url)
    sql = """
        SELECT extract(epoch FROM due_at - now()) FROM deliveries
        WHERE run_id = :run_id AND last_error = 'http_429'
    """
    [(delay_s,)] = wait_until(lambda: caller.run_sql(sql, run_id=run_id))
    assert 900 < delay_s <= 1200


def test_a_replaced_secret_signs_until_it_expires(caller, receiver):
    secrets = [caller.tenant.webhook_secret]
    secrets += [caller.runtime.db.transact(rotate_secret, caller.tenant) for _ in range(2)]
    hook = receiver()

    def list_verifying_secrets():
        get_delivery(caller, caller.start([{"domain": "n/a"}], callback_url=hook.url))
        headers, body = hook.received[-1]
        verifying = []
        for secret in secrets:
            with suppress(WebhookVerificationError):
                Webhook(secret).verify(body, headers)
                verifying.append(secret)
        return verifying

    assert list_verifying_secrets() == secrets
    caller.run_sql(
        "UPDATE webhook_secrets SET expires_at = expires_at - interval '1 day' WHERE tenant = :tenant"
    )
    assert list_verifying_secrets() == secrets[-1:]


def test_a_cancelled_run_calls_back_too(caller, picker, sandbox, receiver):
    hook = receiver()
    sandbox.hold("explorium")
    run_id = caller.start(build_domain_rows(picker.pick_companies(1)), callback_url=hook.url)
    caller.cancel(run_id)
    assert get_delivery(caller, run_id) == ("delivered", None)
    assert json.loads(hook.received[0][1])["state"] == "cancelled"


def test_a_callback_does_not_reach_a_private_address_that_is_not_allowed(deployment, caller, receiver):
    hook = receiver(host="127.0.0.2")
    items = [{"domain": "n/a"}]
    response = caller.http.post("/v1/company/runs", json={"items": items, "callback_url": hook.url})
    assert (response.status_code, "ENRICH_OUTBOUND_ALLOW" in response.json()["detail"]) == (422, True)
    assert caller.run_sql("SELECT FROM runs WHERE tenant = :tenant") == []

    # The worker checks again, because a host's address can change after the submit.
    permissive = deployment.create_runtime(ENRICH_OUTBOUND_ALLOW="127.0.0.2/32")
    run_id = caller.admit_run(permissive, items, callback_url=hook.url)
    assert (get_delivery(caller, run_id), hook.received) == (("abandoned", "blocked_address"), [])
