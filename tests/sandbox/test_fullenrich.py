"""FullEnrich: batches, what they cost, and their callbacks."""

import hmac
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from providers.sandbox.vendors.fullenrich_webhooks import to_loopback_url
from tests.support.vendors import sandbox_wire
from tests.support.vendors.sandbox_wire import build_contact, check_against_spec

sandbox_server, wire = sandbox_wire.sandbox_server, sandbox_wire.wire
CREDIT = 58_000


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.received.append((body, self.headers["X-Signature-SHA1"]))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 204)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hook():
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.received, server.statuses = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/hook"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def list_statuses(hook):
    return [json.loads(body)["status"] for body, _ in hook.received]


def list_emails(response):
    records = response.json()["data"]
    return {
        one["custom"]["ref"]: (one.get("contact_info") or {}).get("most_probable_work_email")
        for one in records
    }


def test_results_are_unordered_and_only_found_emails_are_charged(wire):
    changes = [
        {"email_status": "DELIVERABLE"},
        {"email_status": "HIGH_PROBABILITY"},
        {"email_status": "CATCH_ALL"},
        {"work_email": None, "personal_email": "someone@mail.example"},
        {"email_status": "INVALID"},
        {"email_status": "INVALID_DOMAIN"},
        {"work_email": None, "personal_email": None},
        {"known_by": ["hunter"]},
    ]
    pairs = zip(wire.list_plain_people(8), changes, strict=True)
    people = [wire.control.set_person(person.index, **facts) for person, facts in pairs]
    result = wire.get_batch(wire.submit([build_contact(person) for person in people]))
    found, refs = list_emails(result), [person.key for person in people]
    assert list(found) != refs
    assert [found[ref] for ref in refs] == [
        *({"email": person.work_email, "status": person.email_status} for person in people[:3]),
        {"email": "someone@mail.example", "status": "DELIVERABLE"},
        *[None] * 4,
    ]
    assert (result.json()["status"], result.json()["cost"]) == ("FINISHED", {"credits": 4})
    assert wire.control.bill().micros == 4 * CREDIT


def test_a_contact_is_found_by_linkedin_or_by_company_name(wire):
    person = wire.person
    by_page = build_contact(
        person, first_name=None, last_name=None, domain=None, linkedin_url=person.linkedin_url
    )
    by_name = build_contact(person, domain=None, company_name=f"{person.employer} Ltd")
    for asked in (by_page, by_name):
        result = wire.get_batch(wire.submit([asked]))
        assert list_emails(result)[person.key]["email"] == person.work_email
        assert ("profile" in result.json()["data"][0]) == (asked is by_page)


def test_a_repeat_is_free_and_replays_the_old_result(wire):
    person = wire.person
    wire.submit([build_contact(person)])
    wire.control.set_person(person.index, work_email="new@elsewhere.example")
    repeat = wire.get_batch(wire.submit([build_contact(person, custom={"ref": "again"})]))
    assert (list_emails(repeat)["again"]["email"], repeat.json()["cost"]["credits"]) == (person.work_email, 0)
    wire.control.configure("fullenrich", repeats_free=False)
    assert (
        list_emails(wire.get_batch(wire.send_paid_request("fullenrich")))[person.key]["email"]
        == "new@elsewhere.example"
    )
    assert wire.control.bill().micros == 2 * CREDIT


def test_a_repeat_is_charged_if_it_differs_is_doubled_or_comes_too_soon(wire):
    one, two, three = wire.list_plain_people(3)
    wire.submit([build_contact(one)])
    wire.submit([build_contact(one, company_name=one.employer)])
    wire.submit([build_contact(two), build_contact(two)])
    wire.control.hold("fullenrich", "jobs")
    wire.submit([build_contact(three)])
    wire.submit([build_contact(three)])
    wire.control.release()
    assert wire.control.wait_for("fullenrich", charges=6).micros == 6 * CREDIT
    assert [charge.entity for charge in wire.control.bill().bought_twice] == [two.key, three.key]


