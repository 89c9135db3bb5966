"""Profiles from Hunter: lookups, acceptance and opt-outs."""

import httpx
import pytest

from enrich import Client
from enrich.errors import EnrichError
from enrich.money import parse_usd
from enrich.rules import values
from enrich.subjects import PEOPLE
from tests.support.people import (
    EMAIL_ONLY,
    PROFILE_PRICE,
    STANDARD,
    assert_filled_once,
    assert_ledger_equals_bill,
    build_email_row,
    build_expected_email,
    build_linkedin_row,
    build_name_row,
    get_email_state,
    list_submits,
    start_waiting_run,
)
from tests.support.stack import list_outcomes


def build_expected_profile(person):
    profile = {name: value for name, value in person.values.items() if name != "work_email"}
    # The sandbox's vendors use older country names, such as `Czech Republic` for `Czechia`.
    return profile | {"location": values.location(person.location)}


def test_a_profile_by_email_or_handle_is_fetched_once_and_its_avatar_rehosted(
    deployment, caller, picker, sandbox
):
    people = picker.pick_people(2)
    run, items = caller.enrich([build_email_row(people[0]), build_linkedin_row(people[1])], "people")
    for person, item in zip(people, items, strict=True):
        url = item["values"].pop("avatar")
        assert (item["state"], item["values"]) == ("complete", build_expected_profile(person))
        assert (list_outcomes(item), parse_usd(item["cost_usd"])) == (
            [("hunter.person", "accepted")],
            PROFILE_PRICE,
        )
        assert url.startswith(f"{deployment.runtime.settings.public_url}/media/")
        assert httpx.get(url, trust_env=False, verify=False).content.startswith(b"\x89PNG")
    _, swapped = caller.enrich([build_linkedin_row(people[0]), build_email_row(people[1])], "people")
    assert [(it["entity"], it["state"]) for it in swapped] == [(it["entity"], "complete") for it in items]
    assert [request.endpoint for request in sandbox.requests()] == ["people/find"] * 2
    assert_ledger_equals_bill(caller, sandbox, run["id"])


def test_a_stored_avatar_does_not_suppress_a_title_refresh(caller, picker, sandbox):
    person = picker.pick_person()
    first = caller.enrich_one(build_email_row(person), "people")
    caller.advance_days(days=91)
    sandbox.set_person(person.index, title="Chair")
    item = caller.enrich_one(build_email_row(person), "people", fields=["avatar", "title"], refresh="stale")
    assert item["values"] == {"avatar": first["values"]["avatar"], "title": "Chair"}
    assert item["field_states"]["title"] == "refreshed"


def test_hunter_is_not_called_when_no_pending_field_needs_it(caller, picker, sandbox):
    row = build_linkedin_row(picker.pick_person()) | {"known": ["title"]}
    item = caller.enrich_one(row, "people", fields=["title", "work_email"])
    assert item["field_states"] == {"title": "known", "work_email": "filled"}
    assert sandbox.requests("hunter") == []


def test_an_empty_200_is_a_miss(caller, picker, sandbox):
    company = picker.pick_company()
    item = caller.enrich_one({"email": f"perrin.oakhollow@{company.domain}"}, "people")
    assert [request.status for request in sandbox.requests()] == [200]
    assert (item["state"], item["values"], item["cost_usd"]) == ("unresolved", {}, "0.00")
    assert (set(item["field_states"].values()), set(item["reasons"].values())) == (
        {"not_found"},
        {"no_match"},
    )


@pytest.mark.parametrize("spell", [build_email_row, build_linkedin_row])
def test_another_name_than_the_callers_is_rejected(caller, picker, sandbox, spell):
    person = picker.pick_person()
    item = caller.enrich_one(
        spell(person) | {"full_name": "Perrin Oakhollow"}, "people", fields=["title", "work_email"]
    )
    assert (item["state"], item["values"], item["reasons"]["title"]) == ("unresolved", {}, "rejected")
    assert item["attempts"][0]["detail"] == "other_name"
    matching_name_item = caller.enrich_one(spell(person) | {"full_name": f"Dr. {person.full_name}"}, "people")
    assert (matching_name_item["state"], matching_name_item["cost_usd"]) == ("complete", "0.00")


def test_a_row_that_mixes_two_people_gives_neither_the_others_email(caller, picker):
    one, other = picker.pick_people(2)
    caller.enrich_one(build_email_row(one) | build_name_row(other), "people", fields=["title", "work_email"])
    _, items = caller.enrich(
        [build_email_row(one), build_email_row(other)], "people", fields=["title", "work_email"]
    )
    assert items[0]["entity"] != items[1]["entity"]
    assert [item["values"]["work_email"]["address"] for item in items] == [one.work_email, other.work_email]


def test_a_name_and_company_alone_give_no_basic_profile(caller, picker, sandbox):
    item = caller.enrich_one(build_name_row(picker.pick_person()), "people")
    assert item["field_states"] == dict.fromkeys(PEOPLE.basic, "skipped")
    assert (set(item["reasons"].values()), sandbox.requests()) == ({"missing_input"}, [])


