"""Filling a list's own columns: which column holds each field, and what goes into its blank cells."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

lazy import pycountry

from enrich.answers import Value
from enrich.contract import MAX_ATTRIBUTES, MAX_ATTRIBUTES_LENGTH, REQUESTS
from enrich.contract import Item as ItemResult
from enrich.rules.emails.verdicts import EMAIL_CHECK, WORK_EMAIL, get_address
from enrich.rules.fields import get_field
from enrich.rules.identity.acceptance import has_conflict
from enrich.rules.identity.request_parsing import read_item
from enrich.rules.identity.resolution import InvalidIdentity
from enrich.rules.normalization.emails import is_work_email, normalize_person_email
from enrich.rules.normalization.text import is_blank_marker
from enrich.rules.runs.item_results import USABLE
from enrich.subjects import COMPANY, PEOPLE
from enrich.validation import UNSTORABLE
from workers.lists.cells import format_cell
from workers.lists.column_mapping import ColumnMatcher
from workers.lists.headers import FIELD_HEADERS, INPUT_OF_FIELD, normalize_header
from workers.lists.listing import FieldColumn, InputColumns, Item, Listing
from workers.lists.result_table import build_value_cell

_PREFIX = "enriched_"
_STATUS_COLUMNS = ("enriched_state", "enriched_reasons", "enriched_duplicate_of")
_SAMPLE_SIZE = 200
_UNIDENTIFIED_REASONS = frozenset({"conflicting_identity", "ambiguous", "dismissed"})
"""A row with one of these shares its entity ref with rows that can be another company or person."""
_PLAIN_NUMBER = re.compile(r"[^\w<>]*+\d[\d\s.,']*+[^\w+]*")


def find_field_columns(
    matcher: ColumnMatcher, input_columns: InputColumns, fields: Sequence[str]
) -> dict[str, FieldColumn]:
    """Return the list's own column for each of `fields` that has one."""
    found = {}
    for field in fields:
        indexes = matcher.mapped_columns.get(field) or input_columns.get(INPUT_OF_FIELD.get(field, field))
        if field == "work_email" and not indexes:
            indexes = matcher.mapped_columns.get("email")
        if not indexes:
            aliases = FIELD_HEADERS[matcher.subject.name].get(field, ())
            own_name, added_name = {normalize_header(field)}, {normalize_header(_PREFIX + field)}
            # Beside `Job Title`, `Title` is Mr or Dr.
            ranks = (*aliases, own_name) if field == "title" else (own_name, *aliases)
            indexes = matcher.match_headers(field, (*ranks, added_name))
        if indexes:
            found[field] = _describe_column(matcher, field, indexes[0])
    counts, ranges = found.get("employee_count"), found.get("employee_range")
    if counts and ranges and counts.index == ranges.index:
        has_ranges = ranges.is_writable and any(row[ranges.index].strip() for row in matcher.rows)
        del found["employee_count" if has_ranges else "employee_range"]
    return found


def _describe_column(matcher: ColumnMatcher, field: str, index: int) -> FieldColumn:
    cells = (cell for row in matcher.rows if (cell := row[index].strip()) and not is_blank_marker(cell))
    sample = list(islice(cells, _SAMPLE_SIZE))
    # A CRM does not import `51-200` into a numeric property.
    is_numeric = bool(sample) and all(map(_PLAIN_NUMBER.fullmatch, sample))
    return FieldColumn(
        index,
        is_writable=field in matcher.mapped_columns or not (field.endswith("_range") and is_numeric),
        has_country_names=field == "country" and sum(len(cell) > 3 for cell in sample) > len(sample) / 2,
    )


def mark_known_fields(
    item: Item, row: Sequence[str], field_columns: Mapping[str, FieldColumn], fields: Sequence[str]
) -> None:
    """Add the fields whose cells are filled to the `known` of `item`, so that no source is called."""
    known = [field for field, column in field_columns.items() if row[column.index].strip()]
    if "work_email" in field_columns and "work_email" not in known and is_work_email(str(item.get("email"))):
        known.append("work_email")  # It is in another of the row's columns.
    if EMAIL_CHECK in fields and EMAIL_CHECK not in known and WORK_EMAIL in known:
        known.remove(WORK_EMAIL)  # A deliverable address needs no lookup, and any other needs a replacement.
    if known:
        given = item.get("known")
        item["known"] = list(dict.fromkeys([*(given if isinstance(given, list) else ()), *known]))


def attach_known_values(item: Item, row: Sequence[str], field_columns: Mapping[str, FieldColumn]) -> None:
    """Add the filled cells to the attributes of `item`, where an AI field reads its `known` inputs."""
    given = item.get("attributes")
    attributes = dict(given) if isinstance(given, dict) else {}
    cells = {field: row[column.index].strip() for field, column in field_columns.items() if "." not in field}
    # Shortest first, so that only the longest cells are truncated.
    for field, cell in sorted(cells.items(), key=lambda pair: len(pair[1])):
        length_left = MAX_ATTRIBUTES_LENGTH - sum(map(len, attributes.values()))
        if cell and not is_blank_marker(cell) and length_left > 0 and len(attributes) < MAX_ATTRIBUTES:
            attributes.setdefault(field, UNSTORABLE.sub(" ", cell)[:length_left])
    if attributes:
        item["attributes"] = attributes


