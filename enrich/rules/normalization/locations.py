"""Countries and locations. Names are matched exactly: a fuzzy lookup turns Niger into Nigeria."""

import gettext
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

lazy import pycountry

from enrich.rules.normalization.text import (
    cache_short_inputs,
    clean_text,
    clean_untruncated_text,
    fold_accents,
    normalize_whitespace,
    parse_word_list,
    split_words,
    to_title_case,
)

_MAX_LENGTH = 256
_LANGUAGES = (
    "ar bg ca cs da de el es et fi fr he hi hr hu id is it ja ko lt lv nb_NO nl pl pt pt_BR ro ru sk sl sr "
    "sv th tr uk vi zh_CN zh_TW"
)
# Where ISO's short name is not the one in everyday use. Kosovo has no ISO entry, but vendors use XK.
_COMMON_NAMES = {
    "BN": "Brunei",
    "BQ": "Caribbean Netherlands",
    "CD": "Democratic Republic of the Congo",
    "FK": "Falkland Islands",
    "FM": "Micronesia",
    "PS": "Palestine",
    "RU": "Russia",
    "SH": "Saint Helena",
    "VA": "Vatican City",
    "VG": "British Virgin Islands",
    "VI": "U.S. Virgin Islands",
    "XK": "Kosovo",
}
_ALIASES = {
    "AE": "uae",
    "CD": "drc dr_congo congo_kinshasa",
    "CG": "congo_brazzaville",
    "CI": "ivory_coast",
    "CN": "prc mainland_china",
    "CV": "cape_verde",
    "GB": "uk great_britain britain england scotland wales northern_ireland grossbritannien",
    "HK": "hong_kong_sar hong_kong_sar_china",
    "IE": "republic_of_ireland",
    "KR": "korea republic_of_korea korea_south 한국",
    "MK": "macedonia",
    "MM": "burma myanmar_burma",
    "MO": "macau macao_sar macao_sar_china",
    "NL": "holland",
    "RU": "россия russland",
    "SA": "ksa",
    "SZ": "swaziland",
    "TL": "east_timor",
    "TR": "turkey",
    "US": "ee_uu eua сша 미국 アメリカ",
}
_COUNTRY_ABBREVIATIONS = parse_word_list("us usa uk gb uae")
_REGION_NAMES = parse_word_list("england scotland wales northernireland holland macedonia")
_NAME_AND_CODE = re.compile(r"(.+) \((.+)\)|(\w{2,3}) [-–] (.+)")


@cache_short_inputs
def country_code(value: object) -> str | None:
    """The ISO alpha-2 code for a code, an English name or a name in a major language. `NA` is Namibia."""
    if isinstance(value, str) and len(value) <= _MAX_LENGTH and normalize_whitespace(value).upper() == "NA":
        return "NA"
    text = clean_untruncated_text(value, _MAX_LENGTH)
    return _find_country_code(text) if text else None


def country_name(code: str) -> str:
    """The everyday English name, or the code itself if it is unknown."""
    return _load_display_names().get(code.upper(), code)


@cache_short_inputs
def location(*parts: object) -> str | None:
    """`Dayton, Ohio, United States`, from one such text or from a city, a region and a country."""
    if len(parts) >= 3 and (code := country_code(parts[-1])):
        parts = (*parts[:-1], country_name(code))
    segments = [segment for part in parts for segment in _normalize_country_part(_split_parts(part))]
    # Of two equal segments the later one is kept, so that the country is still last.
    distinct = {fold_accents(segment): _capitalize_part(segment) for segment in reversed(segments)}
    return ", ".join(reversed(distinct.values()))[:_MAX_LENGTH].rstrip(", ") or None


def _split_parts(part: object) -> list[str]:
    segments = (clean_text(part, _MAX_LENGTH) or "").split(",")
    return [text for segment in segments if (text := clean_text(segment, _MAX_LENGTH))]


def _normalize_country_part(segments: list[str]) -> list[str]:
    """In running text only English names count: `CA` may be California, and Granada is not Grenada."""
    for count in (2, 1):  # Two for `Korea, Republic of`.
        key = _build_name_key(" ".join(segments[-count:]))
        is_clear = key in _COUNTRY_ABBREVIATIONS or (len(key) > 3 and key not in _REGION_NAMES)
        if is_clear and (code := _load_english_index().get(key)):
            return [*segments[:-count], country_name(code)]
    return segments


def _capitalize_part(segment: str) -> str:
    if not segment.islower():
        return segment
    return normalize_whitespace(segment.upper() if len(segment) == 2 else to_title_case(segment))


def _find_country_code(text: str) -> str | None:
    key = _build_name_key(text)
    if code := _load_english_index().get(key) or _load_translated_index().get(key):
        return code
    both = _NAME_AND_CODE.fullmatch(text)
    codes = {_find_country_code(half) for half in both.groups() if half} if both else set()
    return codes.pop() if len(codes) == 1 else None


def _build_name_key(name: str) -> str:
    parts = split_words(fold_accents(name).replace("&", " and "))
    return "".join("saint" if part == "st" and len(parts) > 1 else part for part in parts if part != "the")


@cache
def _load_display_names() -> dict[str, str]:
    iso = {entry.alpha_2: getattr(entry, "common_name", entry.name) for entry in pycountry.countries}
    return iso | _COMMON_NAMES


@cache
def _load_iso_names() -> list[tuple[str, str]]:
    kinds = ("name", "common_name", "official_name")
    return [
        (name, entry.alpha_2)
        for entry in pycountry.countries
        for kind in kinds
        if (name := getattr(entry, kind, None))
    ]


@cache
def _load_english_index() -> dict[str, str]:
    spellings = [
        *_load_iso_names(),
        *((entry.alpha_3, entry.alpha_2) for entry in pycountry.countries),
        *((spelling, code) for code, name in _load_display_names().items() for spelling in (code, name)),
        *((alias, code) for code, aliases in _ALIASES.items() for alias in parse_word_list(aliases)),
    ]
    return {_build_name_key(spelling): code for spelling, code in spellings}


@cache
def _load_translated_index() -> dict[str, str]:
    """Names in other languages, without those that mean two countries."""
    countries_by_name = defaultdict(set)
    for language in _LANGUAGES.split():
        # `gettext.translation` would keep every catalogue in memory.
        with Path(pycountry.LOCALES_DIR, language, "LC_MESSAGES", "iso3166-1.mo").open("rb") as file:
            catalogue = gettext.GNUTranslations(file)
        for name, code in _load_iso_names():
            if (translation := catalogue.gettext(name)) != name:
                countries_by_name[_build_name_key(translation)].add(code)
    return {key: codes.pop() for key, codes in countries_by_name.items() if len(codes) == 1}
