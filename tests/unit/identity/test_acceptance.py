import pytest

from enrich.answers import Candidate
from enrich.rules.identity.acceptance import evaluate_candidates, is_miss
from enrich.subjects import COMPANY, PEOPLE


def build_linkedin_url(slug):
    return f"https://www.linkedin.com/company/{slug}"


def build_company(name="Orvane", domain="orvane.com", slug=None, country=None, **more):
    inputs = {"domain": domain, "linkedin_url": slug and build_linkedin_url(slug)}
    inputs = {kind: value for kind, value in inputs.items() if value}
    return Candidate(
        {"name": name, **inputs, **({"country": country} if country else {})}, inputs, (name,), **more
    )


@pytest.mark.parametrize(
    ("known", "candidate", "expected"),
    [
        ({"domain": "orvane.com"}, build_company(name="Anything"), "domain"),
        ({"domain": "orvane.co"}, build_company(domain="orvane.com.au"), "other_domain"),
        ({"domain": "orvane.com", "name": "Orvane"}, build_company(domain=None), "no_shared_identifier"),
        (
            {"domain": "orvane.com", "linkedin_url": build_linkedin_url("a")},
            build_company(slug="b"),
            "other_linkedin_page",
        ),
        (
            {"domain": "orvane.com", "linkedin_url": build_linkedin_url("12345")},
            build_company(slug="orvane"),
            "domain",
        ),
        ({"domain": "labs.orvane.com"}, build_company(), "name_must_agree"),
        ({"domain": "labs.orvane.com", "name": "Orvane Labs"}, build_company(), "name_must_agree"),
        ({"domain": "labs.orvane.com", "name": "ORVANE Inc."}, build_company(), "related_domain"),
        ({"domain": "orvane.com"}, build_company(domain="corp.orvane.com"), "related_domain"),
        (
            {"domain": "orvane.com", "name": "Pell"},
            build_company(domain="corp.orvane.com"),
            "name_must_agree",
        ),
        ({"linkedin_url": build_linkedin_url("orvane")}, build_company(slug="orvane"), "linkedin_url"),
        (
            {"linkedin_url": build_linkedin_url("orvane"), "name": "Orvane"},
            build_company(),
            "no_shared_identifier",
        ),
        ({"name": "Orvane GmbH"}, build_company(), "name"),
        ({"name": "Orvane Foods"}, build_company(), "other_name"),
        ({"name": "주식회사 누리솔"}, build_company(name="누리솔"), "name"),
        ({"name": "주식회사 누리솔"}, build_company(name="주식회사 바람꽃"), "other_name"),
        ({"name": "Orvane", "country": "DE"}, build_company(country="BR"), "other_country"),
        ({"name": "Orvane", "country": "DE"}, build_company(), "other_country"),
        ({"domain": "orvane.com"}, build_company(flaw="homepage_conflict"), "homepage_conflict"),
    ],
)
def test_one_company_candidate(known, candidate, expected):
    decision = evaluate_candidates(COMPANY, known, [candidate])
    assert (decision.rule if decision.candidate else decision.detail) == expected


@pytest.mark.parametrize("order", [1, -1])
def test_position_decides_nothing(order):
    parent, subsidiary = build_company(slug="orvane"), build_company(name="Orvane Japan", slug="orvane-japan")
    both = [subsidiary, parent][::order]
    assert evaluate_candidates(COMPANY, {"domain": "orvane.com"}, both).outcome == "ambiguous"
    assert evaluate_candidates(COMPANY, {"domain": "orvane.com", "name": "Orvane"}, both).candidate is parent
    below = build_company(name="Orvane Labs", domain="labs.orvane.com")
    assert (
        evaluate_candidates(COMPANY, {"domain": "orvane.com"}, [below, parent][::order]).candidate is parent
    )


def test_namesakes_are_ambiguous_unless_the_country_separates_them():
    german, brazilian = (
        build_company(domain="orvane.de", country="DE"),
        build_company(domain="orvane.com.br", country="BR"),
    )
    assert evaluate_candidates(COMPANY, {"name": "Orvane"}, [german, brazilian]).outcome == "ambiguous"
    assert (
        evaluate_candidates(COMPANY, {"name": "Orvane", "country": "BR"}, [german, brazilian]).candidate
        is brazilian
    )


def test_one_record_listed_twice_is_not_ambiguous():
    more_complete = build_company(slug="orvane", country="DE")
    assert (
        evaluate_candidates(COMPANY, {"name": "Orvane"}, [build_company(), more_complete]).candidate
        is more_complete
    )


def test_nearest_results_about_others_are_a_miss():
    assert is_miss(COMPANY, {"domain": "pell.com"}, [build_company()])
    assert not is_miss(COMPANY, {"name": "Orvane"}, [build_company(), build_company(domain="orvane.de")])
    assert not is_miss(COMPANY, {"explorium_id": "1"}, [build_company()])
    assert not is_miss(COMPANY, {"domain": "labs.orvane.com"}, [build_company()])


def test_a_person_must_have_the_given_name_and_address():
    ada = Candidate({"full_name": "Ada Pell"}, {"email": "ada@pell.com"}, ("Ada Pell",), echoed=True)
    assert (
        evaluate_candidates(PEOPLE, {"email": "ada@pell.com", "full_name": "Dr. Ada Pell"}, [ada]).rule
        == "email"
    )
    assert (
        evaluate_candidates(PEOPLE, {"email": "ada@pell.com", "full_name": "Bo Pell"}, [ada]).detail
        == "other_name"
    )
    assert evaluate_candidates(PEOPLE, {"email": "bo@pell.com"}, [ada]).detail == "other_email"
