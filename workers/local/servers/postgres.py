"""The embedded Postgres."""

import os
import shutil
import signal
import subprocess
from io import FileIO
from pathlib import Path

from workers.local.errors import LocalFleetError
from workers.local.files import write_private_file
from workers.local.ports import LOOPBACK, is_port_free
from workers.local.process_controls import get_nobody_account
from workers.local.servers.base import ConnectionInfo, Server
from workers.local.servers.pgvector import install_pgvector

# Written to the data directory at every start. ALTER SYSTEM's postgresql.auto.conf overrides it.
_CONFIGURATION = f"""\
# Rewritten at every start. Put your own settings in postgresql.auto.conf.
listen_addresses = '{LOOPBACK}'
unix_socket_directories = ''  # A socket's path is limited to about 100 bytes.
max_connections = 300
shared_buffers = 64MB  # The system's cache holds the rest, and gives it back when memory is short.
work_mem = 16MB
maintenance_work_mem = 128MB
max_wal_size = 2GB
checkpoint_timeout = 15min
random_page_cost = 1.1
jit = off
timezone = 'UTC'
client_connection_check_interval = 1s  # A query ends with its client, or with the server.
log_checkpoints = off
log_min_error_statement = panic  # Statements and error details hold personal data.
log_error_verbosity = terse
"""

_INITDB_OPTIONS = (
    "--username=postgres",
    "--encoding=UTF8",
    "--locale=C",
    "--locale-provider=builtin",
    "--builtin-locale=C.UTF-8",
    "--auth-local=reject",
    "--auth-host=scram-sha-256",
    "--no-instructions",
)

# As on a managed Postgres, the URL is no superuser's: it cannot read files or run programs.
_CREATE_DATABASE = """\
CREATE ROLE enrich LOGIN CREATEDB CREATEROLE IN ROLE pg_monitor, pg_signal_backend, pg_checkpoint
CREATE DATABASE enrich OWNER enrich
"""


class Postgres(Server):
    name = "postgres"
    package = "postgresql"
    major = 18
    url_setting = "database_url"
    stop_signal = signal.SIGINT  # "Fast" shutdown; SIGTERM would wait for every client to leave.
    refuses_root = True

    @property
    def data_directory(self) -> Path:
        return self.directory / "data"

    def get_url(self) -> str:
        port, password = self.load_connection_info()
        return f"postgresql://enrich:{password}@{LOOPBACK}:{port}/enrich"

    def get_first_start_notice(self) -> str | None:
        return None if self.data_directory.exists() else f"Making a new database in {self.directory}."

    def install_extensions(self, programs: Path) -> None:
        install_pgvector(programs.parent, self.major)

    def launch(self, programs: Path, access: ConnectionInfo, running: FileIO) -> subprocess.Popen[bytes]:
        set_password = f"ALTER ROLE enrich PASSWORD '{access.password}'\n"
        if not self.data_directory.exists():
            self._create_cluster(programs, _CREATE_DATABASE + set_password, running)
        self._remove_stale_pid_file()
        write_private_file(self.data_directory / "postgresql.conf", _CONFIGURATION)
        self._chown_to_nobody(self.data_directory / "postgresql.conf")
        self._chown_to_nobody(self.data_directory)
        if not self.access_file.exists():
            self._run_sql(programs, self.data_directory, set_password, running)
        return self.spawn([programs / "postgres", "-D", self.data_directory, "-p", str(access.port)], running)

    def _create_cluster(self, programs: Path, sql: str, running: FileIO) -> None:
        """Build the data directory under another name, so that an interrupted start leaves no partial one."""
        temporary_directory = self.directory / "data.new"
        shutil.rmtree(temporary_directory, ignore_errors=True)
        temporary_directory.mkdir(mode=0o700)
        self._chown_to_nobody(temporary_directory)
        self._run_program([programs / "initdb", "-D", temporary_directory, *_INITDB_OPTIONS], "", running)
        self._run_sql(programs, temporary_directory, sql, running)
        temporary_directory.rename(self.data_directory)

    def _run_sql(self, programs: Path, data: Path, sql: str, running: FileIO) -> None:
        options = ["--exit_on_error=on", "--log_min_error_statement=panic", "--log_checkpoints=off"]
        self._run_program([programs / "postgres", "--single", "-D", data, *options, "postgres"], sql, running)

    def _run_program(self, command: list[str | Path], stdin: str, running: FileIO) -> None:
        with self.spawn(command, running) as process:
            process.communicate(stdin.encode())
        if process.returncode:
            raise LocalFleetError(f"{command[0]} ended with status {process.returncode}")

    def _remove_stale_pid_file(self) -> None:
        """After a reboot its pid may be another program's, and Postgres would refuse to start.

        If its port is in use, a server may have been started manually, so the file is kept for Postgres to
        check.
        """
        pid_file = self.data_directory / "postmaster.pid"
        if pid_file.exists():
            port = "".join(pid_file.read_text(errors="replace").splitlines()[3:4])
            if not port.isdecimal() or is_port_free(int(port)):
                pid_file.unlink()

    def _chown_to_nobody(self, path: Path) -> None:
        """Change the owner of root's files to the user that Postgres runs as."""
        if os.geteuid() != 0 or path.stat().st_uid != 0:
            return
        try:
            account = get_nobody_account()
            for each in [*path.rglob("*"), path]:
                os.chown(each, account.pw_uid, account.pw_gid, follow_symlinks=False)
        except (KeyError, OSError) as error:
            raise self.build_root_error() from error
