"""AI field definitions. A trial is a run on an upload's first rows."""

from starlette.responses import Response

from tasks.ai import operations
from tasks.console import uploads
from workers.web.console.context import PageContext
from workers.web.console.routing import PageRouter

pages = PageRouter()


@pages.add("/console/ai-fields")
def list_ai_fields(context: PageContext) -> Response:
    recent_uploads = uploads.list_uploads(*context.caller)
    return context.render(
        "ai_fields.html",
        ai_fields=operations.list_ai_fields(*context.caller, context.subject).ai_fields,
        uploads=[upload for upload in recent_uploads if upload.subject == context.subject],
    )


@pages.add("/console/ai-fields", "POST")
def save_ai_field(context: PageContext) -> Response:
    lines = [line.partition(":") for line in context.get("labels").splitlines() if line.strip()]
    attributes = [f"attributes.{name}" for name in context.get("attributes").replace(",", " ").split()]
    definition = context.select("kind", "instructions") | {"inputs": context.get_all("inputs") + attributes}
    if context.get("kind") == "label":
        definition["labels"] = {name.strip(): description.strip() for name, _, description in lines}
    operations.put_ai_field(*context.caller, context.subject, context.get("name"), definition)
    return context.redirect(f"/console/ai-fields?subject={context.subject}", "saved")


@pages.add("/console/ai-fields/delete", "POST")
def delete_ai_field(context: PageContext) -> Response:
    operations.delete_ai_field(*context.caller, context.subject, context.get("name"))
    return context.redirect(f"/console/ai-fields?subject={context.subject}", "deleted")
