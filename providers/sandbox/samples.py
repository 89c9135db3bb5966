"""Request rows as messy as real lists, each with the truth about it."""

import random
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from providers.sandbox.dataset.entities import Company, Person
from providers.sandbox.dataset.population import Population
from providers.sandbox.dataset.word_lists import FREE_MAIL
from providers.sandbox.options import Vendor

Row = dict[str, str]

_DUPLICATES = 0.1
_UNKNOWN = 0.04
_INVALID_ROW_SHARE = 0.03
_PLACEHOLDERS = ("N/A", "n/a", "-", "unknown", "none", "null", "TBD")
_SITE_SPELLINGS = ("https://www.{}/", "http://{}", "www.{}", "https://{}/about?utm_source=list#team", "  {} ")
_LINKEDIN_SPELLINGS = ("https://www.{}", "{}/", "https://uk.{}?trk=list", "http://www.{}/")
# Parallel only finds a domain and a LinkedIn page; it fills no record.
_RECORD_VENDORS = frozenset({"explorium", "exa", "hunter", "fullenrich"})


@dataclass(frozen=True)
class Sample[E: (Company, Person)]:
    row: Row
    """An item for a request, with a `ref`."""
    truth: E | None
    """The entity that the row identifies. `None` if it has no usable input, so that the item is invalid."""
    kind: str
    vendors: frozenset[Vendor] = frozenset()
    """The vendors that can find it, by the row's inputs or by an input from another vendor."""
    ambiguous: bool = False
    duplicate: bool = False
    """An earlier row identifies the same entity, possibly by other inputs."""

    @property
    def findable(self) -> bool:
        return bool(self.vendors & _RECORD_VENDORS)


@dataclass(frozen=True)
class _Form[E: (Company, Person)]:
    weight: int
    input_kind: str
    """The strongest input that the row contains."""
    write: Callable[[E, random.Random], Row]


def _format_site(domain: str, rng: random.Random) -> str:
    spelled = rng.choice(_SITE_SPELLINGS).format(domain)
    return spelled.upper() if rng.random() < 0.1 else spelled


def _format_linkedin(entity: Company | Person, rng: random.Random) -> str:
    return rng.choice(_LINKEDIN_SPELLINGS).format(entity.linkedin_url.removeprefix("https://www."))


def _format_name(company: Company, rng: random.Random) -> str:
    name = company.name
    return rng.choice((name, name, name, company.legal_name, name.upper(), f" {name.lower()} "))


def _format_country(company: Company, rng: random.Random) -> str:
    return rng.choice((company.country, company.country.lower(), company.country_name))


def _format_email(person: Person, rng: random.Random) -> str:
    email = person.work_email or ""
    return rng.choice((email, email, email.upper(), f" {email.title()} "))


_COMPANY_FORMS: Mapping[str, _Form[Company]] = {
    "domain": _Form(22, "domain", lambda c, rng: {"domain": c.domain}),
    "url": _Form(18, "domain", lambda c, rng: {"domain": _format_site(c.domain, rng)}),
    "domain_and_name": _Form(
        16, "domain", lambda c, rng: {"domain": _format_site(c.domain, rng), "name": _format_name(c, rng)}
    ),
    "name": _Form(12, "name", lambda c, rng: {"name": _format_name(c, rng)}),
    "name_and_country": _Form(
        12, "country", lambda c, rng: {"name": _format_name(c, rng), "country": _format_country(c, rng)}
    ),
    "linkedin": _Form(6, "linkedin", lambda c, rng: {"linkedin_url": _format_linkedin(c, rng)}),
    "linkedin_as_domain": _Form(3, "linkedin", lambda c, rng: {"domain": _format_linkedin(c, rng)}),
    "url_as_linkedin": _Form(2, "domain", lambda c, rng: {"linkedin_url": f"https://www.{c.domain}/"}),
    "url_as_name": _Form(2, "domain", lambda c, rng: {"name": f"https://{c.domain}"}),
    "free_mail_domain": _Form(
        4, "name", lambda c, rng: {"domain": rng.choice(FREE_MAIL), "name": _format_name(c, rng)}
    ),
    "placeholder_domain": _Form(
        3, "name", lambda c, rng: {"domain": rng.choice(_PLACEHOLDERS), "name": c.name}
    ),
}

_PERSON_FORMS: Mapping[str, _Form[Person]] = {
    "email": _Form(28, "email", lambda p, rng: {"email": _format_email(p, rng)}),
    "email_and_name": _Form(
        12, "email", lambda p, rng: {"email": _format_email(p, rng), "full_name": p.full_name}
    ),
    "free_mail": _Form(10, "free_mail", lambda p, rng: {"email": p.personal_email or ""}),
    "linkedin": _Form(18, "linkedin", lambda p, rng: {"linkedin_url": _format_linkedin(p, rng)}),
    "linkedin_as_email": _Form(3, "linkedin", lambda p, rng: {"email": _format_linkedin(p, rng)}),
    "name_and_domain": _Form(
        18,
        "name",
        lambda p, rng: {
            "first_name": p.first_name,
            "last_name": p.last_name,
            "company_domain": _format_site(p.employer_domain, rng),
        },
    ),
    "name_and_company": _Form(
        8, "name", lambda p, rng: {"full_name": p.full_name, "company_name": p.employer}
    ),
    "role_mailbox": _Form(
        3,
        "name",
        lambda p, rng: {
            "email": f"info@{p.employer_domain}",
            "full_name": p.full_name,
            "company_domain": p.employer_domain,
        },
    ),
}


