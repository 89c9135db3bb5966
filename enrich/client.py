"""A typed client for the HTTP API."""

import time
import uuid
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Literal, Self, Unpack
from urllib.parse import quote

from typing_extensions import TypedDict

from enrich.contract import CompanyItem, Item, ItemPage, Order, PersonItem, Preset, Refresh, Run, RunPage
from enrich.events import Event, Receipt
from enrich.models.access import AccessReport
from enrich.models.admin import EntityReset
from enrich.models.ai import AiField, AiFieldDefinition, AiFieldList, SimilarEntities, SimilarEntity
from enrich.models.bounces import BounceReceipt
from enrich.models.costs import Estimate
from enrich.models.entities import Entity, Erasure
from enrich.models.export import ExportedEntity, ExportPage
from enrich.models.history import (
    MAX_PAGE_SIZE,
    ChangeKind,
    ChangePage,
    Correction,
    CorrectionPage,
    EntityHistory,
    Review,
    ReviewPage,
    ReviewState,
    UnmergeResult,
)
from enrich.models.report import Report, SpendSummary
from enrich.models.segments import Plan, Segment, SegmentList, TierWindows
from enrich.models.tracking import Count, RecordPage, Registered
from enrich.subjects import SubjectName
from enrich.transport import Transport

_MAX_POLL_WAIT_S = 30


class RetryOptions(TypedDict, total=False):
    max_cost_usd: Decimal | str
    deadline_s: float
    callback_url: str


class RunOptions(RetryOptions, total=False):
    preset: Preset
    fields: list[str]
    refresh: Refresh
    max_field_cost_usd: dict[str, Decimal | str]
    concurrency: int
    include_values: bool
    order: Order
    track: bool


