"""One test for each way in which a run could stall, or an outage could count as a batch's failure."""

import uuid
from unittest.mock import patch

import pytest
from sqlalchemy import text
from sqlalchemy.exc import OperationalError

from store.runs import batches
from tasks import queues
from tasks.maintenance import broker_recovery
from tasks.pipeline import canvas, stages
from tests.support.stack import EntityPicker, build_domain_rows, wait_until


@pytest.fixture
def idle(deploy):
    """A deployment without processes, so that the test takes each step itself."""
    own_deployment = deploy(only=())
    own_deployment.set_as_current()
    return own_deployment


def start_batch(own_deployment):
    caller = own_deployment.create_caller()
    run_id = caller.admit_run(
        own_deployment.runtime, build_domain_rows(EntityPicker(own_deployment.sandbox).pick_companies(1))
    )
    [(batch_id,)] = caller.run_sql("SELECT id FROM batches WHERE run_id = :run_id", run_id=run_id)
    return caller, batch_id


def run_stage_attempt(own_deployment, batch_id, work, stage="resolve_identities"):
    with patch.dict(stages.STAGES, {stage: work}):
        canvas.execute_stage(
            own_deployment.runtime,
            own_deployment.runtime.db.transact(batches.claim_batch, batch_id, stage),
            stage,
        )


def send(deployment, caller, picker, **options):
    kwargs = {"tenant": caller.tenant.name, "request": {"items": build_domain_rows(picker.pick_companies(1))}}
    task_id = str(uuid.uuid4())
    deployment.celery.send_task(
        "company.enrich", kwargs=kwargs, task_id=task_id, ignore_result=True, **options
    )
    return lambda: deployment.runtime.redis.get(f"celery-task-meta-{task_id}")


def test_a_celery_result_comes_back_after_redis_is_emptied(deployment, caller, picker):
    result = send(deployment, caller, picker)
    wait_until(result)
    wait_until(
        lambda: (
            not caller.run_sql("SELECT FROM deliveries WHERE kind = 'celery_result' AND state = 'pending'")
        )
    )
    deployment.runtime.redis.flushdb()
    assert b'"completed"' in wait_until(result)


def test_a_callers_message_with_a_priority_is_run(deployment, caller, picker):
    assert b'"completed"' in wait_until(send(deployment, caller, picker, priority=9))


def test_batches_whose_messages_were_lost_are_due_at_once(idle):
    broker_recovery.repair_emptied_redis(idle.runtime)
    caller, _ = start_batch(idle)
    caller.run_sql("UPDATE batches SET due_at = now() + interval '1 hour'")
    due = []
    for _ in range(2):
        broker_recovery.repair_emptied_redis(idle.runtime)
        due += caller.run_sql("SELECT due_at <= now() FROM batches")
        idle.runtime.redis.flushdb()
    assert due == [(False,), (True,)]


def test_a_callers_message_is_taken_back_once_from_a_dead_worker(idle):
    redis, waiting = idle.runtime.redis, []
    send(idle, idle.create_caller(), EntityPicker(idle.sandbox))
    canvas.advance_run.apply_async(("run_1",), queue=queues.ENTRY)
    with idle.celery.connection_for_read() as dead_worker:
        for held_s in (-3600, broker_recovery.ENTRY_ACK_TIMEOUT_S, broker_recovery.ENTRY_ACK_TIMEOUT_S):
            while dead_worker.default_channel.basic_get(queues.ENTRY):
                pass
            for tag in redis.zrange("enrich.unacked_index", 0, -1):
                redis.zincrby("enrich.unacked_index", -held_s, tag)
            broker_recovery.restore_unacked_entry_messages(idle.runtime)
            waiting.append(redis.llen(queues.ENTRY))
            for tag in redis.zrange("enrich.unacked_index", 0, -1):
                redis.zincrby("enrich.unacked_index", held_s, tag)
    assert waiting == [0, 1, 0]


def test_a_restart_of_postgres_is_not_blamed_on_the_batch(idle, monkeypatch):
    caller, batch_id = start_batch(idle)

    def refuse(*_, **__):
        monkeypatch.undo()
        raise OperationalError(None, None, ConnectionRefusedError())

    def raise_outage(runtime, lease):
        monkeypatch.setattr(runtime.db, "transact", refuse)
        raise OperationalError(None, None, ConnectionResetError())

    run_stage_attempt(idle, batch_id, raise_outage)
    assert caller.run_sql("SELECT state, crashes FROM batches") == [("queued", 0)]


def test_a_value_too_large_for_postgres_is_not_taken_for_an_outage(idle):
    caller, batch_id = start_batch(idle)
    too_deep = text("SELECT CAST(repeat('[', 1000000) AS jsonb)")
    run_stage_attempt(idle, batch_id, lambda runtime, _: runtime.db.transact(lambda it: it.execute(too_deep)))
    assert caller.run_sql("SELECT state, crashes FROM batches") == [("queued", 1)]


def test_setting_an_item_aside_runs_no_rule_on_it(idle, monkeypatch):
    caller, batch_id = start_batch(idle)
    for rule in ("plan_targets", "build_item_result"):
        monkeypatch.setattr(stages, rule, lambda *_: 1 / 0)
    caller.run_sql("UPDATE batches SET one_by_one = true, crashes = :limit", limit=canvas.CRASH_LIMIT)
    run_stage_attempt(idle, batch_id, stages.STAGES["resolve_identities"])
    assert caller.run_sql("SELECT state, unresolved FROM batches") == [("done", 1)]
    assert caller.run_sql("SELECT result -> 'reasons' ->> 'name' FROM items") == [("internal_error",)]
