"""Simulating the passage of time, by moving every stored time into the past."""

import json
from typing import Any

from sqlalchemy import Connection

from store.database import execute_sql, to_json_parameter

_TABLES = ("answers", "calls", "history", "record_errors", "records", "yearly_budgets", "yields")
_EPOCH_RANGE = 1e9, 1e10
"""No other float of an entity's JSON is this large."""


def advance_clock(connection: Connection, day_count: int) -> None:
    """No run may be open."""
    sql = """
        SELECT table_name, array_agg(CAST(column_name AS text)) FROM information_schema.columns
        WHERE table_name = ANY(:tables) AND data_type = 'timestamp with time zone' GROUP BY 1
    """
    for table, columns in execute_sql(connection, sql, tables=list(_TABLES)).all():
        shifts = ", ".join(f"{name} = {name} - make_interval(hours => 24 * :days)" for name in columns)
        execute_sql(connection, f"UPDATE {table} SET {shifts}", days=day_count)

    def shift_epoch(text: str) -> float:
        number = float(text)
        return number - day_count * 86_400 if _EPOCH_RANGE[0] < number < _EPOCH_RANGE[1] else number

    rows: list[dict[str, Any]] = [
        {"id": entity, "record": json.loads(text, parse_float=shift_epoch)}
        for entity, text in execute_sql(connection, "SELECT id, CAST(record AS text) FROM entities")
    ]
    sql = """
        UPDATE entities SET record = new.record
        FROM jsonb_to_recordset(CAST(:rows AS jsonb)) new(id text, record jsonb) WHERE entities.id = new.id
    """
    execute_sql(connection, sql, rows=to_json_parameter(rows))
    execute_sql(
        connection, "DELETE FROM touched_entities"
    )  # No value changed, so the change feed needs no update.
