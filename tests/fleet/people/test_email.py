"""Work email from FullEnrich: what is sent, how each result is parsed, and what it costs."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from enrich.money import parse_usd
from tests.support.people import (
    EMAIL_ONLY,
    EMAIL_PRICE,
    PROFILE_PRICE,
    STANDARD,
    assert_charged_once,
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


def test_one_job_takes_a_batchs_contacts_once_each(caller, picker, sandbox):
    people = picker.pick_people(4)
    named = {"full_name": people[2].full_name, "company_name": people[2].employer}
    rows = [build_linkedin_row(people[0]), build_name_row(people[1]), named, build_email_row(people[3])]
    again = [
        build_linkedin_row(people[0]) | build_name_row(people[0]),
        build_email_row(people[0]),
        build_linkedin_row(people[3]),
    ]
    run, items = caller.enrich(rows + again, "people", fields=["title", "work_email"])
    expected = [*people, people[0], people[0], people[3]]
    assert [item["values"]["work_email"] for item in items] == [build_expected_email(it) for it in expected]
    assert len({item["entity"] for item in items}) == len(list_submits(sandbox)[0].questions) == 4
    assert_charged_once(caller, sandbox, people, run["id"])


def test_for_a_name_the_email_comes_first_and_feeds_the_profile(caller, picker, sandbox):
    person = picker.pick_person()
    run, [item] = caller.enrich([build_name_row(person)], **STANDARD)
    assert list_outcomes(item) == [("fullenrich.email", "accepted"), ("hunter.person", "accepted")]
    assert (item["state"], item["values"]["title"]) == ("complete", person.title)
    assert parse_usd(item["cost_usd"]) == EMAIL_PRICE + PROFILE_PRICE
    assert sandbox.requests("hunter")[0].questions == [person.work_email]
    for spell in (build_name_row, build_linkedin_row, build_email_row):
        assert caller.enrich_one(spell(person), **STANDARD)["entity"] == item["entity"]
    assert_charged_once(caller, sandbox, [person], run["id"])


def test_each_status_is_the_vendors_own_in_this_run_and_later_ones(caller, picker, sandbox):
    cases = [
        (picker.pick_person(), ("filled", None)),
        (picker.pick_person(email_status="HIGH_PROBABILITY"), ("filled", None)),
        (picker.pick_person(email_status="CATCH_ALL"), ("unverified", "catch_all")),
        (picker.pick_person(work_email=None, personal_email="perrin.o@gmail.com"), ("not_found", "rejected")),
        (picker.pick_person(email_status="INVALID"), ("not_found", "no_match")),
        (picker.pick_person(email_status="INVALID_DOMAIN"), ("not_found", "no_match")),
        (picker.pick_person(known_by={"hunter"}), ("not_found", "no_match")),
    ]
    people, states = map(list, zip(*cases, strict=True))
    rows, shown = (
        [build_name_row(it) for it in people],
        [build_expected_email(it) for it in people[:3]] + [None] * 4,
    )
    run, items = caller.enrich(rows, **STANDARD)
    assert [get_email_state(item) for item in items] == states
    assert [item["values"].get("work_email") for item in items] == shown
    assert [item["state"] for item in items] == ["complete"] * 2 + ["partial"] + ["unresolved"] * 4
    # Only a usable address is good enough to look a profile up with.
    assert [item["reasons"].get("title") for item in items] == [None] * 2 + ["missing_input"] * 5
    _, items = caller.enrich(rows, **STANDARD, refresh="stale")
    assert [get_email_state(item) for item in items] == [("current", None)] * 2 + states[2:]
    assert [item["values"].get("work_email") for item in items] == shown
    caller.advance_days(days=100)
    assert get_email_state(caller.enrich_one(rows[2], **STANDARD)) == ("unverified", "catch_all")
    assert_charged_once(caller, sandbox, people[:4], run["id"])


def test_a_work_email_that_was_given_is_known_unless_the_field_is_named(caller, picker, sandbox):
    person = picker.pick_person(personal_email="perrin.o@gmail.com")
    assert (
        get_email_state(caller.enrich_one(build_email_row(person), **STANDARD)),
        list_submits(sandbox),
    ) == (
        ("known", None),
        [],
    )
    assert caller.enrich_one(build_email_row(person), **EMAIL_ONLY)["values"] == {
        "work_email": build_expected_email(person)
    }
    item = caller.enrich_one({"email": person.personal_email}, **STANDARD)
    assert (item["values"]["work_email"], len(list_submits(sandbox))) == (build_expected_email(person), 1)


@pytest.mark.parametrize("mistaken", ["vendor", "caller"])
def test_an_email_that_comes_with_another_persons_profile_is_rejected(caller, picker, sandbox, mistaken):
    person = picker.pick_person()
    row = build_linkedin_row(person)
    if mistaken == "vendor":
        sandbox.fault("fullenrich", "wrong_entity")
    else:
        row["full_name"] = "Perrin Oakhollow"
    run, [item] = caller.enrich([row], **EMAIL_ONLY)
    assert (get_email_state(item), item["values"]) == (("not_found", "rejected"), {})
    assert_charged_once(caller, sandbox, [person], run["id"])


def test_contacts_that_a_finished_batch_leaves_out_are_not_found(caller, picker, sandbox):
    people = picker.pick_people(4)
    sandbox.fault("fullenrich", "missing_contacts")
    run, items = caller.enrich([build_linkedin_row(it) for it in people], **EMAIL_ONLY)
    assert [get_email_state(item) for item in items] == [("not_found", "no_match"), ("filled", None)] * 2
    assert [item["values"]["work_email"] for item in items[1::2]] == [
        build_expected_email(it) for it in people[1::2]
    ]
    assert [item["cost_usd"] for item in items] == ["0.00", "0.058"] * 2
    assert_charged_once(caller, sandbox, people[1::2], run["id"])


def test_a_contact_that_the_vendor_refuses_sinks_no_other(caller, picker, sandbox):
    refused, one, other = picker.pick_people(3)
    sandbox.fault("fullenrich", "invalid_contact")
    run, items = caller.enrich([build_name_row(it) for it in (refused, one, other)], **EMAIL_ONLY)
    assert [get_email_state(item)[0] for item in items] == ["not_found", "filled", "filled"]
    assert_charged_once(caller, sandbox, [one, other], run["id"])


@pytest.mark.parametrize("callbacks", ["normal", "never"])
def test_credits_that_run_out_halfway_keep_what_was_paid_for(caller, picker, sandbox, callbacks):
    people = picker.pick_people(4)
    rows = [build_linkedin_row(person) for person in people]
    sandbox.configure("fullenrich", credits=2, callbacks=callbacks)
    run, items = caller.enrich(rows, **STANDARD)
    assert [get_email_state(item) for item in items] == [("filled", None)] * 2 + [
        ("failed", "out_of_credits")
    ] * 2
    assert [item["values"]["title"] for item in items] == [person.title for person in people]
    assert_charged_once(caller, sandbox, people[:2], run["id"])
    sandbox.configure("fullenrich", credits=None, callbacks="normal")
    topped_up, items = caller.enrich(rows, **STANDARD)
    assert [get_email_state(item)[0] for item in items] == ["current"] * 2 + ["filled"] * 2
    assert sandbox.bill("fullenrich").micros == 4 * EMAIL_PRICE
    assert_ledger_equals_bill(caller, sandbox, run["id"], topped_up["id"])


@pytest.mark.parametrize(("fault", "reason"), [("bad_key", "unauthorized"), ("job_fails", "unavailable")])
def test_a_refusal_fails_the_email_alone_and_costs_nothing(caller, picker, sandbox, fault, reason):
    sandbox.fault("fullenrich", fault)
    run, [item] = caller.enrich([build_linkedin_row(picker.pick_person())], **STANDARD)
    assert (item["state"], item["field_states"]["title"], get_email_state(item)) == (
        "partial",
        "filled",
        ("failed", reason),
    )
    assert_charged_once(caller, sandbox, [], run["id"])


def test_a_cap_finishes_the_first_people_whole(caller, picker, sandbox):
    people = picker.pick_people(5)
    run, items = caller.enrich([build_linkedin_row(it) for it in people], **STANDARD, max_cost_usd="0.14")
    assert (run["stopped_by"], [item["state"] for item in items[:2]]) == ("budget", ["complete"] * 2)
    assert {get_email_state(item) for item in items[2:]} == {("skipped", "budget")}
    assert parse_usd(run["cost_usd"]) == sandbox.bill().micros <= 140_000


def test_runs_that_race_for_the_same_person_pay_once(caller, picker, sandbox):
    person = picker.pick_person()
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: caller.enrich([build_linkedin_row(person)], **STANDARD), range(4)))
    assert [item["values"]["work_email"] for _, [item] in runs] == [build_expected_email(person)] * 4
    assert len(sandbox.requests("hunter")) == 1
    assert_charged_once(caller, sandbox, [person], *(run["id"] for run, _ in runs))


def test_hunter_coming_back_during_the_wait_fetches_no_second_email(deployment, caller, picker, sandbox):
    person = picker.pick_person(personal_email="perrin.o@gmail.com")
    breaker, account = (
        deployment.runtime.breaker,
        deployment.runtime.catalog.with_keys["hunter.person"].account,
    )
    breaker.record_outcomes(account, ["unknown"] * 5)
    sandbox.hold("fullenrich", "jobs")
    run_id = start_waiting_run(caller, [{"email": person.personal_email, **build_name_row(person)}])
    assert sandbox.requests("hunter") == []
    breaker.reset(account)
    sandbox.release()
    assert caller.finish(run_id)[1][0]["values"]["work_email"] == build_expected_email(person)
    assert_charged_once(caller, sandbox, [person], run_id)
