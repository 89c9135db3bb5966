"""Watching real processes in tests."""

import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil


def list_process_tree(pid):
    """A process and all its descendants."""
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def list_running(processes):
    alive = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive


@contextmanager
def start_python(source, *arguments, **options):
    """Run Python source in a process group of its own, as a shell would, with its output piped."""
    command = [sys.executable, "-u", "-c", source, *map(str, arguments)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, start_new_session=True, **options
    ) as program:
        try:
            yield program
        finally:
            program.kill()
