"""`enrich backup` and `enrich restore`."""

import stat
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from store import api_keys, webhook_secrets
from store.backup import catalog
from tests.support.history import get_change_page
from tests.support.operations import invoke_cli
from tests.support.people import EMAIL_ONLY, STANDARD, build_email_row, build_linkedin_row, start_waiting_run
from tests.support.stack import DEFAULT_SCOPES, EntityPicker, build_domain_rows, wait_until
from tests.support.traces import create_unique_person, find_traces
from tests.support.tracking import Tracker
from tests.upgrade.released_data import load_released_data

pytestmark = pytest.mark.slow

MONTHLY_SPEND = "SELECT allowed FROM monthly_spend WHERE tenant = :tenant"


def run_command(deployment, *arguments):
    result = invoke_cli(deployment.env, *arguments)
    assert result.exit_code == 0, (result.output, result.exception)
    return result.stderr


def read_tables(deployment):
    with deployment.runtime.db.engine.begin() as connection:
        return {
            table: sorted(connection.exec_driver_sql(f"SELECT CAST(t AS text) FROM {table} t").scalars())
            for table in catalog.list_tables(connection)
        }


def test_a_restore_carries_over_later_erasures_revocations_and_spend(deploy, tmp_path):
    deployment, file = deploy(only=("web",), ENRICH_WORKER_PROCESSES="2"), tmp_path / "enrich.backup"
    deployment.set_as_current()
    sandbox, database = deployment.sandbox, deployment.runtime.db
    picker, caller = EntityPicker(sandbox), deployment.create_caller((*DEFAULT_SCOPES, "admin"))
    revoked, tracker = deployment.create_caller(tenant=caller.tenant.name), Tracker(caller)
    erased, kept, waiting, later = (create_unique_person(picker) for _ in range(4))
    with deployment.run_fleet(("worker", "beat"), grace_s=5):
        _, (erased_item, kept_item) = caller.enrich(
            [build_email_row(erased), build_email_row(kept)], track=True, **STANDARD
        )
        tracker.put([{"ref": "before", "domain": "before.example"}])
        cursor_before = tracker.get_page()["next_cursor"]
        sandbox.hold("fullenrich", "jobs")
        open_run = start_waiting_run(caller, [build_linkedin_row(waiting)])
        run_command(deployment, "backup", file)

        sandbox.release()
        caller.wait(open_run)
        caller.enrich(build_domain_rows(picker.pick_companies(2)))
        later_item = caller.enrich_one(build_email_row(later), "people")
        tracker.put([{"ref": "lost", "domain": "lost.example"}])
        lost_page = tracker.get_page(cursor_before)
        caller.http.post("/v1/people/erase", json={"person": build_email_row(erased)}).raise_for_status()
        database.transact(api_keys.revoke_key, revoked.key)
        secret = database.transact(webhook_secrets.rotate_secret, caller.tenant)
        new_tenant = deployment.create_caller()
        assert "Stop the fleet" in str(invoke_cli(deployment.env, "restore", file, "--yes").exception)

    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    wait_until(lambda: not deployment.runtime.redis.hlen("enrich:workers"))
    output = run_command(deployment, "restore", file, "--yes")
    assert "cancelled 1 open run" in output and "Erased 1 person again" in output

    assert find_traces(deployment, erased, erased_item["values"]["avatar"]) == []
    assert find_traces(deployment, later, later_item["values"]["avatar"]) == []
    assert set(caller.enrich_one(build_email_row(erased), "people")["reasons"].values()) == {"suppressed"}
    assert caller.http.get(f"/v1/entities/{kept_item['entity']}").json()["values"]["title"] == kept.title
    assert caller.http.get(kept_item["values"]["avatar"]).status_code == 200
    assert caller.get(open_run)["state"] == "cancelled"
    assert [it.http.get("/v1/subscriptions").status_code for it in (revoked, new_tenant)] == [401, 200]
    assert database.transact(webhook_secrets.list_active_secrets, caller.tenant)[0] == secret
    ledger = "SELECT sum(cost) FROM calls WHERE tenant = :tenant"
    assert caller.run_sql(MONTHLY_SPEND) == caller.run_sql(ledger) == [(sandbox.bill().micros,)]

    tracker.put([{"ref": "after", "domain": "after.example"}])
    outdated = caller.http.get("/v1/company/records", params={"cursor": lost_page["next_cursor"]})
    assert (outdated.status_code, outdated.json()["code"]) == (410, "cursor_outdated")
    [added] = tracker.get_page(cursor_before)["records"]
    assert (added["ref"], added["id"] > lost_page["records"][0]["id"]) == ("after", True)
    assert list(tracker.list_records()) == ["before", "after"]
    assert tracker.list_records(tracker.get_page()["next_cursor"]) == {}


