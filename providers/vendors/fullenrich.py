"""FullEnrich's API v2: work emails for a batch of contacts, delivered by webhook or by polling."""

import hmac
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal

from enrich.answers import Candidate, Clues, Input
from enrich.rules.links import company_domain, person_linkedin
from enrich.rules.normalization.emails import is_invalid, is_usable, is_work_email, normalize_person_email
from enrich.rules.normalization.person_names import is_placeholder_person
from enrich.rules.values import display_name
from providers.base import Balance, Job, JobEndpoint, JobStatus, Reply, Vendor
from providers.failures import (
    MALFORMED,
    failed_check,
    failed_poll,
    failure_of,
    submit_failure_of,
    throttled,
)
from providers.http import Response, api_key, json_object, send
from providers.reading import (
    MAX_BALANCE,
    amount,
    as_id,
    as_list,
    as_text,
    dig,
    has_billed_misses,
    has_keys,
    is_renamed,
    parse_reported_cost,
    present,
    share_cost,
)
from providers.vendor_client import VendorClient

FULLENRICH = Vendor(
    "fullenrich",
    "https://app.fullenrich.com/api/v2",
    rate_limit="60/minute",
    price_usd="0.058",
    poll_interval_s=30,
    callback_poll_interval_s=300,
)

_BULK = "/contact/enrich/bulk"
_WITHOUT_RESULT = {
    "FINISHED": Reply(),
    "CREDITS_INSUFFICIENT": Reply(failure="out_of_credits", detail="credits_insufficient"),
    "CANCELED": Reply(failure="unavailable", detail="batch_canceled"),
}
"""The statuses that end a batch, and what each means for a contact that has no address."""
_ROW_KEYS = ("input", "custom", "profile")
_WORK_EMAIL_KEYS = ("most_probable_work_email", "work_emails")
_CONTACT_INFO_KEYS = (
    *_WORK_EMAIL_KEYS,
    "most_probable_personal_email",
    "personal_emails",
    "most_probable_phone",
    "phones",
)


class WorkEmail(JobEndpoint):
    vendor = FULLENRICH
    name = "fullenrich/work-email/1"
    inputs = (
        Input(("linkedin_url",)),
        Input(("first_name", "last_name", "company_domain")),
        Input(("first_name", "last_name", "company_name")),
    )
    bills_misses = False
    batch_size = 100
    backfill_window = 100
    patience_s = 6 * 3600
    calls_back = True
    polls_count_towards_limit = True

    async def submit(self, http: VendorClient, job: Job, callback_url: str | None) -> str | Reply:
        batch = {
            "name": job.token,
            **present(webhook_url=callback_url),
            "data": [_build_contact(lookup, job.token, index) for index, lookup in enumerate(job.questions)],
        }
        # Without silentFail, one contact that the vendor refuses fails all the others.
        params = {"silentFail": "true"}
        response = await send(http, self.settings, _BULK, headers=self._headers, params=params, body=batch)
        if isinstance(response, Reply):
            return response
        if 200 <= response.status < 300 and (batch_id := as_id(dig(response.body, "enrichment_id"))):
            return batch_id
        if dig(response.body, "code") == "error.enrichment.webhook_url":
            return Reply(failure="unavailable", detail="webhook_url_refused")
        return _parse_throttle(response) or submit_failure_of(response)

    async def poll(self, http: VendorClient, job: Job) -> JobStatus:
        response = await send(http, self.settings, f"{_BULK}/{job.vendor_job_id}", headers=self._headers)
        if isinstance(response, Reply):
            return failed_poll(job, response)
        if response.status == 200 and response.body and not has_keys(response.body, "id", "status"):
            return JobStatus(job.vendor_job_id, error=MALFORMED.detail)
        # A 402 holds the paid part of the result. A 400 means that the batch is still running.
        if response.status in (200, 402) and response.body and response.body.get("id") == job.vendor_job_id:
            return JobStatus(job.vendor_job_id, self._parse_replies(response.body, len(job.questions)))
        # A 404 without a JSON body comes from a gateway, and says nothing about the batch.
        if response.status == 404 and response.body is not None:
            return JobStatus(job.vendor_job_id, error="job_not_found")
        return failed_poll(job, _parse_throttle(response) or response)

    def read_callback(self, job: Job, body: bytes, headers: Mapping[str, str]) -> JobStatus | None:
        if not self._is_signed(body, headers.get("x-signature-sha1", "")):
            return None
        result = json_object(body) or {}
        batch_id = as_id(result.get("id"))
        # One key signs every batch, so a signature alone would let another job's result be replayed here.
        if result.get("name") != job.token or not batch_id or job.vendor_job_id not in (None, batch_id):
            return None
        return JobStatus(batch_id, self._parse_replies(result, len(job.questions)))

    async def balance(self, http: VendorClient) -> Balance:
        response = await send(http, self.settings, "/account/credits", headers=self._headers)
        if isinstance(response, Reply):
            return failed_check(response)
        if response.status != 200 or not response.body:
            return failed_check(failure_of(response))
        return Balance(credits=amount(response.body.get("balance"), MAX_BALANCE))

    def _is_signed(self, body: bytes, signature: str) -> bool:
        key = api_key(self.settings)
        expected = hmac.digest(key.encode(), body, "sha1").hex()
        return bool(key) and signature.isascii() and hmac.compare_digest(expected, signature)

    def _parse_replies(self, result: Mapping[str, object], count: int) -> list[Reply] | None:
        without_result = _WITHOUT_RESULT.get(as_text(result.get("status")))
        if without_result is None:
            return None
        rows = defaultdict(list)
        for row in as_list(result.get("data")):
            rows[as_text(dig(row, "custom", "ref"))].append(row)
        refs = [_format_ref(index) for index in range(count)]
        found = {ref: reply for ref in refs if (reply := _read_rows(rows.get(ref, ())))}
        credits = parse_reported_cost(dig(result, "cost", "credits"))
        billable_count = sum(reply != Reply() for reply in found.values())
        # A row with an unknown ref could belong to any contact, and a miss is never billed.
        has_lost_rows = (
            not rows.keys() <= set(refs)
            or not isinstance(result.get("data"), list | None)
            or ("data" not in result and not without_result.failure)
            or has_billed_misses(credits, billable_count, count)
        )
        replies = [found.get(ref, MALFORMED if has_lost_rows else without_result) for ref in refs]
        charged = [bool(reply.candidates) or reply is MALFORMED for reply in replies]
        return share_cost(
            replies, self.cost_of(Decimal(sum(charged)) if credits is None else credits), charged
        )

    @property
    def _headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {api_key(self.settings)}"}


