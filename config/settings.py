"""Settings of the service itself."""

import os
from decimal import Decimal
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, IPvAnyNetwork, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from config.network import get_https_proxy, load_tls_context, normalize_redis_url, validate_proxy_url
from enrich.money import to_cap_micros
from enrich.rules.waterfall.lookup_cache import DAY_S

REDIS_TIMEOUT_S = 5

T = TypeVar("T")


class SettingsError(ValueError):
    """A setting has a value that cannot be used. The message names the variable."""


def _split_commas(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _strip_trailing_slash(url: str) -> str:
    return url.rstrip("/")


CommaSeparated = Annotated[tuple[T, ...], NoDecode, BeforeValidator(_split_commas)]
BaseUrl = Annotated[str, Field(pattern=r"^https?://[^/\s]+\S*$"), AfterValidator(_strip_trailing_slash)]
RedisUrl = Annotated[str, Field(pattern=r"^rediss?://"), AfterValidator(normalize_redis_url)]
Dollars = Annotated[Decimal, Field(ge=0, le=10**9)]
Port = Annotated[int, Field(ge=1, le=65535)]
Days = Annotated[float, Field(ge=0, le=36_500)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ENRICH_", env_ignore_empty=True, frozen=True)

    home: Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())] = Path("~/.enrich")
    database_url: str | None = Field(None, pattern=r"^postgres(ql)?(\+psycopg)?://", repr=False)
    redis_url: RedisUrl | None = Field(None, repr=False)

    host: str = "127.0.0.1"
    port: Port = 8400
    flower_port: Port = 8401
    # user:password, in ASCII because Flower compares nothing else.
    flower_auth: str | None = Field(None, pattern=r"^[!-9;-~]+:[ -~]+$", repr=False)
    worker_processes: int = Field(6, ge=1, le=64)
    reserved_processes: int = Field(3, ge=0, le=64)
    """Further pool processes, which a worker keeps free of backfills."""
    temporary_worker: bool = False
    """Set by a command for the worker that it starts, which has only the keys of that command's shell."""
    public_url: BaseUrl | None = None
    media_url: str | None = None
    outbound_allow: CommaSeparated[IPvAnyNetwork] = ()
    outbound_proxy: Annotated[str, AfterValidator(validate_proxy_url)] | None = Field(None, repr=False)

    company_sources: CommaSeparated[str] | None = None
    people_sources: CommaSeparated[str] | None = None

    max_cost_usd: Dollars = Decimal(25)
    monthly_cap_usd: Dollars = Decimal(500)
    concurrency: int = Field(16, ge=1, le=64)
    max_queued_items: int = Field(1_000_000, ge=1)
    job_id_wait_s: float = Field(900, gt=0)
    outage_wait_s: float = Field(900, ge=0, le=DAY_S)
    """How long a backfill waits for a vendor whose circuit breaker is open."""

    identity_days: Days = 365
    firmographics_days: Days = 90
    profile_days: Days = 90
    email_days: Days = 95

    keep_runs_days: Days = 90
    keep_answers_days: float = Field(400, ge=15, le=36_500)
    """At least `UNKNOWN_BLOCK_S`, because the cache row is what blocks a repeat of a call with an unknown
    outcome.
    """
    keep_history_days: Days = 730
    keep_jobs_days: Days = 30
    keep_events_days: Days = 30

    def get_run_cap(self, requested_usd: Decimal | None) -> int:
        """Return a run's cap in micro-dollars: the requested one, or the default."""
        return to_cap_micros(self.max_cost_usd if requested_usd is None else requested_usd)

    @property
    def default_monthly_cap(self) -> int:
        """In micro-dollars, for a tenant without its own."""
        return to_cap_micros(self.monthly_cap_usd)

    @property
    def tier_windows_s(self) -> dict[str, float]:
        return {
            "identity": self.identity_days * DAY_S,
            "firmographics": self.firmographics_days * DAY_S,
            "profile": self.profile_days * DAY_S,
            "email": self.email_days * DAY_S,
        }

    @property
    def server_urls(self) -> tuple[str, str]:
        """The Postgres and Redis URLs, for a process that cannot start the embedded servers."""
        if not (self.database_url and self.redis_url):
            raise SettingsError(
                "Set ENRICH_DATABASE_URL and ENRICH_REDIS_URL, or start this process with `enrich up`"
            )
        return self.database_url, self.redis_url

    @property
    def api_url(self) -> str:
        """The API's URL for a client on this machine."""
        return f"http://{self._reachable_host}:{self.port}"

    @property
    def flower_url(self) -> str:
        return f"http://{self._reachable_host}:{self.flower_port}"

    @property
    def media_location(self) -> str:
        return self.media_url or str(self.home / "media")

    @property
    def _reachable_host(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"[{host}]" if ":" in host else host


def to_settings_error(error: ValidationError, prefix: str) -> SettingsError:
    """Name each bad variable, but never its value: that may hold a password."""
    problems = (f"{prefix}{str(problem['loc'][0]).upper()}: {problem['msg']}" for problem in error.errors())
    return SettingsError("; ".join(problems))


def load_settings() -> Settings:
    """Also check the proxy and certificate variables, so that a bad one fails at start-up."""
    try:
        get_https_proxy()
        if os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
            load_tls_context()
        return Settings()
    except ValidationError as error:
        raise to_settings_error(error, "ENRICH_") from None
    except ValueError as error:
        raise SettingsError(str(error)) from None
