"""Rows that have only a company name, on the real fleet."""

import pytest

from tests.support.stack import EntityPicker, list_outcomes

EXPLORIUM_ONLY = ["explorium.match", "explorium.firmographics"]


def test_a_name_without_an_ambiguity_check_is_shown_and_not_stored(caller, picker):
    company = picker.pick_company()
    item = caller.enrich_one({"name": company.name}, order=EXPLORIUM_ONLY)
    assert item["values"]["domain"] == company.domain
    assert set(item["field_states"].values()) == {"unverified"}
    assert set(item["reasons"].values()) == {"name_only"}
    assert caller.http.get(f"/v1/entities/{item['entity']}").json()["values"] == {}
    repeated = caller.enrich_one({"name": company.name}, order=EXPLORIUM_ONLY)
    assert (repeated["field_states"], repeated["cost_usd"]) == (item["field_states"], "0.00")
    verified = caller.enrich_one({"name": company.name})
    assert (verified["state"], verified["cost_usd"]) == ("complete", "0.007")


def test_an_ambiguous_name_stays_ambiguous_in_a_retry_and_in_another_order(caller, picker, sandbox):
    row = {"name": picker.pick_namesakes(same_country=True)[0].name}
    stopped, _ = caller.enrich([row], fields=["domain"], order="cheapest", max_cost_usd="0")
    retry = caller.http.post(f"/v1/runs/{stopped['id']}/retry", json={"max_cost_usd": "1"})
    _, [item] = caller.finish(retry.json()["id"])
    assert list_outcomes(item) == [("exa.resolve", "ambiguous")]
    for order in (EXPLORIUM_ONLY, "default"):
        assert set(caller.enrich_one(row, order=order)["reasons"].values()) == {"ambiguous"}
    assert len(sandbox.requests()) == 1


@pytest.mark.slow
def test_a_source_that_lost_its_key_is_an_outage(deploy):
    deployment = deploy(EXA_API_KEY="")
    deployment.set_as_current()
    row = {"name": EntityPicker(deployment.sandbox).pick_company(known_by={"explorium", "exa"}).name}
    runtime_with_key, caller = (
        deployment.create_runtime(**deployment.sandbox.environment()),
        deployment.create_caller(),
    )
    _, [item] = caller.finish(caller.admit_run(runtime_with_key, [row]))
    assert ("exa.resolve", "unavailable") in list_outcomes(item)
    assert (item["values"], set(item["field_states"].values())) == ({}, {"failed"})
