"""Processes every sandbox request: key check, fault, rate limit, the fake's handler, the log, then the
response.
"""

import asyncio
import math
import random
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from aiohttp import web
from pydantic_core import to_json

from providers.sandbox.accounts import Account, Accounts, VendorAccount, acquire_slots, hash_api_key
from providers.sandbox.dataset.entities import Company, Person
from providers.sandbox.options import KEY_PREFIX, Fault, FaultKind, Service
from providers.sandbox.records import Charge, Request

Refusal = Literal["bad_key", "no_credits", "throttled", "error_500", "error_503"]

REQUEST_BODY = web.RequestKey("body", bytes)
"""For a vendor whose API key is in the body."""

_HTML = b"<!DOCTYPE html><html><head><title>Please wait</title></head><body><h1>Gateway</h1></body></html>"
_HUGE_CHUNK = b" " * 65_536
_HUGE_CHUNKS = 1024
_HANG_S = 3600
_RESULT_KEY = re.compile(
    rb'"(business_id|url|content|domain|fullName|contact_info|email|address|organization)":'
)
"""At least one key that each vendor's result depends on."""
_REFUSALS: dict[FaultKind | None, Refusal] = {
    "bad_key": "bad_key",
    "error_500": "error_500",
    "error_503": "error_503",
}


class FakeResponse(NamedTuple):
    status: int
    body: bytes
    headers: Mapping[str, str] | None = None
    content_type: str = "application/json"


