"""MillionVerifier's single-address API v3. It reports errors as HTTP 200."""

from collections.abc import Sequence

from enrich.answers import Clues
from enrich.rules.emails.verdicts import Deliverability
from providers.base import Balance, DirectEndpoint, Reply, Vendor
from providers.email_results import VERIFIER_INPUTS, build_check_result
from providers.failures import MALFORMED, failed_check, failure_of, refused_input
from providers.http import Response, api_key, send
from providers.reading import MAX_BALANCE, amount, as_text, dig, has_keys
from providers.vendor_client import VendorClient

MILLIONVERIFIER = Vendor(
    "millionverifier", "https://api.millionverifier.com/api/v3", rate_limit="160/second", price_usd="0.0039"
)

_VERDICTS: dict[str, tuple[Deliverability, str | None]] = {
    "ok": ("deliverable", None),
    "invalid": ("undeliverable", None),
    "catch_all": ("risky", "catch_all"),
    "disposable": ("risky", "disposable"),
    "unknown": ("unknown", None),
    "unverified": ("unknown", None),
}
_BILLED_RESULTS = ("ok", "invalid", "disposable")
_TEST_KEY_PREFIX = "API_KEY_FOR_"
"""The vendor's test keys return invented verdicts."""
_FAILURES_BY_WORD = {
    "key": Reply(failure="unauthorized", detail="invalid_key"),
    "credit": Reply(failure="out_of_credits", detail="no_credits"),
    "block": Reply(failure="unauthorized", detail="ip_blocked"),
    "email": refused_input("invalid_input"),
}


class Verifier(DirectEndpoint):
    vendor = MILLIONVERIFIER
    name = "millionverifier/verify/1"
    inputs = VERIFIER_INPUTS
    bills_misses = False
    reports_cost = False
    sends_key_in_url = True

    async def ask(self, http: VendorClient, questions: Sequence[Clues]) -> list[Reply]:
        (lookup,) = questions
        timeout_s = max(2, int(self.settings.timeout_s * 2 / 3))
        response = await self._send(http, "/", email=lookup["email"], timeout=str(timeout_s))
        if isinstance(response, Reply):
            return [response]
        result = as_text(dig(response.body, "result"))
        if result not in _VERDICTS or not has_keys(response.body, "email"):
            return [MALFORMED]
        candidates = build_check_result(lookup, dig(response.body, "email"), *_VERDICTS[result])
        return [Reply(candidates, self.price if result in _BILLED_RESULTS else 0)]

    async def balance(self, http: VendorClient) -> Balance:
        response = await self._send(http, "/credits")
        if isinstance(response, Reply):
            return failed_check(response)
        credits = amount(dig(response.body, "credits"), MAX_BALANCE)
        return Balance("unavailable") if credits is None else Balance(credits=credits)

    async def _send(self, http: VendorClient, path: str, **params: str) -> Response | Reply:
        """Return a response without an error, or the failure."""
        key = api_key(self.settings)
        if key.startswith(_TEST_KEY_PREFIX):
            return Reply(failure="unauthorized", detail="test_key")
        response = await send(http, self.settings, path, headers={}, params={"api": key, **params})
        if isinstance(response, Reply):
            return response
        if response.status != 200:
            return failure_of(response)
        error = as_text(dig(response.body, "error")).lower()
        if not error and dig(response.body, "result") != "error":
            return response
        failures = (failure for word, failure in _FAILURES_BY_WORD.items() if word in error)
        return next(failures, Reply(failure="unavailable", detail="vendor_error"))
