"""One review for each `ambiguous` or `name_only` identity. Writers hold the lock of `facts.lock`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Connection

from enrich.answers import Clues
from enrich.models.history import ReviewState
from enrich.rules.history.reviews import NewReview, StoredCandidate
from enrich.subjects import Subject
from store.database import execute_sql, to_json_parameter
from store.stored_json import create_strict_adapter

_CANDIDATES = create_strict_adapter(list[StoredCandidate])


@dataclass(frozen=True, slots=True)
class StoredReview:
    id: int
    state: ReviewState
    reason: Literal["ambiguous", "name_only"]
    entity_ref: str
    caller_ref: str | None
    inputs: Clues
    candidates: list[StoredCandidate]
    candidate_id: str | None
    author: str | None
    run_id: str
    updated_at: datetime


def open_reviews(
    connection: Connection, tenant: str, subject: Subject, run_id: str, reviews: Sequence[NewReview]
) -> None:
    """An open review gets the latest candidates and keeps its id. One that was decided is unchanged."""
    sql = """
        INSERT INTO reviews (tenant, subject, run_id, entity_ref, reason, position, inputs, candidates)
        SELECT :tenant, :subject, :run_id, * FROM json_to_recordset(CAST(:reviews AS json))
            AS new(entity_ref text, reason text, position int, inputs json, candidates json)
        ON CONFLICT (entity_ref) DO UPDATE SET run_id = EXCLUDED.run_id, position = EXCLUDED.position,
            reason = EXCLUDED.reason, candidates = EXCLUDED.candidates, updated_at = now()
        WHERE reviews.state = 'open'
    """
    if distinct := list({review.entity_ref: review for review in reviews}.values()):
        execute_sql(
            connection,
            sql,
            tenant=tenant,
            subject=subject.name,
            run_id=run_id,
            reviews=to_json_parameter(distinct),
        )


def delete_open_reviews(connection: Connection, refs: Collection[str]) -> None:
    if refs:
        execute_sql(
            connection,
            "DELETE FROM reviews WHERE entity_ref = ANY(:refs) AND state = 'open'",
            refs=list(refs),
        )


def list_reviews(
    connection: Connection, tenant: str, subject: Subject, state: ReviewState, after: int, limit: int
) -> list[StoredReview]:
    condition = "state = :state AND id > :after ORDER BY id LIMIT :limit"
    return _select(connection, tenant, subject, condition, state=state, after=after, limit=limit)


def list_entity_reviews(
    connection: Connection, tenant: str, subject: Subject, refs: Collection[str]
) -> list[StoredReview]:
    return _select(connection, tenant, subject, "entity_ref = ANY(:refs) ORDER BY id", refs=list(refs))


def find_review(connection: Connection, tenant: str, subject: Subject, review_id: int) -> StoredReview | None:
    return next(iter(_select(connection, tenant, subject, "id = :id", id=review_id)), None)


def set_decision(
    connection: Connection, review_id: int, state: ReviewState, candidate_id: str | None, author: str | None
) -> None:
    sql = """
        UPDATE reviews SET state = :state, candidate_id = :candidate_id, author = :author, updated_at = now()
        WHERE id = :id
    """
    execute_sql(connection, sql, id=review_id, state=state, candidate_id=candidate_id, author=author)


def find_mentions(connection: Connection, tenant: str, options: Sequence[str]) -> dict[int, str]:
    """Return the candidates of each people review that contain one of `terms`, as text by id."""
    sql = """
        SELECT id, text FROM reviews, CAST(candidates AS text) text
        WHERE tenant = :tenant AND subject = 'people' AND EXISTS (
            SELECT FROM unnest(CAST(:terms AS text[])) term WHERE strpos(lower(text), lower(term)) > 0)
    """
    return {row.id: row.text for row in execute_sql(connection, sql, tenant=tenant, terms=list(options))}


def delete_reviews(
    connection: Connection, tenant: str, refs: Collection[str], ids: Collection[int] = ()
) -> None:
    sql = "DELETE FROM reviews WHERE (entity_ref = ANY(:refs) OR id = ANY(:ids)) AND tenant = :tenant"
    execute_sql(connection, sql, tenant=tenant, refs=list(refs), ids=list(ids))


def prune(connection: Connection, older_than_s: float, limit: int) -> int:
    """A decided review is kept, because undoing the decision needs it."""
    sql = """
        DELETE FROM reviews WHERE id = ANY(ARRAY(
            SELECT id FROM reviews WHERE state = 'open' AND updated_at < now() - make_interval(secs => :age_s)
            LIMIT :limit FOR UPDATE SKIP LOCKED))
    """
    return execute_sql(connection, sql, age_s=older_than_s, limit=limit).rowcount


def _select(
    connection: Connection, tenant: str, subject: Subject, condition: str, **parameters: object
) -> list[StoredReview]:
    sql = f"""
        SELECT id, state, reason, entity_ref, inputs, CAST(candidates AS text), candidate_id, author, run_id,
               updated_at, coalesce(
                   (SELECT ref FROM records WHERE entity_ref = r.entity_ref AND item IS NOT NULL LIMIT 1),
                   (SELECT label FROM items WHERE run_id = r.run_id AND position = r.position)) AS caller_ref
        FROM reviews r WHERE tenant = :tenant AND subject = :subject AND {condition}
    """
    rows = execute_sql(connection, sql, tenant=tenant, subject=subject.name, **parameters)
    return [
        StoredReview(**dict[str, Any](row._mapping, candidates=_CANDIDATES.validate_json(row.candidates)))
        for row in rows
    ]
