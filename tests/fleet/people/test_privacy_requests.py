"""The access report, and erasure as a dry run and from a file."""

import json

import pytest

from enrich import Client
from tests.support.operations import invoke_cli
from tests.support.stack import DEFAULT_SCOPES
from tests.support.tracking import Tracker


@pytest.fixture
def caller(deployment):
    return deployment.create_caller((*DEFAULT_SCOPES, "admin"))


@pytest.fixture
def client(caller):
    with Client(caller.runtime.settings.api_url, caller.key) as it:
        yield it


def test_the_access_report_has_one_persons_data_until_they_are_erased(caller, client, deployment, picker):
    person, other = picker.pick_people(2)
    items = [{"linkedin_url": it.linkedin_url, "segment": "A"} for it in (person, other)]
    caller.enrich(items, "people", preset="standard", track=True)
    Tracker(caller, "people").wait_until_settled()

    report = client.get_access_report({"email": person.work_email})
    assert report.vendors == ["fullenrich", "hunter"]
    assert report.entities[0]["record"]["facts"]["title"]["value"] == person.title
    assert (len(report.records), len(report.run_items), len(report.images)) == (1, 1, 1)
    assert {it["source"] for it in report.cached_results} >= {it["source"] for it in report.calls} != set()
    assert other.linkedin_slug not in report.model_dump_json()
    printed = invoke_cli(deployment.env, "access", person.work_email, "--tenant", caller.tenant.name).stdout
    assert json.loads(printed) == report.model_dump(mode="json")
    other_tenant = deployment.create_caller(("admin",))
    assert person.title not in other_tenant.http.post("/v1/people/access", json={"person": items[0]}).text

    simulated = client.erase({"email": person.work_email}, dry_run=True)
    assert client.get_access_report({"email": person.work_email}) == report
    avatar_url = client.entity(report.entities[0]["entity"]).values["avatar"]
    assert caller.http.get(avatar_url).status_code == 200
    assert client.erase({"email": person.work_email}) == simulated
    after = client.get_access_report({"email": person.work_email}).model_dump()
    assert {key for key, value in after.items() if value} == {"identities", "is_erased"}


def test_a_rejected_result_about_somebody_else_is_not_disclosed(caller, client, sandbox, picker):
    person = picker.pick_person()
    sandbox.fault("hunter", "wrong_entity")
    caller.enrich([{"email": person.work_email}], "people", order=["hunter.person"])
    [cached] = client.get_access_report({"email": person.work_email}).cached_results
    assert cached["candidates"] == []


def test_a_file_is_erased_row_by_row_and_reports_its_invalid_rows(caller, deployment, picker, tmp_path):
    people = picker.pick_people(2)
    _, items = caller.enrich([{"email": it.work_email} for it in people], "people")
    path = tmp_path / "requests.csv"
    path.write_text(f"email\n{people[0].work_email}\nnot an address\n{items[1]['entity']}\n")

    def erase_file(*options):
        result = invoke_cli(deployment.env, "erase", "--file", path, "--tenant", caller.tenant.name, *options)
        assert (result.exit_code, "Row 2 is not erased" in result.stderr) == (2, True)
        assert [json.loads(line)["row"] for line in result.stdout.splitlines()] == [1, 3]
        return [caller.http.get(f"/v1/entities/{item['entity']}").status_code for item in items]

    assert erase_file("--dry-run") == [200, 200]
    assert erase_file() == [404, 404]


@pytest.mark.parametrize("given_input", ["email", "linkedin_url"])
def test_erasure_follows_a_corrected_profile(caller, client, picker, given_input):
    inputs = {
        "email": picker.pick_person().work_email,
        "linkedin_url": "https://www.linkedin.com/in/ada-quillmoor",
    }
    entity = caller.enrich_one({"email": inputs["email"]}, "people", fields=["title"])["entity"]
    client.set_correction(entity, "linkedin_url", inputs["linkedin_url"])
    client.erase({given_input: inputs[given_input]})
    assert caller.http.get(f"/v1/entities/{entity}").status_code == 404
    assert all(client.get_access_report({name: value}).is_erased for name, value in inputs.items())


def test_the_access_report_has_bounces_and_mentions_in_attributes(caller, client, picker):
    address, domain = "ada@quillmoor.example", picker.pick_company().domain
    notes = [f"Call {address} in May", f"Call gran{address} in June"]
    caller.enrich([{"domain": domain, "attributes": {"notes": text}} for text in notes], fields=["domain"])
    client.report_bounces([address])
    report = client.get_access_report({"email": address})
    assert (len(report.bounces), report.attribute_mentions) == (1, [{"name": "notes", "body": notes[0]}])
