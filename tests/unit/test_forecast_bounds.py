"""The work and the accuracy of a forecast with every built-in source and a varied history."""

import random
from collections import defaultdict
from dataclasses import replace

import pytest

from config import Settings
from enrich.rules.costs import forecast
from enrich.rules.costs.branches import Branch, reduce_branches
from enrich.rules.costs.forecast import MAX_BRANCHES, Forecaster
from enrich.rules.costs.hit_rates import HitRates, LookupContext, OutcomeCounts, ResultShape
from enrich.rules.facts.targets import Policy, RunItem, plan_targets
from enrich.rules.fields import select_fields
from enrich.rules.waterfall.routing import get_endpoint_supplies
from enrich.rules.waterfall.state_machine import ItemWaterfall
from enrich.subjects import SUBJECTS
from tasks.source_catalog import Catalog

CATALOG = Catalog(Settings())
CASES = [
    ("company", {"domain": "quillfern.example"}),
    ("company", {"name": "Quillfern"}),
    ("people", {"linkedin_url": "https://www.linkedin.com/in/ilse-tarn"}),
    ("people", {"first_name": "Ilse", "last_name": "Tarn", "company_domain": "quillfern.example"}),
]


def build_history(steps, fields, seed):
    """Each of a record's `fields` is present independently, so few records have the same shape."""
    rng, history = random.Random(seed), defaultdict(OutcomeCounts)
    for step in {it.endpoint: it for it in steps if not it.is_verifier}.values():
        supplies = sorted(get_endpoint_supplies(tuple(steps), step.endpoint))
        context = LookupContext(step.endpoint, "+".join(step.strongest_input), ())
        history[context, ResultShape("missed")].add(15, 15 * bool(step.bills_misses))
        for _ in range(35):
            names = [it for it in supplies if it not in fields or rng.random() < 0.7]
            inputs = tuple(it for it in names if it not in fields or it in ("domain", "linkedin_url"))
            history[context, ResultShape("accepted", tuple(it for it in names if it in fields), inputs)].add(
                1, 1
            )
    return history


def create_forecaster(subject_name, fields, *, seed=0, is_cheapest_order=False):
    order = [name for name, it in CATALOG.registered.items() if it.source.subject == subject_name]
    steps = [it for it in CATALOG.build_steps(order, {}) if it.supplies]
    policy = Policy(subject_name, fields, "missing", Settings().tier_windows_s, 0, thrifty=is_cheapest_order)
    all_fields = SUBJECTS[subject_name].fields
    return Forecaster(policy, steps, HitRates(build_history(steps, all_fields, seed), steps, all_fields))


def forecast_inputs(forecaster, inputs):
    item = RunItem(0, "ref", inputs)
    return forecaster.forecast_item(item, plan_targets(forecaster.policy, item).targets)


@pytest.mark.parametrize("is_cheapest_order", [False, True])
@pytest.mark.parametrize(("subject_name", "inputs"), CASES)
def test_explored_states_are_linear_in_the_source_count(subject_name, inputs, is_cheapest_order, monkeypatch):
    states = []

    def create_waterfall(*arguments):
        states.append(ItemWaterfall(*arguments))
        assert len(states) <= MAX_BRANCHES * 2 * len(forecaster.steps)
        return states[-1]

    monkeypatch.setattr(forecast, "ItemWaterfall", create_waterfall)
    fields = tuple(SUBJECTS[subject_name].fields)
    forecaster = create_forecaster(subject_name, fields, is_cheapest_order=is_cheapest_order)
    result = forecast_inputs(forecaster, inputs)
    worst_case = ItemWaterfall(forecaster.policy, forecaster.steps, RunItem(0, "ref", inputs), fields)
    assert 0 <= result.least < result.expected < worst_case.get_worst_case_cost()


@pytest.mark.parametrize(("subject_name", "inputs"), CASES[::2])
def test_sampling_keeps_the_forecast_of_a_wider_search(subject_name, inputs):
    forecaster = create_forecaster(subject_name, select_fields(subject_name, "standard"))
    actual = forecast_inputs(forecaster, inputs)
    expected = forecast_inputs(replace(forecaster, max_branches=256), inputs)
    assert actual.expected == pytest.approx(expected.expected, rel=0.02)
    assert actual.least == expected.least


@pytest.mark.parametrize("max_count", [1, 2, 10, 100])
def test_resampling_keeps_the_total_probability(max_count):
    probabilities = [0.5, *[0.01] * 50]
    branches = [Branch(probability=it, least_cost=index) for index, it in enumerate(probabilities)]
    kept, omitted = reduce_branches(branches, max_count)
    assert len(kept) == min(max_count, len(branches))
    assert sum(it.probability for it in kept) == pytest.approx(1)
    assert sorted(it.least_cost for it in kept + omitted) == list(range(len(branches)))
    assert max_count == 1 or branches[0] in kept
