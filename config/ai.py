"""Settings of the OpenAI-compatible server that computes AI fields."""

import os
from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, ValidationError

from config.settings import Dollars, SettingsError, to_settings_error
from config.vendors import VendorSettings

_PREFIX = "ENRICH_AI__"
_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")


class AiSettings(VendorSettings):
    """Prices are for a million tokens."""

    model: str | None = None
    embedding_model: str | None = None
    input_price_usd: Dollars | None = None
    output_price_usd: Dollars | None = None
    embedding_price_usd: Dollars | None = None
    max_output_tokens: int = Field(1000, ge=16, le=100_000)
    """Includes reasoning tokens."""
    output_limit_parameter: Literal["max_completion_tokens", "max_tokens"] = "max_completion_tokens"


def load_ai_settings(**defaults: object) -> AiSettings:
    """Read `ENRICH_AI__*`. A remote server needs prices: without them no cap would limit its bill."""
    try:
        settings = AiSettings(_env_prefix=_PREFIX, **defaults)  # type: ignore[arg-type]
    except ValidationError as error:
        raise to_settings_error(error, _PREFIX) from None
    required = ["INPUT_PRICE_USD", "OUTPUT_PRICE_USD"] if settings.model else []
    required += ["EMBEDDING_PRICE_USD"] if settings.embedding_model else []
    if required and not os.environ.get(f"{_PREFIX}BASE_URL"):
        raise SettingsError(f"{_PREFIX}BASE_URL: required with a model, as in https://api.openai.com/v1")
    missing = [_PREFIX + name for name in required if getattr(settings, name.lower()) is None]
    if missing and urlsplit(settings.base_url).hostname not in _LOOPBACK_HOSTS:
        raise SettingsError(f"{', '.join(missing)}: set the price of a million tokens, or 0 if it is free")
    return settings
