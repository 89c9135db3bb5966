"""Prospeo's person enrichment, for requests with `only_verified_email`."""

from pydantic import BaseModel, ValidationError

from providers.sandbox.dataset.account_view import parse_linkedin_slug
from providers.sandbox.gateway import (
    FakeCall,
    FakeEndpoint,
    FakeResponse,
    FakeVendor,
    Refusal,
    build_json_response,
)
from providers.sandbox.vendors.email_lookups import match_person

_ERROR_CODES = {
    "bad_key": "INVALID_API_KEY",
    "no_credits": "INSUFFICIENT_CREDITS",
    "error_500": "INTERNAL_ERROR",
    "error_503": "SERVICE_TEMPORARILY_UNAVAILABLE",
}
_MINUTE_S = 60


class _Request(BaseModel):
    data: dict[str, str]


class _BilledPeople(set[str]):
    """A repeat is free for 90 days."""


async def _enrich_person(call: FakeCall) -> FakeResponse:
    call.take_slots()
    try:
        data = _Request.model_validate_json(call.body).data
    except ValidationError:
        return _build_error("INVALID_REQUEST")
    call.require_credit(call.vendor_account.get_price(1))
    handle = parse_linkedin_slug(data.get("linkedin_url", ""), "in")
    name = f"{data.get('first_name', '')} {data.get('last_name', '')}"
    match = match_person(call, "prospeo", handle, name, data.get("company_website"), data.get("company_name"))
    if (person := match.returned) is None or not person.has_usable_email:
        return _build_error("NO_MATCH")
    billed_people = call.get_vendor_state(_BilledPeople)
    is_free = call.vendor_account.behaviour.repeats_free and person.key in billed_people
    if not is_free:
        billed_people.add(person.key)
        call.charge(match.question, call.vendor_account.get_price(1))
    method = "BOUNCEBAN" if call.account.view.is_catch_all(person.employer_domain, person) else "SMTP"
    record = {
        "person_id": person.uid[:24],
        "first_name": person.first_name,
        "last_name": person.last_name,
        "full_name": person.full_name,
        "linkedin_url": person.linkedin_url,
        "current_job_title": person.title,
        "email": {
            "status": "VERIFIED",
            "revealed": True,
            "email": person.work_email,
            "verification_method": method,
        },
    }
    domain = person.employer_domain
    company = {
        "name": person.employer,
        "website": f"https://{domain}",
        "domain": domain,
        "other_websites": [],
    }
    return build_json_response(
        {"error": False, "free_enrichment": is_free, "person": record, "company": company}
    )


async def _get_account(call: FakeCall) -> FakeResponse:
    credits = {
        "remaining_credits": int(call.vendor_account.credits_left),
        "used_credits": call.vendor_account.credits_used,
    }
    return build_json_response({"error": False, "response": {"current_plan": "STARTER", **credits}})


def _build_error(code: str, status: int = 400, headers: dict[str, str] | None = None) -> FakeResponse:
    return build_json_response({"error": True, "error_code": code}, status, headers)


def _refuse(call: FakeCall, refusal: Refusal) -> FakeResponse:
    if refusal != "throttled":
        return _build_error(_ERROR_CODES[refusal])
    window = "daily" if call.retry_after_s > _MINUTE_S else "minute"
    headers = {f"x-{window}-request-left": "0", f"x-{window}-reset-seconds": str(call.retry_after_s)}
    return _build_error("RATE_LIMITED", 429, headers)


FAKE = FakeVendor(
    "prospeo",
    (
        FakeEndpoint("enrich-person", "POST", "/prospeo/enrich-person", _enrich_person, paid=True),
        FakeEndpoint("account-information", "GET", "/prospeo/account-information", _get_account),
    ),
    lambda request: request.headers.get("X-KEY"),
    lambda _: _build_error("INVALID_API_KEY"),
    _refuse,
)
