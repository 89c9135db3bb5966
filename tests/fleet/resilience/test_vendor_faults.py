"""What a vendor's failure does to the fields, the cache, the bill and the other vendors."""

import pytest

from enrich.money import parse_usd
from tests.support.stack import build_domain_rows, list_outcomes, wait_until


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("bad_key", "unauthorized"), ("no_credits", "out_of_credits"), ("error_500", "unavailable")],
)
def test_a_refusal_or_outage_fails_only_its_fields_and_is_not_cached(caller, picker, sandbox, fault, reason):
    company = picker.pick_company(known_by={"explorium", "hunter"})
    row, fields = {"domain": company.domain}, ["industry", "founded_year"]
    sandbox.fault("hunter", fault)
    item = caller.enrich_one(row, fields=fields)
    assert (item["state"], item["values"]) == ("partial", {"industry": company.industry})
    assert item["field_states"] == {"industry": "filled", "founded_year": "failed"}
    assert item["reasons"] == {"founded_year": reason}
    assert parse_usd(item["cost_usd"]) == sandbox.bill().micros

    sandbox.clear_faults()
    assert caller.enrich_one(row, fields=fields)["field_states"] == {
        "industry": "current",
        "founded_year": "filled",
    }


def test_a_failed_resolver_fails_the_fields_that_depend_on_it(caller, picker, sandbox):
    company = picker.pick_company(known_by={"exa"})
    sandbox.fault("exa", "error_500")
    item = caller.enrich_one({"name": company.name}, fields=["founded_year"])
    assert (item["field_states"], item["reasons"]) == (
        {"founded_year": "failed"},
        {"founded_year": "unavailable"},
    )


def test_the_breaker_spares_a_vendor_that_keeps_refusing(caller, picker, sandbox):
    sandbox.fault("explorium", "bad_key")
    items = [caller.enrich_one({"domain": company.domain}) for company in picker.pick_companies(7)]
    assert all(list_outcomes(item)[0] == ("explorium.match", "unauthorized") for item in items)
    assert items[-1]["attempts"][0]["detail"] == "breaker_open"
    assert len(sandbox.requests("explorium")) == 4
    assert all(item["state"] == "complete" for item in items)


def test_a_wrong_company_supplies_no_field(caller, picker, sandbox):
    company = picker.pick_company(known_by={"explorium"})
    sandbox.fault("explorium", "wrong_entity", endpoint="match")
    item = caller.enrich_one({"domain": company.domain})
    assert ("explorium.firmographics", "rejected") in list_outcomes(item)
    assert (item["values"], item["reasons"]["industry"]) == ({"domain": company.domain}, "rejected")


def test_throttling_is_waited_out_and_five_in_a_row_are_an_outage(caller, picker, sandbox):
    recovering, failing = picker.pick_companies(2, known_by={"exa"})
    sandbox.fault("exa", "throttled", times=1, retry_after_s=1)
    assert caller.enrich_one({"domain": recovering.domain}, fields=["founded_year"])["state"] == "complete"
    refused, accepted = sandbox.requests("exa")
    assert accepted.at - refused.at >= 1

    sandbox.fault("exa", "throttled", retry_after_s=0)
    item = caller.enrich_one({"domain": failing.domain}, fields=["founded_year"])
    assert (item["field_states"], list_outcomes(item)[0]) == (
        {"founded_year": "failed"},
        ("exa.firmographics", "unavailable"),
    )
    assert len(sandbox.requests("exa")) == 2 + 5


def test_a_long_throttle_suspends_a_batch_whose_other_items_wait_for_money(caller, picker, sandbox):
    sandbox.fault("exa", "throttled", times=1, retry_after_s=600)
    run_id = caller.start(
        build_domain_rows(picker.pick_companies(2)), fields=["founded_year"], max_cost_usd="0.015"
    )
    wait_until(lambda: caller.get(run_id)["state"] == "waiting")
    assert caller.run_sql("SELECT waits_for FROM batches WHERE tenant = :tenant") == [("budget",)]


def test_a_long_throttle_suspends_the_batch(caller, picker, sandbox):
    sandbox.fault("exa", "throttled", times=1, retry_after_s=600)
    run_id = caller.start(build_domain_rows(picker.pick_companies(1)), fields=["founded_year"])
    wait_until(lambda: caller.get(run_id)["state"] == "waiting")
    assert caller.run_sql("SELECT state, waits_for FROM batches WHERE tenant = :tenant") == [
        ("parked", "throttle")
    ]
    assert caller.cancel(run_id)["cost_usd"] == "0.00"


@pytest.mark.parametrize("fault", ["reset", "html_200"])
def test_a_call_of_unknown_outcome_counts_in_full_and_is_not_sent_again(caller, picker, sandbox, fault):
    row = {"domain": picker.pick_company(known_by={"exa"}).domain}
    sandbox.fault("exa", fault, times=1)
    run, [item] = caller.enrich([row], fields=["founded_year"])
    assert (item["field_states"], item["reasons"]) == (
        {"founded_year": "failed"},
        {"founded_year": "unknown"},
    )
    assert (run["cost_usd"], run["uncertain_usd"], sandbox.bill().micros) == ("0.007", "0.007", 7000)

    caller.advance_days(days=13)
    again = caller.enrich_one(row, fields=["founded_year"])
    assert (again["reasons"], again["cost_usd"]) == ({"founded_year": "unknown"}, "0.00")
    assert len(sandbox.requests("exa")) == 1
    caller.advance_days(days=2)
    assert caller.enrich_one(row, fields=["founded_year"])["state"] == "complete"


def test_an_unknown_call_is_sent_again_where_repeats_are_free(caller, picker, sandbox):
    row = {"domain": picker.pick_company(known_by={"hunter"}).domain}
    sandbox.fault("hunter", "reset", times=1)
    assert caller.enrich_one(row, fields=["founded_year"])["state"] == "unresolved"
    assert caller.enrich_one(row, fields=["founded_year"])["state"] == "complete"
    assert sandbox.bill("hunter").micros == 4900


def test_a_parallel_job_suspends_the_batch_and_its_result_feeds_later_sources(caller, picker, sandbox):
    company = picker.pick_company(known_by={"parallel", "hunter"})
    sandbox.hold("parallel", "jobs")
    run_id = caller.start([{"name": company.name, "country": company.country}])
    wait_until(lambda: caller.get(run_id)["state"] == "waiting")
    assert set(caller.list_items(run_id)[0]["field_states"].values()) == {"pending"}
    sandbox.release()
    run, [item] = caller.finish(run_id)
    assert (item["state"], item["sources"]["domain"]) == ("complete", "parallel.resolve")
    assert item["sources"]["industry"] == "hunter.company"
    assert len(sandbox.requests("parallel", "create")) == 1
    assert (
        sum(parse_usd(it["cost_usd"]) for it in item["attempts"])
        == parse_usd(run["cost_usd"])
        == sandbox.bill().micros
    )
