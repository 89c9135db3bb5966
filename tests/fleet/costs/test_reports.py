"""Reports, checked against the sandbox's own bill."""

import csv
import io
from datetime import datetime, timedelta

import pytest
from lxml import html

from enrich.money import parse_usd
from enrich.rules.identity.request_parsing import parse_request
from providers.sandbox.samples import messy_companies
from tasks import run_queries
from tasks.costs import pilot as piloting
from tests.support.operations import invoke_cli
from tests.support.stack import build_domain_rows

EXPLORIUM_USD = 80_000


def fetch_report(caller, run=None, **parameters):
    path = f"/v1/runs/{run['id']}/report" if run else "/v1/report"
    return caller.http.get(path, params=parameters).raise_for_status()


def parse_lines(text):
    return list(csv.DictReader(io.StringIO(text)))


def fetch_lines(caller, run=None, **parameters):
    return parse_lines(fetch_report(caller, run, format="csv", **parameters).text)


def sum_column(rows, column="cost_usd"):
    return sum(parse_usd(row[column]) for row in rows)


def get_cells(report_row, *columns):
    return tuple(report_row[column] for column in columns)


def run_report_command(deployment, caller, *arguments):
    return invoke_cli(deployment.env, "report", *arguments, "--tenant", caller.tenant.name)


def test_every_view_of_a_messy_run_adds_up_to_the_bill(deployment, caller, sandbox, monkeypatch):
    rows = [sample.row for sample in messy_companies(sandbox.population, 60, seed=3)]
    run, items = caller.enrich(rows, preset="standard")
    totals, listed, bill = fetch_report(caller, run).json(), fetch_lines(caller, run), sandbox.bill()

    assert parse_usd(totals["cost_usd"]) == bill.micros == sum_column(listed) == sum_column(totals["fields"])
    assert sum_column(totals["sources"]) == bill.micros
    paid = {it["vendor"]: parse_usd(it["cost_usd"]) for it in totals["vendors"] if it["vendor"] != "website"}
    assert paid == bill.by_vendor
    assert parse_usd(totals["saved_usd"]) == sum_column(listed, "saved_usd") > 0
    assert totals["counts"] == {state: number for state, number in run["counts"].items() if number}
    for number, item in enumerate(items, 1):
        own = [report_row for report_row in listed if report_row["row"] == str(number)]
        assert sum_column(own) == parse_usd(item["cost_usd"])
        assert {it["field"]: it["state"] for it in own} == (item["field_states"] or {"": "invalid"})

    monkeypatch.setattr(run_queries, "MAX_PAGE", 7)
    assert parse_lines(run_report_command(deployment, caller, run["id"], "--format", "csv").stdout) == listed


def test_a_row_explains_each_field(caller, picker):
    company = picker.pick_company(known_by={"exa"}, gaps={"exa.founded_year"})
    row = {"domain": company.domain, "ref": "crm-1"}
    fields = ["domain", "name", "industry", "founded_year"]
    run, _ = caller.enrich(
        [row, row], fields=fields, order=["hunter.company", "exa.resolve", "exa.firmographics"]
    )
    domain, name, industry, year, _, repeated, *_ = fetch_lines(caller, run)

    assert get_cells(domain, "ref", "cache_decision", "verification", "cost_usd") == (
        "crm-1",
        "given",
        "unchecked",
        "0.00",
    )
    assert get_cells(name, "result", "source", "acceptance_rule") == (company.name, "exa.resolve", "domain")
    assert name["source_order"] == "hunter.company > exa.resolve"
    assert name["tried"] == "hunter.company: no_match > exa.resolve: accepted"
    for report_row in (name, industry):
        assert get_cells(report_row, "cache_decision", "verification", "cost_usd") == (
            "fetched",
            "fresh",
            "0.0035",
        )
    assert get_cells(year, "state", "reason", "retry") == (
        "not_found",
        "no_match",
        "once the cached answers expire",
    )
    wait = datetime.fromisoformat(year["retry_not_before"]) - datetime.fromisoformat(run["evaluated_at"])
    assert wait.days == 14
    assert get_cells(repeated, "cache_decision", "cost_usd", "saved_usd") == ("duplicate", "0.00", "0.0035")

    totals = fetch_report(caller, run).json()
    assert get_cells(totals, "accepted_fields", "cost_per_accepted_field_usd", "saved_usd") == (
        2,
        "0.0035",
        "0.007",
    )
    assert get_cells(totals, "answers", "no_match_rate", "cache_reuse_rate") == (2, 0.5, 0)


