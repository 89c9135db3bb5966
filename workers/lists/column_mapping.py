"""Which column holds which input: by the headers that CRMs write, or as `--map` says."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from enrich.models.ai import ATTRIBUTE_PREFIX
from enrich.subjects import Subject
from workers.lists import headers
from workers.lists.column_detection import detect_columns
from workers.lists.headers import INPUT_HEADERS, METADATA_KEYS, RankedHeaders, normalize_header
from workers.lists.listing import BadList, InputColumns, quote_cells

_NON_IDENTIFYING_KEYS = METADATA_KEYS | {"country"}
_IDENTIFYING_HEADERS = {
    subject: frozenset().union(
        *headers.COMPANY_EMAIL_HEADERS,
        *(keys for name, ranks in inputs.items() if name not in _NON_IDENTIFYING_KEYS for keys in ranks),
    )
    for subject, inputs in INPUT_HEADERS.items()
}


@dataclass(frozen=True)
class Mapped:
    """One `--map`."""

    column: str
    """A header, or a number counted from 1."""
    target: str | None
    """An input, a field or `attributes.NAME`. With None, the column is ignored."""


def parse_map(subject: Subject, options: Sequence[str], fill_fields: Collection[str] = ()) -> list[Mapped]:
    targets = {normalize_header(name): name for name in (*INPUT_HEADERS[subject.name], *fill_fields)}
    mapped = []
    for option in options:
        column, equals, text = map(str.strip, option.rpartition("="))
        target = text if text.startswith(ATTRIBUTE_PREFIX) else targets.get(normalize_header(text))
        if not (equals and column) or (text and target is None):
            raise BadList(
                f"--map {option!r}: write it as COLUMN=INPUT, where INPUT is one of "
                f"{', '.join(targets.values())}, or nothing to ignore the column. "
                "With --fill, it can be any requested field."
            )
        mapped.append(Mapped(column, target))
    return mapped


def count_known(subject: Subject, cells: Sequence[str], mapped: Sequence[Mapped]) -> int:
    """Return how many of `cells` are the header of a mapped column, or of one that identifies the entity."""
    mapped_keys = {normalize_header(each.column) for each in mapped} - {""}
    return sum(
        key in _IDENTIFYING_HEADERS[subject.name] or key in mapped_keys
        for key in map(normalize_header, cells)
    )


class ColumnMatcher:
    """Finds columns by their headers, among those that `--map` does not name."""

    def __init__(
        self,
        subject: Subject,
        columns: Sequence[str],
        rows: Sequence[Sequence[str]],
        mapped: Sequence[Mapped],
    ) -> None:
        self.subject, self.columns, self.rows = subject, columns, rows
        self.header_keys = dict(enumerate(map(normalize_header, columns)))
        """Of the columns that can be matched, by index."""
        self.mapped_columns: InputColumns = {}
        for each in mapped:
            index = find_column(columns, each.column)
            if not (each.target or "").startswith(ATTRIBUTE_PREFIX):
                self.header_keys.pop(index, None)
            if each.target:
                self.mapped_columns.setdefault(each.target, []).append(index)

    def match_headers(
        self, target: str, ranks: Sequence[Collection[str]], *, is_strict: bool = True
    ) -> list[int]:
        """Return the indexes of the columns, best first. Raise if `is_strict` and the best is ambiguous."""
        groups = [group for keys in ranks if (group := self.filter_columns(keys))]
        if is_strict and groups and not self._has_one_value_per_row(groups[0]):
            raise BadList(
                f"the columns {quote_cells([self.columns[index] for index in groups[0]])} could each be the "
                f"{target}. Choose one, as in --map {self.format_option(groups[0][-1], target)}."
            )
        return [index for group in groups if self._has_one_value_per_row(group) for index in group]

    def filter_columns(self, keys: Collection[str]) -> list[int]:
        return [index for index, key in self.header_keys.items() if key in keys]

    def format_option(self, index: int, target: str) -> str:
        """Return the quoted value of `--map` that assigns the column `index` to `target`."""
        header = self.columns[index].strip()
        is_unique = [column.strip() for column in self.columns].count(header) == 1
        return repr(f"{header if is_unique else index + 1}={target}")

    def _has_one_value_per_row(self, indexes: Sequence[int]) -> bool:
        return len(indexes) == 1 or all(
            len({row[index].strip().casefold() for index in indexes}) == 1 for row in self.rows
        )


def find_input_columns(matcher: ColumnMatcher) -> InputColumns:
    """For a company, the key `email` has the columns whose addresses can give its domain."""
    subject, input_headers = matcher.subject, INPUT_HEADERS[matcher.subject.name]
    found = {name: indexes for name, indexes in matcher.mapped_columns.items() if name in input_headers}
    for field, name in {**headers.INPUT_OF_FIELD, "work_email": "email"}.items():
        if field in matcher.mapped_columns:
            others = matcher.match_headers(name, input_headers[name], is_strict=False)
            found.setdefault(name, matcher.mapped_columns[field] + others)
    if subject.name == "company":
        _exclude_contact_details(matcher)
        found["email"] = matcher.match_headers("email", headers.COMPANY_EMAIL_HEADERS, is_strict=False)
    for name, ranks in input_headers.items():
        if name not in found:
            found[name] = matcher.match_headers(name, ranks, is_strict=name != "ref")
    found = {name: indexes[:1] if name == "ref" else indexes for name, indexes in found.items() if indexes}
    used = {index for indexes in found.values() for index in indexes}
    unused = {index: matcher.columns[index] for index in matcher.header_keys if index not in used}
    found |= detect_columns(subject, unused, matcher.rows, found)
    if found.keys() <= _NON_IDENTIFYING_KEYS:
        inputs = [name for name in input_headers if name not in _NON_IDENTIFYING_KEYS]
        raise BadList(
            f"no header names a column to look up ({', '.join(inputs)}). The first row is "
            f"{quote_cells(matcher.columns)}. If that is the header, say what a column holds, as in "
            f"--map 'COLUMN={inputs[0]}'. If it is data, add --no-header, and for several columns "
            f"--map 1={inputs[0]}."
        )
    attributes = {
        name: it for name, it in matcher.mapped_columns.items() if name.startswith(ATTRIBUTE_PREFIX)
    }
    return {name: found[name] for name in [*input_headers, "email"] if name in found} | attributes


def _exclude_contact_details(matcher: ColumnMatcher) -> None:
    """In a list of people, `Name` and `Country` are the person's, and would match another company."""

    def filter_ranked(ranks: RankedHeaders) -> list[int]:
        return matcher.filter_columns(frozenset().union(*ranks))

    input_headers = INPUT_HEADERS["company"]
    contact_columns, plain_names = (
        matcher.filter_columns(headers.CONTACT_HEADERS),
        matcher.filter_columns({"name"}),
    )
    has_domain = "domain" in matcher.mapped_columns or filter_ranked(input_headers["domain"])
    signs = contact_columns or ([] if has_domain else filter_ranked(headers.COMPANY_EMAIL_HEADERS))
    has_company_name = "name" in matcher.mapped_columns or filter_ranked(input_headers["name"]) != plain_names
    if signs and plain_names and not has_company_name:
        raise BadList(
            f"beside {matcher.columns[signs[0]]!r}, the column {matcher.columns[plain_names[0]]!r} may hold "
            f"people's names. If it holds companies' names, add --map "
            f"{matcher.format_option(plain_names[0], 'name')}; if not, --map "
            f"{matcher.format_option(plain_names[0], '')}."
        )
    if contact_columns or (signs and plain_names):
        for index in matcher.filter_columns(headers.CONTACT_DETAIL_HEADERS):
            del matcher.header_keys[index]


def find_column(columns: Sequence[str], reference: str) -> int:
    """Return the index of the column whose header, or whose number counted from 1, is `reference`."""
    exact = [index for index, column in enumerate(columns) if column.strip() == reference]
    similar = [
        index
        for index, column in enumerate(columns)
        if normalize_header(column) == normalize_header(reference) != ""
    ]
    found = exact or similar
    if len(found) > 1:
        numbers = " and ".join(str(index + 1) for index in found)
        raise BadList(f"--map: columns {numbers} are each called {reference!r}. Give the number of one.")
    if found:
        return found[0]
    if reference.isdecimal() and 1 <= int(reference) <= len(columns):
        return int(reference) - 1
    raise BadList(f"--map: there is no column {reference!r}. The columns are {quote_cells(columns)}.")
