import csv

import pytest

from enrich.errors import EnrichError
from enrich.money import parse_usd
from tasks.ai.operations import put_ai_field
from tasks.operations.authorization import get_local_principal
from tests.cli.test_commands import run_command
from tests.support.stack import build_domain_rows, wait_until

LABELS = {"robotics": "Builds robots and picking arms", "food": "Bakes bread and pastry"}
SEGMENT = {"kind": "label", "inputs": ["description"], "labels": LABELS}
INTENT = {"kind": "label", "inputs": ["attributes.notes"], "labels": LABELS}
PROFILE = {"kind": "embedding", "inputs": ["description"]}
ROBOTS = "A maker that builds robots for large warehouses."
BREAD = "A bakery that bakes bread for local shops."


def get_entity(caller, item):
    return caller.http.get(f"/v1/entities/{item['entity']}").raise_for_status().json()


def test_definitions_are_validated_and_belong_to_one_tenant(caller, deployment, define_field):
    path = "/v1/company/ai-fields/segment"
    assert define_field("segment", **SEGMENT)["labels"] == LABELS
    assert deployment.create_caller().http.get(path).status_code == 404
    for invalid in ({"labels": None}, {"inputs": ["ai.other"]}, {"inputs": []}, {"kind": "text"}):
        assert caller.http.put(path, json=SEGMENT | invalid).status_code == 422
    assert caller.http.delete(path).status_code == 204
    response = caller.http.post("/v1/company/runs", json={"items": [{}], "fields": ["ai.segment"]})
    assert (response.status_code, "not defined" in response.text) == (422, True)


def test_a_label_is_billed_once_and_recomputed_after_its_definition_changes(
    caller, picker, sandbox, define_field
):
    define_field("segment", **SEGMENT)
    items = build_domain_rows(
        [picker.pick_company(description=ROBOTS), picker.pick_company(description=BREAD)]
    )
    run, results = caller.enrich(items, fields=["ai.segment"])
    assert [item["values"]["ai.segment"] for item in results] == ["robotics", "food"]
    assert results[0]["field_states"] == {"ai.segment": "filled", "description": "filled"}
    assert get_entity(caller, results[0])["sources"]["ai.segment"] == "sandbox-chat"
    assert parse_usd(run["cost_usd"]) == sandbox.bill().micros
    report = caller.http.get(f"/v1/runs/{run['id']}/report").raise_for_status().json()
    field_costs = {it["field"]: parse_usd(it["cost_usd"]) for it in report["fields"]}
    assert field_costs["ai.segment"] == sandbox.bill("ai").micros > 0

    run, results = caller.enrich(items, fields=["ai.segment"])
    assert (run["cost_usd"], results[0]["field_states"]["ai.segment"]) == ("0.00", "current")
    assert len(sandbox.requests("ai")) == 2

    define_field("segment", **SEGMENT, instructions="Prefer the main business.")
    caller.enrich(items, fields=["ai.segment"])
    assert len(sandbox.requests("ai")) == 4


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("prose", "invalid_reply"),
        ("unknown_label", "invalid_reply"),
        ("refusal", "refusal"),
        ("cut_off", "truncated_reply"),
    ],
)
def test_an_invalid_reply_is_billed_and_is_never_a_value(
    caller, picker, sandbox, define_field, fault, reason
):
    define_field("segment", **SEGMENT)
    sandbox.fault("ai", fault, times=1)
    run, (item,) = caller.enrich(
        build_domain_rows([picker.pick_company(description=ROBOTS)]), fields=["ai.segment"]
    )
    assert (item["field_states"]["ai.segment"], item["reasons"]["ai.segment"]) == ("failed", reason)
    assert item["values"] == {"description": ROBOTS}
    assert parse_usd(run["cost_usd"]) == sandbox.bill().micros
    retry = caller.http.post(f"/v1/runs/{run['id']}/retry", json={}).raise_for_status().json()
    assert caller.finish(retry["id"])[1][0]["values"]["ai.segment"] == "robotics"


def test_a_label_is_kept_when_the_embedding_fails(caller, picker, sandbox, define_field):
    define_field("segment", **SEGMENT)
    define_field("profile", **PROFILE)
    sandbox.fault("ai", "error_503", endpoint="embeddings")
    item = caller.enrich_one(
        {"domain": picker.pick_company(description=ROBOTS).domain}, fields=["ai.segment", "ai.profile"]
    )
    assert (item["state"], item["field_states"]["ai.profile"]) == ("partial", "failed")
    assert get_entity(caller, item)["values"]["ai.segment"] == "robotics"


