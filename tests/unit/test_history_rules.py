"""What counts as a change, and what a job change or a correction does to an entity."""

import pytest

from enrich.rules.facts.entity_state import Correction, EntityState, Fact
from enrich.rules.facts.fact_merge import apply_waterfall_result, merge_states
from enrich.rules.facts.targets import Policy, RunItem, plan_targets
from enrich.rules.facts.waterfall_result import WaterfallResult
from enrich.rules.history.corrections import add_correction, is_merge_refuted, remove_correction
from enrich.rules.history.entries import list_value_changes
from enrich.rules.history.wording import classify_change
from enrich.subjects import COMPANY, PEOPLE
from store.entities.facts import ENTITY_STATE

DAY_S = 86_400
POLICY = Policy("people", PEOPLE.fields, "stale", {"profile": 90 * DAY_S, "email": 95 * DAY_S}, 400 * DAY_S)


def write_job(state, day, employer, domain=None, address=None):
    values = {"employer": employer} | (
        {"work_email": {"address": address, "status": "DELIVERABLE"}} if address else {}
    )
    found = {name: Fact(value, "hunter.person", day * DAY_S) for name, value in values.items()}
    inputs = {"company_name": employer} | ({"company_domain": domain} if domain else {})
    return apply_waterfall_result(POLICY, state, WaterfallResult(found, clues=inputs))


def list_kinds(before, after):
    return [(entry.field, entry.kind) for entry in list_value_changes(PEOPLE, "per_1", before, after)]


@pytest.mark.parametrize(
    ("field", "old", "new", "new_source", "expected"),
    [
        ("name", "Müller GmbH", "MUELLER", "exa.resolve", "reworded"),
        ("name", "Tarnvale", "Quillmoor", "hunter.company", "changed"),
        ("industry", "Software", "Computer Software", "hunter.company", "reworded"),
        ("industry", "Software", "Banking", "exa.firmographics", "changed"),
        ("location", "Berlin, Germany", "Berlin, Land Berlin, Germany", "hunter.company", "reworded"),
        ("location", "Berlin, Germany", "Munich, Germany", "hunter.company", "changed"),
        ("employee_range", "11-50", "51-200", "hunter.company", "changed"),
        ("domain", "tarn-vale.com", "tarnvale.com", "exa.resolve", "changed"),
        ("title", "Sr. Mgr, Ops", "Senior Operations Manager", "exa.resolve", "reworded"),
        ("title", "VP Sales", "SVP Sales", "exa.resolve", "changed"),
        ("title", "C Developer", "C++ Developer", "exa.resolve", "changed"),
    ],
)
def test_another_wording_is_no_change(field, old, new, new_source, expected):
    subject = PEOPLE if field == "title" else COMPANY
    assert classify_change(subject, field, Fact(old, "exa.resolve", 1), Fact(new, new_source, 2)) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (("Tarnvale", "tarnvale.com"), ("Quillmoor", "quillmoor.com"), "job_changed"),
        (("Tarnvale", "tarnvale.com"), ("Quillmoor", None), "job_changed"),
        (("Tarnvale", "tarnvale.com"), ("Tarnvale Foods", "tarnvalefoods.com"), "job_changed"),
        (("Tarnvale", "tarnvale.com"), ("Self-employed", None), "job_changed"),
        (("Tarnvale", "tarnvale.com"), ("TARNVALE, Inc.", "tv.com"), "reworded"),
        (("Tarnvale", "tarnvale.com"), ("TV Holdings", "tarnvale.de"), "reworded"),
        (("Tarnvale", None), ("Tarnvale Group", None), "reworded"),
        (("Freelance", None), ("Self-employed", None), "reworded"),
    ],
)
def test_only_another_company_is_a_job_change(old, new, expected):
    before = write_job(EntityState(), 1, *old)
    assert list_kinds(before, write_job(before, 400, *new)) == [("employer", expected)]


def test_a_job_change_is_found_after_a_run_that_updated_only_the_inputs():
    state = write_job(EntityState(), 1, "Tarnvale", "tarnvale.com", "ada@tarnvale.com")
    state = apply_waterfall_result(
        POLICY, state, WaterfallResult(clues={"company_name": "Quillmoor", "company_domain": "quillmoor.com"})
    )
    moved = write_job(state, 400, "Quillmoor", "quillmoor.com")
    assert list_kinds(state, moved) == [("employer", "job_changed"), ("work_email", "changed")]


def test_an_address_at_a_former_employer_counts_again_after_a_return():
    state = write_job(EntityState(), 1, "Tarnvale", "tarnvale.com", "ada@tv-mail.com")
    state = write_job(state, 200, "Quillmoor", "quillmoor.com", "ada@tv-mail.com")
    assert "work_email" not in state.facts
    state = write_job(state, 300, "Tarnvale", "tarnvale.com")
    state = write_job(state, 400, "Tarnvale", "tarnvale.com", "ada@tarnvale.com")
    assert (state.facts["work_email"].value["address"], state.outdated_at) == ("ada@tarnvale.com", {})


