"""Whether a replaced value is a change, or only another wording of the same value."""

from typing import Literal

from enrich.rules.facts.entity_state import Fact
from enrich.rules.fields import get_field
from enrich.rules.normalization.company_names import is_same_company_name
from enrich.rules.normalization.person_names import is_name_variant
from enrich.rules.normalization.text import fold_accents, parse_word_list, split_words
from enrich.subjects import Subject

_VENDOR_WORDED_FIELDS = parse_word_list(
    "description summary industry technologies seniority department logo avatar"
)
"""Each vendor has its own text, taxonomy or image, so two vendors' values are not comparable."""
_STOP_WORDS = parse_word_list("of and the for")
_TITLE_ABBREVIATIONS = {
    "sr": "senior",
    "snr": "senior",
    "jr": "junior",
    "mgr": "manager",
    "dir": "director",
    "eng": "engineering",
    "ops": "operations",
    "hr": "human resources",
    "vp": "vice president",
    "svp": "senior vice president",
    "evp": "executive vice president",
    "ceo": "chief executive officer",
    "cfo": "chief financial officer",
    "cio": "chief information officer",
    "cmo": "chief marketing officer",
    "coo": "chief operating officer",
    "cro": "chief revenue officer",
    "cto": "chief technology officer",
    "cofounder": "co founder",
}


def classify_change(
    subject: Subject, name: str, old: Fact, new: Fact
) -> Literal["changed", "reworded"] | None:
    """Return None if only details beside the value's text differ, such as the date of a verification."""
    field = get_field(name, subject.name)
    old_text, new_text = field.format_value(old.value), field.format_value(new.value)
    if old_text == new_text:
        is_equally_usable = field.get_unverified_reason(old.value) == field.get_unverified_reason(new.value)
        return None if is_equally_usable else "changed"
    if name in _VENDOR_WORDED_FIELDS and _get_vendor(old) != _get_vendor(new):
        return "reworded"
    is_plain_text = field.value_type is str and field.can_truncate
    return "reworded" if is_plain_text and _is_same_text(name, old_text, new_text) else "changed"


def _is_same_text(name: str, old: str, new: str) -> bool:
    old_words, new_words = _list_words(old), _list_words(new)
    if "".join(old_words) == "".join(new_words):
        return True
    match name:
        case "name":
            return is_same_company_name(old, new)
        case "full_name":
            return is_name_variant(old, new)
        case "title":
            return _expand_title(old_words) == _expand_title(new_words)
        case "location":
            return set(old_words) <= set(new_words) or set(new_words) <= set(old_words)
    return False


def _list_words(text: str) -> list[str]:
    return split_words(fold_accents(text), keep="+#")


def _expand_title(title_words: list[str]) -> set[str]:
    return {
        part for word in title_words for part in _TITLE_ABBREVIATIONS.get(word, word).split()
    } - _STOP_WORDS


def _get_vendor(fact: Fact) -> str:
    return fact.source.partition(".")[0]
