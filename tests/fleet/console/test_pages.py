"""What the console's pages show, and the operations that only they use."""

import csv
import io
from decimal import Decimal

from tasks.console import search, spend, vendors
from tasks.operations.authorization import Principal
from tasks.operations.reports import open_report
from tests.support.console import get_input, get_text, select_elements
from tests.support.stack import build_domain_rows
from workers.web.console.labels import describe_reason


def test_ambiguous_columns_can_be_mapped(console, admin, picker):
    first, second = picker.pick_companies(2)
    path = console.upload(f"Website;Website;2\n{first.domain};{second.domain};\n")
    text = get_text(console.get(path))
    assert "could each be the domain" in text and "--map" not in text
    run_id = console.start_run(path, fields=["name"], column_0="ignore", column_1="domain")
    admin.wait(run_id)
    download = console.get(f"/console/runs/{run_id}/download").content.decode("utf-8-sig")
    [row] = csv.DictReader(io.StringIO(download), delimiter=";")
    assert row["enriched_name"] == second.name


def test_result_filters_match_duplicates_as_their_first_row(admin, picker):
    known, unknown = picker.pick_company(), picker.pick_company(known_by=())
    run, _ = admin.enrich([*build_domain_rows([known, unknown, known, unknown]), {}], fields=["industry"])

    def list_positions(**query):
        page = search.filter_results(admin.runtime, Principal(admin.tenant), run["id"], query)
        return [row.position for row in page.rows]

    assert list_positions(state="complete") == list_positions(text=known.domain.upper()) == [0, 2]
    assert list_positions(state="unresolved") == list_positions(missing_field="industry") == [1, 3]
    assert list_positions(state="invalid") == list_positions(start=4) == [4]
    assert list_positions(text="domain") == []


def test_search_matches_word_prefixes_and_lists_every_entity_once(admin, picker, monkeypatch):
    companies = [picker.pick_company(name="Ærø Müller's Werft"), *picker.pick_companies(4)]
    _, items = admin.enrich([{"domain": it.domain, "known": ["name"]} for it in companies])

    def find_entities(**query):
        return search.search_entities(admin.runtime, Principal(admin.tenant), "company", query)

    for text in ("ærø", "WERF müll", "Müller's", companies[0].domain):
        assert [match.entity for match in find_entities(text=text).entities] == [items[0]["entity"]], text
    for text in ("werftx", "'\\ & | ! :*", "%"):
        assert find_entities(text=text).entities == [], text
    monkeypatch.setattr(search, "PAGE_SIZE", 3)
    first_page = find_entities()
    matches = first_page.entities + find_entities(cursor=first_page.next_cursor).entities
    assert sorted(match.entity for match in matches) == sorted(item["entity"] for item in items)


def test_blank_field_shows_the_reason_of_its_latest_run(console, admin, picker):
    item = admin.enrich_one({"domain": picker.pick_company(known_by=()).domain}, fields=["industry"])
    response = console.get(f"/console/entities/{item['entity']}")
    cells = {row[0].text: row[1].text_content().strip() for row in select_elements(response, "//tbody/tr")}
    assert (cells["Industry"], cells["Phone"]) == (
        describe_reason(item["reasons"]["industry"]),
        "Not requested",
    )
    cleared = console.post(f"{response.url.path}/corrections/phone", value="")
    assert "Cleared by a correction" in get_text(cleared) and "Restore the vendor" in cleared.text


def test_spend_equals_the_ledger_and_the_breakdown_follows_it(admin, picker):
    caller, total = (admin.runtime, Principal(admin.tenant)), Decimal(0)
    for company in picker.pick_companies(2):
        total += Decimal(admin.enrich(build_domain_rows([company]))[0]["cost_usd"])
        month = spend.get_month_spend(*caller)
        assert month.cost_usd == sum(month.vendors.values()) == month.months[month.month] == total > 0
        assert sum(cost for day in month.days.values() for cost in day.values()) == total
        assert sum(spend.get_month_breakdown(*caller).fields.values()) == total


def test_cached_breakdown_follows_savings_and_late_charges(console, admin, picker):
    caller, rows = (admin.runtime, Principal(admin.tenant)), build_domain_rows(picker.pick_companies(1))
    admin.enrich([*rows, *rows])
    for late_charge in (0, 0, 1000):
        admin.run_sql("UPDATE calls SET cost = cost + :charge WHERE tenant = :tenant", charge=late_charge)
        breakdown, report = spend.get_month_breakdown(*caller), open_report(*caller).build_summary()[0]
        assert breakdown.fields == {it.field: it.cost_usd for it in report.fields if it.cost_usd}
        assert breakdown.saved_usd == report.saved_usd > 0
    assert "Description" in get_text(console.get("/console/spend/breakdown"))


def test_api_run_that_a_cap_stopped_can_be_retried(console, admin, picker):
    run, _ = admin.enrich(build_domain_rows(picker.pick_companies(2)), max_cost_usd="0")
    path = f"/console/runs/{run['id']}"
    assert "Stopped by a cap" in get_text(console.get(path))
    confirmation = get_input(console.post(f"{path}/retry/estimate"), "confirmation")
    response = console.post(f"{path}/retry", confirmation=confirmation, max_cost_usd="5")
    assert admin.wait(response.url.path.rpartition("/")[2])["counts"]["complete"] == 2


def test_vendor_with_an_open_breaker_is_failing(console, admin, picker, sandbox):
    sandbox.fault("explorium", "bad_key")
    admin.enrich(build_domain_rows(picker.pick_companies(1)))
    listed = vendors.list_vendors(admin.runtime, Principal(admin.tenant), check_hit_rates=False).vendors
    states = {vendor.name: vendor.state for vendor in listed}
    assert (states["explorium"], states["exa"]) == ("failing", "ready")
    assert "The vendor refused the key" in get_text(console.get("/console/vendors"))
