"""Hunter's enrichment API, v2."""

import re
from bisect import bisect_left
from datetime import UTC, datetime, timedelta
from typing import Any

from aiohttp import web

from providers.sandbox.dataset.account_view import DOMAIN
from providers.sandbox.dataset.entities import Company, Person
from providers.sandbox.dataset.word_lists import TRADE_OF_INDUSTRY
from providers.sandbox.gateway import (
    FakeCall,
    FakeEndpoint,
    FakeResponse,
    FakeVendor,
    LoggedLookup,
    Refusal,
    build_json_response,
    get_bearer_token,
)
from providers.sandbox.vendors.email_lookups import check_mailbox, match_person

_CREDITS_PER_RECORD = 0.2
_CREDITS_PER_VERIFICATION = 0.5
_INDEXED_AT = "2026-09-01"
_BAND_UPPER_BOUNDS = (10, 50, 250, 1000, 5000, 10_000, 50_000, 100_000)
_BANDS = ("1-10", "11-50", "51-250", "251-1K", "1K-5K", "5K-10K", "10K-50K", "50K-100K", "100K+")
_EMAIL = re.compile(rf"[^@\s]+@{DOMAIN.pattern}")
# Hunter's reference page and its own client disagree on two of these, so the sandbox sends both in turn.
_ERRORS: dict[Refusal, tuple[tuple[int, str, str], ...]] = {
    "bad_key": ((401, "authentication_failed", "No user found for the API key supplied"),),
    "no_credits": (
        (429, "too_many_requests", "You've reached the limit for the number of searches per billing period."),
        (402, "payment_required", "Your quota is used up."),
    ),
    "throttled": (
        (403, "forbidden", "You have reached the rate limit."),
        (429, "too_many_requests", "You are sending requests too quickly."),
    ),
    "error_500": ((500, "internal_error", "Something went wrong on our side."),),
    "error_503": ((503, "service_unavailable", "The service is unavailable."),),
}


class _ChargedLookups(set[tuple[str, str]]):
    """The lookups that were charged in this billing period."""


async def _find_company(call: FakeCall) -> FakeResponse:
    call.take_slots()
    domain = call.request.query.get("domain", "").lower()
    if not domain:
        return _build_error(400, "wrong_params", "You are missing the domain parameter.")
    if not DOMAIN.fullmatch(domain):
        return _build_error(400, "invalid_domain", "The domain is not a bare host name.")
    call.require_credit(call.vendor_account.get_price(_CREDITS_PER_RECORD))
    view = call.account.view
    about = view.find_company_by_domain(domain)
    lookup = call.log_lookup(domain, about)
    company = about if about and "hunter" in about.known_by else None
    if call.fault == "wrong_entity":
        company = view.pick_wrong_company(about, "hunter")
    if company is None:
        return _build_error(404, "not_found", "No company was found for this domain.")
    data = _build_company_record(call, company)
    classified = data["category"]["industry"] or data["description"] or data["tags"]
    has_location = data["location"] or data["geo"]["countryCode"]
    complete = bool(data["name"] and classified and has_location and data["metrics"]["employees"])
    return _build_success(call, data, {"domain": domain}, lookup if complete else None)


def _build_company_record(call: FakeCall, company: Company) -> dict[str, Any]:
    trade = TRADE_OF_INDUSTRY.get(company.industry)
    industry = company.get_vendor_value(
        "hunter", "industry", trade.gics_industry if trade else company.industry
    )
    optional, phone = company.optional_values, company.optional_values["phone"]
    metrics: dict[str, Any] = {
        "employees": company.get_vendor_value(
            "hunter", "employee_range", _BANDS[bisect_left(_BAND_UPPER_BOUNDS, company.employees)]
        ),
        "trafficRank": "low",
        "raised": None,
        "annualRevenue": None,
        "estimatedAnnualRevenue": None,
    }
    if company.quirk != "no_headcount" and company.has("hunter", "employee_count"):
        metrics["employeesCount"] = company.get_vendor_value("hunter", "employee_range", company.employees)
    return {
        "id": _format_uuid(company),
        "name": company.get_vendor_value("hunter", "name", company.name),
        "legalName": company.get_vendor_value("hunter", "name", company.legal_name),
        "domain": company.domain,
        "domainAliases": [],
        "site": {"phoneNumbers": [], "emailAddresses": [f"hello@{company.domain}"]},
        "category": {
            "sector": trade.gics_sector if trade and industry else None,
            "industryGroup": industry,
            "industry": industry,
            "subIndustry": industry,
            "naicsCode": trade.naics[:2] if trade and industry else None,
        },
        "tags": [trade.product] if trade and industry else [],
        "description": company.get_vendor_value("hunter", "description", company.description),
        "foundedYear": company.get_vendor_value("hunter", "founded_year", company.founded_year),
        **_build_location(company),
        "logo": company.get_vendor_value("hunter", "logo", call.build_image_url(company)),
        "linkedin": {
            "handle": company.get_vendor_value("hunter", "linkedin_url", f"company/{company.linkedin_slug}")
        },
        "twitter": {"handle": None},
        "type": "private",
        "companyType": "privately held",
        "metrics": metrics,
        "phone": company.get_vendor_value(
            "hunter", "phone", f"{phone[:2]} {phone[2:5]} {phone[5:8]} {phone[8:]}"
        ),
        "tech": company.get_vendor_value(
            "hunter", "technologies", [it.replace(" ", "-") for it in optional["technologies"]]
        )
        or [],
        "parent": {"domain": optional["parent_domain"]},
        "ultimateParent": {"domain": optional["parent_domain"]},
        "indexedAt": _INDEXED_AT,
    }


