"""Prints a run's items: a card each for up to MAX_CARDS items, and otherwise a table row each."""

import re
from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from enrich.answers import Value
from enrich.contract import Item
from enrich.rules.fields import get_field
from enrich.rules.runs.item_results import USABLE
from workers.cli.output.run_summary import ItemCounts
from workers.cli.terminal import format_count, sanitize_text

MAX_CARDS = 3
MAX_LINES = 50

_COLUMN_SEPARATOR = "  "
_URL_START = re.compile(r"^https?://(www\.)?", re.IGNORECASE)
_MAX_CELL_WIDTH = 48
_MIN_CELL_WIDTH = 16
_STYLES = {
    "complete": "green",
    "partial": "yellow",
    "stale": "yellow",
    "unverified": "yellow",
    "failed": "red",
    "invalid": "red",
}

LabelledItem = tuple[str, Item]
"""An item with the label of its input."""


def print_items(console: Console, fields: Sequence[str], shown: Sequence[LabelledItem], size: int) -> None:
    """`shown` is the first of the run's `size` items."""
    if size <= MAX_CARDS:
        for label, item in shown:
            for line in _build_card(label, item, fields):
                console.print(line, soft_wrap=True)
            console.print()
        return
    printed = print_lines(console, fields, shown)
    omitted = [format_count(size - len(shown), "more row")] if size > len(shown) else []
    if hidden := len(fields) - len(printed):
        omitted.append(format_count(hidden, "more field"))
    if omitted:
        console.print(Text(f"Not shown: {' and '.join(omitted)}. --format csv or jsonl has them all.", "dim"))
    console.print()


def print_lines(console: Console, fields: Sequence[str], shown: Sequence[LabelledItem]) -> list[str]:
    """Print the table, and return the fields whose columns fit."""
    widths = _compute_column_widths(console.width, fields, shown)
    console.print(_build_line([Text(name, "bold") for name in widths], list(widths.values())))
    for label, item in shown:
        console.print(_build_item_line(label, item, widths))
    return [name for name in fields if name in widths]


def print_field_states(console: Console, counts: ItemCounts) -> None:
    """Print the count of each field's states over the whole run."""
    grid = Table.grid(padding=(0, 2))
    for name, states in counts.fields.items():
        by_state: dict[str, dict[str | None, int]] = {}
        for (state, reason), number in states.most_common():
            by_state.setdefault(state, {})[reason] = number
        parts = [
            Text(_format_state_count(state, reasons), _STYLES.get(state, ""))
            for state, reasons in by_state.items()
        ]
        grid.add_row(Text(name, "bold"), Text(", ").join(parts))
    if counts.fields:
        console.print(grid, "")


def _build_card(label: str, item: Item, fields: Sequence[str]) -> Iterator[Text]:
    """Lines are never truncated or wrapped, so that a long URL can be copied."""
    cost = Text(f"${item.cost_usd}")
    yield Text(_COLUMN_SEPARATOR).join([Text(sanitize_text(label), "bold"), _style_state(item.state), cost])
    if item.state == "invalid":
        yield Text(_COLUMN_SEPARATOR + sanitize_text(item.error))
        return
    states = item.field_states
    widths = max(map(len, fields)), max(map(len, states.values()))
    for name in fields:
        value = item.values.get(name)
        parts = [Text(_format_with_details(name, value))] if value is not None else []
        if note := ", ".join(filter(None, [item.reasons.get(name), item.sources.get(name)])):
            parts.append(Text(f"({sanitize_text(note)})", "dim"))
        state = Text(states[name].ljust(widths[1]), _STYLES.get(states[name], ""))
        yield Text(_COLUMN_SEPARATOR).join(
            [Text(_COLUMN_SEPARATOR + name.ljust(widths[0])), state, Text(" ").join(parts)]
        )


def _compute_column_widths(
    width: int, fields: Sequence[str], shown: Sequence[LabelledItem]
) -> dict[str, int]:
    """The input, the state, the cost, and as many fields as fit."""

    def compute_width(name: str, cells: Iterator[str]) -> int:
        return min(_MAX_CELL_WIDTH, max(map(cell_len, [name, *cells])))

    widths = {
        "input": min(width // 4, compute_width("input", (_shorten_text(label) for label, _ in shown))),
        "state": compute_width("state", (item.state for _, item in shown)),
        "cost": compute_width("cost", (f"${item.cost_usd}" for _, item in shown)),
    }
    requested = {
        name: compute_width(name, (_build_cell(item, name).plain for _, item in shown if item.field_states))
        for name in sorted(fields, key=lambda name: get_field(name).table_rank)
    }
    remaining_width = width - sum(widths.values()) - len(_COLUMN_SEPARATOR) * (len(widths) - 1)
    for name, natural in requested.items():
        usual = max(_MIN_CELL_WIDTH, width // 6) if get_field(name).can_truncate else natural
        widths[name] = min(natural, usual, remaining_width - len(_COLUMN_SEPARATOR))
        if widths[name] < min(natural, _MIN_CELL_WIDTH):
            del widths[name]
            break
        remaining_width -= widths[name] + len(_COLUMN_SEPARATOR)
    for name in [name for name in requested if name in widths]:
        extra = min(remaining_width, requested[name] - widths[name])
        widths[name], remaining_width = widths[name] + extra, remaining_width - extra
    return widths


def _build_item_line(label: str, item: Item, widths: dict[str, int]) -> Text:
    cells = [Text(_shorten_text(label)), _style_state(item.state), Text(f"${item.cost_usd}")]
    sizes, fields = list(widths.values()), list(widths)[len(cells) :]
    if item.state != "invalid":
        return _build_line([*cells, *(_build_cell(item, name) for name in fields)], sizes)
    rest = sum(sizes[len(cells) :]) + len(_COLUMN_SEPARATOR) * (len(fields) - 1)
    return _build_line([*cells, Text(sanitize_text(item.error), "dim")], [*sizes[: len(cells)], max(rest, 1)])


def _build_line(cells: Sequence[Text], widths: Sequence[int]) -> Text:
    for cell, width in zip(cells, widths, strict=True):
        cell.truncate(width, overflow="ellipsis", pad=True)
    line = Text(_COLUMN_SEPARATOR, no_wrap=True).join(cells)
    line.rstrip()
    return line


def _build_cell(item: Item, name: str) -> Text:
    """Format a value, or the reason for its absence. The state comes first, so truncation cannot hide it."""
    value, state = item.values.get(name), item.field_states[name]
    if value is None:
        return Text(f"({sanitize_text(item.reasons.get(name, state))})", _STYLES.get(state, "dim"))
    text = _shorten_text(get_field(name).format_value(value))
    return Text(text) if state in USABLE else Text(f"({state}) {text}", _STYLES.get(state, ""))


def _format_with_details(name: str, value: Value) -> str:
    field = get_field(name)
    return sanitize_text(" ".join([field.format_value(value), *field.format_details(value).values()]))


def _shorten_text(text: object) -> str:
    """Strip the URL scheme and `www.` to save width."""
    return _URL_START.sub("", sanitize_text(text))


def _style_state(state: str) -> Text:
    return Text(state, _STYLES.get(state, ""))


def _format_state_count(state: str, by_reason: dict[str | None, int]) -> str:
    reasons = ", ".join(sanitize_text(reason) for reason in by_reason if reason not in (None, state))
    return f"{sum(by_reason.values()):,} {state}" + (f" ({reasons})" if reasons else "")
