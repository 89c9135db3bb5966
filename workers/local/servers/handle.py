"""One process's handle on an embedded server, which it starts or joins."""

import subprocess
import sys
import threading
import time
from contextlib import suppress
from io import FileIO

from workers.local.errors import LocalFleetError, format_output_tail, wrap_os_errors
from workers.local.files import (
    CODE_ROOT,
    acquire_lock,
    can_lock,
    make_private_directory,
    open_private_file,
    try_lock,
)
from workers.local.servers.base import Server
from workers.local.servers.binaries import ensure_installed
from workers.local.servers.server_supervisor import POLL_S

# Long enough for Postgres to replay a full write-ahead log after a crash.
START_TIMEOUT_S = 300.0
MAX_LOG_BYTES = 5_000_000


class ServerHandle:
    """The server runs while any process holds a handle, or has inherited its `fileno`."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self._failure = f"Cannot start {server.name} in {server.directory}"
        self._supervisor: subprocess.Popen[bytes] | None = None
        self._log_start = 0
        with wrap_os_errors(self._failure):
            make_private_directory(server.home)
            make_private_directory(server.directory)
            self._programs = ensure_installed(server.package, server.major)
            server.install_extensions(self._programs)
            self._lock = acquire_lock(server.users_lock, shared=True)

    def fileno(self) -> int:
        return self._lock.fileno()

    def ensure_supervisor(self) -> None:
        with wrap_os_errors(self._failure):
            if supervisor_lock := try_lock(self.server.supervisor_lock):
                with supervisor_lock:
                    self._start_supervisor(supervisor_lock)

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_TIMEOUT_S
        while self.server.get_pid() is None:
            if self._supervisor and self._supervisor.poll() is not None:
                raise LocalFleetError(f"{self._failure}:{self._read_log_tail()}")
            if time.monotonic() > deadline:
                raise LocalFleetError(
                    f"{self._failure} within {START_TIMEOUT_S:.0f} s:{self._read_log_tail()}"
                )
            if not self._supervisor:
                self.ensure_supervisor()
            time.sleep(POLL_S)

    def close(self) -> None:
        """Release the handle.

        The last user waits for the server to stop, so its directory can then be deleted.
        """
        self._lock.close()
        with suppress(FileNotFoundError):
            while not can_lock(self.server.supervisor_lock, shared=True):
                if self._has_other_users():
                    return
                time.sleep(POLL_S)
        if self._supervisor:
            self._supervisor.wait()

    def _has_other_users(self) -> bool:
        # Users hold the lock shared; a stopping supervisor holds it exclusively.
        return not can_lock(self.server.users_lock) and can_lock(self.server.users_lock, shared=True)

    def _start_supervisor(self, supervisor_lock: FileIO) -> None:
        server = self.server
        if notice := server.get_first_start_notice():
            print(notice, file=sys.stderr)
        if server.log.exists() and server.log.stat().st_size > MAX_LOG_BYTES:
            server.log.replace(server.log.with_suffix(".old"))
        with open_private_file(server.log, "a") as log:
            self._log_start = log.tell()
            self._supervisor = subprocess.Popen(
                [
                    sys.executable,
                    "-m",
                    "workers.local.servers.server_supervisor",
                    server.name,
                    server.home,
                    self._programs,
                ],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=CODE_ROOT,
                pass_fds=[supervisor_lock.fileno()],
                start_new_session=True,
            )
        # The supervisor may outlive this handle, and must be reaped.
        threading.Thread(target=self._supervisor.wait, name="keeper-wait", daemon=True).start()

    def _read_log_tail(self) -> str:
        return format_output_tail(
            self.server.log.read_bytes()[self._log_start :].decode(errors="replace").splitlines()
        )
