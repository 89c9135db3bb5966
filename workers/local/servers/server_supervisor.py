"""The process that runs one embedded server for as long as the server has users.

It has a session of its own, and learns from a lock that the last user is gone, however that user
ended. Its output is the server's log.
"""

import fcntl
import os
import secrets
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from io import FileIO
from pathlib import Path

from workers.local.errors import LocalFleetError
from workers.local.files import acquire_lock, open_private_file, try_lock, write_private_file
from workers.local.ports import find_free_port, is_port_free
from workers.local.servers.base import ConnectionInfo, Server
from workers.local.servers.postgres import Postgres
from workers.local.servers.valkey import Valkey

SERVERS: dict[str, type[Server]] = {kind.name: kind for kind in (Postgres, Valkey)}

POLL_S = 0.02
RETRY_S = 1.0
# Postgres writes a checkpoint as it stops. Killed sooner, it recovers at the next start.
STOP_GRACE_S = 60.0

_READY_LINE = b"ready to accept connections"


class _NoUsersLeft(Exception):
    """The last user has left."""


class ServerSupervisor:
    def __init__(self, server: Server, programs: Path) -> None:
        self._server = server
        self._programs = programs
        self._has_served = False
        # Opened once, because the directory may be deleted while the server runs.
        self._users = open_private_file(server.users_lock, "a")

    def run(self) -> None:
        connection_info = self._choose_connection_info()
        with suppress(_NoUsersLeft):
            while True:
                try:
                    self._serve(connection_info)
                except (LocalFleetError, OSError) as error:
                    if not self._has_served:
                        raise
                    print(error, flush=True)
                    self._sleep_while_used(RETRY_S)

    def _choose_connection_info(self) -> ConnectionInfo:
        """Reuse the previous port and password, so that URLs stay valid, unless the port is now in use."""
        try:
            connection_info = self._server.load_connection_info()
        except FileNotFoundError, ValueError:
            self._server.access_file.unlink(missing_ok=True)
            return ConnectionInfo(find_free_port(), secrets.token_hex(24))
        self._wait_for_earlier_processes().close()
        return (
            connection_info
            if is_port_free(connection_info.port)
            else connection_info._replace(port=find_free_port())
        )

    def _serve(self, connection_info: ConnectionInfo) -> None:
        """Run the server until it dies."""
        with ExitStack() as stack:
            log = stack.enter_context(self._server.log.open("rb"))
            log.seek(0, os.SEEK_END)
            with self._wait_for_earlier_processes() as running:
                process = self._server.launch(self._programs, connection_info, running)
            stack.callback(self._stop, process)
            self._server.save_connection_info(connection_info)
            output = b""
            while _READY_LINE not in (output := output + log.read().lower()):
                if process.poll() is not None:
                    raise LocalFleetError(f"{self._server.name} ended with status {process.returncode}")
                self._sleep_while_used(POLL_S)
            write_private_file(self._server.pid_file, str(process.pid))
            stack.enter_context(acquire_lock(self._server.ready_lock))
            self._has_served = True
            while process.poll() is None:
                self._sleep_while_used(POLL_S)

    def _wait_for_earlier_processes(self) -> FileIO:
        """The children of a killed server take a moment to notice, and may write until they do."""
        while not (running := try_lock(self._server.running_lock)):
            self._sleep_while_used(POLL_S)
        return running

    def _sleep_while_used(self, seconds: float) -> None:
        try:
            # The lock is kept once acquired, so that a new user waits for the stop and then starts a new
            # server.
            fcntl.flock(self._users, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(seconds)
        else:
            raise _NoUsersLeft

    def _stop(self, process: subprocess.Popen[bytes]) -> None:
        process.send_signal(self._server.stop_signal)
        try:
            process.wait(STOP_GRACE_S)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def main(name: str, home: str, programs: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        ServerSupervisor(SERVERS[name](Path(home)), Path(programs)).run()
    except (LocalFleetError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
