"""Starts embedded Postgres and Valkey when no URLs are configured."""

import os
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Literal

from config.settings import Settings
from workers.local.errors import LocalFleetError
from workers.local.servers.handle import START_TIMEOUT_S, ServerHandle
from workers.local.servers.server_supervisor import POLL_S, RETRY_S, SERVERS

ServerName = Literal["postgres", "valkey"]


@contextmanager
def open_servers(settings: Settings) -> Iterator[Settings]:
    """Yield the settings with both URLs set, starting or joining the home's server for each that is not.

    The servers stop when their last user leaves or dies, and are restarted if they die before that.
    """
    with open_server_handles(settings) as (resolved, _):
        yield resolved


@contextmanager
def open_server_handles(settings: Settings) -> Iterator[tuple[Settings, Sequence[ServerHandle]]]:
    """As `open_servers`, but also yields the handles, for a child process that keeps the servers up."""
    requested = [kind(settings.home) for kind in SERVERS.values() if not getattr(settings, kind.url_setting)]
    with ExitStack() as stack:
        handles = [stack.enter_context(closing(ServerHandle(server))) for server in requested]
        for handle in handles:
            handle.ensure_supervisor()
        for handle in handles:
            handle.wait_until_ready()
        stack.enter_context(_restart_dead_supervisors(handles))
        yield (
            settings.model_copy(update={server.url_setting: server.get_url() for server in requested}),
            handles,
        )


def get_server_pid(settings: Settings, name: ServerName) -> int | None:
    """The main process of the home's server, or None if it is not taking connections."""
    with suppress(FileNotFoundError):
        return SERVERS[name](settings.home).get_pid()
    return None


def restart_server(settings: Settings, name: ServerName, *, crash: bool = False) -> None:
    """Stop the home's running server and return once it is back at the same URL.

    With `crash` it is killed outright: Postgres recovers, and Valkey comes back empty.
    """
    pid = get_server_pid(settings, name)
    if pid is None:
        raise LocalFleetError(f"No embedded {name} is running in {settings.home}")
    os.kill(pid, signal.SIGKILL if crash else SERVERS[name].stop_signal)
    deadline = time.monotonic() + START_TIMEOUT_S
    while get_server_pid(settings, name) in (pid, None):
        if time.monotonic() > deadline:
            raise LocalFleetError(f"{name} did not come back: see {SERVERS[name](settings.home).log}")
        time.sleep(POLL_S)


@contextmanager
def _restart_dead_supervisors(handles: Sequence[ServerHandle]) -> Iterator[None]:
    stop_event = threading.Event()

    def watch_supervisors() -> None:
        while not stop_event.wait(RETRY_S):
            for handle in handles:
                with suppress(LocalFleetError):  # Retried after RETRY_S.
                    handle.ensure_supervisor()

    watcher = threading.Thread(target=watch_supervisors, name="server-watch", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stop_event.set()
        watcher.join()
