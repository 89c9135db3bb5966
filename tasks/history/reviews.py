"""Listing and deciding reviews. A decision calls no vendor, and needs the scopes of a run for its subject."""

from dataclasses import replace

from sqlalchemy import Connection

from config import Settings
from enrich.errors import EnrichError
from enrich.models.history import Review, ReviewCandidate, ReviewDecision, ReviewPage, ReviewQuery
from enrich.rules.facts.targets import RunItem
from enrich.rules.history.reviews import StoredCandidate, build_chosen_result
from enrich.rules.identity.acceptance import has_conflict
from enrich.rules.waterfall.lookup_cache import build_entity_ref
from enrich.subjects import SUBJECTS, Subject, SubjectName
from enrich.validation import Unvalidated, parse_model
from store.entities import facts
from store.history import reviews
from store.history.reviews import StoredReview
from store.tenants import Tenant
from store.tracking import records
from store.tracking.records import RecordPartition
from tasks.database_runtime import DatabaseRuntime
from tasks.history.corrections import split_entity
from tasks.history.editing import lock_entities
from tasks.operations.authorization import Principal
from tasks.run_queries import link_images
lazy from providers.registry import SOURCES

_MAX_ID = 2**63 - 1


def list_reviews(
    runtime: DatabaseRuntime, principal: Principal, subject: SubjectName, query: Unvalidated[ReviewQuery]
) -> ReviewPage:
    tenant, request = principal.require("runs:read"), parse_model(ReviewQuery, query)
    after = int(request.cursor or 0)
    found = runtime.db.transact(
        reviews.list_reviews, tenant.name, SUBJECTS[subject], request.state, after, request.limit + 1
    )
    page = [build_review_model(runtime.settings, each) for each in found[: request.limit]]
    return ReviewPage(reviews=page, next_cursor=str(page[-1].id) if len(found) > len(page) else None)


def decide_review(
    runtime: DatabaseRuntime,
    principal: Principal,
    subject_name: SubjectName,
    review_id: int,
    body: Unvalidated[ReviewDecision],
) -> Review:
    """Replace any earlier decision. Safe to repeat."""
    subject = SUBJECTS[subject_name]
    tenant, request = principal.require(*subject.scopes), parse_model(ReviewDecision, body)
    author = request.author or principal.name

    def write(connection: Connection) -> StoredReview:
        review = _lock_review(connection, runtime, tenant, subject, review_id)
        if review.state != "open" and review.candidate_id == request.candidate_id:
            return review
        candidates = {each.id: each for each in review.candidates}
        if request.candidate_id not in (None, *candidates):
            detail = f"candidate_id: expected null or one of {', '.join(candidates)}."
            raise EnrichError("invalid_request", detail)
        _undo_decision(connection, runtime, tenant, subject, review, author)
        if request.candidate_id:
            _merge_candidate(
                connection, runtime, tenant, subject, review, candidates[request.candidate_id], author
            )
        else:
            _set_dismissed(connection, runtime, tenant, subject, review, is_dismissed=True)
        reviews.set_decision(
            connection,
            review.id,
            "chosen" if request.candidate_id else "dismissed",
            request.candidate_id,
            author,
        )
        records.reset_records(connection, RecordPartition(tenant.name, subject), [review.entity_ref])
        return _lock_review(connection, runtime, tenant, subject, review_id)

    return build_review_model(runtime.settings, runtime.db.transact(write))


def reopen_review(
    runtime: DatabaseRuntime, principal: Principal, subject_name: SubjectName, review_id: int
) -> Review:
    """Undo the decision. Safe to repeat."""
    subject = SUBJECTS[subject_name]
    tenant = principal.require(*subject.scopes)

    def write(connection: Connection) -> StoredReview:
        review = _lock_review(connection, runtime, tenant, subject, review_id)
        if review.state != "open":
            _undo_decision(connection, runtime, tenant, subject, review, principal.name)
            reviews.set_decision(connection, review.id, "open", None, None)
            records.reset_records(connection, RecordPartition(tenant.name, subject), [review.entity_ref])
        return _lock_review(connection, runtime, tenant, subject, review_id)

    return build_review_model(runtime.settings, runtime.db.transact(write))


