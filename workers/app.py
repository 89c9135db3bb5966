"""`celery -A workers.app worker` starts from here."""

import gc
from contextlib import suppress
from importlib import import_module
from typing import Any

import structlog
from celery import signals
from celery.apps import worker as worker_program
from redis import RedisError

from config import load_settings
from config.network import load_tls_context
from enrich.rules.identity import request_parsing
from store.redis import worker_registry
from tasks import queues
from tasks.pipeline.provider_jobs import poll_jobs
from tasks.runtime import get_runtime
from tasks.source_catalog import Catalog
from workers import queue_order
from workers.autoscaler import PeakAutoscaler
from workers.bare import SCHEDULE_S, app
from workers.flower_redaction import RedactingRequest
from workers.logs import log_in_signal_handler
from workers.result_backend import disable_result_subscriptions

__all__ = ["app"]

_GC_THRESHOLD = 10_000
"""Lower than during imports, because each vendor response leaves reference cycles that hold its body."""

log = structlog.get_logger()

_settings = load_settings()
_catalog = Catalog(_settings)  # A bad setting stops the process now, not every task later.
disable_result_subscriptions(app)
app.conf.worker_autoscaler = PeakAutoscaler
app.conf.imports = [
    "tasks.operations.public_tasks",
    "tasks.maintenance.cleanup",
    "tasks.maintenance.sweeper",
    "tasks.tracking.scheduler",
]
# A task of a caller's canvas that names no queue goes to Celery's default queue, and not to Enrich's.
app.conf.task_routes = {"*.enrich": queues.ENTRY, "enrich.*": queues.ENTRY, "*": "celery"}

# Celery writes its lines about a shutdown as plain text.
worker_program.safe_say = log_in_signal_handler  # type: ignore[attr-defined]


@signals.worker_init.connect
def _redact_task_events(**_: object) -> None:
    for name, task in app.tasks.items():
        task.Request = RedactingRequest  # type: ignore[assignment]
        # Events of these frequent tasks would flood Flower. Their failures are still logged.
        task.send_events = name not in (*SCHEDULE_S, poll_jobs.name)


@signals.worker_init.connect
def _preload_before_fork(sender: Any, **_: object) -> None:
    """Load once what every child needs, and keep the children from copying it."""
    request_parsing.preload_tables()
    load_tls_context()
    for module in ("sqlalchemy.dialects.postgresql", "celery.backends.redis"):
        import_module(module)
    gc.freeze()
    gc.set_threshold(_GC_THRESHOLD)
    structlog.contextvars.bind_contextvars(worker=sender.hostname)


@signals.celeryd_after_setup.connect
def _set_queue_order(instance: Any, **_: object) -> None:
    pool_size = instance.max_concurrency or instance.concurrency
    queue_order.QueueOrderStrategy.limits = queue_order.calculate_limits(pool_size, _settings)
    # By name, because Flower's `stats` command sends these options as JSON.
    app.conf.broker_transport_options["queue_order_strategy"] = "workers.queue_order:QueueOrderStrategy"


@signals.celeryd_after_setup.connect
def _consume_subqueues(**_: object) -> None:
    for name in queues.add_subqueues(_list_consumed_queues()):
        app.amqp.queues.select_add(app.amqp.queues[name])


@signals.worker_ready.connect
def _log_ready(**_: object) -> None:
    log.info("worker_ready", queues=_list_consumed_queues(), sources=list(_catalog.with_keys))


@signals.heartbeat_sent.connect
def _register_worker(sender: Any, **_: object) -> None:
    name = sender.eventer.hostname
    api_url = _settings.public_url or _settings.api_url
    with suppress(RedisError):
        worker = worker_registry.Worker(
            name, _list_consumed_queues(), list(_catalog.with_keys), api_url, _settings.flower_url
        )
        worker_registry.register_worker(get_runtime().redis, worker)


@signals.worker_shutdown.connect
def _unregister_worker(sender: Any, **_: object) -> None:
    log.info("worker_stopped")
    with suppress(RedisError):
        worker_registry.unregister_worker(get_runtime().redis, sender.hostname)


@signals.task_unknown.connect
def _log_unknown_task(name: object, **_: object) -> None:
    log.error("unknown_task", task=str(name)[:80], expected=["company.enrich", "people.enrich"])


def _list_consumed_queues() -> list[str]:
    return [name for name in queues.ALL if name in app.amqp.queues.consume_from]
