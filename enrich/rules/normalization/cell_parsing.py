"""Finding the one link or address in a cell, through the wrapping that pasting and exporting add."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from enrich.rules.normalization.hosts import to_ascii_host
from enrich.rules.normalization.text import clean_untruncated_text

MAX_CELL_LENGTH = 2048

# A fast path that matches nearly every link from a vendor: no wrapper and no placeholder.
_PLAIN_LINK = re.compile(r"(?:https?://)?[a-z0-9][a-z0-9.-]{0,200}\.[a-z]{2,24}(?:/[A-Za-z0-9./_-]{0,200})?")
# A spreadsheet formula, HTML, Markdown, `Name <link>`, `Label: link`, `link (note)` and `Name (link)`.
_WRAPPED = re.compile(
    r"""=hyperlink\( ?"([^"]+)".*"""
    r"""|<a [^<>]*?href=["']([^"']+)["'][^<>]*>[^<>]*</a>"""
    r"""|\[[^\[\]]*\]\((\S+)\)"""
    r"""|[^<>@]*<([^<>]+)>[.,;]?"""
    r"""|(?:web ?site|web|url|homepage|domain|linkedin|e-?mail) ?: ?(.+)"""
    r"""|(\S+) \([^()@.]*\)"""
    r"""|[^()@.]+ \((\S+\.\S+)\)""",
    re.IGNORECASE,
)
CELL_EDGES = " \"'`<>()[]{},;|“”‘’«»"
# A comma inside a path belongs to the path, unless another link starts there.
_SEPARATOR = re.compile(
    r"""["']?(?:[ ,;|]* [ ,;|]*|[,;|](?=["']?(?:https?:|www\.))|(?<=/)[,;|])["']?""", re.IGNORECASE
)
_SPACE_AFTER_PREFIX = re.compile(r"(://|\bwww\.) ", re.IGNORECASE)
_SPACES_IN_PATH = re.compile(r"[^ ./]+\.[^ /]+/[^ ]+(?: [^ .@]+)+$")
_LINK = re.compile(
    r"(?:h?t{1,2}ps?(?:[:;]/*|/+:?/*)|mailto:|:?//)*"  # Also matches a mistyped or repeated scheme.
    r"(?P<user>[^/?#@]*@)?(?P<host>[^/?#:@]+)(?::\d{0,5})?"
    r"(?P<path>/[^?#]*)?(?P<tail>[?#].*)?",
    re.IGNORECASE,
)
_WWW = re.compile(r"(?:w{3,4}\d{0,2}\.|ww\d{1,2}\.)+")
# Redirects that a platform or a mail filter puts around a link. The one group that matches is the target.
_REDIRECT = re.compile(
    r"(?:https?://)?(?:[a-z0-9-]+\.){0,3}(?:"
    r"(?:linkedin\.com/(?:redir/[a-z-]+|safety/go)|google\.[a-z.]{2,6}/url|youtube\.com/redirect"
    r"|facebook\.com/l\.php|l\.instagram\.com|safelinks\.protection\.outlook\.com)"
    r"/?\?(?:[^&]*&)*?(?:url|q|u)=([^&]+).*"
    r"|urldefense\.com/v3/__(.+?)__;.*)",
    re.IGNORECASE,
)


class Link(NamedTuple):
    host: str
    """In punycode, without `www`."""
    segments: tuple[str, ...]
    tail: str
    """The query and fragment."""
    is_mailbox: bool


def split_entries(value: object) -> list[str]:
    """What a cell lists, each without quotes, brackets or label."""
    if isinstance(value, str) and _PLAIN_LINK.fullmatch(value):
        return [value]
    text = clean_untruncated_text(value, MAX_CELL_LENGTH)
    if text is None:
        return []
    if wrapped := _WRAPPED.fullmatch(text):
        text = next(group for group in wrapped.groups() if group)
    text = _SPACE_AFTER_PREFIX.sub(r"\1", text).removesuffix("%20")
    if " " in text and _SPACES_IN_PATH.match(text.rpartition("://")[2]):
        text = text.replace(" ", "%20")
    return [entry.strip(CELL_EDGES) for entry in _SEPARATOR.split(text.strip(CELL_EDGES)) if entry != "/"]


def parse_links(value: object) -> list[Link]:
    """Every link in a cell. Empty if anything else is there: `Tarn Vale.com` must not become `vale.com`."""
    found = [_parse_link(entry) for entry in split_entries(value)]
    return [*filter(None, found)] if all(found) else []


def get_only_value(readings: set[str | None]) -> str | None:
    """Return the only distinct value, or None if there are several, because a choice would be a guess."""
    return next(iter(readings)) if len(readings) == 1 else None


@lru_cache(maxsize=256)
def _parse_link(entry: str) -> Link | None:
    while redirect := _REDIRECT.fullmatch(entry):
        entry = unquote(redirect[1] or redirect[2])
    parts = _LINK.fullmatch(entry.replace("\\", "/"))
    host = parts and to_ascii_host(parts["host"].lstrip("*."))
    if not parts or not host or (parts["user"] and re.search("[,;|]", parts["user"])):
        return None
    if www := _WWW.match(host):
        host = host[www.end() :]
    segments = tuple(filter(None, (parts["path"] or "").split("/")))
    return Link(host, segments, parts["tail"] or "", is_mailbox=bool(parts["user"]))
