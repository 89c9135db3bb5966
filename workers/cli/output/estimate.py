"""Prints an estimate."""

from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal
from typing import TextIO

from enrich.models.costs import Estimate
from workers.cli.terminal import format_count, sanitize_text

_MAX_INVALID_ROWS_SHOWN = 5
_BASES = {
    "observed": "at your observed hit rates",
    "partly_observed": "partly at assumed hit rates",
    "assumed": "at assumed hit rates",
}


def print_estimate(estimate: Estimate, stream: TextIO, *, as_json: bool = False) -> None:
    """`as_json` writes the route's document on one line."""
    if as_json:
        print(estimate.model_dump_json(), file=stream)
        return
    for label, text in (*_list_count_rows(estimate), *_list_cost_rows(estimate)):
        print(f"{label:<10}{sanitize_text(text)}", file=stream)
    for notice in estimate.notices:
        print(f"{'Note':<10}{sanitize_text(notice.detail)}", file=stream)
    print("This is an estimate: nothing was bought or written.", file=stream)


def format_rounded_dollars(amount: Decimal) -> str:
    return f"${amount:,.4f}" if 0 < abs(amount) < 1 else f"${amount:,.2f}"


def _list_count_rows(estimate: Estimate) -> Iterator[tuple[str, str]]:
    rows = estimate.rows
    parts = [
        f"{rows.to_look_up:,} to look up",
        f"{rows.stored:,} stored already",
        f"{rows.cached:,} with nothing more to ask",
        format_count(rows.duplicates, "duplicate"),
        f"{rows.invalid:,} invalid",
    ]
    yield "Rows", f"{rows.total:,}: {', '.join(parts)}"
    for row in estimate.invalid_rows[:_MAX_INVALID_ROWS_SHOWN]:
        yield "", f"row {row.position + 1}: {row.error}"
    if rows.invalid > _MAX_INVALID_ROWS_SHOWN:
        yield "", f"and {rows.invalid - _MAX_INVALID_ROWS_SHOWN:,} more"


def _list_cost_rows(estimate: Estimate) -> Iterator[tuple[str, str]]:
    cost = estimate.cost
    yield "Order", ", ".join(estimate.sources) or "no source has a key"
    yield "Cost", f"{format_rounded_dollars(cost.expected_usd)} expected, {_BASES[estimate.basis]}"
    yield (
        "",
        f"at least {format_rounded_dollars(cost.least_usd)}, "
        f"at most {format_rounded_dollars(cost.greatest_usd)}",
    )
    for vendor in estimate.vendors:
        balance = (
            "" if vendor.balance_usd is None else f", balance {format_rounded_dollars(vendor.balance_usd)}"
        )
        lookups = format_count(vendor.questions, "lookup")
        if vendor.expected_usd and not vendor.questions:  # The expected count is rounded.
            lookups = "less than 1 lookup"
        yield "", f"{vendor.vendor}: {format_rounded_dollars(vendor.expected_usd)}, {lookups}{balance}"
    yield from _list_field_rows(estimate)
    if estimate.seconds:
        slowest = max(estimate.vendors, key=lambda vendor: vendor.seconds).vendor
        yield "Time", f"{timedelta(seconds=estimate.seconds)} or more, under {slowest}'s rate limit"
    else:
        yield "Time", "no wait for a rate limit"
    yield "Upkeep", f"{format_rounded_dollars(estimate.yearly_upkeep_usd)} a year to keep these fields fresh"
    if saving := estimate.cheapest:
        gain = (
            f"saves {format_rounded_dollars(saving.saves_usd)}" if saving.saves_usd > 0 else "saves nothing"
        )
        yield (
            "Cheapest",
            f"--order cheapest is expected to cost {format_rounded_dollars(saving.expected_usd)}, "
            f"which {gain}",
        )


def _list_field_rows(estimate: Estimate) -> Iterator[tuple[str, str]]:
    shown = [each for each in estimate.field_costs if each.adds_usd]
    for index, each in enumerate(sorted(shown, key=lambda each: each.adds_usd, reverse=True)):
        yield "" if index else "Fields", f"{each.field} adds {format_rounded_dollars(each.adds_usd)}"
    shared_usd = estimate.cost.expected_usd - sum(each.adds_usd for each in shown)
    if shown and round(shared_usd, 4) > 0:
        yield "", f"{format_rounded_dollars(shared_usd)} is for calls that several fields share"
