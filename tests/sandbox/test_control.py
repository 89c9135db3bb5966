"""Accounts, faults, limits, holds and images, and the life of the server's process."""

import io
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
from PIL import Image
from pydantic import ValidationError

from config.vendors import load_vendor_settings
from providers.sandbox.accounts import Window, acquire_slots
from providers.sandbox.control import SandboxControl, SandboxError
from providers.sandbox.server import Behaviour, Fault, SandboxOptions, running_sandbox
from tests.support.vendors import sandbox_wire
from tests.support.vendors.sandbox_wire import Wire

sandbox_server, wire = sandbox_wire.sandbox_server, sandbox_wire.wire
PRICES = {"explorium": 40_000, "exa": 7000, "parallel": 5000, "hunter": 4900, "fullenrich": 58_000}
WIRE_VENDORS = tuple(PRICES)
"""The other vendors have error formats of their own, and are tested through their adapters."""


def logo_url(wire):
    return wire.send_paid_request("hunter").json()["data"]["logo"]


@pytest.mark.parametrize("vendor", WIRE_VENDORS)
def test_a_foreign_key_gets_the_vendors_401(wire, vendor):
    wire.http.headers.update({"api_key": "real", "x-api-key": "real", "Authorization": "Bearer real"})
    response = wire.send_paid_request(vendor)
    label = {
        "explorium": "details",
        "exa": "tag",
        "parallel": "error",
        "hunter": "errors",
        "fullenrich": "code",
    }
    assert (response.status_code, label[vendor] in response.json()) == (401, True)


def test_each_vendor_reads_only_its_own_key_header(wire):
    del wire.http.headers["api_key"], wire.http.headers["x-api-key"]
    assert [wire.send_paid_request(vendor).status_code for vendor in WIRE_VENDORS] == [
        401,
        200,
        401,
        200,
        200,
    ]
    del wire.http.headers["Authorization"]
    assert wire.send_paid_request("exa").json()["tag"] == "X402_PAYMENT_REQUIRED"
    assert wire.send_paid_request("fullenrich").json()["code"] == "error.authorization.not_set"


@pytest.mark.parametrize("vendor", WIRE_VENDORS)
def test_a_refusal_is_free(wire, vendor):
    statuses = {"bad_key": 401, "error_500": 500, "error_503": 503, "html_error": 502}
    for kind in statuses:
        wire.control.fault(vendor, kind, times=1)
    assert [wire.send_paid_request(vendor).status_code for _ in statuses] == list(statuses.values())
    assert wire.send_paid_request(vendor).is_success
    assert wire.control.bill().by_vendor == {vendor: PRICES[vendor]}
    assert [request.fault for request in wire.control.requests()] == [*statuses, None]


@pytest.mark.parametrize("vendor", WIRE_VENDORS)
@pytest.mark.parametrize("kind", ["html_200", "malformed_200", "reset", "hang"])
def test_a_lost_reply_is_charged(wire, vendor, kind):
    wire.control.fault(vendor, kind)
    if kind == "hang":
        wire.http.timeout = httpx.Timeout(30, read=0.05)
    errors = {"reset": (httpx.ReadError, httpx.RemoteProtocolError), "hang": httpx.ReadTimeout}
    with pytest.raises(errors.get(kind, ValueError)):
        wire.send_paid_request(vendor).raise_for_status().json()
    assert wire.control.wait_for(charges=1).micros == PRICES[vendor]


def test_a_huge_reply_does_not_announce_its_size(wire):
    wire.control.fault("hunter", "huge")
    with wire.http.stream("GET", f"/hunter/v2/companies/find?domain={wire.company.domain}") as response:
        assert "content-length" not in response.headers
        assert sum(map(len, response.iter_raw())) > 64 * 2**20


@pytest.mark.parametrize("vendor", WIRE_VENDORS)
@pytest.mark.parametrize("path", ["", "?timeout=x&domain=%00&email=%ff@"])
def test_garbage_is_a_client_error(wire, vendor, path):
    url = wire.send_paid_request(vendor).request.url.copy_with(query=None)
    for body in (b"", b"[]", b"\xff", b'{"query": "\\ud800"}', b"[" * 5000):
        response = wire.http.request("GET" if vendor == "hunter" else "POST", f"{url}{path}", content=body)
        assert response.is_client_error


def test_a_fault_can_wait_its_turn_on_one_endpoint(wire):
    wire.control.fault("explorium", "error_500", endpoint="bulk_enrich", after=1, times=1)
    assert wire.send_paid_request("explorium").is_success
    assert [wire.enrich(wire.company.uid).status_code for _ in range(3)] == [200, 500, 200]