def test_a_running_batch_says_so_in_both_forms(wire):
    wire.control.hold("fullenrich", "jobs")
    submitted = wire.send_paid_request("fullenrich")
    first, second = wire.get_batch(submitted), wire.get_batch(submitted)
    assert (first.status_code, first.json()["code"]) == (400, "error.enrichment.in_progress")
    assert (second.status_code, second.json()["status"], "data" in second.json()) == (
        200,
        "IN_PROGRESS",
        False,
    )
    assert wire.get_batch(submitted, forceResults="true").json()["data"] == []


def test_a_full_workspace_makes_later_contacts_wait(wire):
    people = wire.list_plain_people(101)
    wire.control.configure("fullenrich", job_s=600)
    wire.submit([build_contact(person) for person in people[:99]])
    wire.control.configure("fullenrich", job_s=0)
    assert wire.get_batch(wire.submit([build_contact(people[99])])).json()["status"] == "FINISHED"
    wire.control.configure("fullenrich", job_s=600)
    wire.submit([build_contact(people[100])])
    wire.control.configure("fullenrich", job_s=0)
    assert wire.get_batch(wire.send_paid_request("fullenrich")).status_code == 400


def test_running_out_of_credits_keeps_the_paid_results(wire, hook):
    wire.control.configure("fullenrich", credits=2.5)
    result = wire.get_batch(
        wire.submit([build_contact(person) for person in wire.list_plain_people(4)], webhook_url=hook.url)
    )
    assert (result.status_code, len(result.json()["data"]), result.json()["cost"]["credits"]) == (402, 2, 2)
    wire.control.wait_for(callbacks=1)
    assert list_statuses(hook) == ["CREDITS_INSUFFICIENT"]
    assert wire.http.get("/fullenrich/api/v2/account/credits").json() == {"balance": 0.5}


@pytest.mark.parametrize(
    ("fault", "status", "records"),
    [
        ("missing_contacts", "FINISHED", 2),
        ("job_fails", "CANCELED", 0),
        ("no_credits", "CREDITS_INSUFFICIENT", 0),
    ],
)
def test_a_batch_can_end_without_some_contacts(wire, fault, status, records):
    wire.control.fault("fullenrich", fault)
    result = wire.get_batch(
        wire.submit([build_contact(person) for person in wire.list_plain_people(4)])
    ).json()
    assert (result["status"], len(result["data"])) == (status, records)
    assert wire.control.bill().micros == records * CREDIT


@pytest.mark.parametrize(
    ("change", "code", "skippable"),
    [
        ({"last_name": " "}, "error.enrichment.last_name.empty", True),
        ({"domain": None}, "error.enrichment.domain.empty", True),
        ({"domain": "no dots"}, "error.enrichment.domain.invalid", True),
        ({"linkedin_url": "ada"}, "error.enrichment.linkedin_url.invalid", True),
        ({"linkedin_url": "https://linkedin.com/company/a"}, "error.linkedin.malformated", True),
        ({"enrich_fields": []}, "error.enrichment.enrich_fields.empty", False),
        ({"enrich_fields": ["contact.emails"]}, "error.enrichment.enrich_field.value", False),
        ({"custom": dict.fromkeys("abcdefghijk", "v")}, "error.enrichment.custom.key.exceeded", False),
        ({"custom": {"ref": "v" * 101}}, "error.enrichment.custom.value.exceeded", False),
        ({"custom": {"ref": 1}}, "error.request.invalid", False),
    ],
)
def test_one_bad_contact_sinks_the_batch_unless_it_can_be_skipped(wire, change, code, skippable):
    good, bad = wire.list_plain_people(2)
    contacts = [build_contact(good), build_contact(bad, **change)]
    refused = wire.submit(contacts)
    assert (refused.status_code, refused.json()["code"]) == (400, code)
    silent = wire.submit(contacts, params={"silentFail": "true"})
    assert silent.status_code == (200 if skippable else 400)
    assert [charge.entity for charge in wire.control.bill().charges] == [good.key] * skippable


