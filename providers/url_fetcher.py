"""Fetches URLs that come from vendors and callers, and blocks private addresses."""

import asyncio
import re
import socket
import ssl
import string
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from ipaddress import IPv4Network, IPv6Network, ip_address
from typing import Literal
from urllib.parse import quote, urljoin, urlsplit

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.http import HttpProcessingError
from yarl import URL

from providers.addresses import is_permitted
from providers.response_body import BodyDecodingError, read_body

USER_AGENT = "enrich-fleet"
MAX_URL_LENGTH = 8192

_HOST = re.compile(r"(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?|[0-9a-f]*:[0-9a-f:.]+", re.ASCII)
_RESERVED_NAME = re.compile(r"(?:^|\.)(?:example|test|invalid|onion|example\.(?:com|net|org))\.?$", re.I)
"""Names that the standards keep out of public DNS, or for examples."""
_NO_SUCH_NAME = (socket.EAI_NONAME, socket.EAI_NODATA)
_REDIRECTS = frozenset({301, 302, 303, 307, 308})
_MAX_HEADER_BYTES = 32_768
"""Real sites' content security policies outgrow aiohttp's default."""
_KEEPALIVE_S = 1
"""Short, because each idle connection holds a file descriptor and most hosts are never visited again."""
_CHECK_TIMEOUT_S = 2
_CHECK_THREADS = ThreadPoolExecutor(16, "check_destination")

Reason = Literal[
    "bad_url",
    "blocked_address",
    "no_such_host",
    "unreachable",
    "bad_tls",
    "timeout",
    "too_many_redirects",
    "too_large",
    "bad_response",
]


