"""Hunter's API v2: the email finder and the email verifier."""

from collections.abc import Sequence
from decimal import Decimal

from enrich.answers import Candidate, Clues
from enrich.rules import links, values
from enrich.rules.emails.verdicts import Deliverability
from providers.base import Reply
from providers.email_results import FINDER_INPUTS, VERIFIER_INPUTS, build_check_result, build_work_email
from providers.failures import MALFORMED
from providers.http import Response, send
from providers.reading import as_id, as_list, as_text, dig, has_keys, present
from providers.vendor_client import VendorClient
from providers.vendors.hunter import HunterEndpoint, read_failure

_PARAMETER_NAMES = {"company_domain": "domain", "company_name": "company"}
_VERDICTS: dict[str, tuple[Deliverability, str | None]] = {
    "valid": ("deliverable", None),
    "invalid": ("undeliverable", None),
    "accept_all": ("risky", "catch_all"),
    "disposable": ("risky", "disposable"),
    "webmail": ("unknown", None),
    "unknown": ("unknown", None),
}
_BILLED_STATUSES = ("valid", "invalid", "accept_all")
_REPLIES_BY_VERIFIER_STATUS = {
    202: Reply(failure="unknown", detail="still_checking", this_question_only=True),
    222: Reply(),
}
"""Neither has a verdict. A check that is still running may be billed, and repeating it is free."""


class EmailFinder(HunterEndpoint):
    name = "hunter/email-finder/1"
    inputs = FINDER_INPUTS

    async def ask(self, http: VendorClient, questions: Sequence[Clues]) -> list[Reply]:
        (lookup,) = questions
        if page := lookup.get("linkedin_url"):
            params = {"linkedin_handle": links.linkedin_slug(page)}
        else:
            params = {_PARAMETER_NAMES.get(key, key): text for key, text in lookup.items()}
        response = await send(http, self.settings, "/email-finder", headers=self._headers, params=params)
        if isinstance(response, Reply):
            return [response]
        if response.status == 404 and as_list(dig(response.body, "errors")):
            return [Reply()]
        if response.status != 200:
            return [_read_failure(response)]
        record = dig(response.body, "data")
        if not has_keys(record, "email", "accept_all"):
            reply = MALFORMED
        else:
            reply = (
                Reply((_build_candidate(lookup, record),), self.price) if dig(record, "email") else Reply()
            )
        return [self._apply_reported_cost(reply, response)]


class Verifier(HunterEndpoint):
    name = "hunter/email-verifier/1"
    inputs = VERIFIER_INPUTS
    units = Decimal("0.5")

    async def ask(self, http: VendorClient, questions: Sequence[Clues]) -> list[Reply]:
        (lookup,) = questions
        response = await send(http, self.settings, "/email-verifier", headers=self._headers, params=lookup)
        if isinstance(response, Reply):
            return [response]
        if response.status != 200:
            return [_REPLIES_BY_VERIFIER_STATUS.get(response.status) or _read_failure(response)]
        record = dig(response.body, "data")
        status, reply = as_text(dig(record, "status")), MALFORMED
        if status in _VERDICTS and has_keys(record, "email"):
            is_catch_all = status == "valid" and dig(record, "accept_all") is True
            verdict = _VERDICTS["accept_all" if is_catch_all else status]
            candidates = build_check_result(lookup, dig(record, "email"), *verdict)
            reply = Reply(candidates, self.price if status in _BILLED_STATUSES else 0)
        return [self._apply_reported_cost(reply, response)]


def _build_candidate(lookup: Clues, record: object) -> Candidate:
    status = as_id(dig(record, "verification", "status")) or "unknown"
    value = build_work_email(
        dig(record, "email"),
        status,
        is_catch_all=dig(record, "accept_all") is True or status == "accept_all",
        is_guess=dig(record, "source_type") != "found",
    )
    if value is None:
        return Candidate(echoed=True, flaw="not_a_work_address")
    # In a lookup by name, the reply's name can be a copy of the request's, so it is no evidence.
    first, last = (values.display_name(dig(record, key)) for key in ("first_name", "last_name"))
    names = (f"{first} {last}",) if first and last and "linkedin_url" in lookup else ()
    inputs = present(linkedin_url=links.person_linkedin(dig(record, "linkedin_url")))
    return Candidate({"work_email": value}, inputs, names, echoed=True)


def _read_failure(response: Response) -> Reply:
    return Reply(failure="opted_out", detail="http_451") if response.status == 451 else read_failure(response)
