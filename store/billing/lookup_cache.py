"""The lookup result cache. Each row also references its latest call, which lets runs share one call."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import Connection

from enrich.answers import Candidate, Failure
from enrich.rules.waterfall.lookup_cache import UNKNOWN_BLOCK_S, LookupResult
from enrich.rules.waterfall.state_machine import Lookup
from store.database import build_json_lines_sql, execute_sql, to_json_lines, to_json_parameter
from store.stored_json import create_strict_adapter

CANDIDATES = create_strict_adapter(tuple[Candidate, ...])


class CacheEntry(NamedTuple):
    version: int = 0
    result: LookupResult | None = None
    in_flight: bool = False
    job: str | None = None
    maybe_billed: bool = False
    """Its latest call has an unknown outcome, and is too recent to send again."""
    backoff_reason: str | None = None
    """The failure of its latest call, during the backoff after it."""

    def get_outcome(
        self, next_lookup: Lookup, at: float, *, are_repeats_free: bool
    ) -> LookupResult | tuple[Failure, str] | None:
        """Return the result that is valid `at` that time, or the failure and detail that forbid a call.

        None means that the lookup has to be sent or awaited.
        """
        if (
            self.result
            and self.result.is_valid_at(next_lookup.max_age_s, at)
            and self.result.has_coverage(next_lookup.optional_fields)
        ):
            return self.result
        if self.backoff_reason:
            return "unavailable", self.backoff_reason
        if self.maybe_billed and not are_repeats_free:
            return "unknown", "not_sent_again"
        return None


def load_entries(connection: Connection, keys: Collection[str]) -> dict[str, CacheEntry]:
    sql = """
        SELECT key, version, CAST(candidates AS text), date_part('epoch', fetched_at) AS fetched_at,
               misses, opted_out, cost, state IS NOT DISTINCT FROM 'reserved' AS in_flight, job,
               coalesce(maybe_billed, false) AS maybe_billed, backoff_reason
        FROM answers LEFT JOIN LATERAL (
            SELECT state, job, state = 'unknown' AND sent_at > now() - make_interval(secs => :block_s)
                   AS maybe_billed,
                   CASE WHEN retry_at > now() THEN coalesce(detail, outcome) END AS backoff_reason
            FROM calls WHERE id = call_id LIMIT 1
        ) latest ON true
        WHERE key = ANY(:keys)
    """
    entries = dict.fromkeys(keys, CacheEntry())
    for row in execute_sql(connection, sql, keys=list(keys), block_s=UNKNOWN_BLOCK_S):
        result = row.candidates and LookupResult(
            CANDIDATES.validate_json(row.candidates), row.fetched_at, row.misses, row.opted_out, row.cost
        )
        entries[row.key] = CacheEntry(
            row.version, result, row.in_flight, row.job, row.maybe_billed, row.backoff_reason
        )
    return entries


def save_secondary_entries(
    connection: Connection, tenant: str, results: Mapping[str, tuple[LookupResult, str | None]], keep_s: float
) -> None:
    """Cache accepted results under secondary keys, each with the ref of the person that it is about.

    An existing hit younger than `keep_s` is kept: it may be about another company on the same domain.
    """
    sql = f"""
        INSERT INTO answers (tenant, version, key, person, candidates, fetched_at, cost)
        SELECT :tenant, 1, key, person, candidates, to_timestamp(at), cost
        FROM ROWS FROM (
            json_to_recordset(CAST(:rows AS json)) AS (key text, person text, at float8, cost bigint),
            {build_json_lines_sql("candidates")}
        ) new(key, person, at, cost, candidates)
        ON CONFLICT (key) DO UPDATE SET version = answers.version + 1, candidates = EXCLUDED.candidates,
            fetched_at = EXCLUDED.fetched_at, misses = 0, cost = EXCLUDED.cost, changed_on = current_date
        WHERE NOT answers.opted_out
          AND (answers.misses > 0
               OR (answers.fetched_at < EXCLUDED.fetched_at - make_interval(secs => :keep_s)) IS NOT false)
    """
    ordered = sorted(results.items())
    rows = [
        {"key": key, "person": person, "at": it.fetched_at, "cost": it.cost} for key, (it, person) in ordered
    ]
    candidates = to_json_lines([it.candidates for _, (it, _) in ordered], CANDIDATES)
    execute_sql(
        connection, sql, tenant=tenant, rows=to_json_parameter(rows), candidates=candidates, keep_s=keep_s
    )
