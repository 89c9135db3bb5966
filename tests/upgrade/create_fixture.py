"""Write `a4ee2fc/`: a database and a media directory produced by that release, and what its API returned.

The imports are the release's, so run the script in a checkout of that commit:

    git worktree add ../a4ee2fc a4ee2fc
    PYTHONPATH=../a4ee2fc .venv/bin/python tests/upgrade/create_fixture.py
"""

import json
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import httpx
from enrich.rules.intake import parse_request
from workers.local.binaries import installed

from config import Settings
from providers.sandbox.server import SandboxOptions, running_sandbox
from store import batches, keys, tenants
from tasks import admission, stages
from tests.support.deployment import Deployment
from tests.support.stack import USUAL_SCOPES, Cast
from tests.support.stack import until as wait_until
from tests.support.tracking import Tracker
from tests.support.tracking import lead as make_event
from workers.local.servers import servers

OUTPUT_DIRECTORY = Path(__file__).with_name("a4ee2fc")
STANDARD_PEOPLE = {"subject": "people", "preset": "standard"}


class Scenario:
    """Creates the data. Each entity has an identity that no sandbox population contains."""

    def __init__(self, deployment):
        self.deployment, self.runtime, self.sandbox = deployment, deployment.runtime, deployment.sandbox
        self.cast = Cast(self.sandbox)
        self.caller = deployment.caller((*USUAL_SCOPES, "admin"), tenant="acme")
        self.runs = {}
        self.requests = {}

    def create_company(self, name, **options):
        identity = {"name": f"{name.title()} Upgrade", "linkedin_slug": f"{name}-upgrade"}
        return self.cast.company(domain=f"{name}-upgrade.example", **identity, **options)

    def create_company_item(self, name, **options):
        return {"ref": name, "domain": self.create_company(name, **options).domain}

    def create_person_item(self, first_name, **options):
        slug = f"{first_name.lower()}-upgrade"
        attributes = {
            "first_name": first_name,
            "last_name": "Vantongeren",
            "linkedin_slug": slug,
            "twitter_handle": slug.replace("-", "_"),
            "employer": "Staff Upgrade",
            "employer_domain": "staff-upgrade.example",
            "work_email": f"{first_name.lower()}.vantongeren@staff-upgrade.example",
        }
        person = self.cast.person(**attributes | options)
        return {"ref": first_name.lower(), "linkedin_url": person.linkedin_url}

    def complete_run(self, name, items, subject="company", **options):
        self.requests[name] = {"subject": subject, "items": items, **options}
        self.runs[name] = self.caller.enrich(items, subject, **options)[0]["id"]

    def admit_run(self, name, items, *, background=False, trial=False, **options):
        """Commit a run without publishing it."""
        request = parse_request("company", {"items": items, **options})
        self.requests[name] = {"subject": "company", "items": items, **options}
        application = admission.prepare(self.caller.tenant, request, background=background)
        if trial:
            policy = self.runtime.db.transact(admission.policy_for, self.runtime, self.caller.tenant, request)
            application = replace(application, policy=replace(policy, trial=True))
        admitted = self.runtime.db.transact(admission.admit, self.runtime, application)
        self.runs[name] = admitted.run_id
        return admitted

    def run_stage(self, admitted, stage):
        lease = self.runtime.db.transact(batches.claim, admitted.due.batches[0].id, stage)
        getattr(stages, stage)(self.runtime, lease)

    def create_finished_runs(self):
        alder = self.create_company_item("alder")
        items = [
            alder,
            alder | {"ref": "duplicate"},
            self.create_company_item("birch", known_by={"exa"}) | {"known": ["industry"]},
            self.create_company_item("cedar", known_by={"parallel", "hunter"}),
            {"ref": "miss", "domain": "miss-upgrade.example"},
            {"ref": "invalid", "domain": "n/a"},
        ]
        self.complete_run("companies", items, preset="standard")
        people = [
            self.create_person_item("Ada", picture=1),
            self.create_person_item("Bram", picture=2, email_status="CATCH_ALL"),
            self.create_person_item("Cleo", picture=3, work_email=None, personal_email="cleo.v@gmail.com"),
            self.create_person_item("Dirk", opted_out=True),
        ]
        self.complete_run("people", people, **STANDARD_PEOPLE)
        self.complete_run(
            "erased", [self.create_person_item("Erin", picture=4)], track=True, **STANDARD_PEOPLE
        )
        erased = {"linkedin_url": self.requests["erased"]["items"][0]["linkedin_url"]}
        self.caller.http.post("/v1/people/erase", json={"person": erased}).raise_for_status()

        body = {"items": [alder], "include_values": True}
        response = self.caller.http.post("/v1/company/runs", json=body, headers={"Idempotency-Key": "first"})
        self.requests["idempotent"], self.runs["idempotent"] = body, response.json()["id"]
        self.caller.wait(self.runs["idempotent"])

        options = {"fields": ["name", "industry"], "order": "cheapest", "refresh": "stale"}
        admission.launch(self.admit_run("trial", [self.create_company_item("elm")], trial=True, **options))
        self.caller.wait(self.runs["trial"])

        self.sandbox.fault("exa", "reset", times=1)
        self.complete_run("unknown_call", [self.create_company_item("fir")], order=["exa.resolve"])

        # `before_waterfall` requests this company's description, which is cached and is not a fact.
        hazel = self.create_company_item("hazel")
        self.complete_run("partly_stored", [hazel], fields=["name"])
        admission.launch(self.admit_run("partly_cached", [hazel], trial=True, fields=["description"]))
        self.caller.wait(self.runs["partly_cached"])

    def create_tracked_records(self):
        tracker = Tracker(self.caller)
        tracker.put([self.create_company_item("juniper"), {"ref": "miss", "domain": "miss-upgrade.example"}])
        tracker.set_scan("40", fields=["name", "industry"], size=500)
        self.runs["scan"] = tracker.start_turn()
        tracker.settled()
        tracker.subscribe("leads", where=["data.score >= 5"], monthly_budget_usd="20")
        event = make_event(1, self.create_company("larch").domain, score=7)
        self.caller.http.post("/v1/events", json=[event, {"type": "lead.created"}]).raise_for_status()
        wait_until(lambda: tracker.records().get("1", {}).get("state") == "complete")
        self.requests["event"] = event
        tracker.put([{"ref": "deleted", "domain": "deleted-upgrade.example"}])
        self.caller.http.delete("/v1/company/records/deleted").raise_for_status()
        tracker.settled()
        wait_until(lambda: not self.caller.sql("SELECT FROM touched_entities"))

    def create_open_job(self):
        self.sandbox.hold("fullenrich", "jobs")
        run_id = self.caller.start([self.create_person_item("Finn", picture=5)], **STANDARD_PEOPLE)
        wait_until(lambda: self.caller.get(run_id)["state"] == "waiting")
        self.runs["waiting_for_job"] = run_id

    def create_open_runs(self):
        """No worker may be running."""
        self.admit_run("pending", [self.create_company_item("maple")], background=True)
        self.admit_run("before_prepare", [self.create_company_item("oak")])
        hazel = self.requests["partly_stored"]["items"][0] | {"known": ["industry"]}
        items = [self.create_company_item("pine"), hazel]
        fields = ["name", "description", "industry"]
        self.run_stage(self.admit_run("before_waterfall", items, fields=fields), "prepare")
        admitted = self.admit_run("before_persist", [self.create_company_item("rowan")])
        self.run_stage(admitted, "prepare")
        with patch.object(stages, "_persist"):
            self.run_stage(admitted, "waterfall")
        self.caller.cancel(self.admit_run("cancelled", [self.create_company_item("spruce")]).run_id)

    def read_api(self):
        paths = ["/v1/company/records", "/v1/people/records", "/v1/company/scan", "/v1/subscriptions"]
        paths += ["/v1/events/set-aside", "/v1/people/order"]
        for run_id in self.runs.values():
            paths += [f"/v1/runs/{run_id}", f"/v1/runs/{run_id}/items"]
            paths += [f"/v1/entities/{it['entity']}" for it in self.caller.items(run_id) if it["entity"]]
        responses = {path: self.caller.http.get(path) for path in paths}
        return {path: response.json() for path, response in responses.items() if response.is_success}

    def fetch_job_result(self):
        """The body of the callback that the vendor sends after the dump was taken."""
        [(token, vendor_job_id)] = self.caller.sql(
            "SELECT token, vendor_job_id FROM provider_jobs WHERE state = 'submitted'"
        )
        self.sandbox.release()
        url = f"{self.sandbox.base_url('fullenrich')}/contact/enrich/bulk/{vendor_job_id}"
        headers = {"Authorization": f"Bearer {self.sandbox.key}"}
        wait_until(lambda: httpx.get(url, headers=headers).json().get("status") == "FINISHED")
        return {"token": token, "result": httpx.get(url, headers=headers).json()}


