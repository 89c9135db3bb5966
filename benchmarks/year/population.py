"""The tracked companies and people, and the changes that happen to them."""

import random
from dataclasses import dataclass, field
from typing import Any

from enrich.subjects import SubjectName
from providers.sandbox.control import SandboxControl

MONTHLY_CHANGE_RATE = 0.03
SEGMENT_BY_DIGIT = "ABBBCCCCCC"
"""By the last digit of an index: 10% of the records are in A, 30% in B and 60% in C."""
CHANGING_FIELDS: dict[SubjectName, str] = {"company": "description", "people": "title"}


@dataclass
class Member:
    subject: SubjectName
    index: int
    identity: dict[str, str]
    changes: list[tuple[float, str]]
    """The day and value of each version of the changing field. The first is from day 0."""
    employers: list[str] = field(default_factory=list)

    @property
    def ref(self) -> str:
        return f"{self.subject}-{self.index}"

    @property
    def segment(self) -> str:
        return SEGMENT_BY_DIGIT[self.index % 10]


def create_members(sandbox: SandboxControl, company_count: int, people_count: int) -> list[Member]:
    companies = map(sandbox.population.company, range(company_count))
    people = map(sandbox.population.person, range(people_count))
    return [
        *(Member("company", it.index, {"domain": it.domain}, [(0, it.description)]) for it in companies),
        *(
            Member("people", it.index, {"linkedin_url": it.linkedin_url}, [(0, it.title)], [it.employer])
            for it in people
        ),
    ]


def change_members(
    sandbox: SandboxControl, members: list[Member], rng: random.Random, first_day: int, day_count: int
) -> None:
    """A company gets a new description. A person gets a new title, and 2 in 3 also a new employer."""
    for member in members:
        if rng.random() >= MONTHLY_CHANGE_RATE * day_count * 12 / 365:
            continue
        day, number = first_day + rng.uniform(0, day_count), len(member.changes)
        if member.subject == "company":
            value = f"Since reorganisation {number}, it has built tools for market {member.index}."
            sandbox.set_company(member.index, description=value)
        else:
            value = f"Director of Unit {number}"
            facts: dict[str, Any] = {"title": value}
            if rng.random() < 2 / 3:
                employer = sandbox.population.company(rng.randrange(100_000, 200_000))
                mailbox = sandbox.population.person(member.index).linkedin_slug
                facts |= {
                    "employer": employer.name,
                    "employer_domain": employer.domain,
                    "work_email": f"{mailbox}@{employer.domain}",
                }
                member.employers.append(employer.name)
            sandbox.set_person(member.index, **facts)
        member.changes.append((day, value))
