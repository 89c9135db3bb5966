"""The field registry, and stored data whose field is no longer declared."""

import pytest

from enrich.contract import CompanyRequest, ItemSummary
from enrich.rules.facts.entity_state import EntityState, Fact
from enrich.rules.facts.fact_merge import apply_waterfall_result
from enrich.rules.facts.targets import Policy, RunItem, plan_targets
from enrich.rules.facts.waterfall_result import WaterfallResult
from enrich.rules.fields import get_field, select_fields
from enrich.rules.runs.item_results import build_written_result
from enrich.rules.tracking.records import get_current_values
from enrich.subjects import COMPANY

NOW = 1000
WINDOWS_S = {"identity": 500, "firmographics": 100}


def test_the_presets_have_the_fields_of_the_first_release():
    assert " ".join(select_fields("company")) == "name domain linkedin_url description industry"
    assert " ".join(select_fields("company", "standard")) == (
        "name domain linkedin_url founded_year logo description industry country location "
        "employee_range revenue_range"
    )
    profile = "full_name title employer location avatar summary linkedin_url twitter_url"
    assert " ".join(select_fields("people")) == profile
    assert " ".join(select_fields("people", "standard")) == f"{profile} work_email"


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("work_email", {"address": "ada@tarn.example", "status": "CATCH_ALL"}, "ada@tarn.example"),
        ("founded_year", 2016, "2016"),
        ("name", None, ""),
        ("removed", ["a", "b"], "a; b"),
        ("removed", False, "false"),
        ("removed", 0.5, "0.5"),
    ],
)
def test_a_value_is_formatted_as_one_cell(name, value, expected):
    assert get_field(name).format_value(value) == expected


def test_a_stored_value_of_a_removed_field_is_kept_and_dates_no_tier():
    stored = EntityState({"removed": Fact(["a"], "plugin.source", 0)}, {"identity": 0})
    policy = Policy("company", ("name", "removed"), "stale", WINDOWS_S, NOW)
    waterfall_result = WaterfallResult(found={"name": Fact("Tarn", "hunter.company", NOW)})
    record = apply_waterfall_result(policy, stored, waterfall_result)
    assert (record.facts.keys(), record.stamps) == ({"name", "removed"}, {"identity": NOW})
    assert get_current_values(COMPANY, {}, record) == {"name": "Tarn"}
    result = build_written_result(
        policy, RunItem(0, "cmp_1", {"domain": "tarn.example"}, (), stored), waterfall_result, record
    )
    assert result["field_states"] == {"name": "filled", "removed": "stale"}


def test_the_clients_models_accept_fields_that_only_the_server_declares():
    values = {"tags": ["a"], "score": 0.5, "is_listed": True, "check": {"verified_by": None}}
    assert CompanyRequest(items=[{}], fields=list(values)).fields == list(values)
    summary = ItemSummary(state="complete", cost_usd=0, values=values)
    assert repr(summary.values) == repr(values)


def test_an_open_run_retains_the_stored_value_of_a_removed_field():
    stored = EntityState(facts={"removed": Fact("AA", "plugin", NOW)}, stamps={"firmographics": NOW})
    policy = Policy("company", ("removed",), "missing", WINDOWS_S, NOW)
    assert plan_targets(policy, RunItem(0, "cmp_1", {"domain": "orvane.example"}, stored=stored)).settled == {
        "removed": "retained"
    }
