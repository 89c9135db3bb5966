"""The durable baselines' records: each call reserved, then settled with its reply, and each result.

Every write is one statement and one commit. There is no cap to check, no cache and no entity to merge,
so a baseline does less than the product.
"""

import asyncio
import threading
from functools import cache

import uvloop
from sqlalchemy import Engine, create_engine, make_url

from benchmarks.speed.baselines import work
from enrich.answers import Clues
from enrich.rules.runs.item_results import Json
from providers.base import Reply
from store.database import to_json_parameter

SCHEMA = """
CREATE TABLE baseline_calls (
    position integer, source text, question text, state text NOT NULL, cost bigint NOT NULL, answer json,
    sent_at timestamptz NOT NULL DEFAULT now(), PRIMARY KEY (position, source, question)
);
CREATE TABLE baseline_results (position integer PRIMARY KEY, entity text NOT NULL, result json NOT NULL);
"""
_RESERVE = "INSERT INTO baseline_calls VALUES (%s, %s, %s, 'reserved', %s)"
_SETTLE = """
    UPDATE baseline_calls SET state = 'settled', cost = %s, answer = %s
    WHERE position = %s AND source = %s AND question = %s
"""
_STORE = "INSERT INTO baseline_results VALUES (%s, %s, %s) ON CONFLICT DO NOTHING"
_POOL_SIZE = 16

_resource_lock = threading.Lock()


def call_source(position: int, source: str, lookup: Clues, price: int) -> Reply:
    """A repeat fails on the reservation's key, so nothing is paid for twice."""
    key = (position, source, to_json_parameter(lookup))
    _execute_sql(_RESERVE, *key, price)
    [reply] = asyncio.run_coroutine_threadsafe(
        work.fetch_replies(source, [lookup]), _get_resources()[1]
    ).result()
    _execute_sql(_SETTLE, reply.cost, to_json_parameter(reply.candidates), *key)
    return reply


def store_result(position: int, entity: str, result: Json) -> None:
    _execute_sql(_STORE, position, entity, to_json_parameter(result))


def _execute_sql(sql: str, *parameters: object) -> None:
    with _get_resources()[0].connect() as connection:
        connection.exec_driver_sql(sql, parameters)


def _get_resources() -> tuple[Engine, asyncio.AbstractEventLoop]:
    with _resource_lock:
        return _open_resources()


@cache
def _open_resources() -> tuple[Engine, asyncio.AbstractEventLoop]:
    """At first use, which is after any fork. A process's threads share one pool and one HTTP client."""
    url = make_url(str(work.load_components()[0].settings.database_url)).set(drivername="postgresql+psycopg")
    loop = uvloop.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return create_engine(url, isolation_level="AUTOCOMMIT", pool_size=_POOL_SIZE, max_overflow=0), loop
