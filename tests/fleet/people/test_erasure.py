"""Reading an entity, erasing a person, and retention."""

import json
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from enrich.money import parse_usd
from store.entities import suppressions
from tasks.maintenance import cleanup
from tasks.operations import erasure
from tasks.operations.authorization import Principal
from tasks.tracking import inbox
from tests.support.operations import invoke_cli as run_command
from tests.support.people import build_name_row
from tests.support.stack import DEFAULT_SCOPES, build_domain_rows, wait_until
from tests.support.traces import create_unique_person, find_traces

pytestmark = pytest.mark.slow

STANDARD = {"subject": "people", "preset": "standard"}


def post_erasure(caller, **body):
    return caller.http.post("/v1/people/erase", json=body).raise_for_status().json()


def create_admin(deployment):
    return deployment.create_caller((*DEFAULT_SCOPES, "admin"))


def create_people(picker, count):
    return [create_unique_person(picker) for _ in range(count)]


def test_an_entity_is_read_by_ref_or_identity_at_no_cost(deployment, caller, picker, sandbox):
    company = picker.pick_company()
    item = caller.enrich_one({"domain": company.domain}, preset="standard")
    request_count = sandbox.tally().requests
    by_ref = caller.http.get(f"/v1/entities/{item['entity']}").json()
    assert (by_ref["values"], by_ref["freshness"]["identity"]["state"]) == (item["values"], "current")
    assert (
        caller.http.post("/v1/company/lookup", json={"linkedin_url": company.linkedin_url}).json() == by_ref
    )
    assert caller.http.post("/v1/company/lookup", json={"domain": "unseen.example"}).status_code == 404
    assert deployment.create_caller().http.get(f"/v1/entities/{item['entity']}").status_code == 404
    assert sandbox.tally().requests == request_count


def test_erasure_leaves_no_trace_keeps_the_sums_and_blocks_every_alias(deployment, picker, sandbox):
    caller = create_admin(deployment)
    person, other = create_people(picker, 2)
    spellings = [
        {"ref": person.work_email, "full_name": person.full_name, "company_domain": person.employer_domain},
        {"linkedin_url": person.linkedin_url},
        {"linkedin_url": person.linkedin_url},
    ]
    request = {
        "items": [*spellings, {"email": other.work_email}],
        "preset": "standard",
        "include_values": True,
    }
    task_id = str(uuid.uuid4())
    deployment.celery.send_task(
        "people.enrich",
        (),
        {"tenant": caller.tenant.name, "request": request},
        task_id=task_id,
        ignore_result=False,
    )
    run = deployment.celery.AsyncResult(task_id).get(timeout=60)
    caller.enrich([{"ref": "r1", "email": person.work_email}], "people", track=True)
    before = caller.list_items(run["id"])
    assert {"answers", "entities", "items", "records", "redis"} <= set(find_traces(deployment, person))

    result = post_erasure(caller, person={"email": person.work_email.upper()})
    assert result | {"identities": 0} == {
        "identities": 0,
        "runs": 2,
        "records": 1,
        "images": 1,
        "vendors": ["fullenrich", "hunter"],
    }
    wait_until(lambda: deployment.runtime.redis.get(f"celery-task-meta-{task_id}"))
    assert find_traces(deployment, person) == []
    avatars = [caller.http.get(item["values"]["avatar"]).status_code for item in (before[0], before[3])]
    assert avatars == [404, 200]
    after, items = caller.finish(run["id"])
    assert after["cost_usd"] == run["cost_usd"]
    assert sum(parse_usd(item["cost_usd"]) for item in items) == parse_usd(run["cost_usd"])
    assert (after["counts"]["unresolved"], after["counts"]["complete"], items[3]) == (3, 1, before[3])

    request_count = sandbox.tally().requests
    _, again = caller.enrich([*spellings, {"ref": "r2", "email": person.work_email}], track=True, **STANDARD)
    assert [item["ref"] for item in again] == [None, None, None, "r2"]
    assert all(set(item["reasons"].values()) == {"suppressed"} and item["entity"] for item in again)
    assert caller.enrich_one({"ref": person.work_email, "known": ["colour"]}, "people")["ref"] is None
    assert (sandbox.tally().requests, find_traces(deployment, person)) == (request_count, [])
    assert (
        deployment.create_caller().enrich_one({"email": person.work_email}, "people")["state"] == "complete"
    )


