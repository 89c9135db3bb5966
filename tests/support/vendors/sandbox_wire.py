"""Plain HTTP calls to the sandbox's vendors, so that its tests depend on no adapter."""

import json
from functools import cache
from pathlib import Path

import httpx
import pytest
from jsonschema import Draft202012Validator

from providers.sandbox.server import SandboxOptions, running_sandbox

SPECS = Path(__file__).parents[4] / "shared" / "providers" / "specs"
FULL_COVERAGE = {"explorium": 1, "exa": 1, "parallel": 1, "hunter": 1, "fullenrich": 1}
TASK_SPEC = {
    "output_schema": {
        "type": "json",
        "json_schema": {
            "type": "object",
            "properties": {
                "domain": {"type": ["string", "null"]},
                "linkedin_url": {"type": ["string", "null"]},
            },
            "required": ["domain", "linkedin_url"],
        },
    }
}


class Wire:
    """An HTTP client for every vendor, under one account that `control` configures."""

    def __init__(self, control, population):
        self.control, self.population = control, population
        key = control.key
        headers = {"api_key": key, "x-api-key": key, "Authorization": f"Bearer {key}", "credit-usage": "true"}
        self.http = httpx.Client(
            base_url=control.url, headers=headers, trust_env=False, verify=False, timeout=30
        )
        self.company, self.person = self.list_plain_companies(1)[0], self.list_plain_people(1)[0]

    def list_plain_companies(self, count):
        plain = (company for company in self.population.companies() if company.plain)
        return [next(plain) for _ in range(count)]

    def list_plain_people(self, count):
        plain = (person for person in self.population.people() if person.plain)
        return [next(plain) for _ in range(count)]

    def match(self, *businesses):
        return self.http.post("/explorium/v1/businesses/match", json={"businesses_to_match": businesses})

    def enrich(self, *ids, **more):
        path = "/explorium/v1/businesses/firmographics/bulk_enrich"
        return self.http.post(path, json={"business_ids": ids, **more})

    def search(self, query, **more):
        body = {"query": query, "category": "company", "numResults": 5, "contents": {"text": True}}
        return self.http.post("/exa/search", json={**body, **more})

    def create_run(self, inputs, **more):
        body = {"processor": "lite", "input": inputs, "task_spec": TASK_SPEC}
        return self.http.post("/parallel/v1/tasks/runs", json={**body, **more})

    def get_run_status(self, created):
        return self.http.get(f"/parallel/v1/tasks/runs/{created.json()['run_id']}")

    def get_run_result(self, created, timeout=10):
        path = f"/parallel/v1/tasks/runs/{created.json()['run_id']}/result"
        return self.http.get(path, params={"timeout": timeout})

    def find_company(self, domain):
        return self.http.get("/hunter/v2/companies/find", params={"domain": domain})

    def find_person(self, **query):
        return self.http.get("/hunter/v2/people/find", params=query)

    def submit(self, contacts, params=None, **more):
        body = {"name": "job", "data": contacts, **more}
        return self.http.post("/fullenrich/api/v2/contact/enrich/bulk", json=body, params=params)

    def get_batch(self, submitted, **params):
        path = f"/fullenrich/api/v2/contact/enrich/bulk/{submitted.json()['enrichment_id']}"
        return self.http.get(path, params=params)

    def send_paid_request(self, vendor):
        """Send one paid request for which `vendor` has a result."""
        domain = self.company.domain
        return {
            "explorium": lambda: self.match({"domain": domain}),
            "exa": lambda: self.search(domain),
            "parallel": lambda: self.create_run({"website": domain}),
            "hunter": lambda: self.find_company(domain),
            "fullenrich": lambda: self.submit([build_contact(self.person)]),
        }[vendor]()


def build_contact(person, **more):
    names = {"first_name": person.first_name, "last_name": person.last_name, "domain": person.employer_domain}
    return {**names, "enrich_fields": ["contact.work_emails"], "custom": {"ref": person.key}, **more}


@pytest.fixture(scope="module")
def sandbox_server():
    with running_sandbox(SandboxOptions(companies=2000, people=2000, coverage=FULL_COVERAGE)) as control:
        yield control


@pytest.fixture
def wire(sandbox_server):
    with sandbox_server.account() as control:
        wire = Wire(control, sandbox_server.population)
        with wire.http:
            yield wire
        control.reset()


def remove_nulls(value):
    if isinstance(value, dict):
        return {key: remove_nulls(item) for key, item in value.items() if item is not None}
    return [remove_nulls(item) for item in value] if isinstance(value, list) else value


@cache
def _load_spec(name):
    if not (SPECS / name).exists():
        pytest.skip("the vendors' OpenAPI files are absent")
    return json.loads((SPECS / name).read_text())


def check_against_spec(name, path, response, *, nulls=True):
    """Two of the specs mark nothing as nullable, although those vendors send nulls."""
    spec = _load_spec(name)
    declared = spec["paths"][path][response.request.method.lower()]["responses"][str(response.status_code)]
    if "$ref" in declared:
        declared = spec["components"]["responses"][declared["$ref"].rpartition("/")[2]]
    schema = {**declared["content"]["application/json"]["schema"], "components": spec["components"]}
    Draft202012Validator(schema).validate(response.json() if nulls else remove_nulls(response.json()))
