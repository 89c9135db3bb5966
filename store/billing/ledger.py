"""Paid calls, which are reserved before they are sent and settled together with their results."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import Connection

from enrich.answers import Candidate, Clues
from enrich.rules.identity.suppression import is_about_erased_person, list_candidate_keys, redact_candidates
from store.billing.lookup_cache import CANDIDATES
from store.database import build_json_lines_sql, execute_sql, to_json_lines, to_json_parameter
from store.entities import suppressions
from store.runs import batches
from store.runs.batches import Lease
from store.tenants import THIS_MONTH


class InsufficientAllocation(Exception):
    """The batch's allocation does not cover the calls, or is out of date. Nothing was reserved."""


@dataclass(slots=True)
class CallRequest:
    """A lookup to send, for the item that pays. Not frozen, like `Call`, which saves CPU time."""

    key: str
    version: int
    position: int
    source: str
    question: Clues
    person: str | None = None
    job: str | None = None
    max_cost: int = 0
    """What is reserved for the call."""
    failure_count: int = 0
    """How many of the batch's earlier calls for this lookup failed."""


_CALL_REQUESTS: TypeAdapter[Sequence[CallRequest]] = TypeAdapter(list[CallRequest])


@dataclass(slots=True)
class Call:
    id: int
    sent_at: float
    order: CallRequest


type RetryKind = Literal["backoff", "probe"]
"""Marks an unbilled failure that its batch retries. A circuit breaker's probe uses none of the attempts."""


class Settlement(NamedTuple):
    id: int
    outcome: str
    """`answered`, `no_match`, `opted_out`, or the failure."""
    cost: int = 0
    detail: str | None = None
    candidates: tuple[Candidate, ...] | None = None
    """None for a failure, which is not cached."""
    latency_s: float | None = None
    backoff_s: float | None = None
    """How long the lookup must not be sent again after a failure."""
    person_lookup: Clues | None = None
    """The inputs that were sent, if they describe a person."""
    retry_kind: RetryKind | None = None


class PastCall(NamedTuple):
    key: str
    position: int
    outcome: str | None
    """None while it is in flight."""
    cost: int
    detail: str | None
    retry_kind: RetryKind | None = None
    age_s: float = 0
    """Seconds from its end until it was read."""


def reserve_calls(
    connection: Connection, lease: Lease, requests: Sequence[CallRequest], default_monthly_cap: int
) -> list[Call]:
    """Claim the lookups and count each `max_cost` as spent. One that changed since it was read is omitted.

    The allocation is out of date once its month has ended, or the monthly cap no longer covers it.
    """
    batches.check_lease(connection, lease)
    sql = f"""
        WITH requested AS (
            SELECT nextval('calls_id_seq') AS id, * FROM json_to_recordset(CAST(:requests AS json))
                AS r(key text, version int, position int, source text, person text, job text, max_cost bigint)
        ), claimed AS (
            INSERT INTO answers (key, tenant, version, call_id, person)
            SELECT key, :tenant, version + 1, id, person FROM requested ORDER BY key
            ON CONFLICT (key) DO UPDATE SET version = EXCLUDED.version, call_id = EXCLUDED.call_id,
                                            changed_on = current_date
            WHERE answers.version = EXCLUDED.version - 1
            RETURNING call_id AS id
        ), charged AS (
            -- A batch that reserves nothing has no allocation, and needs a month in case the vendor bills.
            UPDATE batches SET spent = spent + total, uncertain = uncertain + total,
                               month = coalesce(month, {THIS_MONTH})
            FROM (SELECT coalesce(sum(max_cost), 0) AS total FROM requested JOIN claimed USING (id)) claims
            WHERE id = :batch_id AND spent + total <= allowed AND (total = 0 OR EXISTS (
                SELECT FROM monthly_spend m JOIN tenants t ON t.name = m.tenant
                WHERE m.tenant = :tenant AND m.month = batches.month AND m.month = {THIS_MONTH}
                  AND m.allowed <= coalesce(t.monthly_cap, :default_cap)))
            RETURNING id
        )
        INSERT INTO calls (id, tenant, run_id, position, batch_id, generation, source, answer_key, person,
                           job, cost, sent_at)
        SELECT id, :tenant, :run_id, position, :batch_id, :generation, source, key, person, job, max_cost,
               now()
        FROM requested JOIN claimed USING (id) ORDER BY id
        RETURNING id, answer_key, date_part('epoch', sent_at) AS sent_at,
                  EXISTS (SELECT FROM charged) AS charged
    """
    owner = {"tenant": lease.tenant.name, "run_id": lease.run_id, "generation": lease.generation}
    encoded = to_json_parameter(requests, _CALL_REQUESTS)
    claimed = execute_sql(
        connection, sql, requests=encoded, default_cap=default_monthly_cap, batch_id=lease.id, **owner
    ).all()
    if claimed and not claimed[0].charged:
        raise InsufficientAllocation
    by_key = {request.key: request for request in requests}
    return [Call(row.id, row.sent_at, by_key[row.answer_key]) for row in claimed]


