"""The real stack for tests: Postgres, Valkey, the Procfile's processes and the sandbox."""

import json
import time
import uuid
from itertools import count

import httpx
from sqlalchemy import text

from enrich.contract import ENDED
from enrich.rules.identity.request_parsing import parse_request
from store import api_keys, tenants
from tasks.operations import admission

DEFAULT_SCOPES = ("company:enrich", "people:enrich", "people:email", "runs:read")
COMPANY_VENDORS = frozenset({"explorium", "exa", "parallel", "hunter"})
DAY_S = 86_400


def wait_until(condition, timeout_s=60):
    """Poll until `condition` returns a truthy value, and return it."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{condition!r} was still false after timeout_s={timeout_s}"
        time.sleep(0.02)
    return value


def list_outcomes(item):
    return [(attempt["source"], attempt["outcome"]) for attempt in item["attempts"]]


class Caller:
    """A new tenant with a key, and an HTTP client for the API."""

    def __init__(self, runtime, scopes=DEFAULT_SCOPES, tenant=None):
        self.runtime = runtime
        self.tenant = runtime.db.transact(tenants.ensure_tenant, tenant or f"t-{uuid.uuid4().hex[:12]}")
        self.key = runtime.db.transact(api_keys.create_key, self.tenant.name, scopes)
        headers = {"Authorization": f"Bearer {self.key}"}
        self.http = httpx.Client(
            base_url=runtime.settings.api_url, headers=headers, timeout=90, trust_env=False, verify=False
        )

    def start(self, items, subject="company", **options):
        response = self.http.post(f"/v1/{subject}/runs", content=json.dumps({"items": items, **options}))
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def admit_run(self, runtime, items, subject="company", **options):
        """Admit a run under another process's settings."""
        return admission.submit_run(runtime, self.tenant, parse_request(subject, {"items": items, **options}))

    def get(self, run_id, wait=0):
        return self.http.get(f"/v1/runs/{run_id}", params={"wait": wait}).raise_for_status().json()

    def wait(self, run_id):
        run = self.get(run_id, wait=60)
        if run["state"] not in ENDED:  # The longest lists need more than one request on a busy machine.
            run = self.get(run_id, wait=60)
        assert run["state"] in ENDED, run
        return run

    def list_items(self, run_id):
        items, cursor = [], ""
        while cursor is not None:
            page = (
                self.http.get(f"/v1/runs/{run_id}/items", params={"cursor": cursor}).raise_for_status().json()
            )
            items, cursor = items + page["items"], page["next_cursor"]
        return items

    def finish(self, run_id):
        return self.wait(run_id), self.list_items(run_id)

    def enrich(self, items, subject="company", **options):
        return self.finish(self.start(items, subject, **options))

    def enrich_one(self, item, subject="company", **options):
        return self.enrich([item], subject, **options)[1][0]

    def cancel(self, run_id):
        return self.http.post(f"/v1/runs/{run_id}/cancel").raise_for_status().json()

    def run_sql(self, statement, **parameters):
        """Execute `statement`, with `:tenant` bound to this caller's tenant."""
        with self.runtime.db.engine.begin() as connection:
            result = connection.execute(text(statement), {"tenant": self.tenant.name, **parameters})
            return result.all() if result.returns_rows else result.rowcount

    def advance_days(self, days):
        """Move the tenant's stored timestamps `days` into the past."""
        shift = "make_interval(secs => :seconds)"
        self.run_sql(
            f"UPDATE answers SET fetched_at = fetched_at - {shift} WHERE tenant = :tenant",
            seconds=days * DAY_S,
        )
        self.run_sql(
            f"UPDATE calls SET sent_at = sent_at - {shift} WHERE tenant = :tenant", seconds=days * DAY_S
        )
        for entity, record in self.run_sql("SELECT id, record FROM entities WHERE tenant = :tenant"):
            record["stamps"] = {tier: at - days * DAY_S for tier, at in record["stamps"].items()}
            for fact in record["facts"].values():
                fact["fetched_at"] -= days * DAY_S
            update = "UPDATE entities SET record = CAST(:record AS jsonb) WHERE id = :id"
            self.run_sql(update, id=entity, record=json.dumps(record))


class EntityPicker:
    """Picks entities without namesakes, missing fields or quirks, and sets which vendors have them."""

    def __init__(self, sandbox):
        self.sandbox = sandbox
        population = sandbox.population
        self._companies = (index for index in count() if population.company(index).plain)
        self._people = (index for index in count() if population.person(index).plain)

    def pick_company(self, known_by=COMPANY_VENDORS, **facts):
        facts = {"site": "none", **facts}
        return self.sandbox.set_company(next(self._companies), known_by=set(known_by), **facts)

    def pick_companies(self, number, known_by=COMPANY_VENDORS):
        return [self.pick_company(known_by) for _ in range(number)]

    def pick_person(self, known_by=("hunter", "fullenrich"), **facts):
        return self.sandbox.set_person(next(self._people), known_by=set(known_by), **facts)

    def pick_people(self, number, known_by=("hunter", "fullenrich")):
        return [self.pick_person(known_by) for _ in range(number)]

    def pick_namesakes(self, same_country):
        population = self.sandbox.population
        for one in map(population.company, range(population.options.companies)):
            other = population.company(one.namesake) if one.namesake is not None else None
            if other and (other.country == one.country) == same_country and not (one.gaps or other.gaps):
                known = {"known_by": set(COMPANY_VENDORS), "quirk": None, "site": "none"}
                return [self.sandbox.set_company(each.index, **known) for each in (one, other)]
        raise LookupError("the population has no such namesakes")


def build_domain_rows(companies):
    return [{"domain": company.domain} for company in companies]
