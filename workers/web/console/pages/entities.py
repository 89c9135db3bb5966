"""Entities: searching them, and each one's fields, history and corrections."""

from starlette.responses import Response

from tasks.console import search
from tasks.history import changes, corrections
from workers.web.console.context import PageContext
from workers.web.console.routing import PageRouter

pages = PageRouter()


@pages.add("/console/search", "GET", "POST")
def search_entities(context: PageContext) -> Response:
    """The search text is posted, because it can name a person and URLs end up in logs."""
    matches = search.search_entities(*context.caller, context.subject, context.select("text", "cursor"))
    return context.render("search.html", matches=matches)


@pages.add("/console/entities/{ref}")
def show_entity(context: PageContext, ref: str) -> Response:
    entity = search.get_lineage(*context.caller, ref)
    return context.render(
        "entity.html", entity=entity, history=changes.get_history(*context.caller, ref).history
    )


@pages.add("/console/entities/{ref}/corrections/{field}", "POST")
def set_correction(context: PageContext, ref: str, field: str) -> Response:
    corrections.set_correction(*context.caller, ref, field, {"value": context.get("value") or None})
    return context.redirect(f"/console/entities/{ref}", "corrected")


@pages.add("/console/entities/{ref}/corrections/{field}/delete", "POST")
def delete_correction(context: PageContext, ref: str, field: str) -> Response:
    corrections.delete_correction(*context.caller, ref, field)
    return context.redirect(f"/console/entities/{ref}", "deleted")
