"""A run's items: loading a batch of them, recording their results, and reading those back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from enrich.money import format_usd
from enrich.rules.facts.entity_state import EntityState
from enrich.rules.facts.targets import RunItem
from enrich.rules.facts.waterfall_result import WaterfallResult
from enrich.rules.runs.item_results import (
    Json,
    build_anonymous_ref,
    build_suppressed_result,
    build_unfinished_result,
)
from store.database import build_json_lines_sql, execute_sql, to_json_lines, to_json_parameter
from store.runs.batches import Lease
from store.stored_json import create_strict_adapter


@dataclass(frozen=True, slots=True)
class BatchItem(RunItem):
    """An entry of a batch's snapshot: the item, with what the stages have calculated for it."""

    targets: tuple[str, ...] = ()
    finding: WaterfallResult | None = None
    """The waterfall's result, if `persist_results` is to write it."""


SNAPSHOT = create_strict_adapter(list[BatchItem])

UNFINISHED = """
    SELECT * FROM items
    WHERE run_id = :run_id AND position BETWEEN :first AND :last
      AND state = 'pending' AND duplicate_of IS NULL
    ORDER BY position LIMIT :limit
"""


def get_unfinished_parameters(lease: Lease) -> dict[str, object]:
    """The parameters of `UNFINISHED`."""
    limit = 1 if lease.one_by_one else None
    return {
        "run_id": lease.run_id,
        "first": lease.first_position,
        "last": lease.last_position,
        "limit": limit,
    }


def create_snapshot(connection: Connection, lease: Lease, opted_out: list[int]) -> None:
    """Copy the items that have no final result yet into the batch, with their entities as they are now."""
    sql = f"""
        UPDATE batches SET snapshot = (
            SELECT json_agg(item ORDER BY position) FROM (
                SELECT position, entity_ref AS ref, clues, known,
                       CASE WHEN position = ANY(:opted_out) THEN CAST(:opted_out_record AS jsonb)
                            ELSE coalesce(record, CAST(:empty_record AS jsonb)) END AS stored
                FROM ({UNFINISHED}) item LEFT JOIN LATERAL (
                    SELECT record FROM aliases JOIN entities ON id = entity WHERE ref = entity_ref LIMIT 1
                ) stored ON true
            ) item)
        WHERE id = :id
    """
    records = {
        "empty_record": to_json_parameter(EntityState()),
        "opted_out_record": to_json_parameter(EntityState(opted_out=True)),
    }
    execute_sql(
        connection, sql, id=lease.id, opted_out=opted_out, **records, **get_unfinished_parameters(lease)
    )


def save_snapshot(connection: Connection, lease: Lease, snapshot: Sequence[BatchItem]) -> None:
    sql = "UPDATE batches SET snapshot = CAST(:snapshot AS json) WHERE id = :id"
    execute_sql(connection, sql, id=lease.id, snapshot=to_json_parameter(list(snapshot), SNAPSHOT))


def load_snapshot(connection: Connection, lease: Lease) -> list[BatchItem]:
    """Return the snapshot's items that have no final result yet."""
    sql = f"""
        SELECT CAST(snapshot AS text), ARRAY(SELECT position FROM ({UNFINISHED}) item) AS positions
        FROM batches WHERE id = :id
    """
    row = execute_sql(connection, sql, id=lease.id, **get_unfinished_parameters(lease)).one()
    unfinished = set(row.positions)
    return [item for item in SNAPSHOT.validate_json(row.snapshot or "[]") if item.position in unfinished]


