"""Creating, reading and ending runs."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection

from enrich.contract import ItemState, Run, RunWait
from enrich.money import to_dollars
from enrich.rules.facts.targets import Policy
from store.database import execute_sql, to_json_parameter
from store.stored_json import create_strict_adapter
lazy from enrich.rules.identity.request_parsing import RequestRow
lazy from enrich.rules.runs.item_results import Json
lazy from enrich.rules.runs.retry import IncompleteItem

POLICY = create_strict_adapter(Policy)
_FINAL_ITEM_STATES: tuple[ItemState, ...] = ("complete", "partial", "unresolved", "invalid")
_ROWS_PER_STATEMENT = 2000
"""A statement is copied several times on its way, here and in Postgres."""


@dataclass(frozen=True, slots=True)
class NewRun:
    tenant: str
    policy: Policy
    cap: int
    concurrency: int
    batch_size: int
    interactive: bool
    include_values: bool
    deadline_s: float
    idempotency_key: str | None
    request_digest: str | None


@dataclass(frozen=True, slots=True)
class RunSummary:
    header: Run
    """The run document without its items."""
    size: int
    include_values: bool


def get_database_time(connection: Connection) -> float:
    """Return the time on Postgres's clock, which also dates every lookup result."""
    seconds: float = execute_sql(connection, "SELECT date_part('epoch', clock_timestamp())").scalar_one()
    return seconds


def find_by_key(connection: Connection, tenant: str, idempotency_key: str) -> tuple[str, str] | None:
    """The id and request digest of the run that was made with this key."""
    sql = "SELECT id, request_digest FROM runs WHERE tenant = :tenant AND idempotency_key = :key"
    row = execute_sql(connection, sql, tenant=tenant, key=idempotency_key).first()
    return (row.id, row.request_digest) if row else None


def create_run(connection: Connection, new: NewRun, rows: Sequence[RequestRow]) -> str | None:
    """Return None if a concurrent request created a run with the same idempotency key."""
    run_id = f"run_{int(time.time()):08x}{secrets.token_hex(6)}"
    sql = """
        INSERT INTO runs (id, tenant, subject, policy, cap, concurrency, interactive, include_values,
                          size, invalid, suppressed, idempotency_key, request_digest, deadline_at)
        VALUES (:id, :tenant, :subject, CAST(:policy AS jsonb), :cap, :concurrency, :interactive,
                :include_values, :size, :invalid, :suppressed, :idempotency_key, :request_digest,
                now() + make_interval(secs => :deadline_s))
        ON CONFLICT (tenant, idempotency_key) DO NOTHING
    """
    counts = {
        "size": len(rows),
        "invalid": sum(row.error is not None for row in rows),
        "suppressed": sum(row.suppressed for row in rows),
    }
    given = asdict(new) | {"policy": to_json_parameter(new.policy), "subject": new.policy.subject_name}
    if not execute_sql(connection, sql, id=run_id, **counts, **given).rowcount:
        return None
    sql = """
        INSERT INTO batches (run_id, tenant, seq, size, first_position, last_position)
        SELECT :run_id, :tenant, * FROM json_to_recordset(CAST(:batches AS json))
            AS batch(seq int, size int, first_position int, last_position int)
    """
    execute_sql(
        connection,
        sql,
        run_id=run_id,
        tenant=new.tenant,
        batches=to_json_parameter(_build_batches(rows, new.batch_size)),
    )
    sql = """
        INSERT INTO items (run_id, state, position, label, error, entity_ref, identity_key, clues, known,
                           duplicate_of, copies, person_refs, attributes)
        SELECT :run_id, CASE WHEN suppressed THEN 'suppressed' WHEN error IS NULL THEN 'pending'
                             ELSE 'invalid' END,
               position, label, error, entity_ref, identity_key, clues, known, duplicate_of, copies,
               person_refs, attributes
        FROM json_to_recordset(CAST(:rows AS json)) AS item(
            position int, label text, error text, entity_ref text, identity_key text, clues json, known json,
            duplicate_of int, copies int, person_refs text[], suppressed boolean, attributes json)
    """
    for at in range(0, len(rows), _ROWS_PER_STATEMENT):
        execute_sql(
            connection, sql, run_id=run_id, rows=to_json_parameter(rows[at : at + _ROWS_PER_STATEMENT])
        )
    return run_id


