"""The subject access report. It follows the same identities as an erasure, and changes nothing."""

from collections.abc import Iterator
from typing import Any

from pydantic_core import to_json
from sqlalchemy import Connection

from enrich.models.access import AccessReport, Rows
from enrich.models.entities import PersonRequest
from enrich.rules.identity.suppression import list_candidate_keys
from enrich.rules.tracking.events import find_mentioned_keys
from enrich.validation import Unvalidated, parse_model
from store.billing.lookup_cache import CANDIDATES
from store.entities import access, suppressions
from tasks.operations import erasure
from tasks.operations.authorization import Principal
from tasks.runtime import Runtime


def get_access_report(
    runtime: Runtime, principal: Principal, body: Unvalidated[PersonRequest]
) -> AccessReport:
    tenant = principal.require("admin")
    requested_keys = erasure.resolve_identity_keys(runtime, tenant, parse_model(PersonRequest, body))

    def load(connection: Connection) -> AccessReport:
        selector = erasure.build_selector(connection, tenant, requested_keys)
        keys, rows = set(selector.keys), access.load_rows(connection, tenant.name, selector)
        rows["cached_results"] = list(_remove_other_people(rows["cached_results"], keys))
        for section in ("quarantined_events", "attribute_mentions"):
            rows[section] = [row for row in rows[section] if keys & find_mentioned_keys(row["body"])]
        return AccessReport(
            identities=sorted(keys),
            is_erased=bool(suppressions.filter_suppressed_keys(connection, tenant.name, keys)),
            vendors=erasure.list_vendors(call["source"] for call in rows["calls"]),
            **rows,
        )

    return runtime.db.transact(load)


def _remove_other_people(cached_results: Rows, keys: set[str]) -> Iterator[dict[str, Any]]:
    """A candidate without any identifier is the person's only if it came from their own lookup."""
    for row in cached_results:
        is_own_lookup, stored = row.pop("is_own_lookup"), row["candidates"] or []
        candidates = [
            raw
            for raw, candidate in zip(stored, CANDIDATES.validate_json(to_json(stored)), strict=True)
            for identifiers in [set(list_candidate_keys(candidate))]
            if identifiers & keys or (is_own_lookup and not identifiers)
        ]
        if candidates or is_own_lookup:
            yield row | {"candidates": candidates}
