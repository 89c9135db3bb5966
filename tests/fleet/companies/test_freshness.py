"""Tiers, refresh modes and the lookup cache, on the real fleet."""

from tests.support.stack import list_outcomes, wait_until


def get_freshness(item, tier="firmographics"):
    return item["freshness"][tier]["verified_at"]


def test_missing_keeps_a_stale_value_and_stale_refreshes_it(caller, picker, sandbox):
    company = picker.pick_company()
    row = {"domain": company.domain}
    caller.enrich_one(row, fields=["description"])
    caller.advance_days(days=100)
    sandbox.set_company(company.index, description="Changed course.")

    kept = caller.enrich_one(row, fields=["description", "country"])
    assert kept["field_states"] == {"description": "retained", "country": "filled"}
    assert kept["values"]["description"] == company.description
    assert kept["freshness"]["firmographics"]["decision"] == "stale"

    refreshed = caller.enrich_one(row, fields=["description"], refresh="stale")
    assert (refreshed["values"], refreshed["cost_usd"]) == ({"description": "Changed course."}, "0.00")
    assert refreshed["field_states"] == {"description": "refreshed"}
    assert get_freshness(refreshed) > get_freshness(kept)
    assert caller.enrich_one(row, fields=["description"])["field_states"] == {"description": "current"}


def test_a_partial_refresh_leaves_the_tier_timestamp_unchanged(caller, picker, sandbox):
    company = picker.pick_company(known_by={"explorium"})
    row, fields = {"domain": company.domain}, ["description", "revenue_range"]
    caller.enrich_one(row, fields=fields)
    caller.advance_days(days=100)
    old_stamp = get_freshness(caller.enrich_one(row, fields=fields))
    sandbox.set_company(company.index, description="Changed course.", gaps={"explorium.revenue_range"})

    item = caller.enrich_one(row, fields=fields, refresh="stale")
    assert item["field_states"] == {"description": "refreshed", "revenue_range": "stale"}
    assert item["values"] == {"description": "Changed course.", "revenue_range": company.revenue_range}
    assert (item["state"], get_freshness(item)) == ("partial", old_stamp)
    assert "revenue_range" in item["reasons"]


def test_an_unrequested_field_is_verified_only_by_the_same_value(caller, picker, sandbox):
    same, changed = picker.pick_companies(2)
    rows = [{"domain": same.domain}, {"domain": changed.domain}]
    caller.enrich(rows, fields=["industry", "description"])
    caller.advance_days(days=100)
    sandbox.set_company(changed.index, description="Changed course.")
    caller.enrich(rows, fields=["industry"], refresh="stale")
    _, items = caller.enrich(rows, fields=["description"])
    assert [item["field_states"]["description"] for item in items] == ["current", "retained"]
    assert items[1]["values"]["description"] == changed.description


def test_a_retry_decides_as_the_first_attempt_did(caller, picker, sandbox):
    company = picker.pick_company(known_by={"explorium"}, gaps={"explorium.linkedin_url"})
    row = {"domain": company.domain}
    caller.enrich_one(row, fields=["industry"])
    sandbox.hold("parallel", "jobs")
    run_id = caller.start([row], fields=["industry", "linkedin_url"], refresh="stale")
    wait_until(lambda: caller.get(run_id)["state"] == "waiting")
    caller.advance_days(days=100)
    sandbox.release()
    _, [item] = caller.finish(run_id)
    assert item["field_states"]["industry"] == item["freshness"]["firmographics"]["decision"] == "current"


def test_a_late_older_result_does_not_overwrite(deployment, caller, picker, sandbox):
    company = picker.pick_company()
    row, options = {"domain": company.domain}, {"fields": ["description"], "refresh": "stale"}
    sandbox.hold("hunter")
    slow = caller.admit_run(
        deployment.create_runtime(ENRICH_COMPANY_SOURCES="hunter.company"), [row], **options
    )
    sandbox.wait_for("hunter", held=1)
    sandbox.set_company(company.index, description="The newer one.")
    assert caller.enrich_one(row, **options)["values"] == {"description": "The newer one."}
    sandbox.release()
    _, [late] = caller.finish(slow)
    assert list_outcomes(late) == [("hunter.company", "accepted")]
    assert (late["values"], late["field_states"]) == (
        {"description": "The newer one."},
        {"description": "current"},
    )
    assert caller.enrich_one(row, **options)["values"] == {"description": "The newer one."}


def test_a_later_request_for_other_fields_is_free(caller, picker):
    company = picker.pick_company()
    caller.enrich_one({"name": company.name})
    item = caller.enrich_one({"domain": company.domain}, preset="standard")
    assert (item["state"], item["cost_usd"]) == ("complete", "0.00")
    assert item["attempts"] and all(attempt["cached"] for attempt in item["attempts"])


def test_a_miss_lasts_14_days_then_60_then_180(caller, picker, sandbox):
    row, asked = {"domain": picker.pick_company(known_by=()).domain}, []
    for days in (0, 13, 2, 59, 2, 179, 2):
        caller.advance_days(days)
        caller.enrich_one(row, fields=["founded_year"])
        asked.append(len(sandbox.requests("hunter")))
    assert asked == [1, 1, 2, 2, 3, 3, 4]


def test_known_fields_are_not_fetched_and_inputs_never_become_facts(caller, picker, sandbox):
    company = picker.pick_company()
    given = {"domain": company.domain, "name": "Wrong Name", "country": "PE", "known": ["name", "country"]}
    item = caller.enrich_one(given, fields=["name", "country"])
    assert (item["state"], item["values"], sandbox.requests()) == ("complete", {}, [])
    assert item["field_states"] == {"name": "known", "country": "known"}
    later = caller.enrich_one({"domain": company.domain}, fields=["name", "country"])
    assert later["values"] == {"name": company.name, "country": company.country}


def test_an_old_ref_keeps_resolving_after_a_merge(caller, picker):
    company = picker.pick_company()
    by_page, [unmerged] = caller.enrich([{"linkedin_url": company.linkedin_url}], max_cost_usd="0")
    by_domain = caller.enrich_one({"domain": company.domain})
    assert unmerged["entity"] != by_domain["entity"]
    assert caller.list_items(by_page["id"])[0]["entity"] == by_domain["entity"]


def test_a_domain_with_another_companys_page_gets_no_facts(caller, picker):
    company, other = picker.pick_companies(2)
    row = {"domain": company.domain, "linkedin_url": other.linkedin_url}
    before = caller.enrich_one(row, fields=["industry"])
    caller.enrich_one({"domain": company.domain})
    after = caller.enrich_one(row, fields=["industry"])
    assert (before["values"], before["reasons"]) == ({}, {"industry": "rejected"})
    assert (after["values"], after["reasons"]) == ({}, {"industry": "conflicting_identity"})