def test_a_share_of_faults_is_the_same_after_a_reset(wire):
    def round_of_faults():
        wire.control.reset()
        wire.control.fault("hunter", "error_503", share=0.3)
        return [wire.send_paid_request("hunter").status_code for _ in range(50)]

    first = round_of_faults()
    assert first == round_of_faults()
    assert 5 < first.count(503) < 25
    wire.control.clear_faults()
    assert all(wire.send_paid_request("hunter").is_success for _ in range(10))


@pytest.mark.parametrize(
    ("vendor", "credits", "statuses"),
    [("explorium", 1, {403}), ("exa", 1, {402}), ("parallel", 1, {402}), ("hunter", 0.2, {402, 429})],
)
def test_credits_run_out_and_can_be_topped_up(wire, vendor, credits, statuses):
    wire.control.configure(vendor, credits=credits)
    assert wire.send_paid_request(vendor).is_success
    assert {wire.send_paid_request(vendor).status_code for _ in range(2)} == statuses
    assert wire.control.bill().micros == PRICES[vendor]
    wire.control.configure(vendor, credits=credits)
    assert wire.send_paid_request(vendor).is_success


def test_balances_follow_the_bill(wire):
    for vendor in ("explorium", "hunter"):
        wire.control.configure(vendor, credits=10)
        wire.send_paid_request(vendor)
    assert wire.http.get("/explorium/v1/credits").json()["remaining_credits"] == 9
    credits = wire.http.get("/hunter/v2/account").json()["data"]["requests"]["credits"]
    assert credits == {"used": 0.2, "available": 10, "remaining": 9.8}


@pytest.mark.parametrize("vendor", WIRE_VENDORS)
def test_a_rate_limit_gives_the_vendors_throttle_reply(wire, vendor):
    wire.control.configure(vendor, rate_limits=[(1, 86_400)])
    assert wire.send_paid_request(vendor).is_success
    assert {wire.send_paid_request(vendor).status_code for _ in range(2)} == (
        {403, 429} if vendor == "hunter" else {429}
    )
    assert [request.throttled for request in wire.control.requests()] == [False, True, True]
    assert wire.control.bill().micros == PRICES[vendor]


def test_exploriums_limit_counts_items(wire):
    wire.control.configure("explorium", rate_limits="published")
    replies = [wire.match(*[{"name": "Nobody"}] * 50) for _ in range(5)]
    assert [reply.headers["X-RateLimit-Remaining"] for reply in replies] == ["150", "100", "50", "0", "0"]
    assert replies[-1].headers["Retry-After"] == str(replies[-1].json()["retry_after"])


def test_a_window_slides_or_follows_the_calendar():
    sliding, calendar = [Window(2, 60, calendar=False)], [Window(2, 60, calendar=True)]
    assert [acquire_slots(sliding, 1, at) for at in (50, 55, 59, 61, 110)] == [0, 0, 51, 49, 0]
    assert [acquire_slots(calendar, 1, at) for at in (50, 55, 59, 61)] == [0, 0, 1, 0]


def test_a_held_response_is_already_charged(wire):
    wire.control.hold("exa")
    with ThreadPoolExecutor() as pool:
        pending = pool.submit(wire.send_paid_request, "exa")
        try:
            assert wire.control.wait_for("exa", held=1).micros == 7000
            assert not pending.done()
        finally:
            wire.control.release("exa")
        assert pending.result().is_success


def test_accounts_share_nothing_and_a_reset_forgets_everything(wire):
    wire.send_paid_request("exa")
    wire.control.fault("hunter", "bad_key")
    wire.control.set_company(wire.company.index, name="Changed")
    with wire.control.account() as other:
        assert (other.tally().requests, other.company(wire.company.index)) == (0, wire.company)
    wire.control.reset()
    assert wire.control.tally() == (0, 0, 0, 0, 0)
    assert wire.send_paid_request("hunter").json()["data"]["name"] == wire.company.name


