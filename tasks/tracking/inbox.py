"""Handles messages from the events queue, each of which names its tenant."""

import json
from collections import defaultdict
from collections.abc import Sequence

import structlog
from sqlalchemy import Connection

from enrich.errors import EnrichError
from enrich.rules.tracking.events import serialize_event
from store.database import CONNECTION_ERRORS, Database
from tasks.operations.authorization import get_tenant
from tasks.tracking import events

MAX_MESSAGE_BYTES = 1024 * 1024
"""A longer message is not parsed. This leaves room for whitespace and escapes in the largest event."""

log = structlog.get_logger()


def receive_messages(db: Database, bodies: Sequence[bytes]) -> None:
    """When this returns, every message is committed or quarantined, and may be acknowledged."""
    by_tenant: dict[str, list[object]] = defaultdict(list)
    rejected = []
    for body in bodies:
        if len(body) > MAX_MESSAGE_BYTES:
            reason = f"the message has more than {MAX_MESSAGE_BYTES:,} bytes"
            rejected.append((reason, body[:MAX_MESSAGE_BYTES].decode(errors="replace")))
            continue
        try:
            sent = json.loads(body)
        except ValueError, RecursionError:
            rejected.append(("the body is not JSON in UTF-8", body.decode(errors="replace")))
            continue
        if isinstance(sent, dict) and isinstance(sent.get("tenant"), str):
            by_tenant[sent["tenant"]].append(sent)
        else:
            rejected.append(
                ("a message is a JSON object with tenant, id, type and data", serialize_event(sent))
            )
    if rejected:
        db.transact(events.quarantine_events, None, rejected)
    for tenant, sent in by_tenant.items():
        _commit_events(db, tenant, sent)


def _commit_events(db: Database, tenant: str, sent: Sequence[object]) -> None:
    """After a failure, handle the events singly, so that the failing one is quarantined alone."""
    try:
        db.transact(_handle_tenant_events, tenant, sent)
    except CONNECTION_ERRORS:
        raise
    except Exception:
        log.exception("events_failed", count=len(sent))
        if len(sent) == 1:
            db.transact(
                _handle_tenant_events, tenant, sent, "internal error: the service's log has the cause"
            )
            return
        for one in sent:
            _commit_events(db, tenant, [one])


def _handle_tenant_events(
    connection: Connection, name: str, sent: Sequence[object], refusal: str | None = None
) -> None:
    try:
        tenant = get_tenant(connection, name)
    except EnrichError:
        tenant, refusal = None, "tenant: there is none of this name"
    if tenant and not refusal:
        events.handle_events(connection, tenant, sent)
    else:
        events.quarantine_events(connection, tenant, [(str(refusal), serialize_event(one)) for one in sent])
