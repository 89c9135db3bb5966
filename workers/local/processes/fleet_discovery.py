"""Finds the running fleet, regardless of this process's port settings."""

from redis import Redis

from config import Settings
from config.settings import REDIS_TIMEOUT_S
from enrich.errors import EnrichError
from store.redis import worker_registry
from workers.local.processes.fleet_locator import FleetUrls, find_local_fleet


def locate_fleet(settings: Settings) -> FleetUrls:
    """Return the fleet that this home started, or else the one whose workers use the configured servers."""
    local_fleet = find_local_fleet(settings)
    found = (
        local_fleet
        if local_fleet and local_fleet.api_url
        else _get_urls_from_workers(settings) or local_fleet
    )
    if found is None:
        raise EnrichError(
            "unavailable",
            f"No fleet is running from {settings.home}. Start one with `enrich up`, or name a running "
            "one with ENRICH_HOME, or with ENRICH_DATABASE_URL and ENRICH_REDIS_URL.",
        )
    return found


def _get_urls_from_workers(settings: Settings) -> FleetUrls | None:
    if not (settings.database_url and settings.redis_url):
        return None
    with Redis.from_url(settings.redis_url, socket_timeout=REDIS_TIMEOUT_S) as redis:
        worker = next(iter(worker_registry.list_live_workers(redis)), None)
    if worker is None:
        return None
    return FleetUrls(
        worker.api_url, worker.flower_url, settings.flower_auth, settings.database_url, settings.redis_url
    )
