"""What every scenario runs on: one Postgres, one Valkey, one sandbox, and at most one fleet at a time."""

import gc
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import psycopg

from benchmarks.speed.figures import print_progress
from benchmarks.speed.tenant_client import TenantClient
from config import Settings
from enrich.contract import CompanyItem
from providers.sandbox.control import SandboxControl
from providers.sandbox.options import MAX_COMPANIES, VENDORS, SandboxOptions, Vendor
from providers.sandbox.server import running_sandbox
from tests.support.deployment import Deployment
from workers.local.processes.fleet import read_procfile
from workers.local.servers.lifecycle import open_servers
from workers.logs import configure_logging

RAISED_CAPS = {"ENRICH_MAX_COST_USD": "1000000", "ENRICH_MONTHLY_CAP_USD": "10000000"}
_WARM_UP_ITEM_COUNT = 800


@dataclass(frozen=True)
class Options:
    repeats: int
    seed: int
    scale: float
    baselines: str
    settings: Mapping[str, str] = field(default_factory=dict)

    def scale_size(self, full_size: int, minimum: int = 1) -> int:
        return max(minimum, round(full_size * self.scale))


class BenchmarkEnvironment:
    def __init__(self, options: Options, servers: Settings, sandbox: SandboxControl, directory: Path) -> None:
        self.options, self.servers, self.sandbox, self._directory = options, servers, sandbox, directory
        self._resources, self._processes = ExitStack(), ExitStack()
        self._default_fleet: Deployment | None = None

    def build_company_items(self, count: int, start: int = 0) -> list[CompanyItem]:
        """Distinct companies by domain. Their `ref` is their index in the population."""
        population = self.sandbox.population
        return [{"ref": str(i), "domain": population.company(i).domain} for i in range(start, start + count)]

    def create_directory(self) -> Path:
        return Path(mkdtemp(dir=self._directory))

    def reset_vendors(self, latency_s: float = 0) -> None:
        """Clear the sandbox's bill and its record of free repeats, and set each vendor's `latency_s`."""
        self.sandbox.reset()
        for vendor in VENDORS:
            self.sandbox.configure(vendor, latency_s=latency_s)

    def get_default_fleet(self) -> Deployment:
        """Default settings and no limits. Scenarios that follow each other share it."""
        if self._default_fleet is None:
            self._default_fleet = self.start_fleet()
        return self._default_fleet

    def start_fleet(self, env: Mapping[str, str] = {}) -> Deployment:
        """Every process of the Procfile, warmed up, on an empty database."""
        return self._start_fleet(env, self.options.scale_size(_WARM_UP_ITEM_COUNT, 101))

    def start_limited_fleet(self, limits: Mapping[Vendor, str] | None = None) -> Deployment:
        """A new fleet, and vendors that throttle it: at these limits, or else at their published ones."""
        # An empty variable counts as unset.
        env = {f"ENRICH_{vendor.upper()}__RATE_LIMIT": (limits or {}).get(vendor, "") for vendor in VENDORS}
        deployment = self._start_fleet(env, 1)
        for vendor in VENDORS:
            configured_limits = deployment.runtime.catalog.vendors[vendor].rate_limit
            self.sandbox.configure(
                vendor, rate_limits=configured_limits if vendor in (limits or ()) else "published"
            )
        return deployment

    def create_deployment(self, env: Mapping[str, str] = {}) -> Deployment:
        """An empty database and the settings for it. The previous deployment is stopped."""
        self.stop()
        # The sandbox's URLs override `--setting`, so that no run can reach a real vendor.
        env = {**RAISED_CAPS, **self.options.settings, **self.sandbox.environment(), **env}
        deployment = Deployment(self.servers, self.sandbox, self.create_directory(), env)
        self._resources.callback(self._drop_database, deployment.runtime.db.engine.url.database)
        self._resources.enter_context(closing(deployment))
        self.reset_vendors()
        return deployment

    def create_tenant(self, deployment: Deployment) -> TenantClient:
        """Create a tenant, which has an empty cache."""
        return self._resources.enter_context(closing(TenantClient(deployment)))

    def stop_processes(self) -> None:
        """The fleet's database stays open."""
        self._default_fleet = None
        self._processes.close()

    def stop(self) -> None:
        with self._resources:
            self.stop_processes()

    def _drop_database(self, database: str | None) -> None:
        """Otherwise Postgres would vacuum `database` during the next measurement."""
        with psycopg.connect(str(self.servers.database_url), autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {database} WITH (FORCE)")

    def _start_fleet(self, env: Mapping[str, str], warm_up_item_count: int) -> Deployment:
        deployment = self.create_deployment(env)
        print_progress("  starting the fleet")
        deployment.fleet = self._processes.enter_context(
            deployment.run_fleet(tuple(read_procfile()), grace_s=5)
        )
        self.create_tenant(deployment).enrich(
            self.build_company_items(warm_up_item_count, MAX_COMPANIES - warm_up_item_count)
        )
        return deployment


@contextmanager
def open_environment(options: Options) -> Iterator[BenchmarkEnvironment]:
    # The caller's API keys and server URLs must never be used.
    for name in [
        name for name in os.environ if name.startswith(("ENRICH_", "DBOS")) or name.endswith("_API_KEY")
    ]:
        del os.environ[name]
    os.environ["no_proxy"] = f"127.0.0.1,{os.environ.get('no_proxy', os.environ.get('NO_PROXY', ''))}"
    configure_logging(quiet=True)
    population = SandboxOptions(seed=options.seed, companies=MAX_COMPANIES, people=MAX_COMPANIES)
    with (
        TemporaryDirectory(prefix="enrich-speed-") as directory,
        open_servers(Settings(home=Path(directory, "servers"))) as settings,
        running_sandbox(population) as sandbox,
    ):
        benchmark = BenchmarkEnvironment(options, settings, sandbox, Path(directory))
        try:
            yield benchmark
        finally:
            benchmark.stop()
            gc.collect()  # A Celery result unsubscribes when it is collected, and would wait for Valkey.
