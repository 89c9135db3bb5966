"""Erasure reaches identifiers that no alias leads to, and spares the people whose rows contain them."""

import json
import re
from pathlib import Path
from urllib.parse import urlencode

import pytest

from tests.support.people import (
    STANDARD,
    build_email_row,
    build_expected_email,
    build_linkedin_row,
    build_name_row,
)
from tests.support.stack import DEFAULT_SCOPES, build_domain_rows, wait_until
from tests.support.traces import create_unique_person, find_traces
from tests.support.tracking import Tracker


@pytest.fixture
def caller(deployment):
    return deployment.create_caller((*DEFAULT_SCOPES, "admin"))


def erase_person(caller, identity):
    return caller.http.post("/v1/people/erase", json={"person": identity}).raise_for_status().json()


def is_suppressed(caller, identity):
    return "suppressed" in caller.enrich_one(identity, "people")["reasons"].values()


@pytest.mark.parametrize("make_input", [build_linkedin_row, build_name_row])
def test_a_supplied_catch_all_address_erases_its_owner(deployment, caller, picker, make_input):
    person = create_unique_person(picker, email_status="CATCH_ALL")
    item = caller.enrich_one(make_input(person), **STANDARD)
    expected = build_expected_email(person) | {"address": person.work_email, "status": "CATCH_ALL"}
    assert item["values"]["work_email"] == expected
    avatars = [url for field, url in item["values"].items() if field == "avatar"]
    assert ("media" in find_traces(deployment, person, *avatars)) == bool(avatars)

    result = erase_person(caller, build_email_row(person))
    assert (result["runs"], "fullenrich" in result["vendors"]) == (1, True)
    assert find_traces(deployment, person, *avatars) == []
    assert is_suppressed(caller, make_input(person))


@pytest.fixture
def rejected_result(deployment, caller, picker):
    """Two people, where the cached result for the first one describes the second one."""
    requested, other_person = create_unique_person(picker), create_unique_person(picker)
    other_caller = deployment.create_caller()
    other_caller.enrich_one(build_email_row(other_person), "people")
    [(candidates,)] = other_caller.run_sql(
        "SELECT CAST(candidates AS text) FROM answers WHERE tenant = :tenant LIMIT 1"
    )
    other_caller.http.headers["Authorization"] = (
        f"Bearer {deployment.create_caller(['admin'], other_caller.tenant.name).key}"
    )
    erase_person(other_caller, build_email_row(other_person))

    deployment.sandbox.fault("hunter", "wrong_entity")
    assert caller.enrich_one(build_email_row(requested), "people")["reasons"]["title"] == "rejected"
    deployment.sandbox.clear_faults()
    # The fault picks another person whose name other tests also use, so substitute the unique one.
    caller.run_sql(
        "UPDATE answers SET candidates = CAST(:text AS json) WHERE tenant = :tenant", text=candidates
    )
    return requested, other_person


@pytest.mark.parametrize("make_input", [build_email_row, build_linkedin_row, build_name_row])
def test_another_person_is_erased_from_a_rejected_result(
    deployment, caller, sandbox, rejected_result, make_input
):
    requested, other_person = rejected_result
    assert find_traces(deployment, other_person) == ["answers"]
    erase_person(caller, make_input(other_person))
    assert find_traces(deployment, other_person) == []

    request_count = sandbox.tally().requests
    assert caller.enrich_one(build_email_row(requested), "people")["reasons"]["title"] == "rejected"
    assert sandbox.tally().requests == request_count


def test_erasing_the_requested_person_does_not_suppress_the_other_person(deployment, caller, rejected_result):
    requested, other_person = rejected_result
    erase_person(caller, build_email_row(requested))
    assert find_traces(deployment, requested) == find_traces(deployment, other_person) == []
    assert not is_suppressed(caller, build_email_row(other_person))


def test_callback_urls_and_refs_of_any_subject_are_redacted(deployment, caller, picker):
    person, company = create_unique_person(picker), picker.pick_company()
    base_url = f"{deployment.sandbox.url}/hook?"
    with_address = base_url + urlencode({"contact": person.work_email.upper(), "step": 2})
    with_name = base_url + urlencode({"name": person.full_name, "profile": person.linkedin_url})
    caller.enrich([build_email_row(person)], "people", callback_url=with_name)
    items = [item | {"ref": f"lead {person.work_email}"} for item in build_domain_rows([company])]
    run, _ = caller.enrich(items, callback_url=with_address, track=True)
    assert {"deliveries", "records"} <= set(find_traces(deployment, person))

    assert erase_person(caller, build_email_row(person))["records"] == 1
    assert find_traces(deployment, person) == []
    assert caller.run_sql("SELECT target FROM deliveries WHERE run_id = :id", id=run["id"]) == [
        (f"{base_url}contact=erased&step=2",)
    ]
    assert [(item["ref"], item["state"]) for item in caller.list_items(run["id"])] == [(None, "complete")]

    _, [item] = caller.enrich(items, callback_url=with_address, track=True)
    assert (item["ref"], item["state"]) == (None, "complete")
    caller.enrich([build_email_row(picker.pick_person()) | {"ref": person.linkedin_url}], "people")
    registered = caller.http.post("/v1/company/records", json={"items": items}).json()
    assert (registered["written"], len(registered["invalid"])) == (0, 1)
    assert find_traces(deployment, person) == []


