"""Spend against the monthly cap, by day, vendor, field and segment."""

from starlette.responses import Response

from tasks.console import spend
from workers.web.console.context import PageContext
from workers.web.console.routing import PageRouter

pages = PageRouter()


@pages.add("/console/spend")
def show_spend(context: PageContext) -> Response:
    return context.render("spend.html", spend=spend.get_month_spend(*context.caller, context.get("month")))


@pages.add("/console/spend/breakdown")
def show_breakdown(context: PageContext) -> Response:
    """The spend page loads it separately, because the first request after a run reads that run's rows."""
    breakdown = spend.get_month_breakdown(*context.caller, context.get("month"))
    return context.render("spend_breakdown.html", breakdown=breakdown)