def build_json_response(
    body: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> FakeResponse:
    return FakeResponse(status, to_json(body), headers)


class RefusalError(Exception):
    """Ends a call with one of the refusals that every vendor has, in that vendor's format."""

    def __init__(self, refusal: Refusal) -> None:
        self.refusal = refusal


class LoggedLookup(NamedTuple):
    text: str
    entity: str | None


@dataclass(slots=True)
class FakeCall:
    request: web.Request
    body: bytes
    endpoint: str
    account: Account
    vendor_account: VendorAccount
    fault: FaultKind | None
    sandbox_url: str
    at: float
    number: int
    """Its index in the vendor's log. Vendors with several forms of one response rotate them by it."""
    slots: int = 0
    retry_after_s: int = 0
    throttled: bool = False
    lookups: list[str] = field(default_factory=list)
    entities: list[str] = field(default_factory=list)

    def take_slots(self, slots: int = 1) -> None:
        self.slots = slots
        if self.vendor_account.windows and (
            wait_s := acquire_slots(self.vendor_account.windows, slots, self.at)
        ):
            self.retry_after_s = math.ceil(wait_s)
            raise RefusalError("throttled")

    def can_pay(self, micros: int) -> bool:
        return self.fault != "no_credits" and self.vendor_account.can_pay(micros)

    def require_credit(self, micros: int) -> None:
        if not self.can_pay(micros):
            raise RefusalError("no_credits")

    def log_lookup(self, text: str, about: Company | Person | None) -> LoggedLookup:
        """Log one lookup of this request."""
        lookup = LoggedLookup(text, about.key if about else None)
        self.lookups.append(text)
        if lookup.entity:
            self.entities.append(lookup.entity)
        return lookup

    def charge(self, lookup: LoggedLookup, micros: int) -> None:
        self.vendor_account.spent_micros += micros
        self.vendor_account.charges.append(
            Charge(self.vendor_account.service, self.endpoint, self.at, *lookup, micros)
        )

    def build_log_entry(self, status: int) -> Request:
        outcome = (status, self.slots, self.throttled, self.fault)
        return Request(
            self.vendor_account.service, self.endpoint, self.at, *outcome, self.lookups, self.entities
        )

    def get_vendor_state[T](self, kind: type[T]) -> T:
        """What a vendor keeps for this account between calls, such as its jobs."""
        memories = self.account.vendor_states
        memory: T = memories[kind] if kind in memories else memories.setdefault(kind, kind())
        return memory

    def build_image_url(self, entity: Company | Person) -> str:
        kind = "logo" if isinstance(entity, Company) else "avatar"
        return f"{self.sandbox_url}/media/{self.account.token}/{kind}/{entity.index}-{entity.picture}.png"


class FakeEndpoint(NamedTuple):
    name: str
    method: str
    path: str
    handler: Callable[[FakeCall], Awaitable[FakeResponse]]
    paid: bool = False


class FakeVendor(NamedTuple):
    """One vendor's wire format."""

    service: Service
    endpoints: tuple[FakeEndpoint, ...]
    read_key: Callable[[web.Request], str | None] | None
    """`None` for the image host, whose URLs name the account."""
    refuse_key: Callable[[web.Request], FakeResponse]
    refuse: Callable[[FakeCall, Refusal], FakeResponse]


def get_bearer_token(request: web.Request) -> str | None:
    scheme, _, key = request.headers.get("Authorization", "").partition(" ")
    return key if scheme.lower() == "bearer" else None


def get_account_token(key: str | None) -> str | None:
    return hash_api_key(key) if key and key.startswith(KEY_PREFIX) else None


def build_route(accounts: Accounts, vendor: FakeVendor, endpoint: FakeEndpoint) -> web.RouteDef:
    async def handle_request(request: web.Request) -> web.StreamResponse:
        body = request[REQUEST_BODY] = await request.read() if endpoint.method == "POST" else b""
        token = (
            get_account_token(vendor.read_key(request)) if vendor.read_key else request.match_info["account"]
        )
        if token is None:
            return to_web_response(vendor.refuse_key(request))
        account = accounts.get(token)
        vendor_account = account.vendor_accounts[vendor.service]
        fault = vendor_account.draw_fault(endpoint.name, paid=endpoint.paid)
        kind, number = fault.kind if fault else None, len(vendor_account.requests)
        call = FakeCall(
            request, body, endpoint.name, account, vendor_account, kind, accounts.url, time.time(), number
        )
        vendor_account.requests.append(call.build_log_entry(0))
        reply = await _build_response(vendor, endpoint, call, fault)
        vendor_account.requests[number] = call.build_log_entry(reply.status)
        if vendor_account.behaviour.latency_s:
            await asyncio.sleep(vendor_account.behaviour.latency_s)
        await vendor_account.barriers["responses"].wait_until_open(endpoint.name)
        return await _corrupt_response(request, reply, kind) if kind else to_web_response(reply)

    return web.route(endpoint.method, endpoint.path, handle_request)


def to_web_response(reply: FakeResponse) -> web.Response:
    return web.Response(
        status=reply.status, body=reply.body, headers=reply.headers, content_type=reply.content_type
    )


async def _build_response(
    vendor: FakeVendor, endpoint: FakeEndpoint, call: FakeCall, fault: Fault | None
) -> FakeResponse:
    if call.fault == "html_error":
        return FakeResponse(502, _HTML, content_type="text/html")
    if fault and fault.kind == "throttled":
        call.retry_after_s = fault.retry_after_s
        refusal: Refusal | None = "throttled"
    else:
        refusal = _REFUSALS.get(call.fault)
    if refusal is None:
        try:
            return await endpoint.handler(call)
        except RefusalError as refused:
            refusal = refused.refusal
    call.throttled = refusal == "throttled"
    return vendor.refuse(call, refusal)


async def _corrupt_response(request: web.Request, reply: FakeResponse, kind: FaultKind) -> web.StreamResponse:
    """Corrupt or drop a response after the vendor has processed and charged the request."""
    match kind:
        case "html_200":
            reply = FakeResponse(200, _HTML, content_type="text/html")
        case "malformed_200":
            reply = reply._replace(body=reply.body[: len(reply.body) // 2])
        case "renamed_keys":
            reply = reply._replace(body=_RESULT_KEY.sub(rb'"\1_v2":', reply.body))
        case "huge":
            return await _pad_response(request, reply)
        case "hang" | "reset":
            # The server cancels this handler when the client disconnects.
            await asyncio.sleep(_HANG_S if kind == "hang" else 0)
            if request.transport:
                request.transport.abort()
    return to_web_response(reply)


async def _pad_response(request: web.Request, reply: FakeResponse) -> web.StreamResponse:
    """Send a valid response, then 64 MiB of spaces, without a Content-Length header."""
    response = web.StreamResponse(status=reply.status, headers=reply.headers)
    response.content_type = reply.content_type
    try:
        await response.prepare(request)
        await response.write(reply.body)
        for _ in range(_HUGE_CHUNKS):
            await response.write(_HUGE_CHUNK)
    except ConnectionError:
        pass  # The client closed the connection at its size limit.
    return response


def generate_id() -> str:
    return f"{random.getrandbits(128):032x}"