def settle_calls(connection: Connection, settlements: Sequence[Settlement]) -> None:
    """Store answers with their real costs, once. It needs no lease: what was paid for is always kept.

    Call `lock_batches` first. An `unknown` call counts at its reserved or reported cost, whichever is higher,
    and can still be settled if its result arrives. Each cost counts in the month in which its call was sent.
    """
    sql = f"""
        WITH new AS (
            SELECT * FROM ROWS FROM (
                json_to_recordset(CAST(:rows AS json))
                    AS (id bigint, outcome text, cost bigint, detail text, latency_s real, backoff_s float8,
                        retry_kind text),
                {build_json_lines_sql("candidates")}
            ) s(id, outcome, cost, detail, latency_s, backoff_s, retry_kind, candidates)
        ), old AS (
            SELECT id, cost FROM calls WHERE id = ANY(:ids) AND state <> 'settled'
        ), settled AS (
            UPDATE calls SET outcome = new.outcome, detail = new.detail, retry_kind = new.retry_kind,
                retry_at = now() + make_interval(secs => new.backoff_s),
                latency_s = coalesce(new.latency_s, date_part('epoch', now() - sent_at)),
                state = CASE WHEN new.outcome <> 'unknown' THEN 'settled'
                             WHEN state = 'reserved' THEN 'unknown' ELSE state END,
                cost = CASE WHEN new.outcome = 'unknown' THEN greatest(old.cost, new.cost) ELSE new.cost END
            FROM new JOIN old USING (id) WHERE calls.id = new.id
            RETURNING batch_id, answer_key, sent_at, calls.state, calls.outcome, calls.cost,
                      old.cost AS reserved, new.candidates
        ), cached AS (
            UPDATE answers SET version = version + 1, candidates = s.candidates, fetched_at = s.sent_at,
                cost = s.cost, opted_out = s.outcome = 'opted_out',
                misses = CASE WHEN s.outcome = 'no_match' THEN misses + 1 ELSE 0 END
            FROM settled s
            WHERE key = s.answer_key AND s.candidates IS NOT NULL AND (fetched_at > s.sent_at) IS NOT true
        ), changes AS (
            SELECT batch_id, b.tenant, b.month AS batch_month, least(b.month, sent_month) AS call_month,
                   cost - reserved AS change,
                   CASE WHEN s.state = 'settled' THEN 0 ELSE cost END - reserved AS uncertain_change
            FROM settled s JOIN batches b ON b.id = batch_id,
                 CAST(date_trunc('month', sent_at AT TIME ZONE 'UTC') AS date) sent_month
        ), reassigned AS (
            -- The trigger on batches counts every change in the batch's current month.
            INSERT INTO monthly_spend
            SELECT tenant, month, sum(amount)
            FROM changes, LATERAL (VALUES (call_month, change), (batch_month, -change)) entry(month, amount)
            WHERE call_month < batch_month GROUP BY tenant, month
            ON CONFLICT (tenant, month) DO UPDATE SET allowed = monthly_spend.allowed + EXCLUDED.allowed
        )
        UPDATE batches SET spent = spent + change, uncertain = uncertain + uncertain_change,
            allowed = CASE WHEN state = 'done' THEN spent + change
                           ELSE greatest(allowed + earlier_months_change, spent + change) END
        FROM (SELECT batch_id, sum(change) AS change, sum(uncertain_change) AS uncertain_change,
                     sum(CASE WHEN call_month < batch_month THEN change ELSE 0 END) AS earlier_months_change
              FROM changes GROUP BY batch_id) totals
        WHERE id = batch_id
    """
    settlements = _redact_erased_people(connection, settlements)
    rows = [
        {
            "id": it.id,
            "outcome": it.outcome,
            "cost": it.cost,
            "detail": it.detail,
            "latency_s": it.latency_s,
            "backoff_s": it.backoff_s,
            "retry_kind": it.retry_kind,
        }
        for it in settlements
    ]
    candidates = to_json_lines([it.candidates for it in settlements], CANDIDATES)
    execute_sql(
        connection,
        sql,
        rows=to_json_parameter(rows),
        candidates=candidates,
        ids=[it.id for it in settlements],
    )