def test_erasure_during_the_wait_for_an_email_blocks_the_late_result(deployment, picker, sandbox):
    caller = create_admin(deployment)
    person, other = create_people(picker, 2)
    sandbox.hold("fullenrich", "jobs")
    run_id = caller.start([{"linkedin_url": it.linkedin_url} for it in (person, other)], **STANDARD)
    wait_until(lambda: caller.get(run_id)["state"] == "waiting")
    post_erasure(caller, entity=caller.list_items(run_id)[0]["entity"])
    assert find_traces(deployment, person) == []
    sandbox.release()
    run, items = caller.finish(run_id)
    assert [item["state"] for item in items] == ["unresolved", "complete"]
    assert (parse_usd(run["cost_usd"]), find_traces(deployment, person)) == (sandbox.bill().micros, [])


def test_erasure_while_a_worker_holds_the_person_stops_its_next_call(deployment, picker, sandbox):
    caller = create_admin(deployment)
    person, other = create_people(picker, 2)
    sandbox.hold("hunter")
    run_id = caller.start([{"linkedin_url": it.linkedin_url} for it in (person, other)], **STANDARD)
    sandbox.wait_for("hunter", held=2)
    post_erasure(caller, person={"linkedin_url": person.linkedin_url})
    sandbox.release()
    run, items = caller.finish(run_id)
    assert [item["state"] for item in items] == ["unresolved", "complete"]
    assert [charge.entity for charge in sandbox.bill("fullenrich").charges] == [other.key]
    assert (parse_usd(run["cost_usd"]), run["uncertain_usd"]) == (sandbox.bill().micros, "0.00")
    assert find_traces(deployment, person) == []


def test_an_unseen_person_is_blocked_even_when_a_result_reveals_them(deployment, picker, sandbox):
    caller, person = create_admin(deployment), create_unique_person(picker)
    assert post_erasure(caller, person={"email": person.work_email})["vendors"] == []
    item = caller.enrich_one({"linkedin_url": person.linkedin_url}, **STANDARD)
    assert (item["values"], sandbox.requests("fullenrich")) == ({"linkedin_url": person.linkedin_url}, [])
    stored = caller.run_sql("SELECT CAST(record AS text) FROM entities WHERE tenant = :tenant")
    stored += caller.run_sql("SELECT CAST(candidates AS text) FROM answers WHERE tenant = :tenant")
    assert person.last_name not in str(stored) and person.work_email not in str(stored)


def test_the_exported_list_erases_again_after_a_restore(deployment, caller, picker, tmp_path):
    person, runtime = create_unique_person(picker), deployment.runtime
    erasure.erase_person(runtime, Principal(caller.tenant), {"person": {"email": person.work_email}})
    exported = run_command(deployment.env, "suppressions", "export").stdout
    assert person.last_name.lower() not in exported.lower()
    listed, tenant = json.loads(exported), caller.tenant.name
    file = tmp_path / "list.json"
    file.write_text(json.dumps(listed | {"digests": {tenant: listed["digests"][tenant]}}))
    caller.run_sql("DELETE FROM suppressions WHERE tenant = :tenant")
    caller.enrich_one({"linkedin_url": person.linkedin_url}, **STANDARD)
    assert "entities" in find_traces(deployment, person)

    command = [Path(sys.executable).with_name("enrich"), "suppressions", "apply", file]
    done = subprocess.run(command, env=deployment.env, capture_output=True, text=True, check=True)
    assert "People erased again: 1." in done.stderr
    assert find_traces(deployment, person) == []
    assert set(caller.enrich_one({"linkedin_url": person.linkedin_url}, "people")["reasons"].values()) == {
        "suppressed"
    }


