"""Decides whether a lookup result is about the requested entity."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from enrich.answers import Candidate, Clues
from enrich.rules.facts.entity_state import EntityState
from enrich.rules.identity.item_inputs import DOMAIN_PATH
from enrich.rules.identity.work_addresses import is_address_at_employer, is_address_of_name
from enrich.rules.links import is_subdomain, linkedin_conflict
from enrich.rules.normalization.company_names import is_same_company_name
from enrich.rules.normalization.person_names import is_name_variant, is_same_person_name, join_person_name
from enrich.subjects import COMPANY, Subject

Rule = Literal["domain", "email", "linkedin_url", "name", "related_domain", "echo"]
"""The evidence that matched the candidate to the item.

`related_domain` supplies values but links no identities.
"""

PARENT_NAME = "lender"
"""The stored input that names the parent company whose values a subdomain shows."""
RECORD_NAMES = "record_names"
"""The stored input that lists the names in a company's accepted results, one on each line."""


class AcceptanceDecision(NamedTuple):
    outcome: Literal["accepted", "no_match", "rejected", "ambiguous"]
    candidate: Candidate | None = None
    rule: Rule | None = None
    detail: str | None = None
    ambiguous_candidates: tuple[Candidate, ...] = ()
    """The candidates that make the outcome `ambiguous`."""


def evaluate_candidates(
    subject: Subject, known: Clues, candidates: Sequence[Candidate]
) -> AcceptanceDecision:
    """Accept the one candidate that passes the checks. The order of `candidates` has no effect."""
    if not candidates:
        return AcceptanceDecision("no_match")
    check = _check_company if subject is COMPANY else _check_person
    decisions = [_reject_with(each.flaw) if each.flaw else check(known, each) for each in candidates]
    passed = [decision for decision in decisions if decision.candidate]
    # A candidate with the same name and no country may be the right one, so it makes the result ambiguous.
    without_country = [
        AcceptanceDecision("accepted", each, "name")
        for each, decision in zip(candidates, decisions, strict=True)
        if decision.detail == "other_country" and not each.values.get("country")
    ]
    if without_country and len(best_matches := _filter_best_matches(known, passed + without_country)) > 1:
        passed = best_matches
    elif len(passed) > 1:
        passed = _filter_best_matches(known, passed)
    if len(passed) > 1:
        return AcceptanceDecision(
            "ambiguous", ambiguous_candidates=tuple(each.candidate for each in passed if each.candidate)
        )
    return (passed or decisions)[0]


def has_conflict(subject: Subject, one: Clues, other: Clues) -> bool:
    """Return True if two sets of inputs that share an identifier still cannot be the same entity."""
    if _has_linkedin_conflict(one, other):
        return True
    return (
        subject is not COMPANY
        and "full_name" in one
        and "full_name" in other
        and not is_name_variant(one["full_name"], other["full_name"])
    )


def can_show_stored_facts(subject: Subject, item_inputs: Clues, record: EntityState) -> bool:
    """Return True if a stored entity's facts may be shown for an item that resolves to it."""
    stored = record.clues
    if PARENT_NAME in stored:
        return _has_name(item_inputs, [stored[PARENT_NAME]]) and not has_conflict(
            subject, item_inputs, stored
        )
    if DOMAIN_PATH in item_inputs and record.facts and not _has_same("linkedin_url", item_inputs, stored):
        name = record.facts.get("name")
        if not _has_name(item_inputs, [*get_record_names(stored), str(name.value) if name else ""]):
            return False
    return not has_conflict(subject, item_inputs, stored)


def is_same_entity(subject: Subject, confirmed: Clues, lookup: Clues, candidate: Candidate) -> bool:
    """Return True if `candidate` shares an identifier or a name with what earlier results `confirmed`."""
    stated = (lookup if candidate.echoed else {}) | candidate.clues
    if any(_has_same(kind, confirmed, stated) for kind in subject.identifiers):
        return True
    if subject is COMPANY:
        return any(_has_matching_name({"name": name}, candidate) for name in get_record_names(confirmed))
    names = (*candidate.names, get_full_name(stated))
    confirmed_names = (confirmed.get("full_name", ""), _join_name_parts(confirmed))
    return any(is_same_person_name(one, other) for one in confirmed_names for other in names)


