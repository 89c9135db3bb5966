"""What a batch's write means for reviews and tracked records."""

from collections.abc import Sequence

from sqlalchemy import Connection

from enrich.rules.facts.entity_merge import EntityBatch, get_owner_ref
from enrich.rules.facts.targets import RunItem
from enrich.rules.facts.waterfall_result import WaterfallResult
from enrich.rules.history.reviews import build_review
from store.history import corrections, entries, reviews
from store.runs.batches import Lease
from store.tracking import records
from store.tracking.records import RecordPartition


def record_outcomes(
    connection: Connection,
    lease: Lease,
    entities: EntityBatch,
    results: Sequence[tuple[RunItem, WaterfallResult]],
) -> None:
    """Open and close the items' reviews, and make records due whose values a job change has outdated."""
    tenant, subject = lease.tenant.name, lease.policy.subject
    opened = [review for item, result in results if (review := build_review(subject, item, result))]
    reviews.open_reviews(connection, tenant, subject, lease.run_id, opened)
    matched_by_name = [
        item.ref
        for item, result in results
        if result.links and not result.candidates and item.clues.keys().isdisjoint(subject.identifiers)
    ]
    reviews.delete_open_reviews(connection, matched_by_name)
    for item, result in results:
        if result.opted_out:
            entity = entities.get_entity_ref(get_owner_ref(lease.tenant.salt, lease.policy, item, result))
            entries.delete_entries(connection, tenant, corrections.list_aliases(connection, entity))
        outdated = (
            entities.get_written_record(item, result).outdated_at.items() - item.stored.outdated_at.items()
        )
        if outdated:
            records.lock_partition(connection, RecordPartition(tenant, subject))
            entries.make_records_due(
                connection, [entities.get_entity_ref(item.ref)], [name for name, _ in outdated]
            )
