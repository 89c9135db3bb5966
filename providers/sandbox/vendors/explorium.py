"""Explorium's AgentSource API, v1."""

import json
from typing import Annotated, Any

from aiohttp import web
from pydantic import BaseModel, Field, ValidationError

from providers.sandbox.dataset.account_view import AccountView, parse_host
from providers.sandbox.dataset.entities import Company
from providers.sandbox.dataset.word_lists import COUNTRIES, TRADE_OF_INDUSTRY, join_plain_words
from providers.sandbox.gateway import (
    FakeCall,
    FakeEndpoint,
    FakeResponse,
    FakeVendor,
    Refusal,
    build_json_response,
    generate_id,
)
from providers.sandbox.options import Strict

_ERRORS: dict[Refusal, tuple[int, str]] = {
    "bad_key": (401, "Invalid API key"),
    "no_credits": (403, "You have insufficient credits to perform this operation"),
    "error_500": (500, "Internal server error"),
    "error_503": (503, "Service unavailable"),
}


class _Business(BaseModel):
    name: str | None = Field(None, max_length=256)
    domain: str | None = None
    url: str | None = None
    linkedin_url: str | None = None


class _MatchRequest(Strict):
    businesses_to_match: list[_Business] = Field(min_length=1, max_length=50)
    request_context: dict[str, Any] | None = None


class _EnrichRequest(Strict):
    business_ids: list[Annotated[str, Field(pattern=r"^[a-f0-9]{32}$")]] = Field(min_length=1, max_length=50)
    request_context: dict[str, Any] | None = None
    parameters: dict[str, Any] | None = None


async def _handle_match(call: FakeCall) -> FakeResponse:
    try:
        businesses = _MatchRequest.model_validate_json(call.body).businesses_to_match
    except ValidationError as error:
        return _build_validation_error(call, error)
    call.take_slots(len(businesses))
    call.require_credit(call.vendor_account.get_price(len(businesses)))
    rows = [_match_one(call, business) for business in businesses]
    matches = sum(row["business_id"] is not None for row in rows)
    body = {"total_results": len(rows), "total_matches": matches, "matched_businesses": rows}
    return _build_success(call, body, found=matches > 0, credits=matches)


def _match_one(call: FakeCall, business: _Business) -> dict[str, Any]:
    view, inputs = call.account.view, vars(business)
    candidates = _find_candidates(view, business)
    # Explorium returns one of two namesakes, and the reply does not indicate the ambiguity.
    known = [company for company in candidates if "explorium" in company.known_by]
    company = min(known, key=lambda company: company.uid, default=None)
    about = company or next(iter(candidates), None)
    lookup = " ".join(f"{key}={value.lower()}" for key, value in inputs.items() if value)
    logged_question = call.log_lookup(lookup, about)
    if not lookup:
        return {
            "input": inputs,
            "business_id": None,
            "error": "Nothing to match on",
            "error_type": "bad_input",
        }
    if call.fault == "wrong_entity":
        company = view.pick_wrong_company(about, "explorium")
    if company:
        call.charge(logged_question, call.vendor_account.get_price(1))
    return {"input": inputs, "business_id": company.uid if company else None}


def _find_candidates(view: AccountView, business: _Business) -> list[Company]:
    """Match by domain if there is one, ignoring the name. An unknown domain matches nothing."""
    if site := business.domain or business.url:
        company = view.find_company_by_domain(parse_host(site))
    elif business.linkedin_url:
        company = view.find_company_by_linkedin(business.linkedin_url)
    else:
        name = business.name or ""
        near = view.search_companies(name)
        return [
            company for company in near if join_plain_words(name).startswith(join_plain_words(company.name))
        ] or near
    return [company] if company else []


async def _handle_bulk_enrich(call: FakeCall) -> FakeResponse:
    try:
        ids = _EnrichRequest.model_validate_json(call.body).business_ids
    except ValidationError as error:
        return _build_validation_error(call, error)
    call.take_slots(len(ids))
    view = call.account.view
    found = [(uid, _find_known_company(call, uid)) for uid in ids]
    records = sum(company is not None for _, company in found)
    call.require_credit(call.vendor_account.get_price(records))
    rows: list[dict[str, Any]] = []
    for uid, company in sorted(found, key=lambda pair: pair[0]):
        lookup = call.log_lookup(uid, view.find_company_by_uid(uid))
        if company:
            call.charge(lookup, call.vendor_account.get_price(1))
            sold = view.pick_wrong_company(company, "explorium") if call.fault == "wrong_entity" else company
            rows.append({"business_id": uid, "data": _build_record(call, uid, sold)})
        elif form := int(uid[0], 16) % 4:
            rows.append({"business_id": uid, **({}, {"data": None}, {"data": {}})[form - 1]})
    body = {"data": rows, "entity_id": None, "total_results": records}
    return _build_success(call, body, found=records > 0, credits=records)


