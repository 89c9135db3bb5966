"""Parses the parts of an HTML page that can describe its owner."""

import codecs
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from lxml import etree  # type: ignore[import-untyped]

from enrich.rules.normalization.text import normalize_whitespace
from providers.url_fetcher import FetchResult

MAX_TEXT_LENGTH = 4000
MAX_LINKS = 200
MAX_NOTICES = 5
MAX_DEPTH = 512
"""As in browsers. The parser searches the open elements at every end tag, so more would be slow."""

_CHUNK_BYTES = 16 * 1024
_CHARSET = re.compile(rb"""charset\s*=\s*["']?([\w-]{1,40})""", re.IGNORECASE)
_META_CHARSET = re.compile(rb"<meta[^<>]{1,200}?" + _CHARSET.pattern, re.IGNORECASE)
_JSON_START = re.compile(r"\{|(?<!<!)(?<!CDATA)\[")
_JSON = json.JSONDecoder(strict=False)
_COPYRIGHT = re.compile(r"(?:©|\(c\)|\bcopyright\b)(\s{0,20}[^\n]{1,120})", re.IGNORECASE)
_INLINE_TAGS = ("a", "b", "em", "font", "i", "small", "span", "strong", "sup", "time")
_INVISIBLE_TAGS = ("title", "script", "style", "noscript", "template", "svg")


class LinkedImage(NamedTuple):
    link: str
    source: str
    alt: str


@dataclass(frozen=True, slots=True)
class HtmlPage:
    url: str
    title: str
    meta: Mapping[str, str]
    """By lowercase `property` or `name`. The first of each."""
    canonical: str
    json_ld: list[object]
    linkedin_links: list[str]
    linked_images: list[LinkedImage]
    embeds: list[str]
    """The URLs of its scripts and frames."""
    text: str
    """The start of the visible text."""
    copyright_notices: list[str]
    """The visible text that follows each copyright sign, up to the end of its line."""


def parse_page(fetched: FetchResult) -> HtmlPage | None:
    """None for what is empty or not HTML."""
    content_type = fetched.headers.get("Content-Type", "text/html")
    if "html" not in content_type.lower() or not fetched.body.strip():
        return None
    content, reader = _decode_body(fetched.body, content_type).encode(errors="replace"), _Reader()
    parser = etree.HTMLParser(target=reader, encoding="utf-8")
    with suppress(etree.XMLSyntaxError):
        for start in range(0, len(content), _CHUNK_BYTES):
            if reader.depth <= MAX_DEPTH:
                parser.feed(content[start : start + _CHUNK_BYTES])
        parser.close()
    return reader.build_page(fetched.url)


class _Reader:
    """Takes the parser's events. No tree is built: a page can be written so as to make that very slow."""

    def __init__(self) -> None:
        self.depth = 0
        self._meta: dict[str, str] = {}
        self._canonical = ""
        self._linkedin_links: list[str] = []
        self._images: list[LinkedImage] = []
        self._embeds: list[str] = []
        self._title: list[str] = []
        self._text: list[str] = []
        self._scripts: list[list[str]] = []
        self._link: str | None = None
        self._sink = self._text
        """Where text goes at this point of the page."""
        self._invisible_depth = 0
        """Of the open element whose content a visitor does not read, if there is one."""

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self.depth += 1
        if tag in ("script", "iframe", "frame") and "src" in attributes:
            self._embeds.append(attributes["src"])
        if self._invisible_depth:
            return
        if tag in _INVISIBLE_TAGS:
            self._invisible_depth, self._sink = self.depth, self._select_sink(tag, attributes)
        elif tag in ("meta", "link", "a", "img"):
            self._record_element(tag, attributes)

    def end(self, tag: str) -> None:
        if self.depth == self._invisible_depth:
            self._invisible_depth, self._sink = 0, self._text
        if tag == "a":
            self._link = None
        self._text.append(" " if tag in _INLINE_TAGS else "\n")
        self.depth -= 1

    def data(self, text: str) -> None:
        self._sink.append(text.replace("\n", " "))

    def close(self) -> None:
        """The parser requires it."""

    def build_page(self, url: str) -> HtmlPage:
        return HtmlPage(
            url=url,
            title=_join_and_truncate(self._title),
            meta=self._meta,
            canonical=self._canonical,
            json_ld=[_parse_json_ld("".join(script)) for script in self._scripts[:MAX_LINKS]],
            linkedin_links=self._linkedin_links[:MAX_LINKS],
            linked_images=self._images[:MAX_LINKS],
            embeds=self._embeds[:MAX_LINKS],
            text=_join_and_truncate(self._text),
            copyright_notices=_COPYRIGHT.findall("".join(self._text))[-MAX_NOTICES:],
        )

    def _select_sink(self, tag: str, attributes: Mapping[str, str]) -> list[str]:
        if tag == "script" and "ld+json" in attributes.get("type", "").lower():
            self._scripts.append([])
            return self._scripts[-1]
        return self._title if tag == "title" and not self._title else []

    def _record_element(self, tag: str, attributes: Mapping[str, str]) -> None:
        def get_attribute(name: str) -> str:
            return attributes.get(name, "")[:MAX_TEXT_LENGTH]

        if tag == "a":
            self._link = get_attribute("href")
            if "linkedin." in self._link.lower():
                self._linkedin_links.append(self._link)
        elif tag == "img" and self._link is not None:
            self._images.append(LinkedImage(self._link, get_attribute("src"), get_attribute("alt")))
        elif tag == "meta" and get_attribute("content"):
            self._meta.setdefault(
                (get_attribute("property") or get_attribute("name")).strip().lower(), get_attribute("content")
            )
        elif tag == "link" and get_attribute("rel").lower() == "canonical":
            self._canonical = self._canonical or get_attribute("href")


def _join_and_truncate(fragments: list[str]) -> str:
    return normalize_whitespace(" ".join("".join(fragments).split())[:MAX_TEXT_LENGTH])


def _decode_body(body: bytes, content_type: str) -> str:
    if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return body.decode("utf-16", "replace")
    stated = _CHARSET.search(content_type.encode(errors="replace")) or _META_CHARSET.search(body[:4096])
    # Other encodings are rarely valid UTF-8, and many servers mislabel UTF-8. The incremental decoder
    # tolerates a character that the size limit truncated.
    with suppress(UnicodeError):
        return codecs.getincrementaldecoder("utf-8-sig")().decode(body)
    with suppress(LookupError, UnicodeError):
        if stated and (name := codecs.lookup(stated[1].decode()).name) not in ("iso8859-1", "punycode"):
            return body.decode(name, "replace")
    return body.decode("cp1252", "replace")


def _parse_json_ld(script: str) -> object:
    """Tolerate what templates add: raw line breaks in strings, a surrounding comment, a final semicolon."""
    start = _JSON_START.search(script)
    try:
        return _JSON.raw_decode(script, start.start())[0] if start else None
    except ValueError, RecursionError:
        return None
