"""`enrich records` and `enrich scans`."""

from typing import Annotated, Literal

import typer

from enrich.subjects import DEFAULT_TENANT
from workers.cli.commands.enrich import Encoding, Fields, File, Inputs, Map, NoHeader, Preset, Sheet
from workers.cli.options import (
    Budget,
    CallbackUrl,
    Refresh,
    SubjectArgument,
    Tenant,
    merge_options,
    parse_order,
)
lazy from enrich.models.tracking import MAX_RECORDS_PER_REQUEST, ScanOptions
lazy from enrich.subjects import SUBJECTS
lazy from tasks.operations import tracking
lazy from workers.cli.connection import connect_as
lazy from workers.cli.list_input import read_listing
lazy from workers.cli.output.records import connect_and_catch_up, print_json_lines, print_records
lazy from workers.cli.terminal import format_count, print_columns, print_message
lazy from workers.lists.reader import FileOptions

app = typer.Typer()
records_app = typer.Typer(help="Track records, and read what changed in them.", no_args_is_help=True)
scans_app = typer.Typer(help="Keep tracked records fresh, on a schedule and a budget.", no_args_is_help=True)
app.add_typer(records_app, name="records")
app.add_typer(scans_app, name="scans")

_MAX_INVALID_ROWS_SHOWN = 20


@records_app.command("add")
def add_records(
    subject: SubjectArgument,
    inputs: Inputs = None,
    file: File = None,
    ref: Annotated[str | None, typer.Option(metavar="LABEL", help="Your label for a single INPUT.")] = None,
    mapping: Map = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    no_header: NoHeader = False,
    tenant: Tenant = DEFAULT_TENANT,
) -> None:
    """Add or replace records, by ref. It buys nothing: a scan does."""

    how = FileOptions(mapping or (), encoding, sheet, has_header=not no_header)
    listing = read_listing(SUBJECTS[subject], inputs or (), file, how)
    if ref is not None and len(listing.items) != 1:
        raise typer.BadParameter("it labels one record. Give a list a ref column", param_hint="--ref")
    items = listing.items if ref is None else [listing.items[0] | {"ref": ref}]
    written = unchanged = 0
    errors: list[str] = []
    with connect_as(tenant) as (runtime, principal):
        for start in range(0, len(items), MAX_RECORDS_PER_REQUEST):
            body = {"items": items[start : start + MAX_RECORDS_PER_REQUEST]}
            done = tracking.put_records(runtime, principal, subject, body)
            written, unchanged = written + done.written, unchanged + done.unchanged
            errors += (f"Row {start + it.index + 1} is invalid: {it.error}" for it in done.invalid)
    print_message(*errors[:_MAX_INVALID_ROWS_SHOWN])
    print_message(
        f"{format_count(written, 'record')} written, {unchanged:,} unchanged, {len(errors):,} invalid."
    )
    raise typer.Exit(0 if written or unchanged else 2)


@records_app.command("list")
def list_records(
    subject: SubjectArgument,
    since: Annotated[
        int, typer.Option(min=0, max=10**18, metavar="CURSOR", help="Only what changed after this cursor.")
    ] = 0,
    state: Literal["new", "complete", "incomplete", "failed", "deleted", "erased"] | None = None,
    format_name: Annotated[
        Literal["table", "jsonl"], typer.Option("--format", help="jsonl has values.")
    ] = "table",
    tenant: Tenant = DEFAULT_TENANT,
) -> None:
    """List records in the order of their latest changes. The cursor to go on from is on stderr."""

    show = print_json_lines if format_name == "jsonl" else print_records
    cursor, has_more = str(since), True
    with connect_and_catch_up(tenant) as (runtime, principal):
        while has_more:
            page = tracking.list_changes(runtime, principal, subject, cursor, state=state)
            show(page.records)
            cursor, has_more = page.next_cursor, page.has_more
    print_message(f"Next time: --since {cursor}")


@records_app.command("show")
def show_record(subject: SubjectArgument, ref: str, tenant: Tenant = DEFAULT_TENANT) -> None:
    """Print one record as JSON."""

    with connect_and_catch_up(tenant) as (runtime, principal):
        print_json_lines([tracking.get_record(runtime, principal, subject, ref)])


