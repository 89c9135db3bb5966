"""Apollo's API v1: company enrichment by domain, and a person's profile with their work address."""

import re
from collections.abc import Mapping, Sequence

from enrich.answers import Candidate, Clues, Input, Value
from enrich.rules import links, values
from enrich.rules.normalization.company_names import is_same_company_name
from enrich.rules.normalization.emails import normalize_person_email
from providers.base import Balance, DirectEndpoint, Reply, Vendor
from providers.email_results import FINDER_INPUTS, build_work_email
from providers.failures import (
    DAILY_QUOTA_REACHED,
    LONGEST_WAIT_S,
    MALFORMED,
    failed_check,
    failure_of,
    throttled,
)
from providers.http import Response, api_key, send
from providers.reading import (
    MAX_BALANCE,
    amount,
    as_id,
    as_text,
    city_location,
    company_candidate,
    dig,
    has_keys,
    present,
)
from providers.vendor_client import VendorClient

APOLLO = Vendor("apollo", "https://api.apollo.io/api/v1", rate_limit="1000/minute", price_usd="0.026")

COMPANY_FIELD_NAMES = frozenset({
    "name", "domain", "linkedin_url", "founded_year", "logo", "description", "industry", "country",
    "location", "employee_range", "revenue_range", "employee_count",
})  # fmt: skip
PERSON_FIELD_NAMES = frozenset(
    {"full_name", "title", "employer", "location", "avatar", "linkedin_url", "seniority", "work_email"}
)

_PARAMETER_NAMES = {"company_domain": "domain", "company_name": "organization_name"}
_OVERLOAD_WAIT_S = 60


class _Endpoint(DirectEndpoint):
    vendor = APOLLO
    bills_misses = False
    reports_cost = False

    async def balance(self, http: VendorClient) -> Balance:
        response = await self._send(http, "/usage_stats/credit_usage_stats", body={})
        if isinstance(response, Response):
            left = dig(response.body, "credit_usage_stats", "lead_credit", "left_over")
            return Balance(credits=amount(left, MAX_BALANCE))
        if response.detail != "http_403":
            return failed_check(response)
        # The key lacks the scope for usage statistics, so only its validity can be checked.
        response = await self._send(http, "/auth/health")
        if isinstance(response, Reply):
            return failed_check(response)
        return Balance(None if dig(response.body, "is_logged_in") is True else "unauthorized")

    async def _send(
        self,
        http: VendorClient,
        path: str,
        params: Clues | None = None,
        body: Mapping[str, object] | None = None,
    ) -> Response | Reply:
        """Return a response with the status 200 and a JSON object, or the failure."""
        headers = {"x-api-key": api_key(self.settings)}
        response = await send(http, self.settings, path, headers=headers, params=params, body=body)
        if isinstance(response, Reply) or (response.status == 200 and response.body is not None):
            return response
        return _read_error(response)


class CompanyLookup(_Endpoint):
    name = "apollo/company/1"
    inputs = (Input(("domain",)),)

    async def ask(self, http: VendorClient, questions: Sequence[Clues]) -> list[Reply]:
        (lookup,) = questions
        response = await self._send(http, "/organizations/enrich", lookup)
        if isinstance(response, Reply):
            return [response]
        if response.body in ({}, {"organization": None}):
            return [Reply()]
        record = dig(response.body, "organization")
        domain = links.company_domain(dig(record, "primary_domain"))
        if not (domain := domain or links.company_domain(dig(record, "website_url"))):
            return [MALFORMED]
        found: dict[str, Value] = present(
            name=values.display_name(dig(record, "name")),
            domain=domain,
            linkedin_url=links.company_linkedin(dig(record, "linkedin_url")),
            founded_year=values.founded_year(dig(record, "founded_year")),
            logo=links.image_url(dig(record, "logo_url")),
            description=values.description(dig(record, "short_description")),
            industry=values.industry(dig(record, "industry")),
            country=values.country_code(dig(record, "country")),
            location=_read_location(record),
            employee_range=values.employee_range(dig(record, "estimated_num_employees")),
            employee_count=values.normalize_employee_count(dig(record, "estimated_num_employees")),
            revenue_range=values.revenue_range(dig(record, "annual_revenue")),
        )
        record_id = as_id(dig(record, "id"))
        return [Reply((company_candidate(found, vendor_id=record_id and f"apollo:{record_id}"),), self.price)]


