"""A psycopg connection that detects a server or pooler that hangs without closing the socket."""

from collections.abc import Mapping
from typing import Any, Self, override

import psycopg
from psycopg.abc import PQGen
from psycopg.errors import ConnectionTimeout, _WaitTimeout
from psycopg.pq import TransactionStatus

RESPONSE_TIMEOUT_S = 5

_DEFAULT_OPTIONS = {
    # A plan prepared while a table was small would go on scanning it once it is large.
    "prepare_threshold": None,
    "connect_timeout": RESPONSE_TIMEOUT_S,
    # These end a connection whose packets are dropped, as after a failover.
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
}


class ResponseTimeout(psycopg.OperationalError):
    """Postgres did not respond within `RESPONSE_TIMEOUT_S`."""


class TimeoutConnection(psycopg.Connection[Any]):
    """The first statement of a transaction must be trivial, because it has a strict timeout.

    Any other may run or wait for a lock for as long as Postgres responds on a new connection.
    """

    _options: Mapping[str, Any]

    @classmethod
    def open(cls, options: Mapping[str, Any]) -> Self:
        connection = cls.connect(**{**_DEFAULT_OPTIONS, **options})
        connection._options = options
        return connection

    @override
    def wait[T](self, gen: PQGen[T], interval: float = 0.1, timeout: float | None = None) -> T:
        is_first_statement = not self.autocommit and self.pgconn.transaction_status == TransactionStatus.IDLE
        while True:
            try:
                return super().wait(gen, interval, RESPONSE_TIMEOUT_S)
            except _WaitTimeout:
                if is_first_statement or self._is_server_hanging():
                    self.pgconn.finish()
                    raise ResponseTimeout(f"Postgres did not respond within {RESPONSE_TIMEOUT_S} s") from None

    def _is_server_hanging(self) -> bool:
        try:
            with self.open(self._options) as probe:
                probe.execute("SELECT 1")
        except psycopg.OperationalError as error:
            # A refusal, such as "too many connections", is a response.
            return isinstance(error, ConnectionTimeout | ResponseTimeout)
        return False
