"""Applies a batch's waterfall results to its entities, and merges entities that prove to be the same."""

from dataclasses import dataclass, field
from functools import partial

from enrich.answers import Clues
from enrich.rules.facts.entity_state import EntityState
from enrich.rules.facts.fact_merge import apply_waterfall_result, merge_states, update_tier_times
from enrich.rules.facts.targets import Policy, RunItem
from enrich.rules.facts.waterfall_result import WaterfallResult
from enrich.rules.history.corrections import get_refuted_identifiers
from enrich.rules.history.entries import Entry, MergeSide, list_first_fills, list_value_changes
from enrich.rules.identity.acceptance import has_conflict
from enrich.rules.identity.resolution import VENDOR_ID, build_identifier_key
from enrich.rules.waterfall.lookup_cache import build_entity_ref

_EMPTY_STATE = EntityState()


def get_owner_ref(salt: bytes, policy: Policy, item: RunItem, waterfall_result: WaterfallResult) -> str:
    """Return the ref to store `waterfall_result` under: the item's own only if a result confirmed it."""
    return (
        build_entity_ref(salt, policy.subject, waterfall_result.owner_key)
        if waterfall_result.owner_key
        else item.ref
    )


@dataclass
class EntityBatch:
    """The part of a tenant's store that a batch touches, and what the batch changed in it."""

    policy: Policy
    salt: bytes
    owners: dict[str, str]
    """The entity of each identity's ref."""
    records: dict[str, EntityState]
    changed: set[str] = field(default_factory=set)
    new_aliases: dict[str, str] = field(default_factory=dict)
    """The key of each identity that had no entity before, by its ref."""
    absorbed: dict[str, str] = field(default_factory=dict)
    """The survivor of each entity that was merged away."""
    history: list[Entry] = field(default_factory=list)

    def get_entity_ref(self, ref: str) -> str:
        entity = self.owners.get(ref, ref)
        while entity in self.absorbed:
            entity = self.absorbed[entity]
        return entity

    def get_state(self, ref: str) -> EntityState:
        return self.records.get(self.get_entity_ref(ref)) or _EMPTY_STATE

    def get_written_record(self, item: RunItem, waterfall_result: WaterfallResult) -> EntityState:
        return self.get_state(get_owner_ref(self.salt, self.policy, item, waterfall_result))

    def write_result(self, item: RunItem, waterfall_result: WaterfallResult) -> None:
        """Link first and write after, so that the result is compared with the survivor's facts."""
        ref = get_owner_ref(self.salt, self.policy, item, waterfall_result)
        if waterfall_result.owner_key and ref not in self.owners:
            self.owners[ref], self.new_aliases[ref] = ref, waterfall_result.owner_key
        if has_conflict(self.policy.subject, waterfall_result.clues, self.get_state(ref).clues):
            return
        if any(state.corrections for state in self.records.values()):
            self._drop_refuted_links(ref, waterfall_result)
        for key in waterfall_result.links:
            self._link_identity(ref, key, waterfall_result, item.clues)
        entity, before = self.get_entity_ref(ref), self.get_state(ref)
        after = self.records[entity] = apply_waterfall_result(self.policy, before, waterfall_result)
        if after != before:
            self.changed.add(entity)
            self.history += list_first_fills(entity, before, after)
            self.history += list_value_changes(self.policy.subject, entity, before, after)

    def put(self, entity: str, state: EntityState) -> None:
        self.records[entity] = update_tier_times(self.policy, state)
        self.changed.add(entity)

    def merge(self, survivor: str, loser: str, source: str | None) -> None:
        """`source` names who showed that the two entities are one."""
        before, absorbed = self.records.get(survivor, _EMPTY_STATE), self.records.pop(loser, _EMPTY_STATE)
        for entity, state in ((loser, absorbed), (survivor, before)):
            self.history.append(
                Entry(entity, "merged", source=source, merge=MergeSide(survivor, loser, state))
            )
        if absorbed is not _EMPTY_STATE:
            after = self.records[survivor] = merge_states(self.policy, before, absorbed)
            self.changed.add(survivor)
            self.history += list_value_changes(self.policy.subject, survivor, before, after)
        self.changed.discard(loser)
        self.absorbed[loser] = survivor

    def _drop_refuted_links(self, ref: str, waterfall_result: WaterfallResult) -> None:
        """Keep a vendor's record from linking an entity to an identifier that its correction replaced."""
        build_ref = partial(build_entity_ref, self.salt, self.policy.subject)
        dropped_keys = set()
        for linked in (ref, *map(build_ref, waterfall_result.links)):
            entity = self.get_entity_ref(linked)
            for kind, value in get_refuted_identifiers(self.get_state(linked)).items():
                dropped_keys.add(key := build_identifier_key(kind, value))
                if build_ref(key) != ref or entity == self.get_entity_ref(ref):
                    continue
                # Vendors key a record by its domain or address, so one found by the page is `entity`'s.
                if kind == "linkedin_url":
                    waterfall_result.unresolved |= dict.fromkeys(
                        waterfall_result.found, ("not_found", "rejected")
                    )
                    waterfall_result.discard_values()
                waterfall_result.links = []
        waterfall_result.links = [key for key in waterfall_result.links if key not in dropped_keys]

    def _link_identity(self, ref: str, key: str, waterfall_result: WaterfallResult, given: Clues) -> None:
        linked = build_entity_ref(self.salt, self.policy.subject, key)
        mine = self.get_entity_ref(ref)
        if linked not in self.owners:
            self.owners[linked], self.new_aliases[linked] = mine, key
            return
        theirs = self.get_entity_ref(linked)
        if theirs == mine or not self._can_merge(
            self.get_state(ref), waterfall_result, self.get_state(linked), key
        ):
            return
        if has_conflict(self.policy.subject, given, self.get_state(linked).clues):
            return
        if theirs in self.get_state(ref).distinct_from or mine in self.get_state(linked).distinct_from:
            return
        survivor, loser = (theirs, mine) if theirs in self.records else (mine, theirs)
        self.merge(
            survivor,
            loser,
            next((it.source for it in waterfall_result.attempts if it.outcome == "accepted"), None),
        )

    def _can_merge(
        self, mine: EntityState, waterfall_result: WaterfallResult, theirs: EntityState, key: str
    ) -> bool:
        inputs = waterfall_result.clues | mine.clues
        if has_conflict(self.policy.subject, inputs, theirs.clues):
            return False
        # A subsidiary often shares its parent's LinkedIn page: only a vendor's id joins two domains.
        domains = {each["domain"] for each in (inputs, theirs.clues) if "domain" in each}
        return len(domains) < 2 or key.startswith(f"{VENDOR_ID}:")
