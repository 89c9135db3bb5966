"""Which of an item's requested fields still have to be found."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from enrich.answers import Clues
from enrich.models.ai import AiFieldDefinition
from enrich.rules.emails.verdicts import EMAIL_CHECK, WORK_EMAIL, get_address
from enrich.rules.facts.entity_state import EntityState, Fact
from enrich.rules.fields import get_field
from enrich.rules.history.job_changes import is_at_former_employer
from enrich.rules.identity.acceptance import can_show_stored_facts
from enrich.subjects import SUBJECTS, Subject, SubjectName

Decision = Literal["current", "stale", "missing"]
Block = Literal["opted_out", "conflicting_identity", "ambiguous", "dismissed"]

VALUE_HIDING_REASONS = ("opted_out", "conflicting_identity")
"""Under any other block the item has no entity with vendors' values, and its corrections are shown."""


@dataclass(frozen=True, slots=True)
class Policy:
    """The options of a run that apply to every item.

    Stored once, so that a retried batch decides the same.
    """

    subject_name: SubjectName
    fields: tuple[str, ...]
    refresh: Literal["missing", "stale"]
    windows_s: dict[str, float]
    evaluated_at: float
    sources: tuple[str, ...] = ()
    fields_were_named: bool = False
    thrifty: bool = False
    """The order is `cheapest`, which departs from `sources` for an item where that is cheaper or safer."""
    trial: bool = False
    """True for a pilot's run, which also looks up stored fields, caches the results and writes no fact."""
    keyed: tuple[str, ...] = ()
    """The sources that the workers were expected to have keys for, when the run was accepted."""
    max_field_costs: dict[str, int] = field(default_factory=dict)
    """By field, in micro-dollars: the highest price of a source that may be called for that field alone."""
    ai_fields: dict[str, AiFieldDefinition] = field(default_factory=dict)
    """The AI fields in `fields`, as they were defined when the run was accepted."""

    @property
    def source_fields(self) -> tuple[str, ...]:
        return tuple(name for name in self.fields if name not in self.ai_fields)

    @property
    def subject(self) -> Subject:
        return SUBJECTS[self.subject_name]

    def is_fresh(self, tier: str, fetched_at: float) -> bool:
        return self.evaluated_at - fetched_at < self.windows_s[tier]

    def is_usable(self, field_name: str, fact: Fact) -> bool:
        return not get_field(field_name, self.subject_name).get_unverified_reason(fact.value)

    def get_freshness(self, tier: str, record: EntityState) -> Decision:
        stamp = record.stamps.get(tier)
        return "missing" if stamp is None else "current" if self.is_fresh(tier, stamp) else "stale"


@dataclass(frozen=True, slots=True)
class RunItem:
    """One distinct input of a run."""

    position: int
    ref: str
    """The entity ref of its strongest identity."""
    clues: Clues
    known: tuple[str, ...] = ()
    stored: EntityState = field(default_factory=EntityState)
    """The entity's state when the batch was loaded."""


class TargetPlan(NamedTuple):
    settled: dict[str, Literal["current", "known", "retained"]]
    targets: tuple[str, ...]
    blocked: Block | None = None
    """Why the targets may not be looked up, and no stored value may be shown for them."""

    @property
    def needs_sources(self) -> bool:
        return bool(self.targets) and not self.blocked


def plan_targets(policy: Policy, item: RunItem) -> TargetPlan:
    subject, record, blocked = policy.subject, item.stored, _get_block(policy, item)
    settled: dict[str, Literal["current", "known", "retained"]] = {}
    targets = []
    for name in policy.fields:
        is_corrected = name in record.corrections and blocked not in VALUE_HIDING_REASONS
        if is_corrected or (name in subject.identifiers and name in item.clues):
            settled[name] = "current"
        elif name in item.known or _is_supplied_by_inputs(policy, name, item):
            settled[name] = "known"
        elif name in policy.ai_fields:
            continue
        elif blocked or policy.trial or name not in record.facts or _needs_new_verdict(policy, item, name):
            targets.append(name)
        elif (
            name not in record.outdated_at and policy.get_freshness(subject.tiers[name], record) == "current"
        ):
            settled[name] = "current"
        elif policy.refresh == "missing":
            settled[name] = "retained"
        else:
            targets.append(name)
    return TargetPlan(settled, tuple(targets), blocked)


def _needs_new_verdict(policy: Policy, item: RunItem, name: str) -> bool:
    """Return True for a stored address that the run checks, or a fresh one that is unverified."""
    fact = item.stored.facts[name]
    if name != WORK_EMAIL or name in item.stored.corrections:
        return False
    if EMAIL_CHECK in policy.fields and get_address(fact.value) == item.clues.get("email"):
        return True
    return not policy.is_usable(name, fact) and policy.is_fresh(policy.subject.tiers[name], fact.fetched_at)


def _is_supplied_by_inputs(policy: Policy, name: str, item: RunItem) -> bool:
    if policy.fields_were_named or not get_field(name, policy.subject_name).is_supplied_by_inputs(item.clues):
        return False
    return not is_at_former_employer(item.stored, item.clues.get("email", ""))


def _get_block(policy: Policy, item: RunItem) -> Block | None:
    subject, stored = policy.subject, item.stored
    if stored.opted_out:
        return "opted_out"
    if stored.is_dismissed:
        return "dismissed"
    if stored.ambiguous_at and policy.is_fresh(subject.tiers[subject.identifiers[0]], stored.ambiguous_at):
        return "ambiguous"
    return None if can_show_stored_facts(subject, item.clues, stored) else "conflicting_identity"
