from dataclasses import replace
from decimal import Decimal

import pytest

from enrich.answers import Candidate
from providers.base import Balance, Reply
from providers.conformance import Sample, exchange
from providers.mock_server import API_KEY
from providers.vendors.hunter import CompanyLookup, PersonLookup
from tests.support.vendors.scripted import call_endpoint
from tests.support.vendors.vendor_samples import (
    DOMAIN,
    EMAIL,
    NAME,
    PAGE,
    PROFILE,
    build_hunter_company,
    build_hunter_error,
    build_hunter_person,
    fetch_scripted_reply,
)

PRICE = 4900


def fetch_company(sample):
    return fetch_scripted_reply(CompanyLookup, {"domain": DOMAIN}, sample)


def fetch_person(sample):
    return fetch_scripted_reply(PersonLookup, {"email": EMAIL}, sample)


@pytest.mark.parametrize(
    ("kind", "lookup", "path", "query"),
    [
        (CompanyLookup, {"domain": DOMAIN}, "/companies/find", {"domain": DOMAIN}),
        (PersonLookup, {"email": f"o+k&x@{DOMAIN}"}, "/people/find", {"email": f"o+k&x@{DOMAIN}"}),
        (
            PersonLookup,
            {"linkedin_url": f"{PROFILE}-é"},
            "/people/find",
            {"linkedin_handle": "odile-ferrant-é"},
        ),
    ],
)
def test_exact_request(kind, lookup, path, query):
    _, (request,) = exchange(kind, [lookup], build_hunter_error(404, "not_found"))
    assert (request.method, request.path, request.query) == ("GET", path, query)
    assert request.headers["x-api-key"] == API_KEY


def test_a_company_is_normalised():
    expected = Candidate(
        values={
            "name": NAME,
            "domain": DOMAIN,
            "linkedin_url": PAGE,
            "founded_year": 1998,
            "logo": "https://images.example/kilns.png",
            "description": "Makes electric kilns.",
            "industry": "Machinery",
            "country": "US",
            "location": "Salem, Oregon, United States",
            "employee_range": "201-500",
        },
        clues={"domain": DOMAIN, "linkedin_url": PAGE},
        names=(NAME, "Brindlewick Thermal LLC"),
        vendor_id="hunter:0c0ffee0",
    )
    assert fetch_company(build_hunter_company()) == Reply((expected,), PRICE)


@pytest.mark.parametrize(
    ("metrics", "band"),
    [
        ({"employees": "10K-50K"}, "10001+"),
        ({"employees": "51-250"}, None),
        ({"employees": "51-250", "employeesCount": 230}, "201-500"),
        (None, None),
    ],
)
def test_employees_are_a_range(metrics, band):
    assert (
        fetch_company(build_hunter_company(metrics=metrics)).candidates[0].values.get("employee_range")
        == band
    )


@pytest.mark.parametrize(
    ("changes", "cost"),
    [
        ({"name": None}, 0),
        ({"metrics": {"employees": None}}, 0),
        ({"location": None, "geo": None}, 0),
        ({"category": {"industry": None}, "description": None}, 0),
        ({"category": None, "description": None, "tags": ["kilns"], "location": None}, PRICE),
    ],
)
def test_only_a_complete_company_is_billed(changes, cost):
    reply = fetch_company(build_hunter_company(**changes))
    assert reply.candidates and reply.cost == cost


def test_a_company_that_only_repeats_the_lookup_is_a_miss():
    assert (
        fetch_company(Sample({"data": {"name": None, "domain": DOMAIN, "logo": "https://images.example/x"}}))
        == Reply()
    )


@pytest.mark.parametrize("look_up", [fetch_company, fetch_person])
@pytest.mark.parametrize("data", [{}, None, [], {"id": "0c0ffee0", "domain": DOMAIN}])
def test_a_record_without_the_documented_keys_is_not_a_miss(look_up, data):
    reply = look_up(Sample({"data": data}, headers={"X-Credits-Used": "2"}))
    assert (reply.failure, reply.detail, reply.cost) == ("unknown", "malformed_reply", 49_000)


