"""What `send` makes of real sockets: only a request that never had a connection is free."""

import asyncio
import gzip
import logging
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, closing
from decimal import Decimal
from email.utils import formatdate

import httpx
import pytest

from config import Settings, VendorSettings
from providers import http as vendor_http
from providers.base import Reply
from providers.failures import failure_of, submit_failure_of
from providers.http import MAX_REPLY_BYTES, Response, send
from providers.mock_server import Sample, serve_samples
from providers.vendor_client import SENT_EVENTS, VendorClient
from tasks.runtime import Runtime
from tests.support import sites
from tests.support.network import create_trusted_server_context

NEVER_CONNECTED = Reply(failure="unavailable", detail="no_connection")
LOST = Reply(failure="unknown", detail="connection_lost")
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}"
GET_AND_POST = pytest.mark.parametrize("body", [None, {"a": 1}], ids=["GET", "POST"])


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(vendor_http, "RETRY_PAUSE_S", 0.001)


def settings(url, timeout_s=30):
    return VendorSettings.model_construct(base_url=url, timeout_s=timeout_s)


async def send_to(url, timeout_s=30, **options):
    async with VendorClient() as http:
        return await send(http, settings(url, timeout_s), "/", headers={}, **options)


def send_scripted(*script, **options):
    async def run_scenario():
        async with serve_samples(*script) as vendor:
            return await send_to(vendor.url, **options), vendor.requests

    return asyncio.run(run_scenario())


@asynccontextmanager
async def start_raw_server(handle_connection):
    async def handle(reader, writer):
        try:
            await handle_connection(reader, writer)
        finally:
            writer.close()

    async with await asyncio.start_server(handle, "127.0.0.1", 0) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"


@GET_AND_POST
def test_a_refused_connection_is_free_and_tried_again(body, monkeypatch):
    attempts, send_once = [], vendor_http._send_once

    async def counted(*args):
        attempts.append(args)
        return await send_once(*args)

    monkeypatch.setattr(vendor_http, "_send_once", counted)
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        assert asyncio.run(send_to(url, body=body)) == NEVER_CONNECTED
    assert len(attempts) == 3


def test_a_connect_timeout_is_free(monkeypatch):
    monkeypatch.setattr(vendor_http, "CONNECT_TIMEOUT_S", 0.05)

    async def stall_handshake(reader, writer):
        await reader.read()

    async def run_scenario():
        async with start_raw_server(stall_handshake) as url:
            return await send_to(url.replace("http:", "https:"))

    assert asyncio.run(run_scenario()) == NEVER_CONNECTED


@GET_AND_POST
def test_a_reset_after_sending_is_unknown_and_not_resent(body):
    result, requests = send_scripted(Sample(fault="reset"), Sample({}), body=body)
    assert (result, len(requests)) == (LOST, 1)


@GET_AND_POST
def test_a_kept_connection_that_drops_the_next_request_is_unknown_and_not_resent(body):
    async def run_scenario():
        async with (
            serve_samples(Sample({}), Sample(fault="reset"), Sample({})) as vendor,
            VendorClient() as http,
        ):
            await send(http, settings(vendor.url), "/", headers={}, body=body)
            return await send(http, settings(vendor.url), "/", headers={}, body=body), len(vendor.requests)

    assert asyncio.run(run_scenario()) == (LOST, 2)


@pytest.fixture
def tls(monkeypatch, tmp_path):
    return create_trusted_server_context(monkeypatch, tmp_path)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_connection_closed_while_the_loop_was_idle_is_not_used(scheme, tls):
    """A worker's loop is stopped between tasks, so it has not seen the server close the connection."""

    def send_response(listener):
        connection, _ = listener.accept()
        if scheme == "https":
            connection = tls.wrap_socket(connection, server_side=True)
        connection.recv(65536)
        connection.sendall(OK)
        return connection

    async def send_request(url):
        return await send(runtime.http, settings(url), "/", headers={})

    with ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(1))
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        listener.settimeout(10)
        unused = Settings(database_url="postgresql://127.0.0.1:1/unused", redis_url="redis://127.0.0.1:1")
        runtime = stack.enter_context(closing(Runtime(unused)))
        for _ in range(2):
            served = pool.submit(send_response, listener)
            result = runtime.run_coroutine(send_request(f"{scheme}://127.0.0.1:{listener.getsockname()[1]}"))
            assert isinstance(result, Response)
            served.result().close()


