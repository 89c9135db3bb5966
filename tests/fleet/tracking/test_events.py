"""Events over HTTP and off the queue, on the real fleet."""

import json

import psycopg
import pytest
from kombu import Connection
from sqlalchemy import make_url

from enrich.events import QUEUE
from enrich.money import parse_usd
from store.tracking import events as stored_events
from tasks.tracking import events, inbox
from tests.support.operations import invoke_cli
from tests.support.stack import COMPANY_VENDORS, DEFAULT_SCOPES, wait_until
from tests.support.tracking import Tracker, build_lead_event


@pytest.fixture
def tracker(caller):
    return Tracker(caller)


def send_events(tracker, body):
    response = tracker.http.post("/v1/events", content=json.dumps(body))
    assert response.status_code == 202, response.text
    return response.json()


def list_quarantined(tracker):
    return tracker.http.get("/v1/events/set-aside").raise_for_status().json()["events"]


def get_subscription(tracker):
    return tracker.http.get("/v1/subscriptions").json()["subscriptions"][0]


def wait_until_drained(tracker):
    wait_until(lambda: not get_subscription(tracker)["gathered"])
    return tracker.wait_until_settled()


def publish_events(deployment, bodies, **options):
    with Connection(deployment.runtime.settings.redis_url) as connection:
        producer = connection.Producer()
        for body in bodies:
            producer.publish(body, routing_key=QUEUE, **options)


def test_events_are_filtered_mapped_deduplicated_and_enriched(tracker, picker):
    a, b = picker.pick_companies(2)
    tracker.subscribe(where=["data.hasNotes == true"])
    sent = [
        build_lead_event(1, a.domain, hasNotes=True),
        {"id": "no-type", "data": {"note": "\x00\ud800"}},
        build_lead_event(1, b.domain, hasNotes=True),
        build_lead_event(2, b.domain, hasNotes=False),
        build_lead_event(3, b.domain, "invoice.paid", hasNotes=True),
        build_lead_event(4, "gmail.com", hasNotes=True),
        build_lead_event(5, b.domain, hasNotes=True) | {"tenant": "another"},
    ]
    receipt = send_events(tracker, sent)
    assert (receipt["accepted"], receipt["duplicates"], receipt["ignored"]) == (1, 1, 2)
    assert [(it["index"], it["reason"].split(":")[0]) for it in receipt["set_aside"]] == [
        (1, "type"),
        (5, "subscription leads"),
        (6, "tenant"),
    ]
    assert {ref: it["values"]["industry"] for ref, it in wait_until_drained(tracker).items()} == {
        "1": a.values["industry"]
    }
    assert send_events(tracker, sent)["duplicates"] == 2
    assert [json.loads(it["body"])["id"] for it in list_quarantined(tracker)] == ["evt-5", "evt-4", "no-type"]
    assert send_events(tracker, build_lead_event(4, b.domain, hasNotes=True))["accepted"] == 1
    assert (sorted(wait_until_drained(tracker)), tracker.list_run_sizes()) == (["1", "4"], [1, 1])


def test_a_subscription_retries_a_failed_record_without_a_scan(tracker, picker, sandbox):
    tracker.subscribe()
    for vendor in COMPANY_VENDORS:
        sandbox.fault(vendor, "error_500")
    send_events(tracker, build_lead_event(1, picker.pick_company().domain))
    assert wait_until_drained(tracker)["1"]["state"] == "failed"
    sandbox.clear_faults()
    tracker.advance_days(days=0.05)
    wait_until(lambda: tracker.list_records()["1"]["state"] == "complete")
    assert tracker.list_run_sizes() == [1, 1]


def test_a_burst_on_the_queue_makes_ten_runs_and_bad_messages_block_nothing(deployment, tracker, picker):
    tenant, redis, sites = tracker.caller.tenant.name, deployment.runtime.redis, picker.pick_companies(5)
    tracker.subscribe(gather_s=3600)
    burst = [
        build_lead_event(number, sites[number % 5].domain) | {"tenant": tenant} for number in range(1000)
    ]
    with deployment.run_fleet(only=["events"]):
        publish_events(
            deployment, [{"tenant": tenant, "id": "x"}, burst[0] | {"tenant": f"no-{tenant}"}, [tenant]]
        )
        publish_events(deployment, [tenant], serializer="pickle")
        redis.lpush(QUEUE, f"{{not json {tenant}", json.dumps(burst[0]))
        publish_events(deployment, burst[1:2], priority=5)
        publish_events(deployment, burst[2:] + burst[2:50])
        wait_until(lambda: sum(tracker.list_run_sizes()) == 1000 and not redis.llen(QUEUE))
    assert tracker.list_run_sizes() == [100] * 10
    assert [it["state"] for it in wait_until_drained(tracker).values()] == ["complete"] * 1000
    assert [it["reason"] for it in list_quarantined(tracker)] == [
        "type: Field required; data: Field required"
    ]
    lines = invoke_cli(deployment.env, "events", "set-aside", "--no-tenant").stdout.splitlines()
    rejection_reasons = [it["reason"] for it in map(json.loads, lines) if tenant in it["body"]]
    assert sorted(rejection_reasons) == [
        "a message is a JSON object with tenant, id, type and data",
        "tenant: there is none of this name",
        "the body is not JSON in UTF-8",
        "the body is not JSON in UTF-8",
    ]


