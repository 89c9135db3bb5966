"""The ground truth: invented companies and people, each computed on demand from the seed and its index."""

import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from hashlib import blake2b
from typing import Any, get_args

from providers.sandbox.dataset import word_lists
from providers.sandbox.dataset.entities import Company, EmailStatus, Person, Quirk, Site
from providers.sandbox.dataset.word_lists import (
    FIRST_NAMES,
    LAST_NAMES,
    LOCATIONS,
    STEM_COUNT,
    TRADES,
    join_plain_words,
)
from providers.sandbox.options import MAX_COMPANIES, PopulationOptions, Vendor

__all__ = ["Company", "Person", "Population"]


COMPANY_VENDORS: tuple[Vendor, ...] = ("explorium", "exa", "parallel", "hunter")
PEOPLE_VENDORS: tuple[Vendor, ...] = ("hunter", "fullenrich")

_COMPANY_GAPS: dict[Vendor, tuple[str, ...]] = {
    "explorium": (
        "linkedin_url",
        "logo",
        "description",
        "industry",
        "location",
        "employee_range",
        "revenue_range",
    ),
    "exa": ("linkedin_url", "logo", "industry", "founded_year", "employee_range"),
    "parallel": ("linkedin_url",),
    "hunter": (
        "linkedin_url",
        "logo",
        "description",
        "industry",
        "founded_year",
        "location",
        "employee_range",
    ),
}
_PERSON_GAPS = ("title", "location", "avatar", "summary", "linkedin_url", "twitter_url")
# The fields that recorded replies usually lack, and the factor by which they are missing more often.
_COMMON_COMPANY_GAPS = ("exa.revenue_range", "hunter.employee_count")
_COMMON_PERSON_GAPS = ("hunter.avatar", "hunter.summary")
_COMMON_GAP_FACTOR = 5
_QUIRKS: tuple[Quirk, ...] = get_args(Quirk)
_BAD_SITES: tuple[Site, ...] = ("parked", "bot_wall", "redirect", "robots_disallow", "dead")
_STATUSES: tuple[EmailStatus, ...] = (
    *get_args(EmailStatus),
    *("DELIVERABLE",) * 12,
    "HIGH_PROBABILITY",
    "CATCH_ALL",
)
_WITHOUT_WORK_EMAIL = 0.1
_WITH_PERSONAL_EMAIL = 0.3
_OUTDATED_EMAIL_SHARE = 0.1
_GUESSED_EMAIL_SHARE = 0.3
_GREYLISTED_SHARE = 0.05

# Both are coprime to what they step through, so that no two indexes share a name.
_STEM_STRIDE = 611_953
_NAME_STRIDE = 229
_STEM_STRIDE_INVERSE = pow(_STEM_STRIDE, -1, STEM_COUNT)
_CACHE_SIZE = 8192


class _HashRandom:
    """Up to 32 draws that depend on the label alone. Seeding `random.Random` costs ten times as much."""

    def __init__(self, label: str) -> None:
        self._digest = blake2b(label.encode()).digest()
        self.next_int: Callable[[], int] = iter(struct.unpack("<32H", self._digest)).__next__

    def draw_bool(self, share: float) -> bool:
        return self.next_int() < share * 65_536

    def choose[T](self, choices: Sequence[T]) -> T:
        return choices[self.next_int() % len(choices)]

    def build_uid(self, index: int) -> str:
        return f"{self._digest[-12:].hex()}{index % 2**32:08x}"


def parse_uid_index(uid: str) -> int:
    return int(uid[-8:], 16)


