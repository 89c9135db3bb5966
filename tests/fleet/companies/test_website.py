"""The free source on the real fleet."""

import pytest

from tests.support.stack import build_domain_rows, list_outcomes

STATED = ["name", "description", "logo", "linkedin_url", "founded_year", "country", "location"]
WEBSITE_ONLY = {"order": ["website"], "fields": STATED, "max_cost_usd": "0"}


def test_home_pages_fill_a_list_for_nothing_and_with_no_wrong_value(caller, sandbox):
    companies = [sandbox.population.company(index) for index in range(200)]
    run, items = caller.enrich(build_domain_rows(companies), **WEBSITE_ONLY)

    assert (run["cost_usd"], run["stopped_by"], sandbox.tally().requests) == ("0.00", None, 0)
    seen = set()
    for company, item in zip(companies, items, strict=True):
        assert not company.wrong_fields(item["values"])
        (attempt,) = item["attempts"]
        seen.add((company.site, item["field_states"]["name"], attempt["outcome"], attempt.get("detail")))
        if company.site == "good":
            assert list(item["values"]) == (STATED[:4] if company.index % 2 else STATED)
    assert seen == {
        ("good", "filled", "accepted", None),
        ("none", "not_found", "no_match", None),
        ("parked", "not_found", "rejected", "parked"),
        ("bot_wall", "not_found", "rejected", "bot_wall"),
        ("redirect", "not_found", "rejected", "other_site"),
        ("robots_disallow", "not_found", "rejected", "robots_disallow"),
        ("dead", "failed", "unavailable", "robots_http_503"),
    }
    closed = {company.key for company in companies if company.site in ("robots_disallow", "dead")}
    assert closed.isdisjoint(key for each in sandbox.requests("website", "home") for key in each.entities)


def test_dead_sites_trip_no_breaker_and_are_left_alone_for_a_day(deployment, caller, picker, sandbox):
    dead = [picker.pick_company(site="dead") for _ in range(12)]
    caller.enrich(build_domain_rows(dead), **WEBSITE_ONLY)
    assert deployment.runtime.breaker.list_open() == []

    sandbox.set_company(dead[0].index, site="good")
    _, items = caller.enrich(build_domain_rows([dead[0], picker.pick_company(site="good")]), **WEBSITE_ONLY)
    assert [item["field_states"]["name"] for item in items] == ["failed", "filled"]
    assert sum(dead[0].key in each.entities for each in sandbox.requests("website")) == 1

    caller.run_sql("UPDATE calls SET retry_at = retry_at - interval '1 day' WHERE tenant = :tenant")
    assert caller.enrich_one({"domain": dead[0].domain}, **WEBSITE_ONLY)["values"]["name"] == dead[0].name


@pytest.mark.parametrize(("order", "place"), [("default", -1), ("cheapest", 0)])
def test_its_place_in_the_order(caller, picker, order, place):
    company = picker.pick_company(known_by=(), site="good")
    assert list_outcomes(caller.enrich_one({"domain": company.domain}, order=order))[place] == (
        "website",
        "accepted",
    )


def test_an_outdated_linkedin_link_rules_out_no_vendor(caller, picker, sandbox):
    company = picker.pick_company(site="good")
    caller.enrich_one({"domain": company.domain}, **WEBSITE_ONLY)
    sandbox.set_company(company.index, linkedin_slug=f"{company.linkedin_slug}-group")
    item = caller.enrich_one({"domain": company.domain}, order=["website", "hunter.company"])
    assert (item["state"], list_outcomes(item)) == ("complete", [("hunter.company", "accepted")])
