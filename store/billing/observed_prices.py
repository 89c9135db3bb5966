"""What vendors have billed for one lookup. The fleet reserves that where it exceeds the configured price.

Rows are keyed by the configured price too, because a cost in credits is converted with it: after that
setting changes, the price is probed again.
"""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection

from enrich.rules.runs.planner import PriceStatus
from store.database import Database, execute_sql

_KEY = "endpoint = :endpoint AND list_price = :list_price"


class ObservedPrices:
    def __init__(self, db: Database, list_prices: Mapping[str, int]) -> None:
        self._db, self._list_prices = db, list_prices

    def all(self) -> dict[str, int]:
        """Return the observed prices by endpoint."""
        rows = self._db.autocommit(lambda it: execute_sql(it, "SELECT * FROM observed_prices").all())
        return {it.endpoint: it.price for it in rows if self._list_prices.get(it.endpoint) == it.list_price}


def record_price(connection: Connection, endpoint: str, list_price: int, price: int) -> None:
    """A higher price applies at once, and a lower one after a day. An unchanged price locks no row."""
    key = {"endpoint": endpoint, "list_price": list_price}
    sql = "INSERT INTO observed_prices VALUES (:endpoint, :list_price, :price) ON CONFLICT DO NOTHING"
    execute_sql(connection, sql, price=price, **key)
    sql = f"""
        UPDATE observed_prices SET price = :price, observed_at = now()
        WHERE {_KEY} AND (price < :price OR observed_at < now() - interval '1 day')
    """
    execute_sql(connection, sql, price=price, **key)


def get_status(connection: Connection, endpoint: str, list_price: int, sources: Sequence[str]) -> PriceStatus:
    """`sources` are those that share the endpoint. An unobserved price stays locked until commit."""
    key = {"endpoint": endpoint, "list_price": list_price}
    price_sql = f"SELECT price FROM observed_prices WHERE {_KEY}"
    if (price := execute_sql(connection, price_sql, **key).scalar()) is not None:
        return PriceStatus(price, has_open_call=False)
    execute_sql(connection, "SELECT pg_advisory_xact_lock(hashtext(:endpoint))", endpoint=endpoint)
    sql = f"""
        SELECT ({price_sql}) AS price,
               EXISTS (SELECT FROM calls WHERE state = 'reserved' AND source = ANY(:sources)) AS has_open_call
    """
    row = execute_sql(connection, sql, sources=list(sources), **key).one()
    return PriceStatus(row.price, has_open_call=row.has_open_call)
