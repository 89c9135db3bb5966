"""Set-up: vendors, API keys, and erasure."""

from starlette.responses import Response

from enrich.models.admin import DEFAULT_SCOPES
from tasks.console import vendors
from tasks.operations import erasure, tenants
from tasks.privacy.access import get_access_report
from workers.web.console.context import PageContext
from workers.web.console.routing import PageRouter

_PERSON_INPUTS = ("email", "linkedin_url", "full_name", "company_domain")

pages = PageRouter()


@pages.add("/console/vendors")
def list_vendors(context: PageContext) -> Response:
    return context.render("vendors.html", vendor_status=vendors.list_vendors(*context.caller))


@pages.add("/console/keys")
def list_keys(context: PageContext, new_key: str | None = None) -> Response:
    keys = tenants.list_keys(*context.caller, context.principal.require().name).keys
    return context.render("keys.html", keys=keys, new_key=new_key, default_scopes=DEFAULT_SCOPES)


@pages.add("/console/keys", "POST")
def create_key(context: PageContext) -> Response:
    return list_keys(context, tenants.create_key(*context.caller, {"scopes": context.get_all("scopes")}).key)


@pages.add("/console/keys/{key_id}/revoke", "POST")
def revoke_key(context: PageContext, key_id: str) -> Response:
    tenants.revoke_key(*context.caller, key_id)
    return context.redirect("/console/keys", "revoked")


@pages.add("/console/privacy")
def show_privacy(context: PageContext) -> Response:
    context.principal.check_scopes("admin")
    return context.render("privacy.html", erasure=None)


@pages.add("/console/privacy/access", "POST")
def download_access_report(context: PageContext) -> Response:
    report = get_access_report(*context.caller, {"person": context.select(*_PERSON_INPUTS) or None})
    return context.send_file(
        "access-report.json", "application/json", [report.model_dump_json(indent=2).encode()]
    )


@pages.add("/console/privacy/erase", "POST")
def erase_person(context: PageContext) -> Response:
    person = context.select(*_PERSON_INPUTS)
    result = erasure.erase_person(*context.caller, {"person": person or None})
    return context.render("privacy.html", erasure=result)