def test_retention_prunes_old_runs_results_and_jobs_but_keeps_facts_and_the_ledger(
    deployment, caller, picker
):
    old, _ = caller.enrich([{"name": picker.pick_company(known_by={"parallel", "hunter"}).name}])
    caller.run_sql("UPDATE runs SET ended_at = now() - interval '91 days' WHERE tenant = :tenant")
    caller.run_sql("UPDATE answers SET changed_on = current_date - 402 WHERE tenant = :tenant")
    caller.run_sql("UPDATE provider_jobs SET created_at = now() - interval '31 days' WHERE tenant = :tenant")
    recent, _ = caller.enrich(build_domain_rows(picker.pick_companies(1)))
    cleanup.prune_expired_data(deployment.runtime)

    assert [caller.http.get(f"/v1/runs/{run['id']}").status_code for run in (old, recent)] == [404, 200]
    assert caller.run_sql("SELECT FROM items WHERE run_id = :id", id=old["id"]) == []
    assert caller.run_sql("SELECT FROM provider_jobs WHERE tenant = :tenant") == []
    assert caller.run_sql(
        "SELECT DISTINCT changed_on > current_date - 2 FROM answers WHERE tenant = :tenant"
    ) == [(True,)]
    [(spent, entities)] = caller.run_sql("""
        SELECT sum(cost), (SELECT count(*) FROM entities WHERE tenant = :tenant)
        FROM calls WHERE tenant = :tenant
    """)
    assert (spent, entities) == (parse_usd(old["cost_usd"]) + parse_usd(recent["cost_usd"]), 2)


def test_a_name_erases_someone_who_was_sent_by_address_or_profile(deployment, picker, sandbox):
    caller = create_admin(deployment)
    people = is_paid, by_page, missed = create_people(picker, 3)
    sandbox.set_person(missed.index, known_by=set())
    rows = [{"email": is_paid.work_email}, {"linkedin_url": by_page.linkedin_url}]
    caller.enrich([*rows, {"email": missed.work_email, **build_name_row(missed)}], "people", track=True)
    for person in people:
        assert "hunter" in post_erasure(caller, person=build_name_row(person))["vendors"]
        assert find_traces(deployment, person) == []
    assert set(caller.enrich_one(rows[0], "people")["reasons"].values()) == {"suppressed"}


def test_a_name_that_two_colleagues_share_erases_neither(deployment, picker):
    caller = create_admin(deployment)
    one, other = create_people(picker, 2)
    _, items = caller.enrich([{"email": it.work_email} for it in (one, other)], "people")
    caller.run_sql(
        """UPDATE entities
           SET record = jsonb_set(record, '{clues}', record -> 'clues' || CAST(:name AS jsonb))
           WHERE tenant = :tenant""",
        name=json.dumps(build_name_row(one)),
    )
    refusal = caller.http.post("/v1/people/erase", json={"person": build_name_row(one)}).json()
    for item in items:
        assert item["entity"] in refusal["detail"]
        assert caller.http.get(f"/v1/entities/{item['entity']}").status_code == 200


def test_an_address_in_text_that_identifies_no_person_is_erased_also_after_a_restore(deployment, picker):
    caller, person, runtime = create_admin(deployment), create_unique_person(picker), deployment.runtime
    address, similar = person.work_email, "jo@elsewhere.example"

    def store_personal_text():
        caller.http.post("/v1/events", json={"data": {"email": address}}).raise_for_status()
        return caller.enrich([{"ref": it, "email": "n/a"} for it in (address, similar)], "people")[0]["id"]

    run_id = store_personal_text()
    post_erasure(caller, person={"email": "o@elsewhere.example"})
    assert post_erasure(caller, person={"email": address})["runs"] == 1
    assert [item["ref"] for item in caller.list_items(run_id)] == [None, similar]

    listed = runtime.db.transact(suppressions.export_list)
    caller.run_sql("DELETE FROM suppressions WHERE tenant = :tenant")
    store_personal_text()
    caller.http.post("/v1/people/records", json={"items": [{"ref": address, "email": address}]})
    caller.http.delete(f"/v1/people/records/{address}")
    assert find_traces(deployment, person) == ["items", "records", "set_aside_events"]
    name = caller.tenant.name
    erasure.apply_suppression_list(
        runtime, suppressions.SuppressionList(listed.key, {name: listed.digests[name]})
    )
    assert find_traces(deployment, person) == []


def test_a_later_message_without_a_tenant_is_kept_without_the_erased_person(deployment):
    caller, mark = create_admin(deployment), uuid.uuid4().hex
    post_erasure(caller, person={"email": f"ada@{mark}.example"})
    inbox.receive_messages(
        deployment.runtime.db, [f'{{"to": "{it}@{mark}.example'.encode() for it in ("ada", "bo")]
    )
    kept = caller.run_sql(
        "DELETE FROM set_aside_events WHERE strpos(body, :mark) > 0 RETURNING body", mark=mark
    )
    assert kept == [(f'{{"to": "bo@{mark}.example',)]
    caller.run_sql("DELETE FROM set_aside_events WHERE tenant IS NULL AND body IS NULL")
