"""DBOS: a queued workflow for each record, with a step for each paid call and one for the result."""

import gc
import os
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.metadata import version
from itertools import product

from dbos import DBOS, DBOSClient, EnqueueOptions
from sqlalchemy import create_engine, make_url

from benchmarks.speed.baselines import ledger, work
from benchmarks.speed.baselines.engine import Engine, Runner, Setting, print_ready, start_workers, time_pass
from enrich.contract import CompanyItem
from enrich.rules.identity.request_parsing import preload_tables

_NAME = "baseline"
_OPTIONS: EnqueueOptions = {"workflow_name": "enrich", "queue_name": _NAME, "app_version": "1"}
_ENQUEUE_BATCH_SIZE = 50

_call_source = DBOS.step(name="buy")(ledger.call_source)
_store_result = DBOS.step(name="store")(ledger.store_result)


@DBOS.workflow(name="enrich")
def enrich(position: int, given: CompanyItem) -> None:
    item = work.resolve_item(position, given)
    _store_result(position, item.ref, work.Enrichment(item).finish(_call_source))


def serve(concurrency: int, polling_s: float) -> None:
    preload_tables()
    DBOS(
        config={
            "name": _NAME,
            "system_database_url": work.load_components()[0].settings.database_url,
            "application_version": _OPTIONS["app_version"],
            "executor_id": str(os.getpid()),
            "max_executor_threads": concurrency + 8,
            "log_level": "ERROR",
        }
    )
    DBOS.launch()
    DBOS.register_queue(
        _NAME, worker_concurrency=concurrency, polling_interval_sec=polling_s, on_conflict="always_update"
    )
    gc.freeze()
    print_ready()
    threading.Event().wait()


@contextmanager
def _start(env: Mapping[str, str], setting: Setting) -> Iterator[Runner]:
    url = env["ENRICH_DATABASE_URL"]
    DBOS.migrate(url)
    database = create_engine(make_url(url).set(drivername="postgresql+psycopg"))
    client = DBOSClient(system_database_engine=database, application_name=_NAME)

    def enqueue(items: Sequence[CompanyItem]) -> None:
        for first in range(0, len(items), _ENQUEUE_BATCH_SIZE):
            with database.begin() as connection:
                for position, item in enumerate(items[first : first + _ENQUEUE_BATCH_SIZE], first):
                    client.enqueue_in_transaction(connection, _OPTIONS, position, item)

    arguments = ["-m", __name__, str(setting["concurrency"]), str(setting["polling_s"])]
    with ExitStack() as stack:
        stack.callback(database.dispose)
        stack.callback(client.destroy)
        check = stack.enter_context(start_workers(arguments, setting["processes"], env))
        yield partial(time_pass, url, enqueue, check)


def _build_settings(*rows: tuple[int, int, float]) -> list[Setting]:
    return [dict(zip(("processes", "concurrency", "polling_s"), row, strict=True)) for row in rows]


ENGINE = Engine(
    f"DBOS {version('dbos')}, a workflow per record",
    _start,
    trial_records=1500,
    likely=lambda latency_s: (
        _build_settings((2, 96, 0.02), (2, 96, 0.2))
        if latency_s
        else _build_settings((1, 96, 0.2), (2, 8, 0.02), (2, 96, 0.2))
    ),
    grid=lambda latency_s: _build_settings(
        *product((1, 2, 4), (32, 96) if latency_s else (8, 32, 96), (0.02, 0.2))
    ),
)

if __name__ == "__main__":
    serve(int(sys.argv[1]), float(sys.argv[2]))