@pytest.mark.parametrize(
    ("headers", "cost"),
    [
        ({"X-Credits-Used": "0"}, 0),
        ({"X-Credits-Used": "1", "X-Credits-Unit": "credit"}, 24_500),
        ({"X-Credits-Used": "1", "X-Credits-Unit": "search"}, PRICE),
        *(({"X-Credits-Used": odd}, PRICE) for odd in ("NaN", "-1", "free")),
        ({"X-Credits-Used": "150"}, 3_675_000),
    ],
)
def test_the_cost_header_outranks_the_estimate(headers, cost):
    assert fetch_company(replace(build_hunter_company(), headers=headers)).cost == cost


def test_a_person_is_normalised():
    expected = Candidate(
        values={
            "full_name": "Odile Ferrant",
            "title": "Head of Glazes",
            "employer": NAME,
            "location": "Salem, Oregon, United States",
            "avatar": "https://images.example/odile.jpg",
            "summary": "Fires things.",
            "linkedin_url": PROFILE,
            "twitter_url": "https://x.com/odilef",
        },
        clues={
            "email": EMAIL,
            "linkedin_url": PROFILE,
            "first_name": "Odile",
            "last_name": "Ferrant",
            "full_name": "Odile Ferrant",
            "company_domain": DOMAIN,
            "company_name": NAME,
        },
        names=("Odile Ferrant",),
        echoed=True,
    )
    assert fetch_person(build_hunter_person()) == Reply((expected,), PRICE)


def test_null_handles_make_no_links():
    (found,) = fetch_person(build_hunter_person(linkedin={"handle": None}, twitter=None)).candidates
    assert not found.values.keys() & {"linkedin_url", "twitter_url"}


@pytest.mark.parametrize("changes", [{"title": None}, {"email": None}])
def test_a_partial_person_is_free(changes):
    reply = fetch_person(build_hunter_person(**changes))
    assert reply.candidates and reply.cost == 0


def test_an_empty_200_and_a_json_404_are_free_misses():
    assert fetch_person(build_hunter_person(None, None, None)) == Reply()
    assert fetch_person(build_hunter_error(404, "not_found")) == Reply()


def test_451_is_an_opt_out_for_a_person_only():
    assert fetch_person(build_hunter_error(451, "claimed_email")).failure == "opted_out"
    reply = fetch_company(build_hunter_error(451, "claimed_email"))
    assert (reply.failure, reply.this_question_only) == ("unavailable", True)


@pytest.mark.parametrize(
    ("sample", "failure"),
    [
        (build_hunter_error(402, "payment_required"), "out_of_credits"),
        (build_hunter_error(403, "forbidden"), "throttled"),
        (build_hunter_error(429, "too_many_requests", "Your quota is spent."), "out_of_credits"),
        (
            build_hunter_error(429, "too_many_requests", "Too fast. An explanation is in the docs."),
            "throttled",
        ),
        (build_hunter_error(429, "restricted_account", "Your plan is suspended."), "unauthorized"),
        (build_hunter_error(400, "invalid_email"), "unavailable"),
        (Sample(b"Not Found", 404), "unavailable"),
        (Sample({"message": "No route"}, 404), "unavailable"),
        (replace(build_hunter_person(), status=202), "unknown"),
        (replace(build_hunter_person(), status=222), "unknown"),
    ],
)
def test_statuses(sample, failure):
    assert fetch_person(sample).failure == failure


@pytest.mark.parametrize(
    ("pools", "credits"),
    [
        ({"credits": {"used": 1.5, "available": 50, "remaining": 40.2}}, Decimal("40.2")),
        ({"credits": {"used": 1.2, "available": 50}}, Decimal("48.8")),
        ({"credits": {"used": 51, "available": 50}}, 0),
        ({"searches": {"used": 1, "available": 50}}, None),
    ],
)
def test_the_balance_is_what_is_left_of_the_credit_pool(pools, credits):
    balance, (request,) = call_endpoint(CompanyLookup, "balance", Sample({"data": {"requests": pools}}))
    assert (request.path, balance) == ("/account", Balance(credits=credits))


def test_the_balance_check_finds_a_bad_key():
    assert (
        call_endpoint(CompanyLookup, "balance", build_hunter_error(401, "authentication_failed"))[0].failure
        == "unauthorized"
    )
