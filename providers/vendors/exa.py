"""Exa's search in the company category. One result serves both resolution and firmographics."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType

from enrich.answers import Candidate, Clues, Input, Value
from enrich.money import to_cost_micros
from enrich.rules import links, values
from enrich.rules.normalization.company_names import is_same_company_name
from enrich.rules.normalization.hosts import parse_registration
from providers.base import DirectEndpoint, Reply, Vendor
from providers.failures import MALFORMED, failure_of, refused_input, throttled
from providers.http import Response, api_key, send
from providers.reading import (
    as_id,
    as_list,
    as_text,
    city_location,
    company_candidate,
    dig,
    has_keys,
    named_country,
    parse_reported_cost,
    present,
)
from providers.vendor_client import VendorClient

EXA = Vendor("exa", "https://api.exa.ai", rate_limit="10/second", price_usd="0.007")

FIELD_NAMES = frozenset({
    "name", "domain", "linkedin_url", "founded_year", "logo", "description", "industry", "country",
    "location", "employee_range", "revenue_range",
})  # fmt: skip

MAX_RESULTS = 10
"""The most that the base price covers. A namesake far down the list shows a name to be ambiguous."""
MAX_TEXT_LENGTH = 10_000

_LIBRARY = "https://exa.ai/library/"
_SHOWCASE_PAGE = re.compile(r"linkedin\.com/showcase/", re.IGNORECASE)
_URL_WITH_PATH = re.compile(r"\.\w+/\w")
_DETAIL_LINE = re.compile(r"^- ([A-Za-z ]+):(.*)$", re.MULTILINE)
_FILTER_TAGS = ("PROHIBITED_CONTENT", "CONTENT_FILTER_ERROR")


class CompanySearch(DirectEndpoint):
    vendor = EXA
    name = "exa/search/1"
    bills_misses = True
    sees_namesakes = True
    # Counted in a public recording of 92 results.
    fill_rates = MappingProxyType(
        {"founded_year": 80 / 92, "employee_range": 87 / 92, "revenue_range": 20 / 92}
    )
    inputs = (Input(("domain",)), Input(("linkedin_url",)), Input(("name",), ("country",)))

    async def ask(self, http: VendorClient, questions: Sequence[Clues]) -> list[Reply]:
        (lookup,) = questions
        response = await send(
            http,
            self.settings,
            "/search",
            headers={"x-api-key": api_key(self.settings)},
            body=_build_search(lookup),
            unbilled_statuses=(503,),
        )
        return [response if isinstance(response, Reply) else self._parse_response(response)]

    def _parse_response(self, response: Response) -> Reply:
        results = dig(response.body, "results")
        if response.status != 200 or not isinstance(results, list):
            return _parse_failure(response)
        dollars = parse_reported_cost(dig(response.body, "costDollars", "total"))
        # Exa adds in floating point, and 0.007000000000000001 must not round up.
        cost = self.price if dollars is None else to_cost_micros(round(dollars, 9))
        if results and not any(map(_is_well_formed, results)):
            return replace(MALFORMED, cost=cost)
        return Reply(tuple(filter(None, map(_parse_candidate, results))), cost)


def _build_search(lookup: Clues) -> dict[str, object]:
    search: dict[str, object] = {
        "category": "company",
        "type": "auto",
        "contents": {"text": {"maxCharacters": MAX_TEXT_LENGTH}},
    }
    if domain := lookup.get("domain"):
        return {"query": domain, "includeDomains": [domain], "numResults": 3, **search}
    if page := lookup.get("linkedin_url"):
        return {"query": page, "numResults": 5, **search}
    parts = (f"{lookup['name']} company", named_country(lookup.get("country")))
    return {"query": ", ".join(filter(None, parts)), "numResults": MAX_RESULTS, **search}


def _find_company_entity(result: object) -> object:
    return next((each for each in as_list(dig(result, "entities")) if dig(each, "type") == "company"), None)


def _is_well_formed(result: object) -> bool:
    """`entities` is optional, but a result without it must have the `text` that was requested."""
    entity = _find_company_entity(result)
    has_content = has_keys(dig(entity, "properties"), "name") if entity else has_keys(result, "text")
    return has_content and bool(as_text(dig(result, "url")))


def _is_showcase_page(url: str, entity: object, details: Mapping[str, str]) -> bool:
    """A product line, which Exa lists as a company with its parent's domain."""
    if _SHOWCASE_PAGE.search(f"{url} {details.get('LinkedIn', '')}"):
        return True
    has_no_staff = dig(entity, "properties", "workforce", "total") == 0
    return has_no_staff and bool(_URL_WITH_PATH.search(details.get("Homepage", "")))


