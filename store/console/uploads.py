"""Uploaded lists. Each row is stored separately, so that erasure can remove one person."""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import batched
from typing import NamedTuple

from sqlalchemy import Connection

from enrich.rules.runs.item_results import Json
from enrich.subjects import SubjectName
from store.database import execute_sql, to_json_parameter

_ROWS_PER_STATEMENT = 2000
_UPLOADS = """
    SELECT id, subject, file_name, layout, row_count, created_at,
           EXISTS (SELECT FROM upload_runs WHERE upload_id = id) AS has_runs
    FROM uploads WHERE tenant = :tenant
"""

type Cells = list[object] | None
"""None for an erased person's row."""


@dataclass(frozen=True, slots=True)
class Upload:
    id: str
    subject: SubjectName
    file_name: str
    layout: Json
    """The header and the file's format. Only the list reader interprets it."""
    row_count: int
    created_at: datetime
    has_runs: bool


class UploadRun(NamedTuple):
    upload_id: str
    file_name: str
    options: Json


def create_upload(
    connection: Connection,
    tenant: str,
    subject: str,
    file_name: str,
    layout: Json,
    rows: Sequence[tuple[Cells, Collection[str]]],
) -> str:
    """`rows` has each row's cells, and the identity keys of the people in it."""
    upload_id = f"upl_{secrets.token_hex(10)}"
    sql = "INSERT INTO uploads VALUES (:id, :tenant, :subject, :file_name, CAST(:layout AS json), :row_count)"
    names = {"tenant": tenant, "subject": subject, "file_name": file_name}
    execute_sql(connection, sql, id=upload_id, layout=to_json_parameter(layout), row_count=len(rows), **names)
    sql = """
        INSERT INTO upload_rows SELECT :id, * FROM json_to_recordset(CAST(:rows AS json))
            AS given(position int, cells json, person_keys text[])
    """
    for batch in batched(enumerate(rows), _ROWS_PER_STATEMENT, strict=False):
        documents = [
            {"position": position, "cells": cells, "person_keys": list(keys) or None}
            for position, (cells, keys) in batch
        ]
        execute_sql(connection, sql, id=upload_id, rows=to_json_parameter(documents))
    return upload_id


def find_upload(connection: Connection, tenant: str, upload_id: str) -> Upload | None:
    row = execute_sql(connection, f"{_UPLOADS} AND id = :id", tenant=tenant, id=upload_id).first()
    return Upload(*row) if row else None


def list_uploads(connection: Connection, tenant: str, limit: int) -> list[Upload]:
    sql = f"{_UPLOADS} ORDER BY created_at DESC LIMIT :limit"
    return [Upload(*row) for row in execute_sql(connection, sql, tenant=tenant, limit=limit)]


def load_rows(connection: Connection, upload_id: str, limit: int | None) -> list[Cells]:
    sql = "SELECT cells FROM upload_rows WHERE upload_id = :id ORDER BY position LIMIT :limit"
    return list(execute_sql(connection, sql, id=upload_id, limit=limit).scalars())


def delete_upload(connection: Connection, upload_id: str) -> None:
    execute_sql(connection, "DELETE FROM uploads WHERE id = :id", id=upload_id)


def link_run(connection: Connection, upload_id: str, run_id: str, options: Json) -> None:
    sql = """
        INSERT INTO upload_runs SELECT :run_id, id, CAST(:options AS json) FROM uploads WHERE id = :id
        ON CONFLICT DO NOTHING
    """
    execute_sql(connection, sql, run_id=run_id, id=upload_id, options=to_json_parameter(options))
    _erase_suppressed_items(connection, [run_id])


def find_upload_runs(connection: Connection, tenant: str, run_ids: Collection[str]) -> dict[str, UploadRun]:
    sql = """
        SELECT run_id, id, file_name, options FROM upload_runs JOIN uploads ON id = upload_id
        WHERE tenant = :tenant AND run_id = ANY(:run_ids)
    """
    rows = execute_sql(connection, sql, tenant=tenant, run_ids=list(run_ids))
    return {row.run_id: UploadRun(row.id, row.file_name, row.options) for row in rows}


def list_person_keys(connection: Connection, tenant: str) -> set[str]:
    sql = "SELECT unnest(person_keys) FROM upload_rows JOIN uploads ON id = upload_id WHERE tenant = :tenant"
    return set(execute_sql(connection, sql, tenant=tenant).scalars())


def erase_rows(connection: Connection, tenant: str, keys: Collection[str], run_ids: Collection[str]) -> None:
    """Clear the rows that have one of `keys`, and those whose items in `run_ids` were erased."""
    sql = """
        UPDATE upload_rows SET cells = NULL, person_keys = NULL
        WHERE upload_id = ANY(ARRAY(SELECT id FROM uploads WHERE tenant = :tenant))
          AND person_keys && CAST(:keys AS text[])
    """
    execute_sql(connection, sql, tenant=tenant, keys=list(keys))
    _erase_suppressed_items(connection, run_ids)


def prune_uploads(connection: Connection, older_than_s: float, limit: int) -> int:
    """Delete the oldest upload that no kept run refers to. Return `limit` if there may be another."""
    sql = """
        DELETE FROM uploads WHERE id = (
            SELECT id FROM uploads WHERE created_at < now() - make_interval(secs => :age_s)
              AND NOT EXISTS (SELECT FROM upload_runs WHERE upload_id = id)
            ORDER BY created_at LIMIT 1 FOR UPDATE SKIP LOCKED)
    """
    return limit if execute_sql(connection, sql, age_s=older_than_s).rowcount else 0


def _erase_suppressed_items(connection: Connection, run_ids: Collection[str]) -> None:
    """A run can have read a row with another column mapping than the one that gave its `person_keys`."""
    sql = """
        UPDATE upload_rows r SET cells = NULL, person_keys = NULL
        FROM upload_runs u JOIN items i USING (run_id)
        WHERE u.run_id = ANY(:run_ids) AND i.state = 'suppressed'
          AND r.upload_id = u.upload_id AND r.position = i.position
    """
    execute_sql(connection, sql, run_ids=list(run_ids))
