"""A user's list with a run's results in new columns beside its own."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from enrich.answers import Value
from enrich.contract import Item
from enrich.rules.fields import get_field
from enrich.rules.runs.item_results import Json
from workers.lists.cells import TypedCell
from workers.lists.listing import Listing

_ITEM_COLUMNS = ("state", "reasons", "cost_usd", "entity")


def build_result_table(
    fields: Sequence[str], items: Iterable[Item], input_list: Listing | None
) -> tuple[list[str], Iterator[list[object]]]:
    """Return the columns and the rows. Without `listing`, each row starts with its number and its `ref`."""
    own = input_list.columns if input_list else ["row", "ref"]
    rows = (
        [
            *(input_list.rows[index] if input_list else [index + 1, item.ref]),
            *_build_added_cells(fields, item),
        ]
        for index, item in enumerate(items)
    )
    return [*own, *list_added_columns(fields, own)], rows


def list_added_columns(fields: Sequence[str], own: Iterable[str]) -> list[str]:
    """All under one prefix, which is numbered if the list already has a column of such a name."""
    names = [*_format_values(fields, {}), *(f"{name}_state" for name in fields), *_ITEM_COLUMNS]
    taken = {column.strip().casefold() for column in own}
    prefixes = ("enriched_" if number == 1 else f"enriched{number}_" for number in count(1))
    prefix = next(it for it in prefixes if taken.isdisjoint(it + name for name in names))
    return [prefix + name for name in names]


def build_value_cell(field_name: str, value: Value | None) -> str:
    """A number stays a number in a workbook and in JSON."""
    text = get_field(field_name).format_value(value)
    return TypedCell(text, value) if isinstance(value, int | float) else text


def _format_values(fields: Sequence[str], values: Json) -> dict[str, str]:
    """Return the cells by column name: each field's text, then the detail columns."""
    cells, details = {}, {}
    for name in fields:
        cells[name] = build_value_cell(name, values.get(name))
        details.update(get_field(name).format_details(values.get(name)))
    return cells | details


def _build_added_cells(fields: Sequence[str], item: Item) -> list[object]:
    reasons = item.error or "; ".join(f"{name}: {reason}" for name, reason in item.reasons.items())
    return [
        *_format_values(fields, item.values).values(),
        *(item.field_states.get(name, "") for name in fields),
        *(item.state, reasons, item.cost_usd, item.entity or ""),
    ]
