"""Scans and events, from submitting the list until every record has been enriched."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from kombu import Connection

from benchmarks.speed.environment import BenchmarkEnvironment
from benchmarks.speed.features.case import Case, time_interfaces
from benchmarks.speed.figures import Figure, require
from benchmarks.speed.tenant_client import TIMEOUT_S
from enrich.events import MAX_EVENTS_PER_REQUEST, QUEUE, Event
from tests.support.stack import wait_until

LARGE_SIZE = 2000
_BUDGET_USD = 100_000
_RECORDS = "SELECT count(*) FROM records WHERE tenant = :tenant AND subject = 'company'"


def measure_scans(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    interfaces = {"CLI": _scan_by_cli, "HTTP": _scan_by_http}
    return time_interfaces(
        benchmark,
        "Add records and scan them",
        LARGE_SIZE,
        partial(Case, benchmark, "company"),
        interfaces,
        _check_records,
    )


def measure_events(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    interfaces = {
        "CLI": _send_by_cli,
        "HTTP": _send_by_http,
        "client": _send_by_client,
        "queue": _send_by_queue,
    }
    return time_interfaces(
        benchmark, "Events", LARGE_SIZE, partial(_create_subscription, benchmark), interfaces, _check_records
    )


def _scan_by_cli(case: Case) -> None:
    case.run_cli("records", "add", "company", "--file", case.file)
    case.run_cli("scans", "set", "company", "--budget", _BUDGET_USD)
    case.run_cli("scans", "run", "company")
    _wait_until_enriched(case)


def _scan_by_http(case: Case) -> None:
    case.send_request("POST", "/v1/company/records", {"items": case.items})
    case.send_request("PUT", "/v1/company/scan", {"monthly_budget_usd": _BUDGET_USD})
    case.send_request("POST", "/v1/company/scan/run")
    _wait_until_enriched(case)


def _create_subscription(benchmark: BenchmarkEnvironment, size: int) -> Case:
    """Without a batching delay, which would be timed as work."""
    case, mapping = Case(benchmark, "company", size), {"ref": "data.ref", "domain": "data.domain"}
    options = {"types": ["lead.*"], "mapping": mapping, "gather_s": 0, "monthly_budget_usd": _BUDGET_USD}
    case.send_request("PUT", "/v1/company/subscriptions/leads", options)
    return case


def _build_events(case: Case) -> list[dict[str, Any]]:
    return [
        {"tenant": case.tenant.name, "id": it["ref"], "type": "lead.new", "data": it} for it in case.items
    ]


def _send_by_cli(case: Case) -> None:
    file = case.directory / "events.jsonl"
    file.write_text("\n".join(map(json.dumps, _build_events(case))))
    case.run_cli("events", "send", file)
    _wait_until_enriched(case)


def _send_by_http(case: Case) -> None:
    for events in _split_events(_build_events(case)):
        case.send_request("POST", "/v1/events", events)
    _wait_until_enriched(case)


def _send_by_client(case: Case) -> None:
    for events in _split_events(_build_events(case)):
        case.tenant.client.send_events(map(Event.model_validate, events))
    _wait_until_enriched(case)


def _split_events(events: list[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    return (
        events[first : first + MAX_EVENTS_PER_REQUEST]
        for first in range(0, len(events), MAX_EVENTS_PER_REQUEST)
    )


def _send_by_queue(case: Case) -> None:
    with Connection(case.tenant.deployment.env["ENRICH_REDIS_URL"]) as connection:
        producer = connection.Producer()
        for event in _build_events(case):
            producer.publish(event, routing_key=QUEUE)
    _wait_until_enriched(case)


def _wait_until_enriched(case: Case) -> None:
    wait_until(lambda: case.query_integer(f"{_RECORDS} AND state <> 'new'") == len(case.items), TIMEOUT_S)


def _check_records(case: Case, _: None) -> None:
    complete, size = case.query_integer(f"{_RECORDS} AND state = 'complete'"), len(case.items)
    require(complete >= size / 4, f"only {complete} of {size} records are complete")
