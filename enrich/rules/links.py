"""Websites, LinkedIn pages and other links, each in one spelling."""

import re
from functools import lru_cache
from urllib.parse import unquote, urlsplit

from enrich.rules.normalization import host_lists
from enrich.rules.normalization.cell_parsing import (
    CELL_EDGES,
    MAX_CELL_LENGTH,
    Link,
    get_only_value,
    parse_links,
)
from enrich.rules.normalization.hosts import (
    Registration,
    is_free_mail,
    is_personal_mail_host,
    is_placeholder,
    is_subdomain,
    is_within,
    parse_registration,
)
from enrich.rules.normalization.text import clean_untruncated_text, normalize_whitespace, parse_word_list

__all__ = [
    "company_domain",
    "company_linkedin",
    "image_url",
    "is_subdomain",
    "linkedin_conflict",
    "linkedin_slug",
    "person_linkedin",
    "platform_owners",
    "twitter_url",
]

_LOCALE = re.compile(r"(?:en|de|fr|es)(?:[-_][a-z]{2})?")
_PAGE_IN_TAIL = re.compile(r"#!?/\w|[?&](?:q|cid|id)=")

_LINKEDIN = "https://www.linkedin.com"
_LINKEDIN_HOSTS = parse_word_list("linkedin.com linkedin.cn")
_LINKEDIN_VIEWS = r"(?:(?:mwlite|m|comm|organization-guest|public-profile)/)?"
# A school's page has the same slug under `company`. Its number is from another series.
_COMPANY_PATH = re.compile(
    rf"{_LINKEDIN_VIEWS}(?:company|company-beta|sales/company|school(?!/\d+(?:/|$)))/([^/]+)", re.IGNORECASE
)
_PERSON_PATH = re.compile(
    rf"{_LINKEDIN_VIEWS}(?:in/|sales/(?:lead|people)/(?=AC[\w-]{{20}}))([^/,]+)", re.IGNORECASE
)
_BARE_LINKEDIN_PATH = re.compile(r"/?(?:company|in)/", re.IGNORECASE)
_SLUG = re.compile(r"""(?=.*[^\W_])[^\s/\\?#%<>"{}\[\]|;:=@]{1,150}""")
_MEMBER_ID = re.compile(r"A[CE][a-zA-Z]AA[\w-]{15,}", re.ASCII)
_NOT_SLUGS = parse_word_list("""
    me unavailable setup null none undefined unknown n na n-a nan username yourname your-name yourprofile
    your-profile yourcompany your-company company-name companyname www.linkedin.com linkedin.com
""")

# A fast path that matches nearly every image URL from a vendor.
_PLAIN_URL = re.compile(
    r"https?://[a-z0-9.-]{1,200}(?::(?:[1-9]\d{0,3}|[1-5]\d{4}))?/[\w./?&=%~-]{0,1000}", re.ASCII
)

_TWITTER_HOSTS = parse_word_list("twitter.com x.com")
_TWITTER_HANDLE = re.compile(r"@?(\w{1,15})", re.ASCII)
_TWITTER_PAGES = parse_word_list("explore hashtag home i intent login messages search settings share signup")


def company_domain(value: object) -> str | None:
    """The host that identifies a company, from its website or from a work address."""
    return get_only_value({_get_company_host(link) for link in parse_links(value)})


def platform_owners(domain: str) -> tuple[str, ...]:
    """The names of the owner of a domain that often appears in its customers' records; otherwise none."""
    owner = parse_registration(domain)
    if owner and (_is_platform_host(domain, owner) or domain in host_lists.MAIL_PROVIDER_SITES):
        return (owner.label, *host_lists.PLATFORM_OWNERS.get(owner.label, ()))
    return ()


@lru_cache(maxsize=1024)
def _get_company_host(link: Link) -> str | None:
    owner = parse_registration(link.host)
    if owner is None or is_placeholder(owner) or is_within(link.host, host_lists.SHARED_HOSTS):
        return None
    if link.is_mailbox and is_personal_mail_host(link.host):
        return None
    if is_free_mail(link.host) and link.host not in host_lists.MAIL_PROVIDER_SITES:
        return None
    return None if _is_about_other_entity(link, owner) else link.host


def _is_platform_host(host: str, owner: Registration) -> bool:
    if owner.domain in host_lists.BUILDER_SITES:
        return host == owner.domain
    is_local_edition = owner.label in host_lists.PLATFORM_BRANDS and owner.is_com_or_national
    return is_local_edition or owner.domain in host_lists.PLATFORMS


