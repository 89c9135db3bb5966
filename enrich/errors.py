"""The one error that the service and its client raise for a request that cannot be served."""

from typing import Literal

Code = Literal[
    "invalid_request",
    "unauthorized",
    "missing_scope",
    "not_found",
    "idempotency_conflict",
    "run_not_ended",
    "nothing_to_retry",
    "cursor_outdated",
    "too_large",
    "too_much_queued",
    "unavailable",
]

STATUSES: dict[str, int] = {
    "invalid_request": 422,
    "unauthorized": 401,
    "missing_scope": 403,
    "not_found": 404,
    "idempotency_conflict": 409,
    "run_not_ended": 409,
    "nothing_to_retry": 409,
    "cursor_outdated": 410,
    "too_large": 413,
    "too_much_queued": 429,
    "unavailable": 503,
}


class EnrichError(Exception):
    """`code` is for programs and `detail` for people. Neither repeats an item's data."""

    def __init__(self, code: Code | str, detail: str, status: int | None = None) -> None:
        super().__init__(code, detail)
        self.code, self.detail, self.status = code, detail, status or STATUSES.get(code, 500)

    def __str__(self) -> str:
        return self.detail
