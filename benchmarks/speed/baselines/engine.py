"""What the tuner needs of a baseline, and what the two durable ones share."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import psycopg

from benchmarks.speed.figures import require
from enrich.contract import CompanyItem
from workers.local.files import CODE_ROOT

_POLL_S = 0.2
"""Counting more often would take CPU from the baseline."""
_TIMEOUT_S = 300


@dataclass(frozen=True)
class Pass:
    """One timed pass over a list."""

    seconds: float
    micros: int
    results: int

    @property
    def rate(self) -> float:
        return self.results / self.seconds


Setting = Mapping[str, Any]
Runner = Callable[[Sequence[CompanyItem]], Pass]


@dataclass(frozen=True)
class Engine:
    name: str
    start: Callable[[Mapping[str, str], Setting], AbstractContextManager[Runner]]
    trial_records: int
    """The length of the list on which its settings are compared."""
    likely: Callable[[float], Sequence[Setting]]
    """The settings that are always tried, for a vendor latency."""
    grid: Callable[[float], Sequence[Setting]]
    """The other settings to try. With latency, those with a low concurrency are omitted."""
    is_durable: bool = True


def print_ready(**_: object) -> None:
    print("ready", flush=True)


@contextmanager
def start_workers(
    arguments: Sequence[str], count: int, env: Mapping[str, str]
) -> Iterator[Callable[[], None]]:
    """Python processes that have called `print_ready`, and a check that raises once one of them has ended."""
    command = [sys.executable, "-W", "ignore", *arguments]
    with ExitStack() as stack:
        children = []
        for _ in range(count):
            child = subprocess.Popen(
                command, env={**os.environ, **env}, cwd=CODE_ROOT, stdout=subprocess.PIPE, process_group=0
            )
            children.append(stack.enter_context(child))
            stack.callback(_kill_group, child.pid)
        for child in children:
            require(child.stdout and b"ready\n" in child.stdout, "a baseline's worker did not start")
        yield lambda: require(all(it.poll() is None for it in children), "a baseline's worker has ended")


def _kill_group(leader: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


def time_pass(
    url: str,
    enqueue: Callable[[Sequence[CompanyItem]], None],
    check: Callable[[], None],
    items: Sequence[CompanyItem],
) -> Pass:
    """From the first enqueue to the last stored result."""
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("TRUNCATE baseline_calls, baseline_results")
        started = time.perf_counter()
        enqueue(items)
        while (done := next(connection.execute("SELECT count(*) FROM baseline_results"))[0]) < len(items):
            check()
            require(time.perf_counter() - started < _TIMEOUT_S, f"a baseline stalled at {done} records")
            time.sleep(_POLL_S)
        seconds = time.perf_counter() - started
        (micros,) = next(connection.execute("SELECT sum(cost) FROM baseline_calls WHERE state = 'settled'"))
    return Pass(seconds, int(micros), done)
