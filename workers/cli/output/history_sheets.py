"""History, changes, corrections and reviews as tables, and reading the edited tables back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from enrich.errors import EnrichError
from enrich.models.history import Change, Correction, HistoryEntry, Review
from enrich.subjects import SUBJECTS, SubjectName
from workers.lists.listing import BadList
from workers.lists.result_table import build_value_cell
from workers.lists.table import read_table

HISTORY_COLUMNS = ("changed_at", "kind", "field", "old_value", "new_value", "source", "run", "absorbed")
CHANGE_COLUMNS = ("id", "changed_at", "entity", "ref", "kind", "field", "old_value", "new_value", "source")
CORRECTION_COLUMNS = ("entity", "field", "value", "vendor_value", "author", "corrected_at")

_NULL_CELL = "null"
"""An empty cell is more often an oversight than a decision, so it does not empty a field."""
_CHOSEN_CELLS = ("x", "y", "yes", "true", "1")
_DISMISSED_CELL = "none"


@dataclass(frozen=True, slots=True)
class CorrectionRow:
    line: int
    entity: str
    record_ref: str
    field: str
    value: str
    author: str

    def parse_value(self) -> str | None:
        if not self.value:
            raise EnrichError(
                "invalid_request", f"value is blank. Write {_NULL_CELL} to keep the field empty."
            )
        return None if self.value.lower() == _NULL_CELL else self.value


@dataclass(frozen=True, slots=True)
class DecisionRow:
    line: int
    review_id: int
    choices: list[tuple[str, str]]
    """Each filled `choice` cell of the review, with its row's candidate id."""

    def parse_candidate_id(self) -> str | None:
        if all(choice == _DISMISSED_CELL for choice, _ in self.choices):
            return None
        if len(self.choices) == 1 and self.choices[0][0] in _CHOSEN_CELLS:
            return self.choices[0][1]
        detail = f"review {self.review_id} needs x in the choice of one candidate, or {_DISMISSED_CELL}."
        raise EnrichError("invalid_request", detail)


def build_entry_row(entry: Change | HistoryEntry, columns: Sequence[str]) -> list[object]:
    cells = entry.model_dump(mode="json")
    for name in ("old_value", "new_value"):
        cells[name] = build_value_cell(entry.field or "", cells[name])
    return ["" if cells[name] is None else cells[name] for name in columns]


def build_correction_row(correction: Correction) -> list[object]:
    cells = correction.model_dump(mode="json")
    for name in ("value", "vendor_value"):
        cells[name] = build_value_cell(correction.field, cells[name])
    if correction.value is None:
        cells["value"] = _NULL_CELL
    return [cells[name] for name in CORRECTION_COLUMNS]


def build_review_table(
    subject: SubjectName, reviews: Sequence[Review]
) -> tuple[list[str], list[list[object]]]:
    """Return the columns, and one row for each candidate."""
    offered = {name for review in reviews for candidate in review.candidates for name in candidate.values}
    fields = [name for name in SUBJECTS[subject].fields if name in offered]
    rows: list[list[object]] = [
        [
            _DISMISSED_CELL if review.state == "dismissed" else "x" * (candidate.id == review.candidate_id),
            review.ref or "",
            ", ".join(review.item.values()),
            *(build_value_cell(name, candidate.values.get(name)) for name in fields),
            review.reason,
            review.id,
            candidate.id,
        ]
        for review in reviews
        for candidate in review.candidates
    ]
    return ["choice", "ref", "input", *fields, "reason", "review_id", "candidate_id"], rows


def read_corrections(data: bytes) -> list[CorrectionRow]:
    columns = ("entity", "ref", "field", "value", "author")
    rows = _read_columns(data, columns, required=[("entity", "ref"), ("field",), ("value",)])
    return [CorrectionRow(line, *cells) for line, cells in rows]


def read_decisions(data: bytes) -> list[DecisionRow]:
    """Return one row for each review that has a choice."""
    columns = ("review_id", "candidate_id", "choice")
    decisions: dict[str, DecisionRow] = {}
    for line, (review_id, candidate_id, choice) in _read_columns(data, columns, [(it,) for it in columns]):
        if not choice:
            continue
        if not (review_id.isdecimal() and len(review_id) < 19):
            raise BadList(f"line {line} has a choice, but its review_id is not the exported number.")
        decision = decisions.setdefault(review_id, DecisionRow(line, int(review_id), []))
        decision.choices.append((choice.lower(), candidate_id))
    return list(decisions.values())


def _read_columns(
    data: bytes, columns: Sequence[str], required: Sequence[tuple[str, ...]]
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's line and its cells of `columns`. The table needs one of each group in `required`."""
    table = read_table(data, columns)
    for names in required:
        if table.find_column(*names) is None:
            raise BadList(f"it has no column named {' or '.join(names)}.")
    indexes = [table.find_column(name) for name in columns]
    for row in table.rows:
        yield row.line, ["" if index is None else row.cells[index].strip() for index in indexes]