@records_app.command("delete")
def delete_records(subject: SubjectArgument, refs: list[str], tenant: Tenant = DEFAULT_TENANT) -> None:
    """Stop tracking records. What was bought for them stays stored."""

    with connect_and_catch_up(tenant) as (runtime, principal):
        deleted = tracking.delete_records(runtime, principal, subject, {"refs": refs})
    print_message(f"{format_count(deleted.count, 'record')} deleted.")


@records_app.command("retry")
def retry_records(subject: SubjectArgument, tenant: Tenant = DEFAULT_TENANT) -> None:
    """Make every failed record due, and reset its attempt count."""

    with connect_and_catch_up(tenant) as (runtime, principal):
        retried = tracking.retry_records(runtime, principal, subject)
    print_message(f"The next scan retries {format_count(retried.count, 'record')}.")


@scans_app.command("set")
def set_scan(
    subject: SubjectArgument,
    budget: Budget = None,
    cron: Annotated[str | None, typer.Option(metavar="TEXT", help="In UTC. [default: 0 */6 * * *]")] = None,
    preset: Preset = None,
    fields: Fields = None,
    refresh: Refresh = None,
    size: Annotated[
        int | None,
        typer.Option(metavar="N", help="Records per run. 0, the default, is all that are due."),
    ] = None,
    order: Annotated[
        str | None, typer.Option(metavar="SOURCES", help="cheapest, default, or source names.")
    ] = None,
    callback_url: CallbackUrl = None,
    tenant: Tenant = DEFAULT_TENANT,
) -> None:
    """Make the subject's scan, or change the options given. It refreshes stale values by default."""

    with connect_and_catch_up(tenant) as (runtime, principal):
        scans = tracking.list_scans(runtime, principal).scans
        keys = set(ScanOptions.model_fields)
        before = next((it.model_dump(include=keys) for it in scans if it.subject == subject), {})
        scan_options = merge_options(
            before, budget, preset, fields, cron=cron, refresh=refresh, size=size, order=parse_order(order)
        )
        if callback_url is not None:
            scan_options["callback_url"] = callback_url or None
        scan = tracking.set_scan(
            runtime, principal, subject, scan_options | {"size": scan_options.get("size") or None}
        )
    print_message(
        f"The {subject} scan may spend ${scan.monthly_budget_usd} a month.",
        f"It has {format_count(scan.due, 'record')} due. Its next "
        f"turn is at {scan.next_at:%Y-%m-%d %H:%M %Z}.",
    )


@scans_app.command("list")
def list_scans(tenant: Tenant = DEFAULT_TENANT) -> None:
    """List the scans, with what each has spent or holds this month."""

    with connect_and_catch_up(tenant) as (runtime, principal):
        found = tracking.list_scans(runtime, principal).scans
    rows = [
        (
            scan.subject,
            scan.cron,
            ",".join(scan.fields or [scan.preset or "basic"]),
            scan.refresh,
            scan.size or "all due",
            f"${scan.spent_usd} of ${scan.monthly_budget_usd}",
            f"{scan.due:,}",
            f"{scan.next_at:%Y-%m-%d %H:%M %Z}",
            scan.last_run or "",
        )
        for scan in found
    ]
    print_columns(("subject", "cron", "fields", "refresh", "size", "month", "due", "next", "last run"), rows)
    print_message(*(scan.lag for scan in found if scan.lag))


@scans_app.command("run")
def run_scan(subject: SubjectArgument, tenant: Tenant = DEFAULT_TENANT) -> None:
    """Execute the scan now, and print its run's id. A running fleet processes the run."""

    with connect_and_catch_up(tenant) as (runtime, principal):
        scan = tracking.run_scan(runtime, principal, subject)
    if scan.last_run:
        typer.echo(scan.last_run)
    else:
        print_message(
            scan.lag or ("An open run holds the rest of its budget." if scan.due else "No record is due.")
        )


@scans_app.command("delete")
def delete_scan(subject: SubjectArgument, tenant: Tenant = DEFAULT_TENANT) -> None:
    """Stop the scan. Its records, and a run that it has started, stay."""

    with connect_and_catch_up(tenant) as (runtime, principal):
        tracking.delete_scan(runtime, principal, subject)
    print_message(f"The {subject} scan is deleted.")
