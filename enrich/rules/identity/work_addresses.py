"""Whether a work address is consistent with a person's name and employer."""

import re

from enrich.rules.normalization.company_names import is_brand_of
from enrich.rules.normalization.hosts import parse_registration
from enrich.rules.normalization.person_names import parse_name
from enrich.rules.normalization.text import list_ascii_spellings, split_words

_MAX_INITIALS = 3
_MAX_INITIAL_LENGTH = 2
_MIN_OMITTED_LETTERS = 3
"""In the short form of a given name. `chris` stands for Christopher, but `paul` does not for Paula."""


def is_address_of_name(address: str, full_name: str) -> bool:
    """Return True if the local part is built from the name: `jane.pell`, `jpell`, `pellj`, `jane`, `jp`."""
    tokens = re.findall(r"[^\W\d_]+", address.partition("@")[0].partition("+")[0])
    name = parse_name(full_name)
    given, middle, family = (_get_spellings(part) for part in (name.given, name.middle, name.family))
    given_forms, middle_forms = (_build_pattern(words, has_short_forms=True) for words in (given, middle))
    family_forms = _build_pattern(family, has_short_forms=False)
    first, last = f"(?:{given_forms})(?:{middle_forms})?", f"(?:{family_forms})"
    local = "".join(tokens)
    if local in given | middle | family:
        return True
    if not re.fullmatch(f"{first}{last}{{1,2}}|{last}{{1,2}}{first}", local):
        return False
    # Two abbreviations match too many people, unless they are plain initials.
    return len(local) <= _MAX_INITIALS or any(word in local for word in given | family if len(word) > 1)


def is_address_at_employer(address: str, domain: str | None, name: str | None) -> bool:
    """Return True if the address has the brand of the employer's `domain` or, without one, of its `name`."""
    owner = parse_registration(address.rpartition("@")[2])
    if owner is None:
        return False
    if domain:
        employer = parse_registration(domain)
        return employer is not None and employer.label == owner.label
    return name is not None and is_brand_of(owner.label, name)


def _build_pattern(words: set[str], *, has_short_forms: bool) -> str:
    """Match each word and its initials. A longer prefix of a surname is another surname: Martin, Martinez."""
    prefixes = (
        word[:length]
        for word in words
        for length in range(1, len(word) + 1)
        if length <= _MAX_INITIAL_LENGTH
        or length == len(word)
        or (has_short_forms and len(word) - length >= _MIN_OMITTED_LETTERS)
    )
    return "|".join(map(re.escape, prefixes)) or "(?!)"


def _get_spellings(part: str) -> set[str]:
    """Return each word of a name part, and all of its words joined, without accents."""
    spellings = [split_words(spelling) for spelling in list_ascii_spellings(part)]
    return {word for words in spellings for word in (*words, "".join(words)) if word}