def get_record_names(stored: Clues) -> list[str]:
    return stored.get(RECORD_NAMES, "").splitlines()


def has_mixed_identities(subject: Subject, item_inputs: Clues, candidates: Sequence[Candidate]) -> bool:
    """Return True if an identifier in `item_inputs` belongs to another person than the item's other inputs.

    A later source would match the other inputs, and one person's facts would be stored on the other.
    """
    return subject is not COMPANY and any(
        any(_has_shared_input(kind, item_inputs, each) for kind in subject.identifiers)
        and has_conflict(subject, item_inputs, each.clues)
        for each in candidates
    )


def find_shared_identifiers(subject: Subject, chosen: Candidate, candidates: Sequence[Candidate]) -> set[str]:
    """Return the identifiers of `chosen` that another entity in `candidates` also has, such as its parent."""
    conflicting_candidates = [each for each in candidates if has_conflict(subject, chosen.clues, each.clues)]
    return {
        kind
        for kind in subject.identifiers
        if any(_has_shared_input(kind, chosen.clues, it) for it in conflicting_candidates)
    }


def _reject_with(detail: str) -> AcceptanceDecision:
    return AcceptanceDecision("rejected", detail=detail)


def _has_linkedin_conflict(one: Clues, other: Clues) -> bool:
    page, other_page = one.get("linkedin_url"), other.get("linkedin_url")
    return bool(page and other_page and page != other_page and linkedin_conflict(page, other_page))


def _has_same(kind: str, one: Clues, other: Clues) -> bool:
    return kind in one and one[kind] == other.get(kind)


def _has_shared_input(kind: str, known: Clues, candidate: Candidate) -> bool:
    return _has_same(kind, known, candidate.clues)


def _has_name(known: Clues, names: Sequence[str]) -> bool:
    return "name" in known and any(is_same_company_name(known["name"], name) for name in names)


def _has_matching_name(known: Clues, candidate: Candidate) -> bool:
    return _has_name(known, candidate.names)


def _join_name_parts(inputs: Clues) -> str:
    first, last = inputs.get("first_name"), inputs.get("last_name")
    return join_person_name(first, last) if first and last else ""


def get_full_name(inputs: Clues) -> str:
    return inputs.get("full_name") or _join_name_parts(inputs)


def _check_company(known: Clues, candidate: Candidate) -> AcceptanceDecision:
    # The URL may be a customer's page on a link service, so its host alone proves nothing.
    needs_name = (
        DOMAIN_PATH in known and candidate.values and not _has_shared_input("linkedin_url", known, candidate)
    )
    if needs_name and not _has_matching_name(known, candidate):
        return _reject_with("name_must_agree")
    if candidate.echoed:
        return AcceptanceDecision("accepted", candidate, "echo")
    if _has_linkedin_conflict(known, candidate.clues):
        return _reject_with("other_linkedin_page")
    if "domain" in known and "domain" in candidate.clues:
        return _check_domain(known, candidate)
    if _has_shared_input("linkedin_url", known, candidate):
        return AcceptanceDecision("accepted", candidate, "linkedin_url")
    if "domain" in known or "linkedin_url" in known:
        return _reject_with("no_shared_identifier")
    if not _has_matching_name(known, candidate):
        return _reject_with("other_name")
    if "country" in known and known["country"] != candidate.values.get("country"):
        return _reject_with("other_country")
    return AcceptanceDecision("accepted", candidate, "name")


def _check_domain(known: Clues, candidate: Candidate) -> AcceptanceDecision:
    requested_domain, candidate_domain = known["domain"], candidate.clues["domain"]
    if requested_domain == candidate_domain:
        return AcceptanceDecision("accepted", candidate, "domain")
    if is_subdomain(requested_domain, candidate_domain):
        agrees = _has_matching_name(known, candidate)
    elif is_subdomain(candidate_domain, requested_domain):
        agrees = "name" not in known or _has_matching_name(known, candidate)
    else:
        return _reject_with("other_domain")
    return (
        AcceptanceDecision("accepted", candidate, "related_domain")
        if agrees
        else _reject_with("name_must_agree")
    )


