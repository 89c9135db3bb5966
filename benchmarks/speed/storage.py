"""The bytes that an uncached Basic run adds to Postgres for each company."""

from collections.abc import Iterator

import psycopg
from psycopg import sql

from benchmarks.speed.environment import BenchmarkEnvironment
from benchmarks.speed.figures import Figure, Target

COMPANY_COUNT = 10_000
MIN_LISTED_SHARE = 0.01
"""A table with a smaller share of the total gets no figure of its own."""


def measure_storage(benchmark: BenchmarkEnvironment) -> Iterator[Figure]:
    """Measure as soon as the run has ended, so dead rows count unless autovacuum has reused their space."""
    company_count, deployment = benchmark.options.scale_size(COMPANY_COUNT, 200), benchmark.start_fleet()
    with psycopg.connect(deployment.env["ENRICH_DATABASE_URL"], autocommit=True) as connection:
        before = _measure_tables(connection)
        benchmark.create_tenant(deployment).enrich(benchmark.build_company_items(company_count))
        after = _measure_tables(connection)

    def get_growth_kb(table: str, part: str) -> float:
        return (after[table][part] - before[table][part]) / company_count / 1000

    def build_figure(work: str, tables: list[str], target: Target | None = None) -> Figure:
        total, rows, indexes = (
            sum(get_growth_kb(table, part) for table in tables) for part in ("total", "rows", "indexes")
        )
        return Figure(work, total, "KB", target, f"live rows {rows:.2f}, indexes {indexes:.2f}")

    tables = sorted(after, key=lambda table: -get_growth_kb(table, "total"))
    overall = build_figure(
        f"Postgres for each of {company_count:,} companies", tables, Target("at most", 3.6)
    )
    yield overall
    for table in tables:
        if get_growth_kb(table, "total") >= MIN_LISTED_SHARE * (overall.value or 0):
            yield build_figure(f"  of which {table}", [table])
    benchmark.stop()


def _measure_tables(connection: psycopg.Connection) -> dict[str, dict[str, int]]:
    """Return each table's bytes: its `total` with TOAST and indexes, its live `rows`, and its `indexes`."""
    query = sql.SQL("""
        SELECT pg_total_relation_size({name}), coalesce(sum(pg_column_size(t.*)), 0), pg_indexes_size({name})
        FROM {table} t
    """)
    sizes = {}
    for (name,) in connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"):
        (row,) = connection.execute(query.format(name=name, table=sql.Identifier(name)))
        sizes[name] = dict(zip(("total", "rows", "indexes"), row, strict=True))
    return sizes
