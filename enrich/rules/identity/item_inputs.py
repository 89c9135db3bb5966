"""Extracts an item's normalised inputs, also from the wrong column."""

import re
from collections.abc import Callable, Iterable, Mapping
from urllib.parse import quote

from enrich.answers import Clues
from enrich.rules.links import (
    company_domain,
    company_linkedin,
    linkedin_slug,
    person_linkedin,
    platform_owners,
)
from enrich.rules.normalization.cell_parsing import MAX_CELL_LENGTH, parse_links
from enrich.rules.normalization.company_names import (
    MAX_NAME_LENGTH,
    SUFFIXES,
    is_brand_of,
    is_placeholder_company,
    starts_with_brand,
)
from enrich.rules.normalization.emails import normalize_person_email
from enrich.rules.normalization.hosts import parse_registration
from enrich.rules.normalization.person_names import (
    is_family_first,
    is_name_variant,
    is_placeholder_person,
    join_person_name,
    parse_name,
    split_person_name,
)
from enrich.rules.normalization.text import clean_untruncated_text
from enrich.rules.values import country_code, display_name

RawItem = Mapping[str, str | None]
"""An item as the caller sent it, by column."""

DOMAIN_PATH = "domain_path"
"""The path of a company's URL, kept if the URL may be a customer's page on a link service."""

_MAX_PATH_LENGTH = 200
_HOME_PAGE_PATH = re.compile(
    r"(?:[a-z]{2}(?:[-_][a-z]{2})?)?/?(?:home|(?:index|default)\.\w+)?", re.IGNORECASE
)
_LINK_OR_ADDRESS = re.compile(
    r"https?:|://|\bwww\.|[^\s@]@[^\s@]+\.[^\W\d]{2}|linkedin\.com/|^\S+\.[a-z]{2,}/\S*$", re.IGNORECASE
)


def parse_company_inputs(raw_item: RawItem) -> dict[str, str | None]:
    website, page, named = raw_item.get("domain"), raw_item.get("linkedin_url"), raw_item.get("name")
    linkedin = _parse_first_valid(company_linkedin, (page, website, named))
    name = _parse_company_name(named)
    domain = company_domain(website) or _parse_first_valid(_parse_misplaced_domain, (page,))
    if domain is None or _is_other_owners_domain(domain, name, linkedin):
        name, domain = _read_name_column(named, name, linkedin)
    country = country_code(raw_item.get("country"))
    path = _get_unconfirmed_path(domain, name, (website, page)) if domain and name else None
    return {"domain": domain, "linkedin_url": linkedin, "name": name, "country": country, DOMAIN_PATH: path}


def build_request_item(inputs: Clues) -> Clues:
    """Return the request item that normalises to `inputs`."""
    item = dict(inputs)
    if path := item.pop(DOMAIN_PATH, None):
        item["domain"] += f"/{path}"
    return item


def parse_request_item(item: Clues) -> Clues:
    """Invert `build_request_item`."""
    domain, _, path = item.get("domain", "").partition("/")
    return item | {"domain": domain, DOMAIN_PATH: path} if path else item


def parse_person_inputs(raw_item: RawItem) -> dict[str, str | None]:
    own = [raw_item.get(column) for column in ("full_name", "first_name", "last_name")]
    address, page = raw_item.get("email"), raw_item.get("linkedin_url")
    website, employer = raw_item.get("company_domain"), raw_item.get("company_name")
    names = _parse_person_names(*own)
    # Beside a name, an address in the employer's columns may be a colleague's.
    mailboxes = (address, page, *own) if names else (address, page, *own, website, employer)
    company_name = _parse_company_name(employer)
    domain = company_domain(website) or (
        _parse_misplaced_domain(address) if address and "@" not in address else None
    )
    if domain is None or _is_other_owners_domain(domain, company_name, None):
        company_name, domain = _read_name_column(employer, company_name, None)
    return {
        "email": _parse_first_valid(normalize_person_email, mailboxes),
        "linkedin_url": _parse_first_valid(person_linkedin, (page, address, *own, website, employer)),
        **names,
        "company_domain": domain,
        "company_name": company_name,
    }


def _get_unconfirmed_path(domain: str, name: str, cells: Iterable[str | None]) -> str | None:
    """Return the path of the URL at `domain`, unless it is the home page or the host matches `name`."""
    paths = (
        "/".join(link.segments)
        for cell in cells
        if cell and "/" in cell
        for link in parse_links(cell)
        if link.host == domain
    )
    path = next((path for path in paths if not _HOME_PAGE_PATH.fullmatch(path)), None)
    if path is None or ((owner := parse_registration(domain)) and is_brand_of(owner.label, name)):
        return None
    return quote(path, safe="/%", errors="replace")[:_MAX_PATH_LENGTH]


