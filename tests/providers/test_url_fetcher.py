import asyncio
import gzip
import socket
import ssl
import traceback
from contextlib import aclosing
from ipaddress import ip_network

import pytest
import trustme
from aiohttp import web

from providers.url_fetcher import FetchError, UrlFetcher, check_destination
from tests.support.sites import ALLOWED, BLOCKED, build_handler, open_fetcher, run_in_loop, serve

GZIP = {"Content-Encoding": "gzip"}
EMPTY_BLOCK = b"\x00\x00\x00\xff\xff"


def fetch_url(outbound, url, **options):
    return outbound.get(url, **{"max_bytes": 1000, "timeout_s": 30, **options})


async def get_failure_reason(request):
    with pytest.raises(FetchError) as raised:
        await request
    assert str(raised.value) == raised.value.reason
    return raised.value.reason


def build_redirect(location, status=302):
    return build_handler(status=status, headers={"Location": location})


def build_stream_handler(chunk, pause_s):
    async def send_endless_body(request):
        response = web.StreamResponse()
        await response.prepare(request)
        while True:
            await response.write(chunk)
            await asyncio.sleep(pause_s)

    return send_endless_body


async def count_down(request):
    hops = int(request.path[1:])
    return await (build_redirect(str(hops - 1)) if hops else build_handler(b"here", 404, {"X-Kind": "last"}))(
        request
    )


@run_in_loop
async def test_follows_redirects_up_to_the_limit():
    async with serve(count_down) as site, open_fetcher() as outbound:
        fetched = await fetch_url(outbound, f"{site.url}/5", headers={"Accept": "text/html"})
        assert (fetched.url, fetched.status, fetched.body) == (f"{site.url}/0", 404, b"here")
        assert fetched.headers["x-kind"] == "last"
        assert site.requests[-1].headers["Accept"] == "text/html"
        assert await get_failure_reason(fetch_url(outbound, f"{site.url}/6")) == "too_many_redirects"


@run_in_loop
async def test_loopback_is_blocked_by_default():
    async with serve(build_handler()) as site, aclosing(UrlFetcher([])) as outbound:
        assert await get_failure_reason(fetch_url(outbound, site.url)) == "blocked_address"
        assert await get_failure_reason(outbound.post(site.url, b"", {}, timeout_s=30)) == "blocked_address"
        assert site.requests == []


@pytest.mark.parametrize(
    ("host", "reason"),
    [
        (BLOCKED, "blocked_address"),
        ("[::ffff:127.0.0.2]", "blocked_address"),
        ("[::ffff:7f00:2]", "blocked_address"),
        ("0x7f000002", "blocked_address"),
        ("0x7f.2", "blocked_address"),
        ("１２７.０.０.２", "blocked_address"),
        ("2130706434", "bad_url"),
        ("0177.0.0.2", "bad_url"),
        ("127.2", "bad_url"),
    ],
)
@run_in_loop
async def test_no_spelling_or_redirect_reaches_a_blocked_address(host, reason):
    async with serve(build_handler(), BLOCKED) as inside, open_fetcher() as outbound:
        url = f"http://{host}:{inside.port}/"
        async with serve(build_redirect(url)) as site:
            assert await get_failure_reason(fetch_url(outbound, url)) == reason
            assert await get_failure_reason(fetch_url(outbound, site.url)) == reason
        assert inside.requests == []


@run_in_loop
async def test_the_address_that_was_checked_is_the_one_connected_to():
    results = iter([[ALLOWED], [BLOCKED, "::ffff:127.0.0.2"], [BLOCKED, ALLOWED]])
    async with (
        serve(build_handler(b"outside")) as site,
        serve(build_handler(), BLOCKED, site.port) as inside,
        open_fetcher(lookup=lambda host: next(results)) as outbound,
    ):
        assert (await fetch_url(outbound, f"http://rebinds.test:{site.port}")).body == b"outside"
        assert (
            await get_failure_reason(fetch_url(outbound, f"http://private.test:{site.port}"))
            == "blocked_address"
        )
        assert (await fetch_url(outbound, f"http://mixed.test:{site.port}")).body == b"outside"
        assert inside.requests == []


@pytest.mark.parametrize(
    "url",
    [
        "",
        "logo.png",
        "http://",
        "http://[",
        "http://127.0.0.1:0/",
        "http://127.0.0.1:99999/",
        "ftp://127.0.0.1:{port}/",
        "ws://127.0.0.1:{port}/",
        "file:///{port}.png",
        "data:image/png;base64,AAAA",
        "http://ada:secret@127.0.0.1:{port}/",
        "http://:secret@127.0.0.1:{port}/",
        "http://two..dots/",
        "http://" + "a" * 64 + ".test/",
        "http://127.0.0.1\0.test:{port}/",
        pytest.param("http://127.0.0.1:{port}/" + "a" * 9000, id="long"),
    ],
)
@run_in_loop
async def test_an_unusable_url_is_refused(url):
    async with serve(build_handler()) as site, open_fetcher(lookup=lambda host: [ALLOWED]) as outbound:
        assert await get_failure_reason(fetch_url(outbound, url.format(port=site.port))) == "bad_url"
        assert site.requests == []


