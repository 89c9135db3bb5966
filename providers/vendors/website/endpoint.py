"""The endpoint that fetches a domain's home page and extracts a candidate from it."""

import asyncio
from collections.abc import Callable, Sequence
from types import MappingProxyType

from config import VendorSettings
from enrich.answers import Candidate, Clues, Input
from providers.base import PageEndpoint, Reply, Vendor
from providers.url_fetcher import FetchError, FetchResult, UrlFetcher, is_reserved_name
from providers.vendor_client import VendorClient
from providers.vendors.website import interstitials
from providers.vendors.website.crawler import AccessRefusedError, Visit
from providers.vendors.website.dns_health import DnsHealth
from providers.vendors.website.extraction import extract_company
from providers.vendors.website.html_parser import parse_page

DIRECT = "https://{domain}"
"""The default base URL. Any other is a mirror, and requests go to `<base URL>/<host>/<path>`."""

_UNRESOLVED = ("no_such_host", "blocked_address")
_DNS_OUTAGE = Reply(failure="unavailable", detail="dns_unavailable", this_question_only=True)
"""It does not open the breaker, whose probe could be a domain that really does not exist."""
_NO_PAGE = (404, 410)


class HomePage(PageEndpoint):
    vendor = Vendor("website", DIRECT, rate_limit="50/second", price_usd="0", needs_key=False, timeout_s=15)
    name = "website/home-page/1"
    inputs = (Input(("domain",)),)
    repeats_are_free = True
    bills_misses = False
    # The first three are rounded from saved home pages. The others are assumptions: they need JSON-LD.
    fill_rates = MappingProxyType({
        "name": 0.8, "description": 0.6, "linkedin_url": 0.3,
        "logo": 0.3, "country": 0.1, "location": 0.1, "founded_year": 0.1,
    })  # fmt: skip

    def __init__(self, settings: VendorSettings, outbound: Callable[[], UrlFetcher] | None = None) -> None:
        super().__init__(settings, outbound)
        self._dns = DnsHealth()

    async def ask(self, http: VendorClient, questions: Sequence[Clues]) -> list[Reply]:
        domain, settings = questions[0]["domain"], self.settings
        mirror = None if settings.base_url == DIRECT else settings.base_url
        visit = Visit(self.outbound, domain, mirror, request_timeout_s=settings.timeout_s / 3)
        try:
            with self._dns.track_visit(visit):
                async with asyncio.timeout(settings.timeout_s):
                    home = await visit.fetch_home_page()
        except TimeoutError:
            return [self.site_is_down("timeout")]
        except FetchError as error:
            if error.reason not in _UNRESOLVED:
                return [
                    Reply(detail="bad_url") if error.reason == "bad_url" else self.site_is_down(error.reason)
                ]
            is_absent = (not mirror and is_reserved_name(domain)) or await self._dns.is_healthy()
            return [Reply(detail=error.reason) if is_absent else _DNS_OUTAGE]
        except AccessRefusedError as refusal:
            return [
                self.site_is_down(refusal.reason)
                if refusal.is_temporary
                else _build_rejection(refusal.reason)
            ]
        return [self._parse_response(domain, home)]

    def _parse_response(self, domain: str, home: FetchResult) -> Reply:
        if home.status in _NO_PAGE:
            return Reply(detail=f"http_{home.status}")
        page = parse_page(home)
        if interstitials.is_bot_challenge(home, page):
            return _build_rejection("bot_wall")
        if not 200 <= home.status < 300:
            return self.site_is_down(f"http_{home.status}")
        if page is None:
            return Reply(detail="no_page")
        return (
            _build_rejection("parked")
            if interstitials.is_parked(page)
            else Reply((extract_company(page, domain),))
        )


def _build_rejection(flaw: str) -> Reply:
    return Reply((Candidate(flaw=flaw),))
