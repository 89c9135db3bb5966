"""Caps, deadlines and cancellation."""

import pytest

from enrich.money import parse_usd
from store import tenants
from tests.support.stack import build_domain_rows, wait_until

pytestmark = pytest.mark.slow

ITEM_COST = 87_000


def assert_no_allocation_remains(caller):
    [(held, open_calls)] = caller.run_sql("""
        SELECT (SELECT sum(allowed) FROM monthly_spend WHERE tenant = :tenant) - sum(cost),
               count(*) FILTER (WHERE state = 'reserved')
        FROM calls WHERE tenant = :tenant
    """)
    assert (held, open_calls) == (0, 0)


def test_a_tenth_of_the_need_finishes_the_first_items_whole(caller, picker, sandbox):
    rows = build_domain_rows(picker.pick_companies(350))
    run, items = caller.enrich(rows, max_cost_usd="3.045")
    assert (run["state"], run["stopped_by"]) == ("completed", "budget")
    assert parse_usd(run["cost_usd"]) == sandbox.bill().micros == 34 * ITEM_COST
    assert [item["state"] for item in items] == ["complete"] * 34 + ["unresolved"] * 316
    assert all(item["entity"] and item["reasons"]["industry"] == "budget" for item in items[34:])
    assert {item["field_states"]["industry"] for item in items[34:]} == {"skipped"}
    assert_no_allocation_remains(caller)

    run, items = caller.enrich(rows, max_cost_usd="11")
    assert [item["state"] for item in items] == ["complete"] * 160 + ["unresolved"] * 190
    assert sandbox.bill().bought_twice == []


def test_cached_items_beyond_the_cap_are_still_served(caller, picker):
    rows = build_domain_rows(picker.pick_companies(3))
    caller.enrich_one(rows[2], fields=["name", "industry"])
    run, items = caller.enrich(rows, max_cost_usd="0.10")
    assert [item["state"] for item in items] == ["complete", "unresolved", "complete"]
    assert (run["stopped_by"], items[2]["cost_usd"]) == ("budget", "0.00")


def test_concurrent_runs_stay_under_the_monthly_cap_together(caller, picker, sandbox):
    caller.runtime.db.transact(tenants.set_monthly_cap, caller.tenant.name, 2_000_000)
    rows = build_domain_rows(picker.pick_companies(60))
    runs = [caller.wait(run_id) for run_id in [caller.start(rows[at::3]) for at in range(3)]]
    assert sum(parse_usd(run["cost_usd"]) for run in runs) == sandbox.bill().micros == 22 * ITEM_COST
    assert sum(run["counts"]["complete"] for run in runs) == 22
    assert sum(run["counts"]["partial"] for run in runs) == 0
    assert_no_allocation_remains(caller)


def test_a_price_above_the_configured_one_is_learnt_from_one_call_and_breaks_no_cap(deploy):
    own_deployment = deploy(ENRICH_EXA__PRICE_USD="0.002", ENRICH_COMPANY_SOURCES="exa.firmographics")
    own_deployment.clear_prices()
    rows = build_domain_rows(own_deployment.sandbox.population.company(index) for index in range(10))
    run, _ = own_deployment.create_caller().enrich(rows, fields=["industry"], max_cost_usd="0.02")
    assert (run["cost_usd"], run["stopped_by"], own_deployment.sandbox.bill().micros) == (
        "0.014",
        "budget",
        14_000,
    )


def test_cancelling_stops_calls_and_writes_but_records_what_was_sent(caller, picker, sandbox):
    rows = build_domain_rows(picker.pick_companies(150))
    sandbox.hold("exa")
    run_id = caller.start(rows, concurrency=1, max_cost_usd="100")
    sandbox.wait_for("exa", held=100)
    assert caller.cancel(run_id)["state"] == "cancelled"
    request_count = sandbox.tally().requests
    sandbox.release()
    wait_until(lambda: not caller.run_sql("SELECT FROM batches WHERE tenant = :tenant AND state <> 'done'"))

    run, items = caller.finish(run_id)
    assert (run["state"], run["counts"]["cancelled"], sandbox.tally().requests) == (
        "cancelled",
        150,
        request_count,
    )
    assert (parse_usd(run["cost_usd"]), run["uncertain_usd"]) == (sandbox.bill().micros, "0.00")
    assert all(item["state"] == "cancelled" and item["entity"] for item in items)
    assert caller.run_sql("SELECT FROM entities WHERE tenant = :tenant") == []
    assert_no_allocation_remains(caller)
    assert caller.enrich(rows[:100])[0]["cost_usd"] == "4.00"


def test_a_waiter_gets_the_result_that_a_cancelled_run_paid_for(caller, picker, sandbox):
    rows = build_domain_rows(picker.pick_companies(1))
    sandbox.hold("exa")
    payer = caller.start(rows, fields=["founded_year"])
    sandbox.wait_for("exa", held=1)
    waiter = caller.start(rows, fields=["founded_year"], max_cost_usd="0")
    wait_until(lambda: caller.get(waiter)["state"] == "waiting")
    caller.cancel(payer)
    sandbox.release()
    run, [item] = caller.finish(waiter)
    assert run["stopped_by"] is None
    assert (item["state"], run["cost_usd"], caller.get(payer)["cost_usd"]) == ("complete", "0.00", "0.007")


def test_cancelling_a_run_that_has_ended_changes_nothing(caller, picker):
    run, _ = caller.enrich(build_domain_rows(picker.pick_companies(1)))
    assert caller.cancel(run["id"]) == run


def test_a_deadline_ends_the_wait_and_the_late_job_is_still_paid(caller, picker, sandbox):
    quick, slow = picker.pick_company(), picker.pick_company(known_by={"parallel"})
    sandbox.hold("parallel", "jobs")
    run, items = caller.enrich([{"domain": quick.domain}, {"name": slow.name}], deadline_s=2.5)
    assert (run["state"], run["stopped_by"], run["uncertain_usd"]) == ("completed", "deadline", "0.005")
    assert [item["state"] for item in items] == ["complete", "unresolved"]
    assert (items[1]["field_states"]["domain"], items[1]["reasons"]["domain"]) == ("skipped", "deadline")
    sandbox.release()
    wait_until(lambda: caller.get(run["id"])["uncertain_usd"] == "0.00")
    assert parse_usd(caller.get(run["id"])["cost_usd"]) == sandbox.bill().micros
    assert caller.list_items(run["id"])[1]["values"] == {}
    assert_no_allocation_remains(caller)


def test_concurrency_one_is_one_batch_after_another(caller, picker, sandbox):
    first = picker.pick_company(known_by={"parallel"})
    rows = [{"name": first.name}, *({"domain": f"d{n}.example", "known": ["domain"]} for n in range(120))]
    sandbox.hold("parallel", "jobs")
    strict = caller.start(rows, fields=["domain"], concurrency=1)
    wait_until(lambda: caller.get(strict)["state"] == "waiting")
    free = caller.start(rows, fields=["domain"], concurrency=2)
    wait_until(lambda: caller.get(free)["counts"]["complete"] == 120)
    assert caller.get(strict)["counts"]["complete"] == 99
    sandbox.release()
    counts = [caller.wait(run_id)["counts"] for run_id in (strict, free)]
    # The first row is matched by name alone, so its domain is unverified.
    assert [(each["complete"], each["partial"]) for each in counts] == [(120, 1)] * 2