def _check_person(known: Clues, candidate: Candidate) -> AcceptanceDecision:
    if _has_linkedin_conflict(known, candidate.clues):
        return _reject_with("other_linkedin_page")
    name = known.get("full_name")
    shares_identifier = _has_shared_input("email", known, candidate) or _has_shared_input(
        "linkedin_url", known, candidate
    )
    is_same_name = is_name_variant if shares_identifier else is_same_person_name
    if name and candidate.names and not any(is_same_name(name, each) for each in candidate.names):
        return _reject_with("other_name")
    if _has_shared_input("email", known, candidate):
        return AcceptanceDecision("accepted", candidate, "email")
    # A work email is an additional address of the person, so it does not conflict with the given one.
    if "email" in known and "email" in candidate.clues and "work_email" not in candidate.values:
        return _reject_with("other_email")
    if _has_shared_input("linkedin_url", known, candidate):
        return AcceptanceDecision("accepted", candidate, "linkedin_url")
    return _check_address(known, candidate) if candidate.echoed else _reject_with("no_shared_identifier")


def _check_address(known: Clues, candidate: Candidate) -> AcceptanceDecision:
    """Check a result that shares no identifier by its work address, against the name and the employer."""
    email, name = candidate.values.get("work_email"), get_full_name(known)
    if isinstance(email, dict) and "is_hypothetical" in email:
        return AcceptanceDecision("accepted", candidate, "echo")
    stated_domain = email.get("employer_domain") if isinstance(email, dict) else None
    domain, employer = stated_domain or known.get("company_domain"), known.get("company_name")
    matches = []
    if isinstance(email, dict) and name:
        matches.append(bool(candidate.names) or is_address_of_name(email["address"], name))
    if isinstance(email, dict) and (domain or employer):
        matches.append(is_address_at_employer(email["address"], domain, employer))
    if matches == [False, False]:
        return _reject_with("unrelated_address")
    # A partial match may be a colleague or a namesake, so it supplies no identifier.
    return AcceptanceDecision("accepted", candidate if all(matches) else replace(candidate, clues={}), "echo")


def _filter_best_matches(known: Clues, passed: list[AcceptanceDecision]) -> list[AcceptanceDecision]:
    """Drop the candidates that other evidence outranks, and count a repeated record once."""
    passed = [each for each in passed if each.rule != "related_domain"] or passed
    for prefer in (
        _has_matching_name,
        lambda known, candidate: _has_shared_input("linkedin_url", known, candidate),
    ):
        passed = [each for each in passed if each.candidate and prefer(known, each.candidate)] or passed
    most_complete = max(passed, key=lambda each: _get_completeness(each.candidate))
    return (
        [most_complete]
        if all(_is_same_record(most_complete.candidate, each.candidate) for each in passed)
        else passed
    )


def _get_completeness(candidate: Candidate | None) -> tuple[int, str]:
    values = candidate.values if candidate else {}
    return len(values), repr(sorted(values.items()))


def _is_same_record(one: Candidate | None, other: Candidate | None) -> bool:
    if one is None or other is None or one is other:
        return one is other
    if one.vendor_id and one.vendor_id == other.vendor_id:
        return True
    return (
        _has_shared_input("domain", one.clues, other)
        and not _has_linkedin_conflict(one.clues, other.clues)
        and any(_has_matching_name({"name": name}, other) for name in one.names[:1])
    )


def is_miss(subject: Subject, lookup: Clues, candidates: Sequence[Candidate]) -> bool:
    """Return True if no candidate is about the requested entity, as when a search returns its nearest
    results.
    """
    if lookup.keys().isdisjoint(("name", *subject.identifiers)):
        return not candidates
    requested_domain = lookup.get("domain", "")
    if any(
        is_subdomain(requested_domain, each.clues["domain"]) for each in candidates if "domain" in each.clues
    ):
        # An item whose name matches can use the parent's values, so they expire as a hit does.
        return False
    return evaluate_candidates(subject, lookup, candidates).outcome in ("no_match", "rejected")
