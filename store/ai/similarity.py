"""Nearest neighbours with pgvector.

Each field has its own partial HNSW index, so another tenant's vectors cannot reduce a search's recall.
"""

import hashlib
from typing import NamedTuple

from psycopg.sql import Literal
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from enrich.models.ai import SimilarEntity
from store.database import execute_sql

_MAX_INDEXED_DIMENSIONS = 4000
"""pgvector's limit for `halfvec`. Longer vectors are compared without an index."""
_MIN_SEARCH_WIDTH = 200


class VectorSpace(NamedTuple):
    """Vectors are comparable only within one field and one model."""

    field_id: int
    model: str
    dimensions: int

    @property
    def index_name(self) -> str:
        digest = hashlib.blake2b(f"{self.model}/{self.dimensions}".encode(), digest_size=6).hexdigest()
        return f"ai_similar_{self.field_id}_{digest}"

    @property
    def predicate(self) -> str:
        """A partial index needs literals. Colons are escaped for SQLAlchemy's parameter syntax."""
        model = Literal(self.model).as_string().replace(":", r"\:")
        return f"""
            field_id = {self.field_id:d} AND model = {model} AND entity IS NOT NULL
            AND cardinality(embedding) = {self.dimensions:d}
        """

    @property
    def vector_type(self) -> str:
        return f"halfvec({self.dimensions:d})"


def enable_extension(connection: Connection) -> bool:
    """Return False if pgvector is not installed, or this role may not create it."""
    if has_extension(connection):
        return True
    try:
        with connection.begin_nested():
            execute_sql(connection, "SELECT pg_advisory_xact_lock(hashtext('enrich.vector'))")
            execute_sql(connection, "CREATE EXTENSION IF NOT EXISTS vector")
    except DBAPIError as error:
        if error.connection_invalidated:
            raise
    return has_extension(connection)


def has_extension(connection: Connection) -> bool:
    return bool(execute_sql(connection, "SELECT to_regtype('halfvec') IS NOT NULL").scalar_one())


def create_index(connection: Connection, space: VectorSpace) -> None:
    """Call it in its own transaction before the space's first vector is written, when it is cheap."""
    exists = execute_sql(
        connection, "SELECT to_regclass(:name) IS NOT NULL", name=space.index_name
    ).scalar_one()
    if exists or space.dimensions > _MAX_INDEXED_DIMENSIONS or not has_extension(connection):
        return
    execute_sql(connection, "SELECT pg_advisory_xact_lock(hashtext(:name))", name=space.index_name)
    sql = f"""
        CREATE INDEX IF NOT EXISTS {space.index_name} ON ai_values
        USING hnsw (CAST(embedding AS {space.vector_type}) halfvec_cosine_ops) WHERE {space.predicate}
    """
    execute_sql(connection, sql)


def rebuild_indexes(connection: Connection) -> None:
    """Index the vectors that a restore has loaded, if pgvector is available."""
    sql = """
        SELECT DISTINCT field_id, model, cardinality(embedding) FROM ai_values
        WHERE entity IS NOT NULL AND embedding IS NOT NULL
    """
    sql_has_embeddings = "SELECT EXISTS (SELECT FROM ai_fields WHERE definition ->> 'kind' = 'embedding')"
    if execute_sql(connection, sql_has_embeddings).scalar_one() and enable_extension(connection):
        for row in execute_sql(connection, sql).all():
            create_index(connection, VectorSpace(*row))


def drop_indexes(connection: Connection, field_id: int) -> None:
    sql = "SELECT indexname FROM pg_indexes WHERE schemaname = current_schema() AND indexname ~ :pattern"
    for name in execute_sql(connection, sql, pattern=f"^ai_similar_{field_id:d}_[0-9a-f]+$").scalars().all():
        connection.exec_driver_sql(f"DROP INDEX IF EXISTS {name}")


def find_space(connection: Connection, field_id: int, entity: str) -> VectorSpace | None:
    """Return None if the entity has no embedding for the field."""
    sql = """
        SELECT field_id, model, cardinality(embedding) FROM ai_values
        WHERE entity = :entity AND field_id = :field_id AND embedding IS NOT NULL
    """
    row = execute_sql(connection, sql, entity=entity, field_id=field_id).first()
    return VectorSpace(*row) if row else None


def find_nearest(connection: Connection, space: VectorSpace, entity: str, limit: int) -> list[SimilarEntity]:
    sql = """
        SELECT set_config('hnsw.ef_search', :width, true),
               set_config('hnsw.iterative_scan', 'strict_order', true), set_config('enable_sort', 'off', true)
    """
    execute_sql(connection, sql, width=str(max(_MIN_SEARCH_WIDTH, 2 * limit)))
    distance = f"""CAST(embedding AS {space.vector_type}) <=> (
        SELECT CAST(embedding AS {space.vector_type}) FROM ai_values
        WHERE entity = :entity AND field_id = {space.field_id:d})"""
    sql = f"""
        SELECT entity, round(CAST(1 - distance AS numeric), 4) AS score, (
            SELECT coalesce(record #>> '{{facts,name,value}}', record #>> '{{facts,full_name,value}}')
            FROM entities WHERE id = entity) AS name
        FROM (
            SELECT entity, {distance} AS distance FROM ai_values
            WHERE {space.predicate} AND entity <> :entity
              AND (SELECT record -> 'opted_out' FROM entities WHERE id = entity) IS DISTINCT FROM 'true'
            ORDER BY distance LIMIT :limit
        ) nearest
    """
    return [
        SimilarEntity(**row) for row in execute_sql(connection, sql, entity=entity, limit=limit).mappings()
    ]
