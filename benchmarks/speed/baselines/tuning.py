"""Each baseline tries its settings, and then runs the product's list on the best."""

from collections.abc import Sequence
from dataclasses import dataclass

import psycopg

from benchmarks.speed.baselines import ledger
from benchmarks.speed.baselines.engine import Engine, Pass, Runner, Setting
from benchmarks.speed.environment import BenchmarkEnvironment
from benchmarks.speed.figures import print_progress, require
from enrich.contract import CompanyItem

_WARM_UP_RECORDS = 100


@dataclass(frozen=True)
class Baseline:
    engine: Engine
    setting: Setting
    latency_s: float

    def __str__(self) -> str:
        return " ".join(f"{name}={value}" for name, value in self.setting.items())

    def run(self, benchmark: BenchmarkEnvironment, items: Sequence[CompanyItem]) -> Pass:
        """On an empty database. No fleet runs meanwhile, so that it has the machine to itself."""
        env = benchmark.create_deployment().env
        with psycopg.connect(env["ENRICH_DATABASE_URL"]) as connection:
            connection.execute(ledger.SCHEMA)
        with self.engine.start(env, self.setting) as run:
            _run_checked_pass(benchmark, run, items[:_WARM_UP_RECORDS], 0)  # Lets every process connect.
            timed_pass = _run_checked_pass(benchmark, run, items, self.latency_s)
        print_progress(
            f"  {self.engine.name}, {len(items):,} records, {self.latency_s * 1000:.0f} ms, {self}: "
            f"{timed_pass.rate:.0f} a second"
        )
        return timed_pass


def tune_baselines(benchmark: BenchmarkEnvironment, latency_s: float) -> list[Baseline]:
    if benchmark.options.baselines == "none":
        return []
    # DBOS is installed only with the `bench` group.
    from benchmarks.speed.baselines import celery_chains, dbos_workflows, plain_asyncio

    return [
        _find_best_setting(benchmark, it.ENGINE, latency_s)
        for it in (plain_asyncio, dbos_workflows, celery_chains)
    ]


def _find_best_setting(benchmark: BenchmarkEnvironment, engine: Engine, latency_s: float) -> Baseline:
    settings = list(engine.likely(latency_s))
    if benchmark.options.baselines == "grid":
        settings += [it for it in engine.grid(latency_s) if it not in settings]
    candidates = (Baseline(engine, setting, latency_s) for setting in settings)
    items = benchmark.build_company_items(benchmark.options.scale_size(engine.trial_records, 100))
    return max(candidates, key=lambda it: it.run(benchmark, items).rate)


def _run_checked_pass(
    benchmark: BenchmarkEnvironment, run: Runner, items: Sequence[CompanyItem], latency_s: float
) -> Pass:
    benchmark.reset_vendors(latency_s)
    timed_pass = run(items)
    bill = benchmark.sandbox.tally().micros
    require(
        timed_pass.results == len(items), f"a baseline finished {timed_pass.results} of {len(items)} records"
    )
    require(
        timed_pass.micros == bill,
        f"a baseline recorded {timed_pass.micros} micro-dollars, the sandbox {bill}",
    )
    return timed_pass
