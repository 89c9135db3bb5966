"""Detecting a person's new employer, and what it means for the values that belong to the former one."""

import math
from dataclasses import replace

from enrich.answers import Candidate, Clues, Value
from enrich.rules.facts.entity_state import Correction, EntityState, Fact
from enrich.rules.fields import WORK_EMAIL
from enrich.rules.identity.work_addresses import is_address_at_employer
from enrich.rules.normalization.company_names import is_placeholder_company, is_same_company_name
from enrich.rules.normalization.emails import is_work_email
from enrich.rules.normalization.hosts import parse_registration
from enrich.rules.normalization.text import fold_accents, split_words
from enrich.rules.waterfall.lookup_cache import MISS_LIFETIMES_S

EMPLOYER = "employer"
JOB_CHANGED = "job_changed"
"""The reason of a field that a job change outdated during the run."""

POSITION_FIELDS = (EMPLOYER, "title", "seniority", "department")
_EMPLOYER_INPUTS = ("company_domain", "company_name")
_SAME_REFRESH_S = 86_400
"""Values that were fetched this close together describe the same job."""


def is_job_change(before: EntityState, after: EntityState) -> bool:
    return EMPLOYER not in before.corrections | after.corrections and _is_other_employer(before, after)


def has_unconfirmed_employer(state: EntityState, candidate: Candidate) -> bool:
    """Return True if `candidate` implies a job change, and the stored work address does not confirm it."""
    if EMPLOYER not in candidate.values:
        return False
    reported = _build_employer_state(candidate.values[EMPLOYER], candidate.clues)
    return is_job_change(state, reported) and not _is_at_employer(reported, _get_address(state) or "")


def filter_employer_inputs(state: EntityState, inputs: Clues) -> Clues:
    """Return a vendor's `inputs` without an employer that a correction contradicts."""
    if EMPLOYER not in state.corrections:
        return inputs
    name = inputs.get("company_name")
    is_same = (
        name
        and EMPLOYER in state.facts
        and not _is_other_employer(state, _build_employer_state(name, inputs))
    )
    return inputs if is_same else replace_employer_inputs(inputs, {})


def apply_employer_edit(before: EntityState, after: EntityState) -> EntityState:
    """Return `after` without the inputs and the work address of an employer that a user has replaced."""
    if EMPLOYER not in before.facts and (name := before.clues.get("company_name")):
        before = replace(before, facts=before.facts | {EMPLOYER: Fact(name, "", 0)})
    old, new = before.facts.get(EMPLOYER), after.facts.get(EMPLOYER)
    if not old:  # Nothing shows that the address is at another company.
        return replace(after, clues=after.clues | {"company_name": str(new.value)}) if new else after
    if new and not _is_other_employer(before, after):
        return after
    inputs = {"company_name": str(new.value)} if new else {}
    if not (new and _get_employer_domain(after)):
        after = replace(after, clues=replace_employer_inputs(after.clues, inputs))
    return _retire_former_address(before, after)


def has_replaced_employer(state: EntityState) -> bool:
    """Return True if a job change or a correction has replaced an employer that a caller's row may name."""
    correction = state.corrections.get(EMPLOYER)
    if not (correction and correction.replaced):
        return bool(state.former_domains)
    return bool(state.former_domains) or not is_vendors_employer(correction, correction.value)


def is_vendors_employer(correction: Correction, name: Value | None) -> bool:
    """Return True if `name` is the company that `correction` replaced."""
    if name is None or correction.replaced is None:
        return False
    return not _is_other_employer(
        *(_build_employer_state(it, {}) for it in (correction.replaced.value, name))
    )


def _build_employer_state(name: Value, inputs: Clues) -> EntityState:
    return EntityState({EMPLOYER: Fact(name, "", 0)}, clues=inputs)


def _is_other_employer(before: EntityState, after: EntityState) -> bool:
    """Return True if the employer is another company, not another name or domain of the same one."""
    old, new = before.facts.get(EMPLOYER), after.facts.get(EMPLOYER)
    if not (old and new) or old.value == new.value:
        return False
    old_name, new_name = str(old.value), str(new.value)
    if is_same_company_name(old_name, new_name) or all(map(is_placeholder_company, (old_name, new_name))):
        return False
    old_site, new_site = (parse_registration(_get_employer_domain(each) or "") for each in (before, after))
    if old_site and new_site:
        return old_site.label != new_site.label
    shorter, longer = sorted((split_words(fold_accents(name)) for name in (old_name, new_name)), key=len)
    return longer[: len(shorter)] != shorter and "".join(longer) != "".join(shorter)


def is_former_address(state: EntityState, name: str, value: Value) -> bool:
    """Return True if `value` of the field `name` is a work address at a former employer."""
    if not state.former_domains or name != WORK_EMAIL.name:
        return False
    return is_at_former_employer(state, WORK_EMAIL.format_value(value))


def is_at_former_employer(state: EntityState, address: str) -> bool:
    return any(is_address_at_employer(address, domain, None) for domain in state.former_domains)


