"""The field registry: one declaration for each field. Other modules read it and name no field."""

import json
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass

from enrich.answers import Clues, Value
from enrich.errors import EnrichError
from enrich.rules import links, values
from enrich.rules.emails import verdicts
from enrich.rules.normalization import emails
lazy from enrich.models.ai import AI_FIELD_NAME


@dataclass(frozen=True)
class Field:
    name: str
    value_type: type
    """`str`, `int`, `float`, `bool`, `list` (of strings) or `dict`."""
    normalize: Callable[[object], Value | None]
    """Converts any input to the field's one public form, or to None if it holds no value."""
    tier: str
    """The freshness tier whose window decides when a stored value is stale."""
    presets: tuple[str, ...] = ()
    """A field in no preset is requested by name."""
    _: KW_ONLY
    is_personal: bool = False
    """Erasure removes people, so only that subject can have such a field."""
    is_image: bool = False
    """The vendor gives a URL, and the stored value is the path of a rehosted copy."""

    get_unverified_reason: Callable[[Value], str | None] = lambda value: None
    """Returns why a value does not satisfy the field, or None if it does."""
    is_supplied_by_inputs: Callable[[Clues], bool] = lambda inputs: False
    """Whether an item's own inputs make the field `known` when a preset requests it."""
    get_identifiers: Callable[[Value], Clues] = lambda value: {}
    """Returns the identifiers inside a personal value, by which erasure finds it."""

    text_key: str | None = None
    """The key of a `dict` value that is shown as its text."""
    detail_keys: tuple[str, ...] = ()
    """The keys of a `dict` value that get columns of their own."""
    table_rank: int = 100
    """A narrow terminal table keeps the fields with the lowest rank."""
    can_truncate: bool = True

    def is_normalized(self, value: object) -> bool:
        return type(value) is self.value_type and self.normalize(value) == value

    def format_value(self, value: Value | None) -> str:
        """Return `value` as the text of one cell."""
        match value:
            case None:
                return ""
            case str():
                return value
            case list():
                return "; ".join(value)
            case dict() if self.text_key:
                return str(value[self.text_key])
            case _:
                return json.dumps(value, ensure_ascii=False)

    def format_details(self, value: Value | None) -> dict[str, str]:
        """Return the text of each of `detail_keys` by its column name."""
        details = value if isinstance(value, dict) else {}
        return {f"{self.name}_{key}": str(details.get(key) or "") for key in self.detail_keys}


def _get_address_identifiers(value: Value) -> Clues:
    return {"email": address} if (address := verdicts.get_address(value)) else {}


_BASIC, _STANDARD = ("basic", "standard"), ("standard",)

_COMPANY_FIELDS = (
    Field("name", str, values.display_name, "identity", _BASIC, table_rank=1),
    Field("domain", str, links.company_domain, "identity", _BASIC, table_rank=5, can_truncate=False),
    Field("linkedin_url", str, links.company_linkedin, "identity", _BASIC, table_rank=9),
    Field("founded_year", int, values.founded_year, "identity", _STANDARD, table_rank=7),
    Field("logo", str, links.image_url, "identity", _STANDARD, is_image=True),
    Field("description", str, values.description, "firmographics", _BASIC, table_rank=11),
    Field("industry", str, values.industry, "firmographics", _BASIC, table_rank=2),
    Field("country", str, values.country_code, "firmographics", _STANDARD, table_rank=4),
    Field("location", str, values.location, "firmographics", _STANDARD, table_rank=6),
    Field("employee_range", str, values.employee_range, "firmographics", _STANDARD, table_rank=3),
    Field("revenue_range", str, values.revenue_range, "firmographics", _STANDARD, table_rank=8),
    Field("phone", str, values.normalize_phone, "firmographics", can_truncate=False),
    Field("technologies", list, values.normalize_labels, "firmographics"),
    Field("parent_domain", str, links.company_domain, "firmographics", can_truncate=False),
    Field("employee_count", int, values.normalize_employee_count, "firmographics"),
    Field("naics_code", str, values.normalize_naics_code, "firmographics"),
)

