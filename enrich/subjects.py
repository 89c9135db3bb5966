"""What can be enriched. Each subject's fields are declared in `enrich.rules.fields`."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

lazy from enrich.rules.fields import FIELDS, select_fields  # Only the server has and uses this module.

SubjectName = Literal["company", "people"]
Scope = Literal["company:enrich", "people:enrich", "people:email", "runs:read", "admin", "operator"]


@dataclass(frozen=True, eq=False)
class Subject:
    name: SubjectName
    ref_prefix: str
    identifiers: tuple[str, ...]
    """The inputs that identify one entity, strongest first."""
    scopes: tuple[Scope, ...]
    slow_tier: str | None = None
    """A tier that the others do not wait for before they are written."""
    has_changing_identifiers: bool = False
    """An entity can have outdated identifiers, so a source that misses one is asked by the next."""

    @property
    def fields(self) -> tuple[str, ...]:
        return tuple(FIELDS[self.name])

    @property
    def basic(self) -> tuple[str, ...]:
        return select_fields(self.name, "basic")

    @property
    def tiers(self) -> Mapping[str, str]:
        """Each field's tier. A stored run's field that is no longer declared has the first field's tier."""
        tiers = {name: field.tier for name, field in FIELDS[self.name].items()}
        return defaultdict(lambda: next(iter(tiers.values())), tiers)

    @property
    def image_field(self) -> str:
        return next(name for name, field in FIELDS[self.name].items() if field.is_image)


COMPANY = Subject(
    name="company",
    ref_prefix="cmp",
    identifiers=("domain", "linkedin_url"),
    scopes=("company:enrich",),
)

PEOPLE = Subject(
    name="people",
    ref_prefix="per",
    identifiers=("email", "linkedin_url"),
    scopes=("people:enrich", "people:email"),
    slow_tier="email",
    has_changing_identifiers=True,
)

SUBJECTS: Mapping[str, Subject] = {subject.name: subject for subject in (COMPANY, PEOPLE)}


DEFAULT_TENANT = "default"
