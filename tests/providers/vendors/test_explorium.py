import pytest

from enrich.answers import Candidate
from providers.base import Balance, Reply
from providers.conformance import Sample, exchange
from providers.mock_server import API_KEY
from providers.vendors.explorium import Firmographics, Match
from tests.support.vendors.scripted import call_endpoint
from tests.support.vendors.vendor_samples import (
    BUSINESS_ID,
    DOMAIN,
    NAME,
    PAGE,
    build_explorium_matches,
    build_explorium_reply,
    build_explorium_row,
    fetch_scripted_reply,
)

OTHER_ID = "cd" * 16
THREE = [{"domain": DOMAIN}, {"linkedin_url": PAGE}, {"name": NAME}]
BY_ID = {"explorium_id": BUSINESS_ID}


def fetch_company(**changes):
    return fetch_scripted_reply(
        Firmographics, BY_ID, build_explorium_reply(data=[build_explorium_row(**changes)])
    ).candidates[0]


def test_match_request_and_join_by_position():
    replies, (request,) = exchange(
        Match, THREE, build_explorium_matches(OTHER_ID, None, BUSINESS_ID, credits=2)
    )
    assert (request.method, request.path, request.query) == ("POST", "/v1/businesses/match", {})
    assert request.json == {"businesses_to_match": THREE}
    assert (request.headers["api_key"], request.headers["credit-usage"]) == (API_KEY, "true")
    assert "authorization" not in request.headers
    assert replies == [
        Reply((Candidate(clues={"explorium_id": OTHER_ID}, echoed=True),), 40_000),
        Reply(),
        Reply((Candidate(clues={"explorium_id": BUSINESS_ID}, echoed=True),), 40_000),
    ]


@pytest.mark.parametrize(
    "sample",
    [
        build_explorium_matches(BUSINESS_ID, None),
        build_explorium_reply(data={"matched_businesses": [{}, {}, {}]}),
        build_explorium_matches("not-an-id", 7, []),
    ],
)
def test_rows_that_cannot_be_joined_or_read_are_unknown(sample):
    assert [reply.failure for reply in exchange(Match, THREE, sample)[0]] == ["unknown"] * 3


def test_an_item_error_is_neither_a_miss_nor_the_vendors_fault():
    rows = [{"business_id": None, "error": "Bad domain", "error_type": "input"}, {"business_id": None}]
    (failed, missed), _ = exchange(
        Match, THREE[:2], build_explorium_reply(matched_businesses=rows, credits=1)
    )
    assert failed == Reply(failure="unavailable", detail="item_error", this_question_only=True)
    assert missed == Reply(cost=40_000)


@pytest.mark.parametrize(
    ("credits", "costs"),
    [
        (0, [0, 0, 0]),
        (1, [40_000, 0, 0]),
        (2, [26_666, 26_667, 26_667]),
        (3, [40_000] * 3),
        (450, [6_000_000] * 3),
        *((odd, [40_000, 0, 0]) for odd in (None, -1, True, "many", float("inf"), float("nan"), [1])),
    ],
)
def test_the_bill_is_the_vendors_figure_or_else_the_estimate(credits, costs):
    replies, _ = exchange(Match, THREE, build_explorium_matches(BUSINESS_ID, None, None, credits=credits))
    assert [reply.cost for reply in replies] == costs


def test_an_item_that_would_fail_the_batch_is_not_sent():
    lookups = [{"explorium_id": "null"}, BY_ID]
    (bad, good), (request,) = exchange(
        Firmographics, lookups, build_explorium_reply(data=[build_explorium_row()])
    )
    assert (request.method, request.path) == ("POST", "/v1/businesses/firmographics/bulk_enrich")
    assert request.json == {"business_ids": [BUSINESS_ID]}
    assert (bad.failure, bad.this_question_only, bad.cost, good.cost) == ("unavailable", True, 0, 40_000)
    (reply,), requests = exchange(Match, [{"name": "n" * 257}], Sample())
    assert reply.this_question_only and not requests


