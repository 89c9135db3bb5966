"""Selects the owner's name from the names that a page states. The name must match the domain."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Literal, NamedTuple

from enrich.rules import links, values
from enrich.rules.normalization.company_names import is_placeholder_company, is_same_company_name
from enrich.rules.normalization.text import parse_word_list, split_words
from providers.vendors.website.brand_matching import CONJUNCTIONS, Brand, Match, split_spellings
from providers.vendors.website.html_parser import HtmlPage
from providers.vendors.website.json_ld import parse_site_names

_MAX_NAME_WORDS = 7
_MAX_TITLE_NAME_WORDS = 4
_MAX_SEGMENTS = 12
_LEGAL_FORM = (
    r"(?:Inc|Incorporated|L\.?L\.?[CP]|Ltd|Limited|L\.?P|Corp|Corporation|Co|Company|GmbH|N\.A|plc)\b"
)
_SEPARATOR = re.compile(
    rf" ?[|｜•·»—›>] ?| [-–/~]+ ?|[-–]+ |:+ |,(?! ?{_LEGAL_FORM}) (?=(?-i:[a-z]))| \(|\)", re.IGNORECASE
)
_DECORATION = re.compile(
    r"^(?:welcome to(?: the(?= .*(?:site|page)$))?|home of|about) |[®™℠]|(?<=[a-z]{5})\.$"
    r"| (?:official )?(?:home ?page|web ?site|official site|country selector|logo)$",
    re.IGNORECASE,
)
_NOTICE_START = re.compile(r"^(?:\W|copyright|\(c\)|by\b|(?:19|20)\d\d\b|present\b)+", re.IGNORECASE)
_NOTICE_END = re.compile(
    rf"(?<=\w)(,? {_LEGAL_FORM}\.?)(?!,? {_LEGAL_FORM}).*|(?<=\w\w)\.(?: .*|$)"
    r"|\W*(?:\ball rights?\b|\bprivacy\b|\bterms\b|\bpowered\b|\bwebsite\b|©|\b(?:19|20)\d\d\b).*",
    re.IGNORECASE,
)
_SITE_SECTIONS = parse_word_list("""
    blog careers docs documentation help home homepage jobs login official online portal shop site
    staging store support theme web website
""")
_SLOGAN_WORDS = parse_word_list("you your our we is are with from to in by best leading official welcome")


class StatedName(NamedTuple):
    text: str
    origin: Literal["organization", "site_name", "title", "copyright", "text"]
    """`text` is a description or a LinkedIn slug, which can only confirm a name."""


def list_stated_names(page: HtmlPage, organization_names: Iterable[str]) -> list[StatedName]:
    """Return the names on `page`, the most reliable origin first."""
    declared = (page.meta.get("og:site_name", ""), *parse_site_names(page.json_ld))
    titles = (page.title, page.meta.get("og:title", ""))
    holders = (_NOTICE_END.sub(r"\1", _NOTICE_START.sub("", text)) for text in page.copyright_notices)
    urls = {links.company_linkedin(link) for link in set(page.linkedin_links)}
    slugs = sorted(links.linkedin_slug(url) for url in urls if url)[:_MAX_SEGMENTS]
    return [
        *(StatedName(name, "organization") for name in organization_names),
        *(StatedName(name, "site_name") for text in declared for name in split_segments(text)),
        *(StatedName(name, "title") for text in titles for name in split_segments(text)),
        *(StatedName(name, "copyright") for text in holders for name in split_segments(text)[:1]),
        *(StatedName(text, "text") for text in (page.meta.get("description", ""), *slugs)),
    ]


def split_segments(text: str) -> list[str]:
    segments = _SEPARATOR.split(values.display_name(text) or "")[:_MAX_SEGMENTS]
    stripped = (_DECORATION.sub("", segment.strip(" ,:")).strip() for segment in segments)
    return [segment for segment in stripped if split_words(segment) and not is_placeholder_company(segment)]


def select_name(stated: list[StatedName], brand: Brand) -> str | None:
    """Return the first name that enough evidence ties to the domain. Close matches come before loose ones."""
    # `Tarn.ai` can be a name, but a site that also says `Tarn` means that.
    names = sorted((n for n in stated if n.origin != "text"), key=lambda n: brand.domain in n.text.lower())
    matches = [(name, brand.match(name.text)) for name in names if is_plausible_name(name.text, brand)]
    close = (name.text for name, match in matches if _is_close_match(name, match, stated))
    counts = {name.text: count_origins(name.text, stated) for name, match in matches if match}
    loose = sorted((text for text in counts if counts[text] > 1), key=lambda text: -counts[text])
    return next(chain(close, loose, _find_leading_labels(names, brand)), None)


def count_origins(name: str, stated: list[StatedName]) -> int:
    """Count the origins whose text contains `name`."""
    phrase = f" {' '.join(split_spellings(name)[0])} "
    return len(
        {
            each.origin
            for each in stated
            if is_same_company_name(name, each.text)
            or any(phrase in f" {' '.join(parts)} " for parts in split_spellings(each.text))
        }
    )


def is_plausible_name(text: str, brand: Brand) -> bool:
    """Return False for a slogan, a list, a slug, a handle, the bare domain or a section of the site."""
    parts = text.split()
    if brand.domain in text.lower() and (text.islower() or len(parts) > 1 or text.isupper()):
        return False
    if text.startswith("@") or (text.islower() and not re.search("[ .]", text) and re.search("[-_]", text)):
        return False
    if brand.match(text) is Match.EXACT:
        return True
    bare = [word.lower() for word in re.sub(rf",? {_LEGAL_FORM}\.?", "", text, flags=re.IGNORECASE).split()]
    has_lowercase_word = any(part.islower() and part not in CONJUNCTIONS for part in parts[: len(bare)])
    is_slogan = has_lowercase_word or not _SLOGAN_WORDS.isdisjoint(bare) or re.search("[,!?]", "".join(bare))
    return len(bare) <= _MAX_NAME_WORDS and not is_slogan and _SITE_SECTIONS.isdisjoint(bare[-1:])


def _is_close_match(name: StatedName, match: Match, stated: list[StatedName]) -> bool:
    if name.origin == "organization":
        return match >= Match.CONTAINED and count_origins(name.text, stated) > 1
    if match is not Match.CONTAINED or name.origin != "title":
        return match >= Match.CONTAINED
    # A title often appends products to the name, so it needs confirmation unless nothing else is stated.
    has_legal_form = re.search(rf" {_LEGAL_FORM}\.?$", name.text, re.IGNORECASE)
    return bool(has_legal_form) or count_origins(name.text, stated) > 1


def _find_leading_labels(stated: list[StatedName], brand: Brand) -> Iterator[str]:
    """Yield short titles that contain the label, then the first words of longer ones if they spell it."""
    for name in stated:
        is_short = len(name.text.split()) <= _MAX_TITLE_NAME_WORDS and is_plausible_name(name.text, brand)
        if is_short and name.origin != "organization" and brand.match(name.text) >= Match.CONTAINED:
            yield name.text
    for name in stated:
        parts = [] if name.origin == "organization" else name.text.split()
        for length in range(min(len(parts) - 1, _MAX_NAME_WORDS), 0, -1):
            prefix = " ".join(parts[:length]).rstrip(",:")
            if brand.match(prefix) is Match.EXACT and is_plausible_name(prefix, brand):
                yield prefix
