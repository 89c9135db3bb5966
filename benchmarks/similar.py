"""Latency and recall of `similar`, beside a larger tenant: `python -m benchmarks.similar [ENTITIES]`.

The vectors are synthetic: clusters in 24 latent dimensions, projected to `--dimensions`. The other tenant has
the same clusters. Recall is measured against an exact search in single precision.
"""

import argparse
import math
import random
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection

from config import Settings
from store import schema
from store.ai import definitions, similarity
from store.ai.similarity import VectorSpace
from store.database import execute_sql
from tasks.ai import operations
from tasks.operations.authorization import get_local_principal
from workers.cli.connection import open_runtime

_FIELD = {"kind": "embedding", "inputs": ["description"]}
_MODEL = "synthetic"
_LATENT_DIMENSIONS = 24
_CLUSTER_COUNT = 200
_NEIGHBOUR_COUNT = 10


def format_ref(field_id: int, index: int) -> str:
    return f"cmp_{field_id:04x}{index:016x}"


def insert_vectors(connection: Connection, tenant: str, space: VectorSpace, entity_count: int) -> None:
    """Each vector is its cluster's centre plus three random offsets, which all lie in the latent space."""
    schema.disable_timeouts(connection)
    generator = random.Random(0)
    axes = [[generator.gauss() for _ in range(_LATENT_DIMENSIONS)] for _ in range(space.dimensions)]

    def draw_vector(scale: float) -> str:
        latent = [generator.gauss(0, scale) for _ in range(_LATENT_DIMENSIONS)]
        return str([math.sumprod(axis, latent) + generator.gauss(0, scale) for axis in axes])

    centres = [draw_vector(1) for _ in range(_CLUSTER_COUNT)]
    offsets = [draw_vector(0.4) for _ in range(2000)]
    sql = """
        WITH pool AS MATERIALIZED (
            SELECT row_number() OVER () - 1 AS number, CAST(it AS vector) AS vector
            FROM unnest(CAST(:vectors AS text[])) it
        ), drawn AS MATERIALIZED (
            SELECT :prefix || lpad(to_hex(i), 16, '0') AS ref, i % :clusters AS centre,
                   random(0, 1999) + :clusters AS a, random(0, 1999) + :clusters AS b,
                   random(0, 1999) + :clusters AS c
            FROM generate_series(0, :count - 1) i
        ), named AS (INSERT INTO aliases SELECT ref, :tenant, ref, ref FROM drawn)
        INSERT INTO ai_values (field_id, entity, digest, model, embedding)
        SELECT :field_id, ref, '', :model,
               CAST(l2_normalize(m.vector + x.vector + y.vector + z.vector) AS real[])
        FROM drawn JOIN pool m ON m.number = centre JOIN pool x ON x.number = a
                   JOIN pool y ON y.number = b JOIN pool z ON z.number = c
    """
    execute_sql(
        connection,
        sql,
        vectors=centres + offsets,
        prefix=format_ref(space.field_id, 0)[:8],
        tenant=tenant,
        clusters=_CLUSTER_COUNT,
        count=entity_count,
        field_id=space.field_id,
        model=space.model,
    )


def build_index(connection: Connection, space: VectorSpace) -> None:
    schema.disable_timeouts(connection)
    execute_sql(connection, "SET LOCAL maintenance_work_mem = '1GB'")
    similarity.create_index(connection, space)
    execute_sql(connection, "ANALYZE")


def find_exact_neighbours(
    connection: Connection, space: VectorSpace, refs: list[str]
) -> dict[str, list[str]]:
    schema.disable_timeouts(connection)
    sql = """
        WITH own AS MATERIALIZED (
            SELECT entity, CAST(embedding AS vector) AS vector FROM ai_values WHERE field_id = :field_id)
        SELECT entity, ARRAY(SELECT entity FROM own WHERE entity <> query.entity
                             ORDER BY vector <=> query.vector LIMIT :limit) AS neighbours
        FROM own query WHERE entity = ANY(:refs)
    """
    execute_sql(connection, "SET LOCAL work_mem = '1GB'")
    rows = execute_sql(connection, sql, field_id=space.field_id, refs=refs, limit=_NEIGHBOUR_COUNT)
    return {row.entity: row.neighbours for row in rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entities", type=int, nargs="?", default=100_000)
    parser.add_argument("--dimensions", type=int, default=384)
    parser.add_argument("--queries", type=int, default=50)
    options = parser.parse_args()
    with TemporaryDirectory() as home, open_runtime(Settings(home=Path(home))) as runtime:
        for tenant, entity_count in (("larger", options.entities * 3 // 2), ("measured", options.entities)):
            principal = get_local_principal(runtime, tenant, create_tenant=True)
            operations.put_ai_field(runtime, principal, "company", "profile", _FIELD)
            field_id = runtime.db.transact(definitions.find_field_id, tenant, "company", "profile")
            assert field_id is not None
            space = VectorSpace(field_id, _MODEL, options.dimensions)
            runtime.db.transact(insert_vectors, tenant, space, entity_count)
        # A search reads only its own field's index, so the larger tenant's is not built.
        runtime.db.transact(build_index, space)
        indexes = random.Random(1).sample(range(options.entities), options.queries)
        refs = [format_ref(space.field_id, index) for index in indexes]
        durations_ms, found = [], {}
        for ref in refs:
            started = time.perf_counter()
            found[ref] = operations.find_similar_entities(runtime, principal, ref, "ai.profile").items
            durations_ms.append((time.perf_counter() - started) * 1000)
        exact = runtime.db.transact(find_exact_neighbours, space, refs)
    recall = sum(it.entity in exact[ref] for ref in refs for it in found[ref]) / (
        len(refs) * _NEIGHBOUR_COUNT
    )
    print(f"{options.entities:,} entities with {options.dimensions} dimensions: recall at ten {recall:.3f}")
    print(f"median {statistics.median(durations_ms):.1f} ms, slowest {max(durations_ms):.1f} ms")


if __name__ == "__main__":
    main()
