"""The size limit of JSON from callers. Parsed JSON can take 30 times the memory of its text."""

import re

from enrich.errors import EnrichError

MAX_JSON_TOKENS = 4_000_000
"""Commas, colons and opening brackets outside strings: 40 for each item of the largest run."""

# Possessive quantifiers keep the match linear in time and constant in memory.
_TOO_MANY_TOKENS = re.compile(
    rb'(?:(?:[^",:\[{]++|"(?:[^"\\]++|\\.)*+")*+[,:\[{]){%d}+' % (MAX_JSON_TOKENS + 1), re.DOTALL
)


def check_json_size(text: bytes | str) -> None:
    """Raise `too_large` if the UTF-8 `text` has more than `MAX_JSON_TOKENS` tokens, without parsing it."""
    if len(text) <= MAX_JSON_TOKENS:
        return
    if _TOO_MANY_TOKENS.match(text.encode(errors="replace") if isinstance(text, str) else text):
        raise EnrichError(
            "too_large",
            f"The JSON has more than {MAX_JSON_TOKENS:,} keys and values. Send fewer items in one request.",
        )
