"""Uncached runs, from the call to the run's end. The command also writes the result to a file."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

from celery import Celery

from benchmarks.speed.environment import BenchmarkEnvironment
from benchmarks.speed.features.case import Case, collect_pages, time_interfaces
from benchmarks.speed.figures import Figure, require
from benchmarks.speed.tenant_client import TIMEOUT_S, check_finished
from enrich.contract import ENDED, Preset, Run
from enrich.subjects import SubjectName
from tests.support.deployment import Deployment

LARGE_SIZE = 1000
_MAX_COST_USD = 10_000


def measure_basic(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    return _measure_runs(benchmark, "Companies, Basic", "company", "basic", "description")


def measure_standard(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    return _measure_runs(benchmark, "Companies, Standard with logos", "company", "standard", "logo")


def measure_people(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    return _measure_runs(benchmark, "People with email", "people", "standard", "work_email")


def get_enriched_case(benchmark: BenchmarkEnvironment, subject: SubjectName, size: int) -> Case:
    """Return a case with one finished run. Interfaces and scenarios share it while the fleet is up."""
    case = _create_enriched_case(benchmark, benchmark.get_default_fleet(), subject, size)
    case.reset_bill()
    return case


@cache
def _create_enriched_case(
    benchmark: BenchmarkEnvironment, deployment: Deployment, subject: SubjectName, size: int
) -> Case:
    case = Case(benchmark, subject, size, deployment)
    run_by_client(case, preset="basic" if subject == "company" else "standard")
    case.entities = [str(it.entity) for it in case.tenant.client.items(case.run_id) if it.state == "complete"]
    return case


def get_latest_run(case: Case) -> Run:
    """Raise `WorkNotDone` unless the run has finished every item."""
    run = next(case.tenant.client.list_runs())
    check_finished(run, len(case.items))
    return run


def run_by_client(case: Case, **options: Any) -> None:
    client = case.tenant.client
    start = client.company if case.subject == "company" else client.people
    case.run_id = client.wait(start(case.items, **options), timeout_s=TIMEOUT_S).id


def run_by_mcp(case: Case, **options: Any) -> list[Any]:
    """Return the run's items, which the tools give in pages of 20."""
    reply = case.call_tool(
        "enrich_items", subject=case.subject, items=case.items, max_cost_usd=_MAX_COST_USD, **options
    )
    get_run = partial(case.call_tool, "get_run", run_id=reply["run_id"])
    while reply["state"] not in ENDED:
        reply = get_run()
    return collect_pages(lambda cursor: get_run(cursor=cursor) if cursor else reply, "items")


def _run_by_cli(case: Case, preset: Preset | None = None, fields: Sequence[str] = ()) -> None:
    selection = ("--preset", preset) if preset else ("--fields", ",".join(fields))
    case.run_cli(case.subject, "--file", case.file, *selection, "--output", case.directory / "result.csv")


def _run_by_http(case: Case, **options: Any) -> None:
    run = case.send_request("POST", f"/v1/{case.subject}/runs", {"items": case.items, **options}).json()
    while run["state"] not in ENDED:
        run = case.send_request("GET", f"/v1/runs/{run['id']}", wait=60).json()


def _run_by_celery(case: Case, preset: Preset) -> None:
    url = case.tenant.deployment.env["ENRICH_REDIS_URL"]
    arguments = {"tenant": case.tenant.name, "request": {"items": case.items, "preset": preset}}
    with Celery(broker=url, backend=url, set_as_current=False) as app:
        app.send_task(f"{case.subject}.enrich", queue="enrich", kwargs=arguments).get(timeout=TIMEOUT_S)


_RUNNERS: dict[str, Callable[..., object]] = {
    "CLI": _run_by_cli,
    "HTTP": _run_by_http,
    "client": run_by_client,
}


def build_field_interfaces(field: str) -> dict[str, Callable[[Case], object]]:
    """Return each interface's run for `field` alone."""
    return {
        name: partial(runner, fields=[field]) for name, runner in (_RUNNERS | {"MCP": run_by_mcp}).items()
    }


def _measure_runs(
    benchmark: BenchmarkEnvironment, feature: str, subject: SubjectName, preset: Preset, field: str
) -> Iterator[Figure]:
    runners = _RUNNERS | {"Celery": _run_by_celery}
    interfaces = {name: partial(runner, preset=preset) for name, runner in runners.items()}
    return time_interfaces(
        benchmark,
        feature,
        LARGE_SIZE,
        partial(Case, benchmark, subject),
        interfaces,
        partial(_check_run, field),
    )


def _check_run(field: str, case: Case, _: None) -> None:
    items = case.tenant.load_checked_items(get_latest_run(case))
    filled = sum(field in item.values for item in items)
    require(filled >= len(items) / 4, f"only {filled} of {len(items)} items have a {field}")
