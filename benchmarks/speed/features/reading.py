"""The features that make no paid call: estimate, report, export and erasure."""

import json
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from typing import Any

from benchmarks.speed.environment import BenchmarkEnvironment
from benchmarks.speed.features import runs
from benchmarks.speed.features.case import Case, parse_csv, time_interfaces
from benchmarks.speed.figures import Figure, require

LARGE_SIZE = 10_000


def measure_estimate(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    def check(case: Case, estimate: dict[str, Any]) -> None:
        require(estimate["rows"]["to_look_up"] == len(case.items), f"the estimate counted {estimate['rows']}")
        require(not benchmark.sandbox.tally().charges, "an estimate made a paid call")

    interfaces: dict[str, Callable[[Case], Any]] = {
        "CLI": lambda it: json.loads(
            it.run_cli("company", "--file", it.file, "--dry-run", "--format", "jsonl")
        ),
        "HTTP": lambda it: it.send_request("POST", "/v1/company/estimate", {"items": it.items}).json(),
        "client": lambda it: it.tenant.client.estimate("company", it.items).model_dump(),
    }
    return time_interfaces(
        benchmark, "Estimate", LARGE_SIZE, partial(Case, benchmark, "company"), interfaces, check
    )


def measure_report(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    def fetch_by_http(format_name: str, case: Case) -> str:
        return case.send_request("GET", f"/v1/runs/{case.run_id}/report", format=format_name).text

    def check(case: Case, text: str) -> None:
        cost = case.tenant.client.run(case.run_id).cost_usd
        if text.startswith("{"):
            require(Decimal(json.loads(text)["cost_usd"]) == cost, "the report's total is not the run's")
        else:
            require(
                f"${int(cost):,}" in text or text.count("\n") > len(case.items), "the report has no total"
            )

    interfaces: dict[str, Callable[[Case], str]] = {
        "CLI": lambda it: it.run_cli("report", it.run_id),
        "CLI, CSV": lambda it: it.run_cli("report", it.run_id, "--format", "csv"),
        **{f"HTTP, {name.upper()}": partial(fetch_by_http, name) for name in ("json", "html", "csv")},
        "client": lambda it: it.tenant.client.report(it.run_id).model_dump_json(),
    }
    return time_interfaces(
        benchmark,
        "Report",
        LARGE_SIZE,
        partial(runs.get_enriched_case, benchmark, "company"),
        interfaces,
        check,
    )


def measure_export(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    def check(case: Case, refs: list[str]) -> None:
        require(refs == [item["ref"] for item in case.items], "the export is not the list, in order")

    interfaces: dict[str, Callable[[Case], list[Any]]] = {
        "CLI": lambda it: [row["ref"] for row in parse_csv(it.run_cli("runs", "export", it.run_id))],
        "HTTP": lambda it: [item["ref"] for item in it.tenant.caller.list_items(it.run_id)],
        "client": lambda it: [item.ref for item in it.tenant.client.items(it.run_id)],
    }
    return time_interfaces(
        benchmark,
        "Export",
        LARGE_SIZE,
        partial(runs.get_enriched_case, benchmark, "company"),
        interfaces,
        check,
    )


def measure_erasure(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    def pick_person(case: Case) -> str:
        """Each pass erases another."""
        return str(case.items.pop()["linkedin_url"])

    def check(_: Case, erased: dict[str, Any]) -> None:
        require(erased["runs"] == 1 and erased["identities"], f"the erasure matched no person: {erased}")

    interfaces: dict[str, Callable[[Case], Any]] = {
        "CLI": lambda it: json.loads(it.run_cli("erase", pick_person(it))),
        "HTTP": lambda it: it.send_request(
            "POST", "/v1/people/erase", {"person": {"linkedin_url": pick_person(it)}}
        ).json(),
        "client": lambda it: it.tenant.client.erase({"linkedin_url": pick_person(it)}).model_dump(),
    }
    return time_interfaces(
        benchmark,
        "Erase one person of a list",
        runs.LARGE_SIZE,
        partial(runs.get_enriched_case, benchmark, "people"),
        interfaces,
        check,
    )
