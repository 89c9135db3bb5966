"""Connections and transactions."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, Concatenate

from psycopg.errors import DeadlockDetected, ReadOnlySqlTransaction
from pydantic import TypeAdapter
from pydantic_core import from_json, to_json
from sqlalchemy import Connection, CursorResult, Engine, TextClause, create_engine, event, make_url, text
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from tenacity import retry, retry_if_exception, stop_after_attempt, wait_random

from store.connection import RESPONSE_TIMEOUT_S, ResponseTimeout, TimeoutConnection

CONNECTION_ERRORS = (OperationalError, InterfaceError, PoolTimeout)
"""What is raised when Postgres is down, overloaded, full or read-only, rather than for a wrong statement."""

_IDLE_TRANSACTION_TIMEOUT = "15s"
"""A frozen process must not keep its row locks for longer than its lease."""


def is_outage(error: BaseException) -> bool:
    """The driver also raises `OperationalError` for a value that is too large or too deep (class 54)."""
    code = getattr(getattr(error, "orig", None), "sqlstate", None) or ""
    return isinstance(error, CONNECTION_ERRORS) and not code.startswith("54")


def _was_rolled_back(error: BaseException) -> bool:
    """A deadlock, or a connection from before a restart. Not a lost commit, which may have taken effect."""
    if not isinstance(error, DBAPIError) or isinstance(error.orig, ResponseTimeout):
        return False
    lost_before_commit = error.connection_invalidated and error.statement is not None
    return lost_before_commit or isinstance(error.orig, DeadlockDetected)


class Database:
    """One per process. Locks are taken in one order: run, batch, tenant, entities, calls, answers."""

    def __init__(self, url: str) -> None:
        self.engine = create_engine(
            make_url(url).set(drivername="postgresql+psycopg"),
            pool_size=4,
            max_overflow=6,
            pool_timeout=RESPONSE_TIMEOUT_S,
            hide_parameters=True,
            json_deserializer=from_json,
        )
        event.listen(
            self.engine,
            "do_connect",
            lambda _dialect, _record, _args, options: TimeoutConnection.open(options),
        )
        event.listen(self.engine, "begin", _set_idle_timeout)
        event.listen(self.engine, "handle_error", _convert_read_only_error)
        self._autocommitting = self.engine.execution_options(isolation_level="AUTOCOMMIT")

    def transact[**P, T](
        self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `work` in one transaction. It may run again, so it must change nothing else."""
        return _run_transaction(self.engine, lambda connection: work(connection, *args, **kwargs))

    def autocommit[**P, T](
        self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """As `transact` with two round trips fewer, for reads and for one write that is safe to repeat."""
        return _run_transaction(self._autocommitting, lambda connection: work(connection, *args, **kwargs))

    def close(self) -> None:
        self.engine.dispose()


@retry(
    retry=retry_if_exception(_was_rolled_back),
    stop=stop_after_attempt(5),
    wait=wait_random(0, 0.05),
    reraise=True,
)
def _run_transaction[T](engine: Engine, work: Callable[[Connection], T]) -> T:
    with engine.begin() as connection:
        return work(connection)


def _set_idle_timeout(connection: Connection) -> None:
    """Set it for each transaction, because PgBouncer may use another server connection every time."""
    if connection.get_execution_options().get("isolation_level") != "AUTOCOMMIT":
        execute_sql(
            connection, f"SET LOCAL idle_in_transaction_session_timeout = '{_IDLE_TRANSACTION_TIMEOUT}'"
        )


def _convert_read_only_error(context: ExceptionContext) -> None:
    """A read-only server is an outage. Reconnect, because after a failover the name leads to a new one."""
    if isinstance(context.original_exception, ReadOnlySqlTransaction):
        context.is_disconnect = True
        raise OperationalError(
            context.statement, None, context.original_exception, connection_invalidated=True
        )


def probe_write(connection: Connection) -> None:
    """Raise if Postgres is read-only or its disk is full. An update could reuse space, so use a new file."""
    execute_sql(
        connection, "CREATE TEMPORARY TABLE write_probe ON COMMIT DROP AS SELECT generate_series(1, 2000)"
    )


@cache
def _compile_statement(sql: str) -> TextClause:
    return text(sql)


def execute_sql(connection: Connection, sql: str, **parameters: object) -> CursorResult[*tuple[Any, ...]]:
    return connection.execute(_compile_statement(sql), parameters)


def to_json_parameter[T](value: T, adapter: TypeAdapter[T] | None = None) -> str:
    """Rows are sent as one JSON parameter, so one statement serves one row or a thousand.

    Dataclasses serialise twice as fast with their `adapter`.
    """
    return (adapter.serializer.to_json(value, warnings=False) if adapter else to_json(value)).decode()


def to_json_lines[T](documents: Iterable[T | None], adapter: TypeAdapter[T] | None = None) -> str:
    """Serialise documents for `build_json_lines_sql`.

    Nested in one JSON parameter, each is parsed three times.
    """
    return "\n".join(["" if each is None else to_json_parameter(each, adapter) for each in documents])


def build_json_lines_sql(parameter: str) -> str:
    """Return SQL that unnests the output of `to_json_lines`, for use in `ROWS FROM`."""
    return f"unnest(CAST(string_to_array(:{parameter}, chr(10), '') AS json[]))"
