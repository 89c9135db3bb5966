"""MillionVerifier's single-address API v3."""

from providers.sandbox.gateway import (
    FakeCall,
    FakeEndpoint,
    FakeResponse,
    FakeVendor,
    Refusal,
    build_json_response,
)
from providers.sandbox.vendors.email_lookups import check_mailbox

_RESULTS = {
    "valid": ("ok", 1, "good"),
    "catch_all": ("catch_all", 2, "risky"),
    "unknown": ("unknown", 3, "risky"),
    "invalid": ("invalid", 6, "bad"),
}
_ERRORS = {"bad_key": "Apikey not found", "no_credits": "Insufficient credits", "error_500": "Internal error"}


async def _verify(call: FakeCall) -> FakeResponse:
    call.take_slots()
    if not (address := call.request.query.get("email")):
        return _build_error("No email specified")
    call.require_credit(call.vendor_account.get_price(1))
    check = check_mailbox(call, address)
    if check.state in ("valid", "invalid"):
        call.charge(check.question, call.vendor_account.get_price(1))
    result, code, quality = _RESULTS[check.state]
    body = {"email": check.address, "quality": quality, "result": result, "resultcode": code}
    details = {"subresult": "unknown", "free": False, "role": False, "didyoumean": "", "livemode": True}
    return build_json_response(
        {**body, **details, "credits": int(call.vendor_account.credits_left), "error": ""}
    )


async def _get_credits(call: FakeCall) -> FakeResponse:
    credits = int(call.vendor_account.credits_left)
    return build_json_response(
        {"credits": credits, "bulk_credits": credits, "renewing_credits": 0, "plan": 4}
    )


def _build_error(text: str) -> FakeResponse:
    return build_json_response({"email": "", "result": "error", "resultcode": 4, "credits": 0, "error": text})


def _refuse(call: FakeCall, refusal: Refusal) -> FakeResponse:
    if refusal in _ERRORS:
        return _build_error(_ERRORS[refusal])
    return FakeResponse(429 if refusal == "throttled" else 503, b"", content_type="text/plain")


FAKE = FakeVendor(
    "millionverifier",
    (
        FakeEndpoint("verify", "GET", "/millionverifier/api/v3/", _verify, paid=True),
        FakeEndpoint("credits", "GET", "/millionverifier/api/v3/credits", _get_credits),
    ),
    lambda request: request.query.get("api"),
    lambda _: _build_error(_ERRORS["bad_key"]),
    _refuse,
)
