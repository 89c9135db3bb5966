"""Selects an item's next step, and computes the worst-case cost of its remaining steps.

Both depend on the names of the item's inputs and targets, not on their values. A long list has only a few
dozen such routing states, so the results are cached.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from functools import lru_cache
from typing import NamedTuple

from enrich.rules.waterfall.steps import Step, filter_useful_steps
from enrich.subjects import Subject

_CACHE_SIZE = 1024


class RoutingState(NamedTuple):
    subject: Subject
    steps: tuple[Step, ...]
    pending: frozenset[str]
    inputs: frozenset[str]
    accepted_endpoints: frozenset[str]
    """The endpoints whose result was accepted."""
    blocked: frozenset[Step]
    """The steps that lack an input."""
    exhausted: frozenset[Step]
    """The steps that were called and have no new lookup."""
    excluded: frozenset[tuple[Step, str]] = frozenset()
    """Each step with a target for which it may not be called, since it costs more than that ceiling."""

    @property
    def missing_inputs(self) -> dict[Step, set[str]]:
        return {step: step.get_missing_inputs(self.inputs) for step in self.blocked}

    def can_look_up(self, step: Step) -> bool:
        return step not in self.blocked and step not in self.exhausted

    def get_targets(self, step: Step) -> frozenset[str]:
        """Return the pending targets that `step` supplies and may be called for."""
        return frozenset(name for name in self.pending & step.supplies if (step, name) not in self.excluded)

    def list_useful_steps(self, targets: Iterable[str], lacking: dict[Step, set[str]]) -> list[Step]:
        """Return `serving` for `targets`, each of which is served only by the steps within its ceiling."""
        useful = {
            step
            for name in targets
            for step in filter_useful_steps(
                [name], [it for it in self.steps if (it, name) not in self.excluded], lacking
            )
        }
        return [step for step in self.steps if step in useful]


@lru_cache(_CACHE_SIZE)
def find_blocked_steps(steps: tuple[Step, ...], inputs: frozenset[str]) -> frozenset[Step]:
    return frozenset(step for step in steps if step.build_lookup(dict.fromkeys(inputs, ""), {}) is None)


@lru_cache(_CACHE_SIZE)
def get_endpoint_supplies(steps: tuple[Step, ...], endpoint: str) -> frozenset[str]:
    return frozenset(name for step in steps if step.endpoint == endpoint for name in step.supplies)


@lru_cache(_CACHE_SIZE)
def select_next_step(
    state: RoutingState, *, is_cheapest_order: bool, is_ambiguity_unchecked: bool
) -> Step | None:
    """`is_ambiguity_unchecked` is True if every source that lists namesakes failed."""
    lacking = state.missing_inputs
    useful = state.list_useful_steps(state.pending, lacking)
    available: Sequence[Step] = [step for step in useful if state.can_look_up(step)]
    is_bare_name = state.inputs.isdisjoint(state.subject.identifiers)
    if not is_cheapest_order:
        if is_bare_name and is_ambiguity_unchecked:
            # The ambiguity check failed, so skip steps that need an intermediate input: a name-only match may
            # be wrong.
            available = [step for step in available if not step.get_intermediate_inputs(state.subject)]
        return available[0] if available else None
    if is_bare_name:
        available = filter_steps_for_bare_name(available, is_ambiguity_unchecked)
    waiting = {step: lacking[step] for step in useful if step in lacking}
    return select_cheapest_step(
        available, waiting, {step: state.get_targets(step) for step in useful}, state.accepted_endpoints
    )


@lru_cache(_CACHE_SIZE)
def get_served_targets(state: RoutingState, endpoint: str) -> tuple[str, ...]:
    """Return the pending targets that a call to `endpoint` serves, with a value or with an input."""
    lacking = state.missing_inputs
    return tuple(
        name
        for name in sorted(state.pending)
        if any(step.endpoint == endpoint for step in state.list_useful_steps([name], lacking))
    )


@lru_cache(_CACHE_SIZE)
def get_worst_case_cost(state: RoutingState) -> int:
    lacking = {
        step: step.get_missing_inputs(state.inputs) | step.get_intermediate_inputs(state.subject)
        for step in state.steps
    }
    useful = state.list_useful_steps(state.pending, lacking)
    costs: dict[str, int] = {}
    for step in useful:
        cost = step.price * _count_remaining_lookups(state, step, useful)
        costs[step.endpoint] = max(costs.get(step.endpoint, 0), cost)
    return sum(costs.values())


def _count_remaining_lookups(state: RoutingState, step: Step, useful: Sequence[Step]) -> int:
    now, intermediate_inputs = int(state.can_look_up(step)), step.get_intermediate_inputs(state.subject)
    suppliers = [other for other in useful if other.endpoint != step.endpoint]
    if intermediate_inputs and (
        finders := [other for other in suppliers if intermediate_inputs <= other.supplies]
    ):
        return now + max(
            _count_remaining_lookups(state, it, []) + _can_improve_input(state, it) for it in finders
        )
    if step in state.blocked:
        return int(
            any(not other.supplies.isdisjoint(step.get_missing_inputs(state.inputs)) for other in suppliers)
        )
    if now and state.subject.has_changing_identifiers and step.bills_misses is not False:
        # Each identifier can be a billed miss.
        now = max(1, len(step.get_usable_identifiers(state.subject, state.inputs)))
    missing = set(step.strongest_input) - state.inputs
    return now + int(
        _can_improve_input(state, step) and any(missing <= other.supplies for other in suppliers)
    )


def _can_improve_input(state: RoutingState, step: Step) -> bool:
    is_weak = not state.inputs.issuperset(step.strongest_input)
    return is_weak and not step.only_on_request and step.endpoint not in state.accepted_endpoints


_RESULT_OUTCOMES = ("accepted", "no_match", "rejected", "ambiguous")


def filter_steps_for_bare_name(available: Sequence[Step], is_ambiguity_unchecked: bool) -> Sequence[Step]:
    """Call a source that lists namesakes first. If all of those failed, no other source may match by name."""
    if ambiguity_checks := [step for step in available if step.sees_namesakes]:
        return ambiguity_checks
    return () if is_ambiguity_unchecked else available


def has_ambiguity_check_failed(outcomes: Mapping[Step, str]) -> bool:
    """Return True if the sources that list namesakes were called, and all of them failed."""
    tried = [outcome for step, outcome in outcomes.items() if step.sees_namesakes]
    return bool(tried) and not any(outcome in _RESULT_OUTCOMES for outcome in tried)


def select_cheapest_step(
    available: Sequence[Step],
    lacking: Mapping[Step, Set[str]],
    targets: Mapping[Step, Set[str]],
    answered: Collection[str],
) -> Step | None:
    """Prefer a step whose result is already available, then the first step that no later step makes
    redundant.

    `lacking` has the useful steps that wait for an input, and `answered` the endpoints with an accepted
    result.
    """
    if shared := [step for step in available if step.endpoint in answered]:
        return shared[0]
    reachable = [
        *available,
        *(step for step, inputs in lacking.items() if any(inputs & other.supplies for other in available)),
    ]
    offers: dict[str, set[str]] = {}
    for step in reachable:
        offers.setdefault(step.endpoint, set()).update(targets[step])
    for step in available:
        opens_another = any(
            inputs & step.supplies for other, inputs in lacking.items() if other.endpoint != step.endpoint
        )
        if not step.price or opens_another or not _is_covered(step.endpoint, offers):
            return step
    return None


def _is_covered(endpoint: str, offers: Mapping[str, set[str]]) -> bool:
    """Return True if an endpoint that is the only source of some target also supplies all of `endpoint`'s
    targets.
    """
    return any(
        offers[endpoint] < targets
        and targets.difference(*(rival for name, rival in offers.items() if name != needed))
        for needed, targets in offers.items()
    )
