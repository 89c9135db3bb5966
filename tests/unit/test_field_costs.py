"""Fill rates, the cost of each field and per-field cost ceilings, on the real sources' steps."""

from dataclasses import replace

import pytest

from config import Settings
from enrich.answers import Candidate
from enrich.rules.costs.forecast import Forecaster
from enrich.rules.costs.hit_rates import ASSUMED_HIT_RATE, HitRates, LookupContext, OutcomeCounts, ResultShape
from enrich.rules.facts.targets import Policy, RunItem
from enrich.rules.waterfall.lookup_cache import LookupResult
from enrich.rules.waterfall.state_machine import ItemWaterfall
from enrich.subjects import COMPANY
from providers.registry import BUILT_IN
from tasks.source_catalog import Catalog

EXPLORIUM = ("explorium.match", "explorium.firmographics")
EXA = ("exa.resolve", "exa.firmographics")
HUNTER = ("hunter.company",)
BY_DOMAIN = RunItem(0, "ref", {"domain": "quillfern.example"})
CATALOG = Catalog(Settings())


def create_forecaster(order, fields, history=None):
    steps = CATALOG.build_steps(order, {})
    policy = Policy("company", tuple(fields), "missing", Settings().tier_windows_s, 0)
    return Forecaster(policy, steps, HitRates(history or {}, steps, COMPANY.fields))


def get_expected_cost(order, fields, history=None):
    return create_forecaster(order, fields, history).forecast_item(BY_DOMAIN, fields).expected


@pytest.mark.parametrize("source", BUILT_IN, ids=lambda source: source.name)
def test_fill_rates_name_only_supplied_fields(source):
    supplied = {name for each in BUILT_IN if each.endpoint is source.endpoint for name in each.supplies}
    assert source.endpoint.fill_rates.keys() <= supplied


@pytest.mark.parametrize(
    ("name", "expected_rate"), [("revenue_range", 20 / 92), ("founded_year", 80 / 92), ("description", 1)]
)
def test_assumed_records_have_each_field_at_its_fill_rate(name, expected_rate):
    forecaster = create_forecaster(EXA, [name])
    distribution = forecaster.rates.get_overall_distribution(forecaster.steps[0])
    assert sum(counts.answers for counts in distribution.values()) == pytest.approx(1)
    filled = sum(counts.answers for result, counts in distribution.items() if name in result.fields)
    assert filled == pytest.approx(ASSUMED_HIT_RATE * expected_rate)


def test_a_sparse_field_is_expected_to_reach_the_expensive_source():
    reaches_explorium = 1 - 0.7 * 20 / 92
    expected = 0.7 * 4900 + 7000 + reaches_explorium * 0.7 * 80_000
    assert get_expected_cost(HUNTER + EXA + EXPLORIUM, ["revenue_range"]) == pytest.approx(expected)


def test_observed_fill_rates_replace_the_assumed_ones():
    record = ResultShape("accepted", ("revenue_range",))
    history = {(LookupContext("exa/search/1", "domain", ()), record): OutcomeCounts(10_000, 10_000)}
    assert get_expected_cost(EXA + EXPLORIUM, ["revenue_range"], history) == pytest.approx(7000, rel=0.001)


def test_a_field_adds_the_cost_of_the_calls_that_only_it_needs():
    order, fields = HUNTER + EXA + EXPLORIUM, ["name", "industry", "revenue_range"]
    forecast = create_forecaster(order, fields).forecast_item(BY_DOMAIN, fields)
    saving = forecast.expected - get_expected_cost(order, ["name", "industry"])
    assert saving > forecast.expected / 2
    assert forecast.field_costs == {"revenue_range": pytest.approx(saving)}


def create_waterfall(order, fields, ceilings, *, is_cheapest_order=False):
    forecaster = create_forecaster(order, fields)
    policy = replace(forecaster.policy, max_field_costs=ceilings, thrifty=is_cheapest_order)
    return ItemWaterfall(policy, forecaster.steps, BY_DOMAIN, fields)


def list_called_sources(waterfall):
    """Run `waterfall` with an empty cache, against sources that all miss."""
    called = []
    while next_lookup := waterfall.next_lookup:
        if next_lookup.is_cache_only:
            waterfall.skip_lookup("max_field_cost")
        else:
            called.append(next_lookup.step.name)
            waterfall.apply_result(LookupResult((), 0), is_paid=True)
    return called


@pytest.mark.parametrize(
    ("ceiling", "expected_sources"),
    [
        (0, []),
        (6999, ["hunter.company"]),
        (7000, ["exa.firmographics", "hunter.company"]),
        (79_999, ["exa.firmographics", "hunter.company"]),
    ],
)
def test_a_source_above_the_ceiling_is_not_called(ceiling, expected_sources):
    waterfall = create_waterfall(EXPLORIUM + EXA + HUNTER, ["revenue_range"], {"revenue_range": ceiling})
    assert waterfall.get_worst_case_cost() == sum(
        step.price for step in CATALOG.build_steps(expected_sources, {})
    )
    assert list_called_sources(waterfall) == expected_sources
    assert waterfall.build_result().unresolved == {"revenue_range": ("skipped", "max_field_cost")}


def test_a_source_above_one_ceiling_is_called_for_another_field():
    waterfall = create_waterfall(EXPLORIUM, ["industry", "revenue_range"], {"revenue_range": 0})
    assert list_called_sources(waterfall) == ["explorium.match"]
    assert set(waterfall.build_result().unresolved.values()) == {("not_found", "no_match")}


def test_a_result_that_is_already_paid_for_fills_a_field_with_a_ceiling():
    fields = ["name", "revenue_range"]
    waterfall = create_waterfall(EXA + HUNTER, fields, {"revenue_range": 5000})
    values = {"name": "Quillfern", "revenue_range": "1M-5M"}
    waterfall.apply_result(
        LookupResult((Candidate(values, BY_DOMAIN.clues, ("Quillfern",)),), 0), is_paid=True
    )
    assert (waterfall.next_lookup, list(waterfall.result.found)) == (None, fields)


def test_cheapest_does_not_prefer_a_source_for_a_field_that_it_is_too_expensive_for():
    order, fields = ("parallel.resolve", *EXPLORIUM), ["linkedin_url", "revenue_range"]
    first_sources = [
        create_waterfall(order, fields, ceilings, is_cheapest_order=True).next_lookup.step.name
        for ceilings in ({}, {"revenue_range": 10_000})
    ]
    assert first_sources == ["explorium.match", "parallel.resolve"]
