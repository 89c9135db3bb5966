from types import SimpleNamespace

import pytest

from config import Settings
from tasks.queues import ALL, BACKFILL, ENTRY, INTERACTIVE, MAINTENANCE, add_subqueues
from workers.queue_order import ProcessLimits, calculate_limits, list_busy_queues, select_queues

BACKFILL_START, INTERACTIVE_START, SWEEP = f"{BACKFILL}.3", f"{INTERACTIVE}.0", f"{MAINTENANCE}.sweep"


@pytest.mark.parametrize(
    ("pool_size", "expected"),
    [(9, (6, 8)), (32, (29, 31)), (7, (6, 6)), (6, (6, 6)), (2, (2, 2)), (1, (1, 1))],
)
def test_only_processes_beyond_worker_processes_are_reserved(pool_size, expected):
    settings = Settings(worker_processes=6, reserved_processes=3)
    assert calculate_limits(pool_size, settings) == ProcessLimits(*expected)


@pytest.mark.parametrize(
    ("busy_queues", "excluded"),
    [
        ([BACKFILL] * 5 + [SWEEP, MAINTENANCE, ENTRY], set()),
        ([BACKFILL] * 5 + [BACKFILL_START], {BACKFILL_START}),
        ([BACKFILL] * 3 + [INTERACTIVE], set()),
        ([BACKFILL] * 4 + [INTERACTIVE], {BACKFILL_START}),
        ([BACKFILL] * 1 + [INTERACTIVE] * 6, set()),
        ([BACKFILL] * 7, {BACKFILL_START, BACKFILL}),
        ([BACKFILL] * 2 + [INTERACTIVE_START] * 6, {BACKFILL_START, INTERACTIVE_START}),
    ],
)
def test_queues_at_their_limit_are_not_read(busy_queues, excluded):
    names = {ENTRY, BACKFILL, BACKFILL_START, INTERACTIVE, INTERACTIVE_START, MAINTENANCE, SWEEP}
    assert set(select_queues(list(names), busy_queues, ProcessLimits(6, 8))) == names - excluded


def test_a_small_pool_keeps_two_processes_for_backfills():
    assert select_queues([BACKFILL_START], [BACKFILL, INTERACTIVE], ProcessLimits(3, 5)) == [BACKFILL_START]


def test_overlapping_links_of_one_chain_count_once():
    tasks = [
        ("enrich.resolve_identities", [7], BACKFILL_START),
        ("enrich.load_cache", [7], BACKFILL),
        ("enrich.load_cache", [8], BACKFILL),
        ("enrich.advance", ["run_1"], BACKFILL),
        ("enrich.advance", ["run_1"], BACKFILL),
    ]
    requests = [
        SimpleNamespace(id=f"task-{index}", name=name, args=args, delivery_info={"routing_key": queue})
        for index, (name, args, queue) in enumerate(tasks)
    ]
    assert list_busy_queues(requests) == [BACKFILL] * 4


def test_links_of_started_chains_come_first():
    assert select_queues(add_subqueues(ALL), [], ProcessLimits(6, 8))[:3] == [INTERACTIVE, BACKFILL, ENTRY]
