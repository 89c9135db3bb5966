"""`enrich tenants` and `enrich keys`."""

from typing import Annotated, get_args
lazy from datetime import UTC

import typer

from enrich.subjects import DEFAULT_TENANT, Scope
from workers.cli.options import Tenant
lazy from enrich.models.admin import KeyRequest, TenantRequest
lazy from enrich.validation import parse_model
lazy from tasks.operations import tenants
lazy from tasks.operations.authorization import OPERATOR, find_local_principal
lazy from workers.cli.connection import open_database_runtime
lazy from workers.cli.terminal import print_columns, print_message

app = typer.Typer()
tenants_app = typer.Typer(help="Set and list tenants' monthly caps.", no_args_is_help=True)
keys_app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)
app.add_typer(tenants_app, name="tenants")
app.add_typer(keys_app, name="keys")

SCOPES: tuple[str, ...] = get_args(Scope)


@tenants_app.command("set")
def set_tenant(
    tenant: Annotated[str, typer.Argument(metavar="TENANT", help="It is made if it is new.")],
    monthly_cap: Annotated[str, typer.Option(metavar="USD", help="The most it may spend in a UTC month.")],
) -> None:
    """Set a tenant's monthly cap. It holds at once, also for runs under way."""
    request = parse_model(TenantRequest, {"monthly_cap_usd": monthly_cap})
    with open_database_runtime() as runtime:
        is_new = find_local_principal(runtime, tenant) is None
        budget = tenants.set_monthly_cap(runtime, OPERATOR, tenant, request)
    print_message(
        f"{'New tenant' if is_new else 'Tenant'} {tenant} may spend ${budget.monthly_cap_usd} a month."
    )


@tenants_app.command("list")
def list_tenants() -> None:
    """List the tenants, with what each has spent or holds this month."""

    with open_database_runtime() as runtime:
        found = tenants.list_tenants(runtime, OPERATOR).tenants
    rows = [
        (it.name, f"${it.monthly_cap_usd}{' (default)' * it.has_default_cap}", f"${it.spent_usd}")
        for it in found
    ]
    print_columns(("tenant", "monthly cap", "this month"), rows)


@keys_app.command("create")
def create_key(
    tenant: Tenant = DEFAULT_TENANT,
    scope: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SCOPE", help=f"Any of {', '.join(SCOPES)}. [default: all but admin and operator]"
        ),
    ] = None,
) -> None:
    """Print a new API key. It cannot be shown again. A new tenant is made."""
    request = parse_model(KeyRequest, {"tenant": tenant} | ({"scopes": scope} if scope else {}))
    with open_database_runtime() as runtime:
        typer.echo(tenants.create_key(runtime, OPERATOR, request).key)


@keys_app.command("list")
def list_keys(
    tenant: Annotated[str | None, typer.Option(metavar="NAME", help="Only this tenant's.")] = None,
) -> None:
    """List the keys by their ids, which are their first characters."""

    with open_database_runtime() as runtime:
        found = tenants.list_keys(runtime, OPERATOR, tenant).keys
    rows = [
        (
            key.id,
            key.tenant,
            key.created_at.astimezone(UTC).date(),
            "revoked" if key.revoked_at else "active",
            " ".join(key.scopes),
        )
        for key in found
    ]
    print_columns(("id", "tenant", "created", "state", "scopes"), rows)


@keys_app.command("revoke")
def revoke_key(key: Annotated[str, typer.Argument(metavar="KEY", help="The key, or its id.")]) -> None:
    """Revoke a key at once."""

    with open_database_runtime() as runtime:
        tenants.revoke_key(runtime, OPERATOR, key)
    print_message("The key is revoked.")
