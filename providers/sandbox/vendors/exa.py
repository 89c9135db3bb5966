"""Exa's search API, in the company category."""

import zlib
from functools import lru_cache
from typing import Any, Literal

from aiohttp import web
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel
from pydantic_core import to_json

from providers.sandbox.dataset.account_view import parse_host
from providers.sandbox.dataset.entities import Company
from providers.sandbox.gateway import (
    FakeCall,
    FakeEndpoint,
    FakeResponse,
    FakeVendor,
    Refusal,
    build_json_response,
    generate_id,
    get_bearer_token,
)

_PRICES_MICROS = {"lite": 4_000, "deep": 12_000, "deep-reasoning": 15_000}
_RESULTS_INCLUDED = 10
_EXTRA_RESULT_MICROS = 1_000
# Wrong results come from the first companies, so that their encoded form is nearly always cached.
_UNRELATED_POOL_SIZE = 256
_ERRORS: dict[Refusal, tuple[int, str, str]] = {
    "bad_key": (401, "INVALID_API_KEY", "Invalid API key"),
    "no_credits": (402, "NO_MORE_CREDITS", "You have exceeded your credits limit"),
    "throttled": (429, "RATE_LIMIT_EXCEEDED", "You have exceeded your rate limit"),
    "error_500": (500, "INTERNAL_ERROR", "Internal server error"),
    "error_503": (503, "SERVICE_OVERLOADED", "The service is overloaded"),
}
_RELAXED = {"code": "RESTRICTIONS_RELAXED", "path": "includeDomains", "message": "A restriction was dropped"}


class _CamelCase(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, strict=True, defer_build=True)


class _Text(_CamelCase):
    max_characters: int = Field(10_000, ge=1, le=10_000)


class _Contents(_CamelCase):
    text: bool | _Text = False


class _Search(_CamelCase):
    query: str = Field(min_length=1)
    category: str | None = None
    type: Literal["auto", "lite", "deep", "deep-reasoning", "neural", "fast", "instant"] = "auto"
    num_results: int = Field(10, ge=1, le=100)
    include_domains: list[str] | None = Field(None, max_length=1200)
    exclude_domains: list[str] | None = None
    start_published_date: str | None = None
    end_published_date: str | None = None
    user_location: str | None = Field(None, pattern=r"^[A-Za-z]{2}$")
    contents: _Contents | None = None

    @property
    def text_length(self) -> int:
        text = self.contents.text if self.contents else False
        return text.max_characters if isinstance(text, _Text) else 10_000 * text


async def _handle_search(call: FakeCall) -> FakeResponse:
    call.take_slots()
    try:
        search = _Search.model_validate_json(call.body)
    except ValidationError as error:
        problem = error.errors()[0]
        return _build_error(
            400, "INVALID_REQUEST_BODY", f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
        )
    in_category = search.category == "company"
    if in_category and (search.exclude_domains or search.start_published_date or search.end_published_date):
        return _build_error(400, "INVALID_REQUEST", "The company category does not support this filter")
    about, companies, relaxed = _rank_results(call, search)
    micros = _PRICES_MICROS.get(search.type) or call.vendor_account.get_price(1)
    micros += max(0, len(companies) - _RESULTS_INCLUDED) * _EXTRA_RESULT_MICROS
    call.require_credit(micros)
    hints = [*(search.include_domains or ()), *filter(None, [search.user_location])]
    call.charge(call.log_lookup(" | ".join([search.query, *hints]).lower(), about), micros)
    length = search.text_length
    results = [
        _encode_result(company, call.build_image_url(company), length, in_category) for company in companies
    ]
    if about and about.quirk == "showcase_page" and in_category:
        # It ranks first, and replaces the last result of a full page unless that is the company itself.
        if len(results) == search.num_results and companies[-1] != about:
            results.pop()
        results = [_build_showcase_result(about, length), *results][-search.num_results :]
    return _build_success(call, results, micros, relaxed=relaxed)


