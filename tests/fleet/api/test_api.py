"""The HTTP API and its client."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from enrich import EnrichError
from tests.support.stack import build_domain_rows

LIMIT = 31 * 1024
FREE_REQUEST = {"items": [{"domain": "quill.example"}], "fields": ["domain"]}


def assert_problem(response, status, code):
    assert (response.status_code, response.json()["code"]) == (status, code), response.text
    assert response.headers["content-type"] == "application/problem+json"
    return response.json()["detail"]


def test_an_idempotency_key_makes_one_run(deployment, caller):
    def post(body, by=caller):
        return by.http.post("/v1/company/runs", json=body, headers={"Idempotency-Key": "k1"})

    with ThreadPoolExecutor(6) as pool:
        [run_id] = {response.json()["id"] for response in pool.map(post, [FREE_REQUEST] * 6)}
    assert post(dict(reversed(FREE_REQUEST.items()))).json()["id"] == run_id
    assert_problem(post(FREE_REQUEST | {"refresh": "stale"}), 409, "idempotency_conflict")
    assert post(FREE_REQUEST, deployment.create_caller()).json()["id"] != run_id


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"{", "not JSON"),
        (b"\xff\xfe\xfd", "not JSON"),
        (b"[" * 100_000, "nesting"),
        (b"[]", "dictionary"),
        ({"items": []}, "items"),
        ({"items": [{}] * 100_001}, "100000"),
        ({"items": [{}], "fields": ["title"]}, "fields may name only"),
        ({"items": [{}], "fields": ["name"], "preset": "basic"}, "not both"),
        ({"items": [{}], "max_cost": "1"}, "max_cost: unknown key"),
        ({"items": [{}], "max_cost_usd": "NaN"}, "max_cost_usd"),
        ({"items": [{}], "max_cost_usd": "-1"}, "max_cost_usd"),
        ({"items": [{}], "deadline_s": float("nan")}, "deadline_s"),
        ({"items": [{}], "\ud800": 1}, "string"),
        ({"items": [{}] * 101, "include_values": True}, "at most 100"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_names_its_cause(caller, body, cause):
    response = caller.http.post(
        "/v1/company/runs", content=body if isinstance(body, bytes) else json.dumps(body)
    )
    assert cause in assert_problem(response, 422, "invalid_request")


def test_a_bad_item_is_free_and_fails_no_neighbour(caller, picker, sandbox):
    bad = [
        None,
        "quill.example",
        {"ref": "nul\x00", "domain": "a.example"},
        {"ref": "lone\ud800", "domain": "a.example"},
        {"name": "\ud800"},
        {"name": "x" * 1_000_000},
        {"domain": 7},
        {"domain": [[["a.example"]]]},
        {"website": "a.example"},
        {"domain": "a.example", "known": ["colour"]},
        {"domain": "gmail.com"},
    ]
    run, items = caller.enrich(
        [*bad, {"ref": 17, "domain": picker.pick_company().domain, "name": "Nul\x00 Ltd"}]
    )
    assert [item["state"] for item in items] == ["invalid"] * len(bad) + ["complete"]
    assert all(item["error"] and item["entity"] is None and item["cost_usd"] == "0.00" for item in items[:-1])
    assert (items[2]["ref"], items[8]["error"], items[-1]["ref"]) == (
        "nul\ufffd",
        "website: unknown key",
        "17",
    )
    assert (run["counts"]["invalid"], sandbox.bill().micros) == (len(bad), 87_000)


def test_a_run_of_only_invalid_items_completes(caller):
    run, _ = caller.enrich([{"domain": "n/a"}] * 101)
    assert (run["state"], run["counts"]["invalid"]) == ("completed", 101)


def test_items_come_in_pages_in_input_order(caller):
    run_id = caller.start(
        [{"ref": n, "domain": f"d{n % 700}.example"} for n in range(1201)], fields=["domain"]
    )
    assert "items" not in caller.wait(run_id)
    first = caller.http.get(f"/v1/runs/{run_id}/items", params={"limit": 5000}).json()
    assert len(first["items"]) == 1000
    assert [item["ref"] for item in caller.list_items(run_id)] == [str(n) for n in range(1201)]
    assert_problem(caller.http.get(f"/v1/runs/{run_id}/items?cursor=x"), 422, "invalid_request")
    assert_problem(caller.http.get("/v1/runs/%00"), 404, "not_found")


def test_a_hundred_standard_items_fit_the_run_document(caller, picker):
    rows = [row | {"ref": "é" * 250} for row in build_domain_rows(picker.pick_companies(100))]
    run, items = caller.enrich(rows, preset="standard")
    assert len(json.dumps(run)) <= LIMIT
    assert run["trimmed"]["ref"] > 0
    for entry, item in zip(run["items"], items, strict=True):
        assert (entry["entity"], entry["cost_usd"]) == (item["entity"], item["cost_usd"])
        assert dict(zip(run["fields"], entry["field_states"], strict=True)) == item["field_states"]


def test_include_values_gives_them_whole_and_counts_duplicates_once(caller, picker):
    rows = build_domain_rows(picker.pick_companies(2))
    run, items = caller.enrich(rows * 50, preset="standard", include_values=True)
    assert run["state"] == "completed"
    assert [entry["values"] for entry in run["items"][:2]] == [item["values"] for item in items[:2]]
    assert [entry["same_values_as"] for entry in run["items"][2:]] == [0, 1] * 49


def test_values_that_cannot_fit_fail_the_run_before_more_is_spent(caller, picker, sandbox):
    rows = build_domain_rows(
        picker.pick_company(description=f"Firm {n} " + "makes things " * 140) for n in range(40)
    )
    run, items = caller.enrich(rows, include_values=True)
    assert (run["state"], run["error"]) == ("failed", "payload_too_large")
    assert len(json.dumps(run)) <= LIMIT
    assert [item["state"] for item in items] == ["complete"] * 20 + ["cancelled"] * 20
    assert sandbox.bill().micros == 20 * 87_000


def test_a_key_is_stored_only_as_a_digest(caller):
    [row] = caller.run_sql("SELECT CAST(api_keys AS text) FROM api_keys WHERE tenant = :tenant")
    assert caller.key.rpartition("_")[2] not in row[0]


def test_the_openapi_document_describes_the_bodies(caller):
    document = caller.http.get("/openapi.json").json()
    body = document["paths"]["/v1/company/runs"]["post"]["requestBody"]["content"]["application/json"]
    assert body["schema"]["$ref"].endswith("/CompanyRequest")
    schemas = document["components"]["schemas"]
    assert "domain" in schemas["CompanyRequest"]["properties"]["items"]["items"]["properties"]
    assert caller.http.get("/docs").status_code == 200


@pytest.mark.parametrize("framing", ["Content-Length: 99999999999", "Transfer-Encoding: chunked"])
def test_a_body_past_the_limit_is_refused_before_it_has_all_arrived(deployment, caller, framing):
    with socket.create_connection(("127.0.0.1", deployment.runtime.settings.port), timeout=30) as connection:
        head = f"POST /v1/company/runs HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {caller.key}\r\n"
        connection.sendall(f"{head}{framing}\r\n\r\n".encode())
        if "chunked" in framing:
            connection.sendall((b"100000\r\n" + b" " * 0x100000 + b"\r\n") * 65)
        assert connection.recv(4096).startswith(b"HTTP/1.1 413")


def test_a_tenants_queued_work_is_limited(deployment, caller, picker, sandbox):
    strict, rows = (
        deployment.create_runtime(ENRICH_MAX_QUEUED_ITEMS="5"),
        build_domain_rows(picker.pick_companies(3)),
    )
    sandbox.hold("explorium")
    first = caller.admit_run(strict, rows)
    with pytest.raises(EnrichError, match="may hold 5 items") as refusal:
        caller.admit_run(strict, rows)
    assert refusal.value.status == 429
    sandbox.release()
    caller.wait(first)
    assert caller.wait(caller.admit_run(strict, rows))["state"] == "completed"


def test_submit_with_wait_returns_the_ended_run(caller, picker):
    company = picker.pick_company()
    body = {"items": [{"domain": company.domain}], "include_values": True}
    response = caller.http.post("/v1/company/runs?wait=60", json=body)
    assert (response.status_code, response.json()["state"]) == (200, "completed")
    assert response.json()["items"][0]["values"]["name"] == company.name


def test_submit_with_wait_returns_the_open_run_after_the_timeout(caller, picker, sandbox):
    sandbox.hold("explorium")
    response = caller.http.post(
        "/v1/company/runs?wait=0.1", json={"items": [{"domain": picker.pick_company().domain}]}
    )
    assert response.status_code == 202
    assert response.headers["Location"] == f"/v1/runs/{response.json()['id']}"


def test_submit_with_wait_starts_no_run_without_the_read_scope(deployment, picker):
    caller = deployment.create_caller(("company:enrich",))
    response = caller.http.post(
        "/v1/company/runs?wait=5", json={"items": [{"domain": picker.pick_company().domain}]}
    )
    assert response.status_code == 403
    assert caller.run_sql("SELECT id FROM runs WHERE tenant = :tenant") == []
