"""Every route of the OpenAPI document: who may call it, and what it does with unplanned input."""

import json
import re

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from store import api_keys
from tests.support.stack import DEFAULT_SCOPES, wait_until
from workers.web.api import create_api

DOCUMENT = create_api().openapi()
SCHEMA = schemathesis.openapi.from_dict(DOCUMENT)
OPEN = {"/healthz", "/media/{folder}/{file}"}
ROUTES = [(method.upper(), path) for path, methods in DOCUMENT["paths"].items() for method in methods]
KEYED = [route for route in ROUTES if route[1] not in OPEN]
TENANT_SCOPES = (*DEFAULT_SCOPES, "admin")
EVERY_SCOPE = (*TENANT_SCOPES, "operator")
SECRET = "owners-own"
AI_FIELD = {"kind": "embedding", "inputs": ["attributes.notes"]}


def fill_tenant(caller):
    """One of everything that a path can name. Gives the path parameters."""
    item = {"ref": SECRET, "domain": f"{SECRET}.example"}
    caller.http.put("/v1/company/ai-fields/profile", json=AI_FIELD).raise_for_status()
    caller.http.put("/v1/people/ai-fields/profile", json=AI_FIELD).raise_for_status()
    caller.http.put("/v1/company/ai-fields/vector", json=AI_FIELD | {"inputs": ["domain"]}).raise_for_status()
    run, [result] = caller.enrich([item], fields=["domain", "ai.vector"], track=True)
    options = {"monthly_budget_usd": "0"}
    caller.http.put(f"/v1/company/segments/{SECRET}", json={"priority": 1}).raise_for_status()
    caller.http.put("/v1/plan", json={"yearly_budget_usd": "0"}).raise_for_status()
    caller.http.put("/v1/company/scan", json=options).raise_for_status()
    subscription = options | {"types": [SECRET], "mapping": {"domain": "data.site"}}
    caller.http.put(f"/v1/company/subscriptions/{SECRET}", json=subscription).raise_for_status()
    caller.http.post("/v1/events", json={"type": SECRET}).raise_for_status()
    return {
        "run_id": run["id"],
        "subject": "company",
        "ai_field": "profile",
        "name": SECRET,
        "ref": SECRET,
        "tenant": caller.tenant.name,
        "vendor": "exa",
        "field": "name",
        "review_id": "1",
        "key_id": caller.http.post("/v1/keys", json={"tenant": caller.tenant.name}).json()["key"][:14],
        "entity": result["entity"],
    }


def call_route(caller, route, names, body=b"{}"):
    method, path = route
    path = path.replace("/ai-fields/{name}", "/ai-fields/{ai_field}").replace(
        "/similar", "/similar?field=ai.vector"
    )
    url = path.replace("/entities/{ref}", "/entities/{entity}").format(**names)
    return caller.http.request(method, url, content=body if method in ("POST", "PUT") else None)


def test_every_route_refuses_no_key_a_revoked_key_and_a_missing_scope(deployment):
    owner = deployment.create_caller(EVERY_SCOPE)
    names = fill_tenant(owner)
    keyless, revoked, unscoped = (
        deployment.create_caller(it, owner.tenant.name) for it in ((), EVERY_SCOPE, ())
    )
    del keyless.http.headers["Authorization"]
    assert deployment.runtime.db.transact(api_keys.revoke_key, revoked.key)
    for caller, expected in (
        (keyless, "unauthorized"),
        (revoked, "unauthorized"),
        (unscoped, "missing_scope"),
    ):
        assert {
            route: call_route(caller, route, names).json().get("code") for route in KEYED
        } == dict.fromkeys(KEYED, expected)


def test_every_route_needs_each_scope_that_it_names(deployment):
    owner = deployment.create_caller(EVERY_SCOPE)
    names, checked = fill_tenant(owner), set()
    for scope in EVERY_SCOPE:
        missing_inputs = deployment.create_caller(
            [each for each in TENANT_SCOPES if each != scope], owner.tenant.name
        )
        for route in KEYED:
            text = DOCUMENT["paths"][route[1]][route[0].lower()]["description"]
            by_subject = re.search("subject's scopes|scopes that started", text) and scope == "company:enrich"
            if f"`{scope}`" in text or by_subject:
                assert call_route(missing_inputs, route, names).status_code == 403, (route, scope)
                checked.add(route)
    # An event needs the scopes of whichever subscriptions match it.
    assert set(KEYED) - checked == {("POST", "/v1/events")}


def test_no_route_shows_or_changes_what_is_another_tenants(deployment):
    owner, other_tenant = deployment.create_caller(TENANT_SCOPES), deployment.create_caller(TENANT_SCOPES)
    names = fill_tenant(owner)
    fleet_wide = ("/metrics", "/v1/breakers")
    readable = [route for route in KEYED if route[0] == "GET" and route[1] not in fleet_wide]

    def get_owner_view():
        return {
            route: call_route(owner, route, names).raise_for_status().json()
            for route in readable
            if "report" not in route[1]
        }

    work_left_for_the_tick = """
        SELECT FROM tracked_runs WHERE tenant = :tenant
        UNION ALL SELECT FROM touched_entities WHERE tenant = :tenant
        UNION ALL SELECT FROM scans WHERE tenant = :tenant AND next_at <= now()
    """
    wait_until(lambda: not owner.run_sql(work_left_for_the_tick))
    before = get_owner_view()
    for route in KEYED:
        body = {"domain": f"{SECRET}.example"} if route[1].endswith("lookup") else {}
        response = call_route(other_tenant, route, names, json.dumps(body))
        if re.search("{run_id}|{key_id}|/entities/", route[1]) or (route[0] == "GET" and "{ref}" in route[1]):
            assert response.status_code == 404, route
        if response.is_success:
            leaked = [it for it in (SECRET, names["run_id"], owner.tenant.name) if it in response.text]
            assert leaked == [], route
    assert get_owner_view() == before


