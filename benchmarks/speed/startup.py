"""The command's start: against a running fleet, its help, and one company while nothing is running."""

import json
from collections.abc import Iterator
from decimal import Decimal

from benchmarks.speed.command import run_command
from benchmarks.speed.environment import BenchmarkEnvironment
from benchmarks.speed.figures import Figure, Target, build_median_figure, require
from config import Settings
from enrich.money import to_cost_micros
from tests.support.stack import wait_until
from workers.local.servers.lifecycle import get_server_pid


def measure_startup(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    """Each first run is not counted: it compiles the modules, and makes the database."""
    yield _measure_run_listing(benchmark)
    benchmark.stop()
    home, repeats = benchmark.create_directory(), benchmark.options.repeats
    env = {**benchmark.options.settings, **benchmark.sandbox.environment(), "ENRICH_HOME": str(home)}
    helps = [run_command(env, "--help") for _ in range(1 + 3 * repeats)]
    require(all("company" in text for _, text in helps), "the help names no command")
    yield build_median_figure(
        "enrich --help", [seconds for seconds, _ in helps[1:]], "s", Target("under", 0.3)
    )

    times = []
    for index in range(1 + repeats):
        benchmark.reset_vendors()
        company = benchmark.sandbox.population.company(index)
        seconds, line = run_command(env, "company", company.domain, "--format", "jsonl")
        item, bill = json.loads(line), benchmark.sandbox.tally().micros
        require(item["state"] != "pending" and not company.wrong_fields(item["values"]), f"wrong: {item}")
        require(to_cost_micros(Decimal(item["cost_usd"])) == bill > 0, f"the bill is {bill} for {item}")
        times.append(seconds)
        wait_until(
            lambda: not any(get_server_pid(Settings(home=home), name) for name in ("postgres", "valkey"))
        )
    note = "uncached; starts and stops Postgres, Valkey and a worker"
    yield build_median_figure(
        "enrich company, from a stopped fleet", times[1:], "s", Target("under", 6), note
    )


def _measure_run_listing(benchmark: BenchmarkEnvironment) -> Figure:
    tenant = benchmark.create_tenant(benchmark.get_default_fleet())
    benchmark.reset_vendors()
    run = tenant.enrich(benchmark.build_company_items(1)).run
    arguments = ("runs", "--tenant", tenant.name)
    listings = [
        run_command(tenant.deployment.env, *arguments) for _ in range(1 + 3 * benchmark.options.repeats)
    ]
    require(all(run.id in text for _, text in listings), f"`enrich runs` does not list {run.id}")
    times = [seconds for seconds, _ in listings[1:]]
    return build_median_figure("enrich runs, against a running fleet", times, "s", Target("at most", 0.4))
