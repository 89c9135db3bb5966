"""History entries: deriving them from a write, and expanding the stored ones for a reader."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from enrich.answers import Value
from enrich.models.history import EntryKind, HistoryEntry
from enrich.rules.facts.entity_state import EntityState
from enrich.rules.history.job_changes import EMPLOYER, is_former_address, is_job_change
from enrich.rules.history.wording import classify_change
from enrich.subjects import PEOPLE, Subject


@dataclass(frozen=True, slots=True)
class MergeSide:
    """One entity's part of a merge. Each has its own entry, so that erasing one leaves none of its data."""

    survivor: str
    absorbed: str
    state: EntityState
    """The entity's state before the merge."""


@dataclass(frozen=True, slots=True)
class Entry:
    entity: str
    kind: EntryKind
    field: str | None = None
    old_value: Value | None = None
    new_value: Value | None = None
    source: str | None = None
    filled: dict[str, list[str]] | None = None
    """By source, the fields that got a first value. `expand_entries` derives the values."""
    merge: MergeSide | None = None


@dataclass(frozen=True, slots=True)
class StoredEntry:
    entry: Entry
    run_id: str | None
    changed_at: datetime
    merged_refs: list[str] | None
    """For the absorbed side of a merge: its aliases before the merge."""


def list_first_fills(entity: str, before: EntityState, after: EntityState) -> list[Entry]:
    filled: dict[str, list[str]] = {}
    for name, fact in after.facts.items():
        if name not in before.facts:
            filled.setdefault(fact.source, []).append(name)
    return [Entry(entity, "filled", filled=filled)] if filled else []


def list_value_changes(
    subject: Subject, entity: str, before: EntityState, after: EntityState
) -> Iterator[Entry]:
    """Yield an entry for each vendor's value in `before` that `after` replaces or removes."""
    for name, old in before.facts.items():
        new = after.facts.get(name)
        if name in after.corrections or (new and new.value == old.value):
            continue
        if new is None:
            cause = "job_change" if is_former_address(after, name, old.value) else "verification"
            yield Entry(entity, "changed", name, old.value, None, cause)
            continue
        kind: EntryKind | None
        if subject is PEOPLE and name == EMPLOYER:
            kind = "job_changed" if is_job_change(before, after) else "reworded"
        else:
            kind = classify_change(subject, name, old, new)
        if kind:
            yield Entry(entity, kind, name, old.value, new.value, new.source)


def expand_entries(entity: str, state: EntityState, stored: Sequence[StoredEntry]) -> list[HistoryEntry]:
    """Return one entry for each filled field and one for each merge. `stored` is oldest first.

    The entries are undone from the newest, which leaves each field at the value that it was filled with.
    """
    values, expanded = {entity: get_values(state)}, []
    for each in reversed(stored):
        entry = each.entry
        current = values.setdefault(entry.entity, {})
        common = {
            "entity": entry.entity,
            "kind": entry.kind,
            "run": each.run_id,
            "changed_at": each.changed_at,
        }
        rows: list[dict[str, object]] = []
        if entry.filled:
            rows = [
                {"field": name, "new_value": current.get(name), "source": source}
                for source, names in entry.filled.items()
                for name in names
            ]
        elif entry.merge:
            values[entry.entity] = get_values(entry.merge.state)
            if entry.entity == entry.merge.survivor or entry.merge.survivor not in values:
                rows = [{"source": entry.source, "absorbed": entry.merge.absorbed}]
        else:
            rows = [{name: getattr(entry, name) for name in ("field", "old_value", "new_value", "source")}]
            if entry.field:
                current[entry.field] = entry.old_value
        empty = dict.fromkeys(("field", "old_value", "new_value"))
        expanded += [HistoryEntry.model_validate(empty | common | row) for row in reversed(rows)]
    return expanded[::-1]


def get_values(state: EntityState) -> dict[str, Value | None]:
    return {name: fact.value for name, fact in state.facts.items()}