class Client:
    """Every request is idempotent, and is retried after a lost connection or a gateway error.

    Raises `EnrichError` with the API's `code` if a request fails.
    """

    def __init__(self, base_url: str, api_key: str, *, timeout_s: float = 120) -> None:
        self._api = Transport(base_url, api_key, timeout_s + _MAX_POLL_WAIT_S)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._api.close()

    def company(
        self,
        items: Iterable[CompanyItem],
        *,
        idempotency_key: str | None = None,
        **options: Unpack[RunOptions],
    ) -> Run:
        """Start a company run, and return at once."""
        return self._start_run("/company/runs", {"items": list(items), **options}, idempotency_key)

    def people(
        self,
        items: Iterable[PersonItem],
        *,
        idempotency_key: str | None = None,
        **options: Unpack[RunOptions],
    ) -> Run:
        """Start a people run, and return at once."""
        return self._start_run("/people/runs", {"items": list(items), **options}, idempotency_key)

    def retry(
        self, run: Run | str, *, idempotency_key: str | None = None, **options: Unpack[RetryOptions]
    ) -> Run:
        """Start a new run for the fields that failed or were skipped."""
        return self._start_run(f"{_build_run_path(run)}/retry", options, idempotency_key)

    def run(self, run: Run | str, *, wait_s: float = 0) -> Run:
        """Return the run when it ends, or its current state after `wait_s`."""
        return self._api.get(Run, _build_run_path(run), wait=wait_s)

    def wait(self, run: Run | str, *, timeout_s: float = float("inf")) -> Run:
        """Return the ended run. Raise `TimeoutError` after `timeout_s`, which does not cancel the run."""
        deadline = time.monotonic() + timeout_s
        while True:
            latest = self.run(run, wait_s=max(0, min(_MAX_POLL_WAIT_S, deadline - time.monotonic())))
            if latest.has_ended:
                return latest
            if time.monotonic() >= deadline:
                raise TimeoutError(f"{latest.id} is still {latest.state}")

    def list_runs(self) -> Iterator[Run]:
        """The tenant's runs without their items, newest first."""
        cursor: str | None = ""
        while cursor is not None:
            page = self._api.get(RunPage, "/runs", cursor=cursor)
            yield from page.runs
            cursor = page.next_cursor

    def items(self, run: Run | str) -> Iterator[Item]:
        """One result for each input, in input order."""
        cursor: str | None = ""
        while cursor is not None:
            page = self.get_item_page(run, cursor=cursor)
            yield from page.items
            cursor = page.next_cursor

    def get_item_page(self, run: Run | str, *, cursor: str = "", limit: int = 1000) -> ItemPage:
        return self._api.get(ItemPage, f"{_build_run_path(run)}/items", cursor=cursor, limit=limit)

    def cancel(self, run: Run | str) -> Run:
        return self._api.post(Run, f"{_build_run_path(run)}/cancel")

    def estimate(
        self, subject: SubjectName, items: Iterable[CompanyItem | PersonItem], **options: Unpack[RunOptions]
    ) -> Estimate:
        """Estimate the cost of such a run. Free."""
        return self._api.post(Estimate, f"/{subject}/estimate", {"items": list(items), **options})

    def report(self, run: Run | str) -> Report:
        return self._api.get(Report, f"{_build_run_path(run)}/report")

    def entity(self, ref: str) -> Entity:
        """Return the entity that is stored under `ref`. Free."""
        return self._api.get(Entity, f"/entities/{quote(ref, safe='')}")

    def look_up(self, subject: SubjectName, identity: CompanyItem | PersonItem) -> Entity:
        """Return the entity that is stored for `identity`. Free."""
        return self._api.post(Entity, f"/{subject}/lookup", identity)

    def export_entities(self, subject: SubjectName) -> Iterator[ExportedEntity]:
        """Every stored entity, with the source and date of each value. Free."""
        cursor: str | None = ""
        while cursor is not None:
            page = self._api.get(ExportPage, f"/{subject}/export", cursor=cursor)
            yield from page.entities
            cursor = page.next_cursor

    def erase(
        self, person: PersonItem | None = None, *, entity: str | None = None, dry_run: bool = False
    ) -> Erasure:
        """Erase a person for good, unless `dry_run` is set. Needs the `admin` scope."""
        return self._api.post(
            Erasure, "/people/erase", {"person": person, "entity": entity, "dry_run": dry_run}
        )

    def get_access_report(
        self, person: PersonItem | None = None, *, entity: str | None = None
    ) -> AccessReport:
        """Everything that is stored about a person. Needs the `admin` scope."""
        return self._api.post(AccessReport, "/people/access", {"person": person, "entity": entity})

    def report_bounces(self, addresses: Iterable[str]) -> BounceReceipt:
        """Mark up to 10,000 addresses as undeliverable, so that they are never offered again."""
        return self._api.post(BounceReceipt, "/people/bounces", {"addresses": list(addresses)})

    def reset_entity(self, ref: str) -> EntityReset:
        """Drop an entity's facts, aliases and cached results. Needs the `admin` scope."""
        return self._api.post(EntityReset, f"/entities/{quote(ref, safe='')}/reset")

    def clear_cache(self, source: str, *, since: str | None = None, misses_only: bool = False) -> int:
        """Drop a source's cached results, and return their number. Needs the `admin` scope."""
        body = {"source": source, "since": since, "misses_only": misses_only}
        return self._api.post(Count, "/cache/clear", body).count

    def track(self, subject: SubjectName, items: Iterable[CompanyItem | PersonItem]) -> Registered:
        """Add or replace up to 10,000 tracked records, by `ref`."""
        return self._api.post(Registered, f"/{subject}/records", {"items": list(items)})

    def untrack(self, subject: SubjectName, refs: Iterable[str]) -> int:
        return self._api.post(Count, f"/{subject}/records/delete", {"refs": list(refs)}).count

    def changes(self, subject: SubjectName, cursor: str = "") -> RecordPage:
        """A page of the tracked records that changed since the cursor. Keep its `next_cursor`."""
        return self._api.get(RecordPage, f"/{subject}/records", cursor=cursor)

    def list_ai_fields(self, subject: SubjectName) -> list[AiField]:
        return self._api.get(AiFieldList, f"/{subject}/ai-fields").ai_fields

    def get_ai_field(self, subject: SubjectName, name: str) -> AiField:
        return self._api.get(AiField, f"/{subject}/ai-fields/{quote(name, safe='')}")

    def set_ai_field(self, subject: SubjectName, name: str, definition: AiFieldDefinition) -> AiField:
        return self._api.put(AiField, f"/{subject}/ai-fields/{quote(name, safe='')}", definition)

    def delete_ai_field(self, subject: SubjectName, name: str) -> None:
        self._api.delete(f"/{subject}/ai-fields/{quote(name, safe='')}")

    def find_similar_entities(self, ref: str, field: str, *, limit: int = 10) -> list[SimilarEntity]:
        path = f"/entities/{quote(ref, safe='')}/similar"
        return self._api.get(SimilarEntities, path, field=field, limit=limit).items

    def list_segments(self, subject: SubjectName) -> list[Segment]:
        return self._api.get(SegmentList, f"/{subject}/segments").segments

    def set_segment(
        self,
        subject: SubjectName,
        name: str,
        priority: int,
        *,
        fields: list[str] | None = None,
        refresh_days: int | None = None,
    ) -> Segment:
        """Create the segment or replace its options. `priority` 1 is first."""
        body = {"priority": priority, "fields": fields, "refresh_days": refresh_days}
        return self._api.put(Segment, f"/{subject}/segments/{quote(name, safe='')}", body)

    def delete_segment(self, subject: SubjectName, name: str) -> None:
        self._api.delete(f"/{subject}/segments/{quote(name, safe='')}")

    def get_tier_windows(self) -> TierWindows:
        return self._api.get(TierWindows, "/tier-windows")

    def set_tier_windows(self, **days: float | None) -> TierWindows:
        """Set windows by tier. None restores a default. Needs the `admin` scope."""
        return self._api.put(TierWindows, "/tier-windows", {"days": days})

    def plan_year(
        self,
        yearly_budget_usd: Decimal | str,
        *,
        order: Literal["cheapest", "default"] | None = None,
        apply: bool = False,
    ) -> Plan:
        """Forecast what the budget covers. `apply` sets the cap and the scans, and needs `admin`."""
        send = self._api.put if apply else self._api.post
        return send(Plan, "/plan", {"yearly_budget_usd": yearly_budget_usd, "order": order})

    def get_plan(self) -> Plan:
        return self._api.get(Plan, "/plan")

    def delete_plan(self) -> None:
        self._api.delete("/plan")

    def summarize_spend(self, since: str = "", until: str = "") -> SpendSummary:
        """The spend by month, segment and vendor. By default, that of this month."""
        return self._api.get(SpendSummary, "/report/summary", since=since, until=until)

    def get_history(self, ref: str) -> EntityHistory:
        """An entity's first values, changes, corrections and merges, oldest first."""
        return self._api.get(EntityHistory, f"/entities/{quote(ref, safe='')}/history")

    def list_changes(
        self,
        subject: SubjectName,
        *,
        since: str | None = None,
        kind: ChangeKind | None = None,
        field: str | None = None,
        segment: str | None = None,
        cursor: str = "",
        limit: int = MAX_PAGE_SIZE,
    ) -> ChangePage:
        """A page of the values that changed after the cursor. Keep its `next_cursor`."""
        filters = {"since": since, "kind": kind, "field": field, "segment": segment}
        provided_options = {name: value for name, value in filters.items() if value is not None}
        return self._api.get(
            ChangePage, f"/{subject}/changes", cursor=cursor, limit=limit, **provided_options
        )

    def set_correction(self, ref: str, field: str, value: object, *, author: str | None = None) -> Correction:
        """State a field's right value, or None to keep it empty. No run replaces it."""
        return self._api.put(Correction, _get_correction_path(ref, field), {"value": value, "author": author})

    def delete_correction(self, ref: str, field: str) -> None:
        self._api.delete(_get_correction_path(ref, field))

    def list_corrections(self, subject: SubjectName) -> Iterator[Correction]:
        cursor: str | None = ""
        while cursor is not None:
            page = self._api.get(CorrectionPage, f"/{subject}/corrections", cursor=cursor)
            yield from page.corrections
            cursor = page.next_cursor

    def unmerge_entity(self, ref: str) -> UnmergeResult:
        """Undo the merge that absorbed the entity `ref`."""
        return self._api.post(UnmergeResult, f"/entities/{quote(ref, safe='')}/unmerge")

    def get_review_page(
        self, subject: SubjectName, state: ReviewState = "open", *, cursor: str = "", limit: int = 100
    ) -> ReviewPage:
        return self._api.get(ReviewPage, f"/{subject}/reviews", state=state, cursor=cursor, limit=limit)

    def list_reviews(self, subject: SubjectName, state: ReviewState = "open") -> Iterator[Review]:
        """The rows that were `ambiguous` or `name_only`, with their candidates."""
        cursor: str | None = ""
        while cursor is not None:
            page = self.get_review_page(subject, state, cursor=cursor)
            yield from page.reviews
            cursor = page.next_cursor

    def decide_review(
        self, subject: SubjectName, review_id: int, candidate_id: str | None, *, author: str | None = None
    ) -> Review:
        """Choose a candidate, or None if none is right. Free."""
        body = {"candidate_id": candidate_id, "author": author}
        return self._api.post(Review, f"/{subject}/reviews/{review_id:d}", body)

    def reopen_review(self, subject: SubjectName, review_id: int) -> None:
        self._api.delete(f"/{subject}/reviews/{review_id:d}")

    def send_events(self, events: Iterable[Event]) -> Receipt:
        return self._api.post(Receipt, "/events", list(events))

    def _start_run(self, path: str, body: object, key: str | None) -> Run:
        # The idempotency key keeps a retried submit from starting a second paid run.
        return self._api.post(Run, path, body, idempotency_key=key or str(uuid.uuid4()))


def _build_run_path(run: Run | str) -> str:
    return f"/runs/{quote(run if isinstance(run, str) else run.id, safe='')}"


def _get_correction_path(ref: str, field: str) -> str:
    return f"/entities/{quote(ref, safe='')}/corrections/{quote(field, safe='')}"
