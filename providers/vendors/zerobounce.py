"""ZeroBounce's API v2. Requests are form-encoded, which keeps the key and the address out of URLs."""

from collections.abc import Sequence

from enrich.answers import Clues
from enrich.rules.emails.verdicts import Deliverability
from providers.base import Balance, DirectEndpoint, Reply, Vendor
from providers.email_results import VERIFIER_INPUTS, build_check_result
from providers.failures import MALFORMED, failed_check, failure_of, throttled
from providers.http import Response, api_key, send
from providers.reading import MAX_BALANCE, amount, as_text, dig, has_keys
from providers.vendor_client import VendorClient

ZEROBOUNCE = Vendor(
    "zerobounce", "https://api.zerobounce.net/v2", rate_limit="500/second", price_usd="0.0195"
)

_VERDICTS: dict[str, tuple[Deliverability, str | None]] = {
    "valid": ("deliverable", None),
    "invalid": ("undeliverable", None),
    "catch-all": ("risky", "catch_all"),
    "do_not_mail": ("risky", "do_not_mail"),
    "spamtrap": ("risky", "do_not_mail"),
    "abuse": ("risky", "do_not_mail"),
    "unknown": ("unknown", None),
}
_BLOCK_S = 60


class Verifier(DirectEndpoint):
    vendor = ZEROBOUNCE
    name = "zerobounce/validate/1"
    inputs = VERIFIER_INPUTS
    bills_misses = False
    reports_cost = False

    async def ask(self, http: VendorClient, questions: Sequence[Clues]) -> list[Reply]:
        (lookup,) = questions
        timeout_s = max(3, int(self.settings.timeout_s * 2 / 3))
        response = await self._send(http, "/validate", email=lookup["email"], timeout=str(timeout_s))
        if isinstance(response, Reply):
            return [response]
        body, status = response.body, as_text(dig(response.body, "status"))
        if status in _VERDICTS and has_keys(body, "address"):
            candidates = build_check_result(lookup, dig(body, "address"), *_read_verdict(status, body))
            return [Reply(candidates, 0 if status == "unknown" else self.price)]
        if status or not any(dig(body, key) for key in ("error", "Error", "Message")):
            return [MALFORMED]
        # One error text covers both an invalid key and an empty balance.
        balance = await self.balance(http)
        failure = balance.failure or ("unavailable" if balance.credits else "out_of_credits")
        return [Reply(failure=failure, detail="vendor_error")]

    async def balance(self, http: VendorClient) -> Balance:
        response = await self._send(http, "/getcredits")
        if isinstance(response, Reply):
            return failed_check(response)
        if str(dig(response.body, "Credits")) == "-1":
            return Balance("unauthorized")
        credits = amount(dig(response.body, "Credits"), MAX_BALANCE)
        return Balance("unavailable") if credits is None else Balance(credits=credits)

    async def _send(self, http: VendorClient, path: str, **form: str) -> Response | Reply:
        """Return a response with the status 200, or the failure."""
        form["api_key"] = api_key(self.settings)
        response = await send(http, self.settings, path, headers={}, form=form)
        if isinstance(response, Reply) or response.status == 200:
            return response
        # A 403 comes from the vendor's firewall.
        return throttled(response, _BLOCK_S) if response.status in (403, 429) else failure_of(response)


def _read_verdict(status: str, body: object) -> tuple[Deliverability, str | None]:
    sub_status = as_text(dig(body, "sub_status"))
    is_catch_all = sub_status.endswith("accept_all") or str(dig(body, "catchall_domain")).lower() == "true"
    if status == "valid" and is_catch_all:
        return "risky", "catch_all"
    if sub_status == "mailbox_quota_exceeded":
        return "risky", "mailbox_full"
    return _VERDICTS[status]