@pytest.mark.parametrize("order", [1, -1])
def test_a_merge_with_a_newer_employer_drops_the_former_address(order):
    earlier = write_job(EntityState(), 1, "Tarnvale", "tarnvale.com", "ada@tarnvale.com")
    later = write_job(EntityState(), 400, "Quillmoor", "quillmoor.com")
    joined = merge_states(POLICY, *(earlier, later)[::order])
    assert (list(joined.facts), joined.clues["company_domain"]) == (["employer"], "quillmoor.com")


@pytest.mark.parametrize("order", [1, -1])
def test_the_later_correction_wins_a_merge(order):
    state = write_job(EntityState(), 400, "Tarnvale")
    states = [
        add_correction(PEOPLE, state, "employer", Correction(value, "ada", at))
        for value, at in (("A", 1), (None, 2))
    ]
    joined = merge_states(POLICY, *states[::order])
    assert (joined.facts, joined.corrections["employer"].value) == ({}, None)
    assert "employer" not in plan_targets(POLICY, RunItem(0, "per_1", {}, stored=joined)).targets


def test_an_entity_without_corrections_stores_no_key_for_them():
    stored = ENTITY_STATE.dump_python(write_job(EntityState(), 1, "Tarnvale"))
    assert stored.keys().isdisjoint(
        {"corrections", "outdated_at", "former_domains", "distinct_from", "is_dismissed"}
    )


def correct_employer(state, name):
    return add_correction(PEOPLE, state, "employer", Correction(name, "ada", 300 * DAY_S))


@pytest.mark.parametrize(
    ("employer", "address", "is_kept"),
    [
        ("Quillmoor", "ada@tarnvale.com", False),
        (None, "ada@tarnvale.com", False),
        ("Tarnvale Group", "ada@tv-mail.com", True),
        ("Quillmoor", "ada@quillmoor.com", True),
    ],
)
def test_only_a_correction_to_another_employer_retires_the_address(employer, address, is_kept):
    state = correct_employer(write_job(EntityState(), 1, "Tarnvale", "tarnvale.com", address), employer)
    assert ("work_email" in state.facts) == is_kept


def test_an_outdated_vendor_does_not_replace_the_inputs_of_a_corrected_employer():
    job = "Tarnvale", "tarnvale.com", "ada@tarnvale.com"
    state = write_job(correct_employer(write_job(EntityState(), 1, *job), "Quillmoor"), 400, *job)
    assert (list(state.facts), state.clues) == (["employer"], {"company_name": "Quillmoor"})


def test_deleting_an_employer_correction_makes_the_former_address_storable_again():
    job = "Tarnvale", "tarnvale.com", "ada@tv-mail.com"
    state = correct_employer(correct_employer(write_job(EntityState(), 1, *job), "Harrowgate"), "Quillmoor")
    state = write_job(state, 350, "Quillmoor", "quillmoor.com", "ada@quillmoor.com")
    state = remove_correction(PEOPLE, state, "employer")
    assert (list(state.facts), state.former_domains, state.outdated_at) == (["employer"], (), {})
    assert write_job(state, 400, *job).facts["work_email"].value["address"] == "ada@tv-mail.com"


@pytest.mark.parametrize("order", [1, -1])
def test_a_corrected_employer_retires_the_address_of_a_merged_entity(order):
    corrected = correct_employer(write_job(EntityState(), 1, "Tarnvale"), "Quillmoor")
    other = write_job(EntityState(), 400, "Tarnvale", "tarnvale.com", "ada@tarnvale.com")
    joined = merge_states(POLICY, *(corrected, other)[::order])
    assert (list(joined.facts), joined.clues) == (["employer"], {"company_name": "Quillmoor"})


def test_correcting_back_to_the_vendors_employer_makes_its_addresses_storable_again():
    job = "Northern Freight Lines", "gonorth.com", "ada@gonorth.com"
    state = correct_employer(correct_employer(write_job(EntityState(), 1, *job), "Brightwell"), job[0])
    assert (state.former_domains, state.corrections["employer"].replaced.value) == ((), job[0])
    assert write_job(state, 400, *job).facts["work_email"].value["address"] == job[2]


@pytest.mark.parametrize(
    ("inputs", "is_kept"),
    [({}, True), ({"company_name": "Northern Freight Lines"}, True), ({"company_name": "Tarnvale"}, False)],
)
def test_supplying_a_missing_employer_retires_only_an_address_of_another_company(inputs, is_kept):
    address = Fact({"address": "ada@gonorth.com", "status": "DELIVERABLE"}, "finder", DAY_S)
    state = correct_employer(EntityState({"work_email": address}, clues=inputs), "Northern Freight Lines")
    assert ("work_email" in state.facts, state.clues) == (is_kept, {"company_name": "Northern Freight Lines"})


def test_a_deleted_employer_correction_is_no_longer_an_input():
    assert (
        remove_correction(PEOPLE, correct_employer(EntityState(), "Brightwell"), "employer") == EntityState()
    )


@pytest.mark.parametrize(
    ("kind", "absorbed_page", "expected"),
    [("email", "ada", False), ("email", "other", True), ("email", None, True), ("linkedin_url", "ada", True)],
)
def test_a_corrected_address_does_not_split_records_with_one_linkedin_page(kind, absorbed_page, expected):
    absorbed = EntityState(clues={"linkedin_url": absorbed_page} if absorbed_page else {})
    assert is_merge_refuted(kind, EntityState(clues={"linkedin_url": "ada"}), absorbed) == expected
