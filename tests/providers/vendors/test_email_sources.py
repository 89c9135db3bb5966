"""How the finders and verifiers read the replies that differ from a plain match or miss."""

import pytest

from providers.conformance import Sample
from providers.vendors import apollo, hunter_email, millionverifier, prospeo, zerobounce
from tests.support.vendors.email_samples import (
    CONTACT,
    DOMAIN,
    EMAIL,
    build_apollo_reply,
    build_hunter_finder_reply,
    build_prospeo_error,
    build_prospeo_reply,
)
from tests.support.vendors.vendor_samples import fetch_scripted_reply


@pytest.mark.parametrize(
    ("vendor", "body", "expected"),
    [
        (millionverifier, {"result": "invalid", "quality": "good"}, ("undeliverable", None, 3_900)),
        (millionverifier, {"result": "catch_all"}, ("risky", "catch_all", 0)),
        (zerobounce, {"status": "valid", "sub_status": "accept_all"}, ("risky", "catch_all", 19_500)),
        (zerobounce, {"status": "valid", "catchall_domain": "true"}, ("risky", "catch_all", 19_500)),
        (zerobounce, {"status": "spamtrap"}, ("risky", "do_not_mail", 19_500)),
        (
            zerobounce,
            {"status": "invalid", "sub_status": "mailbox_quota_exceeded"},
            ("risky", "mailbox_full", 19_500),
        ),
        (hunter_email, {"data": {"email": EMAIL, "status": "accept_all"}}, ("risky", "catch_all", 12_250)),
    ],
)
def test_verifier_statuses_map_to_the_neutral_verdict(vendor, body, expected):
    reply = fetch_scripted_reply(
        vendor.Verifier, {"email": EMAIL}, Sample({"email": EMAIL, "address": EMAIL} | body)
    )
    value = reply.candidates[0].values["email_check"]
    assert (value["deliverability"], value.get("risk"), reply.cost) == expected


@pytest.mark.parametrize(("status", "expected"), [(202, "unknown"), (222, None), (451, "opted_out")])
def test_hunter_statuses_without_a_verdict(status, expected):
    reply = fetch_scripted_reply(hunter_email.Verifier, {"email": EMAIL}, Sample({"data": {}}, status))
    assert (reply.failure, reply.candidates) == (expected, ())


def test_hunter_reports_a_guess_on_a_catch_all_domain_whatever_its_status():
    reply = fetch_scripted_reply(
        hunter_email.EmailFinder, CONTACT, build_hunter_finder_reply(accept_all=True, source_type="generated")
    )
    value = reply.candidates[0].values["work_email"]
    assert (value["status"], value["is_guess"], value["is_catch_all"]) == ("valid", True, True)


@pytest.mark.parametrize(
    ("endpoint", "sample", "expected_flaw"),
    [
        (prospeo.EmailFinder, build_prospeo_reply(revealed=False), "not_verified"),
        (prospeo.EmailFinder, build_prospeo_reply(f"o***@{DOMAIN}"), "not_a_work_address"),
        (
            prospeo.EmailFinder,
            build_prospeo_reply(company={"domain": "harrowgate.example"}),
            "other_employer",
        ),
        (
            prospeo.EmailFinder,
            build_prospeo_reply(company={"domain": "kilns.example", "website": DOMAIN}),
            None,
        ),
        (apollo.PersonMatch, build_apollo_reply(match_confidence="low"), "low_confidence"),
        (
            apollo.PersonMatch,
            build_apollo_reply(organization={"primary_domain": "harrowgate.example"}),
            "other_employer",
        ),
    ],
)
def test_a_finder_marks_a_result_that_its_own_record_rules_out(endpoint, sample, expected_flaw):
    assert fetch_scripted_reply(endpoint, CONTACT, sample).candidates[0].flaw == expected_flaw


def test_apollos_placeholder_is_not_an_address_and_its_profile_is_billed():
    reply = fetch_scripted_reply(
        apollo.PersonMatch, CONTACT, build_apollo_reply(email="email_not_unlocked@domain.com")
    )
    assert ("work_email" in reply.candidates[0].values, reply.cost) == (False, 26_000)


@pytest.mark.parametrize(
    ("endpoint", "sample"),
    [
        (prospeo.EmailFinder, build_prospeo_error("RATE_LIMITED", 429, {"x-daily-request-left": "0"})),
        (apollo.PersonMatch, Sample({}, 429, {"retry-after": "40000"})),
    ],
)
def test_a_daily_quota_is_not_waited_for(endpoint, sample):
    reply = fetch_scripted_reply(endpoint, CONTACT, sample)
    assert (reply.failure, reply.detail, reply.retry_after_s) == ("out_of_credits", "daily_quota", None)
