"""Defers Ctrl-C, because a KeyboardInterrupt between a paid call and its commit would lose the result."""

import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import typer

from workers.local.signals import DUPLICATE_SIGNAL_WINDOW_S


class Interrupts:
    def __init__(self) -> None:
        self.signal: int | None = None
        self.repeated = False
        self._first_at = 0.0

    def exit_if_any(self) -> None:
        """Exit with the shell's status for the received signal, 128 + its number."""
        if self.signal:
            raise typer.Exit(128 + self.signal)

    def record_signal(self, number: int, _frame: object) -> None:
        if self.signal is None:
            self.signal, self._first_at = number, time.monotonic()
        elif time.monotonic() - self._first_at > DUPLICATE_SIGNAL_WINDOW_S:
            self.repeated = True


@contextmanager
def defer_interrupts() -> Iterator[Interrupts]:
    """Within the block SIGINT, SIGTERM and SIGHUP are only recorded. Under `nohup` SIGHUP stays ignored.

    Afterwards SIGHUP is ignored: a closing terminal repeats it while the result is being written.
    """
    interrupts = Interrupts()
    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, interrupts.record_signal))
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            signal.signal(signal.SIGHUP, interrupts.record_signal)
            stack.callback(signal.signal, signal.SIGHUP, signal.SIG_IGN)
        yield interrupts
