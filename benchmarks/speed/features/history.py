"""Corrections, changes, history and reviews."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any
from uuid import uuid4

from benchmarks.speed.environment import BenchmarkEnvironment
from benchmarks.speed.features import runs
from benchmarks.speed.features.case import Case, collect_pages, parse_csv, time_interfaces
from benchmarks.speed.figures import Figure, require

_REVIEW_LIST_SIZE = 200
_FIELD = "description"
_CORRECTION_COUNT = "SELECT count(*) FROM history WHERE tenant = :tenant AND kind = 'corrected'"


def measure_corrections(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    def prepare(size: int) -> Case:
        return runs.get_enriched_case(benchmark, "company", size)

    def check(case: Case, expected_values: dict[str, str]) -> None:
        stored = {it.entity: it.value for it in case.tenant.client.list_corrections("company")}
        require(expected_values.items() <= stored.items(), "a correction was not stored")

    def correct_one(send: Callable[[Case, str, str], object], case: Case) -> dict[str, str]:
        value = uuid4().hex
        send(case, case.entities[0], value)
        return {case.entities[0]: value}

    senders: dict[str, Callable[[Case, str, str], object]] = {
        "CLI": lambda it, entity, value: it.run_cli("corrections", "set", entity, _FIELD, value),
        "HTTP": lambda it, entity, value: it.send_request(
            "PUT", f"/v1/entities/{entity}/corrections/{_FIELD}", {"value": value}
        ),
        "client": lambda it, entity, value: it.tenant.client.set_correction(entity, _FIELD, value),
    }
    interfaces = {name: partial(correct_one, send) for name, send in senders.items()}
    yield from time_interfaces(
        benchmark, "Correct one company of a list", runs.LARGE_SIZE, prepare, interfaces, check
    )
    yield from time_interfaces(
        benchmark, "Import corrections", runs.LARGE_SIZE, prepare, {"CLI": _import_corrections}, check
    )


def _import_corrections(case: Case) -> dict[str, str]:
    """Correct every complete company. Return the new values by entity."""
    values = {entity: uuid4().hex for entity in case.entities}
    rows = [{"entity": entity, "field": _FIELD, "value": value} for entity, value in values.items()]
    case.run_cli("corrections", "import", "company", case.write_table("corrections.csv", rows))
    return values


def measure_changes(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    def prepare(size: int) -> Case:
        case = runs.get_enriched_case(benchmark, "company", size)
        if case.query_integer(_CORRECTION_COUNT) < len(case.entities):
            _import_corrections(case)
        return case

    def check_changes(case: Case, changes: list[Any]) -> None:
        expected = case.query_integer(_CORRECTION_COUNT)
        require(len(changes) == expected, f"expected {expected} changes, got {len(changes)}")

    def check_history(_: Case, entries: list[Any]) -> None:
        kinds = {entry["kind"] for entry in entries}
        require(kinds >= {"filled", "corrected"}, f"the history has only the kinds {kinds}")

    interfaces: dict[str, Callable[[Case], Any]] = {
        "CLI": lambda it: parse_csv(it.run_cli("changes", "company", "--format", "csv")),
        "HTTP": lambda it: collect_pages(
            lambda cursor: it.send_request("GET", "/v1/company/changes", cursor=cursor).json(), "changes"
        ),
        "client": lambda it: collect_pages(
            lambda cursor: dict(it.tenant.client.list_changes("company", cursor=cursor)), "changes"
        ),
        "MCP": lambda it: collect_pages(partial(it.call_tool, "list_changes", subject="company"), "changes"),
    }
    yield from time_interfaces(benchmark, "List changes", runs.LARGE_SIZE, prepare, interfaces, check_changes)
    interfaces = {
        "CLI": lambda it: parse_csv(it.run_cli("history", it.entities[0], "--format", "csv")),
        "HTTP": lambda it: it.send_request("GET", f"/v1/entities/{it.entities[0]}/history").json()["history"],
        "client": lambda it: it.tenant.client.get_history(it.entities[0]).model_dump()["history"],
    }
    yield from time_interfaces(
        benchmark, "History of one company", runs.LARGE_SIZE, prepare, interfaces, check_history
    )


def measure_reviews(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    choices: dict[int, str] = {}
    """The first candidate's id, for each review of the current case."""

    def prepare(size: int) -> Case:
        """Explorium cannot detect namesakes, so each of its matches by name becomes a review."""
        case = Case(benchmark, "company", size)
        case.items = [{"name": benchmark.sandbox.population.company(index).name} for index in range(size)]
        runs.run_by_client(case, order=["explorium.match", "explorium.firmographics"])
        choices.clear()
        choices.update({it.id: it.candidates[0].id for it in case.tenant.client.list_reviews("company")})
        require(len(choices) >= size / 4, f"only {len(choices)} of {size} rows have a review")
        return case

    def check_listing(_: Case, review_ids: set[int]) -> None:
        require(review_ids == choices.keys(), f"expected {len(choices)} reviews, got {len(review_ids)}")

    def check_decisions(case: Case, _: object) -> None:
        chosen = {it.id: it.candidate_id for it in case.tenant.client.list_reviews("company", "chosen")}
        require(chosen == choices, f"expected {len(choices)} chosen reviews, got {len(chosen)}")

    def list_review_ids(get_page: Callable[..., Any]) -> set[int]:
        return {review["id"] for review in collect_pages(get_page, "reviews")}

    def decide_by_cli(case: Case) -> None:
        rows = [{"review_id": key, "candidate_id": choices[key], "choice": "x"} for key in choices]
        case.run_cli("reviews", "apply", "company", case.write_table("reviews.csv", rows))

    interfaces: dict[str, Callable[[Case], Any]] = {
        "CLI": lambda it: {
            int(row["review_id"]) for row in parse_csv(it.run_cli("reviews", "export", "company"))
        },
        "HTTP": lambda it: list_review_ids(
            lambda cursor: it.send_request("GET", "/v1/company/reviews", cursor=cursor).json()
        ),
        "client": lambda it: {review.id for review in it.tenant.client.list_reviews("company")},
        "MCP": lambda it: list_review_ids(partial(it.call_tool, "list_reviews", subject="company")),
    }
    yield from time_interfaces(
        benchmark, "List reviews", _REVIEW_LIST_SIZE, cache(prepare), interfaces, check_listing
    )
    interfaces = {
        "CLI": decide_by_cli,
        "HTTP": lambda it: [
            it.send_request("POST", f"/v1/company/reviews/{key}", {"candidate_id": choices[key]})
            for key in choices
        ],
        "client": lambda it: [
            it.tenant.client.decide_review("company", *choice) for choice in choices.items()
        ],
    }
    yield from time_interfaces(
        benchmark, "Decide every review", _REVIEW_LIST_SIZE, prepare, interfaces, check_decisions
    )
