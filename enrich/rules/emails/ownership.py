"""Whether a found address belongs to the person, at their current employer."""

from enrich.answers import Clues
from enrich.rules.emails.verdicts import EmailValue
from enrich.rules.identity.work_addresses import is_address_at_employer, is_address_of_name


def is_at_other_employer(value: EmailValue, *descriptions: Clues) -> bool:
    """Compare with the employer in the finder's own record, or else in the first description that has one."""
    if "is_hypothetical" in value:
        return False
    stated = {"company_domain": value["employer_domain"]} if value.get("employer_domain") else {}
    for description in (stated, *descriptions):
        domain, name = description.get("company_domain"), description.get("company_name")
        if domain or name:
            address = value["address"]
            return not (
                is_address_at_employer(address, domain, None) or is_address_at_employer(address, None, name)
            )
    return False


def has_matching_name(value: EmailValue, full_name: str) -> bool:
    """For a result that has no name of its own. Without `full_name`, nothing contradicts the address."""
    return "is_hypothetical" in value or not full_name or is_address_of_name(value["address"], full_name)
