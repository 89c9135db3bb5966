"""Formats the report's figures, for both the terminal and the page."""

from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from enrich.models.report import Report
from enrich.rules.fields import WORK_EMAIL
from workers.cli.terminal import format_count

EMPTY_CELL = "–"


class Headline(NamedTuple):
    label: str
    figure: str
    note: str


def format_exact_dollars(amount: Decimal | str | None) -> str:
    return EMPTY_CELL if amount is None else f"${Decimal(amount):,f}"


def format_percent(rate: float | None) -> str:
    return EMPTY_CELL if rate is None else f"{rate:.1%}"


def format_credits(credits: Decimal | None) -> str:
    return EMPTY_CELL if credits is None else f"{credits:,f}"


def list_splits(report: Report) -> dict[str, list[tuple[str, int, str]]]:
    """Return the label, call count and cost of each month and segment, where the split adds information."""
    splits = {}
    if len(report.months) > 1:
        splits["month"] = [(it.month, it.calls, format_exact_dollars(it.cost_usd)) for it in report.months]
    if any(it.segment for it in report.segments):
        splits["segment"] = [
            (
                f"{it.segment} ({it.subject})" if it.segment else "(none)",
                it.calls,
                format_exact_dollars(it.cost_usd),
            )
            for it in report.segments
        ]
    return splits


def format_title(report: Report) -> str:
    if report.since and report.until:
        return f"{_format_time(report.since)} to {_format_time(report.until)} UTC"
    return f"Run {report.run}"


def format_extent(report: Report) -> str:
    size = format_count(report.rows, "row") + (
        "" if report.run else f" in {format_count(report.runs, 'run')}"
    )
    states = ", ".join(f"{number:,} {state}" for state, number in report.counts.items())
    repeats = f" {format_count(report.duplicates, 'duplicate')}." if report.duplicates else ""
    return f"{size}: {states}.{repeats}" if states else f"{size}."


def list_headlines(report: Report) -> list[Headline]:
    uncertainty = f"{format_exact_dollars(report.uncertain_usd)} of it may not have been billed"
    results = f"of {format_count(report.answers, 'answer')}"
    has_email_field = any(each.field == WORK_EMAIL.name for each in report.fields)
    per_email = (
        format_exact_dollars(report.cost_per_usable_email_usd),
        format_count(report.usable_emails, "usable email"),
    )
    return [
        Headline(
            "Spent",
            format_exact_dollars(report.cost_usd),
            uncertainty if report.uncertain_usd else "as in the ledger",
        ),
        Headline(
            "Per accepted field",
            format_exact_dollars(report.cost_per_accepted_field_usd),
            format_count(report.accepted_fields, "accepted field"),
        ),
        *([Headline("Per usable email", *per_email)] if has_email_field else []),
        Headline("Saved", format_exact_dollars(report.saved_usd), "what the reused answers had cost"),
        Headline(
            "Cache reuse",
            format_percent(report.cache_reuse_rate),
            f"{results}, besides {format_count(report.stored_fields, 'stored value')}",
        ),
        Headline("No match", format_percent(report.no_match_rate), results),
        Headline("Wrong entity", format_percent(report.wrong_entity_rate), f"{results}; none was used"),
    ]


def _format_time(timestamp: datetime) -> str:
    return f"{timestamp:%Y-%m-%d %H:%M}"
