"""The waterfall's decisions, with the real sources' shapes and no I/O."""

from hypothesis import given, settings
from hypothesis import strategies as st

from enrich.answers import Candidate
from enrich.rules.facts.entity_state import EntityState
from enrich.rules.facts.targets import Policy, RunItem, plan_targets
from enrich.rules.waterfall.lookup_cache import LookupResult
from enrich.rules.waterfall.state_machine import ItemWaterfall
from enrich.rules.waterfall.steps import Step
from enrich.subjects import COMPANY
from providers.registry import SOURCES

NOW = 1_800_000_000.0
PAGE = "https://www.linkedin.com/company/orvane"
PRICES = {"explorium": 40_000, "exa": 7000, "parallel": 5000, "hunter": 4900}
STEPS = {
    name: Step(name, it.endpoint.name, it.endpoint.inputs, it.supplies, it.needs, False, PRICES[vendor])
    for name, it in SOURCES.items()
    if it.subject == "company" and (vendor := it.endpoint.vendor.name) in PRICES
}


def build_company(domain="orvane.com", name="Orvane", page=PAGE, **values):
    inputs = {kind: value for kind, value in (("domain", domain), ("linkedin_url", page)) if value}
    return Candidate({"name": name, **inputs, **values}, inputs, (name,))


def build_id_match(explorium_id):
    return Candidate(clues={"explorium_id": explorium_id}, echoed=True)


def start_waterfall(inputs, fields, sources=STEPS):
    policy = Policy("company", tuple(fields), "missing", {"identity": 1e7, "firmographics": 1e6}, NOW)
    item = RunItem(0, "cmp_1", inputs, stored=EntityState())
    return ItemWaterfall(policy, [STEPS[name] for name in sources], item, plan_targets(policy, item).targets)


def finish_waterfall(waterfall, *script):
    """Each line is a source, its expected lookup, and its candidates."""
    for source, lookup, *candidates in script:
        assert (waterfall.next_lookup.step.name, waterfall.next_lookup.inputs) == (source, lookup)
        waterfall.apply_result(LookupResult(tuple(candidates), NOW), is_paid=True)
    assert waterfall.next_lookup is None
    return waterfall.build_result()


def test_earlier_values_win_and_no_source_is_called_once_the_targets_are_met():
    waterfall_result = finish_waterfall(
        start_waterfall({"domain": "orvane.com", "name": "Not sent"}, ["name", "industry"]),
        ("explorium.match", {"domain": "orvane.com"}, build_id_match("1")),
        ("exa.resolve", {"domain": "orvane.com"}, build_company(industry="Boats")),
        (
            "explorium.firmographics",
            {"explorium_id": "1"},
            build_company(name="Orvane Inc", industry="Ships"),
        ),
    )
    assert (waterfall_result.found["name"].value, waterfall_result.found["industry"].value) == (
        "Orvane",
        "Ships",
    )
    assert waterfall_result.clues["explorium_id"] == "1"


def test_a_namesake_behind_the_name_match_is_rejected_and_the_domain_is_matched_instead():
    waterfall = start_waterfall({"name": "Orvane", "country": "DE"}, ["revenue_range"])
    waterfall_result = finish_waterfall(
        waterfall,
        ("explorium.match", {"name": "Orvane"}, build_id_match("wrong")),
        ("exa.resolve", {"name": "Orvane", "country": "DE"}, build_company(country="DE")),
        (
            "explorium.firmographics",
            {"explorium_id": "wrong"},
            build_company("orvane.br", page=None, revenue_range="1M-5M"),
        ),
        ("explorium.match", {"domain": "orvane.com"}, build_id_match("right")),
        ("explorium.firmographics", {"explorium_id": "right"}, build_company(revenue_range="5M-10M")),
    )
    assert waterfall_result.found["revenue_range"].value == "5M-10M"
    secondary_entries = [
        (it.lookup, it.result.candidates[0].clues.get("explorium_id"))
        for it in waterfall.secondary_cache_entries
    ]
    assert secondary_entries == [
        ({"domain": "orvane.com"}, None),
        ({"linkedin_url": PAGE}, None),
        ({"linkedin_url": PAGE}, "right"),
    ]


