"""Estimates, source orders and pilots on the real fleet."""

import io
import json
import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest

from benchmarks import spend
from enrich.errors import EnrichError
from enrich.money import parse_usd
from enrich.rules.identity.request_parsing import parse_request
from store import tenants
from tasks.costs import pilot as piloting
from tasks.operations.authorization import Principal
from tasks.operations.runs import estimate_run
from tests.support.stack import DEFAULT_SCOPES, build_domain_rows, list_outcomes
from workers.cli.output.estimate import print_estimate

pytestmark = pytest.mark.slow

EXA = ["exa.resolve", "exa.firmographics"]
TABLES = ("runs", "entities", "aliases", "answers", "calls", "yields")


@pytest.fixture
def paid_only(deployment):
    paid = [name for name in deployment.runtime.catalog.get_order("company") if name != "website"]
    return deployment.create_runtime(ENRICH_COMPANY_SOURCES=",".join(paid))


def post_estimate(caller, items, subject="company", **options):
    response = caller.http.post(f"/v1/{subject}/estimate", json={"items": items, **options})
    return response.raise_for_status().json()


def list_notice_codes(result):
    return {notice["code"] for notice in result["notices"]}


def get_bounds(result):
    return tuple(parse_usd(result["cost"][f"{name}_usd"]) for name in ("least", "expected", "greatest"))


def count_written_rows(caller):
    return [caller.run_sql(f"SELECT count(*) FROM {table} WHERE tenant = :tenant")[0][0] for table in TABLES]


def run_pilot(runtime, caller, items, size=200, **options):
    request = parse_request("company", {"items": items, **options})
    return piloting.run_pilot(runtime, caller.tenant, request, size, caller.wait)


def test_an_estimate_sorts_the_rows_and_is_free(caller, picker, sandbox):
    stored, unknown, new = picker.pick_company(), picker.pick_company(known_by=()), picker.pick_company()
    caller.enrich(build_domain_rows([stored, unknown]), order=EXA)
    before, bill = count_written_rows(caller), sandbox.bill().micros
    rows = [
        *build_domain_rows([stored, unknown, new]),
        {"domain": f"https://www.{new.domain}/", "name": new.name},
        {"linkedin_url": stored.linkedin_url},
        {"ref": "junk", "domain": "n/a"},
    ]
    result = post_estimate(caller, rows, order=EXA)
    assert result["rows"] == {
        "total": 6, "invalid": 1, "duplicates": 2, "stored": 1, "cached": 1, "to_look_up": 1,
    }  # fmt: skip
    assert [(row["position"], row["ref"]) for row in result["invalid_rows"]] == [(5, "junk")]
    assert (count_written_rows(caller), sandbox.bill().micros) == (before, bill)
    assert get_bounds(result) == (7000, 7000, 14_000)
    assert caller.enrich(rows, order=EXA)[0]["cost_usd"] == "0.007"
    assert get_bounds(post_estimate(caller, rows, order=EXA)) == (0, 0, 0)


def test_a_cached_result_beyond_the_next_call_is_expected_to_be_free(caller, picker):
    rows = build_domain_rows(picker.pick_companies(2))
    caller.enrich(rows[:1], order=EXA, fields=["name"])
    result = post_estimate(caller, rows, order=["hunter.company", *EXA], fields=["industry"])
    spent = {each["vendor"]: parse_usd(each["expected_usd"]) for each in result["vendors"]}
    assert spent == {"hunter": 2 * 0.7 * 4900, "exa": 0.3 * 7000}
    assert result["basis"] == "partly_observed"