def test_savings_are_the_cached_results_prices_and_a_shared_result_is_none(caller, picker):
    known, unknown = build_domain_rows([picker.pick_company(), picker.pick_company(known_by=())])
    order = ["exa.resolve", "exa.firmographics"]
    first, _ = caller.enrich([known], fields=["name"], order=order)
    second, _ = caller.enrich([known], fields=["name", "industry"], order=order)
    missed, _ = caller.enrich([unknown], order=order)

    totals = fetch_report(caller, second).json()
    assert [report_row["cache_decision"] for report_row in fetch_lines(caller, second)] == [
        "stored",
        "cached",
    ]
    assert get_cells(totals, "stored_fields", "saved_usd") == (1, first["cost_usd"])
    assert get_cells(fetch_report(caller, missed).json(), "cost_usd", "saved_usd", "answers") == (
        "0.007",
        "0.00",
        1,
    )


def test_wrong_entities_failures_and_doubtful_charges(caller, picker, sandbox):
    sandbox.fault("hunter", "wrong_entity", times=1)
    sandbox.fault("exa", "malformed_200")
    run, _ = caller.enrich(
        build_domain_rows(picker.pick_companies(2)), fields=["name"], order=["hunter.company", "exa.resolve"]
    )
    totals = fetch_report(caller, run).json()
    hunter, exa = totals["sources"]
    assert get_cells(hunter, "asked", "accepted", "wrong_entity_rate") == (2, 1, 0.5)
    assert get_cells(exa, "asked", "failed", "no_match_rate") == (1, 1, None)
    assert totals["uncertain_usd"] == run["uncertain_usd"] == "0.007"
    (failed,) = [report_row for report_row in fetch_lines(caller, run) if report_row["state"] == "failed"]
    assert failed["reason"] == "unknown" and "paying twice" in failed["retry"] and failed["retry_not_before"]


def test_a_catch_all_costs_money_and_is_no_usable_email(caller, picker):
    people = [picker.pick_person(), picker.pick_person(email_status="CATCH_ALL")]
    run, _ = caller.enrich(
        [{"linkedin_url": it.linkedin_url} for it in people], "people", fields=["work_email"]
    )
    totals = fetch_report(caller, run).json()
    assert get_cells(totals, "usable_emails", "cost_per_usable_email_usd") == (1, run["cost_usd"])
    assert [get_cells(report_row, "result", "verification") for report_row in fetch_lines(caller, run)] == [
        (people[0].work_email, "deliverable"),
        (people[1].work_email, "catch_all"),
    ]


def test_a_period_keeps_the_ledgers_total_and_says_what_has_no_rows(caller, picker, sandbox):
    order = ["explorium.match", "explorium.firmographics"]
    pruned, earlier, kept = (
        caller.enrich(build_domain_rows([it]), order=order)[0] for it in picker.pick_companies(3)
    )
    caller.run_sql("DELETE FROM items WHERE run_id = :id", id=pruned["id"])
    caller.run_sql("DELETE FROM runs WHERE id = :id", id=pruned["id"])
    caller.run_sql(
        "UPDATE runs SET created_at = created_at - interval '9 days' WHERE id = :id", id=earlier["id"]
    )
    since = (datetime.fromisoformat(kept["evaluated_at"]) - timedelta(days=1)).date().isoformat()

    totals, listed = fetch_report(caller, since=since).json(), fetch_lines(caller, since=since)
    assert parse_usd(totals["cost_usd"]) == sum_column(listed) == sandbox.bill().micros == 3 * EXPLORIUM_USD
    assert get_cells(totals, "runs", "pruned_usd", "earlier_usd", "cost_per_accepted_field_usd") == (
        1,
        "0.08",
        "0.08",
        "0.02",
    )
    assert "1 run whose rows are no longer kept" in totals["notes"][0]
    assert sum_column(it for it in listed if it["reason"] == "rows_no_longer_kept") == EXPLORIUM_USD
    assert get_cells(fetch_report(caller, pruned).json(), "rows", "cost_usd") == (0, "0.08")

    before = fetch_report(caller, since="2020-01-01", until=f"{since}T00:00Z").json()
    assert get_cells(before, "runs", "cost_usd", "later_usd") == (1, "0.00", "0.08")


