"""Calls that may or may not have been billed, and what an operator can decide about them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import Connection

from enrich.rules.waterfall.lookup_cache import UNKNOWN_BLOCK_S
from store.billing import ledger
from store.billing.ledger import Settlement
from store.database import execute_sql


@dataclass(frozen=True, slots=True)
class Selection:
    """The calls that meet every condition given."""

    ids: list[int] | None = None
    tenant: str | None = None
    source: str | None = None
    run_id: str | None = None


@dataclass(frozen=True, slots=True)
class UnknownCall:
    id: int
    state: str
    tenant: str
    run_id: str
    position: int
    source: str
    sent_at: datetime
    detail: str | None
    cost: int
    batch_id: int
    latency_s: float | None


def find_calls(connection: Connection, selection: Selection, limit: int | None = None) -> list[UnknownCall]:
    """Newest first, released ones included: their cost is still uncertain."""
    sql = """
        WITH found AS MATERIALIZED (
            SELECT id, state, tenant, run_id, position, source, sent_at, detail, cost, batch_id, latency_s
            FROM calls WHERE (state = 'unknown' OR state = 'released')
              AND (id = ANY(CAST(:ids AS bigint[]))) IS NOT false AND tenant = coalesce(:tenant, tenant)
              AND source = coalesce(:source, source) AND run_id = coalesce(:run_id, run_id)
        )
        SELECT * FROM found ORDER BY id DESC LIMIT :limit
    """
    return [
        UnknownCall(**row)
        for row in execute_sql(connection, sql, limit=limit, **asdict(selection)).mappings()
    ]


def count_blocking_calls(connection: Connection) -> dict[str, int]:
    """Count, by source, the calls that are recent enough to block a repeat of their lookup."""
    sql = """
        SELECT source, count(*) AS calls FROM calls
        WHERE state = 'unknown' AND sent_at > now() - make_interval(secs => :block_s) GROUP BY 1 ORDER BY 1
    """
    return {row.source: row.calls for row in execute_sql(connection, sql, block_s=UNKNOWN_BLOCK_S)}


def release_calls(connection: Connection, selection: Selection) -> list[UnknownCall]:
    """Allow the lookups to be sent again. The calls still count at their full cost."""
    calls = [call for call in _lock_calls(connection, selection) if call.state == "unknown"]
    execute_sql(connection, "UPDATE calls SET state = 'released' WHERE id = ANY(:ids)", ids=_get_ids(calls))
    return calls


def settle_calls(connection: Connection, selection: Selection, *, billed: bool) -> list[UnknownCall]:
    """Record the cost from the vendor's invoice. No result is stored, so the lookups may be sent again."""
    calls = _lock_calls(connection, selection)
    detail = "settled_as_billed" if billed else "settled_as_not_billed"
    settlements = [
        Settlement(call.id, "unavailable", call.cost if billed else 0, detail, latency_s=call.latency_s)
        for call in calls
    ]
    ledger.settle_calls(connection, settlements)
    return calls


def _lock_calls(connection: Connection, selection: Selection) -> list[UnknownCall]:
    """Read the calls again under their batches' locks, because a late result may have settled some."""
    calls = find_calls(connection, selection)
    ledger.lock_batches(connection, [call.batch_id for call in calls])
    return find_calls(connection, Selection(_get_ids(calls)))


def _get_ids(calls: Sequence[UnknownCall]) -> list[int]:
    return [call.id for call in calls]
