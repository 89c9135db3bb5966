"""Checking the addresses that a tenant has, and reporting bounces."""

from collections.abc import Iterator
from itertools import count, islice

from benchmarks.speed.environment import BenchmarkEnvironment
from benchmarks.speed.features import runs
from benchmarks.speed.features.case import Case, time_interfaces
from benchmarks.speed.figures import Figure, require

LARGE_SIZE = 300
_BOUNCE_COUNT = 5000


def measure_emails(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    # The default fleet has no verifier. An empty variable selects every source.
    deployment = benchmark.start_fleet({"ENRICH_PEOPLE_SOURCES": ""})

    def create_case(size: int) -> Case:
        case = Case(benchmark, "people", size, deployment)
        people = (it for it in map(benchmark.sandbox.population.person, count()) if it.work_email)
        case.items = [{"ref": str(it.index), "email": it.work_email} for it in islice(people, size)]
        case.write_table(case.file.name, case.items)
        return case

    def check_verdicts(case: Case, _: object) -> None:
        items = case.tenant.client.items(runs.get_latest_run(case))
        deliverable_count = sum(item.field_states["email_check"] == "filled" for item in items)
        require(
            deliverable_count >= len(case.items) / 4, f"only {deliverable_count} addresses are deliverable"
        )

    def create_tracked_case(size: int) -> Case:
        case = create_case(size)
        case.tenant.client.track("people", case.items)
        return case

    def list_addresses(case: Case) -> list[str]:
        return [item["email"] for item in case.items]

    def check_bounces(case: Case, _: object) -> None:
        bounce_count = case.query_integer("SELECT count(*) FROM bounces WHERE tenant = :tenant")
        require(bounce_count == len(case.items), f"{bounce_count} of {len(case.items)} bounces are stored")

    interfaces = runs.build_field_interfaces("email_check")
    yield from time_interfaces(
        benchmark, "Check addresses", LARGE_SIZE, create_case, interfaces, check_verdicts
    )
    interfaces = {
        "CLI": lambda it: it.run_cli("bounces", "import", it.file),
        "HTTP": lambda it: it.send_request("POST", "/v1/people/bounces", {"addresses": list_addresses(it)}),
        "client": lambda it: it.tenant.client.report_bounces(list_addresses(it)),
    }
    yield from time_interfaces(
        benchmark, "Report bounces", _BOUNCE_COUNT, create_tracked_case, interfaces, check_bounces
    )
