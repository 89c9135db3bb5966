"""Explorium's AgentSource API v1: match a company to an id, then fetch that id's firmographics."""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from decimal import Decimal

from enrich.answers import Candidate, Clues, Input, Value
from enrich.rules import links, values
from providers.base import Balance, DirectEndpoint, Reply, Vendor
from providers.failures import MALFORMED, failed_check, failure_of, refused_input
from providers.http import Response, api_key, send
from providers.reading import (
    MAX_BALANCE,
    amount,
    as_list,
    as_text,
    city_location,
    company_candidate,
    dig,
    has_billed_misses,
    has_keys,
    is_renamed,
    parse_reported_cost,
    present,
    share_cost,
)
from providers.vendor_client import VendorClient

EXPLORIUM = Vendor("explorium", "https://api.explorium.ai", rate_limit="200/minute", price_usd="0.04")

FIELD_NAMES = frozenset({
    "name", "domain", "linkedin_url", "logo", "description", "industry", "country", "location",
    "employee_range", "revenue_range", "naics_code",
})  # fmt: skip

MAX_NAME_LENGTH = 256
_BUSINESS_ID = re.compile(r"[0-9a-f]{32}")
_ENVELOPE_KEYS = ("response_context", "entity_id", "credit_usage")
_REQUEST_FAILED = Reply(failure="unavailable", detail="request_failed")


class _BulkEndpoint(DirectEndpoint):
    vendor = EXPLORIUM
    batch_size = 50
    limit_counts_items = True
    bills_misses = False

    @abstractmethod
    def _is_valid(self, lookup: Clues) -> bool: ...

    @abstractmethod
    def _build_request(self, questions: Sequence[Clues]) -> tuple[str, Mapping[str, object]]: ...

    @abstractmethod
    def _parse_response(self, body: Mapping[str, object], questions: Sequence[Clues]) -> list[Reply]: ...

    async def ask(self, http: VendorClient, questions: Sequence[Clues]) -> list[Reply]:
        # One invalid item would fail the whole request, so it is refused here.
        valid = [lookup for lookup in questions if self._is_valid(lookup)]
        replies = iter(await self._send_lookups(http, valid) if valid else ())
        return [next(replies) if self._is_valid(q) else refused_input("invalid_input") for q in questions]

    async def balance(self, http: VendorClient) -> Balance:
        body = await self._send_request(http, "/v1/credits")
        if isinstance(body, Reply):
            return failed_check(body)
        return Balance(credits=amount(body.get("remaining_credits"), MAX_BALANCE))

    async def _send_lookups(self, http: VendorClient, questions: Sequence[Clues]) -> list[Reply]:
        body = await self._send_request(http, *self._build_request(questions))
        if isinstance(body, Reply):
            return [body] * len(questions)
        return self._assign_costs(self._parse_response(body, questions), _get_credits(body))

    async def _send_request(
        self, http: VendorClient, path: str, body: Mapping[str, object] | None = None
    ) -> Mapping[str, object] | Reply:
        headers = {"api_key": api_key(self.settings), "credit-usage": "true"}
        response = await send(http, self.settings, path, headers=headers, body=body)
        if isinstance(response, Reply):
            return response
        return response.body if response.status == 200 and response.body else _parse_failure(response)

    def _assign_costs(self, replies: list[Reply], credits: Decimal | None) -> list[Reply]:
        charged = [bool(reply.candidates) or reply.failure == "unknown" for reply in replies]
        if credits is None:
            credits = Decimal(sum(charged))
        # Misses and errors are free by Explorium's general policy, but its reported total takes precedence.
        if credits > sum(charged):
            # A failure that was billed must not be sent again.
            replies = [MALFORMED if reply is _REQUEST_FAILED else reply for reply in replies]
            charged = [reply.failure != "unavailable" or credits >= len(replies) for reply in replies]
        return share_cost(replies, self.cost_of(credits), charged)


class Match(_BulkEndpoint):
    name = "explorium/match/1"
    inputs = (Input(("domain",)), Input(("linkedin_url",)), Input(("name",)))

    def _is_valid(self, lookup: Clues) -> bool:
        return len(lookup.get("name", "")) <= MAX_NAME_LENGTH

    def _build_request(self, questions: Sequence[Clues]) -> tuple[str, Mapping[str, object]]:
        return "/v1/businesses/match", {"businesses_to_match": list(questions)}

    def _parse_response(self, body: Mapping[str, object], questions: Sequence[Clues]) -> list[Reply]:
        rows = as_list(body.get("matched_businesses"))
        # Only the index links a lookup to its row.
        if len(rows) != len(questions):
            return [_REQUEST_FAILED if _has_failed(body) and not rows else MALFORMED] * len(questions)
        return [_parse_match(row, _REQUEST_FAILED if _has_failed(body) else Reply()) for row in rows]


