"""Person matching and mailbox states, shared by the fake finders and verifiers."""

from typing import Literal, NamedTuple

from providers.sandbox.dataset.account_view import parse_host
from providers.sandbox.dataset.entities import Person
from providers.sandbox.gateway import FakeCall, LoggedLookup
from providers.sandbox.options import Vendor

type MailboxState = Literal["valid", "invalid", "catch_all", "unknown"]


class PersonMatch(NamedTuple):
    question: LoggedLookup
    requested: Person | None
    returned: Person | None
    """None if the vendor has no record of the requested person."""


class MailboxCheck(NamedTuple):
    question: LoggedLookup
    address: str
    state: MailboxState
    owner: Person | None


def match_person(
    call: FakeCall, vendor: Vendor, label: str | None, full_name: str, domain: str | None, company: str | None
) -> PersonMatch:
    """`label` is an address or a LinkedIn handle. Without one, the name and the employer are used."""
    view, employer = call.account.view, parse_host(domain) if domain else company or ""
    if label:
        requested = view.find_person_by_identifier(label.lower())
    else:
        namesakes = view.find_people_by_name(full_name, employer)
        requested = namesakes[0] if len(namesakes) == 1 else None
    lookup = call.log_lookup((label or f"{full_name} | {employer}").lower(), requested)
    if call.fault == "wrong_entity":
        return PersonMatch(lookup, requested, view.pick_wrong_person(requested))
    return PersonMatch(lookup, requested, requested if requested and vendor in requested.known_by else None)


def check_mailbox(call: FakeCall, address: str) -> MailboxCheck:
    view, address = call.account.view, address.lower()
    owner = view.find_person_by_identifier(address)
    lookup = call.log_lookup(address, owner)
    state: MailboxState
    if call.fault == "wrong_entity":
        address, state = str(view.pick_wrong_person(owner).work_email), "valid"
    elif owner and owner.is_greylisted:
        state = "unknown"
    elif view.is_catch_all(address.rpartition("@")[2], owner):
        state = "catch_all"
    else:
        state = "valid" if owner and owner.has_mailbox(address) else "invalid"
    return MailboxCheck(lookup, address, state, owner)