def has_former_employer(state: EntityState, candidate: Candidate) -> bool:
    """Return True if `candidate` names an employer that the person left for the stored one."""
    if not (state.former_domains and EMPLOYER in candidate.values and EMPLOYER in state.vendor_facts):
        return False
    name, domain = str(candidate.values[EMPLOYER]), candidate.clues.get("company_domain")
    return not is_same_company_name(name, str(state.facts[EMPLOYER].value)) and any(
        is_address_at_employer(f"@{former_domain}", domain, name) for former_domain in state.former_domains
    )


def get_max_result_age_s(state: EntityState, name: str, at: float) -> float:
    """Return the age that a job change allows a cached result for the field `name`, at the time `at`.

    A finder may return the former address for weeks. Until a new one is found, its result lasts as long as a
    first miss, or as long as it was fetched after the change, so the interval between paid lookups doubles.
    """
    elapsed_s = at - state.outdated_at.get(name, -math.inf)
    if name == WORK_EMAIL.name and name in state.outdated_at:
        return min(elapsed_s, max(MISS_LIFETIMES_S[0], elapsed_s / 2))
    return elapsed_s


def has_current_address(state: EntityState, inputs: Clues) -> bool:
    """Return True if the caller's `inputs` have a work address that is not at a former employer."""
    return WORK_EMAIL.is_supplied_by_inputs(inputs) and not is_at_former_employer(state, inputs["email"])


def merge_inputs(stored: Clues, new: Clues) -> Clues:
    """Return `stored | new`, without an employer's domain that belongs to the previous employer's name."""
    old_name, new_name = stored.get("company_name"), new.get("company_name")
    if old_name and new_name and old_name != new_name and not is_same_company_name(old_name, new_name):
        stored = {kind: value for kind, value in stored.items() if kind != "company_domain"}
    return stored | new


def replace_employer_inputs(inputs: Clues, current: Clues) -> Clues:
    """Return `inputs` with the employer's name and domain from `current`."""
    kept = {kind: value for kind, value in inputs.items() if kind not in _EMPLOYER_INPUTS}
    return kept | {kind: current[kind] for kind in _EMPLOYER_INPUTS if kind in current}


def update_employment(before: EntityState, after: EntityState) -> EntityState:
    """Return `after` without a former work address, and with the fields that need a new lookup marked."""
    outdated_at = dict(after.outdated_at)
    if is_job_change(before, after):
        after = _retire_former_address(before, after)
        # One second earlier, so that the result which showed the new employer still counts.
        changed_at = after.facts[EMPLOYER].fetched_at - 1
        outdated_at |= dict.fromkeys(after.facts.keys() & set(POSITION_FIELDS), changed_at)
        outdated_at[WORK_EMAIL.name] = changed_at
    elif _has_address_left_employer(before, after):
        changed_at = after.facts[WORK_EMAIL.name].fetched_at - _SAME_REFRESH_S
        outdated_at |= dict.fromkeys(after.facts.keys() & set(POSITION_FIELDS), changed_at)
    if not outdated_at:
        return after
    remaining = {name: at for name, at in outdated_at.items() if _is_outdated(after, name, at)}
    return replace(after, outdated_at=remaining)


def _is_outdated(state: EntityState, name: str, changed_at: float) -> bool:
    if name in state.corrections:
        return False
    fact = state.facts.get(name)
    return fact is None or (name != WORK_EMAIL.name and fact.fetched_at < changed_at)


def _retire_former_address(before: EntityState, after: EntityState) -> EntityState:
    addresses = [before.clues.get("email")]
    if EMPLOYER not in before.outdated_at:  # Otherwise the address has moved to the new employer already.
        addresses.append(_get_address(before))
    domains = {address.rpartition("@")[2] for address in addresses if address and is_work_email(address)}
    domains.update(after.former_domains, filter(None, [_get_employer_domain(before)]))
    former_domains = tuple(sorted(domain for domain in domains if not _is_at_employer(after, f"@{domain}")))
    after = replace(after, former_domains=former_domains)
    facts = {
        name: fact
        for name, fact in after.facts.items()
        if name in after.corrections or not is_former_address(after, name, fact.value)
    }
    return replace(after, facts=facts)


def _has_address_left_employer(before: EntityState, after: EntityState) -> bool:
    old, new = _get_address(before), _get_address(after)
    return bool(
        old and new and old != new and _is_at_employer(after, old) and not _is_at_employer(after, new)
    )


def _is_at_employer(state: EntityState, address: str) -> bool:
    employer = state.facts.get(EMPLOYER)
    return employer is not None and is_address_at_employer(
        address, _get_employer_domain(state), str(employer.value)
    )


def _get_address(state: EntityState) -> str | None:
    fact = state.facts.get(WORK_EMAIL.name)
    return WORK_EMAIL.format_value(fact.value) if fact else None


def _get_employer_domain(state: EntityState) -> str | None:
    """A run that did not request the employer updates the inputs but not the fact, so compare the names."""
    employer, name = state.facts.get(EMPLOYER), state.clues.get("company_name", "")
    is_same = employer and (employer.value == name or is_same_company_name(str(employer.value), name))
    return state.clues.get("company_domain") if is_same else None
