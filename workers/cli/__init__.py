"""The `enrich` command. Command modules import their heavy parts only when they run."""

import gc
import io
import sys
from collections.abc import Buffer
from typing import Annotated
lazy from importlib.metadata import version

import typer

from workers.cli.commands import COMMANDS
lazy from workers.cli.errors import explain_error

_GC_THRESHOLD = 500_000
"""Above the number of objects that the imports create, so that a short command never collects."""

app = typer.Typer(
    name="enrich",
    help="Fill in companies and people through a waterfall of vendors, within a hard cap.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _commands in COMMANDS:
    app.add_typer(_commands.app)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"enrich {version('enrich-fleet')}")
        raise typer.Exit


@app.callback()
def _parse_global_options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


class _LossyFile(io.FileIO):
    """Drops what it cannot write, so that a closed terminal does not abort a command that has paid work."""

    def write(self, data: Buffer, /) -> int:
        try:
            return super().write(data)
        except OSError:
            return memoryview(data).nbytes


def main() -> None:
    gc.set_threshold(_GC_THRESHOLD)
    stderr = io.BufferedWriter(_LossyFile(sys.stderr.fileno(), "w", closefd=False))
    sys.stderr = io.TextIOWrapper(stderr, sys.stderr.encoding, "backslashreplace", line_buffering=True)
    try:
        app()
    except Exception as error:
        explanation = explain_error(error)
        if explanation is None:
            raise
        print(f"enrich: {explanation.message}", file=sys.stderr)
        sys.exit(explanation.exit_code)
    finally:
        gc.freeze()  # Skips the final garbage collection of all imported modules at exit.
