"""Renders the report as CSV, or as one HTML page without scripts or external resources."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cache, lru_cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from enrich.models.report import FieldRow, Report
from enrich.money import format_usd, to_cost_micros
from enrich.rules.report.retry_advice import get_retry_advice
from workers.cli.terminal import sanitize_text
from workers.lists.cells import escape_formula
from workers.reports import formatting

CONTENT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'"
DEFAULT_ROWS = 200
_FRAGMENTS_PER_CHUNK = 2000


def render_html_chunks(report: Report, rows: Sequence[Sequence[FieldRow]]) -> Iterator[str]:
    stream = _load_template().stream(report=report, rows=rows)
    stream.enable_buffering(_FRAGMENTS_PER_CHUNK)
    return stream


@cache
def _load_template() -> Template:
    environment = Environment(
        loader=PackageLoader("workers.reports", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        dollars=formatting.format_exact_dollars,
        percent=formatting.format_percent,
        number="{:,}".format,
        text=sanitize_text,
        width=_format_bar_width,
        row_cost=_format_row_cost,
    )
    template_globals = {"figures": formatting, "advice": get_retry_advice, "content_policy": CONTENT_POLICY}
    return environment.get_template("page.html", globals=template_globals)


def _format_bar_width(part: int | Decimal, total: int | Decimal) -> str:
    return f"{part / total:.2%}" if total else "0"


def _format_row_cost(field_rows: Sequence[FieldRow]) -> str:
    return format_usd(sum(to_cost_micros(Decimal(row.cost_usd)) for row in field_rows))


_CHUNK_CHARACTERS = 64 * 1024
_REPEATED_CELLS = 4096


def render_csv_chunks(field_rows: Iterable[FieldRow]) -> Iterator[str]:
    buffer, safe = io.StringIO(), lru_cache(_REPEATED_CELLS)(escape_formula)
    writer = csv.writer(buffer)
    writer.writerow(FieldRow._fields)
    for row in field_rows:
        writer.writerow(map(safe, row))
        if buffer.tell() >= _CHUNK_CHARACTERS:
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue()