def describe_field_columns(input_list: Listing, fields: Sequence[str]) -> Iterator[str]:
    """Yield sentences that tell the user where each field goes."""
    own = {field: column for field, column in input_list.field_columns.items() if column.is_writable}
    if own:
        targets = (
            f"{field} in {input_list.columns[column.index].strip()!r}" for field, column in own.items()
        )
        yield f"Filling {', '.join(targets)}."
    if added := [field for field in fields if field not in own]:
        yield f"Adding a column for {', '.join(added)}."
    for field, column in input_list.field_columns.items():
        if not column.is_writable:
            header = input_list.columns[column.index].strip()
            yield f"{header!r} holds numbers. To write ranges into it, add --map {header + '=' + field!r}."


class FilledTable:
    """A list with the usable values of a run in its blank cells."""

    def __init__(self, input_list: Listing, fields: Sequence[str]) -> None:
        self._listing = input_list
        self.columns = list(input_list.columns)
        self.filled_cell_count = self.changed_row_count = 0
        """Of the rows that were iterated."""
        self._targets = {
            field: column
            if (column := input_list.field_columns.get(field)) and column.is_writable
            else FieldColumn(self._find_or_add_column(_PREFIX + field))
            for field in fields
        }
        self._status_indexes = [self._find_or_add_column(name) for name in _STATUS_COLUMNS]

    def iterate_rows(
        self, results: Iterable[ItemResult], *, changed_only: bool = False
    ) -> Iterator[list[str]]:
        """`results` has one for each row. With `changed_only`, rows that gained no value are skipped."""
        first_rows: dict[str, int] = {}
        for row_index, (cells, result) in enumerate(zip(self._listing.rows, results, strict=True)):
            row = cells + [""] * (len(self.columns) - len(cells))
            filled_count = self._fill_blanks(row, result)
            entity = result.entity if _UNIDENTIFIED_REASONS.isdisjoint(result.reasons.values()) else None
            first_index = first_rows.setdefault(entity, row_index) if entity else row_index
            is_duplicate = first_index != row_index and not self._has_conflict(result, first_index, row_index)
            duplicate_of = self._format_row_reference(first_index) if is_duplicate else ""
            reasons = filter(None, [_format_reasons(result), self._format_replacement(row, result)])
            statuses = (result.state, "; ".join(reasons), duplicate_of)
            for index, status in zip(self._status_indexes, statuses, strict=True):
                row[index] = status
            self.filled_cell_count += filled_count
            self.changed_row_count += bool(filled_count)
            if filled_count or not changed_only:
                yield row

    def _find_or_add_column(self, name: str) -> int:
        """A list that was filled before keeps the columns that it got then."""
        if name not in self.columns:
            self.columns.append(name)
        return self.columns.index(name)

    def _fill_blanks(self, row: list[str], result: ItemResult) -> int:
        filled_count = 0
        for field, column in self._targets.items():
            value = result.values.get(field)
            if value is not None and _is_writable(result, field) and not row[column.index].strip():
                row[column.index] = _format_value(field, value, column)
                filled_count += 1
        return filled_count

    def _has_conflict(self, result: ItemResult, *row_indexes: int) -> bool:
        """Two rows with one address have one entity ref, even if they name different people."""
        subject = PEOPLE if str(result.entity).startswith(PEOPLE.ref_prefix) else COMPANY
        items = (self._listing.items[index] for index in row_indexes)
        try:
            inputs = [read_item(REQUESTS[subject.name], item)[0].clues for item in items]
        except InvalidIdentity:  # Erasure has cleared the uploaded row since the run.
            return True
        return has_conflict(subject, *inputs)

    def _format_replacement(self, row: Sequence[str], result: ItemResult) -> str:
        """Return a usable address that differs from the user's cell, which is never overwritten."""
        address, column = get_address(result.values.get(WORK_EMAIL)), self._targets.get(WORK_EMAIL)
        if not (address and column and _is_writable(result, WORK_EMAIL)):
            return ""
        cell = row[column.index]
        is_same = address == normalize_person_email(cell) or address in re.split(r"[\s,;|<>]", cell.lower())
        return "" if is_same else f"{WORK_EMAIL}: replacement ({address})"

    def _format_row_reference(self, row_index: int) -> str:
        """Return the row's own id, or else its number in a spreadsheet whose header is row 1."""
        ref = self._listing.items[row_index].get("ref") if "ref" in self._listing.input_columns else None
        return format_cell(ref) or f"row {row_index + 2}"


def _is_writable(result: ItemResult, field: str) -> bool:
    """A negative verdict of `email_check` has the state `unverified`, and is the requested information."""
    if field == EMAIL_CHECK and result.field_states.get(field) == "unverified":
        return result.reasons.get(field) != "not_verified"
    return result.field_states.get(field) in USABLE


def _format_value(field: str, value: Value, column: FieldColumn) -> str:
    if column.has_country_names and (country := pycountry.countries.get(alpha_2=str(value))):
        return str(getattr(country, "common_name", country.name))
    return build_value_cell(field, value)


def _format_reasons(result: ItemResult) -> str:
    """A value that is not usable is shown only here, where no CRM imports it as a fact."""
    reasons = []
    for field, reason in result.reasons.items():
        value, state = result.values.get(field), result.field_states.get(field)
        is_withheld = value is not None and not _is_writable(result, field)
        suffix = f" ({state}: {get_field(field).format_value(value)})" if is_withheld else ""
        reasons.append(f"{field}: {reason}{suffix}")
    return result.error or "; ".join(reasons)
