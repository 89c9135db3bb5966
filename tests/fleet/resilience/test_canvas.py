"""The chain, the chord, and the order in which workers serve tenants. Nothing here depends on timing."""

import json

import pytest
from celery.app.trace import trace_task
from celery.backends.redis import RedisBackend
from kombu.utils.json import loads

from store.runs import batches, scheduling
from tasks import queues, runtime
from tasks.pipeline import canvas, stages
from tests.support.stack import EntityPicker, build_domain_rows, wait_until
from workers.queue_order import QueueOrderStrategy

pytestmark = pytest.mark.slow

STAGE_TASKS = [f"enrich.{stage}" for stage in stages.STAGES]


class InProcessWorker:
    """Executes messages one at a time in the order of a real worker. It neither sweeps nor polls."""

    def __init__(self, deployment):
        self.deployment, self.log = deployment, []
        self._cycle = QueueOrderStrategy(queues.add_subqueues(queues.ALL))

    def execute_next(self):
        redis, app = self.deployment.runtime.redis, self.deployment.celery
        popped = redis.lmpop(len(self._cycle.items), *self._cycle.consume(None), direction="RIGHT")
        if not popped:
            return False
        queue, [raw] = popped
        self._cycle.rotate(queue.decode())
        with app.connection_for_read() as connection:
            message = connection.default_channel.message_to_python(json.loads(raw))
        (args, kwargs, embedded), headers = loads(message.body), message.headers
        if headers["task"] == "enrich.poll_jobs":
            return True
        self.log.append((headers["task"], *args))
        request = headers | embedded | {"delivery_info": {}}
        outcome = trace_task(app.tasks[headers["task"]], headers["id"], args, kwargs, request, app=app)
        assert outcome.info is None, outcome
        return True

    def drain(self):
        while self.execute_next():
            pass


@pytest.fixture
def worker(deploy, monkeypatch):
    own_deployment = deploy(only=())
    own_deployment.set_as_current()
    # A chord would subscribe to its results, and unsubscribe when they are collected after Redis has stopped.
    monkeypatch.setattr(RedisBackend, "add_pending_result", lambda *_, **__: None)
    monkeypatch.setattr(runtime, "_runtimes", {runtime.os.getpid(): own_deployment.runtime})
    return InProcessWorker(own_deployment)


def start_run(worker, caller, batch_count, **options):
    """Start a run whose items need no source, so that each chain ends after its third task."""
    rows = [{"domain": f"d{index}.example"} for index in range(100 * batch_count)]
    return caller.admit_run(worker.deployment.runtime, rows, fields=["domain"], **options)


def get_run_state(caller, run_id):
    return caller.run_sql("SELECT state FROM runs WHERE id = :id", id=run_id)[0].state


def test_each_of_the_five_tasks_commits_its_own_work(worker):
    caller, observed = worker.deployment.create_caller(), []
    caller.admit_run(
        worker.deployment.runtime,
        build_domain_rows(EntityPicker(worker.deployment.sandbox).pick_companies(1)),
    )
    while worker.execute_next():
        observed += caller.run_sql("""
            SELECT EXISTS (SELECT FROM aliases), snapshot IS NOT NULL,
                   coalesce(json_array_length(snapshot -> 0 -> 'targets'), 0) > 0,
                   EXISTS (SELECT FROM calls), EXISTS (SELECT FROM entities)
            FROM batches
        """)
    assert [name for name, _ in worker.log] == STAGE_TASKS
    assert observed == [
        (True, False, False, False, False),
        (True, True, False, False, False),
        (True, True, True, False, False),
        (True, True, True, True, False),
        (True, False, False, True, True),
    ]


def test_the_chords_callback_admits_the_next_batches_and_ends_the_run(worker):
    caller, admitted = worker.deployment.create_caller(), []
    run_id = start_run(worker, caller, 12, concurrency=8)
    while worker.execute_next():
        [(count,)] = caller.run_sql("SELECT count(*) FROM batches WHERE state <> 'pending'")
        progress = (count, get_run_state(caller, run_id))
        if not admitted or progress != admitted[-1][1:]:
            admitted.append((worker.log[-1][0], *progress))
    assert admitted == [
        ("enrich.advance", 8, "running"),
        ("enrich.advance", 10, "running"),
        ("enrich.advance", 12, "running"),
        ("enrich.advance", 12, "completed"),
    ]
    assert [name for name, _ in worker.log].count("enrich.advance") == 1 + 12 // 2
    assert {name for name, _ in worker.log} == {"enrich.advance", *STAGE_TASKS[:3]}


