"""Each of the harness's checks detects its violation."""

from copy import deepcopy
from dataclasses import replace

import pytest

from benchmarks.faults.callers import SubmittedRun
from benchmarks.faults.checks import CHECKS, RoundState, find_violations, get_check_name
from benchmarks.faults.workload import RunSpec, Workload
from providers.sandbox.dataset.population import Population
from providers.sandbox.records import Bill, Charge
from providers.sandbox.samples import Sample

COMPANY = replace(Population(seed=7).company(0), known_by=frozenset({"exa"}))
CHARGE = Charge("exa", "search", 0, COMPANY.domain, COMPANY.key, 7000)


def build_valid_state():
    spec = RunSpec("a", "company", [Sample({"ref": "1"}, COMPANY, "domain")], {"max_cost_usd": "0.01"})
    run = {"state": "completed", "counts": {"complete": 1, "cancelled": 0}}
    item = {
        "ref": "1",
        "entity": "cmp_1",
        "state": "complete",
        "values": {"name": COMPANY.name},
        "field_states": {"name": "filled"},
        "reasons": {},
        "attempts": [{"source": "exa.resolve", "outcome": "accepted"}],
        "cost_usd": "0.007",
    }
    return RoundState(
        workload=Workload([spec], {"a": 10_000}, {COMPANY.key: "a"}),
        submitted_runs=[SubmittedRun(spec, run_id="run_1", run=run | {"cost_usd": "0.007"}, items=[item])],
        bill=Bill([CHARGE]),
        records={"cmp_1": {"facts": {"name": {"value": COMPANY.name}}, "stamps": {"identity": 1}}},
        run_ids={"run_1"},
        write_fingerprints={"a": {"calls": 1}},
        open_work_counts={},
        api_errors=[],
        resumed_after_s=16,
    )


def cancel_before_the_last_call(round_state):
    round_state.submitted_runs[0].fingerprint_at_cancellation = {"calls": 0}
    round_state.submitted_runs[0].run["state"] = "cancelled"


def set_attempt(round_state, source, outcome, state, healthy_vendors=None):
    (submitted,) = round_state.submitted_runs
    submitted.spec = replace(submitted.spec, healthy_vendors=healthy_vendors)
    submitted.items[0].update(field_states={"name": state}, attempts=[{"source": source, "outcome": outcome}])


VIOLATIONS = [
    ("no_fillable_row_failed", lambda it: set_attempt(it, "hunter.company", "unavailable", "failed")),
    ("no_fillable_row_failed", lambda it: set_attempt(it, "exa.resolve", "unavailable", "failed", {"exa"})),
    (
        "no_failure_reported_as_a_miss",
        lambda it: set_attempt(it, "exa.resolve", "no_match", "not_found", set()),
    ),
    ("no_tenant_waits_for_a_flood", lambda it: replace(it, finished_flood_share=0.9)),
    ("every_run_ends", lambda it: it.submitted_runs[0].run.update(state="running")),
    ("every_run_ends", lambda it: it.run_ids.add("run_2")),
    ("no_wrong_fact", lambda it: it.submitted_runs[0].items[0]["values"].update(name="Another")),
    ("no_wrong_fact", lambda it: it.records["cmp_1"]["facts"]["name"].update(value="Another")),
    ("no_half_written_fact", lambda it: it.records.clear()),
    ("no_half_written_fact", lambda it: it.records["cmp_1"]["stamps"].clear()),
    ("no_half_written_fact", lambda it: it.records.update(cmp_2=deepcopy(it.records["cmp_1"]))),
    ("ledger_brackets_bill", lambda it: it.bill.charges.clear()),
    ("ledger_brackets_bill", lambda it: it.bill.charges.append(CHARGE._replace(question="b", micros=1))),
    ("never_over_the_cap", lambda it: it.submitted_runs[0].spec.options.update(max_cost_usd="0.006")),
    ("never_over_the_cap", lambda it: it.workload.monthly_caps.update(a=6999)),
    ("never_paid_twice", lambda it: replace(it, bill=Bill([CHARGE._replace(micros=3500)] * 2))),
    (
        "no_invalid_ai_value",
        lambda it: it.submitted_runs[0].items[0]["values"].update({"ai.intent": "prose"}),
    ),
    ("nothing_left_open", lambda it: it.open_work_counts.update({"calls are reserved": 1})),
    ("nothing_after_a_cancellation", cancel_before_the_last_call),
    ("work_resumes", lambda it: replace(it, resumed_after_s=31)),
    (
        "only_poison_is_quarantined",
        lambda it: it.submitted_runs[0].items[0]["reasons"].update(name="internal_error"),
    ),
]


def test_a_valid_state_passes_and_every_check_has_a_case():
    assert find_violations(build_valid_state()) == {}
    assert {name for name, _ in VIOLATIONS} == {get_check_name(check) for check in CHECKS}


@pytest.mark.parametrize(("check", "add_violation"), VIOLATIONS)
def test_a_check_detects_its_violation(check, add_violation):
    round_state = build_valid_state()
    assert list(find_violations(add_violation(round_state) or round_state)) == [check]


@pytest.mark.parametrize("healthy_vendors", [None, {"hunter"}])
def test_a_row_may_fail_if_only_a_failing_vendor_has_its_record(healthy_vendors):
    round_state = build_valid_state()
    set_attempt(round_state, "exa.resolve", "unknown", "failed", healthy_vendors)
    assert find_violations(round_state) == {}


@pytest.mark.parametrize(
    ("domain", "expected"), [(COMPANY.domain, []), ("other.example", ["no_half_written_fact"])]
)
def test_a_name_only_match_accounts_only_for_the_entity_of_its_own_domain(domain, expected):
    round_state = build_valid_state()
    round_state.submitted_runs[0].items[0].update(reasons={"domain": "name_only"})
    round_state.submitted_runs[0].items[0]["values"].update(domain=COMPANY.domain)
    round_state.records["cmp_2"] = round_state.records["cmp_1"] | {"clues": {"domain": domain}}
    assert list(find_violations(round_state)) == expected
