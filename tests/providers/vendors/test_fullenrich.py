import hmac
import json
from decimal import Decimal

import pytest

from config import Settings, VendorSettings
from enrich.answers import Candidate
from providers.base import Balance, Job, JobStatus, Reply
from providers.conformance import JOB_TOKEN, Sample
from providers.mock_server import API_KEY, ScriptedVendor
from providers.vendors.fullenrich import WorkEmail
from tasks.source_catalog import Catalog
from tests.support.vendors.scripted import call_endpoint
from tests.support.vendors.vendor_samples import (
    BATCH_ID,
    CONTACT,
    DOMAIN,
    EMAIL,
    FULLENRICH_ACCEPTED,
    NAME,
    PROFILE,
    build_fullenrich_result,
    build_fullenrich_row,
)

PRICE = 58_000
BY_COMPANY_NAME = {"first_name": "Casimir", "last_name": "Thole", "company_name": NAME}
QUESTIONS = [CONTACT, {"linkedin_url": PROFILE}, BY_COMPANY_NAME]
JOB = Job(JOB_TOKEN, QUESTIONS, BATCH_ID)


def submit_job(sample, callback_url=None):
    return call_endpoint(WorkEmail, "submit", sample, args=[Job(JOB_TOKEN, QUESTIONS), callback_url])


def poll_job(sample):
    return call_endpoint(WorkEmail, "poll", sample, args=[JOB])[0]


def get_first_reply(row):
    return poll_job(build_fullenrich_result(row, credits=None)).replies[0]


def list_outcomes(sample):
    return [(r.failure or ("found" if r.candidates else "miss"), r.cost) for r in poll_job(sample).replies]


def test_exact_submit():
    batch_id, (request,) = submit_job(FULLENRICH_ACCEPTED, "https://hooks.example/abc")
    assert (batch_id, request.method, request.path) == (BATCH_ID, "POST", "/contact/enrich/bulk")
    assert (request.query, request.headers["authorization"]) == ({"silentFail": "true"}, f"Bearer {API_KEY}")
    contacts = [{"first_name": "Odile", "last_name": "Ferrant", "domain": DOMAIN}, *QUESTIONS[1:]]
    assert request.json == {
        "name": JOB_TOKEN,
        "webhook_url": "https://hooks.example/abc",
        "data": [
            contact | {"enrich_fields": ["contact.work_emails"], "custom": {"job": JOB_TOKEN, "ref": ref}}
            for contact, ref in zip(contacts, ("c0", "c1", "c2"), strict=True)
        ],
    }
    assert "webhook_url" not in submit_job(FULLENRICH_ACCEPTED)[1][0].json


@pytest.mark.parametrize(
    ("sample", "failure", "this_question_only"),
    [
        *((Sample({}, status), "unknown", False) for status in (500, 502, 503, 504)),
        (Sample({"code": "error.enrichment.data.empty"}, 400), "unavailable", True),
        (Sample({"code": "error.enrichment.webhook_url"}, 400), "unavailable", False),
        (Sample(b"error code: 1010", 403), "unavailable", False),
    ],
)
def test_a_submit_is_never_repeated(sample, failure, this_question_only):
    reply, requests = submit_job(sample)
    assert (reply.failure, reply.this_question_only, len(requests)) == (failure, this_question_only, 1)


def test_results_are_matched_by_ref_alone():
    misleading = build_fullenrich_row("c2", f"casimir@{DOMAIN}") | {"input": CONTACT}
    sample = build_fullenrich_result(misleading, build_fullenrich_row("c0"), credits=2)
    status, (request,) = call_endpoint(WorkEmail, "poll", sample, args=[JOB])
    assert (request.method, request.path, request.query) == ("GET", f"/contact/enrich/bulk/{BATCH_ID}", {})
    found = [([c.clues["email"] for c in reply.candidates], reply.cost) for reply in status.replies]
    assert found == [([EMAIL], PRICE), ([], 0), ([f"casimir@{DOMAIN}"], PRICE)]


