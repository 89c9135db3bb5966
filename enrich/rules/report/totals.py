"""Aggregates report rows one at a time, and combines them with the ledger's totals."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Literal, NamedTuple

from enrich.models.report import FieldYield, Report, SourceFunnel, VendorSpend
from enrich.money import format_usd, to_dollars
from enrich.rules.fields import WORK_EMAIL
from enrich.rules.report.cost_attribution import PILOT, CostAttribution, SourceTraitsByName
from enrich.rules.report.period import ReportScope
from enrich.rules.runs.item_results import USABLE, WRITTEN, Json
from enrich.subjects import SUBJECTS

_RESULT_KINDS = ("accepted", "no_match", "wrong_entity", "unusable")
_WRONG_ENTITY_DETAILS = ("other_", "no_shared_identifier", "name_must_agree", "name_not_cited")


class SourceSpend(NamedTuple):
    """The ledger's sum for one source."""

    source: str
    part: Literal["listed", "pruned", "earlier", "later"]
    """Only `listed` has rows. `later` lies outside the period."""
    calls: int
    cost: int
    uncertain: int


class Extent(NamedTuple):
    runs: int
    open_runs: int
    rows: int
    pruned_runs: int


class Totals:
    def __init__(self, sources: SourceTraitsByName) -> None:
        self._traits = sources
        self._states: Counter[str] = Counter()
        self._reasons: Counter[str] = Counter()
        self._all: Counter[str] = Counter()
        self._sources: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._fields: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def add_row(self, attribution: CostAttribution) -> None:
        """A duplicate row counts only its savings, and a pilot's row only its paid calls."""
        item, is_trial = attribution.row.item, attribution.row.policy.trial
        self._states[PILOT if is_trial else item["state"]] += 1
        for each in attribution.attempt_contexts:
            self._sources[each.attempt["source"]]["saved"] += each.saved
        for name, cost in attribution.get_field_costs().items():
            self._fields[name]["cost"] += cost
        if attribution.row.is_duplicate:
            self._all["duplicates"] += 1
        elif is_trial:
            self._add_paid_attempts(attribution)
        else:
            self._add_attempts(attribution)
            self._add_fields(item)

    def _add_paid_attempts(self, attribution: CostAttribution) -> None:
        for each in attribution.attempt_contexts:
            if not each.attempt["cached"]:
                kind = _classify_attempt(each.attempt)
                self._sources[each.attempt["source"]][kind] += 1
                self._all[kind] += 1

    def _add_attempts(self, attribution: CostAttribution) -> None:
        for each in attribution.attempt_contexts:
            kind, counts = _classify_attempt(each.attempt), self._sources[each.attempt["source"]]
            counts[kind] += 1
            counts["cached"] += each.is_reused
            counts["fields"] += len(each.attempt["fields"])
            self._all[kind] += not each.is_reread
            self._all["cached"] += each.is_reused

    def _add_fields(self, item: Json) -> None:
        self._reasons.update(item["reasons"].values())
        for name, state in item["field_states"].items():
            counts = self._fields[name]
            counts["requested"] += 1
            if state in USABLE:
                counts["usable"] += 1
                if state in WRITTEN:
                    counts["accepted"] += 1
                elif name in item["sources"]:
                    self._all["stored"] += 1

    def build_report(self, scope: ReportScope, extent: Extent, ledger: Sequence[SourceSpend]) -> Report:
        parts: Counter[str] = Counter()
        for spend in ledger:
            parts[spend.part] += spend.cost
        spent = [spend for spend in ledger if spend.part != "later"]
        accepted = sum(counts["accepted"] for counts in self._fields.values())
        email, results = (
            self._fields.get(WORK_EMAIL.name, Counter()),
            sum(self._all[it] for it in _RESULT_KINDS),
        )
        return Report(
            run=scope.run_id,
            since=scope.since,
            until=scope.until,
            runs=extent.runs,
            rows=self._states.total(),
            duplicates=self._all["duplicates"],
            counts=dict(self._states.most_common()),
            cost_usd=to_dollars(sum(spend.cost for spend in spent)),
            uncertain_usd=to_dollars(sum(spend.uncertain for spend in spent)),
            pruned_usd=to_dollars(parts["pruned"]),
            earlier_usd=to_dollars(parts["earlier"]),
            later_usd=to_dollars(parts["later"]),
            saved_usd=to_dollars(sum(counts["saved"] for counts in self._sources.values())),
            accepted_fields=accepted,
            cost_per_accepted_field_usd=_compute_unit_cost(parts["listed"], accepted),
            usable_emails=email["accepted"],
            cost_per_usable_email_usd=_compute_unit_cost(email["cost"], email["accepted"]),
            answers=results,
            cached_answers=self._all["cached"],
            cache_reuse_rate=_compute_rate(self._all["cached"], results),
            stored_fields=self._all["stored"],
            no_match_rate=_compute_rate(self._all["no_match"], results),
            wrong_entity_rate=_compute_rate(self._all["wrong_entity"], results),
            vendors=self._build_vendor_spend(spent),
            sources=self._build_funnels(spent),
            fields=[_build_field_yield(name, self._fields[name]) for name in self._sort_field_names()],
            reasons=dict(self._reasons.most_common()),
            notes=list(_build_notes(extent, parts, self._states[PILOT])),
        )

    def _sort_field_names(self) -> list[str]:
        known = [name for subject in SUBJECTS.values() for name in subject.fields]
        return sorted(self._fields, key=[*known, *self._fields].index)

    def _build_vendor_spend(self, spent: Sequence[SourceSpend]) -> list[VendorSpend]:
        by_vendor = defaultdict(list)
        for spend in spent:
            by_vendor[self._traits[spend.source].vendor].append(spend)
        vendors = [
            VendorSpend(
                vendor=vendor,
                calls=sum(each.calls for each in spends),
                cost_usd=to_dollars(sum(each.cost for each in spends)),
                uncertain_usd=to_dollars(sum(each.uncertain for each in spends)),
            )
            for vendor, spends in by_vendor.items()
        ]
        return sorted(vendors, key=lambda each: (-each.cost_usd, each.vendor))

    def _build_funnels(self, spent: Sequence[SourceSpend]) -> list[SourceFunnel]:
        """Sort by lookup count, descending, which follows the waterfall's order."""
        costs: Counter[str] = Counter()
        for spend in spent:
            costs[spend.source] += spend.cost
        names = dict.fromkeys([*self._sources, *sorted(costs)])
        funnels = [_build_funnel(name, self._sources[name], costs[name]) for name in names]
        return sorted(funnels, key=lambda each: -each.asked)


