"""Keeps a Procfile's processes running, and ends them all."""

import signal
import threading
import time
from collections.abc import Callable, Mapping, Sequence

from workers.local.errors import LocalFleetError, format_output_tail
from workers.local.processes.process import Output, Process
from workers.local.processes.reaper import Reaper

RELEASE = "release"
POLL_S = 0.02
# Long enough to collect a paid call that is in flight.
GRACE_S = 60.0
_SLOW_STOP_S = 3.0


class Supervisor:
    """Runs `release` to completion and then the services, in a thread, which KeyboardInterrupt cannot
    interrupt.
    """

    def __init__(
        self,
        commands: Mapping[str, str],
        env: Mapping[str, str],
        emit: Callable[[str], None],
        leases: Sequence[int],
        grace_s: float,
    ) -> None:
        self.started = threading.Event()
        self.finished = threading.Event()
        # Plain flags, because signal handlers set them and must take no lock.
        self.stopping = False
        self.forced = False
        self.failure: LocalFleetError | None = None
        self._grace_s = grace_s
        width = max(map(len, commands), default=0)
        outputs = {name: Output(f"{name:<{width}} | ", emit) for name in commands}
        self._reaper = Reaper(grace_s, [output.read_end for output in outputs.values()], leases)
        self._processes = {
            name: Process(name, command, env, outputs[name], self._reaper)
            for name, command in commands.items()
        }

    @property
    def pids(self) -> dict[str, int]:
        return {name: pid for name, process in self._processes.items() if (pid := process.pid)}

    def start(self) -> None:
        threading.Thread(target=self._run, name="fleet-supervisor", daemon=True).start()

    def _run(self) -> None:
        failed = None
        try:
            failed = self._run_release() or self._supervise_services()
        except OSError as error:
            self.failure = LocalFleetError(f"Cannot start the fleet's processes: {error}")
        finally:
            self._stop_all()
            self._close()
            if failed:
                self.failure = _build_process_error(failed)
            self.finished.set()

    def _run_release(self) -> Process | None:
        """Return the release process if it fails."""
        release = self._processes.get(RELEASE)
        if not release:
            return None
        release.start()
        while release.is_running() and not self.stopping:
            time.sleep(POLL_S)
        return release if release.status else None

    def _supervise_services(self) -> Process | None:
        """Return when a stop is requested, or with a process that keeps failing."""
        services = [process for name, process in self._processes.items() if name != RELEASE]
        while not self.stopping:
            for process in services:
                if process.pid and not process.is_running():
                    if process.is_crash_looping:
                        return process
                    process.output.write_line(f"{process.describe_exit()}; restarting")
                if not process.pid and time.monotonic() >= process.restart_at:
                    process.start()
            self.started.set()
            time.sleep(POLL_S)
        return None

    def _stop_all(self) -> None:
        for process in self._processes.values():
            process.send_signal(signal.SIGTERM)
        for process in self._wait_for_exits(min(_SLOW_STOP_S, self._grace_s)):
            process.output.write_line(
                f"finishing its work, for up to {self._grace_s:.0f} s (Ctrl-C ends it now)"
            )
        for process in self._wait_for_exits(self._grace_s - _SLOW_STOP_S):
            process.send_signal(signal.SIGKILL)
        while self._list_running():
            time.sleep(POLL_S)

    def _wait_for_exits(self, seconds: float) -> list[Process]:
        deadline = time.monotonic() + seconds
        while (running := self._list_running()) and not self.forced and time.monotonic() < deadline:
            time.sleep(POLL_S)
        return running

    def _list_running(self) -> list[Process]:
        return [process for process in self._processes.values() if process.is_running()]

    def _close(self) -> None:
        self._reaper.close()
        for process in self._processes.values():
            process.output.close()


def _build_process_error(process: Process) -> LocalFleetError:
    description = "failed" if process.name == RELEASE else "keeps failing at start"
    return LocalFleetError(
        f"The {process.name} process {description} "
        f"({process.describe_exit()}):{format_output_tail(process.output.last_lines)}"
    )
