"""Hunter's API v2: company enrichment by domain, and person enrichment by email or LinkedIn handle."""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from types import MappingProxyType

from enrich.answers import Candidate, Clues, Input, Value
from enrich.rules import links, values
from enrich.rules.normalization import emails
from providers.base import Balance, DirectEndpoint, Reply, Vendor
from providers.failures import MALFORMED, failed_check, failure_of, refused_input, throttled
from providers.http import Response, api_key, send
from providers.reading import (
    MAX_BALANCE,
    amount,
    as_id,
    as_list,
    as_text,
    company_candidate,
    dig,
    has_keys,
    named_country,
    parse_reported_cost,
    present,
)
from providers.vendor_client import VendorClient

HUNTER = Vendor("hunter", "https://api.hunter.io/v2", rate_limit="15/second;500/minute", price_usd="0.0245")

COMPANY_FIELD_NAMES = frozenset({
    "name", "domain", "linkedin_url", "founded_year", "logo", "description", "industry", "country",
    "location", "employee_range", "revenue_range",
    "phone", "technologies", "parent_domain", "employee_count", "naics_code",
})  # fmt: skip
PERSON_FIELD_NAMES = frozenset({
    "full_name", "title", "employer", "location", "avatar", "summary", "linkedin_url", "twitter_url",
    "seniority", "department",
})  # fmt: skip

_QUOTA = re.compile(r"\b(billing period|plan|quota|usage limit)\b", re.IGNORECASE)


class HunterEndpoint(DirectEndpoint):
    vendor = HUNTER
    repeats_are_free = True
    bills_misses = False

    async def balance(self, http: VendorClient) -> Balance:
        response = await send(http, self.settings, "/account", headers=self._headers)
        if isinstance(response, Reply):
            return failed_check(response)
        if response.status != 200 or not dig(response.body, "data"):
            return failed_check(read_failure(response))
        return Balance(credits=_parse_remaining_credits(dig(response.body, "data", "requests", "credits")))

    def _apply_reported_cost(self, reply: Reply, response: Response) -> Reply:
        credits = _parse_credits_used(response.headers)
        return reply if credits is None else replace(reply, cost=self.cost_of(credits))

    @property
    def _headers(self) -> dict[str, str]:
        return {"X-API-KEY": api_key(self.settings)}


class _Lookup(HunterEndpoint):
    units = Decimal("0.2")
    _claimed: Reply
    """What a 451 means here."""

    @abstractmethod
    def _build_request(self, lookup: Clues) -> tuple[str, dict[str, str]]: ...

    @abstractmethod
    def _parse_candidate(self, record: object) -> Candidate | None: ...

    @abstractmethod
    def _is_well_formed(self, record: object, *, is_miss: bool) -> bool:
        """Hunter sends an empty value as null, so an absent key means that the format has changed."""

    @abstractmethod
    def _is_billed(self, record: object) -> bool:
        """Hunter charges for a complete record only."""

    async def ask(self, http: VendorClient, questions: Sequence[Clues]) -> list[Reply]:
        (lookup,) = questions
        path, params = self._build_request(lookup)
        response = await send(http, self.settings, path, headers=self._headers, params=params)
        return [response if isinstance(response, Reply) else self._parse_response(response)]

    def _parse_response(self, response: Response) -> Reply:
        record = dig(response.body, "data")
        if response.status == 200:
            candidate = self._parse_candidate(record)
            reply = Reply((candidate,) if candidate else (), self.price if self._is_billed(record) else 0)
            if not self._is_well_formed(record, is_miss=candidate is None):
                reply = MALFORMED
        elif response.status == 404 and as_list(dig(response.body, "errors")):
            reply = Reply()
        else:
            return self._claimed if response.status == 451 else read_failure(response)
        return self._apply_reported_cost(reply, response)


class CompanyLookup(_Lookup):
    name = "hunter/company/1"
    inputs = (Input(("domain",)),)
    # No recorded reply has a revenue. The other two are assumptions: both are optional and often absent.
    fill_rates = MappingProxyType({"revenue_range": 0, "employee_count": 0.5, "parent_domain": 0.1})
    _claimed = refused_input("http_451")

    def _build_request(self, lookup: Clues) -> tuple[str, dict[str, str]]:
        return "/companies/find", {"domain": lookup["domain"]}

    def _parse_candidate(self, record: object) -> Candidate | None:
        metrics = dig(record, "metrics")
        found: dict[str, Value] = present(
            name=values.display_name(dig(record, "name")) or values.display_name(dig(record, "legalName")),
            domain=links.company_domain(dig(record, "domain")),
            linkedin_url=links.company_linkedin(dig(record, "linkedin", "handle")),
            founded_year=values.founded_year(dig(record, "foundedYear")),
            logo=links.image_url(dig(record, "logo")),
            description=values.description(dig(record, "description")),
            industry=values.industry(dig(record, "category", "industry")),
            country=_parse_country(record),
            location=_parse_location(record),
            employee_range=values.employee_range(dig(metrics, "employeesCount"))
            or values.employee_range(dig(metrics, "employees")),
            revenue_range=values.revenue_range(dig(metrics, "annualRevenue"))
            or values.revenue_range(dig(metrics, "estimatedAnnualRevenue")),
        )
        # Hunter can derive these two from the requested domain alone.
        if found.keys() <= {"domain", "logo"}:
            return None
        parent_domain = links.company_domain(dig(record, "parent", "domain"))
        found |= present(
            # `site.phoneNumbers` is not used: it holds any number on the site, including individuals'.
            phone=values.normalize_phone(dig(record, "phone"), _parse_country(record)),
            technologies=values.normalize_labels(dig(record, "tech")),
            parent_domain=None if parent_domain == found.get("domain") else parent_domain,
            employee_count=values.normalize_employee_count(dig(metrics, "employeesCount")),
            naics_code=values.normalize_naics_code(dig(record, "category", "naicsCode")),
        )
        record_id = as_id(dig(record, "id"))
        return company_candidate(found, [dig(record, "legalName")], record_id and f"hunter:{record_id}")

    def _is_well_formed(self, record: object, *, is_miss: bool) -> bool:
        return has_keys(record, "domain") and (not is_miss or has_keys(record, "name"))

    def _is_billed(self, record: object) -> bool:
        category = dig(record, "category")
        labels = category.values() if isinstance(category, dict) else ()
        return bool(
            dig(record, "name")
            and (any(labels) or dig(record, "description") or dig(record, "tags"))
            and (dig(record, "location") or dig(record, "geo", "countryCode"))
            and (dig(record, "metrics", "employees") or dig(record, "metrics", "employeesCount"))
        )


