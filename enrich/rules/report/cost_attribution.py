"""Attributes one row's attempts and charges to its fields, without a rounding remainder."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from enrich.answers import Clues
from enrich.money import split_charge, to_cost_micros
from enrich.rules.ai.prompts import CHAT_SOURCE, EMBEDDING_SOURCE, get_source_name
from enrich.rules.emails.verdicts import EMAIL_CHECK, WORK_EMAIL
from enrich.rules.facts.targets import Policy
from enrich.rules.runs.item_results import Json

PILOT = "pilot"
"""The state of a pilot's row, and of a value that it found and did not store."""
_NON_TARGET_STATES = ("current", "known", "retained")


class SourceTraits(NamedTuple):
    vendor: str
    endpoint: str
    supplies: frozenset[str] = frozenset()
    leave_alone_s: float = 0

    @property
    def is_email_only(self) -> bool:
        """It is a finder or a verifier, so it shares no cost with its vendor's other sources."""
        return bool(self.supplies) and self.supplies <= {WORK_EMAIL, EMAIL_CHECK, "email"}


class SourceTraitsByName(dict[str, SourceTraits]):
    @cached_property
    def by_vendor(self) -> dict[str, frozenset[str]]:
        """What each vendor's sources supply between them."""
        supplies: dict[str, frozenset[str]] = {}
        for each in self.values():
            supplies[each.vendor] = each.supplies | supplies.get(each.vendor, frozenset())
        return supplies

    def __missing__(self, name: str) -> SourceTraits:
        """The ledger can name a source whose plug-in has been uninstalled."""
        return SourceTraits(name.partition(".")[0], name)


class Charge(NamedTuple):
    """The ledger's entries for one row and one source."""

    cost: int = 0
    misses: int = 0
    """The number of consecutive misses of its lookup."""


@dataclass(frozen=True, slots=True)
class ReportRow:
    run_id: str
    policy: Policy
    position: int
    clues: Clues
    is_duplicate: bool
    item: Json
    """As the items route gives it."""
    charges: Mapping[str, Charge]


class AttemptContext(NamedTuple):
    attempt: Json
    traits: SourceTraits
    pending: tuple[str, ...]
    """The fields that were unresolved at the time of the attempt."""
    is_reread: bool
    """True if an earlier step of this row read the same result, so it counts as neither a cost nor a saving.
    """
    is_reused: bool
    saved: int


class CostAttribution:
    def __init__(self, row: ReportRow, sources: SourceTraitsByName) -> None:
        self.row, self.sources = row, sources
        self.attempt_contexts: list[AttemptContext] = []
        self._filled: dict[str, list[str]] = {}
        """By vendor, or by source for a finder or a verifier."""
        attempts, states = row.item["attempts"], row.item["field_states"]
        supplied = {name for attempt in attempts for name in attempt["fields"]}
        self._targets = tuple(it for it in states if states[it] not in _NON_TARGET_STATES or it in supplied)
        self._add_attempts(attempts)

    def get_field_costs(self) -> Counter[str]:
        """A model's accepted result is charged to its own field."""
        amounts = {source: charge.cost for source, charge in self.row.charges.items()}
        shares: Counter[str] = Counter()
        for attempt in self.row.item["attempts"]:
            if (
                attempt["fields"]
                and attempt["fields"][0] in self.row.policy.ai_fields
                and attempt["source"] in amounts
            ):
                cost = min(amounts[attempt["source"]], to_cost_micros(Decimal(attempt["cost_usd"])))
                amounts[attempt["source"]] -= cost
                shares[attempt["fields"][0]] += cost
        return shares + self._divide_amounts(list(amounts.items()))

    def get_field_savings(self) -> Counter[str]:
        return self._divide_amounts([(each.attempt["source"], each.saved) for each in self.attempt_contexts])

    def can_supply(self, traits: SourceTraits, name: str) -> bool:
        """A source that supplies no requested field finds an input: for its own vendor, or else for any."""
        fields = self.row.policy.fields
        if definition := self.row.policy.ai_fields.get(name):
            return traits.endpoint == get_source_name(definition)
        if traits.endpoint in (CHAT_SOURCE, EMBEDDING_SOURCE):
            return False
        if not traits.supplies.isdisjoint(fields):
            return name in traits.supplies
        from_vendor = self.sources.by_vendor.get(traits.vendor, frozenset())
        return name in from_vendor or from_vendor.isdisjoint(fields)

    def _add_attempts(self, attempts: Sequence[Json]) -> None:
        pending, read = self._targets, set()
        for attempt in attempts:
            traits = self.sources[attempt["source"]]
            result = traits.endpoint, attempt["fetched_at"]
            is_reread = attempt["cached"] and result in read
            is_reused = attempt["cached"] and not is_reread
            saves = is_reused and "saved_usd" in attempt and not self.row.policy.trial
            saved = to_cost_micros(Decimal(attempt["saved_usd"])) if saves else 0
            self.attempt_contexts.append(
                AttemptContext(attempt, traits, pending, is_reread, is_reused, saved)
            )
            read.add(result)
            if attempt["fields"]:
                group = attempt["source"] if traits.is_email_only else traits.vendor
                self._filled.setdefault(group, []).extend(attempt["fields"])
                pending = tuple(name for name in pending if name not in attempt["fields"])

    def _divide_amounts(self, amounts: Sequence[tuple[str, int]]) -> Counter[str]:
        shares: Counter[str] = Counter()
        for source, amount in amounts:
            if amount:
                charged_fields = self._get_charged_fields(source)
                for name, share in zip(
                    charged_fields, split_charge(amount, [1] * len(charged_fields)), strict=True
                ):
                    shares[name] += share
        return shares

    def _get_charged_fields(self, source: str) -> Sequence[str]:
        """Return the fields that the source's vendor filled or, if none, those it was called for."""
        traits = self.sources[source]
        email_fields = [name for name in (WORK_EMAIL, EMAIL_CHECK) if name in self._targets]
        if traits.is_email_only and email_fields:
            return self._filled.get(source) or email_fields[:1]
        if traits.vendor in self._filled and source not in (CHAT_SOURCE, EMBEDDING_SOURCE):
            return self._filled[traits.vendor]
        pending = next((it.pending for it in self.attempt_contexts if it.attempt["source"] == source), ())
        targets = pending or self._targets or self.row.policy.fields
        return [name for name in targets if self.can_supply(traits, name)] or targets