def test_an_estimate_says_what_will_not_cover_it(deployment, caller, sandbox):
    rows = [{"domain": f"firm-{number}.example"} for number in range(450)] + [{"name": "Quillfern"}]
    deployment.runtime.db.transact(tenants.set_monthly_cap, caller.tenant.name, 3_000_000)
    sandbox.configure("explorium", credits=10)
    result = post_estimate(
        caller, rows, order=["explorium.match", "explorium.firmographics"], max_cost_usd="2"
    )
    assert list_notice_codes(result) == {"no_history", "run_cap", "monthly_cap", "balance", "namesakes"}
    assert (result["basis"], result["vendors"][0]["balance_usd"]) == ("assumed", "0.40")
    assert parse_usd(result["cheapest"]["saves_usd"]) > 0.7 * get_bounds(result)[1]

    stream, limited = io.StringIO(), deployment.create_runtime(ENRICH_EXPLORIUM__RATE_LIMIT="200/minute")
    request = parse_request("company", {"items": rows, "deadline_s": 60})
    print_estimate(estimate_run(limited, Principal(caller.tenant), "company", request), stream)
    assert "0:03:00 or more, under explorium's rate limit" in stream.getvalue()
    assert "longer than the deadline" in stream.getvalue()


def test_people_are_estimated_within_bounds(caller, picker):
    rows = [{"linkedin_url": person.linkedin_url} for person in picker.pick_people(5)]
    least, expected, greatest = get_bounds(post_estimate(caller, rows, "people", preset="standard"))
    run, _ = caller.enrich(rows, "people", preset="standard", order="cheapest")
    assert least < expected < greatest
    assert least <= parse_usd(run["cost_usd"]) <= greatest


def test_the_routes_need_their_scopes(deployment, caller):
    reader = deployment.create_caller(["runs:read"])
    assert reader.http.post("/v1/company/estimate", json={"items": [{}]}).status_code == 403
    assert reader.http.get("/v1/company/order").status_code == 403
    assert caller.http.put("/v1/company/order", json={"order": "cheapest"}).status_code == 403


def test_a_requests_order_outranks_the_tenants(deployment, picker):
    caller = deployment.create_caller([*DEFAULT_SCOPES, "admin"])
    caller.http.put("/v1/company/order", json={"order": ["hunter.company"]}).raise_for_status()
    one, other = build_domain_rows(picker.pick_companies(2))
    assert list_outcomes(caller.enrich_one(one)) == [("hunter.company", "accepted")]
    assert list_outcomes(caller.enrich_one(other, order=EXA))[0] == ("exa.resolve", "accepted")
    assert deployment.create_caller().http.get("/v1/company/order").json()["order"] == "default"
    for bad in (["hunter.person"], [], "fastest", ["\0"]):
        assert caller.http.put("/v1/company/order", json={"order": bad}).status_code == 422
    assert caller.http.get("/v1/company/order").json()["sources"] == ["hunter.company"]

    exa_only = deployment.create_runtime(ENRICH_COMPANY_SOURCES=",".join(EXA))
    for options in ({"order": ["hunter.company"]}, {}):
        with pytest.raises(EnrichError, match="order") as refusal:
            caller.admit_run(exa_only, [one], **options)
        assert refusal.value.code == "invalid_request"


def test_cheapest_learns_from_the_tenants_own_runs_and_is_frozen(deployment, caller, picker, paid_only):
    def get_frozen_order(run_id):
        return caller.run_sql("SELECT policy -> 'sources' FROM runs WHERE id = :id", id=run_id)[0][0]

    rows, unknown_rows = (
        build_domain_rows([picker.pick_company()]),
        [{"domain": f"firm-{n}.example"} for n in range(100)],
    )
    first = caller.admit_run(paid_only, rows, order="cheapest")
    caller.enrich(unknown_rows, order=EXA)
    second = caller.admit_run(paid_only, rows, order="cheapest")
    assert (get_frozen_order(first)[1:3], get_frozen_order(second)[-2:]) == (EXA, EXA)
    assert [caller.wait(run_id)["state"] for run_id in (first, second)] == ["completed"] * 2
    other = deployment.create_caller()
    others = other.admit_run(paid_only, rows, order="cheapest")
    other.wait(others)
    assert get_frozen_order(others) == get_frozen_order(first)


