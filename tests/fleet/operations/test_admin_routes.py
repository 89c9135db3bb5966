"""The administrative routes, the list of runs, and their client methods."""

import pytest

from enrich import Client, EnrichError
from tests.support.operations import invoke_cli
from tests.support.stack import DEFAULT_SCOPES, build_domain_rows

ADMIN_SCOPES = (*DEFAULT_SCOPES, "admin")


@pytest.fixture
def admin(deployment):
    return deployment.create_caller(ADMIN_SCOPES)


def create_client(caller):
    return Client(caller.runtime.settings.api_url, caller.key)


def test_runs_are_listed_newest_first_across_pages(caller):
    run_ids = [caller.enrich([{"domain": "gmail.com"}])[0]["id"] for _ in range(3)]
    first = caller.http.get("/v1/runs", params={"limit": 2}).json()
    second = caller.http.get("/v1/runs", params={"limit": 2, "cursor": first["next_cursor"]}).json()
    assert [run["id"] for run in first["runs"] + second["runs"]] == run_ids[::-1]
    assert second["next_cursor"] is None
    assert first["runs"][0] == {
        key: value for key, value in caller.get(run_ids[-1]).items() if key != "items"
    }
    with create_client(caller) as client:
        assert [run.id for run in client.list_runs()] == run_ids[::-1]


def test_an_admin_key_manages_only_its_own_tenants_keys(deployment, admin):
    other, operator = deployment.create_caller(), deployment.create_caller(["operator"], admin.tenant.name)
    created = admin.http.post("/v1/keys", json={"scopes": ["runs:read"]}).json()["key"]
    assert {key["tenant"] for key in admin.http.get("/v1/keys").json()["keys"]} == {admin.tenant.name}
    assert [it["name"] for it in admin.http.get("/v1/tenants").json()["tenants"]] == [admin.tenant.name]
    responses = [
        admin.http.post("/v1/keys", json={"tenant": other.tenant.name}),
        admin.http.post("/v1/keys", json={"scopes": ["operator"]}),
        deployment.create_caller(["admin"]).http.post("/v1/keys", json={"scopes": ["company:enrich"]}),
        admin.http.get("/v1/keys", params={"tenant": other.tenant.name}),
        admin.http.put(f"/v1/tenants/{admin.tenant.name}", json={"monthly_cap_usd": "9999"}),
        admin.http.delete(f"/v1/keys/{other.key[:14]}"),
        admin.http.delete(f"/v1/keys/{operator.key[:14]}"),
        admin.http.delete(f"/v1/keys/{created[:14]}"),
    ]
    assert [response.status_code for response in responses] == [403] * 5 + [404, 404, 204]
    assert admin.http.get("/v1/runs", headers={"Authorization": f"Bearer {created}"}).status_code == 401
    assert other.http.get("/v1/runs").status_code == 200


def test_an_operator_key_sets_caps_and_creates_keys_for_any_tenant(deployment, caller):
    operator, name = deployment.create_caller(["operator"]), caller.tenant.name
    budget = operator.http.put(f"/v1/tenants/{name}", json={"monthly_cap_usd": "12.5"}).json()
    assert budget == {"name": name, "monthly_cap_usd": "12.50", "has_default_cap": False, "spent_usd": "0.00"}
    assert budget in operator.http.get("/v1/tenants").json()["tenants"]
    assert operator.http.post("/v1/keys", json={"tenant": name}).status_code == 201
    assert len(operator.http.get("/v1/keys", params={"tenant": name}).json()["keys"]) == 2


def test_an_admin_key_sees_and_releases_only_its_own_tenants_calls(deployment, admin, picker):
    other = deployment.create_caller(ADMIN_SCOPES)
    admin.enrich_one({"domain": picker.pick_company().domain}, order=["exa.resolve"])
    [(call_id,)] = admin.run_sql("UPDATE calls SET state = 'unknown' WHERE tenant = :tenant RETURNING id")
    assert other.http.get("/v1/calls").json()["calls"] == []
    for body in ({"ids": [call_id]}, {"all": True}):
        assert other.http.post("/v1/calls/release", json=body).json()["calls"] == []
    assert other.http.post("/v1/calls/release", json={"tenant": admin.tenant.name}).status_code == 403
    [released] = admin.http.post("/v1/calls/release", json={"all": True}).json()["calls"]
    assert (released["id"], released["cost_usd"]) == (call_id, "0.007")


def test_reset_entity_drops_facts_aliases_and_cached_results_of_one_entity(
    deployment, admin, picker, sandbox
):
    wrong, kept = picker.pick_companies(2)
    rows = [{"ref": "wrong", "linkedin_url": wrong.linkedin_url}, {"ref": "kept", "domain": kept.domain}]
    _, (before, _) = admin.enrich(rows, track=True)
    with create_client(admin) as client:
        assert client.look_up("company", {"domain": wrong.domain}).entity == before["entity"]
        reset = client.reset_entity(before["entity"])
        assert (reset.facts > 0, reset.aliases > 1, reset.records) == (True, True, 1)
        with pytest.raises(EnrichError, match="no such entity"):
            client.look_up("company", {"domain": wrong.domain})
    record = admin.http.get("/v1/company/records/wrong").json()
    assert (record["state"], record["values"]) == ("new", {"linkedin_url": wrong.linkedin_url})
    _, (after, untouched) = admin.enrich(build_domain_rows([wrong, kept]))
    assert (after["state"], any(attempt["cached"] for attempt in after["attempts"])) == ("complete", False)
    assert untouched["attempts"] == []
    result = invoke_cli(deployment.env, "reset-entity", after["entity"], "--tenant", admin.tenant.name)
    assert result.exit_code == 0
    assert not any(attempt["cached"] for attempt in admin.enrich_one(rows[0])["attempts"])


def test_reset_entity_is_refused_while_a_run_has_the_entity_open(admin, picker, sandbox):
    row = {"domain": picker.pick_company().domain}
    entity = admin.enrich_one(row, fields=["name"], order=["exa.resolve"])["entity"]
    sandbox.hold("explorium")
    admin.start([row], fields=["revenue_range"])
    sandbox.wait_for("explorium", held=1)
    assert admin.http.post(f"/v1/entities/{entity}/reset").status_code == 409
    assert admin.http.get(f"/v1/entities/{entity}").json()["values"]["name"]


def test_cache_clear_drops_only_the_selected_results(deployment, admin, picker):
    other = deployment.create_caller()
    rows = [{"name": picker.pick_company().name}, {"domain": picker.pick_company(known_by=()).domain}]
    for caller in (admin, other):
        caller.enrich(rows, order=["exa.resolve"])

    def count_results(caller):
        return len(caller.run_sql("SELECT FROM answers WHERE tenant = :tenant AND candidates IS NOT NULL"))

    stored_count = count_results(other)
    assert stored_count > len(rows), "expected a row under a secondary cache key"
    with create_client(admin) as client:
        assert client.clear_cache("hunter.company") == 0
        assert client.clear_cache("exa.resolve", since="2999-01-01") == 0
        assert client.clear_cache("exa.resolve", since="2020-01-01", misses_only=True) == 1
    [attempt] = admin.enrich_one(rows[1], order=["exa.resolve"])["attempts"]
    assert attempt["cached"] is False
    arguments = ("cache", "clear", "--tenant", admin.tenant.name, "--source")
    assert invoke_cli(deployment.env, *arguments, "exxa").exit_code == 2
    assert invoke_cli(deployment.env, *arguments, "exa.resolve").exit_code == 0
    assert (count_results(admin), count_results(other)) == (0, stored_count)
