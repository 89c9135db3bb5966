"""Undoing a merge, from the states that its history entries keep."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from enrich.rules.facts.entity_state import EntityState
from enrich.rules.history.corrections import add_correction, remove_correction
from enrich.rules.history.entries import StoredEntry
from enrich.subjects import Subject


class Merge(NamedTuple):
    survivor: str
    survivor_state: EntityState | None
    absorbed_state: EntityState
    absorbed_refs: list[str]


def find_merge(history: Sequence[StoredEntry], entity: str, absorbed: str) -> Merge:
    """Return the latest merge of `absorbed`. An alias without one leaves `entity` with no state."""
    survivor, states, refs = entity, {}, {absorbed}
    for each in history:
        if (side := each.entry.merge) and side.absorbed == absorbed:
            survivor, states[each.entry.entity] = side.survivor, side.state
            if each.merged_refs is not None:
                refs = {absorbed, *each.merged_refs}
    return Merge(survivor, states.get(survivor), states.get(absorbed, EntityState()), sorted(refs))


def restore_survivor(subject: Subject, current: EntityState, merge: Merge) -> EntityState:
    """Return the survivor's state from before the merge, with the corrections that were made since.

    Values that were bought since are dropped, because they may describe either entity.
    """
    state = merge.survivor_state or current
    for name in state.corrections.keys() - current.corrections.keys():
        state = remove_correction(subject, state, name)
    inherited = {(name, it.corrected_at) for name, it in merge.absorbed_state.corrections.items()}
    for name, correction in current.corrections.items():
        if (name, correction.corrected_at) not in inherited:
            state = add_correction(subject, state, name, replace(correction, replaced=None))
    return replace(state, opted_out=current.opted_out, distinct_from=current.distinct_from)
