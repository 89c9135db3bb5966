"""Principals: who calls an operation, for which tenant, and with which scopes."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass
from typing import get_args

from sqlalchemy import Connection

from enrich.errors import EnrichError
from enrich.subjects import DEFAULT_TENANT, Scope
from store import api_keys, tenants
from store.tenants import Tenant
from tasks.database_runtime import DatabaseRuntime

ALL_SCOPES: frozenset[str] = frozenset(get_args(Scope))


@dataclass(frozen=True, slots=True)
class Principal:
    """`admin` covers only the principal's own tenant. `operator` covers the whole deployment."""

    tenant: Tenant | None
    """None for a command that names no tenant."""
    scopes: Collection[str] = ALL_SCOPES
    name: str = "local"
    """The default author of a correction or a decision: an API key's id."""

    @classmethod
    def for_unsaved_tenant(cls, name: str) -> Principal:
        """Return a principal whose tenant has no data and is not stored. It is only for reading."""
        return cls(Tenant(name, secrets.token_bytes(32)))

    @property
    def is_operator(self) -> bool:
        return "operator" in self.scopes

    def check_scopes(self, *scopes: Scope) -> None:
        if missing := [scope for scope in scopes if scope not in self.scopes]:
            raise EnrichError("missing_scope", f"This key lacks the scope {' and '.join(missing)}.")

    def require(self, *scopes: Scope) -> Tenant:
        """Check `scopes`, and return the tenant that the operation acts on."""
        self.check_scopes(*scopes)
        if self.tenant is None:
            raise EnrichError("invalid_request", "This operation needs a tenant.")
        return self.tenant

    def restrict_tenant(self, name: str | None) -> str | None:
        """Return the tenant filter of an administrative operation, where None matches every tenant.

        An operator gets `name`. Any other principal needs `admin`, and gets only its own tenant.
        """
        if self.is_operator:
            return name
        own_name = self.require("admin").name
        if name not in (None, own_name):
            self.check_scopes("operator")
        return own_name


OPERATOR = Principal(None)
"""A process that has the database's credentials, for operations on the whole deployment."""


def authenticate_key(runtime: DatabaseRuntime, key: str | None) -> Principal:
    caller = runtime.db.transact(api_keys.authenticate_key, key) if key else None
    if caller is None:
        raise EnrichError("unauthorized", "Send a valid key as `Authorization: Bearer <key>`.")
    return Principal(caller.tenant, caller.scopes, caller.key_id)


def get_local_principal(
    runtime: DatabaseRuntime, tenant_name: str, *, create_tenant: bool = False
) -> Principal:
    """Return a principal with every scope, for a process that has the database's credentials."""
    return Principal(runtime.db.transact(tenants.ensure_tenant if create_tenant else get_tenant, tenant_name))


def find_local_principal(runtime: DatabaseRuntime, tenant_name: str) -> Principal | None:
    """As `get_local_principal`, but return None for an unknown tenant, and create none."""
    tenant = runtime.db.transact(tenants.find_tenant, tenant_name)
    return Principal(tenant) if tenant else None


def get_tenant(connection: Connection, name: str) -> Tenant:
    """Create only the default tenant: a mistyped `name` must not get its own cache and monthly cap."""
    tenant = (
        tenants.ensure_tenant(connection, name)
        if name == DEFAULT_TENANT
        else tenants.find_tenant(connection, name)
    )
    if tenant is None:
        raise EnrichError("not_found", f"There is no tenant named {name}. `enrich keys create` makes one.")
    return tenant
