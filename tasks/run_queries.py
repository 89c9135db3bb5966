"""Reads runs for every interface. Another tenant's run is reported as not found."""

import re

from sqlalchemy import Connection

from config import Settings
from enrich.contract import ItemPage, Run
from enrich.errors import EnrichError
from enrich.subjects import SUBJECTS
from store.runs.runs import RunSummary
lazy from enrich.rules.runs.item_results import Json
lazy from enrich.rules.runs.run_document import MAX_LISTED_ITEMS, build_run_document, dump_json_data
lazy from store.runs import items, runs
lazy from store.runs.items import ItemRows

MAX_PAGE = 1000
_RUN_ID = re.compile(r"run_[0-9a-f]{20}")
_IMAGE_FIELDS = [subject.image_field for subject in SUBJECTS.values()]


def build_not_found_error() -> EnrichError:
    return EnrichError("not_found", "There is no such run.")


def _validate_run_id(run_id: str) -> str:
    if not _RUN_ID.fullmatch(run_id):
        raise build_not_found_error()
    return run_id


def has_ended(connection: Connection, tenant: str, run_id: str) -> bool:
    ended = runs.has_ended(connection, tenant, _validate_run_id(run_id))
    if ended is None:
        raise build_not_found_error()
    return ended


def get_summary(connection: Connection, tenant: str, run_id: str) -> RunSummary:
    found = runs.get_summary(connection, tenant, _validate_run_id(run_id))
    if found is None:
        raise build_not_found_error()
    return found


def get_run(connection: Connection, settings: Settings, tenant: str, run_id: str) -> Run:
    run = get_summary(connection, tenant, run_id)
    listed = (
        load_page(connection, settings, tenant, run_id, 0, run.size).items
        if run.size <= MAX_LISTED_ITEMS
        else []
    )
    include_values = run.include_values and not run.header.error
    return Run.model_validate(
        build_run_document(dump_json_data(run.header), listed, include_values=include_values)
    )


def get_run_json(connection: Connection, settings: Settings, tenant: str, run_id: str) -> Json:
    """Return the run as the JSON data of a callback or a Celery result."""
    return dump_json_data(get_run(connection, settings, tenant, run_id))


def get_item_page(
    connection: Connection, settings: Settings, tenant: str, run_id: str, start: int, limit: int
) -> ItemPage:
    found = load_page(connection, settings, tenant, run_id, start, limit)
    next_cursor = None if found.next_position is None else str(found.next_position)
    return ItemPage.model_validate({"items": found.items, "next_cursor": next_cursor})


def load_page(
    connection: Connection, settings: Settings, tenant: str, run_id: str, start: int, limit: int
) -> ItemRows:
    found = items.load_page(connection, tenant, _validate_run_id(run_id), start, limit)
    if found is None:
        raise build_not_found_error()
    for item in found.items:
        link_images(settings, item["values"])
    return found


def link_images(settings: Settings, values: Json) -> None:
    """Images are stored as paths, so that the service can move without breaking them."""
    for name in _IMAGE_FIELDS:
        if name in values:
            values[name] = f"{settings.public_url or settings.api_url}/media/{values[name]}"


def get_poll_delay_s(waited_s: float) -> float:
    """Return a twentieth of `waited_s`, so that the polling interval grows with the run's duration."""
    return min(max(waited_s / 20, 0.008), 0.25)
