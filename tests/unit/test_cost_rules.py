"""Ranking, cost-aware skipping, forecasts and pilot scores, on the real sources' steps and with no I/O."""

import io
from decimal import Decimal

import pytest

from config import Settings
from enrich.answers import Candidate, Input
from enrich.rules.costs import pilot_scoring
from enrich.rules.costs.forecast import Forecaster
from enrich.rules.costs.hit_rates import HitRates, LookupContext, OutcomeCounts, ResultShape, count_outcomes
from enrich.rules.costs.ranking import can_match_name_unchecked, rank_by_cost
from enrich.rules.facts.entity_state import Fact
from enrich.rules.facts.targets import Policy, RunItem, plan_targets
from enrich.rules.facts.waterfall_result import SourceAttempt, WaterfallResult
from enrich.rules.waterfall.lookup_cache import LookupResult
from enrich.rules.waterfall.state_machine import ItemWaterfall
from enrich.rules.waterfall.steps import Step
from enrich.subjects import COMPANY
from tasks.costs.pilot import SampledValue
from tasks.source_catalog import Catalog
from workers.cli.output import accuracy_sheet
from workers.lists.listing import BadList, Listing

EXPLORIUM = ("explorium.match", "explorium.firmographics")
EXA = ("exa.resolve", "exa.firmographics")
HUNTER, PARALLEL = ("hunter.company",), ("parallel.resolve",)
CHEAPEST = HUNTER + EXA + PARALLEL + EXPLORIUM
DOMAIN, NAME = {"domain": "quillfern.example"}, {"name": "Quillfern"}
MISS = LookupResult((), 0)
RECORD = {**DOMAIN, **NAME, "description": "Robots.", "industry": "Robotics"}
CATALOG = Catalog(Settings())
DEFAULT = tuple(name for name in CATALOG.get_order("company") if name in CHEAPEST)


def build_steps(order):
    return CATALOG.build_steps(order, {})


def build_policy(fields=COMPANY.basic, is_cheapest_order=True):
    return Policy(
        "company", tuple(fields), "missing", Settings().tier_windows_s, 0, thrifty=is_cheapest_order
    )


def start_waterfall(inputs, order=CHEAPEST, **options):
    item, its_policy = RunItem(0, "ref", inputs), build_policy(**options)
    return ItemWaterfall(its_policy, build_steps(order), item, plan_targets(its_policy, item).targets)


def build_candidate(**changes):
    values = RECORD | changes
    inputs = {name: values[name] for name in COMPANY.identifiers if name in values}
    return LookupResult((Candidate(values, inputs, (values["name"],)),), 0, cost=7000)


def build_history(source, hits, misses=0, fields=COMPANY.basic, billed_misses=True, inputs=()):
    asked = LookupContext(build_steps([source])[0].endpoint, "domain", ())
    return {
        (asked, ResultShape("accepted", tuple(fields), inputs)): OutcomeCounts(hits, hits),
        (asked, ResultShape("missed")): OutcomeCounts(misses, misses * billed_misses),
    }


def rank_sources(seen=None, fields=COMPANY.basic, order=DEFAULT):
    return rank_by_cost(
        COMPANY, fields, build_steps(order), HitRates(seen or {}, build_steps(order), COMPANY.fields)
    )


def build_forecast(inputs, order, seen=None):
    item, its_policy = RunItem(0, "ref", inputs), build_policy(is_cheapest_order=False)
    forecaster = Forecaster(
        its_policy, build_steps(order), HitRates(seen or {}, build_steps(order), COMPANY.fields)
    )
    return forecaster.forecast_item(item, plan_targets(its_policy, item).targets)


@pytest.mark.parametrize("fields", [COMPANY.basic, COMPANY.fields, ["industry"]])
def test_without_history_list_prices_decide(fields):
    assert rank_sources(fields=fields) == CHEAPEST


def test_a_free_source_comes_first_however_little_it_yields():
    listed = [*build_steps(DEFAULT), Step("free", "free/1", (Input(("domain",)),), frozenset({"name"}))]
    seen = {(LookupContext("free/1", "domain", ()), ResultShape("missed")): OutcomeCounts(1000, 0)}
    order = rank_by_cost(COMPANY, COMPANY.basic, listed, HitRates(seen, listed, COMPANY.fields))
    assert order == ("free", *CHEAPEST)


