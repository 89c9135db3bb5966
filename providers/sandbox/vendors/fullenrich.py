"""FullEnrich's bulk enrichment API, v2: a batch is submitted, processed, then reported."""

import asyncio
import heapq
import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import UUID, uuid4

from aiohttp import web
from pydantic import BaseModel, ValidationError

from providers.sandbox.dataset.entities import Person
from providers.sandbox.gateway import (
    FakeCall,
    FakeEndpoint,
    FakeResponse,
    FakeVendor,
    LoggedLookup,
    Refusal,
    build_json_response,
    get_bearer_token,
)
from providers.sandbox.options import CallbackMode
from providers.sandbox.vendors.fullenrich_contacts import Contact
from providers.sandbox.vendors.fullenrich_webhooks import deliver_webhook

_MAX_CONTACTS = 100
_CONTACTS_AT_ONCE = 100
_MIXED: tuple[CallbackMode, ...] = ("normal", "early", "twice", "never", "stale_after")
_ERRORS: dict[Refusal, tuple[int, str, str]] = {
    "bad_key": (401, "error.api.key", "Unknown api key"),
    "throttled": (429, "error.rate.limit", "Too many requests. Try again in 1m"),
    "error_500": (500, "error.internal", "Internal server error"),
    "error_503": (503, "error.unavailable", "Service unavailable"),
}


class _Events(BaseModel):
    contact_finished: str | None = None


class _Submission(BaseModel):
    name: str | None = None
    webhook_url: str | None = None
    webhook_events: _Events | None = None
    data: list[Contact] | None = None

    @property
    def contact_url(self) -> str | None:
        return self.webhook_events.contact_finished if self.webhook_events else None

    def get_error_code(self, *, silent: bool) -> str | None:
        if not (self.name or "").strip():
            return "error.enrichment.name.empty"
        if any(
            url and not url.startswith(("http://", "https://"))
            for url in (self.webhook_url, self.contact_url)
        ):
            return "error.enrichment.webhook_url"
        if not self.data:
            return "error.enrichment.data.empty"
        if len(self.data) > _MAX_CONTACTS:
            return "error.enrichment.data.exceeded"
        errors = (
            contact.get_options_error() or (None if silent else contact.get_identity_error())
            for contact in self.data
        )
        return next(filter(None, errors), None)


class _Step(NamedTuple):
    due: float
    contact: Contact
    question: LoggedLookup
    about: Person | None
    replayed: Person | None
    """For a free repeat: the person as they were when this contact was first charged."""


@dataclass
class _Batch:
    submission: _Submission
    id: str = field(default_factory=lambda: str(uuid4()))
    status: str = "IN_PROGRESS"
    records: list[dict[str, Any]] = field(default_factory=list)
    credits: int = 0
    polls: int = 0
    reported: asyncio.Event = field(default_factory=asyncio.Event)

    def build_result(self) -> dict[str, Any]:
        # FullEnrich guarantees no order, so the fake does not use the request's order.
        body = {"id": self.id, "name": self.submission.name, "status": self.status}
        return {**body, "data": self.records[::-1], "cost": {"credits": self.credits}}

    def build_progress(self, records: list[dict[str, Any]]) -> dict[str, Any]:
        return {**self.build_result(), "status": "IN_PROGRESS", "data": records, "cost": {"credits": 0}}


class _Workspace:
    def __init__(self) -> None:
        self.batches: dict[str, _Batch] = {}
        self.history: dict[str, Person] = {}
        self._free_at = [0.0] * _CONTACTS_AT_ONCE

    def schedule_contacts(self, call: FakeCall, contacts: list[Contact], job_s: float) -> list[_Step]:
        """Queue each contact behind those of earlier batches. A completed one is replayed at once."""
        now, seen, steps = time.monotonic(), set(), []
        for contact in contacts:
            about = contact.find_person(call.account.view)
            lookup = call.log_lookup(contact.lookup_text, about)
            is_free = call.vendor_account.behaviour.repeats_free and lookup.text not in seen
            replayed = self.history.get(lookup.text) if is_free else None
            seen.add(lookup.text)
            due = now
            if replayed is None:
                due = max(now, self._free_at[0]) + job_s
                heapq.heapreplace(self._free_at, due)
            steps.append(_Step(due, contact, lookup, about, replayed))
        return steps


async def _handle_submit(call: FakeCall) -> FakeResponse:
    call.take_slots()
    try:
        submission = _Submission.model_validate_json(call.body)
    except ValidationError as error:
        problem = error.errors()[0]
        return _build_error(
            400, "error.request.invalid", f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
        )
    if call.fault == "invalid_contact" and submission.data:
        submission.data[0].domain = "not a domain"
    if code := submission.get_error_code(silent=call.request.query.get("silentFail") == "true"):
        return _build_error(400, code, "The request is not valid")
    contacts = [contact for contact in submission.data or () if not contact.get_identity_error()]
    workspace, behaviour, batch = (
        call.get_vendor_state(_Workspace),
        call.vendor_account.behaviour,
        _Batch(submission),
    )
    workspace.batches[batch.id] = batch
    mode = (
        call.vendor_account.random.choice(_MIXED) if behaviour.callbacks == "mixed" else behaviour.callbacks
    )
    early = mode == "early" and bool(submission.webhook_url)
    steps = workspace.schedule_contacts(call, contacts, 0 if early else behaviour.job_s)
    if call.fault == "missing_contacts":
        steps = steps[1::2]
    work = call.account.spawn_task(_process_batch(call, batch, steps, mode))
    if early:
        work.add_done_callback(lambda _: batch.reported.set())
        await batch.reported.wait()
    return build_json_response({"enrichment_id": batch.id})


