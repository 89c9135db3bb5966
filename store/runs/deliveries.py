"""The outbox of finished runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sqlalchemy import Connection

from store.database import execute_sql, to_json_parameter
from store.tenants import Tenant
from store.webhook_secrets import list_active_secrets

Kind = Literal["callback", "celery_result"]

_LEASED = """
    WHERE run_id = :run_id AND kind = :kind AND state = 'pending' AND attempts = :attempts
      AND change_cursor IS NOT DISTINCT FROM :cursor
"""


@dataclass(frozen=True, slots=True)
class Delivery:
    run_id: str
    kind: Kind
    target: str
    attempts: int
    """This one included."""
    tenant: Tenant
    secrets: Sequence[str] = field(default=(), repr=False)
    """The secrets that sign a callback."""
    continuation: str | None = field(default=None, repr=False)
    """As JSON: the chain, links and chord that follow a caller's Celery task."""
    change_cursor: int | None = None
    """For a callback that carries the run's changes instead of its document: the last delivered change."""
    next_change_cursor: int | None = None
    """The cursor of the following page, if this delivery is not the last."""

    @property
    def message_id(self) -> str:
        return self.run_id if self.change_cursor is None else f"{self.run_id}_changes_{self.change_cursor}"


class CeleryTask(NamedTuple):
    id: str
    continuation: str | None


def add_delivery(
    connection: Connection, run_id: str, kind: Kind, target: str, continuation: str | None = None
) -> None:
    """Asking again for a run that has ended delivers it again."""
    sql = """
        INSERT INTO deliveries (run_id, kind, target, continuation, due_at)
        SELECT id, :kind, :target, CAST(:continuation AS json), ended_at
        FROM runs WHERE id = :run_id FOR SHARE
        ON CONFLICT (run_id, kind) DO UPDATE SET state = 'pending', attempts = 0, due_at = EXCLUDED.due_at,
            continuation = coalesce(EXCLUDED.continuation, deliveries.continuation)
    """
    execute_sql(connection, sql, run_id=run_id, kind=kind, target=target, continuation=continuation)


def add_changes(connection: Connection, run_id: str, url: str) -> None:
    """Deliver the run's changes to `url` once it has ended."""
    add_delivery(connection, run_id, "callback", url)
    sql = "UPDATE deliveries SET change_cursor = 0 WHERE run_id = :run_id AND kind = 'callback'"
    execute_sql(connection, sql, run_id=run_id)


def mark_due(connection: Connection, run_id: str) -> list[Kind]:
    sql = "UPDATE deliveries SET due_at = now() WHERE run_id = :run_id AND state = 'pending' RETURNING kind"
    return list(execute_sql(connection, sql, run_id=run_id).scalars())


def list_due_kinds(connection: Connection) -> list[Kind]:
    return list(
        execute_sql(connection, "SELECT DISTINCT kind FROM deliveries WHERE due_at <= now()").scalars()
    )


def claim_deliveries(
    connection: Connection,
    kind: Kind,
    *,
    limit: int,
    tenant_limit: int,
    in_flight: Mapping[str, int],
    lease_s: float,
) -> list[Delivery]:
    """Lease due deliveries, taking tenants in turn. With its `in_flight`, none gets over `tenant_limit`."""
    sql = """
        UPDATE deliveries d SET attempts = attempts + 1, due_at = now() + make_interval(secs => :lease_s)
        FROM runs r JOIN tenants t ON t.name = r.tenant
        WHERE r.id = d.run_id AND kind = :kind AND run_id = ANY(ARRAY(
            SELECT run_id FROM deliveries JOIN (
                SELECT run_id, row_number() OVER (PARTITION BY tenant ORDER BY due_at)
                               + coalesce(CAST(CAST(:in_flight AS json) ->> tenant AS int), 0) AS rank
                FROM deliveries JOIN runs ON id = run_id WHERE kind = :kind AND due_at <= now()
            ) ranked USING (run_id)
            WHERE kind = :kind AND due_at <= now() AND rank <= :tenant_limit
            ORDER BY rank LIMIT :limit FOR NO KEY UPDATE OF deliveries SKIP LOCKED))
        RETURNING run_id, target, attempts, CAST(continuation AS text), change_cursor, t.name, t.salt
    """
    limits = {"limit": limit, "tenant_limit": tenant_limit, "in_flight": to_json_parameter(in_flight)}
    taken = []
    for row in execute_sql(connection, sql, kind=kind, lease_s=lease_s, **limits).all():
        tenant = Tenant(row.name, row.salt)
        secrets = list_active_secrets(connection, tenant) if kind == "callback" else ()
        taken.append(
            Delivery(
                row.run_id,
                kind,
                row.target,
                row.attempts,
                tenant,
                secrets,
                row.continuation,
                row.change_cursor,
            )
        )
    return taken


def record_attempt(
    connection: Connection, delivery: Delivery, error: str | None, retry_in_s: float | None
) -> None:
    key = {
        "run_id": delivery.run_id,
        "kind": delivery.kind,
        "attempts": delivery.attempts,
        "cursor": delivery.change_cursor,
    }
    if error is None and delivery.next_change_cursor:
        sql = f"UPDATE deliveries SET change_cursor = :next_cursor, attempts = 0, due_at = now() {_LEASED}"
        execute_sql(connection, sql, next_cursor=delivery.next_change_cursor, **key)
        return
    state = "delivered" if error is None else "abandoned" if retry_in_s is None else "pending"
    sql = f"""
        UPDATE deliveries SET state = :state, last_error = :error, continuation = NULL,
                              due_at = now() + make_interval(secs => :retry_in_s)
        {_LEASED}
    """
    execute_sql(connection, sql, state=state, error=error, retry_in_s=retry_in_s if error else None, **key)
