"""A client that controls one account of a running sandbox and reads its bill."""

import time
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Literal, Self, TypedDict, Unpack
from uuid import uuid4

import httpx
from pydantic_core import to_json

from providers.sandbox.accounts import hash_api_key
from providers.sandbox.dataset.entities import COMPANY_JSON, PERSON_JSON, Company, Person
from providers.sandbox.dataset.population import Population
from providers.sandbox.options import (
    JOB_VENDORS,
    KEY_PREFIX,
    MODEL_PRICES_USD,
    VENDORS,
    CallbackMode,
    Fault,
    FaultKind,
    Held,
    SandboxOptions,
    Service,
    Vendor,
)
from providers.sandbox.records import Bill, Callback, Charge, Request, Tally

_BASE_PATHS: dict[Vendor, str] = {
    "explorium": "/explorium",
    "exa": "/exa",
    "parallel": "/parallel",
    "hunter": "/hunter/v2",
    "fullenrich": "/fullenrich/api/v2",
    "apollo": "/apollo/api/v1",
    "prospeo": "/prospeo",
    "millionverifier": "/millionverifier/api/v3",
    "zerobounce": "/zerobounce/v2",
}
_SHORT_POLL_S = 0.1


class SandboxError(RuntimeError):
    """The sandbox refused a command, or did not start."""


class BehaviourChanges(TypedDict, total=False):
    latency_s: float
    job_s: float
    rate_limits: Sequence[tuple[int, float]] | Literal["published"]
    credits: float | None
    price_factor: int
    reports_cost: bool
    repeats_free: bool
    callbacks: CallbackMode
    callback_retry_s: float
    faults: Iterable[Fault]


