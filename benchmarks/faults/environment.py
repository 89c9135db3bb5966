"""The harness's own fleet, servers and sandbox."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest.mock import patch

import httpx
from celery import Celery
from kombu.exceptions import OperationalError as BrokerError
from redis import Redis, RedisError
from sqlalchemy import Connection, Row

from benchmarks.faults.failpoints import (
    DIRECTORY_VARIABLE,
    DISABLED_SAFEGUARD_VARIABLE,
    ROLE_VARIABLE,
    Failpoints,
)
from config import Settings
from providers.sandbox.control import SandboxControl
from providers.sandbox.options import JOB_VENDORS, VENDORS, Behaviour, SandboxOptions
from providers.sandbox.server import running_sandbox
from store.database import CONNECTION_ERRORS, Database, execute_sql
from workers.local.ports import find_free_port
from workers.local.processes.fleet import Fleet, open_fleet, read_procfile

TIMEOUT_S = 150
"""The default timeout of every wait."""
OUTAGES = (*CONNECTION_ERRORS, RedisError, BrokerError, httpx.TransportError)

_POPULATION = 200_000
_DEDICATED_WORKERS = {
    "interactive": "-Q enrich,enrich.interactive -c 2",
    "maintenance": "-Q enrich.upkeep -c 1",
}
"""They take only some queues, so that a fault can target one kind of work."""
_WORKERS = ("worker", "standby", *_DEDICATED_WORKERS)
# Only waits for vendors are shortened. Leases, sweeps and the broker's timeouts are the product's own.
_VENDOR_WAITS = {
    # Exa keeps its default timeout: it receives the flood, whose CPU load can delay a reply by over 5 s.
    **{f"ENRICH_{vendor.upper()}__TIMEOUT_S": "5" for vendor in VENDORS if vendor != "exa"},
    **{f"ENRICH_{vendor.upper()}__POLL_INTERVAL_S": "1" for vendor in JOB_VENDORS},
    "ENRICH_AI__TIMEOUT_S": "5",
    "ENRICH_JOB_ID_WAIT_S": "10",
}


@dataclass
class FaultEnvironment:
    fleet: Fleet
    sandbox: SandboxControl
    failpoints: Failpoints
    db: Database
    redis: Redis
    http: httpx.Client
    celery: Celery
    """Another service's app: it has only the URL."""
    redis_loss_count: int = 0
    closing: threading.Event = field(default_factory=threading.Event)

    def poll_until[T](
        self, attempt: Callable[[], T], timeout_s: float = TIMEOUT_S, interval_s: float = 0.1
    ) -> T | None:
        """Return the first truthy result, ignoring outages, or None on timeout."""
        deadline = time.monotonic() + timeout_s
        while time.monotonic() < deadline and not self.closing.is_set():
            self.fleet.raise_if_failed()
            with suppress(*OUTAGES):
                if result := attempt():
                    return result
            time.sleep(interval_s)
        return None

    def retry_through_outages[T](self, attempt: Callable[[], T]) -> T:
        """Return the result of the first attempt that does not fail with an outage."""
        results = self.poll_until(lambda: [attempt()])
        if results is None:
            raise TimeoutError(f"a server or the API was still unreachable after {TIMEOUT_S} s")
        return results[0]

    def run_sql(self, statement: str, **parameters: object) -> list[Row[Any]]:
        def execute(connection: Connection) -> list[Row[Any]]:
            result = execute_sql(connection, statement, **parameters)
            return list(result) if result.returns_rows else []

        return self.retry_through_outages(lambda: self.db.transact(execute))


@contextmanager
def start_environment(home: Path, seed: int, disabled_safeguard: str | None) -> Iterator[FaultEnvironment]:
    slow = Behaviour(latency_s=0.1, job_s=0.2)
    # These vendors waive a repeat, which would hide a lookup that was sent twice.
    vendors = dict.fromkeys(VENDORS, slow) | dict.fromkeys(
        ("fullenrich", "prospeo"), slow.model_copy(update={"repeats_free": False})
    )
    options = SandboxOptions(
        seed=seed, companies=_POPULATION, people=_POPULATION, vendors={**vendors, "ai": slow}
    )
    failpoints, port = Failpoints(home / "traps"), find_free_port()
    failpoints.reset(is_duplicating=False)
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, _filter_user_settings(), clear=True))
        sandbox = stack.enter_context(running_sandbox(options))
        settings = Settings(home=home, port=port, public_url=f"http://127.0.0.1:{port}", worker_processes=3)
        env = sandbox.environment() | _VENDOR_WAITS
        env |= {
            DIRECTORY_VARIABLE: str(failpoints.directory),
            DISABLED_SAFEGUARD_VARIABLE: disabled_safeguard or "",
        }
        fleet = stack.enter_context(
            open_fleet(settings, env=env, log=home / "fleet.log", procfile=_write_procfile(home), grace_s=3)
        )
        redis_url = str(fleet.settings.redis_url)
        environment = FaultEnvironment(
            fleet,
            sandbox,
            failpoints,
            stack.enter_context(closing(Database(str(fleet.settings.database_url)))),
            stack.enter_context(Redis.from_url(redis_url)),
            stack.enter_context(httpx.Client(base_url=settings.api_url, timeout=60, trust_env=False)),
            stack.enter_context(Celery(broker=redis_url, backend=redis_url, set_as_current=False)),
        )
        stack.callback(environment.closing.set)
        environment.retry_through_outages(lambda: environment.http.get("/healthz"))
        environment.poll_until(
            lambda: (home / "fleet.log").read_text().count("worker_ready") >= len(_WORKERS)
        )
        yield environment


def _filter_user_settings() -> dict[str, str]:
    """The harness must never use the user's keys or servers."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("ENRICH_", "CELERY_")) and not name.endswith("_API_KEY")
    }


def _write_procfile(home: Path) -> Path:
    """The product's own commands for running runs, with a second worker to take over from the first."""
    commands = read_procfile(only=("release", "web", "worker", "beat"))
    commands["standby"] = commands["worker"]
    for name, options in _DEDICATED_WORKERS.items():
        commands[name] = re.sub(r"-Q .*(?= --without-gossip)", options, commands["worker"])
    text = "".join(f"{name}: {ROLE_VARIABLE}={name} {command}\n" for name, command in commands.items())
    text = text.replace("-A workers.app", "-A benchmarks.faults.worker")
    path = home / "Procfile"
    path.write_text(text.replace("workers.web.main", "benchmarks.faults.web"))
    return path
