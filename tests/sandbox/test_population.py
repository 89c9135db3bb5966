"""The invented truth, and the messy rows drawn from it."""

from collections import Counter
from dataclasses import replace
from itertools import islice
from typing import get_args

import pytest
from pydantic import ValidationError

from providers.sandbox.dataset.account_view import AccountView
from providers.sandbox.dataset.entities import EmailStatus
from providers.sandbox.dataset.population import Population
from providers.sandbox.options import SandboxOptions
from providers.sandbox.records import Bill, Charge, Request, peak_slots
from providers.sandbox.samples import messy_companies, messy_people

POPULATION = Population(companies=4000, people=6000)
COMPANIES = list(POPULATION.companies())
PEOPLE = list(POPULATION.people())
ZERO_COVERAGE = {"explorium": 0, "exa": 0, "parallel": 0, "hunter": 0, "fullenrich": 0}


def compute_ratio(entities, holds):
    return sum(map(holds, entities)) / len(entities)


def test_a_company_depends_on_seed_and_index_alone():
    assert Population(companies=1_000_000).company(77) == COMPANIES[77]
    assert Population(SandboxOptions(seed=1)).company(77).domain != COMPANIES[77].domain
    assert Population(companies=4000, people=6000).person(5000) == PEOPLE[5000]


def test_identifiers_are_unique_and_never_real():
    for labels in (
        [company.domain for company in COMPANIES],
        [person.work_email for person in PEOPLE if person.work_email],
    ):
        assert len(set(labels)) == len(labels)
        assert all(label.endswith(".example") for label in labels)
    assert len({entity.linkedin_url for entity in COMPANIES + PEOPLE}) == len(COMPANIES + PEOPLE)


def test_everyone_is_found_by_each_identifier():
    view = AccountView(POPULATION)
    for company in COMPANIES[:1000]:
        assert view.find_company_by_domain(company.domain) == company
        assert view.find_company_by_linkedin(company.linkedin_url) == company
        assert view.find_company_by_uid(company.uid) == company
    for person in PEOPLE[::7]:
        for label in filter(None, (person.work_email, person.personal_email, person.linkedin_slug)):
            assert view.find_person_by_identifier(label) == person
        assert view.find_people_by_name(person.full_name, person.employer_domain) == [person]


def test_the_last_of_a_million_is_found_and_an_unknown_one_is_not():
    population = Population(companies=1_000_000)
    view, last = AccountView(population), population.company(999_999)
    assert view.find_company_by_domain(last.domain) == last
    assert view.search_companies(population.unknown_company(0).name) == []
    assert view.find_person_by_identifier(population.unknown_person(0).linkedin_slug) is None


def test_only_namesakes_share_a_name_and_exa_knows_them_all():
    names = Counter(company.name for company in COMPANIES)
    namesakes = [company for company in COMPANIES if names[company.name] > 1]
    assert namesakes == [company for company in COMPANIES if company.namesake is not None]
    assert len(namesakes) / len(COMPANIES) == pytest.approx(0.08, abs=0.02)
    assert all("exa" in company.known_by for company in namesakes)
    assert 0.3 < compute_ratio(namesakes, lambda one: one.country == COMPANIES[one.namesake].country) < 0.7


def test_coverage_gaps_and_quirks_follow_the_options():
    population = Population(coverage={"hunter": 0.3, "explorium": 1}, gaps=0, quirks=0, namesakes=0)
    companies = list(islice(population.companies(), 2000))
    assert compute_ratio(companies, lambda one: "hunter" in one.known_by) == pytest.approx(0.3, abs=0.04)
    assert all("explorium" in company.known_by and company.plain for company in companies)


def test_people_come_in_every_kind():
    assert {person.email_status for person in PEOPLE if person.work_email} == set(get_args(EmailStatus))
    assert any(person.personal_email and not person.work_email for person in PEOPLE)
    assert any(not person.personal_email and not person.work_email for person in PEOPLE)
    assert compute_ratio(PEOPLE, lambda person: person.opted_out) == pytest.approx(0.02, abs=0.01)


@pytest.mark.parametrize(
    ("employees", "expected"), [(10, "1-10"), (11, "11-50"), (200, "51-200"), (10_001, "10001+")]
)
def test_employee_ranges_include_their_top(employees, expected):
    assert replace(COMPANIES[0], employees=employees).values["employee_range"] == expected