@pytest.mark.slow
def test_nothing_is_acknowledged_while_postgres_is_down(deploy, shared_servers):
    own_deployment = deploy(only=())
    caller, redis = own_deployment.create_caller(), own_deployment.runtime.redis
    database = make_url(own_deployment.runtime.settings.database_url).database

    def allow_connections(allowed):
        with psycopg.connect(shared_servers.database_url, autocommit=True) as connection:
            connection.execute(f"ALTER DATABASE {database} ALLOW_CONNECTIONS {allowed}")

    def list_refusals():
        return own_deployment.log.read_text().count("database_unreachable")

    invoke_cli(own_deployment.env, "events", "subscribe", "company", "leads", "--type", "*", "--budget", "1",
            "--map", "name=data.site", "--tenant", caller.tenant.name)  # fmt: skip
    allow_connections(False)
    publish_events(
        own_deployment, [build_lead_event(1, "Quillfern Robotics") | {"tenant": caller.tenant.name}]
    )
    with own_deployment.run_fleet(only=["events"]):
        wait_until(list_refusals)
    assert redis.llen(QUEUE) == 1
    before = list_refusals()
    with own_deployment.run_fleet(only=["events"]):
        wait_until(lambda: list_refusals() > before)
        assert redis.hlen("enrich.unacked") == 1
        allow_connections(True)
        wait_until(lambda: not redis.hlen("enrich.unacked"))
    assert (redis.llen(QUEUE), len(caller.run_sql("SELECT 1 FROM gathered_events"))) == (0, 1)


def test_an_event_that_breaks_the_handler_is_quarantined_alone(tracker, picker, monkeypatch):
    tracker.subscribe(gather_s=3600)
    key_of, site = events.build_event_key, picker.pick_company().domain
    monkeypatch.setattr(
        events, "build_event_key", lambda salt, it: key_of(salt, None if it.id == "evt-2" else it)
    )
    sent = [build_lead_event(number, site) | {"tenant": tracker.caller.tenant.name} for number in (1, 2, 3)]
    inbox.receive_messages(tracker.caller.runtime.db, [json.dumps(it).encode() for it in sent])
    assert list(tracker.list_records()) == ["1", "3"]
    assert [it["reason"].split(":")[0] for it in list_quarantined(tracker)] == ["internal error"]


def test_a_spent_budget_pauses_a_subscription_and_loses_no_event(tracker, picker, sandbox):
    tracker.subscribe(monthly_budget_usd="0.50")
    send_events(
        tracker,
        [
            build_lead_event(number, company.domain)
            for number, company in enumerate(picker.pick_companies(12))
        ],
    )
    wait_until(lambda: get_subscription(tracker)["paused"])
    done = [it["state"] for it in tracker.wait_until_settled().values()].count("complete")
    assert 0 < done == 12 - get_subscription(tracker)["gathered"] < 12
    assert sandbox.bill().micros == parse_usd(get_subscription(tracker)["spent_usd"]) <= 500_000
    tracker.subscribe(monthly_budget_usd="5")
    assert {it["state"] for it in wait_until_drained(tracker).values()} == {"complete"}


def test_people_events_need_people_scopes_and_respect_erasure(deployment, picker):
    admin = deployment.create_caller([*DEFAULT_SCOPES, "admin"])
    tracker, address = Tracker(admin, "people"), picker.pick_person().work_email
    tracker.subscribe(mapping={"ref": "data.id", "email": "data.site"}, gather_s=3600)
    sent = [build_lead_event(1, address), {"text": f"from {address.upper()}"}]
    companies_only = deployment.create_caller(["company:enrich"], admin.tenant.name)
    assert companies_only.http.post("/v1/events", json=sent).status_code == 403
    assert (send_events(tracker, sent)["accepted"], len(list_quarantined(tracker))) == (1, 1)

    admin.http.post("/v1/people/erase", json={"person": {"email": address}}).raise_for_status()
    assert [(ref, it["state"]) for ref, it in tracker.list_records().items()] == [(None, "erased")]
    assert (list_quarantined(tracker), get_subscription(tracker)["gathered"]) == ([], 0)
    assert send_events(tracker, [build_lead_event(2, address), sent[1]])["ignored"] == 1
    assert (list(tracker.list_records()), [it["body"] for it in list_quarantined(tracker)]) == (
        [None],
        [None],
    )


def test_events_from_the_command_line_and_pruning(deployment, tracker, picker, tmp_path):
    def enrich(*arguments):
        result = invoke_cli(deployment.env, "events", *arguments, "--tenant", tracker.caller.tenant.name)
        assert result.exit_code == 0, (result.output, result.exception)
        return result

    file = tmp_path / "events.jsonl"
    file.write_text(f"{json.dumps(build_lead_event(1, picker.pick_company().domain, score=70))}\n{{}}\n")
    enrich("subscribe", "company", "hot", "--type", "lead.*", "--map", "domain=data.site", "--budget", "2")
    enrich("subscribe", "company", "hot", "--where", "data.score >= 50", "--gather", "3600")
    assert "1 accepted" in enrich("send", file).stderr
    assert "1 seen before" in enrich("send", file).stderr
    assert "data.score >= 50" in enrich("subscriptions").stdout
    assert json.loads(enrich("set-aside").stdout)["body"] == "{}"

    db = deployment.runtime.db
    assert (
        db.transact(stored_events.prune_events, 3600, 10),
        db.transact(stored_events.prune_events, 0, 1),
    ) == (0, 1)
    db.transact(stored_events.prune_events, 0, 10**6)
    assert (list_quarantined(tracker), "1 accepted" in enrich("send", file).stderr) == ([], True)
    enrich("unsubscribe", "company", "hot")
    assert tracker.http.get("/v1/subscriptions").json() == {"subscriptions": []}