def test_attribute_results_belong_to_the_record(caller, picker, sandbox, define_field):
    define_field("intent", **INTENT)
    domain = picker.pick_company().domain
    notes = ["Asked about robots", "Asked about bread", "Nothing relevant", None]
    items = [{"ref": str(i), "domain": domain, "attributes": {"notes": it}} for i, it in enumerate(notes)]
    _, results = caller.enrich(items, fields=["name", "ai.intent"], track=True)
    assert [item["values"].get("ai.intent") for item in results] == ["robotics", "food", None, None]
    assert [item["reasons"].get("ai.intent") for item in results[2:]] == ["cannot_tell", "missing_input"]
    assert len(sandbox.requests("ai")) == 3
    assert "ai.intent" not in get_entity(caller, results[0])["values"]
    assert caller.http.get("/v1/company/records/1").json()["values"]["ai.intent"] == "food"


def test_the_cap_limits_model_calls(caller, sandbox, define_field):
    define_field("intent", **INTENT)
    items = [{"domain": f"firm{i}.example", "attributes": {"notes": f"robots {i}"}} for i in range(40)]
    run, results = caller.enrich(items, fields=["ai.intent"], max_cost_usd="0.003")
    assert 0 < parse_usd(run["cost_usd"]) == sandbox.bill().micros <= 3000
    assert (run["stopped_by"], results[-1]["reasons"]["ai.intent"]) == ("budget", "budget")


def test_similar_entities_are_ranked_within_the_tenant(caller, picker, deployment, define_field):
    define_field("profile", **PROFILE)
    texts = [ROBOTS, BREAD, "A maker that builds robots for small warehouses."]
    items = build_domain_rows([picker.pick_company(description=text) for text in texts])
    run, results = caller.enrich(items, fields=["ai.profile"], include_values=True)
    assert run["items"][0]["values"] == {"description": ROBOTS}
    path, params = f"/v1/entities/{results[0]['entity']}/similar", {"field": "ai.profile"}
    similar = caller.http.get(path, params=params).raise_for_status().json()["items"]
    assert [it["entity"] for it in similar] == [results[2]["entity"], results[1]["entity"]]
    assert deployment.create_caller().http.get(path, params=params).status_code == 404

    caller.http.post(f"/v1/entities/{results[2]['entity']}/reset").raise_for_status()
    assert [it["entity"] for it in caller.http.get(path, params=params).json()["items"]] == [
        results[1]["entity"]
    ]


def test_a_scan_retries_a_failed_ai_field(caller, picker, sandbox, define_field):
    define_field("segment", **SEGMENT)
    sandbox.fault("ai", "prose", times=1)
    caller.enrich_one(
        {"ref": "a", "domain": picker.pick_company(description=ROBOTS).domain},
        fields=["ai.segment"],
        track=True,
    )
    wait_until(lambda: caller.http.get("/v1/company/records/a").json()["state"] == "failed")
    caller.run_sql("UPDATE record_errors SET retry_at = now() WHERE tenant = :tenant")
    scan = {"fields": ["ai.segment"], "monthly_budget_usd": "1", "cron": "0 3 1 1 *"}
    caller.http.put("/v1/company/scan", json=scan).raise_for_status()
    caller.http.post("/v1/company/scan/run").raise_for_status()
    wait_until(
        lambda: caller.http.get("/v1/company/records/a").json()["values"].get("ai.segment") == "robotics"
    )


def test_erasure_removes_attributes_and_ai_values(caller, picker, define_field):
    define_field("intent", "people", kind="text", inputs=["attributes.notes"])
    define_field("intent", kind="text", inputs=["attributes.notes"])
    define_field("role", "people", kind="text", inputs=["title"])
    email = picker.pick_person().work_email
    person = {"email": email, "attributes": {"notes": "confidential remark"}}
    company = {
        "domain": picker.pick_company().domain,
        "attributes": {"notes": f"confidential call with {email}"},
    }
    assert (
        caller.enrich_one(person, "people", fields=["ai.intent", "ai.role"], track=True)["state"]
        == "complete"
    )
    assert caller.enrich_one(company, fields=["ai.intent"], track=True)["state"] == "complete"
    caller.http.post("/v1/people/erase", json={"person": {"email": email}}).raise_for_status()
    caller.enrich_one(company | {"ref": "sent again"}, fields=["ai.intent"], track=True)
    assert (
        caller.run_sql("SELECT 1 FROM ai_values JOIN ai_fields ON id = field_id WHERE tenant = :tenant") == []
    )
    for table in ("items", "records", "answers"):
        assert caller.run_sql(f"SELECT 1 FROM {table} t WHERE CAST(t AS text) LIKE '%confidential%'") == []


