"""Every source, in the default order of the waterfall: plug-ins come just before the free website."""

from enrich.subjects import COMPANY
from providers import plugins
from providers.base import Source
from providers.vendors import (
    apollo,
    exa,
    explorium,
    fullenrich,
    hunter,
    hunter_email,
    millionverifier,
    parallel,
    prospeo,
    zerobounce,
)
from providers.vendors.website import extraction
from providers.vendors.website.endpoint import HomePage

_LINKS = frozenset(COMPANY.identifiers)
_IDENTITY = _LINKS | {"name"}
_FINDER_INPUTS = frozenset({"first_name", "last_name", "company_domain", "company_name"})
_PROFILE = hunter.PERSON_FIELD_NAMES | _FINDER_INPUTS
_EMAIL_CHECK = frozenset({"email_check"})
_EMAIL = frozenset({"work_email", "email"})

_VENDORS = (
    Source("explorium.match", "company", explorium.Match, frozenset({"explorium_id"})),
    Source("exa.resolve", "company", exa.CompanySearch, _IDENTITY),
    Source("parallel.resolve", "company", parallel.TaskRun, _LINKS),
    Source("explorium.firmographics", "company", explorium.Firmographics, explorium.FIELD_NAMES),
    Source(
        "exa.firmographics", "company", exa.CompanySearch, exa.FIELD_NAMES - _IDENTITY, frozenset({"domain"})
    ),
    Source("hunter.company", "company", hunter.CompanyLookup, hunter.COMPANY_FIELD_NAMES),
    Source("hunter.person", "people", hunter.PersonLookup, _PROFILE),
    Source(
        "fullenrich.email",
        "people",
        fullenrich.WorkEmail,
        _EMAIL,
        only_on_request=True,
        verifies_addresses=True,
    ),
)
_WEBSITE = Source("website", "company", HomePage, extraction.FIELD_NAMES)
_LATER_VENDORS = (
    Source("apollo.company", "company", apollo.CompanyLookup, apollo.COMPANY_FIELD_NAMES),
    Source(
        "prospeo.email", "people", prospeo.EmailFinder, _EMAIL, only_on_request=True, verifies_addresses=True
    ),
    Source("hunter.email", "people", hunter_email.EmailFinder, _EMAIL, only_on_request=True),
    Source("apollo.person", "people", apollo.PersonMatch, apollo.PERSON_FIELD_NAMES | _FINDER_INPUTS),
    Source("millionverifier.verify", "people", millionverifier.Verifier, _EMAIL_CHECK),
    Source("zerobounce.verify", "people", zerobounce.Verifier, _EMAIL_CHECK),
    Source("hunter.verify", "people", hunter_email.Verifier, _EMAIL_CHECK),
)

BUILT_IN = (*_VENDORS, _WEBSITE, *_LATER_VENDORS)
SOURCES: dict[str, Source] = {
    source.name: source
    for source in (*_VENDORS, *plugins.load_plugin_sources(BUILT_IN), _WEBSITE, *_LATER_VENDORS)
}