def _find_known_company(call: FakeCall, uid: str) -> Company | None:
    company = call.account.view.find_company_by_uid(uid)
    return company if company and "explorium" in company.known_by else None


def _build_record(call: FakeCall, uid: str, company: Company) -> dict[str, Any]:
    def get_shown_value(field: str, value: str) -> str | None:
        return company.get_vendor_value("explorium", field, value)

    trade = company.get_vendor_value("explorium", "industry", TRADE_OF_INDUSTRY.get(company.industry))
    return {
        "business_id": uid,
        "name": get_shown_value(
            "name", company.legal_name if company.quirk == "legal_name" else company.name
        ),
        "business_description": get_shown_value("description", company.description),
        "website": get_shown_value(
            "domain", f"//{company.domain}" if company.quirk else f"https://www.{company.domain}"
        ),
        "linkedin_profile": get_shown_value("linkedin_url", company.linkedin_url),
        "business_logo": get_shown_value("logo", call.build_image_url(company)),
        "linkedin_industry_category": get_shown_value("industry", company.industry.lower()),
        "naics": trade.naics if trade else None,
        "naics_description": trade.naics_label if trade else None,
        "sic_code": None,
        "sic_code_description": None,
        "number_of_employees_range": get_shown_value("employee_range", company.employee_range),
        "yearly_revenue_range": get_shown_value("revenue_range", company.revenue_range),
        "country_name": get_shown_value("country", COUNTRIES[company.country].iso_name),
        "region_name": get_shown_value("location", company.region.lower()),
        "city_name": get_shown_value("location", company.city.lower()),
        "street": None,
        "zip_code": None,
        "ticker": None,
    }


async def _handle_credits(call: FakeCall) -> FakeResponse:
    call.take_slots()
    left, used = int(call.vendor_account.credits_left), int(call.vendor_account.credits_used)
    body = {"allocated_credits": left + used, "remaining_credits": left, "account_type": "paid"}
    return _build_success(call, body, found=True, credits=None)


def _build_success(call: FakeCall, body: dict[str, Any], *, found: bool, credits: int | None) -> FakeResponse:
    behaviour = call.vendor_account.behaviour
    context = {
        "correlation_id": generate_id(),
        "request_status": "success" if found else "miss",
        "time_took_in_seconds": behaviour.latency_s,
    }
    includes_usage = call.request.headers.get("credit-usage", "").lower() == "true"
    if includes_usage and credits is not None and behaviour.reports_cost:
        body["credit_usage"] = {
            "total_credits": credits * behaviour.price_factor,
            "total_results": body["total_results"],
        }
    return build_json_response({"response_context": context, **body}, headers=_build_limit_headers(call))


def _build_limit_headers(call: FakeCall) -> dict[str, str]:
    if not call.vendor_account.windows:
        return {}
    window = call.vendor_account.windows[0]
    return {
        "X-RateLimit-Limit": str(window.slots),
        "X-RateLimit-Remaining": str(window.remaining),
        "X-RateLimit-Reset": str(int(call.at + (call.retry_after_s or window.length_s))),
    }


def _build_validation_error(call: FakeCall, error: ValidationError) -> FakeResponse:
    call.take_slots()
    problems = json.loads(error.json(include_input=False))
    detail = [{"loc": ["body", *one["loc"]], "msg": one["msg"], "type": one["type"]} for one in problems]
    return build_json_response({"detail": detail}, 422)


def _build_error(refusal: Refusal) -> FakeResponse:
    status, details = _ERRORS[refusal]
    return build_json_response({"details": details, "correlation_id": generate_id()}, status)


def _build_refusal(call: FakeCall, refusal: Refusal) -> FakeResponse:
    if refusal == "no_credits" and (form := call.number % 3):
        status, message = _ERRORS[refusal]
        return build_json_response({"error": message if form == 1 else {"message": message}}, status)
    if refusal != "throttled":
        return _build_error(refusal)
    label = {"code": 429} if call.number % 2 else {"error": "rate_limit_exceeded"}
    body = {**label, "message": "Rate limit exceeded", "retry_after": call.retry_after_s}
    return build_json_response(
        body, 429, {**_build_limit_headers(call), "Retry-After": str(call.retry_after_s)}
    )


def _read_key(request: web.Request) -> str | None:
    return request.headers.get("api_key")


FAKE = FakeVendor(
    "explorium",
    (
        FakeEndpoint("match", "POST", "/explorium/v1/businesses/match", _handle_match, paid=True),
        FakeEndpoint(
            "bulk_enrich",
            "POST",
            "/explorium/v1/businesses/firmographics/bulk_enrich",
            _handle_bulk_enrich,
            paid=True,
        ),
        FakeEndpoint("credits", "GET", "/explorium/v1/credits", _handle_credits),
    ),
    _read_key,
    lambda _: _build_error("bad_key"),
    _build_refusal,
)
