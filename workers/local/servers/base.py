"""What the embedded servers share: a private directory, its locks, a port and a password."""

import json
import os
import signal
import subprocess
from abc import ABC, abstractmethod
from io import FileIO
from pathlib import Path
from typing import ClassVar, NamedTuple

from workers.local.errors import LocalFleetError
from workers.local.files import can_lock, write_private_file
from workers.local.process_controls import drop_privileges, set_parent_death_signal


class ConnectionInfo(NamedTuple):
    port: int
    password: str


class Server(ABC):
    """One home's server. Its supervisor runs it; its users only read its state."""

    name: ClassVar[str]
    package: ClassVar[str]
    major: ClassVar[int]
    url_setting: ClassVar[str]
    stop_signal: ClassVar[signal.Signals]
    refuses_root: ClassVar[bool] = False

    def __init__(self, home: Path) -> None:
        self.home = home
        self.directory = home / self.name
        self.log = self.directory / "server.log"
        self.access_file = self.directory / "access.json"
        self.pid_file = self.directory / "server.pid"
        self.users_lock = self.directory / "users.lock"  # Shared by all who use the server.
        self.supervisor_lock = self.directory / "keeper.lock"  # Held by the supervisor.
        self.running_lock = self.directory / "running.lock"  # Inherited by every process of the server.
        self.ready_lock = (
            self.directory / "ready.lock"
        )  # Held by the supervisor while the server accepts connections.

    @abstractmethod
    def get_url(self) -> str: ...

    @abstractmethod
    def launch(
        self, programs: Path, connection_info: ConnectionInfo, running: FileIO
    ) -> subprocess.Popen[bytes]:
        """Start the server, initializing its data if there is none. No earlier process of it is running."""

    def install_extensions(self, programs: Path) -> None:
        """Add what the server's package lacks. It also runs while the server is up."""
        return

    def get_first_start_notice(self) -> str | None:
        return None

    def get_pid(self) -> int | None:
        """Return the main process's id while it accepts connections."""
        return None if can_lock(self.ready_lock, shared=True) else int(self.pid_file.read_text())

    def load_connection_info(self) -> ConnectionInfo:
        return ConnectionInfo(**json.loads(self.access_file.read_text()))

    def save_connection_info(self, connection_info: ConnectionInfo) -> None:
        write_private_file(self.access_file, json.dumps(connection_info._asdict()))

    def spawn(self, command: list[str | Path], running: FileIO) -> subprocess.Popen[bytes]:
        """Start one of the server's programs, which sees none of the user's environment."""
        drops_root = self.refuses_root and os.geteuid() == 0

        def prepare_child() -> None:
            if drops_root:
                drop_privileges()
            set_parent_death_signal(self.stop_signal)

        try:
            return subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                cwd=self.directory,
                env={"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"},
                pass_fds=[running.fileno()],
                preexec_fn=prepare_child,
                umask=0o077,
            )
        except subprocess.SubprocessError as error:
            raise self.build_root_error() from error

    def build_root_error(self) -> LocalFleetError:
        return LocalFleetError(
            f"{self.name} refuses to run as root, and this system does not let it change user. "
            f"Run as a normal user, or set ENRICH_{self.url_setting.upper()}."
        )
