"""The whole fleet in the foreground."""

import socket
import time
from collections.abc import Collection, Iterator
from contextlib import closing

from config import Settings, load_settings
from enrich.errors import EnrichError
from providers.registry import SOURCES
from tasks.fleet_status import clear_sweep_status
from tasks.runtime import Runtime
from workers.cli.execution.worker_manager import list_key_variables
from workers.cli.signals import defer_interrupts
from workers.cli.terminal import print_message
from workers.local.errors import LocalFleetError, wrap_os_errors
from workers.local.processes.environment import get_flower_login
from workers.local.processes.fleet import open_fleet, read_procfile
from workers.local.processes.supervisor import RELEASE
from workers.local.servers.lifecycle import open_servers


def run_fleet(only: Collection[str] | None) -> None:
    """Migrate, then run the Procfile's processes until a signal comes."""
    settings = load_settings()
    try:
        names = read_procfile(only=None if only is None else {RELEASE, *only})
    except LocalFleetError as error:
        raise EnrichError("invalid_request", str(error)) from None
    if "web" in names:
        _check_port(settings.host, settings.port, "ENRICH_PORT")
    if "flower" in names:
        _check_port(settings.host, settings.flower_port, "ENRICH_FLOWER_PORT")
    with open_servers(settings) as resolved, closing(Runtime(resolved)) as runtime:
        try:
            with defer_interrupts() as interrupts, open_fleet(settings, only=names) as fleet:
                print_message(*_build_startup_message(runtime, names))
                while not interrupts.signal:
                    fleet.raise_if_failed()
                    time.sleep(0.1)
        finally:
            clear_sweep_status(runtime)


def _check_port(host: str, port: int, variable: str) -> None:
    """Fail if the port is in use, because the printed URL would then belong to another program."""
    with wrap_os_errors(
        f"Cannot listen on port {port} of {host} (is Enrich up already? {variable} moves it)"
    ):
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()


def _build_startup_message(runtime: Runtime, names: Collection[str]) -> Iterator[str]:
    settings = runtime.settings
    if "web" in names:
        yield f"Console: {settings.api_url}/ (sign in with a key from `enrich keys create`)"
        yield f"API: {settings.api_url} (`enrich keys create` makes a key)"
        yield f"Docs: {settings.api_url}/docs"
    if "flower" in names:
        yield f"Flower: {settings.flower_url} (the login is in {_get_flower_login_location(settings)})"
    if not list_key_variables(runtime.catalog.with_keys):
        yield f"No vendor key is set. Set any of {', '.join(list_key_variables(SOURCES))}, and start again."
    yield "Ctrl-C stops the fleet."


def _get_flower_login_location(settings: Settings) -> str:
    get_flower_login(settings)  # Makes the file now, so that it is there to be read.
    return "ENRICH_FLOWER_AUTH" if settings.flower_auth else str(settings.home / "flower-login")