def _rank_results(call: FakeCall, search: _Search) -> tuple[Company | None, list[Company], bool]:
    """Return the requested company, the search results, and whether the domain filter was ignored."""
    view, query_hash = call.account.view, zlib.crc32(search.query.encode())
    if search.include_domains:
        matches = [
            company
            for domain in search.include_domains
            if (company := view.find_company_by_domain(parse_host(domain)))
        ]
    else:
        matches = view.search_companies(search.query)
    about = matches[0] if len(matches) == 1 else None
    hits = [company for company in matches if "exa" in company.known_by and call.fault != "wrong_entity"]
    if search.include_domains and call.fault != "wrong_entity" and (hits or query_hash % 2):
        return about, hits[: search.num_results], False
    hits.sort(key=lambda company: (company.country != (search.user_location or "").upper(), company.uid))
    if matches and query_hash % 3 == 0:
        # A near name outranks the right company, but never pushes it off the page.
        position = 0 if len(hits) < search.num_results else len(hits)
        hits.insert(position, view.population.generate_similar_company(matches[0]))
    hits += _list_unrelated_companies(call, query_hash, search.num_results - len(hits), matches)
    return about, hits[: search.num_results], bool(search.include_domains)


def _list_unrelated_companies(
    call: FakeCall, query_hash: int, count: int, matches: list[Company]
) -> list[Company]:
    view, names = call.account.view, {company.name for company in matches}
    pool = min(_UNRELATED_POOL_SIZE, view.population.options.companies)
    fillers: list[Company] = []
    for step in range(pool):
        if len(fillers) >= count:
            break
        company = view.get_company((query_hash + step) % pool)
        if "exa" in company.known_by and company.name not in names:
            fillers.append(company)
    return fillers


def _build_success(call: FakeCall, results: list[bytes], micros: int, *, relaxed: bool) -> FakeResponse:
    behaviour, request_id = call.vendor_account.behaviour, generate_id()
    body: dict[str, Any] = {
        "requestId": request_id,
        "resolvedSearchType": "",
        "searchTime": behaviour.latency_s * 1000,
    }
    if behaviour.reports_cost:
        body["costDollars"] = {"total": micros / 1e6, "search": {"neural": micros / 1e6}}
    if relaxed:
        body["notices"] = [_RELAXED]
    encoded = b'%s,"results":[%s]}' % (to_json(body)[:-1], b",".join(results))
    return FakeResponse(200, encoded, {"x-request-id": request_id})


@lru_cache(4096)
def _encode_result(company: Company, image_url: str, text_length: int, in_category: bool) -> bytes:
    library_url = f"https://exa.ai/library/organization/{company.uid[:11]}"
    url = f"https://{company.domain}/"
    if not in_category:
        # An unknown category is only a hint to a general search, which finds pages, not companies.
        return to_json({"id": url, "title": f"Home | {company.name}", "url": url, "author": None})
    if company.quirk == "linkedin_as_url" and company.has("exa", "linkedin_url"):
        url = company.linkedin_url
    elif company.quirk == "library_url" or not company.has("exa", "domain"):
        url = library_url
    result: dict[str, Any] = {
        "id": library_url,
        "title": company.name,
        "url": url,
        "publishedDate": "2026-07-01T00:00:00.000Z",
        "author": "Exa",
    }
    if company.has("exa", "logo"):
        result["image"] = image_url
    if text_length:
        result["text"] = _build_text(company)[:text_length]
    if company.quirk != "no_entities":
        result["entities"] = [
            {"id": library_url, "type": "company", "version": 1, "properties": _build_properties(company)}
        ]
    return to_json(result)


