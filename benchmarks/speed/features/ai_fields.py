"""Labels and embeddings of companies whose descriptions are stored, and the search for similar ones."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from uuid import uuid4

from benchmarks.speed.environment import BenchmarkEnvironment
from benchmarks.speed.features import runs
from benchmarks.speed.features.case import Case, time_interfaces
from benchmarks.speed.figures import Figure, require
from enrich.models.ai import AiFieldDefinition

LARGE_SIZE = 300
_DEFINITIONS = {
    "label": AiFieldDefinition(
        kind="label",
        inputs=["description"],
        labels={"supplier": "Supplies a product", "other": "Any other company"},
    ),
    "embedding": AiFieldDefinition(kind="embedding", inputs=["description"]),
}


def measure_ai_fields(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    for name in _DEFINITIONS:
        prepare, interfaces = (
            partial(_define_field, benchmark, name),
            runs.build_field_interfaces(f"ai.{name}"),
        )
        yield from time_interfaces(
            benchmark, f"AI {name}s", LARGE_SIZE, prepare, interfaces, partial(_check_values, name)
        )
    yield from _measure_similar(benchmark)


def _define_field(benchmark: BenchmarkEnvironment, name: str, size: int) -> Case:
    """Deleting the definition and the cached replies makes every pass call the model."""
    case = runs.get_enriched_case(benchmark, "company", size)
    if any(it.name == name for it in case.tenant.client.list_ai_fields("company")):
        case.tenant.client.delete_ai_field("company", name)
    definition = _DEFINITIONS[name].model_copy(update={"instructions": uuid4().hex})
    case.tenant.client.set_ai_field("company", name, definition)
    return case


def _check_values(name: str, case: Case, _: object) -> None:
    items = case.tenant.client.items(runs.get_latest_run(case))
    filled_count = sum(item.field_states[f"ai.{name}"] == "filled" for item in items)
    require(filled_count >= len(case.items) / 4, f"only {filled_count} items have ai.{name}")
    require(case.benchmark.sandbox.tally("ai").charges, "the model was not called")


def _measure_similar(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    field = "ai.embedding"

    def check(case: Case, neighbours: list[Any]) -> None:
        require(len(neighbours) >= min(10, len(case.items) / 4), f"only {len(neighbours)} similar entities")

    interfaces: dict[str, Callable[[Case], Any]] = {
        "CLI": lambda it: json.loads(it.run_cli("similar", it.entities[0], "--field", field, "--json"))[
            "items"
        ],
        "HTTP": lambda it: it.send_request(
            "GET", f"/v1/entities/{it.entities[0]}/similar", field=field
        ).json()["items"],
        "client": lambda it: it.tenant.client.find_similar_entities(it.entities[0], field),
    }
    return time_interfaces(
        benchmark,
        "Similar entities",
        LARGE_SIZE,
        partial(runs.get_enriched_case, benchmark, "company"),
        interfaces,
        check,
    )
