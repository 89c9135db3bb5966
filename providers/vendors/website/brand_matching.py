"""How closely a name or a LinkedIn slug matches a domain. A name that does not match it is not trusted."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Self

import idna

from enrich.rules.normalization import company_names, host_lists
from enrich.rules.normalization.hosts import parse_registration
from enrich.rules.normalization.text import list_ascii_spellings, parse_word_list, split_words

CONJUNCTIONS = parse_word_list("the and of for at de del du des la le et und")

_MIN_WORD_LENGTH = 4
_MAX_WORD_COUNT = 12
_PADDING = re.compile(
    r"^(?:get|try|use|join|the|weare|my|go|shop|buy)(?=.{3})"
    r"|(?<=.{3})-?(?:hq|app|inc|llc|llp|ltd|corp|co|group|usa|us|uk|intl|global|online|official|com)$"
    r"|(?<=.{3})-?(?:mfg|mgmt|mgt|svcs)$"
    r"|(?<=.{4})-[a-z]{2}$"
)
"""What a domain or a slug adds to a name that was already taken."""


class Match(IntEnum):
    """For the label `tarnvale`, or `tvr` in the case of initials."""

    NONE = 0
    SHARED_WORD = 1
    """`Tarn Robotics`."""
    CONTAINED = 2
    """`Tarn Vale Robotics` or `Orrin Tarnvale`: some of the name's words yield the label."""
    ABBREVIATED = 3
    """`Tarn Vale Robotics` for `tvr`: every word contributes to the label."""
    EXACT = 4
    """`Tarn Vale Ltd`."""


@dataclass(frozen=True)
class Brand:
    domain: str
    """The domain that its owner registered, or was given by a site builder."""
    label: str
    """`tarn-vale`, of `tarn-vale.co.uk`."""

    @classmethod
    def from_host(cls, host: str) -> Self:
        owner = parse_registration(host)
        domain = owner.domain if owner else host
        if domain in host_lists.BUILDER_SITES:
            domain = ".".join(host.split(".")[-domain.count(".") - 2 :])
        label = domain.partition(".")[0]
        return cls(domain, idna.decode(label) if label.startswith("xn--") else label)

    @cached_property
    def _spellings(self) -> set[str]:
        variants = (self.label, _PADDING.sub("", self.label, count=1), _PADDING.sub("", self.label))
        return {"".join(parts) for text in variants for parts in split_spellings(text)} - {""}

    def match(self, name: str) -> Match:
        whole_domain = self.domain.replace(".", "").replace("-", "")
        best = Match.NONE
        for parts in split_spellings(name):
            parts = parts[:_MAX_WORD_COUNT]
            core = strip_legal_form(parts)
            if not {"".join(parts), "".join(core)}.isdisjoint({*self._spellings, whole_domain}):
                return Match.EXACT
            best = max([best, *(_match_label(label, parts, core) for label in self._spellings)])
        return best

    def is_mentioned_in(self, text: str) -> bool:
        """Return True if consecutive words of `text` spell the label: `Robots by Tarn Vale`."""
        return any(_has_phrase(parts, label) for parts in split_spellings(text) for label in self._spellings)


def split_spellings(text: str) -> list[list[str]]:
    """Return the lowercase words of each way to spell `text` in a domain."""
    variants = {text.replace("&", " and "), text}
    return [
        split_words(re.sub("['’]", "", plain)) for each in variants for plain in list_ascii_spellings(each)
    ]


def strip_legal_form(parts: list[str]) -> list[str]:
    while len(parts) > 1 and parts[-1] in company_names.SUFFIXES:
        parts = parts[:-1]
    return parts[1:] if len(parts) > 1 and parts[0] == "the" else parts


def _match_label(label: str, parts: list[str], core: list[str]) -> Match:
    optional = [part in CONJUNCTIONS or part not in core or len(part) == 1 for part in parts]
    if len(core) > 1 and _is_abbreviation(label, parts, optional):
        return Match.ABBREVIATED
    may_skip_words = len(label) > 2 and _is_abbreviation(label, parts, [i > 0 for i in range(len(parts))])
    if may_skip_words or _has_phrase(parts, label):
        return Match.CONTAINED
    initials = "".join(part[0] for part in core if part not in CONJUNCTIONS)
    starts_label = any(len(text) > 1 and label.startswith(text) for text in (*core[:1], initials))
    shares_word = starts_label or any(len(part) >= _MIN_WORD_LENGTH and part in label for part in core)
    return Match.SHARED_WORD if shares_word else Match.NONE


def _is_abbreviation(label: str, parts: Sequence[str], optional: Sequence[bool]) -> bool:
    """Return True if `label` joins a prefix of each of `parts`, in order. Optional parts may be left out."""
    offsets = {0}
    for part, is_optional in zip(parts, optional, strict=True):
        prefixes = [
            part[:length] for length in range(0 if is_optional else 1, min(len(part), len(label)) + 1)
        ]
        offsets = {at + len(prefix) for at in offsets for prefix in prefixes if label.startswith(prefix, at)}
    return len(label) in offsets


def _has_phrase(parts: list[str], label: str) -> bool:
    starts = (index for index, part in enumerate(parts) if label.startswith(part))
    return any("".join(parts[start : start + length]) == label for start in starts for length in range(1, 7))
