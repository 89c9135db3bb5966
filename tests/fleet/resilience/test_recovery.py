"""Lost messages, repeated messages, dead workers and items that crash their stage."""

import os
import signal

import psutil
import pytest
from sqlalchemy import event

from enrich.money import parse_usd
from store.runs import batches
from store.runs.scheduling import QueuedBatch
from tasks.pipeline import canvas, run_progress, stages
from tasks.pipeline.run_progress import PendingMessages
from tests.support.stack import EntityPicker, build_domain_rows, wait_until

pytestmark = pytest.mark.slow


def expire_leases(caller):
    caller.run_sql(
        "UPDATE batches SET due_at = now() WHERE tenant = :tenant AND state IN ('queued', 'running')"
    )


def test_a_repeated_message_does_nothing_twice(caller, picker, sandbox):
    sandbox.hold("explorium")
    run_id = caller.start(build_domain_rows(picker.pick_companies(5)))
    [(batch_id,)] = caller.run_sql("SELECT id FROM batches WHERE tenant = :tenant")
    for _ in range(2):
        for stage in stages.STAGES:
            canvas.publish_messages(
                run_id, PendingMessages([[QueuedBatch(batch_id, stage)]], interactive=True)
            )
        sandbox.release()
    run = caller.wait(run_id)
    assert (run["counts"]["complete"], parse_usd(run["cost_usd"])) == (5, sandbox.bill().micros)
    assert sandbox.bill().micros == 5 * 87_000


def test_an_item_that_always_crashes_its_stage_is_quarantined(caller, picker, sandbox):
    good, poison, other_good = picker.pick_companies(3)
    caller.run_sql(f"""
        ALTER TABLE entities ADD CONSTRAINT poison
        CHECK (tenant <> '{caller.tenant.name}'
               OR record -> 'clues' ->> 'domain' <> '{poison.domain}') NOT VALID
    """)
    run_id = caller.start(build_domain_rows([good, poison, other_good]))
    expire_sql = """
        UPDATE batches SET crashes = 3, due_at = now()
        WHERE tenant = :tenant AND state = 'queued' AND crashes > 0
    """
    wait_until(lambda: caller.run_sql(expire_sql) is None or caller.get(run_id)["state"] == "completed")
    caller.run_sql("ALTER TABLE entities DROP CONSTRAINT poison")
    run, items = caller.finish(run_id)
    assert [item["state"] for item in items] == ["complete", "unresolved", "complete"]
    assert (items[1]["field_states"]["name"], items[1]["reasons"]["name"]) == ("failed", "internal_error")
    assert parse_usd(run["cost_usd"]) == sandbox.bill().micros == 3 * 87_000


def test_an_emptied_redis_and_a_killed_worker_lose_nothing(deploy):
    own_deployment = deploy(("web",))
    caller, picker, sandbox = (
        own_deployment.create_caller(),
        EntityPicker(own_deployment.sandbox),
        own_deployment.sandbox,
    )
    sandbox.hold("exa")
    run_id = caller.start(build_domain_rows(picker.pick_companies(3)))
    own_deployment.runtime.redis.flushdb()
    expire_leases(caller)
    with own_deployment.run_fleet(("worker", "beat"), grace_s=5) as fleet:
        sandbox.wait_for("exa", held=3)
        for child in psutil.Process(fleet.pids["worker"]).children(recursive=True):
            os.kill(child.pid, signal.SIGKILL)
        expire_leases(caller)
        sandbox.release()
        run, items = caller.finish(run_id)
        keys = own_deployment.runtime.redis.keys()
    assert [key for key in keys if not key.startswith((b"enrich", b"celery-task"))] == []
    assert [item["state"] for item in items] == ["complete"] * 3
    assert len(sandbox.requests("exa")) == 3
    assert (parse_usd(run["cost_usd"]), run["uncertain_usd"]) == (sandbox.bill().micros, "0.021")


def test_a_batch_that_lost_its_worker_does_not_wait_behind_the_backlog(deploy):
    own_deployment = deploy(("web",), ENRICH_WORKER_PROCESSES="1", ENRICH_RESERVED_PROCESSES="0")
    own_deployment.set_as_current()
    caller = own_deployment.create_caller()
    rows = [{"domain": f"d{number}.example"} for number in range(500)]

    def advance(run_id):
        canvas.publish_messages(
            run_id,
            own_deployment.runtime.db.transact(run_progress.advance_run, own_deployment.runtime, run_id),
        )

    backlog, later = caller.start(rows), caller.start(rows[:101])
    advance(backlog)
    advance(later)
    [(lost,)] = caller.run_sql("SELECT min(id) FROM batches WHERE run_id = :id", id=later)
    own_deployment.runtime.db.transact(batches.claim_batch, lost, "resolve_identities")
    caller.run_sql("UPDATE batches SET due_at = now() WHERE state = 'running'")
    advance(later)
    with own_deployment.run_fleet(("worker", "beat"), grace_s=5):
        first_calling_batch = wait_until(
            lambda: caller.run_sql("SELECT batch_id FROM calls ORDER BY id LIMIT 1")
        )
    assert first_calling_batch == [(lost,)]


def test_a_batch_takes_as_many_statements_for_a_hundred_items_as_for_one(deploy):
    own_deployment = deploy(only=())
    runtime, picker, counts = own_deployment.runtime, EntityPicker(own_deployment.sandbox), []
    event.listen(runtime.db.engine, "before_cursor_execute", lambda *_: counts.append(1))

    def count_statements(caller, rows, **options):
        counts.clear()
        run_id = caller.admit_run(runtime, rows, **options)
        [(batch_id,)] = caller.run_sql("SELECT id FROM batches WHERE run_id = :run_id", run_id=run_id)
        for stage in stages.STAGES:
            if lease := runtime.db.transact(batches.claim_batch, batch_id, stage):
                stages.STAGES[stage](runtime, lease)
        assert caller.run_sql("SELECT complete FROM batches WHERE id = :id", id=batch_id) == [(len(rows),)]
        return len(counts)

    by_size = []
    for size in (1, 100):
        caller, rows = own_deployment.create_caller(), build_domain_rows(picker.pick_companies(size))
        count_statements(caller, rows)
        by_size.append(
            (
                count_statements(caller, rows),
                count_statements(caller, rows, fields=["country", "founded_year"]),
            )
        )
    assert by_size[0] == by_size[1]