class SandboxControl:
    def __init__(self, url: str, key: str = KEY_PREFIX) -> None:
        self.url = url.rstrip("/")
        self.key = key
        # Plain HTTP on loopback: a proxy must not see it, and loading certificates would be wasted.
        self._http = httpx.Client(trust_env=False, verify=False, timeout=60)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def account(self, key: str | None = None) -> SandboxControl:
        """Another account on the same server; by default a new one."""
        return SandboxControl(self.url, key or f"{KEY_PREFIX}-{uuid4().hex}")

    def base_url(self, vendor: Vendor) -> str:
        return self.url + _BASE_PATHS[vendor]

    def environment(self, *, published_limits: bool = False) -> dict[str, str]:
        """The variables that point the product at this account."""
        variables = {
            "ENRICH_OUTBOUND_ALLOW": "127.0.0.1/32",
            "ENRICH_WEBSITE__BASE_URL": f"{self.url}/website/{hash_api_key(self.key)}",
            "ENRICH_AI__BASE_URL": f"{self.url}/ai/v1",
            "ENRICH_AI__API_KEY": self.key,
            "ENRICH_AI__MODEL": "sandbox-chat",
            "ENRICH_AI__EMBEDDING_MODEL": "sandbox-embedding",
            **{
                f"ENRICH_AI__{name.upper()}_PRICE_USD": str(price) for name, price in MODEL_PRICES_USD.items()
            },
        }
        if not published_limits:
            variables |= {"ENRICH_WEBSITE__RATE_LIMIT": "off", "ENRICH_WEBSITE__TIMEOUT_S": "60"}
        for vendor in VENDORS:
            prefix = f"ENRICH_{vendor.upper()}__"
            variables[f"{vendor.upper()}_API_KEY"] = self.key
            variables[f"{prefix}BASE_URL"] = self.base_url(vendor)
            if not published_limits:
                variables[f"{prefix}RATE_LIMIT"] = "off"
                if vendor in JOB_VENDORS:
                    variables[f"{prefix}POLL_INTERVAL_S"] = str(_SHORT_POLL_S)
        return variables

    @cached_property
    def population(self) -> Population:
        """The server's population, without this account's changes."""
        return Population(SandboxOptions.model_validate(self._send_command("GET", "options")))

    def reset(self) -> None:
        """Forget this account: its bill, logs, jobs, settings, faults, holds and changed facts."""
        self._send_command("POST", "reset")

    def configure(self, vendor: Service, **changes: Unpack[BehaviourChanges]) -> None:
        self._send_command("PATCH", f"vendors/{vendor}", changes)

    def fault(
        self,
        vendor: Service,
        kind: FaultKind,
        *,
        times: int | None = None,
        share: float = 1,
        after: int = 0,
        endpoint: str | None = None,
        retry_after_s: int = 1,
    ) -> None:
        """Inject a fault into every request, the next `times`, or a seeded `share`, after the first `after`
        requests.
        """
        fault = Fault(
            kind=kind, times=times, share=share, after=after, endpoint=endpoint, retry_after_s=retry_after_s
        )
        self._send_command("POST", f"vendors/{vendor}/faults", fault)

    def clear_faults(self, vendor: Service | None = None) -> None:
        self._send_command("DELETE", "faults", vendor=vendor)

    def hold(self, vendor: Service, what: Held = "responses", *, endpoint: str | None = None) -> None:
        self._send_command("POST", f"vendors/{vendor}/hold", {"what": what, "endpoint": endpoint})

    def release(self, vendor: Service | None = None, what: Held | None = None) -> None:
        self._send_command("POST", "release", {"what": what}, vendor=vendor)

    def company(self, index: int) -> Company:
        return COMPANY_JSON.validate_python(self._send_command("GET", f"companies/{index}"))

    def person(self, index: int) -> Person:
        return PERSON_JSON.validate_python(self._send_command("GET", f"people/{index}"))

    def set_company(self, index: int, **facts: Any) -> Company:
        """Change any attributes of `Company`, such as `employees=300` or `known_by={"exa"}`."""
        return COMPANY_JSON.validate_python(self._send_command("PATCH", f"companies/{index}", facts))

    def set_person(self, index: int, **facts: Any) -> Person:
        """Change any attributes of `Person`, such as `title="Chair"` or `opted_out=True`."""
        return PERSON_JSON.validate_python(self._send_command("PATCH", f"people/{index}", facts))

    def bill(self, vendor: Service | None = None) -> Bill:
        return Bill([Charge(**charge) for charge in self._send_command("GET", "charges", vendor=vendor)])

    def requests(self, vendor: Service | None = None, endpoint: str | None = None) -> list[Request]:
        """In order of arrival. Images and home pages are omitted unless `vendor` names them."""
        logged = (Request(**request) for request in self._send_command("GET", "requests", vendor=vendor))
        return [
            one for one in logged if (vendor or one.vendor in VENDORS) and endpoint in (None, one.endpoint)
        ]

    def callbacks(self) -> list[Callback]:
        return [Callback(**callback) for callback in self._send_command("GET", "callbacks")]

    def tally(self, vendor: Service | None = None) -> Tally:
        """Counts for one vendor or for all vendors. Cheap however long the logs are."""
        vendor_counts = self._send_command("GET", "tally", vendor=vendor)
        names: Sequence[Service] = [vendor] if vendor else VENDORS
        return Tally(*(sum(vendor_counts[name][field] for name in names) for field in Tally._fields))

    def wait_for(
        self,
        vendor: Service | None = None,
        *,
        requests: int = 0,
        charges: int = 0,
        callbacks: int = 0,
        held: int = 0,
        timeout_s: float = 30,
    ) -> Tally:
        """Block until every count has reached at least the number given."""
        expected, deadline = Tally(requests, charges, 0, callbacks, held), time.monotonic() + timeout_s
        while True:
            tally = self.tally(vendor)
            if all(actual >= minimum for actual, minimum in zip(tally, expected, strict=True)):
                return tally
            if time.monotonic() > deadline:
                raise TimeoutError(f"{vendor or 'the vendors'}: waited for {expected}, reached {tally}")
            time.sleep(0.01)

    def _send_command(
        self, method: str, path: str, body: object = None, *, vendor: Service | None = None
    ) -> Any:
        response = self._http.request(
            method,
            f"{self.url}/_sandbox/{path}",
            params={"vendor": vendor} if vendor else None,
            content=None if body is None else to_json(body),
            headers={"x-api-key": self.key},
        )
        if response.is_error:
            raise SandboxError(f"{method} {path}: {response.status_code} {response.text}")
        return response.json()