def test_the_callback_urls_of_scans_and_subscriptions_are_redacted(deployment, caller, picker):
    person, tracker = create_unique_person(picker), Tracker(caller)
    base_url = f"{deployment.sandbox.url}/hook?"
    url = base_url + urlencode({"owner": person.work_email, "step": 2})
    expected_url = f"{base_url}owner=erased&step=2"
    assert tracker.set_scan(callback_url=url)["callback_url"] == url
    tracker.subscribe(callback_url=url)

    erase_person(caller, build_email_row(person))
    assert find_traces(deployment, person) == []
    [subscription] = caller.http.get("/v1/subscriptions").json()["subscriptions"]
    assert tracker.get_scan()["callback_url"] == subscription["callback_url"] == expected_url
    assert tracker.set_scan(callback_url=url)["callback_url"] == expected_url
    assert tracker.subscribe(callback_url=url)["callback_url"] == expected_url


def test_the_arguments_of_a_callers_pending_celery_tasks_are_redacted(deployment, caller, picker, sandbox):
    person = create_unique_person(picker)
    caller.enrich([build_email_row(person)], "people")
    sandbox.hold("explorium")
    kwargs = {"tenant": caller.tenant.name, "request": {"items": build_domain_rows(picker.pick_companies(1))}}
    arguments = [f"to:\n{person.work_email.upper()}", person.linkedin_url, f"x{person.work_email}"]
    link = deployment.celery.signature("crm.save", arguments, queue="enrich.unconsumed")
    deployment.celery.send_task("company.enrich", kwargs=kwargs, link=link, ignore_result=True)
    sql = """
        SELECT continuation #> '{callbacks,0,args}' FROM deliveries JOIN runs ON id = run_id
        WHERE tenant = :tenant
    """
    wait_until(lambda: caller.run_sql(sql))
    erase_person(caller, build_email_row(person))
    [((text, profile_url, other_address),)] = caller.run_sql(sql)
    assert (text, profile_url.endswith("erased"), other_address) == ("to:\nerased", True, arguments[2])


@pytest.mark.parametrize(
    ("make_input", "vendor"), [(build_email_row, "hunter"), (build_name_row, "fullenrich")]
)
def test_a_wrong_result_about_an_erased_person_does_not_block_the_requested_one(
    deployment, caller, picker, sandbox, make_input, vendor
):
    row, other_tenant = make_input(create_unique_person(picker)), deployment.create_caller()
    field = "title" if vendor == "hunter" else "work_email"
    sandbox.fault(vendor, "wrong_entity")
    other_tenant.enrich_one(row, "people", fields=[field])
    sql = "SELECT CAST(candidates AS text) FROM answers WHERE tenant = :tenant"
    [(text,)] = other_tenant.run_sql(sql)
    address = re.search(r"[\w.+-]+@[\w.-]+", text)[0]
    erase_person(caller, {"email": address})

    assert caller.enrich_one(row, "people", fields=[field])["reasons"] == {field: "rejected"}
    [(text,)] = caller.run_sql(sql)
    assert [candidate["flaw"] for candidate in json.loads(text)] == ["erased"]


def test_erasure_rewrites_the_append_only_file_even_during_an_earlier_rewrite(deployment, caller, picker):
    redis, person = deployment.runtime.redis, create_unique_person(picker)
    directory = Path(redis.config_get("dir")["dir"], "appendonlydir")

    def is_rewritten():
        return not redis.info("persistence")["aof_rewrite_in_progress"]

    redis.set("test:message", person.work_email)
    wait_until(is_rewritten)
    # The delay keeps the rewrite in progress for about two seconds.
    key_count = sum(database["keys"] for database in redis.info("keyspace").values())
    redis.config_set("rdb-key-save-delay", 2_000_000 // key_count)
    redis.config_set("rdbcompression", "no")
    redis.bgrewriteaof()
    redis.config_set("rdb-key-save-delay", 0)
    redis.delete("test:message")
    erase_person(caller, build_email_row(person))
    assert is_rewritten()
    wait_until(lambda: len(list(directory.glob("*.base.*"))) == 1)
    assert not [path for path in directory.iterdir() if person.work_email.encode() in path.read_bytes()]
