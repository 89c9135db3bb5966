"""A pilot compares several source orders on one sample, within one budget.

Trial runs send each arm's lookups through the cache, so none is paid for twice. They write no fact, so no arm
hides another's result, and one vendor's unchecked match is never stored. Each arm is then replayed on the
cache, and charged for the results that it used.
"""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from enrich.contract import Order, Request
from enrich.errors import EnrichError
from enrich.models.costs import Pilot, PilotArm, SourceOrder
from enrich.money import to_cost_micros, to_dollars
from enrich.rules.costs import pilot_scoring
from enrich.rules.costs.pilot_scoring import ArmRow
from enrich.rules.costs.ranking import can_match_name_unchecked, group_steps
from enrich.rules.emails.verdicts import EMAIL_CHECK
from enrich.rules.facts.entity_state import Fact
from enrich.rules.facts.targets import Policy, RunItem, plan_targets
from enrich.rules.identity import request_parsing
from enrich.rules.identity.request_parsing import RequestRow
from enrich.rules.waterfall.lookup_cache import build_entity_ref
from enrich.rules.waterfall.state_machine import ItemWaterfall
from enrich.rules.waterfall.steps import Step, get_max_item_cost
from store.entities import facts
from store.tenants import Tenant
from tasks import run_queries
from tasks.costs.dry_run import DryRun, get_callable_steps, load_items
from tasks.operations import admission, source_orders
from tasks.runtime import Runtime

_SAMPLING_SALT = b"pilot"

WaitForRun = Callable[[str], None]
"""Returns once the run has ended. Cancelling the run ends the pilot."""


@dataclass(frozen=True, slots=True)
class SampledValue:
    """A value that some arm accepted, for a person to check."""

    position: int
    field: str
    fact: Fact


@dataclass(frozen=True)
class PilotResult:
    report: Pilot
    sampled_values: list[SampledValue]
    """By row, in the sample's random order."""


@dataclass(frozen=True)
class _ArmPlan:
    name: str
    choice: Order
    policy: Policy
    steps: Sequence[Step]


def run_pilot(
    runtime: Runtime, tenant: Tenant, request: Request, size: int, wait_for_run: WaitForRun
) -> PilotResult:
    """The request's `max_cost_usd` caps all of the pilot's runs together."""
    plans, rows = _plan_arms(runtime, tenant, request), _sample_rows(request, tenant, size)
    budget = runtime.settings.get_run_cap(request.max_cost_usd)
    pilot_budget = _PilotBudget(runtime, tenant, request, budget, wait_for_run)
    compared = pilot_budget.run_arms(plans, rows)
    items = [item for _, item in runtime.db.transact(load_items, tenant, request.subject, compared)]
    trials = [_replay_arm(runtime, tenant, each, items) for each in plans]
    bare_names = any(item.clues.keys().isdisjoint(request.subject.identifiers) for item in items)
    arms = [
        pilot_scoring.score_arm(
            each.name,
            [step.name for step in each.steps],
            arm_trials,
            guesses_names=bare_names and can_match_name_unchecked(each.policy, each.steps),
        )
        for each, arm_trials in zip(plans, trials, strict=True)
    ]
    report = Pilot(
        subject=request.subject.name,
        fields=list(request.selected_fields),
        sampled=len(rows),
        compared=len(compared),
        budget_usd=to_dollars(budget),
        cost_usd=to_dollars(pilot_budget.spent),
        arms=arms,
        recommended=_recommend_order(runtime, tenant, request, plans, arms),
        runs=pilot_budget.runs,
    )
    return PilotResult(report, _collect_sampled_values(items, trials))


def _plan_arms(runtime: Runtime, tenant: Tenant, request: Request) -> list[_ArmPlan]:
    """`cheapest` runs first, so that its later sources' hit rates are observed after a miss."""

    def plan_arm(name: str, choice: Order) -> _ArmPlan:
        arm_request = request.model_copy(update={"order": choice})
        policy = replace(
            runtime.db.transact(admission.build_policy, runtime, tenant, arm_request), trial=True
        )
        if policy.ai_fields:
            raise EnrichError(
                "invalid_request", "A pilot compares sources. For AI fields, use `enrich ai-fields try`."
            )
        return _ArmPlan(name, choice, policy, get_callable_steps(runtime, policy.sources))

    plans = [plan_arm("cheapest", "cheapest"), plan_arm("default", "default")]
    own = runtime.db.transact(source_orders.get_request_order, runtime, tenant, request).choice
    if isinstance(own, list):
        plans.append(plan_arm("your order", own))
    verifiers = [step for step in plans[1].steps if step.is_verifier]
    groups = group_steps(request.subject, plans[1].steps)
    vendors = [runtime.catalog.registered[steps[0].name].endpoint.vendor.name for steps in groups]
    for steps, vendor in zip(groups, vendors, strict=True):
        name = vendor if vendors.count(vendor) == 1 else steps[0].name
        if steps[0].needs_verifier:
            steps += verifiers
        if not steps[0].is_verifier or EMAIL_CHECK in request.selected_fields:
            plans.append(plan_arm(f"{name} alone", [step.name for step in steps]))
    return plans


