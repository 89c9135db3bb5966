"""API keys. Only a digest is stored; the key itself is shown once."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from store import tenants
from store.database import execute_sql
from store.tenants import Tenant


@dataclass(frozen=True, slots=True)
class Caller:
    tenant: Tenant
    scopes: list[str]
    key_id: str


@dataclass(frozen=True, slots=True)
class Key:
    id: str
    """The start of the key, which is no secret."""
    tenant: str
    scopes: list[str]
    created_at: datetime
    revoked_at: datetime | None


def _hash_key(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


def create_key(connection: Connection, tenant: str, scopes: Sequence[str]) -> str:
    tenants.ensure_tenant(connection, tenant)
    key_id = f"enr_{secrets.token_hex(5)}"
    key = f"{key_id}_{secrets.token_hex(24)}"
    sql = "INSERT INTO api_keys (id, tenant, digest, scopes) VALUES (:id, :tenant, :digest, :scopes)"
    execute_sql(connection, sql, id=key_id, tenant=tenant, digest=_hash_key(key), scopes=list(scopes))
    return key


def authenticate_key(connection: Connection, key: str) -> Caller | None:
    return _find_caller(connection, "digest", _hash_key(key))


def find_by_id(connection: Connection, key_id: str) -> Caller | None:
    return _find_caller(connection, "id", key_id)


def _find_caller(connection: Connection, column: str, value: object) -> Caller | None:
    sql = f"""
        SELECT name, salt, scopes, id FROM api_keys JOIN tenants ON name = tenant
        WHERE {column} = :value AND revoked_at IS NULL
    """
    row = execute_sql(connection, sql, value=value).first()
    return Caller(Tenant(row.name, row.salt), row.scopes, row.id) if row else None


def revoke_key(connection: Connection, key_or_id: str, tenant: str | None = None) -> bool:
    """With `tenant`, only that tenant's keys without the `operator` scope can be revoked."""
    sql = """
        UPDATE api_keys SET revoked_at = coalesce(revoked_at, now())
        WHERE (id = :id OR digest = :digest)
          AND (CAST(:tenant AS text) IS NULL OR tenant = :tenant AND 'operator' <> ALL(scopes))
    """
    return execute_sql(connection, sql, id=key_or_id, digest=_hash_key(key_or_id), tenant=tenant).rowcount > 0


def list_keys(connection: Connection, tenant: str | None) -> list[Key]:
    sql = """
        SELECT id, tenant, scopes, created_at, revoked_at FROM api_keys
        WHERE tenant = coalesce(:tenant, tenant) ORDER BY created_at
    """
    return [Key(**row) for row in execute_sql(connection, sql, tenant=tenant).mappings()]