@pytest.mark.parametrize(
    ("status", "usable"),
    [("DELIVERABLE", True), ("HIGH_PROBABILITY", True), ("CATCH_ALL", False), ("Brand_new", False)],
)
def test_the_status_is_kept_and_only_a_usable_address_is_an_input(status, usable):
    values = {"work_email": {"address": EMAIL, "status": status}}
    expected = Candidate(values, {"email": EMAIL} if usable else {}, echoed=True)
    assert get_first_reply(build_fullenrich_row(address=EMAIL.upper(), status=status)) == Reply(
        (expected,), PRICE
    )


@pytest.mark.parametrize(
    "row",
    [
        build_fullenrich_row(status="INVALID"),
        build_fullenrich_row(status="INVALID_DOMAIN"),
        build_fullenrich_row() | {"contact_info": None},
        build_fullenrich_row() | {"contact_info": {"most_probable_work_email": {}, "work_emails": []}},
        build_fullenrich_row()
        | {"contact_info": {"personal_emails": [{"email": EMAIL, "status": "DELIVERABLE"}]}},
    ],
)
def test_each_shape_of_a_miss_is_free(row):
    assert get_first_reply(row) == Reply()


@pytest.mark.parametrize(
    ("address", "flaw"), [("odile.f@gmail.com", "free_mail"), (f"info@{DOMAIN}", "not_a_personal_mailbox")]
)
def test_an_address_that_is_no_work_email_is_paid_for_but_not_kept(address, flaw):
    assert get_first_reply(build_fullenrich_row(address=address)) == Reply(
        (Candidate(echoed=True, flaw=flaw),), PRICE
    )


def test_without_the_vendors_choice_a_usable_address_is_preferred():
    listed = [{"email": f"o@{DOMAIN}", "status": "CATCH_ALL"}, {"email": EMAIL, "status": "DELIVERABLE"}]
    (found,) = get_first_reply(build_fullenrich_row() | {"contact_info": {"work_emails": listed}}).candidates
    assert found.clues == {"email": EMAIL}


@pytest.mark.parametrize(
    ("status", "rest"),
    [("FINISHED", "miss"), ("CREDITS_INSUFFICIENT", "out_of_credits"), ("CANCELED", "unavailable")],
)
def test_paid_results_are_kept_however_the_batch_ends(status, rest):
    sample = build_fullenrich_result(build_fullenrich_row(), build_fullenrich_row("c1", None), status=status)
    assert list_outcomes(sample) == [("found", PRICE), (rest, 0), (rest, 0)]


@pytest.mark.parametrize(("credits", "total"), [(0, 0), (1, PRICE), (5, 5 * PRICE), (-1, 3 * PRICE)])
def test_shares_add_up_to_the_bill(credits, total):
    rows = (build_fullenrich_row(ref) for ref in ("c0", "c1", "c2"))
    assert sum(cost for _, cost in list_outcomes(build_fullenrich_result(*rows, credits=credits))) == total


@pytest.mark.parametrize(
    "changes", [{"data": "gone", "credits": 0}, {"data": None}, {"data": [build_fullenrich_row(ref=None)]}]
)
def test_lost_rows_are_not_misses(changes):
    assert {outcome for outcome, _ in list_outcomes(build_fullenrich_result(**changes))} == {"unknown"}


@pytest.mark.parametrize(
    "sample",
    [
        Sample({"code": "error.enrichment.in_progress"}, 400),
        *(build_fullenrich_result(status=s) for s in ("CREATED", "IN_PROGRESS", "RATE_LIMIT", "UNKNOWN")),
        build_fullenrich_result(build_fullenrich_row(), id="another-batch"),
        Sample(b"<html>", 404),
        Sample(b"<html>", 402),
        Sample(fault="reset"),
    ],
)
def test_the_job_stays_open_while_it_runs_or_cannot_be_read(sample):
    assert poll_job(sample) == JobStatus(BATCH_ID)


@pytest.mark.parametrize(
    ("sample", "error"),
    [
        (Sample({"code": "error.enrichment.not_found"}, 404), "job_not_found"),
        (Sample({"id": BATCH_ID, "state": "FINISHED"}), "malformed_reply"),
    ],
)
def test_a_poll_reports_an_error_that_waiting_does_not_fix(sample, error):
    assert poll_job(sample) == JobStatus(BATCH_ID, error=error)