def test_firmographics_are_normalised():
    assert fetch_company() == Candidate(
        values={
            "name": NAME,
            "domain": DOMAIN,
            "linkedin_url": PAGE,
            "logo": "https://images.example/kilns.png",
            "description": "Makes electric kilns.",
            "industry": "Machinery Manufacturing",
            "country": "US",
            "location": "Salem, Oregon, United States",
            "employee_range": "201-500",
            "revenue_range": "25M-75M",
        },
        clues={"domain": DOMAIN, "linkedin_url": PAGE},
        names=(NAME,),
        vendor_id=f"explorium:{BUSINESS_ID}",
    )


@pytest.mark.parametrize(
    ("changes", "field", "value"),
    [
        ({"website": f"//{DOMAIN}"}, "domain", DOMAIN),
        ({"country_name": "viet nam"}, "country", "VN"),
        ({"country_name": "taiwan, province of china"}, "country", "TW"),
        ({"linkedin_industry_category": None}, "industry", "Industrial Furnace Manufacturing"),
        ({"number_of_employees_range": {"min": 1, "max": 10}}, "employee_range", None),
        ({"business_description": "N/A"}, "description", None),
        ({"city_name": None}, "location", None),
        ({"name": 12}, "name", None),
    ],
)
def test_single_fields(changes, field, value):
    assert fetch_company(**changes).values.get(field) == value


def test_firmographics_are_joined_by_id_and_a_repeated_id_is_fetched_once():
    sample = build_explorium_reply(
        data=[build_explorium_row(OTHER_ID, name="Harrowgate"), build_explorium_row()], credits=2
    )
    replies, (request,) = exchange(Firmographics, [BY_ID, {"explorium_id": OTHER_ID}, BY_ID], sample)
    assert [reply.candidates[0].values["name"] for reply in replies] == [NAME, "Harrowgate", NAME]
    assert request.json == {"business_ids": [BUSINESS_ID, OTHER_ID]}
    assert sum(reply.cost for reply in replies) == 80_000


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"data": None},
        {"data": [{"business_id": BUSINESS_ID}]},
        *({"data": [{"business_id": BUSINESS_ID, "data": data}]} for data in (None, {}, {"name": None})),
    ],
)
def test_each_shape_of_not_found(body):
    assert fetch_scripted_reply(Firmographics, BY_ID, build_explorium_reply(credits=0, **body)) == Reply()


@pytest.mark.parametrize(
    "sample",
    [
        build_explorium_reply("failure", credits=1),
        build_explorium_reply(data=[], credits=1),
        build_explorium_reply(total_results=1),
        build_explorium_reply(data=[build_explorium_row(OTHER_ID)]),
        build_explorium_reply(data="none"),
        build_explorium_reply(data=[{"data": {"name": NAME}}]),
    ],
)
def test_a_failed_or_garbled_200_is_not_a_miss(sample):
    assert fetch_scripted_reply(Firmographics, BY_ID, sample).failure == "unknown"


@pytest.mark.parametrize(
    ("sample", "failure"),
    [
        *(
            (Sample({k: "Insufficient credits"}, 403), "out_of_credits")
            for k in ("details", "detail", "message", "error")
        ),
        (Sample({"error": {"message": "You have insufficient credits"}}, 403), "out_of_credits"),
        (build_explorium_reply("failure"), "unavailable"),
        (build_explorium_matches(None, None, None, status="failure"), "unavailable"),
        (Sample({"details": "Not part of your plan"}, 403), "unauthorized"),
        (Sample({"detail": [{"loc": ["body"]}]}, 422), "unavailable"),
        (Sample({"details": "Oops"}, 503), "unavailable"),
    ],
)
def test_a_refusal_holds_for_the_batch_and_is_not_repeated(sample, failure):
    replies, requests = exchange(Match, THREE, sample)
    assert [(reply.failure, reply.cost) for reply in replies] == [(failure, 0)] * 3
    assert len(requests) == 1


def test_the_wait_may_be_in_the_body():
    assert (
        fetch_scripted_reply(Match, THREE[0], Sample({"code": 429, "retry_after": 41}, 429)).retry_after_s
        == 41
    )


def test_balance():
    balance, (request,) = call_endpoint(
        Match, "balance", build_explorium_reply(allocated_credits=900, remaining_credits=35)
    )
    assert (request.method, request.path, balance) == ("GET", "/v1/credits", Balance(credits=35))
    assert call_endpoint(Match, "balance", Sample({}, 401))[0] == Balance("unauthorized")
    assert call_endpoint(Match, "balance", Sample(b"<html>"))[0] == Balance("unavailable")
