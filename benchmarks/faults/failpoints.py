"""File-based signalling between the harness and the instrumented processes."""

import os
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, cast

DIRECTORY_VARIABLE = "FAULTS_DIRECTORY"
ROLE_VARIABLE = "FAULTS_ROLE"
DISABLED_SAFEGUARD_VARIABLE = "FAULTS_DISABLED_SAFEGUARD"
POISON_DOMAIN = "poison.example"

Point = Literal["entering", "reserved", "answered", "writing", "committed"]
Action = Literal["kill", "kill_parent", "freeze", "freeze_all", "disconnect"]


@dataclass(frozen=True)
class Failpoints:
    """A failpoint triggers in the first process of its role that reaches its point, unlike a timed signal."""

    directory: Path

    def enable_failpoint(self, role: str, point: Point, action: Action) -> str:
        name = f"{role}.{point}.{action}.{uuid.uuid4().hex}"
        (self.directory / "enabled" / name).touch()
        return name

    def disable_failpoint(self, name: str) -> None:
        (self.directory / "enabled" / name).unlink(missing_ok=True)

    def trigger_failpoint(self, role: str, point: Point) -> Action | None:
        for failpoint in (self.directory / "enabled").iterdir():
            if failpoint.name.startswith(f"{role}.{point}."):
                with suppress(FileNotFoundError):  # Another process triggered it first.
                    failpoint.rename(self.directory / "triggered" / f"{failpoint.name}.{os.getpid()}")
                    return cast(Action, failpoint.name.split(".")[2])
        return None

    def get_triggering_pid(self, name: str) -> int | None:
        return next((int(it.suffix[1:]) for it in (self.directory / "triggered").glob(f"{name}.*")), None)

    def record_event(self, event: str) -> None:
        with (self.directory / event).open("ab") as counts:
            counts.write(b".")

    def count_events(self, event: str) -> int:
        counts = self.directory / event
        return counts.stat().st_size if counts.exists() else 0

    @property
    def is_duplicating(self) -> bool:
        return (self.directory / "duplicating").exists()

    def reset(self, *, is_duplicating: bool) -> None:
        for name in ("enabled", "triggered"):
            (self.directory / name).mkdir(parents=True, exist_ok=True)
        for name in ("duplicating", "duplicated", "poisoned"):
            (self.directory / name).unlink(missing_ok=True)
        if is_duplicating:
            self.record_event("duplicating")
