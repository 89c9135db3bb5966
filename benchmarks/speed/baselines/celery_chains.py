"""Celery: a chain of three tasks for each record, acknowledged late, with no result backend and no events."""

import gc
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import product
from typing import Any

from celery import Celery, chain
from celery.signals import worker_ready

from benchmarks.speed.baselines import ledger, work
from benchmarks.speed.baselines.engine import Engine, Runner, Setting, print_ready, start_workers, time_pass
from enrich.answers import Clues
from enrich.contract import CompanyItem
from enrich.rules.facts.targets import RunItem
from enrich.rules.identity.request_parsing import preload_tables


def resolve(position: int, given: CompanyItem) -> tuple[int, str, Clues]:
    item = work.resolve_item(position, given)
    return item.position, item.ref, item.clues


def waterfall(resolved: Sequence[Any]) -> tuple[int, str, dict[str, Any]]:
    item = RunItem(*resolved)
    return item.position, item.ref, work.Enrichment(item).finish(ledger.call_source)


def persist(finished: Sequence[Any]) -> None:
    ledger.store_result(*finished)


def _create_app(broker: str) -> Celery:
    app = Celery("baseline", broker=broker, set_as_current=False)
    app.conf.update(
        task_acks_late=True,
        worker_redirect_stdouts=False,
        task_ignore_result=True,
        worker_enable_remote_control=False,
        broker_transport_options={"polling_interval": 0.05, "priority_steps": [0]},
    )
    for task in (resolve, waterfall, persist):
        app.task(name=task.__name__, shared=False)(task)
    return app


@contextmanager
def _start(env: Mapping[str, str], setting: Setting) -> Iterator[Runner]:
    options = [f"--{name}={setting[name]}" for name in ("pool", "concurrency", "prefetch-multiplier")]
    with (
        _create_app(env["ENRICH_REDIS_URL"]) as app,
        start_workers(["-m", __name__, *options], setting["workers"], env) as check,
    ):

        def enqueue(items: Sequence[CompanyItem]) -> None:
            first, *rest = (app.tasks[task.__name__] for task in (resolve, waterfall, persist))
            for position, item in enumerate(items):
                chain(first.s(position, item), *(task.s() for task in rest), app=app).apply_async()

        yield partial(time_pass, env["ENRICH_DATABASE_URL"], enqueue, check)


def _build_settings(*rows: tuple[str, int, int, int]) -> list[Setting]:
    names = ("pool", "workers", "concurrency", "prefetch-multiplier")
    return [dict(zip(names, row, strict=True)) for row in rows]


ENGINE = Engine(
    "Celery, a chain per record",
    _start,
    trial_records=10_000,  # A short list can select a pool that is a third slower on the long one.
    likely=lambda latency_s: (
        _build_settings(
            ("threads", 2, 128, 0), ("threads", 2, 192, 16), ("threads", 4, 96, 16), ("threads", 4, 128, 0)
        )
        if latency_s
        else _build_settings(("prefork", 1, 4, 64), ("threads", 2, 4, 256))
    ),
    grid=lambda latency_s: _build_settings(
        *product(["prefork"], [1], (64, 128) if latency_s else (2, 4, 16, 64), (1, 16)),
        *product(["threads"], (1, 2, 4), (96, 192) if latency_s else (8, 32, 96), (0, 64)),
        *product(["solo"], () if latency_s else (2, 3, 4, 6), [1], [64]),
    ),
)

if __name__ == "__main__":
    preload_tables()
    work.load_components()
    gc.freeze()
    worker_ready.connect(print_ready)
    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat", "--loglevel=ERROR"]
    _create_app(os.environ["ENRICH_REDIS_URL"]).worker_main(["--quiet", "worker", *quiet, *sys.argv[1:]])