def test_a_parents_result_supplies_values_but_links_and_caches_nothing():
    waterfall = start_waterfall(
        {"domain": "labs.orvane.com", "name": "Orvane"}, ["industry"], ["hunter.company"]
    )
    waterfall_result = finish_waterfall(
        waterfall, ("hunter.company", {"domain": "labs.orvane.com"}, build_company(industry="Boats"))
    )
    assert (
        list(waterfall_result.found),
        waterfall_result.links,
        waterfall_result.clues,
        waterfall.secondary_cache_entries,
    ) == (
        ["industry"],
        [],
        {"lender": "Orvane"},
        [],
    )


def test_each_gap_has_its_reason():
    assert finish_waterfall(
        start_waterfall({"name": "Orvane"}, ["industry"], ["hunter.company"])
    ).unresolved == {"industry": ("skipped", "missing_input")}
    assert finish_waterfall(start_waterfall({"name": "Orvane"}, ["industry"], [])).unresolved == {
        "industry": ("skipped", "no_source")
    }
    waterfall = start_waterfall({"domain": "orvane.com"}, ["industry"], ["hunter.company"])
    assert finish_waterfall(
        waterfall, ("hunter.company", {"domain": "orvane.com"}, build_company())
    ).unresolved == {"industry": ("not_found", "no_value")}


def test_a_result_too_old_for_one_tier_still_serves_the_other():
    waterfall = start_waterfall(
        {"domain": "orvane.com"}, ["name", "country"], ["exa.resolve", "exa.firmographics"]
    )
    waterfall.apply_result(LookupResult((build_company(country="DE"),), NOW - 2e6))
    waterfall_result = finish_waterfall(
        waterfall, ("exa.firmographics", {"domain": "orvane.com"}, build_company(country="FR"))
    )
    assert (waterfall_result.found["name"].fetched_at, waterfall_result.found["country"].value) == (
        NOW - 2e6,
        "FR",
    )


RECORDS = [
    build_company(),
    build_company(page=None),
    build_company(domain=None),
    build_company("other.com", "Other", None),
    build_company(industry="Boats"),
]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(
    st.sampled_from([{"domain": "orvane.com"}, {"name": "Orvane"}, {"linkedin_url": PAGE, "name": "Orvane"}]),
    st.lists(st.sampled_from(COMPANY.fields), min_size=1, unique=True),
    st.one_of(st.just(list(STEPS)), st.lists(st.sampled_from(list(STEPS)), unique=True)),
    st.data(),
)
def test_no_waterfall_costs_more_than_its_worst_case_at_any_point(inputs, fields, sources, data):
    waterfall, is_paid, left = start_waterfall(inputs, fields, sources), {}, float("inf")
    while waterfall.next_lookup:
        left = min(left, waterfall.get_worst_case_cost())
        step, key = (
            waterfall.next_lookup.step,
            (waterfall.next_lookup.step.endpoint, repr(waterfall.next_lookup.inputs)),
        )
        if key not in is_paid:
            offers = [build_id_match("1"), build_id_match("2")] if step.name == "explorium.match" else RECORDS
            is_paid[key] = data.draw(st.none() | st.lists(st.sampled_from(offers), max_size=1))
            left -= step.price
        assert left >= 0
        if is_paid[key] is None:
            waterfall.apply_failure("unavailable")
        else:
            waterfall.apply_result(LookupResult(tuple(is_paid[key]), NOW))
    waterfall_result = waterfall.build_result()
    assert waterfall_result.is_final
    assert set(fields) <= {*waterfall_result.found, *waterfall_result.unresolved, *inputs}
