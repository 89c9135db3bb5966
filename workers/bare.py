"""The Celery app without its tasks. Beat and Flower run none, and start from here in half the memory."""

from typing import Any

from celery import signals

from config import load_settings
from tasks import queues
from workers.celery_app import create_app
from workers.logs import configure_logging

SCHEDULE_S = {"enrich.sweep": 1, "enrich.tick": 1, "enrich.tally": 30, "enrich.prune": 60}
"""What beat sends, and how often. Every one of these is safe to run twice."""

configure_logging()

app = create_app(load_settings())
app.conf.beat_schedule = {
    name: {"task": name, "schedule": SCHEDULE_S[name], "options": {"queue": queue, "ignore_result": True}}
    for name, queue in queues.PERIODIC_QUEUES.items()
}


@signals.beat_init.connect
def _replace_waiting_messages(sender: Any, **_: object) -> None:
    """Purge a task's queue before each publish. `expires` would leave the messages in Redis until read."""

    def purge_queue(routing_key: str, **_: object) -> None:
        if routing_key in queues.PERIODIC_QUEUES.values():
            sender.scheduler.producer.channel.queue_purge(routing_key)

    signals.before_task_publish.connect(purge_queue, weak=False)


@signals.setup_logging.connect
def _disable_celery_logging(**_: object) -> None:
    """With a receiver here, Celery leaves logging alone."""