def _redact_erased_people(connection: Connection, settlements: Sequence[Settlement]) -> Sequence[Settlement]:
    """A result can reveal an erased person. Its cost is kept, and nothing about that person."""
    keys = {
        each.id: {key for candidate in each.candidates for key in list_candidate_keys(candidate)}
        for each in settlements
        if each.person_lookup is not None and each.candidates
    }
    if not keys:
        return settlements
    erased_keys: dict[int, set[str]] = {}
    sql = "SELECT tenant, array_agg(id) AS ids FROM calls WHERE id = ANY(:ids) GROUP BY 1 ORDER BY 1"
    for row in execute_sql(connection, sql, ids=list(keys)).all():
        found = suppressions.filter_suppressed_keys(
            connection, row.tenant, {key for each in row.ids for key in keys[each]}
        )
        erased_keys |= {each: keys[each] & found for each in row.ids}
    return [
        _redact_settlement(it, erased_keys[it.id]) if erased_keys.get(it.id) else it for it in settlements
    ]


def _redact_settlement(settlement: Settlement, erased_keys: set[str]) -> Settlement:
    candidates = settlement.candidates or ()
    if is_about_erased_person(settlement.person_lookup or {}, candidates, erased_keys):
        return settlement._replace(outcome="opted_out", candidates=())
    return settlement._replace(candidates=redact_candidates(candidates, erased_keys))


def lock_batches(connection: Connection, batch_ids: Sequence[int]) -> None:
    """A call changes only under its batch's lock, so two settlements of it cannot both count."""
    execute_sql(
        connection,
        "SELECT FROM batches WHERE id = ANY(:ids) ORDER BY id FOR NO KEY UPDATE",
        ids=list(batch_ids),
    )


def list_batch_calls(connection: Connection, lease: Lease, keys: Sequence[str]) -> list[PastCall]:
    """Return the batch's own calls for the cache `keys`, oldest first."""
    sql = """
        SELECT answer_key AS key, position, outcome, cost, detail, retry_kind,
               date_part('epoch', clock_timestamp() - sent_at) - coalesce(latency_s, 0) AS age_s
        FROM calls
        WHERE run_id = :run_id AND position BETWEEN :first AND :last AND answer_key = ANY(:keys) ORDER BY id
    """
    span = {"first": lease.first_position, "last": lease.last_position}
    rows = execute_sql(connection, sql, run_id=lease.run_id, keys=list(keys), **span)
    return [PastCall(**row) for row in rows.mappings()]


def record_sweep(connection: Connection) -> bool:
    """Return False during the grace period after sweeps were interrupted, as by an outage of Postgres.

    Such an outage expires the leases of live workers, which need that time to settle the results they hold.
    One sweep always runs between two grace periods, so that slow sweeps cannot postpone it indefinitely.
    """
    sql = """
        UPDATE sweep_state SET swept_at = now(), grace_until = CASE
            WHEN swept_at < now() - interval '10 seconds' AND grace_until <= swept_at
            THEN now() + interval '10 seconds' ELSE grace_until END
        RETURNING grace_until <= now()
    """
    return bool(execute_sql(connection, sql).scalar_one())


def mark_orphans_unknown(connection: Connection) -> int:
    """Mark calls whose worker lost its lease: they may have been sent, and no worker will settle them."""
    sql = """
        UPDATE calls SET state = 'unknown', outcome = 'unknown', detail = 'worker_lost'
        WHERE state = 'reserved' AND id = ANY(ARRAY(
            SELECT id FROM calls c WHERE state = 'reserved' AND job IS NULL AND NOT EXISTS (
                SELECT FROM batches WHERE id = c.batch_id AND generation = c.generation
                                      AND state = 'running' AND due_at > clock_timestamp())
            FOR NO KEY UPDATE SKIP LOCKED))
    """
    return execute_sql(connection, sql).rowcount


_SUMS = """
    SELECT source, outcome, latency_log2, CAST(sum(calls) AS bigint) AS calls, sum(latency_s) AS latency_s,
           CAST(sum(billed) AS bigint) AS billed, CAST(sum(uncertain) AS bigint) AS uncertain
    FROM {rows} GROUP BY source, outcome, latency_log2
"""


@dataclass(frozen=True, slots=True)
class CallCount:
    source: str
    outcome: str
    latency_log2: int | None
    calls: int
    latency_s: float
    billed: int
    uncertain: int


def get_call_counts(connection: Connection) -> list[CallCount]:
    return [CallCount(**row) for row in execute_sql(connection, _SUMS.format(rows="call_counts")).mappings()]


def compact_call_counts(connection: Connection) -> None:
    """Replace the rows with their sums. It is one statement, so a reader sees the same totals throughout."""
    sql = "WITH folded AS (DELETE FROM call_counts RETURNING *) INSERT INTO call_counts" + _SUMS
    if execute_sql(connection, "SELECT pg_try_advisory_xact_lock(hashtext('enrich.fold'))").scalar_one():
        execute_sql(connection, sql.format(rows="folded"))
