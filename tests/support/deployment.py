"""An isolated deployment for tests: a new database and Redis database on the shared servers."""

import os
import uuid
from contextlib import ExitStack, contextmanager, suppress
from unittest.mock import patch

import httpx
import psycopg
from sqlalchemy import make_url

from config import load_settings
from store.billing.observed_prices import record_price
from store.schema import upgrade_schema
from tasks.operations import admission
from tasks.runtime import Runtime
from tests.support.stack import Caller, wait_until
from workers.celery_app import create_app
from workers.local.ports import find_free_port
from workers.local.processes.fleet import open_fleet

DEFAULT_PROCESSES = ("web", "worker", "beat")
CORE_SOURCES = {
    "ENRICH_COMPANY_SOURCES": "explorium.match,exa.resolve,parallel.resolve,explorium.firmographics,"
    "exa.firmographics,hunter.company,website",
    "ENRICH_PEOPLE_SOURCES": "hunter.person,fullenrich.email",
}
"""Most tests need one finder and no verifier. The workers have every key, so a run can use the others."""
_free_redis_databases = list(range(15, 0, -1))


class Deployment:
    def __init__(self, servers, sandbox, home, env):
        self._stack = ExitStack()
        self.sandbox, self.log = sandbox, home / "fleet.log"
        name, number, port = f"test_{uuid.uuid4().hex}", _free_redis_databases.pop(), find_free_port()
        self._stack.callback(_free_redis_databases.append, number)
        with psycopg.connect(servers.database_url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        self.env = {
            **sandbox.environment(),
            **CORE_SOURCES,
            "ENRICH_HOME": str(home),
            "ENRICH_DATABASE_URL": make_url(servers.database_url).set(database=name).render_as_string(False),
            "ENRICH_REDIS_URL": f"{servers.redis_url.rpartition('/')[0]}/{number}",
            "ENRICH_PORT": str(port),
            "ENRICH_FLOWER_PORT": str(find_free_port()),
            "ENRICH_PUBLIC_URL": f"http://127.0.0.1:{port}",
            "ENRICH_OUTAGE_WAIT_S": "0",
            **env,
        }
        self.runtime = self.create_runtime()
        self.runtime.redis.flushdb()
        self.runtime.db.transact(upgrade_schema)
        self.seed_prices()
        self.celery = create_app(self.runtime.settings)
        self.fleet = None

    def create_runtime(self, **env):
        """Return a runtime for the test's own process, with the settings in `env` overridden."""
        with patch.dict(os.environ, self.env | env):
            runtime = Runtime(load_settings())
        self._stack.callback(runtime.close)
        return runtime

    @contextmanager
    def run_fleet(self, only=DEFAULT_PROCESSES, **options):
        with open_fleet(self.runtime.settings, only=only, env=self.env, log=self.log, **options) as fleet:
            if "web" in only:
                wait_until(lambda: fleet.raise_if_failed() or self._is_api_healthy())
            yield fleet

    def start(self, only=DEFAULT_PROCESSES):
        self.fleet = self._stack.enter_context(self.run_fleet(only, grace_s=5))

    def create_caller(self, *args, **kwargs):
        caller = Caller(self.runtime, *args, **kwargs)
        self._stack.callback(caller.http.close)
        return caller

    def set_as_current(self):
        """Make this process publish tasks to this deployment's broker."""
        self.celery.set_default()
        self.celery.set_current()

    def cancel_open_work(self):
        """Cancel a test's open runs, so that the next test sees only its own requests."""
        self.sandbox.release()
        for tenant, run_id in self._query("SELECT tenant, id FROM runs WHERE ended_at IS NULL"):
            admission.cancel_run(self.runtime, tenant, run_id)
        wait_until(lambda: not self._query("SELECT FROM batches WHERE state = 'running' AND due_at > now()"))
        self._query("DELETE FROM provider_jobs RETURNING token")
        self.sandbox.reset()
        self.seed_prices()
        for pattern in ("enrich:breaker*", "enrich:limit:*"):
            for key in self.runtime.redis.scan_iter(pattern):
                self.runtime.redis.delete(key)

    def clear_prices(self):
        self._query("DELETE FROM observed_prices RETURNING endpoint")

    def seed_prices(self):
        """Mark every configured price as observed, so that a test's first calls are not price probes."""
        self.clear_prices()
        for endpoint in (source.endpoint for source in self.runtime.catalog.registered.values()):
            self.runtime.db.transact(record_price, endpoint.name, endpoint.price, endpoint.price)

    def _query(self, sql):
        with self.runtime.db.engine.begin() as connection:
            return connection.exec_driver_sql(sql).all()

    def close(self):
        self.sandbox.release()
        self._stack.close()

    def _is_api_healthy(self):
        with suppress(httpx.TransportError):
            return httpx.get(
                f"{self.runtime.settings.api_url}/healthz", trust_env=False, verify=False
            ).is_success
