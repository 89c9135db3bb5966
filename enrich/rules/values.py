"""Field normalisers. Each accepts any vendor value, and returns the canonical form or None."""

import html
import math
import re
from bisect import bisect_right
from datetime import UTC, datetime

lazy import phonenumbers

from enrich.rules.normalization.company_names import MAX_NAME_LENGTH
from enrich.rules.normalization.locations import country_code, country_name, location
from enrich.rules.normalization.text import (
    cache_short_inputs,
    clean_text,
    clean_untruncated_text,
    parse_word_list,
    to_title_case,
)

# Each band with its lowest value.
_EMPLOYEE_BANDS = {
    "1-10": 1,
    "11-50": 11,
    "51-200": 51,
    "201-500": 201,
    "501-1000": 501,
    "1001-5000": 1001,
    "5001-10000": 5001,
    "10001+": 10001,
}
_REVENUE_BANDS = {
    "0-500K": 1,
    "500K-1M": 500_000,
    "1M-5M": 10**6,
    "5M-10M": 5 * 10**6,
    "10M-25M": 10 * 10**6,
    "25M-75M": 25 * 10**6,
    "75M-200M": 75 * 10**6,
    "200M-500M": 200 * 10**6,
    "500M-1B": 500 * 10**6,
    "1B-10B": 10**9,
    "10B-100B": 10**10,
    "100B-1T": 10**11,
    "1T-10T": 10**12,
    "10T+": 10**13,
}
# A larger figure is a phone number, an id or a typo.
_MAX_EMPLOYEES = 5_000_000
_MAX_REVENUE = 10**14

_UNITS = {
    "": 1,
    **dict.fromkeys(("k", "thousand"), 10**3),
    **dict.fromkeys(("m", "mm", "mn", "million"), 10**6),
    **dict.fromkeys(("b", "bn", "billion"), 10**9),
    **dict.fromkeys(("t", "trillion"), 10**12),
}
_AMOUNT = rf"(\d+(?:\.\d+)?)({'|'.join(_UNITS)})"
_BETWEEN = re.compile(rf"{_AMOUNT}(?:[-–—]|to){_AMOUNT}")
_SINGLE = re.compile(rf"(<|under|lessthan|upto)?(>|over|morethan)?(?:~|about)?{_AMOUNT}(\+|ormore)?")
_THOUSANDS_MARK = re.compile(r"(?<=\d)(?:[, '](?=\d{3}\b)|\.(?=\d{3}\b(?! ?(?:[kmb]|th|tr))))")
_EMPLOYEE_WORDS = re.compile(r"employees?|staff|people")
_DOLLAR_WORDS = re.compile(r"us\$|usd|\$")


Span = tuple[float, float]


@cache_short_inputs
def employee_range(value: object) -> str | None:
    """`1-10` to `10001+`. A range that crosses bands, such as `251-1K`, is unknown: either could be false."""
    return _find_band(_parse_span(value, _EMPLOYEE_WORDS), _EMPLOYEE_BANDS, _MAX_EMPLOYEES)


@cache_short_inputs
def revenue_range(value: object) -> str | None:
    """`0-500K` to `10T+`, from dollars. Zero is how vendors say unknown, and other currencies are unknown."""
    return _find_band(_parse_span(value, _DOLLAR_WORDS), _REVENUE_BANDS, _MAX_REVENUE)


def _find_band(span: Span | None, bands: dict[str, int], max_value: int) -> str | None:
    if span is None or not 1 <= span[0] <= min(span[1], max_value):
        return None
    low, high = (bisect_right(list(bands.values()), end) - 1 for end in span)
    return list(bands)[low] if low == high else None


def _parse_span(value: object, ignored: re.Pattern[str]) -> Span | None:
    """Return the minimum and maximum that `value` can mean."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value, value
    text = ignored.sub("", (clean_untruncated_text(value, 64) or "").lower())
    text = _THOUSANDS_MARK.sub("", text)
    if re.search(r"\d +\d", text):
        return None
    text = text.replace(" ", "")
    if between := _BETWEEN.fullmatch(text):
        low_number, low_unit, high_number, high_unit = between.groups()
        if not low_unit and float(low_number) < float(high_number):  # `1-5M`
            low_unit = high_unit
        return _exclude_endpoints(
            float(low_number) * _UNITS[low_unit], float(high_number) * _UNITS[high_unit]
        )
    if single := _SINGLE.fullmatch(text):
        below, above, number, unit, or_more = single.groups()
        figure = float(number) * _UNITS[unit]
        return _exclude_endpoints(0 if below else figure, math.inf if above or or_more else figure)
    return None


def _exclude_endpoints(low: float, high: float) -> Span:
    """Leave out a range's ends, since scales differ in which band an edge belongs to."""
    return (low + 1, high - 1) if high - low >= 2 else (max(low, min(high, 1)), high)