EDGE_CASE_VALUES = ["nul\x00", "lone\ud800", "x" * 1_000_000, -1, 10**400, [[]], {"a": {}}, None]
BODIES = {
    "runs": {"items": [{"ref": "r", "domain": "a.example", "known": []}], "fields": ["linkedin_url"],
             "order": "default", "max_cost_usd": "0", "deadline_s": 5, "concurrency": 1,
             "callback_url": None, "track": True},
    "lookup": {"domain": "a.example", "name": "A", "country": "DE"},
    "erase": {"person": {"email": "ada@a.example", "full_name": "Ada Pell"}, "entity": None},
    "records": {"items": [{"ref": "r", "domain": "a.example"}]},
    "delete": {"refs": ["r"]},
    "retry": {"max_cost_usd": "0", "deadline_s": 5, "callback_url": None},
    "{tenant}": {"monthly_cap_usd": "1"},
    "keys": {"scopes": ["runs:read"], "tenant": None},
    "release": {"ids": [2**62], "tenant": None, "source": "a", "run": "a", "all": False},
    "settle": {"ids": [2**62], "tenant": None, "billed": True},
    "clear": {"source": "exa.resolve", "since": "2027-01-01", "misses_only": True},
    "bounces": {"addresses": ["ada@a.example"]},
    "plan": {"yearly_budget_usd": "0", "order": "cheapest"},
    "tier-windows": {"days": {"profile": 30}},
    "/v1/{subject}/segments/{name}": {"priority": 1, "fields": ["name"], "refresh_days": 30},
    "{field}": {"value": "A", "author": "ada"},
    "{review_id}": {"candidate_id": "a", "author": "ada"},
    "order": {"order": ["exa.resolve"]},
    "scan": {"monthly_budget_usd": "0", "cron": "0 0 1 1 *", "size": 1, "fields": ["name"]},
    "{name}": {"monthly_budget_usd": "0", "types": [SECRET], "where": ["data.a == 1"],
               "mapping": {"domain": "data.site"}},
    "events": {"id": "1", "type": SECRET, "data": {"site": "a.example", "a": 1}, "tenant": None},
}  # fmt: skip
BODIES["access"] = BODIES["erase"]
BODIES |= {f"/v1/{subject}/ai-fields/{{name}}": AI_FIELD for subject in ("company", "people")}
BODIES["estimate"] = BODIES["runs"]


def generate_variants(value, replacement):
    yield replacement
    if isinstance(value, list):
        yield from ([each] for first in value[:1] for each in generate_variants(first, replacement))
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from (value | {key: each} for each in generate_variants(inner, replacement))
        if isinstance(replacement, str):
            yield value | {replacement: "a"}


@pytest.mark.slow
def test_no_awkward_value_in_any_body_or_path_gives_a_500(deployment):
    caller = deployment.create_caller(EVERY_SCOPE)
    names, broken = fill_tenant(caller), []
    for route in KEYED:
        body = (
            BODIES.get(route[1], BODIES.get(route[1].rpartition("/")[2]))
            if route[0] in ("POST", "PUT")
            else None
        )
        assert body or "requestBody" not in DOCUMENT["paths"][route[1]][route[0].lower()], route
        sent = (
            [
                json.dumps(it)
                for replacement in EDGE_CASE_VALUES
                for it in generate_variants(body, replacement)
            ]
            if body
            else []
        )
        if route[1].startswith("/v1/people/"):
            sent = [
                each.replace('"domain"', '"email"').replace('"a.example"', '"ada@a.example"') for each in sent
            ]
        responses = [
            call_route(caller, route, names, each)
            for each in (*sent, "[" * 50_000, '{"a":' * 900 + "1" + "}" * 900)
        ]
        for text in ("%00", "%ED%A0%80", "x" * 5000):
            responses += [
                call_route(caller, route, names | {name: text})
                for name in names
                if name in route[1] or name == "entity"
            ]
        broken += [
            (route, it.request.url, it.request.content[:200]) for it in responses if it.status_code >= 500
        ]
    assert broken == []


@pytest.mark.parametrize(("method", "path"), ROUTES)
def test_generated_requests_get_the_documented_responses(deployment, method, path):
    caller = deployment.create_caller(EVERY_SCOPE)
    operation = SCHEMA[path][method]

    @settings(
        max_examples=6,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(operation.as_strategy())
    def check(case):
        if isinstance(case.body, dict):
            # A generated host must never be looked up.
            case.body.pop("callback_url", None)
        case.call_and_validate(
            base_url=deployment.runtime.settings.api_url,
            headers={"Authorization": f"Bearer {caller.key}"},
            checks=[not_a_server_error, content_type_conformance, response_schema_conformance],
        )

    check()
