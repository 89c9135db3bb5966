"""Whole lists, checked against the sandbox's truth and its own bill."""

import json
from pathlib import Path

import pytest

from enrich.money import parse_usd
from providers.sandbox.samples import messy_companies
from tests.support.stack import build_domain_rows

SHARED_DATA = Path(__file__).parents[4] / "shared" / "data"
needs_shared_data = pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="the shared data is absent")


@pytest.mark.slow
def test_a_thousand_messy_rows(caller, sandbox):
    samples = messy_companies(sandbox.population, 1000, seed=1)
    rows = [sample.row for sample in samples]
    run, items = caller.enrich(rows, preset="standard", max_cost_usd="400")

    assert [item["ref"] for item in items] == [row["ref"] for row in rows]
    pairs = list(zip(samples, items, strict=True))
    assert all((item["state"] == "invalid") == (sample.truth is None) for sample, item in pairs)
    assert [(s.row, item) for s, item in pairs if s.truth and s.truth.wrong_fields(item["values"])] == []
    assert sum(sample.ambiguous for sample in samples) >= 5
    assert all(item["state"] == "unresolved" for sample, item in pairs if sample.ambiguous)
    findable = [item for sample, item in pairs if sample.findable]
    assert len(findable) > 800
    assert sum("name" in item["values"] for item in findable) >= 0.99 * len(findable)

    bill = sandbox.bill()
    assert parse_usd(run["cost_usd"]) == sum(parse_usd(item["cost_usd"]) for item in items) == bill.micros
    assert (run["uncertain_usd"], bill.bought_twice) == ("0.00", [])
    assert run["counts"] == {state: sum(it["state"] == state for it in items) for state in run["counts"]}

    request_count = sandbox.tally().requests
    repeat, again = caller.enrich(rows, preset="standard", max_cost_usd="0")
    assert (sandbox.tally().requests, repeat["cost_usd"], repeat["stopped_by"]) == (
        request_count,
        "0.00",
        None,
    )
    assert all(
        first["values"].keys() <= second["values"].keys() for first, second in zip(items, again, strict=True)
    )


@pytest.mark.slow
def test_concurrent_batches_keep_to_a_cap_and_a_second_run_finishes_the_list(caller, sandbox):
    samples = messy_companies(sandbox.population, 2400, seed=2)
    rows = [sample.row for sample in samples]
    run, items = caller.enrich(rows, max_cost_usd="60")

    assert run["stopped_by"] == "budget"
    assert parse_usd("59") < parse_usd(run["cost_usd"]) == sandbox.bill().micros <= parse_usd("60")
    assert all("budget" not in item["reasons"].values() for item in items[:500])
    assert all(item["cost_usd"] == "0.00" for item in items[2000:])

    rest, items = caller.enrich(rows, max_cost_usd="1000")
    bill = sandbox.bill()
    assert (parse_usd(run["cost_usd"]) + parse_usd(rest["cost_usd"]), bill.bought_twice) == (bill.micros, [])
    pairs = list(zip(samples, items, strict=True))
    assert [(s.row, item) for s, item in pairs if s.truth and s.truth.wrong_fields(item["values"])] == []
    findable = [item for sample, item in pairs if sample.findable]
    assert sum("name" in item["values"] for item in findable) >= 0.99 * len(findable)


def test_two_concurrent_runs_of_one_list_pay_once(caller, picker, sandbox):
    rows = build_domain_rows(picker.pick_companies(40))
    sandbox.hold("explorium")
    first = caller.start(rows)
    sandbox.wait_for("explorium", held=1)
    second = caller.start(rows[::-1])
    sandbox.release()
    runs = [caller.wait(run_id) for run_id in (first, second)]
    assert [run["counts"]["complete"] for run in runs] == [40, 40]
    assert sum(parse_usd(run["cost_usd"]) for run in runs) == sandbox.bill().micros == 40 * 87_000


def test_a_second_tenant_sees_and_reuses_nothing(deployment, caller, picker, sandbox):
    rows, other = build_domain_rows(picker.pick_companies(3)), deployment.create_caller()
    run, items = caller.enrich(rows, preset="standard")
    other_run, other_items = other.enrich(rows, preset="standard")
    assert other_run["cost_usd"] == run["cost_usd"]
    assert sandbox.bill().micros == 2 * parse_usd(run["cost_usd"])
    assert not any(
        it["cached"] for item in other_items for it in item["attempts"] if it["source"] != "exa.firmographics"
    )
    for key in (lambda item: item["entity"], lambda item: item["values"]["logo"]):
        assert not set(map(key, items)) & set(map(key, other_items))
    assert other.http.get(items[0]["values"]["logo"]).status_code == 404


def read_shared(name):
    return [json.loads(line) for line in (SHARED_DATA / name).read_text().splitlines()]


@needs_shared_data
@pytest.mark.parametrize(("subject", "route"), [("company", "company"), ("person", "people")])
def test_shared_identity_cases(deployment, subject, route):
    cases = [case for case in read_shared("identity_cases.jsonl") if case["subject"] == subject]
    rows = [given | {"ref": case["id"]} for case in cases for given in case["inputs"]]
    _, items = deployment.create_caller().enrich(rows, route, max_cost_usd="0")
    for case in cases:
        entities = [item["entity"] for item in items if item["ref"] == case["id"]]
        if case["kind"] == "invalid":
            assert all(item.get("error") for item in items if item["ref"] == case["id"]), case
        else:
            assert None not in entities, case
            assert len(set(entities)) == (1 if case["kind"] == "same" else len(entities)), case


@needs_shared_data
@pytest.mark.slow
def test_every_real_row_gets_an_entity_or_a_reason(caller):
    rows = [
        {"name": row.get("name"), "domain": row.get("website"), "country": row.get("country")}
        for row in read_shared("companies.jsonl")
    ]
    run, items = caller.enrich(rows, max_cost_usd="0")
    assert (run["state"], len(items)) == ("completed", len(rows))
    assert all(item["entity"] or item["error"] for item in items)
    assert not any("internal_error" in item["reasons"].values() for item in items)