def test_a_restore_carries_over_later_bounces(deploy, tmp_path):
    deployment, file = deploy(only=("web",), ENRICH_WORKER_PROCESSES="2"), tmp_path / "enrich.backup"
    deployment.set_as_current()
    picker, caller = EntityPicker(deployment.sandbox), deployment.create_caller()
    bounced, kept, later = (create_unique_person(picker) for _ in range(3))
    with deployment.run_fleet(("worker", "beat"), grace_s=5):
        _, items = caller.enrich([build_linkedin_row(it) for it in (bounced, kept)], track=True, **EMAIL_ONLY)
        Tracker(caller, "people").wait_until_settled()
    run_command(deployment, "backup", file)
    body = {"addresses": [bounced.work_email, later.work_email]}
    caller.http.post("/v1/people/bounces", json=body).raise_for_status()
    select_bounces = "SELECT ref, bounced_at FROM bounces ORDER BY ref"
    expected_bounces = caller.run_sql(select_bounces)

    wait_until(lambda: not deployment.runtime.redis.hlen("enrich:workers"))
    run_command(deployment, "restore", file, "--yes")
    assert caller.run_sql(select_bounces) == expected_bounces
    values = [caller.http.get(f"/v1/entities/{it['entity']}").json()["values"] for it in items]
    assert ["work_email" in it for it in values] == [False, True]
    assert [it["source"] for it in get_change_page(caller, "people")["changes"]] == ["bounce"]
    assert caller.run_sql("SELECT entity_ref FROM records WHERE due_at <= now()") == [(items[0]["entity"],)]


def test_a_backup_of_an_older_revision_restores_into_an_empty_embedded_database(deploy, tmp_path):
    source, file = deploy(only=()), tmp_path / "enrich.backup"
    manifest = load_released_data(source)
    run_command(source, "backup", file)
    assert '"revision": "0007"' in ZipFile(file).read("manifest.json").decode()

    def run_installed(*arguments, **options):
        environment = {"ENRICH_HOME": str(tmp_path / "new-home"), "HOME": str(Path.home())}
        program = Path(sys.executable).with_name("enrich")
        return subprocess.run(
            [program, *arguments], env=environment, capture_output=True, text=True, **options
        )

    assert run_installed("restore", file, input="n\n").returncode == 1
    restored = run_installed("restore", file, input="y\n")
    assert restored.returncode == 0, restored.stderr
    for expected in ("cancelled 5 open runs", "Erasures.", "Revoked keys", "Spend,"):
        assert expected in restored.stderr
    assert "Alder Upgrade" in run_installed("entity", "alder-upgrade.example", "--tenant", "acme").stdout
    feed = manifest["responses"]["/v1/company/records"]
    lost_cursor = str(int(feed["next_cursor"]) + 300)
    partition = run_installed("records", "list", "company", "--tenant", "acme", "--since", lost_cursor)
    assert (partition.returncode, "restore" in partition.stderr) == (1, True)
    image_names = [
        {path.name for path in (home / "media").rglob("*.png")} for home in (tmp_path, tmp_path / "new-home")
    ]
    assert image_names[0] == image_names[1] != set()


@pytest.fixture
def backed_up(deploy, tmp_path):
    """A deployment without open runs, and its backup."""
    deployment, file = deploy(only=()), tmp_path / "enrich.backup"
    load_released_data(deployment)
    run_command(deployment, "backup", file)
    run_command(deployment, "restore", file, "--yes")
    run_command(deployment, "backup", file)
    return deployment, file


def test_a_restore_reproduces_every_table(backed_up):
    deployment, file = backed_up
    expected = read_tables(deployment)
    deployment.create_caller(tenant="acme").run_sql(
        "TRUNCATE entities, answers, items, api_keys, call_counts CASCADE"
    )
    run_command(deployment, "restore", file, "--yes")
    assert read_tables(deployment) | {"outdated_cursors": []} == expected | {"outdated_cursors": []}


@pytest.mark.parametrize(
    ("statement", "expected_error"),
    [
        ("CREATE TABLE invoices (id serial)", "would drop public.invoices"),
        ("CREATE SCHEMA reporting; CREATE VIEW reporting.spend AS TABLE calls", "view reporting.spend"),
        ("UPDATE suppression_key SET key = sha256(key)", "another fleet's key"),
        ("UPDATE enrich_schema_version SET version_num = '9999'", "newer Enrich"),
    ],
)
def test_a_refused_restore_changes_nothing(backed_up, statement, expected_error):
    deployment, file = backed_up
    deployment.create_caller().run_sql(statement)
    expected = read_tables(deployment)
    assert expected_error in str(invoke_cli(deployment.env, "restore", file, "--yes").exception)
    assert read_tables(deployment) == expected


def test_a_damaged_file_changes_nothing(backed_up):
    deployment, file = backed_up
    content, expected = file.read_bytes(), read_tables(deployment)
    offset = ZipFile(file).getinfo("tables/entities").header_offset + 500
    for damaged in (b"", content[: len(content) // 2], content[:offset] + bytes(4) + content[offset + 4 :]):
        file.write_bytes(damaged)
        assert "not an intact Enrich backup" in str(
            invoke_cli(deployment.env, "restore", file, "--yes").exception
        )
    assert read_tables(deployment) == expected
