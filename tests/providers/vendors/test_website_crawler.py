"""How the website source reaches a page, over real HTTP on loopback."""

import asyncio
import gzip
import socket

import pytest
from aiohttp import web

from config import VendorSettings
from providers.url_fetcher import FetchError, FetchResult
from providers.vendors.website.crawler import MAX_PAGE_BYTES, MAX_ROBOTS_BYTES
from providers.vendors.website.endpoint import DIRECT, HomePage
from tests.support.sites import build_handler, open_fetcher, serve

DOMAIN = "tarnvale.example"
WWW = f"www.{DOMAIN}"
HTML = {"Content-Type": "text/html"}
TITLE = b"<title>Tarnvale</title>"
PAGE = build_handler(TITLE, headers=HTML)
CLOSED = build_handler(b"User-agent: *\nDisallow: /")
DAY_S = 86_400


def build_redirect(location):
    return build_handler(status=301, headers={"Location": location})


async def fetch_reply(outbound, base_url=DIRECT, domain=DOMAIN, timeout_s=30):
    settings = VendorSettings.model_construct(base_url=base_url, timeout_s=timeout_s)
    (result,) = await HomePage(settings, lambda: outbound).ask(None, [{"domain": domain}])
    return result


def crawl_pages(pages, **options):
    """The reply, and what was fetched. `pages` are by host and path; any other is a 404."""

    async def route(request):
        return await pages.get(request.path[1:], build_handler(status=404))(request)

    async def run_scenario():
        async with serve(route) as site, open_fetcher() as outbound:
            result = await fetch_reply(outbound, site.url, **options)
            assert all(request.headers["User-Agent"] == "enrich-fleet" for request in site.requests)
            return result, [request.path[1:] for request in site.requests]

    return asyncio.run(run_scenario())


def summarize_reply(result):
    if result.failure:
        assert (result.failure, result.this_question_only, result.retry_after_s) == (
            "unavailable",
            True,
            DAY_S,
        )
        return f"down: {result.detail}"
    return next((each.flaw or each.values["name"] for each in result.candidates), "miss")


@pytest.mark.parametrize(
    ("robots", "expected"),
    [
        (CLOSED, "robots_disallow"),
        (
            build_handler(b"\xef\xbb\xbfUser-agent: Enrich-Fleet\nDisallow: /\n\nUser-agent: *\nAllow: /"),
            "robots_disallow",
        ),
        (build_handler(b"User-agent: *\nDisallow: /\n" + b"#" * MAX_ROBOTS_BYTES), "robots_disallow"),
        (build_redirect("https://cdn.example/rules.txt"), "robots_disallow"),
        (build_handler(b"User-agent: *\nDisallow: /\nAllow: /$"), "Tarnvale"),
        (build_handler(b"User-agent: otherbot\nDisallow: /"), "Tarnvale"),
        (build_handler(b"User-agent: enrich\nDisallow: /"), "Tarnvale"),
        (build_handler(b"User-agent: enrich-fleet-news\nDisallow: /"), "Tarnvale"),
        (build_handler(b"User-agent: e\rAllow: /\r\rUser-agent: *\rDisallow: /"), "robots_disallow"),
        (
            build_handler(b"User-agent: otherbot\nuser-agent:enrich-fleet/1.0 # us\nDisallow: /"),
            "robots_disallow",
        ),
        (build_handler(b"User-agent: *\nDisallow: /", 403), "Tarnvale"),
        (build_redirect("/robots.txt"), "Tarnvale"),
        (build_handler(status=503), "down: robots_http_503"),
        (build_handler(status=429), "down: robots_http_429"),
    ],
)
def test_robots_txt(robots, expected):
    result, fetched = crawl_pages(
        {f"{DOMAIN}/robots.txt": robots, "cdn.example/rules.txt": CLOSED, f"{DOMAIN}/": PAGE}
    )
    assert summarize_reply(result) == expected
    assert (f"{DOMAIN}/" in fetched) == (expected == "Tarnvale")


def test_a_redirect_within_the_site_obeys_the_new_hosts_rules():
    pages = {f"{DOMAIN}/": build_redirect(f"https://{WWW}/en/"), f"{WWW}/en/": PAGE}
    assert summarize_reply(crawl_pages(pages)[0]) == "Tarnvale"
    result, fetched = crawl_pages(pages | {f"{WWW}/robots.txt": CLOSED})
    assert (summarize_reply(result), fetched[-1]) == ("robots_disallow", f"{WWW}/robots.txt")


@pytest.mark.parametrize("host", ["harrowgate.example", f"{DOMAIN}.harrowgate.example", "tarnvale.test"])
def test_a_redirect_to_another_company_is_not_followed(host):
    result, fetched = crawl_pages({f"{DOMAIN}/": build_redirect(f"https://{host}/"), f"{host}/": PAGE})
    assert (summarize_reply(result), fetched) == ("other_site", [f"{DOMAIN}/robots.txt", f"{DOMAIN}/"])


