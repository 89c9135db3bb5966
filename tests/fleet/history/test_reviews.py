"""Reviews of ambiguous and name-only rows, on the real fleet."""

import csv

from enrich import Client
from tests.support.history import list_reviews
from tests.support.operations import invoke_cli

EXPLORIUM_ONLY = ["explorium.match", "explorium.firmographics"]
FIELDS = ["name", "domain"]


def test_a_choice_is_free_holds_and_can_be_undone(caller, picker, sandbox):
    namesakes = picker.pick_namesakes(same_country=True)
    row = {"ref": "crm-1", "name": namesakes[0].name}
    for _ in range(2):
        assert set(caller.enrich_one(row, fields=FIELDS)["reasons"].values()) == {"ambiguous"}
    request_count = sandbox.tally().requests
    with Client(caller.runtime.settings.api_url, caller.key) as client:
        [review] = client.list_reviews("company")
        assert (review.ref, review.reason) == ("crm-1", "ambiguous")
        assert {it.values["domain"] for it in review.candidates} == {it.domain for it in namesakes}
        for candidate in review.candidates:
            assert client.decide_review("company", review.id, candidate.id).state == "chosen"
            item = caller.enrich_one(row, fields=FIELDS)
            assert (item["state"], item["values"]["domain"]) == ("complete", candidate.values["domain"])
        assert list(client.list_reviews("company")) == []
        client.reopen_review("company", review.id)
        assert [it.id for it in client.list_reviews("company")] == [review.id]
    assert set(caller.enrich_one(row, fields=FIELDS)["reasons"].values()) == {"ambiguous"}
    assert sandbox.tally().requests == request_count
    url = f"/v1/company/reviews/{review.id}"
    assert [caller.http.post(url, json=it).status_code for it in ({}, {"candidate_id": "a"})] == [422, 422]


def test_a_choice_holds_through_a_refresh(caller, picker):
    row = {"name": picker.pick_namesakes(same_country=True)[0].name}
    caller.enrich_one(row)
    [review] = list_reviews(caller)
    candidate = review["candidates"][-1]
    caller.http.post(f"/v1/company/reviews/{review['id']}", json={"candidate_id": candidate["id"]})
    caller.advance_days(400)
    item = caller.enrich_one(row, refresh="stale")
    assert (item["state"], item["values"]["domain"]) == ("complete", candidate["values"]["domain"])


def test_a_name_only_row_is_dismissed_or_confirmed(caller, picker, sandbox):
    company = picker.pick_company()
    row, options = {"name": company.name}, {"fields": FIELDS, "order": EXPLORIUM_ONLY}
    caller.enrich_one(row, **options)
    [review] = list_reviews(caller)
    [candidate], url = review["candidates"], f"/v1/company/reviews/{review['id']}"
    request_count = sandbox.tally().requests
    assert caller.http.post(url, json={"candidate_id": None}).json()["state"] == "dismissed"
    item = caller.enrich_one(row)
    assert (item["values"], set(item["reasons"].values())) == ({}, {"dismissed"})
    caller.http.post(url, json={"candidate_id": candidate["id"]}).raise_for_status()
    item = caller.enrich_one(row, **options)
    assert (item["state"], item["values"]["domain"]) == ("complete", company.domain)
    assert sandbox.tally().requests == request_count


def test_a_review_closes_when_a_later_run_verifies_the_name(caller, picker):
    row = {"name": picker.pick_company().name}
    caller.enrich_one(row, order=EXPLORIUM_ONLY)
    assert len(list_reviews(caller)) == 1
    assert caller.enrich_one(row)["state"] == "complete"
    assert list_reviews(caller) == []


def test_reviews_are_decided_in_a_spreadsheet(deployment, caller, picker, tmp_path):
    file, tenant = tmp_path / "reviews.csv", ("--tenant", caller.tenant.name)
    caller.enrich_one({"name": picker.pick_namesakes(same_country=True)[0].name})
    caller.enrich_one({"name": picker.pick_company().name}, order=EXPLORIUM_ONLY)
    assert (
        invoke_cli(deployment.env, "reviews", "export", "company", "--output", file, *tenant).exit_code == 0
    )
    rows = list(csv.DictReader(file.read_text("utf-8-sig").splitlines()))

    def apply_choices(*choices):
        with file.open("w", newline="") as stream:
            writer = csv.DictWriter(stream, rows[0])
            writer.writeheader()
            writer.writerows(row | {"choice": choice} for row, choice in zip(rows, choices, strict=True))
        return invoke_cli(deployment.env, "reviews", "apply", "company", file, *tenant)

    assert apply_choices("x", "x", "perhaps").exit_code == 2
    assert len(list_reviews(caller)) == 2
    assert apply_choices("", "X", "none").exit_code == 0
    assert [it["candidate_id"] for it in list_reviews(caller, state="chosen")] == [rows[1]["candidate_id"]]
    assert len(list_reviews(caller, state="dismissed")) == 1
