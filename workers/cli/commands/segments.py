"""`enrich segments`, `enrich tier-windows` and `enrich plan`."""

from typing import Annotated, Literal

import typer

from enrich.subjects import DEFAULT_TENANT
from workers.cli.commands.enrich import Fields, Preset
from workers.cli.options import SubjectArgument, Tenant, split_list_options
lazy from enrich.models.segments import Plan
lazy from tasks.segments import plans, settings
lazy from workers.cli.connection import connect_to_database_as
lazy from workers.cli.output.records import connect_and_catch_up
lazy from workers.cli.terminal import format_count, print_columns, print_message

app = typer.Typer()
segments_app = typer.Typer(help="Set which tracked records a scan serves first.", no_args_is_help=True)
app.add_typer(segments_app, name="segments")


@segments_app.command("set")
def set_segment(
    subject: SubjectArgument,
    name: str,
    priority: Annotated[int | None, typer.Option(metavar="N", help="1 is first. Required at first.")] = None,
    preset: Preset = None,
    fields: Fields = None,
    refresh_days: Annotated[
        int | None, typer.Option(metavar="N", help="The minimum refresh interval. 0 removes it.")
    ] = None,
    tenant: Tenant = DEFAULT_TENANT,
) -> None:
    """Create a segment, or change the options given."""
    with connect_to_database_as(tenant) as (runtime, principal):
        existing = settings.list_segments(runtime, principal, subject).segments
        keys = {"priority", "fields", "refresh_days"}
        options = next((it.model_dump(include=keys) for it in existing if it.name == name), {})
        if priority is not None:
            options["priority"] = priority
        elif options.get("priority") is None:
            raise typer.BadParameter("a new segment requires it; 1 is first", param_hint="--priority")
        if refresh_days is not None:
            options["refresh_days"] = refresh_days or None
        if preset or fields:
            options |= {"preset": preset, "fields": split_list_options(fields)}
        segment = settings.set_segment(runtime, principal, subject, name, options)
    print_message(
        f"Segment {segment.name} has priority {segment.priority} and "
        f"{format_count(segment.record_count, 'record')}."
    )


@segments_app.command("list")
def list_segments(subject: SubjectArgument, tenant: Tenant = DEFAULT_TENANT) -> None:
    """List the segments in priority order."""
    with connect_to_database_as(tenant) as (runtime, principal):
        segments = settings.list_segments(runtime, principal, subject).segments
    rows = [
        (
            it.name,
            it.priority or "last",
            f"{it.record_count:,}",
            ",".join(it.fields or ["(the scan's)"]),
            it.refresh_days or "",
            it.planned_refresh_days or "",
        )
        for it in segments
    ]
    print_columns(("segment", "priority", "records", "fields", "refresh days", "planned days"), rows)


@segments_app.command("delete")
def delete_segment(subject: SubjectArgument, name: str, tenant: Tenant = DEFAULT_TENANT) -> None:
    """Remove a segment's options. Its records keep the name, and come last."""
    with connect_to_database_as(tenant) as (runtime, principal):
        settings.delete_segment(runtime, principal, subject, name)
    print_message(f"The options of segment {name} are removed.")


@app.command("tier-windows")
def configure_tier_windows(
    assignments: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TIER=DAYS]...", help="As in profile=30 or profile=default."),
    ] = None,
    tenant: Tenant = DEFAULT_TENANT,
) -> None:
    """Show or set the age in days at which each tier is stale for a tenant."""
    pairs = (assignment.partition("=") for assignment in assignments or ())
    days = {tier: None if value == "default" else value for tier, _, value in pairs}
    with connect_to_database_as(tenant) as (runtime, principal):
        if days:
            settings.set_tier_windows(runtime, principal, {"days": days})
        windows = settings.get_tier_windows(runtime, principal)
    rows = [(tier, f"{value:g}", f"{windows.default_days[tier]:g}") for tier, value in windows.days.items()]
    print_columns(("tier", "days", "default"), rows)


@app.command("plan")
def plan_year(
    yearly_budget: Annotated[
        str | None, typer.Option(metavar="USD", help="Without it, the applied plan is shown.")
    ] = None,
    order: Annotated[
        Literal["cheapest", "default"] | None, typer.Option(help="The order of sources, for both scans.")
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Set the yearly cap, scans and segments.")] = False,
    delete: Annotated[bool, typer.Option("--delete", help="Remove the applied plan.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the plan as JSON.")] = False,
    tenant: Tenant = DEFAULT_TENANT,
) -> None:
    """Forecast what a yearly budget covers for each segment of the tracked records. It costs nothing."""
    if yearly_budget is None and (apply or order):
        raise typer.BadParameter("--apply and --order require it", param_hint="--yearly-budget")
    if yearly_budget is not None and delete:
        raise typer.BadParameter("it takes no --yearly-budget", param_hint="--delete")
    with connect_and_catch_up(tenant) as (runtime, principal):
        if delete:
            plans.delete_plan(runtime, principal)
            print_message("The plan is deleted. `enrich scans list` shows the scans' monthly budgets.")
            return
        if yearly_budget is None:
            plan = plans.get_plan(runtime, principal)
        else:
            body = {"yearly_budget_usd": yearly_budget, "order": order}
            plan = (plans.apply_plan if apply else plans.preview_plan)(runtime, principal, body)
    if as_json:
        typer.echo(plan.model_dump_json())
    else:
        _print_plan(plan)


def _print_plan(plan: Plan) -> None:
    headers = (
        "subject",
        "segment",
        "priority",
        "records",
        "first fill",
        "refreshes",
        "planned",
        "unaffordable",
    )
    rows = [
        (
            it.subject,
            it.segment or "(none)",
            it.priority or "last",
            f"{it.record_count:,}",
            *(
                f"${cost:,.2f}"
                for cost in (it.first_fill_usd, it.refresh_usd, it.planned_usd, it.shortfall_usd)
            ),
            f"every {it.refresh_days} days" if it.refresh_days else "never",
            f"{it.unfilled_record_count:,}",
        )
        for it in plan.segments
    ]
    print_columns((*headers, "refreshed", "unfilled"), rows)
    print_message(
        f"Of ${plan.yearly_budget_usd:,.2f} for the year to {plan.ends_at:%Y-%m-%d}, "
        f"${plan.spent_usd:,.2f} is spent and ${plan.planned_usd:,.2f} is planned.",
        *([f"Covering everything takes ${plan.shortfall_usd:,.2f} more."] if plan.shortfall_usd else []),
        *plan.notices,
        "The plan is applied." if plan.is_applied else "Nothing is changed. --apply applies this plan.",
    )
