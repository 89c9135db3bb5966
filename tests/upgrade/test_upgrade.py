"""What release a4ee2fc stored reads the same after `enrich migrate`, and nothing is paid for again.

The tests share one upgraded deployment. Reads are captured before any worker starts.
"""

import hashlib
import hmac
import json
from contextlib import closing

import httpx
import pytest

from enrich.money import parse_usd
from tests.support.deployment import Deployment
from tests.support.operations import invoke_cli
from tests.support.people import EMAIL_PRICE
from tests.support.stack import EntityPicker, wait_until
from tests.support.tracking import Tracker
from tests.upgrade.released_data import load_released_data

pytestmark = pytest.mark.slow

UNFETCHED_COMPANIES = {"pending": "maple", "before_prepare": "oak", "before_waterfall": "pine"}


class UpgradedDeployment:
    def __init__(self, deployment):
        self.deployment, self.sandbox = deployment, deployment.sandbox
        self.manifest = load_released_data(deployment)
        self.runs, self.requests = self.manifest["runs"], self.manifest["requests"]
        result = invoke_cli(deployment.env, "migrate")
        assert result.exit_code == 0, (result.output, result.exception)
        self.caller = deployment.create_caller(tenant="acme")
        self.caller.http.headers["Authorization"] = f"Bearer {self.manifest['api_keys']['admin']}"

        # The sandbox knows only the companies that open runs have yet to fetch.
        picker = EntityPicker(self.sandbox)
        self.unfetched = {
            run_name: picker.pick_company(
                name=f"{name.title()} Upgrade",
                domain=f"{name}-upgrade.example",
                linkedin_slug=f"{name}-upgrade",
            )
            for run_name, name in UNFETCHED_COMPANIES.items()
        }
        deployment.start(("web",))
        self.responses = {path: self.caller.http.get(path).json() for path in self.manifest["responses"]}

    def get_released_run(self, name):
        return self.manifest["responses"][f"/v1/runs/{self.runs[name]}"]

    def get_released_items(self, name):
        return self.manifest["responses"][f"/v1/runs/{self.runs[name]}/items"]["items"]


@pytest.fixture(scope="module")
def upgraded(shared_servers, sandbox_server, tmp_path_factory):
    home, environment = tmp_path_factory.mktemp("home"), {"ENRICH_WORKER_PROCESSES": "2"}
    with closing(Deployment(shared_servers, sandbox_server.account(), home, environment)) as deployment:
        upgraded = UpgradedDeployment(deployment)
        with deployment.run_fleet(("worker", "beat"), grace_s=5):
            for name in (*UNFETCHED_COMPANIES, "before_persist"):
                upgraded.caller.wait(upgraded.runs[name])
            upgraded.open_run_charges = upgraded.sandbox.bill()
            yield upgraded


@pytest.fixture
def unbilled(upgraded):
    """The deployment, for a test that must send no request to a vendor."""
    request_count = upgraded.sandbox.tally().requests
    yield upgraded
    assert upgraded.sandbox.requests()[request_count:] == []


def drop_added_keys(actual, expected):
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {key: drop_added_keys(actual[key], expected[key]) for key in actual if key in expected}
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return list(map(drop_added_keys, actual, expected, strict=True))
    return actual


def test_every_document_reads_the_same(upgraded):
    for path, expected in upgraded.manifest["responses"].items():
        assert drop_added_keys(upgraded.responses[path], expected) == expected, path


def test_images_are_served_at_the_same_urls(upgraded):
    logo = upgraded.get_released_items("companies")[0]["values"]["logo"]
    avatar = upgraded.get_released_items("people")[0]["values"]["avatar"]
    for url in (logo, avatar):
        assert hashlib.sha256(httpx.get(url, trust_env=False).content).hexdigest() in url


def test_api_keys_keep_their_tenant_scopes_and_revocation(upgraded):
    def get_statuses(key):
        headers, http = {"Authorization": f"Bearer {key}"}, upgraded.caller.http
        path = f"/v1/runs/{upgraded.runs['companies']}"
        return http.get(path, headers=headers).status_code, http.post(
            f"{path}/cancel", headers=headers
        ).status_code

    assert {name: get_statuses(key) for name, key in upgraded.manifest["api_keys"].items()} == {
        "admin": (200, 200),
        "read_only": (200, 403),
        "revoked": (401, 401),
        "other_tenant": (404, 404),
    }


def test_the_tenant_keeps_its_cap_spend_and_webhook_secret(upgraded):
    caller = upgraded.caller
    assert upgraded.manifest["webhook_secret"] == caller.tenant.webhook_secret
    assert caller.run_sql("SELECT monthly_cap FROM tenants WHERE name = :tenant") == [(321_000_000,)]
    [(monthly_spend,)] = caller.run_sql("SELECT allowed FROM monthly_spend WHERE tenant = :tenant")
    assert monthly_spend >= sum(
        parse_usd(upgraded.get_released_run(name)["cost_usd"]) for name in upgraded.runs
    )


