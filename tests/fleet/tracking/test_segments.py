"""Segments, tier windows, the yearly plan and the spend summary, on the real fleet."""

import csv
import io
import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from enrich import Client, EnrichError
from enrich.rules.costs.forecast import Forecaster
from enrich.subjects import COMPANY
from store.tracking.records import RecordPartition
from tasks.operations.authorization import Principal
from tasks.segments.plans import apply_plan
from tasks.tracking.scans import run_scan_now
from tests.support.operations import invoke_cli
from tests.support.stack import DEFAULT_SCOPES
from tests.support.tracking import Tracker


@pytest.fixture
def caller(deployment):
    return deployment.create_caller((*DEFAULT_SCOPES, "admin"))


@pytest.fixture
def client(caller):
    with Client(caller.runtime.settings.api_url, caller.key) as it:
        yield it


@pytest.fixture
def tracker(caller):
    yield Tracker(caller)
    # The doctor's tests share this fleet, and must find no scan that lags.
    caller.run_sql("DELETE FROM scans WHERE tenant = :tenant")


def build_items(picker, **segment_by_ref):
    return [
        {"ref": ref, "domain": picker.pick_company().domain, "segment": segment}
        for ref, segment in segment_by_ref.items()
    ]


def get_days_until_due(record):
    return round((datetime.fromisoformat(record["due_at"]) - datetime.now(UTC)).total_seconds() / 86_400)


def test_a_scan_takes_segments_in_priority_order_with_its_source_order(tracker, client, picker, sandbox):
    tracker.put(build_items(picker, none=None, low="B", top="A/1"))
    client.set_segment("company", "B", 2)
    assert client.set_segment("company", "A/1", 1).record_count == 1
    tracker.set_scan(size=1, order=["hunter.company"])
    assert tracker.run_scan() == ["top"]
    assert set(sandbox.bill().by_vendor) == {"hunter"}

    # A stale record of a higher segment precedes a new record of a lower one.
    tracker.advance_days(days=91)
    tracker.set_scan()
    assert tracker.run_scan() == ["top", "low", "none"]
    response = tracker.http.put("/v1/company/scan", json={"monthly_budget_usd": 1, "order": ["unknown"]})
    assert response.status_code == 422


def test_changing_a_segment_keeps_the_record_processed_and_reschedules_it(tracker, client, picker):
    [item] = build_items(picker, a="A")
    tracker.caller.enrich([item], track=True)
    assert tracker.wait_until_settled()["a"]["segment"] == "A"
    client.set_segment("company", "C", 3, refresh_days=200)
    client.set_segment("company", "A", 1, refresh_days=10)
    assert get_days_until_due(tracker.list_records()["a"]) == 90, "an interval never shortens the tier window"

    cursor = tracker.get_page()["next_cursor"]
    assert tracker.put([item | {"segment": " C "}])["written"] == 1
    moved = tracker.list_records(cursor)["a"]
    assert (moved["segment"], moved["state"], get_days_until_due(moved)) == ("C", "complete", 200)
    assert tracker.put([{"ref": "a", "domain": item["domain"]}])["unchanged"] == 1
    assert tracker.list_records()["a"]["segment"] == "C"

    client.delete_segment("company", "C")
    client.delete_segment("company", "A")
    assert get_days_until_due(tracker.list_records()["a"]) == 90
    assert [(it.name, it.priority) for it in client.list_segments("company")] == [("C", None)]


def test_a_segments_fields_replace_those_of_the_scan(tracker, client, picker):
    tracker.put(build_items(picker, top="A", low="B"))
    client.set_segment("company", "A", 1, fields=["country"])
    tracker.set_scan()
    assert tracker.run_scan() == ["top"]
    records = tracker.list_records()
    assert [it["state"] for it in records.values()] == ["complete", "complete"]
    assert sorted(run.fields == ["country"] for run in client.list_runs()) == [False, True]
    client.set_segment("company", "A", 1, fields=["country", "founded_year"])
    assert tracker.list_records()["top"]["state"] == "incomplete"


def test_too_many_segments_are_refused_and_nothing_is_written(tracker, client):
    with pytest.raises(EnrichError, match="at most 100"):
        client.track(
            "company", [{"domain": f"n{index}.example", "segment": str(index)} for index in range(101)]
        )
    assert tracker.list_records() == {}


def test_tier_windows_belong_to_the_tenant(tracker, client, deployment, picker):
    items = build_items(picker, a=None)
    _, [result] = tracker.caller.enrich(items, track=True)
    tracker.wait_until_settled()
    tracker.set_scan()
    assert client.set_tier_windows(firmographics=30).days["firmographics"] == 30
    assert deployment.create_caller().http.get("/v1/tier-windows").json()["days"]["firmographics"] == 90
    tracker.advance_days(days=31)
    assert client.entity(result["entity"]).freshness["firmographics"].state == "stale"
    assert tracker.run_scan() == ["a"]
    assert get_days_until_due(tracker.list_records()["a"]) == 30
    assert client.set_tier_windows(firmographics=None).days["firmographics"] == 90
    with pytest.raises(EnrichError, match="only the tiers"):
        client.set_tier_windows(unknown=1)


