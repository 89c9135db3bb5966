"""The secrets that sign a tenant's callbacks. Until its first rotation, a tenant has no row here."""

import base64
import secrets

from sqlalchemy import Connection

from store.database import execute_sql
from store.tenants import Tenant

ROTATION_OVERLAP_S = 86_400
"""How long a replaced secret still signs, so that receivers can switch without rejecting a callback."""


def list_active_secrets(connection: Connection, tenant: Tenant) -> list[str]:
    """Return the current secret first."""
    sql = """
        SELECT secret FROM webhook_secrets
        WHERE tenant = :tenant AND (expires_at IS NULL OR expires_at > now())
        ORDER BY expires_at DESC NULLS FIRST
    """
    return list(execute_sql(connection, sql, tenant=tenant.name).scalars()) or [tenant.webhook_secret]


def rotate_secret(connection: Connection, tenant: Tenant) -> str:
    execute_sql(connection, "SELECT FROM tenants WHERE name = :tenant FOR NO KEY UPDATE", tenant=tenant.name)
    replaced = list_active_secrets(connection, tenant)[0]
    created = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    sql = """
        WITH expired AS (DELETE FROM webhook_secrets WHERE tenant = :tenant AND expires_at <= now())
        INSERT INTO webhook_secrets (tenant, secret, expires_at)
        VALUES (:tenant, :replaced, now() + make_interval(secs => :overlap_s)), (:tenant, :created, NULL)
        ON CONFLICT (tenant, secret) DO UPDATE SET expires_at = EXCLUDED.expires_at
    """
    execute_sql(
        connection, sql, tenant=tenant.name, replaced=replaced, created=created, overlap_s=ROTATION_OVERLAP_S
    )
    return created
