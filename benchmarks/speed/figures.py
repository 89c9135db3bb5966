"""What a scenario reports, and how that is shown."""

import operator
import os
import platform
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Literal

import psutil
from rich import box
from rich.console import Console
from rich.table import Table

_RELATIONS = {"at least": operator.ge, "under": operator.lt, "at most": operator.le}
_NON_TERMINAL_WIDTH = 200

print_progress = Console(stderr=True, markup=False, highlight=False, soft_wrap=True).print


class WorkNotDone(Exception):
    """What was timed is not the work that the figure would claim."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise WorkNotDone(message)


@dataclass(frozen=True)
class Target:
    relation: Literal["at least", "under", "at most"]
    bound: float


@dataclass(frozen=True)
class Figure:
    work: str
    value: float | None
    """None if this scale is too small to tell."""
    unit: str
    target: Target | None = None
    note: str = ""
    samples: Sequence[float] = ()

    @property
    def verdict(self) -> str:
        if self.target is None or self.value is None:
            return ""
        return "met" if _RELATIONS[self.target.relation](self.value, self.target.bound) else "missed"

    def format_cells(self) -> list[str]:
        target = (
            f"{self.target.relation} {format_number(self.target.bound)} {self.unit}" if self.target else ""
        )
        measured = "not measured" if self.value is None else f"{format_number(self.value)} {self.unit}"
        spread = ""
        if len(self.samples) > 1:
            spread = (
                f"{len(self.samples)} samples, {format_number(min(self.samples))} "
                f"to {format_number(max(self.samples))}"
            )
        return [self.work, target, measured, self.verdict, "; ".join(filter(None, [spread, self.note]))]

    def as_json(self) -> dict[str, object]:
        return asdict(self) | {"verdict": self.verdict or None}


def build_median_figure(
    work: str, samples: Sequence[float], unit: str, target: Target | None = None, note: str = ""
) -> Figure:
    return Figure(work, median(samples), unit, target, note, samples)


def format_number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_figures(title: str, figures: Sequence[Figure]) -> None:
    console = Console(markup=False, highlight=False)
    if not console.is_terminal:
        console.width = _NON_TERMINAL_WIDTH
    rows = [figure.format_cells() for figure in figures]
    columns = zip(("Work", "Target", "Measured", "Verdict", "Notes"), *rows, strict=True)
    heading, *body = zip(*(column for column in columns if any(column[1:])), strict=True)
    table = Table(*heading, box=box.MARKDOWN)
    for row in body:
        table.add_row(*row)
    console.print(f"\n{title}", table)


def describe_hardware() -> str:
    models = [
        line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")
    ]
    processor = models[0].partition(": ")[2] if models else platform.machine()
    memory_gib = psutil.virtual_memory().total / 2**30
    return (
        f"{len(os.sched_getaffinity(0))} cores of {processor}, {memory_gib:.0f} GiB, "
        f"Linux {platform.release()}, Python {platform.python_version()}, Celery {version('celery')}, "
        f"load {os.getloadavg()[0]:.1f} at the start"
    )