def test_a_postgres_without_pgvector_refuses_only_embeddings(deploy):
    runtime = deploy(only=()).runtime
    with runtime.db.engine.begin() as connection:
        # Without this privilege, `CREATE EXTENSION` fails as it does when the files are missing.
        connection.exec_driver_sql(f"REVOKE CREATE ON DATABASE {runtime.db.engine.url.database} FROM enrich")
    principal = get_local_principal(runtime, "default")
    with pytest.raises(EnrichError, match="postgresql-18-pgvector"):
        put_ai_field(runtime, principal, "company", "profile", PROFILE)
    assert put_ai_field(runtime, principal, "company", "segment", SEGMENT).name == "segment"


def test_a_correction_replaces_the_model(caller, picker, sandbox, define_field):
    define_field("segment", **SEGMENT)
    row = {"domain": picker.pick_company(description=ROBOTS).domain}
    path = f"/v1/entities/{caller.enrich_one(row, fields=['description'])['entity']}/corrections/ai.segment"
    assert caller.http.put(path, json={"value": "no such label"}).status_code == 422
    caller.http.put(path, json={"value": "food"}).raise_for_status()
    assert caller.enrich_one(row, fields=["ai.segment"])["values"]["ai.segment"] == "food"
    assert sandbox.requests("ai") == []


def test_the_estimate_brackets_the_cost_and_is_zero_for_a_repeat(caller, define_field):
    define_field("intent", **INTENT)
    items = [{"domain": "firm.example", "attributes": {"notes": f"robots {i}"}} for i in range(5)]
    body = {"items": items, "fields": ["ai.intent"]}
    estimate = caller.http.post("/v1/company/estimate", json=body).raise_for_status().json()["cost"]
    cost = parse_usd(caller.enrich(items, fields=["ai.intent"])[0]["cost_usd"])
    assert cost / 2 < parse_usd(estimate["expected_usd"]) < 2 * cost < parse_usd(estimate["greatest_usd"])
    assert caller.http.post("/v1/company/estimate", json=body).json()["cost"]["greatest_usd"] == "0.00"


def test_correcting_an_input_deletes_the_values_computed_from_it(caller, picker, define_field):
    define_field("segment", **SEGMENT)
    define_field("slogan", kind="text", inputs=["name"])
    row = {"ref": "a", "domain": picker.pick_company(description=ROBOTS).domain}
    item = caller.enrich_one(row, fields=["ai.segment", "ai.slogan"], track=True)
    wait_until(lambda: caller.http.get("/v1/company/records/a").json()["state"] == "complete")
    path = f"/v1/entities/{item['entity']}/corrections/description"
    caller.http.put(path, json={"value": BREAD}).raise_for_status()
    assert {"ai.segment", "ai.slogan"} & get_entity(caller, item)["values"].keys() == {"ai.slogan"}
    assert caller.run_sql("SELECT due_at <= now() FROM records WHERE tenant = :tenant") == [(True,)]
    assert caller.enrich_one(row, fields=["ai.segment"])["values"]["ai.segment"] == "food"


def test_erasure_removes_a_cached_model_result_whose_run_was_pruned(caller, define_field):
    define_field("intent", kind="text", inputs=["attributes.notes"])
    address = "ada@quillmoor.example"
    item = caller.enrich_one(
        {"domain": "firm.example", "attributes": {"notes": address}}, fields=["ai.intent"]
    )
    assert address in item["values"]["ai.intent"]
    caller.run_sql("DELETE FROM items WHERE run_id IN (SELECT id FROM runs WHERE tenant = :tenant)")
    caller.http.post("/v1/people/erase", json={"person": {"email": address}}).raise_for_status()
    assert caller.run_sql("SELECT FROM answers WHERE tenant = :tenant") == []


def test_filling_a_list_uses_its_own_cells_as_inputs(caller, picker, deployment, define_field, tmp_path):
    define_field("segment", **SEGMENT)
    described, blank = (picker.pick_company(description=ROBOTS).domain for _ in range(2))
    (path := tmp_path / "accounts.csv").write_text(f"Website,Description\n{described},{BREAD}\n{blank},\n")
    options = ("--file", path, "--fill", "--fields", "ai.segment", "--tenant", caller.tenant.name)
    status, output, errors = run_command(deployment.env, "company", *options)
    assert status == 0, errors
    assert [row[:3] for row in csv.reader(output.splitlines())] == [
        ["Website", "Description", "enriched_ai.segment"],
        [described, BREAD, "food"],
        [blank, ROBOTS, "robotics"],
    ]
    ((run_id,),) = caller.run_sql("SELECT id FROM runs WHERE tenant = :tenant")
    item = caller.list_items(run_id)[0]
    assert [attempt["source"] for attempt in item["attempts"]] == ["ai.chat"]
    assert get_entity(caller, item)["values"] == {}