def _build_location(entity: Company | Person) -> dict[str, Any]:
    geo = {
        "city": entity.city,
        "state": entity.region,
        "country": entity.country_name,
        "countryCode": entity.country,
    }
    if entity.has("hunter", "location") and entity.has("hunter", "country"):
        return {"location": entity.location, "geo": geo}
    return {"location": None, "geo": dict.fromkeys(geo)}


async def _find_person(call: FakeCall) -> FakeResponse:
    call.take_slots()
    query = call.request.query
    handle, email = query.get("linkedin_handle", "").lower(), query.get("email", "").lower()
    if not handle and not email:
        return _build_error(400, "wrong_params", "You are missing the email or linkedin_handle parameter.")
    if not handle and not _EMAIL.fullmatch(email):
        return _build_error(400, "invalid_email", "The email address is not valid.")
    call.require_credit(call.vendor_account.get_price(_CREDITS_PER_RECORD))
    view, meta = call.account.view, {"linkedin_handle": handle} if handle else {"email": email}
    about = view.find_person_by_identifier(handle or email)
    lookup = call.log_lookup(handle or email, about)
    if about and about.opted_out:
        return _build_error(451, "claimed_email", "This person asked us to stop processing their data.")
    person = about if about and "hunter" in about.known_by else None
    if call.fault == "wrong_entity":
        person = view.pick_wrong_person(about)
    elif person and handle and not person.has("hunter", "linkedin_url"):
        person = None
    if person is None:
        return _build_person_miss(call, None if handle else email)
    data = _build_person_record(call, person, email if person is about and not handle else person.work_email)
    complete = bool(data["email"] and data["name"]["fullName"] and data["employment"]["title"])
    return _build_success(call, data, meta, lookup if complete else None)


def _build_person_record(call: FakeCall, person: Person, email: str | None) -> dict[str, Any]:
    title = person.get_vendor_value("hunter", "title", person.title)
    return {
        "id": _format_uuid(person),
        "name": {
            "fullName": person.full_name,
            "givenName": person.first_name,
            "familyName": person.last_name,
        },
        "email": email,
        **_build_location(person),
        "bio": person.get_vendor_value("hunter", "summary", person.summary),
        "site": None,
        "avatar": person.get_vendor_value("hunter", "avatar", call.build_image_url(person)),
        "employment": {
            "domain": person.get_vendor_value("hunter", "employer", person.employer_domain),
            "name": person.get_vendor_value("hunter", "employer", person.employer),
            "title": title,
            "role": title and person.optional_values["department"],
            "subRole": None,
            "seniority": title and person.optional_values["seniority"],
        },
        "linkedin": {"handle": person.get_vendor_value("hunter", "linkedin_url", person.linkedin_slug)},
        "twitter": {"handle": person.get_vendor_value("hunter", "twitter_url", person.twitter_handle)},
        "fuzzy": False,
        "indexedAt": _INDEXED_AT,
    }


def _build_person_miss(call: FakeCall, email: str | None) -> FakeResponse:
    """An unknown person at a known company is a 200 with only the employer."""
    company = call.account.view.find_company_by_domain(email.partition("@")[2]) if email else None
    if email is None or company is None or "hunter" not in company.known_by:
        return _build_error(404, "not_found", "No person was found.")
    job = dict.fromkeys(("title", "role", "subRole", "seniority"))
    data = {
        "id": _format_uuid(company),
        "name": dict.fromkeys(("fullName", "givenName", "familyName")),
        "email": email,
        **dict.fromkeys(("location", "bio", "avatar")),
        "employment": {"domain": company.domain, "name": company.name, **job},
        "linkedin": {"handle": None},
        "twitter": {"handle": None},
        "fuzzy": False,
    }
    return _build_success(call, data, {"email": email}, None)