def _build_batches(rows: Sequence[RequestRow], size: int) -> list[Json]:
    positions = [row.position for row in rows if row.clues]
    return [
        {"seq": seq, "size": len(group), "first_position": group[0], "last_position": group[-1]}
        for seq, group in enumerate(positions[at : at + size] for at in range(0, len(positions), size))
    ]


def count_open_items(connection: Connection, tenant: str) -> int:
    sql = "SELECT coalesce(sum(size), 0) FROM runs WHERE tenant = :tenant AND ended_at IS NULL"
    return int(execute_sql(connection, sql, tenant=tenant).scalar_one())


def has_ended(connection: Connection, tenant: str, run_id: str) -> bool | None:
    """None if the tenant has no such run."""
    sql = "SELECT ended_at IS NOT NULL FROM runs WHERE id = :id AND tenant = :tenant"
    return execute_sql(connection, sql, id=run_id, tenant=tenant).scalar()


_SUMMARIES = """
    SELECT r.id, r.subject, r.state, r.error, CAST(r.policy AS text), r.cap, r.size, r.invalid,
           r.include_values, date_part('epoch', r.ended_at) AS ended_at, totals.*
    FROM runs r, LATERAL (
        SELECT coalesce(sum(spent), 0) AS spent, coalesce(sum(uncertain), 0) AS uncertain,
               coalesce(sum(complete), 0) AS complete, coalesce(sum(partial), 0) AS partial,
               coalesce(sum(unresolved), 0) + r.suppressed AS unresolved,
               min(stopped_by) AS stopped_by,
               bool_or(state = 'parked') AND NOT bool_or(state IN ('queued', 'running')) AS waiting,
               jsonb_agg(DISTINCT jsonb_build_object('reason', waits_for, 'source', awaited_source))
                   FILTER (WHERE state = 'parked' AND waits_for <> 'turn') AS waiting_for
        FROM batches WHERE run_id = r.id
    ) totals
    WHERE r.tenant = :tenant
"""


def get_summary(connection: Connection, tenant: str, run_id: str) -> RunSummary | None:
    row = execute_sql(connection, _SUMMARIES + " AND r.id = :id", tenant=tenant, id=run_id).mappings().first()
    return _build_summary(dict(row)) if row else None


def list_runs(connection: Connection, tenant: str, limit: int, before_id: str) -> list[Run]:
    """Return the runs that are older than the run `before_id`, or the latest if that is empty."""
    sql = f"""{_SUMMARIES} AND (:before_id = '' OR (r.created_at, r.id) < (
            SELECT created_at, id FROM runs WHERE id = :before_id AND tenant = :tenant))
        ORDER BY r.created_at DESC, r.id DESC LIMIT :limit
    """
    rows = execute_sql(connection, sql, tenant=tenant, limit=limit, before_id=before_id)
    return [_build_summary(dict(row)).header for row in rows.mappings()]


def list_open_runs(connection: Connection) -> dict[str, list[Run]]:
    """Return every tenant's open runs, by tenant name."""
    names = execute_sql(connection, "SELECT DISTINCT tenant FROM runs WHERE ended_at IS NULL").scalars().all()
    sql = f"{_SUMMARIES} AND r.ended_at IS NULL ORDER BY r.created_at"
    return {
        name: [
            _build_summary(dict(row)).header for row in execute_sql(connection, sql, tenant=name).mappings()
        ]
        for name in names
    }


