"""People's names: their parts, and when two spellings can be one person."""

import re
from functools import cache, lru_cache
from itertools import product, takewhile
from typing import NamedTuple

lazy from nameparser import parse
lazy from nicknames import NickNamer

from enrich.rules.normalization.company_names import MAX_NAME_LENGTH
from enrich.rules.normalization.text import (
    clean_text,
    clean_untruncated_text,
    fold_accents,
    list_ascii_spellings,
    parse_word_list,
    split_words,
)

_FAMILY_FIRST_SCRIPT = re.compile(r"[\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af ]{2,}")
_HEADLINE = re.compile(r" [-–—•·] .*|\|.*")
_VOWEL = re.compile("[aeiouyаеиоуыэюя]")
_TRAILING_ANNOTATION = re.compile(r"[(,].*")
_APOSTROPHE = re.compile("['’‘`ʼ]")
_NOT_ONE_PERSON = re.compile(r"[{;]|\w (?:&|/|and|und) \w|\w (?:gmbh|llc|ltd|inc|corp)\b", re.IGNORECASE)
_GENERATIONS = {"jr": "jr", "junior": "jr", "sr": "sr", "senior": "sr", "ii": "ii", "iii": "iii", "iv": "iv"}
_PLACEHOLDERS = parse_word_list("""
    linkedin_member linkedin_user linkedin_mitglied membre_de_linkedin utilisateur_linkedin
    miembro_de_linkedin
    usuario_de_linkedin usuario_do_linkedin utente_linkedin linkedin_lid private_profile anonymous
    anonymous_user deleted_user former_employee first_last first_name last_name full_name your_name no_name
    first_name_last_name firstname_lastname firstname lastname name_surname vorname_nachname fnu_lnu
    test test_test test_user test_contact test_lead test_account demo_user guest_user asdf_asdf
    unknown_unknown unknown_user unknown_contact unknown_name null_null none_none nan_nan undefined_undefined
    n_a_n_a hiring_manager office_manager human_resources accounts_payable customer_service customer_support
    sales_team support_team front_desk sir_madam sir_or_madam to_whom_it_may_concern
""")


class PersonName(NamedTuple):
    """The parts of a name in their given spelling, without honorifics and credentials."""

    given: str
    middle: str
    family: str
    generation: str
    """`jr`, `sr` or a numeral, which distinguishes a parent from a child."""
    nickname: str
    """`Bob`, of `Robert (Bob) Tarn`."""


@lru_cache(maxsize=4096)
def parse_name(full: str) -> PersonName:
    text = _HEADLINE.sub("", full)
    name = parse(text)
    if name.suffix and not name.family:  # In `Wenlo MA` the capitals mark a surname, not a degree.
        name = parse(text.title())
    elif surname := _find_leading_surname(text, name.title):
        name = parse(f"{surname.title()}, {text.removeprefix(surname)}")
    suffixes = split_words(name.suffix.lower())
    generation = next((_GENERATIONS[suffix] for suffix in suffixes if suffix in _GENERATIONS), "")
    return PersonName(name.given, name.middle, name.family, generation, name.nickname)


def _find_leading_surname(text: str, honorific: str) -> str | None:
    """Return `TARNIER` for `TARNIER Jean-Charles`. Return None for `AJ Tarn` and `DR Ilse Tarn`."""
    parts = text.split()
    surname = " ".join(takewhile(str.isupper, parts))
    rest = text.removeprefix(surname)
    is_word = len(surname) > 2 and "." not in surname and _VOWEL.search(fold_accents(surname))
    is_honorific = honorific and len(parts) > 2
    return (
        surname if is_word and rest.strip()[:1].isupper() and "," not in text and not is_honorific else None
    )


def split_person_name(full: str) -> tuple[str, str] | None:
    """The first and last name, or None unless both are there."""
    text = clean_untruncated_text(full, MAX_NAME_LENGTH)
    if text is None or is_placeholder_person(text):
        return None
    name = parse_name(text)
    first, last = clean_text(name.given, MAX_NAME_LENGTH), clean_text(name.family, MAX_NAME_LENGTH)
    return (first, last) if first and last else None


