"""Segments, and the due times that depend on their refresh intervals."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection

from enrich.errors import EnrichError
from enrich.models.segments import MAX_SEGMENTS
from enrich.rules.tracking.records import RecordInput
from enrich.rules.tracking.refresh_schedule import MIN_REFRESH_INTERVAL_S
from enrich.rules.tracking.segments import NO_SEGMENT, SegmentSettings
from store.database import execute_sql, to_json_parameter
from store.tracking import records, scans
from store.tracking.records import RecordPartition

_OWN = "tenant = :tenant AND subject = :subject"

# A `due_at` before `earliest_due_at` was set by an event such as a job change, and is not postponed.
_IS_SCHEDULED = "state IN ('complete', 'incomplete') AND due_at >= coalesce(earliest_due_at, due_at)"


def list_segments(connection: Connection, partition: RecordPartition) -> list[SegmentSettings]:
    """Return them in priority order. `NO_SEGMENT` is always the last."""
    sql = f"""
        SELECT name, priority, fields, refresh_days, planned_refresh_days FROM segments
        WHERE {_OWN} ORDER BY priority, name = '', name
    """
    found = [SegmentSettings(**row) for row in execute_sql(connection, sql, **partition.key).mappings()]
    return found if found and found[-1].name == NO_SEGMENT else [*found, SegmentSettings(NO_SEGMENT)]


def count_records(connection: Connection, partition: RecordPartition) -> dict[str, int]:
    sql = f"SELECT segment, count(*) AS total FROM records WHERE {_OWN} AND item IS NOT NULL GROUP BY 1"
    return {row.segment: row.total for row in execute_sql(connection, sql, **partition.key)}


def _register_names(
    connection: Connection, partition: RecordPartition, names: Collection[str], *, is_limited: bool = True
) -> None:
    """A scan selects by segment, so every name that a record has must be registered."""
    records.lock_partition(connection, partition)
    sql = """
        INSERT INTO segments (tenant, subject, name)
        SELECT :tenant, :subject, unnest(CAST(:names AS text[])) ON CONFLICT DO NOTHING
    """
    is_inserted = execute_sql(connection, sql, names=list(names), **partition.key).rowcount
    if is_limited and is_inserted and len(list_segments(connection, partition)) - 1 > MAX_SEGMENTS:
        raise EnrichError(
            "invalid_request",
            f"segment: a tenant may have at most {MAX_SEGMENTS} {partition.subject.name} segments. "
            "Check the list's segment column, or remove unused segments with `enrich segments delete`.",
        )


def save_segment(connection: Connection, partition: RecordPartition, segment: SegmentSettings) -> None:
    _register_names(connection, partition, [segment.name])
    sql = f"""
        UPDATE segments SET priority = :priority, fields = :fields, refresh_days = :refresh_days,
            planned_refresh_days = NULL
        WHERE {_OWN} AND name = :name
    """
    options = {"priority": segment.priority, "fields": segment.fields, "refresh_days": segment.refresh_days}
    execute_sql(connection, sql, name=segment.name, **options, **partition.key)


def save_planned_interval(
    connection: Connection, partition: RecordPartition, name: str, days: int | None
) -> None:
    _register_names(connection, partition, [name])
    sql = f"UPDATE segments SET planned_refresh_days = :days WHERE {_OWN} AND name = :name"
    execute_sql(connection, sql, name=name, days=days, **partition.key)


def delete_if_unused(connection: Connection, partition: RecordPartition, name: str) -> None:
    sql = f"""
        DELETE FROM segments WHERE {_OWN} AND name = :name
           AND NOT EXISTS (SELECT FROM records WHERE {_OWN} AND segment = :name AND item IS NOT NULL)
    """
    execute_sql(connection, sql, name=name, **partition.key)


def apply_intervals(
    connection: Connection, partition: RecordPartition, only: Sequence[int] | None = None
) -> None:
    """Recalculate `due_at` from the segments' refresh intervals, for all records or for the ids `only`."""
    records.lock_partition(connection, partition)
    due_at = f"""greatest(coalesce(earliest_due_at, due_at), processed_at + (
        SELECT make_interval(hours => 24 * greatest(refresh_days, planned_refresh_days)) FROM segments
        WHERE {_OWN} AND name = records.segment))"""
    sql = f"""
        UPDATE records SET earliest_due_at = coalesce(earliest_due_at, due_at), due_at = {due_at}
        WHERE {_OWN} AND {_IS_SCHEDULED} AND due_at <> {due_at} {"AND id = ANY(:ids)" * (only is not None)}
    """
    execute_sql(connection, sql, ids=list(only or ()), **partition.key)


def advance_due_times(
    connection: Connection, partition: RecordPartition, tier_fields: Sequence[str], seconds: float
) -> None:
    """Make the records that have one of `tier_fields` due `seconds` earlier, after a window was shortened.

    A record that is selected before it is stale costs nothing, and gets its exact due time from that run.
    """
    records.lock_partition(connection, partition)
    earlier = """least(coalesce(earliest_due_at, due_at), greatest(
        coalesce(earliest_due_at, due_at) - make_interval(secs => :seconds),
        processed_at + make_interval(secs => :rest_s)))"""
    sql = f"""
        UPDATE records SET earliest_due_at = {earlier}
        WHERE {_OWN} AND {_IS_SCHEDULED} AND processed_fields && CAST(:fields AS text[])
    """
    execute_sql(
        connection,
        sql,
        fields=list(tier_fields),
        seconds=seconds,
        rest_s=MIN_REFRESH_INTERVAL_S,
        **partition.key,
    )
    apply_intervals(connection, partition)


def put_records(
    connection: Connection,
    partition: RecordPartition,
    entries: Collection[RecordInput],
    *,
    is_limited: bool = True,
) -> int:
    """Write `entries` with their segments. Return how many records are new, changed or in another segment."""
    written_refs = records.upsert_records(connection, partition, entries)
    segment_by_ref = {entry.ref: entry.segment for entry in entries if entry.segment is not None}
    if segment_by_ref:
        _register_names(connection, partition, set(segment_by_ref.values()), is_limited=is_limited)
        written_refs |= _move_records(connection, partition, segment_by_ref)
    return len(written_refs)


def _move_records(
    connection: Connection, partition: RecordPartition, segment_by_ref: Mapping[str, str]
) -> set[str]:
    """Return the refs of the records whose segment changed. They appear in the change feed."""
    sql = f"""
        UPDATE records SET segment = CAST(:segments AS jsonb) ->> ref, change = nextval('record_changes')
        WHERE {_OWN} AND ref = ANY(:refs) AND segment <> CAST(:segments AS jsonb) ->> ref RETURNING id, ref
    """
    rows = execute_sql(
        connection,
        sql,
        segments=to_json_parameter(segment_by_ref),
        refs=list(segment_by_ref),
        **partition.key,
    )
    ref_by_id = {row.id: row.ref for row in rows}
    apply_intervals(connection, partition, list(ref_by_id))
    scans.reopen_records(connection, partition, list(ref_by_id))
    return set(ref_by_id.values())
