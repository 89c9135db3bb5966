"""The client's HTTP layer, which retries requests and converts problem responses to `EnrichError`."""

import time
from typing import Any

import httpx
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from enrich.contract import Problem
from enrich.errors import EnrichError

_RETRY_DELAYS_S = (0.2, 1, 3)
_GATEWAY_STATUSES = (502, 503, 504)


class _NoContent(BaseModel):
    pass


class Transport:
    def __init__(self, base_url: str, api_key: str, timeout_s: float) -> None:
        headers = {"Authorization": f"Bearer {api_key.strip()}", "Content-Type": "application/json"}
        self._http = httpx.Client(base_url=base_url, headers=headers, timeout=timeout_s)

    def close(self) -> None:
        self._http.close()

    def get[M: BaseModel](self, model: type[M], path: str, **params: str | float) -> M:
        return self._send_request(model, "GET", path, params=params)

    def post[M: BaseModel](
        self, model: type[M], path: str, body: object = None, *, idempotency_key: str | None = None
    ) -> M:
        headers = {"Idempotency-Key": idempotency_key} if idempotency_key else None
        return self._send_request(
            model, "POST", path, content=None if body is None else to_json(body), headers=headers
        )

    def put[M: BaseModel](self, model: type[M], path: str, body: object) -> M:
        return self._send_request(model, "PUT", path, content=to_json(body))

    def delete(self, path: str) -> None:
        self._send_request(_NoContent, "DELETE", path)

    def _send_request[M: BaseModel](self, model: type[M], method: str, path: str, **request: Any) -> M:
        for delay_s in (*_RETRY_DELAYS_S, None):
            try:
                response = self._http.request(method, f"/v1{path}", **request)
            except httpx.TransportError as error:
                if delay_s is None:
                    raise EnrichError("unavailable", f"{self._http.base_url} cannot be reached.") from error
            else:
                if delay_s is None or response.status_code not in _GATEWAY_STATUSES:
                    break
            time.sleep(delay_s)
        try:
            if response.is_success:
                return model.model_validate_json(b"{}" if response.status_code == 204 else response.content)
            problem = Problem.model_validate_json(response.content)
        except ValidationError as error:
            detail = f"HTTP {response.status_code}, with a body that this client does not know."
            raise EnrichError("unexpected_response", detail, response.status_code) from error
        raise EnrichError(problem.code, problem.detail, problem.status)