def dump_database(url):
    command = [installed("postgresql", 18) / "pg_dump", "--inserts", "--no-owner", "--no-privileges", url]
    dump = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    # Comments and psql's backslash commands are dropped, so that a driver can execute the file.
    return re.sub(r"(?m)^(--.*|\\(un)?restrict .*)?\n", "", dump)


def write_fixture(deployment, home):
    scenario, database = Scenario(deployment), deployment.runtime.db
    deployment.use()
    with deployment.running(("web",), grace_s=5):
        with deployment.running(("worker", "beat"), grace_s=5):
            scenario.create_finished_runs()
            scenario.create_tracked_records()
            scenario.create_open_job()
        scenario.create_open_runs()
        order = {"order": "cheapest"}
        scenario.caller.http.put("/v1/people/order", json=order).raise_for_status()
        database.transact(tenants.set_monthly_cap, "acme", 321_000_000)
        api_keys = {
            "admin": scenario.caller.key,
            "revoked": database.transact(keys.create, "acme", USUAL_SCOPES),
            "read_only": database.transact(keys.create, "acme", ["runs:read"]),
            "other_tenant": database.transact(keys.create, "other", USUAL_SCOPES),
        }
        database.transact(keys.revoke, api_keys["revoked"])
        responses = scenario.read_api()
    manifest = {
        "dumped_at": int(time.time()),
        "public_url": deployment.env["ENRICH_PUBLIC_URL"],
        "api_keys": api_keys,
        "webhook_secret": scenario.caller.tenant.webhook_secret,
        "runs": scenario.runs,
        "requests": scenario.requests,
        "responses": responses,
    }
    shutil.rmtree(OUTPUT_DIRECTORY, ignore_errors=True)
    shutil.copytree(home / "media", OUTPUT_DIRECTORY / "media")
    (OUTPUT_DIRECTORY / "database.sql").write_text(dump_database(deployment.env["ENRICH_DATABASE_URL"]))
    manifest["job"] = scenario.fetch_job_result()
    (OUTPUT_DIRECTORY / "manifest.json").write_text(json.dumps(manifest, indent=1) + "\n")


def main():
    with (
        tempfile.TemporaryDirectory() as directory,
        servers(Settings(home=Path(directory, "servers"))) as settings,
        running_sandbox(SandboxOptions(seed=7, companies=500, people=500)) as sandbox,
    ):
        home = Path(directory)
        # The open job must be completed by its callback: a later sandbox does not know its id.
        environment = {"ENRICH_WORKER_PROCESSES": "1", "ENRICH_FULLENRICH__POLL_INTERVAL_S": "3600"}
        with closing(Deployment(settings, sandbox, home, environment)) as deployment:
            write_fixture(deployment, home)


if __name__ == "__main__":
    main()