class PersonLookup(_Lookup):
    name = "hunter/person/1"
    inputs = (Input(("email",)), Input(("linkedin_url",)))
    fill_rates = MappingProxyType({"avatar": 0, "summary": 0})  # No recorded reply has either.
    _claimed = Reply(failure="opted_out", detail="http_451")

    def _build_request(self, lookup: Clues) -> tuple[str, dict[str, str]]:
        if email := lookup.get("email"):
            return "/people/find", {"email": email}
        return "/people/find", {"linkedin_handle": links.linkedin_slug(lookup["linkedin_url"])}

    def _parse_candidate(self, record: object) -> Candidate | None:
        first, last = (values.display_name(dig(record, "name", key)) for key in ("givenName", "familyName"))
        full_name = values.display_name(dig(record, "name", "fullName"))
        full_name = full_name or (f"{first} {last}" if first and last else None)
        title = values.display_name(dig(record, "employment", "title"))
        # An unknown person comes back as a 200 with only the employer that the address suggests.
        if not (full_name or title):
            return None
        employer = values.display_name(dig(record, "employment", "name"))
        # A company's handle comes with its prefix, and a person's without.
        page = links.person_linkedin("in/" + as_text(dig(record, "linkedin", "handle")))
        return Candidate(
            values=present(
                full_name=full_name,
                title=title,
                employer=employer,
                location=_parse_location(record),
                avatar=links.image_url(dig(record, "avatar")),
                summary=values.description(dig(record, "bio")),
                linkedin_url=page,
                twitter_url=links.twitter_url(dig(record, "twitter", "handle")),
                seniority=values.normalize_label(dig(record, "employment", "seniority")),
                department=values.normalize_label(dig(record, "employment", "role")),
            ),
            clues=present(
                email=emails.normalize_person_email(dig(record, "email")),
                linkedin_url=page,
                first_name=first,
                last_name=last,
                full_name=full_name,
                company_domain=links.company_domain(dig(record, "employment", "domain")),
                company_name=employer,
            ),
            names=(full_name,) if full_name else (),
            echoed=True,
        )

    def _is_well_formed(self, record: object, *, is_miss: bool) -> bool:
        # The name is required for a match too: without it, the record would skip the name check.
        required = [("name", "fullName"), ("employment", "title")] if is_miss else [("name", "fullName")]
        return all(
            has_keys(record, key) and (dig(record, key) is None or has_keys(dig(record, key), nested_key))
            for key, nested_key in required
        )

    def _is_billed(self, record: object) -> bool:
        return bool(
            dig(record, "email") and dig(record, "name", "fullName") and dig(record, "employment", "title")
        )


def _parse_country(record: object) -> str | None:
    geo = dig(record, "geo")
    return values.country_code(dig(geo, "countryCode")) or values.country_code(dig(geo, "country"))


def _parse_location(record: object) -> str | None:
    city, state = dig(record, "geo", "city"), dig(record, "geo", "state")
    joined = None if as_text(city) else values.location(dig(record, "location"))
    return joined or values.location(city, state, named_country(_parse_country(record)))


def _parse_credits_used(headers: Mapping[str, str]) -> Decimal | None:
    if headers.get("x-credits-unit", "credit").lower() != "credit":
        return None
    return parse_reported_cost(headers.get("x-credits-used"))


def _parse_remaining_credits(pool: object) -> Decimal | None:
    """`available` is the whole allowance for the period, not what is left of it."""
    left, allowed, used = (amount(dig(pool, key), MAX_BALANCE) for key in ("remaining", "available", "used"))
    if left is None and allowed is not None and used is not None:
        return max(allowed - used, Decimal(0))
    return left


def read_failure(response: Response) -> Reply:
    """Hunter's own sources disagree on 403 and 429. This reading is safe under both."""
    errors = as_list(dig(response.body, "errors"))
    if any(dig(error, "id") == "restricted_account" for error in errors):
        return Reply(failure="unauthorized", detail="restricted_account")
    if response.status == 429 and any(_QUOTA.search(as_text(dig(error, "details"))) for error in errors):
        return Reply(failure="out_of_credits", detail="http_429")
    if response.status == 403 and response.body is not None:
        return throttled(response)
    return failure_of(response)
