"""`enrich history`, `changes`, `unmerge`, `corrections` and `reviews`."""

from getpass import getuser
from pathlib import Path
from typing import Annotated, Literal

import typer

from enrich.subjects import DEFAULT_TENANT
from workers.cli.options import Format, Output, SubjectArgument, Tenant
lazy from tasks.history import changes, corrections, reviews
lazy from tasks.operations import tracking
lazy from workers.cli.connection import connect_to_database_as
lazy from workers.cli.execution.history import apply_rows, iterate_pages, read_sheet, write_listing
lazy from workers.cli.output import history_sheets
lazy from workers.cli.output.destination import validate_destination
lazy from workers.cli.terminal import format_count, print_message

app = typer.Typer()
corrections_app = typer.Typer(help="Correct values, so that no run replaces them.", no_args_is_help=True)
reviews_app = typer.Typer(help="Choose the right candidate for ambiguous rows.", no_args_is_help=True)
app.add_typer(corrections_app, name="corrections")
app.add_typer(reviews_app, name="reviews")

EntityRef = Annotated[str, typer.Argument(metavar="REF", help="The entity ref that `enrich entity` prints.")]
Author = Annotated[
    str,
    typer.Option(metavar="NAME", default_factory=getuser, show_default="your user name", help="Who decided."),
]
SheetFile = Annotated[Path, typer.Argument(metavar="FILE", help="A CSV file or a workbook.")]


@app.command("history")
def show_history(
    ref: EntityRef, output: Output = None, format_name: Format = None, tenant: Tenant = DEFAULT_TENANT
) -> None:
    """List an entity's first values, changes, corrections and merges, oldest first."""
    destination = validate_destination(format_name, output)
    with connect_to_database_as(tenant) as (runtime, principal):
        history = changes.get_history(runtime, principal, ref).history
    columns = history_sheets.HISTORY_COLUMNS
    write_listing(destination, columns, (history_sheets.build_entry_row(it, columns) for it in history))


@app.command("changes")
def list_changes(
    subject: SubjectArgument,
    *,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="As in 2027-01-01.")] = None,
    kind: Literal["changed", "job_changed", "corrected", "correction_deleted"] | None = None,
    field: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    segment: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    cursor: Annotated[str, typer.Option(metavar="ID", help="Start after the change with this id.")] = "",
    output: Output = None,
    format_name: Format = None,
    tenant: Tenant = DEFAULT_TENANT,
) -> None:
    """List the values that have changed, oldest first. It costs nothing."""
    destination, columns = validate_destination(format_name, output), history_sheets.CHANGE_COLUMNS
    query = {"since": since, "kind": kind, "field": field, "segment": segment}
    with connect_to_database_as(tenant) as (runtime, principal):
        pages = iterate_pages(
            lambda at: changes.list_changes(runtime, principal, subject, query | {"cursor": at}), cursor
        )
        write_listing(
            destination,
            columns,
            (history_sheets.build_entry_row(it, columns) for page in pages for it in page.changes),
        )


@app.command("unmerge")
def unmerge_entity(
    ref: Annotated[
        str, typer.Argument(metavar="REF", help="The `absorbed` ref that `enrich history` prints.")
    ],
    *,
    author: Author,
    tenant: Tenant = DEFAULT_TENANT,
) -> None:
    """Undo a wrong merge. No run merges the two entities again."""
    with connect_to_database_as(tenant) as (runtime, principal):
        typer.echo(corrections.unmerge_entity(runtime, principal, ref, {"author": author}).model_dump_json())


@corrections_app.command("set")
def set_correction(
    ref: EntityRef,
    field: str,
    value: Annotated[str | None, typer.Argument()] = None,
    *,
    empty: Annotated[
        bool, typer.Option("--empty", help="The vendors' value is wrong: keep it empty.")
    ] = False,
    author: Author,
    tenant: Tenant = DEFAULT_TENANT,
) -> None:
    """State a field's right value. No run replaces it or buys the field again."""
    if empty == (value is not None):
        raise typer.BadParameter("give either VALUE or --empty")
    with connect_to_database_as(tenant) as (runtime, principal):
        body = {"value": value, "author": author}
        typer.echo(corrections.set_correction(runtime, principal, ref, field, body).model_dump_json())


