"""The installed `enrich` command, in a process of its own."""

import os
import subprocess
import sysconfig
import time
from collections.abc import Mapping
from pathlib import Path

from benchmarks.speed.figures import require
from benchmarks.speed.tenant_client import TIMEOUT_S

ENRICH_PATH = Path(sysconfig.get_path("scripts"), "enrich")


def run_command(env: Mapping[str, str], *arguments: object) -> tuple[float, str]:
    """Return the seconds from launch to exit, and the standard output."""
    command, started = [str(ENRICH_PATH), *map(str, arguments)], time.perf_counter()
    process = subprocess.run(
        command,
        env={**os.environ, **env},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_S,
    )
    seconds = time.perf_counter() - started
    require(
        not process.returncode,
        f"enrich {arguments[0]} exited with {process.returncode}: {process.stderr[-2000:]}",
    )
    return seconds, process.stdout
