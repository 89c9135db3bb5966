"""Companies' home pages, under `/website/<account>/<host>/`. Like real pages, they include unrelated data."""

import json
from html import escape

from providers.sandbox.dataset.entities import Company
from providers.sandbox.gateway import FakeCall, FakeEndpoint, FakeResponse, FakeVendor
from providers.sandbox.vendors.media import build_plain_error, build_plain_refusal

_BUILDER = "https://pagewright.example/"
_BUILDER_LINKEDIN = "https://www.linkedin.com/company/pagewright"
_BOT_CHALLENGE = "<title>Just a moment...</title><p>Enable JavaScript and cookies to continue</p>"


def _build_html_response(body: str, status: int = 200) -> FakeResponse:
    return FakeResponse(
        status, f"<!DOCTYPE html><meta charset=utf-8>{body}".encode(), content_type="text/html"
    )


def _find_site_owner(call: FakeCall) -> Company | None:
    call.take_slots()
    host = call.request.match_info["host"]
    company = call.account.view.find_company_by_domain(host.removeprefix("www."))
    call.log_lookup(host, company)
    return company if company and company.site != "none" else None


async def _handle_robots(call: FakeCall) -> FakeResponse:
    company = _find_site_owner(call)
    if company is None or company.site == "dead":
        return build_plain_error(503 if company else 404)
    closed = "/" if company.site == "robots_disallow" else "/account/"
    return FakeResponse(200, f"User-agent: *\nDisallow: {closed}\n".encode(), content_type="text/plain")


async def _handle_home_page(call: FakeCall) -> FakeResponse:
    company = _find_site_owner(call)
    if company is None:
        return build_plain_error(404)
    match company.site:
        case "dead":
            return build_plain_error(503)
        case "bot_wall":
            return _build_html_response(_BOT_CHALLENGE, 403)
        case "parked":
            name = escape(company.name)
            return _build_html_response(
                f"<title>{name}</title><h1>{escape(company.domain)} is for sale!</h1>"
            )
        case "redirect":
            other = call.account.view.pick_wrong_company(company, "exa")
            return FakeResponse(301, b"", {"Location": f"https://{other.domain}/"}, "text/plain")
        case _:
            return _build_html_response(_render_page(company, call.build_image_url(company)))


def _render_page(company: Company, logo_url: str) -> str:
    """Every other page has JSON-LD about the company. All have some about their builder, and link to it."""
    nodes: list[object] = [{"@type": "Organization", "name": "Pagewright", "url": _BUILDER}]
    if company.index % 2 == 0:
        nodes.append(_build_organization(company, logo_url))
    json_ld = json.dumps({"@context": "https://schema.org", "@graph": nodes}).replace("<", "\\u003c")
    name = escape(company.name)
    return f"""
        <title>Built to last | {name}</title>
        <meta property="og:site_name" content="{name}">
        <meta property="og:description" content="{escape(company.description)}">
        <script type="application/ld+json">{json_ld}</script>
        <header><a href="/"><img src="{logo_url}" alt="{name} logo"></a></header>
        <footer>
            <a href="{_BUILDER_LINKEDIN}">Made with Pagewright</a>
            <a href="{escape(company.linkedin_url)}/?trk=footer">Follow us</a>
        </footer>
    """


def _build_organization(company: Company, logo_url: str) -> object:
    return {
        "@type": "Organization",
        "name": company.name,
        "url": f"https://www.{company.domain}/",
        "logo": {"@type": "ImageObject", "url": logo_url},
        "sameAs": [company.linkedin_url],
        "foundingDate": str(company.founded_year),
        "address": {
            "@type": "PostalAddress",
            "addressLocality": company.city,
            "addressRegion": company.region,
            "addressCountry": company.country,
        },
    }


FAKE = FakeVendor(
    "website",
    (
        FakeEndpoint("robots", "GET", "/website/{account}/{host}/robots.txt", _handle_robots),
        FakeEndpoint("home", "GET", "/website/{account}/{host}/", _handle_home_page),
    ),
    None,
    lambda _: build_plain_error(403),
    build_plain_refusal,
)
