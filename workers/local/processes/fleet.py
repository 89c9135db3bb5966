"""The whole fleet on this machine, for the length of a `with` block."""

import signal
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from honcho.environ import parse_procfile  # type: ignore[import-untyped]

from config.settings import Settings
from workers.local.errors import LocalFleetError, wrap_os_errors
from workers.local.files import CODE_ROOT, make_private_directory, open_private_file
from workers.local.processes.environment import build_fleet_environment
from workers.local.processes.fleet_locator import publish_fleet_urls
from workers.local.processes.supervisor import GRACE_S, POLL_S, Supervisor
from workers.local.servers.lifecycle import open_server_handles
from workers.local.signals import DUPLICATE_SIGNAL_WINDOW_S

PROCFILE = CODE_ROOT / "Procfile"


class Fleet:
    """A running fleet. `settings` has the URLs of its servers."""

    def __init__(self, settings: Settings, supervisor: Supervisor) -> None:
        self.settings = settings
        self._supervisor = supervisor
        self._signals = ExitStack()
        self._stop_requested_at = 0.0

    @property
    def pids(self) -> dict[str, int]:
        """The processes that run at this moment, by name."""
        return self._supervisor.pids

    def raise_if_failed(self) -> None:
        """Raise if the fleet has stopped itself. Call it while waiting for the fleet to do something."""
        if self._supervisor.failure:
            raise self._supervisor.failure

    def wait(self) -> None:
        """Block until SIGTERM, SIGINT or SIGHUP. Raise if the fleet stops itself first."""
        self._install_signal_handlers()
        while not self._supervisor.stopping and not self._supervisor.finished.is_set():
            time.sleep(POLL_S)
        self.raise_if_failed()

    def _stop(self) -> None:
        with self._signals:
            self._install_signal_handlers()
            self._request_stop()
            self._supervisor.finished.wait()

    def _request_stop(self) -> None:
        if not self._supervisor.stopping:
            self._stop_requested_at = time.monotonic()
            self._supervisor.stopping = True

    def _handle_signal(self, number: int, _frame: object) -> None:
        self._request_stop()
        if number == signal.SIGINT and time.monotonic() - self._stop_requested_at > DUPLICATE_SIGNAL_WINDOW_S:
            self._supervisor.forced = True

    def _install_signal_handlers(self) -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        for number in (signal.SIGTERM, signal.SIGINT, *([] if under_nohup else [signal.SIGHUP])):
            self._signals.callback(signal.signal, number, signal.signal(number, self._handle_signal))


@contextmanager
def open_fleet(
    settings: Settings,
    *,
    only: Collection[str] | None = None,
    env: Mapping[str, str] = {},
    log: Path | None = None,
    procfile: Path = PROCFILE,
    grace_s: float = GRACE_S,
) -> Iterator[Fleet]:
    """Run the Procfile's processes, or `only` those named, on the settings' servers or embedded ones.

    The block is entered once `release` has succeeded and the others are launched, which is before they
    are ready. Leaving it gives them `grace_s` to finish their work; Ctrl-C meanwhile ends them at once.
    """
    commands = read_procfile(procfile, only)
    with open_server_handles(settings) as (resolved, leases), _open_log_writer(log) as emit:
        lease_files = [lease.fileno() for lease in leases]
        supervisor = Supervisor(commands, build_fleet_environment(resolved, env), emit, lease_files, grace_s)
        fleet = Fleet(resolved, supervisor)
        supervisor.start()
        try:
            while not supervisor.started.wait(POLL_S):
                fleet.raise_if_failed()
            with publish_fleet_urls(resolved, commands):
                yield fleet
        finally:
            fleet._stop()
        fleet.raise_if_failed()


def read_procfile(path: Path = PROCFILE, only: Collection[str] | None = None) -> dict[str, str]:
    with wrap_os_errors("Cannot read the Procfile"):
        commands: dict[str, str] = parse_procfile(path.read_text()).processes
    if unknown := sorted(set(only or ()) - set(commands)):
        raise LocalFleetError(f"No process is named {', '.join(unknown)}. There are: {', '.join(commands)}.")
    return {name: command for name, command in commands.items() if only is None or name in only}


@contextmanager
def _open_log_writer(log: Path | None) -> Iterator[Callable[[str], None]]:
    """Yield a thread-safe writer.

    It drops output on error, because a closed terminal must not block workers.
    """
    write_lock = threading.Lock()
    file = None
    if log:
        with wrap_os_errors("Cannot open the fleet's log"):
            make_private_directory(log.parent)
            file = open_private_file(log, "a")

    def emit(text: str) -> None:
        with write_lock, suppress(OSError, ValueError):
            if file:
                file.write(text.encode())
            else:
                print(text, end="", flush=True)

    with file or nullcontext():
        yield emit
