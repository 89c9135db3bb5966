"""`enrich demo --console`: the web process and workers on the sandbox, with data for every page."""

import os
import time
import webbrowser
from collections.abc import Callable
from contextlib import ExitStack, suppress
from tempfile import TemporaryDirectory

import httpx

from config import load_settings
from enrich.subjects import DEFAULT_TENANT
from providers.sandbox.server import running_sandbox
from tasks.operations import tenants
from tasks.operations.authorization import ALL_SCOPES, get_local_principal
from workers.cli.connection import open_runtime
from workers.cli.execution.console_demo_data import DemoData
from workers.cli.execution.demo import POPULATION, build_demo_environment
from workers.cli.signals import defer_interrupts
from workers.local.ports import find_free_port
from workers.local.processes.fleet import open_fleet
from workers.local.servers.binaries import ensure_installed
from workers.local.servers.server_supervisor import SERVERS

_PROCESSES = ("web", "worker", "beat", "flower")
_POLL_INTERVAL_S = 0.1


def run_console_demo() -> None:
    for server in SERVERS.values():
        ensure_installed(server.package, server.major)
    print("Starting Postgres, Valkey, the fleet and a sandbox of invented vendors.", flush=True)
    with defer_interrupts() as interrupts, ExitStack() as stack:
        home = stack.enter_context(TemporaryDirectory(prefix="enrich-demo-"))
        sandbox = stack.enter_context(running_sandbox(POPULATION))
        environment = build_demo_environment(os.environ, home, sandbox.environment()) | {
            "ENRICH_PORT": str(find_free_port()),
            "ENRICH_FLOWER_PORT": str(find_free_port()),
            "ENRICH_WORKER_PROCESSES": "2",
            "ENRICH_MONTHLY_CAP_USD": "100",
        }
        os.environ.clear()
        os.environ.update(environment)
        settings = load_settings()
        runtime = stack.enter_context(open_runtime(settings))
        fleet = stack.enter_context(open_fleet(settings, only=_PROCESSES, log=settings.home / "fleet.log"))
        principal = get_local_principal(runtime, DEFAULT_TENANT)

        def wait_until(condition: Callable[[], object]) -> None:
            while not condition():
                interrupts.exit_if_any()
                fleet.raise_if_failed()
                time.sleep(_POLL_INTERVAL_S)

        DemoData(runtime, principal, sandbox, wait_until).create_all()
        wait_until(lambda: _is_serving(settings.api_url))
        key = tenants.create_key(runtime, principal, {"scopes": sorted(ALL_SCOPES - {"operator"})}).key
        url = f"{settings.api_url}/console/sign-in#key={key}"
        print(f"Console: {url}\nFlower's login is in {home}/flower-login. Ctrl-C ends the demo.", flush=True)
        webbrowser.open(url)
        wait_until(lambda: interrupts.signal)
    print("\nThe demo's data is gone. For real data, run `enrich up`.")


def _is_serving(api_url: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"{api_url}/healthz").is_success
    return False
