"""Parsing of command-line inputs, whose kind must be inferred because they have no header."""

import re
from collections.abc import Sequence

from enrich.contract import MAX_REF_LENGTH
from enrich.rules.normalization.cell_parsing import parse_links
from enrich.rules.normalization.company_names import SUFFIXES
from enrich.rules.normalization.hosts import parse_registration
from enrich.subjects import Subject
from workers.lists.listing import Item, Listing

_EMPLOYER = re.compile(r"(.+?) (?:at|@) (.+)")


def parse_arguments(subject: Subject, inputs: Sequence[str]) -> Listing:
    items = [{"ref": text[:MAX_REF_LENGTH], **parse_argument(subject, text)} for text in inputs]
    return Listing(["input"], [[text] for text in inputs], items)


def parse_argument(subject: Subject, text: str) -> Item:
    return _parse_company(text.strip()) if subject.name == "company" else _parse_person(text.strip())


def is_address(text: str) -> bool:
    """A URL, an email address or a domain, but not a name such as `Mr.Green` or `Tarnvale.Inc`."""
    owners = [parse_registration(link.host) for link in parse_links(text)] if "." in text else []
    if not (owners and all(owners)):
        return False
    if text.islower() or re.search(r"[/@]|^www\.", text, re.IGNORECASE):
        return True
    return all(it and len(it.label) > 2 and it.suffix not in SUFFIXES for it in owners)


def _parse_company(text: str) -> Item:
    if not is_address(text):
        return {"name": text}
    return {"linkedin_url" if _is_linkedin(text) else "domain": text}


def _parse_person(text: str) -> Item:
    if found := _EMPLOYER.fullmatch(text):
        return {"full_name": found[1], "company_domain" if is_address(found[2]) else "company_name": found[2]}
    if "@" in text:
        return {"email": text}
    return {"linkedin_url" if is_address(text) else "full_name": text}


def _is_linkedin(text: str) -> bool:
    return any(f".{link.host}".endswith(".linkedin.com") and link.segments for link in parse_links(text))
