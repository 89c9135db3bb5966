"""Building the request item that one row stands for."""

import re
from collections.abc import Sequence

from enrich.models.ai import ATTRIBUTE_PREFIX
from enrich.rules.links import company_domain, company_linkedin
from enrich.rules.normalization.company_names import is_brand_of, is_placeholder_company
from enrich.rules.normalization.emails import is_work_email, normalize_person_email
from enrich.rules.normalization.hosts import parse_registration
from enrich.rules.normalization.text import fold_accents, fold_case, is_blank_marker
from enrich.subjects import Subject
from workers.lists.arguments import is_address
from workers.lists.cells import TypedCell, format_cell
from workers.lists.listing import InputColumns, Item

_ADDRESS_INPUTS = frozenset({"domain", "company_domain", "linkedin_url", "email"})
_ADDRESS_SEPARATOR = re.compile(r":::|[;,|\n]|\s/\s|(?<=\w)\s(?=[^\s<@]{1,64}@)")


def get_address_text(cell: str) -> str:
    """Return the target of a workbook link whose text is only a label, and otherwise the text."""
    text = cell.strip()
    return cell.link if isinstance(cell, TypedCell) and cell.link and not is_address(text) else text


def has_name_word(address: str, name: str) -> bool:
    """Whether a word of `name` occurs in `address`, which is a domain, a slug or a mailbox."""
    return any(word in fold_accents(address) for word in re.findall(r"\w{3,}", fold_accents(name)))


def build_item(subject: Subject, row: Sequence[str], input_columns: InputColumns) -> Item:
    """An input with several columns takes the first that has a value."""
    item: Item = {}
    attributes = {}
    email_cells: list[str] = []
    for name, indexes in input_columns.items():
        values = [value for index in indexes if (value := _get_value(name, row[index]))]
        if len(values) > 1:
            values.sort(key=lambda value: isinstance(value, str) and is_blank_marker(value))
        if values and name.startswith(ATTRIBUTE_PREFIX):
            attributes[name.removeprefix(ATTRIBUTE_PREFIX)] = format_cell(values[0])
        elif values:
            item[name] = values[0]
        if name == "email":
            email_cells = list(map(format_cell, values))
    if subject.name == "company":
        item.pop("email", None)
        if email_cells and (address := _choose_company_address(item, email_cells)):
            item["domain"] = address
    elif address := _choose_person_address(item, email_cells):
        item["email"] = address
    if "known" in item:
        item["known"] = re.findall(r"\w+(?:\.\w+)?", fold_case(format_cell(item["known"])))
    return item | {"attributes": attributes} if attributes else item


def _get_value(input_name: str, cell: str) -> object:
    """JSON's lists, objects and booleans are not made text, so that the item's validation reports them."""
    if isinstance(cell, TypedCell) and isinstance(cell.value, list | dict | bool):
        if input_name == "email" and isinstance(cell.value, list):
            return "; ".join(map(format_cell, cell.value))
        return cell.value
    return get_address_text(cell) if input_name in _ADDRESS_INPUTS else cell.strip()


def _split_addresses(cells: Sequence[str]) -> list[str]:
    groups = (_ADDRESS_SEPARATOR.split(cell) if cell.count("@") > 1 else [cell] for cell in cells)
    return [entry.strip() for group in groups for entry in group if "@" in entry]


def _choose_person_address(item: Item, cells: Sequence[str]) -> str | None:
    """Prefer a work address, then one that has the person's name, then the first."""
    entries = _split_addresses(cells)
    if len(entries) < 2 and len(cells) < 2:
        return None
    addresses = list(dict.fromkeys(filter(None, map(normalize_person_email, entries))))
    addresses = [address for address in addresses if is_work_email(address)] or addresses
    name = " ".join(format_cell(item.get(key)) for key in ("full_name", "first_name", "last_name"))
    named = [address for address in addresses if has_name_word(address.partition("@")[0], name)]
    if named or not addresses:
        return next(iter(named), None)
    # Two mailboxes at one domain can be two people, so neither is chosen.
    domains = [address.partition("@")[2] for address in addresses]
    return addresses[0] if domains.count(domains[0]) == 1 else None


def _choose_company_address(item: Item, cells: Sequence[str]) -> str | None:
    """Return an address at the company's domain, for a row that has no better identifier.

    Beside a company name the domain must match it, because a contact can work for an agency.
    """
    website, page = item.get("domain"), item.get("linkedin_url")
    if company_domain(website) or company_linkedin(page) or company_linkedin(website):
        return None
    name = format_cell(item.get("name"))
    has_name = bool(name) and not is_blank_marker(name) and not is_placeholder_company(name)
    for address in (addresses := _split_addresses(cells)):
        owner = (domain := company_domain(address)) and parse_registration(domain)
        if owner and (not has_name or is_brand_of(owner.label, name)):
            return address
    # With nothing else, a personal address gives the invalid item its reason.
    return addresses[0] if addresses and not (has_name or website) else None
