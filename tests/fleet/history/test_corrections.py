"""Corrections and undoing a merge, on the real fleet."""

import csv

import pytest

from enrich import Client
from tests.support.history import change_employer, get_change_page, get_history, list_changes, put_correction
from tests.support.operations import invoke_cli
from tests.support.people import build_email_row, build_linkedin_row
from tests.support.stack import build_domain_rows
from tests.support.tracking import Tracker


def test_a_correction_outlives_a_refresh_and_is_never_fetched(caller, picker, sandbox):
    row, options = (
        {"domain": picker.pick_company().domain},
        {"fields": ["country", "industry"], "refresh": "stale"},
    )
    first = caller.enrich_one(row, **options)
    entity, vendor_values = first["entity"], first["values"]
    for _ in range(2):
        correction = put_correction(caller, entity, "country", "New Zealand", author="ada").json()
    assert (correction["value"], correction["vendor_value"]) == ("NZ", vendor_values["country"])
    assert put_correction(caller, entity, "industry", None).json()["author"] == caller.key[:14]
    caller.advance_days(400)
    request_count = sandbox.tally().requests
    item = caller.enrich_one(row, **options)
    assert (item["values"], item["sources"]) == ({"country": "NZ"}, {"country": "correction:ada"})
    assert (item["reasons"], sandbox.tally().requests) == ({"industry": "corrected"}, request_count)
    refreshed = caller.enrich_one(row, preset="standard", refresh="stale")
    assert (refreshed["values"]["country"], refreshed["values"].get("industry")) == ("NZ", None)

    assert caller.http.delete(f"/v1/entities/{entity}/corrections/industry").status_code == 204
    assert caller.enrich_one(row, fields=["industry"])["values"] == {"industry": vendor_values["industry"]}
    assert list_changes(caller) == [
        ("corrected", "country", vendor_values["country"], "NZ"),
        ("corrected", "industry", vendor_values["industry"], None),
        ("correction_deleted", "industry", None, vendor_values["industry"]),
    ]


def test_an_invalid_correction_is_refused(caller, picker):
    company = caller.enrich_one({"domain": picker.pick_company().domain}, fields=["name"])["entity"]
    person = caller.enrich_one(build_linkedin_row(picker.pick_person()), "people", fields=["title"])["entity"]
    for entity, field, value in (
        (company, "founded_year", "soon"),
        (company, "name", {"a": 1}),
        (company, "name", ""),
        (company, "title", "Chair"),
        (company, "logo", "https://a.example/logo.png"),
        (person, "work_email", "ada.pell@gmail.com"),
    ):
        assert put_correction(caller, entity, field, value).status_code == 422, (field, value)
    assert caller.http.put(f"/v1/entities/{company}/corrections/name", json={}).status_code == 422
    assert list_changes(caller) == list_changes(caller, "people") == []


def test_a_corrected_address_is_usable_and_free(caller, picker, sandbox):
    row = build_linkedin_row(picker.pick_person())
    entity = caller.enrich_one(row, "people", fields=["title"])["entity"]
    put_correction(caller, entity, "work_email", "Ada.Pell@Quillmoor.example").raise_for_status()
    item = caller.enrich_one(row, "people", fields=["work_email"])
    assert (item["state"], item["cost_usd"]) == ("complete", "0.00")
    assert item["values"]["work_email"]["address"] == "ada.pell@quillmoor.example"


@pytest.fixture
def merged(caller, picker, sandbox):
    """A LinkedIn row that had a correction before a vendor tied it to a stored domain."""
    company = picker.pick_company()
    survivor = caller.enrich_one({"domain": company.domain}, fields=["name"], order=["exa.resolve"])
    page = "https://www.linkedin.com/company/quillmoor-holdings"
    row = {"linkedin_url": page}
    absorbed = caller.enrich_one(row, fields=["linkedin_url"])["entity"]
    put_correction(caller, absorbed, "industry", "Boats").raise_for_status()
    put_correction(caller, survivor["entity"], "linkedin_url", None).raise_for_status()
    sandbox.set_company(company.index, linkedin_slug="quillmoor-holdings")
    assert caller.enrich_one(row, fields=["name", "domain"])["entity"] == survivor["entity"]
    return row, absorbed, survivor["entity"]


