"""Detects bot challenges and parked domains."""

import re

from providers.url_fetcher import FetchResult
from providers.vendors.website.html_parser import HtmlPage

_SPARSE_TEXT_LENGTH = 1500
"""A longer page is checked by its title alone, because a registrar's own site contains these phrases."""
_REFUSALS = (401, 403, 406, 451, 999)

_CHALLENGE_TITLE = re.compile(
    r"^(?:just a moment|one moment, please|attention required|access denied|access to this page has been"
    r"|security check(?:point)?$|pardon our interruption|are you a (?:robot|human)|human verification"
    r"|bot verification|robot challenge|ddos-guard$|request rejected|client challenge"
    r"|vercel security checkpoint|checking your browser|you are being redirected|403 forbidden)",
    re.IGNORECASE,
)
_CHALLENGE_TEXT = re.compile(
    r"(?:verify|verifying|confirm|prove)(?: that)? you(?: are|['’]re) (?:a )?(?:human|not a (?:ro)?bot)"
    r"|checking (?:your browser|if the site connection)|enable javascript and cookies to continue"
    r"|incapsula incident id|complete the (?:captcha|security check)|press (?:&|and) hold",
    re.IGNORECASE,
)
_CHALLENGE_EMBED = re.compile(
    r"captcha-delivery\.com|_Incapsula_Resource\?.*incident_id|/challenge-platform/h/"
)

_PARKED = re.compile(
    r"(?:\bdomain(?: name)?|\bwebsite|\w\.[a-z]{2,12})"
    r" (?:is|may be|might be) (?:available )?for (?:sale|purchase)"
    r"|\bdomain(?: name)? for sale\b|\byour first and best source for\b|\bshop will be powered by\b"
    r"|\b(?:buy|get|purchase|own) this domain|\bthis (?:domain|web ?page|page)(?: name)? is parked"
    r"|\bparked (?:free|domain|page)\b|\bdomain(?: name| registration)? (?:has )?expired"
    r"|\bthis domain (?:has|was) (?:just |recently )?(?:been )?registered|\bfuture home of\b"
    r"|\b(?:account|site|website) (?:has been |is )?suspended|\bwebsite expired"
    r"|\bwelcome to nginx|\bapache2? .{0,20}(?:default|test) page|\bweb server['’]?s? default page"
    r"|^index of /|\bdefault web ?site page|\bstore is (?:currently )?unavailable"
    r"|\bdomain (?:steht zum verkauf|kaufen)|\bdomaine (?:est )?(?:à vendre|en vente)"
    r"|\bdominio (?:está )?(?:en venta|in vendita)|\bdomein(?:naam)? (?:is )?(?:te koop|gereserveerd)"
    r"|домен прода[её]тся",
    re.IGNORECASE,
)
_UNBUILT_TITLE = re.compile(
    r"(?:^|[|:–—-] )(?:(?:web)?site (?:is )?)?(?:coming soon|under construction|launching soon)"
    r"\W*(?:$|[|–—-] )|\bis under (?:construction|maintenance)\W*$|[|:–—-] for sale\W*$",
    re.IGNORECASE,
)
_UNBUILT_HEADING = re.compile(r"\bLaunching Soon\b")
_SPAM = re.compile(
    r"\b(?:slot (?:gacor|online)|situs (?:judi|slot|toto)|togel|casinos? not on gamstop"
    r"|(?:buy|cheap|generic) (?:viagra|cialis|levitra))\b",
    re.IGNORECASE,
)
"""What the buyers of lapsed domains publish under the former owner's name."""
_PARKING_EMBED = re.compile(
    r"sedoparking\.com|parkingcrew\.net|bodis(?:cdn)?\.com|parklogic\.com|/parking-lander/"
    r"|/adsense/domains/caf\.js"
)


def is_bot_challenge(fetched: FetchResult, page: HtmlPage | None) -> bool:
    headers = fetched.headers
    if fetched.status in _REFUSALS or "cf-mitigated" in headers or "x-amzn-waf-action" in headers:
        return True
    if page is None or not _is_sparse(page):
        return False
    embedded = any(map(_CHALLENGE_EMBED.search, page.embeds))
    return bool(embedded or _CHALLENGE_TITLE.search(page.title) or _CHALLENGE_TEXT.search(page.text))


def is_parked(page: HtmlPage) -> bool:
    """For sale, expired, suspended, not yet built, or a web server's default page."""
    if any(map(_PARKING_EMBED.search, page.embeds)) or _UNBUILT_TITLE.search(page.title):
        return True
    text = page.text if _is_sparse(page) else ""
    page_texts = (page.title, page.meta.get("description", ""), text)
    if _SPAM.search(" ".join((*page_texts[:2], page.text))):
        return True
    return any(map(_PARKED.search, page_texts)) or bool(_UNBUILT_HEADING.search(text))


def _is_sparse(page: HtmlPage) -> bool:
    return len(page.text) < _SPARSE_TEXT_LENGTH