def test_contacts_without_an_address_are_unknown_if_more_addresses_were_billed_than_read():
    sample = build_fullenrich_result(
        build_fullenrich_row(), build_fullenrich_row("c1", None), build_fullenrich_row("c2", None), credits=3
    )
    assert list_outcomes(sample) == [("found", PRICE), ("unknown", PRICE), ("unknown", PRICE)]


def test_a_higher_price_does_not_turn_misses_into_failures():
    assert list_outcomes(build_fullenrich_result(build_fullenrich_row(), credits=150)) == [
        ("found", 150 * PRICE),
        ("miss", 0),
        ("miss", 0),
    ]


@pytest.mark.parametrize(
    "contact_info",
    [{"emails": [{"email": EMAIL}]}, {"work_emails": [EMAIL]}, {"work_emails": [{"email": EMAIL}]}, EMAIL],
)
def test_an_address_in_another_structure_is_not_a_miss(contact_info):
    assert get_first_reply(build_fullenrich_row() | {"contact_info": contact_info}).failure == "unknown"


def test_a_throttled_poll_waits_for_the_next_minute():
    status = poll_job(Sample({"code": "error.rate.limit"}, 429))
    assert status.replies is None and 1 <= status.retry_after_s <= 61


def sign_body(body, key=API_KEY):
    return {"x-signature-sha1": hmac.new(key.encode(), body, "sha1").hexdigest()}


def build_callback_body(**changes):
    return json.dumps(build_fullenrich_result(build_fullenrich_row(), **changes).body, indent=3).encode()


def read_callback_body(body, headers, job=JOB):
    return ScriptedVendor([]).create_endpoint(WorkEmail).read_callback(job, body, headers)


def test_a_callback_gives_what_a_poll_would_even_before_the_id_is_saved():
    body = build_callback_body()
    assert read_callback_body(body, sign_body(body), Job(JOB_TOKEN, QUESTIONS)) == poll_job(Sample(body))
    assert read_callback_body(body, sign_body(body)).replies[0].cost == PRICE


def test_a_callback_about_one_contact_does_not_end_the_job():
    body = build_callback_body(status="IN_PROGRESS")
    assert read_callback_body(body, sign_body(body)) == JobStatus(BATCH_ID)


def test_the_signature_is_over_the_raw_body():
    body = build_callback_body()
    reserialised = json.dumps(json.loads(body)).encode()
    for headers in (
        {},
        sign_body(body, "another-key"),
        sign_body(reserialised),
        {"x-signature-sha1": "é" * 40},
    ):
        assert read_callback_body(body, headers) is None


@pytest.mark.parametrize(
    "body",
    [
        build_callback_body(name="another-job"),
        build_callback_body(id="another"),
        build_callback_body(id=None),
        b"[]",
        b"{",
    ],
)
def test_a_signed_body_about_something_else_is_ignored(body):
    assert read_callback_body(body, sign_body(body)) is None


def test_without_a_key_nothing_is_signed():
    body = build_callback_body()
    assert WorkEmail(VendorSettings.model_construct()).read_callback(JOB, body, sign_body(body, "")) is None


def test_balance():
    balance, (request,) = call_endpoint(WorkEmail, "balance", Sample({"balance": 40.25}))
    assert (request.path, balance) == ("/account/credits", Balance(credits=Decimal("40.25")))
    assert call_endpoint(WorkEmail, "balance", Sample({"code": "error.api.key"}, 401))[0] == Balance(
        "unauthorized"
    )


@pytest.mark.parametrize(
    ("public_url", "configured", "expected_s"),
    [(None, "", 30), ("http://127.0.0.1:8400", "", 300), ("http://127.0.0.1:8400", "30", 30)],
)
def test_callbacks_lengthen_only_the_default_poll_interval(public_url, configured, expected_s, monkeypatch):
    monkeypatch.setenv("ENRICH_FULLENRICH__POLL_INTERVAL_S", configured)
    assert Catalog(Settings(public_url=public_url)).vendors["fullenrich"].poll_interval_s == expected_s


@pytest.mark.parametrize(("configured", "expected"), [("", 100), ("500", 500)])
def test_the_queue_size_is_a_setting(configured, expected, monkeypatch):
    monkeypatch.setenv("ENRICH_FULLENRICH__QUEUE_SIZE", configured)
    assert WorkEmail(WorkEmail.vendor.load_settings()).backfill_window == expected