def _classify_attempt(attempt: Json) -> str:
    outcome: str = attempt["outcome"]
    if attempt["fetched_at"] is None:
        return "failed"
    if outcome == "rejected" and attempt.get("detail", "").startswith(_WRONG_ENTITY_DETAILS):
        return "wrong_entity"
    return outcome if outcome in _RESULT_KINDS else "unusable"


def _build_funnel(source: str, counts: Counter[str], cost: int) -> SourceFunnel:
    results = sum(counts[kind] for kind in _RESULT_KINDS)
    return SourceFunnel(
        source=source,
        asked=results + counts["failed"],
        **{name: counts[name] for name in (*_RESULT_KINDS, "failed", "cached", "fields")},
        no_match_rate=_compute_rate(counts["no_match"], results),
        wrong_entity_rate=_compute_rate(counts["wrong_entity"], results),
        cost_usd=to_dollars(cost),
        saved_usd=to_dollars(counts["saved"]),
    )


def _build_field_yield(name: str, counts: Counter[str]) -> FieldYield:
    return FieldYield(
        field=name,
        requested=counts["requested"],
        usable=counts["usable"],
        accepted=counts["accepted"],
        cost_usd=to_dollars(counts["cost"]),
        cost_per_accepted_usd=_compute_unit_cost(counts["cost"], counts["accepted"]),
    )


def _build_notes(extent: Extent, parts: Counter[str], pilot_rows: int) -> Iterator[str]:
    only_in_spend = "It counts in the spend, and not in the rates or the costs per field."
    if extent.pruned_runs:
        runs = "1 run" if extent.pruned_runs == 1 else f"{extent.pruned_runs:,} runs"
        yield (
            f"${format_usd(parts['pruned'])} was spent by {runs} "
            f"whose rows are no longer kept. {only_in_spend}"
        )
    if parts["earlier"]:
        yield (
            f"${format_usd(parts['earlier'])} was spent by runs that "
            f"started before the period. {only_in_spend}"
        )
    if parts["later"]:
        yield (
            f"These runs spent ${format_usd(parts['later'])} more after the period. It is in no figure here."
        )
    if pilot_rows:
        yield "A pilot stores no value, so its rows count as spend, and not as accepted fields or savings."
    if extent.open_runs:
        yield "Work was still under way, so the rows may lag behind the spend."


def _compute_unit_cost(micros: int, count: int) -> Decimal | None:
    return to_dollars(round(micros / count)) if count else None


def _compute_rate(part: int, total: int) -> float | None:
    return round(part / total, 4) if total else None
