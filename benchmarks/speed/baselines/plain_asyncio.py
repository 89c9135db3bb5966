"""The ceiling: the same calls, in bulk where the vendor allows it, with nothing written anywhere."""

import asyncio
import gc
import os
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import product
from multiprocessing import get_context
from multiprocessing.synchronize import Barrier

from benchmarks.speed.baselines import work
from benchmarks.speed.baselines.engine import Engine, Pass, Runner, Setting
from benchmarks.speed.baselines.work import Enrichment
from enrich.contract import CompanyItem
from enrich.rules.identity.request_parsing import preload_tables
from enrich.rules.runs.scheduling import BATCH_SIZE

_START_TIMEOUT_S = 120


async def _fetch_replies(source: str, records: Sequence[Enrichment]) -> None:
    replies = await work.fetch_replies(
        source, [it.waterfall.next_lookup.inputs for it in records if it.waterfall.next_lookup]
    )
    for record, reply in zip(records, replies, strict=True):
        record.apply_reply(reply)
    await _finish_records(records)


async def _finish_records(records: Sequence[Enrichment]) -> None:
    by_source = defaultdict(list)
    for record in records:
        if record.waterfall.next_lookup:
            by_source[record.waterfall.next_lookup.step.name].append(record)
    requests = []
    for source, waiting_records in by_source.items():
        size = work.load_components()[0].catalog.with_keys[source].endpoint.batch_size
        requests += [
            _fetch_replies(source, waiting_records[at : at + size])
            for at in range(0, len(waiting_records), size)
        ]
    await asyncio.gather(*requests)


async def _enrich_items(items: Sequence[CompanyItem], batch_concurrency: int) -> list[int]:
    """Return each record's cost."""
    semaphore = asyncio.Semaphore(batch_concurrency)

    async def enrich_batch(first: int) -> list[int]:
        async with semaphore:
            numbered = enumerate(items[first : first + BATCH_SIZE], first)
            records = [Enrichment(work.resolve_item(position, item)) for position, item in numbered]
            await _finish_records(records)
            return [
                sum(each.cost for each in it.waterfall.result.attempts) for it in records if it.build_result()
            ]

    batches = await asyncio.gather(*map(enrich_batch, range(0, len(items), BATCH_SIZE)))
    return [cost for costs in batches for cost in costs]


def _initialize_process(env: Mapping[str, str], all_ready: Barrier) -> None:
    os.environ.update(env)
    preload_tables()
    gc.freeze()
    all_ready.wait(_START_TIMEOUT_S)


def _process_items(batch_concurrency: int, items: Sequence[CompanyItem]) -> list[int]:
    return work.load_components()[0].run_coroutine(_enrich_items(items, batch_concurrency))


@contextmanager
def _start(env: Mapping[str, str], setting: Setting) -> Iterator[Runner]:
    count, context = setting["processes"], get_context("spawn")

    def run(items: Sequence[CompanyItem]) -> Pass:
        started = time.perf_counter()
        shares = pool.map(
            partial(_process_items, setting["batches"]), [items[i::count] for i in range(count)]
        )
        costs = [cost for share in shares for cost in share]
        return Pass(time.perf_counter() - started, sum(costs), len(costs))

    with ProcessPoolExecutor(
        count, context, _initialize_process, (dict(env), context.Barrier(count))
    ) as pool:
        yield run


def _build_settings(*rows: tuple[int, int]) -> list[Setting]:
    return [{"processes": processes, "batches": batches} for processes, batches in rows]


ENGINE = Engine(
    "Plain asyncio, nothing stored",
    _start,
    trial_records=10_000,
    likely=lambda latency_s: (
        _build_settings((4, 8), (6, 8)) if latency_s else _build_settings((2, 4), (3, 2))
    ),
    grid=lambda _: _build_settings(*product((2, 4, 8), (4, 16))),
    is_durable=False,
)