def test_a_correction_outlives_a_merge_and_the_merge_can_be_undone(caller, merged):
    row, absorbed, survivor = merged
    with Client(caller.runtime.settings.api_url, caller.key) as client:
        assert client.entity(survivor).values["industry"] == "Boats"
        assert [it.absorbed for it in client.get_history(survivor).history if it.kind == "merged"] == [
            absorbed
        ]
        client.set_correction(survivor, "country", "NZ")
        assert caller.http.post(f"/v1/entities/{survivor}/unmerge").status_code == 422
        assert client.unmerge_entity(absorbed).separated_from == survivor
        assert client.entity(absorbed).values == {"industry": "Boats"}
        values = client.entity(survivor).values
        assert (values["country"], values.get("industry")) == ("NZ", None)
        assert caller.enrich_one(row, fields=["name", "domain"])["entity"] == absorbed
        client.delete_correction(absorbed, "industry")
        assert {it.entity for it in client.list_corrections("company")} == {survivor}
    assert "unmerged" in [it["kind"] for it in get_history(caller, absorbed)]


def test_the_correction_commands(deployment, caller, picker, tmp_path):
    def run_command(*arguments):
        return invoke_cli(deployment.env, *arguments, "--tenant", caller.tenant.name)

    rows = [
        row | {"ref": f"crm-{index}"} for index, row in enumerate(build_domain_rows(picker.pick_companies(2)))
    ]
    first, second = (item["entity"] for item in caller.enrich(rows, track=True)[1])
    assert run_command("corrections", "set", first, "name", "=Quillmoor", "--author", "ada").exit_code == 0
    assert run_command("corrections", "set", first, "industry", "--empty").exit_code == 0
    file = tmp_path / "corrections.csv"
    file.write_text(
        "Ref;Field;Value\ncrm-1;founded_year;1999\ncrm-1;country;\ncrm-9;name;A\ncrm-1;industry;null\n"
    )
    imported = run_command("corrections", "import", "company", file)
    assert imported.exit_code == 2 and "Line 3" in imported.stderr and "Line 4" in imported.stderr
    assert run_command("corrections", "delete", first, "industry").exit_code == 0
    assert run_command("corrections", "list", "company", "--output", file).exit_code == 0
    listed = {
        (it["entity"], it["field"]): it["value"] for it in csv.DictReader(file.read_text().splitlines())
    }
    assert listed == {
        (first, "name"): "'=Quillmoor",
        (second, "founded_year"): "1999",
        (second, "industry"): "null",
    }
    assert run_command("corrections", "import", "company", file).exit_code == 0
    record = Tracker(caller).wait_until_settled()["crm-0"]
    assert (record["values"]["name"], record["field_states"]["name"]) == ("=Quillmoor", "corrected")
    assert "correction:ada" in run_command("history", first).stdout


def test_an_import_refuses_a_record_that_contradicts_its_entity(deployment, caller, picker, tmp_path):
    row, file = build_email_row(picker.pick_person()), tmp_path / "corrections.csv"
    caller.enrich_one(row, "people", fields=["full_name", "title"])
    predecessor = row | {"ref": "other", "full_name": "Zebedee Quillfeather"}
    caller.http.post("/v1/people/records", json={"items": [predecessor]}).raise_for_status()
    file.write_text("ref,field,value\nother,title,Harbour Master\n")
    result = invoke_cli(
        deployment.env, "corrections", "import", "people", file, "--tenant", caller.tenant.name
    )
    assert (result.exit_code, "contradict" in result.stderr) == (2, True)
    assert list_changes(caller, "people") == []


def test_neither_a_correction_nor_its_deletion_offers_a_bounced_address(caller, picker):
    person, corrected_address = picker.pick_person(), "ada.pell@quillmoor.example"
    row = build_linkedin_row(person)
    entity = caller.enrich_one(row, "people", fields=["work_email"])["entity"]
    put_correction(caller, entity, "work_email", corrected_address).raise_for_status()
    body = {"addresses": [person.work_email, corrected_address]}
    assert caller.http.post("/v1/people/bounces", json=body).json()["removed"] == 1
    item = caller.enrich_one(row, "people", fields=["work_email"])
    assert (item["values"], item["reasons"]) == ({}, {"work_email": "corrected"})

    caller.http.delete(f"/v1/entities/{entity}/corrections/work_email").raise_for_status()
    item = caller.enrich_one(row, "people", fields=["work_email"])
    assert (item["values"], item["reasons"]) == ({}, {"work_email": "undeliverable"})