def _parse_company_name(cell: str | None) -> str | None:
    name = _parse_plain_name(cell)
    return None if name and is_placeholder_company(name) else name


def _is_other_owners_domain(domain: str, name: str | None, linkedin: str | None) -> bool:
    """Return True for a platform's bare domain, such as `facebook.com`, beside another company's name or
    page.
    """
    claimed = name or (linkedin and linkedin_slug(linkedin))
    if not claimed:
        return False
    owners = platform_owners(domain)
    return bool(owners) and not any(starts_with_brand(claimed, owner) for owner in owners)


def _read_name_column(
    cell: str | None, name: str | None, linkedin: str | None
) -> tuple[str | None, str | None]:
    """The name and the domain in a company's name column, when no other column has a domain."""
    if name is None:
        is_link = cell and _LINK_OR_ADDRESS.search(cell[:MAX_CELL_LENGTH])
        return None, _parse_misplaced_domain(cell) if is_link else None
    if not _is_domain_like(name):
        return name, None
    domain = company_domain(name)
    if name.islower():
        return None, None if domain and _is_other_owners_domain(domain, None, linkedin) else domain
    # `Booking.com` is a name, and also the best available domain if no other input identifies the company.
    return name, None if linkedin or (domain and _is_other_owners_domain(domain, name, None)) else domain


def _parse_misplaced_domain(cell: str | None) -> str | None:
    """A website found in another column, where a bare `linkedin.com` is only a form's prefilled text."""
    domain = company_domain(cell)
    return None if domain and platform_owners(domain) else domain


def _is_domain_like(name: str) -> bool:
    """True for `tarnvale.com` and `Customer.io`; false for `Mr.Green`, `St.Co` and `Tarnvale.Inc`."""
    found = parse_links(name) if "." in name and " " not in name else []
    owner = parse_registration(found[0].host) if found else None
    if owner is None or len(owner.label) < 3:
        return False
    if owner.suffix.replace(".", "") in SUFFIXES:
        return name.islower() and len(owner.suffix) == 2
    return name.islower() or owner.is_com_or_national or owner.suffix in ("org", "net")


def _parse_person_names(*cells: str | None) -> dict[str, str]:
    """The full, first and last name, each filled from the others. The full name wins a disagreement."""
    full, first, last = map(_parse_person_name, cells)
    if full and not split_person_name(full) and not is_family_first(full):
        full = None
    parts = _join_parts(first, last) if first and last else None
    if parts and (full is None or is_name_variant(full, parts["full_name"])):
        return parts | {"full_name": full} if full else parts
    if full:
        return _build_name_inputs(full, split_person_name(full))
    if first and last:
        return {}
    return {kind: part for kind, part in (("first_name", first), ("last_name", last)) if part}


def _join_parts(first: str, last: str) -> dict[str, str] | None:
    # A form with one name field puts the full name in `first`.
    is_full_name = " " in first and f" {first}".casefold().endswith(f" {last}".casefold())
    full = _parse_person_name(first if is_full_name else join_person_name(first, last))
    parsed = split_person_name(full) if full else None
    if full is None or parsed is None:
        return None
    # Keep the caller's split of the name, unless the cells contain more than the name.
    is_bare = sorted(f"{first} {last}".split()) == sorted(" ".join(parse_name(full)[:3]).split())
    return _build_name_inputs(full, (first, last) if is_bare else parsed)


def _build_name_inputs(full: str, parts: tuple[str, str] | None) -> dict[str, str]:
    return {"full_name": full} | ({"first_name": parts[0], "last_name": parts[1]} if parts else {})


def _parse_person_name(cell: str | None) -> str | None:
    name = _parse_plain_name(cell)
    return None if name and is_placeholder_person(name) else name


def _parse_plain_name(cell: str | None) -> str | None:
    name = display_name(clean_untruncated_text(cell, MAX_NAME_LENGTH)) if cell else None
    return None if name and _LINK_OR_ADDRESS.search(name) else name


def _parse_first_valid(read: Callable[[str], str | None], cells: Iterable[str | None]) -> str | None:
    for cell in cells:
        if cell and (value := read(cell)):
            return value
    return None
