"""Extracts what a home page states about the company that owns its domain. Doubtful values are left out."""

import re
from collections.abc import Iterable
from urllib.parse import urljoin, urlsplit

from enrich.answers import Candidate, Value
from enrich.rules import links
from enrich.rules.normalization.company_names import is_same_company_name
from providers.reading import MAX_NAMES, present
from providers.vendors.website import site_names
from providers.vendors.website.brand_matching import Brand, Match
from providers.vendors.website.crawler import is_same_site
from providers.vendors.website.descriptions import select_description
from providers.vendors.website.html_parser import HtmlPage
from providers.vendors.website.json_ld import Organization, parse_organizations
from providers.vendors.website.linkedin_pages import select_linkedin_url
from providers.vendors.website.site_names import StatedName

FIELD_NAMES = frozenset(
    {"name", "description", "logo", "linkedin_url", "founded_year", "country", "location"}
)

_HOME_PATH = re.compile(r"/?(?:[a-z]{2}(?:[-_][a-z]{2})?/?)?(?:home/?|index\.\w+)?", re.IGNORECASE)
_REGIONAL_PATH = re.compile(r"/[a-z]{2}[-_][a-z]{2}(?:/|$)", re.IGNORECASE)
_LATIN = re.compile("[a-z]", re.IGNORECASE)
_LOGO_WORD = re.compile(r"\b(?:logo|home(?: ?page)?)\b", re.IGNORECASE)
_NOT_RASTER = re.compile(r"\.svgz?(?:$|[?#])", re.IGNORECASE)


def extract_company(page: HtmlPage, domain: str) -> Candidate:
    """A subdomain's page counts as its parent's, so the acceptance rule for parent domains decides on it."""
    brand = Brand.from_host(domain)
    if _is_copy_of_other_site(page, brand):
        return Candidate(flaw="other_site")
    described = [each for each in parse_organizations(page.json_ld) if _can_be_owner(page, brand, each)]
    stated = site_names.list_stated_names(page, (each.names[0] for each in described))
    selected_name = site_names.select_name(stated, brand)
    owners = _select_owners(described, brand, stated, selected_name)
    names = list(dict.fromkeys(name for owner in owners for name in owner.names))[:MAX_NAMES]
    if not names and _has_other_name(stated, brand):
        return Candidate(flaw="names_no_company")
    names = names or ([selected_name] if selected_name else [])
    description = select_description(page, brand, owners, names)
    mentions = (name.text for name in stated if brand.domain not in name.text.lower())
    if not names and not any(map(brand.is_mentioned_in, mentions)):
        return Candidate(flaw="names_no_company")
    # A regional edition gives the address of that region's branch.
    is_regional = _REGIONAL_PATH.match(urlsplit(_resolve_url(page, page.canonical or page.url)).path)
    locations = [] if is_regional else [each for owner in owners for each in owner.locations]
    found: dict[str, Value] = present(
        name=names[0] if names else None,
        description=description,
        logo=_select_logo(page, brand, owners, names),
        linkedin_url=select_linkedin_url(page, brand, owners, names, stated),
        founded_year=_get_unanimous(owner.founded_year for owner in owners),
        country=_get_unanimous(country for country, _ in locations),
        location=_get_unanimous(location for _, location in locations),
    )
    # The LinkedIn page is a value but not an identifier. Sites keep outdated links, and anyone can link to
    # any page: as an identifier it would merge entities and reject every vendor that has the current page.
    return Candidate(found, {"domain": brand.domain}, tuple(names))


def _get_unanimous[T](statements: Iterable[T | None]) -> T | None:
    distinct = {each for each in statements if each}
    return distinct.pop() if len(distinct) == 1 else None


def _resolve_url(page: HtmlPage, url: str) -> str:
    try:
        return urljoin(page.url, url.strip()) if url.strip() else ""
    except ValueError:
        return ""


def _parse_domain(url: str) -> str | None:
    return links.company_domain(urlsplit(url).hostname)


def _is_home_url(page: HtmlPage, brand: Brand, url: str) -> bool:
    target = _resolve_url(page, url)
    is_root = bool(_HOME_PATH.fullmatch(urlsplit(target).path))
    return is_root and is_same_site(brand.domain, _parse_domain(target))


def _is_copy_of_other_site(page: HtmlPage, brand: Brand) -> bool:
    """A domain that was sold, or points at a shared server, can serve another site without redirecting."""
    canonical = _parse_domain(_resolve_url(page, page.canonical or page.meta.get("og:url", "")))
    return canonical is not None and not brand.match(Brand.from_host(canonical).label)


def _has_other_name(stated: list[StatedName], brand: Brand) -> bool:
    """Return True if the title repeats a site name that does not match the domain, as an acquirer's does."""
    declared = [name.text for name in stated if name.origin == "site_name"]
    declared = [
        name for name in declared if name.lower() not in brand.domain.split(".")[1:]
    ]  # A site builder.
    titles = [name.text for name in stated if name.origin == "title"]
    is_repeated = any(is_same_company_name(name, title) for name in declared for title in titles)
    return is_repeated and not any(map(brand.match, declared))


def _can_be_owner(page: HtmlPage, brand: Brand, organization: Organization) -> bool:
    name = organization.names[0]
    is_name = len(site_names.split_segments(name)) == 1 and site_names.is_plausible_name(name, brand)
    return is_name and (not organization.url or _is_home_url(page, brand, organization.url))


def _select_owners(
    described: list[Organization], brand: Brand, stated: list[StatedName], selected_name: str | None
) -> list[Organization]:
    """Return the JSON-LD descriptions of the owner, or none if they could describe several companies."""

    def is_owner(organization: Organization) -> bool:
        # Site builders put the site's own URL beside whatever name their template came with.
        name = organization.names[0]
        if brand.match(name) is Match.EXACT or is_same_company_name(name, selected_name or ""):
            return True
        is_confirmed_foreign_script = not _LATIN.search(name) and site_names.count_origins(name, stated) > 1
        is_mentioned = any(map(brand.is_mentioned_in, organization.names))
        return bool(organization.url) and (is_mentioned or is_confirmed_foreign_script)

    owners = list(filter(is_owner, described))
    for group in (owners, [each for each in owners if brand.match(each.names[0]) is Match.EXACT]):
        if group and all(is_same_company_name(group[0].names[0], each.names[0]) for each in group):
            return group
    return []


def _select_logo(page: HtmlPage, brand: Brand, owners: list[Organization], names: list[str]) -> str | None:
    """Ignore `og:image`, which is a banner, and icons, which are often the site builder's."""
    header_images = (
        image.source
        for image in page.linked_images
        if (alt := _LOGO_WORD.sub("", image.alt[:200]))
        and _is_home_url(page, brand, image.link)
        and (brand.match(alt) is Match.EXACT or any(is_same_company_name(alt, name) for name in names[:1]))
    )
    for source in (*(owner.logo for owner in owners), page.meta.get("og:logo", ""), *header_images):
        # An SVG cannot be rehosted, and would keep a later source from supplying a logo that can.
        if (url := links.image_url(_resolve_url(page, source))) and not _NOT_RASTER.search(url):
            return url
    return None