def save_results(connection: Connection, lease: Lease, results: Mapping[int, Json]) -> None:
    """Store results by position, and add the final ones to the batch's counts."""
    sql = f"""
        WITH recorded AS (
            UPDATE items SET state = new.state, result = new.result
            FROM ROWS FROM (
                json_to_recordset(CAST(:rows AS json)) AS (position int, state text),
                    {build_json_lines_sql("results")}
            ) new(position, state, result)
            WHERE run_id = :run_id AND items.position = new.position AND items.state = 'pending'
              AND items.position BETWEEN :first AND :last
            RETURNING items.state, copies
        )
        UPDATE batches SET (complete, partial, unresolved) = (
            SELECT complete + coalesce(sum(copies) FILTER (WHERE recorded.state = 'complete'), 0),
                   partial + coalesce(sum(copies) FILTER (WHERE recorded.state = 'partial'), 0),
                   unresolved + coalesce(sum(copies) FILTER (WHERE recorded.state = 'unresolved'), 0)
            FROM recorded)
        WHERE id = :id
    """
    if results:
        rows = to_json_parameter(
            [{"position": at, "state": result["state"]} for at, result in results.items()]
        )
        execute_sql(
            connection,
            sql,
            id=lease.id,
            rows=rows,
            results=to_json_lines(results.values()),
            **get_unfinished_parameters(lease),
        )


def get_first_unfinished_item(connection: Connection, lease: Lease) -> RunItem | None:
    row = execute_sql(connection, UNFINISHED, **get_unfinished_parameters(lease) | {"limit": 1}).first()
    return RunItem(row.position, row.entity_ref, row.clues, tuple(row.known)) if row else None


@dataclass(frozen=True, slots=True)
class ItemRows:
    items: list[Json]
    next_position: int | None


def load_page(
    connection: Connection, tenant: str, run_id: str, start: int, limit: int, *, positions: Sequence[int] = ()
) -> ItemRows | None:
    """Items in input order. The entity is today's, and the cost is the ledger's, late charges included.

    With `positions`, it has those items instead of the range.
    """
    sql = """
        SELECT size, ended_at IS NOT NULL AS has_ended, policy -> 'fields' AS fields
        FROM runs WHERE id = :id AND tenant = :tenant
    """
    found = execute_sql(connection, sql, id=run_id, tenant=tenant).first()
    if found is None:
        return None
    selection = "position = ANY(:positions)" if positions else "position >= :start AND position < :stop"
    sql = f"""
        SELECT position, state, label, error, duplicate_of,
               coalesce((SELECT entity FROM aliases WHERE ref = entity_ref), entity_ref) AS entity,
               CASE WHEN duplicate_of IS NULL THEN result ELSE (
                   SELECT result FROM items first WHERE run_id = :id AND position = item.duplicate_of
               ) END AS result,
               (SELECT sum(cost) FROM calls WHERE run_id = :id AND position = item.position) AS cost
        FROM items item WHERE run_id = :id AND {selection} ORDER BY position
    """
    items = []
    for row in execute_sql(
        connection, sql, id=run_id, start=start, stop=start + limit, positions=list(positions)
    ):
        entity, result = row.entity, row.result
        if row.error is not None:
            result = build_unfinished_result((), "invalid", None) | {"error": row.error}
        elif row.state == "suppressed":
            entity, result = build_anonymous_ref(run_id, row.position), build_suppressed_result(found.fields)
        elif result is None or result["state"] == "pending":
            result = build_unfinished_result(
                found.fields, "cancelled" if found.has_ended else "pending", result
            )
        if row.duplicate_of is not None:
            result["attempts"] = [_mark_attempt_shared(attempt) for attempt in result["attempts"]]
        items.append(
            {"ref": row.label, "entity": entity, **result, "cost_usd": format_usd(int(row.cost or 0))}
        )
    return ItemRows(items, start + limit if start + limit < found.size else None)


def _mark_attempt_shared(attempt: Json) -> Json:
    """The first of several duplicates carries their one cost."""
    if attempt["fetched_at"] is None or attempt["cached"]:
        return attempt | {"cost_usd": format_usd(0)}
    return attempt | {"cached": True, "cost_usd": format_usd(0), "saved_usd": attempt["cost_usd"]}
