"""Segments of tracked records, and the preview of a yearly plan. An applied plan would start a scan."""

import json
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from benchmarks.speed.environment import BenchmarkEnvironment
from benchmarks.speed.features.case import Case, time_interfaces
from benchmarks.speed.figures import Figure, require

LARGE_SIZE = 10_000
_BUDGET_USD = "2000"


def measure_segments(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    @cache
    def create_case(size: int) -> Case:
        case = Case(benchmark, "company", size)
        case.tenant.client.track("company", [it | {"segment": "AB"[int(it["ref"]) % 2]} for it in case.items])
        return case

    def prepare(size: int) -> Case:
        case = create_case(size)
        case.tenant.client.set_segment("company", "A", 2)
        return case

    def check_segment(case: Case, _: object) -> None:
        segment = case.tenant.client.list_segments("company")[0]
        require(
            (segment.priority, segment.record_count) == (1, (len(case.items) + 1) // 2),
            f"the segment is {segment}",
        )

    def check_plan(case: Case, plan: dict[str, Any]) -> None:
        record_count = sum(it["record_count"] for it in plan["segments"])
        require(record_count == len(case.items), f"the plan covers {record_count} records")
        require(float(plan["planned_usd"]) > 0, "planned_usd is 0")

    interfaces: dict[str, Callable[[Case], Any]] = {
        "CLI": lambda it: it.run_cli("segments", "set", "company", "A", "--priority", 1),
        "HTTP": lambda it: it.send_request("PUT", "/v1/company/segments/A", {"priority": 1}),
        "client": lambda it: it.tenant.client.set_segment("company", "A", 1),
    }
    yield from time_interfaces(benchmark, "Set a segment", LARGE_SIZE, prepare, interfaces, check_segment)
    interfaces = {
        "CLI": lambda it: json.loads(it.run_cli("plan", "--yearly-budget", _BUDGET_USD, "--json")),
        "HTTP": lambda it: it.send_request("POST", "/v1/plan", {"yearly_budget_usd": _BUDGET_USD}).json(),
        "client": lambda it: it.tenant.client.plan_year(_BUDGET_USD).model_dump(),
    }
    yield from time_interfaces(benchmark, "Yearly plan", LARGE_SIZE, prepare, interfaces, check_plan)