def _is_about_other_entity(link: Link, owner: Registration) -> bool:
    section = link.segments[0].lower() if link.segments else ""
    if section.startswith("~") or section in host_lists.PLATFORM_SECTIONS.get(owner.label, ()):
        return True
    if not _is_platform_host(link.host, owner):
        return False
    if section:
        return len(link.segments) > 1 or not _LOCALE.fullmatch(section)
    return bool(_PAGE_IN_TAIL.search(link.tail))


def company_linkedin(value: object) -> str | None:
    """`https://www.linkedin.com/company/<slug>`, from any link to that page or from `company/<slug>`."""
    slug = get_only_value({_parse_slug(link, _COMPANY_PATH) for link in _parse_linkedin_links(value)})
    return slug and f"{_LINKEDIN}/company/{slug}"


def person_linkedin(value: object) -> str | None:
    """`https://www.linkedin.com/in/<slug>`, from any link to that profile or from `in/<slug>`."""
    slug = get_only_value({_parse_slug(link, _PERSON_PATH) for link in _parse_linkedin_links(value)})
    return slug and f"{_LINKEDIN}/in/{slug}"


def linkedin_slug(url: str) -> str:
    """The decoded slug of a canonical LinkedIn URL."""
    return unquote(url.rpartition("/")[2])


def linkedin_conflict(a: str, b: str) -> bool:
    """Whether two canonical URLs are surely different pages. A page has an id as well as a vanity slug."""
    if a.rpartition("/")[0] != b.rpartition("/")[0]:
        return True
    first, second = linkedin_slug(a), linkedin_slug(b)
    return first != second and _get_slug_kind(first) == _get_slug_kind(second)


def _get_slug_kind(slug: str) -> str:
    if _MEMBER_ID.fullmatch(slug):
        # Sales Navigator and the main site give one member different ids, which differ in their prefix.
        return slug[:3]
    return "number" if slug.isdecimal() else "vanity"


def _parse_linkedin_links(value: object) -> list[Link]:
    if isinstance(value, str) and _BARE_LINKEDIN_PATH.match(value):
        return parse_links(f"{_LINKEDIN}/{value}")
    return parse_links(value)


def _parse_slug(link: Link, path: re.Pattern[str]) -> str | None:
    found = is_within(link.host, _LINKEDIN_HOSTS) and path.match("/".join(link.segments))
    if not found:
        return None
    # Twice, for links that were escaped again on their way through a redirect.
    slug = unquote(unquote(found[1], errors="backslashreplace"), errors="backslashreplace")
    slug = normalize_whitespace(slug).rstrip(CELL_EDGES)
    if path is _PERSON_PATH:  # Only a company's slug can hold these.
        slug = re.split("[,&]", slug)[0].rstrip(f".{CELL_EDGES}")
    if not _MEMBER_ID.fullmatch(slug):  # These ids are case-sensitive.
        slug = normalize_whitespace(slug.lower())
    return slug if _SLUG.fullmatch(slug) and slug not in _NOT_SLUGS else None


def twitter_url(value: object) -> str | None:
    """`https://x.com/<handle>`, from a handle or a link to the profile."""
    text = clean_untruncated_text(value, MAX_CELL_LENGTH) or ""
    handle = get_only_value({_parse_twitter_handle(link) for link in parse_links(text)}) or text
    found = _TWITTER_HANDLE.fullmatch(handle.lower())
    return f"https://x.com/{found[1]}" if found and found[1] not in _TWITTER_PAGES else None


def _parse_twitter_handle(link: Link) -> str | None:
    if not is_within(link.host, _TWITTER_HOSTS):
        return None
    return link.segments[0] if link.segments else link.tail.removeprefix("#!/")


def image_url(value: object) -> str | None:
    """A well-formed HTTP(S) URL without credentials. The fetcher checks whether its address is allowed."""
    if isinstance(value, str) and _PLAIN_URL.fullmatch(value):
        return value
    text = clean_untruncated_text(value, MAX_CELL_LENGTH) or ""
    url = (f"https:{text}" if text.startswith("//") else text).replace(" ", "%20")
    try:
        parts = urlsplit(url)
        has_address = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return None
    is_plain = not re.search(r"[@%\\]", parts.netloc) and len(url) <= MAX_CELL_LENGTH
    return url if parts.scheme in ("http", "https") and has_address and is_plain else None