def test_a_match_and_its_record_are_priced_together(monkeypatch):
    """Either alone would undercut Exa."""
    monkeypatch.setenv("ENRICH_EXPLORIUM__PRICE_USD", "0.006")
    priced = Catalog(Settings()).build_steps(EXPLORIUM + EXA, {})
    assert (
        rank_by_cost(COMPANY, COMPANY.basic, priced, HitRates({}, priced, COMPANY.fields)) == EXA + EXPLORIUM
    )


def test_results_without_the_requested_fields_are_worth_little():
    sparse_history = build_history("hunter.company", 500, fields=("name", "logo")) | build_history(
        "exa.resolve", 500
    )
    assert rank_sources(sparse_history)[:2] == EXA
    assert rank_sources(sparse_history, fields=["logo"])[:1] == HUNTER


def test_billed_misses_count_against_a_source_and_free_ones_do_not():
    assert rank_sources(build_history("exa.resolve", 2, 998))[-2:] == EXA
    assert rank_sources(build_history("hunter.company", 50, 950, billed_misses=False))[:1] == HUNTER


def test_a_cached_result_is_read_before_another_is_fetched():
    its = start_waterfall(NAME)
    its.apply_result(build_candidate(linkedin_url="https://www.linkedin.com/company/quillfern"), is_paid=True)
    assert its.next_lookup is None
    assert [each.source for each in its.result.attempts] == list(EXA)


def test_a_narrow_source_waits_for_one_that_is_needed_anyway():
    its = start_waterfall(DOMAIN)
    asked = []
    while its.next_lookup:
        asked.append(its.next_lookup.step.name)
        its.apply_result(MISS)
    assert asked.index("explorium.match") < asked.index("parallel.resolve")


def test_a_narrow_source_is_called_when_it_suffices():
    assert (
        start_waterfall(DOMAIN, PARALLEL + EXPLORIUM, fields=["linkedin_url"]).next_lookup.step.name
        == "parallel.resolve"
    )


@pytest.mark.parametrize("blind", [EXPLORIUM, PARALLEL])
def test_no_ranking_lets_a_bare_name_be_guessed(blind):
    assert start_waterfall(NAME, blind + EXA).next_lookup.step.name == "exa.resolve"
    assert not can_match_name_unchecked(build_policy(), build_steps(blind + EXA))
    assert can_match_name_unchecked(build_policy(is_cheapest_order=False), build_steps(blind + EXA))
    assert not can_match_name_unchecked(build_policy(is_cheapest_order=False), build_steps(DEFAULT))


def test_a_bare_name_fails_without_an_ambiguity_check():
    its = start_waterfall(NAME)
    its.apply_failure("unavailable")
    assert its.next_lookup is None
    assert set(its.build_result().unresolved.values()) == {("failed", "unavailable")}


def test_only_the_calling_waterfall_counts_a_result():
    calling_waterfall, reader = start_waterfall(DOMAIN), start_waterfall(DOMAIN)
    for its, is_paid in ((calling_waterfall, True), (reader, False)):
        its.apply_result(MISS, is_paid=is_paid)
        its.apply_result(build_candidate(), is_paid=is_paid)
    assert count_outcomes([calling_waterfall.evaluations, reader.evaluations]) == {
        (LookupContext("hunter/company/1", "domain", ()), ResultShape("missed")): OutcomeCounts(1, 0),
        (
            LookupContext("exa/search/1", "domain", ("hunter/company/1",)),
            ResultShape("accepted", ("description", "domain", "industry", "name"), ("domain",)),
        ): OutcomeCounts(1, 1),
    }


def test_the_expected_cost_follows_the_hit_rates():
    assert build_forecast(DOMAIN, HUNTER + EXA).expected == pytest.approx(0.7 * 4900 + 0.3 * 7000)
    seen = build_history("hunter.company", 2000, 8000, billed_misses=False)
    assert build_forecast(DOMAIN, HUNTER + EXA, seen).expected == pytest.approx(
        0.2 * 4900 + 0.8 * 7000, rel=0.001
    )