@run_in_loop
async def test_a_redirect_is_held_to_the_same_url_rules():
    async with serve(build_handler()) as target, open_fetcher() as outbound:
        for start in ("ws://", "http://ada:secret@"):
            async with serve(build_redirect(f"{start}{ALLOWED}:{target.port}/")) as site:
                assert await get_failure_reason(fetch_url(outbound, site.url)) == "bad_url"
        assert target.requests == []


@run_in_loop
async def test_tls_is_verified_against_the_name_in_the_url():
    authority = trustme.CA()
    server_tls, client_tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.issue_cert("right.test").configure_cert(server_tls)
    authority.configure_trust(client_tls)
    async with (
        serve(build_handler(b"sealed"), tls=server_tls) as site,
        open_fetcher(lookup=lambda host: [ALLOWED], tls=client_tls) as trusting,
        open_fetcher(lookup=lambda host: [ALLOWED]) as default,
    ):
        assert (await fetch_url(trusting, f"https://right.test:{site.port}")).body == b"sealed"
        assert await get_failure_reason(fetch_url(trusting, f"https://wrong.test:{site.port}")) == "bad_tls"
        assert await get_failure_reason(fetch_url(default, f"https://right.test:{site.port}")) == "bad_tls"


@run_in_loop
async def test_uses_no_proxy_and_keeps_no_cookie(monkeypatch):
    async with (
        serve(build_handler()) as proxy,
        serve(build_handler(headers={"Set-Cookie": "seen=1"})) as site,
    ):
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        async with open_fetcher(lookup=lambda host: [ALLOWED]) as outbound:
            for _ in range(2):
                await fetch_url(outbound, f"http://site.test:{site.port}")
        assert proxy.requests == []
        assert [request.headers.get("Cookie") for request in site.requests] == [None, None]


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ("/a%2Fb?sig=x%2Fy%3d%7e+z&u=http%3A%2F%2Fa", "/a%2Fb?sig=x%2Fy%3d%7e+z&u=http%3A%2F%2Fa"),
        ("/ü ö.png#top", "/%C3%BC%20%C3%B6.png"),
        ("?v=2", "/?v=2"),
    ],
)
@run_in_loop
async def test_escapes_are_sent_as_they_were_signed(given, sent):
    async with (
        serve(build_handler()) as site,
        serve(build_redirect(site.url + given)) as hop,
        open_fetcher() as outbound,
    ):
        await fetch_url(outbound, site.url + given)
        await fetch_url(outbound, hop.url)
        assert [request.raw_path for request in site.requests] == [sent, sent]


@pytest.mark.parametrize(
    "handler",
    [
        pytest.param(build_handler(b"x" * 1000), id="plain"),
        pytest.param(build_handler(gzip.compress(b"x" * 1000), headers=GZIP), id="gzip"),
        pytest.param(
            build_handler(b"x" * 1000, headers={"Content-Encoding": "UTF-8"}), id="charset as encoding"
        ),
        pytest.param(
            build_handler(b"x" * 1000, headers={"Content-Security-Policy": "a" * 20_000}), id="long header"
        ),
    ],
)
@run_in_loop
async def test_a_body_of_exactly_the_limit_is_read(handler):
    async with serve(handler) as site, open_fetcher() as outbound:
        assert (await fetch_url(outbound, site.url)).body == b"x" * 1000


@pytest.mark.parametrize(
    ("handler", "reason"),
    [
        pytest.param(build_handler(b"x" * 1001), "too_large", id="declared"),
        pytest.param(build_stream_handler(b"x" * 300, 0), "too_large", id="endless"),
        pytest.param(build_handler(gzip.compress(bytes(900_000)), headers=GZIP), "too_large", id="bomb"),
        pytest.param(build_handler(gzip.compress(b"half")[:-9], headers=GZIP), "bad_response", id="cut gzip"),
        pytest.param(
            build_handler(gzip.compress(b"")[:10] + EMPTY_BLOCK * 900, headers=GZIP),
            "bad_response",
            id="padded",
        ),
        pytest.param(build_handler(b"plain", headers=GZIP), "bad_response", id="false gzip"),
        pytest.param(
            build_handler(b"packed", headers={"Content-Encoding": "br"}), "bad_response", id="unasked"
        ),
    ],
)
@run_in_loop
async def test_an_unusable_body_is_refused(handler, reason):
    async with serve(handler) as site, open_fetcher() as outbound:
        assert await get_failure_reason(fetch_url(outbound, site.url)) == reason


