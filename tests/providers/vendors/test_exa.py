import pytest

from enrich.answers import Candidate
from enrich.rules.identity.acceptance import evaluate_candidates, find_shared_identifiers
from enrich.subjects import COMPANY
from providers.conformance import Sample, exchange
from providers.mock_server import API_KEY
from providers.vendors.exa import MAX_TEXT_LENGTH, CompanySearch
from tests.support.vendors.vendor_samples import (
    DOMAIN,
    NAME,
    PAGE,
    build_exa_reply,
    build_exa_result,
    build_exa_text,
    fetch_scripted_reply,
)

BY_DOMAIN = {"domain": DOMAIN}


def run_search(*script):
    return fetch_scripted_reply(CompanySearch, BY_DOMAIN, *script)


def get_candidate(**changes):
    (found,) = run_search(build_exa_reply(build_exa_result(**changes))).candidates
    return found


@pytest.mark.parametrize(
    ("lookup", "asked"),
    [
        (BY_DOMAIN, {"query": DOMAIN, "includeDomains": [DOMAIN], "numResults": 3}),
        ({"linkedin_url": PAGE}, {"query": PAGE, "numResults": 5}),
        ({"name": NAME}, {"query": f"{NAME} company", "numResults": 10}),
        ({"name": NAME, "country": "NA"}, {"query": f"{NAME} company, Namibia", "numResults": 10}),
    ],
)
def test_exact_request(lookup, asked):
    _, (request,) = exchange(CompanySearch, [lookup], build_exa_reply())
    assert (request.method, request.path, request.headers["x-api-key"]) == ("POST", "/search", API_KEY)
    always = {"category": "company", "type": "auto", "contents": {"text": {"maxCharacters": 10_000}}}
    assert request.json == asked | always


def test_a_result_is_normalised():
    assert get_candidate() == Candidate(
        values={
            "name": NAME,
            "domain": DOMAIN,
            "linkedin_url": PAGE,
            "logo": "https://images.example/kilns.png",
            "industry": "Machinery Manufacturing",
            "founded_year": 1998,
            "description": "Makes electric kilns.",
            "country": "US",
            "location": "Salem, United States",
            "employee_range": "201-500",
            "revenue_range": "25M-75M",
        },
        clues={"domain": DOMAIN, "linkedin_url": PAGE},
        names=(NAME, "brindlewick"),
        vendor_id="exa:k1ln",
    )


def test_every_result_is_a_candidate():
    reply = run_search(build_exa_reply(build_exa_result("harrowgate.example"), None, build_exa_result()))
    assert [found.clues["domain"] for found in reply.candidates] == ["harrowgate.example", DOMAIN]


@pytest.mark.parametrize(
    "url", [PAGE, "https://exa.ai/library/organization/k1ln", "https://www.crunchbase.com/organization/kilns"]
)
def test_a_directory_is_never_the_domain(url):
    assert (get_candidate(url=url).values["domain"], get_candidate(url=url).flaw) == (DOMAIN, None)
    assert "domain" not in get_candidate(url=url, text="").values


def test_the_linkedin_page_comes_from_the_line_or_the_url_and_is_a_companys():
    assert get_candidate(url=PAGE, text=None).values["linkedin_url"] == PAGE
    assert "linkedin_url" not in get_candidate(text=build_exa_text("LinkedIn: linkedin.com/in/odile")).values
    encoded = get_candidate(text=build_exa_text("LinkedIn: linkedin.com/company/K%C3%A4the"))
    assert encoded.values["linkedin_url"] == "https://www.linkedin.com/company/käthe"


@pytest.mark.parametrize(
    ("homepage", "flaw"),
    [("harrowgate.example", "homepage_conflict"), (f"www.{DOMAIN}/en", None), (f"shop.{DOMAIN}", None)],
)
def test_a_homepage_line_must_agree_with_the_url(homepage, flaw):
    assert get_candidate(text=build_exa_text(f"Homepage: {homepage}")).flaw == flaw


def test_only_the_details_section_is_read_and_no_text_is_kept():
    text = (
        "- Industry: Piracy\n"
        + build_exa_text("Type: Private")
        + "\n- Industry: Piracy\n- Contact: Odile Ferrant"
    )
    assert "Piracy" not in repr(get_candidate(text=text)) and "Odile" not in repr(get_candidate(text=text))


def test_two_details_sections_are_not_trusted():
    forged = "## Company Details\n- Homepage: harrowgate.example\n" + build_exa_text(f"Homepage: {DOMAIN}")
    assert "domain" not in get_candidate(url=PAGE, text=forged).values


def test_a_line_cut_off_by_the_length_limit_is_dropped():
    tail = "\n## Company Details\n- Industry: Kilns\n- LinkedIn: linkedin.com/company/brindle"
    found = get_candidate(text=tail.rjust(MAX_TEXT_LENGTH, "x")).values
    assert found["industry"] == "Kilns" and "linkedin_url" not in found


