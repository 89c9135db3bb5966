"""Separate `celery worker` processes, started from the Procfile as other machines would start them."""

import json
import os
import signal
import subprocess
import sys
import sysconfig
import time
from contextlib import ExitStack, closing, contextmanager, suppress

import pytest
from celery import Celery

from enrich.money import parse_usd
from store.redis import sweep_status, worker_registry
from tests.support.deployment import Deployment
from tests.support.operations import scrape_metrics
from tests.support.stack import EntityPicker, build_domain_rows, wait_until
from workers.local.files import CODE_ROOT

pytestmark = pytest.mark.slow

EXA_LIMIT = 60

NEIGHBOUR = """
import sys, redis
from celery import Celery

app, store = Celery(broker=sys.argv[1], backend=sys.argv[1]), redis.Redis.from_url(sys.argv[1])

@app.task(name="count", acks_late=True)
def count(number):
    if number == 0:
        store.blpop("neighbour:go", 120)
    store.rpush("neighbour:done", number)
    return number

app.worker_main(["--quiet", "worker", "--pool=solo", "--without-mingle", "--loglevel=critical"])
"""


@contextmanager
def start_process_group(command, **options):
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def start_remote_process(site, name, reserved_processes=0):
    """One line of the Procfile. A `worker` has a single pool process besides its `reserved_processes`."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    env = os.environ | site.env | {"PATH": path, "ENRICH_WORKER_PROCESSES": "1"}
    env["ENRICH_RESERVED_PROCESSES"] = str(reserved_processes)
    with (
        site.log.with_suffix(f".{name}").open("a") as log,
        start_process_group(
            [CODE_ROOT / "scripts" / "run-process", name], env=env, stdout=log, stderr=log
        ) as process,
    ):
        yield process


def is_present(site, process):
    return any(
        f"-{process.pid}@" in worker.name for worker in worker_registry.list_live_workers(site.runtime.redis)
    )


@pytest.fixture(scope="module")
def two_workers(shared_servers, sandbox_server, tmp_path_factory):
    env = {"ENRICH_EXA__RATE_LIMIT": f"{EXA_LIMIT}/hour"}
    with ExitStack() as stack:
        made = Deployment(shared_servers, sandbox_server.account(), tmp_path_factory.mktemp("site"), env)
        site = stack.enter_context(closing(made))
        site.workers = [stack.enter_context(start_remote_process(site, "worker")) for _ in range(2)]
        site.start(("web", "beat"))
        wait_until(lambda: all(is_present(site, worker) for worker in site.workers))
        yield site


@pytest.fixture
def site(two_workers):
    yield two_workers
    two_workers.sandbox.release()
    caller = two_workers.create_caller()
    wait_until(lambda: not caller.run_sql("SELECT FROM batches WHERE state <> 'done'"))
    two_workers.sandbox.reset()


def test_two_workers_share_one_vendor_limit(site):
    caller, sandbox = site.create_caller(), site.sandbox
    rows = build_domain_rows(EntityPicker(sandbox).pick_companies(80, known_by={"exa"}))
    sandbox.configure("exa", rate_limits=[(EXA_LIMIT, 3600)])
    sandbox.hold("exa")
    runs = [caller.start(rows[at::2], fields=["founded_year"]) for at in range(2)]
    # A run has 40 items and holds its worker, so more than 40 calls at once take both workers.
    sandbox.wait_for("exa", held=EXA_LIMIT)
    sandbox.release()
    wait_until(lambda: {caller.get(run_id)["state"] for run_id in runs} <= {"completed", "waiting"})
    assert [request.throttled for request in sandbox.requests("exa")] == [False] * EXA_LIMIT
    assert sum(caller.cancel(run_id)["counts"]["complete"] for run_id in runs) == EXA_LIMIT


def test_another_celery_app_on_the_same_redis_loses_and_repeats_nothing(site):
    url, redis, caller = site.runtime.settings.redis_url, site.runtime.redis, site.create_caller()
    with (
        Celery(broker=url, backend=url, set_as_current=False) as app,
        start_process_group([sys.executable, "-I", "-W", "ignore", "-c", NEIGHBOUR, url]),
    ):
        results = [app.send_task("count", [number]) for number in range(30)]
        # Unacknowledged for ten minutes: within its own app's visibility timeout, and far beyond ours.
        in_hand = wait_until(lambda: redis.zrange("unacked_index", 0, -1))
        redis.zadd("unacked_index", dict.fromkeys(in_hand, time.time() - 600))
        person = EntityPicker(site.sandbox).pick_person()
        assert (
            caller.enrich_one({"email": person.work_email}, "people", fields=["title"])["state"] == "complete"
        )
        for _ in range(2):
            since = time.time()
            wait_until(lambda since=since: (last := sweep_status.get_last_sweep(redis)) and last.at > since)
        redis.rpush("neighbour:go", 1)
        assert [result.get(timeout=60) for result in results] == list(range(30))
        wait_until(lambda: not redis.llen("celery") and not redis.hlen("unacked"))
    assert sorted(map(int, redis.lrange("neighbour:done", 0, -1))) == list(range(30))


def test_one_item_finishes_while_another_tenants_backfill_is_queued(site):
    bulk, single, sandbox = site.create_caller(), site.create_caller(), site.sandbox
    sandbox.hold("explorium")
    with start_remote_process(site, "worker", reserved_processes=3):
        backfill = bulk.start([{"domain": f"d{n}.example"} for n in range(1000)], max_cost_usd="400")
        sandbox.wait_for("explorium", held=1)
        person = EntityPicker(sandbox).pick_person()
        assert (
            single.enrich_one({"email": person.work_email}, "people", fields=["title"])["state"] == "complete"
        )
    metrics = scrape_metrics(site.create_caller(["operator"]))
    assert metrics["enrich_queue_depth", "enrich.backfill"] > 0
    assert metrics["enrich_oldest_due_seconds", "backfill"] > 0
    assert bulk.get(backfill)["counts"]["pending"] == 1000
    bulk.cancel(backfill)


def test_sigterm_to_every_process_collects_the_calls_in_flight(site):
    """It stops the module's workers, so it comes last."""
    caller, sandbox, log = site.create_caller(), site.sandbox, site.log.with_suffix(".worker")
    rows = [{"email": person.work_email} for person in EntityPicker(sandbox).pick_people(20)]
    sandbox.hold("hunter")
    run_id = caller.start(rows, "people", fields=["title"])
    sandbox.wait_for("hunter", held=20)
    for worker in site.workers:
        os.killpg(worker.pid, signal.SIGTERM)
    wait_until(lambda: log.read_text().count("Warm shutdown") == 2)
    sandbox.release()
    assert [worker.wait(60) for worker in site.workers] == [0, 0]
    assert not any(is_present(site, worker) for worker in site.workers)
    assert caller.run_sql("SELECT DISTINCT state FROM calls WHERE tenant = :tenant") == [("settled",)]
    assert {json.loads(line)["level"] for line in log.read_text().splitlines()} <= {"info", "warning"}

    with start_remote_process(site, "worker"):
        run = caller.wait(run_id)
    assert (run["counts"]["complete"], run["uncertain_usd"]) == (20, "0.00")
    assert (parse_usd(run["cost_usd"]), len(sandbox.requests("hunter"))) == (sandbox.bill().micros, 20)
