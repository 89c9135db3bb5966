"""History, the change feed and job changes, on the real fleet."""

import csv
import threading

import pytest
from standardwebhooks import Webhook

from enrich import Client
from enrich.rules.history.entries import Entry
from enrich.subjects import COMPANY
from store.database import execute_sql
from store.entities import repair
from store.history import entries
from store.tracking import outdated_cursors
from tasks.history.changes import CHANGES_PER_DELIVERY
from tasks.maintenance.cleanup import prune_expired_data
from tests.support.history import change_employer, get_change_page, get_history, list_changes, put_correction
from tests.support.operations import invoke_cli
from tests.support.people import build_email_row, build_linkedin_row
from tests.support.stack import DEFAULT_SCOPES, build_domain_rows, wait_until
from tests.support.traces import create_unique_person, find_traces
from tests.support.tracking import Tracker

PROFILE = ["title", "employer"]


def test_history_has_first_values_and_changes_but_no_confirmations(caller, picker, sandbox):
    person = picker.pick_person(title="VP Sales")
    first_run, [item] = caller.enrich([build_linkedin_row(person)], "people", fields=PROFILE)
    filled = get_history(caller, item["entity"])
    assert {(it["kind"], it["run"]) for it in filled} == {("filled", first_run["id"])}
    assert {it["field"]: it["new_value"] for it in filled}.items() >= item["values"].items()
    for title in ("VP Sales", "Vice President of Sales", "Chair"):
        sandbox.set_person(person.index, title=title)
        caller.advance_days(100)
        run, _ = caller.enrich([build_linkedin_row(person)], "people", fields=PROFILE, refresh="stale")
    history = get_history(caller, item["entity"])
    assert history[: len(filled)] == filled
    assert [(it["kind"], it["new_value"]) for it in history[len(filled) :]] == [
        ("reworded", "Vice President of Sales"),
        ("changed", "Chair"),
    ]
    assert (history[-1]["run"], history[-1]["source"]) == (run["id"], item["sources"]["title"])
    assert list_changes(caller, "people") == [("changed", "title", "Vice President of Sales", "Chair")]
    assert caller.run_sql("SELECT count(*) FROM history WHERE tenant = :tenant") == [(3,)]


def test_a_job_change_drops_the_former_address_and_fetches_a_new_one(
    deployment, caller, picker, sandbox, receiver, tmp_path
):
    person, tracker, hook = picker.pick_person(), Tracker(caller, "people"), receiver(statuses=[503])
    tracker.put([{"ref": "mover", "segment": "A", **build_linkedin_row(person)}])
    caller.http.put("/v1/people/segments/A", json={"priority": 1, "refresh_days": 91}).raise_for_status()
    tracker.set_scan(fields=[*PROFILE, "work_email"], callback_url=hook.url)
    assert tracker.run_scan() == ["mover"]
    moved = change_employer(sandbox, person)
    tracker.advance_days(92)  # The profile is stale, and the address is not.
    assert tracker.list_records()["mover"]["field_states"]["employer"] == "stale"
    assert tracker.run_scan() == ["mover"]
    record = tracker.list_records()["mover"]
    assert (record["state"], record["field_states"]["work_email"]) == ("incomplete", "missing")
    assert "work_email" not in record["values"]
    assert tracker.run_scan() == ["mover"]
    record = tracker.list_records()["mover"]
    assert (record["state"], record["values"]["work_email"]["address"]) == ("complete", moved.work_email)
    assert set(record["field_states"].values()) == {"current"}
    assert record["verified_at"]["work_email"] > record["verified_at"]["employer"]

    [change] = get_change_page(caller, "people", kind="job_changed", segment="A")["changes"]
    assert (change["ref"], change["old_value"], change["new_value"]) == (
        "mover",
        person.employer,
        "Quillmoor",
    )
    assert (
        list_changes(caller, "people", segment="B")
        == list_changes(caller, "people", since="2999-01-01")
        == []
    )
    wait_until(lambda: len(hook.received) == 2)
    first, retried = (
        Webhook(caller.tenant.webhook_secret).verify(body, headers) for headers, body in hook.received
    )
    assert first == retried and change in first["changes"]

    file = tmp_path / "movers.csv"
    options = (
        "--kind",
        "job_changed",
        "--since",
        "2020-01-01",
        "--output",
        file,
        "--tenant",
        caller.tenant.name,
    )
    assert invoke_cli(deployment.env, "changes", "people", *options).exit_code == 0
    [row] = csv.DictReader(file.read_text("utf-8-sig").splitlines())
    assert (row["ref"], row["old_value"], row["new_value"]) == ("mover", person.employer, "Quillmoor")


def test_a_former_address_that_a_vendor_still_offers_is_not_stored_or_fetched_again(caller, picker, sandbox):
    person = picker.pick_person()
    row, options = build_linkedin_row(person), {"fields": [*PROFILE, "work_email"], "refresh": "stale"}
    caller.enrich_one(row, "people", **options)
    change_employer(sandbox, person, work_email=person.work_email)
    caller.advance_days(100)
    items = [caller.enrich_one(row, "people", **options) for _ in range(3)]
    assert [it["values"].get("work_email") for it in items] == [None] * 3
    assert items[-1]["cost_usd"] == "0.00"