class FetchError(Exception):
    """Its text is the reason alone: a URL may hold a secret or a person's name."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(frozen=True, slots=True)
class FetchResult:
    url: str = field(repr=False)
    """Where the redirects ended."""
    status: int
    headers: Mapping[str, str] = field(repr=False)
    """Names match in any case."""
    body: bytes = field(repr=False)

    @property
    def location(self) -> str | None:
        """Where it redirects to, as it was written."""
        return (self.headers.get("Location") or None) if self.status in _REDIRECTS else None


def is_reserved_name(host: str) -> bool:
    return bool(_RESERVED_NAME.search(host))


def _resolve_host(host: str) -> list[str]:
    if is_reserved_name(host):
        raise socket.gaierror(socket.EAI_NONAME, "reserved name")
    return [str(info[4][0]) for info in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


class UrlFetcher:
    """Create one for each process, inside its running loop. It ignores `HTTPS_PROXY`: pass `proxy_url`."""

    def __init__(
        self,
        allow: Sequence[IPv4Network | IPv6Network],
        *,
        proxy_url: str | None = None,
        concurrency: int = 100,
        lookup: Callable[[str], Sequence[str]] = _resolve_host,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._allow = tuple(allow)
        self._proxy_url = proxy_url
        self._semaphore = asyncio.Semaphore(concurrency)
        self._resolver = _Resolver(lookup, concurrency)
        connector = aiohttp.TCPConnector(
            limit=0,
            resolver=self._resolver,
            socket_factory=None if proxy_url else self._open_socket,
            keepalive_timeout=_KEEPALIVE_S,
            ssl=tls or True,
        )
        self._session = aiohttp.ClientSession(
            connector=connector,
            headers={"User-Agent": USER_AGENT, "Accept-Encoding": "gzip"},
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            max_field_size=_MAX_HEADER_BYTES,
            auto_decompress=False,
            proxy=proxy_url,
        )

    async def get(
        self,
        url: str,
        *,
        max_bytes: int,
        timeout_s: float,
        max_redirects: int = 5,
        headers: Mapping[str, str] | None = None,
    ) -> FetchResult:
        """Return the last response, whatever its status. `headers` follow redirects: pass no secret."""
        async with self._acquire_slot(timeout_s):
            target = parse_url(url)
            for _ in range(max_redirects + 1):
                fetched = await self._fetch_once(target, headers, max_bytes)
                if len(fetched.body) > max_bytes:
                    raise FetchError("too_large")
                if not fetched.location:
                    return fetched
                target = parse_url(fetched.location, base=fetched.url)
        raise FetchError("too_many_redirects")

    async def fetch_truncated(
        self, url: str, *, max_bytes: int, timeout_s: float, headers: Mapping[str, str] | None = None
    ) -> FetchResult:
        """Send one GET and follow no redirect. A body longer than `max_bytes` is truncated, not refused."""
        async with self._acquire_slot(timeout_s):
            fetched = await self._fetch_once(parse_url(url), headers, max_bytes)
        return replace(fetched, url=url, body=fetched.body[:max_bytes])

    async def post(
        self, url: str, body: bytes, headers: Mapping[str, str], *, timeout_s: float
    ) -> FetchResult:
        """Send one POST and follow no redirect. The response body is not read."""
        async with (
            self._acquire_slot(timeout_s),
            await self._send_request("POST", parse_url(url), headers, body) as response,
        ):
            return FetchResult(url, response.status, response.headers, b"")

    async def aclose(self) -> None:
        await self._session.close()
        await self._resolver.close()

    @asynccontextmanager
    async def _acquire_slot(self, timeout_s: float) -> AsyncIterator[None]:
        """Start `timeout_s` only once a concurrency slot is free, and convert errors to `FetchError`."""
        try:
            async with self._semaphore, asyncio.timeout(timeout_s):
                yield
        except (aiohttp.ClientError, HttpProcessingError, BodyDecodingError, OSError) as error:
            raise FetchError(_classify_error(error)) from None

    async def _fetch_once(self, url: URL, headers: Mapping[str, str] | None, max_bytes: int) -> FetchResult:
        async with await self._send_request("GET", url, headers) as response:
            fetched = FetchResult(str(url), response.status, response.headers, b"")
            if fetched.location:
                return fetched
            return replace(
                fetched, body=await read_body(response.content.iter_any(), response.headers, max_bytes)
            )

    async def _send_request(
        self, method: str, url: URL, headers: Mapping[str, str] | None, body: bytes | None = None
    ) -> aiohttp.ClientResponse:
        if self._proxy_url:
            # The proxy chooses the address, so all of the host's addresses must be permitted.
            resolved = await self._resolver.resolve(url.raw_host or "")
            if not all(is_permitted(ip_address(each["host"]), self._allow) for each in resolved):
                raise FetchError("blocked_address")
        return await self._session.request(method, url, headers=headers, data=body, allow_redirects=False)

    def _open_socket(self, info: aiohttp.AddrInfoType) -> socket.socket:
        """Check the address of every connection, so that no URL form, redirect or second DNS result bypasses
        the rule.
        """
        family, kind, protocol, _, address = info
        try:
            permitted = is_permitted(ip_address(address[0]), self._allow)
        except ValueError:
            permitted = False
        if not permitted:
            raise _BlockedAddress
        return socket.socket(family, kind, protocol)


def parse_url(text: str, base: str = "") -> URL:
    """Raise `bad_url` for anything but an http(s) URL with a host and no credentials."""
    try:
        parts = urlsplit(urljoin(base, text.strip()))
        origin = URL(f"{parts.scheme}://{parts.netloc}")
        if (
            len(text) <= MAX_URL_LENGTH
            and origin.scheme in ("http", "https")
            and "@" not in parts.netloc
            and origin.host
            and origin.port
            and _HOST.fullmatch(origin.raw_host or "")
        ):
            # By default, yarl would rewrite escapes such as %2F, which breaks signed URLs.
            resource = f"{parts.path}?{parts.query}" if parts.query else parts.path
            return URL(
                f"{origin}{quote(resource, string.punctuation, errors='surrogateescape')}", encoded=True
            )
    except ValueError:
        pass
    raise FetchError("bad_url")


def check_destination(url: str, allow: Sequence[IPv4Network | IPv6Network]) -> None:
    """Raise the `bad_url` or `blocked_address` that a request to `url` would raise now, without connecting.

    A host that does not resolve within `_CHECK_TIMEOUT_S` passes: it may resolve later.
    """
    lookup = _CHECK_THREADS.submit(_resolve_host, parse_url(url).raw_host or "")
    with suppress(OSError):
        if not any(is_permitted(ip_address(each), allow) for each in lookup.result(_CHECK_TIMEOUT_S)):
            raise FetchError("blocked_address")
    lookup.cancel()


class _BlockedAddress(OSError):
    """An `OSError`, so that the connector goes on to the host's other addresses."""


class _Resolver(AbstractResolver):
    """Uses its own threads, because slow DNS lookups would fill the event loop's default pool."""

    def __init__(self, lookup: Callable[[str], Sequence[str]], threads: int) -> None:
        self._lookup = lookup
        self._threads = ThreadPoolExecutor(threads, "lookup")

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        addresses = await asyncio.get_running_loop().run_in_executor(self._threads, self._lookup, host)
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in addresses
        ]

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)


def _classify_error(error: Exception) -> Reason:
    match error:
        case TimeoutError():
            return "timeout"
        case aiohttp.ClientProxyConnectionError() | aiohttp.ClientHttpProxyError():
            return "unreachable"
        case aiohttp.ClientSSLError():
            return "bad_tls"
        case aiohttp.ClientConnectorError(os_error=_BlockedAddress()):
            return "blocked_address"
        case aiohttp.ClientConnectorError(os_error=socket.gaierror(errno=code)) | socket.gaierror(errno=code):
            return "no_such_host" if code in _NO_SUCH_NAME else "unreachable"
        case aiohttp.InvalidURL():
            return "bad_url"
        case (
            aiohttp.ClientResponseError()
            | aiohttp.ClientPayloadError()
            | HttpProcessingError()
            | BodyDecodingError()
        ):
            return "bad_response"
        case _:
            return "unreachable"