def _parse_candidate(result: object) -> Candidate | None:
    entity = _find_company_entity(result)
    text, url = as_text(dig(result, "text")), as_text(dig(result, "url"))
    details = _parse_section(text, "Company Details")
    if _is_showcase_page(url, entity, details):
        # Without identifiers, or it would contest the domain of its parent in the same reply.
        return Candidate(flaw="showcase_page")
    site = None if url.startswith(_LIBRARY) else links.company_domain(url)
    homepage = links.company_domain(details.get("Homepage"))
    # Without a company profile, the title and image are those of some web page.
    profile = result if entity or details else None
    name = values.display_name(dig(entity, "properties", "name")) or values.display_name(
        dig(profile, "title")
    )
    found: dict[str, Value] = present(
        name=name,
        domain=site or homepage,
        linkedin_url=links.company_linkedin(details.get("LinkedIn")) or links.company_linkedin(url),
        logo=links.image_url(dig(profile, "image")),
        industry=values.industry(details.get("Industry")),
        **_parse_firmographics(dig(entity, "properties"), details, _parse_section(text, "Workforce")),
    )
    if not found:
        return None
    entity_id = as_id(as_text(dig(entity, "id")).removeprefix(f"{_LIBRARY}organization/"))
    return company_candidate(
        found,
        _select_aliases(details.get("Aliases", ""), site or homepage),
        vendor_id=entity_id and f"exa:{entity_id}",
        flaw="homepage_conflict" if site and homepage and not _is_same_site(site, homepage) else None,
    )


def _parse_firmographics(
    properties: object, details: Mapping[str, str], workforce: Mapping[str, str]
) -> dict[str, Value | None]:
    country = values.country_code(dig(properties, "headquarters", "country"))
    # The band is the company's own statement. `total` can be far too low, so it is never `employee_count`.
    count = values.normalize_employee_count(dig(properties, "workforce", "total"))
    band = values.employee_range(workforce.get("Company Size")) or values.employee_range(count)
    return {
        "founded_year": values.founded_year(dig(properties, "foundedYear"))
        or values.founded_year(details.get("Founded Year")),
        "description": values.description(dig(properties, "description")),
        "country": country,
        "location": city_location(dig(properties, "headquarters", "city"), None, country),
        "employee_range": band,
        "revenue_range": values.revenue_range(dig(properties, "financials", "revenueAnnual")),
    }


def _parse_section(text: str, heading: str) -> dict[str, str]:
    """The `- Label: value` lines under `heading`. The rest of the text can name people."""
    if len(text) >= MAX_TEXT_LENGTH:
        # The last line was cut short, and half a slug or domain is another company's.
        text = text.rpartition("\n")[0]
    sections = re.findall(rf"^## {heading}[ \t\r]*$((?:\n(?!#).*)*)", text, re.MULTILINE)
    # A company writes its own "About" text, so a second section may be forged.
    if len(sections) != 1:
        return {}
    return {label: value.strip() for label, value in _DETAIL_LINE.findall(sections[0])}


def _select_aliases(line: str, domain: str | None) -> list[str]:
    """Only the aliases that spell `domain`. Any other may be the name of a subsidiary."""
    owner = parse_registration(domain) if domain else None
    if owner is None or owner.domain != domain:
        return []
    return [
        alias
        for alias in map(str.strip, line.split(","))
        if any(is_same_company_name(spelling, owner.label) for spelling in (alias, alias.replace(" ", "-")))
    ]


def _is_same_site(one: str, other: str) -> bool:
    return one == other or links.is_subdomain(one, other) or links.is_subdomain(other, one)


def _parse_failure(response: Response) -> Reply:
    tag = dig(response.body, "tag")
    if response.status == 402 and tag == "X402_PAYMENT_REQUIRED":
        return Reply(failure="unauthorized", detail="http_402")
    if response.status == 403 and tag in _FILTER_TAGS:
        return refused_input("content_filter")
    if response.status == 429:
        return throttled(response, default_wait_s=1)
    return failure_of(response)
