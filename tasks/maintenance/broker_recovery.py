"""Recovers messages that Redis has lost, or that a dead worker left unacknowledged."""

import json
import time
from typing import Any, cast

import structlog
from celery import current_app

from store.runs import scheduling
from tasks import queues
from tasks.runtime import Runtime

ENTRY_ACK_TIMEOUT_S = 15
"""How long a worker may hold a caller's message before another gets it too."""
_SENTINEL_KEY = "enrich:intact"

log = structlog.get_logger()


def repair_emptied_redis(runtime: Runtime) -> None:
    if runtime.redis.get(_SENTINEL_KEY) == b"yes":
        return
    # In two steps, so that neither a crash nor a second loss during the repair goes unnoticed.
    runtime.redis.set(_SENTINEL_KEY, "repairing")
    runtime.db.transact(scheduling.requeue_lost_messages, queues.RESULT_TTL_S)
    runtime.redis.set(_SENTINEL_KEY, "yes", xx=True)


def restore_unacked_entry_messages(runtime: Runtime) -> None:
    """Postgres has no record of these messages yet, and Kombu would wait for the whole visibility timeout.

    A duplicate is harmless, because the task's id is its idempotency key. Each message is restored only once,
    or a list that is slow to parse would be restored for ever.
    """
    options = current_app.conf.broker_transport_options
    for tag in runtime.redis.zrangebyscore(
        options["unacked_index_key"], 0, time.time() - ENTRY_ACK_TIMEOUT_S
    ):
        unacked_message = runtime.redis.hget(options["unacked_key"], cast(bytes, tag))
        if unacked_message and _is_callers_first_delivery(
            json.loads(unacked_message)[0].get("headers") or {}
        ):
            log.warning("entry_taken_back")
            with current_app.connection_for_write() as connection:
                connection.default_channel.qos.restore_by_tag(tag)  # type: ignore[attr-defined]


def _is_callers_first_delivery(headers: dict[str, Any]) -> bool:
    return str(headers.get("task")).endswith(".enrich") and not headers.get("redelivered")
