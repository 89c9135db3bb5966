"""Scans, on the real fleet."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from sqlalchemy import text

from enrich.money import parse_usd
from enrich.subjects import COMPANY
from store.tracking import scans as stored_scans
from store.tracking.records import RecordPartition
from tasks.tracking import scans, scheduler
from tests.support.stack import COMPANY_VENDORS, wait_until
from tests.support.tracking import Tracker, build_company_records


@pytest.fixture
def tracker(caller):
    yield Tracker(caller)
    # The doctor's tests share this fleet, and must find no scan that lags.
    caller.http.delete("/v1/company/scan")


def count_days_until(moment):
    return round((datetime.fromisoformat(moment) - datetime.now(UTC)).total_seconds() / 86_400)


def get_lag(tracker):
    found = tracker.caller.runtime.db.transact(scans.describe_lagging_scans)
    return " ".join(sentence for sentence in found if tracker.caller.tenant.name in sentence)


def test_beat_makes_one_run_of_missed_turns_however_many_ticks_come(tracker, caller, picker):
    tracker.put(
        build_company_records(a=picker.pick_company(), b=picker.pick_company(), c=picker.pick_company())
    )
    tracker.set_scan(cron="0 0 1 1 *", size=1)
    caller.run_sql("UPDATE scans SET next_at = now() - interval '3 years' WHERE tenant = :tenant")
    for _ in range(6):
        scheduler.run_tick.apply_async(queue="enrich.upkeep")
    wait_until(lambda: tracker.get_scan()["last_run"])
    assert [it["state"] for it in tracker.wait_until_settled(by_tick=True).values()].count("complete") == 1
    assert tracker.list_run_sizes() == [1]
    assert datetime.fromisoformat(tracker.get_scan()["next_at"]) > datetime.now(UTC)
    assert "--size" in get_lag(tracker)

    caller.run_sql("UPDATE scans SET next_at = now() WHERE tenant = :tenant")
    wait_until(lambda: tracker.list_run_sizes() == [1, 1])
    assert count_days_until(tracker.set_scan(cron="* * * * *")["next_at"]) == 0
    tracker.wait_until_settled()


def test_it_takes_new_records_then_failures_then_stale_ones(tracker, picker, sandbox):
    stale, failing, newer, older, deleted = picker.pick_companies(5)
    tracker.set_scan()
    tracker.put(build_company_records(stale=stale))
    assert tracker.run_scan() == ["stale"]
    tracker.advance_days(days=91)
    for vendor in COMPANY_VENDORS:
        sandbox.fault(vendor, "error_500")
    tracker.caller.enrich(build_company_records(failing=failing), track=True)
    error = tracker.wait_until_settled()["failing"]["error"]
    assert (error["attempts"], error["reasons"]["industry"]) == (0, "unavailable")
    assert tracker.get_scan()["due"] == 1

    sandbox.clear_faults()
    sandbox.set_company(stale.index, description="Now builds boats.")
    tracker.advance_days(days=0.05)
    tracker.put(build_company_records(z=older, deleted=deleted))
    tracker.put(build_company_records(a=newer))
    tracker.http.post("/v1/company/records/delete", json={"refs": ["deleted"]})
    assert tracker.run_scan() == ["z", "a", "failing", "stale"]
    found = tracker.list_records()
    assert (found["failing"]["state"], found["failing"]["error"]) == ("complete", None)
    assert found["stale"]["values"]["description"] == "Now builds boats."
    assert count_days_until(found["stale"]["due_at"]) == 90
    assert (tracker.run_scan(), get_lag(tracker)) == ([], "")


def test_misses_wait_longer_each_time_and_a_vendor_fault_is_retried_without_limit(
    tracker, caller, picker, sandbox
):
    tracker.set_scan()
    tracker.put(build_company_records(miss=picker.pick_company(known_by=())))
    assert (tracker.run_scan(), count_days_until(tracker.list_records()["miss"]["due_at"])) == (["miss"], 14)
    tracker.advance_days(days=14.1)
    assert (tracker.run_scan(), count_days_until(tracker.list_records()["miss"]["due_at"])) == (["miss"], 60)

    for vendor in COMPANY_VENDORS:
        sandbox.fault(vendor, "error_500")
    tracker.put(build_company_records(down=picker.pick_company()))
    assert tracker.run_scan() == ["down"]
    caller.run_sql("UPDATE record_errors SET attempts = 4, retry_at = now() WHERE tenant = :tenant")
    assert tracker.run_scan() == ["down"]
    error = tracker.list_records()["down"]["error"]
    assert (error["attempts"], error["retry_at"] is not None) == (4, True)
    assert "cannot refresh 1 of its records because a vendor is failing" in tracker.get_scan()["lag"]
    assert tracker.http.post("/v1/company/records/retry").json() == {"count": 1}
    sandbox.clear_faults()
    assert tracker.run_scan() == ["down"]
    assert (tracker.list_records()["down"]["state"], tracker.get_scan()["lag"]) == ("complete", None)


def test_a_scan_for_more_fields_lets_a_record_rest_for_a_day_first(tracker, caller, picker):
    caller.enrich(build_company_records(a=picker.pick_company()), track=True)
    tracker.wait_until_settled()
    tracker.set_scan(fields=["name", "country"], refresh="missing")
    assert tracker.run_scan() == []
    tracker.advance_days(days=1.01)
    assert tracker.run_scan() == ["a"]
    tracker.advance_days(days=100)
    assert tracker.run_scan() == []


def test_a_live_run_keeps_its_records_and_a_cancelled_one_gives_them_back(tracker, caller, picker, sandbox):
    a, b, c = picker.pick_companies(3)
    tracker.set_scan()
    tracker.put(build_company_records(a=a, b=b))
    sandbox.hold("explorium")
    first = tracker.start_scan_run()
    assert tracker.start_scan_run() is None
    tracker.put(build_company_records(b=c))
    caller.cancel(first)
    sandbox.release()
    assert {it["state"] for it in tracker.wait_until_settled().values()} == {"new"}
    assert tracker.run_scan() == ["a", "b"]


def test_the_budget_holds_over_concurrent_runs_a_new_scan_and_pruned_runs(tracker, caller, picker, sandbox):
    tracker.put([{"domain": company.domain} for company in picker.pick_companies(30)])
    tracker.set_scan(budget="1.00", size=10)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: tracker.start_scan_run(), range(3)))
    tracker.wait_until_settled()
    tracker.http.delete("/v1/company/scan")
    tracker.set_scan(budget="1.00")
    tracker.run_scan()
    caller.run_sql("DELETE FROM runs WHERE tenant = :tenant")
    tracker.run_scan()
    assert 500_000 < sandbox.bill().micros == parse_usd(tracker.get_scan()["spent_usd"]) <= 1_000_000
    assert "--budget" in get_lag(tracker)
    tracker.set_scan(budget="10")
    tracker.run_scan()
    assert {it["state"] for it in tracker.list_records().values()} == {"complete"}
    assert get_lag(tracker) == ""


def test_a_turn_can_be_started_where_no_vendor_key_is_set(deployment, tracker, caller, picker):
    keyless = deployment.create_runtime(**{name: "" for name in deployment.env if name.endswith("_API_KEY")})
    tracker.put(build_company_records(a=picker.pick_company()))
    tracker.set_scan()
    scans.run_scan_now(keyless, RecordPartition(caller.tenant.name, COMPANY))
    assert tracker.wait_until_settled()["a"]["state"] == "complete"


def test_selection_reads_no_more_rows_than_it_takes(caller):
    fill = """
        INSERT INTO records (tenant, subject, ref, entity_ref, item, state, due_at, values_digest)
        SELECT :tenant, 'company', n, n, '{}', (ARRAY['new', 'complete', 'incomplete'])[n % 3 + 1],
               now() - make_interval(secs => n), '' FROM generate_series(1, 15000) n
    """
    read = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'records'"
    partition = RecordPartition(caller.tenant.name, COMPANY)
    with caller.runtime.db.engine.connect() as connection:
        connection.execute(text(fill), partition.key)
        connection.execute(text("ANALYZE records"))
        for _ in ("new ones", "stale ones"):
            before = connection.execute(text(read)).scalar()
            taken = stored_scans.select_due_records(
                connection, partition, ["complete", "incomplete"], datetime.now(UTC), 50
            )
            assert len(taken) == 50
            assert connection.execute(text(read)).scalar() - before < 200
            connection.execute(
                text("UPDATE records SET due_at = NULL WHERE tenant = :tenant AND state = 'new'"),
                partition.key,
            )


@pytest.mark.parametrize("stored_fields", [["name", "removed"], ["removed"]])
def test_a_scan_that_names_a_removed_field_fetches_only_its_other_fields(
    tracker, caller, picker, stored_fields
):
    tracker.put(build_company_records(a=picker.pick_company()))
    tracker.set_scan(fields=["name"])
    caller.run_sql(
        """UPDATE scans SET terms = jsonb_set(CAST(terms AS jsonb), '{fields}', CAST(:fields AS jsonb))
           WHERE tenant = :tenant""",
        fields=json.dumps(stored_fields),
    )
    run_id = tracker.start_scan_run()
    if "name" in stored_fields:
        assert caller.finish(run_id)[1][0]["field_states"] == {"name": "filled"}
    else:
        assert (run_id, "fields may name only" in tracker.get_scan()["lag"]) == (None, True)
