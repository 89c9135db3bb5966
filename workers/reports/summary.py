"""The spend summary as CSV."""

from enrich.models.report import SpendSummary
from workers.lists.writer import encode_table

_COLUMNS = ("month", "subject", "segment", "vendor", "calls", "credits", "cost_usd", "uncertain_usd")


def format_summary_csv(summary: SpendSummary) -> str:
    """There is no row for the total, so that a spreadsheet can sum or pivot the columns."""
    rows = ([row[column] for column in _COLUMNS] for row in summary.model_dump(mode="json")["rows"])
    return b"".join(encode_table("csv", _COLUMNS, rows)).decode()
