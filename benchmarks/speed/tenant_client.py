"""A tenant that drives the fleet over HTTP, and checks that what it timed was really done."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Unpack, get_args

from benchmarks.speed.figures import require
from enrich.client import Client, RunOptions
from enrich.contract import CompanyItem, Item, Run
from enrich.money import to_cost_micros
from enrich.subjects import Scope
from providers.sandbox.control import SandboxControl
from providers.sandbox.records import Tally
from tests.support.deployment import Deployment

TIMEOUT_S = 900
_SETTLEMENT_TIMEOUT_S = 60
CHECKED_ITEM_COUNT = 1000
"""How many of a run's items are read back and compared with the sandbox's truth."""


@dataclass(frozen=True)
class TimedRun:
    seconds: float
    run: Run
    requests: int
    """The number of requests that the vendors received."""

    @property
    def rate(self) -> float:
        return sum(self.run.counts.values()) / self.seconds


class TenantClient:
    def __init__(self, deployment: Deployment) -> None:
        self.deployment, self.caller = deployment, deployment.create_caller(get_args(Scope))
        self.sandbox: SandboxControl = deployment.sandbox
        self.name: str = self.caller.tenant.name
        self.client = Client(deployment.runtime.settings.api_url, self.caller.key)

    def close(self) -> None:
        self.client.close()

    def submit_and_wait(
        self, items: Sequence[CompanyItem], **options: Unpack[RunOptions]
    ) -> tuple[float, Run]:
        started = time.perf_counter()
        run = self.client.company(items, **options)
        if not run.has_ended:
            run = self.client.wait(run, timeout_s=TIMEOUT_S)
        seconds = time.perf_counter() - started
        check_finished(run, len(items))
        return seconds, run

    def enrich(self, items: Sequence[CompanyItem], **options: Unpack[RunOptions]) -> TimedRun:
        """Nothing else may call the vendors meanwhile, since the run's cost must equal their whole bill."""
        before = self.sandbox.tally()
        seconds, run = self.submit_and_wait(items, **options)
        requests = self.check_bill(run, before)
        self.load_checked_items(run)
        return TimedRun(seconds, run, requests)

    def enrich_cached(self, items: Sequence[CompanyItem]) -> TimedRun:
        timed = self.enrich(items)
        require(not timed.requests, f"a cached run made {timed.requests} vendor calls")
        return timed

    def check_bill(self, run: Run, before: Tally) -> int:
        """Return the number of vendor requests since `before`."""
        after = self.sandbox.tally()
        ledger, bill = to_cost_micros(run.cost_usd), after.micros - before.micros
        require(ledger == bill, f"the ledger has {ledger} micro-dollars, the sandbox's bill {bill}")
        return after.requests - before.requests

    def cancel_and_check_bill(self, run: Run, before: Tally, other_runs: Iterable[Run] = ()) -> Run:
        """`other_runs` are the runs that ended meanwhile. Calls in flight take a moment to be settled."""
        self.client.cancel(run)
        other_cost, deadline = (
            sum(to_cost_micros(it.cost_usd) for it in other_runs),
            time.monotonic() + _SETTLEMENT_TIMEOUT_S,
        )
        while (run := self.client.run(run)).uncertain_usd and time.monotonic() < deadline:
            time.sleep(0.1)
        require(not run.uncertain_usd, f"calls for ${run.uncertain_usd} have an unknown outcome")
        self.check_bill(run, before._replace(micros=before.micros + other_cost))
        return run

    def load_checked_items(self, run: Run) -> list[Item]:
        items = list(islice(self.client.items(run), CHECKED_ITEM_COUNT))
        check_values(self.sandbox, run.subject, items)
        return items


def check_finished(run: Run, size: int) -> None:
    require(run.state == "completed" and not run.stopped_by, f"a run is {run.state} ({run.stopped_by})")
    finished = sum(run.counts.get(state, 0) for state in ("complete", "partial", "unresolved"))
    require(finished == size, f"a run of {size} items ended with {run.counts}")
    require(not run.uncertain_usd, f"calls for ${run.uncertain_usd} have an unknown outcome")
    require(size < 100 or run.counts["unresolved"] < size * 0.6, f"a run found too little: {run.counts}")


def check_values(sandbox: SandboxControl, subject: str, items: Iterable[Item]) -> None:
    get_true_entity = sandbox.population.company if subject == "company" else sandbox.population.person
    for item in items:
        wrong_fields = get_true_entity(int(str(item.ref))).wrong_fields(item.values)
        require(not wrong_fields, f"{subject} {item.ref} has a wrong {', '.join(wrong_fields)}")
        # Some of the population's home pages are dead on purpose.
        failed_attempts = [
            a for a in item.attempts if a.fetched_at is None and not a.source.startswith("website")
        ]
        require(not failed_attempts, f"{subject} {item.ref} has a failed attempt: {failed_attempts[:1]}")