def test_a_batch_that_waits_for_a_vendor_joins_its_chord_and_delays_no_other(worker):
    own_deployment = worker.deployment
    caller, slow_company = (
        own_deployment.create_caller(),
        EntityPicker(own_deployment.sandbox).pick_company(known_by={"parallel"}),
    )
    own_deployment.sandbox.hold("parallel", "jobs")
    rows = [{"name": slow_company.name}, *({"domain": f"d{index}.example"} for index in range(1199))]
    caller.admit_run(own_deployment.runtime, rows, fields=["domain"], concurrency=8)
    worker.drain()
    assert caller.run_sql("SELECT state, waits_for FROM batches WHERE state <> 'done'") == [("parked", "job")]


def test_the_sweeper_fills_the_free_slots_of_a_run_whose_callback_is_lost(worker):
    caller, db = worker.deployment.create_caller(), worker.deployment.runtime.db
    run_id = start_run(worker, caller, 10, concurrency=8)
    worker.execute_next()
    assert db.transact(scheduling.list_runs_to_advance, 10) == []
    caller.run_sql("UPDATE batches SET state = 'done' WHERE seq < 2")
    assert db.transact(scheduling.list_runs_to_advance, 10) == [run_id]


@pytest.mark.parametrize("batch_count", [1, 2], ids=["interactive", "backfill"])
def test_tenants_take_turns_and_a_started_chain_goes_first(worker, batch_count):
    flooding, small = worker.deployment.create_caller(), worker.deployment.create_caller()
    for caller in [flooding] * 5 + [small] * 2:
        run_id = start_run(worker, caller, batch_count)
        worker.deployment.runtime.redis.delete(queues.MAINTENANCE)
        canvas.advance_run(run_id)
    worker.drain()
    tenants = dict(small.run_sql("SELECT id, tenant FROM batches"))
    executed = [(name, batch_id) for name, batch_id in worker.log if name in STAGE_TASKS]
    started = [batch_id for _, batch_id in executed[::3]]
    assert executed == [(name, batch_id) for batch_id in started for name in STAGE_TASKS[:3]]
    tenant_pairs = [
        {tenants[one], tenants[other]} for one, other in zip(started[::2], started[1::2], strict=False)
    ]
    assert tenant_pairs[: 2 * batch_count] == [{flooding.tenant.name, small.tenant.name}] * 2 * batch_count


def test_each_tenant_with_open_runs_has_a_queue_of_its_own(worker):
    callers = [worker.deployment.create_caller() for _ in range(8)]
    for caller in callers * 2:
        start_run(worker, caller, 1)
    assigned = callers[0].run_sql("SELECT DISTINCT tenant, queue_index FROM runs ORDER BY queue_index")
    assert [row.queue_index for row in assigned] == list(range(8))


def test_a_tenant_is_starved_until_it_runs_nearly_as_many_batches_as_the_other(worker):
    flooding, small, db = (
        worker.deployment.create_caller(),
        worker.deployment.create_caller(),
        worker.deployment.runtime.db,
    )
    for caller in [flooding] * 3 + [small] * 3:
        start_run(worker, caller, 1)
    batch_ids = sorted(
        row.id for row in small.run_sql("UPDATE batches SET changed_at = '2000-1-1' RETURNING id")
    )
    leases, starved = [], []
    for batch_id in batch_ids[:5]:
        leases.append(db.transact(batches.claim_batch, batch_id, "resolve_identities"))
        starved.append(db.transact(scheduling.is_other_tenant_starved, leases[0]))
    assert starved == [False, True, True, True, False]


def test_beat_leaves_one_message_for_each_task_while_no_worker_consumes(deploy):
    own_deployment = deploy(only=("beat",))
    redis, queue = own_deployment.runtime.redis, queues.PERIODIC_QUEUES["enrich.sweep"]
    messages = set()
    wait_until(lambda: messages.update(redis.lrange(queue, 0, -1)) or len(messages) == 3)
    assert max(redis.llen(name) for name in queues.add_subqueues([queues.MAINTENANCE])) <= 1
