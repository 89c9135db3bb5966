"""Long lists of people."""

from providers.sandbox.samples import messy_people
from tests.support.people import (
    EMAIL_ONLY,
    assert_ledger_equals_bill,
    build_expected_email,
    build_linkedin_row,
    list_submits,
)
from tests.support.stack import wait_until

FIELDS = [
    "full_name",
    "title",
    "employer",
    "location",
    "summary",
    "linkedin_url",
    "twitter_url",
    "work_email",
]


def test_a_messy_list_gets_no_wrong_value_and_is_paid_for_once(caller, sandbox):
    samples = messy_people(sandbox.population, 400, seed=3)
    rows = [sample.row for sample in samples]
    sandbox.configure("fullenrich", callbacks="mixed")
    run, items = caller.enrich(rows, "people", fields=FIELDS, max_cost_usd="50")
    assert (run["state"], run["stopped_by"]) == ("completed", None)
    owners = {}
    for sample, item in zip(samples, items, strict=True):
        assert (item["state"] == "invalid") == (sample.truth is None), sample
        if sample.truth:
            assert sample.truth.wrong_fields(item["values"]) == [], sample
            assert owners.setdefault(item["entity"], sample.truth.key) == sample.truth.key
            assert "hunter" not in sample.vendors or "full_name" in item["values"], sample
            assert "fullenrich" not in sample.vendors or "work_email" in item["values"], sample
            assert not {"pending", "failed"} & set(item["field_states"].values()), sample
    assert sum(sample.findable for sample in samples) > 200
    assert sandbox.bill().bought_twice == []
    assert_ledger_equals_bill(caller, sandbox, run["id"])

    select_entities = "SELECT id, record FROM entities WHERE tenant = :tenant ORDER BY id"
    stored_entities = caller.run_sql(select_entities)
    request_count = sandbox.tally().requests
    again, repeated = caller.enrich(rows, "people", fields=FIELDS, max_cost_usd="50")
    assert (again["cost_usd"], sandbox.tally().requests) == ("0.00", request_count)
    assert caller.run_sql(select_entities) == stored_entities
    # A name row and an email row of one person are separate lookups. The entity keeps the later verification.
    with_address = [item for item in items if "work_email" in item["values"]]
    with_address.sort(key=lambda item: item["values"]["work_email"]["verified_at"] or "")
    latest_addresses = {item["entity"]: item["values"]["work_email"] for item in with_address}
    for before, after in zip(items, repeated, strict=True):
        expected = dict(before["values"])
        if "work_email" in expected:
            expected["work_email"] = latest_addresses[before["entity"]]
        assert after["values"] | expected == after["values"]


def test_a_backfill_keeps_one_window_at_the_vendor_and_an_interactive_run_passes(caller, picker, sandbox):
    everyone = map(sandbox.population.person, range(1000, 4000))
    people = [it for it in everyone if it.plain and "fullenrich" in it.known_by][:250]
    sandbox.hold("fullenrich", "jobs")
    backfill = caller.start([build_linkedin_row(person) for person in people], **EMAIL_ONLY)
    wait_until(lambda: caller.get(backfill)["state"] == "waiting")
    assert sum(len(submit.questions) for submit in list_submits(sandbox)) == 100

    person = picker.pick_person()
    interactive = caller.start([build_linkedin_row(person)], **EMAIL_ONLY)
    wait_until(lambda: caller.get(interactive)["state"] == "waiting")
    assert list_submits(sandbox)[-1].entities == [person.key]
    assert sum(len(submit.questions) for submit in list_submits(sandbox)) == 101

    sandbox.release()
    items = caller.finish(backfill)[1] + caller.finish(interactive)[1]
    assert [item["values"]["work_email"] for item in items] == [
        build_expected_email(it) for it in [*people, person]
    ]
    assert max(len(submit.questions) for submit in list_submits(sandbox)) <= 100
    assert len(sandbox.bill().charges) == 251
    assert_ledger_equals_bill(caller, sandbox, backfill, interactive)
