"""The typed client, against the real API."""

import subprocess
import sys
import threading
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from enrich import Client, EnrichError
from enrich.events import Event
from tests.support.stack import DEFAULT_SCOPES


@pytest.fixture
def client(deployment):
    with Client(
        deployment.runtime.settings.api_url, deployment.create_caller((*DEFAULT_SCOPES, "admin")).key
    ) as client:
        yield client


def test_estimating_running_retrying_and_reading(client, picker):
    company = picker.pick_company()
    items = [{"ref": "a", "domain": company.domain}]
    assert client.estimate("company", items).rows.total == 1
    stopped = client.wait(client.company(items, max_cost_usd=Decimal(0)))
    assert stopped.stopped_by == "budget"
    run = client.wait(client.retry(stopped, max_cost_usd="1"))
    [item] = client.items(run)
    assert (run.cost_usd, item.ref, item.values["name"]) == (Decimal("0.087"), "a", company.name)
    assert client.report(run).cost_usd == run.cost_usd
    assert client.cancel(run.id).state == "completed"
    assert client.entity(item.entity) == client.look_up("company", {"domain": company.domain})


def test_waiting_can_time_out_and_the_run_goes_on(client, picker, sandbox):
    sandbox.hold("explorium")
    run = client.company([{"domain": picker.pick_company().domain}])
    with pytest.raises(TimeoutError):
        client.wait(run, timeout_s=0.1)
    sandbox.release()
    assert client.wait(run).counts["complete"] == 1


def test_records_events_and_erasure(client):
    assert (
        client.track(
            "people", [{"ref": ref, "email": f"{ref}@pell.example"} for ref in ("ada", "bo")]
        ).written
        == 2
    )
    assert client.erase({"email": "ada@pell.example"}).records == 1
    page = client.changes("people")
    assert [(record.ref, record.state) for record in page.records] == [("bo", "new"), (None, "erased")]
    assert client.untrack("people", ["bo"]) == 1
    assert [record.state for record in client.changes("people", page.next_cursor).records] == ["deleted"]
    assert client.send_events([Event(id="1", type="lead.created", data={})]).ignored == 1


def test_a_refusal_has_its_code(client):
    with pytest.raises(EnrichError, match="fields may name only") as refusal:
        client.company([{"domain": "a.example"}], fields=["colour"])
    assert (refusal.value.status, refusal.value.code) == (422, "invalid_request")


def test_a_submit_is_repeated_under_one_idempotency_key():
    keys = []

    class Gateway(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            keys.append(self.headers["idempotency-key"])
            self.send_error(502 if len(keys) == 1 else 418)

    with HTTPServer(("127.0.0.1", 0), Gateway) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        with (
            Client(f"http://127.0.0.1:{server.server_port}", "k") as client,
            pytest.raises(EnrichError) as error,
        ):
            client.company([{"domain": "a.example"}])
        server.shutdown()
    assert (error.value.code, error.value.status) == ("unexpected_response", 418)
    assert len(keys) == 2 and keys[0] == keys[1] is not None


def test_the_client_imports_none_of_the_service():
    code = "import sys; from enrich import Client; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "httpx" in loaded.split()
    assert not {"celery", "sqlalchemy", "config", "store", "tldextract", "enrich.rules"} & set(loaded.split())
