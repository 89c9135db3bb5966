"""The ground truth for a company and a person, and the values that the product should show."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

from pydantic import TypeAdapter

from providers.sandbox.dataset.word_lists import (
    COUNTRIES,
    DEPARTMENT_OF_TITLE,
    JOBS,
    TECHNOLOGIES,
    TRADE_OF_INDUSTRY,
    join_plain_words,
    split_plain_words,
)
from providers.sandbox.options import Vendor

EmailStatus = Literal["DELIVERABLE", "HIGH_PROBABILITY", "CATCH_ALL", "INVALID", "INVALID_DOMAIN"]
Quirk = Literal[
    "linkedin_as_url",
    "library_url",
    "no_entities",
    "legal_name",
    "no_headcount",
    "showcase_page",
    "subsidiary_alias",
    "low_headcount",
]
Site = Literal["none", "good", "parked", "bot_wall", "redirect", "robots_disallow", "dead"]

_EMPLOYEE_UPPER_BOUNDS = (10, 50, 200, 500, 1000, 5000, 10_000)
_EMPLOYEE_RANGES = ("1-10", "11-50", "51-200", "201-500", "501-1000", "1001-5000", "5001-10000", "10001+")
_REVENUE_UPPER_BOUNDS = (5e5, 1e6, 5e6, 1e7, 2.5e7, 7.5e7, 2e8, 5e8, 1e9, 1e10, 1e11, 1e12, 1e13)
_REVENUE_RANGES = (
    "0-500K", "500K-1M", "1M-5M", "5M-10M", "10M-25M", "25M-75M", "75M-200M", "200M-500M", "500M-1B",
    "1B-10B", "10B-100B", "100B-1T", "1T-10T", "10T+",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class Entity:
    index: int
    uid: str
    """32 hex digits, from which each vendor makes its own id."""
    city: str
    region: str
    country: str
    linkedin_slug: str
    picture: int
    """Another number gives another logo or avatar."""
    known_by: frozenset[Vendor]
    gaps: frozenset[str]
    """What a vendor's record lacks, as in `exa.industry`."""

    def __post_init__(self) -> None:
        if self.country not in COUNTRIES:
            raise ValueError(f"country: one of {', '.join(COUNTRIES)}")

    @property
    def country_name(self) -> str:
        return COUNTRIES[self.country].name

    @property
    def location(self) -> str:
        return f"{self.city}, {self.region}, {self.country_name}"

    @property
    def values(self) -> dict[str, Any]:
        """The true fields in the product's public form. A rehosted image has no URL known in advance."""
        raise NotImplementedError

    @property
    def optional_values(self) -> dict[str, Any]:
        """The true values of the fields that are in no preset."""
        raise NotImplementedError

    def has(self, vendor: Vendor, field: str) -> bool:
        return not self.gaps or f"{vendor}.{field}" not in self.gaps

    def get_vendor_value[T](self, vendor: Vendor, field: str, value: T) -> T | None:
        """Return `value`, or None if this vendor's record lacks the field."""
        return value if self.has(vendor, field) else None

    def wrong_fields(self, values: Mapping[str, Any]) -> list[str]:
        """The fields whose value is not true of this entity, in any vendor's wording."""
        return [
            field
            for field, expected in (self.values | self.optional_values).items()
            if (value := values.get(field)) not in (None, expected)
            and not self._is_equivalent_value(field, str(value))
        ]

    def _is_equivalent_value(self, field: str, value: str) -> bool:
        if field != "location":
            return False
        # A vendor that lacks the city may still give the region or the country.
        location_words = split_plain_words(
            f"{self.location} {self.country} {COUNTRIES[self.country].iso_name}"
        )
        return join_plain_words(value).startswith(join_plain_words(self.city)) or set(
            split_plain_words(value)
        ) <= set(location_words)


