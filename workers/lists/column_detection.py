"""Recognising a column of websites, LinkedIn pages or email addresses by its cells."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import islice

from enrich.rules.links import company_domain, company_linkedin, linkedin_slug, person_linkedin
from enrich.rules.normalization.emails import normalize_person_email
from enrich.rules.normalization.text import is_blank_marker
from enrich.subjects import Subject
from workers.lists.arguments import is_address
from workers.lists.headers import normalize_header
from workers.lists.items import get_address_text, has_name_word
from workers.lists.listing import BadList, InputColumns, quote_cells

_SAMPLE_SIZE = 50
_MIN_PARSED_SHARE = 0.7
_MIN_NAME_MATCH_SHARE = 0.5
_OTHER_PARTY_HEADER = re.compile(
    "owner|assign|assistant|manager|reportsto|created|modified|updated|refer|source|parent|partner|competitor"
    "|previous|former|sender|salesrep|logo|image|photo|avatar|^enriched|emaildomain"
)
_NEUTRAL_HEADER = re.compile(r"url|link|profile?|site|mail|column\d+")


def _parse_website(text: str) -> str | None:
    return company_domain(text) if "@" not in text and is_address(text) else None


def _parse_mailbox(text: str) -> str | None:
    return (address := normalize_person_email(text)) and address.partition("@")[0]


def _parse_company_page(text: str) -> str | None:
    return (url := company_linkedin(text)) and linkedin_slug(url)


def _parse_profile(text: str) -> str | None:
    return (url := person_linkedin(text)) and linkedin_slug(url)


_PERSON_NAMES = ("full_name", "first_name", "last_name")
_DETECTORS: dict[str, dict[str, tuple[Callable[[str], str | None], tuple[str, ...]]]] = {
    "company": {
        "domain": (_parse_website, ("name",)),
        "linkedin_url": (_parse_company_page, ("name",)),
        "email": (lambda text: company_domain(text) if "@" in text else None, ("name",)),
    },
    "people": {
        "email": (_parse_mailbox, _PERSON_NAMES),
        "linkedin_url": (_parse_profile, _PERSON_NAMES),
        "company_domain": (_parse_website, ("company_name",)),
    },
}
"""For each input, a parser that returns the part of a cell that resembles a name, and the names' inputs."""


def detect_columns(
    subject: Subject, headers: Mapping[int, str], rows: Sequence[Sequence[str]], found: InputColumns
) -> InputColumns:
    """Return columns for the inputs that `found` lacks. `headers` has the candidates by index.

    The addresses in a column can be a third party's. So under a header that is not neutral, they must
    resemble their rows' names, unless the list has nothing else to look up.
    """
    samples = {
        index: list(
            islice((row for row in rows if row[index] and not is_blank_marker(row[index])), _SAMPLE_SIZE)
        )
        for index, header in headers.items()
        if not _OTHER_PARTY_HEADER.search(normalize_header(header))
    }
    has_inputs = not found.keys().isdisjoint({*subject.identifiers, "email", "name", *_PERSON_NAMES})
    detected = {}
    for name, (parse, name_inputs) in _DETECTORS[subject.name].items():
        if name in found:
            continue
        name_columns = [index for each in name_inputs for index in found.get(each, ())]
        matches = []
        for index, sample in samples.items():
            parsed = [(part, row) for row in sample if (part := parse(get_address_text(row[index])))]
            if not parsed or len(parsed) < _MIN_PARSED_SHARE * len(sample):
                continue
            match_count = sum(
                any(has_name_word(part, row[column]) for column in name_columns) for part, row in parsed
            )
            is_trusted = not has_inputs or _NEUTRAL_HEADER.fullmatch(normalize_header(headers[index]))
            # A person's own site is not the employer's.
            if (is_trusted and name != "company_domain") or match_count >= _MIN_NAME_MATCH_SHARE * len(
                parsed
            ):
                matches.append(index)
        if len(matches) == 1:
            detected[name] = matches
        elif matches and not has_inputs and not detected:
            target = "domain" if (subject.name, name) == ("company", "email") else name
            raise BadList(
                f"the cells of {quote_cells([headers[index] for index in matches])} could each be the "
                f"{target}. Choose one, as in --map {matches[0] + 1}={target}."
            )
    return detected