def test_an_input_address_at_the_former_employer_is_no_longer_known(caller, picker, sandbox):
    person, options = picker.pick_person(), {"preset": "standard", "refresh": "stale"}
    row = build_email_row(person) | build_linkedin_row(person)
    assert caller.enrich_one(row, "people", **options)["field_states"]["work_email"] == "known"
    moved = change_employer(sandbox, person)
    caller.advance_days(100)
    assert caller.enrich_one(row, "people", **options)["reasons"]["work_email"] == "job_changed"
    assert caller.enrich_one(row, "people", **options)["values"]["work_email"]["address"] == moved.work_email


def test_an_address_at_another_company_makes_the_employer_stale(deployment, picker, sandbox):
    caller = deployment.create_caller((*DEFAULT_SCOPES, "admin"))
    person, tracker = picker.pick_person(), Tracker(caller, "people")
    caller.http.put("/v1/tier-windows", json={"days": {"profile": 365}}).raise_for_status()
    tracker.put([{"ref": "mover", **build_linkedin_row(person)}])
    tracker.set_scan(fields=["employer", "work_email"])
    tracker.run_scan()
    change_employer(sandbox, person)
    tracker.advance_days(100)
    tracker.run_scan()
    record = tracker.list_records()["mover"]
    assert (record["state"], record["field_states"]["employer"]) == ("incomplete", "stale")
    tracker.run_scan()
    record = tracker.list_records()["mover"]
    assert (record["state"], record["values"]["employer"]) == ("complete", "Quillmoor")
    assert record["values"]["work_email"]["address"].endswith("@quillmoor.example")


def append_changes(connection, caller, count=1, run_id=None):
    repair.lock_entities(connection, caller.tenant, COMPANY)
    changes = [Entry("cmp_0", "changed", "name", "old", str(index), "exa.resolve") for index in range(count)]
    entries.append(connection, caller.tenant.name, COMPANY, changes, run_id)


def test_a_long_list_of_changes_is_delivered_in_pages(caller, picker, sandbox, receiver):
    tracker, hook = Tracker(caller), receiver()
    tracker.put(build_domain_rows(picker.pick_companies(1)))
    tracker.set_scan(callback_url=hook.url)
    sandbox.hold("exa")
    run_id = tracker.start_scan_run()
    caller.runtime.db.transact(append_changes, caller, CHANGES_PER_DELIVERY + 1, run_id)
    sandbox.release()
    wait_until(
        lambda: caller.run_sql("SELECT FROM deliveries WHERE run_id = :id AND state = 'delivered'", id=run_id)
    )
    pages = [Webhook(caller.tenant.webhook_secret).verify(body, headers) for headers, body in hook.received]
    assert [(len(it["changes"]), it["has_more"]) for it in pages] == [
        (CHANGES_PER_DELIVERY, True),
        (1, False),
    ]
    assert len({headers["webhook-id"] for headers, _ in hook.received}) == 2


def test_the_cursor_skips_no_change_under_concurrent_writers(caller, picker):
    entities = [
        item["entity"]
        for item in caller.enrich(build_domain_rows(picker.pick_companies(4)), fields=["name"])[1]
    ]

    def correct_repeatedly(entity):
        for index in range(8):
            put_correction(caller, entity, "name", f"Name {index}").raise_for_status()

    writers = [threading.Thread(target=correct_repeatedly, args=(entity,)) for entity in entities]
    for writer in writers:
        writer.start()
    ids, cursor = [], ""
    with Client(caller.runtime.settings.api_url, caller.key) as client:
        while True:
            is_writing = any(writer.is_alive() for writer in writers)
            page = client.list_changes("company", cursor=cursor, limit=3)
            ids, cursor = ids + [change.id for change in page.changes], page.next_cursor
            if not (is_writing or page.has_more):
                break
    assert len(ids) == 32 and ids == sorted(set(ids))


def test_a_cursor_after_the_last_restored_change_is_outdated(caller):
    caller.runtime.db.transact(append_changes, caller, 2)
    kept, lost = (change["id"] for change in get_change_page(caller)["changes"])
    caller.run_sql("DELETE FROM history WHERE tenant = :tenant AND id = :id", id=lost)
    caller.runtime.db.transact(outdated_cursors.mark_outdated, lost)
    try:
        statuses = [
            caller.http.get(f"/v1/company/changes?cursor={it}").status_code for it in ("", kept, lost)
        ]
    finally:
        caller.run_sql("DELETE FROM outdated_cursors")  # Other tenants of the shared fleet were marked too.
    assert statuses == [200, 200, 410]