@dataclass(frozen=True, slots=True)
class Company(Entity):
    name: str
    domain: str
    description: str
    industry: str
    founded_year: int
    employees: int
    revenue_usd: int
    namesake: int | None
    """The index of the other company with this name."""
    quirk: Quirk | None
    site: Site
    """What is at its domain."""

    @property
    def key(self) -> str:
        """The key of this company on the bill."""
        return f"company:{self.index}"

    @property
    def legal_name(self) -> str:
        return f"{self.name} {COUNTRIES[self.country].legal_form}"

    @property
    def linkedin_url(self) -> str:
        return f"https://www.linkedin.com/company/{self.linkedin_slug}"

    @property
    def subsidiary_name(self) -> str:
        """What Exa lists among the aliases under the quirk `subsidiary_alias`."""
        return f"{self.name.partition(' ')[0]} Ventures"

    @property
    def employee_range(self) -> str:
        return _EMPLOYEE_RANGES[bisect_left(_EMPLOYEE_UPPER_BOUNDS, self.employees)]

    @property
    def revenue_range(self) -> str:
        return _REVENUE_RANGES[bisect_right(_REVENUE_UPPER_BOUNDS, self.revenue_usd)]

    @property
    def plain(self) -> bool:
        """True if the company has no namesake, missing field or quirk that could affect a test."""
        return self.namesake is None and not self.gaps and self.quirk is None

    @property
    def values(self) -> dict[str, Any]:
        fields = "name domain linkedin_url founded_year description industry country location"
        return {field: getattr(self, field) for field in (*fields.split(), "employee_range", "revenue_range")}

    @property
    def optional_values(self) -> dict[str, Any]:
        trade = TRADE_OF_INDUSTRY.get(self.industry)
        return {
            "phone": f"+120155501{self.index % 100:02}",  # 555-0100 to 555-0199 are reserved for fiction.
            "technologies": list(TECHNOLOGIES[self.index % 3 :: 2]),
            "parent_domain": f"holding-{self.index}.example" if self.index % 10 == 0 else None,
            "employee_count": self.employees,
            "naics_code": trade.naics if trade else None,
        }

    def _is_equivalent_value(self, field: str, value: str) -> bool:
        if field == "naics_code":
            return str(self.optional_values[field]).startswith(value)
        if field == "name":
            return value == self.legal_name
        if field == "industry":
            trade = TRADE_OF_INDUSTRY.get(self.industry)
            labels = (trade.naics_label, trade.gics_industry, trade.gics_sector) if trade else ()
            return join_plain_words(value) in map(join_plain_words, (self.industry, *labels))
        return Entity._is_equivalent_value(self, field, value)


@dataclass(frozen=True, slots=True)
class Person(Entity):
    first_name: str
    last_name: str
    title: str
    employer: str
    employer_domain: str
    summary: str
    twitter_handle: str
    work_email: str | None
    email_status: EmailStatus
    """FullEnrich's verdict on the address that it offers."""
    personal_email: str | None
    """A free-mail address. FullEnrich returns it as a work email when there is no other."""
    opted_out: bool
    outdated_email: str | None = None
    """A dead address that Hunter's finder and Apollo return instead of `work_email`."""
    is_email_guessed: bool = False
    """Hunter's finder and Apollo inferred the address from a pattern."""
    is_greylisted: bool = False
    """No verifier reaches a verdict on their addresses."""

    def has_mailbox(self, address: str) -> bool:
        return address == self.personal_email or (address == self.work_email and not self.email_is_invalid)

    def wrong_fields(self, values: Mapping[str, Any]) -> list[str]:
        """An email value is wrong by its owner, its FullEnrich status or its verdict."""
        wrong_fields = Entity.wrong_fields(self, {**values, "work_email": None})
        if (email := values.get("work_email")) and (
            email["address"] not in (self.work_email, self.outdated_email)
            or email["status"] in set(get_args(EmailStatus)) - {self.email_status}
            or self._has_wrong_verdict(email)
        ):
            wrong_fields.append("work_email")
        if (check := values.get("email_check")) and self._has_wrong_verdict(check):
            wrong_fields.append("email_check")
        return wrong_fields

    def _has_wrong_verdict(self, value: Mapping[str, Any]) -> bool:
        wrong_verdict = "undeliverable" if self.has_mailbox(value["address"]) else "deliverable"
        return bool(value.get("deliverability") == wrong_verdict)

    @property
    def key(self) -> str:
        """The key of this person on the bill."""
        return f"person:{self.index}"

    @property
    def full_name(self) -> str:
        return f"{self.first_name} {self.last_name}"

    @property
    def linkedin_url(self) -> str:
        return f"https://www.linkedin.com/in/{self.linkedin_slug}"

    @property
    def twitter_url(self) -> str:
        return f"https://x.com/{self.twitter_handle}"

    @property
    def email_is_invalid(self) -> bool:
        return self.email_status in ("INVALID", "INVALID_DOMAIN")

    @property
    def has_usable_email(self) -> bool:
        return self.work_email is not None and self.email_status in ("DELIVERABLE", "HIGH_PROBABILITY")

    @property
    def plain(self) -> bool:
        """True if the address is deliverable, and the person has no missing field or opt-out."""
        deliverable = self.work_email is not None and self.email_status == "DELIVERABLE"
        return deliverable and not self.gaps and not self.opted_out

    @property
    def values(self) -> dict[str, Any]:
        fields = ("full_name", "title", "employer", "location", "summary", "linkedin_url", "twitter_url")
        email = {"address": self.work_email, "status": self.email_status}
        shown = self.work_email is not None and not self.email_is_invalid
        return {**{field: getattr(self, field) for field in fields}, "work_email": email if shown else None}

    @property
    def optional_values(self) -> dict[str, Any]:
        return {"seniority": dict(JOBS).get(self.title), "department": DEPARTMENT_OF_TITLE.get(self.title)}

    def _is_equivalent_value(self, field: str, value: str) -> bool:
        if field == "twitter_url":
            return value == f"https://twitter.com/{self.twitter_handle}"
        return Entity._is_equivalent_value(self, field, value)


COMPANY_JSON = TypeAdapter(Company)
PERSON_JSON = TypeAdapter(Person)
