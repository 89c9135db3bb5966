"""The tables and sequences of the current schema, discovered from Postgres's catalog, and copying them."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO, Any, NamedTuple, cast

import psycopg
from psycopg.sql import SQL, Composable, Identifier
from sqlalchemy import Connection

from store.database import execute_sql
from store.schema import VERSION_TABLE

_COPY_CHUNK_BYTES = 1 << 20
_IDS_PER_SECOND = 10_000
"""Above any sustained rate, while ids stay within the 15 digits that spreadsheets keep."""
_DROP_ORDER = ("materialized view", "view", "table", "sequence", "function", "type")

_OWN_RELATION = """
    c.relnamespace = to_regnamespace(quote_ident(current_schema()))
    AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = c.oid AND deptype = 'e')
"""


class SchemaObject(NamedTuple):
    type: str
    identity: str
    """The qualified and quoted name."""


def list_tables(connection: Connection) -> dict[str, list[str]]:
    """Return each table's stored columns. Tables of extensions and Alembic's are excluded."""
    sql = f"""
        SELECT relname, array_agg(CAST(attname AS text) ORDER BY attnum) AS columns
        FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
        WHERE relkind = 'r' AND {_OWN_RELATION} AND relname <> :version_table
          AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
        GROUP BY relname ORDER BY relname
    """
    return {row.relname: row.columns for row in execute_sql(connection, sql, version_table=VERSION_TABLE)}


def list_sequences(connection: Connection) -> dict[str, int]:
    sql = """
        SELECT sequencename, coalesce(last_value, start_value) AS last_value
        FROM pg_sequences WHERE schemaname = current_schema()
    """
    return {row.sequencename: row.last_value for row in execute_sql(connection, sql)}


def advance_sequences(connection: Connection, *earlier_values: Mapping[str, int]) -> None:
    """Move each sequence past `earlier_values`, and past any value that a lost database can have issued."""
    clock_value = int(time.time() * _IDS_PER_SECOND)
    sql = """
        SELECT setval(quote_ident(sequencename),
                      greatest(:value, CASE WHEN max_value > :clock_value THEN :clock_value END))
        FROM pg_sequences WHERE schemaname = current_schema() AND sequencename = :name
    """
    for name, current in list_sequences(connection).items():
        value = max(current, *(values.get(name, 0) for values in earlier_values))
        execute_sql(connection, sql, name=name, value=value, clock_value=clock_value)


def list_objects(connection: Connection) -> set[SchemaObject]:
    """Return what `drop_objects` can drop, except members of extensions and sequences of columns."""
    sql = """
        SELECT type, identity FROM pg_depend d, pg_identify_object(classid, objid, 0)
        WHERE refclassid = to_regclass('pg_namespace') AND type = ANY(:types)
          AND refobjid = to_regnamespace(quote_ident(current_schema()))
          AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = d.objid AND deptype IN ('e', 'i'))
    """
    return {SchemaObject(**row) for row in execute_sql(connection, sql, types=list(_DROP_ORDER)).mappings()}


def drop_objects(connection: Connection, objects: Collection[SchemaObject]) -> None:
    """Omit CASCADE, so that Postgres refuses if an object in another schema depends on one of `objects`."""
    for object_type in _DROP_ORDER:
        if identities := [each.identity for each in objects if each.type == object_type]:
            _get_driver(connection).execute(f"DROP {object_type} IF EXISTS {', '.join(identities)}")


def lock_tables(connection: Connection, *, exclusive: bool) -> None:
    tables = _join_identifiers(list(list_tables(connection)))
    mode = SQL("EXCLUSIVE" if exclusive else "SHARE")
    _get_driver(connection).execute(SQL("LOCK {} IN ACCESS {} MODE").format(tables, mode))


def export_table(connection: Connection, table: str, columns: Sequence[str], output: IO[bytes]) -> None:
    statement = SQL("COPY {} ({}) TO STDOUT (ENCODING 'UTF8')")
    with (
        _get_driver(connection)
        .cursor()
        .copy(statement.format(Identifier(table), _join_identifiers(columns))) as copy
    ):
        for chunk in copy:
            output.write(chunk)


def import_table(connection: Connection, table: str, columns: Sequence[str], source: IO[bytes]) -> None:
    """Replace the rows that migrations inserted. Call it inside `suspend_constraints`."""
    driver, name = _get_driver(connection), Identifier(table)
    driver.execute(SQL("TRUNCATE {}").format(name))
    statement = SQL("COPY {} ({}) FROM STDIN (ENCODING 'UTF8')").format(name, _join_identifiers(columns))
    with driver.cursor().copy(statement) as copy:
        while chunk := source.read(_COPY_CHUNK_BYTES):
            copy.write(chunk)


@contextmanager
def suspend_constraints(connection: Connection) -> Iterator[None]:
    """Disable triggers and foreign keys without superuser rights. The keys are validated on exit."""
    sql = f"""
        SELECT format('ALTER TABLE %I DROP CONSTRAINT %I', relname, conname) AS disable,
               format('ALTER TABLE %I ADD CONSTRAINT %I %s', relname, conname, pg_get_constraintdef(k.oid))
                   AS enable
        FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid WHERE contype = 'f' AND {_OWN_RELATION}
        UNION ALL
        SELECT format('ALTER TABLE %I DISABLE TRIGGER USER', relname),
               format('ALTER TABLE %I ENABLE TRIGGER USER', relname)
        FROM pg_class c WHERE relkind = 'r' AND {_OWN_RELATION}
    """
    statements = execute_sql(connection, sql).all()
    for statement in statements:
        _get_driver(connection).execute(statement.disable)
    yield
    for statement in statements:
        _get_driver(connection).execute(statement.enable)


def _get_driver(connection: Connection) -> psycopg.Connection[Any]:
    return cast(psycopg.Connection[Any], connection.connection.driver_connection)


def _join_identifiers(names: Sequence[str]) -> Composable:
    return SQL(", ").join(map(Identifier, names))