def test_the_profile_is_readable_while_the_email_is_pending(caller, picker, sandbox):
    person = picker.pick_person()
    sandbox.hold("fullenrich", "jobs")
    run_id = start_waiting_run(caller, [build_linkedin_row(person)])
    [item] = caller.list_items(run_id)
    assert (item["state"], get_email_state(item)) == ("pending", ("pending", "pending"))
    assert item["values"] == build_expected_profile(person) | {"avatar": item["values"]["avatar"]}
    assert item["freshness"]["email"]["verified_at"] is None
    assert set(caller.enrich_one(build_email_row(person), "people")["field_states"].values()) == {"current"}
    sandbox.release()
    assert_filled_once(caller, sandbox, [person], run_id)
    [final] = caller.list_items(run_id)
    assert final["field_states"] == item["field_states"] | {"work_email": "filled"}
    assert final["freshness"]["profile"] == item["freshness"]["profile"]


def test_a_profile_write_never_moves_the_email_timestamp(caller, picker, sandbox):
    row = build_linkedin_row(picker.pick_person())
    caller.enrich_one(row, **STANDARD)
    caller.advance_days(days=100)
    before = caller.enrich_one(row, **STANDARD)["freshness"]
    assert caller.enrich_one(row, "people", refresh="stale")["field_states"]["title"] == "refreshed"
    after = caller.enrich_one(row, **STANDARD)
    assert (after["freshness"]["profile"]["decision"], after["freshness"]["email"]) == (
        "current",
        before["email"],
    )
    assert (before["email"]["decision"], get_email_state(after), len(list_submits(sandbox))) == (
        "stale",
        ("retained", None),
        1,
    )


def assert_opted_out(item):
    assert item["values"].keys() <= {"linkedin_url"}
    assert get_email_state(item) == ("skipped", "opted_out")


def test_a_451_ends_the_search_now_and_in_later_runs(caller, picker, sandbox):
    person = picker.pick_person(opted_out=True)
    item = caller.enrich_one(build_linkedin_row(person), **STANDARD)
    assert (list_outcomes(item), set(item["reasons"].values())) == (
        [("hunter.person", "opted_out")],
        {"opted_out"},
    )
    caller.advance_days(days=1000)
    respelt = {"email": f"uk.linkedin.com/in/{person.linkedin_slug.upper()}/", **build_name_row(person)}
    for row in (build_linkedin_row(person), respelt):
        assert_opted_out(caller.enrich_one(row, **EMAIL_ONLY, refresh="stale"))
    assert (len(sandbox.requests()), sandbox.bill().micros) == (1, 0)


def test_an_opt_out_holds_for_a_row_that_adds_a_stronger_identifier(caller, picker, sandbox):
    person = picker.pick_person(opted_out=True)
    caller.enrich_one(build_linkedin_row(person), "people")
    assert_opted_out(caller.enrich_one(build_email_row(person) | build_linkedin_row(person), **EMAIL_ONLY))
    assert len(sandbox.requests()) == 1


def test_a_later_opt_out_hides_what_was_stored_under_every_spelling(caller, picker, sandbox):
    person = picker.pick_person()
    assert caller.enrich_one(build_name_row(person), **STANDARD)["state"] == "complete"
    caller.advance_days(days=100)
    sandbox.set_person(person.index, opted_out=True)
    assert_opted_out(caller.enrich_one(build_linkedin_row(person), **STANDARD, refresh="stale"))
    request_count = len(sandbox.requests())
    rows = [spell(person) for spell in (build_name_row, build_email_row, build_linkedin_row)]
    for item in caller.enrich(rows, "people", fields=["title", "work_email"], refresh="stale")[1]:
        assert_opted_out(item)
    assert (len(sandbox.requests()), len(list_submits(sandbox))) == (request_count, 1)


def test_an_email_that_leads_to_an_opt_out_is_not_shown(caller, picker, sandbox):
    person = picker.pick_person(opted_out=True)
    run, [item] = caller.enrich([build_name_row(person)], **STANDARD)
    assert list_outcomes(item) == [("fullenrich.email", "accepted"), ("hunter.person", "opted_out")]
    assert_opted_out(item)
    # Nothing ties this page to the person until the vendor gives the address.
    by_other_spelling, [item] = caller.enrich([build_linkedin_row(person)], **EMAIL_ONLY)
    assert_opted_out(item)
    assert_ledger_equals_bill(caller, sandbox, run["id"], by_other_spelling["id"])


@pytest.mark.parametrize("missing_inputs", PEOPLE.scopes)
def test_even_a_basic_run_needs_both_scopes(deployment, picker, sandbox, missing_inputs):
    caller = deployment.create_caller({*PEOPLE.scopes, "runs:read"} - {missing_inputs})
    client = Client(deployment.runtime.settings.api_url, caller.key)
    with client, pytest.raises(EnrichError, match=missing_inputs) as refusal:
        client.people([build_email_row(picker.pick_person())])
    assert (refusal.value.status, refusal.value.code) == (403, "missing_scope")
    assert (caller.run_sql("SELECT FROM runs WHERE tenant = :tenant"), sandbox.requests()) == ([], [])


def test_the_client_enriches_people(deployment, caller, picker, sandbox):
    person = picker.pick_person()
    with Client(deployment.runtime.settings.api_url, caller.key) as client:
        rows = [{"ref": "crm-1", **build_name_row(person)}, {"full_name": person.full_name}]
        run = client.wait(client.people(rows, preset="standard", include_values=True))
        item, invalid = client.items(run)
    assert (run.subject, run.state, parse_usd(run.cost_usd)) == ("people", "completed", sandbox.bill().micros)
    assert (item.ref, item.state, item.entity[:4], invalid.state) == ("crm-1", "complete", "per_", "invalid")
    assert (
        item.values
        == run.items[0].values
        == person.values | {"avatar": item.values["avatar"], "work_email": build_expected_email(person)}
    )
