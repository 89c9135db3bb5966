"""The fleet's metrics. They come from Postgres and Redis, so every web process gives the same."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from kombu.transport.redis import PRIORITY_STEPS, Channel
from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from redis import Redis, RedisError
from sqlalchemy import Connection

from enrich.events import QUEUE as EVENTS_QUEUE
from enrich.money import MICROS_PER_DOLLAR
from providers.registry import SOURCES
from store.billing import ledger, source_health, unknown_calls
from store.billing.ledger import CallCount
from store.redis import sweep_status, worker_registry
from store.runs import backlog
from tasks import queues
from tasks.runtime import Runtime

_LATENCY_LOG2 = range(-4, 13)
"""From 62 ms, for a lookup, to over an hour, for a vendor's job."""


class FleetMetrics(Collector):
    """No label names a tenant, a run or an entity."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def collect(self) -> list[Metric]:
        metrics = self._runtime.db.transact(_collect_from_postgres)
        try:
            from_redis = list(_collect_from_redis(self._runtime))
        except RedisError:
            from_redis = []
        redis_up = GaugeMetricFamily("enrich_redis_up", "Whether Redis answered.", int(bool(from_redis)))
        return [*metrics, *from_redis, redis_up]


def get_queue_depth(redis: Redis, queue: str) -> int:
    """Count the messages of `queue`, its subqueues, and Kombu's list for each priority that a caller set."""
    priority_lists = [f"{queue}{Channel.sep}{step}" for step in PRIORITY_STEPS if step]
    return sum(redis.llen(key) for key in (*queues.add_subqueues([queue]), *priority_lists))


def _build_gauge(name: str, description: str, label: str, values: Mapping[str, float]) -> Metric:
    metric = GaugeMetricFamily(f"enrich_{name}", description, labels=[label])
    for key, value in values.items():
        metric.add_metric([key], value)
    return metric


def _collect_from_postgres(connection: Connection) -> list[Metric]:
    due, unknown = backlog.get_oldest_due_ages_s(connection), unknown_calls.count_blocking_calls(connection)
    return [
        GaugeMetricFamily(
            "enrich_open_runs", "Runs that have not ended.", backlog.count_open_runs(connection)
        ),
        _build_gauge("oldest_due_seconds", "How long the oldest due work has waited.", "kind", due),
        _build_gauge(
            "unknown_calls",
            "Calls of unknown outcome that keep their lookup from being sent again.",
            "source",
            dict.fromkeys(SOURCES, 0) | unknown,
        ),
        *_build_call_metrics(ledger.get_call_counts(connection)),
        *_build_hit_rate_metrics(connection),
    ]


def _build_hit_rate_metrics(connection: Connection) -> list[Metric]:
    by_source = source_health.load_source_health(connection)
    rates = {source: health.recent.rate for source, health in by_source.items()}
    collapsed = dict.fromkeys(SOURCES, 0) | {source: int(it.is_collapsed) for source, it in by_source.items()}
    return [
        _build_gauge("hit_rate", "The share of recent lookups that found something.", "source", rates),
        _build_gauge(
            "hit_rate_collapsed", "Whether the hit rate is far below its baseline.", "source", collapsed
        ),
    ]


def _build_call_metrics(counts: Sequence[CallCount]) -> list[Metric]:
    calls = CounterMetricFamily("enrich_calls", "Paid lookups, by outcome.", labels=["source", "outcome"])
    spend = CounterMetricFamily("enrich_spend_usd", "What vendors have billed.", labels=["source"])
    latency = HistogramMetricFamily(
        "enrich_call_latency_seconds", "From sending a lookup to its result.", labels=["source"]
    )
    uncertain = {}
    for source in sorted({*SOURCES, *(count.source for count in counts)}):
        own = [count for count in counts if count.source == source]
        for outcome in sorted({count.outcome for count in own}):
            calls.add_metric([source, outcome], sum(it.calls for it in own if it.outcome == outcome))
        spend.add_metric([source], sum(count.billed for count in own) / MICROS_PER_DOLLAR)
        uncertain[source] = sum(count.uncertain for count in own) / MICROS_PER_DOLLAR
        # Rounded, because a sum of floats in another order could make the counter fall.
        latency.add_metric([source], _build_buckets(own), round(sum(count.latency_s for count in own), 3))
    return [
        calls,
        spend,
        latency,
        _build_gauge("uncertain_usd", "What may have been billed.", "source", uncertain),
    ]


def _build_buckets(counts: Sequence[CallCount]) -> list[tuple[str, float]]:
    timed = [(count.latency_log2, count.calls) for count in counts if count.latency_log2 is not None]
    return [
        *((str(2.0**bound), sum(calls for log2, calls in timed if log2 <= bound)) for bound in _LATENCY_LOG2),
        ("+Inf", sum(calls for _, calls in timed)),
    ]


def _collect_from_redis(runtime: Runtime) -> Iterator[Metric]:
    redis = runtime.redis
    depths = {it: get_queue_depth(redis, it) for it in (*queues.ALL, EVENTS_QUEUE)}
    yield _build_gauge("queue_depth", "Messages waiting.", "queue", depths)
    serving = Counter(queue for worker in worker_registry.list_live_workers(redis) for queue in worker.queues)
    yield _build_gauge(
        "workers", "Workers that take from the queue.", "queue", {it: serving[it] for it in queues.ALL}
    )
    sweep = sweep_status.get_last_sweep(redis)
    yield GaugeMetricFamily(
        "enrich_last_sweep_timestamp_seconds", "When the last sweep ended, or 0.", sweep.at if sweep else 0
    )
    tripped = {breaker.account.partition(":")[0]: 1 for breaker in runtime.breaker.list_open()}
    closed = dict.fromkeys(runtime.catalog.vendors, 0)
    yield _build_gauge(
        "breaker_open", "Whether calls to the vendor are held back.", "vendor", closed | tripped
    )
