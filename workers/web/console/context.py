"""One request to the console: who sent it, its parameters, and the responses that a page can give."""

import hmac
import json
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import quote

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response, StreamingResponse

from enrich.errors import EnrichError
from enrich.subjects import SUBJECTS, Scope, SubjectName
from enrich.validation import UNSTORABLE
from tasks.operations.authorization import Principal
from tasks.runtime import Runtime
from workers.web.console.labels import NOTICES
from workers.web.console.rendering import templates

SIGN_IN_PATH = "/console/sign-in"


class Confirmation(NamedTuple):
    options: dict[str, Any]
    idempotency_key: str


def get_cookie_name(request: Request) -> str:
    """Cookies ignore ports, so two fleets on one host would otherwise end each other's sessions."""
    return f"enrich_session_{request.url.port or ''}".rstrip("_")


@dataclass
class PageContext:
    request: Request
    runtime: Runtime
    token: str
    """The cookie: a session's token, or before sign-in a random value that only keys the CSRF token."""
    session_principal: Principal | None = None
    form: FormData = field(default_factory=FormData)

    @property
    def principal(self) -> Principal:
        assert self.session_principal, "a public page must not read principal"
        return self.session_principal

    @property
    def caller(self) -> tuple[Runtime, Principal]:
        """The first two arguments of an operation."""
        return self.runtime, self.principal

    @property
    def csrf_bytes(self) -> bytes:
        return self._sign("csrf").encode()

    @property
    def subject(self) -> SubjectName:
        if subject := SUBJECTS.get(self.get("subject") or "company"):
            return subject.name
        raise EnrichError("invalid_request", f"subject must be {' or '.join(SUBJECTS)}.")

    def has_scopes(self, *scopes: Scope) -> bool:
        """Only for hiding controls. The operations enforce the scopes."""
        return set(scopes) <= set(self.principal.scopes)

    def get_all(self, name: str) -> list[str]:
        """Return the parameter's values from the form of a POST, or from the query of a GET."""
        source = self.form if self.request.method == "POST" else self.request.query_params
        return [UNSTORABLE.sub("\ufffd", it) for it in source.getlist(name) if isinstance(it, str)]

    def get(self, name: str) -> str:
        """Return the last value, so that a submit button overrides a field before it."""
        return next(reversed(self.get_all(name)), "").strip()

    def select(self, *names: str) -> dict[str, Any]:
        """Return those of the parameters `names` that are not blank."""
        return {name: value for name in names if (value := self.get(name))}

    def create_confirmation(self, purpose: str, options: dict[str, Any]) -> str:
        """Return the value of a form's `confirmation` field. Only a page that shows the price creates one."""
        payload = json.dumps([options, secrets.token_hex(16)])
        return f"{self._sign(purpose, payload)}.{payload}"

    def read_confirmation(self, purpose: str) -> Confirmation:
        signature, _, payload = self.get("confirmation").partition(".")
        if not hmac.compare_digest(signature.encode(), self._sign(purpose, payload).encode()):
            raise EnrichError("invalid_request", "Get the price first, then confirm it.")
        return Confirmation(*json.loads(payload))

    def render(self, template: str, status: int = 200, /, **variables: object) -> Response:
        notice = NOTICES.get(self.request.query_params.get("notice", ""))
        return HTMLResponse(
            templates.get_template(template).render(context=self, notice=notice, **variables), status
        )

    def render_error(self, error: EnrichError) -> Response:
        return self.render("error.html", error.status, error=error)

    def redirect(self, path: str, notice: str | None = None) -> Response:
        """`notice` is a key of `NOTICES`, so that a link cannot put its own text on a page."""
        return RedirectResponse(
            path + (f"{'&' if '?' in path else '?'}notice={notice}" if notice else ""), 303
        )

    def send_file(self, file_name: str, media_type: str, chunks: Iterable[bytes]) -> Response:
        disposition = f"attachment; filename*=UTF-8''{quote(file_name, safe='')}"
        return StreamingResponse(chunks, headers={"Content-Disposition": disposition}, media_type=media_type)

    def _sign(self, *parts: str) -> str:
        return hmac.digest(self.token.encode(), json.dumps(parts).encode(), "sha256").hex()
