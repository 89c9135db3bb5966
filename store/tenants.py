"""Tenants, and their monthly caps."""

import base64
import hashlib
import re
import secrets
from dataclasses import dataclass

from sqlalchemy import Connection

from enrich.contract import Order
from enrich.errors import EnrichError
from store.database import execute_sql, to_json_parameter

THIS_MONTH = "CAST(date_trunc('month', now() AT TIME ZONE 'UTC') AS date)"
_NAME = re.compile(r"\w[\w.@-]{0,63}")


@dataclass(frozen=True, slots=True)
class Tenant:
    name: str
    salt: bytes

    @property
    def media_directory(self) -> str:
        """Not guessable, so that an image's URL can work without a key."""
        return hashlib.blake2b(b"media", key=self.salt, digest_size=16).hexdigest()

    @property
    def webhook_secret(self) -> str:
        """Signs the tenant's callbacks, in the form that Standard Webhooks libraries take."""
        secret = hashlib.blake2b(b"webhook", key=self.salt, digest_size=32).digest()
        return f"whsec_{base64.b64encode(secret).decode()}"


@dataclass(frozen=True, slots=True)
class TenantSpend:
    name: str
    monthly_cap: int
    has_default_cap: bool
    this_month: int
    """The amount spent, plus the allocations of open batches."""


def find_tenant(connection: Connection, name: str) -> Tenant | None:
    if not _NAME.fullmatch(name):
        raise EnrichError("invalid_request", "A tenant's name is 1 to 64 letters, digits or _ . @ -")
    row = execute_sql(connection, "SELECT name, salt FROM tenants WHERE name = :name", name=name).first()
    return Tenant(row.name, row.salt) if row else None


def ensure_tenant(connection: Connection, name: str) -> Tenant:
    if tenant := find_tenant(connection, name):
        return tenant
    sql = """
        INSERT INTO tenants (name, salt) VALUES (:name, :salt)
        ON CONFLICT (name) DO UPDATE SET name = EXCLUDED.name RETURNING name, salt
    """
    return Tenant(**execute_sql(connection, sql, name=name, salt=secrets.token_bytes(32)).mappings().one())


def set_monthly_cap(connection: Connection, name: str, cap: int) -> None:
    ensure_tenant(connection, name)
    execute_sql(connection, "UPDATE tenants SET monthly_cap = :cap WHERE name = :name", name=name, cap=cap)


def list_spend(connection: Connection, default_cap: int) -> list[TenantSpend]:
    sql = f"""
        SELECT name, coalesce(monthly_cap, :default_cap) AS monthly_cap,
               monthly_cap IS NULL AS has_default_cap, coalesce(allowed, 0) AS this_month
        FROM tenants LEFT JOIN monthly_spend ON tenant = name AND month = {THIS_MONTH} ORDER BY name
    """
    return [TenantSpend(**row) for row in execute_sql(connection, sql, default_cap=default_cap).mappings()]


def get_source_order(connection: Connection, tenant: str, subject: str) -> Order | None:
    sql = "SELECT choice FROM source_orders WHERE tenant = :tenant AND subject = :subject"
    return execute_sql(connection, sql, tenant=tenant, subject=subject).scalar()


def save_source_order(connection: Connection, tenant: str, subject: str, choice: Order) -> None:
    sql = """
        INSERT INTO source_orders VALUES (:tenant, :subject, CAST(:choice AS jsonb))
        ON CONFLICT (tenant, subject) DO UPDATE SET choice = EXCLUDED.choice
    """
    execute_sql(connection, sql, tenant=tenant, subject=subject, choice=to_json_parameter(choice))
