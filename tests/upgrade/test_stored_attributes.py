"""Each attribute that release a4ee2fc stored as JSON loads with its value after the migrations.

After renaming an attribute, migrate its key and change only the attribute's name here.
"""

from contextlib import closing

import pytest

from store import schema
from store.billing import provider_jobs
from store.billing.lookup_cache import CANDIDATES
from store.entities.facts import ENTITY_STATE
from store.runs import runs
from store.runs.items import SNAPSHOT
from tests.support.deployment import Deployment
from tests.upgrade.released_data import load_released_data

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def stored(shared_servers, sandbox_server, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with closing(Deployment(shared_servers, sandbox_server.account(), home, {})) as deployment:
        manifest = load_released_data(deployment)
        deployment.runtime.db.transact(schema.upgrade_schema)
        yield StoredData(deployment, manifest)


class StoredData:
    def __init__(self, deployment, manifest):
        self.manifest, self.database = manifest, deployment.runtime.db
        self.caller = deployment.create_caller(tenant="acme")

    def load_column(self, adapter, table, column):
        rows = self.caller.run_sql(f"SELECT CAST({column} AS text) FROM {table} WHERE {column} IS NOT NULL")
        return [adapter.validate_json(text) for (text,) in rows]

    def get_item(self, run_name, index):
        return self.manifest["responses"][f"/v1/runs/{self.manifest['runs'][run_name]}/items"]["items"][index]

    def is_recent(self, epoch_seconds):
        return 0 < self.database.transact(runs.get_database_time) - epoch_seconds < 3600


def test_policy_attributes(stored):
    policy = stored.database.transact(runs.get_run_options, stored.manifest["runs"]["trial"]).policy
    assert (policy.subject_name, policy.fields, policy.refresh) == ("company", ("name", "industry"), "stale")
    assert policy.windows_s["identity"] == 365 * 86_400
    assert stored.is_recent(policy.evaluated_at)
    assert "exa.resolve" in policy.sources and "exa.resolve" in policy.keyed
    assert (policy.fields_were_named, policy.thrifty, policy.trial) == (True, True, True)


def test_record_and_fact_attributes(stored):
    records = stored.load_column(ENTITY_STATE, "entities", "record")
    assert sum(record.opted_out for record in records) == 1
    [record] = [it for it in records if it.clues.get("domain") == "alder-upgrade.example"]
    item, logo = stored.get_item("companies", 0), record.facts["logo"]
    assert item["values"]["logo"].endswith(logo.value)
    assert logo.source == item["sources"]["logo"] and logo.source in record.sources
    assert logo.origin.startswith("http://127.0.0.1:")
    assert stored.is_recent(logo.fetched_at) and stored.is_recent(record.stamps["identity"])


def test_item_attributes(stored):
    items = [item for snapshot in stored.load_column(SNAPSHOT, "batches", "snapshot") for item in snapshot]
    [item] = [it for it in items if it.clues == {"domain": "hazel-upgrade.example"}]
    assert (item.position, item.known) == (1, ("industry",))
    assert item.ref == stored.get_item("before_waterfall", 1)["entity"]
    assert item.stored.facts["name"].value == "Hazel Upgrade"


def test_candidate_attributes(stored):
    candidates = [it for result in stored.load_column(CANDIDATES, "answers", "candidates") for it in result]
    assert [(it.flaw, it.echoed) for it in candidates if it.flaw] == [("free_mail", True)]
    birch = next(it for it in candidates if it.clues.get("domain") == "birch-upgrade.example")
    assert birch.values["name"] == "Birch Upgrade" and "Birch Upgrade" in birch.names
    assert birch.vendor_id.startswith("exa:")


def test_call_attributes(stored):
    token = stored.manifest["job"]["token"]
    [call] = stored.database.transact(provider_jobs.find_job, token).calls
    [row] = stored.caller.run_sql("SELECT * FROM calls WHERE job = :token", token=token)
    request = call.order
    assert (call.id, call.sent_at) == (row.id, pytest.approx(row.sent_at.timestamp(), abs=0.001))
    assert (request.key, request.person, request.job) == (row.answer_key, row.person, token)
    assert (request.version, request.position, request.source) == (0, 0, "fullenrich.email")
    assert request.question == {"linkedin_url": "https://www.linkedin.com/in/finn-upgrade"}