def test_a_vendors_wording_is_true_but_a_namesakes_value_is_not():
    company = next(company for company in COMPANIES if company.namesake is not None)
    reworded = {"name": company.legal_name, "industry": company.industry.lower(), "location": company.city}
    assert company.wrong_fields({**company.values, **reworded, "logo": "any", "country": None}) == []
    assert company.wrong_fields({"location": company.country_name}) == []
    assert company.wrong_fields({"location": f"Atlantis, {company.country_name}"}) == ["location"]
    wrong = company.wrong_fields(COMPANIES[company.namesake].values)
    assert {"domain", "linkedin_url"} <= set(wrong)
    assert "name" not in wrong


def test_an_upgraded_email_status_is_a_wrong_value():
    person = next(one for one in PEOPLE if one.work_email and one.email_status == "CATCH_ALL")
    upgraded = {"work_email": {"address": person.work_email, "status": "DELIVERABLE"}}
    assert person.wrong_fields(upgraded) == ["work_email"]


@pytest.mark.parametrize(
    "options", [{"namesakes": 2}, {"coverage": {"other": 1}}, {"companies": 2}, {"size": 1}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValidationError):
        Population(**options)


@pytest.mark.parametrize(("draw", "kinds"), [(messy_companies, 12), (messy_people, 9)])
def test_samples_are_seeded_and_hold_every_kind_of_mess(draw, kinds):
    samples = draw(POPULATION, 1000, 3)
    assert samples == draw(POPULATION, 1000, 3) != draw(POPULATION, 1000, 4)
    assert len({sample.row["ref"] for sample in samples}) == 1000
    assert len({sample.kind for sample in samples}) == kinds
    seen = set()
    for sample in (sample for sample in samples if sample.truth):
        assert sample.duplicate == (sample.truth in seen)
        seen.add(sample.truth)
    assert not any(sample.findable for sample in samples if not sample.truth or not sample.truth.known_by)


def test_a_namesake_is_ambiguous_unless_the_row_tells_them_apart():
    population = Population(namesakes=1)
    for sample in messy_companies(population, 500):
        if sample.truth and sample.truth.known_by:
            same_country = population.company(sample.truth.namesake).country == sample.truth.country
            by_name = sample.kind in ("name", "free_mail_domain", "placeholder_domain")
            assert sample.ambiguous == (by_name or (sample.kind == "name_and_country" and same_country))
            assert not (sample.ambiguous and sample.findable)


@pytest.mark.parametrize(
    ("vendors", "findable"),
    [
        (["hunter"], {"domain"}),
        (["hunter", "parallel"], {"domain", "name"}),
        (["parallel"], set()),
        (["exa"], {"domain", "name"}),
        (["explorium"], {"domain", "name", "linkedin"}),
    ],
)
def test_a_company_is_findable_directly_or_through_a_resolver(vendors, findable):
    population = Population(coverage={**ZERO_COVERAGE, **dict.fromkeys(vendors, 1)}, namesakes=0, gaps=0)
    kinds = {sample.kind for sample in messy_companies(population, 300) if sample.findable}
    assert kinds & {"domain", "name", "linkedin"} == findable


@pytest.mark.parametrize(
    ("vendor", "findable"),
    [("hunter", {"email", "linkedin"}), ("fullenrich", {"linkedin", "name_and_domain"})],
)
def test_a_person_is_findable_by_what_the_vendor_takes(vendor, findable):
    samples = messy_people(Population(coverage={**ZERO_COVERAGE, vendor: 1}), 300)
    kinds = {sample.kind for sample in samples if sample.findable}
    assert kinds & {"email", "linkedin", "name_and_domain"} == findable


def test_more_rows_than_companies_repeat_them():
    assert len(messy_companies(Population(companies=4, people=4), 100)) == 100


def test_the_bill_distinguishes_a_repeated_lookup_from_a_repeated_entity():
    first = Charge("exa", "search", 1.0, "a.example", "company:1", 7000)
    reworded, repeated = first._replace(question="a company"), first._replace(at=2.0)
    bill = Bill([first, reworded, first._replace(vendor="hunter", micros=4900), repeated])
    assert (bill.micros, bill.by_vendor) == (25_900, {"exa": 21_000, "hunter": 4900})
    assert bill.bought_twice == [repeated]
    assert bill.entities_bought_twice == [reworded, repeated]


def test_the_peak_counts_slots_in_a_sliding_window():
    arrivals = [(0.0, 5), (0.9, 2), (1.0, 3), (1.8, 4)]
    requests = [Request("explorium", "match", at, 200, slots, False, None, [], []) for at, slots in arrivals]
    assert (peak_slots(requests, 1), peak_slots(requests, 60), peak_slots([], 1)) == (9, 14, 0)