def find_open_by_digest(connection: Connection, tenant: str, digest: str | None) -> str | None:
    """Return the id of a run that has this request digest and no idempotency key, and can still spend."""
    sql = """
        SELECT id FROM runs WHERE tenant = :tenant AND ended_at IS NULL AND deadline_at > now()
           AND request_digest = :digest AND idempotency_key IS NULL
        ORDER BY created_at LIMIT 1
    """
    return execute_sql(connection, sql, tenant=tenant, digest=digest).scalar()


def _build_summary(row: Json) -> RunSummary:
    policy, ended = POLICY.validate_json(row["policy"]), row["ended_at"] is not None
    counts: dict[ItemState, int] = {state: int(row[state]) for state in _FINAL_ITEM_STATES}
    unfinished = row["size"] - sum(counts.values())
    counts |= {"pending": 0 if ended else unfinished, "cancelled": unfinished if ended else 0}
    header = Run(
        id=row["id"],
        subject=row["subject"],
        state="waiting" if row["waiting"] and not ended else row["state"],
        stopped_by=row["stopped_by"],
        error=row["error"],
        evaluated_at=datetime.fromtimestamp(policy.evaluated_at, UTC),
        ended_at=datetime.fromtimestamp(row["ended_at"], UTC) if ended else None,
        fields=list(policy.fields),
        tiers=list(dict.fromkeys(policy.subject.tiers[name] for name in policy.source_fields)),
        counts=counts,
        max_cost_usd=to_dollars(row["cap"]),
        cost_usd=to_dollars(int(row["spent"])),
        uncertain_usd=to_dollars(int(row["uncertain"])),
    )
    if row["waiting_for"] and not ended:
        header.waiting_for = [RunWait(**wait) for wait in row["waiting_for"]]
    return RunSummary(header, row["size"], row["include_values"])


def end_run(connection: Connection, run_id: str, state: str, error: str | None = None) -> bool:
    """End a run that is still open. It waits for writes under way; later ones see that it has ended."""
    sql = """
        UPDATE runs SET state = :state, error = :error, ended_at = clock_timestamp()
        WHERE id = :id AND ended_at IS NULL
    """
    if not execute_sql(connection, sql, id=run_id, state=state, error=error).rowcount:
        return False
    sql = """
        UPDATE batches SET halted = true WHERE id = ANY(ARRAY(
            SELECT id FROM batches WHERE run_id = :id AND state <> 'done' ORDER BY id FOR NO KEY UPDATE))
    """
    execute_sql(connection, sql, id=run_id)
    return True


@dataclass(frozen=True, slots=True)
class StoredRunOptions:
    policy: Policy
    cap: int
    concurrency: int


def get_run_options(connection: Connection, run_id: str) -> StoredRunOptions:
    sql = "SELECT CAST(policy AS text), cap, concurrency FROM runs WHERE id = :id"
    row = execute_sql(connection, sql, id=run_id).one()
    return StoredRunOptions(POLICY.validate_json(row.policy), row.cap, row.concurrency)


def load_incomplete_items(connection: Connection, run_id: str) -> list[IncompleteItem]:
    """Return the items whose result is not complete, in input order. A duplicate keeps its own `ref`."""
    sql = """
        SELECT item.label, first.clues, first.result -> 'field_states' AS field_states,
               first.result -> 'reasons' AS reasons, first.attributes
        FROM items item, LATERAL (
            SELECT state, clues, result, attributes FROM items
            WHERE run_id = :id AND position = coalesce(item.duplicate_of, item.position) LIMIT 1
        ) first
        WHERE item.run_id = :id AND first.state <> 'complete'
          AND first.result IS NOT NULL AND first.clues IS NOT NULL
        ORDER BY item.position
    """
    rows = execute_sql(connection, sql, id=run_id)
    return [
        IncompleteItem(row.label, row.clues, row.field_states, row.reasons, row.attributes) for row in rows
    ]
