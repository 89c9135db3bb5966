"""Change feed cursors that point at changes which a restore has undone."""

from sqlalchemy import Connection

from enrich.subjects import SUBJECTS
from store.database import execute_sql

CHANGE_SEQUENCE = "record_changes"


def get_history_feed(subject: str) -> str:
    """Return the `subject` under which the cursors of `GET /{subject}/changes` are marked."""
    return f"{subject}/changes"


def mark_outdated(connection: Connection, last_outdated: int) -> None:
    """Mark every cursor that is after its feed's last restored change and at most `last_outdated`."""
    sql = """
        INSERT INTO outdated_cursors (tenant, subject, cursors)
        SELECT name, feed.subject, int8range((
            SELECT coalesce(max(change), 0) FROM records
            WHERE tenant = name AND subject = feed.subject AND change <= :last), :last, '(]')
        FROM tenants, unnest(CAST(:subjects AS text[])) feed(subject)
    """
    execute_sql(connection, sql, last=last_outdated, subjects=list(SUBJECTS))
    sql = """
        INSERT INTO outdated_cursors (tenant, subject, cursors)
        SELECT name, :feed, int8range(coalesce(last_restored, 0), :last, '(]') FROM tenants LEFT JOIN (
            SELECT tenant, max(id) AS last_restored FROM history
            WHERE subject = :subject AND id <= :last GROUP BY tenant) restored ON tenant = name
    """
    for subject in SUBJECTS:
        execute_sql(connection, sql, last=last_outdated, subject=subject, feed=get_history_feed(subject))


def is_outdated(connection: Connection, tenant: str, subject: str, cursor: int) -> bool:
    sql = """
        SELECT EXISTS (SELECT FROM outdated_cursors
                       WHERE tenant = :tenant AND subject = :subject AND cursors @> CAST(:cursor AS bigint))
    """
    return bool(execute_sql(connection, sql, tenant=tenant, subject=subject, cursor=cursor).scalar_one())
