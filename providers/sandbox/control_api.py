"""The JSON routes under /_sandbox/, through which a test controls an account and reads its logs."""

from collections.abc import Callable
from typing import Any

from aiohttp import web
from pydantic import TypeAdapter, ValidationError

from providers.sandbox.accounts import Account, Accounts, VendorAccount
from providers.sandbox.gateway import build_json_response, get_account_token, to_web_response
from providers.sandbox.options import JOB_VENDORS, KEY_PREFIX, SERVICES, Fault, Held, Strict, check_endpoint

_HELD_ONLY_AT = {"jobs": JOB_VENDORS, "callbacks": ("fullenrich",)}
_OBJECT = TypeAdapter(dict[str, Any])


class _Hold(Strict):
    what: Held = "responses"
    endpoint: str | None = None


class _Release(Strict):
    what: Held | None = None


class _Command:
    def __init__(self, accounts: Accounts, account: Account, request: web.Request, body: bytes) -> None:
        self._accounts = accounts
        self._account = account
        self._request = request
        self._body = body or b"{}"

    @property
    def _vendor_accounts(self) -> list[VendorAccount]:
        """The vendor named in the path or the query, or else all."""
        name = self._request.match_info.get("vendor") or self._request.query.get("vendor")
        vendor_accounts = [
            vendor_account
            for service, vendor_account in self._account.vendor_accounts.items()
            if name in (None, service)
        ]
        if not vendor_accounts:
            raise LookupError(f"no vendor {name!r}, only {', '.join(SERVICES)}")
        return vendor_accounts

    def get_options(self) -> object:
        return self._accounts.options

    def reset(self) -> None:
        self._accounts.reset(self._account.token)

    def get_counts(self) -> object:
        return {
            vendor_account.service: vendor_account.get_counts()._asdict()
            for vendor_account in self._vendor_accounts
        }

    def get_log(self) -> object:
        name = self._request.match_info["log"]
        records = [
            record for vendor_account in self._vendor_accounts for record in getattr(vendor_account, name)
        ]
        return [record._asdict() for record in sorted(records, key=lambda record: record.at)]

    def configure(self) -> None:
        self._vendor_accounts[0].configure(_OBJECT.validate_json(self._body))

    def add_fault(self) -> None:
        self._vendor_accounts[0].add_fault(Fault.model_validate_json(self._body))

    def clear_faults(self) -> None:
        for vendor_account in self._vendor_accounts:
            vendor_account.configure({"faults": ()})

    def hold(self) -> None:
        hold, vendor_account = _Hold.model_validate_json(self._body), self._vendor_accounts[0]
        check_endpoint(vendor_account.service, hold.endpoint)
        if vendor_account.service not in _HELD_ONLY_AT.get(hold.what, SERVICES):
            raise ValueError(f"{vendor_account.service} has no {hold.what} to hold")
        if hold.endpoint and hold.what != "responses":
            raise ValueError("only responses can be held at one endpoint")
        vendor_account.barriers[hold.what].close(hold.endpoint)

    def release(self) -> None:
        what = _Release.model_validate_json(self._body).what
        for vendor_account in self._vendor_accounts:
            for held, barrier in vendor_account.barriers.items():
                if what in (None, held):
                    barrier.open()

    def access_company(self) -> object:
        view, index = self._account.view, int(self._request.match_info["index"])
        facts = _OBJECT.validate_json(self._body)
        return view.change_company(index, facts) if facts else view.get_company(index)

    def access_person(self) -> object:
        view, index = self._account.view, int(self._request.match_info["index"])
        facts = _OBJECT.validate_json(self._body)
        return view.change_person(index, facts) if facts else view.get_person(index)


_ROUTES: tuple[tuple[str, str, Callable[[_Command], object]], ...] = (
    ("GET", "options", _Command.get_options),
    ("POST", "reset", _Command.reset),
    ("GET", "tally", _Command.get_counts),
    ("GET", "{log:requests|charges|callbacks}", _Command.get_log),
    ("PATCH", "vendors/{vendor}", _Command.configure),
    ("POST", "vendors/{vendor}/faults", _Command.add_fault),
    ("DELETE", "faults", _Command.clear_faults),
    ("POST", "vendors/{vendor}/hold", _Command.hold),
    ("POST", "release", _Command.release),
    ("GET", "companies/{index}", _Command.access_company),
    ("PATCH", "companies/{index}", _Command.access_company),
    ("GET", "people/{index}", _Command.access_person),
    ("PATCH", "people/{index}", _Command.access_person),
)


def build_routes(accounts: Accounts) -> list[web.RouteDef]:
    return [_build_route(accounts, *definition) for definition in _ROUTES]


def _build_route(
    accounts: Accounts, method: str, path: str, run: Callable[[_Command], object]
) -> web.RouteDef:
    async def handle_request(request: web.Request) -> web.Response:
        token = get_account_token(request.headers.get("x-api-key"))
        if token is None:
            return _build_error_response(
                401, f"send the header x-api-key, with a key that starts with {KEY_PREFIX!r}"
            )
        body = await request.read()
        try:
            return to_web_response(
                build_json_response(run(_Command(accounts, accounts.get(token), request, body)))
            )
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, one['loc'])) or 'body'}: {one['msg']}" for one in error.errors())
            return _build_error_response(422, "; ".join(problems))
        except ValueError as error:
            return _build_error_response(422, str(error))
        except LookupError as error:
            return _build_error_response(404, str(error))

    return web.route(method, f"/_sandbox/{path}", handle_request)


def _build_error_response(status: int, message: str) -> web.Response:
    return to_web_response(build_json_response({"error": message}, status))