def test_text_stays_text_in_every_format(deployment, caller, picker, tmp_path):
    ref, description = "=1+1 [red]\x1b[2J</title>", '@SUM(A1) <script>x</script><img src="/a"> {{ 6 * 7 }}'
    company = picker.pick_company(description=description)
    run, _ = caller.enrich([{"domain": company.domain, "ref": ref}], fields=["description"])

    (report_row,) = fetch_lines(caller, run)
    assert report_row["ref"].startswith("'=1+1") and report_row["result"] == f"'{description}"

    table = run_report_command(deployment, caller, run["id"]).stdout
    assert "[red]" in table and description in table and "\x1b" not in table
    assert f"${run['cost_usd']}" in table

    assert (
        run_report_command(deployment, caller, run["id"], "--output", tmp_path / "report.html").exit_code == 0
    )
    page = (tmp_path / "report.html").read_text()
    assert page == fetch_report(caller, run, format="html").text
    root = html.fromstring(page)
    assert description in root.text_content()
    assert root.xpath("//script | //img | //@src | //@href") == ["data:,"] and "url(" not in page
    assert {"Funnel by source", "Spend by vendor"} <= set(root.xpath("//h2/text()"))


def test_the_page_lists_the_first_rows_and_counts_them_all(caller, picker):
    run, _ = caller.enrich(build_domain_rows(picker.pick_companies(3)))
    root = html.fromstring(fetch_report(caller, run, format="html", rows=2).text)
    assert len(root.xpath("//details")) == 2
    assert "The first 2 of 3" in root.text_content() and f"${run['cost_usd']}" in root.text_content()


def test_another_tenant_sees_nothing(deployment, caller, picker):
    run, _ = caller.enrich(build_domain_rows([picker.pick_company()]))
    other = deployment.create_caller()
    for run_id in (run["id"], "run_%00"):
        assert other.http.get(f"/v1/runs/{run_id}/report", params={"format": "csv"}).status_code == 404
    assert get_cells(fetch_report(other).json(), "rows", "cost_usd", "cache_reuse_rate") == (0, "0.00", None)
    assert "Nothing was bought" in fetch_report(other, format="html").text
    assert deployment.create_caller(scopes=["company:enrich"]).http.get("/v1/report").status_code == 403


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run_1", "--since", "2027-01-01"], "not both"),
        (["--since", "last week"], "since must be a day or a time"),
        (["--output", "report.pdf"], "which format"),
        (["run_1"], "no such run"),
    ],
)
def test_the_command_names_what_is_wrong(deployment, caller, arguments, cause):
    assert cause in str(run_report_command(deployment, caller, *arguments).exception)


def test_a_pilot_counts_as_spend_and_fills_nothing(deployment, caller, picker, sandbox):
    rows = build_domain_rows(picker.pick_companies(2))
    request = parse_request("company", {"items": rows})
    pilot = piloting.run_pilot(deployment.runtime, caller.tenant, request, 2, caller.wait).report
    totals, listed = fetch_report(caller).json(), fetch_lines(caller)
    assert (
        parse_usd(totals["cost_usd"])
        == parse_usd(pilot.cost_usd)
        == sandbox.bill().micros
        == sum_column(listed)
    )
    assert (totals["accepted_fields"], totals["cached_answers"], parse_usd(totals["saved_usd"])) == (0, 0, 0)
    assert totals["counts"] == {"pilot": 2 * len(pilot.runs)}
    assert {report_row["state"] for report_row in listed if report_row["source"]} == {"pilot"}

    caller.enrich(rows)
    totals = fetch_report(caller).json()
    assert totals["accepted_fields"] == 8
    assert parse_usd(totals["cost_per_accepted_field_usd"]) == round(sandbox.bill().micros / 8)
