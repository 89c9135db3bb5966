"""The six cases that any waterfall must get right, on the real fleet."""

from enrich.money import parse_usd
from tests.support.stack import list_outcomes


def test_a_new_company_is_filled_and_says_where_from_and_at_what_cost(caller, picker, sandbox):
    company = picker.pick_company()
    run, [item] = caller.enrich([{"ref": "crm-1", "domain": f"https://www.{company.domain}/about"}])
    assert (run["state"], run["stopped_by"], run["counts"]["complete"]) == ("completed", None, 1)
    assert (item["ref"], item["state"]) == ("crm-1", "complete")
    assert item["values"] == {name: company.values[name] for name in run["fields"]}
    assert item["field_states"] == dict.fromkeys(run["fields"], "filled") | {"domain": "current"}
    assert [(each["source"], each["fields"], each["cost_usd"]) for each in item["attempts"]] == [
        ("explorium.match", [], "0.04"),
        ("exa.resolve", ["name", "linkedin_url"], "0.007"),
        ("explorium.firmographics", ["description", "industry"], "0.04"),
    ]
    assert item["cost_usd"] == run["cost_usd"] == "0.087"
    assert parse_usd(run["cost_usd"]) == sandbox.bill().micros
    assert run["uncertain_usd"] == "0.00"


def test_fresh_hit(caller, picker, sandbox):
    company = picker.pick_company()
    first = caller.enrich_one({"domain": company.domain})
    request_count = len(sandbox.requests())
    again = caller.enrich_one({"linkedin_url": company.linkedin_url}, max_cost_usd="0")
    assert (again["entity"], again["values"]) == (first["entity"], first["values"])
    assert set(again["field_states"].values()) == {"current"}
    assert again["sources"]["industry"] == "explorium.firmographics"
    assert (again["cost_usd"], again["attempts"], len(sandbox.requests())) == ("0.00", [], request_count)


def test_expired_hit(caller, picker, sandbox):
    company = picker.pick_company()
    caller.enrich_one({"domain": company.domain})
    caller.advance_days(days=91)
    sandbox.set_company(company.index, description="Now builds boats.")
    item = caller.enrich_one({"domain": company.domain}, refresh="stale")
    assert item["values"]["description"] == "Now builds boats."
    assert (item["field_states"]["description"], item["field_states"]["name"]) == ("refreshed", "current")
    assert item["freshness"]["firmographics"]["decision"] == "stale"
    # The validated Explorium id is kept, so a refresh pays for no second match.
    assert (list_outcomes(item), item["cost_usd"]) == ([("explorium.firmographics", "accepted")], "0.04")


def test_true_no_match(caller, picker, sandbox):
    company = picker.pick_company(known_by=())
    item = caller.enrich_one({"domain": company.domain})
    assert (item["state"], item["values"]) == ("unresolved", {"domain": company.domain})
    assert item["entity"].startswith("cmp_")
    assert item["field_states"]["industry"] == "not_found"
    assert set(item["reasons"]) == {"name", "linkedin_url", "description", "industry"}
    request_count = len(sandbox.requests())
    again = caller.enrich_one({"domain": company.domain})
    assert (again["field_states"], again["cost_usd"]) == (item["field_states"], "0.00")
    assert len(sandbox.requests()) == request_count


def test_ambiguous_company(caller, picker, sandbox):
    one, other = picker.pick_namesakes(same_country=True)
    item = caller.enrich_one({"name": one.name, "country": one.country})
    assert (item["state"], item["values"]) == ("unresolved", {})
    assert set(item["reasons"].values()) == {"ambiguous"}
    assert not sandbox.requests("explorium", "bulk_enrich") and not sandbox.requests("parallel")
    _, items = caller.enrich([{"name": one.name, "domain": each.domain} for each in (one, other)])
    assert [each["values"]["linkedin_url"] for each in items] == [one.linkedin_url, other.linkedin_url]


def test_provider_failure(caller, picker, sandbox):
    company = picker.pick_company(known_by={"explorium", "exa"})
    sandbox.fault("explorium", "error_500")
    item = caller.enrich_one({"domain": company.domain})
    assert item["state"] == "complete"
    assert list_outcomes(item) == [
        ("explorium.match", "unavailable"),
        ("exa.resolve", "accepted"),
        ("exa.firmographics", "accepted"),
    ]
    assert item["cost_usd"] == "0.007"
    assert len(sandbox.requests("exa")) == 1


def test_duplicate_input(caller, picker, sandbox):
    company = picker.pick_company()
    spellings = [company.domain, f"HTTP://{company.domain.upper()}/", company.domain]
    rows = [{"ref": str(n), "domain": it} for n, it in enumerate(spellings)]
    run, items = caller.enrich([*rows, {"ref": "3", "domain": company.domain, "name": company.name}])
    assert [item["ref"] for item in items] == ["0", "1", "2", "3"]
    assert len({item["entity"] for item in items}) == 1
    assert all(item["values"] == items[0]["values"] for item in items)
    assert [item["cost_usd"] for item in items] == ["0.087", "0.00", "0.00", "0.00"]
    assert run["counts"]["complete"] == 4
    assert parse_usd(run["cost_usd"]) == sandbox.bill().micros == 87_000
