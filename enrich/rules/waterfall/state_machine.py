"""One item's waterfall: which lookup comes next, and which values the results supply.

It does no I/O: it exposes its next lookup and is given the result. The same results always give the
same outcome, so a batch that was suspended or crashed replays its waterfalls over the lookup cache.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from enrich.answers import Candidate, Clues, Failure, Outcome
from enrich.rules.emails.address_search import (
    CATCH_ALL_ENDPOINT,
    Verification,
    get_domain,
    read_verifier_verdict,
)
from enrich.rules.emails.item_addresses import ItemAddresses
from enrich.rules.emails.verdicts import EMAIL_CHECK, WORK_EMAIL
from enrich.rules.facts.entity_state import Fact
from enrich.rules.facts.targets import Policy, RunItem
from enrich.rules.facts.waterfall_result import SourceAttempt, Stop, UnresolvedState, WaterfallResult
from enrich.rules.fields import filter_optional_fields
from enrich.rules.history.job_changes import (
    EMPLOYER,
    POSITION_FIELDS,
    get_max_result_age_s,
    has_former_employer,
    has_unconfirmed_employer,
)
from enrich.rules.identity.acceptance import AcceptanceDecision, has_mixed_identities
from enrich.rules.waterfall import routing
from enrich.rules.waterfall.item_identity import ItemIdentity
from enrich.rules.waterfall.lookup_cache import AcceptedLookup, LookupResult, SecondaryCacheEntry
from enrich.rules.waterfall.routing import RoutingState
from enrich.rules.waterfall.steps import Step, filter_useful_steps, find_excluded_targets

_UNRESOLVED_STATES: dict[Outcome | Stop, UnresolvedState] = {
    "opted_out": "skipped",
    "budget": "skipped",
    "deadline": "skipped",
    "unknown": "failed",
    "unauthorized": "failed",
    "out_of_credits": "failed",
    "unavailable": "failed",
    "throttled": "failed",
    "ambiguous": "not_found",
    "max_field_cost": "skipped",
    "rejected": "not_found",
    "no_match": "not_found",
}
"""The state of an unresolved field by outcome, in order of precedence."""

_TEMPORARY_OUTCOMES = frozenset({"budget", "deadline", "unknown", "unavailable", "throttled"})


class Lookup(NamedTuple):
    step: Step
    inputs: Clues
    max_age_s: float
    """The maximum age of a cached result."""
    optional_fields: tuple[str, ...] = ()
    """The target fields outside the presets, which a cached result must cover."""
    is_cache_only: bool = False
    """The source costs more than the ceiling of each target that it serves, so it must not be called."""
    mail_domain: str | None = None
    """The call is useless if this domain is catch-all."""

    @property
    def is_weak(self) -> bool:
        return self.step.strongest_input[0] not in self.inputs


class EvaluatedLookup(NamedTuple):
    lookup: Lookup
    result: LookupResult
    outcome: Outcome
    candidate: Candidate | None
    is_paid: bool
    is_address_usable: bool = True
    """False if the address that a finder returned, or that a verifier checked, is not safe to send to."""


class ItemWaterfall:
    def __init__(self, policy: Policy, steps: Sequence[Step], item: RunItem, targets: Sequence[str]) -> None:
        self.item, self.result = item, WaterfallResult()
        self.evaluations: list[EvaluatedLookup] = []
        self.next_lookup: Lookup | None = None
        """The lookup that the waterfall waits for, or None once it has ended."""
        self._policy, self._targets = policy, frozenset(targets)
        self._steps = tuple(step for step in steps if not step.is_verifier)
        """The steps that are routed. A verifier is called whenever an address needs it."""
        self._excluded = find_excluded_targets(policy.subject, steps, policy.max_field_costs)
        self._identity = ItemIdentity(policy.subject, item, self.result)
        self._addresses = ItemAddresses(item, self._targets, steps, self._identity, self.result)
        self._lookups: dict[Step, list[Clues]] = {}
        self._outcomes: dict[Step, Outcome | Stop] = {}
        self._ended_by: Outcome | None = None
        self._deferred: EvaluatedLookup | None = None
        """A result with another employer, which applies if the stored employer's source has none."""
        self._select_next_lookup()

    @property
    def inputs(self) -> Clues:
        """The item's inputs, with those that results have added."""
        return self._identity.inputs

    @property
    def secondary_cache_entries(self) -> list[SecondaryCacheEntry]:
        return self._identity.secondary_keys.entries

    def apply_result(self, result: LookupResult, *, is_paid: bool = False, cost: int = 0) -> None:
        """Apply the result of `next_lookup`. `is_paid` is True if this item paid for it."""
        is_saving = not is_paid and not any(each.result is result for each in self.evaluations)
        apply = self._apply_verification if self._verification else self._record_result
        apply(result, is_paid=is_paid, cost=cost, saved=result.cost if is_saving else 0)
        self._select_next_lookup()

    def apply_failure(self, failure: Failure, *, cost: int = 0, detail: str | None = None) -> None:
        step = self._pop_lookup().step
        self._outcomes[step] = failure
        self.result.attempts.append(SourceAttempt(step.name, failure, cost=cost, detail=detail))
        self._select_next_lookup()

    def skip_lookup(self, stop: Stop) -> None:
        """Skip `next_lookup`, which may not be paid for. Later steps can still be free or cached."""
        self._outcomes[self._pop_lookup().step] = stop
        self._select_next_lookup()

    def list_related_lookups(self) -> list[tuple[str, Clues]]:
        """Return each (endpoint, inputs) whose cached result can make `next_lookup` redundant."""
        if not (self.next_lookup and self.next_lookup.mail_domain):
            return []
        others = self._addresses.search.list_related_lookups(it) if (it := self._verification) else []
        return [*others, (CATCH_ALL_ENDPOINT, {"domain": self.next_lookup.mail_domain})]

    def skip_if_redundant(self, get_cached: Callable[[str, Clues], LookupResult | None]) -> bool:
        """Skip `next_lookup` if another verifier has a verdict, or if the domain is catch-all.

        Call it only for a lookup that would be sent, so that a replay still applies what it paid for.
        """
        next_lookup, verification, at = self.next_lookup, self._verification, self._policy.evaluated_at
        for endpoint, lookup in self.list_related_lookups():
            result = get_cached(endpoint, lookup)
            if not (next_lookup and result and result.is_valid_at(next_lookup.max_age_s, at)):
                continue
            if endpoint == CATCH_ALL_ENDPOINT:
                source = result.candidates[0].clues["source"]
                self._addresses.search.record_catch_all(lookup["domain"], source, result.fetched_at)
            elif not (
                result.opted_out or (verification and read_verifier_verdict(verification, result).verified_by)
            ):
                continue
            self._skip_redundant_lookup()
            self._select_next_lookup()
            return True
        return False

    def list_unsent_lookups(self) -> list[tuple[Step, Clues]]:
        """Return the lookups that the remaining steps would send with the current inputs."""
        steps = [step for step in self._steps if step not in self._lookups] if self.next_lookup else []
        return [(step, lookup) for step in steps if (lookup := self._build_lookup(step))]

    def get_worst_case_cost(self) -> int:
        """Return the most that the rest of the waterfall can cost, `next_lookup` included."""
        if not self.next_lookup:
            return 0
        price = 0 if self.next_lookup.is_cache_only else self.next_lookup.step.price
        state = self._get_routing_state()
        finders = [
            step for step in self._steps if step not in state.exhausted and WORK_EMAIL in state.pending
        ]
        verification_cost = self._addresses.search.get_max_cost(finders, self._verification)
        return max(routing.get_worst_case_cost(state) + verification_cost, price)

    def get_served_targets(self) -> tuple[str, ...]:
        """Return the targets for which `next_lookup` is sent."""
        assert self.next_lookup is not None, "the waterfall has ended"
        if verification := self._verification:
            return (self._addresses.search.get_target(verification),)
        return routing.get_served_targets(self._get_routing_state(), self.next_lookup.step.endpoint)

    def build_result(self) -> WaterfallResult:
        """Explain each target that has no value. One that a source may still fill is `pending`."""
        self._addresses.finalize_result(can_show_fallback=not (self.next_lookup or self._ended_by))
        for index in self._addresses.list_unusable_indexes():
            self.evaluations[index] = self.evaluations[index]._replace(is_address_usable=False)
        if pending := self._pending:
            missing_inputs = self._get_routing_state().missing_inputs
            self.result.unresolved |= {
                k: self._explain_unresolved(filter_useful_steps([k], self._steps, missing_inputs))
                for k in pending
            }
        self._set_unresolved_email_reasons()
        self._identity.store_intermediates()
        return self.result

    @property
    def _pending(self) -> frozenset[str]:
        return self._targets.difference(self.result.found, self.result.checks, (EMAIL_CHECK,))

    @property
    def _verification(self) -> Verification | None:
        """What `next_lookup` verifies, if its step is a verifier."""
        return (
            Verification(next_lookup.step, next_lookup.inputs["email"])
            if (next_lookup := self.next_lookup) and next_lookup.step.is_verifier
            else None
        )

    def _set_unresolved_email_reasons(self) -> None:
        gaps, search, verification = self.result.unresolved, self._addresses.search, self._verification
        if EMAIL_CHECK in self._targets and EMAIL_CHECK not in self.result.checks:
            has_input = search.own_address is not None
            gaps[EMAIL_CHECK] = (
                self._explain_unresolved(list(search.verifiers))
                if has_input
                else ("skipped", "missing_input")
            )
        if verification and search.get_target(verification) in gaps:
            gaps[search.get_target(verification)] = "pending", "pending"
        state, reason = gaps.get(WORK_EMAIL, (None, None))
        if (
            self._addresses.drop_reason
            and not self._ended_by
            and (state == "not_found" or reason == "missing_input")
        ):
            gaps[WORK_EMAIL] = "not_found", self._addresses.drop_reason

    def _explain_unresolved(self, sources: list[Step]) -> tuple[UnresolvedState, str]:
        if self.next_lookup and any(
            step is self.next_lookup.step or step not in self._outcomes for step in sources
        ):
            return "pending", "pending"
        outcomes = {self._ended_by, *map(self._outcomes.get, sources)} - {None}
        for outcome, state in _UNRESOLVED_STATES.items():
            if outcome in outcomes:
                return state, outcome
        if outcomes:
            return "not_found", "no_value"
        return "skipped", "missing_input" if sources else "no_source"

    def _select_next_lookup(self) -> None:
        """Set `next_lookup` to the next one that needs a result from outside."""
        while not self._ended_by:
            if verification := self._addresses.advance():
                self.next_lookup = self._build_verifier_lookup(verification)
                return
            if not self._pending:
                return
            state = self._get_routing_state()
            step = self._select_step(state)
            # A source above a field's ceiling may still have a cached result, which is free.
            if is_cache_only := step is None and bool(state.excluded):
                step = self._select_step(state._replace(excluded=frozenset()))
            if step is None:
                if self._apply_deferred_result():
                    continue
                return
            lookup = self._build_lookup(step) or {}
            domain = self._addresses.get_required_domain(step, self._pending)
            self.next_lookup = Lookup(
                step,
                lookup,
                self._get_max_age_s(step),
                self._get_optional_fields(step),
                is_cache_only,
                domain,
            )
            if shared := self._get_shared_result(step):
                self._record_result(shared.result)
            elif domain and self._addresses.search.is_catch_all(domain):
                self._skip_redundant_lookup()
            else:
                return

    def _apply_deferred_result(self) -> bool:
        """Return True if the deferred result was applied. Call it when no step remains."""
        deferred, source = self._deferred, self._employer_step
        if not (deferred and source and EMPLOYER in self._pending):
            return False
        if self._outcomes.get(source) in _TEMPORARY_OUTCOMES:
            return False
        for name in POSITION_FIELDS:  # The other sources' values describe the former job.
            self.result.found.pop(name, None)
            self.result.confirmed.pop(name, None)
        self.next_lookup = deferred.lookup
        self._record_result(deferred.result, can_defer=False)
        self._deferred = None
        return True

    def _build_verifier_lookup(self, verification: Verification) -> Lookup:
        (step, address), target = verification, self._addresses.search.get_target(verification)
        max_age_s = self._policy.windows_s[self._policy.subject.tiers[target]]
        return Lookup(
            step, {"email": address}, max_age_s, (), (step, target) in self._excluded, get_domain(address)
        )

    def _skip_redundant_lookup(self) -> None:
        if not self._pop_lookup().step.is_verifier:
            self._addresses.drop_reason = "catch_all"

    def _select_step(self, state: RoutingState) -> Step | None:
        is_ambiguity_unchecked = routing.has_ambiguity_check_failed(self._outcomes)
        return routing.select_next_step(
            state, is_cheapest_order=self._policy.thrifty, is_ambiguity_unchecked=is_ambiguity_unchecked
        )

    def _get_routing_state(self) -> RoutingState:
        inputs, answered = frozenset(self.inputs), frozenset(self._identity.accepted)
        blocked = routing.find_blocked_steps(self._steps, inputs)
        if answered:
            blocked = frozenset(step for step in blocked if not self._get_shared_result(step))
        spent = frozenset(step for step in self._lookups if not self._has_new_lookup(step))
        excluded = frozenset(pair for pair in self._excluded if not self._get_shared_result(pair[0]))
        return RoutingState(
            self._policy.subject, self._steps, self._pending, inputs, answered, blocked, spent, excluded
        )

    def _get_shared_result(self, step: Step) -> AcceptedLookup | None:
        """Return the accepted result of the step's endpoint, if it is fresh enough for the step's targets."""
        accepted = self._identity.accepted.get(step.endpoint)
        if not (
            accepted and accepted.result.is_valid_at(self._get_max_age_s(step), self._policy.evaluated_at)
        ):
            return None
        return (
            accepted
            if accepted.is_paid or accepted.result.has_coverage(self._get_optional_fields(step))
            else None
        )

    def _get_optional_fields(self, step: Step) -> tuple[str, ...]:
        return filter_optional_fields(self._policy.subject_name, self._pending & step.supplies)

    def _get_max_age_s(self, step: Step) -> float:
        subject = self._policy.subject
        names = (self._pending & step.supplies) or subject.basic[:1]
        stored, at = self.item.stored, self._policy.evaluated_at
        return min(
            *(self._policy.windows_s[subject.tiers[name]] for name in names),
            *(get_max_result_age_s(stored, name, at) for name in names),
        )

    def _get_missed_identifiers(self, step: Step) -> list[str]:
        """Return the identifiers that `step` missed, while it accepts another one that the item has."""
        if step not in self._lookups or not self._policy.subject.has_changing_identifiers:
            return []
        usable = step.get_usable_identifiers(self._policy.subject, self.inputs)
        misses = (it.lookup for it in self.evaluations if it.lookup.step is step and it.outcome == "no_match")
        missed = [name for next_lookup in misses for name in usable if name in next_lookup.inputs]
        return missed if len(missed) < len(usable) else []

    def _build_lookup(self, step: Step) -> Clues | None:
        if shared := self._get_shared_result(step):
            return shared.lookup
        return step.build_lookup(self.inputs, self.item.clues, excluded=self._get_missed_identifiers(step))

    def _has_new_lookup(self, step: Step) -> bool:
        """A step is repeated only with its strongest input, or with the next identifier after a miss."""
        if step.only_on_request or step.endpoint in self._identity.accepted:
            return False
        lookup = self._build_lookup(step) or {}
        is_repeatable = step.strongest_input[0] in lookup or self._get_missed_identifiers(step)
        return bool(is_repeatable) and lookup not in self._lookups[step]

    def _pop_lookup(self) -> Lookup:
        verification, next_lookup, self.next_lookup = self._verification, self.next_lookup, None
        assert next_lookup is not None, "the waterfall has ended"
        if verification:
            self._addresses.search.record_attempt(verification)
        else:
            self._lookups.setdefault(next_lookup.step, []).append(next_lookup.inputs)
        return next_lookup

    def _apply_verification(self, result: LookupResult, *, is_paid: bool, cost: int, saved: int) -> None:
        next_lookup = self._pop_lookup()
        verification = Verification(next_lookup.step, next_lookup.inputs["email"])
        deliverability = self._addresses.apply_verification(verification, result, is_paid=is_paid)
        candidate = None if deliverability == "unknown" else result.candidates[0]
        outcome: Outcome = "opted_out" if result.opted_out else "accepted" if candidate else "no_match"
        evaluation = EvaluatedLookup(
            next_lookup, result, outcome, candidate, is_paid, deliverability == "deliverable"
        )
        self.evaluations.append(evaluation)
        self._outcomes[next_lookup.step] = outcome
        is_own_check = candidate and self._addresses.search.get_target(verification) == EMAIL_CHECK
        details = (EMAIL_CHECK,) if is_own_check else (), result.fetched_at, cost, saved, None, deliverability
        self.result.attempts.append(SourceAttempt(next_lookup.step.name, outcome, not is_paid, *details))
        self._end_if_conclusive(evaluation, AcceptanceDecision("no_match"))

    def _record_result(
        self,
        result: LookupResult,
        *,
        is_paid: bool = False,
        cost: int = 0,
        saved: int = 0,
        can_defer: bool = True,
    ) -> None:
        next_lookup = self._pop_lookup()
        decision = self._evaluate_result(next_lookup, result)
        if (
            can_defer
            and decision.candidate
            and self._needs_confirmation(next_lookup.step, decision.candidate)
        ):
            decision = AcceptanceDecision("rejected", detail="unconfirmed_employer")
            self._deferred = self._deferred or EvaluatedLookup(next_lookup, result, "rejected", None, is_paid)
        decision = self._addresses.filter_address(next_lookup.step, result, decision, is_paid=is_paid)
        evaluation = EvaluatedLookup(
            next_lookup,
            result,
            "opted_out" if result.opted_out else decision.outcome,
            decision.candidate,
            is_paid,
        )
        fields = self._take_candidate(evaluation, decision)
        self.evaluations.append(evaluation)
        self._outcomes[next_lookup.step] = evaluation.outcome
        details = fields, result.fetched_at, cost, saved, decision.rule, decision.detail
        self.result.attempts.append(
            SourceAttempt(next_lookup.step.name, evaluation.outcome, not is_paid, *details)
        )
        self._end_if_conclusive(evaluation, decision)

    def _evaluate_result(self, next_lookup: Lookup, result: LookupResult) -> AcceptanceDecision:
        missed = self._get_missed_identifiers(next_lookup.step)
        decision = self._identity.evaluate(next_lookup.step, next_lookup.inputs, result.candidates, missed)
        if decision.candidate and self._is_outdated_profile(next_lookup.step, decision.candidate):
            return AcceptanceDecision("rejected", detail="former_employer")
        if not self._identity.is_refuted_by(result.candidates, decision):
            return decision
        self.result.discard_values()
        self._ended_by = "rejected"
        return AcceptanceDecision("rejected", detail=decision.detail or "other_country")

    def _is_outdated_profile(self, step: Step, candidate: Candidate) -> bool:
        """Only the endpoint that reported the current employer can report a return to a former one."""
        return has_former_employer(self.item.stored, candidate) and not (
            (source := self._employer_step) and source.endpoint == step.endpoint
        )

    def _needs_confirmation(self, step: Step, candidate: Candidate) -> bool:
        """Profiles are undated, so another endpoint's employer may be older than the stored one."""
        source = self._employer_step
        if not source or source.endpoint == step.endpoint or EMPLOYER not in self._pending:
            return False
        outcome = self._outcomes.get(source)
        is_undecided = outcome is None or outcome in _TEMPORARY_OUTCOMES
        return is_undecided and has_unconfirmed_employer(self.item.stored, candidate)

    @property
    def _employer_step(self) -> Step | None:
        """The step that supplied the stored employer, if the run has it."""
        fact = self.item.stored.facts.get(EMPLOYER)
        return next((it for it in self._steps if it.name == fact.source), None) if fact else None

    def _end_if_conclusive(self, evaluation: EvaluatedLookup, decision: AcceptanceDecision) -> None:
        """End the waterfall if a later source could only supply a wrong or forbidden entity."""
        if evaluation.outcome == "opted_out":
            self._identity.record_opt_out(evaluation.lookup.inputs)
        elif evaluation.outcome == "ambiguous" and not self._identity.has_identifier:
            self.result.discard_values()
            self.result.candidates = decision.ambiguous_candidates
            if evaluation.lookup.step.sees_namesakes:
                self.result.ambiguous_at = evaluation.result.fetched_at
        elif not (
            evaluation.outcome == "rejected"
            and has_mixed_identities(self._policy.subject, self.item.clues, evaluation.result.candidates)
        ):
            return
        self._ended_by = evaluation.outcome

    def _take_candidate(self, evaluation: EvaluatedLookup, decision: AcceptanceDecision) -> tuple[str, ...]:
        """Return the targets that the accepted candidate fills."""
        (step, lookup, *_), result, _, candidate, is_paid, _ = evaluation
        if candidate is None:
            self._identity.drop_intermediates(step, lookup)
            return ()
        accepted = AcceptedLookup(
            step, lookup, result._replace(candidates=(candidate,)), is_paid, result.candidates
        )
        if candidate.echoed and not candidate.values:
            self._identity.add_intermediate(accepted, candidate)
            return ()
        supplied, pending = routing.get_endpoint_supplies(self._steps, step.endpoint), self._pending
        self._identity.accept(accepted, decision, supplied)
        if WORK_EMAIL in step.supplies:
            self._addresses.add_found_address(accepted, decision, len(self.evaluations))
        for name, value in candidate.values.items():
            if name == WORK_EMAIL:
                continue
            is_identifier = name in self._policy.subject.identifiers
            if (self.inputs.get(name, value) == value) if is_identifier else name in supplied:
                is_own_identifier = is_identifier and decision.rule != "related_domain"
                fact = Fact(value, step.name, result.fetched_at)
                self._take_fact(name, fact, is_identifier or name in step.supplies, is_own_identifier)
        return tuple(name for name in candidate.values if name in pending and name in self.result.found)

    def _take_fact(self, name: str, fact: Fact, can_fill: bool, is_own_identifier: bool) -> None:
        waterfall_result, stored = self.result, self.item.stored.facts.get(name)
        if name in self._targets and name not in waterfall_result.found:
            if can_fill:
                waterfall_result.found[name] = fact
        elif stored is None:
            if is_own_identifier:
                waterfall_result.found.setdefault(name, fact)
        elif fact.value == (stored.origin or stored.value) and fact.fetched_at > stored.fetched_at:
            waterfall_result.confirmed.setdefault(
                name, replace(stored, source=fact.source, fetched_at=fact.fetched_at)
            )
