"""The population with one account's changes applied, and its search functions."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from itertools import count
from typing import Any
from urllib.parse import unquote

from pydantic import TypeAdapter

from providers.sandbox.dataset.entities import COMPANY_JSON, PERSON_JSON, Company, Entity, Person
from providers.sandbox.dataset.population import Population, parse_uid_index
from providers.sandbox.dataset.word_lists import join_plain_words, split_plain_words
from providers.sandbox.options import VENDORS, Vendor

# Far from the unknown companies and people that samples use.
_UNKNOWN_ENTITY_OFFSET = 500_000
_NEARBY = 100
DOMAIN = re.compile(r"(?:[\w-]+\.)+[\w-]+")
_HOST = re.compile(r"\s*(?:(?:https?:)?//)?(?:www\.)?([^/?#:\s]*)")
_LINKEDIN = re.compile(r"linkedin\.com/(company|in)/([^/?#\s]+)")
_PERSON_NUMBER = re.compile(r"[.-]([0-9]{1,10})(?:@|$)")


def parse_host(url: str) -> str:
    match = _HOST.match(url.lower())
    return match[1] if match else ""


def parse_linkedin_slug(text: str, kind: str) -> str | None:
    match = _LINKEDIN.search(text.lower())
    return unquote(match[2]) if match and match[1] == kind else None


def _apply_changes[E: Entity](codec: TypeAdapter[E], entity: E, facts: Mapping[str, Any]) -> E:
    current = {field.name: getattr(entity, field.name) for field in fields(entity)}
    settable = current.keys() - {"index", "uid", "namesake"}
    if unknown := facts.keys() - settable:
        raise ValueError(f"cannot set {', '.join(sorted(unknown))}, only {', '.join(sorted(settable))}")
    changed = codec.validate_python({**current, **facts})
    shown = {*changed.values, *changed.optional_values, "logo", "avatar"}
    if invalid_gaps := changed.gaps - {f"{vendor}.{field}" for vendor in VENDORS for field in shown}:
        raise ValueError(f"gaps: {min(invalid_gaps)} is not a vendor and a field, as in exa.industry")
    return changed


class AccountView:
    def __init__(self, population: Population) -> None:
        self.population = population
        self._companies: dict[int, Company] = {}
        self._people: dict[int, Person] = {}
        # A changed name or address no longer spells its owner's index.
        self._company_words: defaultdict[str, set[int]] = defaultdict(set)
        self._person_labels: defaultdict[str, set[int]] = defaultdict(set)

    def get_company(self, index: int) -> Company:
        return self._companies.get(index) or self.population.company(index)

    def get_person(self, index: int) -> Person:
        return self._people.get(index) or self.population.person(index)

    def change_company(self, index: int, facts: Mapping[str, Any]) -> Company:
        company = self._companies[index] = _apply_changes(COMPANY_JSON, self.get_company(index), facts)
        for text in (company.name, company.domain, company.linkedin_slug):
            for word in split_plain_words(text)[:1]:
                self._company_words[word].add(index)
        return company

    def change_person(self, index: int, facts: Mapping[str, Any]) -> Person:
        person = self._people[index] = _apply_changes(PERSON_JSON, self.get_person(index), facts)
        for label in (*_list_identifiers(person), join_plain_words(person.full_name)):
            self._person_labels[label].add(index)
        return person

    def search_companies(self, text: str) -> list[Company]:
        """Every company whose first word is in the text: the candidates of a fuzzy search."""
        indexes: set[int] = set()
        for word in split_plain_words(text):
            indexes.update(self.population.find_companies_by_word(word), self._company_words.get(word, ()))
        return [self.get_company(index) for index in sorted(indexes)]

    def find_company_by_domain(self, domain: str) -> Company | None:
        return next((company for company in self.search_companies(domain) if company.domain == domain), None)

    def find_company_by_linkedin(self, url: str) -> Company | None:
        slug = parse_linkedin_slug(url, "company") or ""
        return next(
            (company for company in self.search_companies(slug) if company.linkedin_slug == slug), None
        )

    def find_company_by_uid(self, uid: str) -> Company | None:
        index = parse_uid_index(uid)
        company = self.get_company(index) if index < self.population.options.companies else None
        return company if company and company.uid == uid else None

    def find_person_by_identifier(self, label: str) -> Person | None:
        """The owner of an email address or a LinkedIn handle."""
        indexes = [*self._person_labels.get(label, ()), *self._list_employee_indexes(label.partition("@")[2])]
        if (number := _PERSON_NUMBER.search(label)) and int(number[1]) < self.population.options.people:
            indexes.append(int(number[1]))
        return next(
            (person for person in map(self.get_person, indexes) if label in _list_identifiers(person)), None
        )

    def find_people_by_name(self, full_name: str, employer: str) -> list[Person]:
        """`employer` is a domain, or a name with or without its legal form."""
        name = join_plain_words(full_name)
        indexes = {*self._person_labels.get(name, ()), *self._list_employee_indexes(employer)}
        return [
            person
            for person in map(self.get_person, sorted(indexes))
            if join_plain_words(person.full_name) == name
            and (
                person.employer_domain == employer
                or join_plain_words(employer).startswith(join_plain_words(person.employer))
            )
        ]

    def is_catch_all(self, domain: str, person: Person | None) -> bool:
        """Return True if FullEnrich's status for `person`, or for a changed colleague, implies it."""
        people = [person] if person else map(self.get_person, list(self._list_employee_indexes(domain))[:1])
        return any(
            each.employer_domain == domain and each.email_status in ("CATCH_ALL", "HIGH_PROBABILITY")
            for each in (*people, *self._people.values())
        )

    def pick_wrong_company(self, company: Company | None, vendor: Vendor) -> Company:
        """Return a company that a vendor returns by mistake.

        It is never a namesake, which no check could detect.
        """
        first = company.index + 2 if company else 0
        nearby = map(self.get_company, range(first, min(first + _NEARBY, self.population.options.companies)))
        other = next((other for other in nearby if vendor in other.known_by), None)
        return other or self.population.unknown_company(_UNKNOWN_ENTITY_OFFSET)

    def pick_wrong_person(self, person: Person | None) -> Person:
        """Return a person that a vendor returns by mistake, with another name and a deliverable address."""
        unknown_people = map(self.population.unknown_person, count(_UNKNOWN_ENTITY_OFFSET))
        return next(
            one
            for one in unknown_people
            if one.has_usable_email and not (person and _has_similar_name(person, one))
        )

    def _list_employee_indexes(self, employer: str) -> Iterator[int]:
        for word in split_plain_words(employer):
            for company_index in self.population.find_companies_by_word(word):
                yield from self.population.get_employee_indexes(company_index)


def _list_identifiers(person: Person) -> Iterable[str]:
    return filter(
        None, (person.linkedin_slug, person.work_email, person.personal_email, person.outdated_email)
    )


def _has_similar_name(one: Person, other: Person) -> bool:
    return one.first_name == other.first_name or one.last_name == other.last_name
