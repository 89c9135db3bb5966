"""Text from callers and vendors, made safe to store and to compare."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache, wraps

# Controls that are not whitespace, invisible formatting, and lone surrogates, which Postgres refuses.
_NOISE = re.compile(
    r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    r"\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\ufff9-\uffff\U000e0000-\U000e007f]"
)
_ALPHANUMERIC = re.compile(r"[^\W_]")
_LATIN_OR_GREEK_ACCENTS = re.compile(r"(?<=[a-zα-ωæø])[\u0300-\u036f]+")
_UNDECOMPOSED = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})


def parse_word_list(text: str) -> frozenset[str]:
    """A word list written as running text. An underscore stands for a space inside an entry."""
    return frozenset(word.replace("_", " ") for word in text.split())


_BLANK_MARKERS = parse_word_list(r"""
    n/a n\a n.a n/d n.d k.a na nan nil null none undefined unknown unk tbd tba tbc empty blank missing
    unspecified unavailable undisclosed redacted not_available not_applicable not_provided not_specified
    not_found not_known not_set not_given not_listed not_disclosed no_data no_value no_information
    to_be_determined to_be_confirmed please_select object_object \n xxx xxxx xxxxx
    unbekannt keine_angabe inconnu non_renseigné desconocido no_aplica desconhecido sconosciuto onbekend
    n.v.t неизвестно нет_данных 不明 未知 无 なし 없음
""")
_SPREADSHEET_ERRORS = parse_word_list("#ref! #value! #name? #div/0! #num! #error! #spill! #nv")
# These are names with this capitalisation, and blank markers with any other.
_NAMES_LIKE_BLANK_MARKERS = parse_word_list("Na Nan Nil")

_MAX_CACHED_LENGTH = 100

_WORD = re.compile(r"[\w\u0300-\u036f]+(?:['’]s\b)?")
_SMALL_WORDS = parse_word_list("and of the for in on to or upon am an der de del da do du en sur")


def cache_short_inputs[T](read: Callable[..., T]) -> Callable[..., T]:
    """Cache a parser of values that many records share, such as countries. Long text is not cached."""
    cached_read = lru_cache(maxsize=1024)(read)

    @wraps(read)
    def read_with_cache(*values: object) -> T:
        for value in values:
            if not (value is None or (isinstance(value, str) and len(value) <= _MAX_CACHED_LENGTH)):
                return read(*values)
        return cached_read(*values)

    return read_with_cache


def clean_text(value: object, limit: int) -> str | None:
    """Return one line of at most `limit` characters, or None if `value` is blank or a placeholder."""
    if not isinstance(value, str):
        return None
    text = normalize_whitespace(value.lstrip()[: limit * 4 + 1024])[:limit].rstrip()
    return None if is_blank_marker(text) else text


def clean_untruncated_text(value: object, limit: int) -> str | None:
    """As `clean_text`, but None for a longer value: a truncated identifier could match another entity."""
    text = clean_text(value, limit + 2)
    return text if text and len(text) <= limit and len(str(value).strip()) <= limit * 4 + 1024 else None


def normalize_whitespace(text: str) -> str:
    """Apply NFC, collapse whitespace and remove invisible characters."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _NOISE.sub("", text))
    return " ".join(text.split())


def is_blank_marker(text: str) -> bool:
    """Return True if normalised `text` is a placeholder for an empty cell, such as `n/a`."""
    if not _ALPHANUMERIC.search(text):
        return True
    lowered = text.lower()
    if lowered.strip(" .-_*?!#'\"()[]<>") in _BLANK_MARKERS:
        return text not in _NAMES_LIKE_BLANK_MARKERS
    return lowered in _SPREADSHEET_ERRORS


def fold_case(text: str) -> str:
    """Without differences of case, character width or Unicode form."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


def fold_accents(text: str) -> str:
    """As `fold_case`, and without Latin and Greek accents. In other scripts a mark makes another letter."""
    if text.isascii():
        return text.lower()
    bare = _LATIN_OR_GREEK_ACCENTS.sub("", unicodedata.normalize("NFD", fold_case(text)))
    return unicodedata.normalize("NFC", bare).translate(_UNDECOMPOSED)


def list_ascii_spellings(text: str) -> set[str]:
    """The ways that people type this without accents: Müller as muller and as mueller."""
    return {fold_accents(text), fold_accents(fold_case(text).translate(_UMLAUTS))}


def split_words(text: str, keep: str = "") -> list[str]:
    """The runs of letters, digits, marks and characters in `keep`, in any script."""
    return "".join(
        char if char.isalnum() or char in keep or unicodedata.category(char)[0] == "M" else " "
        for char in text
    ).split()


def to_title_case(text: str, acronyms: frozenset[str] = frozenset()) -> str:
    """Lowercase text in title case, leaving small words such as `of` alone."""

    def capitalize_word(found: re.Match[str]) -> str:
        word = found[0]
        if word in acronyms:
            return word.upper()
        return word if found.start() and word in _SMALL_WORDS else word.capitalize()

    return _WORD.sub(capitalize_word, text)
