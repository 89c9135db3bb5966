"""A user's list: its own rows, and the item that each stands for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from enrich.errors import EnrichError
from workers.lists.headers import METADATA_KEYS

Item = dict[str, object]
InputColumns = dict[str, list[int]]
"""For each input, the indexes of the columns that hold it, best first."""


class BadList(EnrichError):
    """The list cannot be read without a guess. The message names the cause and what to do."""

    def __init__(self, detail: str) -> None:
        super().__init__("invalid_request", detail)


@dataclass(frozen=True)
class TextStyle:
    """How a text file was saved. A CSV result keeps its delimiter and its BOM."""

    encoding: str | None = None
    """None for a workbook."""
    delimiter: str = ","
    has_bom: bool = False


@dataclass(frozen=True)
class FieldColumn:
    """The list's own column for a field."""

    index: int
    is_writable: bool = True
    """False if the field's values do not fit the column's type. Its filled cells are still `known`."""
    has_country_names: bool = False


@dataclass(frozen=True)
class Listing:
    columns: list[str]
    rows: list[list[str]]
    """As the user wrote them, each as long as `columns`."""
    items: list[Item]
    """One for each row."""
    reading: str = ""
    """How the columns were understood, for the user to check."""
    input_columns: InputColumns = field(default_factory=dict)
    field_columns: dict[str, FieldColumn] = field(default_factory=dict)
    """Empty unless the list is to be filled."""
    style: TextStyle = field(default_factory=TextStyle)

    def get_label(self, position: int) -> str:
        return get_item_label(self.items[position]) or f"row {position + 1}"

    def concatenate(self, other: Listing) -> Listing:
        """Both lists' rows, each under its own columns."""
        rows = [row + [""] * len(other.columns) for row in self.rows]
        rows += [[""] * len(self.columns) + row for row in other.rows]
        return replace(self, columns=self.columns + other.columns, rows=rows, items=self.items + other.items)


def get_item_label(item: Mapping[str, object]) -> str:
    return " ".join(str(value).strip() for name, value in item.items() if name not in METADATA_KEYS)


def quote_cells(cells: Sequence[str], max_count: int = 12) -> str:
    return ", ".join(repr(cell[:40]) for cell in cells[:max_count]) + (
        ", ..." if len(cells) > max_count else ""
    )
