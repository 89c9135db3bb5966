"""Start a sandbox: in this process, or in a child for the length of a `with` block."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from providers.sandbox.control import SandboxControl, SandboxError
from providers.sandbox.options import Behaviour, Fault, SandboxOptions

__all__ = ["Behaviour", "Fault", "SandboxOptions", "running_sandbox", "serve"]


def serve(options: SandboxOptions, port: int, on_ready: Callable[[SandboxControl], None]) -> None:
    """Serve on loopback until Ctrl-C or SIGTERM. Port 0 takes a free one; a port in use raises `OSError`.

    `on_ready` runs on the server's own loop: it may read `url` and `environment()`, but send no command.
    """
    from providers.sandbox.app import (
        run_server,  # A parent that only starts a child need not load the server.
    )

    def notify_ready(url: str) -> None:
        with SandboxControl(url) as control:
            on_ready(control)

    run_server(options, port, notify_ready)


@contextmanager
def running_sandbox(options: SandboxOptions | None = None) -> Iterator[SandboxControl]:
    """The child ends with the block, and by itself if this process is killed."""
    arguments = [str(os.getpid()), (options or SandboxOptions()).model_dump_json()]
    # A separate session keeps the sandbox serving after Ctrl-C while the fleet shuts down.
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "providers.sandbox", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as child:
        try:
            url = child.stdout.readline().strip() if child.stdout else ""
            if not url:
                raise SandboxError(f"the sandbox exited with status {child.wait()} before it was ready")
            with SandboxControl(url) as control:
                yield control
        finally:
            child.kill()  # It has no state that needs a graceful shutdown.
