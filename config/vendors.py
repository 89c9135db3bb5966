"""Settings of one vendor. Its provider module supplies the defaults."""

import os
import re
from decimal import Decimal
from typing import Annotated, NamedTuple

from pydantic import BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import (
    BaseSettings,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from config.settings import BaseUrl, Dollars, SettingsError, to_settings_error

_WINDOWS_S = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400}
_RATE = re.compile(rf"\s*([1-9]\d*)\s*/\s*({'|'.join(_WINDOWS_S)})s?\s*")


class RateLimit(NamedTuple):
    slots: int
    window_s: int


def _parse_rate_limits(value: object) -> object:
    if not isinstance(value, str):
        return value
    if value.strip().lower() == "off":
        return ()
    rates = [_RATE.fullmatch(part) for part in value.lower().split(";")]
    if not all(rates):
        raise ValueError("write it as 15/second;500/minute, or as off")
    return tuple(RateLimit(int(rate[1]), _WINDOWS_S[rate[2]]) for rate in rates if rate)


class VendorSettings(BaseSettings):
    model_config = SettingsConfigDict(env_ignore_empty=True, frozen=True)

    api_key: SecretStr | None = None
    base_url: BaseUrl
    rate_limit: Annotated[tuple[RateLimit, ...], NoDecode, BeforeValidator(_parse_rate_limits)] = ()
    price_usd: Dollars = Decimal(0)
    """What the vendor's unit of billing costs: a credit, a search or a task run."""
    timeout_s: float = Field(30, gt=0, le=60)
    poll_interval_s: float = Field(5, gt=0, le=3600)
    queue_size: int | None = Field(None, ge=1)
    """How many lookups the account's queue processes at once, at a vendor with jobs.

    At any other, how many requests one batch has in flight.
    """

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """Give environment variables priority over the constructor's arguments, which are the vendor's
        defaults.
        """
        return env_settings, init_settings


def get_key_variable(vendor: str) -> str:
    return f"{vendor.upper()}_API_KEY"


def load_vendor_settings(vendor: str, **defaults: object) -> VendorSettings:
    """Read `<VENDOR>_API_KEY` and `ENRICH_<VENDOR>__*`."""
    prefix = f"ENRICH_{vendor.upper()}__"
    key = os.environ.get(get_key_variable(vendor), "").strip()
    if not (key.isascii() and key.isprintable()):
        raise SettingsError(f"{get_key_variable(vendor)}: holds a character that no API key has")
    try:
        return VendorSettings(_env_prefix=prefix, api_key=key or None, **defaults)  # type: ignore[arg-type]
    except ValidationError as error:
        raise to_settings_error(error, prefix) from None
