"""The MCP tools for runs and entities. The scenarios of changes and reviews time the other two."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

from benchmarks.speed.environment import BenchmarkEnvironment
from benchmarks.speed.features import runs
from benchmarks.speed.features.case import SMALL_SIZE, Case, time_interfaces
from benchmarks.speed.figures import Figure, require


def measure_mcp_tools(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    def estimate_cost(case: Case) -> Any:
        return case.call_tool("estimate_cost", subject="company", items=case.items)

    def check_estimate(case: Case, reply: Any) -> None:
        require(reply["rows"]["to_look_up"] == len(case.items), f"the estimate counted {reply['rows']}")

    def check_items(case: Case, items: list[Any]) -> None:
        case.tenant.load_checked_items(runs.get_latest_run(case))
        refs = [item["ref"] for item in items]
        require(refs == [item["ref"] for item in case.items], "the pages differ from the list")

    def look_up_entity(case: Case) -> Any:
        return case.call_tool("lookup_entity", subject="company", item=case.items[0])

    def check_entity(case: Case, reply: Any) -> None:
        expected = case.tenant.client.look_up("company", case.items[0]).entity
        require(reply["entity"] == expected, f"expected entity {expected}, got {reply['entity']}")

    create_case, get_enriched_case = (
        partial(Case, benchmark, "company"),
        partial(runs.get_enriched_case, benchmark, "company"),
    )
    yield from time_interfaces(
        benchmark, "estimate_cost", runs.LARGE_SIZE, create_case, {"MCP": estimate_cost}, check_estimate
    )
    yield from time_interfaces(
        benchmark,
        "enrich_items and get_run",
        runs.LARGE_SIZE,
        create_case,
        {"MCP": runs.run_by_mcp},
        check_items,
    )
    yield from time_interfaces(
        benchmark, "lookup_entity", runs.LARGE_SIZE, get_enriched_case, {"MCP": look_up_entity}, check_entity
    )
    case, started = create_case(SMALL_SIZE), time.perf_counter()
    with case.connect_mcp():
        seconds = time.perf_counter() - started
    yield Figure("Start the server and list its tools: MCP", seconds, "s")