def test_a_bad_batch_is_refused(wire):
    one = [build_contact(wire.person)]
    refused = [
        wire.submit([]),
        wire.submit(one * 101),
        wire.submit(one, name=""),
        wire.submit(one, webhook_url="x"),
    ]
    assert [response.status_code for response in refused] == [400] * 4
    assert wire.http.get("/fullenrich/api/v2/contact/enrich/bulk/unknown").status_code == 404


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("normal", ["FINISHED"]), ("twice", ["FINISHED"] * 2), ("stale_after", ["FINISHED", "IN_PROGRESS"])],
)
def test_callbacks_are_signed_with_the_key(wire, hook, mode, expected):
    wire.control.configure("fullenrich", callbacks=mode)
    submitted = wire.submit([build_contact(wire.person)], webhook_url=hook.url)
    wire.control.wait_for(callbacks=len(expected))
    assert list_statuses(hook) == expected
    assert json.loads(hook.received[0][0]) == wire.get_batch(submitted).json()
    for body, signature in hook.received:
        assert signature == hmac.new(wire.control.key.encode(), body, "sha1").hexdigest()


def test_an_early_callback_comes_before_the_response(wire, hook):
    wire.control.configure("fullenrich", callbacks="early", job_s=600)
    wire.submit([build_contact(wire.person)], webhook_url=hook.url)
    assert list_statuses(hook) == ["FINISHED"]


def test_a_callback_can_be_lost_or_held(wire, hook):
    wire.control.configure("fullenrich", callbacks="never")
    wire.submit([build_contact(wire.person)], webhook_url=hook.url)
    wire.control.configure("fullenrich", callbacks="normal")
    wire.control.hold("fullenrich", "callbacks")
    held = wire.submit([build_contact(wire.person)], webhook_url=hook.url)
    assert wire.control.wait_for(held=1).callbacks == 0
    wire.control.release("fullenrich", "callbacks")
    wire.control.wait_for(callbacks=1)
    assert [callback.batch_id for callback in wire.control.callbacks()] == [held.json()["enrichment_id"]]


def test_a_callback_still_comes_when_the_response_is_lost(wire, hook):
    wire.control.fault("fullenrich", "html_200", endpoint="submit")
    wire.submit([build_contact(wire.person)], webhook_url=hook.url)
    assert wire.control.wait_for(callbacks=1).micros == CREDIT


def test_a_refused_callback_is_retried(wire, hook):
    hook.statuses += [500, 302]
    wire.control.configure("fullenrich", callback_retry_s=0)
    wire.submit([build_contact(wire.person)], webhook_url=hook.url)
    wire.control.wait_for(callbacks=3)
    assert [callback.status for callback in wire.control.callbacks()] == [500, 302, 204]


def test_each_contact_can_be_reported_as_it_finishes(wire, hook):
    wire.submit(
        [build_contact(person) for person in wire.list_plain_people(2)],
        webhook_events={"contact_finished": hook.url},
    )
    wire.control.wait_for(callbacks=2)
    assert list_statuses(hook) == ["IN_PROGRESS"] * 2


@pytest.mark.parametrize(
    ("url", "target"),
    [
        ("http://localhost:81/a?b=c", "http://127.0.0.1:81/a?b=c"),
        ("http://[::1]/a", "http://[::1]/a"),
        ("http://hooks.example/a", None),
        ("http://127.0.0.1.hooks.example/a", None),
        ("http://127.0.0.1@hooks.example/a", None),
        ("http://192.0.2.1/a", None),
        ("http://127.0.0.1:port/a", None),
    ],
)
def test_only_a_loopback_url_has_a_target(url, target):
    assert to_loopback_url(url) == target


def test_replies_fit_the_spec(wire):
    people = [wire.population.person(index) for index in range(60)]
    finished = wire.submit([build_contact(person, linkedin_url=person.linkedin_url) for person in people])
    wire.control.configure("fullenrich", credits=1)
    short = wire.submit([build_contact(person) for person in people])
    wire.control.hold("fullenrich", "jobs")
    running = wire.send_paid_request("fullenrich")
    bulk = "/contact/enrich/bulk"
    for path, response in [
        (bulk, finished),
        (bulk, wire.submit([])),
        *(
            (bulk + "/{enrichment_id}", wire.get_batch(batch))
            for batch in (finished, short, running, running)
        ),
        *(
            (path, wire.http.get(f"/fullenrich/api/v2{path}"))
            for path in ("/account/credits", "/account/keys/verify")
        ),
    ]:
        check_against_spec("fullenrich-v2.openapi.json", path, response, nulls=False)
