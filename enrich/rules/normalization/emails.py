"""Email addresses: which ones identify a person, and which belong to an employer."""

import re

from enrich.rules.normalization.cell_parsing import get_only_value, split_entries
from enrich.rules.normalization.hosts import (
    is_personal_mail_host,
    is_placeholder,
    parse_registration,
    to_ascii_host,
)
from enrich.rules.normalization.text import normalize_whitespace, parse_word_list

_MAX_LOCAL_LENGTH = 64
_MAX_ADDRESS_LENGTH = 254
# Narrower than the RFC: `*`, `{` and `/` mean a masked address, a template or a link far more often.
_ADDRESS = re.compile(r"(?:mailto:|smtp:)?(\w[\w+'&=-]*(?:\.[\w+'&=-]+)*)@([^@?]+)(?:\?subject=.*)?")

_ROLES = parse_word_list("""
    abuse accounting accounts accountspayable accountsreceivable admin administration administrator admissions
    alerts all billing booking bookings bounce business care career careers ceo cfo comms community compliance
    contact contacts contactus cto customercare customerservice customerservices customersuccess
    customersupport dataprotection devops donotreply dpo editor editorial email engineering enquiries enquiry
    events everyone feedback finance founders frontdesk gdpr general hello help helpdesk hey hi hiring
    hostmaster hr humanresources info information inquiries inquiry investorrelations investors invoice
    invoices it jobs legal mail mailerdaemon management marketing media membership news newsletter noc noreply
    notification notifications office operations ops order orders partners partnerships payments payroll
    postmaster pr press privacy procurement purchasing reception recruiting recruitment reservations root
    sales security service services shop staff store support sysadmin talent team tech techsupport web
    webmaster welcome
    anfrage bewerbung buchhaltung buero datenschutz einkauf empfang hallo impressum kanzlei kontakt
    kundenservice post poststelle praxis presse rechnung sekretariat verkauf vertrieb verwaltung zentrale
    accueil bonjour commercial comptabilite direction recrutement secretariat administracion atencion
    comercial contacto hola informacion soporte ventas atendimento contato financeiro geral vendas
    amministrazione contatti segreteria ufficio biuro kundservice klantenservice
""")
_PLACEHOLDERS = parse_word_list("""
    anonymous asdf deleted dummy emailnotunlocked example fake firstlast firstname firstnamelastname invalid
    na name nobody noemail nomail none noone notavailable notprovided null placeholder redacted removed sample
    someone tbd test testing testuser undefined unknown user username xxx xxxx you youremail yourname
""")
_REGIONS = parse_word_list(
    "africa americas apac asia dach emea eu europe global intl latam uk us usa de fr nl"
)
_NEVER_PERSONAL = re.compile(r"(?:no[._-]?reply|do[._-]?not[._-]?reply|no[._-]?email|(?:info|support)[._-])")


def normalize_person_email(value: object) -> str | None:
    """One person's address, in lowercase with a punycode domain. Dots and plus tags are kept."""
    return get_only_value({_parse_personal_address(entry) for entry in split_entries(value)})


def is_work_email(address: str) -> bool:
    """Whether this is a person's mailbox at a domain that can be an employer's."""
    email = normalize_person_email(address)
    return email is not None and not is_personal_mail_host(email.rpartition("@")[2])


def _parse_personal_address(entry: str) -> str | None:
    found = _ADDRESS.fullmatch(normalize_whitespace(entry.lower().replace("’", "'")))
    host = found and to_ascii_host(found[2])
    if not found or not host:
        return None
    local, owner = found[1], parse_registration(host)
    if owner is None or is_placeholder(owner) or _is_role_or_placeholder(local):
        return None
    address = f"{local}@{host}"
    return address if len(local) <= _MAX_LOCAL_LENGTH and len(address) <= _MAX_ADDRESS_LENGTH else None


def _is_role_or_placeholder(local: str) -> bool:
    parts = re.split("[._-]", local.partition("+")[0].rstrip("0123456789").rstrip("._-"))
    joined = "".join(parts)
    if joined in _ROLES or joined in _PLACEHOLDERS or _NEVER_PERSONAL.match(local):
        return True
    # `sales.emea` is a role mailbox, but `maria.sales` is a person.
    return not _ROLES.isdisjoint(parts) and all(part in _ROLES or part in _REGIONS for part in parts)


_USABLE = ("DELIVERABLE", "HIGH_PROBABILITY")
_INVALID = ("INVALID", "INVALID_DOMAIN")


def is_usable(status: object) -> bool:
    return status in _USABLE


def is_invalid(status: object) -> bool:
    return status in _INVALID
