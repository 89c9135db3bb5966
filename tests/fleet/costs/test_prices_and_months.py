"""Caps hold against a wrong price, a lowered monthly cap and the end of a month."""

import pytest

from enrich.money import parse_usd
from store import tenants
from tests.support.stack import EntityPicker, build_domain_rows, wait_until

EXA_ONLY = {"fields": ["founded_year"], "order": ["exa.firmographics"]}
EXA_PRICE = 7000


def test_a_vendor_that_bills_150_times_the_price_passes_no_cap(deployment, caller, picker, sandbox):
    deployment.clear_prices()
    sandbox.configure("exa", price_factor=150)
    rows = build_domain_rows(picker.pick_companies(230))
    run, _ = caller.enrich(rows, **EXA_ONLY)
    assert (run["max_cost_usd"], run["stopped_by"]) == ("25.00", "budget")
    assert parse_usd(run["cost_usd"]) == sandbox.bill().micros == 23 * 150 * EXA_PRICE

    deployment.runtime.redis.flushdb()
    run, _ = deployment.create_caller().enrich(rows[:1], max_cost_usd="1", **EXA_ONLY)
    assert (run["stopped_by"], run["cost_usd"]) == ("budget", "0.00")


def test_one_lookup_probes_the_price_for_the_whole_fleet(deployment, caller, picker, sandbox):
    deployment.clear_prices()
    rows, other = build_domain_rows(picker.pick_companies(5)), deployment.create_caller()
    sandbox.hold("exa")
    first_id = caller.start(rows, **EXA_ONLY)
    sandbox.wait_for("exa", held=1)
    second_id = other.start(rows, **EXA_ONLY)
    expected = [{"reason": "price_probe", "source": "exa.firmographics"}]
    wait_until(lambda: other.get(second_id).get("waiting_for") == expected)
    assert caller.run_sql("SELECT count(*) FROM calls WHERE state = 'reserved'") == [(1,)]
    sandbox.release()
    assert caller.wait(first_id)["counts"]["complete"] == other.wait(second_id)["counts"]["complete"] == 5


def test_a_monthly_cap_lowered_to_zero_stops_new_calls(caller, picker, sandbox):
    sandbox.hold("exa")
    run_id = caller.start(build_domain_rows(picker.pick_companies(20)))
    sandbox.wait_for("exa", held=20)
    caller.runtime.db.transact(tenants.set_monthly_cap, caller.tenant.name, 0)
    count_calls = "SELECT count(*) FROM calls WHERE tenant = :tenant"
    call_count = caller.run_sql(count_calls)
    sandbox.release()
    run = caller.wait(run_id)
    assert (run["stopped_by"], caller.run_sql(count_calls)) == ("budget", call_count)
    assert parse_usd(run["cost_usd"]) == sandbox.bill().micros


def test_a_call_counts_in_the_month_in_which_it_is_sent(caller, picker, sandbox):
    sandbox.hold("exa")
    run_id = caller.start(build_domain_rows(picker.pick_companies(2)))
    sandbox.wait_for("exa", held=2)
    for table, column in (("batches", "month"), ("monthly_spend", "month"), ("calls", "sent_at")):
        caller.run_sql(f"UPDATE {table} SET {column} = {column} - interval '1 month' WHERE tenant = :tenant")
    sandbox.release()
    caller.wait(run_id)
    expected = caller.run_sql("""
        SELECT CAST(date_trunc('month', sent_at AT TIME ZONE 'UTC') AS date), sum(cost)
        FROM calls WHERE tenant = :tenant GROUP BY 1 ORDER BY 1
    """)
    assert len(expected) == 2
    assert (
        caller.run_sql("SELECT month, allowed FROM monthly_spend WHERE tenant = :tenant ORDER BY 1")
        == expected
    )


@pytest.mark.slow
def test_a_configured_price_of_zero_is_probed_like_any_other(deploy):
    own_deployment = deploy(ENRICH_EXA__PRICE_USD="0", ENRICH_HUNTER__PRICE_USD="0")
    own_deployment.clear_prices()
    caller, rows = (
        own_deployment.create_caller(),
        build_domain_rows(EntityPicker(own_deployment.sandbox).pick_companies(20)),
    )
    run, _ = caller.enrich(rows, max_cost_usd="0.03", **EXA_ONLY)
    assert (run["stopped_by"], parse_usd(run["cost_usd"])) == ("budget", 4 * EXA_PRICE)
    assert own_deployment.sandbox.bill().micros == 4 * EXA_PRICE

    run, _ = caller.enrich(rows, fields=["industry"], order=["hunter.company"])
    assert (run["counts"]["complete"], run["cost_usd"]) == (20, "0.00")
    assert caller.run_sql("SELECT price FROM observed_prices WHERE endpoint LIKE 'hunter/%'") == [(0,)]
