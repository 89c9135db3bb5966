"""One item's lookup for one AI field, in the form that the batch executor runs."""

import math

from enrich.answers import Clues, Failure, Value
from enrich.contract import FieldState
from enrich.rules.ai.results import AiOutcome
from enrich.rules.facts.targets import RunItem
from enrich.rules.facts.waterfall_result import SourceAttempt, Stop
from enrich.rules.waterfall.lookup_cache import LookupResult, SecondaryCacheEntry
from enrich.rules.waterfall.state_machine import Lookup
from enrich.rules.waterfall.steps import Step

REPLY_ERRORS = ("refusal", "truncated_reply", "invalid_reply")
"""The details of a billed reply without a valid value. Each is also the field's reason."""


class ModelLookup:
    """A `LookupSequence` with a single lookup, whose cached result never expires."""

    def __init__(
        self, item: RunItem, name: str, step: Step, lookup: Clues, *, has_stored_value: bool
    ) -> None:
        self.item, self.name, self.question = item, name, lookup
        self.next_lookup: Lookup | None = Lookup(step, lookup, math.inf)
        self.secondary_cache_entries: list[SecondaryCacheEntry] = []
        self.outcome: AiOutcome | None = None
        self.embedding: Value | None = None
        self._step, self._has_stored_value = step, has_stored_value

    def apply_result(self, result: LookupResult, *, is_paid: bool = False, cost: int = 0) -> None:
        values = result.candidates[0].values
        self.embedding = values.get("embedding")
        saved = 0 if is_paid else result.cost
        attempt = SourceAttempt(self._step.name, "no_match", not is_paid, (), result.fetched_at, cost, saved)
        if not values:
            self._end(AiOutcome("not_found", "cannot_tell", attempt=attempt))
            return
        state: FieldState = "refreshed" if self._has_stored_value else "filled"
        attempt = attempt._replace(outcome="accepted", fields=(self.name,))
        self._end(AiOutcome(state, None, values.get("value"), self.question["model"], attempt))

    def apply_failure(self, failure: Failure, *, cost: int = 0, detail: str | None = None) -> None:
        attempt = SourceAttempt(self._step.name, failure, cost=cost, detail=detail)
        self._end(AiOutcome("failed", detail if detail in REPLY_ERRORS else failure, attempt=attempt))

    def skip_lookup(self, stop: Stop) -> None:
        self._end(AiOutcome("skipped", stop))

    def list_unsent_lookups(self) -> list[tuple[Step, Clues]]:
        return []

    def get_worst_case_cost(self) -> int:
        return self._step.price if self.next_lookup else 0

    def _end(self, outcome: AiOutcome) -> None:
        self.next_lookup, self.outcome = None, outcome
