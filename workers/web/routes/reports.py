"""Spend reports for a run or a period."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from enrich.errors import EnrichError
from enrich.models.report import Report, SpendSummary
from tasks.operations.reports import Reporter, open_report
from tasks.runtime import get_runtime
from workers.reports.export import CONTENT_POLICY, DEFAULT_ROWS, render_csv_chunks, render_html_chunks
from workers.reports.summary import format_summary_csv
from workers.web.auth import Authenticated
from workers.web.bodies import build_json_response

MAX_ROWS = 500_000
MAX_RUNS = 10_000
MAX_ROWS_ON_PAGE = 1000

router = APIRouter(tags=["reports"])

Format = Annotated[
    Literal["json", "csv", "html", "summary"],
    Query(alias="format", description="Totals, a line for each field, a page with both, or a CSV summary."),
]
Rows = Annotated[int, Query(ge=0, le=MAX_ROWS_ON_PAGE, description="How many rows the page lists.")]
Since = Annotated[str | None, Query(max_length=40, description="A day or time. The month's start, in UTC.")]
Until = Annotated[str | None, Query(max_length=40, description="A day, which is included, or a time. Now.")]

_OTHER_FORMATS: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}, "text/html": {}}}}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": CONTENT_POLICY,
    "X-Content-Type-Options": "nosniff",
}


@router.get("/runs/{run_id}/report", response_model=Report, responses=_OTHER_FORMATS)
def report_on_run(
    principal: Authenticated, run_id: str, format_name: Format = "json", rows: Rows = DEFAULT_ROWS
) -> Response:
    """Needs `runs:read`. Of a run whose rows are no longer kept, it gives the spend."""
    return _render_report(open_report(get_runtime(), principal, run_id), format_name, rows)


@router.get("/report", response_model=Report, responses=_OTHER_FORMATS)
def report_on_period(
    principal: Authenticated,
    since: Since = None,
    until: Until = None,
    format_name: Format = "json",
    rows: Rows = DEFAULT_ROWS,
) -> Response:
    """Needs `runs:read`. The period may hold 10,000 runs and 500,000 rows."""
    return _render_report(open_report(get_runtime(), principal, None, since, until), format_name, rows)


@router.get("/report/summary")
def summarize_spend(principal: Authenticated, since: Since = None, until: Until = None) -> SpendSummary:
    """Needs `runs:read`. The spend by month, segment and vendor, for a period of any size."""
    return open_report(get_runtime(), principal, None, since, until).summarize_spend()


def _render_report(reporter: Reporter, format_name: str, rows: int) -> Response:
    if format_name == "summary":
        headers = _HEADERS | {"Content-Disposition": 'attachment; filename="summary.csv"'}
        return Response(
            format_summary_csv(reporter.summarize_spend()), headers=headers, media_type="text/csv"
        )
    if reporter.extent.rows > MAX_ROWS or reporter.extent.runs > MAX_RUNS:
        raise EnrichError(
            "too_large",
            f"The period holds more than {MAX_RUNS:,} runs or {MAX_ROWS:,} rows. "
            "Ask for a shorter one, or use `enrich report`.",
        )
    if format_name == "csv":
        headers = _HEADERS | {"Content-Disposition": 'attachment; filename="report.csv"'}
        return StreamingResponse(
            render_csv_chunks(reporter.iterate_field_rows()), headers=headers, media_type="text/csv"
        )
    if format_name == "html":
        return StreamingResponse(
            render_html_chunks(*reporter.build_summary(rows)), headers=_HEADERS, media_type="text/html"
        )
    return build_json_response(reporter.build_summary()[0], headers=_HEADERS)
