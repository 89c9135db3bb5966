"""The process that stops a fleet whose supervisor was killed.

Its input lists process groups, `+ID` as one starts and `-ID` once it is gone, and ends when the
supervisor does. It inherits the leases, so the servers last until the workers have drained.
"""

import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

from workers.local.files import CODE_ROOT


class Reaper:
    """The supervisor's side."""

    def __init__(self, grace_s: float, outputs: Sequence[int], leases: Sequence[int]) -> None:
        # The read end stays open here too, so that writing works even if the reaper is killed.
        self._read_end, self.input = os.pipe()
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__, str(grace_s), *map(str, outputs)],
            stdin=self._read_end,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=CODE_ROOT,
            pass_fds=[*outputs, *leases],
            start_new_session=True,
        )

    def unregister_group(self, leader: int) -> None:
        os.write(self.input, f"-{leader}\n".encode())

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._read_end)
        os.close(self.input)


def kill_group(leader: int) -> None:
    # macOS refuses to signal a group of zombies.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def _send_signal(pid: int, signal_number: int) -> bool:
    try:
        os.kill(pid, signal_number)
    except ProcessLookupError:
        return False
    return True


def main(grace_s: float, outputs: set[int]) -> None:
    leaders: set[int] = set()
    for line in sys.stdin:
        (leaders.add if line.startswith("+") else leaders.discard)(int(line[1:]))
    for leader in leaders:
        _send_signal(leader, signal.SIGTERM)
    # Output is drained so that no writer blocks. EOF also signals an exit that no init process has reaped.
    poller = select.poll()
    for output in outputs:
        poller.register(output, select.POLLIN)
    deadline = time.monotonic() + grace_s
    while outputs and any(_send_signal(leader, 0) for leader in leaders) and time.monotonic() < deadline:
        for output, _ in poller.poll(50):
            if not os.read(output, 65_536):
                poller.unregister(output)
                outputs.remove(output)
    for leader in leaders:
        kill_group(leader)


if __name__ == "__main__":
    main(float(sys.argv[1]), set(map(int, sys.argv[2:])))
