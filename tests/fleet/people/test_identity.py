"""Rows and results that could merge two people, on the real fleet."""

import pytest

from tests.support.people import (
    EMAIL_ONLY,
    build_email_row,
    build_linkedin_row,
    build_name_row,
    get_email_state,
)
from tests.support.stack import DEFAULT_SCOPES, list_outcomes

FIELDS = ["title", "work_email"]


def test_an_unknown_email_beside_another_persons_name_merges_no_entities(caller, picker):
    unknown, named = picker.pick_person(known_by={"fullenrich"}), picker.pick_person()
    mixed = caller.enrich_one(build_email_row(unknown) | build_name_row(named), "people", fields=FIELDS)
    assert mixed["values"]["work_email"]["address"] == named.work_email
    _, items = caller.enrich([build_email_row(unknown), build_email_row(named)], "people", fields=FIELDS)
    assert items[0]["entity"] != items[1]["entity"]
    assert (items[0]["values"], items[1]["values"]["title"]) == ({}, named.title)


def test_another_persons_address_for_a_name_is_rejected(caller, picker, sandbox):
    sandbox.fault("fullenrich", "wrong_entity")
    _, items = caller.enrich([build_name_row(person) for person in picker.pick_people(5)], **EMAIL_ONLY)
    assert [(get_email_state(item), item["values"]) for item in items] == [
        (("not_found", "rejected"), {})
    ] * 5


def test_an_outdated_email_falls_back_to_the_linkedin_page(caller, picker):
    person = picker.pick_person()
    item = caller.enrich_one(
        {"email": "perrin.oakhollow@former.example"} | build_linkedin_row(person), "people"
    )
    assert list_outcomes(item) == [("hunter.person", "no_match"), ("hunter.person", "accepted")]
    assert item["values"]["title"] == person.title
    assert caller.enrich_one(build_linkedin_row(person), "people")["field_states"]["title"] == "current"


@pytest.mark.parametrize("erased_index", [0, 1])
def test_erasing_one_person_of_a_mixed_row_leaves_the_other(deployment, picker, erased_index):
    caller = deployment.create_caller((*DEFAULT_SCOPES, "admin"))
    people = [picker.pick_person(known_by={"fullenrich"}), picker.pick_person()]
    caller.enrich_one(build_email_row(people[0]) | build_name_row(people[1]), "people", fields=FIELDS)
    erased = people.pop(erased_index)
    caller.http.post("/v1/people/erase", json={"person": build_email_row(erased)}).raise_for_status()
    _, items = caller.enrich(
        [build_email_row(erased), build_email_row(people[0])], "people", fields=["title"]
    )
    assert [item["reasons"].get("title") == "suppressed" for item in items] == [True, False]