def build_review_model(settings: Settings, review: StoredReview) -> Review:
    candidates = []
    for each in review.candidates:
        values = {name: fact.value for name, fact in each.facts.items()}
        link_images(settings, values)
        candidates.append(ReviewCandidate(id=each.id, values=values, source=each.source))
    return Review(
        id=review.id,
        state=review.state,
        reason=review.reason,
        entity=review.entity_ref,
        ref=review.caller_ref,
        item=review.inputs,
        candidates=candidates,
        candidate_id=review.candidate_id,
        author=review.author,
        run=review.run_id,
        updated_at=review.updated_at,
    )


def _lock_review(
    connection: Connection, runtime: DatabaseRuntime, tenant: Tenant, subject: Subject, review_id: int
) -> StoredReview:
    lock_entities(connection, runtime, tenant, subject)
    review = (
        reviews.find_review(connection, tenant.name, subject, review_id) if 0 < review_id <= _MAX_ID else None
    )
    if review is None:
        raise EnrichError("not_found", f"There is no such {subject.name} review.")
    return review


def _merge_candidate(
    connection: Connection,
    runtime: DatabaseRuntime,
    tenant: Tenant,
    subject: Subject,
    review: StoredReview,
    candidate: StoredCandidate,
    author: str,
) -> None:
    """Store the candidate under its own identity, and merge the row's identity into it."""
    result = build_chosen_result(review.entity_ref, candidate, _list_supplied_fields)
    owner, *linked = (
        build_entity_ref(tenant.salt, subject, key) for key in (result.owner_key or "", *result.links)
    )
    entities = lock_entities(connection, runtime, tenant, subject, [review.entity_ref, owner, *linked])
    if has_conflict(subject, result.clues, entities.get_state(owner).clues):
        detail = (
            f"The candidate contradicts the stored entity {owner}. Reset that entity first if it is wrong."
        )
        raise EnrichError("invalid_request", detail)
    entities.write_result(RunItem(0, review.entity_ref, review.inputs), result)
    survivor, absorbed = entities.get_entity_ref(owner), entities.get_entity_ref(review.entity_ref)
    if survivor != absorbed:
        entities.merge(survivor, absorbed, f"review:{author}")
    facts.save_entities(connection, tenant, entities)


def _undo_decision(
    connection: Connection,
    runtime: DatabaseRuntime,
    tenant: Tenant,
    subject: Subject,
    review: StoredReview,
    author: str,
) -> None:
    if review.state == "dismissed":
        _set_dismissed(connection, runtime, tenant, subject, review, is_dismissed=False)
    elif review.state == "chosen":
        entities = lock_entities(connection, runtime, tenant, subject, [review.entity_ref])
        split_entity(
            connection, tenant, entities, review.entity_ref, f"review:{author}", is_wrong_merge=False
        )


def _set_dismissed(
    connection: Connection,
    runtime: DatabaseRuntime,
    tenant: Tenant,
    subject: Subject,
    review: StoredReview,
    *,
    is_dismissed: bool,
) -> None:
    ref = review.entity_ref
    entities = lock_entities(connection, runtime, tenant, subject, [ref])
    entities.put(entities.get_entity_ref(ref), replace(entities.get_state(ref), is_dismissed=is_dismissed))
    facts.save_entities(connection, tenant, entities)


def _list_supplied_fields(source_name: str) -> set[str]:
    """Return the subject's identifiers, and the fields of every source that shares the source's endpoint."""
    source = SOURCES.get(source_name)
    if source is None:  # Its plug-in was uninstalled.
        return set()
    sharing = (each for each in SOURCES.values() if each.endpoint is source.endpoint)
    return {name for each in sharing for name in each.supplies} | set(SUBJECTS[source.subject].identifiers)
