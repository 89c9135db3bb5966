"""Namesakes are not guessed between, even when a source is down or leaves out a country."""

import pytest

from enrich.answers import Candidate
from enrich.rules.facts.targets import Policy, RunItem, plan_targets
from enrich.rules.identity.acceptance import evaluate_candidates
from enrich.rules.waterfall.lookup_cache import LookupResult
from enrich.rules.waterfall.state_machine import ItemWaterfall
from enrich.rules.waterfall.steps import Step
from enrich.subjects import COMPANY
from providers.registry import SOURCES

NOW = 1_800_000_000.0
ORDER = ("explorium.match", "exa.resolve", "parallel.resolve", "explorium.firmographics", "hunter.company")


def build_company(domain, country=None):
    values = {"name": "Orvane", "domain": domain} | ({"country": country} if country else {})
    return Candidate(values, {"domain": domain}, ("Orvane",))


@pytest.mark.parametrize(
    ("candidates", "outcome"),
    [
        ([build_company("a.example", "US"), build_company("b.example")], "ambiguous"),
        ([build_company("a.example"), build_company("b.example")], "ambiguous"),
        ([build_company("a.example", "US"), build_company("a.example")], "accepted"),
        ([build_company("a.example", "US"), build_company("b.example", "DE")], "accepted"),
        ([build_company("a.example"), build_company("b.example", "DE")], "rejected"),
    ],
)
def test_a_namesake_without_a_country_is_not_ruled_out_by_one(candidates, outcome):
    assert evaluate_candidates(COMPANY, {"name": "Orvane", "country": "US"}, candidates).outcome == outcome


def advance_past_failed_search():
    steps = [
        Step(
            name,
            it.endpoint.name,
            it.endpoint.inputs,
            it.supplies,
            it.needs,
            False,
            1,
            sees_namesakes=sees_namesakes,
        )
        for name in ORDER
        for it, sees_namesakes in [(SOURCES[name], SOURCES[name].endpoint.sees_namesakes)]
    ]
    policy = Policy("company", ("industry",), "missing", {"identity": 1e7, "firmographics": 1e6}, NOW)
    item = RunItem(0, "cmp_1", {"name": "Orvane"})
    waterfall = ItemWaterfall(policy, steps, item, plan_targets(policy, item).targets)
    waterfall.apply_result(LookupResult((Candidate(clues={"explorium_id": "1"}, echoed=True),), NOW))
    waterfall.apply_failure("unavailable")
    assert waterfall.next_lookup.step.name == "parallel.resolve"
    return waterfall


def test_a_match_by_name_is_not_trusted_without_an_ambiguity_check():
    waterfall = advance_past_failed_search()
    waterfall.apply_result(LookupResult((), NOW))
    assert waterfall.next_lookup is None
    assert waterfall.build_result().unresolved == {"industry": ("failed", "unavailable")}


def test_a_domain_from_another_source_lets_that_match_be_checked():
    waterfall = advance_past_failed_search()
    waterfall.apply_result(LookupResult((build_company("a.example"),), NOW))
    assert waterfall.next_lookup.step.name == "explorium.firmographics"
    waterfall.apply_result(LookupResult((build_company("b.example"),), NOW))
    assert waterfall.result.attempts[-1].detail == "other_domain"