def test_a_record_is_expected_only_after_a_match():
    assert build_forecast(DOMAIN, EXPLORIUM).expected == pytest.approx(0.7 * (40_000 + 40_000))


def test_the_least_cost_counts_only_what_is_sure_to_be_billed():
    assert build_forecast(DOMAIN, HUNTER + EXA).least == 0
    assert build_forecast(NAME, HUNTER + EXA).least == build_forecast(DOMAIN, DEFAULT).least == 7000


def test_the_refresh_cost_follows_the_tier_that_is_due_most_often():
    forecaster = Forecaster(build_policy(), build_steps(EXA), HitRates({}, build_steps(EXA), COMPANY.fields))
    input_names = frozenset(DOMAIN)
    assert forecaster.forecast_yearly_refresh_cost(input_names, ["name"]) == pytest.approx(7000)
    assert forecaster.forecast_yearly_refresh_cost(input_names, ["name", "industry"]) == pytest.approx(
        7000 * 365 / 90
    )


def build_arm(name, filled, cost, guesses=False):
    facts = {field: Fact("x", name, 0) for field in COMPANY.basic[:filled]}
    waterfall_result = WaterfallResult(
        facts, attempts=[SourceAttempt(name, "rejected"), SourceAttempt(name, "accepted")]
    )
    return pilot_scoring.score_arm(
        name,
        [name],
        [pilot_scoring.ArmRow(COMPANY.basic, waterfall_result, cost, 0.5)],
        guesses_names=guesses,
    )


def test_an_arm_is_scored_by_accepted_fields():
    it = build_arm("a", 4, 8000)
    assert (it.coverage, it.cost_per_field_usd, it.rejection_rate) == (0.8, Decimal("0.002"), 0.5)


def test_an_unverified_email_is_not_an_accepted_field():
    waterfall_result = WaterfallResult(
        {"work_email": Fact({"address": "a@b.example", "status": "CATCH_ALL"}, "s", 0)}
    )
    assert pilot_scoring.ArmRow(("work_email",), waterfall_result, 1, 0).accepted == {}


def test_the_best_arm_is_the_cheapest_of_the_fullest_that_do_not_guess():
    arms = [
        build_arm("dear", 4, 900),
        build_arm("cheap", 4, 100),
        build_arm("thin", 2, 1),
        build_arm("guess", 5, 1, guesses=True),
    ]
    assert pilot_scoring.select_best_arm(arms).name == "cheap"
    assert pilot_scoring.select_best_arm([build_arm("empty", 0, 0)]) is None


def test_marks_are_read_however_the_sheet_was_saved():
    data = "\ufeffChecked\n\nMark;value;Source\nRIGHT;a;exa\n y ;b;exa\nwrong;c;exa\n;d;exa\n;e;hunter\n"
    exa, hunter = pilot_scoring.compute_accuracy_by_source(accuracy_sheet.read_marks(data.encode(), "utf-8"))
    assert (exa.right, exa.wrong, exa.unmarked, exa.accuracy) == (2, 1, 1, 0.6667)
    assert exa.interval == pytest.approx((0.2077, 0.9385), abs=1e-4)
    assert (hunter.accuracy, hunter.interval) == (None, None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("source,mark\nexa,maybe\n", "line 2 is marked 'maybe'"),
        ("a,b\n1,2\n", "no columns"),
        ("", "no columns"),
    ],
)
def test_a_sheet_that_cannot_be_read_names_the_cause(text, cause):
    with pytest.raises(BadList, match=cause):
        list(accuracy_sheet.read_marks(text.encode(), "utf-8"))


def test_the_sheet_carries_no_formula():
    stream, partition = io.StringIO(), Listing(["name"], [["@x"]], [{"name": "@x"}])
    accuracy_sheet.write_sheet(stream, partition, [SampledValue(0, "name", Fact("=1+1", "exa", 0))], 20)
    assert stream.getvalue().splitlines()[1] == "1,'@x,name,'=1+1,exa,"
