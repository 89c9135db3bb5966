"""Which queues a worker reads next, and in which order. This keeps processes free for urgent work."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

from celery.worker import state
from celery.worker.request import Request
from kombu.utils.scheduling import round_robin_cycle

from config import Settings
from store.runs.batches import Stage
from tasks.queues import BACKFILL, INTERACTIVE, MAINTENANCE, TENANT_QUEUES, add_subqueues

_PARENT_QUEUES = {
    name: queue for queue in (BACKFILL, INTERACTIVE, MAINTENANCE) for name in add_subqueues([queue])
}
_LINK_NAMES = {f"enrich.{stage}" for stage in get_args(Stage)}
"""The tasks whose only argument is their batch's id."""


@dataclass(frozen=True, slots=True)
class ProcessLimits:
    """The numbers of busy processes at which a worker stops starting chains."""

    backfill: int
    """Counts the tasks of backfills."""
    total: int
    """Counts the tasks of backfills and of interactive runs."""


def calculate_limits(pool_size: int, settings: Settings) -> ProcessLimits:
    """Only processes beyond `worker_processes` are reserved, one of them for upkeep and entry tasks."""
    reserved_count = min(settings.reserved_processes, max(0, pool_size - settings.worker_processes))
    return ProcessLimits(pool_size - reserved_count, pool_size - min(reserved_count, 1))


def list_busy_queues(requests: Iterable[Request]) -> list[str]:
    """Return one queue for each chain or other task: a link arrives just before its predecessor ends.

    Counting both would leave queues out of a blocking read, and the pool idle until that read times out.
    """
    queues = {
        repr(it.args) if it.name in _LINK_NAMES else it.id: it.delivery_info["routing_key"] for it in requests
    }
    return [name for name in queues.values() if name]


def select_queues(names: Iterable[str], busy_queues: Iterable[str], limits: ProcessLimits) -> list[str]:
    """Return the `names` to read, given the queue of each chain or other task that the worker holds.

    The later links of started chains come first, so a batch waits for a process once, not at every stage.
    """
    busy_counts = Counter(_PARENT_QUEUES.get(name) for name in busy_queues)
    excluded: set[str] = set()
    if busy_counts[BACKFILL] + busy_counts[INTERACTIVE] >= limits.total:
        excluded.update(TENANT_QUEUES[BACKFILL], TENANT_QUEUES[INTERACTIVE])
    if busy_counts[BACKFILL] >= _get_backfill_limit(limits, busy_counts[INTERACTIVE]):
        excluded.update(TENANT_QUEUES[BACKFILL])
    # Links of the worker's own chains must pass at the limit. Those of other workers' chains can exceed it.
    if busy_counts[BACKFILL] > limits.backfill:
        excluded.add(BACKFILL)
    return sorted((name for name in names if name not in excluded), key=lambda it: it not in TENANT_QUEUES)


def _get_backfill_limit(limits: ProcessLimits, interactive_count: int) -> int:
    """Backfills yield CPU time to interactive runs. They keep a third of their limit, and at least two."""
    minimum = min(limits.backfill, max(2, limits.backfill // 3))
    return max(minimum, limits.backfill - 2 * interactive_count)


class QueueOrderStrategy(round_robin_cycle):  # type: ignore[type-arg]
    """Kombu's `queue_order_strategy`: reads the selected queues round-robin."""

    limits = ProcessLimits(1, 1)
    """Set when the worker starts, because Kombu passes no options to the constructor."""

    def consume(self, n: int) -> list[str]:  # type: ignore[override]
        return select_queues(super().consume(n), list_busy_queues(state.reserved_requests), self.limits)
