"""Allocating budget to a batch's items, against the run's cap and the tenant's monthly cap."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from enrich.rules.runs.budget import Funds, plan_allocation
from store.database import execute_sql
from store.runs import batches
from store.runs.batches import Lease
from store.tenants import THIS_MONTH


@dataclass(frozen=True, slots=True)
class Allocation:
    item_count: int
    """How many of the items, from the first, may make paid calls."""
    is_exhausted: bool = False
    """The next item does not fit, and no budget will be released for it."""


def allocate_budget(
    connection: Connection,
    lease: Lease,
    worst_case_costs: Sequence[int],
    *,
    max_item_cost: int,
    default_monthly_cap: int,
) -> Allocation:
    """Replace the batch's allocation with one for its unfinished items, in the current month.

    `max_item_cost` is assumed for the items of earlier batches that have not stated their costs.
    """
    batches.check_lease(connection, lease)
    execute_sql(
        connection, "SELECT FROM tenants WHERE name = :name FOR NO KEY UPDATE", name=lease.tenant.name
    )
    # The trigger credits the unspent allocation to the earlier month, before `month` changes below.
    execute_sql(
        connection, f"UPDATE batches SET allowed = spent WHERE id = :id AND month < {THIS_MONTH}", id=lease.id
    )
    sql = f"""
        SELECT b.allowed - b.spent AS allocated, r.cap - totals.allowed AS run_remaining,
               coalesce(t.monthly_cap, :default_cap) - coalesce(m.allowed, 0) AS month_remaining,
               totals.required_earlier, totals.is_run_stopped
        FROM batches b JOIN runs r ON r.id = b.run_id JOIN tenants t ON t.name = b.tenant
        LEFT JOIN monthly_spend m ON m.tenant = b.tenant AND m.month = {THIS_MONTH},
        LATERAL (
            SELECT CAST(sum(allowed) AS bigint) AS allowed,
                   bool_or(stopped_by = 'budget') IS true AS is_run_stopped,
                   CAST(sum(CASE WHEN seq < b.seq THEN coalesce(wanted, size * CAST(:max_cost AS bigint))
                                 ELSE 0 END) AS bigint) AS required_earlier
            FROM batches WHERE run_id = b.run_id
        ) totals
        WHERE b.id = :id
    """
    row = execute_sql(
        connection, sql, id=lease.id, max_cost=max_item_cost, default_cap=default_monthly_cap
    ).one()
    funds = Funds(**row._asdict())
    decision = plan_allocation(worst_case_costs, funds)
    sql = f"""
        UPDATE batches SET allowed = spent + :amount, wanted = :unfunded, month = {THIS_MONTH} WHERE id = :id
    """
    execute_sql(connection, sql, id=lease.id, amount=decision.allocated, unfunded=decision.unfunded)
    if decision.item_count == len(worst_case_costs) or decision.allocated:
        return Allocation(decision.item_count)
    is_exhausted = funds.is_run_stopped or not (
        funds.required_earlier
        or _can_budget_be_released(connection, lease, funds, worst_case_costs[decision.item_count])
    )
    return Allocation(decision.item_count, is_exhausted)


def release_allocation(connection: Connection, lease: Lease) -> None:
    """Release the unspent allocation. The batch keeps its priority among its run's batches."""
    execute_sql(connection, "UPDATE batches SET allowed = spent, wanted = NULL WHERE id = :id", id=lease.id)


def _can_budget_be_released(connection: Connection, lease: Lease, funds: Funds, cost: int) -> bool:
    """Whether the cap that `cost` exceeds has allocations or open calls, whose surplus will be released."""
    sql = """
        SELECT EXISTS (SELECT FROM batches WHERE tenant = :tenant AND state IN ('queued', 'running', 'parked')
                                             AND allowed > spent AND run_id = coalesce(:run_id, run_id))
            OR EXISTS (SELECT FROM calls WHERE tenant = :tenant AND state = 'reserved'
                                           AND run_id = coalesce(:run_id, run_id))
    """
    run_id = lease.run_id if cost > funds.allocated + funds.run_remaining else None
    return bool(execute_sql(connection, sql, tenant=lease.tenant.name, run_id=run_id).scalar_one())