async def _process_batch(call: FakeCall, batch: _Batch, steps: list[_Step], mode: CallbackMode) -> None:
    batch.status = await _enrich_contacts(call, batch, steps)
    url, key = batch.submission.webhook_url, get_bearer_token(call.request) or ""
    if not url or mode == "never":
        return
    await deliver_webhook(call.vendor_account, key, url, batch.build_result(), batch.reported)
    if mode == "twice":
        await deliver_webhook(call.vendor_account, key, url, batch.build_result())
    elif mode == "stale_after":
        await deliver_webhook(call.vendor_account, key, url, batch.build_progress(batch.records[:1]))


async def _enrich_contacts(call: FakeCall, batch: _Batch, steps: list[_Step]) -> str:
    """Process the contacts, and return the batch's final status."""
    barrier = call.vendor_account.barriers["jobs"]
    await barrier.wait_until_open()
    for step in sorted(steps, key=lambda step: step.due):
        if (wait_s := step.due - time.monotonic()) > 0:
            await asyncio.sleep(wait_s)
        await barrier.wait_until_open()
        if call.fault == "job_fails":
            return "CANCELED"
        if step.replayed is None and not call.can_pay(call.vendor_account.get_price(1)):
            return "CREDITS_INSUFFICIENT"
        person = step.replayed or _search_contact(call, batch, step)
        batch.records.append(step.contact.build_record(person, len(batch.records)))
        if url := batch.submission.contact_url:
            event = batch.build_progress(batch.records[-1:])
            call.account.spawn_task(
                deliver_webhook(call.vendor_account, get_bearer_token(call.request) or "", url, event)
            )
    return "FINISHED"


def _search_contact(call: FakeCall, batch: _Batch, step: _Step) -> Person | None:
    person = step.about if step.about and "fullenrich" in step.about.known_by else None
    if call.fault == "wrong_entity":
        person = call.account.view.pick_wrong_person(step.about)
    if person and step.contact.is_charged(person):
        call.charge(step.question, call.vendor_account.get_price(1))
        call.get_vendor_state(_Workspace).history[step.question.text] = person
        batch.credits += call.vendor_account.behaviour.price_factor
    return person


async def _handle_result(call: FakeCall) -> FakeResponse:
    call.take_slots()
    batch = call.get_vendor_state(_Workspace).batches.get(call.request.match_info["id"])
    if batch is None:
        return _build_error(404, "error.enrichment.not_found", "Enrichment not found")
    if batch.status != "IN_PROGRESS" or call.request.query.get("forceResults") == "true":
        return build_json_response(
            batch.build_result(), 402 if batch.status == "CREDITS_INSUFFICIENT" else 200
        )
    batch.polls += 1
    if batch.polls % 2:
        return _build_error(
            400, "error.enrichment.in_progress", "Enrichment not ready, try again in 30 seconds"
        )
    return build_json_response({"id": batch.id, "name": batch.submission.name, "status": batch.status})


async def _handle_credits(call: FakeCall) -> FakeResponse:
    call.take_slots()
    return build_json_response({"balance": call.vendor_account.credits_left})


async def _handle_verify(call: FakeCall) -> FakeResponse:
    call.take_slots()
    return build_json_response({"workspace_id": UUID(call.account.token * 2, version=4)})


def _build_error(status: int, code: str, message: str) -> FakeResponse:
    return build_json_response({"code": code, "message": message}, status)


def _refuse_key(request: web.Request) -> FakeResponse:
    if "Authorization" not in request.headers:
        return _build_error(401, "error.authorization.not_set", "Authorization headers not set")
    if get_bearer_token(request) is None:
        return _build_error(
            401, "error.authorization.not_bearer", "Authorization header is not a bearer token"
        )
    return _build_error(*_ERRORS["bad_key"])


FAKE = FakeVendor(
    "fullenrich",
    (
        FakeEndpoint("submit", "POST", "/fullenrich/api/v2/contact/enrich/bulk", _handle_submit, paid=True),
        FakeEndpoint("result", "GET", "/fullenrich/api/v2/contact/enrich/bulk/{id}", _handle_result),
        FakeEndpoint("credits", "GET", "/fullenrich/api/v2/account/credits", _handle_credits),
        FakeEndpoint("verify", "GET", "/fullenrich/api/v2/account/keys/verify", _handle_verify),
    ),
    get_bearer_token,
    _refuse_key,
    lambda _, refusal: _build_error(*_ERRORS[refusal]),
)
