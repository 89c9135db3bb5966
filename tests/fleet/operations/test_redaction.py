"""Flower and the logs show what happened, and nothing about whom."""

import json
from contextlib import contextmanager, suppress

import httpx
from celery import Celery
from sqlalchemy import make_url

from tests.support.stack import wait_until
from workers.local.processes.environment import get_flower_login

STAGES = {
    "enrich.resolve_identities",
    "enrich.load_cache",
    "enrich.calculate_targets",
    "enrich.run_waterfall",
    "enrich.persist_results",
}


@contextmanager
def reject_inserts(caller):
    """Postgres's error quotes the row that it refuses."""
    caller.run_sql("ALTER TABLE items ADD CONSTRAINT refused CHECK (label <> 'refused') NOT VALID")
    try:
        yield
    finally:
        caller.run_sql("ALTER TABLE items DROP CONSTRAINT refused")


def send_personal_data(deployment, caller, email):
    """Send a person's address in each way that could show it. Gives the tasks' ids, and their results."""
    url = deployment.runtime.settings.redis_url
    with Celery(broker=url, backend=url, set_as_current=False) as app, reject_inserts(caller):

        def send(name, request, **options):
            kwargs = {"tenant": caller.tenant.name, "request": request}
            return app.send_task(name, queue="enrich", kwargs=kwargs, **options)

        good = {"items": [{"email": email}], "include_values": True}
        refused = {"items": [{"email": email, "ref": "refused"}]}
        sent = [
            send("people.enrich", good),
            send("people.enrich", good | {email: 1}),
            send("people.enrich", refused),
            send("person.enrich", good),
        ]
        waiting = send("people.enrich", good, countdown=3)
        assert caller.http.post("/v1/people/runs", json=refused).status_code == 500
        return [it.id for it in (*sent, waiting)], [it.get(timeout=60, propagate=False) for it in sent]


def test_no_page_of_flower_and_no_log_line_holds_a_person_or_a_secret(deployment, caller, picker):
    settings, person = deployment.runtime.settings, picker.pick_person()
    login, log_start = tuple(get_flower_login(settings).split(":")), deployment.log.stat().st_size
    with (
        deployment.run_fleet(("flower",), grace_s=5),
        httpx.Client(base_url=settings.flower_url, auth=login, trust_env=False, timeout=30) as flower,
    ):

        def workers():
            with suppress(httpx.ConnectError):
                return [it["hostname"] for it in flower.get("/workers?json=1").json()["data"]]

        def tasks():
            return flower.get("/api/tasks").json()

        worker, *_ = wait_until(workers)
        ids, results = send_personal_data(deployment, caller, person.work_email)
        wait_until(lambda: flower.get(f"/worker/{worker}").is_success)
        paths = ["/", "/broker", "/metrics", "/api/workers", "/api/tasks", f"/worker/{worker}"]
        shown = "".join(flower.get(path).raise_for_status().text for path in paths)
        states = ["SUCCESS", "FAILURE", "FAILURE", "FAILURE", "SUCCESS"]
        wait_until(lambda: [tasks().get(task_id, {}).get("state") for task_id in ids] == states)
        paths = [f"{page}/{task_id}" for page in ("/task", "/api/task/result") for task_id in ids]
        shown += "".join(flower.get(path).raise_for_status().text for path in paths)
        listed = tasks()
        assert "enrich.backfill" in flower.get("/broker").text

    assert "unknown key" in str(results[1])
    assert results[0]["items"][0]["values"]["full_name"] == person.values["full_name"]
    assert [listed[task_id]["exception"] for task_id in ids[1:4]] == [
        "ValueError: invalid_request",
        "RuntimeError: internal_error",
        "NotRegistered('person.enrich')",
    ]
    names = {task["name"] for task in listed.values()}
    assert (names >= STAGES, names & {"enrich.sweep", "enrich.tick"}) == (True, set())

    log = deployment.log.read_bytes()[log_start:].decode()
    events = [json.loads(line.partition(" | ")[2]) for line in log.splitlines()]
    causes = {(it["event"], it.get("cause")) for it in events}
    assert causes >= {("entry_failed", "CheckViolation"), ("Exception in ASGI application", "CheckViolation")}
    passwords = [make_url(url).password for url in (settings.database_url, settings.redis_url)]
    mailbox = person.work_email.partition("@")[0]
    for private in (f"{mailbox}@", person.values["full_name"], *passwords, deployment.sandbox.key):
        assert private not in shown + json.dumps(listed) + log + str(results[2])
