"""Segments, scans and the yearly plan."""

from starlette.responses import Response

from enrich.errors import EnrichError
from enrich.models.ai import AI_PREFIX
from tasks.ai.operations import list_ai_fields
from tasks.operations import tracking
from tasks.segments import plans, settings
from workers.web.console.context import PageContext
from workers.web.console.routing import PageRouter

pages = PageRouter()


@pages.add("/console/segments")
def list_segments(context: PageContext) -> Response:
    scans = tracking.list_scans(*context.caller).scans
    return context.render(
        "segments.html",
        ai_fields=[AI_PREFIX + it.name for it in list_ai_fields(*context.caller, context.subject).ai_fields],
        segments=settings.list_segments(*context.caller, context.subject).segments,
        scan=next((scan for scan in scans if scan.subject == context.subject), None),
    )


@pages.add("/console/segments", "POST")
def set_segment(context: PageContext) -> Response:
    options = context.select("priority", "refresh_days") | {"fields": context.get_all("fields") or None}
    settings.set_segment(*context.caller, context.subject, context.get("name"), options)
    return context.redirect(f"/console/segments?subject={context.subject}", "saved")


@pages.add("/console/scan/delete", "POST")
def delete_scan(context: PageContext) -> Response:
    tracking.delete_scan(*context.caller, context.subject)
    return context.redirect(f"/console/segments?subject={context.subject}", "deleted")


@pages.add("/console/plan")
def show_plan_form(context: PageContext) -> Response:
    context.principal.check_scopes("runs:read")
    return context.render("plan.html", plan=None, confirmation=None, is_deferred=True)


@pages.add("/console/plan/applied")
def show_applied_plan(context: PageContext) -> Response:
    """The plan page loads it separately, because it forecasts the rest of the year."""
    try:
        plan = plans.get_plan(*context.caller)
    except EnrichError as error:
        if error.code != "not_found":
            raise
        plan = None
    return context.render("plan.html", plan=plan, confirmation=None)


@pages.add("/console/plan/preview", "POST")
def preview_plan(context: PageContext) -> Response:
    options = context.select("yearly_budget_usd", "order")
    plan = plans.preview_plan(*context.caller, options)
    return context.render("plan.html", plan=plan, confirmation=context.create_confirmation("plan", options))


@pages.add("/console/plan", "POST")
def apply_plan(context: PageContext) -> Response:
    plans.apply_plan(*context.caller, context.read_confirmation("plan").options)
    return context.redirect("/console/plan", "saved")


@pages.add("/console/plan/delete", "POST")
def delete_plan(context: PageContext) -> Response:
    plans.delete_plan(*context.caller)
    return context.redirect("/console/plan", "deleted")