def test_a_pilot_pays_for_each_lookup_once_and_stores_no_guess(caller, picker, sandbox, paid_only):
    stored, namesake = picker.pick_company(), picker.pick_namesakes(same_country=True)[0]
    companies = [
        stored,
        picker.pick_company({"hunter"}),
        picker.pick_company({"exa"}),
        picker.pick_company({"explorium"}),
    ]
    rows = [
        *build_domain_rows(companies),
        {"name": namesake.name},
        {"domain": "n/a"},
        *build_domain_rows([stored]),
    ]
    caller.enrich(build_domain_rows([stored]), order=["hunter.company"])
    facts, earlier = (
        caller.run_sql("SELECT record FROM entities WHERE tenant = :tenant"),
        sandbox.bill().micros,
    )

    report = run_pilot(paid_only, caller, rows).report
    arms = {arm.name: arm for arm in report.arms}
    assert (report.sampled, report.compared, sandbox.bill().bought_twice) == (5, 5, [])
    assert parse_usd(report.cost_usd) == sandbox.bill().micros - earlier
    assert {name: arm.accepted_fields for name, arm in arms.items()} == {
        "cheapest": 16, "default": 16, "explorium alone": 8, "exa alone": 8, "parallel alone": 1,
        "hunter alone": 8,
    }  # fmt: skip
    assert (arms["hunter alone"].cost_usd, arms["exa alone"].cost_usd) == (
        Decimal("0.0098"),
        Decimal("0.035"),
    )
    assert arms["explorium alone"].guesses_names
    assert arms["exa alone"].median_latency_s > 0
    assert report.recommended.order == "cheapest"
    assert caller.run_sql("SELECT record FROM entities WHERE tenant = :tenant") == facts

    run, items = caller.finish(caller.admit_run(paid_only, rows, order="cheapest"))
    assert (run["cost_usd"], items[4]["values"]) == ("0.00", {})


def test_a_pilot_stays_within_its_budget_and_compares_like_with_like(caller, picker, sandbox, paid_only):
    report = run_pilot(
        paid_only, caller, build_domain_rows(picker.pick_companies(20)), max_cost_usd="0.25"
    ).report
    assert parse_usd(report.cost_usd) == sandbox.bill().micros <= 250_000
    assert 0 < report.compared < report.sampled
    assert {arm.coverage for arm in report.arms if arm.name != "parallel alone"} == {1}


def test_the_pilot_and_order_commands(deployment, caller, picker, tmp_path):
    def enrich(*arguments):
        command = [Path(sys.executable).with_name("enrich"), *arguments, "--tenant", caller.tenant.name]
        environment = os.environ | deployment.env | {"ENRICH_COMPANY_SOURCES": "hunter.company"}
        done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    (tmp_path / "list.csv").write_text(f"Website\n{picker.pick_company().domain}\n")
    assert "Recommended: cheapest" in enrich("pilot", "--file", "list.csv", "--review", "sheet.csv")
    sheet = tmp_path / "sheet.csv"
    sheet.write_text(sheet.read_text().replace(",\n", ",wrong\n", 1).replace(",\n", ",right\n"))
    accuracy = json.loads(enrich("pilot", "--marks", "sheet.csv", "--json"))
    assert (accuracy["source"], accuracy["accuracy"]) == ("hunter.company", 0.75)
    assert enrich("order", "cheapest") == "cheapest: hunter.company\n"
    assert caller.http.get("/v1/company/order").json()["order"] == "cheapest"


def test_the_benchmarks_claims_on_a_short_list(sandbox, deployment):
    messy, with_domains, _ = spend.build_lists(sandbox, 300, seed=1).values()
    bench = spend.Bench(deployment.runtime, sandbox, messy)
    cheapest, piloted = bench.run("cheapest"), bench.run_after_pilot("default", 100)
    assert (cheapest.wrong, piloted.wrong) == (0, 0)
    assert cheapest.correct >= piloted.correct
    assert cheapest.micros - cheapest.on_misses <= 1.2 * bench.compute_min_cost(cheapest)
    excess = bench.compute_excess_cost(cheapest)
    assert sum(excess.values()) == cheapest.micros - bench.compute_min_cost(cheapest)
    assert sum(cost for cause, cost in excess.items() if cause.startswith("Misses")) == cheapest.on_misses
    assert cheapest.is_within_bounds and piloted.is_within_bounds
    assert abs(piloted.estimate_error) <= 0.1

    domain_bench = spend.Bench(deployment.runtime, sandbox, with_domains)
    result = domain_bench.run("cheapest")
    assert result.micros <= 1.2 * domain_bench.compute_min_cost(result)