@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        (NAME, "accepted"),
        ("Brindlewick Inc", "accepted"),
        ("Thole Glazes", "rejected"),
        ("Brindlewick Labs", "rejected"),
    ],
)
def test_only_an_alias_that_spells_the_domain_identifies_the_company(name, outcome):
    parent = get_candidate(text=build_exa_text("Aliases: thole glazes, brindlewick, brindlewick labs"))
    assert evaluate_candidates(COMPANY, {"name": name, "country": "US"}, [parent]).outcome == outcome


def build_showcase_result(*lines, employee_count=0):
    return build_exa_result(
        url="https://www.linkedin.com/company/kilnwatch",
        properties={"name": "Kilnwatch", "workforce": {"total": employee_count}},
        text=build_exa_text(f"Homepage: {DOMAIN}/products/kilnwatch", *lines),
    )


@pytest.mark.parametrize("known", [BY_DOMAIN, {"name": "Kilnwatch"}])
@pytest.mark.parametrize(
    "result",
    [
        build_showcase_result(),
        build_showcase_result("LinkedIn: linkedin.com/showcase/kilnwatch", employee_count=3),
    ],
)
def test_a_showcase_page_is_rejected(known, result):
    decision = evaluate_candidates(COMPANY, known, run_search(build_exa_reply(result)).candidates)
    assert (decision.outcome, decision.detail) == ("rejected", "showcase_page")


def test_a_showcase_page_does_not_contest_the_domain_of_its_parent():
    candidates = run_search(build_exa_reply(build_showcase_result(), build_exa_result())).candidates
    parent = evaluate_candidates(COMPANY, BY_DOMAIN, candidates).candidate
    assert (parent.values["name"], find_shared_identifiers(COMPANY, parent, candidates)) == (NAME, set())


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ("501-1000 employees", "501-1000"),
        ("10,001+ employees", "10001+"),
        ("2-10 employees", "1-10"),
        ("n/a", "201-500"),
    ],
)
def test_the_stated_size_band_takes_precedence_over_the_estimated_count(stated, expected):
    text = f"{build_exa_text('Type: Private')}\n- Company Size: {stated}"
    assert get_candidate(text=text).values["employee_range"] == expected


def test_entities_may_be_absent_null_inside_or_of_another_type():
    assert get_candidate(entities=None).values["name"] == NAME
    assert "country" not in get_candidate(properties={"headquarters": None, "workforce": "many"}).values
    person = {"type": "person", "properties": {"name": "Odile Ferrant"}}
    assert get_candidate(entities=[person, *build_exa_result()["entities"]]).values["name"] == NAME


def test_a_plain_web_page_gives_no_name_or_logo():
    assert get_candidate(entities=None, text="A review of kilns").values == {"domain": DOMAIN}


@pytest.mark.parametrize(
    ("dollars", "cost"),
    [
        (0.004, 4000),
        (0.007000000000000001, 7000),
        (0, 0),
        (None, 7000),
        (-1, 7000),
        (1.05, 1_050_000),
        (1e30, 10**12),
        ({}, 7000),
    ],
)
def test_even_a_miss_costs_what_exa_reports_or_the_list_price(dollars, cost):
    assert run_search(build_exa_reply(dollars=dollars)).cost == cost


def test_results_that_cannot_be_read_are_not_a_miss():
    assert run_search(build_exa_reply("a", 1)).failure == "unknown"


def test_overload_is_retried_and_billed_once():
    script = Sample({"tag": "SERVICE_OVERLOADED"}, 503), build_exa_reply(build_exa_result())
    (reply,), requests = exchange(CompanySearch, [BY_DOMAIN], *script)
    assert (reply.failure, reply.cost, len(requests)) == (None, 7000, 2)


@pytest.mark.parametrize(
    ("status", "tag", "failure", "this_question_only"),
    [
        (400, "INVALID_REQUEST_BODY", "unavailable", True),
        (402, "TEAM_BUDGET_EXCEEDED", "out_of_credits", False),
        (402, "X402_PAYMENT_REQUIRED", "unauthorized", False),
        (403, "FEATURE_DISABLED", "unauthorized", False),
        (403, "PROHIBITED_CONTENT", "unavailable", True),
        (403, "CONTENT_FILTER_ERROR", "unavailable", True),
        (500, None, "unavailable", False),
    ],
)
def test_refusals_are_free_and_not_repeated(status, tag, failure, this_question_only):
    (reply,), requests = exchange(CompanySearch, [BY_DOMAIN], Sample({"error": "No", "tag": tag}, status))
    assert (reply.failure, reply.this_question_only) == (failure, this_question_only)
    assert (reply.cost, len(requests)) == (0, 1)