@pytest.mark.parametrize(
    ("home", "expected"),
    [
        (build_handler(status=404), "miss"),
        (build_handler(b"", headers=HTML), "miss"),
        (build_handler(b"%PDF-1.7", headers={"Content-Type": "application/pdf"}), "miss"),
        (build_handler(TITLE, 500, HTML), "down: http_500"),
        (build_handler(TITLE, 429, HTML), "down: http_429"),
        (build_redirect("/"), "down: too_many_redirects"),
        (build_handler(TITLE, 403, HTML), "bot_wall"),
        (build_handler(TITLE + b"Buy this domain", headers=HTML), "parked"),
        (build_handler(TITLE + b" " * 2 * MAX_PAGE_BYTES, headers=HTML), "Tarnvale"),
        (
            build_handler(
                gzip.compress(TITLE + b" " * 9_000_000, 1), headers=HTML | {"Content-Encoding": "gzip"}
            ),
            "Tarnvale",
        ),
    ],
)
def test_home_page_responses(home, expected):
    assert summarize_reply(crawl_pages({f"{DOMAIN}/": home})[0]) == expected


def test_a_page_that_never_ends_is_given_up():
    async def send_slowly(request):
        await web.StreamResponse(headers=HTML).prepare(request)
        await asyncio.Event().wait()

    assert (
        summarize_reply(crawl_pages({f"{DOMAIN}/": send_slowly, f"{WWW}/": send_slowly}, timeout_s=0.3)[0])
        == "down: timeout"
    )


class Network:
    """Stands in for the fetcher: each origin fails in its way, or else serves the page."""

    def __init__(self, *failures):
        origins = (f"https://{DOMAIN}/", f"https://{WWW}/", f"http://{DOMAIN}/")
        self._failures = dict(zip(origins, failures, strict=True))

    async def fetch_truncated(self, url, **_):
        if failure := self._failures[url.removesuffix("robots.txt")]:
            raise FetchError(failure)
        return FetchResult(url, 200, HTML, TITLE)


@pytest.mark.parametrize(
    ("failures", "expected"),
    [
        (("no_such_host", None, "no_such_host"), "Tarnvale"),
        (("bad_tls", "bad_tls", None), "Tarnvale"),
        (("no_such_host", "no_such_host", "no_such_host"), "miss"),
        (("no_such_host", "unreachable", "no_such_host"), "down: unreachable"),
        (("blocked_address", None, None), "miss"),
    ],
)
def test_a_site_is_sought_under_www_and_plain_http(failures, expected):
    assert summarize_reply(asyncio.run(fetch_reply(Network(*failures)))) == expected


@pytest.mark.parametrize("domain", [DOMAIN, "shop.tarnvale.test"])
def test_reserved_names_are_never_looked_up(domain, monkeypatch):
    looked_up = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *_, **__: looked_up.append(host) or [])

    async def run_scenario():
        async with open_fetcher() as outbound:
            return await fetch_reply(outbound, domain=domain)

    assert (summarize_reply(asyncio.run(run_scenario())), looked_up) == ("miss", [])


class Resolver:
    """Stands in for the fetcher, so that no name is looked up. Only `hosts` resolve."""

    def __init__(self, reason, *hosts):
        self.reason, self.hosts = reason, hosts

    async def fetch_truncated(self, url, **_):
        await asyncio.sleep(0)
        if url.split("/")[2] not in self.hosts:
            raise FetchError(self.reason)
        await asyncio.sleep(0.01)
        return FetchResult(url, 200, HTML, TITLE)


@pytest.mark.parametrize("reason", ["no_such_host", "blocked_address"])
def test_an_unresolved_name_is_a_miss_only_while_another_name_resolves(reason, monkeypatch):
    monkeypatch.setattr("providers.vendors.website.endpoint.is_reserved_name", lambda _: False)
    resolver = Resolver(reason)
    endpoint = HomePage(VendorSettings.model_construct(base_url=DIRECT, timeout_s=30), lambda: resolver)

    async def look_up(*domains):
        replies = await asyncio.gather(*(endpoint.ask(None, [{"domain": domain}]) for domain in domains))
        return [each.detail if each.failure else summarize_reply(each) for (each,) in replies]

    async def run_scenario():
        assert await look_up("lapsed.example", DOMAIN) == ["dns_unavailable"] * 2
        resolver.hosts = (DOMAIN,)
        assert await look_up("lapsed.example", DOMAIN) == ["miss", "Tarnvale"]
        assert await look_up("lapsed.example") == ["miss"]
        resolver.hosts = ()
        assert await look_up("lapsed.example", DOMAIN) == ["dns_unavailable"] * 2

    asyncio.run(run_scenario())