class PersonMatch(_Endpoint):
    name = "apollo/person/1"
    inputs = (FINDER_INPUTS[0], Input(("email",)), *FINDER_INPUTS[1:])

    async def ask(self, http: VendorClient, questions: Sequence[Clues]) -> list[Reply]:
        (lookup,) = questions
        params = {_PARAMETER_NAMES.get(key, key): text for key, text in lookup.items()}
        response = await self._send(http, "/people/match", params, body={})
        if isinstance(response, Reply):
            return [response]
        person = dig(response.body, "person")
        if not has_keys(person, "title", "email"):
            return [MALFORMED]
        confidence, address = dig(person, "match_confidence"), normalize_person_email(dig(person, "email"))
        # A miss is a stub that repeats the lookup.
        page = links.person_linkedin(dig(person, "linkedin_url"))
        has_data = dig(person, "title") or page not in (None, lookup.get("linkedin_url"))
        if confidence == "none" or not (confidence or has_data):
            return [Reply(cost=self.price if address not in (None, lookup.get("email")) else 0)]
        return [Reply((_build_person(lookup, person),), self.price)]


def _build_person(lookup: Clues, person: object) -> Candidate:
    first, last = (values.display_name(dig(person, key)) for key in ("first_name", "last_name"))
    full_name = values.display_name(dig(person, "name")) or (f"{first} {last}" if first and last else None)
    employer = values.display_name(dig(person, "organization", "name"))
    domain = links.company_domain(dig(person, "organization", "primary_domain"))
    page, address = (
        links.person_linkedin(dig(person, "linkedin_url")),
        normalize_person_email(dig(person, "email")),
    )
    status = as_id(as_text(dig(person, "email_status")).replace(" ", "_")) or "none"
    work_email = build_work_email(
        address,
        status,
        is_catch_all=dig(person, "email_domain_catchall") is True,
        is_guess=status == "extrapolated",
        employer_domain=domain,
    )
    found: dict[str, Value] = present(
        full_name=full_name,
        title=values.display_name(dig(person, "title")),
        employer=employer,
        location=_read_location(person),
        avatar=links.image_url(dig(person, "photo_url")),
        linkedin_url=page,
        seniority=values.normalize_label(dig(person, "seniority")),
        work_email=work_email,
    )
    inputs = present(
        email=address if address == lookup.get("email") else None,
        linkedin_url=page,
        first_name=first,
        last_name=last,
        full_name=full_name,
        company_domain=domain,
        company_name=employer,
    )
    flaw = (
        "low_confidence"
        if dig(person, "match_confidence") == "low"
        else _find_employer_mismatch(lookup, inputs)
    )
    return Candidate(found, inputs, (full_name,) if full_name else (), echoed=True, flaw=flaw)


def _find_employer_mismatch(lookup: Clues, inputs: Clues) -> str | None:
    """Apollo also matches a name by a past employer."""
    for key, is_same in (("company_domain", str.__eq__), ("company_name", is_same_company_name)):
        if key in lookup and key in inputs and not is_same(lookup[key], inputs[key]):
            return "other_employer"
    return None


def _read_location(record: object) -> str | None:
    return city_location(
        dig(record, "city"), dig(record, "state"), values.country_code(dig(record, "country"))
    )


def _read_error(response: Response) -> Reply:
    error = as_text(dig(response.body, "error_details", "code")) + as_text(dig(response.body, "error"))
    if re.search("CREDITS_EXHAUSTED|insufficient credits", error, re.IGNORECASE):
        return Reply(failure="out_of_credits", detail="no_credits")
    if "API_KEY" in error:
        return Reply(failure="unauthorized", detail="invalid_key")
    if response.status != 429:
        return failure_of(response)
    reply = throttled(response, _OVERLOAD_WAIT_S)
    return DAILY_QUOTA_REACHED if reply.retry_after_s == LONGEST_WAIT_S else reply
