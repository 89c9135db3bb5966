"""Exchanging an API key for a browser session."""

from enrich.errors import EnrichError
from enrich.rules.waterfall.lookup_cache import DAY_S
from store import api_keys
from store.console import sessions
from tasks.operations.authorization import Principal
from tasks.runtime import Runtime

SESSION_LIFETIME_S = 7 * DAY_S


def start_session(runtime: Runtime, key: str) -> str:
    """Return the token of a new session."""
    caller = runtime.db.transact(api_keys.authenticate_key, key.strip())
    if caller is None:
        raise EnrichError("unauthorized", "This API key is unknown or revoked.")
    return runtime.db.transact(sessions.create_session, caller.key_id, SESSION_LIFETIME_S)


def authenticate_session(runtime: Runtime, token: str) -> Principal | None:
    """Return None if the session is unknown or expired, or its key is revoked."""
    caller = runtime.db.autocommit(sessions.find_caller, token)
    return Principal(caller.tenant, caller.scopes, caller.key_id) if caller else None


def end_session(runtime: Runtime, token: str) -> None:
    runtime.db.transact(sessions.delete_session, token)