__all__ = [
    "country_code",
    "country_name",
    "description",
    "display_name",
    "employee_range",
    "founded_year",
    "industry",
    "location",
    "normalize_employee_count",
    "normalize_label",
    "normalize_labels",
    "normalize_naics_code",
    "normalize_phone",
    "revenue_range",
]

MAX_DESCRIPTION_LENGTH = 2000
MAX_LABEL_LENGTH = 100
MAX_LABEL_COUNT = 200

_EARLIEST_YEAR = 1000
_YEAR = re.compile(r"(\d{4})(?:\.0|-\d\d(?:-\d\d(?:[T ][\d:.+Z-]+)?)?)?")
_ACRONYMS = parse_word_list("ai api ar b2b b2c crm erp hr hvac ict it ngo pr reit tv vr")
# Only with the semicolon: `html.unescape` alone would also rewrite `Smith&notes`.
_ENTITY = re.compile(r"&(?:[A-Za-z]{2,8}|#\d{1,6}|#x[\da-fA-F]{1,5});")


def founded_year(value: object) -> int | None:
    """The year of a number or an ISO date, unless it is implausible or in the future."""
    if isinstance(value, str):
        found = _YEAR.fullmatch(clean_untruncated_text(value, 40) or "")
        value = int(found[1]) if found else None
    if isinstance(value, int | float) and _EARLIEST_YEAR <= value <= datetime.now(UTC).year:
        return int(value) if value == int(value) else None
    return None


@cache_short_inputs
def industry(value: object) -> str | None:
    """In title case: `IT Services and IT Consulting`."""
    text = display_name(value)
    return text and clean_text(to_title_case(text.lower(), _ACRONYMS), MAX_NAME_LENGTH)


def description(value: object) -> str | None:
    """A company's description or a person's summary."""
    return clean_text(value, MAX_DESCRIPTION_LENGTH)


def display_name(value: object) -> str | None:
    """A name or a job title as it was spelt, with HTML entities read: `AT&amp;T` is `AT&T`."""
    text = clean_text(value, MAX_NAME_LENGTH)
    while text and "&" in text and (plain := _ENTITY.sub(_unescape_entity, text)) != text:
        text = clean_text(plain, MAX_NAME_LENGTH)
    return text


def _unescape_entity(entity: re.Match[str]) -> str:
    plain = html.unescape(entity[0])
    return entity[0] if plain.endswith(";") else plain


def normalize_phone(value: object, country: str | None = None) -> str | None:
    """Return a valid number in E.164. A number without a calling code needs the ISO code `country`."""
    try:
        number = phonenumbers.parse(clean_untruncated_text(value, 64) or "", country)
    except phonenumbers.NumberParseException:
        return None
    if not phonenumbers.is_valid_number(number):
        return None
    return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)


def normalize_employee_count(value: object) -> int | None:
    """Return an exact head count. A range is not one, and vendors send 0 for unknown."""
    low, high = _parse_span(value, _EMPLOYEE_WORDS) or (0, 0)
    return int(low) if 1 <= low == high <= _MAX_EMPLOYEES and low == int(low) else None


def normalize_naics_code(value: object) -> str | None:
    """Return a code of 2 to 6 digits."""
    code = str(value).strip() if isinstance(value, str | int) else ""
    return code if re.fullmatch(r"[1-9][0-9]{1,5}", code) else None


def normalize_label(value: object) -> str | None:
    """Return a vendor's category in lowercase, with single spaces for underscores and hyphens."""
    text = clean_untruncated_text(value, MAX_LABEL_LENGTH)
    return text and clean_untruncated_text(re.sub(r"[\s_-]+", " ", text.lower()), MAX_LABEL_LENGTH)


def normalize_labels(value: object) -> list[str] | None:
    """Return the distinct labels of a list, sorted so that another order is no change."""
    labels = map(normalize_label, value) if isinstance(value, list) else ()
    return sorted(set(filter(None, labels)))[:MAX_LABEL_COUNT] or None
