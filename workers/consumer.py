"""The `events` process: a kombu consumer that acknowledges each message after its commit."""

import json
import signal
import time
import uuid
from contextlib import suppress
from typing import Any

import structlog
from kombu import Connection, Consumer, Queue
from kombu.message import Message
from kombu.transport import redis
from kombu.utils.json import loads

from config import load_settings
from enrich.errors import EnrichError
from enrich.events import QUEUE
from enrich.rules.json_limits import check_json_size
from workers.celery_app import create_app
from workers.logs import configure_logging

# These double the process's memory, and many fleets never get a message on this queue.
lazy from store.database import CONNECTION_ERRORS
lazy from tasks.runtime import get_runtime
lazy from tasks.tracking import inbox

_MESSAGES_PER_COMMIT = 200
_IDLE_WAIT_S = 0.2
_RETRY_PAUSE_S = 1

log = structlog.get_logger()


def _load_envelope(text: str) -> Any:
    """Replace kombu's parser, which would parse a bare message of any size as if it were an envelope."""
    try:
        check_json_size(text)
    except EnrichError as error:
        raise json.JSONDecodeError(error.detail, text, 0) from None
    return loads(text)


class _Transport(redis.Transport):
    """Also accepts messages pushed without kombu's envelope, which kombu would drop."""

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:  # type: ignore[override]
        try:
            super().drain_events(connection, timeout=timeout)
        except json.JSONDecodeError as error:
            self._deliver_bare(error.doc, QUEUE)

    def _deliver(self, message: Any, queue: str | None) -> None:
        try:
            super()._deliver(message, queue)
        except LookupError, TypeError, ValueError, AttributeError:
            self._deliver_bare(json.dumps(message), queue)

    def _deliver_bare(self, body: str, queue: str | None) -> None:
        route = {"exchange": "", "routing_key": queue}
        properties = {"delivery_tag": uuid.uuid4().hex, "delivery_info": route}
        super()._deliver({"body": body, "properties": properties}, queue)


class EventConsumer:
    def __init__(self, broker: Connection) -> None:
        self._broker = broker
        self._pending_messages: list[Message] = []
        self._stopping = False

    def stop(self, *_: object) -> None:
        self._stopping = True

    def run(self) -> None:
        while not self._stopping:
            try:
                self._consume_messages()
            except self._broker.connection_errors + self._broker.channel_errors:
                log.warning("broker_unreachable")
                time.sleep(_RETRY_PAUSE_S)

    def _consume_messages(self) -> None:
        """Closing the connection requeues unacknowledged messages."""
        self._pending_messages.clear()
        with self._broker.clone() as connection:
            # Bodies are read as JSON by the handler. Nothing is decoded here, so nothing is unpickled.
            consumer = Consumer(
                connection.channel(),
                [Queue(QUEUE)],
                on_message=self._pending_messages.append,
                on_decode_error=lambda message, _: self._pending_messages.append(message),
            )
            with consumer:
                while not self._stopping:
                    self._collect_messages(connection)
                    self._commit_messages()

    def _collect_messages(self, connection: Connection) -> None:
        until = time.monotonic() + _IDLE_WAIT_S
        with suppress(TimeoutError):
            while len(self._pending_messages) < _MESSAGES_PER_COMMIT and time.monotonic() < until:
                connection.drain_events(timeout=_IDLE_WAIT_S)

    def _commit_messages(self) -> None:
        if not self._pending_messages:
            return
        try:
            inbox.receive_messages(
                get_runtime().db, [_get_body(message) for message in self._pending_messages]
            )
        except CONNECTION_ERRORS:
            log.warning("database_unreachable", held=len(self._pending_messages))
            time.sleep(_RETRY_PAUSE_S)
            return
        for message in self._pending_messages:
            message.ack()
        self._pending_messages.clear()


def _get_body(message: Message) -> bytes:
    body = message.body
    return body if isinstance(body, bytes) else str(body).encode(errors="replace")


def main() -> None:
    configure_logging()
    broker = create_app(load_settings()).connection_for_read()
    broker.transport_cls = _Transport  # type: ignore[assignment]
    redis.loads = _load_envelope  # type: ignore[attr-defined]
    consumer = EventConsumer(broker)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, consumer.stop)
    consumer.run()


if __name__ == "__main__":
    main()
