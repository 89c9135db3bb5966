"""`enrich backup` and `enrich restore`."""

from pathlib import Path
from typing import Annotated

import typer

lazy from tasks.operations import backup
lazy from tasks.operations.authorization import OPERATOR
lazy from workers.cli.connection import connect_unmigrated
lazy from workers.cli.terminal import format_count, print_message

app = typer.Typer()

File = Annotated[Path, typer.Argument(metavar="FILE", show_default=False)]

_TIME_FORMAT = "%Y-%m-%d %H:%M:%S UTC"
_UNKNOWN_HISTORY = (
    "The database was empty or unrelated, so these events since the backup are unknown:",
    "- Erasures. Before you start the fleet, run `enrich suppressions apply FILE` or erase the people again.",
    "- Revoked keys and rotated callback secrets, which are valid again. Check `enrich keys list`.",
    "- Bounces. Import them again with `enrich bounces import`.",
    "- Spend, which is missing from this month's caps and budgets. Lower them by that amount.",
)


@app.command("backup")
def create_backup(file: File) -> None:
    """Write the database and the media files to FILE, with mode 0600. The fleet may be running."""
    with connect_unmigrated() as runtime:
        result = backup.create_backup(runtime, OPERATOR, file)
    print_message(
        f"Wrote {format_count(result.table_count, 'table')} and "
        f"{format_count(result.image_count, 'image')} to {file}."
    )
    if result.missing_image_count:
        print_message(
            f"The media location lacks {format_count(result.missing_image_count, 'image')}. "
            "Check ENRICH_MEDIA_URL."
        )


@app.command("restore")
def restore_backup(
    file: File, yes: Annotated[bool, typer.Option("--yes", help="Do not ask for confirmation.")] = False
) -> None:
    """Replace the database and the media files with a backup. It keeps later erasures and spend."""
    created_at = f"{backup.read_backup_time(file):{_TIME_FORMAT}}"
    if not yes:
        typer.confirm(f"Replace all data with the backup of {created_at}?", abort=True, err=True)
    with connect_unmigrated() as runtime:
        result = backup.restore_backup(runtime, OPERATOR, file)
    print_message(
        f"Restored the backup of {created_at}, and cancelled "
        f"{format_count(result.cancelled_run_count, 'open run')}."
    )
    if result.has_later_history:
        erased = format_count(result.erased_person_count, "person", "people")
        print_message(f"Later erasures, revocations, bounces and spend were kept. Erased {erased} again.")
    else:
        print_message(*_UNKNOWN_HISTORY)
    print_message(
        "Results that were paid for after the backup are lost, and cost money if they are requested again."
    )
