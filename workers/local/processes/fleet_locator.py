"""The URLs of this home's running fleets. Each fleet writes a file, and locks it while it runs."""

import json
import secrets
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from config.settings import Settings
from workers.local.errors import wrap_os_errors
from workers.local.files import acquire_lock, can_lock, make_private_directory
from workers.local.processes.environment import get_flower_login


@dataclass(frozen=True, slots=True)
class FleetUrls:
    api_url: str | None
    flower_url: str | None
    flower_login: str | None
    database_url: str | None
    redis_url: str | None


@contextmanager
def publish_fleet_urls(settings: Settings, processes: Collection[str]) -> Iterator[None]:
    fleet_urls = FleetUrls(
        settings.api_url if "web" in processes else None,
        settings.flower_url if "flower" in processes else None,
        get_flower_login(settings) if "flower" in processes else None,
        settings.database_url,
        settings.redis_url,
    )
    url_file = _get_fleets_directory(settings) / f"{secrets.token_hex(8)}.json"
    with ExitStack() as stack:
        with wrap_os_errors(f"Cannot write to ENRICH_HOME, {settings.home}"):
            make_private_directory(settings.home)
            make_private_directory(url_file.parent)
            # Renamed only after it is locked and completely written.
            stack.enter_context(acquire_lock(url_file.with_suffix(".new"))).write(
                json.dumps(asdict(fleet_urls)).encode()
            )
            url_file.with_suffix(".new").replace(url_file)
        stack.callback(url_file.unlink, missing_ok=True)
        yield


def find_local_fleet(settings: Settings) -> FleetUrls | None:
    """Return this home's fleet with the most services, among those on the configured database, if any."""
    found = []
    for url_file in sorted(_get_fleets_directory(settings).glob("*.json")):
        with suppress(FileNotFoundError):
            if can_lock(url_file, shared=True):
                url_file.unlink()
            else:
                found.append(FleetUrls(**json.loads(url_file.read_text())))
    matching = [it for it in found if settings.database_url in (None, it.database_url)]
    return max(matching, key=lambda it: (bool(it.api_url), bool(it.flower_url)), default=None)


def _get_fleets_directory(settings: Settings) -> Path:
    return settings.home / "fleets"
