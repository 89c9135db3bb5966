"""The embedded Valkey."""

import signal
import subprocess
from io import FileIO
from pathlib import Path

from workers.local.files import write_private_file
from workers.local.ports import LOOPBACK
from workers.local.servers.base import ConnectionInfo, Server

# Queued events and callers' messages exist only here until a worker accepts them.
_CONFIGURATION = """\
# Rewritten at every start.
bind {host}
port {port}
requirepass {password}
maxmemory-policy noeviction
save ""
appendonly yes
# Rewrite the file early: until then it contains consumed messages, with their personal data.
auto-aof-rewrite-min-size 1mb
shutdown-on-sigterm force
"""


class Valkey(Server):
    name = "valkey"
    package = "valkey-server"
    major = 9
    url_setting = "redis_url"
    stop_signal = signal.SIGTERM

    def get_url(self) -> str:
        port, password = self.load_connection_info()
        return f"redis://:{password}@{LOOPBACK}:{port}/0"

    def launch(
        self, programs: Path, connection_info: ConnectionInfo, running: FileIO
    ) -> subprocess.Popen[bytes]:
        configuration = self.directory / "valkey.conf"
        write_private_file(configuration, _CONFIGURATION.format(host=LOOPBACK, **connection_info._asdict()))
        # Valkey ignores a snapshot from version 0.1.0 under its old name, and imports it under this one.
        if (snapshot := self.directory / "dump.rdb").exists():
            snapshot.rename(self.directory / "appendonly.aof")
        return self.spawn([programs / "valkey-server", configuration], running)
