"""Validation, person matching and the result record for one FullEnrich contact."""

from typing import Any

from pydantic import BaseModel

from providers.sandbox.dataset.account_view import DOMAIN, AccountView, parse_host, parse_linkedin_slug
from providers.sandbox.dataset.entities import Person
from providers.sandbox.dataset.word_lists import join_plain_words

_WORK_EMAILS = "contact.work_emails"
_ENRICH_FIELDS = frozenset({_WORK_EMAILS, "contact.personal_emails", "contact.phones"})
_MAX_CUSTOM_KEYS = 10
_MAX_CUSTOM_LENGTH = 100
_EMPTY_LISTS = ("work_emails", "personal_emails", "phones")
# The shape of a miss is not published, so the sandbox sends each that has been seen or is allowed.
_MISSES: tuple[dict[str, Any], ...] = (
    {"contact_info": {name: [] for name in _EMPTY_LISTS}},
    {"contact_info": dict.fromkeys(("most_probable_work_email", *_EMPTY_LISTS))},
    {"contact_info": None},
    {},
)


class Contact(BaseModel):
    first_name: str | None = None
    last_name: str | None = None
    domain: str | None = None
    company_name: str | None = None
    linkedin_url: str | None = None
    enrich_fields: list[str] | None = None
    custom: dict[str, str] | None = None

    @property
    def lookup_text(self) -> str:
        """Its identity inputs. A repeat is free only if all of them are the same."""
        inputs = (self.first_name, self.last_name, self.domain, self.company_name, self.linkedin_url)
        return " | ".join((text or "").lower() for text in inputs)

    def get_identity_error(self) -> str | None:
        """An error code for which `silentFail` skips the contact."""
        if self.domain and not DOMAIN.fullmatch(parse_host(self.domain)):
            return "error.enrichment.domain.invalid"
        if self.linkedin_url:
            if "linkedin.com/" not in self.linkedin_url.lower():
                return "error.enrichment.linkedin_url.invalid"
            is_profile = (
                parse_linkedin_slug(self.linkedin_url, "in") or "linkedin.com/sales/" in self.linkedin_url
            )
            return None if is_profile else "error.linkedin.malformated"
        needed = {
            "first_name": self.first_name,
            "last_name": self.last_name,
            "domain": self.domain or self.company_name,
        }
        missing = (name for name, text in needed.items() if not (text or "").strip())
        return next((f"error.enrichment.{name}.empty" for name in missing), None)

    def get_options_error(self) -> str | None:
        """An error code that refuses the whole batch, even with `silentFail`."""
        custom = self.custom or {}
        if not self.enrich_fields:
            return "error.enrichment.enrich_fields.empty"
        if not _ENRICH_FIELDS.issuperset(self.enrich_fields):
            return "error.enrichment.enrich_field.value"
        if len(custom) > _MAX_CUSTOM_KEYS:
            return "error.enrichment.custom.key.exceeded"
        if any(len(value) > _MAX_CUSTOM_LENGTH for value in custom.values()):
            return "error.enrichment.custom.value.exceeded"
        return None

    def find_person(self, view: AccountView) -> Person | None:
        if self.linkedin_url and (slug := parse_linkedin_slug(self.linkedin_url, "in")):
            person = view.find_person_by_identifier(slug)
            if person and person.linkedin_slug == slug:
                return person
        employer = parse_host(self.domain) if self.domain else self.company_name or ""
        people = view.find_people_by_name(f"{self.first_name or ''} {self.last_name or ''}", employer)
        return people[0] if len(people) == 1 else None

    def build_record(self, person: Person | None, position: int) -> dict[str, Any]:
        inputs = {
            "first_name": self.first_name,
            "last_name": self.last_name,
            "full_name": " ".join(filter(None, (self.first_name, self.last_name))),
            "company_domain": self.domain,
            "company_name": self.company_name,
            "professional_network_url": self.linkedin_url,
        }
        record: dict[str, Any] = {"input": {name: text for name, text in inputs.items() if text}}
        if self.custom is not None:
            record["custom"] = self.custom
        if person and self.linkedin_url:
            record["profile"] = _build_profile(person)
        if person and self._has_email_for(person):
            return {**record, "contact_info": _build_contact_info(person)}
        return {**record, **_MISSES[position % len(_MISSES)]}

    def _has_email_for(self, person: Person) -> bool:
        return _WORK_EMAILS in (self.enrich_fields or ()) and bool(person.work_email or person.personal_email)

    def is_charged(self, person: Person | None) -> bool:
        return person is not None and self._has_email_for(person) and not person.email_is_invalid


def _build_contact_info(person: Person) -> dict[str, Any]:
    email = {"email": person.work_email or person.personal_email, "status": person.email_status}
    info: dict[str, Any] = {"work_emails": [email], "personal_emails": [], "phones": []}
    if not person.email_is_invalid:
        info["most_probable_work_email"] = email
        if person.index % 4 == 0:
            # The list holds every candidate, so its first entry can be a guess that bounces.
            guess = f"{join_plain_words(person.last_name)}@{person.employer_domain}"
            info["work_emails"].insert(0, {"email": guess, "status": "INVALID"})
    return info


def _build_profile(person: Person) -> dict[str, Any]:
    company = {"name": person.employer, "domain": person.employer_domain, "year_founded": 0, "headcount": 0}
    job = {"title": person.title, "is_current": True, "company": company}
    return {
        "id": person.uid,
        "full_name": person.full_name,
        "first_name": person.first_name,
        "last_name": person.last_name,
        "headline": f"{person.title} at {person.employer}",
        "description": person.summary,
        "location": {
            "country": person.country_name,
            "country_code": person.country,
            "city": person.city,
            "region": person.region,
        },
        "social_profiles": {
            "professional_network": {"url": person.linkedin_url, "handle": person.linkedin_slug}
        },
        "employment": {"current": job, "all": [job]},
    }
