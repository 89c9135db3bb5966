"""The organizations that a page's JSON-LD describes, at every position that can hold the site's owner."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from enrich.rules import values
from enrich.rules.normalization.text import parse_word_list
from providers.reading import as_text, city_location, dig

MAX_NODES = 200
MAX_LISTED = 20
"""Of organizations, and of one property's values. More would let a page waste a worker's time."""

Node = Mapping[str, object]

_ORGANIZATION = re.compile(
    r"\w*(?:Organi[sz]ation|Business|Corporation|Store|Shop|Agency|Contractor|Clinic|School|Salon|Dealer)"
    r"|(?:Professional|Legal|Financial|Accounting)Service"
)
_OTHER_ORGANIZATIONS = parse_word_list("""
    Airline Attorney AutoRepair Bakery BankOrCreditUnion BarOrPub Brewery CollegeOrUniversity Consortium
    Cooperative Dentist Electrician FoodEstablishment HealthClub Hospital Hotel Locksmith MovingCompany NGO
    Notary Pharmacy Plumber RealEstateAgent Restaurant Winery
""")
_SAMPLE_STREET = re.compile(r"500 Terry (?:A\.? )?Fran[cç]|123 (?:Demo|Example|Fake) St", re.IGNORECASE)
_PAGES = parse_word_list("WebSite WebPage AboutPage CollectionPage")
_OWNER_ROLES = ("publisher", "about", "mainEntity", "copyrightHolder")
"""Not `author`, `creator`, `brand` or `provider`: those name the theme's maker, or a product's."""


@dataclass(frozen=True, slots=True)
class Organization:
    names: list[str]
    """Its name first, then its legal name and the others that it goes by."""
    url: str
    description: str | None
    logo: str
    same_as: list[str]
    founded_year: int | None
    locations: list[tuple[str | None, str | None]]
    """The country and the location of each address."""


def parse_organizations(json_ld: Sequence[object]) -> list[Organization]:
    nodes = list(islice(_iterate_top_level(json_ld), MAX_NODES))
    by_id = {as_text(node.get("@id")): node for node in nodes if "@id" in node and len(node) > 1}
    owners = [
        owner
        for node in nodes
        if not _PAGES.isdisjoint(_list_types(node))
        for role in _OWNER_ROLES
        for owner in _list_nodes(node.get(role))
    ]
    found = (_parse_organization(node, by_id) for node in nodes + owners if _is_organization(node))
    return [organization for organization in islice(found, MAX_LISTED) if organization.names]


def parse_site_names(json_ld: Sequence[object]) -> list[str]:
    nodes = islice(_iterate_top_level(json_ld), MAX_NODES)
    return [_get_text(node.get("name")) for node in nodes if "WebSite" in _list_types(node)][:1]


def _iterate_top_level(json_ld: Sequence[object]) -> Iterator[Node]:
    for script in json_ld:
        for node in _list_nodes(script, MAX_NODES):
            yield node
            yield from _list_nodes(node.get("@graph"), MAX_NODES)


def _to_list(value: object, limit: int = MAX_LISTED) -> list[object]:
    return value[:limit] if isinstance(value, list) else [value]


def _list_nodes(value: object, limit: int = MAX_LISTED) -> list[Node]:
    return [each for each in _to_list(value, limit) if isinstance(each, dict)]


def _get_text(value: object) -> str:
    first = next(iter(_to_list(value)), None)
    return as_text(first) or as_text(dig(first, "@value")) or as_text(dig(first, "name"))


def _list_types(node: Node) -> list[str]:
    return [re.split("[/:]", as_text(kind)[:100])[-1] for kind in _to_list(node.get("@type"))]


def _is_organization(node: Node) -> bool:
    """Yoast describes a site's author as both a person and an organization."""
    kinds = _list_types(node)
    return "Person" not in kinds and any(
        kind in _OTHER_ORGANIZATIONS or _ORGANIZATION.fullmatch(kind) for kind in kinds
    )


def _parse_organization(node: Node, by_id: Mapping[str, Node]) -> Organization:
    def resolve_nodes(key: str) -> list[Node]:
        return [by_id.get(as_text(each.get("@id")) or " ", each) for each in _list_nodes(node.get(key))]

    names = (node.get("name"), node.get("legalName"), *_to_list(node.get("alternateName"))[:3])
    logos = [_get_text(each.get("url") or each.get("contentUrl")) for each in resolve_nodes("logo")]
    return Organization(
        names=[name for each in names if (name := values.display_name(_get_text(each)))],
        url=_get_text(node.get("url")) or _get_text(node.get("@id")),
        description=values.description(_get_text(node.get("description"))),
        logo=logos[0] if logos else _get_text(node.get("logo")),
        same_as=[as_text(each) for each in _to_list(node.get("sameAs"))],
        founded_year=values.founded_year(node.get("foundingDate")),
        locations=[
            _parse_address(address) for address in resolve_nodes("address") if not _is_sample(address)
        ],
    )


def _is_sample(address: Node) -> bool:
    """Site builders publish their template's address until the owner changes it."""
    return bool(_SAMPLE_STREET.match(_get_text(address.get("streetAddress"))))


def _parse_address(address: Node) -> tuple[str | None, str | None]:
    country = values.country_code(_get_text(address.get("addressCountry")))
    city, region = _get_text(address.get("addressLocality")), _get_text(address.get("addressRegion"))
    is_postcode = any(map(str.isdecimal, region))
    return country, city_location(city, "" if is_postcode else region, country)