async def _find_email(call: FakeCall) -> FakeResponse:
    call.take_slots()
    call.require_credit(call.vendor_account.get_price(1))
    query = call.request.query
    handle, name = query.get("linkedin_handle"), f"{query.get('first_name')} {query.get('last_name')}"
    match = match_person(call, "hunter", handle, name, query.get("domain"), query.get("company"))
    if match.requested and match.requested.opted_out:
        return _build_error(451, "claimed_email", "This person asked us to stop processing their data.")
    data: dict[str, Any] = {key: query.get(key) for key in ("first_name", "last_name", "domain")}
    person = match.returned
    if person is None or not (address := person.outdated_email or person.work_email):
        data |= dict.fromkeys(("email", "score", "accept_all"))
        return _build_success(call, data | {"sources": [], "verification": {"status": None}}, {}, None)
    if handle:
        data |= {"first_name": person.first_name, "last_name": person.last_name}
    data |= {
        "email": address,
        "score": 81,
        "domain": person.employer_domain,
        "accept_all": call.account.view.is_catch_all(person.employer_domain, person),
        "linkedin_url": None,
        "source_type": "generated" if person.is_email_guessed else "found",
        "verification": {"date": _INDEXED_AT, "status": "valid"},
    }
    return _build_success(call, data, {}, match.question, credits=1)


async def _verify_email(call: FakeCall) -> FakeResponse:
    call.take_slots()
    if not _EMAIL.fullmatch(address := call.request.query.get("email", "")):
        return _build_error(400, "invalid_email", "The email address is not valid.")
    call.require_credit(call.vendor_account.get_price(_CREDITS_PER_VERIFICATION))
    check = check_mailbox(call, address)
    if check.owner and check.owner.opted_out:
        return _build_error(451, "claimed_email", "This person asked us to stop processing their data.")
    if check.state == "unknown" and call.number % 2:
        return FakeResponse(222, b"")
    is_catch_all = check.state == "catch_all"
    status = "accept_all" if is_catch_all else check.state
    data = {"status": status, "email": check.address, "accept_all": is_catch_all, "sources": []}
    return _build_success(
        call, data, {}, None if status == "unknown" else check.question, _CREDITS_PER_VERIFICATION
    )


def _build_success(
    call: FakeCall,
    data: dict[str, Any],
    meta: dict[str, str],
    billable: LoggedLookup | None,
    credits: float = _CREDITS_PER_RECORD,
) -> FakeResponse:
    """Only a complete record is billable, and it is charged only the first time."""
    behaviour, charged_lookups, charged = (
        call.vendor_account.behaviour,
        call.get_vendor_state(_ChargedLookups),
        False,
    )
    if billable and not (behaviour.repeats_free and (call.endpoint, billable.text) in charged_lookups):
        charged_lookups.add((call.endpoint, billable.text))
        call.charge(billable, call.vendor_account.get_price(credits))
        charged = True
    credits = round(credits * behaviour.price_factor, 1) if charged else 0
    cost = {"X-Credits-Used": str(credits), "X-Credits-Unit": "credit"}
    return build_json_response({"data": data, "meta": meta}, headers=cost if behaviour.reports_cost else None)


async def _handle_account(call: FakeCall) -> FakeResponse:
    used, left = round(call.vendor_account.credits_used, 1), round(call.vendor_account.credits_left, 1)
    next_month = (datetime.now(UTC).replace(day=28) + timedelta(days=4)).replace(day=1)
    data = {
        "first_name": "Sandy",
        "last_name": "Box",
        "email": "operator@sandbox.example",
        "plan_name": "Starter",
        "plan_level": 1,
        "reset_date": next_month.date(),
        "team_id": 1,
        "requests": {
            "credits": {"used": used, "available": round(used + left, 1), "remaining": left},
            "searches": {"used": len(call.vendor_account.charges), "available": int(used + left)},
            "verifications": {"used": len(call.vendor_account.charges), "available": 2 * int(used + left)},
        },
    }
    return build_json_response({"data": data})


def _format_uuid(entity: Company | Person) -> str:
    uid = entity.uid
    return f"{uid[:8]}-{uid[8:12]}-5{uid[13:16]}-8{uid[17:20]}-{uid[20:]}"


def _build_error(status: int, name: str, details: str, headers: dict[str, str] | None = None) -> FakeResponse:
    return build_json_response(
        {"errors": [{"id": name, "code": status, "details": details}]}, status, headers
    )


def _build_refusal(call: FakeCall, refusal: Refusal) -> FakeResponse:
    forms = _ERRORS[refusal]
    status, name, details = forms[call.number % len(forms)]
    has_retry_after = refusal == "throttled" and status == 429
    return _build_error(
        status, name, details, {"Retry-After": str(call.retry_after_s)} if has_retry_after else None
    )


def _read_key(request: web.Request) -> str | None:
    return request.headers.get("X-API-KEY") or get_bearer_token(request) or request.query.get("api_key")


FAKE = FakeVendor(
    "hunter",
    (
        FakeEndpoint("companies/find", "GET", "/hunter/v2/companies/find", _find_company, paid=True),
        FakeEndpoint("people/find", "GET", "/hunter/v2/people/find", _find_person, paid=True),
        FakeEndpoint("email-finder", "GET", "/hunter/v2/email-finder", _find_email, paid=True),
        FakeEndpoint("email-verifier", "GET", "/hunter/v2/email-verifier", _verify_email, paid=True),
        FakeEndpoint("account", "GET", "/hunter/v2/account", _handle_account),
    ),
    _read_key,
    lambda _: _build_error(*_ERRORS["bad_key"][0]),
    _build_refusal,
)