def test_a_changed_company_is_found_by_its_new_identity_only(wire):
    company = wire.control.set_company(wire.company.index, name="Oak & Awl", domain="awl.example")
    assert wire.find_company("awl.example").json()["data"]["name"] == "Oak & Awl"
    assert wire.send_paid_request("hunter").status_code == 404
    assert wire.match({"name": "OAK & AWL Ltd"}).json()["matched_businesses"][0]["business_id"] == company.uid


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (lambda control: control.fault("exa", "job_fails"), "cannot have"),
        (lambda control: control.fault("exa", "hang", endpoint="match"), "no endpoint"),
        (lambda control: control.configure("exa", latency=1), "latency"),
        (lambda control: control.hold("exa", "jobs"), "no jobs"),
        (lambda control: control.bill("other"), "no vendor"),
        (lambda control: control.set_company(0, size=1), "cannot set size"),
        (lambda control: control.set_company(0, country="Narnia"), "country"),
        (lambda control: control.set_company(0, gaps=["exa.size"]), "gaps"),
        (lambda control: control.set_person(10**9, title="Chair"), "no person"),
    ],
)
def test_a_command_that_would_do_nothing_is_refused(wire, command, message):
    with pytest.raises(SandboxError, match=message):
        command(wire.control)


def test_waiting_in_vain_says_what_was_reached(wire):
    with pytest.raises(TimeoutError, match="requests=0"):
        wire.control.wait_for("exa", requests=1, timeout_s=0)


def test_logos_are_real_images_that_do_not_reveal_the_key(wire):
    url = logo_url(wire)
    content = wire.http.get(url).content
    assert wire.control.key not in url
    assert Image.open(io.BytesIO(content)).convert("RGB").size == (32, 32)
    wire.control.set_company(wire.company.index, picture=1)
    assert wire.http.get(logo_url(wire)).content != content
    assert (len(wire.control.requests()), len(wire.control.requests("media", "logo"))) == (2, 2)


def test_images_have_faults_of_their_own(wire):
    url = logo_url(wire)
    for kind in ("not_found", "svg", "image_bomb"):
        wire.control.fault("media", kind, times=1)
    assert wire.http.get(url).status_code == 404
    assert wire.http.get(url).text.startswith("<svg")
    with pytest.raises(Image.DecompressionBombError):
        Image.open(io.BytesIO(wire.http.get(url).content))
    wire.control.fault("media", "redirect")
    moved = wire.http.get(url, follow_redirects=True)
    assert (len(moved.history), moved.content[1:4]) == (1, b"PNG")
    wire.control.configure("media", faults=[Fault(kind="redirect_loop")])
    with pytest.raises(httpx.TooManyRedirects):
        wire.http.get(url, follow_redirects=True)


def test_the_environment_is_what_the_settings_read(monkeypatch):
    with SandboxControl("http://127.0.0.1:9", "sandbox-a") as control:
        assert not any(
            "__RATE" in name or "__POLL" in name for name in control.environment(published_limits=True)
        )
        for name, value in control.environment().items():
            monkeypatch.setenv(name, value)
    settings = load_vendor_settings("fullenrich", rate_limit="60/minute")
    assert (settings.api_key.get_secret_value(), settings.rate_limit) == ("sandbox-a", ())
    assert (settings.base_url, settings.poll_interval_s) == ("http://127.0.0.1:9/fullenrich/api/v2", 0.1)


def test_options_apply_to_every_account_and_the_child_ends_with_the_block():
    before = set(psutil.Process().children())
    options = SandboxOptions(vendors={"exa": Behaviour(faults=[Fault(kind="error_503", times=1)])})
    with running_sandbox(options) as control:
        (child,) = set(psutil.Process().children()) - before
        wire = Wire(control, control.population)
        with wire.http:
            for _ in range(2):
                assert [wire.send_paid_request("exa").status_code for _ in range(2)] == [503, 200]
                control.reset()
    assert not child.is_running()
    with pytest.raises(ValidationError, match="cannot have"):
        SandboxOptions(vendors={"exa": Behaviour(faults=[Fault(kind="svg")])})


def test_the_child_ends_when_its_parent_is_killed():
    script = "from providers.sandbox.server import *\nwith running_sandbox():\n print(flush=True)\n input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as parent:
        parent.stdout.readline()
        assert len(psutil.Process(parent.pid).children()) == 1
        parent.kill()
        parent.wait()
        # The child holds this pipe open for as long as it lives.
        assert parent.stderr.read() == b""


def test_serve_announces_itself_and_stops_on_sigterm():
    script = (
        "from providers.sandbox.server import *\n"
        "serve(SandboxOptions(), 0, lambda control: print(control.url, flush=True))"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as server:
        try:
            with SandboxControl(server.stdout.readline().strip()) as control:
                assert control.tally().requests == 0
        finally:
            server.terminate()
    assert server.returncode == os.EX_OK