def messy_companies(population: Population, count: int, seed: int = 0) -> list[Sample[Company]]:
    rng = random.Random(f"companies/{seed}")
    drawn = _draw_entities(
        rng, count, population.options.companies, population.company, population.unknown_company
    )
    samples: list[Sample[Company]] = []
    for ref, company, duplicate in drawn:
        if company is None:
            invalid_row = rng.choice(({"domain": rng.choice(FREE_MAIL)}, {"name": rng.choice(_PLACEHOLDERS)}))
            samples.append(Sample({"ref": ref, **invalid_row}, None, "junk"))
            continue
        kind, form = _choose_form(rng, _COMPANY_FORMS)
        ambiguous = _is_ambiguous(population, company, form.input_kind)
        vendors = frozenset() if ambiguous else _get_company_vendors(company, form.input_kind)
        samples.append(
            Sample({"ref": ref, **form.write(company, rng)}, company, kind, vendors, ambiguous, duplicate)
        )
    return samples


def messy_people(population: Population, count: int, seed: int = 0) -> list[Sample[Person]]:
    rng = random.Random(f"people/{seed}")
    drawn = _draw_entities(
        rng, count, population.options.people, population.person, population.unknown_person
    )
    samples: list[Sample[Person]] = []
    for ref, person, duplicate in drawn:
        if person is None:
            role_mailbox = f"sales@{population.company(0).domain}"
            invalid_row = rng.choice(({"email": role_mailbox}, {"email": rng.choice(_PLACEHOLDERS)}))
            samples.append(Sample({"ref": ref, **invalid_row}, None, "junk"))
            continue
        lacks = {"email": person.work_email is None, "free_mail": person.personal_email is None}
        kind, form = _choose_form(
            rng, {kind: form for kind, form in _PERSON_FORMS.items() if not lacks.get(form.input_kind)}
        )
        vendors = _get_person_vendors(person, form.input_kind)
        samples.append(
            Sample({"ref": ref, **form.write(person, rng)}, person, kind, vendors, False, duplicate)
        )
    return samples


def _draw_entities[E: (Company, Person)](
    rng: random.Random, count: int, size: int, known: Callable[[int], E], unknown: Callable[[int], E]
) -> Iterator[tuple[str, E | None, bool]]:
    """Yield each row's ref, its entity, and whether an earlier row has the same entity."""
    fresh = rng.sample(range(size), min(count, size))
    used: list[E] = []
    for number in range(count):
        ref, random_value = f"row-{number + 1}", rng.random()
        if random_value < _INVALID_ROW_SHARE:
            yield ref, None, False
        elif used and (random_value < _INVALID_ROW_SHARE + _DUPLICATES or not fresh):
            yield ref, rng.choice(used), True
        else:
            used.append(unknown(number) if random_value > 1 - _UNKNOWN else known(fresh.pop()))
            yield ref, used[-1], False


def _choose_form[E: (Company, Person)](
    rng: random.Random, forms: Mapping[str, _Form[E]]
) -> tuple[str, _Form[E]]:
    return rng.choices(list(forms.items()), [form.weight for form in forms.values()])[0]


def _is_ambiguous(population: Population, company: Company, input_kind: str) -> bool:
    if company.namesake is None or input_kind not in ("name", "country"):
        return False
    return input_kind == "name" or population.company(company.namesake).country == company.country


def _get_company_vendors(company: Company, input_kind: str) -> frozenset[Vendor]:
    """Any vendor that finds the company supplies its domain, by which every other vendor can look it up."""
    known_by = company.known_by
    if input_kind == "linkedin":
        # Only Explorium documents a lookup by LinkedIn page, and its record must show that page.
        found = "explorium" in known_by and company.has("explorium", "linkedin_url")
    else:
        found = input_kind == "domain" or bool(known_by - {"hunter", "apollo"})
    return known_by if found else frozenset()


def _get_person_vendors(person: Person, input_kind: str) -> frozenset[Vendor]:
    """Hunter needs an email or a handle. FullEnrich needs a handle, or a name and a company."""
    if person.opted_out:
        return frozenset()
    hunter = "hunter" in person.known_by
    fullenrich = "fullenrich" in person.known_by and person.values["work_email"] is not None
    if input_kind == "name":
        hunter = hunter and fullenrich and person.has_usable_email
    elif input_kind == "linkedin":
        hunter = hunter and person.has("hunter", "linkedin_url")
    else:
        fullenrich = fullenrich and hunter
    answers: dict[Vendor, bool] = {"hunter": hunter, "fullenrich": fullenrich}
    return frozenset(vendor for vendor, answered in answers.items() if answered)