def test_open_runs_complete_and_pay_only_for_what_was_not_fetched(upgraded):
    bill, added_cost = upgraded.open_run_charges, 0
    for name in (*UNFETCHED_COMPANIES, "before_persist"):
        run, items = upgraded.caller.finish(upgraded.runs[name])
        assert (run["state"], {item["state"] for item in items}) == ("completed", {"complete"}), name
        assert [item["ref"] for item in items] == [item["ref"] for item in upgraded.requests[name]["items"]]
        added_cost += parse_usd(run["cost_usd"]) - parse_usd(upgraded.get_released_run(name)["cost_usd"])
    assert (added_cost, list(bill.bought_twice)) == (bill.micros, [])
    assert {charge.entity for charge in bill.charges} == {it.key for it in upgraded.unfetched.values()}
    released_cost = upgraded.get_released_run("before_persist")["cost_usd"]
    assert upgraded.caller.get(upgraded.runs["before_persist"])["cost_usd"] == released_cost != "0.00"


def test_the_open_email_job_is_completed_by_its_callback(unbilled):
    job, caller = unbilled.manifest["job"], unbilled.caller
    body = json.dumps(job["result"]).encode()
    headers = {"x-signature-sha1": hmac.digest(unbilled.sandbox.key.encode(), body, "sha1").hex()}
    caller.http.post(f"/v1/webhooks/{job['token']}", content=body, headers=headers).raise_for_status()
    run, [item] = caller.finish(unbilled.runs["waiting_for_job"])
    released = unbilled.get_released_run("waiting_for_job")
    assert item["values"]["work_email"]["address"] == "finn.vantongeren@staff-upgrade.example"
    assert (item["state"], run["cost_usd"], run["uncertain_usd"]) == (
        "complete",
        released["cost_usd"],
        "0.00",
    )
    assert parse_usd(released["uncertain_usd"]) == EMAIL_PRICE


@pytest.mark.parametrize("name", ["companies", "people", "trial", "unknown_call"])
def test_a_repeated_request_returns_the_same_values_at_no_cost(unbilled, name):
    run, items = unbilled.caller.enrich(**unbilled.requests[name])
    assert run["cost_usd"] == "0.00"
    keys = ("ref", "entity", "state", "values")
    expected = [[item[key] for key in keys] for item in unbilled.get_released_items(name)]
    assert drop_added_keys([[item[key] for key in keys] for item in items], expected) == expected


def test_stored_work_addresses_have_the_verdict_of_their_status(upgraded):
    stored = upgraded.caller.run_sql("SELECT record #> '{facts,work_email,value}' FROM entities")
    items = upgraded.responses[f"/v1/runs/{upgraded.runs['people']}/items"]["items"]
    for values in ([value for (value,) in stored], [item["values"].get("work_email") for item in items]):
        decisions = {(it["status"], it["deliverability"], it["verified_by"]) for it in values if it}
        assert ("DELIVERABLE", "deliverable", "fullenrich.email") in decisions
        assert all((status == "CATCH_ALL") == (decision == "risky") for status, decision, _ in decisions)
        assert all(it["verified_at"].endswith("Z") for it in values if it)


def test_an_idempotency_key_returns_its_run(unbilled):
    body, headers = unbilled.requests["idempotent"], {"Idempotency-Key": "first"}
    response = unbilled.caller.http.post("/v1/company/runs", json=body, headers=headers)
    assert response.json()["id"] == unbilled.runs["idempotent"]


def test_the_erased_person_stays_suppressed(unbilled):
    for item in (*unbilled.requests["erased"]["items"], {"email": "erin.vantongeren@staff-upgrade.example"}):
        assert set(unbilled.caller.enrich_one(item, "people")["reasons"].values()) == {"suppressed"}


def test_the_feed_cursor_scan_and_subscription_continue(unbilled):
    tracker, caller = Tracker(unbilled.caller), unbilled.caller
    feed = unbilled.manifest["responses"]["/v1/company/records"]
    assert tracker.list_records(feed["next_cursor"]) == {}

    tracker.put([{"ref": "added", "domain": "alder-upgrade.example"}])
    assert tracker.run_scan() == ["added"]
    event = unbilled.requests["event"]
    new_event = event | {"id": "after-upgrade", "data": event["data"] | {"id": 2}}
    receipt = caller.http.post("/v1/events", json=[event, new_event]).json()
    assert (receipt["duplicates"], receipt["accepted"]) == (1, 1)
    wait_until(lambda: tracker.list_records().get("2", {}).get("state") == "complete")

    changed = tracker.list_records(feed["next_cursor"])
    assert set(changed) == {"added", "2"}
    assert min(record["id"] for record in changed.values()) > max(record["id"] for record in feed["records"])
