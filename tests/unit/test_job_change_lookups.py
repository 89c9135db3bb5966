"""How a waterfall treats vendors whose data predates a job change."""

from dataclasses import replace

import pytest

from enrich.answers import Candidate, Input
from enrich.rules.facts.entity_state import Correction, EntityState, Fact
from enrich.rules.facts.targets import Policy, RunItem
from enrich.rules.history.corrections import add_correction
from enrich.rules.waterfall.lookup_cache import DAY_S, LookupResult
from enrich.rules.waterfall.state_machine import ItemWaterfall
from enrich.rules.waterfall.steps import Step
from enrich.subjects import PEOPLE

INPUTS = {"linkedin_url": "https://www.linkedin.com/in/ilse-tarn"}
CHANGED_AT = 1000 * DAY_S
AFTER_CHANGE = EntityState(
    {"employer": Fact("Quillmoor", "second.profile", CHANGED_AT)},
    clues=INPUTS | {"company_name": "Quillmoor", "company_domain": "quillmoor.com"},
    outdated_at={"work_email": CHANGED_AT - 1},
    former_domains=("tarnvale.com",),
)
STEPS = [
    Step(name, f"{name}/1", (Input(("linkedin_url",)),), frozenset({field}))
    for name, field in (
        ("first.profile", "employer"),
        ("second.profile", "employer"),
        ("finder", "work_email"),
    )
]


def create_waterfall(field, day, stored=AFTER_CHANGE):
    windows_s = {"profile": 90 * DAY_S, "email": 95 * DAY_S}
    policy = Policy("people", (field,), "stale", windows_s, CHANGED_AT + day * DAY_S)
    return ItemWaterfall(policy, STEPS, RunItem(0, "ref", INPUTS, stored=stored), [field])


def build_profile(employer, domain):
    inputs = INPUTS | {"company_name": employer} | ({"company_domain": domain} if domain else {})
    return LookupResult((Candidate({"employer": employer}, inputs),), CHANGED_AT + 100 * DAY_S)


@pytest.mark.parametrize("domain", ["tarnvale.com", None])
def test_another_vendor_cannot_report_a_return_to_a_former_employer(domain):
    waterfall = create_waterfall("employer", 100)
    waterfall.apply_result(build_profile("Tarnvale", domain))
    waterfall.apply_result(build_profile("Quillmoor", "quillmoor.com"))
    result = waterfall.build_result()
    assert [(it.outcome, it.detail) for it in result.attempts] == [
        ("rejected", "former_employer"),
        ("accepted", None),
    ]
    assert (result.found["employer"].value, result.clues["company_domain"]) == ("Quillmoor", "quillmoor.com")


def test_the_vendor_of_the_current_employer_can_report_a_return():
    waterfall = create_waterfall("employer", 100)
    waterfall.apply_result(LookupResult((), CHANGED_AT))
    waterfall.apply_result(build_profile("Tarnvale", "tarnvale.com"))
    assert waterfall.build_result().found["employer"].value == "Tarnvale"


@pytest.mark.parametrize(
    ("second_result", "expected_employer"),
    [
        (build_profile("Quillmoor", "quillmoor.com"), "Quillmoor"),
        (build_profile("Harrowgate", "harrowgate.com"), "Harrowgate"),
        (LookupResult((), CHANGED_AT), "Harrowgate"),
    ],
)
def test_the_vendor_of_the_current_employer_can_refute_another_employer(second_result, expected_employer):
    waterfall = create_waterfall("employer", 100)
    waterfall.apply_result(build_profile("Harrowgate", "harrowgate.com"))
    waterfall.apply_result(second_result)
    result = waterfall.build_result()
    assert (result.found["employer"].value, result.clues["company_name"]) == (expected_employer,) * 2
    assert (result.attempts[0].detail, waterfall.next_lookup) == ("unconfirmed_employer", None)


def test_an_outage_of_the_vendor_of_the_current_employer_causes_no_job_change():
    waterfall = create_waterfall("employer", 100)
    waterfall.apply_result(build_profile("Harrowgate", "harrowgate.com"))
    waterfall.apply_failure("unavailable")
    result = waterfall.build_result()
    assert (result.found, result.unresolved) == ({}, {"employer": ("failed", "unavailable")})


@pytest.mark.parametrize(
    "facts",
    [
        {"employer": Fact("Quillmoor", "removed.profile", CHANGED_AT)},
        {"work_email": Fact({"address": "ilse@harrowgate.com"}, "finder", CHANGED_AT + DAY_S)},
    ],
)
def test_a_new_employer_needs_no_confirmation_without_that_vendor_or_with_an_address_there(facts):
    waterfall = create_waterfall("employer", 100, replace(AFTER_CHANGE, facts=AFTER_CHANGE.facts | facts))
    waterfall.apply_result(build_profile("Harrowgate", "harrowgate.com"))
    assert waterfall.build_result().found["employer"].value == "Harrowgate"


@pytest.mark.parametrize(
    ("stored", "expected_days"),
    [(AFTER_CHANGE, [0, 14, 29, 59, 119]), (replace(AFTER_CHANGE, outdated_at={}), [94])],
)
def test_a_finder_is_called_at_doubling_intervals_until_it_has_a_new_address(stored, expected_days):
    cached, lookup_days = LookupResult((Candidate(),), CHANGED_AT - DAY_S), []
    for day in range(120):
        at = CHANGED_AT + day * DAY_S
        if not cached.is_valid_at(create_waterfall("work_email", day, stored).next_lookup.max_age_s, at):
            cached = cached._replace(fetched_at=at)
            lookup_days.append(day)
    assert lookup_days == expected_days


def test_a_new_employer_is_not_paired_with_another_vendors_title():
    steps = [replace(step, supplies=frozenset({"employer", "title"})) for step in STEPS[:2]]
    policy = Policy(
        "people", ("employer", "title"), "stale", {"profile": 90 * DAY_S}, CHANGED_AT + 100 * DAY_S
    )
    waterfall = ItemWaterfall(policy, steps, RunItem(0, "ref", INPUTS, stored=AFTER_CHANGE), policy.fields)
    new_job = Candidate({"employer": "Harrowgate", "title": "CEO"}, INPUTS | {"company_name": "Harrowgate"})
    for candidate in (new_job, Candidate({"title": "Clerk"}, INPUTS)):
        waterfall.apply_result(LookupResult((candidate,), policy.evaluated_at))
    found = waterfall.build_result().found
    assert (found["employer"].value, found["title"].value) == ("Harrowgate", "CEO")


@pytest.mark.parametrize(
    ("employer", "expected_domain"), [("Quillmoor", None), ("Tarnvale Ltd", "tarnvale.com")]
)
def test_a_row_does_not_supply_an_employer_that_a_correction_replaced(employer, expected_domain):
    stored = EntityState({"employer": Fact("Tarnvale", "first.profile", CHANGED_AT)}, clues=INPUTS)
    stored = add_correction(PEOPLE, stored, "employer", Correction(employer, "ada", CHANGED_AT))
    policy = Policy("people", ("work_email",), "stale", {"profile": DAY_S, "email": DAY_S}, CHANGED_AT)
    item = RunItem(0, "ref", INPUTS | {"company_domain": "tarnvale.com"}, stored=stored)
    assert ItemWaterfall(policy, STEPS, item, policy.fields).inputs.get("company_domain") == expected_domain
