"""`enrich events`."""

from typing import Annotated

import typer

from enrich.subjects import DEFAULT_TENANT
from workers.cli.commands.enrich import Fields, Preset
from workers.cli.options import Budget, CallbackUrl, Refresh, SubjectArgument, Tenant, merge_options
lazy from enrich.events import MAX_EVENTS_PER_REQUEST, SubscriptionOptions
lazy from tasks.operations import tracking
lazy from tasks.operations.authorization import OPERATOR, get_local_principal
lazy from workers.cli.connection import connect_as, open_runtime
lazy from workers.cli.output.records import connect_and_catch_up, print_json_lines
lazy from workers.cli.terminal import print_columns, print_message
lazy from workers.lists import formats

app = typer.Typer()
events_app = typer.Typer(help="Enrich the records that your events describe.", no_args_is_help=True)
app.add_typer(events_app, name="events")


def _parse_mapping(pairs: list[str]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise typer.BadParameter("write it as domain=data.website", param_hint="--map")
    return {key.strip(): path.strip() for key, _, path in (pair.partition("=") for pair in pairs)}


@events_app.command("subscribe")
def save_subscription(
    subject: SubjectArgument,
    name: str,
    types: Annotated[list[str] | None, typer.Option("--type", metavar="TYPE", help="As in lead.*")] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="CONDITION", help="As in 'data.score >= 50'. All must hold. '' drops them."),
    ] = None,
    mapping: Annotated[
        list[str] | None, typer.Option("--map", metavar="KEY=PATH", help="As in domain=data.website.")
    ] = None,
    budget: Budget = None,
    preset: Preset = None,
    fields: Fields = None,
    refresh: Refresh = None,
    gather: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The wait for a batch to fill. [default: 5]")
    ] = None,
    callback_url: CallbackUrl = None,
    tenant: Tenant = DEFAULT_TENANT,
) -> None:
    """Make a subscription, or change the options given."""

    changes = {
        "types": types or None,
        "where": [condition for condition in where if condition] if where else None,
        "mapping": _parse_mapping(mapping) if mapping else None,
        "refresh": refresh,
        "gather_s": gather,
    }
    with connect_and_catch_up(tenant) as (runtime, principal):
        existing = tracking.list_subscriptions(runtime, principal).subscriptions
        keys = set(SubscriptionOptions.model_fields)
        before = next(
            (it.model_dump(include=keys) for it in existing if (it.subject, it.name) == (subject, name)), {}
        )
        subscription_options = merge_options(before, budget, preset, fields, **changes)
        if callback_url is not None:
            subscription_options["callback_url"] = callback_url or None
        saved = tracking.set_subscription(runtime, principal, subject, name, subscription_options)
    print_message(f"The subscription {name} may spend ${saved.monthly_budget_usd} a month.")


@events_app.command("unsubscribe")
def delete_subscription(subject: SubjectArgument, name: str, tenant: Tenant = DEFAULT_TENANT) -> None:
    """Delete a subscription. The records that it made stay tracked."""

    with connect_and_catch_up(tenant) as (runtime, principal):
        tracking.delete_subscription(runtime, principal, subject, name)
    print_message(f"The subscription {name} is deleted.")


@events_app.command("subscriptions")
def list_subscriptions(tenant: Tenant = DEFAULT_TENANT) -> None:
    """List the subscriptions, with what each has spent or holds this month."""

    with connect_as(tenant) as (runtime, principal):
        found = tracking.list_subscriptions(runtime, principal).subscriptions
    rows = [
        (
            it.subject,
            it.name,
            " ".join(it.types),
            "; ".join(it.where),
            " ".join(f"{key}={path}" for key, path in it.mapping.items()),
            f"${it.spent_usd} of ${it.monthly_budget_usd}",
            f"{it.gathered:,}",
            it.paused or "",
        )
        for it in found
    ]
    print_columns(("subject", "name", "types", "where", "map", "month", "gathered", "paused"), rows)


@events_app.command("send")
def send_events(
    file: Annotated[typer.FileBinaryRead, typer.Argument(help="JSON Lines, one event each. - is stdin.")],
    tenant: Tenant = DEFAULT_TENANT,
) -> None:
    """Submit events. Sending a file twice is safe, because duplicate ids are dropped."""

    sent = list(formats.read_json_records(formats.decode(file.read(), "utf-8")))
    accepted = duplicates = ignored = 0
    with connect_as(tenant) as (runtime, principal):
        for start in range(0, len(sent), MAX_EVENTS_PER_REQUEST):
            receipt = tracking.send_events(runtime, principal, sent[start : start + MAX_EVENTS_PER_REQUEST])
            print_message(
                *(f"Event {start + it.index + 1} is set aside: {it.reason}" for it in receipt.set_aside)
            )
            accepted += receipt.accepted
            duplicates += receipt.duplicates
            ignored += receipt.ignored
    print_message(f"{accepted:,} accepted, {duplicates:,} seen before, {ignored:,} ignored.")


@events_app.command("set-aside")
def list_quarantined_events(
    tenant: Tenant = DEFAULT_TENANT,
    no_tenant: Annotated[
        bool, typer.Option("--no-tenant", help="Queue messages that named no tenant, or an unknown one.")
    ] = False,
    limit: Annotated[
        int, typer.Option(min=1, max=100_000, metavar="N", help="How many of the latest.")
    ] = 100,
) -> None:
    """Print the events that could not be used, as JSON Lines with `reason` and `body`."""

    with open_runtime() as runtime:
        principal = OPERATOR if no_tenant else get_local_principal(runtime, tenant)
        print_json_lines(tracking.list_quarantined_events(runtime, principal, limit).events)
