"""Tracked records and their change feed, on the real fleet."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from enrich.rules.tracking.records import parse_record_input
from enrich.subjects import COMPANY
from store.tracking import records
from store.tracking.records import RecordPartition
from tests.support.operations import invoke_cli
from tests.support.stack import DEFAULT_SCOPES, wait_until
from tests.support.tracking import Tracker, build_company_records


@pytest.fixture
def tracker(caller):
    return Tracker(caller)


def test_the_feed_shows_additions_updates_and_deletions_once_each(tracker, picker, sandbox):
    a, b, c = picker.pick_companies(3)
    done = tracker.put(
        [*build_company_records(a=a, b=b), {"ref": "x/1", "domain": c.domain}, {"ref": "bad", "name": "n/a"}]
    )
    assert (done["written"], [(it["index"], it["ref"]) for it in done["invalid"]]) == (3, [(3, "bad")])
    first = tracker.get_page(limit=2)
    rest = tracker.get_page(first["next_cursor"])
    assert [it["ref"] for it in first["records"] + rest["records"]] == ["a", "b", "x/1"]
    assert (first["has_more"], rest["has_more"]) == (True, False)

    cursor = rest["next_cursor"]
    assert tracker.put([{"ref": "a", "domain": f"https://WWW.{a.domain}/x"}])["unchanged"] == 1
    assert tracker.get_page(cursor) == {"records": [], "next_cursor": cursor, "has_more": False}
    tracker.put(build_company_records(b=c))
    assert tracker.http.get("/v1/company/records/x/1").json()["values"] == {"domain": c.domain}
    assert tracker.http.delete("/v1/company/records/x/1").status_code == 204
    assert [(ref, it["state"], it["values"]) for ref, it in tracker.list_records(cursor).items()] == [
        ("b", "new", {"domain": c.domain}),
        ("x/1", "deleted", {}),
    ]
    assert tracker.http.get("/v1/company/records/x/1").status_code == 404
    assert not sandbox.requests()


def test_a_tracked_run_processes_its_records_and_a_new_identity_undoes_that(tracker, caller, picker):
    a, b = picker.pick_companies(2)
    rows = [*build_company_records(a=a, twin=a), {"domain": b.domain}, {"ref": "bad"}]
    _, items = caller.enrich(rows, preset="standard", track=True)
    found = tracker.wait_until_settled()
    assert set(found) == {"a", "twin", items[2]["entity"]}
    assert found["twin"]["values"] == found["a"]["values"] == items[0]["values"]
    assert found["a"]["values"]["logo"].startswith("http")
    assert all(it["processed_at"] and it["state"] != "new" for it in found.values())
    tracker.put(build_company_records(a=b))
    changed = tracker.list_records()["a"]
    assert (changed["state"], changed["processed_at"]) == ("new", None)
    assert changed["values"] == items[2]["values"]


def test_any_run_that_changes_values_puts_the_record_in_the_feed(tracker, caller, picker, sandbox):
    a, b = picker.pick_companies(2)
    tracker.put([{"ref": "a", "linkedin_url": a.linkedin_url}, *build_company_records(b=b)])
    cursor = tracker.get_page()["next_cursor"]
    caller.enrich([{"domain": a.domain}, {"domain": b.domain}])
    wait_until(lambda: len(tracker.list_records(cursor)) == 2)
    assert tracker.list_records(cursor)["a"]["values"]["industry"] == a.values["industry"]

    cursor = tracker.get_page()["next_cursor"]
    caller.advance_days(days=91)
    sandbox.set_company(b.index, description="Now builds boats.")
    caller.enrich([{"domain": a.domain}, {"domain": b.domain}], refresh="stale")
    wait_until(lambda: not caller.run_sql("SELECT 1 FROM touched_entities WHERE tenant = :tenant"))
    assert {ref: it["values"]["description"] for ref, it in tracker.list_records(cursor).items()} == {
        "b": "Now builds boats."
    }


def test_a_slow_commit_is_not_skipped_by_a_cursor(tracker, caller, picker):
    slow, quick = build_company_records(slow=picker.pick_company(), quick=picker.pick_company())
    tracker.put(build_company_records(first=picker.pick_company()))
    cursor = tracker.get_page()["next_cursor"]
    with ThreadPoolExecutor(1) as pool:
        with caller.runtime.db.engine.begin() as connection:
            entry = parse_record_input(COMPANY, caller.tenant.salt, slow)
            records.upsert_records(connection, RecordPartition(caller.tenant.name, COMPANY), [entry])
            second = pool.submit(tracker.put, [quick])
            waits = "SELECT 1 FROM pg_locks WHERE NOT granted"
            wait_until(lambda: second.done() or caller.run_sql(waits))
            early = tracker.get_page(cursor)
        second.result()
    seen = early["records"] + tracker.get_page(early["next_cursor"])["records"]
    assert [it["ref"] for it in seen] == ["slow", "quick"]


def test_scopes_follow_the_subject_and_tenants_are_apart(deployment, tracker, picker):
    tracker.put(build_company_records(a=picker.pick_company()))
    tracker.set_scan()
    name = tracker.caller.tenant.name
    reader, writer = (
        deployment.create_caller([scope], name).http for scope in ("runs:read", "company:enrich")
    )
    for method, path in [
        ("POST", "records"),
        ("POST", "records/delete"),
        ("POST", "records/retry"),
        ("DELETE", "records/a"),
        ("PUT", "scan"),
        ("POST", "scan/run"),
        ("DELETE", "scan"),
        ("PUT", "subscriptions/a"),
        ("DELETE", "subscriptions/a"),
    ]:
        assert reader.request(method, f"/v1/company/{path}", json={"unknown": 1}).status_code == 403, path
        assert writer.request(method, f"/v1/people/{path}", json={"unknown": 1}).status_code == 403, path
    assert reader.post("/v1/events", json=[]).status_code == 403
    other_tenant = deployment.create_caller().http
    for path in ("/v1/company/records/a", "/v1/company/scan"):
        assert [it.get(path).status_code for it in (reader, writer, other_tenant)] == [200, 403, 404]
    assert other_tenant.get("/v1/company/records").json()["records"] == []


@pytest.mark.parametrize(
    ("method", "path", "body", "cause"),
    [
        ("POST", "records", {"items": []}, "items"),
        ("POST", "records/delete", {"refs": ["a\x00"]}, "refs.0"),
        ("PUT", "scan", {}, "monthly_budget_usd"),
        ("PUT", "scan", {"monthly_budget_usd": 1, "cron": "61 * * * *"}, "cron: bad minute"),
        ("PUT", "scan", {"monthly_budget_usd": 1, "fields": ["title"]}, "fields may name only"),
        ("GET", "records?cursor=abc", None, "cursor"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tracker, method, path, body, cause):
    response = tracker.http.request(method, f"/v1/company/{path}", json=body)
    assert response.status_code == 422
    assert cause in response.json()["detail"]


def test_erasure_removes_records_by_any_identity_and_keeps_them_out(deployment, picker):
    person, other = picker.pick_people(2)
    tracker = Tracker(deployment.create_caller([*DEFAULT_SCOPES, "admin"]), "people")
    both = {"email": person.work_email, "linkedin_url": person.linkedin_url}
    tracker.put([{"ref": "1", **both}, {"ref": "gone", **both}, {"ref": "2", "email": other.work_email}])
    tracker.http.delete("/v1/people/records/gone")
    before = tracker.get_page()
    erased = tracker.http.post("/v1/people/erase", json={"person": {"linkedin_url": person.linkedin_url}})
    assert erased.json()["records"] == 2
    assert tracker.put([{"ref": "1", **both}])["invalid"][0]["error"] == "this person has been erased"
    tracker.caller.enrich([{"ref": "1", **both}], "people", track=True)
    assert list(tracker.wait_until_settled()) == ["2", None]
    changed_records = sorted(tracker.get_page(before["next_cursor"])["records"], key=lambda it: it["id"])
    assert [{key: value for key, value in it.items() if value} for it in changed_records] == [
        {"id": number, "state": "erased"}
        for number in sorted(it["id"] for it in before["records"] if it["ref"] != "2")
    ]


def test_records_and_scans_from_the_command_line(deployment, tracker, picker, tmp_path):
    def enrich(*arguments):
        result = invoke_cli(deployment.env, *arguments, "--tenant", tracker.caller.tenant.name)
        assert result.exit_code == 0, (result.output, result.exception)
        return result

    a, b = picker.pick_companies(2)
    (tmp_path / "list.csv").write_text(f"ref,website\na,{a.domain}\nbad,gmail.com\n")
    assert "1 record written" in enrich("records", "add", "company", "-f", tmp_path / "list.csv").stderr
    enrich("records", "add", "company", b.domain, "--ref", "b")
    cursor = enrich("records", "list", "company").stderr.split()[-1]
    assert "--budget" in str(invoke_cli(deployment.env, "scans", "set", "company").exception)
    enrich("scans", "set", "company", "--budget", "5", "--fields", "name,industry")
    enrich("scans", "set", "company", "--size", "1")
    scan = tracker.get_scan()
    assert (scan["cron"], scan["refresh"], scan["fields"]) == ("0 */6 * * *", "stale", ["name", "industry"])
    tracker.caller.wait(enrich("scans", "run", "company").stdout.split()[-1])
    tracker.wait_until_settled()
    assert "of $5" in enrich("scans", "list").stdout
    enrich("scans", "delete", "company")
    enrich("records", "delete", "company", "b")
    lines = enrich("records", "list", "company", "--since", cursor, "--format", "jsonl").stdout.splitlines()
    changes = {it["ref"]: it["values"].get("name") for it in map(json.loads, lines)}
    assert changes == {"a": a.values["name"], "b": None}
    assert json.loads(enrich("records", "show", "company", "a").stdout)["state"] == "complete"
