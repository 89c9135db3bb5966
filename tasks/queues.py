"""The queue names."""

from collections.abc import Iterable

from kombu.exceptions import OperationalError
from redis import RedisError

from enrich.rules.runs.scheduling import TENANT_QUEUE_COUNT

ENTRY = "enrich"
INTERACTIVE = "enrich.interactive"
BACKFILL = "enrich.backfill"
MAINTENANCE = "enrich.upkeep"
ALL = (ENTRY, INTERACTIVE, BACKFILL, MAINTENANCE)
"""The queues that a worker's command names. It also consumes their subqueues."""

TENANT_QUEUES = {
    queue: [f"{queue}.{index}" for index in range(TENANT_QUEUE_COUNT)] for queue in (INTERACTIVE, BACKFILL)
}
"""Where chains wait to start. Each tenant with open runs uses one, and workers read them round-robin."""

PERIODIC_QUEUES = {f"enrich.{name}": f"{MAINTENANCE}.{name}" for name in ("sweep", "tick", "tally", "prune")}
"""By task name. Each holds at most one message: beat replaces the one that is still waiting."""

BROKER_ERRORS = (OperationalError, RedisError)

RESULT_TTL_S = 86_400
"""How long Redis keeps the result of a caller's task."""


def add_subqueues(names: Iterable[str]) -> list[str]:
    subqueues = TENANT_QUEUES | {MAINTENANCE: list(PERIODIC_QUEUES.values())}
    return [each for name in names for each in (name, *subqueues.get(name, ()))]