class Firmographics(_BulkEndpoint):
    name = "explorium/firmographics/1"
    inputs = (Input(("explorium_id",)),)

    def _is_valid(self, lookup: Clues) -> bool:
        return _is_business_id(lookup["explorium_id"])

    def _build_request(self, questions: Sequence[Clues]) -> tuple[str, Mapping[str, object]]:
        ids = dict.fromkeys(lookup["explorium_id"] for lookup in questions)
        return "/v1/businesses/firmographics/bulk_enrich", {"business_ids": list(ids)}

    def _parse_response(self, body: Mapping[str, object], questions: Sequence[Clues]) -> list[Reply]:
        ids = [lookup["explorium_id"] for lookup in questions]
        rows = {as_text(dig(row, "business_id")): row for row in as_list(body.get("data"))}
        replies = {id_: reply for id_, row in rows.items() if (reply := _read_row(id_, row))}
        if not rows.keys() <= set(ids) or has_billed_misses(_get_credits(body), len(replies), len(set(ids))):
            absent = MALFORMED
        elif _has_failed(body):
            absent = _REQUEST_FAILED
        else:
            absent = Reply() if _is_complete(body) else MALFORMED
        return [replies.get(id_, absent) for id_ in ids]


def _is_business_id(value: object) -> bool:
    return bool(_BUSINESS_ID.fullmatch(as_text(value)))


def _is_complete(body: Mapping[str, object]) -> bool:
    """Whether an id without a record was looked up and not found."""
    if (rows := body.get("data")) is not None:
        return isinstance(rows, list)
    status = dig(body, "response_context", "request_status")
    return status in ("success", "miss") and not is_renamed(body, "data", _ENVELOPE_KEYS)


def _has_failed(body: Mapping[str, object]) -> bool:
    return dig(body, "response_context", "request_status") == "failure"


def _get_credits(body: Mapping[str, object]) -> Decimal | None:
    return parse_reported_cost(dig(body, "credit_usage", "total_credits"))


def _parse_match(row: object, unmatched: Reply) -> Reply:
    if not isinstance(row, dict):
        return MALFORMED
    business_id = row.get("business_id")
    if _is_business_id(business_id):
        return Reply((Candidate(clues={"explorium_id": str(business_id)}, echoed=True),))
    if row.get("error") or row.get("error_type"):
        return refused_input("item_error")
    return unmatched if business_id is None and "business_id" in row else MALFORMED


def _read_row(business_id: str, row: object) -> Reply | None:
    """None if the row has no record."""
    record = dig(row, "data")
    if record is None:
        return MALFORMED if is_renamed(row, "data", ("business_id",)) else None
    if not isinstance(record, dict):
        return MALFORMED
    if not any(value for key, value in record.items() if key != "business_id"):
        return None
    # Without these keys the record would be rejected as another company's, and cached.
    return _parse_company(business_id, record) if has_keys(record, "name", "website") else MALFORMED


def _parse_company(business_id: str, record: Mapping[str, object]) -> Reply:
    country = values.country_code(record.get("country_name"))
    found: dict[str, Value] = present(
        name=values.display_name(record.get("name")),
        domain=links.company_domain(record.get("website")),
        linkedin_url=links.company_linkedin(record.get("linkedin_profile")),
        logo=links.image_url(record.get("business_logo")),
        description=values.description(record.get("business_description")),
        industry=values.industry(record.get("linkedin_industry_category"))
        or values.industry(record.get("naics_description")),
        country=country,
        location=city_location(record.get("city_name"), record.get("region_name"), country),
        employee_range=values.employee_range(record.get("number_of_employees_range")),
        revenue_range=values.revenue_range(record.get("yearly_revenue_range")),
        naics_code=values.normalize_naics_code(record.get("naics")),
    )
    return Reply((company_candidate(found, vendor_id=f"explorium:{business_id}"),)) if found else Reply()


def _parse_failure(response: Response) -> Reply:
    # The text may be nested in an object under any of these keys.
    messages = str([dig(response.body, key) for key in ("details", "detail", "message", "error")])
    if 400 <= response.status < 500 and "insufficient credits" in messages.lower():
        return Reply(failure="out_of_credits", detail=f"http_{response.status}")
    return failure_of(response)
