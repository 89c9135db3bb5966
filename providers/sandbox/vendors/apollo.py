"""Apollo's API v1: single company and person enrichment."""

from providers.sandbox.dataset.account_view import parse_linkedin_slug
from providers.sandbox.dataset.entities import Company, Person
from providers.sandbox.gateway import (
    FakeCall,
    FakeEndpoint,
    FakeResponse,
    FakeVendor,
    Refusal,
    build_json_response,
)
from providers.sandbox.vendors.email_lookups import match_person

_ERRORS: dict[Refusal, tuple[int, str]] = {
    "bad_key": (401, "AUTH.AUTHENTICATION.API_KEY_INVALID"),
    "no_credits": (422, "BILLING.LIMIT.CREDITS_EXHAUSTED"),
    "throttled": (429, "USAGE.RATE_LIMIT.API_RATE_LIMIT_EXCEEDED"),
    "error_500": (500, "INTERNAL"),
    "error_503": (503, "UNAVAILABLE"),
}


async def _enrich_company(call: FakeCall) -> FakeResponse:
    call.take_slots()
    call.require_credit(call.vendor_account.get_price(1))
    view, domain = call.account.view, call.request.query.get("domain", "").lower()
    requested = view.find_company_by_domain(domain)
    lookup = call.log_lookup(domain, requested)
    company = requested if requested and "apollo" in requested.known_by else None
    if call.fault == "wrong_entity":
        company = view.pick_wrong_company(requested, "apollo")
    if company is None:
        return build_json_response({"organization": None} if call.number % 2 else {})
    call.charge(lookup, call.vendor_account.get_price(1))
    record = {
        "id": company.uid[-24:],
        "name": company.name,
        "primary_domain": company.domain,
        "website_url": f"http://www.{company.domain}",
        "linkedin_url": f"http://www.linkedin.com/company/{company.linkedin_slug}",
        "founded_year": company.founded_year,
        "logo_url": call.build_image_url(company),
        "industry": company.industry.lower(),
        "estimated_num_employees": company.employees,
        "annual_revenue": float(company.revenue_usd),
        "short_description": company.description,
    }
    return build_json_response({"organization": record | _build_location(company)})


async def _match_person(call: FakeCall) -> FakeResponse:
    call.take_slots()
    call.require_credit(call.vendor_account.get_price(1))
    query = call.request.query
    label = parse_linkedin_slug(query.get("linkedin_url", ""), "in") or query.get("email")
    name = f"{query.get('first_name', '')} {query.get('last_name', '')}"
    match = match_person(call, "apollo", label, name, query.get("domain"), query.get("organization_name"))
    if (person := match.returned) is None:
        stub = {key: query.get(key) for key in ("first_name", "last_name")}
        return build_json_response(
            {"person": stub | {"title": None, "email": None, "match_confidence": "none"}}
        )
    call.charge(match.question, call.vendor_account.get_price(1))
    address = person.outdated_email or person.work_email
    status = "extrapolated" if person.is_email_guessed else "verified"
    record = {
        "id": person.uid[-24:],
        "first_name": person.first_name,
        "last_name": person.last_name,
        "name": person.full_name,
        "title": person.title,
        "headline": f"{person.title} at {person.employer}",
        "seniority": person.optional_values["seniority"],
        "photo_url": None,
        "linkedin_url": f"http://www.linkedin.com/in/{person.linkedin_slug}",
        "email": address,
        "email_status": status if address else "unavailable",
        "email_domain_catchall": call.account.view.is_catch_all(person.employer_domain, person),
        "match_confidence": "high",
        "organization": {"name": person.employer, "primary_domain": person.employer_domain},
    }
    return build_json_response({"person": record | _build_location(person)})


async def _get_usage(call: FakeCall) -> FakeResponse:
    return build_json_response(
        {"credit_usage_stats": {"lead_credit": {"left_over": int(call.vendor_account.credits_left)}}}
    )


def _build_location(entity: Company | Person) -> dict[str, str]:
    return {"city": entity.city, "state": entity.region, "country": entity.country_name}


def _build_error(refusal: Refusal, headers: dict[str, str] | None = None) -> FakeResponse:
    status, code = _ERRORS[refusal]
    return build_json_response(
        {"error_details": {"code": code, "message": "Refused.", "context": {}}}, status, headers
    )


def _refuse(call: FakeCall, refusal: Refusal) -> FakeResponse:
    return _build_error(refusal, {"retry-after": str(call.retry_after_s)} if refusal == "throttled" else None)


FAKE = FakeVendor(
    "apollo",
    (
        FakeEndpoint(
            "organizations/enrich", "GET", "/apollo/api/v1/organizations/enrich", _enrich_company, paid=True
        ),
        FakeEndpoint("people/match", "POST", "/apollo/api/v1/people/match", _match_person, paid=True),
        FakeEndpoint("usage", "POST", "/apollo/api/v1/usage_stats/credit_usage_stats", _get_usage),
    ),
    lambda request: request.headers.get("x-api-key"),
    lambda _: _build_error("bad_key"),
    _refuse,
)
