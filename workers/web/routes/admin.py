"""Administration. The `admin` scope covers the key's own tenant, and `operator` covers every tenant."""

from typing import Annotated

from fastapi import APIRouter, Query

from enrich.models.admin import (
    BreakerList,
    CacheClearRequest,
    CallList,
    CallQuery,
    CallSelection,
    CallSettlement,
    KeyList,
    KeyRequest,
    NewKey,
    TenantBudget,
    TenantList,
    TenantRequest,
    WebhookSecret,
)
from enrich.models.tracking import Count
from tasks.operations import recovery, tenants
from tasks.runtime import get_runtime
from workers.web.auth import Authenticated, JsonBody
from workers.web.bodies import document_request_body

router = APIRouter(tags=["admin"])


@router.get("/tenants")
def list_tenants(principal: Authenticated) -> TenantList:
    """Needs `admin`. The monthly cap and spend of the key's tenant. An operator gets every tenant's."""
    return tenants.list_tenants(get_runtime(), principal)


@router.put("/tenants/{tenant}", openapi_extra=document_request_body(TenantRequest))
def set_monthly_cap(principal: Authenticated, tenant: str, body: JsonBody) -> TenantBudget:
    """Needs `operator`. Creates the tenant if it is new. The cap also applies to open runs."""
    return tenants.set_monthly_cap(get_runtime(), principal, tenant, body)


@router.get("/webhook-secret")
def read_webhook_secret(principal: Authenticated) -> WebhookSecret:
    """Needs `admin`. The secret that signs the tenant's callbacks."""
    return tenants.get_webhook_secret(get_runtime(), principal)


@router.post("/webhook-secret/rotate")
def rotate_webhook_secret(principal: Authenticated) -> WebhookSecret:
    """Needs `admin`. Returns a new secret. The previous one also signs during a grace period."""
    return tenants.rotate_webhook_secret(get_runtime(), principal)


@router.post("/keys", status_code=201, openapi_extra=document_request_body(KeyRequest))
def create_key(principal: Authenticated, body: JsonBody) -> NewKey:
    """Needs `admin`, and every scope that the new key gets. An operator can grant any, for any tenant."""
    return tenants.create_key(get_runtime(), principal, body)


@router.get("/keys")
def list_keys(principal: Authenticated, tenant: str | None = None) -> KeyList:
    """Needs `admin`. An operator gets every tenant's keys."""
    return tenants.list_keys(get_runtime(), principal, tenant)


@router.delete("/keys/{key_id}", status_code=204)
def revoke_key(principal: Authenticated, key_id: str) -> None:
    """Needs `admin`. Only an operator can revoke another tenant's key, or an operator's."""
    tenants.revoke_key(get_runtime(), principal, key_id)


@router.get("/calls")
def list_calls(principal: Authenticated, query: Annotated[CallQuery, Query()]) -> CallList:
    """Needs `admin`. The calls of unknown outcome, newest first. An operator gets every tenant's."""
    return recovery.list_calls(get_runtime(), principal, query)


@router.post("/calls/release", openapi_extra=document_request_body(CallSelection))
def release_calls(principal: Authenticated, body: JsonBody) -> CallList:
    """Needs `admin`. Allows the lookups to be sent again, at the risk of paying twice."""
    return recovery.release_calls(get_runtime(), principal, body)


@router.post("/calls/settle", openapi_extra=document_request_body(CallSettlement))
def settle_calls(principal: Authenticated, body: JsonBody) -> CallList:
    """Needs `operator`. Records whether the calls were billed. It cannot be undone."""
    return recovery.settle_calls(get_runtime(), principal, body)


@router.get("/breakers")
def list_breakers(principal: Authenticated) -> BreakerList:
    """Needs `operator`. The open circuit breakers."""
    return recovery.list_breakers(get_runtime(), principal)


@router.post("/breakers/{vendor}/reset")
def reset_breakers(principal: Authenticated, vendor: str) -> BreakerList:
    """Needs `operator`. Closes the breakers of a vendor or of one account, and returns them."""
    return recovery.reset_breakers(get_runtime(), principal, vendor)


@router.post("/cache/clear", openapi_extra=document_request_body(CacheClearRequest))
def clear_cache(principal: Authenticated, body: JsonBody) -> Count:
    """Needs `admin`. Drops the tenant's cached results of one source. Stored facts stay."""
    return recovery.clear_cache(get_runtime(), principal, body)