def join_person_name(first: str, last: str) -> str:
    """A full name in the order of its script."""
    return f"{last} {first}" if is_family_first(first + last) else f"{first} {last}"


def is_family_first(name: str) -> bool:
    """Whether the name is in Chinese, Japanese or Korean script, where it may also have no space."""
    return bool(_FAMILY_FIRST_SCRIPT.fullmatch(name))


def is_placeholder_person(name: str) -> bool:
    """Whether this is a label, a number, a template, a firm or several people rather than one name."""
    text = " ".join(split_words(fold_accents(name)))
    if text in _PLACEHOLDERS or not any(map(str.isalpha, text)):
        return True
    # Ignore text after a bracket, a comma or a headline separator, which can contain anything.
    return bool(_NOT_ONE_PERSON.search(_TRAILING_ANNOTATION.sub("", _HEADLINE.sub("", name))))


def is_same_person_name(a: str, b: str) -> bool:
    """Whether two names can be one person's. Parts may be missing or initials, but none may differ."""
    first, second = clean_untruncated_text(a, MAX_NAME_LENGTH), clean_untruncated_text(b, MAX_NAME_LENGTH)
    if not first or not second:
        return False
    one, other = parse_name(first), parse_name(second)
    if one.generation and other.generation and one.generation != other.generation:
        return False
    return any(_has_same_words(*pair) for pair in product(_list_spellings(one), _list_spellings(other)))


def is_name_variant(a: str, b: str) -> bool:
    """Like `same_person_name`, but a first name may be a nickname of the other: `Mike Tarn`, `Michael Tarn`.

    Use it only for two records that share an identifier, as one nickname can stand for several names.
    """
    if is_same_person_name(a, b):
        return True
    pairs = ((clean_untruncated_text(one, MAX_NAME_LENGTH), other) for one, other in ((a, b), (b, a)))
    return any(
        is_same_person_name(each, other) for one, other in pairs if one for each in _list_variants(one)
    )


def _list_variants(full_name: str) -> list[str]:
    name = parse_name(full_name)
    first_names = {name.nickname, *_load_nicknames().nicknames_of(fold_accents(name.given))} - {""}
    return [f"{first} {name.middle} {name.family} {name.generation}" for first in first_names]


@cache
def _load_nicknames() -> NickNamer:
    return NickNamer()


def _list_spellings(name: PersonName) -> list[list[str]]:
    """The name's words, with a hyphen read both as a space and as nothing."""
    parts = (name.given, name.middle, name.family)
    text = _APOSTROPHE.sub("", " ".join(parts))
    if is_family_first(text):
        return [["".join(reversed(parts))]]
    variants = {
        variant for plain in list_ascii_spellings(text) for variant in (plain, plain.replace("-", ""))
    }
    spellings = [found for variant in variants if (found := split_words(variant))]
    # `J. Robert Quenby` goes by Robert.
    return spellings + [
        rest for first, *rest in spellings if len(rest) > 1 and len(first) == 1 < len(rest[0])
    ]


def _has_same_words(one: list[str], other: list[str]) -> bool:
    if sorted(one) == sorted(other):  # Exports often swap the two columns.
        return True
    if len(one) < 2 or len(other) < 2:
        return False
    if "".join(one) == "".join(other) and (one[0] == other[0] or one[-1] == other[-1]):
        return True
    ends = ((one[0], other[0]), (one[-1], other[-1]))
    shares_a_word = any(a == b and len(a) > 1 for a, b in ends)
    return (
        shares_a_word
        and all(_is_same_word_or_initial(*end) for end in ends)
        and _has_compatible_middle_names(one[1:-1], other[1:-1])
    )


def _has_compatible_middle_names(one: list[str], other: list[str]) -> bool:
    fewer, more = sorted((one, other), key=len)
    return all(any(_is_same_word_or_initial(word, candidate) for candidate in more) for word in fewer)


def _is_same_word_or_initial(a: str, b: str) -> bool:
    return a == b or a == b[0] or b == a[0]