def test_a_connection_is_reused_by_the_next_task():
    client_ports = []

    async def answer_requests(reader, writer):
        while await reader.read(65536):
            client_ports.append(writer.get_extra_info("peername")[1])
            writer.write(OK)

    async def send_request(url):
        return await send(runtime.http, settings(url), "/", headers={})

    unused = Settings(database_url="postgresql://127.0.0.1:1/unused", redis_url="redis://127.0.0.1:1")
    with closing(Runtime(unused)) as runtime:
        server = runtime.run_coroutine(asyncio.start_server(answer_requests, "127.0.0.1", 0))
        for _ in range(2):
            runtime.run_coroutine(send_request(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"))
        server.close()
    assert client_ports == [client_ports[0]] * 2


@pytest.mark.parametrize(
    "sent",
    [
        b"this is not HTTP\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Length: 900\r\n\r\n{",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
        b"HTTP/1.1 200 OK\r\nX: " + b"x" * 70_000 + b"\r\n\r\n",
        b"HTTP/1.1 200 \xff\xfe\r\nContent-Length: 9\r\n\r\n",
    ],
    ids=["junk", "cut_short", "bad_chunk", "huge_header", "bad_reason"],
)
def test_broken_http_is_unknown(sent):
    async def handle_connection(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(sent)

    async def run_scenario():
        async with start_raw_server(handle_connection) as url:
            return await send_to(url)

    assert asyncio.run(run_scenario()) == LOST


def test_the_deadline_covers_a_reply_that_trickles():
    async def send_slowly(reader, writer):
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n")
        while not writer.is_closing():
            writer.write(b" ")
            await asyncio.sleep(0.02)

    async def run_scenario():
        async with start_raw_server(send_slowly) as url:
            return await send_to(url, timeout_s=1)

    assert asyncio.run(run_scenario()) == Reply(failure="unknown", detail="timeout")


def test_only_a_status_documented_as_unbilled_is_repeated():
    assert len(send_scripted(Sample(status=503))[1]) == 1
    result, requests = send_scripted(Sample(status=503), unbilled_statuses=(503,))
    assert (result.status, len(requests)) == (503, 3)


def test_a_cancelled_request_is_not_sent_and_holds_up_no_other():
    async def run_scenario():
        async with serve_samples(Sample({})) as vendor, VendorClient() as http:
            first, second = (
                asyncio.create_task(send(http, settings(vendor.url), "/", headers={})) for _ in range(2)
            )
            await asyncio.sleep(0)
            first.cancel()
            return (await asyncio.wait_for(second, 10)).status, len(vendor.requests)

    assert asyncio.run(run_scenario()) == (200, 1)


def test_sent_events_are_set_only_once_a_request_has_a_connection():
    async def run_scenario():
        sent = asyncio.Event()
        SENT_EVENTS.set((sent,))
        async with serve_samples(Sample({})) as vendor:
            assert await send_to(vendor.url.replace("http:", "https:")) == NEVER_CONNECTED
            assert not sent.is_set()
            await send_to(vendor.url)
            assert sent.is_set()

    asyncio.run(run_scenario())


@pytest.mark.parametrize(
    ("scheme", "no_proxy", "is_proxied"),
    [
        ("https", "", True),
        ("https", "other.test,127.0.0.1", False),
        ("https", "*", False),
        ("http", "", False),
    ],
)
def test_https_proxy_applies_to_https_urls_outside_no_proxy(scheme, no_proxy, is_proxied, tls, monkeypatch):
    proxy_requests = []

    async def handle_tunnel(reader, writer):
        proxy_requests.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        await writer.start_tls(tls)
        await reader.readuntil(b"\r\n\r\n")
        writer.write(OK)

    async def run_scenario():
        async with (
            start_raw_server(handle_tunnel) as proxy_url,
            sites.serve(sites.build_handler(b"{}"), tls=tls if scheme == "https" else None) as vendor,
        ):
            for name in ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"):
                monkeypatch.setenv(name, proxy_url.replace("//", "//user:secret@"))
            monkeypatch.setenv("NO_PROXY", no_proxy)
            assert (await send_to(f"{scheme}://127.0.0.1:{vendor.port}")).body == {}
            return len(vendor.requests)

    assert (asyncio.run(run_scenario()), len(proxy_requests)) == ((0, 1) if is_proxied else (1, 0))
    assert all(b"CONNECT 127.0.0.1:" in each and b"Basic dXNlcjpzZWNyZXQ=" in each for each in proxy_requests)


@pytest.mark.parametrize(
    "proxy_reply", [b"", b"HTTP/1.1 407 Denied\r\nContent-Length: 0\r\n\r\n", b"junk\r\n\r\n"]
)
def test_a_proxy_that_opens_no_tunnel_is_free(proxy_reply, monkeypatch):
    async def refuse_tunnel(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(proxy_reply)

    async def run_scenario():
        async with start_raw_server(refuse_tunnel) as proxy_url:
            monkeypatch.setenv("HTTPS_PROXY", proxy_url)
            return await send_to(proxy_url.replace("http:", "https:"))

    assert asyncio.run(run_scenario()) == NEVER_CONNECTED


def test_a_request_whose_time_ran_out_before_it_left_is_free():
    assert send_scripted(Sample({}), timeout_s=0) == (NEVER_CONNECTED, [])


@pytest.mark.parametrize(
    "part",
    [
        {"headers": {"x-api-key": "clé"}},
        {"headers": {"x-api-key": "a\r\nX-Other: b"}},
        {"path": "/a\nb"},
        {"params": {"name": "\ud800"}},
        {"body": {"name": "\ud800"}},
    ],
)
def test_text_that_cannot_be_sent_as_it_is_is_refused_unsent(part):
    async def run_scenario():
        async with serve_samples(Sample({})) as vendor, VendorClient() as http:
            request = {"path": "/", "headers": {}} | part
            return await send(http, settings(vendor.url), **request), vendor.requests

    result, requests = asyncio.run(run_scenario())
    assert (result.failure, result.this_question_only, requests) == ("unavailable", True, [])


def test_the_client_serves_an_adapter_whose_vendor_speaks_no_json():
    async def run_scenario():
        sample = Sample(gzip.compress(b"a,b"), headers={"Content-Encoding": "gzip"})
        async with serve_samples(sample) as vendor, VendorClient() as http:
            return (await http.get(vendor.url)).text

    assert asyncio.run(run_scenario()) == "a,b"


def test_a_redirect_is_not_followed():
    result, requests = send_scripted(Sample(status=307, headers={"Location": "/elsewhere"}))
    assert (failure_of(result).failure, len(requests)) == ("unavailable", 1)


def test_gzip_is_read():
    result, _ = send_scripted(Sample(gzip.compress(b'{"a": 1}'), headers={"Content-Encoding": "gzip"}))
    assert result.body == {"a": 1}


@pytest.mark.parametrize("kind", ["large", "large_once_inflated", "corrupt", "deep", "list", "not_utf8"])
def test_a_body_that_cannot_be_read_is_unknown(kind):
    large, zipped = b"{}" + b" " * MAX_REPLY_BYTES, {"Content-Encoding": "gzip"}
    samples = {
        "large": lambda: Sample(large),
        "large_once_inflated": lambda: Sample(gzip.compress(large, 1), headers=zipped),
        "corrupt": lambda: Sample(b"{}", headers=zipped),
        "deep": lambda: Sample(b"[" * 100_000),
        "list": lambda: Sample([]),
        "not_utf8": lambda: Sample(b'{"a": "\xff"}'),
    }
    result, _ = send_scripted(samples[kind]())
    assert result.body is None
    assert failure_of(result).failure == "unknown"


def test_the_client_names_itself_and_logs_no_url(caplog):
    caplog.set_level(logging.INFO)
    _, (request,) = send_scripted(Sample({}), params={"email": "odile"})
    assert request.headers["user-agent"].startswith("enrich-fleet/")
    assert not [record for record in caplog.records if record.name.startswith("httpx")]


def build_response(status, body=None, **headers):
    return Response(status, httpx.Headers({k.replace("_", "-"): v for k, v in headers.items()}), body)


@pytest.mark.parametrize(
    ("status", "direct", "submit"),
    [
        (202, "unknown", "unknown"),
        (400, "unavailable", "unavailable"),
        (401, "unauthorized", "unauthorized"),
        (402, "out_of_credits", "out_of_credits"),
        (403, "unauthorized", "unauthorized"),
        (404, "unavailable", "unavailable"),
        (422, "unavailable", "unavailable"),
        (429, "throttled", "throttled"),
        (500, "unavailable", "unknown"),
        (502, "unavailable", "unknown"),
        (503, "unavailable", "unknown"),
        (504, "unknown", "unknown"),
        (524, "unknown", "unknown"),
    ],
)
def test_statuses(status, direct, submit):
    reply = failure_of(build_response(status, {}))
    assert (reply.failure, reply.cost, reply.this_question_only) == (direct, 0, status in (400, 422))
    assert submit_failure_of(build_response(status, {})).failure == submit


def test_a_gateways_403_page_does_not_blame_the_key():
    assert failure_of(build_response(403)).failure == "unavailable"


@pytest.mark.parametrize(
    ("header", "wait_s"),
    [
        ("7", 7),
        ("0.5", 0.5),
        ("999999", 3600),
        (formatdate(0, usegmt=True), 0),
        ("Fri, 01 Jan 2900 00:00:00 GMT", 3600),
        ("Fri, 01 Jan 99999 00:00:00 GMT", 5),
        ("-1", 5),
        ("nan", 5),
        ("soon", 5),
    ],
)
def test_retry_after(header, wait_s):
    assert failure_of(build_response(429, retry_after=header)).retry_after_s == wait_s


@pytest.mark.parametrize(
    ("path", "params", "target"),
    [
        ("/find?v=1", {"email": "a+b&c@é.example"}, "/find?email=a%2Bb%26c%40%C3%A9.example"),
        (
            "/find",
            {"strict": True, "country": None, "km": Decimal("1.5")},
            "/find?strict=true&country=&km=1.5",
        ),
        ("/a%40b/%2e%2e/é?u=https%3A%2F%2Fx", None, "/a%40b/%2e%2e/%C3%A9?u=https%3A%2F%2Fx"),
    ],
)
def test_a_url_is_escaped_once_and_a_query_replaces_the_one_in_the_path(path, params, target):
    async def run_scenario():
        lines = []

        async def handle_connection(reader, writer):
            lines.append((await reader.readuntil(b"\r\n\r\n")).splitlines()[0].decode())
            writer.write(OK)

        async with start_raw_server(handle_connection) as url, VendorClient() as http:
            await send(http, settings(url), path, headers={}, params=params)
        return lines

    assert asyncio.run(run_scenario()) == [f"GET {target} HTTP/1.1"]
