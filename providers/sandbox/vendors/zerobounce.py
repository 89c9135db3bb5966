"""ZeroBounce's API v2, with form-encoded requests."""

from urllib.parse import parse_qsl

from aiohttp import web

from providers.sandbox.gateway import (
    REQUEST_BODY,
    FakeCall,
    FakeEndpoint,
    FakeResponse,
    FakeVendor,
    Refusal,
    build_json_response,
)
from providers.sandbox.vendors.email_lookups import check_mailbox

_STATUSES = {
    "valid": (("valid", ""),),
    "invalid": (("invalid", "mailbox_not_found"),),
    "catch_all": (("catch-all", ""), ("valid", "accept_all")),
    "unknown": (("unknown", "greylisted"),),
}
"""A catch-all domain has two forms, which the fake alternates."""
_HTTP_STATUSES = {"throttled": 429, "error_500": 500, "error_503": 503}


async def _validate(call: FakeCall) -> FakeResponse:
    call.take_slots()
    if not (address := _parse_form(call.request).get("email")):
        return FakeResponse(400, b"Bad request", content_type="text/plain")
    call.require_credit(call.vendor_account.get_price(1))
    check = check_mailbox(call, address)
    if check.state != "unknown":
        call.charge(check.question, call.vendor_account.get_price(1))
    forms = _STATUSES[check.state]
    status, sub_status = forms[call.number % len(forms)]
    body = {"address": check.address, "status": status, "sub_status": sub_status, "mx_found": "true"}
    return build_json_response(
        body | {"catchall_domain": None if status == "unknown" else check.state == "catch_all"}
    )


async def _get_credits(call: FakeCall) -> FakeResponse:
    return build_json_response({"Credits": str(int(call.vendor_account.credits_left))})


def _parse_form(request: web.Request) -> dict[str, str]:
    return dict(parse_qsl(request[REQUEST_BODY].decode(errors="replace")))


def _refuse_key(request: web.Request) -> FakeResponse:
    if request.path.endswith("getcredits"):
        return build_json_response({"Credits": -1})
    return build_json_response({"error": "Invalid API key, or the account ran out of credits"})


def _refuse(call: FakeCall, refusal: Refusal) -> FakeResponse:
    if refusal in _HTTP_STATUSES:
        return FakeResponse(
            _HTTP_STATUSES[refusal], b"<html><body>Error</body></html>", content_type="text/html"
        )
    return _refuse_key(call.request)


FAKE = FakeVendor(
    "zerobounce",
    (
        FakeEndpoint("validate", "POST", "/zerobounce/v2/validate", _validate, paid=True),
        FakeEndpoint("getcredits", "POST", "/zerobounce/v2/getcredits", _get_credits),
    ),
    lambda request: _parse_form(request).get("api_key"),
    _refuse_key,
    _refuse,
)
