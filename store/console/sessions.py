"""Browser sessions. Only a token's digest is stored, and a session has no rights but its API key's."""

import hashlib
import secrets

from sqlalchemy import Connection

from store import api_keys
from store.api_keys import Caller
from store.database import execute_sql


def create_session(connection: Connection, key_id: str, lifetime_s: float) -> str:
    token = secrets.token_urlsafe(32)
    sql = "INSERT INTO sessions VALUES (:digest, :key_id, now() + make_interval(secs => :lifetime_s))"
    execute_sql(connection, sql, digest=_hash_token(token), key_id=key_id, lifetime_s=lifetime_s)
    return token


def find_caller(connection: Connection, token: str) -> Caller | None:
    sql = "SELECT key_id FROM sessions WHERE digest = :digest AND expires_at > now()"
    key_id = execute_sql(connection, sql, digest=_hash_token(token)).scalar()
    return api_keys.find_by_id(connection, key_id) if key_id else None


def delete_session(connection: Connection, token: str) -> None:
    execute_sql(connection, "DELETE FROM sessions WHERE digest = :digest", digest=_hash_token(token))


def prune_sessions(connection: Connection, older_than_s: float, limit: int) -> int:
    sql = """
        DELETE FROM sessions WHERE digest = ANY(ARRAY(
            SELECT digest FROM sessions WHERE expires_at < now() - make_interval(secs => :age_s)
            LIMIT :limit))
    """
    return execute_sql(connection, sql, age_s=older_than_s, limit=limit).rowcount


def _hash_token(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
