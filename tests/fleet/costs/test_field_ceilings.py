"""`max_field_cost_usd`, and the estimate's figures by field, on the real fleet."""

import pytest

from enrich.money import parse_usd
from tests.support.stack import build_domain_rows

ORDER = ["exa.resolve", "exa.firmographics", "explorium.match", "explorium.firmographics"]
OPTIONS = {"fields": ["industry", "revenue_range"], "order": ORDER}
CEILING = {"max_field_cost_usd": {"revenue_range": "0.01"}}


def get_estimate(caller, items, subject="company", **options):
    response = caller.http.post(f"/v1/{subject}/estimate", json={"items": items, **options})
    return response.raise_for_status().json()


def test_a_ceiling_stops_only_the_calls_for_that_field_alone(caller, picker, sandbox):
    without_revenue, only_at_explorium = picker.pick_company(), picker.pick_company({"explorium"})
    sandbox.set_company(without_revenue.index, gaps={"exa.revenue_range"})
    run, (skipped, filled) = caller.enrich(
        build_domain_rows([without_revenue, only_at_explorium]), **OPTIONS, **CEILING
    )
    assert skipped["field_states"] == {"industry": "filled", "revenue_range": "skipped"}
    assert (skipped["reasons"], skipped["cost_usd"]) == ({"revenue_range": "max_field_cost"}, "0.007")
    assert filled["values"]["revenue_range"] == only_at_explorium.revenue_range
    assert (run["stopped_by"], parse_usd(run["cost_usd"]), sandbox.bill().micros) == (None, 94_000, 94_000)

    retry_id = caller.http.post(f"/v1/runs/{run['id']}/retry", json={}).raise_for_status().json()["id"]
    assert caller.wait(retry_id)["cost_usd"] == "0.00"


def test_a_cached_result_is_used_whatever_the_ceiling(caller, picker):
    company, order = picker.pick_company(), ORDER[2:]
    caller.enrich(build_domain_rows([company]), fields=["industry"], order=order)
    item = caller.enrich_one({"domain": company.domain}, fields=["revenue_range"], order=order, **CEILING)
    assert (item["values"], item["cost_usd"]) == ({"revenue_range": company.revenue_range}, "0.00")


def test_the_estimate_shows_what_a_ceiling_saves(caller, picker):
    rows = build_domain_rows(picker.pick_companies(10))
    unlimited, limited = (get_estimate(caller, rows, **OPTIONS, **ceiling) for ceiling in ({}, CEILING))
    field_costs = {each["field"]: parse_usd(each["adds_usd"]) for each in unlimited["field_costs"]}
    saving = parse_usd(unlimited["cost"]["expected_usd"]) - parse_usd(limited["cost"]["expected_usd"])
    assert saving > 0
    assert field_costs == {"industry": 0, "revenue_range": pytest.approx(saving, abs=1)}


@pytest.mark.parametrize("ceilings", [{"revenue": "1"}, {"revenue_range": "-1"}, {"name": "NaN"}, ["name"]])
@pytest.mark.parametrize("route", ["runs", "estimate"])
def test_an_invalid_ceiling_is_refused(caller, route, ceilings):
    body = {"items": [{"domain": "quillfern.example"}], "max_field_cost_usd": ceilings}
    response = caller.http.post(f"/v1/company/{route}", json=body)
    assert response.status_code == 422
    assert "max_field_cost_usd" in response.json()["detail"]


def test_the_yearly_cost_omits_a_work_email_that_the_row_has(caller, picker):
    rows = [{"email": person.work_email} for person in picker.pick_people(5)]
    basic, standard = (get_estimate(caller, rows, "people", preset=it) for it in ("basic", "standard"))
    assert standard["yearly_upkeep_usd"] == basic["yearly_upkeep_usd"] != "0.00"
