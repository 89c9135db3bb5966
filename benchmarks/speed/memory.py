"""The fleet's Redis connections, and its memory as summed PSS, which counts a shared page once."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil
from celery.worker.autoscale import AUTOSCALE_KEEPALIVE

from benchmarks.speed.environment import BenchmarkEnvironment
from benchmarks.speed.figures import Figure, Target
from benchmarks.speed.throughput import ITEM_COUNT
from config import Settings
from workers.local.processes.fleet import Fleet
from workers.local.servers.lifecycle import get_server_pid

_WORKERS = ("worker",)
_SAMPLE_INTERVAL_S = 1
_IDLE_WAIT_S = 2 * AUTOSCALE_KEEPALIVE + 5
"""A worker shrinks its pool at the end of the first whole period without work."""


@dataclass
class Peak:
    workers: int = 0
    fleet: int = 0
    """Every process of the Procfile, Postgres, Valkey and their supervisors."""


def measure_footprint(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    """Measure a new fleet during an uncached run at 200 ms, and again once it is idle."""
    deployment = benchmark.start_fleet()
    tenant, items = (
        benchmark.create_tenant(deployment),
        benchmark.build_company_items(benchmark.options.scale_size(ITEM_COUNT, 200)),
    )
    assert deployment.fleet is not None

    def build_connection_figure(work: str) -> Figure:
        connection_count = len(deployment.runtime.redis.client_list()) - 1  # Without this process's own.
        return Figure(f"Redis connections, {work}", connection_count, "connections", Target("at most", 20))

    benchmark.reset_vendors(0.2)
    with watch_memory(deployment.fleet, benchmark.servers) as peak:
        tenant.enrich(items)
    yield _build_memory_figure(f"at its peak during {len(items):,} items", peak, 800)
    yield build_connection_figure("at the end of that run")
    time.sleep(_IDLE_WAIT_S)
    with watch_memory(deployment.fleet, benchmark.servers) as idle:
        time.sleep(_SAMPLE_INTERVAL_S)
    yield _build_memory_figure("idle", idle, 500)
    yield build_connection_figure("idle")


def _build_memory_figure(work: str, peak: Peak, target_mb: int) -> Figure:
    note = f"the worker and its pool have {peak.workers / 1e6:.0f} MB"
    return Figure(
        f"The whole fleet's memory, {work}", peak.fleet / 1e6, "MB", Target("at most", target_mb), note
    )


@contextmanager
def watch_memory(fleet: Fleet, servers: Settings) -> Iterator[Peak]:
    peak, done = Peak(), threading.Event()
    supervisor_pids = {
        psutil.Process(get_server_pid(servers, name)).ppid() for name in ("postgres", "valkey")
    }

    def take_sample() -> None:
        pids = fleet.pids
        workers = _sum_pss(pid for name, pid in pids.items() if name in _WORKERS)
        others = _sum_pss([*supervisor_pids, *(pid for name, pid in pids.items() if name not in _WORKERS)])
        peak.workers, peak.fleet = max(peak.workers, workers), max(peak.fleet, workers + others)

    def sample_until_done() -> None:
        while not done.wait(_SAMPLE_INTERVAL_S):
            take_sample()

    watcher = threading.Thread(target=sample_until_done)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()
    take_sample()


def _sum_pss(roots: Iterable[int]) -> int:
    total = 0
    for root in map(psutil.Process, roots):
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += process.memory_full_info().pss
    return total