def test_erasure_removes_history_and_corrections_also_from_other_people(deployment, picker, sandbox):
    caller = deployment.create_caller((*DEFAULT_SCOPES, "admin"))
    person, other = create_unique_person(picker), picker.pick_person()
    options = {"fields": [*PROFILE, "full_name", "work_email"], "refresh": "stale"}
    _, [item, other_item] = caller.enrich(
        [build_linkedin_row(person), build_linkedin_row(other)], "people", **options
    )
    put_correction(caller, other_item["entity"], "work_email", person.work_email).raise_for_status()
    put_correction(caller, item["entity"], "summary", f"About {person.last_name}").raise_for_status()
    caller.http.post("/v1/people/erase", json={"entity": item["entity"]}).raise_for_status()
    assert find_traces(deployment, person) == []
    assert put_correction(caller, other_item["entity"], "work_email", person.work_email).status_code == 422
    assert get_history(caller, other_item["entity"]) != []


def test_retention_and_a_reset_delete_history_and_reviews(deployment, picker):
    caller = deployment.create_caller((*DEFAULT_SCOPES, "admin"))
    rows = [
        *build_domain_rows(picker.pick_companies(1)),
        {"name": picker.pick_namesakes(same_country=True)[0].name},
    ]
    count_rows = """
        SELECT (SELECT count(*) FROM history WHERE tenant = :tenant), count(*)
        FROM reviews WHERE tenant = :tenant
    """
    for item in caller.enrich(rows)[1]:
        caller.http.post(f"/v1/entities/{item['entity']}/reset").raise_for_status()
    assert caller.run_sql(count_rows) == [(0, 0)]
    caller.enrich(rows)
    for age_days, expected in ((729, (1, 1)), (731, (0, 0))):
        for table, column in (("history", "changed_at"), ("reviews", "updated_at")):
            sql = f"UPDATE {table} SET {column} = now() - make_interval(days => :days) WHERE tenant = :tenant"
            caller.run_sql(sql, days=age_days)
        prune_expired_data(deployment.runtime)
        assert caller.run_sql(count_rows) == [expected]


def test_a_bounce_is_a_change_and_leaves_the_first_value_in_the_history(caller, picker):
    person = picker.pick_person()
    item = caller.enrich_one(build_linkedin_row(person), "people", fields=["work_email"])
    caller.http.post("/v1/people/bounces", json={"addresses": [person.work_email]}).raise_for_status()
    history = [it for it in get_history(caller, item["entity"]) if it["field"] == "work_email"]
    assert [(it["kind"], it["new_value"]) for it in history] == [
        ("filled", item["values"]["work_email"]),
        ("changed", None),
    ]


def test_a_change_does_not_name_a_record_that_contradicts_the_entity(caller, picker):
    person = picker.pick_person()
    row = build_email_row(person)
    entity = caller.enrich_one(row, "people", fields=PROFILE)["entity"]
    put_correction(caller, entity, "title", "Harbour Master").raise_for_status()

    def register_and_list_refs(item, **params):
        caller.http.post("/v1/people/records", json={"items": [item]}).raise_for_status()
        return [change["ref"] for change in get_change_page(caller, "people", **params)["changes"]]

    predecessor = row | {"ref": "other", "full_name": "Zebedee Quillfeather", "segment": "A"}
    assert register_and_list_refs(predecessor) == [None]
    assert register_and_list_refs(predecessor, segment="A") == []
    assert register_and_list_refs(row | {"ref": "same", "full_name": person.full_name}) == ["same"]


@pytest.mark.parametrize(
    ("segment", "expected_refs"), [("unknown", []), ("rare", ["5000"]), ("C", ["1", "2"])]
)
def test_a_segment_filter_reads_few_rows(caller, monkeypatch, segment, expected_refs):
    monkeypatch.setattr(entries, "SMALL_SEGMENT_SIZE", 10)
    # Each record has an alias of the entity that changed, as after a merge.
    insert_rows = """
        WITH new AS (SELECT n, md5(:tenant || n) AS entity FROM generate_series(1, 5000) n),
        a AS (INSERT INTO aliases SELECT entity || suffix, :tenant, entity, n
              FROM new, unnest(ARRAY['', 'alias']) suffix),
        r AS (INSERT INTO records (tenant, subject, ref, entity_ref, item, values_digest, due_at, segment)
              SELECT :tenant, 'company', n, entity || 'alias', '{}', '', NULL,
                     CASE n WHEN 5000 THEN 'rare' ELSE 'C' END FROM new)
        INSERT INTO history (tenant, subject, entity, kind, field, source)
        SELECT :tenant, 'company', entity, 'changed', 'name', 'exa.resolve' FROM new ORDER BY n
    """
    count_read_rows = """
        SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables
        WHERE relname IN ('records', 'aliases', 'history')
    """
    tenant, selection = caller.tenant.name, entries.ChangeFilter(segment=segment)
    with caller.runtime.db.engine.connect() as connection:  # Never committed.
        execute_sql(connection, insert_rows, tenant=tenant)
        execute_sql(connection, "ANALYZE records, aliases, history")
        initial_count = execute_sql(connection, count_read_rows).scalar_one()
        changes, _ = entries.list_changes(connection, tenant, COMPANY, selection, 0, 2)
        row_count = execute_sql(connection, count_read_rows).scalar_one() - initial_count
    assert [change.ref for change in changes] == expected_refs
    assert row_count < 500
