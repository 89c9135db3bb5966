"""Operations on a tenant's segments and tier windows."""

from dataclasses import asdict

from pydantic import BaseModel
from sqlalchemy import Connection

from enrich.contract import SegmentName
from enrich.errors import EnrichError
from enrich.models.segments import Segment, SegmentList, SegmentOptions, TierWindowChange, TierWindows
from enrich.rules.identity.request_parsing import parse_request
from enrich.rules.tracking.segments import NO_SEGMENT, SegmentSettings
from enrich.rules.waterfall.lookup_cache import DAY_S
from enrich.subjects import SUBJECTS, SubjectName
from enrich.validation import Unvalidated, parse_model
from store import tier_windows
from store.tracking import scans, segments
from store.tracking.records import RecordPartition
from tasks.ai.definitions import resolve_ai_fields
from tasks.database_runtime import DatabaseRuntime
from tasks.operations.authorization import Principal


class _SegmentPath(BaseModel):
    name: SegmentName


def list_segments(runtime: DatabaseRuntime, principal: Principal, subject: SubjectName) -> SegmentList:
    partition = RecordPartition(principal.require("runs:read").name, SUBJECTS[subject])
    return SegmentList(segments=runtime.db.transact(_load_segments, partition))


def get_segment(runtime: DatabaseRuntime, principal: Principal, subject: SubjectName, name: str) -> Segment:
    partition = RecordPartition(principal.require("runs:read").name, SUBJECTS[subject])
    return runtime.db.transact(_load_segment, partition, name)


def set_segment(
    runtime: DatabaseRuntime,
    principal: Principal,
    subject: SubjectName,
    name: str,
    body: Unvalidated[SegmentOptions],
) -> Segment:
    """Create the segment or replace its options. Its records are rescheduled at once."""
    partition = RecordPartition(principal.require(*SUBJECTS[subject].scopes).name, SUBJECTS[subject])
    name, options = parse_model(_SegmentPath, {"name": name}).name, parse_model(SegmentOptions, body)
    if name == NO_SEGMENT:
        raise EnrichError("invalid_request", "name: a segment's name must not be blank.")
    selection = options.model_dump(include={"preset", "fields"}, exclude_none=True)
    fields = list(parse_request(subject, {"items": [{}], **selection}).selected_fields) if selection else None

    def save(connection: Connection) -> Segment:
        resolve_ai_fields(connection, partition.tenant, subject, fields or ())
        _save_segment(
            connection, partition, SegmentSettings(name, options.priority, fields, options.refresh_days)
        )
        return _load_segment(connection, partition, name)

    return runtime.db.transact(save)


def delete_segment(runtime: DatabaseRuntime, principal: Principal, subject: SubjectName, name: str) -> None:
    """Remove the segment's options. Its records keep the name, and come last."""
    partition = RecordPartition(principal.require(*SUBJECTS[subject].scopes).name, SUBJECTS[subject])

    def delete(connection: Connection) -> None:
        _load_segment(connection, partition, name)
        _save_segment(connection, partition, SegmentSettings(name))
        segments.delete_if_unused(connection, partition, name)

    runtime.db.transact(delete)


def get_tier_windows(runtime: DatabaseRuntime, principal: Principal) -> TierWindows:
    return runtime.db.transact(_load_windows, runtime, principal.require("runs:read").name)


def set_tier_windows(
    runtime: DatabaseRuntime, principal: Principal, body: Unvalidated[TierWindowChange]
) -> TierWindows:
    tenant, days = principal.require("admin").name, parse_model(TierWindowChange, body).days
    if not days.keys() <= (tiers := runtime.settings.tier_windows_s.keys()):
        raise EnrichError("invalid_request", f"days may name only the tiers {', '.join(tiers)}")

    def save(connection: Connection) -> TierWindows:
        before = _load_windows(connection, runtime, tenant)
        tier_windows.save_windows(connection, tenant, days)
        after = _load_windows(connection, runtime, tenant)
        for subject in SUBJECTS.values():
            decreases = {name: before.days[tier] - after.days[tier] for name, tier in subject.tiers.items()}
            if fields := [name for name, decrease in decreases.items() if decrease > 0]:
                seconds = max(decreases.values()) * DAY_S
                segments.advance_due_times(connection, RecordPartition(tenant, subject), fields, seconds)
        return after

    return runtime.db.transact(save)


def _save_segment(connection: Connection, partition: RecordPartition, segment: SegmentSettings) -> None:
    segments.save_segment(connection, partition, segment)
    segments.apply_intervals(connection, partition)
    scans.reopen_records(connection, partition)


def _load_segments(connection: Connection, partition: RecordPartition) -> list[Segment]:
    counts = segments.count_records(connection, partition)
    return [
        Segment(**asdict(segment), record_count=counts.get(segment.name, 0))
        for segment in segments.list_segments(connection, partition)
        if segment.name != NO_SEGMENT
    ]


def _load_segment(connection: Connection, partition: RecordPartition, name: str) -> Segment:
    for segment in _load_segments(connection, partition):
        if segment.name == name:
            return segment
    raise EnrichError("not_found", f"There is no such {partition.subject.name} segment.")


def _load_windows(connection: Connection, runtime: DatabaseRuntime, tenant: str) -> TierWindows:
    defaults_s = runtime.settings.tier_windows_s
    windows_s = tier_windows.get_windows_s(connection, tenant, defaults_s)
    return TierWindows(
        days={tier: seconds / DAY_S for tier, seconds in windows_s.items()},
        default_days={tier: seconds / DAY_S for tier, seconds in defaults_s.items()},
    )
