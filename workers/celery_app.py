"""How Celery is set up, for workers and for processes that only publish."""

import os

from celery import Celery
from kombu import serialization
from kombu.transport.redis import Channel
from kombu.utils import json
from kombu.utils.url import parse_url

from config import Settings
from config.settings import REDIS_TIMEOUT_S
from enrich.errors import EnrichError
from enrich.rules.json_limits import check_json_size
from store.redis.connection_pool import get_connection_pool
from tasks import queues
from tasks.worker_lifecycle import TASK_TIME_LIMIT_S, WATERFALL_TASK
from workers.broker_transport import register_pool

_UNLIMITED_S = 30 * 86_400
"""Celery would replace a time limit of None with the default."""
VISIBILITY_TIMEOUT_S = 180
"""A last resort: the sweeper republishes our messages, and takes back callers', much sooner."""

# Kombu has no options for these, and every key of ours must start with `enrich`.
Channel.keyprefix_queue = "enrich.binding.%s"
Channel.keyprefix_binding_permanent = "enrich.binding_permanent.%s"  # type: ignore[attr-defined]
Channel.keyprefix_binding_deadlines = "enrich.binding_deadlines"  # type: ignore[attr-defined]


def _decode_message(body: bytes | str) -> object:
    """Replace an oversized body with its error, which the entry task returns to the caller.

    Celery would discard the message without a result if the decoder raised.
    """
    try:
        check_json_size(body)
    except EnrichError as error:
        return [], {"request": error}, {}
    return json.loads(body)


def create_app(settings: Settings, *, broker_timeout_s: float = REDIS_TIMEOUT_S) -> Celery:
    _, redis_url = settings.server_urls
    # These outrank any configuration, and belong to whichever other Celery app shares the environment.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    serialization.register("json", json.dumps, _decode_message, "application/json", "utf-8")
    app = Celery("enrich", broker=redis_url, backend=redis_url)
    app.conf.update(
        accept_content=["json"],
        task_default_queue=queues.ENTRY,
        task_acks_late=True,
        task_ignore_result=True,
        result_expires=queues.RESULT_TTL_S,
        task_time_limit=TASK_TIME_LIMIT_S,
        task_annotations={WATERFALL_TASK: {"time_limit": _UNLIMITED_S}},
        task_publish_retry_policy={"max_retries": 1, "interval_start": 0},
        worker_prefetch_multiplier=1,
        worker_send_task_events=True,
        worker_redirect_stdouts=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        broker_use_ssl=parse_url(redis_url).get("ssl"),  # Flower does not read TLS options from the URL.
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            "pool_id": register_pool(get_connection_pool(redis_url, broker_timeout_s)),
            "visibility_timeout": VISIBILITY_TIMEOUT_S,
            "unacked_key": "enrich.unacked",
            "unacked_index_key": "enrich.unacked_index",
            "unacked_mutex_key": "enrich.unacked_mutex",
            "unacked_mutex_expire": 10,  # A worker that dies holding it would stop redelivery for 300 s.
            "unacked_restore_interval": 1,
            "unacked_restore_throttle": 1,
            "socket_timeout": broker_timeout_s,
            "socket_connect_timeout": broker_timeout_s,
            "polling_interval": 0.2,  # An idle worker notices a stop only between two blocking reads.
        },
        redis_socket_timeout=REDIS_TIMEOUT_S,
        redis_socket_connect_timeout=REDIS_TIMEOUT_S,
        control_exchange="enrich",
        event_exchange="enrich.events",
        event_queue_prefix="enrich.events",
    )
    app.set_default()
    return app
