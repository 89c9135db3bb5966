"""A batch's lease: claiming a stage, proving that the claim still holds, and queueing the next stage."""

from dataclasses import asdict, dataclass
from typing import Literal

from pydantic import TypeAdapter
from sqlalchemy import Connection

from enrich.answers import Failure
from enrich.rules.facts.targets import Policy
from enrich.rules.facts.waterfall_result import Stop
from enrich.rules.runs.planner import Wait
from store.database import execute_sql, to_json_parameter
from store.runs.runs import POLICY
from store.tenants import Tenant

LEASE_S = 15
"""The lease duration. It is also how long a message may stay unclaimed before it is published again."""
LEASE_END = f"clock_timestamp() + interval '{LEASE_S} seconds'"
CLOSED = """
    state = 'done', allowed = spent, wanted = 0, due_at = NULL, snapshot = NULL, next_wait = NULL,
    refusals = '{}', awaited_jobs = '{}', changed_at = clock_timestamp()
"""

Stage = Literal[
    "resolve_identities",
    "load_cache",
    "calculate_targets",
    "run_waterfall",
    "persist_results",
    "compute_ai_fields",
]
_WAIT: TypeAdapter[Wait | None] = TypeAdapter(Wait | None)


class LeaseLost(Exception):
    """Another worker holds the batch's lease. No further call or write is allowed."""


class RunEnded(Exception):
    """The run was cancelled or failed. No further call or write is allowed."""


class ItemErased(Exception):
    """The worker holds a person who has since been erased, and must start the stage again."""


@dataclass(frozen=True, slots=True)
class Lease:
    id: int
    generation: int
    crashes: int
    """Earlier claims of this stage that did not finish."""
    one_by_one: bool
    run_id: str
    seq: int
    first_position: int
    last_position: int
    interactive: bool
    deadline_in_s: float
    has_called: bool
    """Whether the batch has sent any call before this claim."""
    refusals: dict[str, Failure]
    tenant: Tenant
    policy: Policy
    next_wait: Wait | None = None
    """For `persist_results`: what the waterfall's unfinished items wait for."""


def claim_batch(connection: Connection, batch_id: int, stage: Stage) -> Lease | None:
    """Return None for a duplicate or outdated message."""
    sql = f"""
        UPDATE batches b
        SET state = 'running', generation = generation + 1, crashes = crashes + 1, redo = false,
            due_at = {LEASE_END}
        FROM runs r JOIN tenants t ON t.name = r.tenant
        WHERE b.id = :id AND b.state = 'queued' AND b.stage = :stage AND r.id = b.run_id
        RETURNING b.id, generation, crashes - 1 AS crashes, one_by_one, run_id, seq, first_position,
                  last_position, interactive, refusals, next_wait, t.name, t.salt,
                  CAST(policy AS text) AS policy,
                  date_part('epoch', deadline_at - clock_timestamp()) AS deadline_in_s,
                  EXISTS (SELECT FROM calls WHERE run_id = b.run_id
                          AND position BETWEEN first_position AND last_position) AS has_called
    """
    row = execute_sql(connection, sql, id=batch_id, stage=stage).mappings().first()
    if row is None:
        return None
    columns = dict(row)
    columns["tenant"] = Tenant(columns.pop("name"), columns.pop("salt"))
    columns["policy"] = POLICY.validate_json(row["policy"])
    columns["next_wait"] = _WAIT.validate_python(row["next_wait"])
    return Lease(**columns)


def renew_lease(connection: Connection, lease: Lease) -> tuple[bool, bool]:
    """Lock the batch for this transaction and extend the lease. Gives its `halted` and `redo`."""
    sql = f"""
        UPDATE batches SET due_at = {LEASE_END}
        WHERE id = :id AND generation = :generation AND state = 'running' RETURNING halted, redo
    """
    row = execute_sql(connection, sql, id=lease.id, generation=lease.generation).first()
    if row is None:
        raise LeaseLost
    return row.halted, row.redo


def check_lease(connection: Connection, lease: Lease) -> None:
    """Call this first in every transaction that reserves a call or writes results."""
    halted, redo = renew_lease(connection, lease)
    if halted:
        raise RunEnded
    if redo:
        raise ItemErased


def queue_stage(connection: Connection, lease: Lease, stage: Stage, next_wait: Wait | None = None) -> Stage:
    """Release the lease so that the chain's next link can claim `stage`, and return `stage`."""
    sql = f"""
        UPDATE batches SET state = 'queued', stage = :stage, crashes = 0, due_at = {LEASE_END},
                           next_wait = CAST(:next_wait AS json), changed_at = clock_timestamp()
        WHERE id = :id
    """
    execute_sql(
        connection, sql, id=lease.id, stage=stage, next_wait=next_wait and to_json_parameter(next_wait)
    )
    return stage


def suspend_batch(connection: Connection, lease: Lease, stage: Stage, wait: Wait) -> None:
    """No wait outlasts the run's deadline."""
    sql = """
        UPDATE batches SET state = 'parked', stage = :stage, crashes = 0, waits_for = :reason,
            awaited_jobs = :jobs, awaited_source = :source, changed_at = clock_timestamp(),
            due_at = least(clock_timestamp() + make_interval(secs => :seconds),
                           (SELECT deadline_at FROM runs WHERE id = run_id))
        WHERE id = :id
    """
    execute_sql(connection, sql, id=lease.id, stage=stage, **asdict(wait) | {"jobs": list(wait.jobs)})


def close_batch(connection: Connection, lease: Lease) -> None:
    execute_sql(connection, f"UPDATE batches SET {CLOSED} WHERE id = :id", id=lease.id)


def record_stop(connection: Connection, lease: Lease, stop: Stop) -> None:
    sql = "UPDATE batches SET stopped_by = coalesce(stopped_by, :stop) WHERE id = :id"
    execute_sql(connection, sql, id=lease.id, stop=stop)


def record_refusals(connection: Connection, lease: Lease, refusals: dict[str, Failure]) -> None:
    check_lease(connection, lease)
    sql = "UPDATE batches SET refusals = refusals || CAST(:refusals AS jsonb) WHERE id = :id"
    execute_sql(connection, sql, id=lease.id, refusals=to_json_parameter(refusals))


def enable_single_item_mode(connection: Connection, lease: Lease) -> None:
    check_lease(connection, lease)
    execute_sql(connection, "UPDATE batches SET one_by_one = true WHERE id = :id", id=lease.id)
    suspend_batch(connection, lease, "resolve_identities", Wait("turn", 0))


def release_lease(connection: Connection, lease: Lease, *, is_crash: bool, delay_s: float) -> None:
    """After an error, have the stage retried in `delay_s`. Unless `is_crash`, the claim is not counted."""
    sql = """
        UPDATE batches SET state = 'queued', crashes = crashes - :uncounted,
                           due_at = clock_timestamp() + make_interval(secs => :delay_s)
        WHERE id = :id AND generation = :generation AND state = 'running'
    """
    execute_sql(
        connection,
        sql,
        id=lease.id,
        generation=lease.generation,
        uncounted=int(not is_crash),
        delay_s=delay_s,
    )
