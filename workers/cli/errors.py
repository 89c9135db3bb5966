"""One-line messages for the errors that a user can fix."""

from typing import NamedTuple

from sqlalchemy.exc import DBAPIError
lazy from redis import RedisError

from config import SettingsError
from enrich.errors import EnrichError
from workers.local.errors import LocalFleetError
lazy from tasks.operations.system import DATABASE_ERRORS

FAILED, BAD_INPUT, STOPPED = 1, 2, 3


class Explanation(NamedTuple):
    message: str
    exit_code: int = FAILED


def explain_error(error: Exception) -> Explanation | None:
    """Return None for an internal error, which should show its traceback."""
    if isinstance(error, EnrichError):
        return Explanation(
            error.detail, BAD_INPUT if error.code in ("invalid_request", "too_large") else FAILED
        )
    if isinstance(error, SettingsError):
        return Explanation(str(error), BAD_INPUT)
    if isinstance(error, LocalFleetError):
        return Explanation(str(error))
    if isinstance(error, DATABASE_ERRORS):
        cause = str(error.orig if isinstance(error, DBAPIError) else error).strip().partition("\n")[0]
        return Explanation(f"Postgres cannot be reached. Check ENRICH_DATABASE_URL. ({cause})")
    if isinstance(error, RedisError):
        return Explanation(f"Redis cannot be reached. Check ENRICH_REDIS_URL. ({error})")
    if isinstance(error, OSError) and error.filename:
        return Explanation(f"{error.filename}: {error.strerror}", BAD_INPUT)
    return None
