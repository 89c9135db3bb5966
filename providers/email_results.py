"""Building the results of finders and verifiers."""

from enrich.answers import Candidate, Clues, Input
from enrich.rules.emails.verdicts import EMAIL_CHECK, Deliverability, EmailValue
from enrich.rules.normalization.emails import is_work_email, normalize_person_email
from providers.reading import present

FINDER_INPUTS = (
    Input(("linkedin_url",)),
    Input(("first_name", "last_name", "company_domain")),
    Input(("first_name", "last_name", "company_name")),
)
VERIFIER_INPUTS = (Input(("email",)),)


def build_work_email(
    address: object,
    status: str,
    deliverability: Deliverability = "unknown",
    *,
    is_catch_all: bool = False,
    is_guess: bool = False,
    employer_domain: str | None = None,
) -> EmailValue | None:
    """Return a finder's `work_email` value, or None if `address` is not one person's mailbox at a company.

    `employer_domain` is the current employer in the vendor's own record of the person.
    """
    normalized = normalize_person_email(address)
    if not (normalized and is_work_email(normalized)):
        return None
    details: EmailValue = present(
        is_catch_all=is_catch_all or None, is_guess=is_guess or None, employer_domain=employer_domain
    )
    return {"address": normalized, "status": status, "deliverability": deliverability, **details}


def build_check_result(
    lookup: Clues, checked_address: object, deliverability: Deliverability, risk: str | None = None
) -> tuple[Candidate, ...]:
    """Return a verifier's candidates. `checked_address` is the address that the vendor's reply names."""
    if normalize_person_email(checked_address) != lookup["email"]:
        return (Candidate(echoed=True, flaw="other_email"),)
    if deliverability == "unknown":
        return ()
    value = {"address": lookup["email"], "deliverability": deliverability, **present(risk=risk)}
    return (Candidate({EMAIL_CHECK: value}, echoed=True),)