def _format_ref(index: int) -> str:
    return f"c{index}"


def _build_contact(lookup: Clues, token: str, index: int) -> dict[str, object]:
    return {
        **{
            "domain" if input_name == "company_domain" else input_name: value
            for input_name, value in lookup.items()
        },
        "enrich_fields": ["contact.work_emails"],
        "custom": {"job": token, "ref": _format_ref(index)},
    }


def _read_rows(rows: Sequence[object]) -> Reply | None:
    """The reply for one contact. None if its rows have no address, valid or not."""
    found = [(entry, row) for row in rows for entry in _list_addresses(dig(row, "contact_info"))]
    for entry, row in found:
        if not has_keys(entry, "status"):
            return MALFORMED
        if not is_invalid(dig(entry, "status")):
            return Reply((_parse_candidate(entry, dig(row, "profile")),))
    if found:
        return Reply()
    return None if all(map(_is_documented_miss, rows)) else MALFORMED


def _is_documented_miss(row: object) -> bool:
    """`contact_info` and its work addresses are absent, null or empty, and not under another key."""
    contact_info = dig(row, "contact_info")
    if not contact_info:
        return not is_renamed(row, "contact_info", _ROW_KEYS)
    if not isinstance(contact_info, dict):
        return False
    best = contact_info.get("most_probable_work_email")
    entries = [best, *as_list(contact_info.get("work_emails"))]
    return (
        isinstance(contact_info.get("work_emails"), list | None)
        and all(not entry or (has_keys(entry, "email") and not dig(entry, "email")) for entry in entries)
        and not any(is_renamed(contact_info, key, _CONTACT_INFO_KEYS) for key in _WORK_EMAIL_KEYS)
    )


def _list_addresses(contact_info: object) -> list[object]:
    """The vendor's own choice, then its other work addresses with the usable ones first."""
    others = sorted(as_list(dig(contact_info, "work_emails")), key=lambda e: not is_usable(dig(e, "status")))
    entries = (dig(contact_info, "most_probable_work_email"), *others)
    return [entry for entry in entries if as_text(dig(entry, "email"))]


def _parse_candidate(entry: object, profile: object) -> Candidate:
    """The profile, which comes with a lookup by LinkedIn page, shows whose address this is."""
    address = normalize_person_email(dig(entry, "email"))
    if not address:
        return Candidate(echoed=True, flaw="not_a_personal_mailbox")
    if not is_work_email(address):
        return Candidate(echoed=True, flaw="free_mail")
    status = as_id(dig(entry, "status")) or "UNKNOWN"
    name = display_name(dig(profile, "full_name"))
    page = person_linkedin(dig(profile, "social_profiles", "professional_network", "url"))
    employer_domain = company_domain(dig(profile, "employment", "current", "company", "domain"))
    return Candidate(
        values={"work_email": present(address=address, status=status, employer_domain=employer_domain)},
        clues=present(email=address if is_usable(status) else None, linkedin_url=page),
        names=(name,) if name and not is_placeholder_person(name) else (),
        echoed=True,
    )


def _parse_throttle(response: Response) -> Reply | None:
    """The vendor's counter starts again at each calendar minute."""
    return throttled(response, default_wait_s=61 - time.time() % 60) if response.status == 429 else None
