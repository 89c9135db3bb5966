"""Reaching one home page: only where robots.txt allows (RFC 9309), and without leaving the company's site."""

import re
from dataclasses import replace

from protego import Protego
from yarl import URL

from enrich.rules.links import company_domain
from enrich.rules.normalization.hosts import is_subdomain, parse_registration
from providers.url_fetcher import USER_AGENT, FetchError, FetchResult, UrlFetcher, parse_url

MAX_PAGE_BYTES = 2 * 1024 * 1024
MAX_ROBOTS_BYTES = 512 * 1024
MAX_REDIRECTS = 5

_HEADERS = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.1", "Accept-Language": "en,*;q=0.5"}
_NO_RULES = Protego.parse("")
_USER_AGENT_LINE = re.compile(r"\s*user[- ]?agent[\s:]+([\w*-]*)", re.IGNORECASE)
_CONNECTION_FAILURES = ("no_such_host", "unreachable", "bad_tls", "timeout")


class AccessRefusedError(Exception):
    def __init__(self, reason: str, *, is_temporary: bool = False) -> None:
        super().__init__(reason)
        self.reason, self.is_temporary = reason, is_temporary


class Visit:
    def __init__(
        self, outbound: UrlFetcher, domain: str, mirror: str | None, request_timeout_s: float
    ) -> None:
        self._outbound, self._domain, self._mirror = outbound, domain, mirror
        self._timeout_s = request_timeout_s
        self._rules: dict[URL, Protego] = {}
        """By the URL of the robots.txt."""
        self.reached_origin: URL | None = None
        """The last origin that sent a response."""

    async def fetch_home_page(self) -> FetchResult:
        """Return the last response, whatever its status. Raises `FetchError` or `AccessRefusedError`."""
        errors = []
        for address in self._list_start_urls():
            try:
                return await self._follow_redirects(parse_url(address))
            except FetchError as error:
                if error.reason not in _CONNECTION_FAILURES:
                    raise
                errors.append(error)
        # A site that exists under one of its names is down, not absent.
        raise next((error for error in errors if error.reason != "no_such_host"), errors[0])

    async def is_reachable(self) -> bool:
        """Request robots.txt from `reached_origin` again."""
        if self.reached_origin is None:
            return False
        try:
            await self._fetch_url(self.reached_origin.with_path("/robots.txt"), MAX_ROBOTS_BYTES)
        except FetchError:
            return False
        return True

    def _list_start_urls(self) -> list[str]:
        owner = parse_registration(self._domain)
        www = [f"https://www.{self._domain}/"] if owner and owner.domain == self._domain else []
        return [f"https://{self._domain}/", *www, f"http://{self._domain}/"]

    async def _follow_redirects(self, url: URL) -> FetchResult:
        for _ in range(MAX_REDIRECTS + 1):
            if not (await self._get_robots_rules(url)).can_fetch(str(url), USER_AGENT):
                raise AccessRefusedError("robots_disallow")
            fetched = await self._fetch_url(url, MAX_PAGE_BYTES)
            if not fetched.location:
                return fetched
            url = parse_url(fetched.location, base=str(url))
            if not is_same_site(self._domain, company_domain(url.raw_host)):
                raise AccessRefusedError("other_site")
        raise FetchError("too_many_redirects")

    async def _get_robots_rules(self, page: URL) -> Protego:
        url = page.origin().with_path("/robots.txt")
        if url not in self._rules:
            self._rules[url] = await self._read_rules(url)
        return self._rules[url]

    async def _read_rules(self, url: URL) -> Protego:
        """A file that is missing or refused allows everything. One that cannot be reached allows nothing."""
        for _ in range(MAX_REDIRECTS + 1):
            fetched = await self._fetch_url(url, MAX_ROBOTS_BYTES)
            if fetched.status >= 500 or fetched.status == 429:
                raise AccessRefusedError(f"robots_http_{fetched.status}", is_temporary=True)
            if not fetched.location:
                found = 200 <= fetched.status < 300
                text = fetched.body.decode("utf-8-sig", "replace") if found else ""
                return self._rules.setdefault(url, parse_robots_txt(text))
            url = parse_url(fetched.location, base=str(url))
        return _NO_RULES

    async def _fetch_url(self, url: URL, max_bytes: int) -> FetchResult:
        target = f"{self._mirror}/{url.raw_host}{url.raw_path_qs}" if self._mirror else str(url)
        fetched = await self._outbound.fetch_truncated(
            target, max_bytes=max_bytes, timeout_s=self._timeout_s, headers=_HEADERS
        )
        self.reached_origin = url.origin()
        return replace(fetched, url=str(url))


def parse_robots_txt(text: str) -> Protego:
    """Protego matches a group by prefix, so every product token but ours and `*` is replaced first."""

    def normalize_line(line: str) -> str:
        if not (match := _USER_AGENT_LINE.match(line)):
            return line
        token = match[1].lower()
        return f"User-agent: {token if token in (USER_AGENT, '*') else 'other'}"

    return Protego.parse("\n".join(map(normalize_line, text.splitlines())))


def is_same_site(domain: str, other: str | None) -> bool:
    return other is not None and (
        domain == other or is_subdomain(domain, other) or is_subdomain(other, domain)
    )
