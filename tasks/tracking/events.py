"""The one handler of events, whether they came over HTTP, from the CLI or off the queue."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from sqlalchemy import Connection

from enrich.errors import EnrichError
from enrich.events import Receipt, Refusal
from enrich.rules.identity.resolution import InvalidIdentity
from enrich.rules.tracking.events import (
    EventFilter,
    MalformedEventError,
    build_event_key,
    find_mentioned_keys,
    parse_filter,
    read_event,
    serialize_event,
    truncate_for_storage,
)
from enrich.rules.tracking.records import RecordInput, parse_record_input
from store.entities import suppressions
from store.tenants import Tenant
from store.tracking import events, records, segments, subscriptions
from store.tracking.events import RejectedEvent
from store.tracking.subscriptions import StoredSubscription
from tasks.tracking.records import filter_unsuppressed


@dataclass
class _SubscriptionMatches:
    """The records that one subscription derives from a list of events."""

    subscription: StoredSubscription
    filter: EventFilter
    entries: dict[int, RecordInput] = field(default_factory=dict)
    """By the event's index."""


def handle_events(
    connection: Connection, tenant: Tenant, sent: Sequence[object], scopes: Collection[str] | None = None
) -> Receipt:
    """Track and buffer the records that the events describe. `scopes` are those of the sender's API key."""
    all_matches = [
        _SubscriptionMatches(it, parse_filter(it.partition.subject, it.options))
        for it in subscriptions.list_tenant_subscriptions(connection, tenant.name)
    ]
    keys, reasons = _match_events(tenant, sent, all_matches)
    for matches in all_matches:
        if matches.entries:
            _check_scopes(matches.subscription, scopes)
            subject = matches.subscription.partition.subject
            matches.entries = filter_unsuppressed(connection, tenant, subject, matches.entries)
    quarantine_events(
        connection, tenant, [(reason, serialize_event(sent[index])) for index, reason in reasons.items()]
    )
    matched_indexes = sorted({index for matches in all_matches for index in matches.entries})
    first_indexes = {keys[index]: index for index in reversed(matched_indexes)}
    accepted = {first_indexes[key] for key in events.filter_new_keys(connection, first_indexes)}
    for _, of_subject in groupby(all_matches, lambda matches: matches.subscription.partition):
        _buffer_records(connection, list(of_subject), accepted)
    return Receipt(
        accepted=len(accepted),
        duplicates=len(matched_indexes) - len(accepted),
        ignored=len(sent) - len({*matched_indexes, *reasons}),
        set_aside=[Refusal(index=index, reason=reason) for index, reason in reasons.items()],
    )


def quarantine_events(
    connection: Connection, tenant: Tenant | None, refused: Sequence[tuple[str, str]]
) -> None:
    """Keep each reason with its body, unless that mentions someone whom the tenant has erased.

    A message without a tenant may have been meant for any.
    """
    kept = []
    owners = [tenant.name] if tenant else suppressions.list_tenants_with_suppressions(connection)
    for reason, whole in refused:
        body = truncate_for_storage(whole)
        keys = find_mentioned_keys(body)
        is_erased = keys and any(
            suppressions.filter_suppressed_keys(connection, owner, keys) for owner in owners
        )
        kept.append(RejectedEvent(reason, None if is_erased else body))
    if kept:
        events.quarantine_events(connection, tenant.name if tenant else None, kept)


def _match_events(
    tenant: Tenant, sent: Sequence[object], all_matches: Sequence[_SubscriptionMatches]
) -> tuple[dict[int, str], Mapping[int, str]]:
    """Fill `all_matches`. Return the keys of the valid events, and the reasons of those to quarantine."""
    keys, reasons = {}, {}
    for index, each in enumerate(sent):
        try:
            event = read_event(each, tenant.name)
        except MalformedEventError as error:
            reasons[index] = str(error)
            continue
        keys[index] = build_event_key(tenant.salt, event)
        for matches in (matches for matches in all_matches if matches.filter.matches_event(event)):
            try:
                subject = matches.subscription.partition.subject
                matches.entries[index] = parse_record_input(
                    subject, tenant.salt, matches.filter.map_to_item(event)
                )
            except (MalformedEventError, InvalidIdentity) as error:
                reasons.setdefault(index, f"subscription {matches.subscription.name}: {error}")
    return keys, reasons


def _check_scopes(subscription: StoredSubscription, scopes: Collection[str] | None) -> None:
    needed = subscription.partition.subject.scopes
    if scopes is not None and not set(needed) <= set(scopes):
        detail = f"An event matches the subscription {subscription.name}, which needs {' and '.join(needed)}."
        raise EnrichError("missing_scope", detail)


def _buffer_records(
    connection: Connection, all_matches: Sequence[_SubscriptionMatches], accepted: Collection[int]
) -> None:
    """For the subscriptions of one subject. The latest event about a record decides its identity."""
    partition = all_matches[0].subscription.partition
    entries = [
        matches.entries[index]
        for index in sorted(accepted)
        for matches in all_matches
        if index in matches.entries
    ]
    if not entries:
        return
    # The limit on segments would reject the whole batch, including other senders' events.
    segments.put_records(connection, partition, entries, is_limited=False)
    versions = records.get_versions(connection, partition, {entry.ref for entry in entries})
    for matches in all_matches:
        if ids := {versions[entry.ref].id for index, entry in matches.entries.items() if index in accepted}:
            subscriptions.buffer_records(
                connection, partition, matches.subscription.name, ids, matches.subscription.options.gather_s
            )
