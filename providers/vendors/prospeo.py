"""Prospeo's person enrichment, for verified work addresses. Every error but the rate limit is HTTP 400."""

from collections.abc import Sequence

from enrich.answers import Candidate, Clues
from enrich.rules.links import company_domain, person_linkedin
from enrich.rules.normalization.company_names import is_same_company_name
from enrich.rules.values import display_name
from providers.base import Balance, DirectEndpoint, Reply, Vendor
from providers.email_results import FINDER_INPUTS, build_work_email
from providers.failures import (
    DAILY_QUOTA_REACHED,
    MALFORMED,
    failed_check,
    failure_of,
    refused_input,
    throttled,
)
from providers.http import Response, api_key, send
from providers.reading import MAX_BALANCE, amount, as_list, as_text, dig, has_keys, present
from providers.vendor_client import VendorClient

PROSPEO = Vendor("prospeo", "https://api.prospeo.io", rate_limit="5/second;300/minute", price_usd="0.0245")

_REPLIES_BY_ERROR_CODE = {
    "NO_MATCH": Reply(),
    "INVALID_DATAPOINTS": refused_input("invalid_input"),
    "INVALID_REQUEST": refused_input("invalid_input"),
    "INVALID_API_KEY": Reply(failure="unauthorized", detail="invalid_key"),
    "ACCOUNT_RESTRICTED": Reply(failure="unauthorized", detail="restricted_account"),
    "INSUFFICIENT_CREDITS": Reply(failure="out_of_credits", detail="no_credits"),
    "INTERNAL_ERROR": Reply(failure="unavailable", detail="vendor_error"),
    "SERVICE_TEMPORARILY_UNAVAILABLE": Reply(failure="unavailable", detail="vendor_error"),
}


class EmailFinder(DirectEndpoint):
    vendor = PROSPEO
    name = "prospeo/enrich-person/1"
    inputs = FINDER_INPUTS
    bills_misses = False
    reports_cost = False

    async def ask(self, http: VendorClient, questions: Sequence[Clues]) -> list[Reply]:
        (lookup,) = questions
        data = {"company_website" if key == "company_domain" else key: text for key, text in lookup.items()}
        body = {"only_verified_email": True, "enrich_mobile": False, "data": data}
        response = await send(http, self.settings, "/enrich-person", headers=self._headers, body=body)
        if isinstance(response, Reply):
            return [response]
        if response.status != 200:
            return [_read_error(response)]
        person = dig(response.body, "person")
        email = dig(person, "email")
        if not (has_keys(person, "full_name") and has_keys(email, "status", "revealed", "email")):
            return [MALFORMED]
        if not dig(email, "email"):
            return [Reply()]
        cost = 0 if dig(response.body, "free_enrichment") is True else self.price
        return [Reply((_build_candidate(lookup, person, dig(response.body, "company")),), cost)]

    async def balance(self, http: VendorClient) -> Balance:
        response = await send(http, self.settings, "/account-information", headers=self._headers)
        if isinstance(response, Reply):
            return failed_check(response)
        if response.status != 200 or not dig(response.body, "response"):
            return failed_check(_read_error(response))
        return Balance(credits=amount(dig(response.body, "response", "remaining_credits"), MAX_BALANCE))

    @property
    def _headers(self) -> dict[str, str]:
        return {"X-KEY": api_key(self.settings), "Content-Type": "application/json"}


def _build_candidate(lookup: Clues, person: object, company: object) -> Candidate:
    email = dig(person, "email")
    if dig(email, "status") != "VERIFIED" or dig(email, "revealed") is not True:
        return Candidate(echoed=True, flaw="not_verified")
    # A company's mail domain can differ from its website.
    websites = [dig(company, "domain"), dig(company, "website"), *as_list(dig(company, "other_websites"))]
    domains = list(filter(None, map(company_domain, websites)))
    mail_domain = as_text(dig(email, "email")).rpartition("@")[2].lower()
    value = build_work_email(
        dig(email, "email"),
        "VERIFIED",
        "deliverable",
        is_catch_all=dig(email, "verification_method") == "BOUNCEBAN",
        employer_domain=mail_domain if mail_domain in domains else next(iter(domains), None),
    )
    if value is None:
        return Candidate(echoed=True, flaw="not_a_work_address")
    employer, name = display_name(dig(company, "name")), display_name(dig(person, "full_name"))
    if "company_domain" in lookup:
        is_other_employer = bool(domains) and lookup["company_domain"] not in domains
    else:
        requested = lookup.get("company_name")
        is_other_employer = bool(requested and employer and not is_same_company_name(requested, employer))
    return Candidate(
        values={"work_email": value},
        clues=present(email=value["address"], linkedin_url=person_linkedin(dig(person, "linkedin_url"))),
        names=(name,) if name else (),
        echoed=True,
        flaw="other_employer" if is_other_employer else None,
    )


def _read_error(response: Response) -> Reply:
    if response.status == 429:
        if response.headers.get("x-daily-request-left") == "0":
            return DAILY_QUOTA_REACHED
        return throttled(response, float(amount(response.headers.get("x-minute-reset-seconds"), 60) or 1))
    return _REPLIES_BY_ERROR_CODE.get(as_text(dig(response.body, "error_code"))) or failure_of(response)
