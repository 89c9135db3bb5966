"""A tenant's yearly budget for its scans, and the record statistics that its plan uses."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection

from enrich.rules.tracking.yearly_plan import YEAR_DAYS, Cohort
from store.database import execute_sql
from store.tracking.records import RecordPartition
from store.tracking.tracked_runs import SCAN

YEAR = timedelta(days=YEAR_DAYS)

_CHARGED = "(SELECT coalesce(sum(charged), 0) FROM trigger_spend WHERE tenant = :tenant AND payer = :payer)"
# An open run counts towards the new year, so that its refund cannot raise the budget.
_SETTLED = (
    f"{_CHARGED} - (SELECT coalesce(sum(cap), 0) FROM tracked_runs WHERE tenant = :tenant AND payer = :payer)"
)
_IS_NEW = "processed_at IS NULL AND run_id IS NULL"
_TRACKED = "records WHERE tenant = :tenant AND subject = :subject AND item IS NOT NULL"


@dataclass(frozen=True, slots=True)
class YearlyBudget:
    amount: int
    spent: int
    starts_at: datetime
    revised_at: datetime
    """When the planned refresh intervals were last calculated."""

    @property
    def ends_at(self) -> datetime:
        return self.starts_at + YEAR

    @property
    def remaining(self) -> int:
        return self.amount - self.spent


@dataclass(frozen=True, slots=True)
class SampledRecord:
    segment: str
    is_new: bool
    entity_ref: str
    item: dict[str, Any]


def lock_budget(connection: Connection, tenant: str) -> YearlyBudget | None:
    """Return the current year's budget, renewed if its year has ended. Lock it before `record_lists`."""
    if not execute_sql(
        connection, "SELECT FROM yearly_budgets WHERE tenant = :tenant FOR UPDATE", tenant=tenant
    ).rowcount:
        return None
    sql = f"""
        UPDATE yearly_budgets SET starts_at = date_bin(:year, now(), starts_at), charged_before = {_SETTLED}
        WHERE tenant = :tenant AND starts_at <= now() - :year
    """
    execute_sql(connection, sql, tenant=tenant, payer=SCAN, year=YEAR)
    sql = f"""
        SELECT amount, CAST({_CHARGED} - charged_before AS bigint) AS spent, starts_at, revised_at
        FROM yearly_budgets WHERE tenant = :tenant
    """
    return YearlyBudget(**execute_sql(connection, sql, tenant=tenant, payer=SCAN).mappings().one())


def save_budget(connection: Connection, tenant: str, amount: int) -> None:
    """Changing `amount` keeps the year's start and its spend."""
    sql = f"""
        INSERT INTO yearly_budgets VALUES (:tenant, :amount, now(), {_SETTLED}, now())
        ON CONFLICT (tenant) DO UPDATE SET amount = EXCLUDED.amount
    """
    execute_sql(connection, sql, tenant=tenant, payer=SCAN, amount=amount)


def mark_revised(connection: Connection, tenant: str) -> None:
    execute_sql(
        connection, "UPDATE yearly_budgets SET revised_at = now() WHERE tenant = :tenant", tenant=tenant
    )


def delete_budget(connection: Connection, tenant: str) -> None:
    execute_sql(connection, "DELETE FROM yearly_budgets WHERE tenant = :tenant", tenant=tenant)


def has_open_scan_run(connection: Connection, tenant: str) -> bool:
    sql = "SELECT EXISTS (SELECT FROM tracked_runs WHERE tenant = :tenant AND payer = :payer)"
    return bool(execute_sql(connection, sql, tenant=tenant, payer=SCAN).scalar_one())


def load_cohorts(connection: Connection, partition: RecordPartition) -> dict[str, list[Cohort]]:
    """Return them by segment. A record that has only ever failed counts as new."""
    sql = f"""
        SELECT segment, count(*), {_IS_NEW},
               CASE WHEN run_id IS NULL THEN coalesce(CAST(extract(day FROM now() - processed_at) AS int), 0)
                    ELSE 0 END,
               CASE WHEN run_id IS NULL AND state = 'complete'
                    THEN CAST(extract(day FROM coalesce(earliest_due_at, due_at) - now()) AS int) END
        FROM {_TRACKED} GROUP BY 1, 3, 4, 5
    """
    cohorts = defaultdict(list)
    for segment, *values in execute_sql(connection, sql, **partition.key):
        cohorts[segment].append(Cohort(*values))
    return cohorts


def sample_records(connection: Connection, partition: RecordPartition, size: int) -> list[SampledRecord]:
    """Return up to `size` new and `size` processed records of each segment. Entity refs are hashes."""
    # A top-N sort of each group is faster than a window function, which sorts every record.
    sql = f"""
        SELECT segment, is_new, entity_ref, item FROM (
            SELECT segment, {_IS_NEW} AS is_new, array_agg(id) AS ids, array_agg(entity_ref) AS refs
            FROM {_TRACKED} GROUP BY 1, 2
        ) grouped,
        LATERAL (SELECT * FROM unnest(ids, refs) it(id, entity_ref) ORDER BY entity_ref LIMIT :size) sampled,
        LATERAL (SELECT item FROM records WHERE id = sampled.id LIMIT 1) r
    """
    return [
        SampledRecord(**row) for row in execute_sql(connection, sql, size=size, **partition.key).mappings()
    ]
