"""The headers under which CRMs, address books and data vendors export each input and field."""

import re
from functools import lru_cache

from enrich.rules.normalization.text import fold_accents, normalize_whitespace

type RankedHeaders = tuple[frozenset[str], ...]
"""Sets of header keys, from the most to the least specific. Two columns from one set are ambiguous."""


@lru_cache(maxsize=1024)
def normalize_header(header: str) -> str:
    """Without case, accents, spacing and punctuation: `E-mail Address*` is `emailaddress`."""
    return re.sub(r"[\W_]+", "", fold_accents(normalize_whitespace(header)))


def _build_keys(headers: str, *prefixes: str) -> frozenset[str]:
    return frozenset(
        prefix + normalize_header(name) for name in headers.split(",") for prefix in prefixes or [""]
    )


def _rank_each(headers: str, *prefixes: str) -> RankedHeaders:
    return tuple(_build_keys(header, *prefixes) for header in headers.split(","))


_COMPANY = ("company", "account", "organization", "organisation", "org", "business", "employer")
_HEAD_OFFICE = (*_COMPANY, "hq", "headquarters", "companyhq")
_ANY_COMPANY = ("", *_COMPANY)
_PERSON = ("", "contact", "person", "lead")

_DOMAIN = "domain, domain name, domains, primary domain, domain name link url"
_SITE = """website, website url, website address, web address, homepage, home page url, webseite, site web,
    sitio web, sito web, internetadresse"""
_LINKEDIN = """linkedin, linkedin url, linkedin link, linkedin page, linkedin profile, linkedin profile url,
    linkedin link url"""
_COUNTRY = "country, country region, country code, country region code, country name"
_COMPANY_NAME = _build_keys("name,", *_COMPANY) - {"business", "org"} | _build_keys(
    """firm, firma, current company, company account, person organization, organization 1 name, firmenname,
    unternehmen, unternehmensname, entreprise, societe, nom de l'entreprise, empresa, azienda, bedrijf"""
)
_REF = (_build_keys("ref"), _build_keys("record id, id, external id"))

_WORK_EMAIL = (
    _build_keys("work email, business email, work email address, email work, person email work"),
    _build_keys(
        """email, email address, primary email, emails primary email, email 1, email 1 value, email adresse,
        adresse email, courriel, correo electronico""",
        *_PERSON,
    ),
)
EMAIL_HEADERS: RankedHeaders = (
    *_WORK_EMAIL,
    *(_build_keys(f"email {n}, email {n} address, email {n} value, email address {n}") for n in range(2, 6)),
    *_rank_each(
        """email other, other email, secondary email, alternate email, additional email addresses, emails,
        email addresses, personal email, home email, email home""",
        *_PERSON,
    ),
)
COMPANY_EMAIL_HEADERS: RankedHeaders = (_build_keys("email, email address", *_COMPANY), *EMAIL_HEADERS)

INPUT_HEADERS: dict[str, dict[str, RankedHeaders]] = {
    "company": {
        "domain": (
            _build_keys(_DOMAIN, *_ANY_COMPANY),
            _build_keys(_SITE, *_ANY_COMPANY),
            _build_keys("url, web", *_ANY_COMPANY),
        ),
        "name": (_COMPANY_NAME | {"name"}, _build_keys("associated company")),
        "linkedin_url": (
            _build_keys(_LINKEDIN, *_COMPANY)
            | _build_keys("linkedin company page, linkedin company url, linkedin company profile url"),
            _build_keys(_LINKEDIN),
        ),
        "country": (
            *_rank_each(_COUNTRY, *_HEAD_OFFICE),
            *_rank_each(_COUNTRY),
            *_rank_each("billing country, billing country code, address country, address 1 country region"),
        ),
        "ref": (*_REF, _build_keys("id", *_COMPANY)),
        "segment": (_build_keys("segment"),),
        "known": (_build_keys("known"),),
    },
    "people": {
        "email": EMAIL_HEADERS,
        "linkedin_url": (
            _build_keys(_LINKEDIN, *_PERSON) | _build_keys("linkedin contact profile url"),
            _build_keys("profile url"),
        ),
        "full_name": (_build_keys("full name, name", *_PERSON),),
        "first_name": (_build_keys("first name, given name, forename, first, vorname, prenom", *_PERSON),),
        "last_name": (_build_keys("last name, family name, surname, last, nachname", *_PERSON),),
        "company_domain": (
            _build_keys(_DOMAIN, *_COMPANY),
            _build_keys(_SITE + ", url", *_COMPANY),
            _build_keys(_DOMAIN),
            _build_keys(_SITE),
        ),
        "company_name": (_COMPANY_NAME, _build_keys("associated company")),
        "ref": (*_REF, _build_keys("contact id, lead id, person id")),
        "segment": (_build_keys("segment"),),
        "known": (_build_keys("known"),),
    },
}
"""By subject and item key. A key that is added here is read from lists, and `--map` accepts it."""

METADATA_KEYS = frozenset({"ref", "segment", "known", "attributes"})
"""The item keys that do not identify the entity."""

CONTACT_HEADERS = _build_keys("first name, last name, surname, job title, title, position", *_PERSON)
"""A list that has one of these has a person in each row."""
CONTACT_DETAIL_HEADERS = _build_keys(
    f"""name, phone, phone number, telephone, business phone, description, location, {_LINKEDIN}, {_COUNTRY},
    address country, address 1 country region"""
)
"""In such a list these describe the person, although in a list of companies they describe the company."""

_EMPLOYEE_COUNT = _build_keys("employees, number of employees, no of employees, headcount", *_ANY_COMPANY)

FIELD_HEADERS: dict[str, dict[str, RankedHeaders]] = {
    "company": {
        "founded_year": (_build_keys("founded, year founded, founding year, year started", *_ANY_COMPANY),),
        "logo": (_build_keys("logo url", *_ANY_COMPANY),),
        "description": _rank_each("description, short description, about, about us", *_ANY_COMPANY),
        "industry": _rank_each("industry, primary industry, sector, branche", *_ANY_COMPANY),
        "location": (_build_keys("location", *_HEAD_OFFICE), _build_keys("headquarters, hq")),
        "employee_count": (_EMPLOYEE_COUNT,),
        "employee_range": (_build_keys("company size, size, employee size, size range"), _EMPLOYEE_COUNT),
        "revenue_range": (
            _build_keys("revenue range in usd"),
            _build_keys("revenue, annual revenue", *_ANY_COMPANY),
        ),
        "phone": _rank_each("phone, phone number, main phone, telephone", "", *_HEAD_OFFICE),
        "technologies": (_build_keys("web technologies, tech stack"),),
        "naics_code": (_build_keys("naics, naics code 1"),),
    },
    "people": {
        "work_email": _WORK_EMAIL,
        "title": _rank_each("job title, position, organization title, organization 1 title", *_PERSON),
        "location": (_build_keys("location", *_PERSON),),
        "avatar": (_build_keys("avatar url, photo, photo url, profile picture, profile image url"),),
        "summary": (_build_keys("bio, about, linkedin bio"),),
        "twitter_url": (_build_keys("twitter, twitter profile, x url, x link url", *_PERSON),),
        "seniority": (_build_keys("management level, seniority level, employment seniority"),),
        "department": (_build_keys("departments, organization department"),),
    },
}
"""The headers of a field other than its own name, which always counts."""

INPUT_OF_FIELD = {"employer": "company_name"}
"""The input whose column also holds a field of another name."""
