"""Errors of the local fleet."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

OUTPUT_TAIL_LINES = 15


class LocalFleetError(RuntimeError):
    """A server or process cannot run. The message names the cause and is fit to show to the user."""


def format_output_tail(lines: Iterable[str]) -> str:
    """Indent the last lines of a program's output, for an error message."""
    last_lines = [line for line in lines if line.strip()][-OUTPUT_TAIL_LINES:]
    return "".join(f"\n  {line}" for line in last_lines)


@contextmanager
def wrap_os_errors(failure: str) -> Iterator[None]:
    """Convert an OSError (permissions, a full disk) into a LocalFleetError that names the operation."""
    try:
        yield
    except OSError as error:
        raise LocalFleetError(f"{failure}: {error}") from error