@corrections_app.command("delete")
def delete_correction(ref: EntityRef, field: str, *, author: Author, tenant: Tenant = DEFAULT_TENANT) -> None:
    """Delete a correction, which restores the vendor's value."""
    with connect_to_database_as(tenant) as (runtime, principal):
        corrections.delete_correction(runtime, principal, ref, field, {"author": author})


@corrections_app.command("list")
def list_corrections(
    subject: SubjectArgument,
    output: Output = None,
    format_name: Format = None,
    tenant: Tenant = DEFAULT_TENANT,
) -> None:
    """List the corrections, in the columns that `enrich corrections import` reads."""
    destination = validate_destination(format_name, output)
    with connect_to_database_as(tenant) as (runtime, principal):
        pages = iterate_pages(
            lambda at: corrections.list_corrections(runtime, principal, subject, {"cursor": at})
        )
        rows = (history_sheets.build_correction_row(it) for page in pages for it in page.corrections)
        write_listing(destination, history_sheets.CORRECTION_COLUMNS, rows)


@corrections_app.command("import")
def import_corrections(
    subject: SubjectArgument, file: SheetFile, *, author: Author, tenant: Tenant = DEFAULT_TENANT
) -> None:
    """Set one correction for each row. The columns are entity or ref, field, value and optionally author."""
    rows = read_sheet(file, history_sheets.read_corrections)
    with connect_to_database_as(tenant) as (runtime, principal):

        def apply_row(row: history_sheets.CorrectionRow) -> None:
            entity = row.entity or tracking.get_record_entity(runtime, principal, subject, row.record_ref)
            body = {"value": row.parse_value(), "author": row.author or author}
            corrections.set_correction(runtime, principal, entity, row.field, body)

        apply_rows(rows, apply_row, "correction")


@reviews_app.command("export")
def export_reviews(
    subject: SubjectArgument,
    state: Literal["open", "chosen", "dismissed"] = "open",
    output: Output = None,
    format_name: Format = None,
    tenant: Tenant = DEFAULT_TENANT,
) -> None:
    """Write one row for each candidate. Put x, or none, in the choice column, then run `reviews apply`."""
    destination = validate_destination(format_name, output, default="csv")
    with connect_to_database_as(tenant) as (runtime, principal):
        pages = iterate_pages(
            lambda at: reviews.list_reviews(runtime, principal, subject, {"state": state, "cursor": at})
        )
        listed = [review for page in pages for review in page.reviews]
    write_listing(destination, *history_sheets.build_review_table(subject, listed))
    print_message(f"Exported {format_count(len(listed), 'review')}.")


@reviews_app.command("apply")
def apply_reviews(
    subject: SubjectArgument, file: SheetFile, *, author: Author, tenant: Tenant = DEFAULT_TENANT
) -> None:
    """Decide the reviews that have a choice in an exported sheet. It costs nothing."""
    rows = read_sheet(file, history_sheets.read_decisions)
    with connect_to_database_as(tenant) as (runtime, principal):

        def apply_row(row: history_sheets.DecisionRow) -> None:
            body = {"candidate_id": row.parse_candidate_id(), "author": author}
            reviews.decide_review(runtime, principal, subject, row.review_id, body)

        apply_rows(rows, apply_row, "decision")


@reviews_app.command("undo")
def reopen_review(
    subject: SubjectArgument,
    review_id: Annotated[int, typer.Argument(metavar="ID")],
    tenant: Tenant = DEFAULT_TENANT,
) -> None:
    """Undo a review's decision, so that it is open again."""
    with connect_to_database_as(tenant) as (runtime, principal):
        reviews.reopen_review(runtime, principal, subject, review_id)