def test_a_lower_segment_does_not_spend_what_another_subject_requires_later(tracker, client, picker, sandbox):
    people = Tracker(tracker.caller, "people")
    tracker.put(build_items(picker, low="C"))
    people.put([{"email": person.work_email, "segment": "A"} for person in picker.pick_people(20)])
    client.set_segment("people", "A", 1)
    client.set_segment("company", "C", 2)
    tracker.set_scan(order=["hunter.company"])
    people.set_scan()
    top, low = client.plan_year("1000").segments
    assert (top.segment, top.shortfall_usd, low.segment, low.refresh_days) == ("A", 0, "C", 90)
    assert (sandbox.bill().micros, tracker.get_scan()["monthly_budget_usd"]) == (0, "100")

    plan = client.plan_year(top.planned_usd, apply=True)
    assert plan.segments[1].unfilled_record_count == 1
    assert tracker.run_scan() == []
    assert "yearly budget" in tracker.get_scan()["lag"]
    assert len(people.run_scan()) == 20

    # A larger budget keeps the year's spend.
    assert client.plan_year("24", apply=True).spent_usd * 1_000_000 == sandbox.bill().micros > 0
    assert tracker.run_scan() == ["low"]
    client.delete_plan()
    assert Decimal(tracker.get_scan()["monthly_budget_usd"]) == 1


def test_the_yearly_budget_is_a_hard_cap_until_it_is_renewed(tracker, client, picker, sandbox):
    tracker.put(build_items(picker, **{f"n{index}": "A" for index in range(6)}))
    tracker.set_scan(order=["hunter.company"])
    client.plan_year("0.02", apply=True)
    tracker.set_scan("100", order=["hunter.company"])
    for _ in range(2):
        tracker.run_scan()
    assert sandbox.bill().micros == 4 * 4900
    tracker.caller.run_sql(
        "UPDATE yearly_budgets SET starts_at = starts_at - interval '366 days' WHERE tenant = :tenant"
    )
    assert len(tracker.run_scan()) == 2
    assert client.get_plan().spent_usd == Decimal("0.0098")


def test_reports_split_by_month_and_segment_after_the_runs_are_pruned(
    tracker, client, caller, deployment, picker
):
    items = build_items(picker, a="=A", b="B", c="=A", d=None)
    run, _ = caller.enrich(items, track=True, order=["hunter.company"])
    report = client.report(run["id"])
    assert [(it.segment, it.calls) for it in report.segments] == [("=A", 2), ("B", 1), (None, 1)]
    assert [(it.vendor, it.credits) for it in report.vendors] == [("hunter", Decimal("0.8"))]
    assert "Spend by segment" in caller.http.get(f"/v1/runs/{run['id']}/report?format=html").text

    tracker.wait_until_settled()
    tracker.put([items[0] | {"segment": "B"}])
    caller.run_sql("UPDATE calls SET sent_at = '2026-03-31 23:59Z' WHERE tenant = :tenant AND position = 0")
    caller.run_sql("DELETE FROM runs WHERE tenant = :tenant")
    assert [it.calls for it in client.summarize_spend("2026-01-01").months] == [1, 3]
    arguments = ("--since", "2026-01-01", "--format", "summary", "--tenant", caller.tenant.name)
    rows = list(csv.DictReader(io.StringIO(invoke_cli(deployment.env, "report", *arguments).stdout)))
    assert list(rows[0].values()) == ["2026-03", "company", "'=A", "hunter", "1", "0.20", "0.0049", "0.00"]
    assert sum(Decimal(row["cost_usd"]) for row in rows) == report.cost_usd


def test_commands_plan_a_list_with_a_segment_column(tracker, deployment, picker, tmp_path):
    def run_command(*arguments):
        result = invoke_cli(deployment.env, *arguments, "--tenant", tracker.caller.tenant.name)
        assert result.exit_code == 0, (result.output, result.exception)
        return result.stdout

    path = tmp_path / "accounts.csv"
    path.write_text(f"domain,segment\n{picker.pick_company().domain},B\n{picker.pick_company().domain},A\n")
    run_command("records", "add", "company", "--file", path)
    run_command("segments", "set", "company", "B", "--priority", 1)
    run_command("segments", "set", "company", "B", "--refresh-days", 120)
    run_command("tier-windows", "firmographics=30")
    assert "every 120 days" in run_command("plan", "--yearly-budget", 2000)
    run_command("plan", "--yearly-budget", 2000, "--order", "cheapest", "--apply")
    segments = json.loads(run_command("plan", "--json"))["segments"]
    assert [(it["segment"], it["refresh_days"]) for it in segments] == [("B", 120), ("A", 30)]
    assert tracker.get_scan()["order"] == "cheapest"


def test_a_yearly_forecast_holds_no_database_connection(tracker, caller, picker, monkeypatch):
    runtime, connection_counts, forecast_item = caller.runtime, [], Forecaster.forecast_item

    def count_connections(*arguments):
        connection_counts.append(runtime.db.engine.pool.checkedout())
        return forecast_item(*arguments)

    monkeypatch.setattr(Forecaster, "forecast_item", count_connections)
    tracker.put(build_items(picker, a="A"))
    tracker.set_scan(order=["hunter.company"])
    apply_plan(runtime, Principal(caller.tenant, (*DEFAULT_SCOPES, "admin")), {"yearly_budget_usd": "10"})
    plan_forecast_count = len(connection_counts)
    assert run_scan_now(runtime, RecordPartition(caller.tenant.name, COMPANY)).last_run
    assert 0 < plan_forecast_count < len(connection_counts)
    assert set(connection_counts) == {0}
    tracker.wait_until_settled()
