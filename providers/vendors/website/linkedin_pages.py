"""Selects the owner's LinkedIn page. Many such links are a parent's, a partner's or the site builder's."""

import re

from enrich.rules import links
from enrich.rules.normalization.cell_parsing import get_only_value
from enrich.rules.normalization.text import parse_word_list, split_words
from providers.vendors.website.brand_matching import CONJUNCTIONS, Brand, Match, strip_legal_form
from providers.vendors.website.html_parser import HtmlPage
from providers.vendors.website.json_ld import Organization
from providers.vendors.website.site_names import StatedName

_SLUG_PADDING = CONJUNCTIONS | parse_word_list("hq official com group international global usa us uk")


def select_linkedin_url(
    page: HtmlPage, brand: Brand, owners: list[Organization], names: list[str], stated: list[StatedName]
) -> str | None:
    declared_urls = [url for owner in owners for url in owner.same_as]
    copyright_holders = [name.text for name in stated if name.origin == "copyright"]
    for urls in (declared_urls, page.linkedin_links):
        slugs = {url: links.linkedin_slug(url) for raw in set(urls) if (url := links.company_linkedin(raw))}
        related = {url for url, slug in slugs.items() if _is_related_slug(slug, brand, names)}
        if related:
            # A group's site lists its subsidiaries' pages too, and any of them may be this domain's.
            url = get_only_value({*related})
            return url if url and _has_only_known_words(slugs[url], page, brand, names) else None
        # A numeric id contains no name. Where the copyright is a parent's, the id is often the parent's too.
        is_independent = urls is declared_urls or (
            copyright_holders and all(map(brand.match, copyright_holders))
        )
        if is_independent and slugs and all(slug.isdecimal() for slug in slugs.values()):
            return get_only_value({*slugs})
    return None


def _is_related_slug(slug: str, brand: Brand, names: list[str]) -> bool:
    brands = [brand, *(Brand(brand.domain, "-".join(split_words(name))) for name in names)]
    if any(each.match(slug.replace("_", " ")) >= Match.CONTAINED for each in brands):
        return True
    # `orrin`, on the site of `Orrin Tarnvale` at `tarnvale.example`, is the parent's page.
    min_match = Match.CONTAINED if brand.match(slug) else Match.ABBREVIATED
    slug_brand = Brand("", re.sub(r"[-_]?\d*$", "", slug))
    return any(slug_brand.match(name) >= min_match for name in [*names, brand.label])


def _has_only_known_words(slug: str, page: HtmlPage, brand: Brand, names: list[str]) -> bool:
    """Return False for `tarnvale-partners` on a page that never says `partners`: it may be a subsidiary."""
    texts = (brand.domain, *names, page.title, page.text, *page.copyright_notices, *page.meta.values())
    page_text = " ".join(texts).lower()
    parts = strip_legal_form(split_words(slug.replace("_", " ")))
    return all(part in page_text or part in _SLUG_PADDING or part.isdecimal() for part in parts[1:])