@pytest.mark.parametrize("value", [None, "https://www.linkedin.com/in/ada-pell-9"])
def test_a_corrected_linkedin_url_no_longer_leads_to_the_entity(caller, picker, value):
    person, tracker = picker.pick_person(), Tracker(caller, "people")
    options = {"fields": ["title", "linkedin_url"], "refresh": "stale"}
    entity = caller.enrich_one(build_email_row(person), "people", **options)["entity"]
    tracker.put([{"ref": "other", **build_linkedin_row(person)}])
    put_correction(caller, entity, "linkedin_url", value).raise_for_status()
    assert "title" not in tracker.list_records()["other"]["values"]
    for _ in range(2):  # The vendor's record still has the URL, also after a refresh.
        item = caller.enrich_one(build_linkedin_row(person), "people", fields=["title"])
        assert (item["entity"] != entity, item["values"], item["reasons"]) == (
            True,
            {},
            {"title": "rejected"},
        )
        caller.advance_days(100)
        refreshed = caller.enrich_one(build_email_row(person), "people", **options)
        assert (refreshed["entity"], refreshed["field_states"]["title"]) == (entity, "refreshed")

    caller.http.delete(f"/v1/entities/{entity}/corrections/linkedin_url").raise_for_status()
    assert caller.enrich_one(build_linkedin_row(person), "people", fields=["title"])["entity"] == entity


@pytest.mark.parametrize("value", [None, "ada.pell@quillmoor.example"])
def test_a_corrected_address_leads_to_its_owner(caller, picker, sandbox, value):
    person, owner = picker.pick_person(title="Chair"), picker.pick_person(title="Harbour Master")
    address, options = person.work_email, {"fields": ["title", "work_email"]}
    entity = caller.enrich_one(build_linkedin_row(person), "people", **options)["entity"]
    sandbox.set_person(person.index, work_email="ada.pell@quillmoor.example")
    sandbox.set_person(owner.index, work_email=address)
    put_correction(caller, entity, "work_email", value).raise_for_status()
    item = caller.enrich_one({"email": address}, "people", fields=["title"])
    assert (item["entity"] != entity, item["values"]) == (True, {"title": "Harbour Master"})


def test_a_corrected_domain_is_not_merged_into_the_entity_again(caller, picker):
    company = picker.pick_company()
    entity = caller.enrich_one({"linkedin_url": company.linkedin_url}, fields=["name", "domain"])["entity"]
    put_correction(caller, entity, "domain", "quillmoor.example").raise_for_status()
    assert caller.enrich_one({"domain": company.domain}, fields=["name"])["entity"] != entity


def test_a_correction_keeps_an_alias_that_it_or_a_tracked_record_confirms(caller, picker):
    person = picker.pick_person()
    entity = caller.enrich_one(build_linkedin_row(person), "people", fields=["title", "work_email"])["entity"]
    put_correction(caller, entity, "work_email", person.work_email).raise_for_status()
    assert caller.enrich_one(build_email_row(person), "people", fields=["title"])["entity"] == entity
    Tracker(caller, "people").put([{"ref": "own", **build_email_row(person), **build_linkedin_row(person)}])
    put_correction(caller, entity, "work_email", "ada.pell@quillmoor.example").raise_for_status()
    assert caller.enrich_one(build_email_row(person), "people", fields=["title"])["entity"] == entity


def test_correcting_the_identifier_of_an_absorbed_entity_undoes_the_merge(caller, merged):
    row, absorbed, survivor = merged
    put_correction(caller, survivor, "linkedin_url", row["linkedin_url"]).raise_for_status()
    put_correction(caller, survivor, "linkedin_url", None).raise_for_status()
    values = [caller.http.get(f"/v1/entities/{it}").json()["values"] for it in (absorbed, survivor)]
    assert [it.get("industry") for it in values] == ["Boats", None]


def test_a_corrected_employer_retires_the_former_address(caller, picker, sandbox):
    person, tracker = picker.pick_person(), Tracker(caller, "people")
    row, fields = build_linkedin_row(person), ["title", "employer", "work_email"]
    tracker.put([{"ref": "mover", **row}])
    tracker.set_scan(fields=fields)
    tracker.run_scan()
    entity = caller.enrich_one(row, "people", fields=fields)["entity"]
    put_correction(caller, entity, "employer", "Quillmoor").raise_for_status()
    record = tracker.list_records()["mover"]
    assert (record["state"], "work_email" in record["values"]) == ("incomplete", False)
    changes = get_change_page(caller, "people", field="work_email")["changes"]
    assert [(it["new_value"], it["source"]) for it in changes] == [(None, "job_change")]
    assert "work_email" not in caller.enrich_one(row, "people", fields=fields)["values"]

    moved = change_employer(sandbox, person)
    caller.advance_days(15)
    assert (
        caller.enrich_one(row, "people", fields=fields)["values"]["work_email"]["address"] == moved.work_email
    )
