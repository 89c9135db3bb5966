"""A caller's own Celery canvas around `company.enrich`, and receivers that hang."""

import socket
from contextlib import closing

import pytest
from celery import Celery, chain, chord

from tasks.pipeline.deliveries import MAX_IN_FLIGHT_PER_TENANT
from tests.support.stack import EntityPicker, build_domain_rows, wait_until


class CallerApp:
    """A Celery app with default settings and no worker. Its tasks' messages stay in their queues."""

    def __init__(self, deployment):
        url, self.caller = deployment.runtime.settings.redis_url, deployment.create_caller()
        self.app, self.picker = (
            Celery(broker=url, backend=url, set_as_current=False),
            EntityPicker(deployment.sandbox),
        )
        self._connection = self.app.connection_for_read()

    def build_enrich_task(self, **request):
        kwargs = {
            "tenant": self.caller.tenant.name,
            "request": {"items": build_domain_rows(self.picker.pick_companies(1))} | request,
        }
        return self.app.signature("company.enrich", kwargs=kwargs, immutable=True, queue="enrich")

    def receive(self, queue="celery"):
        """Wait for a message, and return its task name, positional arguments and remaining chain."""
        message = wait_until(lambda: self._connection.default_channel.basic_get(queue, no_ack=True))
        args, _, embedded = message.decode()
        return message.headers["task"], args, [link["task"] for link in embedded["chain"] or ()]

    def close(self):
        self._connection.close()
        consumer = self.app.backend.result_consumer
        consumer.stop()
        consumer.cancel_for = lambda task_id: None  # A result that is collected later would reconnect.
        self.app.close()


@pytest.fixture
def own(deployment):
    with closing(CallerApp(deployment)) as caller_app:
        yield caller_app


def test_a_chain_continues_with_the_run_document(own):
    chain(
        own.build_enrich_task(), own.app.signature("crm.save", ("x",)), own.app.signature("crm.notify")
    ).delay()
    name, (run, argument), remaining = own.receive()
    assert (name, argument, remaining) == ("crm.save", "x", ["crm.notify"])
    assert (run["counts"]["complete"], run) == (1, own.caller.get(run["id"]))
    wait_until(lambda: not own.caller.run_sql("SELECT FROM deliveries WHERE continuation IS NOT NULL"))


def test_links_continue_on_their_own_queues(own):
    links = [own.app.signature("crm.save", queue="crm"), own.app.signature("crm.notify")]
    run = own.build_enrich_task().apply_async(link=links).get(timeout=60)
    assert [own.receive("crm"), own.receive()] == [("crm.save", [run], []), ("crm.notify", [run], [])]


def test_a_chord_continues_with_every_run_document_in_order(own):
    header = [own.build_enrich_task(fields=[name]) for name in ("name", "country")]
    chord(header, own.app.signature("crm.save"), app=own.app).delay()
    name, [runs], _ = own.receive()
    assert (name, [(run["state"], run["fields"]) for run in runs]) == (
        "crm.save",
        [("completed", ["name"]), ("completed", ["country"])],
    )


def test_a_refused_request_calls_the_error_link(own):
    result = own.build_enrich_task(items=[]).apply_async(link_error=own.app.signature("crm.alert"))
    assert own.receive() == ("crm.alert", [result.id], [])


def test_a_malformed_link_does_not_block_the_result(own):
    link = {"task": "crm.save", "args": [], "kwargs": {}, "options": {"countdown": "soon"}}
    assert own.build_enrich_task().apply_async(link=link).get(timeout=60)["state"] == "completed"
    wait_until(lambda: not own.caller.run_sql("SELECT FROM deliveries WHERE continuation IS NOT NULL"))


def test_the_cancel_task_cancels_the_run_of_a_task_id(own, sandbox):
    sandbox.hold("explorium")
    result = own.build_enrich_task().delay()
    kwargs = {"tenant": own.caller.tenant.name, "task_id": result.id}
    run_id = own.app.send_task("enrich.cancel", queue="enrich", kwargs=kwargs).get(timeout=60)
    run = result.get(timeout=60)
    assert (run["id"], run["state"]) == (run_id, "cancelled")


@pytest.mark.slow
def test_a_chain_continues_after_its_workers_and_redis_were_lost(deploy):
    deployment = deploy(only=())
    with closing(CallerApp(deployment)) as own:
        deployment.sandbox.hold("parallel", "jobs")
        task = own.build_enrich_task(
            items=[{"domain": own.picker.pick_company(known_by={"parallel"}).domain}]
        )
        with deployment.run_fleet(("worker", "beat"), grace_s=0):
            chain(task, own.app.signature("crm.save")).delay()
            wait_until(
                lambda: own.caller.run_sql("SELECT FROM batches WHERE waits_for = 'job' AND state = 'parked'")
            )
        deployment.runtime.redis.flushdb()
        deployment.sandbox.release()
        with deployment.run_fleet(("worker", "beat"), grace_s=5):
            name, [run], _ = own.receive()
    assert (name, run["state"]) == ("crm.save", "completed")


@pytest.mark.slow
def test_hanging_receivers_occupy_no_process_and_delay_no_other_tenant(deploy):
    deployment = deploy(ENRICH_WORKER_PROCESSES="1", ENRICH_RESERVED_PROCESSES="0")
    hanging, other = deployment.create_caller(), deployment.create_caller()
    sql = """
        SELECT count(*) FILTER (WHERE attempts > 0), count(last_error)
        FROM deliveries JOIN runs ON id = run_id WHERE tenant = :tenant
    """
    # A listener that never accepts: the connection opens, and no response comes.
    with socket.create_server(("127.0.0.1", 0), backlog=200) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/hook"
        for _ in range(MAX_IN_FLIGHT_PER_TENANT + 5):
            hanging.start([{"domain": "n/a"}], callback_url=url)
        wait_until(lambda: hanging.run_sql(sql)[0][0] >= MAX_IN_FLIGHT_PER_TENANT)
        run, _ = other.enrich(
            build_domain_rows(EntityPicker(deployment.sandbox).pick_companies(1)), callback_url=url
        )
        wait_until(lambda: other.run_sql(sql) == [(1, 0)])
        assert (run["counts"]["complete"], hanging.run_sql(sql)) == (1, [(MAX_IN_FLIGHT_PER_TENANT, 0)])