class Population:
    """`Population(options)`, or the options as keywords: `Population(seed=3, namesakes=0)`."""

    def __init__(self, options: PopulationOptions | None = None, **changes: Any) -> None:
        given = options.model_dump(include=set(PopulationOptions.model_fields)) if options else {}
        self.options = PopulationOptions(**{**given, **changes})
        self._first_stem = int(_HashRandom(f"{self.options.seed}").build_uid(0), 16) % STEM_COUNT
        self._company = lru_cache(_CACHE_SIZE)(self._make_company)
        self._person = lru_cache(_CACHE_SIZE)(self._make_person)

    def company(self, index: int) -> Company:
        if not 0 <= index < self.options.companies:
            raise IndexError(f"no company {index}: there are {self.options.companies}")
        return self._company(index)

    def person(self, index: int) -> Person:
        if not 0 <= index < self.options.people:
            raise IndexError(f"no person {index}: there are {self.options.people}")
        return self._person(index)

    def companies(self) -> Iterator[Company]:
        return map(self._company, range(self.options.companies))

    def people(self) -> Iterator[Person]:
        return map(self._person, range(self.options.people))

    def unknown_company(self, number: int) -> Company:
        """Return a company outside the population, of which no vendor has a record."""
        index = MAX_COMPANIES + number % (STEM_COUNT - MAX_COMPANIES)
        return replace(self._company(index), known_by=frozenset(), site="none")

    def unknown_person(self, number: int) -> Person:
        """A person outside the population, at a company outside it."""
        person = self._make_person(self.options.people + number, self.unknown_company(number))
        return replace(person, known_by=frozenset(), opted_out=False)

    def generate_similar_company(self, company: Company) -> Company:
        """Return an unrelated company whose name has the same prefix. Only Exa's searches return it."""
        other = self.unknown_company(company.index)
        first_word = company.name.partition(" ")[0]
        trade = next(t for t in TRADES[company.index % 2 :: 2] if t.word not in company.name)
        slug = f"{join_plain_words(first_word)}-{trade.word.lower()}-global"
        name = f"{first_word} {trade.word}"
        return replace(
            other,
            name=name,
            domain=f"{slug}.example",
            linkedin_slug=slug,
            industry=trade.industry,
            description=f"{name} supplies {trade.product}.",
        )

    def find_companies_by_word(self, word: str) -> tuple[int, ...]:
        """The indexes of the companies whose name, domain and LinkedIn page start with this word."""
        number = word_lists.parse_stem(word)
        if number is None:
            return ()
        index = (number - self._first_stem) * _STEM_STRIDE_INVERSE % STEM_COUNT
        if index >= self.options.companies:
            return ()
        namesake = self._company(index).namesake
        if namesake is None:
            return (index,)
        return (index, namesake) if index < namesake else ()

    def get_employee_indexes(self, company_index: int) -> range:
        """Return the indexes of the company's employees."""
        return range(company_index, self.options.people, self.options.companies)

    def _make_company(self, index: int) -> Company:
        # Indexes 2n and 2n+1 may be namesakes. Their shared attributes come from the pair's random stream.
        first = index - index % 2
        pair = _HashRandom(f"{self.options.seed}/pair/{first}")
        rng = _HashRandom(f"{self.options.seed}/company/{index}")
        paired = pair.draw_bool(self.options.namesakes) and first + 1 < self.options.companies
        location, trade = rng.choose(LOCATIONS), rng.choose(TRADES)
        if paired:
            trade, home, is_foreign = pair.choose(TRADES), pair.choose(LOCATIONS), pair.draw_bool(0.5)
            choices = [other for other in LOCATIONS if (other.country != home.country) == is_foreign]
            location = home if index == first else pair.choose(choices)
        stem = word_lists.build_stem(
            (self._first_stem + (first if paired else index) * _STEM_STRIDE) % STEM_COUNT
        )
        suffix = f"-{location.country.lower()}" if paired and index != first else ""
        name = f"{stem.title()} {trade.word}"
        employees = int(2 * 15_000 ** ((rng.next_int() / 65_536) ** 1.5))
        known_by = self._draw_known_by(rng, COMPANY_VENDORS)
        known_by |= self._draw_known_by(_HashRandom(f"{self.options.seed}/apollo/{index}"), ("apollo",))
        customers = rng.choose(word_lists.CUSTOMERS)
        return Company(
            index=index,
            uid=rng.build_uid(index),
            name=name,
            domain=f"{stem}{suffix}.example",
            linkedin_slug=f"{stem}-{trade.word.lower()}{suffix}",
            description=f"{name} supplies {trade.product} to {customers} from {location.city}.",
            industry=trade.industry,
            city=location.city,
            region=location.region,
            country=location.country,
            founded_year=1960 + rng.next_int() % 65,
            employees=employees,
            revenue_usd=employees * (60_000 + rng.next_int() * 3) + 1,
            picture=0,
            namesake=index ^ 1 if paired else None,
            known_by=known_by | {"exa"} if paired else known_by,
            gaps=self._draw_company_gaps(rng),
            quirk=rng.choose(_QUIRKS) if rng.draw_bool(self.options.quirks) else None,
            site=self._draw_site(rng),
        )

    def _draw_site(self, rng: _HashRandom) -> Site:
        if not rng.draw_bool(self.options.websites):
            return "none"
        return rng.choose(_BAD_SITES) if rng.draw_bool(self.options.bad_websites) else "good"

    def _draw_known_by(self, rng: _HashRandom, vendors: tuple[Vendor, ...]) -> frozenset[Vendor]:
        return frozenset([vendor for vendor in vendors if rng.draw_bool(self.options.get_coverage(vendor))])

    def _draw_company_gaps(self, rng: _HashRandom) -> frozenset[str]:
        share = self.options.gaps
        gaps = [
            f"{vendor}.{rng.choose(fields)}"
            for vendor, fields in _COMPANY_GAPS.items()
            if rng.draw_bool(share)
        ]
        if rng.draw_bool(share * _COMMON_GAP_FACTOR):
            gaps += _COMMON_COMPANY_GAPS
        return frozenset(gaps)

    def _draw_person_gaps(self, rng: _HashRandom) -> frozenset[str]:
        gaps = [f"hunter.{rng.choose(_PERSON_GAPS)}"] if rng.draw_bool(self.options.gaps) else []
        if rng.draw_bool(self.options.gaps * _COMMON_GAP_FACTOR):
            gaps += _COMMON_PERSON_GAPS
        return frozenset(gaps)

    def _make_person(self, index: int, employer: Company | None = None) -> Person:
        rng = _HashRandom(f"{self.options.seed}/person/{index}")
        employee_index, company_index = divmod(index, self.options.companies)
        employer = employer or self._company(company_index)
        rest, first = divmod(int(employer.uid[:4], 16) + employee_index * _NAME_STRIDE, len(FIRST_NAMES))
        first_name, last_name = FIRST_NAMES[first], LAST_NAMES[rest % len(LAST_NAMES)]
        given, family = join_plain_words(first_name), join_plain_words(last_name)
        title, _ = rng.choose(word_lists.JOBS)
        personal_email = f"{given}.{family}.{index}@{rng.choose(word_lists.FREE_MAIL)}"
        customers, years = rng.choose(word_lists.CUSTOMERS), 2 + rng.next_int() % 20
        email_rng = _HashRandom(f"{self.options.seed}/email/{index}")
        is_outdated = email_rng.draw_bool(_OUTDATED_EMAIL_SHARE)
        return Person(
            index=index,
            uid=rng.build_uid(index),
            first_name=first_name,
            last_name=last_name,
            title=title,
            employer=employer.name,
            employer_domain=employer.domain,
            city=employer.city,
            region=employer.region,
            country=employer.country,
            summary=f"{first_name} has worked with {customers} for {years} years.",
            linkedin_slug=f"{given}-{family}-{index}",
            twitter_handle=f"{given[:6]}_{index}",
            picture=0,
            work_email=None if rng.draw_bool(_WITHOUT_WORK_EMAIL) else f"{given}.{family}@{employer.domain}",
            email_status=rng.choose(_STATUSES),
            personal_email=personal_email if rng.draw_bool(_WITH_PERSONAL_EMAIL) else None,
            opted_out=rng.draw_bool(self.options.opted_out),
            known_by=self._draw_known_by(rng, PEOPLE_VENDORS)
            | self._draw_known_by(email_rng, ("apollo", "prospeo")),
            gaps=self._draw_person_gaps(rng),
            outdated_email=f"{family}.{given}@{employer.domain}" if is_outdated else None,
            is_email_guessed=email_rng.draw_bool(_GUESSED_EMAIL_SHARE),
            is_greylisted=email_rng.draw_bool(_GREYLISTED_SHARE),
        )
