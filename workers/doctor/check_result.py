"""The result of a check."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class CheckResult:
    level: Literal["ok", "warning", "fault"]
    topic: str
    detail: str
    remedy: str | None = None


def report_ok(topic: str, detail: str) -> CheckResult:
    return CheckResult("ok", topic, detail)


def report_warning(topic: str, detail: str, remedy: str) -> CheckResult:
    return CheckResult("warning", topic, detail, remedy)


def report_fault(topic: str, detail: str, remedy: str) -> CheckResult:
    return CheckResult("fault", topic, detail, remedy)