WORK_EMAIL = Field(
    "work_email",
    dict,
    verdicts.normalize_work_email,
    "email",
    _STANDARD,
    is_personal=True,
    get_unverified_reason=verdicts.get_unverified_reason,
    is_supplied_by_inputs=lambda inputs: "email" in inputs and emails.is_work_email(inputs["email"]),
    get_identifiers=_get_address_identifiers,
    text_key="address",
    detail_keys=("status", "deliverability", "verified_by", "verified_at"),
    table_rank=1,
    can_truncate=False,
)
_EMAIL_CHECK = Field(
    verdicts.EMAIL_CHECK,
    dict,
    verdicts.normalize_email_check,
    "email",
    is_personal=True,
    get_unverified_reason=verdicts.get_unverified_reason,
    get_identifiers=_get_address_identifiers,
    text_key="deliverability",
    detail_keys=("verified_by", "verified_at"),
    table_rank=2,
)

_PEOPLE_FIELDS = (
    Field("full_name", str, values.display_name, "profile", _BASIC, is_personal=True, table_rank=2),
    Field("title", str, values.display_name, "profile", _BASIC, is_personal=True, table_rank=3),
    Field("employer", str, values.display_name, "profile", _BASIC, is_personal=True, table_rank=4),
    Field("location", str, values.location, "profile", _BASIC, is_personal=True, table_rank=6),
    Field("avatar", str, links.image_url, "profile", _BASIC, is_personal=True, is_image=True),
    Field("summary", str, values.description, "profile", _BASIC, is_personal=True, table_rank=11),
    Field("linkedin_url", str, links.person_linkedin, "profile", _BASIC, is_personal=True, table_rank=9),
    Field("twitter_url", str, links.twitter_url, "profile", _BASIC, is_personal=True, table_rank=10),
    WORK_EMAIL,
    Field("seniority", str, values.normalize_label, "profile", is_personal=True),
    Field("department", str, values.normalize_label, "profile", is_personal=True),
    _EMAIL_CHECK,
)

FIELDS: dict[str, dict[str, Field]] = {
    "company": {field.name: field for field in _COMPANY_FIELDS},
    "people": {field.name: field for field in _PEOPLE_FIELDS},
}
"""By subject and name, in display order. `providers.plugins` adds the fields that plug-ins declare."""


def get_field(name: str, subject_name: str | None = None) -> Field:
    """Return the declaration of `name`. Without `subject_name`, the first subject that has it is used.

    Stored runs can name a field whose plug-in was uninstalled. That field gets a plain declaration.
    """
    for each_subject in [subject_name] if subject_name else FIELDS:
        if field := FIELDS[each_subject].get(name):
            return field
    return Field(name, str, values.description, tier="")


def are_valid_field_names(subject_name: str, names: Iterable[str]) -> bool:
    """An AI field is defined by a tenant, so admission checks that it exists."""
    return all(name in FIELDS[subject_name] or AI_FIELD_NAME.fullmatch(name) for name in names)


def select_fields(
    subject_name: str, preset: str | None = None, field_names: Sequence[str] | None = None
) -> tuple[str, ...]:
    """Return the distinct `field_names`, or else the fields of `preset`, which defaults to `basic`.

    Raise `invalid_request` for an undeclared name. The request models cannot: the client has no registry.
    """
    if field_names:
        if not are_valid_field_names(subject_name, field_names):
            raise EnrichError(
                "invalid_request", f"fields may name only {', '.join(FIELDS[subject_name])}, or ai.<name>"
            )
        return tuple(dict.fromkeys(field_names))
    return tuple(name for name, field in FIELDS[subject_name].items() if (preset or "basic") in field.presets)


def filter_optional_fields(subject_name: str, names: Container[str]) -> tuple[str, ...]:
    """Return those of `names` that are fields in no preset."""
    return tuple(name for name, field in FIELDS[subject_name].items() if name in names and not field.presets)
