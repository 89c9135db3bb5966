"""Operations on tenants and their API keys."""

from dataclasses import asdict

from enrich.errors import EnrichError
from enrich.models.admin import (
    ApiKey,
    KeyList,
    KeyRequest,
    NewKey,
    TenantBudget,
    TenantList,
    TenantRequest,
    WebhookSecret,
)
from enrich.money import to_cap_micros, to_dollars
from enrich.validation import UNSTORABLE, Unvalidated, parse_model
from store import api_keys, tenants, webhook_secrets
from tasks.database_runtime import DatabaseRuntime
from tasks.operations.authorization import Principal, get_tenant


def list_tenants(runtime: DatabaseRuntime, principal: Principal) -> TenantList:
    """Return every tenant for an operator, and only the principal's own for an admin."""
    name = principal.restrict_tenant(None)
    return TenantList(tenants=[it for it in _load_budgets(runtime) if name in (None, it.name)])


def set_monthly_cap(
    runtime: DatabaseRuntime, principal: Principal, name: str, body: Unvalidated[TenantRequest]
) -> TenantBudget:
    """Create the tenant if it is new. The cap also applies to open runs."""
    principal.check_scopes("operator")
    cap = to_cap_micros(parse_model(TenantRequest, body).monthly_cap_usd)
    runtime.db.transact(tenants.set_monthly_cap, name, cap)
    return next(it for it in _load_budgets(runtime) if it.name == name)


def get_webhook_secret(runtime: DatabaseRuntime, principal: Principal) -> WebhookSecret:
    secrets = runtime.db.transact(webhook_secrets.list_active_secrets, principal.require("admin"))
    return WebhookSecret(secret=secrets[0])


def rotate_webhook_secret(runtime: DatabaseRuntime, principal: Principal) -> WebhookSecret:
    return WebhookSecret(
        secret=runtime.db.transact(webhook_secrets.rotate_secret, principal.require("admin"))
    )


def create_key(runtime: DatabaseRuntime, principal: Principal, body: Unvalidated[KeyRequest]) -> NewKey:
    """An admin can grant only its own scopes, so that a monitoring key cannot create one that spends."""
    principal.restrict_tenant(None)
    request = parse_model(KeyRequest, body)
    name = principal.restrict_tenant(request.tenant) or principal.require().name
    if not principal.is_operator:
        principal.check_scopes(*request.scopes)
    return NewKey(key=runtime.db.transact(api_keys.create_key, name, list(dict.fromkeys(request.scopes))))


def list_keys(runtime: DatabaseRuntime, principal: Principal, tenant_name: str | None = None) -> KeyList:
    name = principal.restrict_tenant(tenant_name)
    keys = runtime.db.transact(api_keys.list_keys, name and runtime.db.transact(get_tenant, name).name)
    return KeyList(keys=[ApiKey(**asdict(key)) for key in keys])


def revoke_key(runtime: DatabaseRuntime, principal: Principal, key_or_id: str) -> None:
    """An admin can revoke only its own tenant's keys, and none with the `operator` scope."""
    name = principal.restrict_tenant(None)
    if not runtime.db.transact(api_keys.revoke_key, UNSTORABLE.sub("?", key_or_id), name):
        raise EnrichError("not_found", "There is no such key. `enrich keys list` shows their ids.")


def _load_budgets(runtime: DatabaseRuntime) -> list[TenantBudget]:
    return [
        TenantBudget(
            name=spend.name,
            monthly_cap_usd=to_dollars(spend.monthly_cap),
            has_default_cap=spend.has_default_cap,
            spent_usd=to_dollars(spend.this_month),
        )
        for spend in runtime.db.transact(tenants.list_spend, runtime.settings.default_monthly_cap)
    ]
