"""Faults that last longer than a crash. They run in sequence, each against runs of its own tenant."""

import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import psutil  # type: ignore[import-untyped]

from benchmarks.faults.callers import Callers, SubmittedRun
from benchmarks.faults.environment import TIMEOUT_S, FaultEnvironment
from benchmarks.faults.workload import Workload
from providers.sandbox.options import FaultKind, Vendor
from store.redis.circuit_breaker import CircuitBreaker
from workers.local.servers.lifecycle import get_server_pid

PRICE_FACTOR = 150
_OUTAGES: dict[Vendor, FaultKind] = {"exa": "error_503", "explorium": "error_500"}


class Scenarios:
    def __init__(
        self, environment: FaultEnvironment, callers: Callers, workload: Workload, outage_s: float
    ) -> None:
        self._environment, self._callers, self._outage_s = environment, callers, outage_s
        self._specs = workload.scenario_specs
        self.submitted_runs: list[SubmittedRun] = []
        self.injected: list[str] = []
        """The names of the scenarios that affected at least one call or run."""
        self.finished_flood_share: float | None = None
        """The share of the flooding tenant's runs that had ended when the other tenant's run ended."""

    def inject_all(self) -> None:
        for name, inject in {
            "wrong price": self._inject_wrong_price,
            "changed replies": self._inject_changed_replies,
            "long vendor outage": self._inject_vendor_outages,
            "long Postgres outage": self._inject_postgres_outage,
            "flooding tenant": self._inject_flood,
        }.items():
            self._restore_vendors()
            if inject():
                self.injected.append(name)
            self._wait_for_runs(self.submitted_runs)
        self._restore_vendors()

    def _inject_wrong_price(self) -> bool:
        """Hunter bills `PRICE_FACTOR` times the configured price, which the fleet has not observed yet."""
        sandbox, delete_price_sql = (
            self._environment.sandbox,
            "DELETE FROM observed_prices WHERE endpoint LIKE 'hunter/%'",
        )
        charge_count = sandbox.tally("hunter").charges
        self._environment.run_sql(delete_price_sql)
        sandbox.configure("hunter", price_factor=PRICE_FACTOR)
        self._wait_for_runs(self._submit_runs("wrong-price"))
        sandbox.configure("hunter", price_factor=1)
        self._environment.run_sql(delete_price_sql)
        return sandbox.tally("hunter").charges > charge_count

    def _inject_changed_replies(self) -> bool:
        self._environment.sandbox.fault("explorium", "renamed_keys")
        self._environment.sandbox.fault("exa", "renamed_keys")
        self._wait_for_runs(self._submit_runs("changed-replies"))
        return any(request.fault == "renamed_keys" for request in self._environment.sandbox.requests())

    def _inject_vendor_outages(self) -> bool:
        for vendor, kind in _OUTAGES.items():
            self._environment.sandbox.fault(vendor, kind, after=1)
        self._submit_runs("vendor-outage")
        time.sleep(self._outage_s)
        has_open_breaker = bool(CircuitBreaker(self._environment.redis).list_open())
        # The breakers are not reset: the fleet has to detect the recovery by itself.
        self._environment.sandbox.clear_faults()
        self._wait_for_runs(self.submitted_runs)
        return has_open_breaker

    def _inject_postgres_outage(self) -> bool:
        """Paid replies arrive while Postgres is down."""
        sandbox = self._environment.sandbox
        sandbox.hold("exa")
        self._submit_runs("postgres-outage")
        has_calls_in_flight = self._environment.poll_until(lambda: sandbox.tally("exa").held, interval_s=0.02)
        with _stop_postgres(self._environment):
            sandbox.release("exa")
            time.sleep(self._outage_s)
        return bool(has_calls_in_flight)

    def _inject_flood(self) -> bool:
        sandbox = self._environment.sandbox
        # With this latency the flood's backlog outlasts its submission on any machine.
        sandbox.configure("exa", latency_s=1)
        flood = self._submit_runs("flood")
        (other,) = self._submit_runs("after-flood")
        self._wait_for_runs([*flood, other])
        sandbox.configure("exa", latency_s=0.1)
        sql = """
            SELECT count(*) FILTER (WHERE flood.ended_at <= other.ended_at) AS finished_count,
                   bool_or(flood.ended_at > other.created_at) AS has_overlap
            FROM runs flood, runs other WHERE flood.id = ANY(:flood_ids) AND other.id = :other_id
        """
        (row,) = self._environment.run_sql(
            sql, flood_ids=[each.run_id for each in flood], other_id=other.run_id
        )
        self.finished_flood_share = row.finished_count / len(flood)
        return bool(row.has_overlap)

    def _submit_runs(self, tenant: str) -> list[SubmittedRun]:
        submitted = [SubmittedRun(spec) for spec in self._specs if spec.tenant == tenant]
        for each in submitted:
            self._callers.submit_run(each)
        self.submitted_runs += submitted
        return submitted

    def _wait_for_runs(self, submitted: Sequence[SubmittedRun]) -> None:
        """A breaker's backoff can double, so recovery can take as long again as the outage."""
        sql, run_ids = (
            "SELECT FROM runs WHERE id = ANY(:ids) AND ended_at IS NULL",
            [it.run_id for it in submitted],
        )
        self._environment.poll_until(
            lambda: not self._environment.run_sql(sql, ids=run_ids),
            TIMEOUT_S + self._outage_s,
            interval_s=0.5,
        )

    def _restore_vendors(self) -> None:
        self._environment.sandbox.clear_faults()
        breaker = CircuitBreaker(self._environment.redis)
        for each in breaker.list_open():
            breaker.reset(each.account)


@contextmanager
def _stop_postgres(environment: FaultEnvironment) -> Iterator[None]:
    """Kill the harness's Postgres, and suspend its supervisor so that it restarts only after the block."""
    if not (pid := environment.poll_until(lambda: get_server_pid(environment.fleet.settings, "postgres"))):
        raise TimeoutError("Postgres is not running, so it cannot be stopped")
    postgres = psutil.Process(pid)
    supervisor = postgres.parent()
    supervisor.suspend()
    try:
        postgres.send_signal(signal.SIGQUIT)
        yield
    finally:
        supervisor.resume()
