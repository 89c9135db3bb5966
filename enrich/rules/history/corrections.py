"""Corrections: values that a user states, and that no vendor's value replaces."""

from dataclasses import replace

from enrich.answers import Clues, Value
from enrich.errors import EnrichError
from enrich.rules.emails.verdicts import EMAIL_CHECK, EmailVerdict, get_address
from enrich.rules.facts.entity_state import Correction, EntityState, Fact
from enrich.rules.fields import WORK_EMAIL, Field
from enrich.rules.history.job_changes import (
    EMPLOYER,
    apply_employer_edit,
    filter_employer_inputs,
    is_former_address,
    is_vendors_employer,
    replace_employer_inputs,
)
from enrich.rules.normalization.emails import is_work_email
from enrich.subjects import Subject

CORRECTED_STATUS = "CORRECTED"
"""The status of a work address that no vendor supplied."""

IDENTIFIER_KINDS = {"domain": "domain", "linkedin_url": "linkedin_url", WORK_EMAIL.name: "email"}
"""By field, the kind of identifier that its value is."""


def get_identifier(value: Value | None) -> str | None:
    """Return the identifier in the value of a field of `IDENTIFIER_KINDS`."""
    return value if isinstance(value, str) else get_address(value)


def get_refuted_identifiers(state: EntityState) -> Clues:
    """Return the vendors' identifiers that corrections have replaced with another value."""
    return {
        IDENTIFIER_KINDS[name]: identifier
        for name, it in state.corrections.items()
        if name in IDENTIFIER_KINDS
        and it.replaced
        and (identifier := get_identifier(it.replaced.value)) not in (None, get_identifier(it.value))
    }


def filter_corrected_inputs(state: EntityState, inputs: Clues) -> Clues:
    """Return a vendor's `inputs` without those that a correction contradicts."""
    if not state.corrections:
        return inputs
    corrected = {
        kind: get_identifier(state.corrections[name].value)
        for name, kind in IDENTIFIER_KINDS.items()
        if name in state.corrections
    }
    return filter_employer_inputs(
        state, {kind: value for kind, value in inputs.items() if corrected.get(kind, value) == value}
    )


def is_merge_refuted(kind: str, survivor: EntityState, absorbed: EntityState) -> bool:
    """Return False for a corrected address if both states have one LinkedIn page, and so are one person."""
    page = absorbed.clues.get("linkedin_url")
    return not (kind == "email" and page and page == survivor.clues.get("linkedin_url"))


def normalize_correction(field: Field, value: object) -> Value | None:
    """Return `value` in the field's public form. Text is accepted for every type, as a spreadsheet has it."""
    if field.name == EMAIL_CHECK:
        raise EnrichError(
            "invalid_request", f"field: {EMAIL_CHECK} describes a row's address, not an entity."
        )
    if value is None:
        return None
    if field.is_image:
        raise EnrichError(
            "invalid_request", f"value: {field.name} is a rehosted image, so it takes only null."
        )
    if field is WORK_EMAIL:
        address = value.get("address") if isinstance(value, dict) else value
        if not (isinstance(address, str) and is_work_email(address)):
            raise EnrichError(
                "invalid_request", "value: expected one person's address at an employer's domain."
            )
        value = EmailVerdict().build_value(address, status=CORRECTED_STATUS)
    elif field.value_type is list and isinstance(value, str):
        value = value.split(";")
    normalized = field.normalize(value)
    if normalized is None:
        detail = f"value: not a valid {field.name}. To say that the field has no right value, send null."
        raise EnrichError("invalid_request", detail)
    return normalized


def add_correction(subject: Subject, state: EntityState, name: str, correction: Correction) -> EntityState:
    """A corrected identifier is removed from the inputs, so that no source is asked by the wrong one."""
    previous = state.corrections.get(name)
    if name == EMPLOYER and previous and is_vendors_employer(previous, correction.value):
        state, previous = remove_correction(subject, state, name), None  # Unblocks that employer's domains.
    replaced = previous.replaced if previous else state.facts.get(name) or correction.replaced
    facts = {each: fact for each, fact in state.facts.items() if each != name}
    if correction.value is not None:
        facts[name] = Fact(correction.value, correction.source, correction.corrected_at)
    corrected = replace(
        state,
        facts=facts,
        clues={
            kind: it for kind, it in state.clues.items() if kind != name or name not in subject.identifiers
        },
        corrections=state.corrections | {name: replace(correction, replaced=replaced)},
        outdated_at={each: at for each, at in state.outdated_at.items() if each != name},
    )
    if name == EMPLOYER:
        # In a merge, `state` lacks the employer that the correction replaced.
        before = replace(state, facts={name: replaced} | state.facts) if replaced and not previous else state
        return _retire_employer(before, corrected)
    refuted = get_refuted_identifiers(corrected).items()
    return replace(corrected, clues=dict(it for it in corrected.clues.items() if it not in refuted))


def _retire_employer(before: EntityState, corrected: EntityState) -> EntityState:
    """Apply a corrected employer as a job change, and record what `remove_correction` must undo."""
    after, correction = apply_employer_edit(before, corrected), corrected.corrections[EMPLOYER]
    retired_domains = set(after.former_domains).difference(before.former_domains)
    retired_domains.update(before.corrections.get(EMPLOYER, correction).retired_domains)
    correction = replace(correction, retired_domains=tuple(sorted(retired_domains)))
    if WORK_EMAIL.name in before.facts and WORK_EMAIL.name not in after.facts:
        after = replace(after, outdated_at=after.outdated_at | {WORK_EMAIL.name: correction.corrected_at})
    return replace(after, corrections=after.corrections | {EMPLOYER: correction})


def remove_correction(subject: Subject, state: EntityState, name: str) -> EntityState:
    """Restore the vendor's value with its own date, so that it is refreshed once it is stale."""
    corrections, facts, inputs = dict(state.corrections), dict(state.facts), dict(state.clues)
    replaced = corrections.pop(name).replaced
    facts.pop(name, None)
    if replaced and not is_former_address(state, name, replaced.value):
        facts[name] = replaced
        if name in subject.identifiers:
            inputs[name] = str(replaced.value)
    restored = replace(state, facts=facts, clues=inputs, corrections=corrections)
    if name != EMPLOYER:
        return restored
    retired_domains = state.corrections[name].retired_domains
    if replaced:
        restored = apply_employer_edit(state, restored)
    elif inputs.get("company_name") == state.corrections[name].value:
        restored = replace(restored, clues=replace_employer_inputs(inputs, {}))
    return replace(
        restored,
        former_domains=tuple(it for it in state.former_domains if it not in retired_domains),
        outdated_at={
            it: at for it, at in state.outdated_at.items() if it != WORK_EMAIL.name or not retired_domains
        },
    )