def _build_showcase_result(parent: Company, text_length: int) -> bytes:
    """A product line's LinkedIn page, listed as a company with a path on its parent's domain."""
    name, slug = f"{parent.name} Cloud", f"{parent.linkedin_slug}-cloud"
    library_url = f"https://exa.ai/library/organization/showcase-{parent.uid[:11]}"
    properties = {"name": name, "description": f"A product of {parent.name}.", "workforce": {"total": 0}}
    result: dict[str, Any] = {
        "id": library_url,
        "title": name,
        "url": f"https://www.linkedin.com/company/{slug}",
        "entities": [{"id": library_url, "type": "company", "version": 1, "properties": properties}],
    }
    if text_length:
        details = f"- Homepage: {parent.domain}/cloud\n- LinkedIn: linkedin.com/showcase/{slug}"
        result["text"] = f"# {name}\n\n## Company Details\n{details}"[:text_length]
    return to_json(result)


def _estimate_headcount(company: Company) -> int:
    return max(1, company.employees // 5) if company.quirk == "low_headcount" else company.employees


def _build_properties(company: Company) -> dict[str, Any]:
    headquarters = {
        "address": company.get_vendor_value(
            "exa", "location", f"{company.city}, {company.region}, {company.country}"
        ),
        "city": company.get_vendor_value("exa", "location", company.city),
        "postalCode": None,
        "country": company.get_vendor_value("exa", "country", company.country_name),
    }
    financials = {
        "revenueAnnual": company.get_vendor_value("exa", "revenue_range", company.revenue_usd),
        "fundingTotal": None,
        "fundingLatestRound": None,
    }
    return {
        "name": company.name,
        "foundedYear": company.get_vendor_value("exa", "founded_year", company.founded_year),
        "description": company.get_vendor_value("exa", "description", company.description),
        "workforce": company.get_vendor_value(
            "exa", "employee_range", {"total": _estimate_headcount(company)}
        ),
        "headquarters": headquarters,
        "financials": financials,
        "webTraffic": None,
        "research": None,
    }


def _build_text(company: Company) -> str:
    def format_lines(*details: tuple[str, str]) -> str:
        return "".join([f"\n- {line}" for field, line in details if company.has("exa", field)])

    location_field = "location" if company.has("exa", "country") else "country"
    aliases = [company.legal_name.replace(",", "").replace(".", "")]
    if company.quirk == "subsidiary_alias":
        aliases.append(company.subsidiary_name)
    details = format_lines(
        ("industry", f"Industry: {company.industry}"),
        ("type", "Type: Privately held"),
        (location_field, f"Headquarters: {company.city}, {company.country_name}"),
        ("founded_year", f"Founded Year: {company.founded_year}"),
        ("domain", f"Homepage: {company.domain}"),
        ("name", f"Aliases: {', '.join(aliases).lower()}"),
        ("linkedin_url", f"LinkedIn: linkedin.com/company/{company.linkedin_slug}"),
    )
    workforce = format_lines(
        ("employee_range", f"Employees: {_estimate_headcount(company)}"),
        ("employee_range", f"Company Size: {company.employee_range} employees"),
    )
    about = company.get_vendor_value("exa", "description", f"\n\n## About\n\n{company.description}") or ""
    return f"# {company.name}{about}\n\n## Company Details{details}\n\n## Workforce{workforce}"


def _build_error(status: int, tag: str, message: str, headers: dict[str, str] | None = None) -> FakeResponse:
    return build_json_response({"requestId": generate_id(), "error": message, "tag": tag}, status, headers)


def _build_refusal(call: FakeCall, refusal: Refusal) -> FakeResponse:
    headers = {"Retry-After": str(call.retry_after_s)} if refusal == "throttled" else None
    return _build_error(*_ERRORS[refusal], headers)


def _read_key(request: web.Request) -> str | None:
    return request.headers.get("x-api-key") or get_bearer_token(request)


def _refuse_key(request: web.Request) -> FakeResponse:
    if _read_key(request):
        return _build_error(*_ERRORS["bad_key"])
    return _build_error(402, "X402_PAYMENT_REQUIRED", "Payment required")


FAKE = FakeVendor(
    "exa",
    (FakeEndpoint("search", "POST", "/exa/search", _handle_search, paid=True),),
    _read_key,
    _refuse_key,
    _build_refusal,
)
