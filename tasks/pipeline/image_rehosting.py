"""Replaces the vendor's URL of each new logo or avatar with a stored copy."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import structlog
from sqlalchemy import Connection

from enrich.rules.facts.entity_merge import get_owner_ref
from enrich.rules.facts.targets import RunItem
from enrich.rules.facts.waterfall_result import WaterfallResult
from providers.image_sanitizer import ImageError, sanitize_image
from providers.url_fetcher import FetchError, UrlFetcher
from store import media
from store.entities import suppressions
from store.media import MediaStore
from store.runs.batches import Lease
from tasks.runtime import Runtime


async def rehost_images(
    runtime: Runtime,
    lease: Lease,
    found: Sequence[tuple[RunItem, WaterfallResult]],
    renew_lease: Callable[[], None],
    heartbeat_s: float,
) -> None:
    """An image that cannot be copied fails only its own field.

    `renew_lease` is called every `heartbeat_s`.
    """
    name = lease.policy.subject.image_field
    items_with_images = [(item, it, str(it.found[name].value)) for item, it in found if name in it.found]
    if not items_with_images:
        return
    copies = {
        url: asyncio.create_task(
            rehost_image(runtime.url_fetcher, runtime.media, lease.tenant.media_directory, url)
        )
        for url in {url for _, _, url in items_with_images}
    }
    while (await asyncio.wait(copies.values(), timeout=heartbeat_s))[1]:
        renew_lease()
    stored = [
        # Erasure finds a file by the entity that stores it.
        (replace(item, ref=get_owner_ref(lease.tenant.salt, lease.policy, item, waterfall_result)), path)
        for item, waterfall_result, url in items_with_images
        if (path := copies[url].result().path)
    ]
    runtime.db.transact(_record_images, runtime, lease, stored)
    for _, waterfall_result, url in items_with_images:
        _apply_rehosted_image(waterfall_result, name, copies[url].result())


def _record_images(
    connection: Connection, runtime: Runtime, lease: Lease, stored: Sequence[tuple[RunItem, str]]
) -> None:
    """Even for a run that has ended: erasure must be able to find every file."""
    erased = suppressions.check_suppressed(
        connection, lease.tenant, lease.policy.subject, [it.clues for it, _ in stored]
    )
    media.record_image_uses(connection, [(item.ref, path) for item, path in stored])
    if refs := [item.ref for (item, _), is_erased in zip(stored, erased, strict=True) if is_erased]:
        for path in media.release_images(connection, refs):
            runtime.media.delete_file(path)


def _apply_rehosted_image(waterfall_result: WaterfallResult, name: str, copy: RehostResult) -> None:
    fact = waterfall_result.found.pop(name)
    if copy.path:
        waterfall_result.found[name] = replace(fact, value=copy.path, origin=str(fact.value))
        return
    waterfall_result.unresolved[name] = "failed", str(copy.reason)
    waterfall_result.attempts = [
        attempt._replace(fields=tuple(each for each in attempt.fields if each != name))
        for attempt in waterfall_result.attempts
    ]


MAX_BYTES = 5_000_000
FETCH_TIMEOUT_S = 10
STORE_TIMEOUT_S = 20

_HEADERS = {"Accept": "image/png,image/jpeg,image/webp,image/gif,image/x-icon,*/*;q=0.1"}

# Pools start their threads on first use, so these survive the fork into worker processes.
_decoders = ThreadPoolExecutor(1, "decode")
"""One, because the largest image takes some hundred megabytes and each core has a process of its own."""
_writers = ThreadPoolExecutor(16, "media")

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class RehostResult:
    path: str | None = None
    reason: str | None = None
    """Why there is no path. It starts with `image_`."""


async def rehost_image(outbound: UrlFetcher, media: MediaStore, directory: str, url: str) -> RehostResult:
    """Never raises: a failed image fails its own field and nothing else."""
    loop = asyncio.get_running_loop()
    try:
        fetched = await outbound.get(url, max_bytes=MAX_BYTES, timeout_s=FETCH_TIMEOUT_S, headers=_HEADERS)
        if fetched.status != 200:
            return RehostResult(reason=f"image_http_{fetched.status}")
        image = await loop.run_in_executor(_decoders, sanitize_image, fetched.body)
    except (FetchError, ImageError) as error:
        return RehostResult(reason=f"image_{error.reason}")
    except Exception as error:
        return _report_internal_error("image_failed", error)
    try:
        async with asyncio.timeout(STORE_TIMEOUT_S):
            return RehostResult(
                await loop.run_in_executor(_writers, media.save_file, directory, image.data, image.extension)
            )
    except Exception as error:
        return _report_internal_error("image_not_stored", error)


def _report_internal_error(reason: str, error: Exception) -> RehostResult:
    # Not the error's text, which may hold a URL.
    log.error(reason, error=type(error).__name__, errno=getattr(error, "errno", None))
    return RehostResult(reason=reason)
