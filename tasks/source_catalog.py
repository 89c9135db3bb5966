"""The registered sources, joined with this process's settings."""

import hashlib
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass

from config import Settings, SettingsError, VendorSettings
from enrich.rules.emails.verdicts import WORK_EMAIL
from enrich.rules.waterfall.steps import Step
from enrich.subjects import SubjectName
from providers.base import Endpoint, Source
from providers.registry import SOURCES
from providers.url_fetcher import UrlFetcher
from providers.vendors import openai_compatible
from providers.vendors.openai_compatible import MODEL_SOURCES, ModelEndpoint


@dataclass(frozen=True)
class ConfiguredSource:
    """A source with its vendor's settings."""

    source: Source
    endpoint: Endpoint
    account: str
    """The key of its rate limit and circuit breaker. It depends on the API key, so a new key resets both."""

    @property
    def settings(self) -> VendorSettings:
        return self.endpoint.settings


class Catalog:
    def __init__(self, settings: Settings, outbound: Callable[[], UrlFetcher] | None = None) -> None:
        """`outbound` gives the guarded fetcher. A catalog that is only read needs none."""
        self._listed = {"company": settings.company_sources, "people": settings.people_sources}
        vendors = {source.endpoint.vendor for source in SOURCES.values()}
        self.vendors = {
            vendor.name: vendor.load_settings(callbacks_enabled=bool(settings.public_url))
            for vendor in sorted(vendors, key=lambda v: v.name)
        }
        self.registered = {
            name: ConfiguredSource(
                source, source.endpoint(vendor, outbound), _build_account_name(source, vendor)
            )
            for name, source in SOURCES.items()
            for vendor in [self.vendors[source.endpoint.vendor.name]]
        }
        self.with_keys = {
            name: configured
            for name, configured in self.registered.items()
            if configured.settings.api_key or not configured.endpoint.vendor.needs_key
        }
        """Those that can be called from this process."""
        self._add_model_sources()
        self.get_order("company")
        self.get_order("people")

    def _add_model_sources(self) -> None:
        """Each has its own account, so that failing embeddings do not open the chat model's breaker."""
        settings = self.vendors[openai_compatible.VENDOR.name] = openai_compatible.load_settings()
        for index, (name, source) in enumerate(MODEL_SOURCES.items()):
            self.registered[name] = ConfiguredSource(
                source, source.endpoint(settings), f"{_build_account_name(source, settings)}{index}"
            )
            if self.get_model_endpoint(name).model:
                self.with_keys[name] = self.registered[name]

    def get_model_endpoint(self, source_name: str) -> ModelEndpoint:
        endpoint = self.registered[source_name].endpoint
        assert isinstance(endpoint, ModelEndpoint), f"{source_name} is not a model source"
        return endpoint

    def get_order(self, subject: SubjectName) -> tuple[str, ...]:
        """The sources that requests may use, with or without a key: only the workers need the keys."""
        known = [name for name, source in SOURCES.items() if source.subject == subject]
        listed = self._listed[subject]
        if unknown := [name for name in listed or () if name not in known]:
            raise SettingsError(
                f"ENRICH_{subject.upper()}_SOURCES: no source is named {unknown[0]}. "
                f"There are: {', '.join(known)}"
            )
        return tuple(dict.fromkeys(listed or known))

    def build_callable_steps(
        self, order: Iterable[str], observed_prices: Mapping[str, int], expected: Container[str] = ()
    ) -> list[Step]:
        """Return the sources of `order` that have a key, and the `expected` ones even if they lost theirs."""
        names = (
            name for name in order if name in self.with_keys or (name in expected and name in self.registered)
        )
        return self.build_steps(names, observed_prices)

    def build_steps(self, order: Iterable[str], observed_prices: Mapping[str, int]) -> list[Step]:
        """Build steps, with or without an API key. An observed price replaces a lower configured one."""
        sources = [self.registered[name] for name in order]
        return [
            Step(
                configured.source.name,
                configured.endpoint.name,
                configured.endpoint.inputs,
                configured.source.supplies,
                configured.source.needs,
                configured.source.only_on_request,
                max(configured.endpoint.price, observed_prices.get(configured.endpoint.name, 0)),
                configured.endpoint.price,
                configured.endpoint.bills_misses,
                configured.endpoint.sees_namesakes,
                fill_rates=configured.endpoint.fill_rates,
                needs_verifier=WORK_EMAIL in configured.source.supplies
                and not configured.source.verifies_addresses,
            )
            for configured in sources
        ]


def _build_account_name(source: Source, vendor: VendorSettings) -> str:
    key = vendor.api_key.get_secret_value() if vendor.api_key else ""
    return (
        f"{source.endpoint.vendor.name}:{hashlib.sha256(f'{vendor.base_url} {key}'.encode()).hexdigest()[:8]}"
    )
