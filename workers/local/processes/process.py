"""One Procfile entry: its current process, and when to start the next."""

import os
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping

from workers.local.errors import OUTPUT_TAIL_LINES
from workers.local.files import CODE_ROOT
from workers.local.processes.reaper import Reaper, kill_group

_MAX_LINE_BYTES = 65_536


class Output:
    """A pipe whose lines go to `emit` behind a prefix. The last few are kept for an error message."""

    def __init__(self, prefix: str, emit: Callable[[str], None]) -> None:
        self.read_end, self.write_end = os.pipe()
        self.last_lines: deque[str] = deque(maxlen=OUTPUT_TAIL_LINES)
        self._prefix = prefix
        self._emit = emit
        self._reader = threading.Thread(target=self._relay_lines, name="fleet-output", daemon=True)
        self._reader.start()

    def write_line(self, message: str) -> None:
        """Add a line of the supervisor's own, in order with the process's."""
        os.write(self.write_end, f"{message}\n".encode())

    def close(self) -> None:
        os.close(self.write_end)
        # Bounded, since a process that left its group could hold the pipe open for ever.
        self._reader.join(timeout=2)

    def _relay_lines(self) -> None:
        with os.fdopen(self.read_end, "rb") as pipe:
            while raw := pipe.readline(_MAX_LINE_BYTES):
                line = raw.decode(errors="replace").rstrip()
                self.last_lines.append(line)
                self._emit(f"{self._prefix}{line}\n")


# A process that exits sooner than this counts as a failed start.
MIN_UPTIME_S = 20.0
MAX_FAILED_STARTS = 3
FIRST_BACKOFF_S = 0.25
MAX_BACKOFF_S = 4.0

# Exit statuses of a process that was stopped externally.
_EXTERNAL_EXIT_STATUSES = {0, -signal.SIGKILL, -signal.SIGTERM, -signal.SIGINT}


class Process:
    def __init__(
        self, name: str, command: str, env: Mapping[str, str], output: Output, reaper: Reaper
    ) -> None:
        self.name = name
        self.output = output
        self.status: int | None = None
        self.restart_at = 0.0
        self._command = command
        self._env = env
        self._reaper = reaper
        self._child: subprocess.Popen[bytes] | None = None
        self._started_at = 0.0
        self._backoff_s = 0.0
        self._failed_starts = 0

    @property
    def pid(self) -> int | None:
        child = self._child
        return child.pid if child else None

    @property
    def is_crash_looping(self) -> bool:
        return self._failed_starts >= MAX_FAILED_STARTS

    def start(self) -> None:
        # The shell registers itself with the reaper, so a kill at any moment leaves no orphan.
        script = f'echo "+$$" >&0; exec </dev/null; exec env {self._command}'
        self._started_at = time.monotonic()
        self.output.last_lines.clear()
        self._child = subprocess.Popen(
            ["/bin/sh", "-c", script],
            stdin=self._reaper.input,
            stdout=self.output.write_end,
            stderr=self.output.write_end,
            cwd=CODE_ROOT,
            env=self._env,
            # Ctrl-C must reach the supervisor alone: it would abort a pool process in mid-call.
            start_new_session=True,
        )

    def send_signal(self, signal_number: int) -> None:
        if self._child:
            self._child.send_signal(signal_number)

    def is_running(self) -> bool:
        """If the process has exited, kill its process group and schedule the restart."""
        if self._child and (status := self._child.poll()) is not None:
            kill_group(self._child.pid)
            self._reaper.unregister_group(self._child.pid)
            self._child = None
            self.status = status
            self._schedule_restart()
        return self._child is not None

    def describe_exit(self) -> str:
        if self.status is not None and self.status < 0:
            return f"ended by signal {-self.status}"
        return f"ended with status {self.status}"

    def _schedule_restart(self) -> None:
        now = time.monotonic()
        if now - self._started_at >= MIN_UPTIME_S:
            self._backoff_s, self._failed_starts = 0.0, 0
        else:
            self._backoff_s = min(2 * self._backoff_s or FIRST_BACKOFF_S, MAX_BACKOFF_S)
            self._failed_starts = 0 if self.status in _EXTERNAL_EXIT_STATUSES else self._failed_starts + 1
        self.restart_at = now + self._backoff_s
