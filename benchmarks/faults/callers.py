"""Callers that follow the docs: they retry a request with the same idempotency key until it is accepted."""

import time
import uuid
from dataclasses import dataclass, field
from typing import Any

from benchmarks.faults.environment import FaultEnvironment
from benchmarks.faults.workload import AI_FIELDS, RunSpec
from enrich.rules.runs.item_results import Json
from store import api_keys, tenants
from store.ai.definitions import save_definition

_SCOPES = ("company:enrich", "people:enrich", "people:email", "runs:read")


@dataclass
class SubmittedRun:
    """A run's specification, and the responses that its caller received."""

    spec: RunSpec
    key: str = field(default_factory=lambda: str(uuid.uuid4()))
    run_id: str | None = None
    accepted_at: float = 0
    fingerprint_at_cancellation: Any = None
    """The tenant's write fingerprint just after the cancellation was confirmed."""
    run: Json = field(default_factory=dict)
    items: list[Json] = field(default_factory=list)
    celery_result: Json | None = None


class Callers:
    def __init__(self, environment: FaultEnvironment, prefix: str, monthly_caps: dict[str, int]) -> None:
        self._environment = environment
        self.names = {tenant: f"{prefix}-{tenant}" for tenant in monthly_caps}
        self.errors: list[str] = []
        """Responses that were neither a success nor a retryable error."""
        self._keys = {}
        for tenant, name in self.names.items():
            environment.db.transact(tenants.set_monthly_cap, name, monthly_caps[tenant])
            self._keys[tenant] = environment.db.transact(api_keys.create_key, name, _SCOPES)
            for field_name, definition in AI_FIELDS.items():
                environment.db.transact(save_definition, name, "company", field_name, definition)

    def submit_run(self, submitted: SubmittedRun) -> None:
        submitted.run_id = (
            self._submit_by_http(submitted)
            if submitted.spec.transport == "http"
            else self._submit_by_celery(submitted)
        )
        submitted.accepted_at = time.monotonic()
        if submitted.spec.cancelled and submitted.run_id:
            self._cancel_after_first_call(submitted)

    def collect(self, submitted: SubmittedRun) -> None:
        tenant, path = submitted.spec.tenant, f"/v1/runs/{submitted.run_id}"
        submitted.run = self._send_request(tenant, "GET", path)
        cursor: str | None = ""
        while cursor is not None:
            page = self._send_request(tenant, "GET", f"{path}/items", params={"cursor": cursor})
            submitted.items += page.get("items", [])
            cursor = page.get("next_cursor")
        if submitted.spec.transport == "celery":
            stored = self._environment.retry_through_outages(
                lambda: self._environment.celery.backend.get_task_meta(submitted.key)
            )
            submitted.celery_result = stored["result"] if stored["status"] == "SUCCESS" else None

    def get_write_fingerprint(self, tenant: str) -> Any:
        """Return a value that changes with every call or entity write of `tenant`."""
        sql = """
            SELECT (SELECT count(*) FROM calls WHERE tenant = :tenant) AS calls, count(*) AS entities,
                   md5(string_agg(id || record, '' ORDER BY id)) AS facts
            FROM entities WHERE tenant = :tenant
        """
        return self._environment.run_sql(sql, tenant=self.names[tenant])[0]._asdict()

    def _submit_by_http(self, submitted: SubmittedRun) -> str | None:
        spec = submitted.spec
        return self._send_request(
            spec.tenant, "POST", f"/v1/{spec.subject}/runs", submitted.key, json=spec.request
        ).get("id")

    def _submit_by_celery(self, submitted: SubmittedRun) -> str | None:
        """Resend only if Redis was flushed before the run was accepted.

        The fleet must recover from every other fault without a resend.
        """
        environment, spec, loss_count_at_send = self._environment, submitted.spec, -1
        kwargs = {"tenant": self.names[spec.tenant], "request": spec.request}

        def find_accepted_run() -> str | None:
            nonlocal loss_count_at_send
            loss_count = environment.redis_loss_count
            if found := environment.run_sql(
                "SELECT run_id FROM deliveries WHERE target = :id", id=submitted.key
            ):
                return str(found[0].run_id)
            if loss_count != loss_count_at_send:
                for _ in range(2 if environment.failpoints.is_duplicating else 1):
                    environment.celery.send_task(
                        f"{spec.subject}.enrich",
                        kwargs=kwargs,
                        task_id=submitted.key,
                        queue="enrich",
                        ignore_result=False,
                    )
                loss_count_at_send = loss_count
            return None

        return environment.poll_until(find_accepted_run, interval_s=0.5)

    def _cancel_after_first_call(self, submitted: SubmittedRun) -> None:
        tenant = submitted.spec.tenant
        sql = """
            SELECT FROM runs
            WHERE id = :id AND (ended_at IS NOT NULL OR EXISTS (SELECT FROM calls WHERE run_id = :id))
        """
        self._environment.poll_until(
            lambda: self._environment.run_sql(sql, id=submitted.run_id), interval_s=0.05
        )
        if (
            self._send_request(tenant, "POST", f"/v1/runs/{submitted.run_id}/cancel").get("state")
            == "cancelled"
        ):
            submitted.fingerprint_at_cancellation = self.get_write_fingerprint(tenant)

    def _send_request(
        self, tenant: str, method: str, path: str, key: str | None = None, **request: Any
    ) -> Json:
        headers = {"Authorization": f"Bearer {self._keys[tenant]}"} | (
            {"Idempotency-Key": key} if key else {}
        )

        def attempt() -> Json | None:
            response = self._environment.http.request(method, path, headers=headers, **request)
            if response.is_error and response.status_code != 503:
                self.errors.append(f"{method} {path}: {response.status_code} {response.text[:200]}")
            return None if response.is_server_error else response.json()

        return self._environment.poll_until(attempt, interval_s=0.3) or {}