def _sample_rows(request: Request, tenant: Tenant, size: int) -> list[RequestRow]:
    """Sample by a hash of the identity, so that a repeated or larger pilot reuses cached results."""
    by_identity = {
        row.identity_key: row
        for row in reversed(request_parsing.build_rows(request, tenant.salt))
        if row.clues
    }
    if not by_identity:
        raise EnrichError("invalid_request", "No row of the list is valid, so there is nothing to sample.")
    return heapq.nsmallest(
        size,
        by_identity.values(),
        key=lambda row: build_entity_ref(_SAMPLING_SALT, request.subject, str(row.identity_key)),
    )


class _PilotBudget:
    def __init__(
        self, runtime: Runtime, tenant: Tenant, request: Request, budget: int, wait_for_run: WaitForRun
    ) -> None:
        self._runtime, self._tenant, self._request = runtime, tenant, request
        self._budget, self._wait_for_run = budget, wait_for_run
        self.spent = 0
        self.runs: list[str] = []

    def run_arms(self, plans: Sequence[_ArmPlan], rows: Sequence[RequestRow]) -> list[RequestRow]:
        """Run in rounds that the budget covers for every arm. Return the rows that all arms finished."""
        steps = {step.endpoint: step for each in plans for step in each.steps}
        per_row, done = get_max_item_cost(steps.values()), 0
        while done < len(rows):
            affordable = (self._budget - self.spent) // per_row if per_row else len(rows)
            some = rows[done : done + max(1, affordable)]
            if not all(self._run_arm(each.policy, some) for each in plans):
                break
            done += len(some)
        return list(rows[:done])

    def _run_arm(self, policy: Policy, rows: Sequence[RequestRow]) -> bool:
        """Run one arm with the remaining budget as its cap. Return False if the run stopped early."""
        changes = {
            "items": [self._request.items[row.position] for row in rows],
            "max_cost_usd": to_dollars(max(0, self._budget - self.spent)),
        }
        runtime, tenant = self._runtime, self._tenant
        application = replace(
            admission.prepare_request(tenant, self._request.model_copy(update=changes)), policy=policy
        )
        admitted = runtime.db.transact(admission.admit_run, runtime, application)
        self.runs.append(admitted.run_id)
        admission.launch_run(admitted)
        self._wait_for_run(admitted.run_id)
        run = runtime.db.transact(run_queries.get_summary, tenant.name, admitted.run_id).header
        self.spent += to_cost_micros(run.cost_usd)
        return run.state == "completed" and not run.stopped_by


def _replay_arm(runtime: Runtime, tenant: Tenant, arm: _ArmPlan, items: Sequence[RunItem]) -> list[ArmRow]:
    plans = [plan_targets(arm.policy, item) for item in items]
    waterfalls = [
        ItemWaterfall(arm.policy, arm.steps, item, () if target_plan.blocked else target_plan.targets)
        for item, target_plan in zip(items, plans, strict=True)
    ]
    dry_run = DryRun(runtime, tenant, arm.policy)
    dry_run.advance_waterfalls(waterfalls)
    while unfinished := [waterfall for waterfall in waterfalls if waterfall.next_lookup]:
        for waterfall in unfinished:
            waterfall.apply_failure(
                "unavailable"
            )  # The run sent this lookup, and only failures are not cached.
        dry_run.advance_waterfalls(unfinished)
    used = [
        {
            dry_run.get_cache_key(evaluation.lookup): evaluation.result.cost
            for evaluation in waterfall.evaluations
        }
        for waterfall in waterfalls
    ]
    latencies = runtime.db.transact(facts.load_latencies, {key for keys in used for key in keys})
    trials, paid = [], set[str]()
    for target_plan, waterfall, costs in zip(plans, waterfalls, used, strict=True):
        cost = sum(costs[key] for key in costs.keys() - paid)
        trials.append(
            ArmRow(target_plan.targets, waterfall.result, cost, sum(latencies.get(key, 0) for key in costs))
        )
        paid |= costs.keys()
    return trials


def _recommend_order(
    runtime: Runtime, tenant: Tenant, request: Request, plans: Sequence[_ArmPlan], arms: Sequence[PilotArm]
) -> SourceOrder | None:
    """`cheapest` is ranked anew, now that there is history."""
    if (winner := pilot_scoring.select_best_arm(arms)) is None:
        return None
    choice = plans[arms.index(winner)].choice
    order = runtime.db.transact(
        source_orders.resolve_order, runtime, tenant, request.subject, request.selected_fields, choice
    )
    return SourceOrder(
        order=choice, sources=[step.name for step in get_callable_steps(runtime, order.sources)]
    )


def _collect_sampled_values(
    items: Sequence[RunItem], trials: Sequence[Sequence[ArmRow]]
) -> list[SampledValue]:
    distinct: dict[object, SampledValue] = {}
    for item, under_each_arm in zip(items, zip(*trials, strict=True), strict=True):
        if any(trial.waterfall_result.opted_out for trial in under_each_arm):
            continue
        for name in under_each_arm[0].targets:
            for fact in filter(None, (trial.accepted.get(name) for trial in under_each_arm)):
                distinct[item.position, name, fact.source, str(fact.value)] = SampledValue(
                    item.position, name, fact
                )
    return list(distinct.values())
