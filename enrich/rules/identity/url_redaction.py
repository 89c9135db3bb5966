"""Removing a person's identifiers from a URL that a caller supplied."""

import re
from collections.abc import Collection
from urllib.parse import urlsplit

PLACEHOLDER = "erased"
_TERM_START = r"(?:(?<![\w.-])|(?<=%[0-9a-f]{2})|(?<=www\.))"
_TERM_END = r"(?![\w-]|\.\w)"


def get_search_term(identity_key: str) -> str:
    """Return the part of `identity_key` that every spelling of it in free text contains."""
    return identity_key.partition(":")[2].partition("|")[0].removeprefix("https://www.")


def redact_url(url: str, options: Collection[str]) -> str:
    """Replace each of `terms` after the host, in any case and percent-encoding, with `PLACEHOLDER`."""
    if not options:
        return url
    alternatives = "|".join(
        "".join(map(_build_pattern, term)) for term in sorted(options, key=len, reverse=True)
    )
    origin, host, remainder = url.partition(urlsplit(url).netloc)
    pattern = f"{_TERM_START}(?:{alternatives}){_TERM_END}"
    return origin + host + re.sub(pattern, PLACEHOLDER, remainder, flags=re.IGNORECASE)


def _build_pattern(character: str) -> str:
    encodings = ["%" + variant.encode().hex("%") for variant in (character.lower(), character.upper())]
    literal = "[ +_.-]" if character == " " else re.escape(character)
    return f"(?:{'|'.join([literal, *encodings])})"