@pytest.mark.parametrize(
    ("raw", "reason"),
    [
        (b"", "unreachable"),
        (b"220 mail ready\r\n\r\n", "bad_response"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf", "bad_response"),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n", "bad_response"),
        (b"HTTP/1.1 302 Found\r\nLocation: http://\xff\xfe/\r\nContent-Length: 0\r\n\r\n", "bad_url"),
    ],
)
@run_in_loop
async def test_a_broken_server_gives_a_reason(raw, reason):
    async def send_response(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(raw)
        writer.close()

    async with (
        await asyncio.start_server(send_response, ALLOWED) as server,
        open_fetcher(lookup=lambda host: [ALLOWED]) as outbound,
    ):
        port = server.sockets[0].getsockname()[1]
        assert await get_failure_reason(fetch_url(outbound, f"http://{ALLOWED}:{port}")) == reason


@run_in_loop
async def test_an_unreachable_host_is_not_named_in_the_traceback():
    def fail_resolution(host):
        raise socket.gaierror(socket.EAI_NONAME, "unknown")

    with socket.socket() as not_listening:
        not_listening.bind((ALLOWED, 0))
        port = not_listening.getsockname()[1]
        async with open_fetcher(lookup=fail_resolution) as outbound:
            for host, reason in ((ALLOWED, "unreachable"), ("gone.test", "no_such_host")):
                with pytest.raises(FetchError, match=reason) as raised:
                    await fetch_url(outbound, f"http://{host}:{port}/")
                assert host not in "".join(traceback.format_exception(raised.value))


@run_in_loop
async def test_a_dripping_body_meets_the_deadline():
    async with serve(build_stream_handler(b"x", 0.02)) as site, open_fetcher() as outbound:
        assert await get_failure_reason(fetch_url(outbound, site.url, timeout_s=0.1)) == "timeout"


@run_in_loop
async def test_waiting_for_a_turn_does_not_count_against_the_deadline():
    async with (
        serve(build_stream_handler(b"x", 0.1)) as slow,
        serve(build_handler(b"ok")) as site,
        open_fetcher(concurrency=1) as outbound,
    ):
        holder = asyncio.create_task(get_failure_reason(fetch_url(outbound, slow.url, timeout_s=1.2)))
        await asyncio.sleep(0)
        assert (await fetch_url(outbound, site.url, timeout_s=1)).body == b"ok"
        assert holder.done()


@run_in_loop
async def test_a_hundred_fetches_are_in_flight_together():
    barrier = asyncio.Barrier(100)

    async def gather_all(request):
        await barrier.wait()
        return web.Response(text=request.path)

    async with serve(gather_all) as site, open_fetcher() as outbound:
        fetched = await asyncio.gather(*(fetch_url(outbound, f"{site.url}/{n}") for n in range(200)))
        assert [each.body for each in fetched] == [b"/%d" % n for n in range(200)]


@run_in_loop
async def test_a_post_is_sent_once_and_follows_no_redirect():
    async with serve(build_redirect("/elsewhere", 307)) as site, open_fetcher() as outbound:
        assert (await outbound.post(site.url, b"{}", {"webhook-id": "7"}, timeout_s=30)).status == 307
        [request] = site.requests
        assert (request.method, request.headers["webhook-id"], await request.read()) == ("POST", "7", b"{}")


@run_in_loop
async def test_a_post_does_not_wait_for_the_body():
    async with serve(build_stream_handler(b"x", 0.01)) as site, open_fetcher() as outbound:
        assert (await outbound.post(site.url, b"{}", {}, timeout_s=30)).status == 200


@run_in_loop
async def test_proxy_url_receives_only_requests_for_permitted_hosts():
    addresses = {"public.test": [ALLOWED], "mixed.test": [ALLOWED, BLOCKED], BLOCKED: [BLOCKED]}

    def resolve_host(host):
        if host not in addresses:
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return addresses[host]

    async with (
        serve(build_handler(b"proxied"), BLOCKED) as proxy,
        open_fetcher(proxy_url=f"http://user:secret@{BLOCKED}:{proxy.port}", lookup=resolve_host) as outbound,
    ):
        assert (await fetch_url(outbound, "http://public.test/a")).body == b"proxied"
        assert await get_failure_reason(fetch_url(outbound, "http://mixed.test/")) == "blocked_address"
        assert (
            await get_failure_reason(fetch_url(outbound, f"http://{BLOCKED}:{proxy.port}/"))
            == "blocked_address"
        )
        assert await get_failure_reason(fetch_url(outbound, "http://intranet.test/")) == "no_such_host"
        [request] = proxy.requests
        assert (request.host, request.headers["Proxy-Authorization"]) == (
            "public.test",
            "Basic dXNlcjpzZWNyZXQ=",
        )


@pytest.mark.parametrize("host", [BLOCKED, "0x7f000002", "2130706434", "[::ffff:127.0.0.2]"])
def test_check_destination_refuses_a_blocked_address(host):
    with pytest.raises(FetchError, match="blocked_address"):
        check_destination(f"http://{host}/", [ip_network(ALLOWED)])


@pytest.mark.parametrize("host", [ALLOWED, "unresolved.test"])
def test_check_destination_accepts_an_allowed_or_unresolved_host(host):
    assert check_destination(f"http://{host}/", [ip_network(ALLOWED)]) is None
